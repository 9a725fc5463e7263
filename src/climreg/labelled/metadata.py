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
    return {"long_name": long_name} | ({"units": units} if units else {})


DETRENDED = "pvalue_detrended"
DETRENDED_ATTRS = described("p-value beyond a trend that is shared with the predictand")


def labelled_result(
    y: Samples,
    variables: Mapping[str, tuple[tuple[str, ...], Any, dict[str, Any]]],
    coords: Mapping[str, Any],
    attrs: Mapping[str, Any],
) -> xr.Dataset:
    """Put variables, each (leading dimensions, values, attributes), on y's grid."""
    grid = y.grid
    _refuse_taken_names(grid.dims, [*variables, *coords])
    mapping = str(y.array.attrs.get("grid_mapping", y.array.encoding.get("grid_mapping", "")))
    mapped = mapping and all(name in grid.coords for name in mapping_names(y.array.variable))
    shared = {"grid_mapping": mapping} if mapped else {}
    stacked = [name for name, index in grid.indexes.items() if index.nlevels > 1]
    inherited = {
        f"{name}_" if name in variables or name in coords else name: _fresh(coordinate)
        for name, coordinate in grid.coords.items()
        if name not in stacked
    }
    data = {
        name: xr.Variable((*leading, *grid.dims), values, own | shared)
        for name, (leading, values, own) in variables.items()
    }
    header = {"Conventions": "CF-1.10", "source": f"climreg {__version__}"}
    dataset = xr.Dataset(data, {**coords, **inherited}, header | dict(attrs))
    for dim in {grid[name].dims[0] for name in stacked}:
        dataset = dataset.assign_coords(
            xr.Coordinates.from_pandas_multiindex(grid.indexes[dim], dim)
        )
    return dataset


def _refuse_taken_names(dims: Iterable[Hashable], names: list[str]) -> None:
    for dim in dims:
        if dim in names:
            raise ClimregError(f"y has a dimension {dim!r}, which results use too. Rename it.")


def _storable(value: object) -> object:
    """NetCDF has no attribute of True, None or a dict."""
    plain = isinstance(value, str | float | int | np.number | np.ndarray | list | tuple)
    return value if plain and not isinstance(value, bool) else str(value)


def _fresh(coordinate: xr.DataArray) -> xr.Variable:
    attrs = {key: _storable(value) for key, value in coordinate.attrs.items() if key not in _STALE}
    if axis := axis_of(coordinate):
        radians = in_radians(coordinate.name, coordinate.variable)
        attrs = {"standard_name": axis} | attrs | {"units": "radian" if radians else DEGREES[axis]}
    encoding = {key: each for key, each in coordinate.encoding.items() if key == bounds.KEY}
    return xr.Variable(coordinate.dims, coordinate.data, attrs, encoding)
