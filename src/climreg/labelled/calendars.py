"""CF time coordinates, including the loose spellings of old model output."""

import re
import warnings
from collections.abc import Hashable, Mapping
from typing import Any

import cftime
import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray, Floats
from climreg.errors import ClimregError, listing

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
    "allleap": "all_leap",
    "366": "all_leap",
    "360": "360_day",
    "360d": "360_day",
    "thirtymonths": "360_day",
    "uniform30": "360_day",
    "none": "standard",
}
_SINCE = re.compile(r"\s*([a-z_]+)\s+(?:since|after|from)\s+(.+?)\s*$", re.IGNORECASE)
_MONTHS_IN = {"month": 1, "mon": 1, "year": 12, "yr": 12, "common_year": 12}
_ABSOLUTE = re.compile(r"\s*(day|month|year)s? as %Y", re.IGNORECASE)
# How far below a whole month a stored count may fall through rounding.
_MONTH_SLACK = 0.02


def is_encoded_time(variable: xr.Variable | xr.DataArray) -> bool:
    """Tell whether numbers are dates in disguise, as their units declare."""
    units = str(variable.attrs.get("units", ""))
    return variable.dtype.kind in "iuf" and bool(_SINCE.match(units) or _ABSOLUTE.match(units))


def decode_times(values: AnyArray, attrs: Mapping[Hashable, Any], name: Hashable) -> AnyArray:
    """Turn counts since a date into datetime64 values, or cftime dates where those cannot serve."""
    units = str(attrs["units"])
    calendar = _calendar(str(attrs.get("calendar", attrs.get("calendar_type", ""))), name)
    if not np.isfinite(values).all():
        raise ClimregError(f"The time coordinate {name!r} has missing values. Drop those steps.")
    try:
        if absolute := _ABSOLUTE.match(units):
            dates = _from_digits(values, absolute[1].lower(), calendar)
        else:
            dates = _from_counts(values, units, calendar)
    except (ValueError, OverflowError, TypeError) as error:
        raise ClimregError(
            f"The time coordinate {name!r}, in {units!r}, cannot be read ({error}). "
            "Its units should look like 'days since 1950-01-01'."
        ) from error
    return _as_datetime64(dates, calendar)


def make_dates(year: AnyArray, month: AnyArray, day: AnyArray, calendar: str) -> AnyArray:
    """Make dates in a calendar, however its name is spelled."""
    calendar = _calendar(calendar, "the table")
    try:
        return _as_datetime64(_dates(year, month, day, calendar), calendar)
    except ValueError as error:
        raise ClimregError(f"{error}. Check that its calendar is {calendar}") from error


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
        dataset = dataset.drop_vars(bounds).assign_coords({name: (name, stamps, attrs)})
    return dataset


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


def _calendar(spelling: str, name: Hashable) -> str:
    key = re.sub(r"[^a-z0-9]|days?", "", spelling.lower())
    if key not in _CALENDARS:
        raise ClimregError(
            f"The calendar {spelling!r} of {name!r} is not known. Set its calendar attribute to "
            f"one of {listing(dict.fromkeys(_CALENDARS.values()))}."
        )
    return _CALENDARS[key]


def _from_counts(values: AnyArray, units: str, calendar: str) -> AnyArray:
    match = _SINCE.match(units)
    assert match
    unit, reference = match[1].lower(), match[2]
    # A reference may stop at its year or month.
    reference = re.sub(r"^(-?\d+-\d+)$", r"\1-1", re.sub(r"^(-?\d+)$", r"\1-1", reference))
    year_zero = True if re.match(r"0+-", reference) else None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", cftime.CFWarning)
        if (months := _MONTHS_IN.get(unit.removesuffix("s"))) is None:
            if unit == "nanoseconds":
                values, unit = values // 1000, "microseconds"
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
