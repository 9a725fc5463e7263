"""Variables made from others, which remember how."""

from collections.abc import Hashable, Sequence
from typing import Any

import xarray as xr

from climreg.core.arrays import Integers
from climreg.labelled.cells import Source
from climreg.labelled.inputs import Samples
from climreg.labelled.screening import marker_note, screened

# These describe the values as they were stored.
_STALE = ("actual_range", "valid_range", "valid_min", "valid_max", "climreg_markers")


def screened_rows(samples: Samples, rows: Integers) -> tuple[xr.Variable, list[str]]:
    """Take some rows, less any markers, which an average would hide from later screening."""
    values = Source(samples.array.variable.to_base_variable(), {samples.dim: rows}).picked()
    if samples.declares_markers:
        return values, []
    values, count = screened(values)
    return values, marker_note(samples.name, count)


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
