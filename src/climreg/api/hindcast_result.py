"""The result of a hindcast."""

from collections.abc import Hashable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from climreg.api import verification
from climreg.api.forecaster import CATEGORY_COORDS, Forecaster, issued_variables
from climreg.api.hindcast_options import seasons_of
from climreg.api.prediction import new_weights, row_labels
from climreg.api.result import MOST_NAMED, UNKNOWN, Origin, Result
from climreg.api.select_options import check_count
from climreg.api.selection_prediction import new_design
from climreg.core.hindcast.scores import N_BINS
from climreg.design.pool import Pools
from climreg.design.state import FitState
from climreg.errors import OptionError
from climreg.io.output.tables import as_frame
from climreg.labelled.grid.joint_dims import Over
from climreg.labelled.inputs import Predictors
from climreg.labelled.metadata import described
from climreg.labelled.time.rows import Rows, rows_of_index
from climreg.show import hindcast_text
from climreg.show.text import Text

_SPLIT = {"probability": "category", "threshold": "tercile"}


class Hindcast(Result):
    """Predictions of years that the model had not seen, and their skill.

    Attributes
    ----------
    predicted, observed, lower, upper, climatology : (time, ...)
    probability, threshold : (time, category or tercile, ...)
    r, rmse, msss, rpss, roc_area, reliability, coverage, pvalue, nobs, status : (...)
        Skill is measured against each fold's own climatology.
    msss_trend, r_detrended : (...)
        The skill of a straight trend alone, and the correlation that is left without it.
    coef, frequency : (term, ...)
        The model from all years, and the share of folds that chose each term.
    """

    def __init__(
        self,
        dataset: xr.Dataset,
        state: FitState,
        forecaster: Forecaster,
        origin: Origin = UNKNOWN,
    ) -> None:
        super().__init__(dataset, origin)
        self._fit_state, self._forecaster = state, forecaster

    @property
    def predictors(self) -> list[str]:
        """The names of the variables of x."""
        return self._forecaster.candidates.predictors

    def compute(self) -> Self:
        """Run a lazy result once, and give one that is held in memory."""
        if not self.lazy:
            return self
        dataset, state = self._fit_state.compute_with(self.dataset)
        return type(self)(state.with_marker_note(dataset), state, self._forecaster, self.origin)

    def isel(self, cells: Mapping[Hashable, int | slice]) -> Self:
        """Give the result at some of its cells, by their positions along each dimension."""
        forecaster = Forecaster(self._forecaster.candidates.isel(cells), self._forecaster.plan)
        return type(self)(
            self.dataset.isel(cells), self._fit_state.isel(cells), forecaster, self.origin
        )

    def forecast(
        self,
        x: Predictors | None = None,
        level: float | None = None,
        *,
        pool: Pools | None = None,
        at: Any = None,
        weights: ArrayLike = 1.0,
    ) -> xr.Dataset:
        """Forecast y at each row of x and `pool`, or at the times `at`, from a fit on all years.

        Returns
        -------
        xarray.Dataset
            `predicted`, `lower`, `upper`, `probability`, `climatology` and `threshold`, made as in
            each fold; `extrapolated`; and `in_sample`, for a time that the fit has seen.
        """
        if x is None and pool is None and at is None:
            raise OptionError(
                "A forecast needs the predictors' new values. Pass x or pool=, and the times as "
                "at=."
            )
        level, state, candidates = self._level(level), self._fit_state, self._forecaster.candidates
        wanted = (abs(self.coef) > 0).any(self.status.dims)
        if self._forecaster.compresses:
            wanted = xr.DataArray(np.ones(len(candidates.names), np.bool_))
        rows, columns, fields = new_design(
            state, candidates.pools, self.dataset, wanted, x, pool, at
        )
        found = self._forecaster.forecast(
            columns,
            fields,
            np.broadcast_to(new_weights(weights, rows.size)[:, 0], rows.size),
            seasons_of(state.matrix.spec, rows.axis if rows.step else None, rows.size),
            level,
        )
        dim, coords = row_labels(state, self.dataset, rows)
        variables = issued_variables(found, dim, self.dataset.attrs | {"level": level})
        issued = state.on_grid(
            self.dataset, variables, coords | (CATEGORY_COORDS if "lower" in found else {})
        )
        issued["in_sample"] = (dim, self._seen(rows), described("among the times that were fitted"))
        return issued.assign_attrs(level=level)

    def significant(
        self, alpha: float | None = None, *, method: str = "fdr", over: Over = None
    ) -> xr.DataArray:
        """Tell where skill is significant: by the rules of `Fit.significant`."""
        return self._significant(self.pvalue, alpha, method, over)

    def area_scores(self) -> xr.Dataset:
        """Give the scores of all cells together, weighted by area where they have one.

        `rmse` and the skill scores pool the cells' errors; the others are means. `significant` is
        the share of the area that passes the false discovery rate, and `pvalue` the least rate at
        which any cell does: a test of the whole field.
        """
        return verification.area_scores(self.compute().dataset)

    def reliability_curve(self, bins: int = N_BINS) -> xr.Dataset:
        """Give the mean `probability`, the observed `frequency` and the `count` in each bin."""
        check_count("bins", bins, 1)
        return verification.reliability_curve(self._with_probabilities(), bins)

    def roc_curve(self) -> xr.Dataset:
        """Give `hit_rate` and `false_alarm_rate` by category, for each probability of `warning`."""
        return verification.roc_curve(self._with_probabilities())

    def on_pool(self, *, pool: str | None = None) -> xr.DataArray:
        """Put the coefficients from all years on the grid of the pool, or of that named."""
        candidates, settings = self._forecaster.candidates, self.dataset.attrs
        cells, places = candidates.pool_named(pool)
        units = candidates.units(settings["predictand_units"])[places.start]
        attrs = described("coefficient", units * (settings["transform"] in ("auto", "none")))
        first = places.start - len(candidates.model.spec.terms)
        coef = self._forecaster.pool_coef()[first : first + len(cells.columns)]
        dims = ("term", *self.status.dims)
        return cells.on_grid(xr.DataArray(coef, self.status.coords, dims, "coef", attrs))

    def to_frame(self) -> pd.DataFrame:
        """Give a table with a row for each time and cell. A cell's scores repeat in its rows."""
        return as_frame(by_column(self.compute().dataset.drop_dims("term")))

    def _with_probabilities(self) -> xr.Dataset:
        if "probability" not in self.dataset:
            raise OptionError(
                "This hindcast has no probabilities. Make it without intervals=False."
            )
        return self.compute().dataset

    def _seen(self, rows: Rows) -> np.typing.NDArray[np.bool_]:
        model, clock = self._fit_state.matrix, self._fit_state.matrix.spec.clock
        if not (
            clock and clock.unit != "step" and rows.timed and rows.axis and model.labels is not None
        ):
            return np.zeros(rows.size, np.bool_)
        old = rows_of_index(model.labels[model.used]).axis
        assert old is not None
        new_keys, old_keys = (each.with_step(clock.step).keys for each in (rows.axis, old))
        if not self.lazy:
            old_keys = old_keys[self.observed.notnull().any(self.status.dims).to_numpy()]
        return np.isin(new_keys, old_keys)

    def _summary(self, *, notes: bool) -> Text:
        weights, by_area = self._fitted_weights()
        return hindcast_text.describe(
            self.dataset,
            self.area_scores(),
            weights,
            self._flag_counts(),
            self.notes * notes,
            by_area=by_area,
        )

    def _saved(self) -> xr.Dataset:
        dataset = by_column(self.dataset)
        return dataset.rename(term="candidate") if dataset.sizes["term"] > MOST_NAMED else dataset

    def _state(self) -> xr.Dataset:
        parts = [self._fit_state.to_dataset(self.dataset), self._forecaster.to_dataset()]
        return xr.merge(parts, combine_attrs="no_conflicts")

    @classmethod
    def _restore(cls, dataset: xr.Dataset, state: xr.Dataset) -> Self:
        dataset = dataset if "term" in dataset.dims else dataset.rename(candidate="term")
        fit_state = FitState.from_dataset(state, dataset)
        for name, dim in _SPLIT.items() if "lower" in dataset else ():
            parts = [f"{name}_{label}" for label in CATEGORY_COORDS[dim]]
            joined = xr.Variable.concat([dataset[each].variable for each in parts], dim)
            joined.attrs["long_name"] = joined.attrs["long_name"].rpartition(": ")[0]
            dataset = dataset.drop_vars(parts).assign({name: joined.transpose(fit_state.dim, ...)})
            dataset = dataset.assign_coords({dim: CATEGORY_COORDS[dim]})
        return cls(
            dataset, fit_state, Forecaster.from_dataset(state, fit_state, dataset["observed"])
        )


def by_column(dataset: xr.Dataset) -> xr.Dataset:
    """Give each category's probability and each tercile a variable, for tables and for CDO."""
    variables = {}
    for name, each in dataset.data_vars.items():
        if (dim := _SPLIT.get(str(name))) is None:
            variables[name] = each
            continue
        for label in CATEGORY_COORDS[dim]:
            meaning = f"{each.attrs['long_name']}: {label}"
            variables[f"{name}_{label}"] = each.sel({dim: label}, drop=True).assign_attrs(
                long_name=meaning
            )
    return xr.Dataset(variables, attrs=dataset.attrs)
