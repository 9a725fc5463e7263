"""The two-sided tail of Student's t, for many cells at once.

On a map, SciPy's would cost more than all the rest of a classical fit.

The tail is the incomplete beta function I_x(a, 1/2), with a = df / 2 and x = df / (df + t^2).
With s = -log x and T = a - 1/4 it is proportional to the integral, from s up, of
exp(-T v) (2 sinh(v / 2))^(-1/2) dv. Expanding the last factor in powers of v gives a sum of
incomplete gamma functions, which falls fast for large a and small s. Elsewhere the first terms
of the power series in x are added, each of which raises a by one.

In the code, a is `half_df`, s is `log_ratio` and T is `rate`.
"""

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy import special

from climreg.core import lanes
from climreg.core.arrays import Floats
from climreg.core.compile import helper, kernel
from climreg.core.lanes import WIDTH, Lanes

# The expansion of the integral serves from this a up, and as far as this s.
_LARGE_HALF_DF = 10.0
_SMALL_LOG_RATIO = 1.0
# A sum ends at a term that is this small a share of it.
_NEGLIGIBLE = 1e-15
# Beyond this a s the tail is too small for a double, and beyond this t^2 / df it is taken as zero.
_VANISHING_EXPONENT = 750.0
_LARGEST_RATIO = 1e307
# (1 + 2 z) exp(z^2) erfc(z) is near a polynomial of this degree in (z - c) / (z + c), with this c.
_ERFC_DEGREE = 22
_ERFC_CENTRE = 3.75


def _expansion(n_terms: int) -> Floats:
    """Give the coefficients of v^2k in (sinh(v / 2) / (v / 2))^(-1/2), for k below `n_terms`."""
    of_sinh = [1 / (4**k * math.factorial(2 * k + 1)) for k in range(n_terms)]
    # This is the usual recurrence for a power of a power series.
    of_power = [1.0]
    for k in range(1, n_terms):
        total = sum((j / 2 - k) * of_sinh[j] * of_power[k - j] for j in range(1, k + 1))
        of_power.append(total / k)
    return np.array(of_power)


def _scaled_erfc(position: Floats) -> Floats:
    """Give (1 + 2 z) exp(z^2) erfc(z), where (z - c) / (z + c) is `position`."""
    z = _ERFC_CENTRE * (1 + position) / (1 - position)
    return np.asarray((1 + 2 * z) * special.erfcx(z))


_EXPANSION = tuple(_expansion(11))
# The integral from zero, as a polynomial in 1 / T^2. Here and below the highest power comes first.
_WHOLE_INTEGRAL = tuple(
    coefficient * math.gamma(2 * k + 0.5) / math.gamma(0.5)
    for k, coefficient in enumerate(_EXPANSION)
)[::-1]
_ERFC_SERIES = tuple(
    Chebyshev.interpolate(_scaled_erfc, _ERFC_DEGREE).convert(kind=Polynomial).coef[::-1].tolist()
)


def t_pvalue(tvalue: Floats, df: Floats) -> Floats:
    """Give the two-sided p-value. The arguments have one shape; NaN in either gives NaN."""
    pvalue = np.empty(np.shape(tvalue))
    _tails(_flat(tvalue), _flat(df), pvalue.reshape(-1))
    return pvalue


def _flat(values: Floats) -> Floats:
    # A read-only array would make numba compile the kernel again.
    return np.require(np.ravel(values), np.float64, "W")


@helper
def _integral(rate: Lanes, inverse_square_rate: Lanes, log_ratio: Lanes) -> Lanes:
    """Give the integral from s up, times sqrt(T / pi).

    Each incomplete gamma function follows from the one before by two integrations by parts, which
    leave a `boundary` term at s. Their common factor exp(-T s) comes last.
    """
    exponent = rate * log_ratio
    root = lanes.sqrt(exponent)
    # One division serves for both denominators.
    inverse = 1.0 / ((root + _ERFC_CENTRE) * (2.0 * root + 1.0))
    position = (root - _ERFC_CENTRE) * (2.0 * root + 1.0) * inverse
    gamma = lanes.polynomial(_ERFC_SERIES, position) * (root + _ERFC_CENTRE) * inverse
    boundary = root * (1 / math.sqrt(math.pi))
    total = gamma
    for k in range(1, len(_EXPANSION)):
        order = 2 * k - 1.5
        gamma = order * (order + 1) * gamma + (exponent + (order + 1)) * boundary
        gamma *= inverse_square_rate
        boundary *= log_ratio * log_ratio
        total += _EXPANSION[k] * gamma
    return total * lanes.exp(0.0 - exponent)


@helper
def _power_series(half_df: Lanes, ratio: Lanes, log_ratio: Lanes) -> tuple[Lanes, Lanes]:
    """Sum the power series in x until the integral can take over, or the terms vanish.

    `ratio` is t^2 / df. Returns their sum, on the scale of `_integral` at the raised a, and that a.
    """
    is_far = (log_ratio > _SMALL_LOG_RATIO) & (log_ratio * half_df < _VANISHING_EXPONENT)
    goes_on = (half_df < _LARGE_HALF_DF) | is_far
    total = lanes.full(0.0)
    if not lanes.any_of(goes_on):
        return total, half_df
    x = 1.0 / (ratio + 1.0)
    # A term is the one before times x (a + 1/2) / (a + 1). To spare the divisions, the term and
    # the total are held times the product of the denominators. `growth` is that of the numerators.
    term = lanes.full(1.0)
    growth = lanes.full(1.0)
    raised = half_df
    while lanes.any_of(goes_on):
        total = lanes.where(goes_on, (total + term) * (raised + 1.0), total)
        growth = lanes.where(goes_on, growth * (raised + 0.5), growth)
        term *= x * (raised + 0.5)
        raised = lanes.where(goes_on, raised + 1.0, raised)
        goes_on = goes_on & ((raised < _LARGE_HALF_DF) | (is_far & (term > _NEGLIGIBLE * total)))
    # Every term has the factor x^a (1 - x)^(1/2).
    root = lanes.sqrt(ratio * x * (raised - 0.25) * (1 / math.pi))
    return lanes.exp(0.0 - log_ratio * half_df) * (root * total / (raised * growth)), raised


@helper
def _tail(tvalue: Lanes, df: Lanes) -> Lanes:
    """Give the two-sided p-values of some cells."""
    exact_ratio = tvalue * tvalue / df
    is_known = (exact_ratio >= 0.0) & (df > 0.0) & (df < np.inf)
    is_ordinary = is_known & (exact_ratio < _LARGEST_RATIO)
    # The other lanes are given values that take no steps of the power series.
    ratio = lanes.where(is_ordinary, exact_ratio, 0.0)
    half_df = lanes.where(is_ordinary, 0.5 * df, _LARGE_HALF_DF)
    log_ratio = lanes.log1p(ratio)

    tail, raised = _power_series(half_df, ratio, log_ratio)
    rate = raised - 0.25
    inverse_square_rate = 1.0 / (rate * rate)
    is_near = log_ratio <= _SMALL_LOG_RATIO
    if lanes.any_of(is_near):
        tail += lanes.where(is_near, _integral(rate, inverse_square_rate, log_ratio), 0.0)
    pvalue = lanes.minimum(1.0, tail / lanes.polynomial(_WHOLE_INTEGRAL, inverse_square_rate))
    pvalue = lanes.where(ratio == 0.0, 1.0, pvalue)
    return lanes.where(is_ordinary, pvalue, lanes.where(is_known, 0.0, np.nan))


@kernel("(f8[::1], f8[::1], f8[::1])")
def _tails(tvalue: Floats, df: Floats, pvalue: Floats) -> None:
    """Fill `pvalue` with the tail at each t and df."""
    for start in range(0, len(df), WIDTH):
        tail = _tail(lanes.load_within(tvalue, start), lanes.load_within(df, start))
        lanes.store_within(pvalue, start, tail)
