"""The `Predictor` of least squares and of every selection: X b, with errors of Student's t.

The spread comes from an inner validation, which repeats the whole method within the training rows.
See "Hindcasts" in docs/methods.md, under Spread and Skew.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from climreg.core import refit
from climreg.core.arrays import Booleans, Floats
from climreg.core.hindcast.baselines import climatology_design
from climreg.core.hindcast.plan import Plan
from climreg.core.hindcast.predictor import FitSummary, Predictive, Target, Training
from climreg.core.hindcast.student_t import StudentT
from climreg.core.hindcast.transforms import ErrorScale, Roots, to_data_scale
from climreg.core.refit import held_out, least_squares, predicted_at


class _Validated(NamedTuple):
    """A model's predictions of a target, and its `held_out` ones of the training rows."""

    predicted: Floats
    held_out: Floats


class RegressionPredictor:
    """What every linear model shares. A subclass gives `linear_predictor` and `held_out`."""

    summary: FitSummary

    def __init__(self, training: Training, plan: Plan) -> None:
        self._training = training
        self._plan = plan

    def linear_predictor(self, target: Target) -> Floats:
        """Give X b, on the scale to which the model was fitted."""
        raise NotImplementedError

    def held_out(self) -> Floats:
        """Predict the training rows (row, cell) by an inner validation."""
        raise NotImplementedError

    def mean(self, target: Target) -> Floats:
        """Give X b in y's units."""
        return to_data_scale(self.linear_predictor(target), self._plan.transform, self._bounded)

    def distributions(self, target: Target) -> dict[int, Predictive]:
        """Validate the model and climatology within the training rows, for each season's spread."""
        model = _Validated(self.linear_predictor(target), self.held_out())
        climatology = self._validated_climatology(target)
        seasons = np.unique(target.seasons).tolist()
        return {season: self._of_season(season, target, model, climatology) for season in seasons}

    @cached_property
    def _bounded(self) -> Booleans:
        """Which cells are cut off at zero: under "auto", those with no negative training value."""
        block = self._training.block
        if self._plan.transform != "auto":
            return np.zeros(block.n_cells, np.bool_)
        rows = self._training.rows
        if rows.shape[1] == 1:  # picking whole rows is much faster than a mask
            return np.asarray(~block.negative[rows[:, 0]].any(axis=0))
        return np.asarray(~(block.negative & rows).any(axis=0))

    def _validated_climatology(self, target: Target) -> _Validated:
        """Predict by the mean or the mean cycle, on the scale to which the model was fitted."""
        training = self._training
        block = training.transformed.with_design(climatology_design(training.block.design))
        if training.transformed is training.block:
            coef = training.climatology_coef
        else:
            coef = least_squares(block, training.rows)["coef"]
        return _Validated(
            predicted=predicted_at(coef, climatology_design(target.design)),
            held_out=held_out(block, least_squares, training.rows, self._plan.inner_folds),
        )

    def _of_season(
        self, season: int, target: Target, model: _Validated, climatology: _Validated
    ) -> Predictive:
        training = self._training
        new_rows = target.seasons == season
        past_rows = training.in_season(season).any(axis=1)
        if training.transformed is training.block:
            observed = training.observed(season)
        else:
            observed = training.sample(training.transformed.values, season)
        roots = Roots.choose(observed, self._bounded)
        observed_roots = roots.take(observed)

        def distribution(validated: _Validated) -> StudentT:
            past = validated.held_out[past_rows]
            softening = roots.softening(observed, past)
            return StudentT.from_errors(
                roots.take_softly(validated.predicted[new_rows], softening),
                target.design.root_weights[new_rows],
                errors=observed_roots - roots.take_softly(past, softening),
                error_root_weights=training.block.design.root_weights[past_rows],
                # The mean of a root lies below the root of the mean, which the model predicts.
                biased=roots.cells,
            )

        inner = distribution(model)
        return Predictive(
            scale=ErrorScale(self._plan.transform, roots, self._bounded),
            model=inner._replace(spread=inner.spread * self._outer_to_inner_spread()),
            climatology=distribution(climatology),
        )

    def _outer_to_inner_spread(self) -> Floats:
        """Give the ratio of this fit's spread to that of the inner fits, which had fewer rows.

        It is known for least squares alone, whose error variance goes as 1 + p / (n - p - 1).
        """
        if self._plan.settings is not None or self._plan.shortlist:
            return np.ones(1)
        design = self._training.block.design
        n_parameters = len(design.columns) - design.indicators
        n_outer = self._training.rows.sum(axis=0)
        n_inner = n_outer * (1 - 1 / self._plan.inner_folds)
        outer = 1 + n_parameters / np.maximum(n_outer - n_parameters - 1, 1)
        inner = 1 + n_parameters / np.maximum(n_inner - n_parameters - 1, 1)
        return np.asarray(np.sqrt(outer / inner))


class LinearPredictor(RegressionPredictor):
    """The coefficients that `fit` gives on the training rows, and what they predict."""

    def __init__(self, training: Training, *, fit: refit.Fitter, plan: Plan) -> None:
        super().__init__(training, plan)
        self._fit = fit
        fitted = fit(training.transformed, training.rows)
        self._coef = fitted["coef"]
        self.summary = FitSummary(self._coef, fitted.get("penalty"), fitted.get("rank"))

    def linear_predictor(self, target: Target) -> Floats:
        """Give X b, on the scale to which the model was fitted."""
        return predicted_at(self._coef, target.design)

    def held_out(self) -> Floats:
        """Repeat the whole fit without each run of the training rows."""
        training = self._training
        return held_out(training.transformed, self._fit, training.rows, self._plan.inner_folds)
