"""The ways of reducing each season to one value."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers
from climreg.core.averages.strips import Strip
from climreg.labelled.time.season_rows import SeasonRows, is_enough


@dataclass(frozen=True)
class Reduction(ABC):
    """Gives a value for each season that has `min_valid` of its own."""

    seasons: SeasonRows
    min_valid: float

    def __call__(self, strip: Strip, field: AnyArray, span: slice) -> None:
        """Fill the strip's `span` of `field` (season + 1, cell).

        The last row counts the seasons that have some values, but too few.
        """
        coverage = strip.weights(*self._groups, self.seasons.share)
        is_covered = is_enough(coverage, self.min_valid) & (coverage > 0)
        field[:-1, span] = np.where(is_covered, self._reduce(strip, coverage), np.nan)
        field[-1, span] = np.count_nonzero(~is_covered & (coverage > 0), axis=0)

    @abstractmethod
    def _reduce(self, strip: Strip, coverage: Floats) -> Floats:
        """Reduce the values that are there, which stand for the share `coverage` (season, cell)."""

    @cached_property
    def _groups(self) -> tuple[Integers, int]:
        """The season of each row, and the number of seasons."""
        n_seasons = len(self.seasons.years)
        return np.repeat(np.arange(n_seasons), self.seasons.counts), n_seasons


@dataclass(frozen=True)
class SeasonMeans(Reduction):
    """The mean, with `weights` (row,)."""

    weights: Floats

    def _reduce(self, strip: Strip, coverage: Floats) -> Floats:
        return strip.sums(*self._groups, self.weights) / strip.weights(*self._groups, self.weights)


@dataclass(frozen=True)
class SeasonSums(Reduction):
    """The sum of the values times their `factors` (row,), scaled up to the whole season."""

    factors: Floats

    def _reduce(self, strip: Strip, coverage: Floats) -> Floats:
        return _scaled_up(strip.sums(*self._groups, self.factors), coverage)


@dataclass(frozen=True)
class SeasonCounts(Reduction):
    """The number of values that `marks` turns into ones, scaled up to the whole season."""

    marks: Callable[[Floats], Floats]

    def _reduce(self, strip: Strip, coverage: Floats) -> Floats:
        marked = Strip.of_rows(self.marks(strip.series()).T)
        counts = marked.sums(*self._groups, np.ones(len(self.seasons.rows)))
        return np.rint(_scaled_up(counts, coverage))


@dataclass(frozen=True)
class SeasonExtremes(Reduction):
    """The "max" or the "min"."""

    how: str

    def _reduce(self, strip: Strip, coverage: Floats) -> Floats:
        return strip.maxima(*self._groups, sign=1 if self.how == "max" else -1)


def _scaled_up(sums: Floats, coverage: Floats) -> Floats:
    # The shares of a complete season add to one only within rounding, which must not scale it.
    return np.where(is_enough(coverage, 1), sums, sums / coverage)
