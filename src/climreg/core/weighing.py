"""Weighing the noise models in each cell: the serial test's inner loop.

A cell takes a logarithm and an exponential for each model. numba's own go one value at a time, and
NumPy's would need the batch in memory several times over, so both are written here as series that
the compiler can run on whole vectors. They are good to the last digit or two.
"""

import math

import numpy as np

from climreg.core.arrays import Floats
from climreg.core.compile import helper, kernel

_LOG2_SERIES = tuple(2 / math.log(2) / (2 * k + 1) for k in range(10, -1, -1))
_EXP2_SERIES = tuple(math.log(2) ** k / math.factorial(k) for k in range(12, -1, -1))
_ROOT_HALF_BITS = int(np.float64(0.5**0.5).view(np.int64))
_MANTISSA_BITS, _EXPONENT_BIAS = 52, 1023
# In bits. Smaller weights change nothing.
_LEAST_LOG_WEIGHT = -150.0
# Makes log weights positive. Their bits then sort as they do, and integers have a fast maximum.
_LIFT = 2.0**20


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
def _weigh(log_prior: Floats, total_df: float, weights: Floats, misfit: Floats) -> float:
    """Fill in the weights, turn the misfit into its inverse, and give the weights' sum."""
    best = np.int64(0)
    for model in range(len(misfit)):
        logarithm, misfit[model] = _log2_and_inverse(misfit[model])
        weights[model] = log_prior[model] * (1 / math.log(2)) - 0.5 * total_df * logarithm
        best = max(best, np.float64(weights[model] + _LIFT).view(np.int64))
    top, total = np.int64(best).view(np.float64) - _LIFT, 0.0
    for model in range(len(misfit)):
        relative = weights[model] - top
        weights[model] = _exp2(_LEAST_LOG_WEIGHT if relative < _LEAST_LOG_WEIGHT else relative)
        total += weights[model]
    return total


@kernel("(f8[:, :, ::1], f8[:, :, ::1], f8[:, ::1])")
def charge_and_invert(band_df: Floats, expected: Floats, log_prior: Floats) -> None:
    """Charge the priors for each `expected` power (design, band, model), and invert that."""
    for design in range(expected.shape[0]):
        prior = log_prior[design]
        for band in range(expected.shape[1]):
            power, charge = expected[design, band], math.log(2) / 2 * band_df[design, 0, band]
            for model in range(len(prior)):
                logarithm, power[model] = _log2_and_inverse(power[model])
                prior[model] -= charge * logarithm


@kernel("(f8[:, ::1], f8[::1], f8[:, :, ::1], f8[:, :, ::1])")
def weigh(log_prior: Floats, total_df: Floats, misfit: Floats, weights: Floats) -> None:
    """Fill in `weights` (design, cell, model), which sum to one, and invert `misfit`."""
    for design in range(misfit.shape[0]):
        for cell in range(misfit.shape[1]):
            own = weights[design, cell]
            scale = 1 / _weigh(log_prior[design], total_df[design], own, misfit[design, cell])
            for model in range(len(own)):
                own[model] *= scale


@kernel("(f8[:, ::1], f8[::1], f8[:, :, ::1], f8[:, :, ::1], f8[:, :, :, ::1])")
def precision_moments(
    log_prior: Floats, total_df: Floats, misfit: Floats, inverse_variance: Floats, moments: Floats
) -> None:
    """Fill in u1 and u2 as (2, design, cell, contrast). `misfit` is overwritten."""
    weights = np.empty(misfit.shape[2])
    for design in range(misfit.shape[0]):
        for cell in range(misfit.shape[1]):
            precision = misfit[design, cell]
            scale = 1 / _weigh(log_prior[design], total_df[design], weights, precision)
            for contrast in range(inverse_variance.shape[1]):
                first = second = 0.0
                for model in range(len(weights)):
                    own = precision[model] * inverse_variance[design, contrast, model]
                    first += weights[model] * own
                    second += weights[model] * own * own
                moments[0, design, cell, contrast] = first * scale
                moments[1, design, cell, contrast] = second * scale
