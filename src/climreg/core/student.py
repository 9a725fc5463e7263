"""The two-sided tail of Student's t, in a quarter of the time that SciPy takes.

On a map, SciPy's would cost as much as all the rest of a classical fit.

The tail is the incomplete beta function I_x(a, 1/2), with a = df / 2 and x = df / (df + t^2).
With s = -log x and T = a - 1/4 it is proportional to the integral, from s up, of
exp(-T v) (2 sinh(v / 2))^(-1/2) dv. Expanding the last factor in powers of v gives a sum of
incomplete gamma functions, which falls fast for large a and small s. Elsewhere the first terms
of the power series in x are added, each of which raises a by one.

In the code, a is `half_df`, s is `log_ratio` and T is `rate`.
"""

import math

import numpy as np

from climreg.core.arrays import Floats
from climreg.core.compile import helper, kernel

# The expansion of the integral serves from this a up, and as far as this s.
_LARGE_HALF_DF = 10.0
_SMALL_LOG_RATIO = 1.0
# A sum ends at a term that is this small a share of it.
_NEGLIGIBLE = 1e-15


def _expansion(n_terms: int) -> Floats:
    """Give the coefficients of v^2k in (sinh(v / 2) / (v / 2))^(-1/2), for k below `n_terms`."""
    of_sinh = [1 / (4**k * math.factorial(2 * k + 1)) for k in range(n_terms)]
    # This is the usual recurrence for a power of a power series.
    of_power = [1.0]
    for k in range(1, n_terms):
        total = sum((j / 2 - k) * of_sinh[j] * of_power[k - j] for j in range(1, k + 1))
        of_power.append(total / k)
    return np.array(of_power)


_EXPANSION = _expansion(14)


def t_pvalue(tvalue: Floats, df: Floats) -> Floats:
    """Give the two-sided p-value. The arguments have one shape; NaN in either gives NaN."""
    pvalue = np.empty(np.shape(tvalue))
    # NumPy's logarithm works on whole vectors, which numba's does not.
    log_ratio = np.log1p(np.square(tvalue) / df)
    # A read-only array would make numba compile the kernel again.
    writeable_df = np.require(np.ravel(df), np.float64, "W")
    _tails(np.ravel(log_ratio), writeable_df, pvalue.reshape(-1))
    return pvalue


@helper
def _integral(half_df: float, log_ratio: float) -> float:
    """Give the integral from s up, times sqrt(T / pi).

    Each incomplete gamma function follows from the one before by two integrations by parts, which
    leave a `boundary` term at s.
    """
    rate = half_df - 0.25
    inverse_square_rate = 1 / (rate * rate)
    exponent = rate * log_ratio
    gamma = 1.0
    boundary = 0.0
    if log_ratio:
        root = math.sqrt(exponent)
        gamma = math.erfc(root)
        boundary = root * math.exp(-exponent) / math.sqrt(math.pi)
    total = gamma
    for k in range(1, len(_EXPANSION)):
        order = 2 * k - 1.5
        gamma = order * (order + 1) * gamma + (exponent + order + 1) * boundary
        gamma *= inverse_square_rate
        boundary *= log_ratio * log_ratio
        term = _EXPANSION[k] * gamma
        total += term
        if abs(term) <= _NEGLIGIBLE * total:
            break
    return total


@helper
def _power_series(half_df: float, log_ratio: float) -> tuple[float, float]:
    """Sum the power series in x until the integral can take over, or the terms vanish.

    Returns their sum, on the scale of `_integral` at the raised a, and that a.
    """
    is_far = log_ratio > _SMALL_LOG_RATIO
    if half_df >= _LARGE_HALF_DF and not is_far:
        return 0.0, half_df
    x = math.exp(-log_ratio)
    total = 0.0
    term = 1.0
    growth = 1.0  # how much the term's coefficient has changed since the first
    raised = half_df
    while raised < _LARGE_HALF_DF or (is_far and term > _NEGLIGIBLE * total):
        ratio = (raised + 0.5) / (raised + 1)
        total += term
        term *= x * ratio
        growth *= ratio
        raised += 1
    # Every term has the factor x^a (1 - x)^(1/2).
    common = math.exp(-log_ratio * half_df) * math.sqrt(-math.expm1(-log_ratio))
    return common * total * math.sqrt((raised - 0.25) / math.pi) / (raised * growth), raised


@kernel("(f8[::1], f8[::1], f8[::1])")
def _tails(log_ratios: Floats, df: Floats, pvalue: Floats) -> None:
    """Fill `pvalue` with the tail at each s and df."""
    # Neighbouring cells often have the same df, and then share the integral from zero.
    last_raised = 0.0
    whole_integral = 1.0
    for place in range(len(df)):
        log_ratio = log_ratios[place]
        half_df = df[place] / 2
        if log_ratio == np.inf and half_df > 0:
            pvalue[place] = 0.0
        elif log_ratio < np.inf and 0 < half_df < np.inf:
            tail, raised = _power_series(half_df, log_ratio)
            if log_ratio <= _SMALL_LOG_RATIO:
                tail += _integral(raised, log_ratio)
            if raised != last_raised:
                last_raised = raised
                whole_integral = _integral(raised, 0.0)
            pvalue[place] = min(1.0, tail / whole_integral)
        else:
            pvalue[place] = np.nan
