"""Finding the cells of one variable in another: by identity, else by place, else by position."""

import itertools
from collections.abc import Hashable

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray, Floats, Integers
from climreg.errors import ClimregError, listing
from climreg.labelled.grid.identity import as_text, identities
from climreg.labelled.grid.places import AXES, Axis, axis_of, find_axis, on_sphere, wrapped

_LEVELS = {"lev", "level", "plev", "pressure", "pressure_level", "isobaricinhpa"}
# Degrees are often printed to two decimals.
_ROUNDING = 0.011


class GridsDifferError(ClimregError):
    """Some cells have no counterpart. `cause` says which."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(
            f"The predictor {name!r} is not on y's grid: {cause}. Cut both to the cells that they "
            "share, or regrid one to the other first (with cdo remapcon or DataArray.interp_like)."
        )
        self.cause = cause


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
        theirs: _match_along(field, ours, target, theirs, name) for ours, theirs in names.items()
    }
    for axis in AXES:
        ours, theirs = find_axis(field, axis), find_axis(target, axis)
        if ours is None or theirs is None or ours.ndim < 2 or ours.ndim != theirs.ndim:
            continue
        placed = xr.Variable([names[dim] for dim in ours.dims], ours.to_numpy())
        placed = placed.isel({dim: picks[dim] for dim in placed.dims})
        if (np.abs(wrapped((placed - theirs.variable).to_numpy())) > _ROUNDING).any():
            raise GridsDifferError(name, f"their {axis}s differ")
    return names, picks


def _match_along(
    field: xr.DataArray, ours: Hashable, target: xr.DataArray, theirs: Hashable, name: str
) -> Integers:
    """Give the field's position of each of the target's, along one dimension."""
    have, want = identities(field, ours), identities(target, theirs)
    lacking = None
    for kind in (kind for kind in want if kind in have):
        picks = _match_labels(have[kind], want[kind])
        if (picks >= 0).all():
            return picks
        lacking = f"{name} has no {want[kind].name} {listing(want[kind].values[picks < 0], 4)}"
        # Labels of which none agree may be another naming of the same stations.
        if (picks >= 0).any():
            raise GridsDifferError(name, lacking)
    here, there = _places(field, ours), _places(target, theirs)
    if here is not None and there is not None:
        return _match_places(here, there, name)
    if lacking:
        raise GridsDifferError(name, lacking)
    # The names may be the index of one, and a coordinate beside the other's.
    for labels, wanted in itertools.product(have.values(), want.values()):
        if ((picks := _match_labels(labels, wanted)) >= 0).all():
            return picks
    if ours in field.coords and theirs in target.coords:
        return _match_positions(field[ours], target[theirs], name)
    return _same_length(field.sizes[ours], target.sizes[theirs], theirs, name)


def _match_labels(have: xr.DataArray, want: xr.DataArray) -> Integers:
    return pd.Index(as_text(have.values)).get_indexer(pd.Index(as_text(want.values)))


def _places(data: xr.DataArray, dim: Hashable) -> Floats | None:
    """Give (point, 2) degrees, where each point along a dimension has a place of its own."""
    found = [find_axis(data, axis) for axis in AXES]
    if any(each is None or each.dims != (dim,) for each in found):
        return None
    return np.array(found, np.float64).T


def _match_places(have: Floats, want: Floats, name: str) -> Integers:
    if have.shape == want.shape and np.allclose(have, want, rtol=0, atol=1e-4, equal_nan=True):
        return np.arange(len(want))
    from scipy.spatial import KDTree

    points = [np.nan_to_num(on_sphere(*each.T), nan=9) for each in (have, want)]
    distance, picks = map(np.asarray, KDTree(points[0]).query(points[1], k=2))
    # Two stations at one place cannot be told apart by it.
    unclear = (distance[:, 0] > 1.5 * np.radians(_ROUNDING)) | (
        distance[:, 1] <= 2 * distance[:, 0]
    )
    if unclear.any():
        north, east = want[unclear][0]
        raise GridsDifferError(name, f"{name} has no one station at {north:g} N, {east:g} E")
    return np.asarray(picks[:, 0], np.int64)


def _kind(data: xr.DataArray, dim: Hashable) -> str | None:
    if dim in data.coords and (axis := axis_of(data[dim])):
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
        raise GridsDifferError(name, f"{dim!r} has {ours} points in {name} and {theirs} in y")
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
        raise GridsDifferError(name, f"{name} has no {theirs.name} {listing(want[picks < 0], 4)}")
    if axis and len(want) > 1 and _spacing(have) < 0.9 * _spacing(want):
        raise GridsDifferError(name, f"{name} is finer in {theirs.name}")
    return picks.astype(np.int64)


def _spacing(values: AnyArray) -> float:
    distinct = np.unique(values)
    return float(np.median(np.diff(distinct))) if len(distinct) > 1 else np.inf


def _nearest(have: Floats, want: Floats, axis: Axis | None) -> Integers:
    # Degrees are often printed to two decimals. Other coordinates may have been single precision.
    tolerance = min(_ROUNDING, 0.1 * _spacing(want)) if axis else 1e-6 * np.abs(want)
    if axis == "longitude":
        have, want = (have + tolerance) % 360, (want + tolerance) % 360
    order = np.argsort(have)
    after = np.searchsorted(have[order], want)
    either = order[np.clip([after - 1, after], 0, len(have) - 1)]
    nearest = np.take_along_axis(either, np.abs(have[either] - want).argmin(0)[None], 0)[0]
    return np.where(np.abs(have[nearest] - want) <= tolerance, nearest, -1)
