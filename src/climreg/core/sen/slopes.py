"""Order statistics of the slopes between pairs of rows.

A short record lists its slopes and sorts them. A long one has too many, and is left to `search`.
"""

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers
from climreg.core.compile import kernel
from climreg.core.ranks import order_within
from climreg.core.sen.falls import count_falls
from climreg.core.sen.search import SlopeSearch

# Beyond this many pairs, the search is faster than the list.
MOST_LISTED = 1 << 18


class Slopes:
    """The slopes between each cell's pairs of rows that share a group.

    Parameters
    ----------
    times, groups : (pattern, row)
    values : (cell, row)

    Attributes
    ----------
    n_pairs : (cell,)
    """

    def __init__(self, times: Floats, values: Floats, groups: Integers) -> None:
        order = order_within(times, groups)

        def in_order(array: AnyArray) -> AnyArray:
            for_each_cell = np.broadcast_to(array, values.shape)
            return np.ascontiguousarray(np.take_along_axis(for_each_cell, order, axis=1))

        self._times = in_order(times)
        self._values = in_order(values)
        self._groups = in_order(groups)
        # A pair has a slope only if time rises from its first row to its second.
        self.n_pairs = count_falls(-self._times, self._groups)
        self._n_falling = count_falls(self._values, self._groups)
        self._n_rising = count_falls(-self._values, self._groups)

    def kendall_score(self) -> Floats:
        """Give Kendall's S (cell,): the pairs that rise less those that fall."""
        return self._n_rising - self._n_falling

    def order_statistics(self, places: AnyArray) -> Floats:
        """Give the slopes at `places` (cell, place), counted from zero at the least."""
        last_place = np.maximum(self.n_pairs - 1, 0)[:, None]
        places = np.nan_to_num(places).clip(0, last_place).astype(np.int64)
        if self.n_pairs.max() > MOST_LISTED:
            return self._by_search(places)
        return self._by_listing(places)

    def _by_listing(self, places: Integers) -> Floats:
        slopes = np.full((len(places), max(1, int(self.n_pairs.max()))), np.nan)
        _list_slopes(self._times, self._values, self._groups, slopes)
        # Only the stretch that holds the places need be sorted, but ties make it slow to find.
        n_tied = self.n_pairs - self._n_falling - self._n_rising
        if n_tied.max() < self._values.shape[1]:
            first, last = places.min(), places.max()
            slopes.partition(first)
            slopes[:, first:].partition(last - first)
            slopes[:, first:last].sort()
        else:
            slopes.sort()
        return np.take_along_axis(slopes, places, axis=1)

    def _by_search(self, places: Integers) -> Floats:
        slopes = np.empty(places.shape)
        for cell in range(len(places)):
            search = SlopeSearch(
                times=self._times[cell],
                values=self._values[cell],
                groups=self._groups[cell],
                n_pairs=int(self.n_pairs[cell]),
                n_falling=int(self._n_falling[cell]),
                n_rising=int(self._n_rising[cell]),
            )
            slopes[cell] = [search.find(place) for place in places[cell]]
        return slopes


@kernel("(f8[:, ::1], f8[:, ::1], i8[:, ::1], f8[:, ::1])", group="Theil-Sen")
def _list_slopes(times: Floats, values: Floats, groups: Integers, slopes: Floats) -> None:
    """Fill `slopes` (cell, pair) from arrays of (cell, row), whose groups lie together."""
    for cell in range(len(values)):
        n_listed = 0
        group_start = 0
        for row in range(values.shape[1]):
            if groups[cell, row] != groups[cell, group_start]:
                group_start = row
            # Slices let the inner loop count from zero, and so use vector registers.
            unfilled = slopes[cell, n_listed:]
            earlier_values = values[cell, group_start:row]
            earlier_times = times[cell, group_start:row]
            for earlier in range(row - group_start):
                rise = values[cell, row] - earlier_values[earlier]
                unfilled[earlier] = rise / (times[cell, row] - earlier_times[earlier])
            n_listed += row - group_start
