"""Order statistics of the slopes between pairs of rows.

A short record lists its slopes. For a long one they are counted: a pair's slope is below b where
y - b t falls from its first row to its second, and a merge sort counts the falls. Counts narrow a
bracket round the slope that is wanted, until the pairs within it are few enough to list.
"""

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers
from climreg.core.compile import kernel

# Beyond this many pairs, counting is the faster.
MOST_LISTED = 1 << 18
# The pairs that a bracket may hold, for each row.
_BRACKETED = 8
# After the first few, every second probe halves a bracket, so that ties cannot stall it.
_TRUSTED_PROBES, _MOST_PROBES = 4, 200
_ROUNDING = 1e-15


class Slopes:
    """The slopes between each cell's pairs of rows that share a group."""

    def __init__(self, times: Floats, values: Floats, groups: Integers) -> None:
        order = np.lexsort((times, groups), axis=1)

        def in_order(each: AnyArray) -> AnyArray:
            whole = np.broadcast_to(each, values.shape)
            return np.ascontiguousarray(np.take_along_axis(whole, order, axis=1))

        self._times, self._values, self._groups = map(in_order, (times, values, groups))
        self.count, self._falling, self._rising = (
            _falls(each, self._groups) for each in (-self._times, self._values, -self._values)
        )

    def score(self) -> Floats:
        """Give Kendall's S: the pairs that rise less those that fall."""
        return self._rising - self._falling

    def ordered(self, places: AnyArray) -> Floats:
        """Give the slopes at `places` (cell, place), counted from the least."""
        places = (
            np.nan_to_num(places).clip(0, np.maximum(self.count - 1, 0)[:, None]).astype(np.int64)
        )
        if self.count.max() > MOST_LISTED:
            tallies = np.stack([self._falling, self.count - self._rising, self.count], axis=1)
            searches = map(_Search, self._times, self._values, self._groups, tallies)
            return np.array(
                [[*map(search.find, own)] for search, own in zip(searches, places, strict=True)]
            )
        slopes = np.full((len(places), max(1, int(self.count.max()))), np.nan)
        _list_slopes(self._times, self._values, self._groups, slopes)
        first, last = 0, slopes.shape[1]
        # Only the stretch that holds the places need be sorted, but ties make it slow to find.
        if (self.count - self._falling - self._rising).max() < self._values.shape[1]:
            first, last = places.min(), places.max()
            slopes.partition(first)
            slopes[:, first:].partition(last - first)
        slopes[:, first:last].sort()
        return np.take_along_axis(slopes, places, axis=1)


class _Search:
    """One series, and the slopes tried so far, each with the number of pairs below it.

    `tallies` count the pairs that fall, those that do not rise, and all.
    """

    def __init__(self, times: Floats, values: Floats, groups: Integers, tallies: Floats) -> None:
        self._times, self._values, self._groups = times, values, groups
        self._centred, steps = values - np.median(values), np.abs(np.diff(times))
        self._steepest = 2 * np.ptp(values) / steps[steps > 0].min()
        self._usual, self._most = np.std(values) / np.ptp(times), _BRACKETED * len(values)
        # Zero is there twice, round the ties, which rounding must not turn into a trend.
        slopes = [-self._steepest, 0.0, 0.0, self._steepest]
        self._tried = list(zip(slopes, [0, *map(int, tallies)], strict=True))
        self._listed: dict[tuple[float, float], Floats] = {}

    def find(self, place: int) -> float:
        """Give the slope with `place` others below it."""
        for probe in range(_MOST_PROBES):
            low, n_low = max(each for each in self._tried if each[1] <= place)
            high, n_high = min(each for each in self._tried if each[1] > place)
            if high - low <= _ROUNDING * abs(high):
                break
            if n_high - n_low <= self._most:
                within = self._between(low, high)
                return float(within[min(place - n_low, len(within) - 1)])
            # Aim just past the place, so that the farther end moves in.
            margin = max(self._most / 4, (n_high - n_low) / 50)
            aim = place + np.copysign(margin, n_low + n_high - 2 * place)
            share = (
                0.5 if probe % 2 and probe > _TRUSTED_PROBES else (aim - n_low) / (n_high - n_low)
            )
            # The steepest slopes lie far out from the rest, and would mislead a straight line.
            reach = self._usual + 4 * min(abs(low), abs(high))
            slope = float(np.clip(low + share * (high - low), -reach, reach))
            self._tried.append(
                (slope, int(_falls(self._tilted(slope)[None], self._groups[None])[0]))
            )
        return float(low) + 0.0

    def _tilted(self, slope: float) -> Floats:
        return np.asarray(self._centred - slope * self._times if slope else self._values)

    def _between(self, low: float, high: float) -> Floats:
        """List, in order, the slopes of the pairs that change places between two tilts."""
        if (low, high) not in self._listed:
            before, after = self._tilted(low), self._tilted(high)
            # Ties count as below a `low` of zero, so they start in their final order.
            order = np.lexsort((after * (low == 0), before, self._groups))
            slopes = np.full(2 * self._most, low)
            found = _list_passings(self._times, self._values, self._groups, after, order, slopes)
            self._listed[low, high] = np.sort(slopes[: max(1, found)])
        return self._listed[low, high]


def _falls(values: Floats, groups: Integers) -> Floats:
    counts = np.empty(len(values))
    _count_falls(np.ascontiguousarray(values), groups, counts)
    return counts


@kernel("(f8[::1], f8[::1], i8[::1], f8[::1], i8[::1], f8[::1])")
def _list_passings(
    times: Floats, values: Floats, groups: Integers, keys: Floats, order: Integers, slopes: Floats
) -> int:
    """Sort `order` by `keys` within groups, by insertion, and list the swapped pairs' slopes."""
    found = 0
    for end in range(1, len(order)):
        row, place = order[end], end
        while place and found < len(slopes):
            other = order[place - 1]
            if groups[other] != groups[row] or keys[other] <= keys[row]:
                break
            slopes[found] = (values[row] - values[other]) / (times[row] - times[other])
            order[place], place, found = other, place - 1, found + 1
        order[place] = row
    return found


@kernel("(f8[:, ::1], f8[:, ::1], i8[:, ::1], f8[:, ::1])")
def _list_slopes(times: Floats, values: Floats, groups: Integers, slopes: Floats) -> None:
    for cell in range(len(values)):
        found, start = 0, 0
        for row in range(values.shape[1]):
            start = start if groups[cell, row] == groups[cell, start] else row
            out, ours, when = slopes[cell, found:], values[cell, start:row], times[cell, start:row]
            for earlier in range(row - start):
                out[earlier] = (values[cell, row] - ours[earlier]) / (
                    times[cell, row] - when[earlier]
                )
            found += row - start


@kernel("(f8[:, ::1], i8[:, ::1], f8[::1])")
def _count_falls(values: Floats, groups: Integers, counts: Floats) -> None:
    """Count the pairs of one group in which the later value is less, by merge sort."""
    n_rows = values.shape[1]
    runs = np.empty((2, n_rows))
    for cell in range(len(values)):
        falls, start = 0, 0
        for end in range(1, n_rows + 1):
            runs[0, end - 1] = values[cell, end - 1]
            if end < n_rows and groups[cell, end] == groups[cell, start]:
                continue
            width, side = 1, 0
            while width < end - start:
                for first in range(start, end, 2 * width):
                    middle, last = min(first + width, end), min(first + 2 * width, end)
                    left, right = first, middle
                    # Without branches, since which run is next cannot be foreseen.
                    while left < middle and right < last:
                        earlier, later = runs[side, np.uint64(left)], runs[side, np.uint64(right)]
                        fell = later < earlier
                        runs[1 - side, np.uint64(left + right - middle)] = min(earlier, later)
                        falls, left, right = (
                            falls + fell * (middle - left),
                            left + 1 - fell,
                            right + fell,
                        )
                    for place in range(left + right - middle, last):
                        runs[1 - side, place] = runs[
                            side, place if left == middle else place - last + middle
                        ]
                width, side = 2 * width, 1 - side
            start = end
        counts[cell] = falls
