"""The result of a regression."""

from collections.abc import Hashable, Iterable
from typing import Any, Self

import numpy as np
import xarray as xr

from climreg.api import fit_summary
from climreg.api.result import Result
from climreg.core.significance import t_critical
from climreg.errors import ClimregError, OptionError, listing
from climreg.labelled.align import Timeline, on_grid
from climreg.labelled.cells import Source
from climreg.labelled.inputs import Predictand, Samples, as_predictand
from climreg.labelled.metadata import described
from climreg.labelled.recipe import INTERCEPT, TREND
from climreg.labelled.rows import Rows, rows_of_index
from climreg.labelled.state import FitState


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
        inputs: Iterable[str] = (),
    ) -> None:
        super().__init__(dataset, inputs)
        self._fit_state, self._y = state, y

    @property
    def terms(self) -> list[str]:
        """The names of the terms."""
        return self._fit_state.model.recipe.names

    def __getitem__(self, term: str) -> xr.DataArray:
        """Give one term's coefficient, with its units as an attribute, ready to plot."""
        coef = self.coef.sel(term=self._term(term))
        attrs = {key: value for key, value in coef.attrs.items() if key == "grid_mapping"}
        attrs |= described(f"{term} of {self.dataset.attrs['predictand']}", coef["units"].item())
        return (
            coef.drop_vars(["term", "units"])
            .drop_attrs(deep=False)
            .assign_attrs(attrs)
            .rename(term)
        )

    def compute(self) -> Self:
        """Run a lazy result once, and give one that is held in memory."""
        if not self.lazy:
            return self
        dataset, state = self._fit_state.compute_with(self.dataset)
        return type(self)(fit_summary.with_cell_notes(dataset, state), state, self._y, self._inputs)

    def conf_int(self, level: float | None = None) -> xr.DataArray:
        """Give each coefficient's interval, along a dimension `bound` of "lower" and "upper".

        `level` defaults to the fit's own, 0.95 unless it was set.
        """
        level = self._level(level)
        critical = xr.apply_ufunc(t_critical, self.df, level, dask="parallelized")
        side = xr.DataArray([-1, 1], coords={"bound": ["lower", "upper"]})
        interval: xr.DataArray = self.coef + critical * self.stderr * side
        interval.attrs = described(f"{100 * level:g}% confidence interval", "")
        return interval.transpose("term", "bound", ...).rename("conf_int")

    def significant(
        self, term: str | None = None, alpha: float | None = None, *, method: str = "fdr"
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
        """
        pvalue = self.pvalue.sel(term=self._term(term)).drop_vars(["term", "units"])
        return self._significant(pvalue, alpha, method)

    def fitted(self) -> xr.DataArray:
        """Give the model's values, cycle included, in time order; NaN where a row was not used."""
        return self._along_samples(self._fit_state.fitted(self.dataset), "fitted")

    def residuals(self, y: Predictand | None = None) -> xr.DataArray:
        """Give y less the fitted values. A loaded fit needs `y` again."""
        observed = self._observed(y).picked()
        return self._along_samples(-self._fit_state.fitted(self.dataset) + observed, "residuals")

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
                raise OptionError("A loaded fit does not hold its predictand. Pass y again.")
            return self._y
        model, dim = self._fit_state.model, self._fit_state.dim
        given = as_predictand(y, dim if dim in getattr(y, "dims", ()) else None)
        rows = Rows(len(model.used)) if model.labels is None else rows_of_index(model.labels)
        like = Samples("y", self.status.expand_dims({dim: rows.size}), rows)
        positions = Timeline.of(like, [], time=False).pair(given)[model.used]
        if (positions < 0).any() or given.array.ndim != like.array.ndim:
            raise ClimregError(
                f"This y, of sizes {dict(given.array.sizes)}, lacks some of the fit's rows or "
                "dimensions. Pass the data that the fit was made from."
            )
        return on_grid(given, like, positions)

    def _along_samples(self, values: xr.Variable, name: str) -> xr.DataArray:
        model, dim = self._fit_state.model, self._fit_state.dim
        if not model.used.all():
            nearest = np.maximum(np.cumsum(model.used) - 1, 0)
            values = values.isel({dim: nearest}).where(xr.Variable(dim, model.used))
        coords: dict[Hashable, Any] = dict(self.status.coords)
        if model.labels is not None:
            coords[dim] = model.labels.rename(dim)
        settings = self.dataset.attrs
        attrs = described(f"{name} of {settings['predictand']}", settings["predictand_units"])
        return xr.DataArray(values.data, coords, values.dims, name, attrs)

    def _summary(self, *, notes: bool) -> str:
        return fit_summary.summarise(self._table(), self._flag_counts(), self.notes * notes)

    def _table(self) -> xr.Dataset:
        lower, upper = (self.conf_int().isel(bound=side, drop=True) for side in (0, 1))
        return self.dataset.assign(lower=lower, upper=upper)

    def _saved(self) -> xr.Dataset:
        if not self.status.ndim:
            return self.dataset
        marks = xr.Variable.concat([self.significant(term).variable for term in self.terms], "term")
        return self.dataset.assign(significant=marks.astype(np.int8))

    def _state(self) -> xr.Dataset:
        return self._fit_state.to_dataset(self.dataset)

    @classmethod
    def _restore(cls, dataset: xr.Dataset, state: xr.Dataset) -> Self:
        dataset = dataset.drop_vars("significant", errors="ignore")
        return cls(dataset, FitState.from_dataset(state, dataset))
