"""P-values, critical values and the false discovery rate."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.polynomial import Chebyshev
from scipy import special

from climreg.core.arrays import Booleans, Floats
from climreg.core.student import t_pvalue

_MANY, _LEAST_DF = 1000, 3
# To reject zero is to say no more than that r has its sign.
_JUST_SHORT = 1e-3


def t_critical(df: Floats, level: float) -> Floats:
    """Give the number of standard errors on either side of an interval."""
    df = np.asarray(df, np.float64)
    if df.size < _MANY or (df == df.flat[0]).all():
        exact = -special.stdtrit(df if df.size < _MANY else df.flat[:1], (1 - level) / 2)
        return np.array(np.broadcast_to(exact, df.shape))
    # The inverse is slow, and its logarithm is a smooth function of 1 / df.
    few = df < _LEAST_DF
    critical: Floats = np.exp(_log_critical(level)(1 / np.where(few, _LEAST_DF, df)))
    critical[few] = -special.stdtrit(df[few], (1 - level) / 2)
    return critical


@functools.lru_cache
def _log_critical(level: float) -> Chebyshev:
    return Chebyshev.interpolate(
        lambda inverse: np.log(-special.stdtrit(1 / inverse, (1 - level) / 2)),
        20,
        (0, 1 / _LEAST_DF),
    )


def discoveries(pvalues: Floats, alpha: float, axes: Sequence[int] | None = None) -> Booleans:
    """Reject with the false discovery rate held to `alpha` (Benjamini and Hochberg, 1995).

    Each family spans `axes`, by default all. A NaN is no test: it is neither counted nor rejected.
    """
    axes = range(pvalues.ndim) if axes is None else axes
    by_family = np.moveaxis(pvalues, axes, range(pvalues.ndim - len(axes), pvalues.ndim))
    leading = by_family.shape[: pvalues.ndim - len(axes)]
    ordered = np.sort(by_family.reshape(*leading, -1), axis=-1)
    n_tests = np.count_nonzero(~np.isnan(ordered), axis=-1, keepdims=True)
    passing = ordered <= alpha * np.arange(1, ordered.shape[-1] + 1) / np.maximum(n_tests, 1)
    largest = np.max(ordered, axis=-1, where=passing, initial=-1.0)
    return np.asarray(pvalues <= np.expand_dims(largest, tuple(axes)))


def two_sided(statistic: Floats, df: Floats) -> Floats:
    """Give the two-sided p of Student's t, or of the normal law where df is infinite."""
    statistic, df = np.broadcast_arrays(statistic, df)
    return np.where(df == np.inf, 2 * special.ndtr(-np.abs(statistic)), t_pvalue(statistic, df))


def correlation_bounds(z: Floats, reach: Floats, pvalue: Floats, level: float) -> Floats:
    """Give the bounds tanh(z + reach), made to agree with the test about zero.

    Where the bound nearer to zero would disagree, it is the one that the test's own score gives, or
    stops just short of zero.
    """
    z, reach, pvalue = np.broadcast_arrays(z, reach, pvalue)
    bounds = np.array(z + reach)
    disagrees = np.where(pvalue <= 1 - level, z * bounds <= 0, z * bounds > 0)
    differs = (z * reach < 0) & ~np.isnan(pvalue) & disagrees
    with np.errstate(divide="ignore"):
        shrunk = 1 - special.ndtri((1 - level) / 2) / -np.abs(special.ndtri(pvalue[differs] / 2))
    # A p near one would carry the bound without limit.
    far = 2 * np.abs(reach[differs] / z[differs])
    bounds[differs] = z[differs] * np.clip(shrunk, 1 - np.maximum(far, 1.5), _JUST_SHORT)
    return np.tanh(bounds)


def scheffe_critical(df: Floats, size: int, level: float) -> Floats:
    """Give the standard errors that cover every combination of `size` coefficients at once."""
    distinct, places = np.unique(df, return_inverse=True)
    critical: Floats = np.sqrt(size * special.fdtri(size, distinct, level))
    return critical[places.ravel()].reshape(np.shape(df))


def median(values: Floats) -> float:
    """Give the median of the values that are known, or NaN, without a warning."""
    known = values[~np.isnan(values)]
    return float(np.median(known)) if known.size else np.nan
