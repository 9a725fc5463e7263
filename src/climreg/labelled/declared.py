"""What the CF attributes of a dataset or an array say of its times, cells and values."""

import re
from collections.abc import Hashable

import numpy as np
import xarray as xr

from climreg.blocks.stored import is_stored
from climreg.core.arrays import AnyArray
from climreg.errors import ClimregError
from climreg.labelled.grid.bounds import with_bounds
from climreg.labelled.time.calendars import centre_stamps

_DIRECTION = re.compile(r"direction|(?<![a-z])(w?dir|dd|wd)(?![a-z])", re.IGNORECASE)
# Flags that start this near zero number the classes of a category, and are its values.
_FIRST_CLASS = 10


def as_declared(dataset: xr.Dataset) -> xr.Dataset:
    """Put the variables that describe times and cells where each array will carry them along."""
    descriptions: set[Hashable] = set()
    for name, variable in dataset.variables.items():
        descriptions.add(_area_name(variable))
        descriptions.update(mapping_names(variable))
        if "cf_role" in variable.attrs:
            descriptions.add(name)
    dataset = dataset.set_coords([name for name in dataset.data_vars if name in descriptions])
    return with_bounds(centre_stamps(dataset))


def with_declared_area(array: xr.DataArray) -> xr.DataArray:
    """Mark the coordinate that `cell_measures` names, so that it is known without the array."""
    name = _area_name(array.variable)
    if name not in array.coords or array[name].attrs.get("standard_name") == "cell_area":
        return array
    marked = array[name].variable.copy(deep=False)
    marked.attrs["standard_name"] = "cell_area"
    return array.assign_coords({name: marked})


def mapping_names(variable: xr.Variable) -> list[str]:
    """Name the grid mappings, from "crs" or from the longer form "crs: x y"."""
    text = str((variable.encoding | variable.attrs).get("grid_mapping", ""))
    return re.findall(r"(\S+?)\s*:", text) or text.split()


def flag_codes(variable: xr.Variable, *, packed: bool) -> AnyArray:
    """Give the `flag_values` of a measurement, which stand for land, cloud and the like.

    A category has none, since its flags are its values. A variable that is `packed`, with a scale
    factor, is never taken for a category.
    """
    declared = variable.attrs.get("flag_values", ())
    if isinstance(declared, str):
        flags = np.array(re.findall(r"-?[\d.]+", declared), np.float64)
    else:
        flags = np.atleast_1d(declared)
    if flags.dtype.kind not in "iuf":
        return np.empty(0)
    unitless = str(variable.attrs.get("units", "")).lower() in ("", "1", "none")
    if unitless and not packed and len(flags) > 1 and np.abs(flags).min() <= _FIRST_CLASS:
        return np.empty(0, flags.dtype)
    return np.asarray(flags[flags != 0])


def without_flags(array: xr.DataArray) -> xr.DataArray:
    """Blank the flags of an array that xarray has decoded, which leaves them in."""
    if "flag_values" not in array.attrs or array.dtype.kind not in "iuf":
        return array
    scale = array.encoding.get("scale_factor", 1)
    packed = scale != 1
    codes = flag_codes(array.variable, packed=packed)
    if not len(codes):
        return array
    # Flags in signed bytes stand for the values above 127.
    if str(array.encoding.get("_Unsigned")).lower() == "true" and codes.dtype.kind == "i":
        codes = codes.view(f"u{codes.itemsize}")
    stored = (array - array.encoding.get("add_offset", 0)) / scale
    if packed:
        stored = stored.round()
    flagged = stored.isin(codes)
    blanked = array.copy(data=array.variable.where(~flagged.variable).data)
    del blanked.attrs["flag_values"]
    return blanked


def refuse_directions(array: xr.DataArray, name: Hashable) -> None:
    """Raise for a compass direction that may pass north, where 359 and 1 are neighbours."""
    if not _is_direction(array, name):
        return
    # Values that are not in memory are not read for this, and are assumed to pass north.
    if array.chunks is None and not is_stored(array.variable):
        sample_dim = array.dims[:1]
        degrees_covered = array.max(sample_dim) - array.min(sample_dim)
        if not (degrees_covered >= 180).any():
            return
    raise ClimregError(
        f"{name} is a compass direction: an angle, which has no ordinary mean or slope, since 359 "
        "and 1 degrees are neighbours. Use its sine and cosine, or the components of the vector."
    )


def _is_direction(array: xr.DataArray, name: Hashable) -> bool:
    attrs = array.attrs
    if str(attrs.get("standard_name", "")).endswith("_direction"):
        return True
    if not re.fullmatch(r"deg(rees?)?([ _]true)?|°", str(attrs.get("units", "")).lower()):
        return False
    return bool(_DIRECTION.search(f"{name} {attrs.get('long_name', '')}"))


def _area_name(variable: xr.Variable) -> str | None:
    """Name the variable that holds this one's cell areas, from "area: areacella"."""
    measures = str((variable.encoding | variable.attrs).get("cell_measures", ""))
    named = re.search(r"area\s*:\s*(\S+)", measures)
    return named[1] if named else None
