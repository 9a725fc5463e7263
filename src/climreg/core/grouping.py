"""Sorting cells by their gaps, so that those with the same rows can share one factorisation."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from climreg.core.arrays import Bytes, Integers, spans
from climreg.core.compile import kernel
from climreg.core.coverage import Batch, Coverage

# The doubles in one batch: they stay in cache, yet take far longer than the Python around them.
_BATCH_VALUES = 500_000
# Below this many design values, cells with the same gaps are not worth a batch of their own.
_WORTH_SHARING = 30_000
# Rows are padded to a multiple of this, which is a whole number of vector registers.
_ROW_MULTIPLE = 32
# Patterns of gaps are compared this many at a time, so that their copies stay small.
_COMPARED_CELLS = 16384
_HASH_PRIME = 1_000_003
_HASH_BITS = 32
_HASH_MASK = 2**_HASH_BITS - 1


@dataclass(frozen=True)
class Group:
    """Cells that all have the `same_rows`, or else that each get a design of their own."""

    cells: Integers
    same_rows: bool

    def parts(self, values_per_cell: int) -> list[Integers]:
        """Split the cells into runs whose workspace fits the cache."""
        size = max(1, _BATCH_VALUES // values_per_cell)
        return [self.cells[span] for span in spans(len(self.cells), size)]

    def batch(self, coverage: Coverage, cells: Integers) -> Batch:
        """List the rows of some of the group's cells."""
        listed_cells = cells[:1] if self.same_rows else cells
        counts = coverage.count[listed_cells]
        n_padded = _ROW_MULTIPLE * math.ceil(counts.max() / _ROW_MULTIPLE)
        rows = np.empty((len(listed_cells), n_padded), np.int64)
        _list_rows(np.array(coverage.bits[:, listed_cells].T, order="C"), counts, rows)
        return Batch(cells, rows, counts)


def group_cells(
    coverage: Coverage, cells: Integers, *, n_columns: int, mixed_from: int
) -> Iterator[Group]:
    """Sort cells into groups that share their gaps, and the rest.

    Of the rest, those with under `mixed_from` rows are grouped by their number of rows.
    """
    complete = coverage.count[cells] == coverage.n_rows
    if complete.any():
        yield Group(cells[complete], same_rows=True)
    if coverage.present is None or complete.all():
        return

    gappy = cells[~complete]
    order, edges = _runs_of_equal_gaps(coverage.present.take(gappy, axis=1), coverage.count[gappy])
    gappy = gappy[order]
    run_sizes = np.diff(edges)
    worth_sharing = run_sizes * coverage.n_rows * n_columns >= _WORTH_SHARING
    worth_sharing |= len(run_sizes) == 1
    for run in np.flatnonzero(worth_sharing):
        yield Group(gappy[edges[run] : edges[run + 1]], same_rows=True)

    rest = np.sort(gappy[np.repeat(~worth_sharing, run_sizes)])
    if len(rest):
        for members in _split_by_count(rest, coverage.count, mixed_from):
            yield Group(members, same_rows=False)


def _split_by_count(cells: Integers, count: Integers, mixed_from: int) -> list[Integers]:
    """Split cells by their number of rows. Those with `mixed_from` or more stay together."""
    if not mixed_from:
        return [cells]
    by_count = cells[np.argsort(count[cells], kind="stable")]
    capped_count = np.minimum(count[by_count], mixed_from)
    return np.split(by_count, 1 + np.flatnonzero(np.diff(capped_count)))


def _runs_of_equal_gaps(present: Bytes, count: Integers) -> tuple[Integers, Integers]:
    """Give an order of the cells that brings equal gaps together, and the edges of its runs.

    `present` is (byte, cell) and `count` is (cell,), as in `Coverage`.
    """
    keys = np.empty(len(count), np.int64)
    _hash_patterns(present, count, keys)
    order = np.argsort(keys, kind="stable")
    differs_from_next = np.diff(keys[order]) != 0
    # The hash only brings equal patterns together. Neighbours are then compared bit for bit.
    tied = np.flatnonzero(~differs_from_next)
    for span in spans(len(tied), _COMPARED_CELLS):
        places = tied[span]
        patterns = present.take(order[places], axis=1)
        next_patterns = present.take(order[places + 1], axis=1)
        differs_from_next[places] = (patterns != next_patterns).any(axis=0)
    return order, np.concatenate([[0], 1 + np.flatnonzero(differs_from_next), [len(count)]])


@kernel("(u1[:, ::1], i8[::1], i8[::1])")
def _hash_patterns(present: Bytes, count: Integers, keys: Integers) -> None:
    """Fill `keys` (cell,) with numbers that are equal wherever the gaps are."""
    for cell in range(len(keys)):
        keys[cell] = 0
    for byte in range(len(present)):
        for cell in range(len(keys)):
            keys[cell] = (keys[cell] * _HASH_PRIME + present[byte, cell]) & _HASH_MASK
    # The count leads, so that cells of one length come together and reuse its noise spectra.
    for cell in range(len(keys)):
        keys[cell] |= count[cell] << _HASH_BITS


@kernel("(u1[:, ::1], i8[::1], i8[:, ::1])")
def _list_rows(present: Bytes, counts: Integers, rows: Integers) -> None:
    """Turn bits (pattern, byte) into `rows` (pattern, row), each padded with its last row."""
    for pattern in range(len(rows)):
        row = 0
        n_listed = 0
        while n_listed < counts[pattern]:
            # Every row is written, and one in a gap is then overwritten. A branch would be
            # mispredicted at each gap.
            rows[pattern, np.uint64(n_listed)] = row
            byte = present[pattern, np.uint64(row >> 3)]
            n_listed += (byte >> (row & 7)) & 1
            row += 1
        for place in range(n_listed, rows.shape[1]):
            rows[pattern, place] = row - 1
