"""x at each lag, and the p-value of a search among lags."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from climreg.core.arrays import Booleans, Floats, Integers
from climreg.core.cells import Cells
from climreg.core.design import Design


@dataclass(frozen=True)
class Lagged:
    """x at one lag, on the design's rows: shared values or a field, and the rows that it has."""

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
        return replace(design, fields={**design.fields, len(design.columns) - 1: lagged.values})
    filled = np.where(lagged.available, lagged.values, lagged.values[lagged.available][0])
    return replace(design, columns=np.vstack([design.columns[:-1], filled]))


def searched_pvalue(pvalue: Floats, similarity: Floats) -> Floats:
    """Bound the chance that some lag does as well as this p, when none is real.

    It is that of the first lag plus, for each further one, the chance that it passes where its
    neighbour does not (Hunter's bound). `similarity` is the correlation of each such pair.
    """
    score = -special.ndtri(pvalue / 2)
    slopes, counts = np.unique(
        np.round(np.sqrt((1 - similarity) / (1 + similarity)), 2), return_counts=True
    )
    crossings = sum(
        count * special.owens_t(score, slope) for slope, count in zip(slopes, counts, strict=True)
    )
    return np.asarray(np.minimum(1, pvalue + 4 * crossings))
