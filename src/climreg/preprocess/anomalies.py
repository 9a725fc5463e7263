"""Departures from the mean annual cycle."""

from collections.abc import Hashable
from functools import cached_property
from typing import overload

import numpy as np
import xarray as xr

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers
from climreg.core.averages.strips import Strip
from climreg.design.cycle import Cycle
from climreg.errors import ClimregError
from climreg.labelled.derived import all_coords, derived, from_strips
from climreg.labelled.inputs import Predictand, along_time, numeric_variables
from climreg.labelled.notes import Notes
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.periods import Period, period_ends

# Where a smaller share of a series' values follow another, a calendar day has too few for a mean.
_LEAST_CONSECUTIVE = 0.6
# A daily record is partly monthly if so many rows lie so many days from both of their neighbours.
_LEAST_MONTHLY_ROWS = 12
_SHORTEST_MONTH_DAYS = 28
# Harmonics are fitted beside a line, which has an intercept and a slope.
_LINE_TERMS = 2
# A harmonic is a cosine and a sine. A few samples cannot fix many: each wave needs three.
_WAVES_PER_HARMONIC = 2
_SAMPLES_PER_WAVE = 3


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
    harmonics, which is fitted beside a trend so that it takes none of that. Each cell has its own
    means, taken from the values that it has in the base period.

    A model fits the annual cycle itself and counts it in its degrees of freedom, so anomalies
    are for looking at data, not a step that `regress` needs.

    Parameters
    ----------
    data
        A series, a table or a field. Dask input stays lazy.
    base
        The period of the means, such as (1991, 2020). By default, the whole record. A note says
        so if the record covers only part of it.
    dim
        The dimension of time, if that is not evident.

    Returns
    -------
    xarray.DataArray or xarray.Dataset
        The anomalies, in the shape and units of `data`. They are NaN at a time of year for which
        the base period has no value. A dataset gives a dataset of its numeric variables.

    Examples
    --------
    The second year is 2 degrees warmer than the first, in every month.

    >>> import pandas as pd
    >>> import climreg as cr
    >>> cycle = [0, 1, 4, 9, 14, 18, 20, 19, 15, 10, 5, 1]
    >>> months = pd.date_range("2000-01", periods=24, freq="MS")
    >>> temperature = pd.Series(cycle + [value + 2 for value in cycle], months)
    >>> cr.anomalies(temperature).values[10:14].tolist()
    [-1.0, -1.0, 1.0, 1.0]
    >>> cr.anomalies(temperature, base=(2000, 2000)).values[10:14].tolist()
    [0.0, 0.0, 2.0, 2.0]
    """
    if isinstance(data, xr.Dataset):
        by_variable = {
            name: anomalies(variable, base=base, dim=dim)
            for name, variable in numeric_variables(data, dim).items()
        }
        return xr.Dataset(by_variable, attrs=data.attrs)

    samples, axis = along_time(data, dim)
    in_base = _rows_in_base(axis, base, samples.name)
    base_axis = axis.at(np.flatnonzero(in_base))

    notes = Notes()
    every_row = np.arange(len(axis))
    dtype = np.result_type(samples.array.dtype, np.float32)
    values = from_strips(samples, every_row, _CycleRemover(axis, in_base), len(axis), dtype, notes)
    if base is not None and _covers_only_part(base_axis, base):
        notes.lines.append(f"{samples.name} covers only {base_axis.span()} of the base period.")

    step = f"anomalies from {base_axis.span()}"
    result = derived(samples, values, all_coords(samples), step, notes)
    # The standard name is that of the quantity itself, which its anomaly is not.
    result.attrs.pop("standard_name", None)
    if isinstance(data, xr.DataArray):
        return result.transpose(*data.dims)
    return result


def _rows_in_base(axis: TimeAxis, base: Period | None, name: str) -> Booleans:
    """Tell which rows (row,) lie in the base period, and refuse a period that has none."""
    in_base = np.ones(len(axis), np.bool_) if base is None else axis.within(base)
    if not in_base.any():
        raise ClimregError(
            f"{name} runs from {axis.span()}, outside the base period {base!r}. Choose "
            "one within it."
        )
    return in_base


def _covers_only_part(base_axis: TimeAxis, base: Period) -> bool:
    """Tell whether the rows in a base period start after its first year, or end before its last."""
    first_date, last_date = period_ends(base)
    years = np.floor(base_axis.times)
    # A date starts with its year, and is empty where the period is open at that end.
    if first_date and years.min() > first_date[0]:
        return True
    return bool(last_date and years.max() < last_date[0])


class _CycleRemover:
    """Takes the base period's annual cycle out of series.

    A slot is a time of year that has a mean of its own, such as January, or 3 May at noon.
    """

    def __init__(self, axis: TimeAxis, in_base: Booleans) -> None:
        self._axis = axis
        self._in_base = in_base
        slots, self._slot_of_row = np.unique(_time_of_year(axis, in_base), return_inverse=True)
        self._n_slots = len(slots)
        self._base_rows = np.flatnonzero(in_base)

    def __call__(self, strip: Strip, field: AnyArray, span: slice) -> None:
        """Write the strip's anomalies to its `span` of `field` (row, cell)."""
        base = strip.at_rows(self._base_rows)
        slots = self._slot_of_row[self._base_rows]
        ones = np.ones(len(slots))
        means = base.sums(slots, self._n_slots, ones) / base.weights(slots, self._n_slots, ones)
        strip.subtract(self._slot_of_row, means, field, span.start)

        is_scattered = self._are_scattered(strip)
        if is_scattered.any():
            scattered = strip.series()[is_scattered]
            field[:, span][:, is_scattered] = self._subtract_harmonics(scattered).T

    def _subtract_harmonics(self, series: Floats) -> Floats:
        """Subtract from each series of (cell, row), in place, a smooth cycle and then its mean.

        The cycle is fitted to the base period by least squares, together with a line. The line is
        not subtracted: it is there so that a trend is not mistaken for part of the cycle.
        """
        axis = self._axis
        base_axis = axis.at(np.flatnonzero(self._in_base))
        cycle, _ = Cycle.choose(base_axis, "auto", intercept=True, n_terms=_LINE_TERMS)
        all_waves = cycle.columns(axis) if cycle.size else np.empty((0, len(axis)))
        line = np.vstack([np.ones(len(axis)), axis.times - base_axis.times.mean()])
        for values in series:
            fitted_rows = self._in_base & np.isfinite(values)
            n_samples = int(fitted_rows.sum())
            if n_samples == 0:
                values[:] = np.nan
                continue
            waves = all_waves[: _most_waves(n_samples)]
            design = np.vstack([waves, line])[:, fitted_rows].T
            coefficients = np.linalg.lstsq(design, values[fitted_rows])[0]
            values -= coefficients[: len(waves)] @ waves
            values -= values[fitted_rows].mean()
        return series

    def _are_scattered(self, strip: Strip) -> Booleans:
        """Tell which series are too sparse for a mean of each calendar day."""
        if self._axis.unit != "day":
            return np.zeros(strip.n_cells, np.bool_)
        if not self._axis.step.regular or self._is_partly_monthly:
            return np.ones(strip.n_cells, np.bool_)
        if strip.is_whole:
            present = np.ones((1, len(self._axis)), np.bool_)
        else:
            present = ~np.isnan(strip.at_rows(self._time_order).series())
        consecutive = present[:, 1:] & present[:, :-1] & self._is_next_step
        n_consecutive = np.count_nonzero(consecutive, axis=1)
        n_pairs = present.sum(axis=1) - 1
        return np.asarray((n_consecutive < _LEAST_CONSECUTIVE * n_pairs) & ~strip.is_empty)

    @cached_property
    def _time_order(self) -> Integers:
        """The rows, earliest first."""
        return np.argsort(self._axis.keys, kind="stable")

    @cached_property
    def _steps_apart(self) -> Integers:
        """The time steps (row - 1,) from each row to the next in time."""
        return np.diff(self._axis.at(self._time_order).steps)

    @cached_property
    def _is_next_step(self) -> Booleans:
        """Whether the next row in time (row - 1,) comes just one step later."""
        return np.asarray(self._steps_apart == 1)

    @cached_property
    def _is_partly_monthly(self) -> bool:
        """Whether a daily record has a year of monthly rows, which would bias their days' means."""
        if self._axis.stride != 1:
            return False
        month_apart = self._steps_apart >= _SHORTEST_MONTH_DAYS
        n_monthly_rows = np.count_nonzero(month_apart[1:] & month_apart[:-1])
        return bool(n_monthly_rows >= _LEAST_MONTHLY_ROWS)


def _most_waves(n_samples: int) -> int:
    """Give the number of cosines and sines, in whole harmonics, that so many samples can fix."""
    n_spare_samples = max(n_samples - _LINE_TERMS, 0)
    n_harmonics = n_spare_samples // (_WAVES_PER_HARMONIC * _SAMPLES_PER_WAVE)
    return _WAVES_PER_HARMONIC * n_harmonics


def _time_of_year(axis: TimeAxis, in_base: Booleans) -> Integers:
    """Give each row (row,) a number that is the same for the rows that share a mean."""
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
        # The days that are left over at the end of the year join its last whole week.
        last_week = max(365 // axis.stride - 1, 0)
        return np.minimum(week, last_week).astype(np.int64)

    day_of_month = dates.day
    is_leap_day = (dates.month == 2) & (dates.day == 29)
    # 29 February takes the 28th's mean if the base has none.
    if not (is_leap_day & in_base).any():
        day_of_month = np.where(is_leap_day, 28, dates.day)
    # Counting 31 days in every month gives a date the same number in every year.
    calendar_day = 31 * dates.month + day_of_month
    if axis.unit == "day":
        return np.asarray(calendar_day)
    hour = dates.second // 3600
    return np.asarray(24 * calendar_day + hour)
