"""The edges of cells.

A DataArray cannot hold a variable of bounds, which has a dimension of its own. So the bounds
travel in their coordinate's `encoding`, and are looked up by the cells' centres, which stays right
however the cells are later picked or reordered.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray, Floats
from climreg.labelled.grid.places import AXES, axis_named, in_radians, wrapped

KEY = "climreg_bounds"


@dataclass(frozen=True, eq=False)
class _Bounds:
    """`edges` (cell, corner), of cells whose centres have these values of the coordinates named."""

    names: tuple[str, ...]
    centres: AnyArray
    edges: AnyArray

    def __deepcopy__(self, _: object) -> Self:
        return self


def with_bounds(dataset: xr.Dataset) -> xr.Dataset:
    """Move the bounds of latitudes and longitudes from their variables into their coordinates."""
    angles = {name: each for name, each in dataset.variables.items() if _is_angle(name, each)}
    named = {name: (each.attrs | each.encoding).get("bounds") for name, each in angles.items()}
    named = {name: each for name, each in named.items() if each in dataset.variables}
    if not named:
        return dataset
    found = dataset.drop_vars(set(named.values())).copy()
    for name, bounds in named.items():
        centres, edges = angles[name], dataset.variables[bounds]
        own = found.variables[name]
        own.attrs.pop("bounds", None)
        own.encoding.pop("bounds", None)
        if (
            not centres.ndim
            or edges.ndim != centres.ndim + 1
            or set(centres.dims) - set(edges.dims)
        ):
            continue
        # A curvilinear cell is known by its latitude and its longitude together.
        names = [name, *(k for k in named if k != name and angles[k].dims == centres.dims)][:2]
        corners = edges.transpose(*centres.dims, ...).to_numpy().reshape(centres.size, -1)
        keys = _keys([angles[each] for each in names])
        own.encoding[KEY] = _Bounds(tuple(map(str, names)), keys, corners)
    return found


def bounds_of(coordinate: xr.DataArray) -> Floats | None:
    """Give the edges (..., corner) of a coordinate's cells in degrees, if all of them are known."""
    edges = _edges(coordinate)
    if edges is None:
        return None
    stored = coordinate.coords[coordinate.name].variable
    edges = edges.astype(np.float64)
    return np.degrees(edges) if in_radians(coordinate.name, stored) else edges


def with_bounds_variables(dataset: xr.Dataset) -> xr.Dataset:
    """Undo `with_bounds`, for a file."""
    found = dataset.copy()
    for name, each in dataset.coords.items():
        found.variables[name].encoding.pop(KEY, None)
        if (edges := _edges(each)) is not None:
            corner = "bnds" if edges.shape[-1] == 2 else "vertices"
            encoding = {"_FillValue": None, "coordinates": None}
            found[f"{name}_bnds"] = xr.Variable((*each.dims, corner), edges, {}, encoding)
            found.variables[name].attrs["bounds"] = f"{name}_bnds"
    return found


def _edges(coordinate: xr.DataArray) -> AnyArray | None:
    held = coordinate.encoding.get(KEY)
    if held is None or not coordinate.ndim:
        return None
    # The coordinate itself may have been renamed since.
    names = [coordinate.name, *held.names[1:]]
    if any(name not in coordinate.coords for name in names):
        return None
    centres = [coordinate.coords[name].variable for name in names]
    keys = _keys(centres)
    edges = held.edges
    if not np.array_equal(keys, held.centres, equal_nan=True):
        first = np.flatnonzero(~pd.Index(held.centres).duplicated())
        found = pd.Index(held.centres[first]).get_indexer(pd.Index(keys))
        if (found < 0).any():
            return None
        edges = edges[first[found]]
    edges = edges.reshape(*coordinate.shape, -1)
    if coordinate.dims == (coordinate.name,) and axis_named(names[0], centres[0]) == "longitude":
        # The longitudes may have been moved to another convention.
        away = edges[:, :1] - centres[0].to_numpy()[:, None]
        edges = edges - (away - wrapped(away)).round().astype(edges.dtype)
    return np.asarray(edges)


def _keys(centres: list[xr.Variable]) -> AnyArray:
    parts = [np.round(each.to_numpy().astype(np.float64).ravel(), 9) % 360 for each in centres]
    return parts[0] if len(parts) == 1 else parts[0] + 1j * parts[1]


def _is_angle(name: object, variable: xr.Variable) -> bool:
    rotated = variable.attrs.get("standard_name") in [f"grid_{axis}" for axis in AXES]
    return rotated or axis_named(name, variable) is not None
