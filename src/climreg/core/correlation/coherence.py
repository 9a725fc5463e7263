"""A test of correlation that treats two series alike.

r is a sum over bands of frequency. If the series are independent, each band's term has a size that
the two spectra fix, and a random direction. The law of that sum needs no model of the noise. See
"Two series, or two fields" under "Correlation" in docs/methods.md.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy import special

from climreg.core.arrays import Floats, Integers
from climreg.core.compile import helper, kernel
from climreg.core.serial.spectrum import inverse_band_df, relative_season_variances

# Newton's method stops after so many steps, or at a step that is this share of the tilt.
_MOST_STEPS = 60
_TOLERANCE = 1e-9
# Below this normal score the law is taken as normal, since the correction is then 0 / 0.
_LEAST_SCORE = 1e-2


class Spectra(NamedTuple):
    """Two series of unit length, band by band.

    Attributes
    ----------
    y_power, x_power : (cell, band)
        Y and X: each band's share of a series' power.
    cross_power : (cell, band)
        Each band's part of r.
    residual_df : (cell or 1, band)
        F: the degrees of freedom that the base leaves in each band.
    """

    y_power: Floats
    x_power: Floats
    cross_power: Floats
    residual_df: Floats


@functools.lru_cache(maxsize=64)
def narrow_edges(n: int) -> Integers:
    """Cut `n` frequencies into bands that widen by a quarter, so that spectra are flat in each."""
    edges = [0]
    while edges[-1] < n:
        width = max(1, edges[-1] // 4)
        next_edge = edges[-1] + width
        # A remainder of under half a band joins the last one.
        if 2 * (n - next_edge) < width:
            next_edge = n
        edges.append(next_edge)
    return np.array(edges)


def r_variance(r: Floats, spectra: Spectra) -> Floats:
    """Give V (cell,), the variance of r (cell,) that its interval needs.

    The variance under the null counts shared power as noise, and that from the residuals misses
    what the fit took of the slowest noise, so this is their mean.
    """
    y_power, x_power, cross_power, residual_df = spectra
    r = r[:, None]
    under_null = y_power * x_power
    # The residuals are taken both ways: this is the mean of X times the power of y - r x, and of Y
    # times the power of x - r y.
    mean_squares = (y_power**2 + x_power**2) / 2
    from_residuals = under_null - r * cross_power * (y_power + x_power) + r**2 * mean_squares
    mean = (under_null + np.maximum(from_residuals, 0) / (1 - r**2)) / 2
    return np.asarray(np.vecdot(mean, inverse_band_df(residual_df)))


def season_factor(*, y_shares: Floats, x_shares: Floats, counts: Floats) -> Floats:
    """Give the factor (cell,) on r's variance where both series' variances follow a season.

    It is the mean over the rows of the product of their relative variances. `y_shares` and
    `x_shares` (cell, month) are the months' shares of the two sums of squares, and `counts`
    (cell or 1, month) their numbers of rows.
    """
    y_variances = relative_season_variances(y_shares, counts)
    x_variances = relative_season_variances(x_shares, counts)
    return np.asarray(np.vecdot(y_variances * x_variances, counts) / counts.sum(axis=-1))


def pvalues(r: Floats, spectra: Spectra, season_factor: Floats) -> Floats:
    """Give the two-sided p of r (cell,), whose variance the months raise by `season_factor`."""
    residual_df = np.ascontiguousarray(spectra.residual_df)
    # Each band's term is this amplitude times a cosine. In a band of under one df that cosine is
    # taken as a sign, and the amplitude is raised so that the term has the variance X Y / F.
    divisor = np.where(residual_df > 0, np.minimum(residual_df, 1), np.inf)
    amplitudes = np.sqrt(spectra.y_power * spectra.x_power / divisor)
    # A factor under one must not carry r to the most that these spectra allow.
    halfway_to_most = (np.abs(r) + amplitudes.sum(axis=-1)) / 2
    observed = np.minimum(np.abs(r) / np.sqrt(season_factor), halfway_to_most)
    scores = np.empty(len(r))
    _normal_scores(observed, amplitudes, residual_df, scores)
    return np.asarray(np.minimum(1, 2 * special.ndtr(-scores)))


@helper
def _amos_terms(argument: float, df: float) -> tuple[float, float, float]:
    """Give a, b and sqrt(b^2 + x^2) of Amos's form, x / (a + sqrt(b^2 + x^2)).

    That form stands for the ratio of Bessel functions which is the mean of a tilted cosine in `df`
    dimensions. It is exact to the fourth cumulant.
    """
    offset = max(0.0, df / 2 - 1)
    width = df - offset
    return offset, width, math.sqrt(width * width + argument * argument)


@helper
def _cumulant(tilt: float, amplitudes: Floats, residual_df: Floats) -> float:
    """Give the cumulant function of the sum over bands, at `tilt`. The arrays are (band,)."""
    total = 0.0
    for band in range(len(amplitudes)):
        argument = tilt * amplitudes[band]
        if residual_df[band] <= 1:
            # A random sign has log(cosh(x)), which is written here so as not to overflow.
            total += argument + math.log((1 + math.exp(-2 * argument)) / 2)
        else:
            offset, width, root = _amos_terms(argument, residual_df[band])
            total += root - width - offset * math.log((offset + root) / residual_df[band])
    return total


@helper
def _tilted_moments(tilt: float, amplitudes: Floats, residual_df: Floats) -> tuple[float, float]:
    """Give the first two derivatives of `_cumulant`: the tilted sum's mean and variance."""
    mean = variance = 0.0
    for band in range(len(amplitudes)):
        argument = tilt * amplitudes[band]
        if residual_df[band] <= 1:
            decay = math.exp(-2 * argument)
            cosine_mean = (1 - decay) / (1 + decay)
            cosine_variance = 4 * decay / (1 + decay) ** 2
        else:
            offset, width, root = _amos_terms(argument, residual_df[band])
            cosine_mean = argument / (offset + root)
            cosine_variance = (offset + width * width / root) / (offset + root) ** 2
        mean += amplitudes[band] * cosine_mean
        variance += amplitudes[band] ** 2 * cosine_variance
    return mean, variance


@kernel("(f8[::1], f8[:, ::1], f8[:, ::1], f8[::1])", group="correlation")
def _normal_scores(
    observed: Floats, amplitudes: Floats, residual_df: Floats, scores: Floats
) -> None:
    """Find the normal scores of sums by the saddlepoint method, in Barndorff-Nielsen's form.

    `observed` and `scores` are (cell,), `amplitudes` is (cell, band), and `residual_df` is
    (cell or 1, band).
    """
    for cell in range(len(observed)):
        cell_amplitudes = amplitudes[cell]
        cell_df = residual_df[min(cell, len(residual_df) - 1)]
        # The saddlepoint is the tilt that gives the sum its observed value as its mean. The mean
        # is concave in the tilt, so Newton's steps rise to that root and never pass it.
        tilt = 0.0
        variance = 1.0
        for _ in range(_MOST_STEPS):
            mean, variance = _tilted_moments(tilt, cell_amplitudes, cell_df)
            step = (observed[cell] - mean) / variance
            tilt += step
            if not step > _TOLERANCE * tilt:
                break
        deviance = 2 * (tilt * observed[cell] - _cumulant(tilt, cell_amplitudes, cell_df))
        score = math.sqrt(max(0.0, deviance))
        standardised_tilt = tilt * math.sqrt(variance)
        if score > _LEAST_SCORE:
            scores[cell] = score + math.log(standardised_tilt / score) / score
        else:
            scores[cell] = standardised_tilt
