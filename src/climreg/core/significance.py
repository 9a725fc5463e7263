"""P-values, critical values and the false discovery rate."""

import functools

import numpy as np
from numpy.polynomial import Chebyshev
from scipy import special

from climreg.core.arrays import Booleans, Floats
from climreg.core.student import t_pvalue

_MANY, _LEAST_DF = 1000, 3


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


def discoveries(pvalues: Floats, alpha: float) -> Booleans:
    """Reject with the false discovery rate held to `alpha` (Benjamini and Hochberg, 1995).

    A NaN is no test: it is neither counted nor rejected.
    """
    n_tests = np.count_nonzero(~np.isnan(pvalues))
    ordered = np.sort(pvalues[pvalues <= alpha])
    passing = ordered[ordered <= alpha * np.arange(1, len(ordered) + 1) / n_tests]
    return pvalues <= (passing[-1] if len(passing) else -1.0)


def two_sided(statistic: Floats, df: Floats) -> Floats:
    """Give the two-sided p of Student's t, or of the normal law where df is infinite."""
    statistic, df = np.broadcast_arrays(statistic, df)
    return np.where(df == np.inf, 2 * special.ndtr(-np.abs(statistic)), t_pvalue(statistic, df))


def scheffe_critical(df: Floats, size: int, level: float) -> Floats:
    """Give the standard errors that cover every combination of `size` coefficients at once."""
    distinct, places = np.unique(df, return_inverse=True)
    critical: Floats = np.sqrt(size * special.fdtri(size, distinct, level))
    return critical[places.ravel()].reshape(np.shape(df))


def median(values: Floats) -> float:
    """Give the median of the values that are known, or NaN, without a warning."""
    known = values[~np.isnan(values)]
    return float(np.median(known)) if known.size else np.nan
