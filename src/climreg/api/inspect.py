"""What was understood of a file."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr

from climreg.core.arrays import spans
from climreg.labelled.grids import axis_of
from climreg.labelled.rows import rows_of_array, sample_dimension
from climreg.labelled.time import TimeAxis

_SLAB_VALUES = 1 << 22


def inspect(dataset: xr.Dataset) -> dict[str, Any]:
    """Describe a dataset as `read_dataset` gave it, reading each value once."""
    variables = {str(name): _variable(each) for name, each in dataset.data_vars.items()}
    notes = [
        note
        for each in dataset.data_vars.values()
        for key in ("climreg_problem", "climreg_notes")
        for note in each.attrs.get(key, "").splitlines()
    ]
    dim = sample_dimension(dataset)
    rows = None if dim is None else rows_of_array(dataset[dim], dim)
    axis = rows and rows.axis
    if rows and rows.may_be_end_stamped:
        notes.append("The time bounds are absent, and each stamp may be the end of its month.")
    others = dict.fromkeys(d for each in dataset.data_vars.values() for d in each.dims if d != dim)
    facts = {key: dataset.attrs.get(f"climreg_{key}") for key in ("form", "rows", "time_columns")}
    return facts | {
        "time": axis and _time(axis),
        "dimensions": {str(name): _extent(dataset[name]) for name in others},
        "variables": variables,
        "skipped": dataset.attrs.get("climreg_skipped", "").splitlines(),
        "notes": list(dict.fromkeys(notes)),
    }


def _time(axis: TimeAxis) -> dict[str, Any]:
    keys = np.unique(axis.keys)
    return {
        "span": axis.span(),
        "step": axis.frequency,
        "calendar": getattr(axis.labels, "calendar", "standard"),
        "count": len(axis),
        "repeated": len(axis) - len(keys),
        "breaks": int(np.count_nonzero(~np.isin(axis.keys_after(1), keys))) - 1,
    }


def _extent(coordinate: xr.DataArray) -> dict[str, Any]:
    ends = [*coordinate.to_numpy()[:1], *coordinate.to_numpy()[-1:]]
    return {"size": coordinate.size, "ends": ends, "kind": axis_of(coordinate)}


def _variable(data: xr.DataArray) -> dict[str, Any]:
    dim = sample_dimension(data)
    facts: dict[str, Any] = {
        "columns": data.attrs.get("climreg_columns"),
        "dims": list(data.dims),
        "units": data.attrs.get("units", ""),
        "markers": data.attrs.get("climreg_markers", ""),
    }
    if data.dtype.kind not in "iuf" or not data.size or not data.ndim:
        return facts | {
            "kind": "unreadable"
            if "climreg_problem" in data.attrs
            else "text"
            if data.ndim
            else "constant"
        }
    facts |= _statistics(data, dim or data.dims[0])
    present, axis = facts.pop("present"), None if dim is None else rows_of_array(data, dim).axis
    if axis is not None and present.any():
        facts["span"] = axis.at(np.flatnonzero(present)).span()
    return facts | {"kind": "number"}


def _statistics(data: xr.DataArray, dim: Hashable) -> dict[str, Any]:
    size, count, total, low, high = data.sizes[dim], 0, 0.0, np.nan, np.nan
    present = np.zeros(size, np.bool_)
    for span in spans(size, max(1, _SLAB_VALUES * size // data.size)):
        values = data.variable.isel({dim: span}).transpose(dim, ...).to_numpy()
        known = ~np.isnan(values)
        present[span] = known.reshape(len(known), -1).any(axis=1)
        count += int(np.count_nonzero(known))
        with np.errstate(invalid="ignore"):
            total += values.sum(dtype=np.float64, where=known)
        low, high = (
            np.fmin(low, np.fmin.reduce(values, None)),
            np.fmax(high, np.fmax.reduce(values, None)),
        )
    mean = total / count if count else np.nan
    return {
        "present": present,
        "valid": count,
        "missing": data.size - count,
        "min": low,
        "mean": mean,
        "max": high,
    }
