"""Numbers that stand for a missing value although nothing declares them."""

import numpy as np

from climreg.core.arrays import AnyArray, Booleans

_NEGATIVE = [-9.99, -99, -99.9, -99.99, -99.999, -888.8, -999, -999.9, -999.99, -999.999, -9999]
_NEGATIVE += [-9999.9, -9999.99, -32767, -32768, -99999, -99999.9, -999999, -9.99e8, -1e20]
_POSITIVE = [99.99, 999, 999.9, 999.99, 9999, 9999.9, 32766, 32767, 99999, 999999, 1e20]
# Compared in single precision, which is how most of them were once stored.
_CUSTOMARY = np.sort(np.array(_NEGATIVE + _POSITIVE, dtype=np.float32))
# Fill values up here come in too many spellings to list: 1e30, -1e34, 9.97e36.
_HUGE = 1e29
# No series of measurements consists of one marker this large, and of nothing else.
_UNMISTAKABLE = 99.0


def is_customary(values: AnyArray) -> Booleans:
    """Tell which values are spelled like a customary marker."""
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    nearest = _CUSTOMARY.take(np.searchsorted(_CUSTOMARY, single), mode="clip")
    found: Booleans = (nearest == single) | ((np.abs(single) >= _HUGE) & np.isfinite(single))
    return found


def find_markers(series: AnyArray) -> Booleans:
    """Find the customary markers that cannot be measurements.

    A marker counts where it lies beyond the range of the series' other values by more than that
    range. It stays where those values reach half of it, as for a pressure of 999 among 1010s.

    Parameters
    ----------
    series : (..., time)
        NaN in the gaps.
    """
    candidate = is_customary(series)
    if not candidate.any():
        return candidate
    values = series.astype(np.float64, copy=False)
    other = ~candidate & np.isfinite(values)
    low = np.min(values, axis=-1, where=other, initial=np.inf, keepdims=True)
    high = np.max(values, axis=-1, where=other, initial=-np.inf, keepdims=True)
    with np.errstate(invalid="ignore"):
        below = (low - values > high - low) & (values < np.minimum(2 * low, 0))
        above = (values - high > high - low) & (values > np.maximum(2 * high, 0))
    alone = (values <= -_UNMISTAKABLE) | (values >= 100 * _UNMISTAKABLE)
    # Values of 1e30 are measurements where the whole series is of that size.
    repeated = np.min(np.abs(values), axis=-1, where=candidate, initial=np.inf, keepdims=True) == (
        np.max(np.abs(values), axis=-1, where=candidate, initial=0, keepdims=True)
    )
    found: Booleans = candidate & np.where(low <= high, below | above, alone & repeated)
    return found


def may_hold_markers(low: AnyArray, high: AnyArray) -> Booleans:
    """Tell from their extremes which series `find_markers` needs to look at."""
    suspect: Booleans = (low == -np.inf) | (high == np.inf)
    # Most series are cleared by sign and size alone, which is cheaper than looking them up.
    for extreme, far in [(low, low < -9), (high, high > 99)]:
        suspect[far] |= is_customary(extreme[far])
    return suspect


def without_markers(series: AnyArray) -> tuple[AnyArray, int]:
    """Blank the markers in `series` (..., time) and count them. Only then is a copy made."""
    if series.dtype.kind not in "iuf" or not series.size:
        return series, 0
    low, high = series.min(axis=-1), series.max(axis=-1)
    if np.isnan(low).any():  # these skip gaps, and are slower
        low, high = np.fmin.reduce(series, axis=-1), np.fmax.reduce(series, axis=-1)
    suspect = may_hold_markers(np.atleast_1d(low), np.atleast_1d(high)).reshape(np.shape(low))
    if not suspect.any():
        return series, 0
    markers = np.zeros(series.shape, np.bool_)
    markers[suspect] = find_markers(series[suspect])
    count = int(markers.sum())
    return (np.where(markers, np.nan, series) if count else series), count
