"""Seasons, anomalies, regions and area means: the steps between a file and a model."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any, overload

import numpy as np
import xarray as xr

from climreg.core.arrays import Integers
from climreg.errors import ClimregError, OptionError, check_choice
from climreg.labelled.calendars import centre_stamps
from climreg.labelled.cells import Source
from climreg.labelled.grids import cell_areas, find_axis
from climreg.labelled.inputs import Predictand, Samples, as_predictand, measured
from climreg.labelled.screening import marker_note, screened
from climreg.labelled.seasons import Season, complete_seasons, season_months, season_name
from climreg.labelled.time import Period, TimeAxis, period_ends

# These describe the values as they were stored.
_STALE = ("actual_range", "valid_range", "valid_min", "valid_max", "climreg_markers")
# Degrees by which a cell may miss a region's edge through rounding.
_EDGE = 1e-4


@overload
def seasons(  # type: ignore[overload-overlap]
    data: xr.Dataset, season: Season, *, how: str = ..., dim: Hashable | None = ...
) -> xr.Dataset: ...
@overload
def seasons(
    data: Predictand, season: Season, *, how: str = ..., dim: Hashable | None = ...
) -> xr.DataArray: ...
def seasons(
    data: Predictand, season: Season, *, how: str = "mean", dim: Hashable | None = None
) -> xr.DataArray | xr.Dataset:
    """Reduce a run of months to one value a year, on an integer dimension `year`.

    A season belongs to the year of its last month, so DJF 2001 starts in December 2000. Seasons
    that lack a time step are left out, and one with a missing value is NaN in that cell.

    Parameters
    ----------
    data
        Monthly or finer. Every step has the same weight, whatever its month's length.
    season
        "DJF", "JJAS", "Jun-Sep", "Jul", "annual", or month numbers such as [12, 1, 2].
    how
        "mean" or "sum".
    dim
        The dimension of time, if that is not evident.

    Examples
    --------
    >>> import pandas as pd
    >>> rain = pd.Series(range(24), pd.date_range("2000-01", periods=24, freq="MS"))
    >>> seasons(rain, "DJF", how="sum").to_series().to_dict()
    {2001: 36.0}
    """
    check_choice("how", how, ["mean", "sum"])
    months = season_months(season)
    if isinstance(data, xr.Dataset):
        parts = {
            n: seasons(each, season, how=how, dim=dim) for n, each in _numeric(data, dim).items()
        }
        return xr.Dataset(parts, attrs=data.attrs)
    samples, axis = _dated(data, dim)
    found = complete_seasons(axis, months, samples.name)
    values, notes = _values(samples, np.concatenate(list(found.values())))
    edges = np.cumsum([0, *map(len, found.values())])
    reduce = xr.Variable.mean if how == "mean" else xr.Variable.sum
    yearly = [
        reduce(values[start:stop].astype(np.float64), [samples.dim], skipna=False)
        for start, stop in pairwise(edges)
    ]
    coords = {**samples.grid.drop_vars("year", errors="ignore").coords, "year": list(found)}
    result = _derived(
        samples, xr.Variable.concat(yearly, "year"), coords, f"{season_name(months)} {how}", notes
    )
    return result.assign_attrs(season=season_name(months))


@overload
def anomalies(  # type: ignore[overload-overlap]
    data: xr.Dataset, *, base: Period | None = ..., dim: Hashable | None = ...
) -> xr.Dataset: ...
@overload
def anomalies(
    data: Predictand, *, base: Period | None = ..., dim: Hashable | None = ...
) -> xr.DataArray: ...
def anomalies(
    data: Predictand, *, base: Period | None = None, dim: Hashable | None = None
) -> xr.DataArray | xr.Dataset:
    """Subtract the mean of each calendar month, day or hour; for yearly data, the one mean.

    A model fits the annual cycle itself and counts it in its degrees of freedom, so anomalies
    are for looking at data, not a step that `regress` needs.

    Parameters
    ----------
    data
        A series, a table or a field.
    base
        The period of the means, such as (1991, 2020). By default, the whole record.
    dim
        The dimension of time, if that is not evident.
    """
    if isinstance(data, xr.Dataset):
        parts = {n: anomalies(each, base=base, dim=dim) for n, each in _numeric(data, dim).items()}
        return xr.Dataset(parts, attrs=data.attrs)
    samples, axis = _dated(data, dim)
    in_base = np.ones(len(axis), np.bool_) if base is None else axis.within(base)
    if not in_base.any():
        raise ClimregError(
            f"{samples.name} runs from {axis.span()}, outside the base period {base!r}. Choose "
            "one within it."
        )
    used = axis.at(np.flatnonzero(in_base))
    values, notes = _values(samples, np.arange(len(axis)))
    if base is not None and _falls_short(used, base):
        notes.append(f"{samples.name} covers only {used.span()} of the base period.")
    _, slots = np.unique(_place_in_year(axis), return_inverse=True)
    means = [
        _mean(values[np.flatnonzero(in_base & (slots == slot))], samples.dim)
        for slot in range(slots.max() + 1)
    ]
    climate = xr.Variable.concat(means, "slot").isel(slot=xr.Variable(samples.dim, slots))
    departures = (values - climate).astype(np.result_type(values.dtype, np.float32))
    result = _derived(
        samples, departures, _all_coords(samples), f"anomalies from {used.span()}", notes
    )
    result.attrs.pop("standard_name", None)
    return result.transpose(*data.dims) if isinstance(data, xr.DataArray) else result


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
            f"{data.name} has no cell at latitudes {lat} and longitudes {lon}: it spans "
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
    part.encoding = dict(data.encoding)
    return part.assign_attrs(climreg_steps=_with_step(data, box))


def area_mean(data: xr.DataArray, *, dim: Hashable | None = None) -> xr.DataArray:
    """Average over the cells that have a value at each time, weighting them by area.

    The areas are those of a coordinate such as `areacella` or `TAREA`, or else follow from the
    latitudes and longitudes. Stations count equally. `dim` is the dimension of time.
    """
    samples = as_predictand(data, dim)
    values, notes = _values(samples, np.arange(samples.rows.size))
    latitude, longitude = _position(data, "area_mean")
    areas, over = cell_areas(samples.grid), {*latitude.dims, *longitude.dims}
    if areas is None:
        notes.append(f"{samples.name} is not on a grid, so its points count equally in the mean.")
    weights = (xr.ones_like(latitude) if areas is None else areas).variable
    weights = weights.set_dims({each: values.sizes[each] for each in values.dims if each in over})
    # In slabs of time, so that no mask or product is as large as the field.
    step = len(values) if values.chunks else max(1, (1 << 20) * len(values) // values.size)
    slabs = [xr.DataArray(values[start : start + step]) for start in range(0, len(values), step)]
    means = [slab.weighted(xr.DataArray(weights)).mean(weights.dims).variable for slab in slabs]
    coords = {n: each for n, each in _all_coords(samples).items() if not over & set(each.dims)}
    return _derived(samples, xr.Variable.concat(means, samples.dim), coords, "area mean", notes)


def _numeric(dataset: xr.Dataset, dim: Hashable | None) -> dict[Hashable, xr.DataArray]:
    dataset = centre_stamps(dataset)
    found = {name: dataset[name] for name in measured(dataset, dim)}
    return {
        n: each
        for n, each in found.items()
        if each.dtype.kind in "iuf" or "climreg_problem" in each.attrs
    }


def _dated(data: Predictand, dim: Hashable | None) -> tuple[Samples, TimeAxis]:
    samples = as_predictand(data, dim, "the data")
    axis = samples.rows.axis
    if axis is None:
        raise ClimregError(f"{samples.name} has no times. Give it a time coordinate or index.")
    axis.refuse_repeats(samples.name)
    return samples, axis


def _values(samples: Samples, rows: Integers) -> tuple[xr.Variable, list[str]]:
    """Take some rows, less any markers, which an average would hide from later screening."""
    values = Source(samples.array.variable.to_base_variable(), {samples.dim: rows}).picked()
    if samples.declares_markers:
        return values, []
    values, count = screened(values)
    return values, marker_note(samples.name, count)


def _mean(values: xr.Variable, dim: Hashable) -> xr.Variable:
    count = values.count([dim])
    mean: xr.Variable = values.astype(np.float64).sum([dim], skipna=True) / count.where(count > 0)
    return mean


def _place_in_year(axis: TimeAxis) -> Integers:
    if axis.unit in ("year", "step"):
        return np.zeros(len(axis), np.int64)
    dates = axis.dates
    if axis.unit == "month":
        return dates.month
    # Weekly values fall on other days each year, so they are grouped by week.
    if axis.unit == "day" and axis.stride > 1:
        return np.minimum(dates.year_fraction * 365 // axis.stride, 365 // axis.stride - 1).astype(
            np.int64
        )
    return (31 * dates.month + dates.day) * 24 + dates.second // 3600 * (axis.unit == "second")


def _falls_short(used: TimeAxis, base: Period) -> bool:
    first, last = period_ends(base)
    years = np.floor(used.times)
    return bool((first and years.min() > first[0]) or (last and years.max() < last[0]))


def _position(data: xr.DataArray, action: str) -> tuple[xr.DataArray, xr.DataArray]:
    latitude, longitude = find_axis(data, "latitude"), find_axis(data, "longitude")
    if latitude is None or longitude is None or not (latitude.ndim or longitude.ndim):
        raise ClimregError(
            f"{action} needs latitudes and longitudes, and {data.name} has none that vary. Name "
            "those coordinates lat and lon."
        )
    return latitude, longitude


def _in_one_piece(part: xr.DataArray, dim: Hashable, eastward: xr.DataArray) -> xr.DataArray:
    """Join the two ends of a region that crosses the grid's seam, with longitudes that rise."""
    order = np.argsort(eastward.to_numpy(), kind="stable")
    if (np.diff(order) == 1).all() or (np.diff(order) == -1).all():
        return part
    part = part.isel({dim: order})
    degrees = np.unwrap(part[dim].to_numpy(), period=360)
    return part.assign_coords({dim: (dim, degrees - 360 * (degrees[-1] >= 360), part[dim].attrs)})


def _all_coords(samples: Samples) -> dict[Hashable, Any]:
    coords: dict[Hashable, Any] = dict(samples.array.coords)
    if samples.dim not in coords and samples.rows.labels is not None:
        coords[samples.dim] = xr.Variable(samples.dim, samples.rows.labels)
    return coords


def _with_step(data: xr.DataArray, step: str) -> str:
    return "; ".join(filter(None, [data.attrs.get("climreg_steps"), step]))


def _derived(
    samples: Samples, values: xr.Variable, coords: dict[Any, Any], step: str, notes: Sequence[str]
) -> xr.DataArray:
    source = samples.array
    attrs = {key: value for key, value in source.attrs.items() if key not in _STALE}
    # What is left has been screened, and an anomaly may well equal a marker.
    attrs |= {"climreg_steps": _with_step(source, step), "climreg_missing": "declared"}
    attrs |= {"climreg_notes": "\n".join([*samples.notes, *notes])} if notes else {}
    result = xr.DataArray(values.data, coords, values.dims, source.name or samples.name, attrs)
    result.encoding = {k: v for k, v in source.encoding.items() if k in ("source", "grid_mapping")}
    return result
