"""The result of a regression by least squares."""

import functools
from collections.abc import Sequence

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from climreg.core.linear.error_models import ERROR_MODELS
from climreg.core.linear.fitted import Fitted
from climreg.core.linear.hypotheses import variance_interval
from climreg.core.linear.regression import TERM_STATISTICS, FitOptions
from climreg.core.significance import scheffe_critical
from climreg.design.hypothesis import Constraints, read_hypothesis
from climreg.errors import OptionError
from climreg.labelled.inputs import Predictand
from climreg.models.diagnostics.call import diagnose
from climreg.models.diagnostics.result import Diagnostics
from climreg.models.linear import anova
from climreg.models.linear.control import notes_on_noise
from climreg.models.linear.importance import importance
from climreg.models.linear.kernel import fit_least_squares
from climreg.models.linear.region import Region
from climreg.models.regression import notes
from climreg.models.regression.result import Fit
from climreg.results import shared_trend
from climreg.results.kernel import Arrays, Kernel, Work
from climreg.results.statistics import Statistic


class LeastSquaresFit(Fit):
    """A linear model fitted by least squares in every cell of y. `Fit` lists its variables."""

    def sigma2_interval(self, level: float | None = None) -> xr.DataArray:
        """Give the interval of the error variance, along a dimension `bound`."""
        level = self._level(level)
        if self.settings.errors in ("hac", "hc3"):
            raise OptionError("hac and hc3 errors have no one variance. Use serial or classical.")
        values = self._cells.revisit(functools.partial(_variance_interval, level))
        statistic = Statistic(
            f"{100 * level:g}% interval of the error variance",
            units=self.sigma2.attrs.get("units", ""),
            along=("bound",),
        )
        labelled = self._cells.label(values, {"interval": statistic}, {"bound": ["lower", "upper"]})
        return labelled["interval"].rename("sigma2_interval")

    def test(self, constraints: Constraints | None = None, value: ArrayLike = 0.0) -> xr.Dataset:
        """Test a linear hypothesis L b = `value`.

        Parameters
        ----------
        constraints
            Terms that are all zero, as in ["mei", "aod"]; equations, as in "a = b, c = 1"; a dict
            of weights; or the matrix L, with a column for each term. By default, every term but
            the intercept.
        value
            The right-hand side: one number, or one for each constraint.

        Returns
        -------
        xarray.Dataset
            `sum_sq`, `fvalue`, `df_num`, `df` and `pvalue`.
        """
        spec = self.state.matrix.spec
        if constraints is None:
            constraints = list(spec.slope_groups)
        elif isinstance(constraints, tuple) and len(constraints) == 2 and np.ndim(constraints[0]):
            constraints, value = constraints
        return anova.f_test(self._cells, read_hypothesis(spec, constraints, value))

    def anova(self, other: Fit | None = None, *, kind: str = "marginal") -> xr.Dataset:
        """Give the analysis of variance, or compare this fit with a nested `other`.

        The dimension `source` has each term (a category or polynomial is one), "regression",
        "residual" and "total", all measured beyond the intercept and the cycle. The variables are
        `sum_sq`, `df_num`, `mean_sq`, `fvalue`, `df` and `pvalue`.

        `kind="marginal"` tests each term after all that do not contain it (type II), and
        "sequential" after those before it (type I).
        """
        if other is None:
            return anova.anova(self._cells, kind)
        if not isinstance(other, Fit):
            raise OptionError(
                f"anova compares two fits, not {other!r}. Use kind= for the kind, and test for "
                "terms."
            )
        if not isinstance(other, LeastSquaresFit):
            raise OptionError("anova compares sums of squares. Make both fits by least squares.")
        smaller, larger = sorted([self, other], key=lambda fit: len(fit.terms))
        return anova.compare_nested(larger._cells, smaller._cells)

    def region(
        self, terms: str | Sequence[str] | None = None, level: float | None = None
    ) -> Region:
        """Give the joint confidence ellipsoid of some terms; by default, all but the intercept."""
        if terms is None:
            terms = list(self.state.matrix.spec.slope_groups) or self.terms
        return Region(self._cells, terms, self._level(level))

    def standardised(self) -> xr.DataArray:
        """Give each slope in standard deviations of y for one of its predictor, less any cycle."""
        return importance(self._cells, "product")["standardised"]

    def r2_shares(self, method: str = "shapley") -> xr.DataArray:
        """Split R2 among the terms, along a dimension `source`.

        "shapley" averages what a term adds over every order of entry. "product" is its
        standardised coefficient times its correlation with y, and may be negative.
        """
        return importance(self._cells, method)["share"]

    def diagnostics(
        self, y: Predictand | None = None, *, per_row: bool | None = None
    ) -> Diagnostics:
        """Check each assumption of the model. A loaded field needs `y` again.

        `per_row` adds each row's leverage, studentised residual and Cook's distance. A series gets
        them by default.
        """
        if per_row is None:
            per_row = not self.status.ndim
        checks = diagnose(self._cells, self._verified(y), per_row=per_row)
        return Diagnostics(checks, self.origin.then("diagnostics"))

    def compare_errors(self, y: Predictand | None = None) -> xr.Dataset:
        """Refit under every model of the errors, along a dimension `errors`."""
        observed = self._verified(y)
        refits = [self._refitted(observed, errors)[[*TERM_STATISTICS]] for errors in ERROR_MODELS]
        index = xr.Variable("errors", list(ERROR_MODELS))
        table = xr.concat(refits, index, data_vars="all", coords="minimal", compat="override")
        for name in ("errors", "errors_reason"):
            del table.attrs[name]
        return table.transpose("term", "errors", ...)

    def _kernel(self, options: FitOptions) -> Kernel:
        return functools.partial(fit_least_squares, options=options)

    def _critical_value(self, df: xr.DataArray, level: float, method: str) -> xr.DataArray:
        if method != "scheffe":
            return super()._critical_value(df, level, method)
        critical: xr.DataArray = xr.apply_ufunc(
            scheffe_critical, df, df.sizes["term"], level, dask="parallelized"
        )
        return critical

    def _notes_on_cells(self) -> list[str]:
        cells = self._cells
        return notes.on_aliased_terms(cells) + notes.on_serial_test(cells) + notes_on_noise(cells)

    def _notes_on_statistics(self) -> list[str]:
        lines = []
        if shared_trend.shares_a_trend(self.dataset):
            lines = shared_trend.notes(shared_trend.along(self.dataset, "term"), self.settings)
        return lines + super()._notes_on_statistics()


def _variance_interval(level: float, fitted: Fitted, work: Work) -> Arrays:
    return variance_interval(fitted, level, work.schedule)
