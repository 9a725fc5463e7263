"""What a hindcast asks of a model.

A `Learner` turns some `Training` rows into a `Predictor`. For the rows of a `Target`, that gives
the mean, and a `Predictive` distribution with its distribution function and quantiles.

To add a kind of model, write a `Predictor`, and return its learner from `learners.learner_for`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from climreg.core.arrays import Booleans, Floats, Integers
from climreg.core.design import Design
from climreg.core.hindcast.baselines import climatology_design
from climreg.core.refit import Block, least_squares

ALL_ROWS = -1


@dataclass(frozen=True)
class Training:
    """Some cells, and the rows that may be learned from. To read y at any other is to leak.

    Attributes
    ----------
    block
        The cells' values in y's units, and their design.
    transformed
        The same after a transform that the user named. It is `block` itself if there is none.
    rows : (row, cell or 1)
    seasons : (row,)
    fold
        Its place among the plan's folds, or ALL_ROWS.
    """

    block: Block
    transformed: Block
    rows: Booleans
    seasons: Integers
    fold: int = ALL_ROWS
    _observed: dict[int, Floats] = field(default_factory=dict, init=False, repr=False)

    def in_season(self, season: int) -> Booleans:
        """Give the training rows (row, cell or 1) of one season."""
        return np.asarray(self.rows & (self.seasons == season)[:, None])

    def sample(self, values: Floats, season: int) -> Floats:
        """Keep the `values` of a season's training rows, with NaN where a cell lacks one."""
        rows = self.in_season(season)
        used = rows.any(axis=1)
        if rows.shape[1] == 1:
            return np.asarray(values[used])
        return np.where(rows[used], values[used], np.nan)

    def observed(self, season: int) -> Floats:
        """Give the `sample` of y in its own units. One copy serves the model and the terciles."""
        if season not in self._observed:
            self._observed[season] = self.sample(self.block.values, season)
        return self._observed[season]

    @cached_property
    def climatology_coef(self) -> Floats:
        """The coefficients (column, cell) of the mean or the mean cycle, in y's units."""
        design = climatology_design(self.block.design)
        return least_squares(self.block.with_design(design), self.rows)["coef"]


class Target(NamedTuple):
    """The rows to predict: their design, and the season of each."""

    design: Design
    seasons: Integers


class Scale(Protocol):
    """A rising function of y, such as its logarithm. Arrays have cells along their last axis."""

    def from_data(self, values: Floats) -> Floats:
        """Take values in y's units to this scale."""

    def to_data(self, values: Floats) -> Floats:
        """Take them back. What lies below the least possible y comes back as that least value."""


class Distribution(Protocol):
    """The distribution of y on some `Scale`, at each of some rows and cells."""

    @property
    def spread(self) -> Floats:
        """The size of a typical error, as (cell,)."""

    def cdf(self, values: Floats) -> Floats:
        """Give the probability of a value at or below each of `values` (row, value, cell)."""

    def quantile(self, probabilities: Floats) -> Floats:
        """Give the quantiles (row, probability, cell).

        `probabilities` is (probability,), or (probability, cell) where the cells differ. Each lies
        strictly between zero and one, or is NaN for a quantile that is not wanted.
        """


class Predictive(NamedTuple):
    """A model's distribution at some rows, and that of a model with no predictors, on one scale.

    A law of counts has none of the second, and its terciles are taken as they are.
    """

    scale: Scale
    model: Distribution
    climatology: Distribution | None

    def quantile(self, probabilities: Floats) -> Floats:
        """Give the model's quantiles (row, probability, cell), in y's units."""
        return self.scale.to_data(self.model.quantile(probabilities))


class FitSummary(NamedTuple):
    """What a result shows of a fit. A model leaves out what it lacks.

    Attributes
    ----------
    coef : (column, cell)
        Zero for a column that is not in use.
    penalty : (cell,)
    rank : (cell or 1,)
        That of the whole design, from a model that is meant to use all of it.
    """

    coef: Floats | None = None
    penalty: Floats | None = None
    rank: Integers | None = None


class Predictor(Protocol):
    """A model that has been learned from some rows. It gives NaN for a cell that has no fit."""

    @property
    def summary(self) -> FitSummary:
        """What there is to show of the fit."""

    def mean(self, target: Target) -> Floats:
        """Give the point prediction (row, cell), in y's units."""

    def linear_predictor(self, target: Target) -> Floats:
        """Give the prediction before it is taken to y's units or cut off. Its skill is tested."""

    def distributions(self, target: Target) -> Mapping[int, Predictive]:
        """Give, for each season of the target, the distribution at the rows of that season."""


Learner = Callable[[Training], Predictor]
