"""What was understood of a file."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr

from climreg.blocks.stored import with_first
from climreg.labelled.grid.places import axis_of
from climreg.labelled.notes import Notes
from climreg.labelled.samples import Samples
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.rows import Rows, rows_of_array, sample_dimension
from climreg.labelled.totals import screened_totals


def inspect(dataset: xr.Dataset) -> dict[str, Any]:
    """Describe a dataset as `read_dataset` gave it, less the markers that a fit would drop."""
    counted = Notes()
    variables = {str(name): _variable(each, counted) for name, each in dataset.data_vars.items()}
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
        "notes": list(dict.fromkeys(notes + counted.lines)),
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


def _variable(data: xr.DataArray, notes: Notes) -> dict[str, Any]:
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
    facts |= _statistics(data, dim or data.dims[0], notes)
    present, axis = facts.pop("present"), None if dim is None else rows_of_array(data, dim).axis
    if axis is not None and present.any():
        facts["span"] = axis.at(np.flatnonzero(present)).span()
    return facts | {"kind": "number"}


def _statistics(data: xr.DataArray, dim: Hashable, notes: Notes) -> dict[str, Any]:
    data = data if data.dims[0] == dim else with_first(data, dim)
    samples = Samples(str(data.name), data, Rows(len(data)))
    weights = xr.Variable((), 1.0).set_dims(samples.grid.sizes)
    _, totals = screened_totals(samples, weights, notes)
    assert totals is not None
    count = int(totals.counts.sum())
    low, high, _, _ = totals.extremes
    with np.errstate(invalid="ignore"):
        total = np.sum(totals.means * totals.counts, where=totals.counts > 0)
    return {
        "present": totals.counts > 0,
        "valid": count,
        "missing": data.size - count,
        "min": low.min() if count else np.nan,
        "mean": total / count if count else np.nan,
        "max": high.max() if count else np.nan,
    }
