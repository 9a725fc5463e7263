"""A forecast as Student's t, from held-out errors. See "Hindcasts" in docs/methods.md."""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from climreg.core.arrays import Floats, Integers
from climreg.core.significance import t_critical
from climreg.core.student import t_pvalue

_LEAST_ERRORS = 3
# Rounded so, the two ends of an interval give one level, and share the work of finding its t.
_LEVEL_DECIMALS = 15


class StudentT(NamedTuple):
    """The `Distribution` of centre + t spread / root_weight, where t has `df` degrees of freedom.

    Attributes
    ----------
    centre : (row, cell)
    spread, df : (cell,)
    root_weights : (row,)
    """

    centre: Floats
    spread: Floats
    df: Floats
    root_weights: Floats

    @classmethod
    def from_errors(
        cls,
        predicted: Floats,
        root_weights: Floats,
        *,
        errors: Floats,
        error_root_weights: Floats,
        biased: Integers,
    ) -> Self:
        """Put the spread of held-out errors around new predictions.

        Parameters
        ----------
        predicted : (row, cell)
        root_weights : (row,)
        errors : (past row, cell)
            NaN where a cell has none. They are overwritten.
        error_root_weights : (past row,)
        biased
            The cells whose mean error is to be added to their predictions.
        """
        n_rows, n_cells = errors.shape
        known = ~np.isnan(errors)
        count = np.full(n_cells, n_rows)
        if not known.all():
            count = known.sum(axis=0)
            errors[~known] = 0
        bias = np.zeros(n_cells)
        bias[biased] = errors[:, biased].sum(axis=0) / count[biased]
        errors[:, biased] -= np.where(known[:, biased], bias[biased], 0)
        divisor = count.copy()
        divisor[biased] -= 1
        variance = error_root_weights**2 @ np.square(errors, out=errors) / divisor
        df = np.where(count >= _LEAST_ERRORS, count - 1.0, np.nan)
        return cls(predicted + bias, np.sqrt(variance), df, root_weights)

    def cdf(self, values: Floats) -> Floats:
        """Give the probability of a value at or below each of `values` (row, value, cell)."""
        t = (values - self.centre[:, None]) * self.root_weights[:, None, None] / self.spread
        tail = t_pvalue(t, np.broadcast_to(self.df, t.shape)) / 2
        return np.where(t > 0, 1 - tail, tail)

    def quantile(self, probabilities: Floats) -> Floats:
        """Give (row, probability, cell), for (probability,) or (probability, cell)."""
        if probabilities.ndim == 1:
            t = _shared_quantiles(self.df, probabilities)
        else:
            t = special.stdtrit(self.df, probabilities)
        return self.centre[:, None] + t * self.spread / self.root_weights[:, None, None]


def _shared_quantiles(df: Floats, probabilities: Floats) -> Floats:
    """Give t as (probability, cell), by `t_critical`, which is far faster than SciPy on a map."""
    critical = {0.0: 0 * df}  # the median, or NaN where there are no df
    quantiles = np.empty((len(probabilities), len(df)))
    for place, probability in enumerate(probabilities.tolist()):
        level = round(abs(2 * probability - 1), _LEVEL_DECIMALS)
        if level not in critical:
            critical[level] = t_critical(df, level)
        quantiles[place] = np.copysign(critical[level], probability - 0.5)
    return quantiles
