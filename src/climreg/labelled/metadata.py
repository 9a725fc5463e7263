"""Labels and CF metadata for results."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from climreg._version import __version__
from climreg.core.status import Status
from climreg.errors import ClimregError
from climreg.labelled.declared import mapping_names
from climreg.labelled.grid import bounds
from climreg.labelled.grid.places import DEGREES, axis_of, in_radians
from climreg.labelled.samples import Samples

# These describe variables, or ranges of values, that a result does not have.
_STALE = ("bounds", "climatology", "actual_range", "coordinates", "_FillValue", "missing_value")

STATUS_ATTRS = {
    "long_name": "what is wrong with the cell, or 0",
    "flag_masks": np.array([flag.value for flag in Status], np.int16),
    "flag_meanings": " ".join(str(flag.name).lower() for flag in Status),
}


def described(long_name: str, units: str = "1") -> dict[str, Any]:
    """Give a variable's attributes. Units that are not known are left out."""
    attrs = {"long_name": long_name}
    if units:
        attrs["units"] = units
    return attrs


def labelled_result(
    y: Samples,
    variables: Mapping[str, tuple[tuple[str, ...], Any, dict[str, Any]]],
    coords: Mapping[str, Any],
    attrs: Mapping[str, Any],
) -> xr.Dataset:
    """Put variables, each (leading dimensions, values, attributes), on y's grid.

    `coords` label the leading dimensions. A coordinate of y whose name the result uses for
    something else is kept with an underscore after it.
    """
    grid = y.grid
    taken_names = [*variables, *coords]
    _refuse_taken_names(grid.dims, taken_names)
    # The levels of a MultiIndex cannot be copied one by one, so they are added at the end.
    stacked = [name for name, index in grid.indexes.items() if index.nlevels > 1]
    inherited = {}
    for name, coordinate in grid.coords.items():
        if name not in stacked:
            new_name = f"{name}_" if name in taken_names else name
            inherited[new_name] = _for_result(coordinate)
    mapping_attrs = _grid_mapping_attrs(y)
    data = {
        name: xr.Variable((*leading_dims, *grid.dims), values, variable_attrs | mapping_attrs)
        for name, (leading_dims, values, variable_attrs) in variables.items()
    }
    header = {"Conventions": "CF-1.10", "source": f"climreg {__version__}"}
    dataset = xr.Dataset(data, {**coords, **inherited}, header | dict(attrs))
    for dim in {grid[name].dims[0] for name in stacked}:
        levels = xr.Coordinates.from_pandas_multiindex(grid.indexes[dim], dim)
        dataset = dataset.assign_coords(levels)
    return dataset


def _grid_mapping_attrs(y: Samples) -> dict[str, str]:
    """Refer to y's grid mapping, if its grid still has the variables that this names."""
    mapping = str(y.array.attrs.get("grid_mapping", y.array.encoding.get("grid_mapping", "")))
    if mapping and all(name in y.grid.coords for name in mapping_names(y.array.variable)):
        return {"grid_mapping": mapping}
    return {}


def _refuse_taken_names(dims: Iterable[Hashable], names: list[str]) -> None:
    for dim in dims:
        if dim in names:
            raise ClimregError(f"y has a dimension {dim!r}, which results use too. Rename it.")


def _storable(value: object) -> object:
    """Write as text what NetCDF cannot hold in an attribute, such as True, None or a dict."""
    plain = isinstance(value, str | float | int | np.number | np.ndarray | list | tuple)
    if plain and not isinstance(value, bool):
        return value
    return str(value)


def _for_result(coordinate: xr.DataArray) -> xr.Variable:
    """Copy a coordinate of y, with only the metadata that are true of a result too."""
    attrs = {key: _storable(value) for key, value in coordinate.attrs.items() if key not in _STALE}
    if axis := axis_of(coordinate):
        attrs = {"standard_name": axis} | attrs | {"units": DEGREES[axis]}
        if in_radians(coordinate.name, coordinate.variable):
            attrs["units"] = "radian"
    encoding = {key: value for key, value in coordinate.encoding.items() if key == bounds.KEY}
    return xr.Variable(coordinate.dims, coordinate.data, attrs, encoding)
