"""How maxima or minima are spread about their fitted location."""

from typing import NamedTuple

import numpy as np
from scipy import special

from climreg.core.arrays import Floats
from climreg.core.refit import predicted
from climreg.core.scored.gev import GEV
from climreg.models.scored.law import AtRows

_NEXT_TO_ZERO = 1e-7


class GEVLaw(NamedTuple):
    """The fitted law itself. For minima it is that of maxima, mirrored."""

    gev: GEV

    def fitted(self, at: AtRows) -> Floats:
        """Give the location."""
        return np.exp(at.linear) if self.gev.is_proportional else at.linear

    def scale(self, at: AtRows) -> Floats:
        """Give the scale."""
        return np.asarray(np.exp(predicted(at.kept["log_scale_coef"], at.columns, at.fields)))

    def mean(self, at: AtRows) -> Floats:
        """Give the mean, which is infinite from a shape of one up."""
        shape = at.kept["shape"]
        is_gumbel = np.abs(shape) < _NEXT_TO_ZERO
        offset = np.where(is_gumbel, np.euler_gamma, (special.gamma(1 - shape) - 1) / shape)
        return self.at_offset(at, np.where(shape >= 1, np.inf, offset))

    def quantiles(self, at: AtRows, stderr: Floats, tails: Floats) -> list[Floats]:
        """Give quantiles of the fitted law, with no allowance for the error of the fit."""
        outward = tails if self.gev.sign > 0 else 1 - tails
        return [
            self.at_offset(at, -special.boxcox(-np.log(tail), -at.kept["shape"]))
            for tail in outward
        ]

    def probabilities(self, at: AtRows, values: Floats) -> tuple[Floats, Floats]:
        """Give the probability of less than each value, twice."""
        offset = self.gev.sign * (values - self.fitted(at)) / self.scale(at)
        inward = np.exp(-special.inv_boxcox(-offset, -at.kept["shape"]))
        probability = inward if self.gev.sign > 0 else 1 - inward
        return probability, probability

    def at_offset(self, at: AtRows, offset: Floats) -> Floats:
        """Give the value that lies so many scales outward of the location."""
        return np.asarray(self.fitted(at) + self.gev.sign * self.scale(at) * offset)
