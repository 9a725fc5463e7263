"""Which rows each cell has, and batches of cells that can be fitted together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from climreg.core.arrays import Booleans, Bytes, Floats, Integers, Scheduler, aligned_empty, spans
from climreg.core.cells import Cells
from climreg.core.compile import kernel
from climreg.core.markers import find_markers, suspect_cells

_SCAN_CELLS = 16384
# Doubles in one batch: they stay in cache, yet take far longer than the Python around them.
_BATCH_VALUES = 500_000
# Below this many design values, cells with the same gaps are not worth a batch of their own.
_WORTH_SHARING = 30_000
_ROW_MULTIPLE = 32


@dataclass(frozen=True)
class Coverage:
    """The rows at which each cell has a value of y and of every predictor field.

    Attributes
    ----------
    count : (cell,)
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
        return np.broadcast_to(np.uint8(0xFF), (-(-self.n_rows // 8), len(self.count)))

    def falls_short(self, least: float, steps: Integers) -> Booleans:
        """Tell which cells have values, but do not span the rows, whose times are `steps`.

        To span them, a cell has the share `least` of them, and one in the first and last tenth.
        """
        if self.present is None or not least:
            return np.zeros(len(self.count), np.bool_)
        short: Booleans = self.count < least * self.n_rows - 1e-9
        tenth = np.ptp(steps) / 10
        for end in (steps <= steps.min() + tenth, steps >= steps.max() - tenth):
            wanted = np.packbits(end, bitorder="little")
            used = np.flatnonzero(wanted)
            short |= ~(self.present[used] & wanted[used, None]).any(axis=0)
        return short & (self.count > 0)


def survey(sources: Sequence[Cells], schedule: Scheduler) -> tuple[Coverage, Booleans, Integers]:
    """Find the gaps of every cell, in one pass over each source.

    Returns
    -------
    coverage
    infinite : (cell,)
        Where a source holds an infinite value.
    n_markers : (cell,)
        Undeclared missing markers that were turned into gaps.
    """
    n_rows, n_cells = sources[0].n_rows, sources[0].n_cells
    present = np.full((-(-n_rows // 8), n_cells), 0xFF, np.uint8)
    count, n_markers = np.zeros(n_cells, np.int64), np.zeros(n_cells, np.int64)
    infinite = np.zeros(n_cells, np.bool_)

    def survey_span(span: slice) -> None:
        for source in sources:
            bits, low, high = source.scan(span)
            present[:, span] &= bits
            infinite[span] |= (low == -np.inf) | (high == np.inf)
            if source.screen:
                suspects = span.start + np.flatnonzero(suspect_cells(source, span, low, high))
                for part in spans(len(suspects), max(1, _BATCH_VALUES // (4 * n_rows))):
                    markers = find_markers(source.gather(suspects[part]))
                    present[:, suspects[part]] &= ~np.packbits(markers, 1, bitorder="little").T
                    n_markers[suspects[part]] += markers.sum(axis=1)
        count[span] = np.bitwise_count(present[:, span]).sum(
            axis=0, dtype=np.min_scalar_type(n_rows)
        )

    schedule(survey_span, spans(n_cells, _SCAN_CELLS))
    ragged = ((count > 0) & (count < n_rows)).any()
    return Coverage(n_rows, count, present if ragged else None), infinite, n_markers


@dataclass(frozen=True)
class Batch:
    """Cells to be fitted together.

    Attributes
    ----------
    cells : (cell,)
    rows : (pattern, row)
        The rows that the cells have: one pattern for all, or one each. Each is padded with its
        last row to a whole number of vector registers, which leaves loops no slow remainder.
    counts : (pattern,)
    """

    cells: Integers
    rows: Integers
    counts: Integers

    def take(self, source: Cells) -> Floats:
        """Copy the cells' series, with their gaps closed up, to an array of (cell, row)."""
        if len(self.rows) == 1:
            return source.at_rows(self.rows[0]).gather(self.cells)
        taken = aligned_empty(*self.rows.shape)
        _take(source.gather(self.cells), self.rows, taken)
        return taken


@dataclass(frozen=True)
class Group:
    """Cells that have the same rows (`alike`), or that are fitted one by one."""

    cells: Integers
    alike: bool

    def parts(self, values_per_cell: int) -> list[Integers]:
        """Split the cells into runs whose work space fits the cache."""
        size = max(1, _BATCH_VALUES // values_per_cell)
        return [self.cells[span] for span in spans(len(self.cells), size)]

    def batch(self, coverage: Coverage, cells: Integers) -> Batch:
        """List the rows of some of the group's cells."""
        patterns = cells[:1] if self.alike else cells
        counts = coverage.count[patterns]
        rows = np.empty(
            (len(patterns), -(-counts.max() // _ROW_MULTIPLE) * _ROW_MULTIPLE), np.int64
        )
        _list_rows(np.array(coverage.bits[:, patterns].T, order="C"), counts, rows)
        return Batch(cells, rows, counts)


def group_cells(
    coverage: Coverage, cells: Integers, n_columns: int, mixed_from: int
) -> Iterator[Group]:
    """Sort cells into groups that share their gaps, and the rest.

    Of the rest, those with under `mixed_from` rows are grouped by their number of rows.
    """
    complete = coverage.count[cells] == coverage.n_rows
    if complete.any():
        yield Group(cells[complete], alike=True)
    if coverage.present is None or complete.all():
        return
    cells = cells[~complete]
    order, edges = _runs_of_equal_gaps(coverage.present.take(cells, axis=1), coverage.count[cells])
    cells, sizes = cells[order], np.diff(edges)
    shared = sizes * coverage.n_rows * n_columns >= _WORTH_SHARING
    shared |= len(sizes) == 1
    for run in np.flatnonzero(shared):
        yield Group(cells[edges[run] : edges[run + 1]], alike=True)
    rest = np.sort(cells[np.repeat(~shared, sizes)])
    if mixed_from:
        rest = rest[np.argsort(coverage.count[rest], kind="stable")]
        steps = 1 + np.flatnonzero(np.diff(np.minimum(coverage.count[rest], mixed_from)))
    else:
        steps = np.array([], np.int64)
    for start, stop in pairwise([0, *steps, len(rest)]):
        if stop > start:
            yield Group(rest[start:stop], alike=False)


def _runs_of_equal_gaps(present: Bytes, count: Integers) -> tuple[Integers, Integers]:
    # The hash only brings equal patterns together. Neighbours are then compared bit for bit.
    key = np.empty(len(count), np.int64)
    _hash_patterns(present, count, key)
    order = np.argsort(key, kind="stable")
    differs = np.diff(key[order]) != 0
    tied = np.flatnonzero(~differs)
    for span in spans(len(tied), _SCAN_CELLS):
        left, right = order[tied[span]], order[tied[span] + 1]
        differs[tied[span]] = (present.take(left, 1) != present.take(right, 1)).any(axis=0)
    return order, np.concatenate([[0], 1 + np.flatnonzero(differs), [len(count)]])


@kernel("(u1[:, ::1], i8[::1], i8[::1])")
def _hash_patterns(present: Bytes, count: Integers, key: Integers) -> None:
    for cell in range(len(key)):
        key[cell] = 0
    for byte in range(len(present)):
        for cell in range(len(key)):
            key[cell] = (key[cell] * 1_000_003 + present[byte, cell]) & 0xFFFFFFFF
    # The count leads, so that cells of one length come together and reuse its noise spectra.
    for cell in range(len(key)):
        key[cell] |= count[cell] << 32


@kernel("(u1[:, ::1], i8[::1], i8[:, ::1])")
def _list_rows(present: Bytes, counts: Integers, rows: Integers) -> None:
    for pattern in range(len(rows)):
        row, found = 0, 0
        while found < counts[pattern]:
            # Written whether or not the row is there: a branch would be mispredicted at each gap.
            rows[pattern, np.uint64(found)] = row
            found += (present[pattern, np.uint64(row >> 3)] >> (row & 7)) & 1
            row += 1
        for place in range(found, rows.shape[1]):
            rows[pattern, place] = row - 1


@kernel("(f8[:, ::1], i8[:, ::1], f8[:, ::1])")
def _take(series: Floats, rows: Integers, taken: Floats) -> None:
    for cell in range(rows.shape[0]):
        for place in range(rows.shape[1]):
            taken[cell, place] = series[cell, np.uint64(rows[cell, place])]
