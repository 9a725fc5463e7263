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
    variables = dataset.variables
    described: set[Hashable] = {name for each in variables.values() for name in _describing(each)}
    described |= {name for name, each in variables.items() if "cf_role" in each.attrs}
    dataset = dataset.set_coords([name for name in dataset.data_vars if name in described])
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
    """Give the `flag_values` of a measurement, which stand for land, cloud and the like."""
    given = variable.attrs.get("flag_values", ())
    words = re.findall(r"-?[\d.]+", given) if isinstance(given, str) else None
    flags = np.atleast_1d(given if words is None else np.array(words, np.float64))
    if flags.dtype.kind not in "iuf":
        return np.empty(0)
    unitless = str(variable.attrs.get("units", "")).lower() in ("", "1", "none")
    if unitless and not packed and len(flags) > 1 and np.abs(flags).min() <= _FIRST_CLASS:
        return flags[:0]
    return np.asarray(flags[flags != 0])


def without_flags(array: xr.DataArray) -> xr.DataArray:
    """Blank the flags of an array that xarray has decoded, which leaves them in."""
    if "flag_values" not in array.attrs or array.dtype.kind not in "iuf":
        return array
    scale = array.encoding.get("scale_factor", 1)
    codes = flag_codes(array.variable, packed=scale != 1)
    if not len(codes):
        return array
    # Flags in signed bytes stand for the values above 127.
    if str(array.encoding.get("_Unsigned")).lower() == "true" and codes.dtype.kind == "i":
        codes = codes.view(f"u{codes.itemsize}")
    stored = (array - array.encoding.get("add_offset", 0)) / scale
    flagged = stored.round().isin(codes) if scale != 1 else stored.isin(codes)
    blanked = array.copy(data=array.variable.where(~flagged.variable).data)
    del blanked.attrs["flag_values"]
    return blanked


def refuse_directions(array: xr.DataArray, name: Hashable) -> None:
    """Raise for a compass direction that may pass north, where 359 and 1 are neighbours."""
    attrs = array.attrs
    in_degrees = re.fullmatch(r"deg(rees?)?([ _]true)?|°", str(attrs.get("units", "")).lower())
    named = in_degrees and _DIRECTION.search(f"{name} {attrs.get('long_name', '')}")
    if not (named or str(attrs.get("standard_name", "")).endswith("_direction")):
        return
    at_hand = array.chunks is None and not is_stored(array.variable)
    if at_hand and not (array.max(array.dims[:1]) - array.min(array.dims[:1]) >= 180).any():
        return
    raise ClimregError(
        f"{name} is a compass direction: an angle, which has no ordinary mean or slope, since 359 "
        "and 1 degrees are neighbours. Use its sine and cosine, or the components of the vector."
    )


def _describing(variable: xr.Variable) -> list[str | None]:
    return [_area_name(variable), *mapping_names(variable)]


def _area_name(variable: xr.Variable) -> str | None:
    measures = str((variable.encoding | variable.attrs).get("cell_measures", ""))
    named = re.search(r"area\s*:\s*(\S+)", measures)
    return named[1] if named else None
