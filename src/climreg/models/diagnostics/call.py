"""Running the checks on a fit and its predictand."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from climreg.blocks.source import Source
from climreg.core.arrays import Floats
from climreg.core.linear import diagnostics as core
from climreg.core.linear.fitted import Fitted
from climreg.design.cycle import harmonics
from climreg.design.matrix import DesignMatrix
from climreg.labelled.metadata import described
from climreg.labelled.time.rows import rows_of_index
from climreg.models.regression.cells import FittedCells
from climreg.results.kernel import Arrays, Work
from climreg.results.statistics import STATUS, Statistic

_HIGH_VIF = 10
_HIGH_COOK = 1
# A leverage is high above this multiple of the mean, p / n, unless it is below the floor.
_HIGH_LEVERAGE = 3
_LEVERAGE_FLOOR = 0.2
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


def diagnose(fit: FittedCells, y: Source, *, per_row: bool) -> xr.Dataset:
    """Give the variables that `Diagnostics` lists."""
    matrix = fit.state.matrix
    dim = str(fit.state.dim)
    kernel = functools.partial(_check_cells, _unfitted_cycle(matrix), per_row)
    values = fit.revisit(kernel, [y])
    values["status"] = fit.dataset["status"].data

    coords: dict[str, Any] = {"predictor": np.array(fit.spec.names[fit.spec.intercept :], str)}
    if per_row and matrix.labels is not None:
        coords[dim] = matrix.labels[matrix.used].rename(dim)
    checks = fit.label(values, _statistics(dim), coords)
    nobs = fit.dataset["nobs"]
    mean_leverage = matrix.n_parameters / nobs.where(nobs > 0)
    return checks.assign(failed=_in_doubt(checks, mean_leverage, fit.settings.alpha))


def _check_cells(cycle: Floats | None, per_row: bool, fitted: Fitted, work: Work) -> Arrays:
    # A control run allows for serial correlation in the fit, and so must the checks.
    if fitted.errors == "control":
        fitted = replace(fitted, errors="serial")
    return core.diagnose(fitted, work.y, cycle, per_row=per_row, schedule=work.schedule)


def _statistics(row_dim: str) -> dict[str, Statistic]:
    along = {"vif": ("predictor",)} | dict.fromkeys(core.PER_ROW, (row_dim,))
    statistics = {}
    for name, long_name in _LONG_NAMES.items():
        statistics[name] = Statistic(long_name, along=along.get(name, ()))
        if name in core.TESTS:
            statistics[f"{name}_pvalue"] = Statistic(f"p of the {long_name}")
    return statistics | {"status": STATUS}


def _unfitted_cycle(matrix: DesignMatrix) -> Floats | None:
    """Give two annual harmonics (column, row), if the rows could hold an unfitted cycle."""
    if matrix.spec.cycle.size or matrix.labels is None or matrix.labels.dtype.kind not in "MOf":
        return None
    axis = rows_of_index(matrix.labels[matrix.used]).axis
    if axis is None or axis.unit in ("year", "step"):
        return None
    return harmonics(axis.times % 1, 2)


def _in_doubt(checks: xr.Dataset, mean_leverage: xr.DataArray, alpha: float) -> xr.DataArray:
    """Tell, along a dimension `check`, where each assumption is in doubt."""
    # Two tests share the level of this check.
    correlated = (checks["durbin_watson_pvalue"] <= alpha / 2) | (
        checks["ljung_box_pvalue"] <= alpha / 2
    )
    high_leverage = np.maximum(_HIGH_LEVERAGE * mean_leverage, _LEVERAGE_FLOOR)
    doubts = {
        "independence": correlated,
        "constant variance": checks["breusch_pagan_pvalue"] <= alpha,
        "normality": checks["jarque_bera_pvalue"] <= alpha,
        "linearity": checks["reset_pvalue"] <= alpha,
        "annual cycle": checks["cycle_pvalue"] <= alpha,
        "collinearity": (checks["vif"] > _HIGH_VIF).any("predictor"),
        "leverage": checks["max_leverage"] > high_leverage,
        "outliers": checks["outlier_pvalue"] <= alpha,
        "influence": checks["max_cooks_distance"] > _HIGH_COOK,
    }
    stacked = xr.Variable.concat([doubt.variable for doubt in doubts.values()], "check")
    return xr.DataArray(
        stacked.data, {"check": list(doubts)}, stacked.dims, attrs=described("in doubt")
    )
