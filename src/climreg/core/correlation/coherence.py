"""A test of correlation that treats two series alike. See docs/methods.md.

r is a sum over bands of frequency. If the series are independent, each band's term has a size that
the two spectra fix, and a random direction. The law of that sum needs no model of the noise.
"""

import functools
import math

import numpy as np
from scipy import special

from climreg.core.arrays import Floats, Integers
from climreg.core.compile import helper, kernel
from climreg.core.serial import bands

_MOST_STEPS = 60
_TOLERANCE = 1e-9
# Below this normal score the law is taken as normal, since the correction is then 0 / 0.
_LEAST_SCORE = 1e-2


@functools.lru_cache(maxsize=64)
def narrow_edges(n: int) -> Integers:
    """Cut `n` frequencies into bands that widen by a quarter, so that spectra are flat in each."""
    edges = [0]
    while edges[-1] < n:
        following = edges[-1] + max(1, edges[-1] // 4)
        edges.append(following if 2 * (n - following) >= following - edges[-1] else n)
    return np.array(edges)


def slope_variance(r: Floats, ours: Floats, theirs: Floats, shared: Floats, free: Floats) -> Floats:
    """Give the variance of r that its interval needs.

    That under the null counts shared power as noise, and that from the residuals misses what the
    fit took of the slowest noise, so this is their mean. The residuals are taken both ways.
    `ours`, `theirs` and `shared` (cell, band) are the series' power and their products.
    """
    r = r[:, None]
    squares = (ours**2 + theirs**2) / 2
    both = np.maximum(ours * theirs - r * shared * (ours + theirs) + r**2 * squares, 0)
    mean = (ours * theirs + both / (1 - r**2)) / 2
    return np.asarray(np.vecdot(mean, 1 / np.where(free > 0, free, np.inf)))


def seasonal_factor(ours: Floats, theirs: Floats, counts: Floats) -> Floats:
    """Give the factor on r's variance where both series' shares (cell, month) follow a season."""
    n = counts.sum(axis=-1, keepdims=True)
    own = ours * theirs * n / np.maximum(counts, 1)
    return np.asarray(np.where(counts >= bands.LEAST_IN_SEASON, own, counts / n).sum(axis=-1))


def pvalues(r: Floats, ours: Floats, theirs: Floats, free: Floats, factor: Floats) -> Floats:
    """Give the two-sided p of r (cell,), whose variance the months raise by `factor`."""
    sizes = np.sqrt(ours * theirs / np.where(free > 0, np.minimum(free, 1), np.inf))
    # A factor under one must not carry r to the most that these spectra allow.
    size = np.minimum(np.abs(r) / np.sqrt(factor), (np.abs(r) + sizes.sum(axis=-1)) / 2)
    scores = np.empty(len(r))
    _scores(size, sizes, np.ascontiguousarray(free), scores)
    return np.asarray(np.minimum(1, 2 * special.ndtr(-scores)))


@helper
def _slopes(tilt: float, sizes: Floats, free: Floats) -> tuple[float, float]:
    """Give the first two derivatives of the sum's cumulant function."""
    first = second = 0.0
    for band in range(len(sizes)):
        own = tilt * sizes[band]
        if free[band] <= 1:
            fall = math.exp(-2 * own)
            mean, schedule = (1 - fall) / (1 + fall), 4 * fall / (1 + fall) ** 2
        else:
            # Amos's form of the ratio of Bessel functions, exact to the fourth cumulant.
            low = max(0.0, free[band] / 2 - 1)
            high = free[band] - low
            root = math.sqrt(high * high + own * own)
            mean, schedule = own / (low + root), (low + high * high / root) / (low + root) ** 2
        first += sizes[band] * mean
        second += sizes[band] ** 2 * schedule
    return first, second


@helper
def _cumulant(tilt: float, sizes: Floats, free: Floats) -> float:
    total = 0.0
    for band in range(len(sizes)):
        own = tilt * sizes[band]
        if free[band] <= 1:
            total += own + math.log((1 + math.exp(-2 * own)) / 2)
        else:
            low = max(0.0, free[band] / 2 - 1)
            high = free[band] - low
            root = math.sqrt(high * high + own * own)
            total += root - high - low * math.log((low + root) / free[band])
    return total


@kernel("(f8[::1], f8[:, ::1], f8[:, ::1], f8[::1])")
def _scores(observed: Floats, all_sizes: Floats, all_free: Floats, scores: Floats) -> None:
    """Give normal scores by the saddlepoint method, in Barndorff-Nielsen's form."""
    for cell in range(len(observed)):
        sizes, free = all_sizes[cell], all_free[min(cell, len(all_free) - 1)]
        tilt, second = 0.0, 1.0
        # The first derivative is concave, so Newton's steps rise to the root and never pass it.
        for _ in range(_MOST_STEPS):
            first, second = _slopes(tilt, sizes, free)
            step = (observed[cell] - first) / second
            tilt += step
            if not step > _TOLERANCE * tilt:
                break
        score = math.sqrt(max(0.0, 2 * (tilt * observed[cell] - _cumulant(tilt, sizes, free))))
        scaled = tilt * math.sqrt(second)
        scores[cell] = score + math.log(scaled / score) / score if score > _LEAST_SCORE else scaled
