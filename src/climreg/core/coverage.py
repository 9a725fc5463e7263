"""Which rows each cell has."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Booleans, Bytes, Floats, Integers, Scheduler, aligned_empty, spans
from climreg.core.cells import Cells
from climreg.core.compile import kernel
from climreg.core.markers import find_markers, suspect_cells

# The cells that one task scans.
_SCAN_CELLS = 16384
# The values that are searched for markers at a time. The search's several copies stay in cache.
_SEARCH_VALUES = 125_000
# Keeps a count that is exactly the share asked for from falling short of it by rounding.
_ROUNDING = 1e-9
# A byte of `Coverage.present` in which all eight rows are there.
_ALL_PRESENT = 0xFF


@dataclass(frozen=True)
class Coverage:
    """The rows at which each cell has a value of y and of every predictor field.

    Attributes
    ----------
    count : (cell,)
        The number of those rows.
    present : (byte, cell) or None
        One bit for each row, lowest bit first. None where every cell has all rows or none.
    """

    n_rows: int
    count: Integers
    present: Bytes | None

    @property
    def bits(self) -> Bytes:
        """`present` or, at no cost in memory, a stand-in that has every row."""
        if self.present is not None:
            return self.present
        shape = (math.ceil(self.n_rows / 8), len(self.count))
        return np.broadcast_to(np.uint8(_ALL_PRESENT), shape)

    def falls_short(self, least_share: float, steps: Integers) -> Booleans:
        """Tell which cells have values, but do not span the rows, whose times are `steps`.

        A cell spans the rows if it has `least_share` of them, and a value in both the first and
        the last tenth of the period.
        """
        if self.present is None or not least_share:
            return np.zeros(len(self.count), np.bool_)
        short: Booleans = self.count < least_share * self.n_rows - _ROUNDING
        tenth = np.ptp(steps) / 10
        for in_tenth in (steps <= steps.min() + tenth, steps >= steps.max() - tenth):
            tenth_bits = np.packbits(in_tenth, bitorder="little")
            tenth_bytes = np.flatnonzero(tenth_bits)
            short |= ~(self.present[tenth_bytes] & tenth_bits[tenth_bytes, None]).any(axis=0)
        return short & (self.count > 0)


def unpack_rows(bits: Bytes, n_rows: int) -> Booleans:
    """Turn the bits (byte, cell) of `Coverage.present` into a mask (row, cell)."""
    return np.unpackbits(bits, axis=0, count=n_rows, bitorder="little").view(np.bool_)


def is_ragged(count: Integers, n_rows: int) -> bool:
    """Tell whether any cell has some of the rows, but not all."""
    return bool(((count > 0) & (count < n_rows)).any())


def survey(sources: Sequence[Cells], schedule: Scheduler) -> tuple[Coverage, Booleans, Integers]:
    """Find the gaps of every cell, in one pass over each source.

    Returns
    -------
    coverage
    infinite : (cell,)
        Where a source holds an infinite value.
    n_markers : (cell,)
        The number of undeclared missing markers that were turned into gaps.
    """
    n_rows = sources[0].n_rows
    n_cells = sources[0].n_cells
    present = np.full((math.ceil(n_rows / 8), n_cells), _ALL_PRESENT, np.uint8)
    count = np.zeros(n_cells, np.int64)
    n_markers = np.zeros(n_cells, np.int64)
    infinite = np.zeros(n_cells, np.bool_)

    def turn_markers_into_gaps(source: Cells, suspects: Integers) -> None:
        for part in spans(len(suspects), max(1, _SEARCH_VALUES // n_rows)):
            cells = suspects[part]
            markers = find_markers(source.gather(cells))
            present[:, cells] &= ~np.packbits(markers, axis=1, bitorder="little").T
            n_markers[cells] += markers.sum(axis=1)

    def survey_span(span: slice) -> None:
        for source in sources:
            bits, low, high = source.scan(span)
            present[:, span] &= bits
            infinite[span] |= (low == -np.inf) | (high == np.inf)
            if source.screen:
                suspects = span.start + np.flatnonzero(suspect_cells(source, span, low, high))
                turn_markers_into_gaps(source, suspects)
        count_in_byte = np.bitwise_count(present[:, span])
        count[span] = count_in_byte.sum(axis=0, dtype=np.min_scalar_type(n_rows))

    schedule(survey_span, spans(n_cells, _SCAN_CELLS))
    coverage = Coverage(n_rows, count, present if is_ragged(count, n_rows) else None)
    return coverage, infinite, n_markers


class Batch(NamedTuple):
    """Cells to be fitted together, and the rows that they have.

    Attributes
    ----------
    cells : (cell,)
    rows : (pattern, row)
        One pattern for all the cells, or one for each. A pattern is padded with its last row to a
        whole number of vector registers, which leaves loops no slow remainder.
    counts : (pattern,)
        The number of rows before the padding.
    """

    cells: Integers
    rows: Integers
    counts: Integers

    def take(self, source: Cells) -> Floats:
        """Copy the cells' series, with their gaps closed up, to an array of (cell, row)."""
        if len(self.rows) == 1:
            return source.at_rows(self.rows[0]).gather(self.cells)
        closed_up = aligned_empty(*self.rows.shape)
        _take_rows(source.gather(self.cells), self.rows, closed_up)
        return closed_up


@kernel("(f8[:, ::1], i8[:, ::1], f8[:, ::1])")
def _take_rows(series: Floats, rows: Integers, taken: Floats) -> None:
    """Copy each series at its own `rows` to `taken`. All are (cell, row)."""
    for cell in range(rows.shape[0]):
        for place in range(rows.shape[1]):
            taken[cell, place] = series[cell, np.uint64(rows[cell, place])]
