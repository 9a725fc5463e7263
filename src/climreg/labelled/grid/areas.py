"""The area of each cell: as declared, else from its bounds, else from the grid's geometry."""

from typing import Any

import numpy as np
import xarray as xr

from climreg.core.arrays import AnyArray, Floats
from climreg.labelled.grid.bounds import bounds_of
from climreg.labelled.grid.places import AXES, find_axis, on_sphere, rotated_axis, wrapped

_AREAS = {"area", "tarea", "uarea", "cell_area", "areacell", "areacella", "areacello"}
# Points make a grid where each circle of latitude has this many, on average.
_LEAST_IN_CIRCLE = 4


def area_coordinate(data: xr.DataArray | xr.Dataset) -> str | None:
    """Name the coordinate that holds each cell's area, if there is one."""
    found = {
        str(name): each.attrs.get("standard_name") == "cell_area"
        for name, each in data.coords.variables.items()
        if each.ndim and each.dtype.kind in "iuf" and name not in data.dims
    }
    declared = [name for name in found if found[name]]
    return next(iter(declared + [name for name in found if name.lower() in _AREAS]), None)


def cell_areas(data: xr.DataArray) -> xr.DataArray | None:
    """Give the relative area of each cell of a grid, or None for stations and other points."""
    if name := area_coordinate(data):
        return xr.DataArray(data[name].variable.astype(np.float64).fillna(0.0))
    # A rotation of the sphere changes no area, and a rotated grid is a plain one.
    latitude, longitude = (rotated_axis(data, axis) for axis in AXES)
    if latitude is None or latitude.ndim != 1:
        latitude, longitude = (find_axis(data, axis) for axis in AXES)
    if latitude is None or not latitude.ndim:
        return _projected_areas(data)
    if longitude is not None and set(longitude.dims) == set(latitude.dims):
        values = _areas_of_points(latitude, longitude.transpose(*latitude.dims))
        return None if values is None else xr.DataArray(values, dims=latitude.dims)
    if latitude.ndim > 1:
        return None
    areas = xr.DataArray(_bands(latitude), dims=latitude.dims)
    if longitude is not None and longitude.ndim == 1:
        areas = areas * xr.DataArray(_sectors(longitude), dims=longitude.dims)
    return areas


def is_grid(data: xr.DataArray) -> bool:
    """Tell the cells of a grid from stations, members and the like."""
    latitude, longitude = (find_axis(data, axis) for axis in AXES)
    dims = {dim for each in (latitude, longitude) if each is not None for dim in each.dims}
    return len(dims) > 1 or cell_areas(data) is not None


def _bands(latitude: xr.DataArray) -> Floats:
    edges = bounds_of(latitude)
    if edges is None:
        return _band_areas(latitude.to_numpy())
    return np.asarray(np.ptp(np.sin(np.radians(edges.clip(-90, 90))), axis=-1))


def _sectors(longitude: xr.DataArray) -> Floats:
    edges = bounds_of(longitude)
    if edges is None:
        return _widths(longitude.to_numpy())
    # Measured from the centre, since a cell's edges may lie either side of the grid's seam.
    return np.asarray(np.abs(wrapped(edges - longitude.to_numpy()[:, None])).sum(axis=-1))


def _areas_of_points(latitude: xr.DataArray, longitude: xr.DataArray) -> Floats | None:
    """Give the areas of cells that each have a latitude and a longitude of their own."""
    north, east = bounds_of(latitude), bounds_of(longitude)
    if north is not None and east is not None and north.shape == east.shape:
        if north.shape[-1] > 2:
            return _polygon_areas(north, east)
        return _bands(latitude) * np.abs(wrapped(east[..., 1] - east[..., 0]))
    if latitude.ndim == 2:
        return _curvilinear_areas(latitude.to_numpy(), longitude.to_numpy())
    if latitude.ndim == 1:
        return _circle_areas(latitude.to_numpy(), longitude.to_numpy())
    return None


def _polygon_areas(latitude: Floats, longitude: Floats) -> Floats:
    """Add up the spherical triangles that fan out from each cell's first corner."""
    corners = on_sphere(latitude, longitude)
    first, second, third = corners[..., :1, :], corners[..., 1:-1, :], corners[..., 2:, :]
    volume = np.vecdot(first, np.cross(second, third))
    closeness = 1 + np.vecdot(first, second) + np.vecdot(second, third) + np.vecdot(third, first)
    # A cell with fewer corners than others pads them with gaps.
    return np.asarray(np.abs(np.nansum(2 * np.arctan2(volume, closeness), axis=-1)))


def _circle_areas(latitude: AnyArray, longitude: AnyArray) -> Floats | None:
    """Give the areas of points that lie evenly on circles of latitude, as on a reduced grid."""
    circles, circle, counts = np.unique(latitude, return_inverse=True, return_counts=True)
    if len(latitude) < _LEAST_IN_CIRCLE * len(circles) or np.isnan(latitude + longitude).any():
        return None
    order = np.lexsort([longitude % 360, circle])
    beside = np.diff(circle[order]) == 0
    gaps = np.diff(longitude[order].astype(np.float64) % 360)[beside]
    owner = circle[order][1:][beside]
    if gaps.min() <= 0:
        return None
    if _are_multiples(gaps, gaps.min()):  # some cells of a plain grid, such as its land
        return _band_areas(circles)[circle]
    widths = np.full(len(circles), np.inf)
    np.minimum.at(widths, owner, gaps)
    # A region that crosses the seam leaves one wide gap in each circle.
    if not _are_multiples(gaps[gaps < 180], widths[owner][gaps < 180]):
        return None
    widths = np.interp(circles, circles[counts > 1], widths[counts > 1])
    return np.asarray((_band_areas(circles) * widths)[circle])


def _are_multiples(gaps: Floats, steps: Floats | float) -> bool:
    return bool(np.allclose(gaps / steps, np.round(gaps / steps), rtol=1e-4, atol=0.01))


def _projected_areas(data: xr.DataArray) -> xr.DataArray | None:
    """Give the areas on a polar stereographic or an equal-area map that has no latitudes."""
    variables = data.coords.variables.values()
    mapping: dict[str, Any] = next(
        (each.attrs for each in variables if "grid_mapping_name" in each.attrs), {}
    )
    by_name = {each.attrs.get("standard_name"): each for each in variables if each.ndim == 1}
    x, y = (by_name.get(f"projection_{axis}_coordinate") for axis in "xy")
    kind = str(mapping.get("grid_mapping_name"))
    if x is None or y is None or not (kind == "polar_stereographic" or "equal_area" in kind):
        return None
    squared = (y - mapping.get("false_northing", 0)) ** 2.0 + (
        x - mapping.get("false_easting", 0)
    ) ** 2.0
    if "equal_area" in kind:
        return xr.ones_like(xr.DataArray(squared))
    true_at = np.radians(abs(float(mapping.get("standard_parallel", 90))))
    at_pole = float(mapping.get("scale_factor_at_projection_origin", (1 + np.sin(true_at)) / 2))
    diameter = 2 * at_pole * 6371 * (1 if x.attrs.get("units") == "km" else 1000)
    return xr.DataArray((1 + squared / diameter**2) ** -2)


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
    steps = _local_steps(np.abs(wrapped(np.diff(longitude.astype(np.float64)))))
    # A meridian given twice, as 0 and as 360, counts once.
    if len(longitude) > 2 and abs(wrapped(longitude[-1] - longitude[0])) < 1e-4:
        steps[[0, -1]] = 0
    return (steps[:-1] + steps[1:]) / 2


def _local_steps(steps: Floats) -> Floats:
    """Extend the steps past both ends. One far wider than its neighbours is a hole in the grid."""
    padded = np.pad(steps, 1, mode="reflect" if len(steps) > 1 else "edge")
    usual = np.maximum(padded[:-2], padded[2:])
    return np.pad(np.where(steps > 1.9 * usual, usual, steps), 1, mode="edge")


def _curvilinear_areas(latitude: AnyArray, longitude: AnyArray) -> Floats:
    if min(latitude.shape) < 2:
        return np.cos(np.radians(latitude, dtype=np.float64))
    points = on_sphere(latitude, longitude)
    spanned = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
    areas: Floats = np.linalg.norm(spanned, axis=-1)
    # Where land has no coordinates, coastal cells lack a neighbour to measure against.
    return np.where(np.isnan(areas), np.nanmedian(areas), areas)
