"""Numbers that stand for a missing value although nothing declares them.

docs/reading.md states the rule.
"""

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats
from climreg.core.cells import Cells

_NEGATIVE = [-9.99, -99, -99.9, -99.99, -99.999, -888.8, -999, -999.9, -999.99, -999.999, -9999]
_NEGATIVE += [-9999.9, -9999.99, -32767, -32768, -99999, -99999.9, -999999, -9.99e8, -1e20]
_POSITIVE = [99.99, 999, 999.9, 999.99, 9999, 9999.9, 32766, 32767, 99999, 999999, 1e20]
# Compared in single precision, which is how most of them were once stored.
_CUSTOMARY = np.sort(np.array(_NEGATIVE + _POSITIVE, dtype=np.float32))
# Fill values up here come in too many spellings to list: 1e30, -1e34, 9.97e36.
_HUGE = 1e29
# No series of measurements consists of one whole number this far below zero, and nothing else.
_UNMISTAKABLE = 99.0

# Any value is a code if it repeats, and lies this many times the others' range beyond them.
_FAR = 10
# Three times will do for one that repeats this often, and lies this many units away.
_NEARER, _OFTEN, _MANY_UNITS = 3, 4, 50
# Fewer different values than this show no range.
_LEAST_DISTINCT = 5
_MOST_CODES_A_SIDE = 3
# A share, a percentage and a count of days rest on their limits for long spells.
_LIMITS = (1, 100, 365, 366)
_KELVINS = (150, 350)


def is_customary(values: AnyArray) -> Booleans:
    """Tell which values are spelled like a customary marker."""
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    nearest = _CUSTOMARY.take(np.searchsorted(_CUSTOMARY, single), mode="clip")
    found: Booleans = (nearest == single) | ((np.abs(single) >= _HUGE) & np.isfinite(single))
    return found


def find_markers(series: AnyArray) -> Booleans:
    """Find the values that cannot be measurements.

    Parameters
    ----------
    series : (cell, time)
        NaN in the gaps.
    """
    values = series.astype(np.float64)
    found = _customary_markers(values)
    values[found | np.isinf(values)] = np.nan
    codes = _repeated_codes(values)
    # A code at one end widens the range, and so can hide a customary marker at the other.
    if len(again := np.flatnonzero(codes.any(axis=1))):
        found[again] |= _customary_markers(np.where(codes[again], np.nan, values[again]))
    return np.asarray(found | codes)


def may_hold_markers(low: Floats, high: Floats, inner_range: Floats) -> Booleans:
    """Tell which series `find_markers` needs to look at.

    Parameters
    ----------
    low, high : (cell,)
        The extremes of each series.
    inner_range : (cell,)
        That of its other values; or of some, if it reaches `enough_range`.
    """
    with np.errstate(invalid="ignore"):
        suspect: Booleans = (low < high) & ~(inner_range >= enough_range(low, high))
        # A dummy, a share or an ice cover that is nearly always at its limits.
        suspect &= ~((low == 0) & ((high == 1) | (high == 100)))
    suspect |= (low == high) & (low <= -_UNMISTAKABLE)
    # Most series are cleared by sign and size alone, which is cheaper than looking them up.
    for extreme, far in [(low, low < -9), (high, high > 99)]:
        suspect[far] |= is_customary(extreme[far])
    return suspect


def enough_range(low: Floats, high: Floats) -> Floats:
    """Give the range of values between the extremes that shows neither extreme to be a code."""
    return (high - low) / (1 + _NEARER)


def suspect_cells(cells: Cells, span: slice, low: Floats, high: Floats) -> Booleans:
    """Do as `may_hold_markers` for some cells of a field. A few rows clear most of them."""
    with np.errstate(invalid="ignore"):
        enough = enough_range(low, high)
    return may_hold_markers(low, high, cells.inner_range(span, low, high, enough))


def without_markers(series: AnyArray) -> tuple[AnyArray, int]:
    """Blank the markers in `series` (..., time) and count them. Only then is a copy made."""
    if series.dtype.kind not in "iuf" or not series.size:
        return series, 0
    by_row = np.moveaxis(series, -1, 0)
    cells = Cells.view(by_row, [np.arange(size) for size in by_row.shape], screen=True)
    _, low, high = cells.scan(slice(None))
    suspect = np.flatnonzero(suspect_cells(cells, slice(None), low, high))
    if not len(suspect) or not (found := find_markers(cells.gather(suspect))).any():
        return series, 0
    markers = np.zeros((cells.n_cells, cells.n_rows), np.bool_)
    markers[suspect] = found
    return np.where(markers.reshape(series.shape), np.nan, series), int(found.sum())


def _customary_markers(values: Floats) -> Booleans:
    """Find customary markers that lie beyond the range of the other values by more than it.

    One stays where those values reach half of it, as for a pressure of 999 among 1010s.
    """
    candidate = is_customary(values)
    if not candidate.any():
        return candidate
    other = ~candidate & np.isfinite(values)
    low = np.min(values, axis=-1, where=other, initial=np.inf, keepdims=True)
    high = np.max(values, axis=-1, where=other, initial=-np.inf, keepdims=True)
    with np.errstate(invalid="ignore"):
        below = (low - values > high - low) & (values < np.minimum(2 * low, 0))
        above = (values - high > high - low) & (values > np.maximum(2 * high, 0))
    alone = (values <= -_UNMISTAKABLE) | (values >= 100 * _UNMISTAKABLE)
    # Values of 1e30 are measurements where the whole series is of that size.
    least = np.min(np.abs(values), axis=-1, where=candidate, initial=np.inf, keepdims=True)
    most = np.max(np.abs(values), axis=-1, where=candidate, initial=0, keepdims=True)
    found: Booleans = candidate & np.where(low <= high, below | above, alone & (least == most))
    return found


def _repeated_codes(values: Floats) -> Booleans:
    """Find values (cell, time) that repeat exactly, far from all the others."""
    found = np.zeros(values.shape, np.bool_)
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    at_low, at_high = values == low[:, None], values == high[:, None]
    constant = (low == high) & (low <= -_UNMISTAKABLE) & (low % 1 == 0)
    found[constant] = at_low[constant]
    # Dry days repeat in most series of rain, which are many, and lie beside its least amounts.
    least_above = np.fmin.reduce(np.where(at_low, np.nan, values), axis=1)
    are_dry_days = (low == 0) & (least_above < high / 2)
    repeats = ((at_low.sum(axis=1) > 1) & ~are_dry_days) | (at_high.sum(axis=1) > 1)
    for cell in np.flatnonzero(repeats & (low < high)):
        found[cell] = np.isin(values[cell], _codes(values[cell]))
    return found


def _codes(series: Floats) -> Floats:
    """Give the codes of one series: up to three at either end of its distinct values."""
    distinct, counts = np.unique(series[~np.isnan(series)], return_counts=True)
    real = _is_limit(distinct) | (counts < 2)
    n_low, n_high = (
        min(_MOST_CODES_A_SIDE, int(np.argmax(np.append(ends, True))))
        for ends in (real, real[::-1])
    )
    splits = [
        (first, len(distinct) - last) for first in range(n_low + 1) for last in range(n_high + 1)
    ]
    for first, stop in sorted(splits, key=lambda split: split[1] - split[0]):
        if first < stop and _stand_apart(distinct, counts, first, stop):
            return np.delete(distinct, np.s_[first:stop])
    return distinct[:0]


def _is_limit(distinct: Floats) -> Booleans:
    """Tell the values that are a natural limit of all the others: ice at 0 or 100%, say."""
    low, high = distinct[0], distinct[-1]
    if low >= 0 and high == 100:
        return np.ones(len(distinct), np.bool_)
    if low >= 0 and (high <= 100 or high in _LIMITS):
        return np.isin(distinct, (0, *_LIMITS))
    return np.asarray(np.isin(distinct, (-1, 0, 1)) & (max(-low, high) <= 1))


def _stand_apart(distinct: Floats, counts: AnyArray, first: int, stop: int) -> bool:
    """Tell whether the values before `first`, and those from `stop` on, are far from the rest."""
    low, high = distinct[first], distinct[stop - 1]
    sides = [(low - distinct[first - 1], counts[:first])] if first else []
    sides += [(distinct[stop] - high, counts[stop:])] if stop < len(distinct) else []
    if stop - first < _LEAST_DISTINCT:
        # Such as the sea's freezing point beside an ice flag; but not a dummy of 0 and 1000.
        size = high - low or max(-low, high)
        return bool(size) and all(gap > max(_FAR**2 * size, _UNMISTAKABLE) for gap, _ in sides)
    # A winter with no ice or a river that ran dry is a real zero. No temperature is 0 K.
    may_be_none = first and not distinct[first - 1] and not _KELVINS[0] < low < high < _KELVINS[1]
    nearer = _FAR if may_be_none else _NEARER
    return all(
        gap > _FAR * (high - low)
        or (gap > max(nearer * (high - low), _MANY_UNITS) and repeats.sum() >= _OFTEN)
        for gap, repeats in sides
    )
