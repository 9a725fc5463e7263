"""Fieller's interval for a ratio of two estimates. See "A ratio" in docs/methods.md."""

import numpy as np

from climreg.core.arrays import Floats


def fieller_bounds(estimates: Floats, covariance: Floats, critical: Floats) -> Floats:
    """Give the bounds (2, cell) of the r for which a t test accepts that a - r b is zero.

    `estimates` (2, cell) are a and b, and `covariance` is (2, 2, cell). Where b does not differ
    from zero by `critical` (cell,) standard errors, those r have no bounds, and infinities stand.
    """
    numerator, denominator = estimates
    with np.errstate(all="ignore"):
        ratio = numerator / denominator
        # The roots are found as departures from the ratio, so that a large one loses no digits.
        at_ratio = covariance[0, 0] - 2 * ratio * covariance[0, 1] + ratio**2 * covariance[1, 1]
        tilt = ratio * covariance[1, 1] - covariance[0, 1]
        leading = (denominator / critical) ** 2 - covariance[1, 1]
        reach = np.sqrt(tilt**2 + leading * np.maximum(at_ratio, 0))
        sides = np.array([[-1.0], [1.0]])
        bounds = ratio + (tilt + sides * reach) / leading
    return np.asarray(np.where(leading <= 0, sides * np.inf, bounds))
