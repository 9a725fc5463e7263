"""The result of a regression whose breaks or lags were chosen from the data."""

import functools
from collections.abc import Mapping
from typing import Any, Self

import xarray as xr

from climreg.core.linear.regression import FitOptions
from climreg.models.linear.call import LeastSquares
from climreg.models.linear.combinations import segment_trends
from climreg.models.linear.result import LeastSquaresFit
from climreg.models.regression.estimation import label_fit
from climreg.models.searched.kernel import choose_and_fit
from climreg.models.searched.state import SearchedState
from climreg.results.kernel import Kernel
from climreg.results.prepared import Prepared
from climreg.results.statistics import Statistic


class SearchedFit(LeastSquaresFit):
    """A fit by least squares in which each cell chose the time of a break, or some lags.

    The p-values and the intervals of the `searched_terms` allow for the search. Their `stderr`,
    `tvalue` and `df`, and all predictions, take the choice as known. Joint tests, ratios,
    crossings and comparisons of them are refused.

    Attributes
    ----------
    break_time, break_lower, break_upper, break_pvalue : (...)
        The time of the break, its interval, and the test of the break as a whole. With
        breaks="auto" they lie along a dimension `bend`.
    lags : (term, ...)
        With best_lags=True, the time steps by which each term leads.
    """

    state_type = SearchedState
    state: SearchedState

    @property
    def kind(self) -> str:
        """The name by which a saved file knows it."""
        return type(self).__name__

    @property
    def searched_terms(self) -> list[str]:
        """The terms whose tests allow for the search."""
        terms = self.terms
        return [terms[place] for place in self.state.searches]

    def segments(self, level: float | None = None) -> xr.Dataset:
        """Give the trend of each segment, with tests that allow for any search for the bends."""
        if "break_time" not in self.dataset or not self.state.searches:
            return super().segments(level)
        level = self._level(level)
        search = next(iter(self.state.searches.values()))
        table = segment_trends(self.cells, level, search.own_level(level))
        pvalue = xr.apply_ufunc(
            search.pvalue, table["pvalue"], dask="parallelized", keep_attrs=True
        )
        return table.assign(pvalue=pvalue)

    # What follows is for this family.

    @classmethod
    def labelled(
        cls,
        prepared: Prepared,
        job: LeastSquares,
        values: Mapping[str, Any],
        found: Mapping[str, Statistic],
        **of_search: Any,
    ) -> Self:
        """Label a kernel's values. `found` describes the choices; `of_search` joins the state."""
        dataset, state = label_fit(prepared, values, job.settings, found)
        return cls(dataset, SearchedState.extending(state, **of_search), job.origin)

    @classmethod
    def restore(cls, dataset: xr.Dataset, state: xr.Dataset) -> "SearchedFit":
        """Undo `_saved_dataset` and `_saved_state`."""
        dataset = dataset.drop_vars("significant", errors="ignore")
        return cls(dataset, SearchedState.from_arrays(state, dataset))

    def _kernel(self, options: FitOptions) -> Kernel:
        return functools.partial(choose_and_fit, super()._kernel(options), self.state.candidates)

    def _critical_value(self, df: xr.DataArray, level: float, method: str) -> xr.DataArray:
        names = df["term"].to_numpy().tolist()
        if method == "scheffe":
            self.refuse_searched("Scheffe's intervals", names)
            return super()._critical_value(df, level, method)
        if method == "bonferroni":
            level = 1 - (1 - level) / len(names)
        by_term = []
        for place, name in enumerate(names):
            search = self.state.searches.get(self.terms.index(name))
            own_level = level if search is None else search.own_level(level)
            by_term.append(super()._critical_value(df.isel(term=[place]), own_level, "pointwise"))
        return xr.concat(by_term, "term")
