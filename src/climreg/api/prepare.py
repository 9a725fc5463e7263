"""Seasons and anomalies."""

from collections.abc import Hashable
from typing import overload

import numpy as np
import xarray as xr

from climreg.core.arrays import Floats, Integers
from climreg.errors import ClimregError, check_choice
from climreg.labelled.calendars import centre_stamps
from climreg.labelled.derived import all_coords, derived, from_series
from climreg.labelled.inputs import Predictand, Samples, as_predictand, measured
from climreg.labelled.seasons import Season, complete_seasons, season_months, season_name
from climreg.labelled.time import Period, TimeAxis, period_ends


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
    lengths = np.array([len(rows) for rows in found.values()])
    starts, divisor = np.cumsum(lengths) - lengths, lengths if how == "mean" else 1

    def reduce(series: Floats) -> Floats:
        return np.asarray(np.add.reduceat(series, starts, axis=1) / divisor)

    rows = np.concatenate(list(found.values()))
    values, notes = from_series(samples, rows, reduce, len(found), np.float64)
    coords = {**samples.grid.drop_vars("year", errors="ignore").coords, "year": list(found)}
    yearly = xr.Variable(("year", *values.dims[1:]), values.data)
    result = derived(samples, yearly, coords, f"{season_name(months)} {how}", notes)
    return result.assign_attrs(season_months=months)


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
    notes = []
    if base is not None and _falls_short(used, base):
        notes.append(f"{samples.name} covers only {used.span()} of the base period.")
    places = _place_in_year(axis)
    if axis.unit in ("day", "second"):  # 29 February takes the 28th's mean if the base has none
        leap = (
            (axis.dates.month == 2)
            & (axis.dates.day == 29)
            & (axis.stride == 1 or axis.unit == "second")
        )
        places = places - 24 * leap * (not (leap & in_base).any())
    _, slots = np.unique(places, return_inverse=True)
    order = np.flatnonzero(in_base)[np.argsort(slots[in_base], kind="stable")]
    filled, starts = np.unique(slots[order], return_index=True)

    def departures(series: Floats) -> Floats:
        base_values, means = (
            series.take(order, axis=1),
            np.full((len(series), slots.max() + 1), np.nan),
        )
        counts = np.diff(starts, append=len(order))
        if (gaps := np.isnan(base_values)).any():
            base_values[gaps], counts = 0, np.add.reduceat(~gaps, starts, axis=1)
        means[:, filled] = np.add.reduceat(base_values, starts, axis=1) / counts
        return np.subtract(series, means.take(slots, axis=1), out=series)

    dtype = np.result_type(samples.array.dtype, np.float32)
    values, dropped = from_series(samples, np.arange(len(axis)), departures, len(axis), dtype)
    step = f"anomalies from {used.span()}"
    result = derived(samples, values, all_coords(samples), step, dropped + notes)
    result.attrs.pop("standard_name", None)
    return result.transpose(*data.dims) if isinstance(data, xr.DataArray) else result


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
