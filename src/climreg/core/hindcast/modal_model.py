"""The `Predictor` that regresses each cell on the variates that its whole field shares."""

from dataclasses import replace

import numpy as np

from climreg.core.arrays import Floats
from climreg.core.design import DOUBLE_PRECISION, Design
from climreg.core.hindcast.linear_model import RegressionPredictor
from climreg.core.hindcast.plan import Plan
from climreg.core.hindcast.predictor import FitSummary, Target, Training
from climreg.core.hindcast.shared_modes import ModalFit
from climreg.core.refit import least_squares, predicted_at


class ModalPredictor(RegressionPredictor):
    """Least squares on the fixed columns and the variates of the training's fold."""

    def __init__(self, training: Training, *, plan: Plan) -> None:
        super().__init__(training, plan)
        self._modes = plan.modes[training.fold]
        self._coef = self._fitted(self._modes.whole)
        coef = self._coef[: plan.n_fixed]
        if len(training.block.design.columns) > plan.n_fixed and self._modes.loadings is not None:
            coef = np.vstack([coef, self._modes.loadings @ self._coef[plan.n_fixed :]])
        self.summary = FitSummary(coef, np.full(coef.shape[1], float(self._modes.counts.of_x)))

    def linear_predictor(self, target: Target) -> Floats:
        """Give X b, on the scale to which the model was fitted."""
        return predicted_at(self._coef, self._with(self._modes.at_target, target.design))

    def held_out(self) -> Floats:
        """Predict each run of the training rows by the modes and the fit of the others."""
        training = self._training
        predictions = np.full(training.block.values.shape, np.nan)
        for fit in self._modes.inner:
            held = np.flatnonzero(self._modes.whole.trains & ~fit.trains)
            design = self._with(fit.variates, training.block.design).at_rows(held)
            predicted = predicted_at(self._fitted(fit), design)
            predictions[held] = np.where(training.rows[held], predicted, np.nan)
        return predictions

    def _with(self, variates: Floats, design: Design) -> Design:
        fixed = slice(self._plan.n_fixed)
        return replace(
            design,
            columns=np.vstack([design.columns[fixed], variates]),
            precision=np.append(design.precision[fixed], [DOUBLE_PRECISION] * len(variates)),
        )

    def _fitted(self, fit: ModalFit) -> Floats:
        """Give the coefficients (fixed column and variate, cell)."""
        block = self._training.transformed
        rows = self._training.rows & fit.trains[:, None]
        if len(fit.y_modes):
            fixed = self._with(fit.variates[:0], block.design)
            usual = predicted_at(least_squares(block.with_design(fixed), rows)["coef"], fixed)
            root_weights = fixed.root_weights[:, None]
            loadings = fit.y_modes @ np.where(rows, (block.values - usual) * root_weights, 0)
            # A gap counts as no anomaly, which would shrink the others.
            loadings *= fit.trains.sum() / np.maximum(rows.sum(axis=0), 1)
            values = np.nan_to_num(usual) + fit.y_modes.T @ loadings / root_weights
            block = replace(block, values=values)
        design = self._with(fit.variates, block.design)
        return least_squares(block.with_design(design), rows)["coef"]


def for_noise(plan: Plan, n_absent: int) -> Plan:
    """Give the plan by which noise is hindcast, to test the skill. That noise is Gaussian.

    Noise has no part in y's modes, and would be filtered away. So it is regressed on all of x's,
    or on as many as half of its rows can bear, where it lacks the first `n_absent`.
    """
    modes = dict(plan.modes)
    for place, fold in enumerate(plan.folds) if modes else ():
        n_free_rows = fold.trains[n_absent:].sum() - plan.n_fixed
        variates = modes[place].of_noise[: max(1, n_free_rows // 2)]
        whole = ModalFit(fold.trains, variates, variates[:0])
        modes[place] = modes[place]._replace(
            whole=whole, at_target=variates[:, fold.tests], loadings=None
        )
    return replace(plan, family=None, modes=modes)
