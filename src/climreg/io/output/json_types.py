"""Results and statistics as the dicts, lists and numbers of JSON."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr


def to_json_types(value: Any) -> Any:
    """Convert to the types of JSON. NaN and infinities become None, and dates become text."""
    if isinstance(value, Mapping):
        return {str(key): to_json_types(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind == "f":
            return np.ma.masked_invalid(np.asarray(value)).tolist()
        if value.dtype.kind in "MmS":  # dates, durations and bytes
            return to_json_types(value.astype(str).tolist())
        return to_json_types(value.tolist())
    if isinstance(value, list | tuple):
        return [to_json_types(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    return str(value)


def values_as_json(values: xr.Dataset) -> Any:
    """Give plain statistics in the types of JSON: dimensions, coordinates, then each variable."""
    arranged: dict[str, Any] = {
        "dims": {name: array.dims for name, array in values.data_vars.items()},
        "coords": {name: coord.to_numpy() for name, coord in values.coords.items()},
    }
    for name, array in values.data_vars.items():
        arranged[str(name)] = array.to_numpy()
    return to_json_types(arranged)


def arranged_by_term(dataset: xr.Dataset) -> dict[str, Any]:
    """Arrange a result for `plain`: coordinates, each term's statistics, then the others."""
    without_terms = dataset.drop_dims("term", errors="ignore")
    arranged: dict[str, Any] = {
        "dims": list(dataset["status"].dims),
        "coords": {name: coord.to_numpy() for name, coord in without_terms.coords.items()},
    }
    if "term" in dataset.dims:
        per_term = {
            name: variable
            for name, variable in dataset.variables.items()
            if "term" in variable.dims and name != "term"
        }
        arranged["terms"] = {
            term: {name: variable.values[position] for name, variable in per_term.items()}
            for position, term in enumerate(dataset["term"].values)
        }
    for name, array in without_terms.data_vars.items():
        arranged[str(name)] = array.to_numpy()
    return arranged
