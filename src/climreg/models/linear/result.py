"""The result of a regression by least squares."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from climreg.core.arrays import Floats
from climreg.core.linear.error_models import ERROR_MODELS
from climreg.core.linear.fitted import Fitted
from climreg.core.linear.hypotheses import variance_interval
from climreg.core.linear.regression import TERM_STATISTICS, FitOptions
from climreg.core.significance import scheffe_critical
from climreg.design.hypothesis import Constraints, read_combination, read_hypothesis
from climreg.errors import OptionError
from climreg.labelled.inputs import Predictand
from climreg.labelled.metadata import described
from climreg.models.diagnostics.call import diagnose
from climreg.models.diagnostics.result import Diagnostics
from climreg.models.linear import anova, combinations
from climreg.models.linear.control import notes_on_noise
from climreg.models.linear.importance import deviations, importance
from climreg.models.linear.kernel import fit_least_squares
from climreg.models.linear.region import Region
from climreg.models.regression import notes
from climreg.models.regression.result import Fit
from climreg.results import shared_trend
from climreg.results.kernel import Arrays, Kernel, Work
from climreg.results.statistics import Statistic


class LeastSquaresFit(Fit):
    """A linear model fitted by least squares in every cell of y.

    Its tests use the fit's own model of the errors. So only under classical errors is F a ratio of
    mean squares.
    """

    def sigma2_interval(self, level: float | None = None) -> xr.DataArray:
        """Give the interval of the error variance, along a dimension `bound`.

        It is not available under "hac" or "hc3" errors.
        """
        level = self._level(level)
        if self.settings.errors in ("hac", "hc3"):
            raise OptionError("hac and hc3 errors have no one variance. Use serial or classical.")
        values = self.cells.revisit(functools.partial(_variance_interval, level))
        statistic = Statistic(
            f"{100 * level:g}% interval of the error variance",
            units=self.sigma2.attrs.get("units", ""),
            along=("bound",),
        )
        labelled = self.cells.label(values, {"interval": statistic}, {"bound": ["lower", "upper"]})
        return labelled["interval"].rename("sigma2_interval")

    def test(self, constraints: Constraints | None = None, value: ArrayLike = 0.0) -> xr.Dataset:
        """Test a linear hypothesis L b = `value`.

        The name of a category or a polynomial stands for all its terms. An aliased term drops out
        of a test of terms, and makes the test of an equation NaN.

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
        hypothesis = read_hypothesis(spec, constraints, value)
        self.refuse_searched("This test", self._weighted_terms(hypothesis.matrix))
        return anova.f_test(self.cells, hypothesis)

    def anova(self, other: Fit | None = None, *, kind: str = "marginal") -> xr.Dataset:
        """Give the analysis of variance, or compare this fit with a nested `other`.

        The dimension `source` has each term (a category or polynomial is one), "regression",
        "residual" and "total", all measured beyond the intercept and the cycle. The variables are
        `sum_sq`, `df_num`, `mean_sq`, `fvalue`, `df` and `pvalue`.

        `kind="marginal"` tests each term after all that do not contain it (type II), and
        "sequential" after those before it (type I). A term inside an interaction is tested on the
        contrast that the classical test uses, whatever the errors; R's car picks another under a
        sandwich covariance.
        """
        self.refuse_searched("An analysis of variance")
        if other is None:
            return anova.anova(self.cells, kind)
        if not isinstance(other, Fit):
            raise OptionError(
                f"anova compares two fits, not {other!r}. Use kind= for the kind, and test for "
                "terms."
            )
        if not isinstance(other, LeastSquaresFit):
            raise OptionError("anova compares sums of squares. Make both fits by least squares.")
        other.refuse_searched("An analysis of variance")
        smaller, larger = sorted([self, other], key=lambda fit: len(fit.terms))
        return anova.compare_nested(larger.cells, smaller.cells)

    def region(
        self, terms: str | Sequence[str] | None = None, level: float | None = None
    ) -> Region:
        """Give the joint confidence ellipsoid of some terms; by default, all but the intercept."""
        if terms is None:
            terms = list(self.state.matrix.spec.slope_groups) or self.terms
        self.refuse_searched("A joint region", [self.terms[place] for place in self._places(terms)])
        return Region(self.cells, terms, self._level(level))

    def ratio(
        self, numerator: str | float, denominator: str | float, level: float | None = None
    ) -> xr.Dataset:
        """Give the ratio of two coefficients, with Fieller's interval.

        Parameters
        ----------
        numerator, denominator
            Each a term, a number, or a sum of those such as "-intercept / 2".

        Returns
        -------
        xarray.Dataset
            `ratio`, `lower` and `upper`. The bounds are infinite where the denominator does not
            differ from zero at this level.
        """
        spec = self.state.matrix.spec
        top = read_combination(spec, numerator)
        bottom = read_combination(spec, denominator)
        self.refuse_searched(
            "A ratio", self._weighted_terms(np.array([top.weights, bottom.weights]))
        )
        return combinations.ratio(self.cells, top, bottom, self._level(level))

    def crossing(self, value: float, level: float | None = None) -> xr.Dataset:
        """Give the `time` at which the trend line reaches a value, with `lower` and `upper`.

        After any breaks, the last segment is the line. One that was past the value from its start
        gives NaN. The time is a decimal year, and its interval
        is Fieller's, as in `ratio`.
        """
        self.refuse_searched("The time of a crossing")
        return combinations.crossing(self.cells, value, self._level(level))

    def segments(self, level: float | None = None) -> xr.Dataset:
        """Give the trend before the first bend and after each one, along a dimension `segment`.

        The variables are `coef`, `stderr`, `lower`, `upper`, `df` and `pvalue`.
        """
        level = self._level(level)
        return combinations.segment_trends(self.cells, level, level)

    def per_sd(self) -> xr.Dataset:
        """Give each slope for one standard deviation of its predictor, in y's units.

        That is the predictor's own on each cell's rows, less any cycle, and is given as `sd`. The
        other variables are `coef`, `stderr`, `lower`, `upper` and `pvalue`.
        """
        sd = deviations(self.cells)
        table = self.tabulated().sel(term=sd["term"]).drop_vars("units")
        scaled = {}
        for name in ("coef", "stderr", "lower", "upper"):
            meaning = f"{table[name].attrs['long_name']}, for one standard deviation"
            values = (table[name] * sd).drop_attrs(deep=False)
            scaled[name] = values.assign_attrs(described(meaning, self.settings.predictand_units))
        return xr.Dataset(
            scaled | {"pvalue": table["pvalue"], "sd": sd}, attrs={"alpha": self.settings.alpha}
        )

    def standardised(self) -> xr.DataArray:
        """Give each slope in standard deviations of y for one of its predictor, less any cycle.

        It is not available under "gls" errors.
        """
        return importance(self.cells, "product")["standardised"]

    def r2_shares(self, method: str = "shapley") -> xr.DataArray:
        """Split R2 among the terms, along a dimension `source`.

        "shapley" averages what a term adds over every order of entry. "product" is its
        standardised coefficient times its correlation with y, and may be negative. There may be up
        to 12 terms, and "gls" errors are refused.
        """
        return importance(self.cells, method)["share"]

    def diagnostics(
        self, y: Predictand | None = None, *, per_row: bool | None = None
    ) -> Diagnostics:
        """Check each assumption of the model. A loaded field needs `y` again.

        `per_row` adds each row's leverage, studentised residual and Cook's distance. A series gets
        them by default.
        """
        if per_row is None:
            per_row = not self.status.ndim
        checks = diagnose(self.cells, self._verified(y), per_row=per_row)
        return Diagnostics(checks, self.origin.then("diagnostics"))

    def compare_errors(self, y: Predictand | None = None) -> xr.Dataset:
        """Refit under every model of the errors, along a dimension `errors`."""
        self.refuse_searched("A table of the models of the errors")
        observed = self._verified(y)
        refits = [self._refitted(observed, errors)[[*TERM_STATISTICS]] for errors in ERROR_MODELS]
        index = xr.Variable("errors", list(ERROR_MODELS))
        table = xr.concat(refits, index, data_vars="all", coords="minimal", compat="override")
        for name in ("errors", "errors_reason"):
            del table.attrs[name]
        return table.transpose("term", "errors", ...)

    def _weighted_terms(self, matrix: Floats) -> list[str]:
        """Name the terms that have any weight in (constraint, column)."""
        has_weight = matrix[:, self.state.matrix.spec.cycle.size :].any(axis=0)
        return list(itertools.compress(self.terms, np.atleast_1d(has_weight)))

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
        cells = self.cells
        return notes.on_aliased_terms(cells) + notes.on_serial_test(cells) + notes_on_noise(cells)

    def _notes_on_statistics(self) -> list[str]:
        lines = []
        if shared_trend.shares_a_trend(self.dataset):
            lines = shared_trend.notes(shared_trend.along(self.dataset, "term"), self.settings)
        return lines + super()._notes_on_statistics()


def _variance_interval(level: float, fitted: Fitted, work: Work) -> Arrays:
    return variance_interval(fitted, level, work.schedule)
