"""Giving a loaded fit its predictand back."""

import numpy as np
import pandas as pd
import xarray as xr

from climreg.blocks.source import Source
from climreg.design.columns import transformed_response
from climreg.errors import ClimregError
from climreg.labelled.align import Timeline, on_grid
from climreg.labelled.inputs import Predictand, as_predictand
from climreg.models.regression.cells import FittedCells

_TOLERANCE = 1e-6
_ROUNDING = 1e-12


def lined_up(y: Predictand, fit: FittedCells) -> Source:
    """Give y at a fit's rows and cells, put through the same functions."""
    state = fit.state
    functions = fit.spec.response
    name = fit.settings.predictand
    for function in reversed(functions):
        name = name.removeprefix(f"{function}(").removesuffix(")")
    if isinstance(y, pd.DataFrame | xr.Dataset) and name in y:
        y = y[name]
    given = as_predictand(y, state.dim if state.dim in getattr(y, "dims", ()) else None)
    given = transformed_response(given, functions, screen=True)

    fitted = state.stand_in(fit.dataset)
    positions = Timeline.of(fitted, [], time=False).pair(given)[state.matrix.used]
    if (positions < 0).any() or given.array.ndim != fitted.array.ndim:
        raise ClimregError(
            f"This y, of sizes {dict(given.array.sizes)}, lacks some of the fit's rows or "
            "dimensions. Pass the data that the fit was made from."
        )
    return on_grid(given, fitted, positions, screen=True)


def check_same(fit: xr.Dataset, refit: xr.Dataset) -> None:
    """Refuse a y whose `refit` differs from the fit."""
    # A shifted or reversed y has the same variance, and other coefficients.
    coef = fit["coef"]
    slack = _TOLERANCE * (fit["stderr"].fillna(0) + abs(coef)) + _ROUNDING * abs(coef).max()
    has_moved = (abs(refit["coef"] - coef) > slack).any()
    same_variance = np.allclose(
        refit["sigma2_ml"], fit["sigma2_ml"], rtol=_TOLERANCE, atol=0, equal_nan=True
    )
    if has_moved or not same_variance:
        raise ClimregError("This y is not the one that was fitted. Pass the same data.")
