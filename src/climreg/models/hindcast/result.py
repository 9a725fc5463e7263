"""The result of a hindcast."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from climreg.core.arrays import Booleans
from climreg.core.hindcast.predictor import ALL_ROWS
from climreg.core.hindcast.scores import N_BINS
from climreg.design.pool import Pools
from climreg.errors import OptionError
from climreg.io.output.tables import as_frame
from climreg.labelled.grid.joint_dims import Over
from climreg.labelled.inputs import Predictors
from climreg.labelled.metadata import described
from climreg.labelled.time.rows import Rows, rows_of_index
from climreg.models.hindcast import area_scores, curves
from climreg.models.hindcast.forecasts import masked, question_coords, read_questions
from climreg.models.hindcast.planning import seasons_of
from climreg.models.hindcast.settings import HindcastSettings
from climreg.models.hindcast.state import HindcastState
from climreg.models.hindcast.statistics import (
    CATEGORY_COORDS,
    forecast_statistics,
    join_categories,
    split_categories,
)
from climreg.models.selection.candidates import with_terms_for_saving, with_terms_restored
from climreg.models.selection.new_rows import NewValues, new_design
from climreg.results.modelled import Modelled
from climreg.results.options import check_count
from climreg.results.prediction import new_weights, row_labels
from climreg.results.result import Result
from climreg.results.significance import significant_cells


class Hindcast(Modelled[HindcastSettings, HindcastState]):
    """Predictions of years that the model had not seen, and their skill.

    Attributes
    ----------
    observed, predicted, climatology : (time, ...)
        What happened, its hindcast, and the mean of that fold's training years.
    lower, upper : (time, ...)
        The interval of each hindcast, at `level`.
    probability, threshold : (time, category or tercile, ...)
        The chances of below, normal and above, and the fold's two terciles. Where those are equal,
        as in a dry season, there are no probabilities, and the cell is flagged MOSTLY_TIED.
    r, rmse, msss : (...)
        The correlation, the root mean squared error, and the share of climatology's squared error
        that is removed. `r_climatology` is the r of the folds' means alone.
    spearman, two_afc, generalised_roc, crps : (...)
        These are defined in docs/verification.md.
    rps, rpss, roc_area, reliability, coverage : (...)
        The scores of the probabilities and the intervals. `roc_area` is the mean of
        `roc_area_below` and `roc_area_above`.
    pvalue : (...)
        The test of r against red noise. With a trend in the model, `pvalue_detrended` tests what
        the predictors add to it.
    components : (...)
        For "pcr" and "cca", the modes of the model from all years.
    msss_trend, r_detrended : (...)
        The skill of a straight trend alone, and the correlation that is left without it.
    coef, frequency : (term, ...)
        The model from all years, and the share of folds that chose each term.
    """

    settings_type = HindcastSettings
    state_type = HindcastState

    @property
    def predictors(self) -> list[str]:
        """The names of the variables of x."""
        return self.state.predictors

    @property
    def canonical_r(self) -> xr.DataArray:
        """The canonical correlations of "cca", from all years. They are no measure of skill."""
        if self.settings.method != "cca":
            raise OptionError("Only method='cca' has canonical correlations.")
        values = self.state.plan.modes[ALL_ROWS].canonical_r
        modes = {"mode": 1 + np.arange(len(values))}
        return xr.DataArray(
            values, modes, "mode", "canonical_r", described("canonical correlation")
        )

    def forecast(
        self,
        x: Predictors | None = None,
        level: float | None = None,
        *,
        pool: Pools | None = None,
        at: Any = None,
        weights: ArrayLike = 1.0,
        thresholds: ArrayLike = (),
        quantiles: ArrayLike = (),
        dry: float | None = None,
        min_skill: float | None = None,
    ) -> xr.Dataset:
        """Forecast y at each row of x and `pool`, or at the times `at`, from a fit on all years.

        Parameters
        ----------
        x, level, at, weights
            As for `Fit.predict`.
        pool
            The new predictor field, which must be of the hindcasts' season and month of issue.
            Under "pcr" or "cca" it may lack 5% of its cells, and those count as no anomaly.
        thresholds, quantiles
            Values whose `exceedance` probability is wanted, and shares whose `quantile` is.
        dry, min_skill
            Blank the cells whose climatology is below `dry`, or whose `msss` is below `min_skill`.

        Returns
        -------
        xarray.Dataset
            `predicted`, `lower`, `upper`, `probability`, `climatology` and `threshold`, made as in
            each fold; `extrapolated`; and `in_sample`, for a time that the fit has seen.
            `has_skill` is that of the hindcast.
        """
        if self.settings.combined:
            raise OptionError(
                "A combination has no model of its own. Forecast with each hindcast, and pass "
                "those forecasts to combine; or use climreg hindcast --combine --forecast."
            )
        questions = read_questions(thresholds, quantiles, self.settings)
        new = NewValues(x, pool, at)
        if not new.are_given:
            raise OptionError(
                "A forecast needs the predictors' new values. Pass x or pool=, and the times as "
                "at=."
            )
        level = self._level(level)
        state = self.state
        design = new_design(state, self.dataset, self._terms_in_use(), new)
        rows = design.rows
        row_weights = np.broadcast_to(new_weights(weights, rows.size)[:, 0], rows.size)
        seasons = seasons_of(state.matrix.spec, rows.axis if rows.step else None, rows.size)
        values = state.forecast(design, row_weights, seasons, level, questions)

        dim, coords = row_labels(state, self.dataset, rows)
        if self.settings.has_probabilities:
            coords |= CATEGORY_COORDS
        coords |= question_coords(questions)
        statistics = forecast_statistics(self.settings, dim, level)
        forecast = state.label(self.dataset, values, statistics, coords)
        forecast["in_sample"] = (
            dim,
            self._seen(rows),
            described("among the times that were fitted"),
        )
        forecast["has_skill"] = self.has_skill().variable
        return masked(forecast, self.msss, dry, min_skill).assign_attrs(level=level)

    def significant(
        self, alpha: float | None = None, *, method: str = "fdr", over: Over = None
    ) -> xr.DataArray:
        """Tell where skill is significant: by the rules of `Fit.significant`."""
        return significant_cells(self, self.pvalue, alpha, method, over)

    def has_skill(self) -> xr.DataArray:
        """Tell where the hindcasts beat climatology and, if it was tested, r is significant."""
        marks: xr.DataArray = self.msss > 0
        if self.settings.replicates:
            marks = marks & self.significant()
        return marks.drop_attrs(deep=False).assign_attrs(described("the hindcasts have skill"))

    def area_scores(self) -> xr.Dataset:
        """Give the scores of all cells together, weighted by area where they have one.

        `rmse` and the skill scores pool the cells' errors; the others are means. `significant` is
        the share of the area that passes the false discovery rate, and `pvalue` the least rate at
        which any cell does: a test of the whole field.
        """
        return area_scores.over_area(self.compute().dataset, self.settings.alpha)

    def reliability_curve(self, bins: int = N_BINS) -> xr.Dataset:
        """Give the mean `probability`, the observed `frequency` and the `count` in each bin."""
        check_count("bins", bins, 1)
        return curves.reliability_curve(self._with_probabilities(), bins)

    def roc_curve(self) -> xr.Dataset:
        """Give `hit_rate` and `false_alarm_rate` by category, for each probability of `warning`."""
        return curves.roc_curve(self._with_probabilities())

    def on_pool(self, *, pool: str | None = None) -> xr.DataArray:
        """Put the coefficients from all years on the grid of the pool, or of that named."""
        state = self.state
        cells, terms = state.pool_named(pool)
        units = ""
        if not self.settings.is_transformed:
            units = state.units(self.settings.predictand_units)[terms.start]
        first = terms.start - len(state.matrix.spec.terms)
        values = state.pool_coef()[first : first + len(cells.columns)]
        dims = ("term", *self.status.dims)
        coef = xr.DataArray(
            values, self.status.coords, dims, "coef", described("coefficient", units)
        )
        return cells.on_grid(coef)

    def to_frame(self) -> pd.DataFrame:
        """Give a table with a row for each time and cell. A cell's scores repeat in its rows."""
        return as_frame(split_categories(self.compute().dataset.drop_dims("term")))

    @classmethod
    def restore(cls, dataset: xr.Dataset, state: xr.Dataset) -> Result[Any]:
        """Undo `_saved_dataset` and `_saved_state`."""
        return super().restore(join_categories(with_terms_restored(dataset)), state)

    def _saved_dataset(self) -> xr.Dataset:
        return with_terms_for_saving(split_categories(self.dataset))

    def _terms_in_use(self) -> xr.DataArray:
        """Tell which terms a forecast needs. A principal component needs every cell."""
        if self.state.compresses:
            return xr.DataArray(np.ones(len(self.state.names), np.bool_))
        return (abs(self.dataset["coef"]) > 0).any(self.status.dims)

    def _with_probabilities(self) -> xr.Dataset:
        if "probability" not in self.dataset and not self.settings.is_of_an_event:
            raise OptionError(
                "This hindcast has no probabilities. Make it without intervals=False."
            )
        return self.compute().dataset

    def _seen(self, rows: Rows) -> Booleans:
        """Tell which new rows lie at a time that the model learned from."""
        matrix = self.state.matrix
        clock = matrix.spec.clock
        unseen = np.zeros(rows.size, np.bool_)
        if clock is None or clock.unit == "step" or matrix.labels is None:
            return unseen
        fitted = rows_of_index(matrix.labels[matrix.used]).axis
        if fitted is None or rows.axis is None or not rows.timed:
            return unseen
        fitted_periods = fitted.with_step(clock.step).keys
        if not self.lazy:
            has_values = self.observed.notnull().any(self.status.dims).to_numpy()
            fitted_periods = fitted_periods[has_values]
        return np.isin(rows.axis.with_step(clock.step).keys, fitted_periods)
