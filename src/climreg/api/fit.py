"""The result of a regression."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from climreg.api import fit_summary, inference
from climreg.api.diagnostics import Diagnostics, diagnose
from climreg.api.inference import Region
from climreg.api.prediction import predict
from climreg.api.result import UNKNOWN, Origin, Result
from climreg.api.solve import solve
from climreg.blocks.source import Source
from climreg.core.linear.error_models import ERROR_MODELS
from climreg.core.linear.inference import variance_interval
from climreg.core.linear.regression import TERM_STATISTICS, FitOptions
from climreg.core.significance import scheffe_critical, t_critical
from climreg.design.columns import transformed_response
from climreg.design.hypothesis import Constraints, places_of, read_hypothesis
from climreg.design.spec import INTERCEPT, TREND
from climreg.design.state import FitState
from climreg.errors import ClimregError, OptionError, check_choice, listing
from climreg.labelled.align import Timeline, on_grid
from climreg.labelled.grid.joint_dims import Over
from climreg.labelled.inputs import Predictand, Predictors, as_predictand
from climreg.labelled.metadata import described
from climreg.show import fit_text, trend_notes
from climreg.show.text import Text


class Fit(Result):
    """A linear model fitted in every cell of y.

    Attributes
    ----------
    coef, stderr, tvalue, df, pvalue : (term, ...)
        The coordinate `units` holds each coefficient's units.
    nobs, r2, r2_adj, sigma2, sigma2_ml, loglik, aic, bic, status : (...)
        `status` is a mask of `climreg.Status` bits.
    """

    def __init__(
        self,
        dataset: xr.Dataset,
        state: FitState,
        y: Source | None = None,
        origin: Origin = UNKNOWN,
    ) -> None:
        super().__init__(dataset, origin)
        self._fit_state, self._y = state, y

    @property
    def terms(self) -> list[str]:
        """The names of the terms."""
        return self._fit_state.matrix.spec.names

    @property
    def predictors(self) -> list[str]:
        """The names of the variables that `predict` needs."""
        return self._fit_state.matrix.spec.variables

    def __getitem__(self, term: str) -> xr.DataArray:
        """Give one term's coefficient, with its units as an attribute, ready to plot."""
        if term in self.dataset.data_vars and term not in self.terms:
            return self.dataset[term]
        return self._coefficient(self._term(term))

    def compute(self) -> Self:
        """Run a lazy result once, and give one that is held in memory."""
        if not self.lazy:
            return self
        dataset, state = self._fit_state.compute_with(self.dataset)
        return type(self)(fit_summary.with_cell_notes(dataset, state), state, self._y, self.origin)

    def isel(self, cells: Mapping[Hashable, int | slice]) -> Self:
        """Give the result at some of its cells, by their positions along each dimension."""
        y = self._y and self._y.isel(cells)
        return type(self)(self.dataset.isel(cells), self._fit_state.isel(cells), y, self.origin)

    @property
    def holds_y(self) -> bool:
        """Whether the fit has its predictand. A loaded fit of a field has not."""
        return self._y is not None

    def with_y(self, y: Predictand) -> Self:
        """Give a loaded fit its predictand back."""
        return type(self)(self.dataset, self._fit_state, self._verified(y), self.origin)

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
        level, spec = self._level(level), self._fit_state.matrix.spec
        check_choice("method", method, ["pointwise", "bonferroni", "scheffe"])
        places = places_of(spec, self.terms if terms is None else terms)
        table, size = self.dataset[["coef", "stderr", "df"]].isel(term=places), len(places)
        if method == "scheffe" and "method" not in self.dataset.attrs:
            critical = xr.apply_ufunc(
                scheffe_critical, table["df"], size, level, dask="parallelized"
            )
        else:
            each = level if method == "pointwise" else 1 - (1 - level) / size
            critical = xr.apply_ufunc(t_critical, table["df"], each, dask="parallelized")
        reach = table["stderr"] * xr.DataArray([-1, 1], coords={"bound": ["lower", "upper"]})
        if "skew" in self._fit_state.cells:
            reach = reach + xr.Variable(self.coef.dims, self._fit_state.cells["skew"].data[places])
        interval: xr.DataArray = table["coef"] + critical * reach
        interval.attrs = described(f"{100 * level:g}% {method} confidence interval", "")
        return interval.transpose("term", "bound", ...).rename("conf_int")

    def sigma2_interval(self, level: float | None = None) -> xr.DataArray:
        """Give the interval of the error variance, along a dimension `bound`."""
        state, level = self._least_squares("sigma2_interval"), self._level(level)
        if self.dataset.attrs["errors"] in ("hac", "hc3"):
            raise OptionError("hac and hc3 errors have no one variance. Use serial or classical.")
        found = state.revisit(
            self.dataset, lambda fitted, _, schedule: variance_interval(fitted, level, schedule)
        )
        attrs = self.sigma2.attrs | {
            "long_name": f"{100 * level:g}% interval of the error variance"
        }
        variables = {"sigma2_interval": (("bound",), found["interval"], attrs)}
        return state.on_grid(self.dataset, variables, {"bound": ["lower", "upper"]})[
            "sigma2_interval"
        ]

    def test(self, constraints: Constraints | None = None, value: ArrayLike = 0.0) -> xr.Dataset:
        """Test a linear hypothesis L b = `value`. Gives `fvalue`, `df_num`, `df` and `pvalue`.

        Parameters
        ----------
        constraints
            Terms that are all zero, as in ["mei", "aod"]; equations, as in "a = b, c = 1"; a dict
            of weights; or the matrix L, with a column for each term. By default, every term but
            the intercept.
        value
            The right-hand side: one number, or one for each constraint.
        """
        state = self._least_squares("test")
        spec = state.matrix.spec
        if isinstance(constraints, tuple) and len(constraints) == 2 and np.ndim(constraints[0]):
            constraints, value = constraints
        wanted = list(spec.slope_groups) if constraints is None else constraints
        return inference.f_test(state, self.dataset, read_hypothesis(spec, wanted, value))

    def anova(self, other: "Fit | None" = None, *, kind: str = "marginal") -> xr.Dataset:
        """Give the analysis of variance, or compare this fit with a nested `other`.

        The dimension `source` has each term (a category or polynomial is one), "regression",
        "residual" and "total", all measured beyond the intercept and the cycle. The variables are
        `sum_sq`, `df_num`, `mean_sq`, `fvalue`, `df` and `pvalue`.

        `kind="marginal"` tests each term after all that do not contain it (type II), and
        "sequential" after those before it (type I).
        """
        if other is None:
            return inference.anova(self._least_squares("anova"), self.dataset, kind)
        if not isinstance(other, Fit):
            raise OptionError(
                f"anova compares two fits, not {other!r}. Use kind= for the kind, and test for "
                "terms."
            )
        smaller, larger = sorted([self, other], key=lambda fit: len(fit.terms))
        return inference.compare_nested(
            larger._least_squares("anova"),
            larger.dataset,
            smaller._least_squares("anova"),
            smaller.dataset,
        )

    def region(
        self, terms: str | Sequence[str] | None = None, level: float | None = None
    ) -> Region:
        """Give the joint confidence ellipsoid of some terms; by default, all but the intercept."""
        state = self._least_squares("region")
        wanted = list(state.matrix.spec.slope_groups) or self.terms if terms is None else terms
        return Region(state, self.dataset, wanted, self._level(level))

    def standardised(self) -> xr.DataArray:
        """Give each slope in standard deviations of y for one of its predictor, less any cycle."""
        state = self._least_squares("standardised")
        return inference.importance(state, self.dataset, "product")["standardised"]

    def r2_shares(self, method: str = "shapley") -> xr.DataArray:
        """Split R2 among the terms, along a dimension `source`.

        "shapley" averages what a term adds over every order of entry. "product" is its
        standardised coefficient times its correlation with y, and may be negative.
        """
        return inference.importance(self._least_squares("r2_shares"), self.dataset, method)["share"]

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
        return predict(
            self._fit_state, self.dataset, x, level=self._level(level), at=at, weights=weights
        )

    def diagnostics(
        self, y: Predictand | None = None, *, per_row: bool | None = None
    ) -> Diagnostics:
        """Check each assumption of the model. A loaded field needs `y` again.

        `per_row` adds each row's leverage, studentised residual and Cook's distance. A series gets
        them by default.
        """
        per_row = not self.status.ndim if per_row is None else per_row
        checks = diagnose(
            self._least_squares("diagnostics"), self.dataset, self._verified(y), per_row=per_row
        )
        checks.origin = self.origin.then("diagnostics")
        return checks

    def compare_errors(self, y: Predictand | None = None) -> xr.Dataset:
        """Refit under every model of the errors, along a dimension `errors`."""
        self._least_squares("compare_errors")
        observed, settings = self._verified(y), self.dataset.attrs
        tables = [
            self._refitted(observed, errors)[list(TERM_STATISTICS)] for errors in ERROR_MODELS
        ]
        index = xr.Variable("errors", list(ERROR_MODELS))
        joined = xr.concat(tables, index, data_vars="all", coords="minimal", compat="override")
        joined.attrs = {
            key: value for key, value in settings.items() if not key.startswith(("errors", "notes"))
        }
        return joined.transpose("term", "errors", ...)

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
            The dimensions that one family of tests spans. By default those of a map, so that
            each member, model, season or level is judged on its own.
        """
        pvalue = self.pvalue.sel(term=self._term(term)).drop_vars(["term", "units"])
        return self._significant(pvalue, alpha, method, over)

    def fitted(self) -> xr.DataArray:
        """Give the model's values, cycle included, in time order; NaN where a row was not used."""
        return self._along_samples(None, "fitted")

    def residuals(self, y: Predictand | None = None) -> xr.DataArray:
        """Give y less the fitted values. A loaded field needs `y` again."""
        return self._along_samples(self._observed(y), "residuals")

    def _least_squares(self, method: str) -> FitState:
        if "method" in self.dataset.attrs:
            raise OptionError(f"A Theil-Sen trend has no {method}. Fit it by least squares.")
        return self._fit_state

    def _term(self, term: str | None) -> str:
        others = [name for name in self.terms if name != INTERCEPT] or self.terms
        if term is None and (TREND in others or len(others) == 1):
            return TREND if TREND in others else others[0]
        if term is None or term not in self.terms:
            wrong = "Name a term" if term is None else f"The fit has no term {term!r}"
            raise OptionError(f"{wrong}. Its terms are {listing(self.terms)}.")
        return term

    def _observed(self, y: Predictand | None) -> Source:
        """Give y at the fit's rows and cells."""
        if y is None:
            if self._y is None:
                raise OptionError("This loaded fit does not hold its predictand. Pass y again.")
            return self._y
        model, dim, name = (
            self._fit_state.matrix,
            self._fit_state.dim,
            self.dataset.attrs["predictand"],
        )
        name = re.sub(r"^(\w+\()+|\)+$", "", name) if model.spec.response else name
        y = y[name] if isinstance(y, pd.DataFrame | xr.Dataset) and name in y else y
        given = as_predictand(y, dim if dim in getattr(y, "dims", ()) else None)
        given = transformed_response(given, model.spec.response, screen=True)
        like = self._fit_state.like(self.dataset)
        positions = Timeline.of(like, [], time=False).pair(given)[model.used]
        if (positions < 0).any() or given.array.ndim != like.array.ndim:
            raise ClimregError(
                f"This y, of sizes {dict(given.array.sizes)}, lacks some of the fit's rows or "
                "dimensions. Pass the data that the fit was made from."
            )
        return on_grid(given, like, positions, screen=True)

    def _refitted(self, observed: Source, errors: str) -> xr.Dataset:
        state, settings = self._fit_state, self.dataset.attrs
        options = FitOptions(errors, settings.get("min_count"), settings.get("bandwidth"))
        like = state.like(self.dataset)
        return solve(like, observed, state.matrix, options, {**settings, "errors": errors})[0]

    def _verified(self, y: Predictand | None) -> Source:
        """Give y as `_observed` does, if it is the one that was fitted."""
        observed = self._observed(y)
        if y is not None:
            errors = "gls" if self.dataset.attrs["errors"] == "gls" else "classical"
            again = self._refitted(observed, errors).compute()
            # A shifted or reversed y has the same variance, and other coefficients.
            slack = 1e-6 * (self.stderr.fillna(0) + abs(self.coef))
            moved = (abs(again["coef"] - self.coef) > slack + 1e-12 * abs(self.coef).max()).any()
            same = np.allclose(
                again["sigma2_ml"], self.sigma2_ml, rtol=1e-6, atol=0, equal_nan=True
            )
            if moved or not same:
                raise ClimregError("This y is not the one that was fitted. Pass the same data.")
        return observed

    def _along_samples(self, y: Source | None, name: str) -> xr.DataArray:
        model, dim = self._fit_state.matrix, self._fit_state.dim
        values = self._fit_state.along_rows(self.dataset, y)
        coords: dict[Hashable, Any] = dict(self.status.coords)
        if model.labels is not None:
            coords[dim] = model.labels.rename(dim)
        settings = self.dataset.attrs
        attrs = described(f"{name} of {settings['predictand']}", settings["predictand_units"])
        return xr.DataArray(values.data, coords, values.dims, name, attrs)

    def _summary(self, *, notes: bool) -> Text:
        return fit_summary.summarise(
            self._table() if self.status.size <= fit_text.LISTED_CELLS else self.dataset,
            list(map(self.significant, self.terms)),
            self._flag_counts(),
            self.notes * notes,
        )

    def _findings(self) -> list[str]:
        return trend_notes.shared_trend(self.dataset)

    def _table(self) -> xr.Dataset:
        lower, upper = (self.conf_int().isel(bound=side, drop=True) for side in (0, 1))
        return self.dataset.assign(lower=lower.variable, upper=upper.variable)

    def _saved(self) -> xr.Dataset:
        if not self.status.ndim:
            return self.dataset
        marks = xr.Variable.concat([self.significant(term).variable for term in self.terms], "term")
        return self.dataset.assign(significant=marks.astype(np.int8))

    def _state(self) -> xr.Dataset:
        state = self._fit_state.to_dataset(self.dataset)
        if self._y and not self.status.ndim:  # one series costs little, and its report needs it
            state["y"] = (
                "climreg_used_row",
                self._y.picked().where(self._fit_state.present()).data,
            )
        return state

    @classmethod
    def _restore(cls, dataset: xr.Dataset, state: xr.Dataset) -> Self:
        dataset = dataset.drop_vars("significant", errors="ignore")
        fit_state = FitState.from_dataset(state, dataset)
        y = Source(xr.Variable(fit_state.dim, state["y"].data)) if "y" in state else None
        return cls(dataset, fit_state, y)
