"""Time axes: their step, the period that each row belongs to, and time as a number."""

import datetime
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers
from climreg.errors import ClimregError, OptionError

Unit = Literal["step", "year", "month", "day", "second"]
Period = str | int | tuple[object, object] | list[object] | slice

DAY = 86400
MONTH_NAMES = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_FINEST_FIRST = ("second", "day", "month", "year")
_YEAR_WORDS = ("year", "years", "yr", "yrs", "a")
_YEAR_LENGTH = {"360_day": 360, "noleap": 365, "all_leap": 366}
_DATE = re.compile(r"(-?\d{1,4})(?:[-/](\d{1,2})(?:[-/](\d{1,2}))?)?(?:[ T][\d:.]+)?")


class Dates(NamedTuple):
    """Calendar fields, which mean the same in every calendar, and seconds elapsed in one."""

    year: Integers
    month: Integers
    day: Integers
    second: Integers
    elapsed: Integers
    year_fraction: Floats

    @property
    def month_number(self) -> Integers:
        """Count months from the start of year 0."""
        return 12 * self.year + self.month - 1

    @property
    def day_number(self) -> Integers:
        """Number the days as if each month had 31."""
        return 31 * self.month_number + self.day - 1


@dataclass(frozen=True)
class TimeAxis:
    """When each row lies.

    Attributes
    ----------
    labels
        Dates, or numbers: years where `unit` is "year", and otherwise counts of `number_units`.
    unit, stride
        One time step is `stride` of `unit`. The unit "step" means that no dates are known.
    """

    labels: pd.Index
    unit: Unit
    stride: float = 1
    number_units: str = "step"

    @classmethod
    def of(cls, labels: pd.Index, units: str = "") -> Self:
        """Work out the step of dates, years or plain numbers."""
        if labels.hasnans:
            row = int(np.argmax(labels.isna())) + 1
            raise ClimregError(f"Row {row} has no time. Give it one, or drop the row.")
        if isinstance(labels, pd.TimedeltaIndex):
            labels, units = labels / pd.Timedelta(days=1), "days"
        if labels.dtype.kind not in "iuf":
            return cls(labels, "day")._with_inferred_step()
        values = np.unique(labels.to_numpy())
        named = (
            units.lower().split(" ")[0] in _YEAR_WORDS or str(labels.name).lower() in _YEAR_WORDS
        )
        if not (named or (not units and len(values) and values[0] >= 1000 and values[-1] < 3000)):
            return cls(labels, "step", _least_step(values), units or "step")
        if (np.diff(np.floor(values)) > 0).all():
            return cls(labels, "year")
        return cls(dates_of_decimal_years(labels.to_numpy()), "day")._with_inferred_step()

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def dates(self) -> Dates:
        """The calendar fields of each row. Only for an axis of dates."""
        if isinstance(self.labels, xr.CFTimeIndex):
            return _cftime_fields(self.labels)
        return _datetime_fields(self.labels.to_numpy())

    @cached_property
    def keys(self) -> Integers:
        """Number each row's period, in the same way for every stamp and calendar."""
        if self.labels.dtype.kind in "iuf":
            values: Floats = self.labels.to_numpy()
            if self.unit == "year":
                return np.floor(values).astype(np.int64)
            # Rounded finely, so that axes which are offset by part of a step do not pair.
            return np.round(values * (1024 / self.stride)).astype(np.int64)
        if self.unit == "second":
            return (DAY * self.dates.day_number + self.dates.second) // int(self.stride)
        if self.unit == "day":
            return self.dates.day_number
        return self.dates.month_number if self.unit == "month" else self.dates.year

    @cached_property
    def times(self) -> Floats:
        """The time that a trend is fitted to: in years, unless `unit` is "step"."""
        if self.labels.dtype.kind in "iuf":
            values = self.labels.to_numpy(np.float64)
            return np.floor(values) if self.unit == "year" and not np.ptp(values % 1) else values
        if self.unit == "year":
            return self.dates.year.astype(np.float64)
        if self.unit == "month":
            return np.asarray(self.dates.year + (self.dates.month - 0.5) / 12, np.float64)
        return self.dates.year + self.dates.year_fraction

    @property
    def days_per_year(self) -> float:
        """The length of a year in the rows' calendar: the slope of elapsed days on `times`."""
        if self.unit in ("day", "second") and np.ptp(self.times):
            (spread, shared), _ = np.cov(self.times, self.dates.elapsed / DAY)
            return float(shared / spread)
        return _YEAR_LENGTH.get(getattr(self.labels, "calendar", ""), 365.25)

    @property
    def steps(self) -> Integers:
        """Count each row's time in whole time steps."""
        if self.unit in ("day", "second"):
            ticks, size = self.dates.elapsed, self.stride * (DAY if self.unit == "day" else 1)
        else:
            ticks, size = self.keys, 1024 if self.unit == "step" else self.stride
        return np.asarray(np.round((ticks - ticks.min()) / size), np.int64)

    def with_step(self, unit: Unit, stride: float) -> Self:
        """Take the step of a fit: a few new rows cannot show their own."""
        labels, dated = self.labels, self.labels.dtype.kind not in "iuf"
        if unit in _FINEST_FIRST[:3] and not dated and (labels.to_numpy() % 1).any():
            labels, dated = dates_of_decimal_years(labels.to_numpy()), True
        if unit != "year" and dated == (unit == "step"):
            raise self._unlike(unit)
        return type(self)(labels, unit, stride, self.number_units)

    def refuse_finer_than(self, unit: Unit) -> None:
        """Raise if new rows have a shorter step than their fit."""
        if len(self) > 1 and self.unit in _FINEST_FIRST[: _FINEST_FIRST.index(unit)]:
            raise self._unlike(unit)

    def _unlike(self, unit: Unit) -> ClimregError:
        return ClimregError(
            f"The fit is {type(self)(self.labels, unit).frequency} and the new rows are "
            f"{self.frequency}. Prepare them as the fit's were, with seasons (--season) if need be."
        )

    @property
    def frequency(self) -> str:
        """Name the step, such as "monthly" or "6-hourly"."""
        if self.unit == "step":
            return "undated"
        count, word = int(self.stride), {"day": "daily"}.get(self.unit, f"{self.unit}ly")
        if self.unit == "second":
            size, word = next(
                pair
                for pair in [(3600, "hourly"), (60, "minute"), (1, "second")]
                if count % pair[0] == 0
            )
            count //= size
        return word if count == 1 and word.endswith("ly") else f"{count}-{word}"

    def at(self, rows: Integers) -> Self:
        """Keep some rows, and the step."""
        if np.array_equal(rows, np.arange(len(self))):
            return self
        return self.like(self.labels[rows])

    def like(self, labels: pd.Index) -> Self:
        """Give other rows this axis's step."""
        return type(self)(labels, self.unit, self.stride, self.number_units)

    def keys_after(self, steps: int) -> Integers:
        """Number the period that lies `steps` time steps after each row."""
        if self.unit == "step":
            return self.keys + 1024 * steps
        if self.unit in ("year", "month") or not steps:
            return self.keys + int(self.stride) * steps
        seconds = steps * int(self.stride) * (DAY if self.unit == "day" else 1)
        return self.like(self.labels + datetime.timedelta(seconds=seconds)).keys

    def label(self, row: int) -> str:
        """Write one row's period."""
        one = self.like(self.labels[[row]])
        if self.unit in ("step", "year"):
            return f"{one.times[0]:.10g}"
        year, month, day, second = (int(field[0]) for field in one.dates[:4])
        text = f"{year:04d}-{month:02d}"
        text += f"-{day:02d}" if self.unit != "month" else ""
        clock = f" {second // 3600:02d}:{second // 60 % 60:02d}"
        clock += f":{second % 60:02d}" if second % 60 else ""
        return text + (clock if self.unit == "second" else "")

    def span(self) -> str:
        """Write the first and the last period."""
        return f"{self.label(int(self.keys.argmin()))} to {self.label(int(self.keys.argmax()))}"

    def refuse_repeats(self, name: str) -> None:
        """Raise if two rows belong to one period."""
        if (np.diff(self.keys) > 0).all():
            return
        repeated = np.flatnonzero(pd.Index(self.keys).duplicated())
        if len(repeated):
            more = f" (and {len(repeated) - 1} more)" if len(repeated) > 1 else ""
            raise ClimregError(
                f"{name} has more than one row for {self.label(int(repeated[0]))}{more}. Remove "
                "or average the repeats. If they are different stations, read the table with by= "
                "(--by); if the rows are independent samples, pass time=False (--no-time)."
            )

    def within(self, period: Period) -> Booleans:
        """Tell which rows lie in a period, both ends included."""
        first, last = period_ends(period)
        if self.unit == "step":
            low, high = (first or (-np.inf,))[0], (last or (np.inf,))[0]
            return (self.times >= low) & (self.times <= high)
        low, high = _day_number(first, 1, 1, -(10**15)), _day_number(last, 12, 31, 10**15)
        size = {"year": 12 * 31, "month": 31}.get(self.unit, 1)
        keys = self.dates.day_number if self.unit == "second" else self.keys
        return (keys >= low // size) & (keys <= high // size)

    def _with_inferred_step(self) -> Self:
        unit, stride = _infer_step(self.dates)
        axis = type(self)(self.labels, unit, stride)
        axis.__dict__["dates"] = self.dates
        return axis


def period_ends(period: Period) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Read "1979:2010", "1979-06:", (1979, 2010) or 1998 as two (year, month, day), or less."""
    ends: list[object]
    if isinstance(period, slice):
        ends = [period.start, period.stop]
    elif isinstance(period, tuple | list):
        ends = list(period)
    else:
        text = re.sub(r"^(\d{4})\s*[-\u2013]\s*(\d{4})$", r"\1:\2", str(period).strip())
        ends = list(text.split(":")) if ":" in text else [text, text]
    dates = []
    for end in ends:
        match = _DATE.fullmatch(text := "" if end is None else str(end).strip())
        date = tuple(int(part) for part in match.groups() if part) if match else ()
        in_range = all(1 <= part <= most for part, most in zip(date[1:], (12, 31), strict=False))
        if len(ends) != 2 or (text and not match) or not in_range:
            raise OptionError(
                f"The period {period!r} is not understood. Write it as 1979:2010 or "
                "1979-06:2010-05; either end may be left out."
            )
        dates.append(date)
    first, last = dates
    if first and last and first[: len(last)] > last:
        raise OptionError(f"The period {period!r} ends before it starts. Swap its ends.")
    return first, last


def dates_of_decimal_years(years: AnyArray) -> pd.DatetimeIndex:
    """Turn 1950.042 into January 1950 where the values are whole months apart, else into a time."""
    years = years.astype(np.float64)
    # The slack lets 1950.08, which is 1 February cut to two decimals, fall in February.
    months = np.floor(12 * years + 0.1).astype(np.int64)
    phase = 12 * years - months
    if np.ptp(phase) < 0.25:
        return pd.DatetimeIndex((months - 12 * 1970).astype("datetime64[M]").astype("M8[s]"))
    whole = (np.floor(years).astype(np.int64) - 1970).astype("datetime64[Y]")
    start, end = whole.astype("datetime64[s]"), (whole + 1).astype("datetime64[s]")
    stamps = pd.DatetimeIndex(start + (end - start) * (years % 1))
    # Days given as a fraction of the year are rounded, and often centred on noon.
    days = _least_step(np.unique(years)) * 365
    if days > 0.6:
        at_noon = np.median(np.abs(stamps.hour - 12)) < 6
        return stamps.floor("D") if at_noon else stamps.round("D")
    return stamps.round("min")


def _day_number(date: tuple[int, ...], month: int, day: int, open_end: int) -> int:
    if not date:
        return open_end
    year, month, day = date + (0, month, day)[len(date) :]
    return 31 * (12 * year + month - 1) + day - 1


def _least_step(distinct: AnyArray) -> float:
    return float(f"{np.diff(distinct).min():.12g}") if len(distinct) > 1 else 1.0


def _common_step(numbers: Integers) -> int:
    return max(1, int(np.gcd.reduce(np.diff(numbers))))


def _infer_step(dates: Dates) -> tuple[Unit, int]:
    if not (np.diff(dates.elapsed) > 0).all():
        _, distinct = np.unique(dates.elapsed, return_index=True)
        dates = Dates(*(field[distinct] for field in dates))  # type: ignore[arg-type]
    if len(dates.elapsed) < 2:
        return "day", 1
    gaps, months = np.diff(dates.elapsed), np.diff(dates.month_number)
    if np.diff(dates.day_number).min() == 0:
        return "second", int(gaps.min())
    usual_day = np.ptp(dates.day) <= 3
    if np.diff(dates.year).min() > 0 and np.median(months) > 9:
        in_step = usual_day and _common_step(dates.month_number) % 12 == 0
        if in_step or np.median(np.diff(dates.year)) == 1 or np.ptp(dates.month) <= 1:
            return "year", 1
    if months.min() > 0 and (usual_day or np.median(months) == 1):
        return "month", _common_step(dates.month_number)
    # Monthly records that were stamped differently and then joined: their overlap is a repeat.
    if 28 * DAY <= np.median(gaps) <= 31 * DAY and len(np.unique(dates.day)) <= 6:
        return "month", 1
    return "day", max(1, round(int(gaps.min()) / DAY))


def _datetime_fields(stamps: AnyArray) -> Dates:
    # Stamps decoded from floating point fall a little either side of the second meant.
    seconds = (stamps + np.timedelta64(500, "ms")).astype("datetime64[s]")
    months, days = seconds.astype("datetime64[M]"), seconds.astype("datetime64[D]")
    years = months.astype("datetime64[Y]")
    start, end = (
        years.astype("datetime64[s]"),
        (years + np.timedelta64(1, "Y")).astype("datetime64[s]"),
    )
    return Dates(
        year=years.astype(np.int64) + 1970,
        month=months.astype(np.int64) % 12 + 1,
        day=(days - months).astype(np.int64) + 1,
        second=(seconds - days).astype(np.int64),
        elapsed=seconds.astype(np.int64),
        year_fraction=(seconds - start) / (end - start),
    )


def _cftime_fields(index: xr.CFTimeIndex) -> Dates:
    half_second = datetime.timedelta(milliseconds=500)
    stamps = [date + half_second if date.microsecond else date for date in index]
    rows = [
        (d.year, d.month, d.day, 3600 * d.hour + 60 * d.minute + d.second, d.toordinal(), d.dayofyr)
        for d in stamps
    ]
    year, month, day, second, ordinal, day_of_year = np.array(rows, np.int64).reshape(-1, 6).T
    length: int | Integers | None = _YEAR_LENGTH.get(index.calendar)
    if length is None:
        century = (year % 100 == 0) & (year % 400 != 0) & (index.calendar != "julian")
        century &= (year > 1582) | (index.calendar == "proleptic_gregorian")
        length = 365 + ((year % 4 == 0) & ~century)
    fraction = (day_of_year - 1 + second / DAY) / length
    return Dates(year, month, day, second, DAY * ordinal + second, fraction)
