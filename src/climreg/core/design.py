"""The columns of a linear model, and how precisely they are known."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.polynomial import legendre

from climreg.core.arrays import Booleans, Bytes, Floats, Integers
from climreg.core.cells import Cells

# A column is a function of time if a polynomial of this degree leaves under this share of it.
_TIME_DEGREE, _TIME_SHARE = 4, 1e-6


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
    timed
        The columns that are declared to be functions of time alone.
    seasons : (row,) or None
        The calendar month of each row, from 0, for data that are finer than yearly.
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
    timed: tuple[int, ...] = ()
    seasons: Bytes | None = None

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
            seasons=self.seasons_at(rows),
        )

    def at_cells(self, cells: Integers | slice) -> Self:
        """Keep some cells."""
        fields = {column: field.at_cells(cells) for column, field in self.fields.items()}
        return replace(self, fields=fields)

    def with_line(self) -> Self:
        """Put a line in time after the base."""
        place = self.n_base
        return replace(
            self,
            columns=np.insert(self.columns, place, self.steps - self.steps.mean(), axis=0),
            fields={column + 1: field for column, field in self.fields.items()},
            precision=np.insert(self.precision, place, stored_precision(np.dtype(np.float64))),
            ranked=(place, *(column + 1 for column in self.ranked)) if self.ranked else (),
            timed=(place,),
        )

    def seasons_at(self, rows: Integers) -> Bytes | None:
        """Give the calendar months of some rows, if the design has any."""
        return None if self.seasons is None else self.seasons.take(rows)

    @property
    def n_base(self) -> int:
        """How many columns make the model that R2 is measured against."""
        return self.n_cycle + self.intercept

    @cached_property
    def in_time(self) -> Booleans:
        """Which columns are functions of time alone, as the base, a trend and the year are."""
        places = np.arange(len(self.columns))
        known = (places < self.n_base) | np.isin(places, self.timed)
        unknown = [place for place in np.flatnonzero(~known) if place not in self.fields]
        if unknown and self.n_rows > 2 * _TIME_DEGREE and np.ptp(self.steps):
            times = np.interp(self.steps, [self.steps.min(), self.steps.max()], [-1, 1])
            smooth = np.linalg.qr(legendre.legvander(times, _TIME_DEGREE)).Q
            values = self.columns[unknown] - self.columns[unknown].mean(axis=1, keepdims=True)
            values /= np.maximum(np.abs(values).max(axis=1, keepdims=True), 1e-300)
            explained = np.square(values @ smooth).sum(axis=1)
            known[unknown] = explained > (1 - _TIME_SHARE) * np.vecdot(values, values)
        return np.asarray(known)

    @property
    def is_smooth(self) -> bool:
        """Whether every term's estimate rests on the lowest frequencies of y alone."""
        return bool(self.in_time.all() and np.ptp(self.root_weights) == 0)
