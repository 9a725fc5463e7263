"""Departures from the mean annual cycle."""

from collections.abc import Hashable
from functools import cached_property
from typing import overload

import numpy as np
import xarray as xr

from climreg.core.arrays import Booleans, Floats, Integers
from climreg.design.cycle import Cycle
from climreg.errors import ClimregError
from climreg.labelled.derived import all_coords, derived, from_series
from climreg.labelled.inputs import Predictand, along_time, numeric_variables
from climreg.labelled.notes import Notes
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.periods import Period, period_ends

# Where fewer of a series' values than this follow another, a calendar day has too few for a mean.
_LEAST_CONSECUTIVE = 0.6
_MONTH_APART = 28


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
    """Subtract the mean of each calendar month, composite, week, day or hour.

    Yearly data lose their one mean. Irregular or scattered samples lose a smooth cycle of
    harmonics, which is fitted beside a trend so that it takes none of that.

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
        variables = numeric_variables(data, dim)
        parts = {name: anomalies(each, base=base, dim=dim) for name, each in variables.items()}
        return xr.Dataset(parts, attrs=data.attrs)
    samples, axis = along_time(data, dim)
    in_base = np.ones(len(axis), np.bool_) if base is None else axis.within(base)
    if not in_base.any():
        raise ClimregError(
            f"{samples.name} runs from {axis.span()}, outside the base period {base!r}. Choose "
            "one within it."
        )
    used = axis.at(np.flatnonzero(in_base))
    dtype = np.result_type(samples.array.dtype, np.float32)
    notes = Notes()
    departures = _Departures(axis, in_base)
    values = from_series(samples, np.arange(len(axis)), departures, len(axis), dtype, notes)
    if base is not None and _falls_short(used, base):
        notes.lines.append(f"{samples.name} covers only {used.span()} of the base period.")
    result = derived(samples, values, all_coords(samples), f"anomalies from {used.span()}", notes)
    result.attrs.pop("standard_name", None)
    return result.transpose(*data.dims) if isinstance(data, xr.DataArray) else result


class _Departures:
    """Takes the base period's cycle out of series (cell, row)."""

    def __init__(self, axis: TimeAxis, in_base: Booleans) -> None:
        self.axis = axis
        self.in_base = in_base
        _, self.slots = np.unique(_place_in_year(axis, in_base), return_inverse=True)
        self.by_slot = np.flatnonzero(in_base)[np.argsort(self.slots[in_base], kind="stable")]
        self.filled, self.starts = np.unique(self.slots[self.by_slot], return_index=True)

    def __call__(self, series: Floats) -> Floats:
        scattered = self._are_scattered(series)
        smoothed = self._less_harmonics(series[scattered]) if scattered.any() else 0.0
        series = self._less_slot_means(series)
        series[scattered] = smoothed
        return series

    def _less_slot_means(self, series: Floats) -> Floats:
        base_values = series.take(self.by_slot, axis=1)
        counts = np.diff(self.starts, append=len(self.by_slot))
        if (gaps := np.isnan(base_values)).any():
            base_values[gaps] = 0
            counts = np.add.reduceat(~gaps, self.starts, axis=1)
        means = np.full((len(series), self.slots.max() + 1), np.nan)
        means[:, self.filled] = np.add.reduceat(base_values, self.starts, axis=1) / counts
        return np.subtract(series, means.take(self.slots, axis=1), out=series)

    def _are_scattered(self, series: Floats) -> Booleans:
        if self.axis.unit != "day" or not self.axis.step.regular:
            return np.full(len(series), self.axis.unit == "day")
        if self._is_partly_monthly:
            return np.ones(len(series), np.bool_)
        known = ~np.isnan(series.take(self._in_order, axis=1))
        n_following = np.count_nonzero(known[:, 1:] & known[:, :-1] & self._follows, axis=1)
        return np.asarray(n_following < _LEAST_CONSECUTIVE * (known.sum(axis=1) - 1))

    @cached_property
    def _in_order(self) -> Integers:
        return np.argsort(self.axis.keys, kind="stable")

    @cached_property
    def _is_partly_monthly(self) -> bool:
        """Whether a daily record has a year of monthly rows, which would bias their days' means."""
        apart = np.diff(self.axis.at(self._in_order).steps) >= _MONTH_APART
        return bool(self.axis.stride == 1 and np.count_nonzero(apart[1:] & apart[:-1]) >= 12)

    @cached_property
    def _follows(self) -> Booleans:
        return np.asarray(np.diff(self.axis.at(self._in_order).steps) == 1)

    def _less_harmonics(self, series: Floats) -> Floats:
        base = self.axis.at(np.flatnonzero(self.in_base))
        cycle, _ = Cycle.choose(base, "auto", intercept=True, n_terms=2)
        waves = cycle.columns(self.axis) if cycle.size else np.empty((0, len(self.axis)))
        columns = np.vstack([waves, np.ones(len(self.axis)), self.axis.times - base.times.mean()])
        for values in series:
            used = self.in_base & np.isfinite(values)
            # A few samples cannot fix many harmonics: each needs three of its own.
            kept = np.arange(len(columns)) >= len(waves)
            kept |= np.arange(len(columns)) < 2 * ((used.sum() - 2) // 6)
            coef = np.linalg.lstsq(columns[kept][:, used].T, values[used])[0]
            values -= coef[:-2] @ columns[kept][:-2]
            values -= values[used].mean() if used.any() else np.nan
        return series


def _place_in_year(axis: TimeAxis, in_base: Booleans) -> Integers:
    """Number the rows that share a mean."""
    if axis.unit in ("year", "step"):
        return np.zeros(len(axis), np.int64)
    dates = axis.dates
    if axis.unit == "month":
        return dates.month
    if axis.unit == "composite":
        return axis.step.place_in_year(dates)
    # Weekly values fall on other days each year, so they are grouped by week.
    if axis.unit == "day" and axis.stride > 1:
        week = dates.year_fraction * 365 // axis.stride
        return np.minimum(week, max(365 // axis.stride - 1, 0)).astype(np.int64)
    # 29 February takes the 28th's mean if the base has none.
    leap = (dates.month == 2) & (dates.day == 29)
    day = dates.day - (leap & ~(leap & in_base).any())
    hour = dates.second // 3600 * (axis.unit == "second")
    return np.asarray((31 * dates.month + day) * 24 + hour)


def _falls_short(used: TimeAxis, base: Period) -> bool:
    first, last = period_ends(base)
    years = np.floor(used.times)
    return bool((first and years.min() > first[0]) or (last and years.max() < last[0]))
