"""The area of each cell: as declared, else from its bounds, else from the grid's geometry."""

import numpy as np
import xarray as xr

from climreg.core.arrays import AnyArray, Floats
from climreg.labelled.grid.bounds import bounds_of
from climreg.labelled.grid.places import (
    find_axis,
    grid_mapping_with,
    on_sphere,
    place_dims,
    rotated_axis,
    wrapped,
)

_AREAS = {"area", "tarea", "uarea", "cell_area", "areacell", "areacella", "areacello"}
# Points make a grid where each circle of latitude has this many, on average.
_LEAST_IN_CIRCLE = 4
# A step that is this many times as wide as its neighbours has lost a cell or more.
_HOLE = 1.9
_EARTH_RADIUS_KM = 6371


def area_coordinate(data: xr.DataArray | xr.Dataset) -> str | None:
    """Name the coordinate that holds each cell's area, if there is one."""
    candidates = {
        str(name): variable
        for name, variable in data.coords.variables.items()
        if variable.ndim and variable.dtype.kind in "iuf" and name not in data.dims
    }
    for name, variable in candidates.items():
        if variable.attrs.get("standard_name") == "cell_area":
            return name
    return next((name for name in candidates if name.lower() in _AREAS), None)


def cell_areas(data: xr.DataArray) -> xr.DataArray | None:
    """Give the relative area of each cell of a grid, or None for stations and other points."""
    if name := area_coordinate(data):
        return xr.DataArray(data[name].variable.astype(np.float64).fillna(0.0))
    # A rotation of the sphere changes no area, and a rotated grid is a plain one.
    latitude = rotated_axis(data, "latitude")
    longitude = rotated_axis(data, "longitude")
    if latitude is None or latitude.ndim != 1:
        latitude = find_axis(data, "latitude")
        longitude = find_axis(data, "longitude")
    if latitude is None or not latitude.ndim:
        return _projected_areas(data)
    if longitude is not None and set(longitude.dims) == set(latitude.dims):
        values = _areas_of_points(latitude, longitude.transpose(*latitude.dims))
        if values is None:
            return None
        return xr.DataArray(values, dims=latitude.dims)
    if latitude.ndim > 1:
        return None
    areas = xr.DataArray(_bands(latitude), dims=latitude.dims)
    if longitude is not None and longitude.ndim == 1:
        areas = areas * xr.DataArray(_sectors(longitude), dims=longitude.dims)
    return areas


def is_grid(data: xr.DataArray) -> bool:
    """Tell the cells of a grid from stations, members and the like."""
    return len(place_dims(data)) > 1 or cell_areas(data) is not None


def _bands(latitude: xr.DataArray) -> Floats:
    """Give sin(north edge) - sin(south edge), to which the area of a band is proportional."""
    edges = bounds_of(latitude)
    if edges is None:
        return _band_areas(latitude.to_numpy())
    return np.asarray(np.ptp(np.sin(np.radians(edges.clip(-90, 90))), axis=-1))


def _sectors(longitude: xr.DataArray) -> Floats:
    """Give the width of each cell, in degrees of longitude."""
    edges = bounds_of(longitude)
    if edges is None:
        return _widths(longitude.to_numpy())
    # The width is measured from the centre, since the edges may lie either side of the grid's seam.
    return np.asarray(np.abs(wrapped(edges - longitude.to_numpy()[:, None])).sum(axis=-1))


def _areas_of_points(latitude: xr.DataArray, longitude: xr.DataArray) -> Floats | None:
    """Give the areas of cells that each have a latitude and a longitude of their own."""
    lat_edges = bounds_of(latitude)
    lon_edges = bounds_of(longitude)
    if lat_edges is not None and lon_edges is not None and lat_edges.shape == lon_edges.shape:
        if lat_edges.shape[-1] > 2:
            return _polygon_areas(lat_edges, lon_edges)
        return _bands(latitude) * np.abs(wrapped(lon_edges[..., 1] - lon_edges[..., 0]))
    if latitude.ndim == 2:
        return _curvilinear_areas(latitude.to_numpy(), longitude.to_numpy())
    if latitude.ndim == 1:
        return _circle_areas(latitude.to_numpy(), longitude.to_numpy())
    return None


def _polygon_areas(latitude: Floats, longitude: Floats) -> Floats:
    """Add up the spherical triangles that fan out from the first corner of each cell.

    The arguments are (..., corner) in degrees, and the result is (...) in steradians. The triangle
    of the unit vectors a, b and c has the area E, where
    tan(E / 2) = a . (b x c) / (1 + a . b + b . c + c . a).
    """
    corners = on_sphere(latitude, longitude)
    first = corners[..., :1, :]
    second = corners[..., 1:-1, :]
    third = corners[..., 2:, :]
    numerator = np.vecdot(first, np.cross(second, third))
    denominator = 1 + np.vecdot(first, second) + np.vecdot(second, third) + np.vecdot(third, first)
    triangles = 2 * np.arctan2(numerator, denominator)
    # A cell with fewer corners than others pads them with gaps.
    return np.asarray(np.abs(np.nansum(triangles, axis=-1)))


def _circle_areas(latitude: AnyArray, longitude: AnyArray) -> Floats | None:
    """Give the areas of (point,) that lie evenly on circles of latitude, as on a reduced grid.

    Returns None if they do not, since they are then stations.
    """
    circles, circle_of_point, counts = np.unique(latitude, return_inverse=True, return_counts=True)
    if len(latitude) < _LEAST_IN_CIRCLE * len(circles) or np.isnan(latitude + longitude).any():
        return None
    order = np.lexsort([longitude % 360, circle_of_point])
    on_one_circle = np.diff(circle_of_point[order]) == 0
    gaps = np.diff(longitude[order].astype(np.float64) % 360)[on_one_circle]
    circle_of_gap = circle_of_point[order][1:][on_one_circle]
    if gaps.min() <= 0:
        return None
    if _are_multiples(gaps, gaps.min()):
        # These are some cells of a plain grid, such as its land.
        return _band_areas(circles)[circle_of_point]
    widths = np.full(len(circles), np.inf)
    np.minimum.at(widths, circle_of_gap, gaps)
    # A region that crosses the seam leaves one wide gap in each circle.
    inner = gaps < 180
    if not _are_multiples(gaps[inner], widths[circle_of_gap][inner]):
        return None
    # A circle with a single point shows no width, and takes one from its neighbours.
    widths = np.interp(circles, circles[counts > 1], widths[counts > 1])
    return np.asarray((_band_areas(circles) * widths)[circle_of_point])


def _are_multiples(gaps: Floats, steps: Floats | float) -> bool:
    return bool(np.allclose(gaps / steps, np.round(gaps / steps), rtol=1e-4, atol=0.01))


def _projected_areas(data: xr.DataArray) -> xr.DataArray | None:
    """Give the areas on a polar stereographic or an equal-area map that has no latitudes.

    A stereographic map stretches lengths by 1 + (r / d)^2 at a distance r from the pole, where d is
    the Earth's diameter times the scale at the pole. A cell's area falls with the square of that.
    """
    mapping = grid_mapping_with(data, "grid_mapping_name")
    projection = str(mapping.get("grid_mapping_name"))
    if projection != "polar_stereographic" and "equal_area" not in projection:
        return None
    by_standard_name = {
        variable.attrs.get("standard_name"): variable
        for variable in data.coords.variables.values()
        if variable.ndim == 1
    }
    x = by_standard_name.get("projection_x_coordinate")
    y = by_standard_name.get("projection_y_coordinate")
    if x is None or y is None:
        return None
    northing = y - mapping.get("false_northing", 0)
    easting = x - mapping.get("false_easting", 0)
    squared_distance = northing**2.0 + easting**2.0
    if "equal_area" in projection:
        return xr.ones_like(xr.DataArray(squared_distance))
    standard_parallel = np.radians(abs(float(mapping.get("standard_parallel", 90))))
    implied_scale = (1 + np.sin(standard_parallel)) / 2
    scale_at_pole = float(mapping.get("scale_factor_at_projection_origin", implied_scale))
    diameter = 2 * scale_at_pole * _EARTH_RADIUS_KM
    if x.attrs.get("units") != "km":
        diameter *= 1000
    return xr.DataArray((1 + squared_distance / diameter**2) ** -2)


def _band_areas(latitude: AnyArray) -> Floats:
    """Give the area between the midpoints of neighbouring latitudes, which stops at the poles."""
    if len(latitude) < 2:
        return np.ones(len(latitude))
    order = np.argsort(latitude)
    centres = latitude[order].astype(np.float64)
    half_steps = _local_steps(np.diff(centres)) / 2
    south = np.clip(centres - half_steps[:-1], -90, 90)
    north = np.clip(centres + half_steps[1:], -90, 90)
    areas = np.empty(len(centres))
    areas[order] = np.sin(np.radians(north)) - np.sin(np.radians(south))
    return areas


def _widths(longitude: AnyArray) -> Floats:
    """Give the degrees between the midpoints of neighbouring longitudes."""
    if len(longitude) < 2:
        return np.ones(len(longitude))
    steps = _local_steps(np.abs(wrapped(np.diff(longitude.astype(np.float64)))))
    # A meridian given twice, as 0 and as 360, counts once.
    if len(longitude) > 2 and abs(wrapped(longitude[-1] - longitude[0])) < 1e-4:
        steps[[0, -1]] = 0
    return (steps[:-1] + steps[1:]) / 2


def _local_steps(steps: Floats) -> Floats:
    """Extend the n - 1 steps between n centres past both ends, to n + 1.

    A step far wider than its neighbours is a hole in the grid, and takes their width instead.
    """
    padded = np.pad(steps, 1, mode="reflect" if len(steps) > 1 else "edge")
    wider_neighbour = np.maximum(padded[:-2], padded[2:])
    is_hole = steps > _HOLE * wider_neighbour
    return np.pad(np.where(is_hole, wider_neighbour, steps), 1, mode="edge")


def _curvilinear_areas(latitude: AnyArray, longitude: AnyArray) -> Floats:
    """Give the parallelogram that the steps to its neighbours span at each centre of (y, x)."""
    if min(latitude.shape) < 2:
        return np.cos(np.radians(latitude, dtype=np.float64))
    points = on_sphere(latitude, longitude)
    spanned = np.cross(np.gradient(points, axis=0), np.gradient(points, axis=1))
    areas: Floats = np.linalg.norm(spanned, axis=-1)
    # Where land has no coordinates, coastal cells lack a neighbour to measure against.
    return np.where(np.isnan(areas), np.nanmedian(areas), areas)
