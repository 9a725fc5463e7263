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
    """The bounds of one coordinate, as they are kept in its `encoding`.

    Attributes
    ----------
    names
        The coordinates that together tell the cells apart, starting with this one.
    centres : (cell,)
        Their values, as `_keys` gives them.
    edges : (cell, corner)
        The bounds as they were stored.
    """

    names: tuple[str, ...]
    centres: AnyArray
    edges: AnyArray

    def __deepcopy__(self, _: object) -> Self:
        # xarray copies encodings deeply, and these arrays are large and never change.
        return self


def with_bounds(dataset: xr.Dataset) -> xr.Dataset:
    """Move the bounds of latitudes and longitudes from their variables into their coordinates."""
    variables = dataset.variables
    bounds_names = {}
    for name, variable in variables.items():
        if _is_angle(name, variable):
            bounds_name = (variable.attrs | variable.encoding).get("bounds")
            if bounds_name in variables:
                bounds_names[name] = bounds_name
    if not bounds_names:
        return dataset
    result = dataset.drop_vars(set(bounds_names.values())).copy()
    for name, bounds_name in bounds_names.items():
        coordinate = result.variables[name]
        coordinate.attrs.pop("bounds", None)
        coordinate.encoding.pop("bounds", None)
        dims = coordinate.dims
        edges = variables[bounds_name]
        if not dims or edges.ndim != len(dims) + 1 or not set(dims) <= set(edges.dims):
            continue
        # A curvilinear cell is known by its latitude and its longitude together.
        partners = [
            other for other in bounds_names if other != name and variables[other].dims == dims
        ]
        key_names = [name, *partners[:1]]
        coordinate.encoding[KEY] = _Bounds(
            names=tuple(map(str, key_names)),
            centres=_keys([variables[key_name] for key_name in key_names]),
            edges=edges.transpose(*dims, ...).to_numpy().reshape(coordinate.size, -1),
        )
    return result


def bounds_of(coordinate: xr.DataArray) -> Floats | None:
    """Give the edges (..., corner) of a coordinate's cells in degrees, if all of them are known."""
    edges = _edges(coordinate)
    if edges is None:
        return None
    stored = coordinate.coords[coordinate.name].variable
    edges = edges.astype(np.float64)
    if in_radians(coordinate.name, stored):
        return np.degrees(edges)
    return edges


def with_bounds_variables(dataset: xr.Dataset) -> xr.Dataset:
    """Undo `with_bounds`, for a file."""
    result = dataset.copy()
    for name, coordinate in dataset.coords.items():
        result.variables[name].encoding.pop(KEY, None)
        edges = _edges(coordinate)
        if edges is None:
            continue
        corner_dim = "bnds" if edges.shape[-1] == 2 else "vertices"
        encoding = {"_FillValue": None, "coordinates": None}
        result[f"{name}_bnds"] = xr.Variable((*coordinate.dims, corner_dim), edges, {}, encoding)
        result.variables[name].attrs["bounds"] = f"{name}_bnds"
    return result


def _edges(coordinate: xr.DataArray) -> AnyArray | None:
    """Look up the edges (..., corner) of a coordinate's cells, in the units of the file."""
    bounds = coordinate.encoding.get(KEY)
    if bounds is None or not coordinate.ndim:
        return None
    # The coordinate itself may have been renamed since.
    names = [coordinate.name, *bounds.names[1:]]
    if any(name not in coordinate.coords for name in names):
        return None
    centres = [coordinate.coords[name].variable for name in names]
    keys = _keys(centres)
    edges = bounds.edges
    if not np.array_equal(keys, bounds.centres, equal_nan=True):
        # The cells have been picked or reordered.
        distinct = np.flatnonzero(~pd.Index(bounds.centres).duplicated())
        positions = pd.Index(bounds.centres[distinct]).get_indexer(pd.Index(keys))
        if (positions < 0).any():
            return None
        edges = edges[distinct[positions]]
    edges = edges.reshape(*coordinate.shape, -1)
    if coordinate.dims == (coordinate.name,) and axis_named(names[0], centres[0]) == "longitude":
        # The longitudes may have been moved to another convention.
        from_centre = edges[:, :1] - centres[0].to_numpy()[:, None]
        whole_turns = (from_centre - wrapped(from_centre)).round()
        edges = edges - whole_turns.astype(edges.dtype)
    return np.asarray(edges)


def _keys(centres: list[xr.Variable]) -> AnyArray:
    """Give each cell one number to be looked up by. Two coordinates make a complex number."""
    angles = [np.round(centre.to_numpy().astype(np.float64).ravel(), 9) % 360 for centre in centres]
    if len(angles) == 1:
        return angles[0]
    return angles[0] + 1j * angles[1]


def _is_angle(name: object, variable: xr.Variable) -> bool:
    rotated = variable.attrs.get("standard_name") in [f"grid_{axis}" for axis in AXES]
    return rotated or axis_named(name, variable) is not None
