"""Sums and extremes over groups of rows, such as the seasons of a record or its calendar months.

The loops run along a row, over cells that adjoin in memory, so a field is read as it is stored.
`groups` (row,) numbers each row's group. Results are (group, cell), and pass over gaps.
"""

from typing import NamedTuple, Self

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers
from climreg.core.cells import Cells, field_signatures
from climreg.core.compile import kernel
from climreg.core.coverage import is_ragged
from climreg.core.markers import markers_of_suspects


class Strip(NamedTuple):
    """Series whose cells adjoin in memory: row `r` is `n_cells` values of `flat`, from `starts[r]`.

    With `is_whole`, each series is known to have every row or none. `is_empty` (cell,) tells which
    have none.
    """

    flat: AnyArray
    starts: Integers
    is_empty: Booleans
    is_whole: bool

    @classmethod
    def of(cls, cells: Cells) -> tuple[Self, int]:
        """Take some cells where they lie, if that can be done. Also counts the markers dropped."""
        present, low, high = cells.scan(slice(None))
        suspects, markers = markers_of_suspects(cells, low, high)
        n_markers = int(markers.sum())
        adjoin = (np.diff(cells.cell_offsets) == 1).all()
        if n_markers or not adjoin or cells.flat.dtype.kind != "f":
            # With its two kinds of offset exchanged, a field is copied row by row.
            values = Cells(cells.flat, cells.cell_offsets, cells.row_offsets).gather(slice(None))
            if n_markers:
                values[:, suspects] = np.where(markers.T, np.nan, values[:, suspects])
            return cls.of_rows(values), n_markers
        count = np.bitwise_count(present).sum(axis=0, dtype=np.min_scalar_type(cells.n_rows))
        starts = cells.row_offsets + cells.cell_offsets[0]
        return cls(cells.flat, starts, count == 0, not is_ragged(count, cells.n_rows)), 0

    @classmethod
    def of_rows(cls, values: Floats) -> Self:
        """Take values (row, cell)."""
        n_rows, n_cells = values.shape
        flat = values.ravel()
        flat.flags.writeable = False
        return cls(flat, n_cells * np.arange(n_rows), np.zeros(n_cells, np.bool_), is_whole=False)

    @property
    def n_cells(self) -> int:
        """The number of series."""
        return len(self.is_empty)

    def at_rows(self, rows: Integers) -> Self:
        """Keep some rows."""
        return self._replace(starts=self.starts[rows])

    def series(self) -> Floats:
        """Copy the values to an array of (cell, row)."""
        return Cells(self.flat, self.starts, np.arange(self.n_cells)).gather(slice(None))

    def sums(self, groups: Integers, n_groups: int, factors: Floats) -> Floats:
        """Add up the values times their `factors` (row,)."""
        sums = np.zeros((n_groups, self.n_cells))
        _add(self.flat, self.starts, groups, factors, sums)
        return sums

    def weights(self, groups: Integers, n_groups: int, weights: Floats) -> Floats:
        """Add up the `weights` (row,) of the rows that have a value."""
        if self.is_whole:
            of_all_rows = np.bincount(groups, weights, n_groups)
            return np.where(self.is_empty, 0.0, of_all_rows[:, None])
        totals = np.zeros((n_groups, self.n_cells))
        _add_where_present(self.flat, self.starts, groups, weights, totals)
        return totals

    def maxima(self, groups: Integers, n_groups: int, sign: int) -> AnyArray:
        """Give the maxima, or with a `sign` of -1 the minima. A group with no value is infinite."""
        maxima = np.full((n_groups, self.n_cells), -np.inf, self.flat.dtype)
        _raise_to_maxima(self.flat, self.starts, groups, self.flat.dtype.type(sign), maxima)
        return sign * maxima

    def subtract(self, groups: Integers, means: Floats, field: AnyArray, first_cell: int) -> None:
        """Write each value less its group's mean to `field` (row, cell), from `first_cell` on."""
        _subtract(self.flat, self.starts, groups, means, field, first_cell)


@kernel(*field_signatures("f8[::1], f8[:, ::1]"), group="averaging")
def _add(flat: AnyArray, starts: Integers, groups: Integers, factors: Floats, sums: Floats) -> None:
    for row in range(len(starts)):
        values = flat[starts[row] : starts[row] + sums.shape[1]]
        of_group = sums[groups[row]]
        factor = factors[row]
        for cell in range(len(values)):
            of_group[cell] += 0.0 if np.isnan(values[cell]) else factor * values[cell]


@kernel(*field_signatures("f8[::1], f8[:, ::1]"), group="averaging")
def _add_where_present(
    flat: AnyArray, starts: Integers, groups: Integers, weights: Floats, totals: Floats
) -> None:
    for row in range(len(starts)):
        values = flat[starts[row] : starts[row] + totals.shape[1]]
        of_group = totals[groups[row]]
        weight = weights[row]
        for cell in range(len(values)):
            of_group[cell] += 0.0 if np.isnan(values[cell]) else weight


@kernel(*field_signatures("{dtype}, {dtype}[:, ::1]"), group="averaging")
def _raise_to_maxima(
    flat: AnyArray, starts: Integers, groups: Integers, sign: float, maxima: AnyArray
) -> None:
    for row in range(len(starts)):
        values = flat[starts[row] : starts[row] + maxima.shape[1]]
        of_group = maxima[groups[row]]
        for cell in range(len(values)):
            value = sign * values[cell]
            # NaN fails the comparison.
            of_group[cell] = value if value > of_group[cell] else of_group[cell]


# A copy is in double precision, though the field that it came from may be in single.
@kernel(
    *field_signatures("f8[:, ::1], {dtype}[:, ::1], i8"),
    field_signatures("f8[:, ::1], f4[:, ::1], i8")[-1],
    group="averaging",
)
def _subtract(
    flat: AnyArray, starts: Integers, groups: Integers, means: Floats, field: AnyArray, first: int
) -> None:
    n_cells = means.shape[1]
    for row in range(len(starts)):
        values = flat[starts[row] : starts[row] + n_cells]
        of_group = means[groups[row]]
        departures = field[row, first : first + n_cells]
        for cell in range(len(values)):
            departures[cell] = values[cell] - of_group[cell]
