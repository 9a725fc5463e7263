"""Finding the cells of one variable in another: by identity, else by place, else by position."""

import itertools
from collections.abc import Hashable

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray, Floats, Integers
from climreg.errors import ClimregError, GridsDifferError, listing
from climreg.labelled.grid.identity import as_text, identities
from climreg.labelled.grid.places import AXES, Axis, axis_of, find_axis, on_sphere, wrapped

_LEVELS = {"lev", "level", "plev", "pressure", "pressure_level", "isobaricinhpa"}
# Degrees are often printed to two decimals.
_ROUNDING = 0.011
# A station with no place is put this far out along each axis, well away from the unit sphere.
_NOWHERE = 9


def match_grid(
    field: xr.DataArray, target: xr.DataArray, name: str
) -> tuple[dict[Hashable, Hashable], dict[Hashable, Integers]]:
    """Find the target's cells in the predictor field `name`. Neither has its sample dimension.

    Returns
    -------
    target_dims
        The target's name for each of the field's dimensions.
    picks
        By the target's dimension, the position in the field of each of the target's cells.
    """
    target_dims = _match_dimensions(field, target, name)
    picks = {
        target_dim: _match_along(field, field_dim, target, target_dim, name)
        for field_dim, target_dim in target_dims.items()
    }
    # The cells of a curvilinear grid are paired along each dimension, so their places are checked.
    for axis in AXES:
        available = find_axis(field, axis)
        wanted = find_axis(target, axis)
        if available is None or wanted is None:
            continue
        if available.ndim < 2 or available.ndim != wanted.ndim:
            continue
        paired = xr.Variable([target_dims[dim] for dim in available.dims], available.to_numpy())
        paired = paired.isel({dim: picks[dim] for dim in paired.dims})
        if (np.abs(wrapped((paired - wanted.variable).to_numpy())) > _ROUNDING).any():
            raise GridsDifferError(name, f"their {axis}s differ")
    return target_dims, picks


def _match_along(
    field: xr.DataArray, field_dim: Hashable, target: xr.DataArray, target_dim: Hashable, name: str
) -> Integers:
    """Give the position in the field of each of the target's cells, along one dimension."""
    field_labels = identities(field, field_dim)
    target_labels = identities(target, target_dim)
    mismatch = None
    for kind, wanted in target_labels.items():
        if kind not in field_labels:
            continue
        picks = _match_labels(field_labels[kind], wanted)
        if (picks >= 0).all():
            return picks
        mismatch = f"{name} has no {wanted.name} {listing(wanted.values[picks < 0], 4)}"
        # Labels of which none agree may be another naming of the same stations.
        if (picks >= 0).any():
            raise GridsDifferError(name, mismatch)
    field_places = _places(field, field_dim)
    target_places = _places(target, target_dim)
    if field_places is not None and target_places is not None:
        return _match_places(field_places, target_places, name)
    if mismatch:
        raise GridsDifferError(name, mismatch)
    # The names may be the index of one, and a coordinate beside the other's.
    for available, wanted in itertools.product(field_labels.values(), target_labels.values()):
        picks = _match_labels(available, wanted)
        if (picks >= 0).all():
            return picks
    if field_dim in field.coords and target_dim in target.coords:
        return _match_coordinates(field[field_dim], target[target_dim], name)
    n_available = field.sizes[field_dim]
    n_wanted = target.sizes[target_dim]
    if n_available != n_wanted:
        cause = f"{target_dim!r} has {n_available} points in {name} and {n_wanted} in y"
        raise GridsDifferError(name, cause)
    return np.arange(n_wanted)


def _match_labels(available: xr.DataArray, wanted: xr.DataArray) -> Integers:
    """Give the position of each wanted label, or -1. Labels are compared as text."""
    return pd.Index(as_text(available.values)).get_indexer(pd.Index(as_text(wanted.values)))


def _places(data: xr.DataArray, dim: Hashable) -> Floats | None:
    """Give (point, 2) latitudes and longitudes, if each point along `dim` has its own place."""
    coordinates = [find_axis(data, axis) for axis in AXES]
    if any(coordinate is None or coordinate.dims != (dim,) for coordinate in coordinates):
        return None
    return np.array(coordinates, np.float64).T


def _match_places(available: Floats, wanted: Floats, name: str) -> Integers:
    """Give the position of the one station at each wanted place. Both are (point, 2) degrees."""
    if available.shape == wanted.shape and np.allclose(
        available, wanted, rtol=0, atol=1e-4, equal_nan=True
    ):
        return np.arange(len(wanted))
    from scipy.spatial import KDTree

    distances, neighbours = KDTree(_unit_vectors(available)).query(_unit_vectors(wanted), k=2)
    nearest, second_nearest = np.asarray(distances).T
    # Both the latitude and the longitude may have been rounded.
    too_far = nearest > 1.5 * np.radians(_ROUNDING)
    # Two stations at one place cannot be told apart by it.
    ambiguous = second_nearest <= 2 * nearest
    unmatched = too_far | ambiguous
    if unmatched.any():
        north, east = wanted[unmatched][0]
        raise GridsDifferError(name, f"{name} has no one station at {north:g} N, {east:g} E")
    return np.asarray(neighbours, np.int64)[:, 0]


def _unit_vectors(places: Floats) -> Floats:
    latitude, longitude = places.T
    return np.nan_to_num(on_sphere(latitude, longitude), nan=_NOWHERE)


def _kind(data: xr.DataArray, dim: Hashable) -> str | None:
    """Say what a dimension runs along, so that it is known under another name."""
    if dim in data.coords:
        axis = axis_of(data[dim])
        if axis is not None:
            return axis
    if str(dim).lower() in _LEVELS:
        return "level"
    latitude = find_axis(data, "latitude")
    if latitude is not None and latitude.ndim == 2 and dim in latitude.dims:
        return f"curvilinear {latitude.dims.index(dim)}"
    if _places(data, dim) is not None:
        return "stations"
    return None


def _match_dimensions(
    field: xr.DataArray, target: xr.DataArray, name: str
) -> dict[Hashable, Hashable]:
    """Find each of the field's dimensions in the target, by its name or else by its kind."""
    by_kind = {_kind(target, dim): dim for dim in target.dims}
    target_dims = {}
    for dim in field.dims:
        if dim in target.dims:
            target_dims[dim] = dim
            continue
        kind = _kind(field, dim)
        if kind is None or kind not in by_kind:
            has = f"only {listing(target.dims)}" if target.dims else "none"
            raise ClimregError(
                f"The predictor {name!r} has the dimension {dim!r}, and y has {has} besides its "
                "samples. A predictor is one series or a field on y's grid: select or average "
                "over that dimension, make the field the predictand, or interpolate it to y's "
                "places with regrid= (--regrid)."
            )
        target_dims[dim] = by_kind[kind]
    return target_dims


def _match_coordinates(field: xr.DataArray, target: xr.DataArray, name: str) -> Integers:
    """Give the position in the field's coordinate of each value of the target's."""
    available = field.to_numpy()
    wanted = target.to_numpy()
    if np.array_equal(available, wanted):
        return np.arange(len(wanted))
    axis = axis_of(target)
    if available.dtype.kind in "iuf" and wanted.dtype.kind in "iuf":
        picks = _nearest(available.astype(np.float64), wanted.astype(np.float64), axis)
    elif pd.Index(available).is_unique:
        picks = pd.Index(available).get_indexer(pd.Index(wanted))
    else:
        picks = np.full(len(wanted), -1)
    if (picks < 0).any():
        raise GridsDifferError(name, f"{name} has no {target.name} {listing(wanted[picks < 0], 4)}")
    # A finer grid may have all of the target's centres, but its cells cover less.
    if axis and len(wanted) > 1 and _spacing(available) < 0.9 * _spacing(wanted):
        raise GridsDifferError(name, f"{name} is finer in {target.name}")
    return picks.astype(np.int64)


def _spacing(values: AnyArray) -> float:
    distinct = np.unique(values)
    if len(distinct) > 1:
        return float(np.median(np.diff(distinct)))
    return np.inf


def _nearest(available: Floats, wanted: Floats, axis: Axis | None) -> Integers:
    """Give the position of the value that equals each wanted one to within rounding, or -1."""
    tolerance = _tolerance(wanted, axis)
    if axis == "longitude":
        # The shift keeps a value just short of 360 beside one at 0.
        available = (available + tolerance) % 360
        wanted = (wanted + tolerance) % 360
    order = np.argsort(available)
    above = np.searchsorted(available[order], wanted)
    neighbours = order[np.clip([above - 1, above], 0, len(available) - 1)]
    nearer_side = np.abs(available[neighbours] - wanted).argmin(axis=0)
    nearest = neighbours[nearer_side, np.arange(len(wanted))]
    return np.where(np.abs(available[nearest] - wanted) <= tolerance, nearest, -1)


def _tolerance(values: Floats, axis: Axis | None) -> Floats | float:
    if axis is None:
        # The coordinate may have been stored in single precision.
        return 1e-6 * np.abs(values)
    # Degrees are often printed to two decimals.
    return min(_ROUNDING, 0.1 * _spacing(values))
