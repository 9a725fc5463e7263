"""The two-sided tail of Student's t, in a quarter of the time that SciPy takes.

On a map, SciPy's would cost as much as all the rest of a classical fit.

The tail is the incomplete beta function I_x(a, 1/2), with a = df / 2 and x = df / (df + t^2).
With s = -log x and T = a - 1/4 it is proportional to the integral, from s up, of
exp(-T v) (2 sinh(v / 2))^(-1/2) dv. Expanding the last factor in powers of v gives a sum of
incomplete gamma functions, which falls fast for large a and small s. Elsewhere the first terms
of the power series in x are added, each of which raises a by one.
"""

import math

import numpy as np

from climreg.core.arrays import Floats
from climreg.core.compile import helper, kernel

_LARGE_A = 10.0
_SMALL_S = 1.0
_NEGLIGIBLE = 1e-15


def _expansion(n_terms: int) -> Floats:
    """Give the coefficients of v^2k in (sinh(v / 2) / (v / 2))^(-1/2)."""
    inner = [1 / (4**k * math.factorial(2 * k + 1)) for k in range(n_terms)]
    outer = [1.0]
    for k in range(1, n_terms):
        outer.append(sum((j / 2 - k) * inner[j] * outer[k - j] for j in range(1, k + 1)) / k)
    return np.array(outer)


_EXPANSION = _expansion(14)


def t_pvalue(tvalue: Floats, df: Floats) -> Floats:
    """Give the two-sided p-value. The arguments have one shape; NaN in either gives NaN."""
    pvalue = np.empty(np.shape(tvalue))
    # NumPy's logarithm works on whole vectors, which numba's does not.
    log_ratio = np.log1p(np.square(tvalue) / df)
    _tails(np.ravel(log_ratio), np.require(np.ravel(df), np.float64, "W"), pvalue.reshape(-1))
    return pvalue


@helper
def _integral(a: float, s: float) -> float:
    """Give the integral from s up, times sqrt(T / pi)."""
    scale = a - 0.25
    root, inverse_square = math.sqrt(scale * s), 1 / (scale * scale)
    total = gamma = math.erfc(root) if s else 1.0
    edge = root * math.exp(-scale * s) / math.sqrt(math.pi) if s else 0.0
    for k in range(1, len(_EXPANSION)):
        order = 2 * k - 1.5
        gamma = (order * (order + 1) * gamma + (scale * s + order + 1) * edge) * inverse_square
        edge *= s * s
        total += _EXPANSION[k] * gamma
        if abs(_EXPANSION[k] * gamma) <= _NEGLIGIBLE * total:
            break
    return total


@kernel("(f8[::1], f8[::1], f8[::1])")
def _tails(log_ratio: Floats, df: Floats, pvalue: Floats) -> None:
    last_a, whole = 0.0, 1.0
    for place in range(len(df)):
        s, a = log_ratio[place], df[place] / 2
        if not (s < np.inf and 0 < a < np.inf):
            pvalue[place] = 0.0 if s == np.inf and a > 0 else np.nan
            continue
        series, term, growth = 0.0, 1.0, 1.0
        x = math.exp(-s) if a < _LARGE_A or s > _SMALL_S else 0.0
        while a < _LARGE_A or (s > _SMALL_S and term > _NEGLIGIBLE * series):
            step = (a + 0.5) / (a + 1)
            series, term, growth, a = series + term, term * x * step, growth * step, a + 1
        if a != last_a:
            last_a, whole = a, _integral(a, 0.0)
        tail = _integral(a, s) if s <= _SMALL_S else 0.0
        if series:
            leading = math.exp(-s * df[place] / 2) * math.sqrt(-math.expm1(-s))
            tail += leading * series * math.sqrt((a - 0.25) / math.pi) / (a * growth)
        pvalue[place] = min(1.0, tail / whole)
