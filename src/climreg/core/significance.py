"""P-values, critical values and the false discovery rate."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.polynomial import Chebyshev
from scipy import special

from climreg.core import lanes
from climreg.core.arrays import Booleans, Floats
from climreg.core.compile import kernel
from climreg.core.student import t_pvalue

# The exact critical value is slow, but its logarithm is a smooth function of 1 / df. So it is
# interpolated, by a polynomial of this degree, where there are this many and df is at least this.
_INTERPOLATION_DEGREE = 20
_MANY_VALUES = 1000
_LEAST_INTERPOLATED_DF = 3
# A bound that must exclude zero stops at this share of z, since to reject zero is to say no more
# than that r has its sign.
_JUST_SHORT_OF_ZERO = 1e-3
# A bound that must include zero may move at least this many times z.
_LEAST_MOVE_ALLOWED = 1.5


def t_critical(df: Floats, level: float) -> Floats:
    """Give the number of standard errors on either side of an interval, in the shape of `df`."""
    df = np.asarray(df, np.float64)
    if df.size < _MANY_VALUES:
        return _exact_critical(df, level)
    if (df == df.flat[0]).all():
        return np.full(df.shape, _exact_critical(df.flat[:1], level))
    critical = np.empty(df.shape)
    series = np.asarray(_log_critical(level).coef, np.float64)
    _interpolate(series, np.require(df.ravel(), requirements="W"), critical.ravel())
    too_few = df < _LEAST_INTERPOLATED_DF
    critical[too_few] = _exact_critical(df[too_few], level)
    return critical


@kernel("(f8[::1], f8[::1], f8[::1])")
def _interpolate(series: Floats, df: Floats, critical: Floats) -> None:
    """Fill in `critical` from the Chebyshev `series` of its logarithm, by Clenshaw's recurrence."""
    for start in range(0, len(df), lanes.WIDTH):
        position = 2 * _LEAST_INTERPOLATED_DF / lanes.load_within(df, start) - 1.0
        latest = lanes.full(0.0)
        earlier = lanes.full(0.0)
        for degree in range(len(series) - 1, 0, -1):
            following = 2.0 * position * latest + (series[degree] - earlier)
            earlier = latest
            latest = following
        lanes.store_within(critical, start, lanes.exp(position * latest + (series[0] - earlier)))


def _exact_critical(df: Floats, level: float) -> Floats:
    return np.asarray(-special.stdtrit(df, (1 - level) / 2))


@functools.lru_cache
def _log_critical(level: float) -> Chebyshev:
    """Give the logarithm of the critical value as a polynomial in 1 / df."""
    return Chebyshev.interpolate(
        lambda inverse_df: np.log(_exact_critical(1 / inverse_df, level)),
        _INTERPOLATION_DEGREE,
        domain=(0, 1 / _LEAST_INTERPOLATED_DF),
    )


def discoveries(pvalues: Floats, alpha: float, axes: Sequence[int] | None = None) -> Booleans:
    """Tell which tests reject, with the false discovery rate held to `alpha`.

    Each family of tests spans `axes`, by default all. A NaN is no test: it is neither counted nor
    rejected. The rule is that of Benjamini and Hochberg (1995). See "False discovery rate" in
    docs/methods.md.
    """
    if axes is None:
        axes = range(pvalues.ndim)
    n_other_axes = pvalues.ndim - len(axes)
    by_family = np.moveaxis(pvalues, axes, range(n_other_axes, pvalues.ndim))
    ordered = np.sort(by_family.reshape(*by_family.shape[:n_other_axes], -1), axis=-1)
    n_tests = np.count_nonzero(~np.isnan(ordered), axis=-1, keepdims=True)
    passing = ordered <= alpha * np.arange(1, ordered.shape[-1] + 1) / np.maximum(n_tests, 1)
    largest_passing = np.max(ordered, axis=-1, where=passing, initial=-1.0)
    return np.asarray(pvalues <= np.expand_dims(largest_passing, tuple(axes)))


def two_sided(statistic: Floats, df: Floats) -> Floats:
    """Give the two-sided p of Student's t, or of the normal law where df is infinite."""
    statistic, df = np.broadcast_arrays(statistic, df)
    return np.where(df == np.inf, 2 * special.ndtr(-np.abs(statistic)), t_pvalue(statistic, df))


def correlation_bounds(z: Floats, reach: Floats, pvalue: Floats, level: float) -> Floats:
    """Give a correlation's bounds tanh(z + reach), made to agree with the test about zero.

    `z` is Fisher's z, and `reach` is the signed distance from it to each bound. The arrays
    broadcast. Where the bound nearer to zero would disagree with `pvalue`, it becomes the one that
    the test's own score gives, or stops just short of zero. See "Correlation" in docs/methods.md.
    """
    z, reach, pvalue = np.broadcast_arrays(z, reach, pvalue)
    bounds = np.array(z + reach)
    faces_zero = z * reach < 0
    rejects_zero = pvalue <= 1 - level
    disagrees = np.where(rejects_zero, z * bounds <= 0, z * bounds > 0)
    moved = faces_zero & ~np.isnan(pvalue) & disagrees

    level_score = -special.ndtri((1 - level) / 2)
    test_score = np.abs(special.ndtri(pvalue[moved] / 2))
    with np.errstate(divide="ignore"):
        share_of_z = 1 - level_score / test_score
    # A p near one would carry the bound without limit.
    move_allowed = np.maximum(2 * np.abs(reach[moved] / z[moved]), _LEAST_MOVE_ALLOWED)
    bounds[moved] = z[moved] * np.clip(share_of_z, 1 - move_allowed, _JUST_SHORT_OF_ZERO)
    return np.tanh(bounds)


def scheffe_critical(df: Floats, size: int, level: float) -> Floats:
    """Give the standard errors that cover every combination of `size` coefficients at once."""
    distinct_df, places = np.unique(df, return_inverse=True)
    critical: Floats = np.sqrt(size * special.fdtri(size, distinct_df, level))
    return critical[places.ravel()].reshape(np.shape(df))


def median(values: Floats) -> float:
    """Give the median of the values that are known, or NaN, without a warning."""
    known = values[~np.isnan(values)]
    if not known.size:
        return np.nan
    return float(np.median(known))
