"""What a fit has, whatever its estimator."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from climreg.blocks.source import Source
from climreg.core.linear.regression import FitOptions
from climreg.core.significance import t_critical
from climreg.design.hypothesis import term_positions
from climreg.design.spec import INTERCEPT, TREND
from climreg.errors import OptionError, check_choice, listing
from climreg.labelled.grid.joint_dims import Over
from climreg.labelled.inputs import Predictand, Predictors
from climreg.labelled.metadata import described
from climreg.models import table
from climreg.models.regression import estimation, predictand, prediction
from climreg.models.regression.cells import FittedCells
from climreg.models.regression.settings import FitSettings
from climreg.models.regression.state import FitState
from climreg.results.kernel import Kernel
from climreg.results.modelled import Modelled
from climreg.results.significance import significant_cells
from climreg.results.statistics import either_side, with_bounds


class Fit(Modelled[FitSettings, FitState]):
    """A model fitted in every cell of y.

    Each estimator's class adds what it has besides. `LeastSquaresFit` has joint tests, the
    analysis of variance and diagnostics.

    Attributes
    ----------
    coef, stderr, tvalue, df, pvalue : (term, ...)
        The coordinate `units` holds each coefficient's units.
    nobs, r2, r2_adj, sigma2, sigma2_ml, loglik, aic, bic, status : (...)
        `status` is a mask of `climreg.Status` bits.
    """

    settings_type = FitSettings
    state_type = FitState

    def __getitem__(self, term: str) -> xr.DataArray:
        """Give one term's coefficient, with its units as an attribute, ready to plot."""
        if term in self.dataset.data_vars and term not in self.terms:
            return self.dataset[term]
        return self._coefficient(self._term(term))

    @property
    def kind(self) -> str:
        """Every estimator's result is saved as a Fit. Its settings name the estimator."""
        return Fit.__name__

    @property
    def terms(self) -> list[str]:
        """The names of the terms."""
        return self.state.matrix.spec.names

    @property
    def slopes(self) -> list[str]:
        """The names of the terms but the intercept, unless that stands alone."""
        return [name for name in self.terms if name != INTERCEPT] or self.terms

    @property
    def holds_y(self) -> bool:
        """Whether the fit has its predictand. A loaded fit of a field has not."""
        return self.state.y is not None

    def with_y(self, y: Predictand) -> Self:
        """Give a loaded fit its predictand back. It is refused unless it gives the same fit."""
        state = replace(self.state, y=self._verified(y))
        return type(self)(self.dataset, state, self.origin)

    def conf_int(
        self,
        level: float | None = None,
        *,
        method: str = "pointwise",
        terms: str | Sequence[str] | None = None,
    ) -> xr.DataArray:
        """Give each coefficient's interval, along a dimension `bound` of "lower" and "upper".

        Parameters
        ----------
        level
            Defaults to the fit's own, 0.95 unless it was set.
        method
            "pointwise" covers each term alone. "bonferroni" covers all of `terms` at once, and
            "scheffe" every combination of them.
        terms
            By default, all of them, the intercept included.
        """
        level = self._level(level)
        check_choice("method", method, ["pointwise", "bonferroni", "scheffe"])
        places = term_positions(self.state.matrix.spec, self.terms if terms is None else terms)
        chosen = self.dataset[["coef", "stderr", "df"]].isel(term=places)
        critical = self._critical_value(chosen["df"], level, method)
        interval: xr.DataArray = chosen["coef"] + critical * self._interval_offsets(places)
        interval.attrs = described(f"{100 * level:g}% {method} confidence interval", "")
        return interval.transpose("term", "bound", ...).rename("conf_int")

    def significant(
        self,
        term: str | None = None,
        alpha: float | None = None,
        *,
        method: str = "fdr",
        over: Over = None,
    ) -> xr.DataArray:
        """Mark the cells where a term differs from zero.

        Parameters
        ----------
        term
            Needed unless the model has a trend, or one term besides the intercept.
        alpha
            Defaults to the fit's own, 0.05 unless it was set.
        method
            "fdr" holds the expected share of false marks among all marks to `alpha`, over the
            cells that have a p-value (Benjamini and Hochberg, 1995). "pointwise" tests each alone.
        over
            The dimensions that one set of tests spans. By default those of a map, so that each
            member, model, season or level is judged on its own.
        """
        pvalue = self.dataset["pvalue"].sel(term=self._term(term)).drop_vars(["term", "units"])
        return significant_cells(self, pvalue, alpha, method, over)

    def predict(
        self,
        x: Predictors | None = None,
        level: float | None = None,
        *,
        at: Any = None,
        weights: ArrayLike = 1.0,
    ) -> xr.Dataset:
        """Predict y for each row of x, in the order given.

        Parameters
        ----------
        x
            New predictors, matched by name; for a trend alone, the new times. By default, the
            rows that were fitted.
        level
            The coverage of the intervals.
        at
            The times to predict, if they are not x's own, as when a lag reaches past its end.
        weights
            The new observations' inverse error variances, on the scale of the fit's.

        Returns
        -------
        xarray.Dataset
            `mean` and its `stderr`; `lower` and `upper` for a new observation; `mean_lower` and
            `mean_upper`; and `extrapolated`.
        """
        return prediction.predict(self._cells, x, level=self._level(level), at=at, weights=weights)

    def fitted(self) -> xr.DataArray:
        """Give the model's values, cycle included, in time order; NaN where a row was not used."""
        return self._along_rows(None, "fitted")

    def residuals(self, y: Predictand | None = None) -> xr.DataArray:
        """Give y less the fitted values. A loaded field needs `y` again."""
        return self._along_rows(self._observed(y), "residuals")

    # What follows is for estimators, which call or override it.

    def tabulated(self) -> xr.Dataset:
        """Give the statistics with each coefficient's interval."""
        return with_bounds(self.dataset, self.conf_int())

    @classmethod
    def restore(cls, dataset: xr.Dataset, state: xr.Dataset) -> "Fit":
        """Give a saved fit the class of its estimator."""
        dataset = dataset.drop_vars("significant", errors="ignore")
        family = table.estimators()[FitSettings.from_attrs(dataset.attrs).estimator]
        estimator: type[Fit] = family.result_type()
        return estimator(dataset, FitState.from_arrays(state, dataset))

    def _saved_dataset(self) -> xr.Dataset:
        if not self.status.ndim:
            return self.dataset
        marks = xr.Variable.concat([self.significant(term).variable for term in self.terms], "term")
        return self.dataset.assign(significant=marks.astype(np.int8))

    @property
    def _cells(self) -> FittedCells:
        return FittedCells(self.dataset, self.state, self.settings.errors)

    def _kernel(self, options: FitOptions) -> Kernel:
        """Give the estimator's kernel."""
        raise NotImplementedError

    def _critical_value(self, df: xr.DataArray, level: float, method: str) -> xr.DataArray:
        """Give the half-width, in standard errors, of the intervals of the terms along `df`."""
        if method != "pointwise":
            level = 1 - (1 - level) / df.sizes["term"]  # Bonferroni
        critical: xr.DataArray = xr.apply_ufunc(t_critical, df, level, dask="parallelized")
        return critical

    def _interval_offsets(self, places: list[int]) -> xr.DataArray:
        """Give how far some terms' bounds lie from the estimate, at a critical value of 1."""
        return self.dataset["stderr"].isel(term=places) * either_side()

    def _refitted(self, y: Source, errors: str) -> xr.Dataset:
        """Give the statistics of the same design, for some y and some model of the errors."""
        settings = self.settings
        options = FitOptions(errors, settings.min_count, settings.bandwidth)
        values = replace(self.state, y=y).run(self._kernel(options))
        statistics = estimation.statistics(settings.predictand_units)
        return self._cells.label(values, statistics, estimation.term_coords(self.state.matrix))

    def _observed(self, y: Predictand | None) -> Source:
        """Give `y`, or else the fit's own, at the fit's rows and cells."""
        if y is not None:
            return predictand.lined_up(y, self._cells)
        if self.state.y is None:
            raise OptionError("This loaded fit does not hold its predictand. Pass y again.")
        return self.state.y

    def _verified(self, y: Predictand | None) -> Source:
        """Give y as `_observed` does, if it is the one that was fitted."""
        observed = self._observed(y)
        if y is not None:
            # Of the models of the errors, only that one changes the estimates.
            errors = "gls" if self.settings.errors == "gls" else "classical"
            predictand.check_same(self.dataset, self._refitted(observed, errors).compute())
        return observed

    def _term(self, term: str | None) -> str:
        """Check the name of a term, or find the one that goes without saying."""
        if term in self.terms:
            return str(term)
        if term is not None:
            raise OptionError(f"The fit has no term {term!r}. Its terms are {listing(self.terms)}.")
        if TREND in self.terms:
            return TREND
        if len(self.slopes) > 1:
            raise OptionError(f"Name a term. Its terms are {listing(self.terms)}.")
        return self.slopes[0]

    def _along_rows(self, y: Source | None, name: str) -> xr.DataArray:
        values = self._cells.along_rows(y)
        coords: dict[Hashable, Any] = dict(self.status.coords)
        labels = self.state.matrix.labels
        if labels is not None:
            coords[self.state.dim] = labels.rename(self.state.dim)
        attrs = described(f"{name} of {self.settings.predictand}", self.settings.predictand_units)
        return xr.DataArray(values.data, coords, values.dims, name, attrs)
