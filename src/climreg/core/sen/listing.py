"""Finding a short record's slopes by their ranks, from a list.

The slopes that are wanted lie near that of least squares. So only those within a bracket round it
are listed, and those below it are counted. The list is dealt into bins of equal width, and only a
bin that holds a wanted slope is looked into. The bracket affects the speed, and never the result.
"""

from typing import NamedTuple

import numpy as np

from climreg.core import lanes
from climreg.core.arrays import Floats, Integers
from climreg.core.compile import helper, kernel, subroutine
from climreg.core.lanes import WIDTH
from climreg.core.sen.groups import Groups, take_group

# There is a bin for about this many listed slopes, up to as many bins as stay in the cache.
_SLOPES_IN_BIN = 4
_MOST_BINS = 4096
# A bracket that misses a wanted slope doubles towards it. This attempt is the last, and lists all.
_LAST_ATTEMPT = 4
# The slots of a cell's counts of slopes: listed, under the bracket but not zero, and so on.
_LISTED, _BELOW, _NEGATIVE, _ZERO, _PAIRS = range(5)


class _Space(NamedTuple):
    """Room for one cell.

    Attributes
    ----------
    times, values : (row,)
        Those of one group, with room for a whole `Lanes` beyond.
    latest : (lane,)
        The slopes that were last found.
    listed, binned : (pair,)
    bins : (pair,)
        The bin of each listed slope.
    ends : (bin,)
        The place in `binned` at which each bin ends.
    """

    times: Floats
    values: Floats
    latest: Floats
    listed: Floats
    binned: Floats
    bins: Integers
    ends: Integers


def by_listing(
    times: Floats, values: Floats, groups: Groups, places: Integers, brackets: Floats, n_pairs: int
) -> tuple[Floats, Floats]:
    """Give the slopes at `places` (cell, place), and Kendall's score (cell,).

    `brackets` (cell, 2) are likely to hold those slopes. No cell has more than `n_pairs`.
    """
    slopes = np.empty(places.shape)
    scores = np.empty(len(values))
    _find_slopes(times, values, *groups, places, brackets, n_pairs, slopes, scores)
    return slopes, scores


@subroutine
def _list_group(size: int, low: float, high: float, counts: Integers, space: _Space) -> None:
    """Add a group of `size` rows to the `counts`, and its slopes from `low` to `high` to the list.

    Slopes of zero are only counted, since ties can make them many.
    """
    n_listed = counts[_LISTED]
    n_below = lanes.full(0.0)
    n_negative = lanes.full(0.0)
    n_zero = lanes.full(0.0)
    n_pairs = lanes.full(0.0)
    for row in range(1, size):
        for start in range(0, row, WIDTH):
            run = space.times[row] - lanes.load(space.times, start)
            rise = space.values[row] - lanes.load(space.values, start)
            # The lanes from this row on make no pair, and a NaN fails every comparison.
            slope = lanes.where(run > 0.0, rise / run, np.nan)
            n_pairs = lanes.where(run > 0.0, n_pairs + 1.0, n_pairs)
            n_negative = lanes.where(slope < 0.0, n_negative + 1.0, n_negative)
            n_zero = lanes.where(slope == 0.0, n_zero + 1.0, n_zero)
            slope = lanes.where(slope == 0.0, np.nan, slope)
            n_below = lanes.where(slope < low, n_below + 1.0, n_below)
            within = lanes.bits((slope >= low) & (slope <= high))
            lanes.store(space.latest, 0, slope)
            for lane in range(WIDTH):
                # One that is outside is written too, and overwritten. That spares a branch.
                space.listed[np.uint64(n_listed)] = space.latest[lane]
                n_listed += (within >> lane) & 1
    counts[_LISTED] = n_listed
    counts[_BELOW] += int(lanes.total(n_below))
    counts[_NEGATIVE] += int(lanes.total(n_negative))
    counts[_ZERO] += int(lanes.total(n_zero))
    counts[_PAIRS] += int(lanes.total(n_pairs))


@helper
def _is_zero(place: int, counts: Integers) -> bool:
    """Tell whether the slope that has `place` others below it is zero."""
    return bool(0 <= place - counts[_NEGATIVE] < counts[_ZERO])


@helper
def _place_in_list(place: int, counts: Integers) -> int:
    """Turn a place among all slopes into one in the sorted list, which may not reach it."""
    n_zeros_before = counts[_ZERO] if place >= counts[_NEGATIVE] else 0
    return int(place - n_zeros_before - counts[_BELOW])


@helper
def _deal(n_listed: int, low: float, high: float, space: _Space) -> None:
    """Sort the list into bins that part the range from `low` to `high`, or lie at its ends."""
    _, _, _, listed, binned, bins, ends = space
    n_bins = min(n_listed // _SLOPES_IN_BIN + 1, _MOST_BINS)
    scale = n_bins / (high - low)
    for pair in range(n_listed):
        position = (listed[pair] - low) * scale
        position = position if position > 0 else 0.0
        bins[pair] = int(position if position < n_bins - 1 else n_bins - 1)
    for place in range(n_bins):
        ends[place] = 0
    for pair in range(n_listed):
        ends[np.uint64(bins[pair])] += 1
    start = 0
    for place in range(n_bins):
        size = ends[place]
        ends[place] = start
        start += size
    for pair in range(n_listed):
        its_bin = np.uint64(bins[pair])
        binned[np.uint64(ends[its_bin])] = listed[pair]
        ends[its_bin] += 1


@helper
def _select(place: int, space: _Space) -> float:
    """Give the listed slope that has `place` others below it, by Hoare's method within its bin."""
    slopes = space.binned
    first = 0
    for end in space.ends:
        if end > place:
            break
        first = end
    last = end - 1
    while first < last:
        pivot = slopes[(first + last) // 2]
        left = first
        right = last
        while left <= right:
            while slopes[left] < pivot:
                left += 1
            while pivot < slopes[right]:
                right -= 1
            if left <= right:
                slopes[left], slopes[right] = slopes[right], slopes[left]
                left += 1
                right -= 1
        if right < place:
            first = left
        if place < left:
            last = right
    return float(slopes[place])


@kernel(
    "(f8[:, ::1], f8[:, ::1], i8[:, ::1], i8[:, ::1], i8[:, ::1], f8[:, ::1], i8, "
    "f8[:, ::1], f8[::1])",
    group="Theil-Sen",
)
def _find_slopes(
    times: Floats,
    values: Floats,
    order: Integers,
    edges: Integers,
    places: Integers,
    brackets: Floats,
    n_pairs: int,
    slopes: Floats,
    scores: Floats,
) -> None:
    """Do the work of `by_listing`. `order` and `edges` are those of `Groups`."""
    n_padded = values.shape[1] + WIDTH
    space = _Space(
        times=np.empty(n_padded),
        values=np.empty(n_padded),
        latest=np.empty(WIDTH),
        listed=np.empty(n_pairs + 1),
        binned=np.empty(n_pairs),
        bins=np.empty(n_pairs, np.int64),
        ends=np.empty(_MOST_BINS, np.int64),
    )
    counts = np.empty(_PAIRS + 1, np.int64)
    for cell in range(len(values)):
        pattern = min(cell, len(order) - 1)
        low = brackets[cell, 0]
        high = brackets[cell, 1]
        for attempt in range(_LAST_ATTEMPT + 1):
            for slot in range(len(counts)):
                counts[slot] = 0
            least = low if attempt < _LAST_ATTEMPT else -np.inf
            most = high if attempt < _LAST_ATTEMPT else np.inf
            for group in range(edges.shape[1] - 1):
                rows = order[pattern, edges[pattern, group] : edges[pattern, group + 1]]
                take_group(times[pattern], rows, space.times)
                take_group(values[cell], rows, space.values)
                _list_group(len(rows), least, most, counts, space)
            misses_below = misses_above = False
            for place in places[cell]:
                if not _is_zero(place, counts):
                    misses_below |= _place_in_list(place, counts) < 0
                    misses_above |= _place_in_list(place, counts) >= counts[_LISTED]
            if not (misses_below or misses_above):
                break
            width = high - low
            low -= width * misses_below
            high += width * misses_above

        scores[cell] = counts[_PAIRS] - counts[_ZERO] - 2 * counts[_NEGATIVE]
        _deal(counts[_LISTED], low, high, space)
        for wanted, place in enumerate(places[cell]):
            if _is_zero(place, counts):
                slopes[cell, wanted] = 0.0
            elif 0 <= _place_in_list(place, counts) < counts[_LISTED]:
                slopes[cell, wanted] = _select(_place_in_list(place, counts), space)
            else:
                slopes[cell, wanted] = np.nan
