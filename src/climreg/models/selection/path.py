"""The models that a selection compared."""

import math
from typing import Any

import numpy as np

from climreg.core.selection.options import PENALISED, SelectionOptions
from climreg.errors import ClimregError
from climreg.results.statistics import STATUS, Statistic

_MOST_VALUES = 10**9


def check_path_size(options: SelectionOptions, n_cells: int) -> None:
    """Refuse a path that would not fit in memory."""
    n_values = math.prod(options.path_shape) * options.starts[-1] * n_cells
    if n_values > _MOST_VALUES:
        raise ClimregError(
            f"This path would hold {n_values:,} values. Select on fewer cells, or on Dask input."
        )


def path_values(values: dict[str, Any], options: SelectionOptions) -> dict[str, Any]:
    """Bring what the core gave to one form for all methods."""
    if options.method in PENALISED:
        # A cell without a fit has NaN, which is not selected.
        return values | {"selected": (values["coef"] > 0) | (values["coef"] < 0)}
    if options.method == "subset":
        return values
    # Steps have one model each, and so no rank.
    return values | {name: values[name][:, 0] for name in ("selected", "score", "r2")}


def path_coords(options: SelectionOptions) -> dict[str, Any]:
    """Number the steps; or the sizes from 0 and the ranks from 1."""
    shape = options.path_shape
    if options.method == "subset":
        return {"size": np.arange(shape[0]), "rank": 1 + np.arange(shape[1])}
    return {"step": np.arange(shape[0])}


def path_statistics(options: SelectionOptions) -> dict[str, Statistic]:
    """Describe every array that a path may have."""
    model = tuple(path_coords(options))
    return {
        "penalty": Statistic("penalty", units="", along=model),
        "score": Statistic(f"criterion ({options.criterion})", units="", along=model),
        "score_stderr": Statistic(
            "standard error of the criterion over folds", units="", along=model
        ),
        "r2": Statistic("share explained of what the forced terms leave", along=model),
        "selected": Statistic("in the model", along=(*model, "term")),
        "coef": Statistic("coefficient", units="", along=(*model, "term")),
        "status": STATUS,
    }
