"""Cutting a region out."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr

from climreg.errors import ClimregError, OptionError
from climreg.labelled.derived import with_step
from climreg.labelled.grid.places import find_axis, in_radians

# Degrees by which a cell may miss a region's edge through rounding.
_EDGE = 1e-4


def crop(
    data: xr.DataArray,
    *,
    lat: tuple[float, float] = (-90, 90),
    lon: tuple[float, float] | None = None,
) -> xr.DataArray:
    """Keep the cells or stations whose centres lie in a box, edges included.

    Parameters
    ----------
    data
        A grid, a curvilinear grid (whose cells outside the box become NaN), or stations.
    lat
        The box's two latitudes, in either order.
    lon
        Its west and east edges, in any convention. It runs eastward, across any meridian.
    """
    latitude, longitude = find_axis(data, "latitude"), find_axis(data, "longitude")
    if latitude is None or (longitude is None and lon is not None):
        raise ClimregError(
            f"crop needs true latitudes and longitudes, and {data.name or 'the data'} lacks them. "
            "Name those coordinates lat and lon; a rotated grid needs its grid_mapping."
        )
    if longitude is None:  # zonal means
        longitude = xr.DataArray(0.0)
    lat, lon = _two_edges("lat", lat), None if lon is None else _two_edges("lon", lon)
    if max(map(abs, lat)) > 90:
        raise OptionError(
            f"The latitudes {lat} pass a pole. Give latitudes first, then longitudes."
        )
    tests = [(latitude >= min(lat) - _EDGE) & (latitude <= max(lat) + _EDGE)]
    eastward = (longitude - (lon[0] if lon else 0) + _EDGE) % 360
    if lon is not None and abs(lon[1] - lon[0]) < 360:
        tests.append(eastward <= (lon[1] - lon[0]) % 360 + 2 * _EDGE)
    inside = tests[0].variable & tests[-1].variable
    if not inside.any():
        raise ClimregError(
            f"{data.name or 'The field'} has no cell at latitudes {lat} and longitudes {lon}: it "
            "spans "
            f"{float(latitude.min()):g} to {float(latitude.max()):g} north and "
            f"{float(longitude.min()):g} to {float(longitude.max()):g} east. Widen the region."
        )
    keep = {dim: np.flatnonzero(inside.any(set(inside.dims) - {dim})) for dim in inside.dims}
    part, inside = data.isel(keep), inside.isel(keep)
    if not inside.all():
        part = part.where(inside)
    elif len(tests) > 1 and _is_plain_axis(data, longitude):
        part = _in_one_piece(
            part, longitude.name, eastward.isel({longitude.name: keep[longitude.name]})
        )
    box = f"latitudes {min(lat):g} to {max(lat):g}" + (
        f", longitudes {lon[0]:g} to {lon[1]:g}" if lon else ""
    )
    part = part.assign_attrs(climreg_steps=with_step(data, box))
    part.encoding = dict(data.encoding)
    if lon and lon[0] > lon[1] and (width := (lon[1] - lon[0]) % 360) > 180:
        note = f"The region runs east from {lon[0]:g} to {lon[1]:g}: {width:g} degrees."
        part.attrs["climreg_notes"] = f"{data.attrs.get('climreg_notes', '')}\n{note}".strip()
    return part


def _is_plain_axis(data: xr.DataArray, longitude: xr.DataArray) -> bool:
    name = longitude.name
    return longitude.dims == (name,) and not in_radians(name, data[name].variable)


def _two_edges(name: str, edges: Any) -> tuple[float, float]:
    try:
        first, second = (edges.start, edges.stop) if isinstance(edges, slice) else edges
        return float(first), float(second)
    except (TypeError, ValueError):
        raise OptionError(
            f"{name}={edges!r} is not two edges in degrees, such as (-5, 5)."
        ) from None


def _in_one_piece(part: xr.DataArray, dim: Hashable, eastward: xr.DataArray) -> xr.DataArray:
    """Join the two ends of a region that crosses the grid's seam, with longitudes that rise."""
    order = np.argsort(eastward.to_numpy(), kind="stable")
    if (np.diff(order) == 1).all() or (np.diff(order) == -1).all():
        return part
    part = part.isel({dim: order})
    degrees = np.unwrap(part[dim].to_numpy(), period=360)
    degrees = degrees - 360 * (degrees[-1] >= 360)
    return part.assign_coords({dim: xr.Variable(dim, degrees, part[dim].attrs, part[dim].encoding)})
