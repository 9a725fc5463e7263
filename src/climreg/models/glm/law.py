"""How counts, events and amounts are spread about their fitted mean."""

from typing import NamedTuple

import numpy as np
from scipy import special

from climreg.core.arrays import Floats
from climreg.core.scored.counts import Counts
from climreg.core.scored.glm import GLM
from climreg.models.scored.law import AtRows


class GLMLaw(NamedTuple):
    """A law with the fitted mean and variance. `is_textbook` gives counts no dispersion."""

    glm: GLM
    is_textbook: bool

    def fitted(self, at: AtRows) -> Floats:
        """Give the mean, which for successes is out of their trials."""
        return self.glm.mean(at.linear) * (at.weights.round(9) if self.glm.has_trials else 1)

    def mean(self, at: AtRows) -> Floats:
        """Give the same."""
        return self.fitted(at)

    def quantiles(self, at: AtRows, stderr: Floats, tails: Floats) -> list[Floats]:
        """Give quantiles of a law that is widened by the error of the mean."""
        mean = self.mean(at)
        variance = self._variance(at) + stderr**2
        if self.glm.family == "gamma":
            return [
                special.gammaincinv(mean**2 / variance, tail) * variance / mean for tail in tails
            ]
        return [Counts(mean, variance, self._trials(at)).quantile(tail) for tail in tails]

    def probabilities(self, at: AtRows, values: Floats) -> tuple[Floats, Floats]:
        """Give the probabilities of less than each value, and of no more. A count is rounded."""
        mean = self.mean(at)
        variance = self._variance(at)
        if self.glm.family == "gamma":
            probability = special.gammainc(mean**2 / variance, values * mean / variance)
            return probability, probability
        counts = Counts(mean, variance, self._trials(at))
        values = np.rint(values)
        return counts.cdf(values - 1), counts.cdf(values)

    def _trials(self, at: AtRows) -> Floats | float:
        if self.glm.family != "binomial":
            return np.inf
        return at.weights.round(9) if self.glm.has_trials else 1.0

    def _variance(self, at: AtRows) -> Floats:
        dispersion = 1.0 if self.is_textbook and self.glm.is_normal else at.kept["used_dispersion"]
        of_one = dispersion * self.glm.variance(self.glm.mean(at.linear))
        return of_one * at.weights if self.glm.has_trials else of_one / at.weights
