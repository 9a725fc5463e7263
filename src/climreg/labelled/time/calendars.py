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
from climreg.labelled.time.dates import HOUR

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
# The calendars whose dates datetime64 can hold, and from which year.
_FIRST_DATETIME64_YEAR = {"standard": 1583, "proleptic_gregorian": 1}
_MONTHS_IN = {"month": 1, "mon": 1, "year": 12, "yr": 12, "common_year": 12}
_DAY = np.timedelta64(1, "D")
# The least and the most days between the bounds of a row that stands for one of these.
_DAYS_IN = {"day": (0.95, 1), "month": (27, 31), "year": (359, 366)}
# How far below a whole month a stored count may fall through rounding.
_MONTH_SLACK = 0.02


def is_encoded_time(variable: xr.Variable | xr.DataArray) -> bool:
    """Tell whether numbers are dates in disguise, as their units declare."""
    units = str(variable.attrs.get("units", ""))
    has_time_units = bool(time_units.SINCE.match(units) or time_units.ABSOLUTE.match(units))
    return variable.dtype.kind in "iuf" and has_time_units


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
    seconds = sum(size * part for size, part in zip((HOUR, 60, 1), clock, strict=False))
    dates = make_dates(year, month, day, calendar)
    offsets = np.asarray(seconds).astype("timedelta64[s]")
    if dates.dtype.kind != "M":
        offsets = offsets.astype(object)  # The dates of cftime take only Python's timedeltas.
    return np.asarray(dates + offsets)


def centre_stamps(dataset: xr.Dataset) -> xr.Dataset:
    """Move time stamps that lie on the edge of their bounds to the middle.

    A January mean stamped 1 February would otherwise be paired with other files' February.
    """
    for name in list(dataset.indexes):
        coordinate = dataset[name]
        bounds = coordinate.attrs.get("bounds", coordinate.encoding.get("bounds"))
        if bounds not in dataset.variables or not is_dated(dataset.indexes[name]):
            continue
        edges = dataset[bounds].transpose(name, ...).to_numpy()
        stamps = coordinate.to_numpy()
        if edges.shape[1:] != (2,) or edges.dtype.kind != stamps.dtype.kind:
            continue
        start = edges.min(axis=1)
        end = edges.max(axis=1)
        if ((stamps >= end) | (stamps <= start)).any():
            stamps = start + (end - start) // 2
        attrs = {key: value for key, value in coordinate.attrs.items() if key != "bounds"}
        attrs |= _months_of_season(stamps, start, end)
        days_covered = (end - start).astype("timedelta64[s]") / _DAY
        attrs |= declared_step(stamps, float(np.median(days_covered)))
        dataset = dataset.drop_vars(bounds).assign_coords({name: (name, stamps, attrs)})
    return dataset


def declared_step(stamps: AnyArray, days: float) -> dict[str, str]:
    """Record that each row is one day, month or year, if its spacing would suggest otherwise.

    `days` is the length of a row as the file declares it. Returns attributes for the coordinate.
    """
    unit = next((unit for unit, (low, high) in _DAYS_IN.items() if low <= days <= high), None)
    if not unit or len(stamps) < 2:
        return {}
    inferred = TimeAxis.of(as_index(stamps)).step
    # Only these cases are overruled, since one month of each year is a yearly series, whatever
    # the length of its rows.
    seems_sparser = inferred.unit == unit and (inferred.stride > 1 or not inferred.regular)
    misread = (inferred.unit, unit) in [("composite", "day"), ("day", "month")]
    if seems_sparser or misread:
        return {"climreg_step": unit}
    return {}


def as_index(dates: AnyArray, name: Hashable = None) -> pd.Index:
    """Give datetime64 values or cftime dates as an index."""
    if dates.dtype.kind == "O":
        return xr.CFTimeIndex(dates, name=name)
    return pd.Index(dates, name=name)


def in_one_calendar(parts: Sequence[AnyArray]) -> list[AnyArray]:
    """Give runs of dates one type. Those before 1583 are cftime's, and later ones need not be."""
    early_date = next((dates.flat[0] for dates in parts if dates.dtype.kind == "O"), None)
    calendar = getattr(early_date, "calendar", "")
    if calendar not in _FIRST_DATETIME64_YEAR:
        return list(parts)
    return [_as_cftime(dates, calendar) for dates in parts]


def _months_of_season(stamps: AnyArray, start: AnyArray, end: AnyArray) -> dict[str, Any]:
    """Record the first and last month of yearly means, from 1 in January of the stamp's year."""
    if len(stamps) < 2:
        return {}
    # A bound lies between two months, so the month is read a little inside it.
    inset = (end[0] - start[0]) // 1000
    dates = xr.DataArray(np.array([*stamps[:2], start[0] + inset, end[0] - inset])).dt
    month_numbers = (12 * dates.year + dates.month - 1).to_numpy()
    stamp_month, next_stamp_month, first_month, last_month = month_numbers
    is_finer_than_yearly = next_stamp_month - stamp_month < 11
    covers_at_most_a_year = last_month - first_month < 12
    if is_finer_than_yearly or not covers_at_most_a_year:
        return {}
    january = stamp_month // 12 * 12
    return {"climreg_months": np.array([first_month, last_month]) - january + 1}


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
    """Read counts in units such as "days since 1950-01-01"."""
    match = time_units.SINCE.match(units)
    assert match
    unit = match[1].lower()
    values, origin = time_units.from_origin(values, match[2])
    # Whole days from a local midnight are local dates, which UTC would move to the day before.
    if unit.startswith(("day", "month", "year")) and not (values % 1).any():
        origin = re.sub(r"( 00:00:00\.0+) [-+]\d\d:\d\d$", r"\1", origin)
    # None leaves it to the calendar.
    year_zero = True if re.match(r"0+-", origin) else None
    months_in_unit = _MONTHS_IN.get(unit.removesuffix("s"))
    # cftime knows neither of these units.
    if unit == "nanoseconds":
        values = values // 1000
        unit = "microseconds"
    elif unit.startswith("week"):
        values = 7.0 * values
        unit = "days"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cftime.CFWarning)
        if months_in_unit is None:
            since = f"{unit} since {origin}"
            return np.asarray(cftime.num2date(values, since, calendar, has_year_zero=year_zero))
        start = cftime.num2date(0, f"days since {origin}", calendar, has_year_zero=year_zero)
        return _from_months(values.astype(np.float64) * months_in_unit, start, calendar)


def _from_months(elapsed: Floats, start: Any, calendar: str) -> AnyArray:
    """Count calendar months, as the files' makers meant, not the 30.44 days of UDUNITS."""
    whole = np.floor(elapsed + _MONTH_SLACK).astype(np.int64)
    year, month = np.divmod(12 * start.year + start.month - 1 + whole, 12)
    day = np.clip(start.day + np.round(30 * (elapsed - whole)).astype(np.int64), 1, 28)
    return _dates(year, month + 1, day, calendar)


def _from_digits(values: AnyArray, unit: str, calendar: str) -> AnyArray:
    """Read the absolute axis of CDO, such as 'day as %Y%m%d.%f'."""
    whole = np.floor(values).astype(np.int64)
    # As YYYYMMDD, a month is stamped on its 15th and a year on 1 July.
    digits = {"day": whole, "month": 100 * whole + 15, "year": 10000 * whole + 701}[unit]
    dates = _dates(digits // 10000, digits // 100 % 100, digits % 100, calendar)
    if unit != "day":
        return dates
    minutes = np.round((values - whole) * (24 * 60)).astype("timedelta64[m]")
    return np.asarray(dates + minutes.astype(object))


def _dates(year: AnyArray, month: AnyArray, day: AnyArray, calendar: str) -> AnyArray:
    date_type = type(cftime.num2date(0, "days since 2000-01-01", calendar))
    fields = zip(year.ravel().tolist(), month.ravel().tolist(), day.ravel().tolist(), strict=True)
    return np.array([date_type(*date) for date in fields], dtype=object).reshape(year.shape)


def _as_datetime64(dates: AnyArray, calendar: str) -> AnyArray:
    """Convert cftime dates if datetime64 can hold them all, and else leave them as they are."""
    if calendar not in _FIRST_DATETIME64_YEAR or not dates.size:
        return dates
    first_year = _FIRST_DATETIME64_YEAR[calendar]
    flat = dates.ravel()
    if not all(first_year <= date.year <= 9999 for date in flat):
        return dates
    stamps = np.array([date.isoformat() for date in flat], "datetime64[us]")
    return stamps.reshape(dates.shape)


def _as_cftime(dates: AnyArray, calendar: str) -> AnyArray:
    if dates.dtype.kind != "M":
        return dates
    microseconds = dates.astype("datetime64[us]").astype(np.int64)
    return np.asarray(cftime.num2date(microseconds, "microseconds since 1970-01-01", calendar))
