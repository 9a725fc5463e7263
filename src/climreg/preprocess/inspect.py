"""What was understood of a file."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from climreg.blocks.stored import with_dim_first
from climreg.core.arrays import Booleans
from climreg.labelled.grid.places import axis_of
from climreg.labelled.notes import Notes
from climreg.labelled.samples import Samples
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.rows import Rows, rows_of_array, sample_dimension
from climreg.labelled.totals import screened_totals


class _Statistics(NamedTuple):
    """What one pass over a variable finds, with its markers dropped.

    `has_value` (row,) tells the rows at which any cell has one.
    """

    has_value: Booleans
    n_valid: int
    minimum: float
    mean: float
    maximum: float


def inspect(dataset: xr.Dataset) -> dict[str, Any]:
    """Describe a dataset as `read_dataset` gave it, less the markers that a fit would drop.

    The result is what `climreg inspect --json` prints, and `show.inspection` writes it as text.
    """
    marker_notes = Notes()
    variables = {
        str(name): _describe_variable(variable, marker_notes)
        for name, variable in dataset.data_vars.items()
    }

    notes = _notes_from_reading(dataset)
    time = None
    time_dim = sample_dimension(dataset)
    if time_dim is not None:
        rows = rows_of_array(dataset[time_dim], time_dim)
        if rows.axis is not None:
            time = _describe_time(rows.axis)
        if rows.may_be_end_stamped:
            notes.append("The time bounds are absent, and each stamp may be the end of its month.")
    notes += marker_notes.lines

    used_dims = dict.fromkeys(
        dim for variable in dataset.data_vars.values() for dim in variable.dims
    )
    other_axes = {str(dim): _describe_axis(dataset[dim]) for dim in used_dims if dim != time_dim}
    return {
        "form": dataset.attrs.get("climreg_form"),
        "rows": dataset.attrs.get("climreg_rows"),
        "time_columns": dataset.attrs.get("climreg_time_columns"),
        "time": time,
        "dimensions": other_axes,
        "variables": variables,
        "skipped": dataset.attrs.get("climreg_skipped", "").splitlines(),
        "notes": list(dict.fromkeys(notes)),
    }


def _notes_from_reading(dataset: xr.Dataset) -> list[str]:
    """Gather the problems and the notes that the reader left on each variable."""
    notes: list[str] = []
    for variable in dataset.data_vars.values():
        notes += variable.attrs.get("climreg_problem", "").splitlines()
        notes += variable.attrs.get("climreg_notes", "").splitlines()
    return notes


def _describe_time(axis: TimeAxis) -> dict[str, Any]:
    periods = np.unique(axis.keys)
    # A row is followed by a break if the period after it is absent, but for the last row of all.
    is_followed = np.isin(axis.keys_after(1), periods)
    n_breaks = int(np.count_nonzero(~is_followed)) - 1
    return {
        "span": axis.span(),
        "step": axis.frequency,
        "calendar": getattr(axis.labels, "calendar", "standard"),
        "count": len(axis),
        "repeated": len(axis) - len(periods),
        "breaks": n_breaks,
    }


def _describe_axis(coordinate: xr.DataArray) -> dict[str, Any]:
    labels = coordinate.to_numpy()
    ends = [labels[0], labels[-1]] if len(labels) else []
    return {"size": coordinate.size, "ends": ends, "kind": axis_of(coordinate)}


def _describe_variable(data: xr.DataArray, notes: Notes) -> dict[str, Any]:
    """Give a variable's metadata and kind and, if it holds numbers, their statistics."""
    facts: dict[str, Any] = {
        "columns": data.attrs.get("climreg_columns"),
        "dims": list(data.dims),
        "units": data.attrs.get("units", ""),
        "markers": data.attrs.get("climreg_markers", ""),
    }
    kind = _kind(data)
    if kind == "number":
        facts |= _describe_numbers(data, notes)
    facts["kind"] = kind
    return facts


def _kind(data: xr.DataArray) -> str:
    if data.dtype.kind in "iuf" and data.size > 0 and data.ndim > 0:
        return "number"
    if "climreg_problem" in data.attrs:
        return "unreadable"
    if data.ndim == 0:
        return "constant"
    if data.size == 0:
        return "empty"
    return "text"


def _describe_numbers(data: xr.DataArray, notes: Notes) -> dict[str, Any]:
    """Give the counts and the range of a variable's values, and the times that they span."""
    time_dim = sample_dimension(data)
    statistics = _statistics(data, time_dim or data.dims[0], notes)
    facts: dict[str, Any] = {
        "valid": statistics.n_valid,
        "missing": data.size - statistics.n_valid,
        "min": statistics.minimum,
        "mean": statistics.mean,
        "max": statistics.maximum,
    }
    if time_dim is not None:
        axis = rows_of_array(data, time_dim).axis
        if axis is not None and statistics.n_valid > 0:
            facts["span"] = axis.at(np.flatnonzero(statistics.has_value)).span()
    return facts


def _statistics(data: xr.DataArray, row_dim: Hashable, notes: Notes) -> _Statistics:
    """Read a variable in slabs along `row_dim`, giving every cell the same weight."""
    if data.dims[0] != row_dim:
        data = with_dim_first(data, row_dim)
    samples = Samples(str(data.name), data, Rows(len(data)))
    weights = xr.Variable((), 1.0).set_dims(samples.grid.sizes)
    _, totals = screened_totals(samples, weights, notes)
    has_value = totals.counts > 0
    n_valid = int(totals.counts.sum())
    if n_valid == 0:
        return _Statistics(has_value, n_valid, minimum=np.nan, mean=np.nan, maximum=np.nan)
    low, high, _, _ = totals.extremes
    with np.errstate(invalid="ignore"):
        total = np.sum(totals.means * totals.counts, where=has_value)
    return _Statistics(
        has_value, n_valid, minimum=low.min(), mean=total / n_valid, maximum=high.max()
    )
