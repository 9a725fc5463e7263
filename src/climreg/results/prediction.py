"""What the predictions of all families share: the new rows' weights and labels."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from climreg.core.arrays import Floats
from climreg.errors import OptionError
from climreg.labelled.time.rows import Rows
from climreg.results.settings import Settings
from climreg.results.state import State
from climreg.results.statistics import Statistic


def new_weights(weights: ArrayLike, n_rows: int) -> Floats:
    """Give the weights of new rows as a column: one for all, or one for each."""
    column = np.asarray(weights, np.float64).reshape(-1, 1)
    if len(column) not in (1, n_rows) or not (column > 0).all():
        raise OptionError("weights= takes one number above zero, or one for each new row.")
    return column


def fitted_row_labels(state: State) -> tuple[str, dict[str, Any]]:
    """Give the dimension of the rows that were used, and any coordinate along it."""
    matrix = state.matrix
    dim = str(state.dim)
    if matrix.labels is None:
        return dim, {}
    return dim, {dim: _coordinate(state, dim, matrix.labels[matrix.used])}


def row_labels(state: State, dataset: xr.Dataset, rows: Rows | None) -> tuple[str, dict[str, Any]]:
    """Give the dimension of new `rows`, or else of those used, and any coordinate along it."""
    if rows is None:
        return fitted_row_labels(state)
    dim = str(state.dim) if rows.timed or "sample" in dataset.dims else "sample"
    if rows.labels is None:
        return dim, {}
    return dim, {dim: _coordinate(state, dim, rows.labels)}


def _coordinate(state: State, dim: str, labels: pd.Index) -> pd.Index | xr.Variable:
    """Label rows. Years also tell the first and last month of y's season, from 1 in January."""
    season = state.matrix.spec.season
    if not season or labels.dtype.kind not in "iu":
        return labels.rename(dim)
    months = np.array([season[-1] - len(season) + 1, season[-1]], np.int32)
    return xr.Variable(dim, labels.to_numpy(), {"climreg_months": months})


def mean_and_bounds(settings: Settings, dim: str, level: float) -> dict[str, Statistic]:
    """Describe a predicted `mean`, and `lower` and `upper` for a new observation."""
    units = settings.predictand_units
    share = f"{100 * level:g}%"
    return {
        "mean": Statistic(f"predicted {settings.predictand}", units, (dim,)),
        "lower": Statistic(f"lower {share} bound for a new observation", units, (dim,)),
        "upper": Statistic(f"upper {share} bound for a new observation", units, (dim,)),
    }
