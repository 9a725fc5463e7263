"""Latitude and longitude: finding them, matching two grids, and the area of each cell."""

from collections.abc import Hashable
from typing import Literal

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray, Floats, Integers
from climreg.errors import ClimregError, listing

Axis = Literal["latitude", "longitude"]

_NAMES: dict[Axis, set[str]] = {
    "latitude": {"lat", "latitude", "lats", "nav_lat", "tlat", "ulat", "xlat", "geolat", "lat_0"},
    "longitude": {"lon", "longitude", "lons", "long", "nav_lon", "tlong", "ulong", "xlong"}
    | {"geolon", "lon_0"},
}
_COMPASS: dict[Axis, tuple[str, ...]] = {"latitude": ("north", "n"), "longitude": ("east", "e")}
_LEVELS = {"lev", "level", "plev", "pressure", "pressure_level", "isobaricinhpa"}
_AREAS = {"area", "tarea", "uarea", "cell_area", "areacella", "areacello"}


def axis_of(coordinate: xr.DataArray) -> Axis | None:
    """Tell whether a coordinate is a latitude or a longitude, by its metadata or its name."""
    units = str(coordinate.attrs.get("units", "")).lower()
    direction = units.removeprefix("degrees").removeprefix("degree").strip("_ ")
    for axis in _NAMES:
        if coordinate.dtype.kind in "iuf" and (
            str(coordinate.name).lower() in _NAMES[axis]
            or coordinate.attrs.get("standard_name") == axis
            or (units.startswith("degree") and direction in _COMPASS[axis])
        ):
            return axis
    return None


def find_axis(data: xr.DataArray | xr.Dataset, axis: Axis) -> xr.DataArray | None:
    """Find the latitude or longitude, of any number of dimensions."""
    found = [each for each in data.coords.values() if axis_of(each) == axis]
    return max(found, key=lambda each: each.ndim, default=None)


def match_grid(
    field: xr.DataArray, target: xr.DataArray, name: str
) -> tuple[dict[Hashable, Hashable], dict[Hashable, Integers]]:
    """Find the target's cells in a predictor field. Neither has its sample dimension.

    Returns
    -------
    names
        The target's name for each of the field's dimensions.
    picks
        For each of those, the field's position of each of the target's.
    """
    names = _match_dimensions(field, target, name)
    picks = {
        theirs: _match_positions(field[ours], target[theirs], name)
        if ours in field.coords and theirs in target.coords
        else _same_length(field.sizes[ours], target.sizes[theirs], theirs, name)
        for ours, theirs in names.items()
    }
    for axis in _NAMES:
        ours, theirs = find_axis(field, axis), find_axis(target, axis)
        if ours is None or theirs is None or ours.ndim < 2 or ours.ndim != theirs.ndim:
            continue
        placed = xr.Variable([names[dim] for dim in ours.dims], ours.to_numpy())
        placed = placed.isel({dim: picks[dim] for dim in placed.dims})
        if (np.abs(_wrapped((placed - theirs.variable).to_numpy())) > 0.01).any():
            raise _different_grids(name, f"their {axis}s differ")
    return names, picks


def area_coordinate(data: xr.DataArray | xr.Dataset) -> str | None:
    """Name the coordinate that holds each cell's area, if there is one."""
    for name, each in data.coords.variables.items():
        declared = each.attrs.get("standard_name") == "cell_area" or str(name).lower() in _AREAS
        if declared and each.ndim and each.dtype.kind in "iuf" and name not in data.dims:
            return str(name)
    return None


def cell_areas(data: xr.DataArray) -> xr.DataArray | None:
    """Give the relative area of each cell of a grid, or None for stations and other points."""
    if name := area_coordinate(data):
        return xr.DataArray(data[name].variable.astype(np.float64).fillna(0.0))
    latitude, longitude = find_axis(data, "latitude"), find_axis(data, "longitude")
    if latitude is None:
        latitude, longitude = (_rotated(data, f"grid_{axis}") for axis in _NAMES)
    if latitude is None or not latitude.ndim:
        return None
    if latitude.ndim == 2 and longitude is not None and set(longitude.dims) == set(latitude.dims):
        values = _curvilinear_areas(latitude.values, longitude.transpose(*latitude.dims).values)
        return xr.DataArray(values, dims=latitude.dims)
    if latitude.ndim > 1 or (longitude is not None and longitude.dims == latitude.dims):
        return None
    areas = xr.DataArray(_band_areas(latitude.to_numpy()), dims=latitude.dims)
    if longitude is not None and longitude.ndim == 1:
        areas = areas * xr.DataArray(_widths(longitude.to_numpy()), dims=longitude.dims)
    return areas


def _rotated(data: xr.DataArray, standard_name: str) -> xr.DataArray | None:
    named = (c for c in data.coords.values() if c.attrs.get("standard_name") == standard_name)
    return next(named, None)


def _wrapped(degrees: AnyArray) -> AnyArray:
    return np.asarray((degrees + 180) % 360 - 180)


def _band_areas(latitude: AnyArray) -> Floats:
    """Give the area between the midpoints of neighbouring latitudes, which stops at the poles."""
    if len(latitude) < 2:
        return np.ones(len(latitude))
    order = np.argsort(latitude)
    centres = latitude[order].astype(np.float64)
    half = _local_steps(np.diff(centres)) / 2
    south, north = np.clip([centres - half[:-1], centres + half[1:]], -90, 90)
    areas = np.empty(len(centres))
    areas[order] = np.sin(np.radians(north)) - np.sin(np.radians(south))
    return areas


def _widths(longitude: AnyArray) -> Floats:
    if len(longitude) < 2:
        return np.ones(len(longitude))
    steps = _local_steps(np.abs(_wrapped(np.diff(longitude.astype(np.float64)))))
    # A meridian given twice, as 0 and as 360, counts once.
    if len(longitude) > 2 and abs(_wrapped(longitude[-1] - longitude[0])) < 1e-4:
        steps[[0, -1]] = 0
    return (steps[:-1] + steps[1:]) / 2


def _local_steps(steps: Floats) -> Floats:
    """Extend the steps past both ends. One far wider than its neighbours is a hole in the grid."""
    padded = np.pad(steps, 1, mode="reflect" if len(steps) > 1 else "edge")
    usual = np.maximum(padded[:-2], padded[2:])
    return np.pad(np.where(steps > 1.9 * usual, usual, steps), 1, mode="edge")


def _curvilinear_areas(latitude: AnyArray, longitude: AnyArray) -> Floats:
    north, east = np.radians(latitude, dtype=np.float64), np.radians(longitude, dtype=np.float64)
    if min(north.shape) < 2:
        return np.cos(north)
    points = np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
    spanned = np.cross(np.gradient(points, axis=1), np.gradient(points, axis=2), axis=0)
    areas: Floats = np.linalg.norm(spanned, axis=0)
    # Where land has no coordinates, coastal cells lack a neighbour to measure against.
    return np.where(np.isnan(areas), np.nanmedian(areas), areas)


def _kind(data: xr.DataArray, dim: Hashable) -> str | None:
    if dim in data.coords and (axis := axis_of(data[dim])):
        return axis
    if str(dim).lower() in _LEVELS:
        return "level"
    latitude = find_axis(data, "latitude")
    if latitude is not None and latitude.ndim == 2 and dim in latitude.dims:
        return f"curvilinear {latitude.dims.index(dim)}"
    return None


def _match_dimensions(
    field: xr.DataArray, target: xr.DataArray, name: str
) -> dict[Hashable, Hashable]:
    by_kind = {kind: dim for dim in target.dims if (kind := _kind(target, dim))}
    names = {}
    for dim in field.dims:
        names[dim] = dim if dim in target.dims else by_kind.get(_kind(field, dim) or "")
        if names[dim] is None:
            has = f"only {listing(target.dims)}" if target.dims else "none"
            raise ClimregError(
                f"The predictor {name!r} has the dimension {dim!r}, and y has {has} besides its "
                "samples. A predictor is one series or a field on y's grid: select or average "
                "over that dimension, or make the field the predictand."
            )
    return names


def _same_length(ours: int, theirs: int, dim: Hashable, name: str) -> Integers:
    if ours != theirs:
        raise _different_grids(name, f"{dim!r} has {ours} points in {name} and {theirs} in y")
    return np.arange(ours)


def _match_positions(ours: xr.DataArray, theirs: xr.DataArray, name: str) -> Integers:
    have, want = ours.to_numpy(), theirs.to_numpy()
    if np.array_equal(have, want):
        return np.arange(len(want))
    axis = axis_of(theirs)
    if have.dtype.kind in "iuf" and want.dtype.kind in "iuf":
        picks = _nearest(have.astype(np.float64), want.astype(np.float64), axis)
    else:
        index = pd.Index(have)
        picks = index.get_indexer(pd.Index(want)) if index.is_unique else np.full(len(want), -1)
    if (picks < 0).any():
        raise _different_grids(name, f"{name} has no {theirs.name} {listing(want[picks < 0], 4)}")
    if axis and len(want) > 1 and _spacing(have) < 0.9 * _spacing(want):
        raise _different_grids(name, f"{name} is finer in {theirs.name}")
    return picks.astype(np.int64)


def _spacing(values: AnyArray) -> float:
    distinct = np.unique(values)
    return float(np.median(np.diff(distinct))) if len(distinct) > 1 else np.inf


def _nearest(have: Floats, want: Floats, axis: Axis | None) -> Integers:
    # Degrees are often printed to two decimals. Other coordinates may have been single precision.
    tolerance = min(0.011, 0.1 * _spacing(want)) if axis else 1e-6 * np.abs(want)
    if axis == "longitude":
        have, want = (have + tolerance) % 360, (want + tolerance) % 360
    order = np.argsort(have)
    after = np.searchsorted(have[order], want)
    either = order[np.clip([after - 1, after], 0, len(have) - 1)]
    nearest = np.take_along_axis(either, np.abs(have[either] - want).argmin(0)[None], 0)[0]
    return np.where(np.abs(have[nearest] - want) <= tolerance, nearest, -1)


def _different_grids(name: str, cause: str) -> ClimregError:
    return ClimregError(
        f"The predictor {name!r} is not on y's grid: {cause}. Cut both to the cells that they "
        "share, or regrid one to the other first (with cdo remapcon or DataArray.interp_like)."
    )
