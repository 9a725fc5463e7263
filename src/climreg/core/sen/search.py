"""Finding one of a long record's slopes by its rank, without listing them all.

A pair's slope is below b where the tilted series y - b t falls from the pair's first row to its
second, and those falls are quickly counted. Counts narrow a bracket round the slope that is wanted,
until the pairs within it are few enough to list.
"""

from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Floats, Integers
from climreg.core.compile import kernel
from climreg.core.sen.falls import count_falls

# A bracket is listed once it holds no more than this many pairs for each row.
_LISTED_PER_ROW = 8
# After the first few, every second probe halves a bracket, so that ties cannot stall it.
_TRUSTED_PROBES = 4
_MOST_PROBES = 200
# A bracket this narrow, relative to its ends, holds just one value.
_ROUNDING = 1e-15


class _Probe(NamedTuple):
    """A slope that has been tried, and the number of pairs whose slopes are below it."""

    slope: float
    n_below: int


class SlopeSearch:
    """One series, and the probes so far, which later searches reuse.

    Parameters
    ----------
    times, values, groups : (row,)
        Sorted by group, and then by time.
    n_pairs, n_falling, n_rising
        The number of pairs within groups, and of those whose slopes are negative and positive.
    """

    def __init__(
        self,
        *,
        times: Floats,
        values: Floats,
        groups: Integers,
        n_pairs: int,
        n_falling: int,
        n_rising: int,
    ) -> None:
        self._times = times
        self._values = values
        self._groups = groups
        self._centred = values - np.median(values)
        self._typical_slope = np.std(values) / np.ptp(times)
        self._most_listed = _LISTED_PER_ROW * len(values)
        self._listed: dict[tuple[float, float], Floats] = {}
        time_steps = np.abs(np.diff(times))
        beyond_steepest = 2 * np.ptp(values) / time_steps[time_steps > 0].min()
        # Zero is there twice, on either side of the ties, lest rounding turn them into a trend.
        self._probes = [
            _Probe(-beyond_steepest, n_below=0),
            _Probe(0.0, n_below=n_falling),
            _Probe(0.0, n_below=n_pairs - n_rising),
            _Probe(beyond_steepest, n_below=n_pairs),
        ]

    def find(self, place: int) -> float:
        """Give the slope that has `place` others below it."""
        for attempt in range(_MOST_PROBES):
            low = max(probe for probe in self._probes if probe.n_below <= place)
            high = min(probe for probe in self._probes if probe.n_below > place)
            if high.slope - low.slope <= _ROUNDING * abs(high.slope):
                break
            if high.n_below - low.n_below <= self._most_listed:
                within = self._slopes_between(low.slope, high.slope)
                return float(within[min(place - low.n_below, len(within) - 1)])
            halve = attempt > _TRUSTED_PROBES and attempt % 2 == 1
            slope = self._next_slope(low, high, place, halve=halve)
            n_below = count_falls(self._tilted(slope)[None], self._groups[None])
            self._probes.append(_Probe(slope, int(n_below[0])))
        # Adding zero turns -0.0 into 0.0.
        return float(low.slope) + 0.0

    def _next_slope(self, low: _Probe, high: _Probe, place: int, *, halve: bool) -> float:
        """Choose a slope within a bracket: its middle, or by linear interpolation of the counts."""
        share = 0.5
        if not halve:
            # The aim is just past the place, so that the farther end moves in.
            n_within = high.n_below - low.n_below
            margin = max(self._most_listed / 4, n_within / 50)
            aim = place + np.copysign(margin, low.n_below + high.n_below - 2 * place)
            share = (aim - low.n_below) / n_within
        # The steepest slopes lie far out from the rest, and would mislead a straight line.
        limit = self._typical_slope + 4 * min(abs(low.slope), abs(high.slope))
        return float(np.clip(low.slope + share * (high.slope - low.slope), -limit, limit))

    def _tilted(self, slope: float) -> Floats:
        """Give y - b t. At zero it is y itself, whose ties no rounding has touched."""
        if slope == 0:
            return self._values
        return np.asarray(self._centred - slope * self._times)

    def _slopes_between(self, low: float, high: float) -> Floats:
        """List, in order, the slopes of the pairs that change places between two tilts."""
        if (low, high) not in self._listed:
            at_low = self._tilted(low)
            at_high = self._tilted(high)
            sort_keys = [at_low, self._groups]
            if low == 0:
                # Ties count as below a `low` of zero, so they start in their final order.
                sort_keys.insert(0, at_high)
            order = np.lexsort(sort_keys)
            slopes = np.full(2 * self._most_listed, low)
            n_listed = _list_swaps(self._times, self._values, self._groups, at_high, order, slopes)
            self._listed[low, high] = np.sort(slopes[: max(1, n_listed)])
        return self._listed[low, high]


@kernel("(f8[::1], f8[::1], i8[::1], f8[::1], i8[::1], f8[::1])", group="Theil-Sen")
def _list_swaps(
    times: Floats, values: Floats, groups: Integers, keys: Floats, order: Integers, slopes: Floats
) -> int:
    """Sort `order` by `keys` within groups, by insertion, and list the swapped pairs' `slopes`.

    Returns their number, which stops growing once `slopes` is full.
    """
    n_listed = 0
    for end in range(1, len(order)):
        row = order[end]
        place = end
        while place > 0 and n_listed < len(slopes):
            other = order[place - 1]
            if groups[other] != groups[row] or keys[other] <= keys[row]:
                break
            slopes[n_listed] = (values[row] - values[other]) / (times[row] - times[other])
            n_listed += 1
            order[place] = other
            place -= 1
        order[place] = row
    return n_listed
