"""Series read in place from an array of any layout."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import as_strided

from climreg.core.arrays import AnyArray, Bytes, Floats, Integers, aligned_empty
from climreg.core.compile import helper, kernel, prefetch

# Rows are read in tiles of eight, which fill a byte of bits or a cache line of doubles, and stream
# from few places in memory.
_TILE = 8
# Where each series lies together in memory, only this many are scanned at once, to stay in cache.
_SERIES_AT_ONCE = 32
# Kernels are compiled ahead for these types, and for integers when they first meet them.
_FLOAT_TYPES = ("float32", "float64")
# Steps through a record that reach all seasons early on. They are primes, so each visits every row
# of a record whose length it does not divide.
_PRIME_STRIDES = (37, 41)


@dataclass(frozen=True)
class Cells:
    """The series of a field: row `r` of cell `c` is `flat[row_offsets[r] + cell_offsets[c]]`.

    Offsets express any order of dimensions, a choice of rows, a lag, a flipped or rolled grid
    and broadcasting, so none of those copies the field. With `screen`, the values may hold
    missing markers that nothing declares.
    """

    flat: AnyArray
    row_offsets: Integers
    cell_offsets: Integers
    screen: bool = False

    @classmethod
    def view(cls, array: AnyArray, picks: list[Integers], *, screen: bool) -> Self:
        """View `array[np.ix_(*picks)]`, whose first axis is time, as rows by cells."""
        if not _is_addressable(array):
            array = array.astype(np.result_type(array.dtype.type, np.float32))
        flat, (row_offsets, *grid_offsets) = _flatten(array, picks)
        cell_offsets = np.zeros(1, np.int64)
        for axis_offsets in grid_offsets:
            cell_offsets = np.add.outer(cell_offsets, axis_offsets).ravel()
        return cls(flat, row_offsets.astype(np.int64, copy=False), cell_offsets, screen)

    @classmethod
    def of_series(cls, series: Floats) -> Self:
        """View series (cell, row) that need no screening."""
        return cls.view(series.T, [np.arange(size) for size in series.T.shape], screen=False)

    @property
    def n_rows(self) -> int:
        """The length of each series."""
        return len(self.row_offsets)

    @property
    def n_cells(self) -> int:
        """The number of series."""
        return len(self.cell_offsets)

    def at_rows(self, rows: Integers) -> Self:
        """Keep some rows of every series."""
        return replace(self, row_offsets=self.row_offsets[rows])

    def at_cells(self, cells: Integers | slice) -> Self:
        """Keep some series."""
        return replace(self, cell_offsets=self.cell_offsets[cells])

    def gather(self, cells: Integers | slice) -> Floats:
        """Copy some series to a new array of (cell, row)."""
        offsets = self.cell_offsets[cells]
        series = aligned_empty(len(offsets), self.n_rows)
        _gather(self.flat, self.row_offsets, offsets, series)
        return series

    def scan(self, cells: slice) -> tuple[Bytes, Floats, Floats]:
        """Find the gaps and the extremes of some series, in one reading.

        Returns
        -------
        present : (byte, cell)
            Bit `r % 8` of byte `r // 8` is set where row `r` is not NaN.
        low, high : (cell,)
            The extremes of each series.
        """
        offsets = self.cell_offsets[cells]
        present = np.empty((math.ceil(self.n_rows / _TILE), len(offsets)), np.uint8)
        dtype = np.result_type(self.flat.dtype, np.float32)
        low = np.full(len(offsets), np.inf, dtype)
        high = np.full(len(offsets), -np.inf, dtype)
        _scan(self.flat, self.row_offsets, offsets, present, low, high)
        n_spare_bits = _TILE * len(present) - self.n_rows
        present[-1] &= 0xFF >> n_spare_bits
        return present, low.astype(np.float64), high.astype(np.float64)

    def inner_range(self, cells: slice, low: Floats, high: Floats, enough: Floats) -> Floats:
        """Give the range of each series' values that lie strictly between `low` and `high`.

        A series is read only until that range reaches `enough`. All the arrays are (cell,).
        """
        stride = next((prime for prime in _PRIME_STRIDES if self.n_rows % prime), 1)
        offsets = self.cell_offsets[cells]
        ranges = np.empty(len(low))
        _inner_range(self.flat, self.row_offsets, offsets, stride, low, high, enough, ranges)
        return ranges


def _is_addressable(array: AnyArray) -> bool:
    """Tell whether the kernels can read an array where it lies."""
    known_type = array.dtype.kind in "iu" or array.dtype.name in _FLOAT_TYPES
    whole_steps = all(stride % array.itemsize == 0 for stride in array.strides)
    return known_type and whole_steps and array.dtype.isnative and array.flags.aligned


def _flatten(array: AnyArray, picks: list[Integers]) -> tuple[AnyArray, list[Integers]]:
    """View an array's memory as one axis, and give the offsets there of each axis' picks."""
    forward = array
    extent = 1
    offsets = []
    for axis, (pick, size) in enumerate(zip(picks, array.shape, strict=True)):
        step = array.strides[axis] // array.itemsize
        extent += abs(step) * (size - 1)
        if step < 0:
            # A reversed axis is turned round, so that its offsets count up from the lowest address.
            forward = np.flip(forward, axis)
            offsets.append((size - 1 - pick) * -step)
        else:
            offsets.append(pick * step)
    if not array.size:
        extent = 0
    return as_strided(forward, (extent,), (array.itemsize,), writeable=False), offsets


def field_signatures(other_arguments: str) -> list[str]:
    """Give a kernel's signature for each float type, which `{dtype}` stands for.

    The kernel's first arguments are `flat` and two arrays of integers, such as the offsets.
    """
    template = "(Array({dtype}, 1, 'C', readonly=True), i8[::1], i8[::1], " + other_arguments + ")"
    return [template.format(dtype=dtype) for dtype in _FLOAT_TYPES]


@helper
def _rows_lie_together(row_offsets: Integers, cell_offsets: Integers) -> bool:
    """Tell whether a cell's next row is nearer in memory than the next cell is."""
    if len(row_offsets) < 2 or len(cell_offsets) < 2:
        return True
    return bool(abs(row_offsets[1] - row_offsets[0]) < abs(cell_offsets[1] - cell_offsets[0]))


@helper
def _tile_offsets(row_offsets: Integers, tile: int) -> tuple[int, ...]:
    """Give the offsets of a tile's rows. The last row is repeated to fill the last tile."""
    first = _TILE * tile
    last = len(row_offsets) - 1
    return (
        row_offsets[first],
        row_offsets[min(first + 1, last)],
        row_offsets[min(first + 2, last)],
        row_offsets[min(first + 3, last)],
        row_offsets[min(first + 4, last)],
        row_offsets[min(first + 5, last)],
        row_offsets[min(first + 6, last)],
        row_offsets[min(first + 7, last)],
    )


@kernel(*field_signatures("f8[:, ::1]"))
def _gather(flat: AnyArray, row_offsets: Integers, cell_offsets: Integers, series: Floats) -> None:
    """Fill `series` (cell, row): by tiles where the rows lie far apart, and else cell by cell."""
    n_rows = len(row_offsets)
    n_tiled = 0
    if not _rows_lie_together(row_offsets, cell_offsets):
        n_tiled = n_rows - n_rows % _TILE
    for tile in range(n_tiled // _TILE):
        tile_offsets = _tile_offsets(row_offsets, tile)
        next_tile_row = min(_TILE * (tile + 1), n_tiled - _TILE)
        for cell in range(len(cell_offsets)):
            offset = cell_offsets[cell]
            # Each row's run is too short for the processor to learn to fetch ahead by itself.
            prefetch(flat, row_offsets[np.uint64(next_tile_row + cell % _TILE)] + offset)
            for step in range(_TILE):
                series[cell, _TILE * tile + step] = flat[np.uint64(tile_offsets[step] + offset)]
    for cell in range(len(cell_offsets)):
        offset = cell_offsets[cell]
        for row in range(np.uint64(n_tiled), np.uint64(n_rows)):
            series[cell, row] = flat[np.uint64(row_offsets[row] + offset)]


@helper
def _scan_tile(
    flat: AnyArray, tile_offsets: tuple[int, ...], cell_offset: int, low: float, high: float
) -> tuple[int, float, float]:
    """Give one tile's byte of bits for one cell, and that cell's extremes so far."""
    bits = 0
    for step in range(_TILE):
        value = flat[np.uint64(tile_offsets[step] + cell_offset)]
        # NaN fails all three comparisons.
        bits |= (value == value) << step
        low = value if value < low else low
        high = value if value > high else high
    return bits, low, high


@kernel(*field_signatures("u1[:, ::1], {dtype}[::1], {dtype}[::1]"))
def _scan(
    flat: AnyArray,
    row_offsets: Integers,
    cell_offsets: Integers,
    present: Bytes,
    low: AnyArray,
    high: AnyArray,
) -> None:
    """Do the work of `Cells.scan`."""
    n_cells = len(cell_offsets)
    cells_adjoin = True
    for cell in range(1, n_cells):
        cells_adjoin &= cell_offsets[cell] == cell_offsets[0] + cell
    width = n_cells
    if _rows_lie_together(row_offsets, cell_offsets):
        width = _SERIES_AT_ONCE
    for start in range(0, n_cells, width):
        for tile in range(len(present)):
            tile_offsets = _tile_offsets(row_offsets, tile)
            # The loop is here twice, since a compiler that sees cells adjoin takes many at once.
            if cells_adjoin and width == n_cells:
                first = cell_offsets[0]
                for cell in range(n_cells):
                    present[tile, cell], low[cell], high[cell] = _scan_tile(
                        flat, tile_offsets, first + cell, low[cell], high[cell]
                    )
            else:
                for cell in range(np.uint64(start), np.uint64(min(start + width, n_cells))):
                    present[tile, cell], low[cell], high[cell] = _scan_tile(
                        flat, tile_offsets, cell_offsets[cell], low[cell], high[cell]
                    )


@kernel(*field_signatures("i8, f8[::1], f8[::1], f8[::1], f8[::1]"))
def _inner_range(
    flat: AnyArray,
    row_offsets: Integers,
    cell_offsets: Integers,
    stride: int,
    lows: Floats,
    highs: Floats,
    enough: Floats,
    ranges: Floats,
) -> None:
    """Do the work of `Cells.inner_range`, going round the record in steps of `stride` rows."""
    n_rows = len(row_offsets)
    stride %= n_rows
    for cell in range(len(cell_offsets)):
        low, high = lows[cell], highs[cell]
        least = high
        most = low
        if low < high:
            row = 0
            # Whole tiles are read, since a branch at each value would often be mispredicted.
            for _tile in range(0, n_rows, _TILE):
                for _ in range(_TILE):
                    value = flat[np.uint64(row_offsets[np.uint64(row)] + cell_offsets[cell])]
                    above_low = value if value > low else high
                    below_high = value if value < high else low
                    least = above_low if above_low < least else least
                    most = below_high if below_high > most else most
                    row += stride
                    if row >= n_rows:
                        row -= n_rows
                if most - least >= enough[cell]:
                    break
        ranges[cell] = max(most - least, 0.0)
