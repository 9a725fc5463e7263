"""Counting the pairs of rows between which a series falls, in n log n steps."""

import numpy as np

from climreg.core.arrays import Floats, Integers
from climreg.core.compile import helper, kernel


def count_falls(values: Floats, groups: Integers) -> Floats:
    """Count, for each cell, the pairs of rows in one group whose later value is the less.

    `values` and `groups` are (cell, row), with the rows of each group together and in order.
    """
    counts = np.empty(len(values))
    _count_falls(np.ascontiguousarray(values), groups, counts)
    return counts


@helper
def _merge(buffers: Floats, source: int, start: int, middle: int, end: int) -> int:
    """Merge the sorted runs that meet at `middle`, from one of two buffers (2, row) to the other.

    Returns the number of pairs, one value from each run, that were out of order.
    """
    target = 1 - source
    left = start
    right = middle
    n_falls = 0
    # The loop has no branches, since which run comes next cannot be foreseen.
    while left < middle and right < end:
        earlier = buffers[source, np.uint64(left)]
        later = buffers[source, np.uint64(right)]
        buffers[target, np.uint64(left + right - middle)] = min(earlier, later)
        n_from_right = int(later < earlier)
        # A value from the right passes all those that the left run still holds.
        n_falls += n_from_right * (middle - left)
        left += 1 - n_from_right
        right += n_from_right
    # One run is used up, and the rest of the other follows. That of the right keeps its places.
    shift = 0 if left == middle else end - middle
    for place in range(left + right - middle, end):
        buffers[target, place] = buffers[source, place - shift]
    return n_falls


@kernel("(f8[:, ::1], i8[:, ::1], f8[::1])", group="Theil-Sen")
def _count_falls(values: Floats, groups: Integers, counts: Floats) -> None:
    """Sort each group by merging ever wider runs, and add up the pairs that change places."""
    n_rows = values.shape[1]
    buffers = np.empty((2, n_rows))
    for cell in range(len(values)):
        n_falls = 0
        group_start = 0
        for group_end in range(1, n_rows + 1):
            buffers[0, group_end - 1] = values[cell, group_end - 1]
            if group_end < n_rows and groups[cell, group_end] == groups[cell, group_start]:
                continue
            width = 1
            source = 0
            while width < group_end - group_start:
                for start in range(group_start, group_end, 2 * width):
                    middle = min(start + width, group_end)
                    end = min(start + 2 * width, group_end)
                    n_falls += _merge(buffers, source, start, middle, end)
                width *= 2
                source = 1 - source
            group_start = group_end
        counts[cell] = n_falls
