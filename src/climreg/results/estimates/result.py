"""The base of results that have an estimate and a t test for each of some terms."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

from climreg.core.significance import t_critical
from climreg.design.spec import INTERCEPT, TREND
from climreg.errors import OptionError, check_choice, listing
from climreg.labelled.grid.joint_dims import Over
from climreg.labelled.metadata import described
from climreg.results.result import AnySettings, Result
from climreg.results.significance import significant_cells
from climreg.results.statistics import Statistic, either_side, of_term, with_bounds

_TERM = ("term",)
TERM_STATISTICS = {
    "coef": Statistic("coefficient", units="", along=_TERM),
    "stderr": Statistic("standard error", units="", along=_TERM),
    "tvalue": Statistic("t statistic", along=_TERM),
    "df": Statistic("degrees of freedom", along=_TERM),
    "pvalue": Statistic("two-sided p-value", along=_TERM),
}


class Estimates(Result[AnySettings]):
    """A result with `coef`, `stderr`, `tvalue`, `df` and `pvalue` along a dimension `term`."""

    def __getitem__(self, term: str) -> xr.DataArray:
        """Give one term's coefficient, with its units as an attribute, ready to plot."""
        if term in self.dataset.data_vars and term not in self.terms:
            return self.dataset[term]
        return of_term(self.dataset["coef"], self._term(term), self.settings.predictand)

    @property
    def terms(self) -> list[str]:
        """The names of the terms."""
        return list(self.dataset.variables["term"].to_numpy().tolist())

    @property
    def slopes(self) -> list[str]:
        """The names of the terms but the intercept, unless that stands alone."""
        return [name for name in self.terms if name != INTERCEPT] or self.terms

    @property
    def searched_terms(self) -> list[str]:
        """The terms whose tests allow for a search, such as that for a lag."""
        return []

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
        places = self._places(self.terms if terms is None else terms)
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

    # What follows is for families, which call or override it.

    def tabulated(self) -> xr.Dataset:
        """Give the statistics with each coefficient's interval."""
        return with_bounds(self.dataset, self.conf_int())

    def refuse_searched(self, request: str, terms: Sequence[str] | None = None) -> None:
        """Raise if a request, which knows of no search, involves a term that was searched for."""
        searched = [name for name in self.searched_terms if terms is None or name in terms]
        if searched:
            raise OptionError(
                f"{request} would not allow for the search behind {listing(searched)}, and would "
                "be too confident. It is offered only for lags and breaks that were known "
                "beforehand."
            )

    @classmethod
    def restore(cls, dataset: xr.Dataset, state: xr.Dataset) -> "Estimates[Any]":
        """Undo `_saved_dataset`."""
        return cls(dataset.drop_vars("significant", errors="ignore"))

    def _saved_dataset(self) -> xr.Dataset:
        if not self.status.ndim:
            return self.dataset
        marks = xr.Variable.concat([self.significant(term).variable for term in self.terms], "term")
        return self.dataset.assign(significant=marks.astype(np.int8))

    def _critical_value(self, df: xr.DataArray, level: float, method: str) -> xr.DataArray:
        """Give the half-width, in standard errors, of the intervals of the terms along `df`."""
        if method != "pointwise":
            level = 1 - (1 - level) / df.sizes["term"]  # Bonferroni
        critical: xr.DataArray = xr.apply_ufunc(t_critical, df, level, dask="parallelized")
        return critical

    def _interval_offsets(self, places: list[int]) -> xr.DataArray:
        """Give how far some terms' bounds lie from the estimate, at a critical value of 1."""
        return self.dataset["stderr"].isel(term=places) * either_side()

    def _places(self, terms: str | Sequence[str]) -> list[int]:
        """Give the positions of some terms."""
        names = [terms] if isinstance(terms, str) else terms
        return [self.terms.index(self._term(name)) for name in names]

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
