"""Where a cell lies: its latitude and longitude, in true degrees."""

import re
from typing import Literal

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
    """Do as `axis_of`, for a variable of this name."""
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
    names = [name for name, each in variables.items() if axis_named(name, each) == axis]
    if not names:
        return _unrotated(data, axis)
    found = data.coords[max(names, key=lambda name: variables[name].ndim)]
    if not in_radians(found.name, found.variable):
        return found
    return found.copy(data=np.degrees(found.to_numpy())).assign_attrs(units=DEGREES[axis])


def in_radians(name: object, variable: xr.Variable) -> bool:
    """Tell whether angles are in radians, which MPAS does not always declare."""
    units = str(variable.attrs.get("units", "")).lower()
    return units.startswith("rad") or (not units and str(name).lower().endswith("cell"))


def rotated_axis(data: xr.DataArray | xr.Dataset, axis: Axis) -> xr.DataArray | None:
    """Give the latitude or longitude of a grid whose pole has been moved."""
    for name, each in data.coords.variables.items():
        if each.attrs.get("standard_name") == f"grid_{axis}":
            return data.coords[name]
    return None


def wrapped(degrees: AnyArray) -> AnyArray:
    """Bring angles to the range from -180 to 180."""
    return np.asarray((degrees + 180) % 360 - 180)


def on_sphere(latitude: AnyArray, longitude: AnyArray) -> AnyArray:
    """Give unit vectors, along a new last axis."""
    north = np.radians(latitude, dtype=np.float64)
    east = np.radians(longitude, dtype=np.float64)
    parts = np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)
    return np.stack(np.broadcast_arrays(*parts), axis=-1)


def _unrotated(data: xr.DataArray | xr.Dataset, axis: Axis) -> xr.DataArray | None:
    """Work a rotated grid's true coordinate out from its pole, as the CF conventions define it."""
    described = (each.attrs for each in data.coords.variables.values())
    pole = next((attrs for attrs in described if "grid_north_pole_latitude" in attrs), None)
    latitude, longitude = (rotated_axis(data, each) for each in AXES)
    if pole is None or latitude is None or longitude is None:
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
