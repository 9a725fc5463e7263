"""A predictor field, interpolated to the places of y's cells or stations."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np
import xarray as xr

from climreg.core.arrays import Floats, Integers
from climreg.errors import ClimregError
from climreg.labelled.derived import from_series
from climreg.labelled.grid.matching import match_grid
from climreg.labelled.grid.places import AXES, find_axis, on_sphere, place_dims
from climreg.labelled.inputs import as_numeric
from climreg.labelled.notes import PENDING, Notes, pending_of
from climreg.labelled.samples import Samples

METHODS = ("linear", "nearest")
# A grid circles the globe if its widest gap in longitude is at most so many times the usual one.
_WIDEST_GAP = 1.5
# The dimensions of the field while it is interpolated, which must differ from y's.
_NORTH = "climreg_north"
_EAST = "climreg_east"


def on_places_of(
    y: Samples, predictors: Mapping[str, Samples], method: str | None
) -> dict[str, Samples]:
    """Interpolate each field that is not on y's grid already. With no method, none is."""
    placed = dict(predictors)
    for name, x in predictors.items():
        if method is not None and place_dims(x.grid) and not _is_on_grid(x, y):
            placed[name] = _regridded(x, y, method)
    return placed


def _is_on_grid(x: Samples, y: Samples) -> bool:
    try:
        match_grid(x.grid, y.grid, x.name)
    except ClimregError:
        return False
    return True


def _places(data: Samples) -> tuple[xr.Variable, xr.Variable]:
    latitude, longitude = (find_axis(data.grid, axis) for axis in AXES)
    if latitude is None or longitude is None:
        raise ClimregError(
            f"regrid= needs the latitude and longitude of {data.name}, which lacks one. Give it "
            "the coordinates lat and lon."
        )
    return (
        xr.Variable(latitude.dims, latitude.to_numpy().astype(np.float64)),
        xr.Variable(longitude.dims, longitude.to_numpy().astype(np.float64)),
    )


def _regridded(x: Samples, y: Samples, method: str) -> Samples:
    x = replace(x, array=as_numeric(x.array, x.name))
    latitude, longitude = _places(x)
    notes = Notes()
    if latitude.ndim == longitude.ndim == 1 and latitude.dims != longitude.dims:
        values, is_inside = _from_axes(x, y, method, notes)
    elif method == "nearest":
        values, is_inside = _from_points(x, y)
    else:
        raise ClimregError(
            f"regrid='linear' needs a grid with an axis of latitude and one of longitude, and "
            f"{x.name} has none. Use regrid='nearest'."
        )
    n_outside = int((~is_inside).sum())
    if n_outside == is_inside.size:
        raise ClimregError(
            f"No cell of y lies within {x.name}, so there is nothing to regrid. Check their "
            "latitudes and longitudes, and any region."
        )
    if n_outside:
        values = values.where(is_inside)
        notes.lines.append(f"{x.name} does not reach {n_outside:,} of y's cells, which lack it.")

    own_coords = x.array.coords.to_dataset().drop_dims(place_dims(x.grid)).coords.variables
    coords = {name: coord for name, coord in own_coords.items() if coord.ndim}
    for name, coord in y.grid.coords.variables.items():
        if coord.ndim and set(coord.dims) <= place_dims(y.grid):
            coords[name] = coord
    lines = [*x.notes, f"{x.name} is regridded to y's cells: {method}.", *notes.lines]
    array = xr.DataArray(values.transpose(x.dim, ...), coords, name=x.array.name)
    array.attrs = x.array.attrs | {"climreg_notes": "\n".join(lines)}
    array.encoding = {"source": "\n".join(x.files), PENDING: pending_of(x.array) | notes.pending}
    return replace(x, array=array)


def _from_axes(
    x: Samples, y: Samples, method: str, notes: Notes
) -> tuple[xr.Variable, xr.Variable]:
    """Interpolate along the field's axes. Also tells which of y's cells lie within its cells."""
    latitude, longitude = _places(x)
    wanted_north, wanted_east = _places(y)
    north, rows = np.unique(latitude.values, return_index=True)
    east, columns = _eastward(longitude.values)
    if min(len(north), len(east)) < 2:
        raise ClimregError(
            f"{x.name} has only one latitude or longitude, so it cannot be regridded. Give it a "
            "wider region."
        )
    # Each longitude is taken on the turn of the globe that is nearest to the field's middle.
    west = (east[0] + east[-1]) / 2 - 180
    wanted_east = (wanted_east - west) % 360 + west
    is_inside = _is_within(north, wanted_north) & _is_within(east, wanted_east)
    points = {
        _NORTH: wanted_north.fillna(north[0]).clip(north[0], north[-1]),
        _EAST: wanted_east.fillna(east[0]).clip(east[0], east[-1]),
    }

    # Only the rows and columns next to some place are read.
    near_north = _neighbours(north, points[_NORTH].values)
    near_east = _neighbours(east, points[_EAST].values)
    picks = {latitude.dims[0]: rows[near_north], longitude.dims[0]: columns[near_east]}
    near = replace(x, array=x.array.isel(picks))
    # Undeclared markers are dropped first, since interpolation would hide them.
    screened = from_series(near, np.arange(x.rows.size), np.asarray, x.rows.size, np.float64, notes)
    field = xr.DataArray(screened).rename(dict(zip(picks, points, strict=True)))
    field = field.assign_coords({_NORTH: north[near_north], _EAST: east[near_east]})
    indexers: dict[Hashable, xr.DataArray] = {
        dim: xr.DataArray(values) for dim, values in points.items()
    }
    if method == "nearest":
        return field.sel(indexers, method="nearest").variable, is_inside
    return field.interp(indexers, method="linear").variable, is_inside


def _eastward(longitudes: Floats) -> tuple[Floats, Integers]:
    """Give longitudes as one rising run, and the position that each came from.

    The run starts after the widest gap. One that circles the globe ends with its first again.
    """
    east, positions = np.unique(longitudes % 360, return_index=True)
    gaps = np.diff(east, append=east[0] + 360)
    first = int(np.argmax(gaps)) + 1
    east = np.concatenate([east[first:] - 360, east[:first]])
    positions = np.roll(positions, -first)
    if len(east) > 2 and gaps.max() <= _WIDEST_GAP * np.median(gaps):
        return np.append(east, east[0] + 360), np.append(positions, positions[0])
    return east, positions


def _is_within(centres: Floats, wanted: xr.Variable) -> xr.Variable:
    """Tell which values lie within the cells, whose outer edges are half a step further out."""
    low = centres[0] - (centres[1] - centres[0]) / 2
    high = centres[-1] + (centres[-1] - centres[-2]) / 2
    is_within: xr.Variable = (wanted >= low) & (wanted <= high)
    return is_within


def _neighbours(centres: Floats, wanted: Floats) -> Integers:
    """Give the positions of the centres on either side of any wanted value."""
    above = np.searchsorted(centres, np.ravel(wanted)).clip(1, len(centres) - 1)
    return np.union1d(above - 1, above)


def _from_points(x: Samples, y: Samples) -> tuple[xr.Variable, xr.Variable]:
    """Take the nearest of a curvilinear grid's cells, or of stations.

    A place is within the field if that one is no further away than its own nearest neighbour.
    """
    from scipy.spatial import KDTree

    latitude, longitude = xr.broadcast(*map(xr.DataArray, _places(x)))
    north, east = xr.broadcast(*map(xr.DataArray, _places(y)))
    available = on_sphere(latitude.values, longitude.values).reshape(-1, 3)
    known = np.flatnonzero(np.isfinite(available).all(axis=1))
    tree = KDTree(available[known])
    wanted = on_sphere(north.values, east.values)
    distance, nearest = tree.query(np.nan_to_num(wanted))
    spacing, _ = tree.query(tree.data[nearest], k=[2])
    is_inside = (distance <= np.asarray(spacing)[..., 0]) & np.isfinite(wanted).all(axis=-1)
    positions = np.unravel_index(known[nearest], latitude.shape)
    picks = {
        dim: xr.Variable(north.dims, position)
        for dim, position in zip(latitude.dims, positions, strict=True)
    }
    return x.array.variable.isel(picks), xr.Variable(north.dims, is_inside)
