"""Order statistics of the slopes between pairs of rows.

A short record is left to `listing`. A long one has too many slopes, and is left to `search`.
"""

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers
from climreg.core.sen.falls import count_falls
from climreg.core.sen.groups import Groups
from climreg.core.sen.listing import by_listing
from climreg.core.sen.search import SlopeSearch

# Beyond this many pairs, the search is faster than the list.
MOST_LISTED = 1 << 19


class Slopes:
    """The slopes between each cell's pairs of rows that share a group.

    Parameters
    ----------
    times : (pattern, row)
    values : (cell, row)

    Attributes
    ----------
    n_pairs : (pattern,)
    """

    def __init__(self, times: Floats, values: Floats, groups: Groups) -> None:
        self._times = times
        self._values = values
        self._groups = groups
        # A pair has a slope only if time rises from its first row to its second.
        self.n_pairs = count_falls(-groups.in_order(times), groups.ordered_labels)

    def order_statistics(self, places: AnyArray, brackets: Floats) -> tuple[Floats, Floats]:
        """Give the slopes at `places` (cell, place), counted from zero at the least.

        They are found sooner if they lie within `brackets` (cell, 2). Kendall's S (cell,) comes
        with them: the pairs that rise less those that fall.
        """
        last_place = np.maximum(self.n_pairs - 1, 0)[:, None]
        places = np.nan_to_num(places).clip(0, last_place).astype(np.int64)
        n_pairs = int(self.n_pairs.max())
        if n_pairs > MOST_LISTED:
            return self._by_search(places)
        return by_listing(self._times, self._values, self._groups, places, brackets, n_pairs)

    def _by_search(self, places: Integers) -> tuple[Floats, Floats]:
        times = self._groups.in_order(self._times)
        values = self._groups.in_order(self._values)
        labels = np.broadcast_to(self._groups.ordered_labels, values.shape).copy()
        n_falling = count_falls(values, labels)
        n_rising = count_falls(-values, labels)
        slopes = np.empty(places.shape)
        for cell in range(len(places)):
            pattern = min(cell, len(times) - 1)
            search = SlopeSearch(
                times=times[pattern],
                values=values[cell],
                groups=labels[cell],
                n_pairs=int(self.n_pairs[pattern]),
                n_falling=int(n_falling[cell]),
                n_rising=int(n_rising[cell]),
            )
            slopes[cell] = [search.find(place) for place in places[cell]]
        return slopes, n_rising - n_falling
