"""CF time coordinates, including the loose spellings of old model output."""

import re
import warnings
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import cftime
import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray, Floats
from climreg.errors import ClimregError, listing
from climreg.labelled.time import time_units
from climreg.labelled.time.axis import TimeAxis

# Keyed by the spelling without case, separators or the words "day" and "days".
_CALENDARS = {
    "": "standard",
    "standard": "standard",
    "gregorian": "standard",
    "mixed": "standard",
    "prolepticgregorian": "proleptic_gregorian",
    "proleptic": "proleptic_gregorian",
    "iso8601": "proleptic_gregorian",
    "julian": "julian",
    "noleap": "noleap",
    "noleaps": "noleap",
    "365": "noleap",
    "gregoriannoleap": "noleap",
    "allleap": "all_leap",
    "366": "all_leap",
    "360": "360_day",
    "360d": "360_day",
    "thirtymonths": "360_day",
    "uniform30": "360_day",
    "none": "standard",
}
_MONTHS_IN = {"month": 1, "mon": 1, "year": 12, "yr": 12, "common_year": 12}
_DAY = np.timedelta64(1, "D")
_DAYS_IN = {"day": (0.95, 1), "month": (27, 31), "year": (359, 366)}
# How far below a whole month a stored count may fall through rounding.
_MONTH_SLACK = 0.02


def is_encoded_time(variable: xr.Variable | xr.DataArray) -> bool:
    """Tell whether numbers are dates in disguise, as their units declare."""
    units = str(variable.attrs.get("units", ""))
    counts = time_units.SINCE.match(units) or time_units.ABSOLUTE.match(units)
    return variable.dtype.kind in "iuf" and bool(counts)


def with_time_units(coordinate: xr.Variable) -> xr.Variable:
    """Give a time coordinate the `units` that its other attributes spell out, if it lacks them."""
    if coordinate.dtype.kind not in "iuf" or is_encoded_time(coordinate):
        return coordinate
    units = time_units.declared_units(coordinate.to_numpy(), coordinate.attrs)
    if units is None:
        return coordinate
    return xr.Variable(coordinate.dims, coordinate.data, coordinate.attrs | {"units": units})


def decode_times(values: AnyArray, attrs: Mapping[Hashable, Any], name: Hashable) -> AnyArray:
    """Turn counts since a date into datetime64 values, or cftime dates where those cannot serve."""
    units = str(attrs["units"])
    calendar = calendar_named(str(attrs.get("calendar", attrs.get("calendar_type", ""))), name)
    if not np.isfinite(values).all():
        raise ClimregError(f"The time coordinate {name!r} has missing values. Drop those steps.")
    try:
        if absolute := time_units.ABSOLUTE.match(units):
            dates = _from_digits(values, absolute[1].lower(), calendar)
        else:
            dates = _from_counts(values, units, calendar)
    except (ValueError, OverflowError, TypeError) as error:
        raise ClimregError(
            f"The time coordinate {name!r}, in {units!r}, cannot be read ({error}). "
            "Give its units, as in 'days since 1950-01-01', with time_units= (--time-units)."
        ) from error
    return _as_datetime64(dates, calendar)


def make_dates(year: AnyArray, month: AnyArray, day: AnyArray, calendar: str) -> AnyArray:
    """Make dates in a calendar, however its name is spelled."""
    calendar = calendar_named(calendar, "the table")
    try:
        return _as_datetime64(_dates(year, month, day, calendar), calendar)
    except ValueError as error:
        raise ClimregError(f"{error}. Check that its calendar is {calendar}") from error


def dates_of_text(stamps: AnyArray, calendar: str, name: Hashable) -> AnyArray:
    """Read times that are written as WRF and MPAS do: 2001-03-31_06:00:00."""
    fields = [re.findall(r"\d+", stamp)[:6] for stamp in stamps.tolist()]
    try:
        year, month, day, *clock = np.array(fields, np.int64).T
    except ValueError as error:
        raise ClimregError(f"{name} holds text that is no time, such as {stamps[0]!r}.") from error
    seconds = sum(size * part for size, part in zip((3600, 60, 1), clock, strict=False))
    dates = make_dates(year, month, day, calendar)
    offsets = np.asarray(seconds).astype("timedelta64[s]")
    return np.asarray(dates + (offsets if dates.dtype.kind == "M" else offsets.astype(object)))


def centre_stamps(dataset: xr.Dataset) -> xr.Dataset:
    """Move time stamps that lie on the edge of their bounds to the middle.

    A January mean stamped 1 February would otherwise be paired with other files' February.
    """
    for name in list(dataset.indexes):
        coordinate = dataset[name]
        bounds = coordinate.attrs.get("bounds", coordinate.encoding.get("bounds"))
        if bounds not in dataset.variables or not is_dated(dataset.indexes[name]):
            continue
        edges, stamps = dataset[bounds].transpose(name, ...).to_numpy(), coordinate.to_numpy()
        if edges.shape[1:] != (2,) or edges.dtype.kind != stamps.dtype.kind:
            continue
        start, end = edges.min(axis=1), edges.max(axis=1)
        if ((stamps >= end) | (stamps <= start)).any():
            stamps = start + (end - start) // 2
        attrs = {key: value for key, value in coordinate.attrs.items() if key != "bounds"}
        attrs |= _months_of_season(stamps, start, end)
        attrs |= declared_step(stamps, float(np.median((end - start).astype("m8[s]") / _DAY)))
        dataset = dataset.drop_vars(bounds).assign_coords({name: (name, stamps, attrs)})
    return dataset


def declared_step(stamps: AnyArray, days: float) -> dict[str, str]:
    """Record that each row is one day, month or year, if its spacing would suggest otherwise."""
    unit = next((unit for unit, (low, high) in _DAYS_IN.items() if low <= days <= high), None)
    if not unit or len(stamps) < 2:
        return {}
    step = TimeAxis.of(as_index(stamps)).step
    # One month of each year is a yearly series, whatever the length of its rows.
    in_runs = step.unit == unit and (step.stride > 1 or not step.regular)
    misread = (step.unit, unit) in [("composite", "day"), ("day", "month")]
    return {"climreg_step": unit} if in_runs or misread else {}


def as_index(dates: AnyArray, name: Hashable = None) -> pd.Index:
    """Give datetime64 values or cftime dates as an index."""
    return (
        xr.CFTimeIndex(dates, name=name) if dates.dtype.kind == "O" else pd.Index(dates, name=name)
    )


def in_one_calendar(parts: Sequence[AnyArray]) -> list[AnyArray]:
    """Give runs of dates one type. Those before 1583 are cftime's, and later ones need not be."""
    early = next((each.flat[0] for each in parts if each.dtype.kind == "O"), None)
    if early is None or getattr(early, "calendar", "") not in ("standard", "proleptic_gregorian"):
        return list(parts)
    epoch = "microseconds since 1970-01-01"
    return [
        cftime.num2date(each.astype("datetime64[us]").astype(np.int64), epoch, early.calendar)
        if each.dtype.kind == "M"
        else each
        for each in parts
    ]


def _months_of_season(stamps: AnyArray, start: AnyArray, end: AnyArray) -> dict[str, Any]:
    """Record the first and last month of yearly means, from 1 in January of the stamp's year."""
    if len(stamps) < 2:
        return {}
    inset = (end[0] - start[0]) // 1000
    dates = xr.DataArray(np.array([*stamps[:2], start[0] + inset, end[0] - inset])).dt
    stamp, following, first, last = (12 * dates.year + dates.month - 1).to_numpy()
    if following - stamp < 11 or not last - first < 12:
        return {}
    return {"climreg_months": np.array([first, last]) - stamp // 12 * 12 + 1}


def is_dated(index: pd.Index) -> bool:
    """Tell whether an index holds dates, in any calendar."""
    return isinstance(index, pd.DatetimeIndex | pd.PeriodIndex | xr.CFTimeIndex)


def calendar_named(spelling: str, name: Hashable) -> str:
    """Give the CF name of a calendar, however it is spelled."""
    key = re.sub(r"[^a-z0-9]|days?", "", spelling.lower())
    if key not in _CALENDARS:
        raise ClimregError(
            f"The calendar {spelling!r} of {name!r} is not known. Set calendar= (--calendar) to "
            f"one of {listing(dict.fromkeys(_CALENDARS.values()))}."
        )
    return _CALENDARS[key]


def _from_counts(values: AnyArray, units: str, calendar: str) -> AnyArray:
    match = time_units.SINCE.match(units)
    assert match
    unit = match[1].lower()
    values, reference = time_units.from_origin(values, match[2])
    # Whole days from a local midnight are local dates, which UTC would move to the day before.
    if unit.startswith(("day", "month", "year")) and not (values % 1).any():
        reference = re.sub(r"( 00:00:00\.0+) [-+]\d\d:\d\d$", r"\1", reference)
    year_zero = True if re.match(r"0+-", reference) else None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cftime.CFWarning)
        if (months := _MONTHS_IN.get(unit.removesuffix("s"))) is None:
            if unit == "nanoseconds":
                values, unit = values // 1000, "microseconds"
            elif unit.startswith("week"):
                values, unit = 7.0 * values, "days"
            since = f"{unit} since {reference}"
            return np.asarray(cftime.num2date(values, since, calendar, has_year_zero=year_zero))
        start = cftime.num2date(0, f"days since {reference}", calendar, has_year_zero=year_zero)
        return _from_months(values.astype(np.float64) * months, start, calendar)


def _from_months(elapsed: Floats, start: Any, calendar: str) -> AnyArray:
    """Count calendar months, as the files' makers meant, not the 30.44 days of UDUNITS."""
    whole = np.floor(elapsed + _MONTH_SLACK).astype(np.int64)
    year, month = np.divmod(12 * start.year + start.month - 1 + whole, 12)
    day = np.clip(start.day + np.round(30 * (elapsed - whole)).astype(np.int64), 1, 28)
    return _dates(year, month + 1, day, calendar)


def _from_digits(values: AnyArray, unit: str, calendar: str) -> AnyArray:
    """Read the absolute axis of CDO, such as 'day as %Y%m%d.%f'."""
    whole = np.floor(values).astype(np.int64)
    digits = {"day": whole, "month": 100 * whole + 15, "year": 10000 * whole + 701}[unit]
    dates = _dates(digits // 10000, digits // 100 % 100, digits % 100, calendar)
    if unit != "day":
        return dates
    clock = np.round((values - whole) * 1440).astype("timedelta64[m]").astype(object)
    return np.asarray(dates + clock)


def _dates(year: AnyArray, month: AnyArray, day: AnyArray, calendar: str) -> AnyArray:
    kind = type(cftime.num2date(0, "days since 2000-01-01", calendar))
    fields = zip(year.ravel().tolist(), month.ravel().tolist(), day.ravel().tolist(), strict=True)
    return np.array([kind(*date) for date in fields], dtype=object).reshape(year.shape)


def _as_datetime64(dates: AnyArray, calendar: str) -> AnyArray:
    flat = dates.ravel()
    first_year = 1583 if calendar == "standard" else 1
    if calendar not in ("standard", "proleptic_gregorian") or not flat.size:
        return dates
    if not all(first_year <= date.year <= 9999 for date in flat):
        return dates
    stamps = np.array([date.isoformat() for date in flat], "datetime64[us]")
    return stamps.reshape(dates.shape)
