"""From principal components to what a result shows. Arrays may be NumPy's or Dask's."""

from typing import Any

import numpy as np

from climreg.core.arrays import Integers

# Loadings that differ by less than this share are equally large, as in a perfect dipole.
_TIED = 1e-6


def mode_statistics(
    vectors: Any, loadings: Any, weight: Any, total_squares: Any, has_values: Any
) -> dict[str, Any]:
    """Scale the modes, fix their signs, and give their shares of the variance.

    Parameters
    ----------
    vectors : (row, mode)
        The principal components at unit length, or zero past the rank of the field.
    loadings : (mode, cell)
        Their products with the weighted anomalies.
    weight : (cell,)
    total_squares
        The sum of squares of the weighted anomalies.
    has_values : (row,)
        Whether any cell that takes part has a value.
    """
    squares = (loadings**2).sum(axis=1)
    sign = np.where(squares > 0, _signs(loadings), np.nan)
    root_df = np.sqrt(or_nan(has_values.sum() - 1))
    return {
        "pattern": loadings * sign[:, None] / (root_df * np.sqrt(or_nan(weight))),
        "scores": np.where(has_values[:, None], vectors * sign * root_df, np.nan),
        "explained": squares / or_nan(total_squares),
    }


def effective_sample_size(scores: Any, steps: Integers | None) -> Any:
    """Give the number of independent values that would estimate each mode's variance as well.

    It is n (1 - r^2) / (1 + r^2) for `scores` (row, mode) of unit variance, whose lag-1
    autocorrelation is r (Bretherton et al., 1999). Without `steps` (row,), it is n.
    """
    count = (~np.isnan(scores)).sum(axis=0)
    if steps is None:
        return or_nan(count)
    intervals = np.diff(steps)
    # Rows on either side of a break, such as the end of a winter, are not neighbours.
    earlier = np.flatnonzero(intervals <= np.median(intervals))
    products = scores[earlier] * scores[earlier + 1]
    n_pairs = (~np.isnan(products)).sum(axis=0)
    lag1 = np.nansum(products, axis=0) / np.maximum(n_pairs, 1)
    return np.maximum(or_nan(count) * (1 - lag1**2) / (1 + lag1**2), 1)


def north_error(explained: Any, n_effective: Any) -> Any:
    """Give the sampling error of an eigenvalue, by the rule of North et al. (1982)."""
    return explained * np.sqrt(2 / n_effective)


def separated(explained: Any, error: Any) -> Any:
    """Tell which modes lie further from both neighbours than the larger one's sampling error."""
    stands_above_next = explained[:-1] - explained[1:] > error[:-1]
    at_an_end = np.ones(1, np.bool_)
    from_next = np.concatenate([stands_above_next, at_an_end])
    from_last = np.concatenate([at_an_end, stands_above_next])
    return from_next & from_last & (explained > 0)


def or_nan(values: Any) -> Any:
    """Blank what is not above zero, so that dividing by it is silent on any thread."""
    return np.where(values > 0, values, np.nan)


def _signs(loadings: Any) -> Any:
    """Give the sign of each mode's largest loading, or of the first of several as large."""
    size = abs(loadings)
    is_largest = size >= (1 - _TIED) * size.max(axis=1, keepdims=True)
    is_first = is_largest & (is_largest.cumsum(axis=1) == 1)
    return np.sign((loadings * is_first).sum(axis=1))
