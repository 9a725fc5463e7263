"""Numbers that stand for a missing value although nothing declares them.

There are two kinds of marker. A *customary* one is spelled like -999 or 1e20, and a *code* is any
value that repeats exactly, far from all the others. See "Missing values" in docs/reading.md.
"""

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers
from climreg.core.cells import Cells

_NEGATIVE = [
    -9.99, -99, -99.9, -99.99, -99.999, -888.8, -999, -999.9, -999.99, -999.999, -9999, -9999.9,
    -9999.99, -32767, -32768, -99999, -99999.9, -999999, -9.99e8, -1e20,
]  # fmt: skip
_POSITIVE = [99.99, 999, 999.9, 999.99, 9999, 9999.9, 32766, 32767, 99999, 999999, 1e20]
# They are compared in single precision, which is how most of them were once stored.
_CUSTOMARY = np.sort(np.array(_NEGATIVE + _POSITIVE, dtype=np.float32))
# No customary marker lies between these.
_UNMARKED_RANGE = (-9, 99)
# Fill values up here come in too many spellings to list: 1e30, -1e34, 9.97e36.
_HUGE = 1e29
# No series of measurements consists of one whole number this far below zero, and nothing else.
_UNMISTAKABLE = 99.0
# Positive measurements are often large, so a series of one positive marker has to reach this.
_UNMISTAKABLE_POSITIVE = 9900.0

# Any value is a code if it repeats, and lies this many times the others' range beyond them.
_FAR = 10
# Three times will do for one that repeats this often, and lies this many units away.
_NEARER = 3
_OFTEN = 4
_MANY_UNITS = 50
# Fewer different values than this show no range.
_LEAST_DISTINCT = 5
_MOST_CODES_A_SIDE = 3
# A share, a percentage and a count of days rest on these limits for long spells.
_NATURAL_LIMITS = (1, 100, 365, 366)
# A series that stays within this range is taken to be a temperature in kelvins.
_KELVIN_RANGE = (150, 350)


def is_customary(values: AnyArray) -> Booleans:
    """Tell which values are spelled like a customary marker."""
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    listed: Booleans = single == _CUSTOMARY.take(np.searchsorted(_CUSTOMARY, single), mode="clip")
    huge: Booleans = (np.abs(single) >= _HUGE) & np.isfinite(single)
    return listed | huge


def find_markers(series: AnyArray) -> Booleans:
    """Tell which values of `series` (cell, time), with NaN in the gaps, cannot be measurements."""
    values = series.astype(np.float64)
    customary = _customary_markers(values)
    values[customary | np.isinf(values)] = np.nan
    codes = _repeated_codes(values)
    # A code at one end widens the range, and so can hide a customary marker at the other.
    coded = np.flatnonzero(codes.any(axis=1))
    if len(coded):
        customary[coded] |= _customary_markers(np.where(codes[coded], np.nan, values[coded]))
    return customary | codes


def may_hold_markers(low: Floats, high: Floats, inner_range: Floats) -> Booleans:
    """Tell which series `find_markers` needs to look at.

    Parameters
    ----------
    low, high : (cell,)
        The extremes of each series.
    inner_range : (cell,)
        The range of its other values. That of some will do, if it reaches `_clearing_range`.
    """
    with np.errstate(invalid="ignore"):
        suspect: Booleans = (low < high) & ~(inner_range >= _clearing_range(low, high))
        # A dummy, a share or an ice cover may nearly always be at its limits.
        suspect &= ~((low == 0) & ((high == 1) | (high == 100)))
    suspect |= (low == high) & (low <= -_UNMISTAKABLE)
    # Most series are cleared by sign and size alone, which is cheaper than looking them up.
    lowest_unmarked, highest_unmarked = _UNMARKED_RANGE
    for extreme, beyond in [(low, low < lowest_unmarked), (high, high > highest_unmarked)]:
        suspect[beyond] |= is_customary(extreme[beyond])
    return suspect


def _clearing_range(low: Floats, high: Floats) -> Floats:
    """Give the range of values between the extremes that shows neither extreme to be a code."""
    return (high - low) / (1 + _NEARER)


def suspect_cells(cells: Cells, span: slice, low: Floats, high: Floats) -> Booleans:
    """Apply `may_hold_markers` to a span of a field's cells. A few rows clear most of them."""
    with np.errstate(invalid="ignore"):
        enough = _clearing_range(low, high)
    return may_hold_markers(low, high, cells.inner_range(span, low, high, enough))


def markers_of_suspects(cells: Cells, low: Floats, high: Floats) -> tuple[Integers, Booleans]:
    """Give the cells that may hold markers, and their markers (suspect, row).

    `low` and `high` are each cell's extremes. Cells that need no screening have no suspects.
    """
    suspects = np.empty(0, np.int64)
    if cells.screen:
        suspects = np.flatnonzero(suspect_cells(cells, slice(None), low, high))
    if not len(suspects):
        return suspects, np.empty((0, cells.n_rows), np.bool_)
    return suspects, find_markers(cells.gather(suspects))


def without_markers(series: AnyArray) -> tuple[AnyArray, int]:
    """Blank the markers in `series` (..., time) and count them. With none, no copy is made."""
    if series.dtype.kind not in "iuf" or not series.size:
        return series, 0
    by_row = np.moveaxis(series, -1, 0)
    cells = Cells.view(by_row, [np.arange(size) for size in by_row.shape], screen=True)
    _, low, high = cells.scan(slice(None))
    suspects, suspects_markers = markers_of_suspects(cells, low, high)
    n_markers = int(suspects_markers.sum())
    if not n_markers:
        return series, 0
    markers = np.zeros((cells.n_cells, cells.n_rows), np.bool_)
    markers[suspects] = suspects_markers
    return np.where(markers.reshape(series.shape), np.nan, series), n_markers


def _customary_markers(values: Floats) -> Booleans:
    """Find customary markers (cell, time) that lie beyond the others by more than their range.

    One stays where the other values reach half of it, as for a pressure of 999 among 1010s.
    """
    candidate = is_customary(values)
    if not candidate.any():
        return candidate
    other = ~candidate & np.isfinite(values)
    low = np.min(values, axis=-1, where=other, initial=np.inf, keepdims=True)
    high = np.max(values, axis=-1, where=other, initial=-np.inf, keepdims=True)
    has_others = low <= high
    with np.errstate(invalid="ignore"):
        far_below = (low - values > high - low) & (values < np.minimum(2 * low, 0))
        far_above = (values - high > high - low) & (values > np.maximum(2 * high, 0))
    # A series of nothing but candidates needs them all to be one unmistakable number, since values
    # of 1e30 are measurements where the whole series is of that size.
    least = np.min(np.abs(values), axis=-1, where=candidate, initial=np.inf, keepdims=True)
    most = np.max(np.abs(values), axis=-1, where=candidate, initial=0, keepdims=True)
    unmistakable = (values <= -_UNMISTAKABLE) | (values >= _UNMISTAKABLE_POSITIVE)
    is_marker = np.where(has_others, far_below | far_above, unmistakable & (least == most))
    return np.asarray(candidate & is_marker)


def _repeated_codes(values: Floats) -> Booleans:
    """Find values (cell, time) that repeat exactly, far from all the others."""
    is_code = np.zeros(values.shape, np.bool_)
    low = np.fmin.reduce(values, axis=1)
    high = np.fmax.reduce(values, axis=1)
    at_low = values == low[:, None]
    at_high = values == high[:, None]
    only_a_code = (low == high) & (low <= -_UNMISTAKABLE) & (low % 1 == 0)
    is_code[only_a_code] = at_low[only_a_code]
    # Dry days repeat in most series of rain, which are many, and lie beside its least amounts.
    second_lowest = np.fmin.reduce(np.where(at_low, np.nan, values), axis=1)
    are_dry_days = (low == 0) & (second_lowest < high / 2)
    low_repeats = (at_low.sum(axis=1) > 1) & ~are_dry_days
    high_repeats = at_high.sum(axis=1) > 1
    for cell in np.flatnonzero((low_repeats | high_repeats) & (low < high)):
        is_code[cell] = np.isin(values[cell], _codes(values[cell]))
    return is_code


def _codes(series: Floats) -> Floats:
    """Give the codes of one series: up to three at either end of its distinct values."""
    distinct, counts = np.unique(series[~np.isnan(series)], return_counts=True)
    is_real = _is_natural_limit(distinct) | (counts < 2)
    most_low = _count_possible_codes(is_real)
    most_high = _count_possible_codes(is_real[::-1])
    # Each split takes `distinct[first:stop]` for the measurements. The narrowest is tried first.
    splits = [
        (n_low, len(distinct) - n_high)
        for n_low in range(most_low + 1)
        for n_high in range(most_high + 1)
    ]
    for first, stop in sorted(splits, key=lambda split: split[1] - split[0]):
        if first < stop and _stand_apart(distinct, counts, first, stop):
            return np.delete(distinct, np.s_[first:stop])
    return distinct[:0]


def _count_possible_codes(is_real: Booleans) -> int:
    """Count the distinct values, from one end, that come before the first real one."""
    first_real = int(np.argmax(np.append(is_real, True)))
    return min(first_real, _MOST_CODES_A_SIDE)


def _is_natural_limit(distinct: Floats) -> Booleans:
    """Tell which sorted values are a natural limit of all the others: ice at 0 or 100%, say."""
    low, high = distinct[0], distinct[-1]
    if low >= 0 and high == 100:
        return np.ones(len(distinct), np.bool_)
    if low >= 0 and (high <= 100 or high in _NATURAL_LIMITS):
        return np.isin(distinct, (0, *_NATURAL_LIMITS))
    if low >= -1 and high <= 1:
        return np.isin(distinct, (-1, 0, 1))
    return np.zeros(len(distinct), np.bool_)


def _stand_apart(distinct: Floats, counts: AnyArray, first: int, stop: int) -> bool:
    """Tell whether the values before `first`, and those from `stop` on, are far from the rest."""
    low, high = distinct[first], distinct[stop - 1]
    value_range = high - low
    # Each side that has candidates gives their distance from the rest, and how often they occur.
    sides = []
    if first > 0:
        sides.append((low - distinct[first - 1], counts[:first].sum()))
    if stop < len(distinct):
        sides.append((distinct[stop] - high, counts[stop:].sum()))

    if stop - first < _LEAST_DISTINCT:
        # This finds an ice flag beside the sea's freezing point, but spares a dummy of 0 and 1000.
        size = value_range if value_range else abs(low)
        least_distance = max(_FAR**2 * size, _UNMISTAKABLE)
        return bool(size > 0) and all(distance > least_distance for distance, _ in sides)

    # A winter with no ice or a river that ran dry is a real zero, but no temperature is 0 K.
    coldest, hottest = _KELVIN_RANGE
    zero_may_be_real = first > 0 and distinct[first - 1] == 0 and not coldest < low < high < hottest
    multiple_if_often = _FAR if zero_may_be_real else _NEARER
    far = _FAR * value_range
    far_if_often = max(multiple_if_often * value_range, _MANY_UNITS)
    return all(
        distance > far or (distance > far_if_often and n_occurrences >= _OFTEN)
        for distance, n_occurrences in sides
    )
