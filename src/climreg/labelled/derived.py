"""Variables made from others, which remember how."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import xarray as xr

from climreg.core.arrays import Floats, Integers
from climreg.labelled.cells import per_series
from climreg.labelled.inputs import Samples
from climreg.labelled.screening import marker_note
from climreg.labelled.source import Source

# These describe the values as they were stored.
_STALE = ("actual_range", "valid_range", "valid_min", "valid_max", "climreg_markers")


def from_series(
    samples: Samples, rows: Integers, function: Callable[[Floats], Floats], n_rows: int, dtype: Any
) -> tuple[xr.Variable, list[str]]:
    """Make new rows from some rows of each series, (cell, row), and note any markers.

    Those are dropped first, since an average would hide them from later screening.
    """
    variable = samples.array.variable
    source = Source(variable.to_base_variable(), {samples.dim: rows}, not samples.declares_markers)
    values, count = per_series(function, [source], samples.grid.sizes, n_rows, dtype)
    return xr.Variable(variable.dims, values), marker_note(samples.name, count)


def all_coords(samples: Samples) -> dict[Hashable, Any]:
    """Give the coordinates, with that of the rows even where pandas held it."""
    coords: dict[Hashable, Any] = dict(samples.array.coords)
    if samples.dim not in coords and samples.rows.labels is not None:
        coords[samples.dim] = xr.Variable(samples.dim, samples.rows.labels)
    return coords


def with_step(data: xr.DataArray, step: str) -> str:
    """Add a step to the record of how a variable was prepared."""
    return "; ".join(filter(None, [data.attrs.get("climreg_steps"), step]))


def derived(
    samples: Samples, values: xr.Variable, coords: dict[Any, Any], step: str, notes: Sequence[str]
) -> xr.DataArray:
    """Label values that were made from `samples`, keeping its notes and its files."""
    source = samples.array
    attrs = {key: value for key, value in source.attrs.items() if key not in _STALE}
    # What is left has been screened, and an anomaly may well equal a marker.
    attrs |= {"climreg_steps": with_step(source, step), "climreg_missing": "declared"}
    attrs |= {"climreg_notes": "\n".join([*samples.notes, *notes])} if notes else {}
    result = xr.DataArray(values.data, coords, values.dims, source.name or samples.name, attrs)
    result.encoding = {k: v for k, v in source.encoding.items() if k in ("source", "grid_mapping")}
    return result
