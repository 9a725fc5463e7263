"""What a fit has, whatever its estimator."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import xarray as xr
from numpy.typing import ArrayLike

from climreg.blocks.source import Source
from climreg.core.linear.regression import FitOptions
from climreg.design.hypothesis import term_positions
from climreg.errors import NoSuchMethodError, OptionError
from climreg.labelled.inputs import Predictand, Predictors
from climreg.models import table
from climreg.models.comparison.call import compare
from climreg.models.comparison.result import Comparison
from climreg.models.ensemble.call import summarise_runs
from climreg.models.ensemble.result import Ensemble
from climreg.models.regression import contributions, estimation, predictand, prediction
from climreg.models.regression.cells import FittedCells
from climreg.models.regression.settings import LEAST_SQUARES, FitSettings
from climreg.models.regression.state import FitState
from climreg.results.estimates.result import Estimates
from climreg.results.kernel import Kernel
from climreg.results.modelled import Modelled


class Fit(Modelled[FitSettings, FitState], Estimates[FitSettings]):
    """A model fitted in every cell of y.

    `fit["trend"]` gives one coefficient, with its units. Each estimator's class adds what it has
    besides: `LeastSquaresFit` has joint tests, the analysis of variance and diagnostics.

    Attributes
    ----------
    coef, stderr : (term, ...)
        Each coefficient, and its standard error. The coordinate `units` holds their units.
    tvalue, df, pvalue : (term, ...)
        The t test of each coefficient against zero. Since df is often small, take an interval from
        `Fit.conf_int`, and not as 1.96 standard errors.
    pvalue_classical : (term,)
        For a series whose errors are not classical, the textbook test's p-value.
    pvalue_detrended : (term, ...)
        Where y shares a trend with a predictor and the model has none, that term's p-value with a
        trend added. It is NaN for other terms and cells.
    nobs : (...)
        The number of values that were fitted.
    r2, r2_adj : (...)
        The share of the variance that is explained, plain and adjusted for the number of terms.
    sigma2, sigma2_ml : (...)
        The variance of the errors, unbiased and by maximum likelihood.
    loglik, aic, bic : (...)
        The log-likelihood, and the information criteria of Akaike and Schwarz.
    """

    settings_type: ClassVar[type[FitSettings]] = FitSettings
    state_type = FitState

    def __getattr__(self, name: str) -> Any:
        try:
            return super().__getattr__(name)
        except AttributeError:
            least_squares = table.estimators()[LEAST_SQUARES].result_type()
            if isinstance(self, least_squares) or not hasattr(least_squares, name):
                raise
        raise NoSuchMethodError(self._without_method(name))

    def _without_method(self, name: str) -> str:
        """Say that this estimator lacks a method of least squares."""
        raise NotImplementedError

    @property
    def kind(self) -> str:
        """Every estimator's result is saved as a Fit. Its settings name the estimator."""
        return Fit.__name__

    @property
    def holds_y(self) -> bool:
        """Whether the fit has its predictand. A loaded fit of a field has not."""
        return self.state.y is not None

    def with_y(self, y: Predictand) -> Self:
        """Give a loaded fit its predictand back. It is refused unless it gives the same fit."""
        state = replace(self.state, y=self._verified(y))
        return type(self)(self.dataset, state, self.origin)

    def predict(
        self,
        x: Predictors | None = None,
        level: float | None = None,
        *,
        at: Any = None,
        weights: ArrayLike = 1.0,
    ) -> xr.Dataset:
        """Predict y for each row of x, in the order given.

        A row with a gap gives NaN, and so does a calendar month that a cell never had. An unseen
        category is refused. So is a predictor in other units, or one that was prepared otherwise
        than the fit's, such as JJA for DJF. A model with a trend, a cycle or a lag needs times.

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
            `mean` is the prediction, with its `stderr` and the interval from `mean_lower` to
            `mean_upper`. `lower` and `upper` bound a new observation, which under the default test
            has its own month's variance. `extrapolated` is true where a predictor is outside its
            fitted range, the row has more leverage than any fitted one, or a term is aliased.
        """
        return prediction.predict(self.cells, x, level=self._level(level), at=at, weights=weights)

    def fitted(self) -> xr.DataArray:
        """Give the model's values, cycle included, in time order; NaN where a row was not used."""
        return self.cells.dated(self.cells.along_rows(), "fitted")

    def residuals(self, y: Predictand | None = None) -> xr.DataArray:
        """Give y less the fitted values. A loaded field needs `y` again."""
        return self.cells.dated(self.cells.along_rows(self._observed(y)), "residuals")

    def contributions(self) -> xr.DataArray:
        """Give what each term adds to the fitted values, as (term, time, ...), in y's units.

        Each is taken about its own mean, and "intercept" is the level that this leaves, so they
        sum to `fitted()`. A category, a polynomial or the lags of one predictor are one term, and
        so is any "cycle".
        """
        return contributions.contributions(self.cells)

    def adjusted(
        self, remove: str | Sequence[str] | None = None, *, y: Predictand | None = None
    ) -> xr.DataArray:
        """Give y less the `contributions` of some terms. Its mean stays as it was.

        Parameters
        ----------
        remove
            The terms to take out, which may include "cycle", and "trend" with any bends. By
            default, every predictor, which leaves the trend and the noise.
        y
            The predictand, which a loaded fit of a field does not hold.
        """
        return contributions.adjusted(self.cells, remove, self._verified(y))

    def compare(self, other: "Fit", *, paired: bool | None = None) -> Comparison:
        """Test whether the slopes of two fits differ: this one's less the `other`'s.

        Two records of the same times share their weather, so the same model is fitted to their
        difference. Fits of other periods, or on other values of the predictors, are separate
        samples. One series may be compared with every cell of a field.

        Both fits need the same terms and units. They count as separate if they share no more than a
        tenth of the shorter period, and then get Welch's degrees of freedom. Two overlapping
        periods of one record are refused; fit a bend instead.

        Parameters
        ----------
        other
            The fit whose slopes are subtracted.
        paired
            Overrules that choice. Samples with no time axis are separate unless it is True.

        Returns
        -------
        Comparison
        """
        if not isinstance(other, Fit):
            raise OptionError(
                f"compare takes another fit, not a {type(other).__name__}. To test a value, use "
                "test, as in test('trend = 0.2')."
            )
        return compare(self, other, paired=paired)

    def ensemble(
        self,
        dim: Hashable | Sequence[Hashable] | None = None,
        *,
        observed: "Fit | float | None" = None,
    ) -> Ensemble:
        """Sum up the slopes of an ensemble's runs, and rank an observed one among them.

        Runs that are absent, or that lack part of the period, are left out. Where one of the
        dimensions is of models, each model counts once, however many runs it has. A run counts if
        it has 70% of the period, with its first and last tenth, and 95% of the fullest run's
        values.

        Parameters
        ----------
        dim
            The dimension of the runs, or several such as ["model", "run"]. By default, those that
            are named for models and members.
        observed
            The same fit of the observations; or a number, for a fit with one slope.

        Returns
        -------
        Ensemble
        """
        return summarise_runs(self, dim, observed)

    # What follows is for estimators, which call or override it.

    @classmethod
    def restore(cls, dataset: xr.Dataset, state: xr.Dataset) -> "Fit":
        """Give a saved fit the class of its estimator."""
        dataset = dataset.drop_vars("significant", errors="ignore")
        family = table.estimators()[FitSettings.from_attrs(dataset.attrs).estimator]
        estimator: type[Fit] = family.result_type()
        return estimator(dataset, FitState.from_arrays(state, dataset))

    @property
    def cells(self) -> FittedCells:
        """What further kernels need of the fit."""
        return FittedCells(self.dataset, self.state, self.settings.errors)

    def _kernel(self, options: FitOptions) -> Kernel:
        """Give the estimator's kernel."""
        raise NotImplementedError

    def _places(self, terms: str | Sequence[str]) -> list[int]:
        return term_positions(self.state.matrix.spec, terms)

    def _refitted(self, y: Source, errors: str) -> xr.Dataset:
        """Give the statistics of the same design, for some y and some model of the errors."""
        settings = self.settings
        options = FitOptions(errors, settings.min_count, settings.bandwidth)
        values = replace(self.state, y=y).run(self._kernel(options))
        statistics = estimation.statistics(settings.predictand_units)
        return self.cells.label(values, statistics, estimation.term_coords(self.state.matrix))

    def _observed(self, y: Predictand | None) -> Source:
        """Give `y`, or else the fit's own, at the fit's rows and cells."""
        if y is not None:
            return predictand.lined_up(y, self.cells)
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
