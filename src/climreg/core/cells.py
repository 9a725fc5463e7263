"""Series read in place from an array of any layout."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import as_strided

from climreg.core.arrays import AnyArray, Bytes, Floats, Integers, aligned_empty
from climreg.core.compile import helper, kernel, prefetch

# Eight rows at a time fill a byte of bits or a cache line of doubles, and stream from few places.
_TILE = 8
_STORED = ("float32", "float64")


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
        steps = [stride // array.itemsize for stride in array.strides]
        # Reversed axes are turned round, so that every offset counts up from the lowest address.
        forward = array[tuple(slice(None, None, -1 if step < 0 else 1) for step in steps)]
        extent = 1 + sum(abs(s) * (size - 1) for s, size in zip(steps, array.shape, strict=True))
        flat = as_strided(forward, (extent * bool(array.size),), (array.itemsize,), writeable=False)
        rows, *others = [
            (size - 1 - pick) * -step if step < 0 else pick * step
            for pick, step, size in zip(picks, steps, array.shape, strict=True)
        ]
        cells = np.zeros(1, np.int64)
        for offsets in others:
            cells = np.add.outer(cells, offsets).ravel()
        return cls(flat, rows.astype(np.int64, copy=False), cells, screen)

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
        """Read some series once.

        Returns
        -------
        present : (byte, cell)
            Bit `r % 8` of byte `r // 8` is set where row `r` is not NaN.
        low, high : (cell,)
            The extremes of each series.
        """
        offsets = self.cell_offsets[cells]
        present = np.empty((-(-self.n_rows // _TILE), len(offsets)), np.uint8)
        extremes = np.empty((2, len(offsets)), np.result_type(self.flat.dtype, np.float32))
        extremes[0], extremes[1] = np.inf, -np.inf
        _scan(self.flat, self.row_offsets, offsets, present, extremes[0], extremes[1])
        present[-1] &= 0xFF >> -self.n_rows % _TILE
        low, high = extremes.astype(np.float64)
        return present, low, high

    def inner_range(self, cells: slice, low: Floats, high: Floats, enough: Floats) -> Floats:
        """Give the range of each series' values between its extremes; or at least `enough`."""
        found = np.empty(len(low))
        limits = np.stack([low, high, enough])
        _inner_range(self.flat, self.row_offsets, self.cell_offsets[cells], limits, found)
        return found


def _is_addressable(array: AnyArray) -> bool:
    known = array.dtype.kind in "iu" or array.dtype.name in _STORED
    whole_steps = all(stride % array.itemsize == 0 for stride in array.strides)
    return known and whole_steps and array.dtype.isnative and array.flags.aligned


@helper
def _rows_lie_together(row_offsets: Integers, cell_offsets: Integers) -> bool:
    if len(row_offsets) < 2 or len(cell_offsets) < 2:
        return True
    return bool(abs(row_offsets[1] - row_offsets[0]) < abs(cell_offsets[1] - cell_offsets[0]))


@kernel(*(f"(Array({t}, 1, 'C', readonly=True), i8[::1], i8[::1], f8[:, ::1])" for t in _STORED))
def _gather(flat: AnyArray, row_offsets: Integers, cell_offsets: Integers, series: Floats) -> None:
    n_rows = len(row_offsets)
    n_tiled = 0 if _rows_lie_together(row_offsets, cell_offsets) else n_rows - n_rows % _TILE
    for tile in range(n_tiled // _TILE):
        rows, ahead = _tile_rows(row_offsets, tile), min(_TILE * (tile + 1), n_tiled - _TILE)
        for cell in range(len(cell_offsets)):
            offset = cell_offsets[cell]
            # Each row's run is too short for the processor to learn to fetch ahead by itself.
            prefetch(flat, row_offsets[np.uint64(ahead + cell % _TILE)] + offset)
            for step in range(_TILE):
                series[cell, _TILE * tile + step] = flat[np.uint64(rows[step] + offset)]
    for cell in range(len(cell_offsets)):
        offset = cell_offsets[cell]
        for row in range(np.uint64(n_tiled), np.uint64(n_rows)):
            series[cell, row] = flat[np.uint64(row_offsets[row] + offset)]


@helper
def _scan_tile(
    flat: AnyArray, rows: tuple[int, ...], offset: int, low: float, high: float
) -> tuple[int, float, float]:
    bits = 0
    for step in range(_TILE):
        value = flat[np.uint64(rows[step] + offset)]
        bits |= (value == value) << step
        low = value if value < low else low
        high = value if value > high else high
    return bits, low, high


@helper
def _tile_rows(offsets: Integers, tile: int) -> tuple[int, ...]:
    first, last = _TILE * tile, len(offsets) - 1
    return (
        offsets[first],
        offsets[min(first + 1, last)],
        offsets[min(first + 2, last)],
        offsets[min(first + 3, last)],
        offsets[min(first + 4, last)],
        offsets[min(first + 5, last)],
        offsets[min(first + 6, last)],
        offsets[min(first + 7, last)],
    )


@kernel(
    *(
        f"(Array({t}, 1, 'C', readonly=True), i8[::1], i8[::1], u1[:, ::1], {t}[::1], {t}[::1])"
        for t in _STORED
    )
)
def _scan(
    flat: AnyArray,
    row_offsets: Integers,
    cell_offsets: Integers,
    present: Bytes,
    low: AnyArray,
    high: AnyArray,
) -> None:
    n_cells = len(cell_offsets)
    adjacent = True
    for cell in range(1, n_cells):
        adjacent &= cell_offsets[cell] == cell_offsets[0] + cell
    width = 32 if _rows_lie_together(row_offsets, cell_offsets) else n_cells
    for start in range(0, n_cells, width):
        for tile in range(len(present)):
            rows = _tile_rows(row_offsets, tile)
            # The same loop twice: a compiler that sees that cells adjoin takes many at once.
            if adjacent and width == n_cells:
                first = cell_offsets[0]
                for cell in range(n_cells):
                    present[tile, cell], low[cell], high[cell] = _scan_tile(
                        flat, rows, first + cell, low[cell], high[cell]
                    )
            else:
                for cell in range(np.uint64(start), np.uint64(min(start + width, n_cells))):
                    present[tile, cell], low[cell], high[cell] = _scan_tile(
                        flat, rows, cell_offsets[cell], low[cell], high[cell]
                    )


@kernel(
    *(
        f"(Array({t}, 1, 'C', readonly=True), i8[::1], i8[::1], f8[:, ::1], f8[::1])"
        for t in _STORED
    )
)
def _inner_range(
    flat: AnyArray, row_offsets: Integers, cell_offsets: Integers, limits: Floats, found: Floats
) -> None:
    n_rows = len(row_offsets)
    # A stride that shares no factor with the length visits every row, and all seasons early on.
    stride = 37 if n_rows % 37 else 41 if n_rows % 41 else 1
    stride %= n_rows
    for cell in range(len(cell_offsets)):
        low, high, enough = limits[0, cell], limits[1, cell], limits[2, cell]
        least, most, row = high, low, 0
        for _ in range(n_rows if low < high else 0):
            value = flat[np.uint64(row_offsets[row] + cell_offsets[cell])]
            if low < value < high:
                least = min(least, value)
                most = max(most, value)
                if most - least >= enough:
                    break
            row = row + stride - n_rows if row + stride >= n_rows else row + stride
        found[cell] = max(most - least, 0.0)


@kernel("(f8[:, ::1], i8[::1], f8[:, ::1])")
def scatter(values: Floats, cells: Integers, results: Floats) -> None:
    """Put a batch's values (cell, statistic) in their places (statistic, cell)."""
    for statistic in range(values.shape[1]):
        for place in range(len(cells)):
            results[statistic, np.uint64(cells[place])] = values[place, statistic]
