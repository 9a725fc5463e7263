"""The distribution of a count of a given mean and variance.

It is negative binomial, or out of a number of trials beta-binomial. With no more variance than
Poisson's or the binomial law, it is that law.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from climreg.core.arrays import Booleans, Floats
from climreg.core.compile import helper, kernel

_NEGLIGIBLE = 1e-16
# A law whose tail is longer than this many counts is taken as a gamma law, of the same moments.
_WIDEST = 1e4


class Counts(NamedTuple):
    """Laws whose arrays broadcast together. `trials` is infinite where there is no limit."""

    mean: Floats
    variance: Floats
    trials: Floats | float = np.inf

    def cdf(self, values: Floats) -> Floats:
        """Give the probability of a count at or below each of `values`."""
        return self._evaluate(np.floor(values), inverse=False)

    def quantile(self, probabilities: Floats | float) -> Floats:
        """Give the least count at or below which lies each of `probabilities`."""
        return self._evaluate(probabilities, inverse=True)

    def _evaluate(self, given: Floats | float, *, inverse: bool) -> Floats:
        arrays = np.broadcast_arrays(given, *self)
        given, mean, variance, trials = (np.array(array, np.float64).ravel() for array in arrays)
        found = np.full(len(given), np.nan)
        with np.errstate(all="ignore"):
            scale = variance / mean
            is_wide = np.maximum(np.sqrt(variance), scale) > _WIDEST
            shape = mean[is_wide] / scale[is_wide]
            if inverse:
                counts = np.rint(special.gammaincinv(shape, given[is_wide]) * scale[is_wide])
                found[is_wide] = np.minimum(counts, trials[is_wide])
            else:
                ends = np.maximum(given[is_wide] + 0.5, 0)
                found[is_wide] = special.gammainc(shape, ends / scale[is_wide])
        is_due = ~is_wide & np.isfinite(mean + variance) & ~np.isnan(given)
        _sum_laws(given, mean, variance, trials, is_due, inverse, found)
        return found.reshape(arrays[0].shape)


@helper
def _next_ratio(count: float, mean: float, excess: float, trials: float) -> float:
    """Give the probability of count + 1 over that of `count`."""
    if trials == np.inf:
        return (mean + excess * count) / ((1 + excess) * (count + 1))
    chance = mean / trials
    left = trials - count
    return left * (chance + count * excess) / ((count + 1) * (1 - chance + (left - 1) * excess))


@helper
def _excess(mean: float, variance: float, trials: float) -> float:
    """Give the parameter that widens a law beyond Poisson's or the binomial, or else zero."""
    if trials == np.inf:
        return max(variance / mean - 1, 0.0)
    if trials <= 1:
        return 0.0
    correlation = (variance / (mean * (1 - mean / trials)) - 1) / (trials - 1)
    correlation = min(max(correlation, 0.0), 0.999)
    return correlation / (1 - correlation)


@kernel("(f8[::1], f8[::1], f8[::1], f8[::1], b1[::1], b1, f8[::1])", group="counts")
def _sum_laws(
    given: Floats,
    means: Floats,
    variances: Floats,
    all_trials: Floats,
    is_due: Booleans,
    inverse: bool,
    found: Floats,
) -> None:
    """Sum each law outwards from its mean, so that no probability underflows."""
    for place in range(len(given)):
        if not is_due[place]:
            continue
        mean = means[place]
        trials = all_trials[place]
        if mean <= 0 or mean >= trials:
            certain = min(max(mean, 0.0), trials)
            found[place] = certain if inverse else given[place] >= certain
            continue
        excess = _excess(mean, variances[place], trials)
        total = 1.0
        count = float(math.floor(mean))
        weight = 1.0
        while count < trials and weight > _NEGLIGIBLE * total:
            weight *= _next_ratio(count, mean, excess, trials)
            total += weight
            count += 1
        last = count
        count = float(math.floor(mean))
        weight = 1.0
        while count > 0 and weight > _NEGLIGIBLE * total:
            count -= 1
            weight /= _next_ratio(count, mean, excess, trials)
            total += weight

        below = weight if inverse or count <= given[place] else 0.0
        while count < last and (below < given[place] * total if inverse else count < given[place]):
            weight *= _next_ratio(count, mean, excess, trials)
            below += weight
            count += 1
        found[place] = count if inverse else min(below / total, 1.0)
