"""Weighing the noise models in each cell: the serial test's inner loop.

N is a whole number, so a cell's weights take products alone. A design's tables take logarithms and
exponentials. numba's own go one value at a time, so both are written here as series that the
compiler can run on whole vectors. They are good to the last digit or two.
"""

import math

import numpy as np

from climreg.core.arrays import Booleans, Floats
from climreg.core.compile import helper, kernel

_LOG2_SERIES = tuple(2 / math.log(2) / (2 * k + 1) for k in range(10, -1, -1))
_EXP2_SERIES = tuple(math.log(2) ** k / math.factorial(k) for k in range(12, -1, -1))
_ROOT_HALF_BITS = int(np.float64(0.5**0.5).view(np.int64))
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023
# In bits. Smaller weights change nothing.
_LEAST_LOG_WEIGHT = -150.0
# Without this cap the many higher frequencies would dictate the level of the lowest.
_MAX_BAND_DF = 12.0
# Above this, N is made even, which spares a square root for each model.
_EVEN_ABOVE = 80
# Bands are empty from where the power stays under this share of the mean of so many df before.
_EMPTIED, _LEAST_LIVE_DF = 0.01, 5.0
# No record has more low bands. They are summed eight at a time.
MOST_BANDS, _AT_ONCE = 16, 8


@helper
def _log2_and_inverse(value: float) -> tuple[float, float]:
    bits = np.float64(value).view(np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    mantissa = np.int64(bits - (exponent << _MANTISSA_BITS)).view(np.float64)
    shared = 1 / ((mantissa + 1) * value)
    ratio, series = (mantissa - 1) * value * shared, 0.0
    for term in _LOG2_SERIES:
        series = series * (ratio * ratio) + term
    return exponent + ratio * series, (mantissa + 1) * shared


@helper
def _exp2(value: float) -> float:
    whole, series = np.floor(value + 0.5), 0.0
    for term in _EXP2_SERIES:
        series = series * (value - whole) + term
    power = np.int64((np.int32(whole) + _EXPONENT_BIAS) << _MANTISSA_BITS).view(np.float64)
    return float(series * power)


@helper
def _tabulate(
    mixing: Floats,
    band_means: Floats,
    drift: Floats,
    drift_size: Floats,
    free: Floats,
    inverse: Floats,
    charges: Floats,
) -> None:
    """Fill in 1 / m, and the sum of K log2(m) up to each band, as (band, model)."""
    n_models = len(drift_size)
    for band in range(len(free)):
        for model in range(n_models):
            inverse[band, model] = drift[band] * drift_size[model]
        _add_rows(mixing[band], band_means, inverse[band, :n_models])
        df, earlier = min(free[band], _MAX_BAND_DF), max(band - 1, 0)
        for model in range(n_models):
            logarithm, inverse[band, model] = _log2_and_inverse(inverse[band, model])
            charges[band, model] = df * logarithm
        for model in range(n_models if band else 0):
            charges[band, model] += charges[earlier, model]


@helper
def _add_rows(shares: Floats, table: Floats, sums: Floats) -> None:
    """Add the `MOST_BANDS` rows of a table, each times its share."""
    for first in range(0, MOST_BANDS, _AT_ONCE):
        own = (
            shares[first], shares[first + 1], shares[first + 2], shares[first + 3],
            shares[first + 4], shares[first + 5], shares[first + 6], shares[first + 7],
        )  # fmt: skip
        for model in range(len(sums)):
            total = sums[model]
            for band in range(_AT_ONCE):
                total += own[band] * table[first + band, model]
            sums[model] = total


@helper
def _live_power(power: Floats, free: Floats, live: Floats) -> tuple[int, float]:
    """Fill in K S, which is zero where a filter has emptied the bands. Give the last band and N."""
    most = 0.0
    for band in range(len(free) - 1, -1, -1):
        most = live[band] = max(most, power[band] / free[band] if free[band] else 0.0)
    before, before_df, total_df, last, alive = 0.0, 0.0, 0.0, 0, True
    for band in range(len(free)):
        if before_df >= _LEAST_LIVE_DF and live[band] * before_df < _EMPTIED * before:
            alive = False
        df = min(free[band], _MAX_BAND_DF) * alive
        live[band], total_df, last = power[band] * df, total_df + df, band if alive else last
        before, before_df = before + power[band], before_df + free[band]
    return last, total_df


@helper
def _whole(total_df: float) -> int:
    unit = 2 if total_df > _EVEN_ABOVE else 1
    return max(1, unit * int(total_df / unit + 0.4))


@helper
def _weigh(merits: Floats, whole: int, precision: Floats, weights: Floats, models: range) -> float:
    """Turn Q into 1 / Q, and fill in (merit / Q)^(N / 2) over its largest. Give that merit / Q."""
    places, best = range(np.uint64(models.start), np.uint64(models.stop)), np.int64(0)
    for model in places:
        precision[model] = 1 / precision[model]
        weights[model] = merits[model] * precision[model]
        # Positive numbers sort as their bits do, and integers have a fast maximum.
        best = max(best, np.float64(weights[model]).view(np.int64))
    top = np.int64(best).view(np.float64)
    least, scale = _exp2(2 * _LEAST_LOG_WEIGHT / whole), 1 / top
    for model in places:
        ratio = weights[model] * scale
        ratio = least if ratio < least else ratio
        weight = math.sqrt(ratio) if whole & 1 else 1.0
        for bit in range(1, 7):
            weight *= ratio if whole >> bit & 1 else 1.0
            ratio *= ratio
        weights[model] = weight
    return float(top)


@helper
def _moments(
    weights: Floats, precision: Floats, inverse_variance: Floats, models: range
) -> tuple[float, float, float]:
    total = first = second = 0.0
    for model in range(np.uint64(models.start), np.uint64(models.stop)):
        own = precision[model] * inverse_variance[model]
        total += weights[model]
        first += weights[model] * own
        second += weights[model] * own * own
    return total, first, second


@kernel(
    "(f8[:, :, ::1], f8[:, ::1], f8[:, :, ::1], f8[:, ::1], f8[:, ::1], f8[::1], f8[::1], i8,"
    " f8[:, :, ::1], b1[::1], f8[:, ::1], f8[:, :, :, ::1], f8[:, :, :, ::1])"
)
def weigh(
    power: Floats,
    free: Floats,
    mixing: Floats,
    drift: Floats,
    band_means: Floats,
    drift_size: Floats,
    log_prior: Floats,
    n_stationary: int,
    inverse_variance: Floats,
    drifts: Booleans,
    total_df: Floats,
    moments: Floats,
    each: Floats,
) -> None:
    """Weigh the models in every cell, from its `power` (design, cell, band).

    A model's expected power is `mixing` (design, band, band) times its `band_means`, plus `drift`
    (design, band) times its `drift_size`. Those after the stationary ones count only for a contrast
    that `drifts`. Fills in N; u1 and u2 as `moments` (2, design, cell, contrast); and, unless it is
    empty, `each` (2, design, cell, model) with weights in proportion to w, and 1 / Q.
    """
    n_models = len(log_prior)
    # Rows of whole vector registers, so that no load straddles two cache lines.
    shape = MOST_BANDS, -(-n_models // 4) * 4
    inverse, charges = np.zeros(shape), np.empty(shape)
    merits, known = np.empty(shape), np.empty(MOST_BANDS, np.bool_)
    live, weights, precision = np.zeros(MOST_BANDS), np.empty(n_models), np.empty(n_models)
    still, moving = range(n_stationary), range(n_stationary, n_models)
    for design in range(len(power)):
        _tabulate(
            mixing[design], band_means, drift[design], drift_size, free[design], inverse, charges
        )
        known[:] = False
        for cell in range(power.shape[1]):
            last, exact = _live_power(power[design, cell], free[design], live)
            whole = _whole(exact)
            total_df[design, cell] = whole
            for model in range(0 if known[last] else n_models):
                merit = log_prior[model] * (2 / math.log(2) / whole) - charges[last, model] / exact
                merits[last, model] = _exp2(merit)
            known[last] = True
            scale = whole / exact
            for band in range(MOST_BANDS):
                live[band] *= scale
            for model in range(n_models):
                precision[model] = 0.0
            _add_rows(live, inverse, precision)
            top, odds = _weigh(merits[last], whole, precision, weights, still), 0.0
            if n_stationary < n_models:
                peak = _weigh(merits[last], whole, precision, weights, moving)
                odds = min((peak / top) ** (whole / 2), 2.0**-_LEAST_LOG_WEIGHT)
            for contrast in range(len(drifts)):
                own = inverse_variance[design, contrast]
                total, first, second = _moments(weights, precision, own, still)
                if drifts[contrast]:
                    more = _moments(weights, precision, own, moving)
                    total, first, second = (
                        total + odds * more[0],
                        first + odds * more[1],
                        second + odds * more[2],
                    )
                moments[0, design, cell, contrast] = first / total
                moments[1, design, cell, contrast] = second / total
            for model in range(each.shape[3]):
                each[0, design, cell, model] = weights[model] * (
                    1 if model < n_stationary else odds
                )
                each[1, design, cell, model] = precision[model]
