"""Regions and area means."""

from collections.abc import Hashable
from contextlib import closing
from typing import Any

import numpy as np
import xarray as xr

from climreg.core.arrays import AnyArray, Integers
from climreg.core.averages import weighted_means
from climreg.core.markers import may_hold_markers
from climreg.errors import ClimregError, OptionError
from climreg.labelled import stream
from climreg.labelled.derived import all_coords, derived, from_series, with_step
from climreg.labelled.grids import cell_areas, find_axis
from climreg.labelled.inputs import as_predictand
from climreg.labelled.rows import sample_dimension
from climreg.labelled.threads import over_threads
from climreg.labelled.watch import Meter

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
    latitude, longitude = _position(data, "crop")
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
    elif len(tests) > 1 and longitude.dims == (longitude.name,):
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


def area_mean(data: xr.DataArray, *, dim: Hashable | None = None) -> xr.DataArray:
    """Average over the cells that have a value at each time, weighting them by area.

    The areas are those of a coordinate such as `areacella` or `TAREA`, or else follow from the
    latitudes and longitudes. Stations count equally. `dim` is the dimension of time.
    """
    if dim is None and sample_dimension(data) is None:
        return area_mean(data.expand_dims("sample"), dim="sample").squeeze("sample")
    samples = as_predictand(data, dim)
    values, notes = samples.array.variable.to_base_variable(), []
    latitude, longitude = _position(data, "area_mean")
    areas, over = cell_areas(samples.grid), {*latitude.dims, *longitude.dims}
    if areas is None:
        notes.append(f"{samples.name} is not on a grid, so its points count equally in the mean.")
    weights = (xr.ones_like(latitude) if areas is None else areas).variable
    weights = weights.set_dims({each: values.sizes[each] for each in values.dims if each in over})
    totals = (
        None if values.chunks else _totals(values, weights, screen=not samples.declares_markers)
    )
    if totals is None and not samples.declares_markers:
        rows, dtype = np.arange(len(values)), np.result_type(values.dtype, np.float32)
        values, dropped = from_series(samples, rows, np.asarray, len(rows), dtype)
        notes = dropped + notes
    if values.chunks:
        means = xr.DataArray(values).weighted(xr.DataArray(weights)).mean(weights.dims).variable
    else:
        totals = totals or _totals(values, weights, screen=False)
        assert totals is not None
        found, counts = totals
        means = xr.Variable([each for each in values.dims if each not in over], found)
        notes += _coverage_note(samples.name, counts) * ("anomalies" not in samples.steps)
    coords = {n: each for n, each in all_coords(samples).items() if not over & set(each.dims)}
    return derived(samples, means, coords, "area mean", notes)


def _totals(
    values: xr.Variable, weights: xr.Variable, *, screen: bool
) -> tuple[AnyArray, Integers] | None:
    """Give the means and the counts of cells, in one pass over slabs of time.

    With `screen`, gives None if a value looks like a marker: only its whole series can tell.
    """
    axes, flat = values.get_axis_num(weights.dims), weights.values.ravel().astype(np.float64)
    means, counts = [], []
    with (
        Meter("Averaging", values.nbytes) as meter,
        closing(stream.ahead(stream.slabs(values, np.arange(len(values))))) as slabs,
    ):
        for _, slab in slabs:
            cells = np.moveaxis(slab, axes, range(-len(axes), 0))
            cells = cells.reshape(-1, len(flat))
            mean, count, low, high = weighted_means(cells, flat, over_threads)
            if screen and may_hold_markers(low, high).any():
                return None
            means.append(mean)
            counts.append(count)
            meter.add(slab.nbytes)
    shape = [size for dim, size in values.sizes.items() if dim not in weights.dims]
    return np.concatenate(means).reshape(shape), np.concatenate(counts).reshape(shape)


def _position(data: xr.DataArray, action: str) -> tuple[xr.DataArray, xr.DataArray]:
    latitude, longitude = find_axis(data, "latitude"), find_axis(data, "longitude")
    if latitude is None or longitude is None or not (latitude.ndim or longitude.ndim):
        raise ClimregError(
            f"{action} needs latitudes and longitudes, and {data.name or 'the data'} has none that "
            "vary. Name "
            "those coordinates lat and lon."
        )
    return latitude, longitude


def _coverage_note(name: str, counts: Integers) -> list[str]:
    fewest = counts.min(axis=0, where=counts > 0, initial=counts.max())
    if not (fewest < 0.99 * counts.max(axis=0)).any():
        return []
    return [
        f"The area mean of {name} has from {fewest.min():,} to {counts.max():,} cells, and that "
        "change can itself make a trend. Take anomalies first (--anomalies)."
    ]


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
    return part.assign_coords({dim: (dim, degrees - 360 * (degrees[-1] >= 360), part[dim].attrs)})
