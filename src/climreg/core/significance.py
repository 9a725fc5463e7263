"""P-values, critical values and the false discovery rate."""

import numpy as np
from scipy import special

from climreg.core.arrays import Booleans, Floats
from climreg.core.student import t_pvalue


def t_critical(df: Floats, level: float) -> Floats:
    """Give the number of standard errors on either side of an interval."""
    # Classical degrees of freedom take few values, and the inverse is slow.
    distinct, places = np.unique(df, return_inverse=True)
    critical: Floats = np.asarray(-special.stdtrit(distinct, (1 - level) / 2), np.float64)
    return critical[places.ravel()].reshape(np.shape(df))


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
