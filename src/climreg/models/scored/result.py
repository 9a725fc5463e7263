"""What a fit has whose errors are not Gaussian."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from climreg.blocks.source import Source
from climreg.core.linear.regression import FitOptions
from climreg.core.scored.engine import Estimator, fit_scored
from climreg.errors import ClimregError, OptionError
from climreg.labelled.inputs import Predictand, Predictors
from climreg.labelled.metadata import described
from climreg.models.diagnostics.call import diagnose
from climreg.models.diagnostics.result import Diagnostics
from climreg.models.linear.kernel import fit_least_squares
from climreg.models.regression import estimation, notes, prediction
from climreg.models.regression.cells import FittedCells
from climreg.models.regression.result import Fit
from climreg.models.regression.settings import FitSettings
from climreg.models.regression.state import FitState
from climreg.models.scored.law import Law, along_rows, predict_cells
from climreg.results.kernel import Kernel

_SAME_FIT = 1e-6
_EFFECTS = {"percent": "change in percent for one unit", "odds ratio": "odds ratio for one unit"}


@dataclass(frozen=True, kw_only=True)
class ScoredSettings(FitSettings):
    """`method` is the family, or "quantile". The others are the options of the same names.

    `trials` is in words.
    """

    link: str | None = None
    trials: str | None = None
    quantile: float | None = None
    scale: str | None = None
    tail: str | None = None

    @property
    def model(self) -> str:
        """What the coefficients describe."""
        if self.quantile is not None:
            return f"the {self.quantile:g} quantile"
        if self.link is not None:
            return f"a {self.method} mean with the {self.link} link"
        return f"the extremes of the {self.tail} tail, with a {self.scale} scale"


class ScoredFit(Fit):
    """A fit by other means than least squares, whose default test rests on its scores."""

    settings_type: ClassVar[type[ScoredSettings]] = ScoredSettings

    def _without_method(self, name: str) -> str:
        return f"A fit of {self.settings.model} has no {name}. Least squares has."

    @property
    def settings(self) -> ScoredSettings:
        """How the fit was made."""
        return ScoredSettings.from_attrs(self.dataset.attrs)

    @property
    def kind(self) -> str:
        """The name by which a saved file knows it."""
        return type(self).__name__

    @property
    def effect_kind(self) -> Literal["percent", "odds ratio", "plain", "other"]:
        """How a slope is read. A "plain" one is in y's units."""
        return "plain"

    def effects(self, level: float | None = None) -> xr.Dataset:
        """Give each slope as people read it: `effect`, with `lower`, `upper` and `pvalue`.

        Under a log link that is the change in percent for one unit of the predictor, such as a
        decade; under a logit link, the odds ratio. Otherwise it is the coefficient itself.
        """
        slopes = self.dataset.sel(term=self.slopes)
        bounds = self.conf_int(level, terms=self.slopes)
        found = xr.Dataset({"effect": slopes["coef"], **bounds.to_dataset("bound").data_vars})
        found = found.map(self.as_effect)
        meaning = _EFFECTS.get(self.effect_kind, "coefficient")
        for name in ("effect", "lower", "upper"):
            found[name].attrs = described(
                meaning if name == "effect" else f"{name} bound of the {meaning}", ""
            )
        return found.assign(pvalue=slopes["pvalue"]).assign_attrs(alpha=self.settings.alpha)

    def predict(
        self,
        x: Predictors | None = None,
        level: float | None = None,
        *,
        at: Any = None,
        weights: ArrayLike | None = None,
    ) -> xr.Dataset:
        """Predict y as `Fit.predict` does, within the range that it can have.

        `weights` are those of the new rows, or their trials. By default they are the fit's own at
        its rows, and elsewhere their median.
        """
        if weights is None:
            own = self.state.matrix.weights
            weights = own if x is None and at is None else np.quantile(own, 0.5, method="lower")
        kernel = functools.partial(predict_cells, self.law)
        return prediction.predict(
            self.cells, x, level=self._level(level), at=at, weights=weights, kernel=kernel
        )

    def fitted(self) -> xr.DataArray:
        """Give the fitted mean, quantile or location, in y's units and in time order."""
        return self.cells.dated(self._by_law("fitted", None), "fitted")

    def residuals(self, y: Predictand | None = None) -> xr.DataArray:
        """Give y less the fitted values. A loaded field needs `y` again."""
        return self.cells.dated(self._by_law("residuals", self._observed(y)), "residuals")

    def quantile_residuals(self, y: Predictand | None = None) -> xr.DataArray:
        """Give the normal score of each value's place in its fitted law (Dunn and Smyth, 1996).

        Where the model is right they are standard normal. A count's place among the values that tie
        with it is drawn at random, from a fixed seed.
        """
        values = self._by_law("quantile residuals", self._verified(y))
        return self.cells.dated(values, "quantile_residuals").assign_attrs(units="1")

    def diagnostics(
        self, y: Predictand | None = None, *, per_row: bool | None = None
    ) -> Diagnostics:
        """Check the model as `LeastSquaresFit.diagnostics` does, on its quantile residuals."""
        if per_row is None:
            per_row = not self.status.ndim
        matrix = self.state.matrix
        scores = Source(self._by_law("quantile residuals", self._verified(y))).at_rows(
            np.flatnonzero(matrix.used)
        )
        unweighted = replace(matrix, weights=np.ones(matrix.n_rows))
        state = replace(self.state, matrix=unweighted, y=scores)
        errors = "serial" if self.settings.errors == "serial" else "classical"
        values = state.run(functools.partial(fit_least_squares, options=FitOptions(errors)))
        dataset = self.cells.label(
            values, estimation.statistics("1"), estimation.term_coords(matrix)
        )
        dataset.attrs["predictand"] = f"{self.settings.predictand}, as normal quantiles"
        dataset.attrs.pop("predictand_long_name", None)
        of_scores = FittedCells(dataset, FitState.after_run(state, values), errors)
        checks = diagnose(of_scores, scores, per_row=per_row).assign(status=self.status)
        return Diagnostics(checks, self.origin.then("diagnostics"))

    def contributions(self) -> xr.DataArray:
        """Give what each term adds, as `Fit.contributions` does, where terms add in y's units."""
        self._refuse_unless_plain()
        return super().contributions()

    def adjusted(
        self, remove: str | Sequence[str] | None = None, *, y: Predictand | None = None
    ) -> xr.DataArray:
        """Give y less some terms, as `Fit.adjusted` does, where terms add in y's units."""
        self._refuse_unless_plain()
        return super().adjusted(remove, y=y)

    # What follows is for families, which call or override it.

    def as_effect(self, coef: xr.DataArray) -> xr.DataArray:
        """Turn a slope into what `effects` gives."""
        if self.effect_kind not in _EFFECTS:
            return coef
        with np.errstate(over="ignore"):
            ratio: xr.DataArray = xr.apply_ufunc(np.exp, coef, dask="allowed")
        return 100 * (ratio - 1) if self.effect_kind == "percent" else ratio

    @classmethod
    def estimator_of(cls, settings: ScoredSettings) -> Estimator:
        """Give the estimator that some settings describe."""
        raise NotImplementedError

    @property
    def law(self) -> Law:
        """How y is spread about the fit."""
        raise NotImplementedError

    @classmethod
    def restore(cls, dataset: xr.Dataset, state: xr.Dataset) -> "ScoredFit":
        """Undo `_saved_dataset` and `_saved_state`."""
        dataset = dataset.drop_vars("significant", errors="ignore")
        restored: Any = cls.state_type.from_arrays(state, dataset)
        return cls(dataset, restored)

    def _by_law(self, what: str, y: Source | None) -> xr.Variable:
        used = self.state.matrix.used
        kernel = functools.partial(along_rows, self.law, what, used)
        values = self.cells.revisit(kernel, [] if y is None else [y], values_a_cell=len(used))
        return xr.Variable((self.state.dim, *self.state.grid.dims), values["values"])

    def _refuse_unless_plain(self) -> None:
        if self.effect_kind != "plain":
            raise OptionError(
                f"In a fit of {self.settings.model}, terms do not add up to y. Use effects or "
                "predict."
            )

    def _kernel(self, options: FitOptions) -> Kernel:
        estimator = self.estimator_of(self.settings)
        return lambda work: fit_scored(work.y, work.design, estimator, options, work.schedule)

    def _verified(self, y: Predictand | None) -> Source:
        observed = self._observed(y)
        if y is not None:
            coef = self._refitted(observed, "classical")["coef"]
            slack = _SAME_FIT * (self.dataset["stderr"].fillna(0) + abs(self.dataset["coef"]))
            if (abs(coef - self.dataset["coef"]) > slack).any():
                raise ClimregError("This y is not the one that was fitted. Pass the same data.")
        return observed

    def _critical_value(self, df: xr.DataArray, level: float, method: str) -> xr.DataArray:
        if method == "scheffe":
            raise OptionError("Scheffe's intervals are for least squares. Use 'bonferroni'.")
        return super()._critical_value(df, level, method)

    def _notes_on_cells(self) -> list[str]:
        return notes.on_aliased_terms(self.cells)
