"""Finding the cell, level or time that `sel` names."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from climreg.errors import OptionError, listing
from climreg.labelled.grid.places import axis_of, find_axis
from climreg.show import text

Labelled = xr.DataArray | xr.Dataset
Labels = Mapping[Hashable, Any]
_ROUNDING = 1e-6


def positions(data: Labelled, sel: Labels) -> dict[Hashable, int]:
    """Find what `sel` names. A number goes to the nearest label, if it lies in their range."""
    point = _nearest_point(data, sel)
    found = dict(point)
    for dim, label in sel.items():
        if dim in data.dims:
            found[dim] = position(data[dim], label)
        elif not (point and dim in data.coords and axis_of(data[dim])):
            raise OptionError(
                f"sel= names {dim!r}, and the dimensions are {listing(data.dims) or 'none'}."
            )
    return found


def one_cell(grid: xr.DataArray, sel: Labels) -> dict[Hashable, int]:
    """Find the cell of a map that a figure of one series is to show."""
    cell = {dim: 0 for dim in grid.dims if grid.sizes[dim] == 1} | positions(grid, sel)
    lacking = [dim for dim in grid.dims if dim not in cell]
    if lacking:
        example = ", ".join(
            f"{dim!r}: {grid[dim].values[0].item()!r}"
            for dim in lacking
            if grid[dim].dtype.kind != "O"
        )
        raise OptionError(
            f"This figure shows one series. Name a cell along {listing(lacking)}, as in "
            f"sel={{{example}}} (--sel NAME=VALUE)."
        )
    return cell


def _degrees(label: Any) -> float:
    """Read a number, or one with a compass letter."""
    written = str(label).strip().upper()
    sign = -1 if written.endswith(("S", "W")) else 1
    return sign * float(written.rstrip("NESW"))


def _nearest_point(data: Labelled, sel: Labels) -> dict[Hashable, int]:
    """Find the station, or the curvilinear cell, nearest to a latitude and a longitude."""
    lat = find_axis(data, "latitude")
    lon = find_axis(data, "longitude")
    if lat is None or lon is None or lat.dims != lon.dims or not {lat.name, lon.name} <= {*sel}:
        return {}
    try:
        north = np.radians(_degrees(sel[lat.name]))
        east = np.radians(_degrees(sel[lon.name]))
    except ValueError:
        raise OptionError(f"sel= takes degrees for {lat.name} and {lon.name}.") from None
    lats = np.radians(lat.to_numpy())
    lons = np.radians(lon.to_numpy())
    # The cosine of the angle between two points on a sphere.
    closeness = np.sin(lats) * np.sin(north) + np.cos(lats) * np.cos(north) * np.cos(lons - east)
    nearest = np.unravel_index(np.nanargmax(closeness), lat.shape)
    return {dim: int(place) for dim, place in zip(lat.dims, nearest, strict=True)}


def position(coordinate: xr.DataArray, label: Any) -> int:
    """Find one label along a coordinate."""
    if coordinate.dtype.kind in "iuf":
        return _nearest_number(coordinate, label)
    index = coordinate.to_index()
    names = [text.label(value) for value in index]
    is_dated = coordinate.dtype.kind == "M" or isinstance(index, xr.CFTimeIndex)
    for place, name in enumerate(names):
        if name == text.label(label) or (is_dated and name.startswith(str(label))):
            return place
    raise OptionError(f"{coordinate.name} has no {label!r}. It has {listing(names, 8)}.")


def _nearest_number(coordinate: xr.DataArray, label: Any) -> int:
    """Find the nearest label, within half of the widest step. Longitudes go round the globe."""
    labels = coordinate.to_numpy()
    try:
        wanted = _degrees(label)
    except ValueError:
        wanted = np.nan
    if np.isfinite(wanted):
        distance = np.abs(labels - wanted)
        if axis_of(coordinate) == "longitude":
            distance = np.abs((distance + 180) % 360 - 180)
        half_step = np.abs(np.diff(labels)).max(initial=0) / 2
        if distance.min() <= half_step + _ROUNDING:
            return int(distance.argmin())
    raise OptionError(
        f"{coordinate.name} has no {label!r}. It runs from {labels.min():g} to {labels.max():g}."
    )
