"""x at each lag, and the p-value of a search among lags."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from climreg.core.arrays import Booleans, Floats, Integers
from climreg.core.cells import Cells
from climreg.core.design import Design

# Pairs of lags whose slopes agree to so many decimals share one call of Owen's function.
_SLOPE_DECIMALS = 2


@dataclass(frozen=True)
class Lagged:
    """x at one lag, on the design's rows.

    Attributes
    ----------
    values
        One series (row,) that all cells share, or a field.
    available : (row,)
        The rows at which x has a value at this lag.
    """

    values: Floats | Cells
    available: Booleans

    def at_cells(self, cells: Integers) -> Self:
        """Keep some cells."""
        if isinstance(self.values, Cells):
            return replace(self, values=self.values.at_cells(cells))
        return self


def with_x(design: Design, lagged: Lagged) -> Design:
    """Put x in the place of the design's last column."""
    if isinstance(lagged.values, Cells):
        x_column = len(design.columns) - 1
        return replace(design, fields={**design.fields, x_column: lagged.values})
    # The rows that x lacks are dropped, or get no weight. Until then they need a finite value.
    stand_in = lagged.values[lagged.available][0]
    filled = np.where(lagged.available, lagged.values, stand_in)
    return replace(design, columns=np.vstack([design.columns[:-1], filled]))


def searched_pvalue(pvalue: Floats, similarity: Floats) -> Floats:
    """Bound the chance that some lag does as well as the best one, when none is real.

    That chance is at most the first lag's plus, for each further lag, the chance that it passes
    where its neighbour does not (Hunter's bound). See "Correlation" in docs/methods.md.

    Parameters
    ----------
    pvalue
        The best lag's own p, in an array of any shape. The result has the same shape.
    similarity : (pair,)
        The correlation of x at each pair of neighbouring lags.
    """
    score = -special.ndtri(pvalue / 2)
    slopes = np.round(np.sqrt((1 - similarity) / (1 + similarity)), _SLOPE_DECIMALS)
    distinct_slopes, counts = np.unique(slopes, return_counts=True)
    crossings = sum(
        count * special.owens_t(score, slope)
        for slope, count in zip(distinct_slopes, counts, strict=True)
    )
    return np.asarray(np.minimum(1, pvalue + 4 * crossings))
