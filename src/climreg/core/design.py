"""The columns of a linear model, and how precisely they are known."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.polynomial import legendre

from climreg.core.arrays import TINY, Booleans, Bytes, Floats, Integers
from climreg.core.cells import Cells

# A column is a function of time if a polynomial of this degree leaves under this share of it.
_TIME_DEGREE = 4
_TIME_SHARE = 1e-6
# Doubles have often been through 15 decimal digits, in a spreadsheet or a text file.
DOUBLE_PRECISION = 3e-15


def stored_precision(dtype: np.dtype[Any]) -> float:
    """Bound the relative rounding error of values of this type."""
    if dtype.kind == "f" and dtype.itemsize < 8:
        return float(np.finfo(dtype).eps) / 2
    return DOUBLE_PRECISION


@dataclass(frozen=True)
class Design:
    """The columns of X, in the order: annual cycle, intercept, other terms.

    The cycle and the intercept together are the *base*.

    Attributes
    ----------
    columns : (column, row)
        The values that all cells share. Those of a column in `fields` are not read.
    fields
        The columns that differ from cell to cell, by position.
    precision : (column,)
        The relative rounding error of each column.
    root_weights : (row,)
        The square root of each row's weight.
    steps : (row,)
        The time of each row, in time steps.
    n_cycle
        How many columns describe the annual cycle.
    indicators
        Whether those are 0/1 columns that sum to one. The intercept is then the mean of the levels
        that a cell has, and their coefficients are departures from it.
    intercept
        Whether a column of ones follows the cycle.
    ranked
        The columns that are replaced by their ranks on each cell's rows. If any is, so is y.
    least_coverage
        The share of the rows that a cell needs to count in a map, or 0 where all cells count.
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
        ranked = self.ranked
        if ranked:
            ranked = (place, *(column + 1 for column in ranked))
        return replace(
            self,
            columns=np.insert(self.columns, place, self.steps - self.steps.mean(), axis=0),
            fields={column + 1: field for column, field in self.fields.items()},
            precision=np.insert(self.precision, place, DOUBLE_PRECISION),
            ranked=ranked,
            timed=(place,),
        )

    def seasons_at(self, rows: Integers) -> Bytes | None:
        """Give the calendar months of some rows, if the design has any."""
        if self.seasons is None:
            return None
        return self.seasons.take(rows)

    @property
    def n_base(self) -> int:
        """How many columns make the model that R2 is measured against."""
        return self.n_cycle + self.intercept

    @property
    def n_levels(self) -> int:
        """How many of the cycle's columns are 0/1 indicators, which is all of them or none."""
        return self.n_cycle if self.indicators else 0

    @cached_property
    def in_time(self) -> Booleans:
        """Which columns are functions of time alone, as the base, a trend and the year are."""
        places = np.arange(len(self.columns))
        in_time: Booleans = (places < self.n_base) | np.isin(places, self.timed)
        undeclared = [place for place in np.flatnonzero(~in_time) if place not in self.fields]
        if undeclared and self.n_rows > 2 * _TIME_DEGREE and np.ptp(self.steps):
            in_time[undeclared] = _are_polynomials(self.columns[undeclared], self.steps)
        return in_time

    @property
    def is_smooth(self) -> bool:
        """Whether every term's estimate rests on the lowest frequencies of y alone."""
        return bool(self.in_time.all() and np.ptp(self.root_weights) == 0)


def _are_polynomials(columns: Floats, steps: Integers) -> Booleans:
    """Tell which columns (column, row) are polynomials of low degree in the time `steps` (row,)."""
    times = np.interp(steps, [steps.min(), steps.max()], [-1, 1])
    polynomials = np.linalg.qr(legendre.legvander(times, _TIME_DEGREE)).Q
    anomalies = columns - columns.mean(axis=1, keepdims=True)
    # Scaling to one keeps the squares from overflowing.
    anomalies /= np.maximum(np.abs(anomalies).max(axis=1, keepdims=True), TINY)
    explained = np.square(anomalies @ polynomials).sum(axis=1)
    return np.asarray(explained > (1 - _TIME_SHARE) * np.vecdot(anomalies, anomalies))
