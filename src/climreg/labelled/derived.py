"""Variables made from others, which remember how."""

import functools
from collections.abc import Callable, Hashable
from typing import Any

import xarray as xr

from climreg.blocks.source import Source
from climreg.blocks.split import StripFiller, per_series, per_strip
from climreg.core.arrays import Floats, Integers
from climreg.labelled.notes import PENDING, Notes, marker_note, pending_of
from climreg.labelled.samples import Samples

# These describe the values as they were stored.
_STALE = (
    "actual_range", "valid_range", "valid_min", "valid_max", "flag_values", "flag_meanings",
    "climreg_markers",
)  # fmt: skip


def from_series(
    samples: Samples,
    rows: Integers,
    function: Callable[[Floats], Floats],
    n_rows: int,
    dtype: Any,
    notes: Notes,
) -> xr.Variable:
    """Make `n_rows` new rows from some `rows` of each series, and note any undeclared markers.

    `function` turns a block (cell, row) into (cell, new row). The markers are dropped before it
    runs, since an average would hide them from later screening.
    """
    made = per_series(function, [_source(samples, rows)], samples.grid.sizes, n_rows, dtype)
    return _noted(samples, *made, notes)


def from_strips(
    samples: Samples, rows: Integers, fill: StripFiller, n_rows: int, dtype: Any, notes: Notes
) -> xr.Variable:
    """Do as `from_series`, with a function that `per_strip` takes."""
    made = per_strip(fill, _source(samples, rows), samples.grid.sizes, n_rows, dtype)
    return _noted(samples, *made, notes)


def _source(samples: Samples, rows: Integers) -> Source:
    variable = samples.array.variable.to_base_variable()
    return Source(variable, {samples.dim: rows}, screen=not samples.declares_markers)


def _noted(samples: Samples, values: Any, n_markers: Any, notes: Notes) -> xr.Variable:
    notes.counted(functools.partial(marker_note, samples.name), n_markers)
    return xr.Variable(samples.array.dims, values)


def all_coords(samples: Samples) -> dict[Hashable, Any]:
    """Give the coordinates, with that of the rows even where pandas held it."""
    coords: dict[Hashable, Any] = dict(samples.array.coords)
    if samples.dim not in coords and samples.rows.labels is not None:
        coords[samples.dim] = xr.Variable(samples.dim, samples.rows.labels)
    return coords


def with_step(data: xr.DataArray, step: str) -> str:
    """Add a step to the record of how a variable was prepared."""
    steps = [data.attrs.get("climreg_steps"), step]
    return "; ".join(text for text in steps if text)


def derived(
    samples: Samples, values: xr.Variable, coords: dict[Any, Any], step: str, notes: Notes
) -> xr.DataArray:
    """Label values that were made from `samples`, keeping its notes and its files."""
    source = samples.array
    attrs = {key: value for key, value in source.attrs.items() if key not in _STALE}
    # What is left has been screened, and an anomaly may well equal a marker.
    attrs |= {"climreg_steps": with_step(source, step), "climreg_missing": "declared"}
    if notes.lines:
        attrs["climreg_notes"] = "\n".join([*samples.notes, *notes.lines])
    result = xr.DataArray(
        values.data, coords, values.dims, name=source.name or samples.name, attrs=attrs
    )
    result.encoding = {
        key: value for key, value in source.encoding.items() if key in ("source", "grid_mapping")
    }
    if pending := pending_of(source) | notes.pending:
        result.encoding[PENDING] = pending
    return result
