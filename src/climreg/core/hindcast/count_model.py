"""The `Predictor` of counts and events: a Poisson or binomial regression in each fold."""

from dataclasses import replace

import numpy as np

from climreg.core import refit
from climreg.core.arrays import AnyArray, Floats, in_turn
from climreg.core.cells import Cells
from climreg.core.design import Design
from climreg.core.hindcast.plan import Plan
from climreg.core.hindcast.predictor import FitSummary, Predictive, Target, Training
from climreg.core.linear.error_models import unpack_covariance
from climreg.core.linear.regression import FitOptions
from climreg.core.scored.counts import Counts
from climreg.core.scored.engine import fit_scored
from climreg.core.scored.glm import GLM, LINKS
from climreg.core.searched.remainder import without
from climreg.core.status import Status, has_flag


class _Untransformed:
    def from_data(self, values: Floats) -> Floats:
        return values

    def to_data(self, values: Floats) -> Floats:
        return values


class _CountLaw:
    """A `Distribution` of counts at some rows."""

    def __init__(self, counts: Counts) -> None:
        self._counts = Counts(counts.mean[:, None], counts.variance[:, None], counts.trials)
        self.spread = np.sqrt(counts.variance.mean(axis=0))

    def cdf(self, values: Floats) -> Floats:
        return self._counts.cdf(values)

    def quantile(self, probabilities: Floats) -> Floats:
        return self._counts.quantile(probabilities.reshape(len(probabilities), -1))


class CountPredictor:
    """A generalised linear model of the terms that `choose` keeps, or else of all."""

    def __init__(self, training: Training, *, choose: refit.Fitter | None, plan: Plan) -> None:
        assert plan.family is not None
        block = training.block
        design = block.design
        self._glm = GLM(plan.family, LINKS[plan.family][0])
        self._trials = plan.trials
        self._series = np.where(training.rows, block.values / plan.trials, np.nan).T
        self._design = replace(design, root_weights=design.root_weights * np.sqrt(plan.trials))
        n_columns = len(design.columns)
        in_use = np.ones((n_columns, block.n_cells), np.bool_)
        if choose is not None:
            in_use[plan.n_fixed :] = (
                np.abs(choose(block, training.rows)["coef"][plan.n_fixed :]) > 0
            )

        self._coef = np.zeros((n_columns, block.n_cells))
        self._dispersion = np.ones(block.n_cells)
        self._covariances: list[tuple[AnyArray, AnyArray, Floats]] = []
        models, model_of_cell = np.unique(in_use, axis=1, return_inverse=True)
        for place, model in enumerate(models.T):
            self._fit(np.flatnonzero(model), np.flatnonzero(model_of_cell.ravel() == place))
        self.summary = FitSummary(self._coef)

    def linear_predictor(self, target: Target) -> Floats:
        """Give X b, on the scale of the link."""
        return refit.predicted_at(self._coef, target.design)

    def mean(self, target: Target) -> Floats:
        """Give the expected count, or the probability of an event."""
        return self._trials * self._glm.mean(self.linear_predictor(target))

    def distributions(self, target: Target) -> dict[int, Predictive]:
        """Give a law with the fitted dispersion, widened by the error of its mean."""
        of_one = self._glm.variance(self._glm.mean(self.linear_predictor(target)))
        # Under these links, that is also the slope of the mean along X b.
        variance = self._trials * of_one * np.maximum(self._dispersion, 1)
        variance += (self._trials * of_one) ** 2 * self._linear_variance(target.design)
        mean = self.mean(target)
        most = self._trials if self._glm.family == "binomial" else np.inf
        laws = {}
        for season in np.unique(target.seasons).tolist():
            rows = target.seasons == season
            laws[season] = Predictive(
                _Untransformed(), _CountLaw(Counts(mean[rows], variance[rows], most)), None
            )
        return laws

    def _fit(self, columns: AnyArray, cells: AnyArray) -> None:
        """Fit some cells on some columns."""
        left_out = set(range(len(self._design.columns))) - set(columns.tolist())
        design = without(self._design.at_cells(cells), left_out)
        series = self._series[cells]
        found = _fit_all_months(self._glm, series, design)
        # A fold may have no event, or be separated. Then a value near the mean is mixed into every
        # row, as much as one more row for each term would weigh, which gives a finite fit.
        count = np.count_nonzero(~np.isnan(series), axis=1, keepdims=True)
        lacks_fit = Status.SEPARATED | Status.CONSTANT | Status.NOT_CONVERGED
        stuck = np.flatnonzero(has_flag(found["status"], lacks_fit))
        if len(stuck):
            total = np.nansum(series[stuck], axis=1, keepdims=True)
            typical = (total + 0.5 / self._trials) / (count[stuck] + 1 / self._trials)
            share = len(columns) / (count[stuck] + len(columns))
            mixed = series[stuck] + share * (typical - series[stuck])
            # A constant is no error here, but the fit would flag it.
            mixed *= 1 + 1e-9 * (np.arange(mixed.shape[1]) % 2)
            again = _fit_all_months(self._glm, mixed, design.at_cells(stuck))
            for name in ("coef", "cycle_coef", "coef_covariance"):
                found[name][:, stuck] = again[name]
            found["coef_covariance"][:, stuck] /= again["used_dispersion"]
            found["used_dispersion"][stuck] = 1
        has_fit = ~np.isnan(found["coef"]).all(axis=0)
        coef = np.vstack([found["cycle_coef"], np.nan_to_num(found["coef"])])
        self._coef[np.ix_(columns, cells)] = np.where(has_fit, coef, np.nan)
        self._dispersion[cells] = found["used_dispersion"]
        self._covariances.append(
            (columns, cells, unpack_covariance(found["coef_covariance"], len(columns)))
        )

    def _linear_variance(self, design: Design) -> Floats:
        """Give the variance (row, cell) of X b."""
        variance = np.zeros((design.n_rows, self._coef.shape[1]))
        for columns, cells, covariance in self._covariances:
            rows = np.repeat(design.columns[columns].T[None], len(cells), axis=0)
            for place, column in enumerate(columns):
                if column in design.fields:
                    rows[..., place] = design.fields[column].gather(cells)
            variance[:, cells] = np.vecdot(rows @ covariance, rows).T
        return variance


def _fit_all_months(glm: GLM, series: Floats, design: Design) -> dict[str, AnyArray]:
    """Fit with no month left out, since each is to be forecast."""
    estimator = replace(glm, keeps_all_months=True)
    return fit_scored(Cells.of_series(series), design, estimator, FitOptions("quasi"), in_turn)
