"""Dates as calendar fields, in any calendar."""

import datetime
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray, Floats, Integers

# In seconds.
HOUR = 3600
DAY = 86400
# The days of an average year.
MEAN_YEAR = 365.25
MONTH_NAMES = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
ENGLISH_MONTHS = (
    "january february march april may june july august september october november december"
)
# The days of a year, in the calendars where all years are alike.
YEAR_LENGTH = {"360_day": 360, "noleap": 365, "all_leap": 366}

_FULL_MONTHS = [
    ENGLISH_MONTHS,
    "januar februar marz april mai juni juli august september oktober november dezember",
    "janvier fevrier mars avril mai juin juillet aout septembre octobre novembre decembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
]
# Each month's number, by its name or the first three or four letters of that. "jui" could be
# juin or juillet.
MONTHS = {
    name[:length]: number
    for language in _FULL_MONTHS
    for number, name in enumerate(language.split(), 1)
    for length in (3, 4, 10)
    if name[:length] != "jui"
} | {"mrz": 3}
# The year from which datetime64 counts.
_EPOCH_YEAR = 1970
# The Gregorian rule for centuries applies after this year, in the standard calendar.
_REFORM_YEAR = 1582


class Dates(NamedTuple):
    """The calendar fields of some rows, each of shape (row,).

    Attributes
    ----------
    year, month, day, day_of_year
        As they are written, so months and days count from 1.
    second
        The time of day, in seconds.
    elapsed
        Seconds since an origin. Unlike the other fields, it cannot be compared between calendars.
    year_fraction
        The share of its year that has passed.
    """

    year: Integers
    month: Integers
    day: Integers
    second: Integers
    elapsed: Integers
    year_fraction: Floats
    day_of_year: Integers

    @property
    def month_number(self) -> Integers:
        """Count months from the start of year 0."""
        return 12 * self.year + self.month - 1

    @property
    def day_number(self) -> Integers:
        """Number the days as if each month had 31, so that all calendars number a date alike."""
        return 31 * self.month_number + self.day - 1

    def at(self, rows: Integers) -> "Dates":
        """Keep some rows."""
        return Dates(*(field[rows] for field in self))  # type: ignore[arg-type]


def fields_of(index: pd.Index) -> Dates:
    """Split an index of dates into its fields."""
    if isinstance(index, xr.CFTimeIndex):
        return _cftime_fields(index)
    return _datetime_fields(index.to_numpy())


def days_in_month(year: Integers, month: Integers, calendar: str) -> Integers:
    """Give the length of each month in a calendar."""
    if calendar == "360_day":
        return np.full(np.shape(month), 30)
    in_common_year = np.array([31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])[month - 1]
    has_leap_day = (month == 2) & (days_in_year(year, calendar) == 366)
    return np.asarray(in_common_year + has_leap_day)


def days_in_year(year: Integers, calendar: str) -> Integers:
    """Give the length of each year in a calendar."""
    if calendar in YEAR_LENGTH:
        return np.full(np.shape(year), YEAR_LENGTH[calendar])
    is_leap = year % 4 == 0
    if calendar != "julian":
        is_gregorian = (year > _REFORM_YEAR) | (calendar == "proleptic_gregorian")
        is_leap &= ~(is_gregorian & (year % 100 == 0) & (year % 400 != 0))
    return np.asarray(365 + is_leap)


def dates_of_decimal_years(years: AnyArray) -> pd.DatetimeIndex:
    """Turn 1950.042 into January 1950 where the values are whole months apart, else into a time."""
    years = years.astype(np.float64)
    # The slack lets 1950.08, which is 1 February cut to two decimals, fall in February.
    month_number = np.floor(12 * years + 0.1).astype(np.int64)
    month_fraction = 12 * years - month_number
    is_monthly = np.ptp(month_fraction) < 0.25
    if is_monthly:
        months = (month_number - 12 * _EPOCH_YEAR).astype("datetime64[M]")
        return pd.DatetimeIndex(months.astype("datetime64[s]"))
    whole_years = (np.floor(years).astype(np.int64) - _EPOCH_YEAR).astype("datetime64[Y]")
    start, end = _ends_of_years(whole_years)
    stamps = pd.DatetimeIndex(start + (end - start) * (years % 1))
    days_apart = 365 * np.median(np.diff(np.unique(years)))
    if days_apart < 0.6:
        return stamps.round("min")
    # Days given as a fraction of the year are rounded, and often centred on noon.
    at_noon = np.median(np.abs(stamps.hour - 12)) < 6
    return stamps.floor("D") if at_noon else stamps.round("D")


def without_zone(local: pd.DatetimeIndex, universal: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """Choose between the two readings of stamps that have a time zone.

    Days and months keep their local date. Hours go to UTC, where no clock change repeats one.
    """
    is_daily_or_coarser = local.unique().normalize().is_unique
    return local if is_daily_or_coarser else universal


def iso_dates(text: pd.Series) -> pd.DatetimeIndex:
    """Read text such as "2001-03-31 06:00+01:00". What is no such date becomes NaT."""
    stamps = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True, cache=False)
    universal = pd.DatetimeIndex(stamps).tz_localize(None)
    offset = r"(:\d\d(?:\.\d+)?) ?[-+]\d\d(?::?\d\d)?$"
    if universal.hasnans or text.iloc[[0, -1]].str.extract(offset).isna().all(axis=None):
        return universal
    local = pd.to_datetime(text.str.replace(offset, r"\1", regex=True), format="ISO8601", utc=True)
    return without_zone(pd.DatetimeIndex(local).tz_localize(None), universal)


def _ends_of_years(years: AnyArray) -> tuple[AnyArray, AnyArray]:
    """Give the second at which each year starts, and that at which the next one does."""
    following = years + np.timedelta64(1, "Y")
    return years.astype("datetime64[s]"), following.astype("datetime64[s]")


def _datetime_fields(stamps: AnyArray) -> Dates:
    # Stamps decoded from floating point fall a little either side of the second meant.
    seconds = (stamps + np.timedelta64(500, "ms")).astype("datetime64[s]")
    days = seconds.astype("datetime64[D]")
    months = seconds.astype("datetime64[M]")
    years = months.astype("datetime64[Y]")
    start, end = _ends_of_years(years)
    return Dates(
        year=years.astype(np.int64) + _EPOCH_YEAR,
        month=months.astype(np.int64) % 12 + 1,
        day=(days - months).astype(np.int64) + 1,
        second=(seconds - days).astype(np.int64),
        elapsed=seconds.astype(np.int64),
        year_fraction=(seconds - start) / (end - start),
        day_of_year=(seconds - start).astype(np.int64) // DAY + 1,
    )


def _cftime_fields(index: xr.CFTimeIndex) -> Dates:
    half_second = datetime.timedelta(milliseconds=500)
    stamps = [date + half_second if date.microsecond else date for date in index]
    rows = [
        (
            date.year,
            date.month,
            date.day,
            HOUR * date.hour + 60 * date.minute + date.second,
            date.toordinal(),
            date.dayofyr,
        )
        for date in stamps
    ]
    year, month, day, second, ordinal, day_of_year = np.array(rows, np.int64).reshape(-1, 6).T
    return Dates(
        year=year,
        month=month,
        day=day,
        second=second,
        elapsed=DAY * ordinal + second,
        year_fraction=(day_of_year - 1 + second / DAY) / days_in_year(year, index.calendar),
        day_of_year=day_of_year,
    )
