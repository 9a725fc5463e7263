"""Checks of a fit's assumptions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from climreg.api.result import Result
from climreg.blocks.source import Source
from climreg.core.arrays import AnyArray, Floats, Scheduler
from climreg.core.cells import Cells
from climreg.core.linear import diagnostics as core
from climreg.core.linear.fitted import Fitted
from climreg.design.cycle import harmonics
from climreg.design.state import FitState
from climreg.labelled.metadata import STATUS_ATTRS, described
from climreg.labelled.time.rows import rows_of_index
from climreg.show import diagnostics_text
from climreg.show.text import Text

_HIGH_VIF = 10
_HIGH_COOK = 1
# As a multiple of the mean leverage, p / n.
_HIGH_LEVERAGE = 3
_LONG_NAMES = {
    "lag1": "lag-1 autocorrelation of the residuals",
    "durbin_watson": "Durbin-Watson statistic",
    "ljung_box": "Ljung-Box statistic",
    "breusch_pagan": "studentised Breusch-Pagan statistic",
    "jarque_bera": "Jarque-Bera statistic",
    "reset": "F of the fitted values' squares and cubes",
    "cycle": "F of two annual harmonics",
    "outlier": "largest studentised residual, in size",
    "vif": "variance inflation factor",
    "condition_number": "condition number of the centred, scaled predictors",
    "max_leverage": "largest leverage",
    "max_cooks_distance": "largest Cook's distance",
    "leverage": "leverage",
    "studentised": "externally studentised residual",
    "cooks_distance": "Cook's distance",
}


class Diagnostics(Result):
    """A check of each assumption of a fit, in every cell.

    Attributes
    ----------
    failed : (check, ...)
        Where an assumption is in doubt.
    durbin_watson, ljung_box, breusch_pagan, jarque_bera, reset, cycle, outlier : (...)
        Each has a `_pvalue` too.
    lag1, condition_number, max_leverage, max_cooks_distance : (...)
    vif : (predictor, ...)
    leverage, studentised, cooks_distance : (time, ...)
        For a series, or on request.
    """

    @property
    def verdicts(self) -> dict[str, str]:
        """Say in plain words what each check found."""
        return diagnostics_text.verdicts(self.compute().dataset)

    def _shares_in_doubt(self) -> xr.DataArray:
        """Give, for each check, the share of the checked cells that fail it."""
        return self.failed.sum(self.status.dims) / max(1, int(self.lag1.count()))

    def _summary(self, *, notes: bool) -> Text:
        return diagnostics_text.summary(self.dataset)

    def _table(self) -> xr.Dataset:
        cells = set(self.status.dims)
        return self.dataset[
            [name for name, each in self.dataset.items() if set(each.dims) == cells]
        ]


def diagnose(state: FitState, dataset: xr.Dataset, y: Source, *, per_row: bool) -> Diagnostics:
    """Run the checks on a fit and its predictand."""
    spec, left_in = state.matrix.spec, _unfitted_cycle(state)

    def job(fitted: Fitted, cells: Sequence[Cells], schedule: Scheduler) -> Mapping[str, AnyArray]:
        # A control run allows for serial correlation in the fit, and so must the checks.
        fitted = replace(fitted, errors="serial") if fitted.errors == "control" else fitted
        return core.diagnose(fitted, cells[0], left_in, per_row=per_row, schedule=schedule)

    found = state.revisit(dataset, job, [y])
    dims = {"vif": ("predictor",)} | dict.fromkeys(core.PER_ROW, (str(state.dim),))
    variables: dict[str, Any] = {}
    for name, long_name in _LONG_NAMES.items():
        if name in found:
            variables[name] = (dims.get(name, ()), found[name], described(long_name))
        if name in core.TESTS:
            variables[f"{name}_pvalue"] = (
                (),
                found[f"{name}_pvalue"],
                described(f"p of the {long_name}"),
            )
    variables["status"] = ((), dataset["status"].data, STATUS_ATTRS)
    coords: dict[str, Any] = {"predictor": np.array(spec.names[spec.intercept :], str)}
    if per_row and state.matrix.labels is not None:
        coords[str(state.dim)] = state.matrix.labels[state.matrix.used].rename(state.dim)
    checks = state.on_grid(dataset, variables, coords)
    n_terms = len(state.matrix.columns) - (spec.cycle.kind == "months")
    return Diagnostics(
        checks.assign(failed=_failed(checks, n_terms / dataset["nobs"].where(dataset["nobs"] > 0)))
    )


def _unfitted_cycle(state: FitState) -> Floats | None:
    model = state.matrix
    if model.spec.cycle.size or model.labels is None or model.labels.dtype.kind not in "MOf":
        return None
    axis = rows_of_index(model.labels[model.used]).axis
    return None if axis is None or axis.unit in ("year", "step") else harmonics(axis.times % 1, 2)


def _failed(checks: xr.Dataset, mean_leverage: xr.DataArray) -> xr.DataArray:
    alpha = checks.attrs["alpha"]
    failed = {
        # Two tests share this one's level.
        "independence": (checks["durbin_watson_pvalue"] <= alpha / 2)
        | (checks["ljung_box_pvalue"] <= alpha / 2),
        "constant variance": checks["breusch_pagan_pvalue"] <= alpha,
        "normality": checks["jarque_bera_pvalue"] <= alpha,
        "linearity": checks["reset_pvalue"] <= alpha,
        "annual cycle": checks["cycle_pvalue"] <= alpha,
        "collinearity": (checks["vif"] > _HIGH_VIF).any("predictor"),
        "leverage": checks["max_leverage"] > np.maximum(_HIGH_LEVERAGE * mean_leverage, 0.2),
        "outliers": checks["outlier_pvalue"] <= alpha,
        "influence": checks["max_cooks_distance"] > _HIGH_COOK,
    }
    stacked = xr.Variable.concat([each.variable for each in failed.values()], "check")
    return xr.DataArray(
        stacked.data, {"check": list(failed)}, stacked.dims, attrs=described("in doubt")
    )
