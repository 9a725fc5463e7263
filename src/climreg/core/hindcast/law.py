"""The law of a forecast: terciles, held-out errors, and the probabilities that they give.

Arrays are (row, cell), with NaN where a cell lacks a row.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import special

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers
from climreg.core.significance import t_critical
from climreg.core.student import t_pvalue

TERCILES = np.array([[1 / 3], [2 / 3]])
# With its mean further than this many standard deviations from zero, a root of y is almost linear.
_NEAR_ZERO = 4
# With more zeros than this, a law that is simply cut off at zero gives better probabilities.
_MOST_ZEROS = 0.2
_LEAST_ERRORS = 3
# Probabilities are rounded, so that those which differ by rounding alone tie in a ROC curve.
_DECIMALS = 10


class Roots(NamedTuple):
    """The cells whose errors are measured on a root of y, and which root: 2, 3 or 4."""

    cells: Integers
    orders: Integers

    @classmethod
    def choose(cls, values: Floats, bounded: Booleans) -> Self:
        """Take the root that leaves the least skew, where y lies near a bound at zero."""
        cells = np.flatnonzero(bounded)
        mean, variance, skew = _moments(values[:, cells])
        wanted = (mean**2 < _NEAR_ZERO**2 * variance) & (skew > 0)
        wanted &= (values[:, cells] == 0).sum(axis=0) <= _MOST_ZEROS * np.isfinite(
            values[:, cells]
        ).sum(axis=0)
        near = values[:, cells[wanted]]
        square = np.sqrt(near)
        skews = [_moments(each)[2] for each in (square, np.cbrt(near), np.sqrt(square))]
        orders = 1 + np.abs([skew[wanted], *skews]).argmin(axis=0)
        return cls(cells[wanted][orders > 1], orders[orders > 1])

    def take(self, values: Floats) -> Floats:
        """Go to the scale of the errors."""
        return self._raised(values, 1 / self.orders)

    def undo(self, values: Floats) -> Floats:
        """Come back from it."""
        return self._raised(values, self.orders)

    def _raised(self, values: Floats, powers: AnyArray) -> Floats:
        if len(self.cells):
            values = values.copy()
            values[..., self.cells] = np.maximum(values[..., self.cells], 0) ** powers
        return values


class Law(NamedTuple):
    """Student's t on the scale of the errors: `centre` (row, cell), `spread` and `df` (cell,)."""

    centre: Floats
    scale: Floats
    df: Floats

    @classmethod
    def about(
        cls,
        predicted: Floats,
        observed: Floats,
        held_out: Floats,
        root_weights: Floats,
        roots: Roots,
    ) -> Self:
        """Put the spread of the errors of `held_out` predictions around new ones."""
        errors = observed - held_out
        if len(cells := roots.cells):
            # A root is steep at zero, where it would magnify the model's own error.
            softness = np.fmax(_moments(errors[:, cells])[1], 0)
            predicted, held_out = predicted.copy(), held_out.copy()
            for values in (predicted, held_out):
                own = values[:, cells]
                values[:, cells] = (own + np.sqrt(own**2 + softness)) / 2
            errors = roots.take(observed) - roots.take(held_out)
        known = ~np.isnan(errors)
        count = np.full(errors.shape[1], len(errors)) if known.all() else known.sum(axis=0)
        if count.min() < len(errors):
            errors[~known] = 0
        # The mean of a root lies below the root of the mean, which is what the model predicts.
        bias, free = np.zeros(len(count)), count.copy()
        bias[roots.cells] = errors[:, roots.cells].sum(axis=0) / count[roots.cells]
        errors[:, roots.cells] -= known[:, roots.cells] * bias[roots.cells]
        free[roots.cells] -= 1
        variance = root_weights**2 @ np.square(errors, out=errors) / free
        df = np.where(count >= _LEAST_ERRORS, count - 1.0, np.nan)
        return cls(roots.take(predicted) + bias, np.sqrt(variance), df)


def terciles(values: Floats) -> tuple[Floats, Floats]:
    """Give the terciles (tercile, cell), and the share of values at or below each.

    That share is a third or two, unless values tie at the tercile, as dry seasons do at zero.
    """
    n_cells = values.shape[1]
    ordered = np.array(values.T, order="C") if len(values) else np.full((n_cells, 1), np.nan)
    ordered.sort(axis=1)
    count = np.full(n_cells, ordered.shape[1])
    if len(ragged := np.flatnonzero(np.isnan(ordered[:, -1]))):
        count[ragged] = np.maximum((~np.isnan(ordered[ragged])).sum(axis=1), 1)
    place, part = np.divmod((count - 1) * np.array([[1], [2]]), 3)
    starts = np.arange(n_cells) * ordered.shape[1]
    before, low, high = (
        ordered.take(starts + np.clip(place + step, 0, count - 1)) for step in (-1, 0, 1)
    )
    edges, shares = low + (high - low) * (part / 3), np.repeat(TERCILES, n_cells, axis=1)
    tied = np.where(part == 0, (before == low) | (low == high), low == high)
    if len(cells := np.flatnonzero(tied.any(axis=0))):
        below = (ordered[cells] <= edges[:, cells, None]).sum(axis=-1) / count[cells]
        shares[:, cells] = np.where(tied[:, cells], below, shares[:, cells])
    return edges, shares


def cumulative(
    model: Law, usual: Law, thresholds: Floats, shares: Floats, root_weights: Floats
) -> Floats:
    """Give the probability (row, tercile, cell) of a value at or below each threshold.

    A sample's terciles are not those of the law fitted to it, and the gap between them moves with
    the years withheld. That alone would score as skill. So each threshold gives way to the
    quantile of climatology's law, as far as the model explains nothing: with no signal, the
    probabilities are just climatology's `shares`.
    """
    quantile = t_critical(usual.df, 1 / 3) * np.array([[-1], [1]])
    if (tied := shares != TERCILES).any():
        df = np.broadcast_to(usual.df, shares.shape)[tied]
        quantile[tied] = special.stdtrit(df, np.minimum(shares[tied], 1 - 1e-12))
    fitted = usual.centre[:, None] + quantile * usual.scale / root_weights[:, None, None]
    explained = np.maximum(1 - (model.scale / usual.scale) ** 2, 0)
    edges = fitted + explained * (thresholds - fitted)
    score = (edges - model.centre[:, None]) * root_weights[:, None, None] / model.scale
    tail = t_pvalue(score, np.broadcast_to(model.df, score.shape)) / 2
    return np.where(score > 0, 1 - tail, tail).round(_DECIMALS)


def _moments(values: Floats) -> tuple[Floats, Floats, Floats]:
    known = ~np.isnan(values)
    count = known.sum(axis=0)
    mean = np.where(known, values, 0).sum(axis=0) / count
    centred = np.where(known, values - mean, 0)
    squares = centred * centred
    variance = squares.sum(axis=0) / count
    return mean, variance, np.einsum("rc,rc->c", squares, centred) / count / variance**1.5
