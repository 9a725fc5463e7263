"""What every path of a correlation gives, and the arithmetic that the paths share."""

import numpy as np

from climreg.core.arrays import AnyArray, Floats

# A difference of two sums of squares is only rounding where it is below this share of them.
CANCELLED = 1e-14

_DTYPES = {
    "r": np.float64,
    "pvalue": np.float64,
    "z_stderr": np.float64,
    "df": np.float64,
    "nobs": np.int32,
    "status": np.int16,
}


def blank_statistics(*shape: int) -> dict[str, AnyArray]:
    """Allocate an array of this shape for each statistic."""
    return {name: np.empty(shape, dtype) for name, dtype in _DTYPES.items()}


def z_variance_factor(r: Floats, inflation: Floats, persistence: Floats) -> Floats:
    """Give the factor by which serial correlation raises the variance of Fisher's z.

    This is k = (1 - r^2) I + r^2 K under "Correlation" in docs/methods.md, where I is the
    `inflation` of the slope's variance. The `persistence` K enters because, away from zero, r also
    wanders with the variances of the two series. The arrays have one shape.
    """
    return (1 - r**2) * inflation + r**2 * persistence
