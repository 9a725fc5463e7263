"""The columns of a linear model, and how precisely they are known."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from climreg.core.arrays import Floats, Integers
from climreg.core.cells import Cells


def stored_precision(dtype: np.dtype[Any]) -> float:
    """Bound the relative rounding error of values of this type."""
    if dtype.kind == "f" and dtype.itemsize < 8:
        return float(np.finfo(dtype).eps) / 2
    # Doubles have often been through 15 decimal digits, in a spreadsheet or a text file.
    return 3e-15


@dataclass(frozen=True)
class Design:
    """The columns of X, in the order: annual cycle, intercept, other terms.

    Attributes
    ----------
    columns : (column, row)
        The values that all cells share. Those of a column in `fields` are not read.
    fields
        The columns that differ from cell to cell, by position.
    precision : (column,)
        The relative rounding error of each column.
    root_weights : (row,)
    steps : (row,)
        The time of each row, in time steps.
    least_coverage
        The share of the rows that a cell needs to count in a map; or 0 where all count.
    n_cycle
        How many columns describe the annual cycle.
    indicators
        Whether those are 0/1 columns that sum to one. The intercept is then the mean of the levels
        that a cell has, and their coefficients are departures from it.
    ranked
        The columns that are replaced by their ranks on each cell's rows. If any is, so is y.
    """

    columns: Floats
    fields: Mapping[int, Cells]
    precision: Floats
    root_weights: Floats
    steps: Integers
    n_cycle: int = 0
    indicators: bool = False
    intercept: bool = True
    ranked: tuple[int, ...] = ()
    least_coverage: float = 0.0

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return len(self.root_weights)

    def at_rows(self, rows: Integers) -> Self:
        """Keep some rows."""
        return replace(
            self,
            columns=self.columns.take(rows, axis=1),
            fields={column: field.at_rows(rows) for column, field in self.fields.items()},
            root_weights=self.root_weights[rows],
            steps=self.steps[rows],
        )

    def at_cells(self, cells: Integers | slice) -> Self:
        """Keep some cells."""
        fields = {
            column: replace(field, cell_offsets=field.cell_offsets[cells])
            for column, field in self.fields.items()
        }
        return replace(self, fields=fields)

    @property
    def n_base(self) -> int:
        """How many columns make the model that R2 is measured against."""
        return self.n_cycle + self.intercept
