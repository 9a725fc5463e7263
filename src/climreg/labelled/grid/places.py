"""Where a cell lies: its latitude and longitude, in true degrees."""

import re
from collections.abc import Hashable
from typing import Any, Literal

import numpy as np
import xarray as xr

from climreg.core.arrays import AnyArray

Axis = Literal["latitude", "longitude"]
AXES: tuple[Axis, Axis] = ("latitude", "longitude")
DEGREES = {"latitude": "degrees_north", "longitude": "degrees_east"}

_NAMES = {
    "latitude": re.compile(r"(nav_|geo|[tuxc])?lat(s|_0|cell)?|latitude"),
    "longitude": re.compile(r"(nav_|geo|[tuxc])?long?(s|_0|cell)?|longitude"),
}
_COMPASS = {"latitude": ("north", "n"), "longitude": ("east", "e")}


def axis_of(coordinate: xr.DataArray) -> Axis | None:
    """Tell whether a coordinate is a latitude or a longitude, by its metadata or else its name."""
    return axis_named(coordinate.name, coordinate.variable)


def axis_named(name: object, variable: xr.Variable) -> Axis | None:
    """Tell whether a variable of this name is a latitude or a longitude, as `axis_of` does."""
    standard_name = str(variable.attrs.get("standard_name", ""))
    if variable.dtype.kind not in "iuf" or standard_name.startswith(("grid_", "projection_")):
        return None
    units = str(variable.attrs.get("units", "")).lower()
    direction = units.removeprefix("degrees").removeprefix("degree").strip("_ ")
    for axis in AXES:
        if standard_name == axis or (units.startswith("degree") and direction in _COMPASS[axis]):
            return axis
    return next((axis for axis in AXES if _NAMES[axis].fullmatch(str(name).lower())), None)


def find_axis(data: xr.DataArray | xr.Dataset, axis: Axis) -> xr.DataArray | None:
    """Give the true latitude or longitude in degrees, with any number of dimensions."""
    variables = data.coords.variables
    names = [name for name, variable in variables.items() if axis_named(name, variable) == axis]
    if not names:
        return _unrotated(data, axis)
    coordinate = data.coords[max(names, key=lambda name: variables[name].ndim)]
    if not in_radians(coordinate.name, coordinate.variable):
        return coordinate
    degrees = coordinate.copy(data=np.degrees(coordinate.to_numpy()))
    return degrees.assign_attrs(units=DEGREES[axis])


def place_dims(data: xr.DataArray | xr.Dataset) -> set[Hashable]:
    """Give the dimensions along which the latitude or the longitude varies."""
    coordinates = [find_axis(data, axis) for axis in AXES]
    return {dim for coordinate in coordinates if coordinate is not None for dim in coordinate.dims}


def in_radians(name: object, variable: xr.Variable) -> bool:
    """Tell whether angles are in radians, which MPAS does not always declare."""
    units = str(variable.attrs.get("units", "")).lower()
    return units.startswith("rad") or (not units and str(name).lower().endswith("cell"))


def rotated_axis(data: xr.DataArray | xr.Dataset, axis: Axis) -> xr.DataArray | None:
    """Give the latitude or longitude of a grid whose pole has been moved."""
    for name, variable in data.coords.variables.items():
        if variable.attrs.get("standard_name") == f"grid_{axis}":
            return data.coords[name]
    return None


def grid_mapping_with(data: xr.DataArray | xr.Dataset, attribute: str) -> dict[str, Any]:
    """Give the attributes of the first coordinate that has this one, or {} if none has."""
    for variable in data.coords.variables.values():
        if attribute in variable.attrs:
            return dict(variable.attrs)
    return {}


def wrapped(degrees: AnyArray) -> AnyArray:
    """Bring angles to the range from -180 to 180."""
    return np.asarray((degrees + 180) % 360 - 180)


def on_sphere(latitude: AnyArray, longitude: AnyArray) -> AnyArray:
    """Turn degrees into unit vectors (x, y, z), along a new last axis."""
    north = np.radians(latitude, dtype=np.float64)
    east = np.radians(longitude, dtype=np.float64)
    x = np.cos(north) * np.cos(east)
    y = np.cos(north) * np.sin(east)
    z = np.sin(north)
    return np.stack(np.broadcast_arrays(x, y, z), axis=-1)


def _unrotated(data: xr.DataArray | xr.Dataset, axis: Axis) -> xr.DataArray | None:
    """Work a rotated grid's true coordinate out from its pole, as the CF conventions define it."""
    pole = grid_mapping_with(data, "grid_north_pole_latitude")
    latitude = rotated_axis(data, "latitude")
    longitude = rotated_axis(data, "longitude")
    if not pole or latitude is None or longitude is None:
        return None
    latitude, longitude = xr.broadcast(latitude, longitude)
    turn = float(pole.get("north_pole_grid_longitude", 0))
    x, y, z = np.moveaxis(on_sphere(latitude.to_numpy(), longitude.to_numpy() - turn), -1, 0)
    tilt = np.radians(90 - float(pole["grid_north_pole_latitude"]))
    if axis == "latitude":
        degrees = np.degrees(np.arcsin(np.clip(np.sin(tilt) * x + np.cos(tilt) * z, -1, 1)))
    else:
        east = np.degrees(np.arctan2(y, np.cos(tilt) * x - np.sin(tilt) * z))
        degrees = wrapped(east + float(pole["grid_north_pole_longitude"]) + 180)
    return xr.DataArray(degrees, dims=latitude.dims, name=axis, attrs={"units": DEGREES[axis]})
