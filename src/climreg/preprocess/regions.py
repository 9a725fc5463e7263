"""Cutting a region out."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr

from climreg.core.arrays import Floats, Integers
from climreg.errors import ClimregError, OptionError
from climreg.labelled.derived import with_step
from climreg.labelled.grid.places import find_axis, in_radians

# Degrees by which a cell may miss a region's edge through rounding.
_EDGE_TOLERANCE = 1e-4

_Edges = tuple[float, float]


def crop(
    data: xr.DataArray,
    *,
    lat: tuple[float, float] = (-90, 90),
    lon: tuple[float, float] | None = None,
) -> xr.DataArray:
    """Keep the cells or stations whose centres lie in a box, edges included.

    The box is in true latitudes and longitudes, whatever the grid. One that crosses the seam of a
    plain grid comes back in one piece, with longitudes that rise.

    Parameters
    ----------
    data
        A grid, a curvilinear grid, or stations. Dask input stays lazy.
    lat
        The box's two latitudes, in either order.
    lon
        Its west and east edges, in any convention. It runs eastward, across any meridian. By
        default, every longitude is kept.

    Returns
    -------
    xarray.DataArray
        The part of `data` in the box, with the same dimensions. A curvilinear grid keeps every
        row and column that reaches into the box, and its cells outside the box become NaN.

    Examples
    --------
    >>> import numpy as np
    >>> import xarray as xr
    >>> import climreg as cr
    >>> grid = {"lat": [-30, 0, 30], "lon": [0, 90, 180, 270]}
    >>> field = xr.DataArray(np.arange(12).reshape(3, 4), grid)
    >>> box = cr.crop(field, lat=(-5, 5), lon=(-100, 100))
    >>> box["lon"].values.tolist()
    [-90, 0, 90]
    >>> box.values.tolist()
    [[7, 4, 5]]
    """
    latitude, longitude = _places(data, needs_longitude=lon is not None)
    lat = _two_edges("lat", lat)
    if lon is not None:
        lon = _two_edges("lon", lon)
    south, north = min(lat), max(lat)
    if south < -90 or north > 90:
        raise OptionError(
            f"The latitudes {lat} pass a pole. Give latitudes first, then longitudes."
        )

    inside = _between(latitude, south=south, north=north)
    degrees_east = None
    if lon is not None and _is_less_than_a_circle(lon):
        degrees_east = _degrees_east_of(lon[0], longitude)
        inside = inside & (degrees_east.variable <= _width(lon) + 2 * _EDGE_TOLERANCE)
    if not inside.any():
        box = f"latitudes {lat}" if lon is None else f"latitudes {lat} and longitudes {lon}"
        raise ClimregError(
            f"{data.name or 'The field'} has no cell at {box}: it "
            f"spans {_extent(latitude)} north and {_extent(longitude)} east. Widen the region."
        )

    kept = _positions_with_any(inside)
    region = data.isel(kept)
    kept_is_inside = inside.isel(kept)
    if not kept_is_inside.all():
        region = region.where(kept_is_inside)
    elif degrees_east is not None and _is_plain_axis(data, longitude):
        lon_dim = longitude.name
        region = _in_one_piece(region, lon_dim, degrees_east.to_numpy()[kept[lon_dim]])

    region = region.assign_attrs(_record_of_crop(data, lat, lon))
    region.encoding = dict(data.encoding)
    return region


def _places(data: xr.DataArray, *, needs_longitude: bool) -> tuple[xr.DataArray, xr.DataArray]:
    """Give the true latitude and longitude of the cells. Zonal means are put at longitude 0."""
    latitude = find_axis(data, "latitude")
    longitude = find_axis(data, "longitude")
    if latitude is None or (longitude is None and needs_longitude):
        raise ClimregError(
            f"crop needs true latitudes and longitudes, and {data.name or 'the data'} lacks them. "
            "Name those coordinates lat and lon; a rotated grid needs its grid_mapping."
        )
    if longitude is None:
        longitude = xr.DataArray(0.0)
    return latitude, longitude


def _two_edges(name: str, edges: Any) -> _Edges:
    """Read the argument `name`, a pair or a slice, as two numbers."""
    message = f"{name}={edges!r} is not two edges in degrees, such as (-5, 5)."
    try:
        first, second = map(float, (edges.start, edges.stop) if isinstance(edges, slice) else edges)
    except (TypeError, ValueError):
        raise OptionError(message) from None
    if not np.isfinite([first, second]).all():
        raise OptionError(message)
    return first, second


def _between(latitude: xr.DataArray, *, south: float, north: float) -> xr.Variable:
    """Tell which cells lie between two latitudes, along the dimensions of `latitude`."""
    inside = (latitude >= south - _EDGE_TOLERANCE) & (latitude <= north + _EDGE_TOLERANCE)
    return inside.variable


def _is_less_than_a_circle(lon: _Edges) -> bool:
    west, east = lon
    return abs(east - west) < 360


def _width(lon: _Edges) -> float:
    """Give the degrees from a box's west edge eastward to its east edge."""
    west, east = lon
    return (east - west) % 360


def _degrees_east_of(west: float, longitude: xr.DataArray) -> xr.DataArray:
    """Give how far east each cell lies, from 0 to 360 degrees, of a point just outside an edge."""
    return (longitude - west + _EDGE_TOLERANCE) % 360


def _extent(degrees: xr.DataArray) -> str:
    return f"{float(degrees.min()):g} to {float(degrees.max()):g}"


def _positions_with_any(inside: xr.Variable) -> dict[Hashable, Integers]:
    """Give, for each dimension of a mask, the positions along it at which any cell is inside."""
    positions = {}
    for dim in inside.dims:
        other_dims = set(inside.dims) - {dim}
        positions[dim] = np.flatnonzero(inside.any(other_dims))
    return positions


def _is_plain_axis(data: xr.DataArray, longitude: xr.DataArray) -> bool:
    """Tell whether longitude is a dimension of the data, labelled in degrees."""
    name = longitude.name
    return longitude.dims == (name,) and not in_radians(name, data[name].variable)


def _in_one_piece(region: xr.DataArray, lon_dim: Hashable, degrees_east: Floats) -> xr.DataArray:
    """Join the two ends of a region that crosses the grid's seam, with longitudes that rise.

    `degrees_east` (longitude,) is how far each column of the region lies from its west edge.
    """
    west_to_east = np.argsort(degrees_east, kind="stable")
    moves = np.diff(west_to_east)
    # A region that is in one piece already keeps its direction, eastward or westward.
    if (moves == 1).all() or (moves == -1).all():
        return region
    joined = region.isel({lon_dim: west_to_east})
    stored = joined[lon_dim]
    rising = np.unwrap(stored.to_numpy(), period=360)
    # A signed type of 64 bits can take the shift below, whatever type the file used.
    rising = rising.astype(np.promote_types(rising.dtype, np.int64))
    if rising[-1] >= 360:
        rising -= 360
    coordinate = xr.Variable(lon_dim, rising, stored.attrs, stored.encoding)
    return joined.assign_coords({lon_dim: coordinate})


def _record_of_crop(data: xr.DataArray, lat: _Edges, lon: _Edges | None) -> dict[str, str]:
    """Give the attributes that record the box, with a note if its edges may have been swapped."""
    latitudes = f"latitudes {min(lat):g} to {max(lat):g}"
    if lon is None:
        return {"climreg_steps": with_step(data, latitudes)}
    west, east = lon
    attrs = {"climreg_steps": with_step(data, f"{latitudes}, longitudes {west:g} to {east:g}")}
    if west > east and _width(lon) > 180:
        earlier_notes = data.attrs.get("climreg_notes", "")
        note = f"The region runs east from {west:g} to {east:g}: {_width(lon):g} degrees."
        attrs["climreg_notes"] = f"{earlier_notes}\n{note}".strip()
    return attrs
