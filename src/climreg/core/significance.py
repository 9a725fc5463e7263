"""P-values, critical values and the false discovery rate."""

import numpy as np
from scipy import special

from climreg.core.arrays import Booleans, Floats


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
