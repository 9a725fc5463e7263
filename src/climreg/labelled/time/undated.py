"""Rows without a time, which are dropped and counted."""

from collections.abc import Hashable

import numpy as np
import xarray as xr

from climreg.errors import plural
from climreg.labelled.notes import Labelled
from climreg.labelled.time.calendars import is_encoded_time


def without_undated(data: Labelled, dim: Hashable, name: object) -> Labelled:
    """Drop the rows whose date is missing, unless all are. `name` is for the note."""
    time = data.variables.get(dim) if isinstance(data, xr.Dataset) else data.coords.get(dim)
    if time is None or not (time.dtype.kind == "M" or is_encoded_time(time)):
        return data
    is_undated = time.isnull().to_numpy()
    for key in time.attrs.keys() & {"_FillValue", "missing_value"}:
        is_undated = is_undated | np.isin(time.to_numpy(), time.attrs[key])
    count = int(is_undated.sum())
    if count in (0, len(is_undated)):
        return data
    dated = data.isel({dim: np.flatnonzero(~is_undated)})
    note = f"{name} has {count:,} {plural('row', count)} without a time, left out."
    _add_note(dated, note)
    if isinstance(dated, xr.Dataset):
        for array in dated.data_vars.values():
            if dim in array.dims:
                _add_note(array, note)
    return dated


def _add_note(data: xr.DataArray | xr.Dataset, note: str) -> None:
    lines = [*data.attrs.get("climreg_notes", "").splitlines(), note]
    data.attrs = data.attrs | {"climreg_notes": "\n".join(lines)}
