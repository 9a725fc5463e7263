"""P-values that allow for a search along a row of candidates. See "A search" in docs/methods.md."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from climreg.core.arrays import TINY, Floats

# Halving the range of log p so often leaves it known to rounding.
_BISECTIONS = 60


class Search(NamedTuple):
    """How much a search could find in noise.

    Attributes
    ----------
    n_steps
        The steps from one candidate to the next: one fewer than there are candidates.
    angle
        Between the columns of neighbouring candidates, once the other terms are taken out.
    is_rough
        Whether the statistic wanders like a random walk, as that of a jump does, and not smoothly.
    n_columns
        The columns that one candidate adds.
    """

    n_steps: int
    angle: float
    is_rough: bool = False
    n_columns: int = 1

    def pvalue(self, own_pvalue: ArrayLike, n_tested: int = 1) -> Floats:
        """Give the chance that noise lets some candidate do as well as the best one did.

        `own_pvalue` is that of `n_tested` of its columns, as if they had not been chosen.
        """
        with np.errstate(all="ignore"):
            chi_square = _chi_square(np.asarray(own_pvalue, np.float64), n_tested)
            at_one = special.chdtrc(self.n_columns, chi_square)
            crossings = self._rough(chi_square) if self.is_rough else self._smooth(chi_square)
            if_independent = -np.expm1((self.n_steps + 1) * np.log1p(-at_one))
        return np.asarray(np.fmin(at_one + self.n_steps * crossings, if_independent))

    def own_level(self, level: float) -> float:
        """Give the level of the ordinary interval that holds zero just where `pvalue` allows it."""
        low = np.log(TINY)
        high = np.log1p(-level)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            if self.pvalue(np.exp(middle)) > 1 - level:
                high = middle
            else:
                low = middle
        return float(-np.expm1(low))

    def _smooth(self, chi_square: Floats) -> Floats:
        """Give the chance of passing where the last candidate did not, for Hunter's bound."""
        return np.asarray(4 * special.owens_t(np.sqrt(chi_square), np.tan(self.angle / 2)))

    def _rough(self, chi_square: Floats) -> Floats:
        """Give that chance where crossings come in clumps, by Siegmund's approximation."""
        # Below its mean the tail's formula would fall again.
        chi_square = np.maximum(chi_square, self.n_columns)
        half = self.n_columns / 2
        times_density = np.exp(half * np.log(chi_square / 2) - chi_square / 2) / special.gamma(half)
        roughness = np.sin(self.angle) ** 2
        return np.asarray(times_density * roughness * _overshoot(np.sqrt(chi_square * roughness)))


def _chi_square(pvalue: Floats, df: int) -> Floats:
    """Give the chi-square that has this upper tail."""
    if df == 1:
        return np.asarray(special.ndtri(pvalue / 2) ** 2)
    return np.asarray(special.chdtri(df, pvalue))


def _overshoot(step: Floats) -> Floats:
    """Give Siegmund's nu: the share of a continuous path's crossings that steps this long see."""
    half = step / 2
    density = np.exp(-(half**2) / 2) / np.sqrt(2 * np.pi)
    return np.asarray((special.ndtr(half) - 0.5) / half / (half * special.ndtr(half) + density))
