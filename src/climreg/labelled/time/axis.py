"""Time axes: the period that each row belongs to, and time as a number."""

import datetime
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers
from climreg.errors import ClimregError
from climreg.labelled.time.dates import (
    DAY,
    HOUR,
    MEAN_YEAR,
    YEAR_LENGTH,
    Dates,
    dates_of_decimal_years,
    fields_of,
)
from climreg.labelled.time.periods import Period, period_ends
from climreg.labelled.time.steps import Step, Unit, step_of_dates, step_of_numbers, step_of_years

_COARSENESS = {"second": 0, "day": 1, "composite": 1, "month": 2, "year": 3}
_YEAR_WORDS = ("year", "years", "yr", "yrs", "a")
# Undated rows are numbered finely, so that axes which are offset by part of a step do not pair.
_KEYS_IN_STEP = 1024
# Where more of a record's visits than this repeat a time, they are likelier to be of two places.
_MOST_REPEATS = 0.25
# A lag that reaches this many seconds beyond a record may be past what dates can hold.
_FARTHEST_LAG = 200 * 366 * DAY
# The number of a day that lies beyond any record, for the open end of a period.
_FAR_DAY = 10**15


@dataclass(frozen=True)
class TimeAxis:
    """When each row lies.

    Attributes
    ----------
    labels
        Dates, or numbers: years where `unit` is "year", and otherwise counts of `number_units`.
    step
        The time from one row to the next.
    number_units
        What the labels count where they are neither dates nor years.
    """

    labels: pd.Index
    step: Step
    number_units: str = "step"

    @classmethod
    def of(cls, labels: pd.Index, units: str = "") -> Self:
        """Work out the step of dates, years or plain numbers."""
        if labels.hasnans:
            row = int(np.argmax(labels.isna())) + 1
            raise ClimregError(f"Row {row} has no time. Give it one, or drop the row.")
        if isinstance(labels, pd.TimedeltaIndex):
            labels = labels / pd.Timedelta(days=1)
            units = "days"
        if labels.dtype.kind in "iuf":
            distinct = np.unique(labels.to_numpy())
            if not _are_years(distinct, labels.name, units):
                return cls(labels, step_of_numbers(distinct), units or "step")
            if are_years_apart(distinct):
                return cls(labels, step_of_years(distinct))
            labels = dates_of_decimal_years(labels.to_numpy())
        dates = fields_of(labels)
        axis = cls(labels, step_of_dates(dates))
        # Filling the cached property saves splitting the dates a second time.
        vars(axis)["dates"] = dates
        return axis

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def unit(self) -> Unit:
        """The unit of the step."""
        return self.step.unit

    @property
    def stride(self) -> float:
        """The size of the step."""
        return self.step.stride

    @property
    def frequency(self) -> str:
        """The name of the step, such as "monthly"."""
        return self.step.name

    @property
    def is_dated(self) -> bool:
        """Whether the labels are dates, and not numbers."""
        return self.labels.dtype.kind not in "iuf"

    @property
    def calendar(self) -> str:
        """The CF name of the dates' calendar."""
        return str(getattr(self.labels, "calendar", "proleptic_gregorian"))

    @cached_property
    def dates(self) -> Dates:
        """The calendar fields of each row. Only for an axis of dates."""
        return fields_of(self.labels)

    @cached_property
    def keys(self) -> Integers:
        """Number each row's period, in the same way for every stamp and calendar."""
        if not self.is_dated:
            values: Floats = self.labels.to_numpy()
            if self.unit == "year":
                return np.floor(values).astype(np.int64)
            return np.round(values * (_KEYS_IN_STEP / self.stride)).astype(np.int64)
        dates = self.dates
        match self.unit:
            case "second":
                return self._keys_within_days()
            case "day":
                return dates.day_number
            case "composite":
                return int(self.stride) * dates.year + self.step.place_in_year(dates)
            case "month":
                return dates.month_number
        return (dates.month_number + self.step.offset) // 12

    @cached_property
    def times(self) -> Floats:
        """The time that a trend is fitted to: in years, unless `unit` is "step".

        Regular months and years are evenly spaced, whatever their stamps and their lengths.
        """
        if not self.is_dated:
            values = self.labels.to_numpy(np.float64)
            if self.unit != "year" or np.ptp(values % 1):
                return values
            is_one_event_a_year = not self.step.regular and self.stride == 1
            if is_one_event_a_year:
                # An event of which only the year is known is put in the middle of that year.
                return np.floor(values) + (0.5 - self.step.offset / 12)
            return np.floor(values)
        if self.unit == "year" and self.step.regular:
            return self.dates.year.astype(np.float64)
        if self.unit == "month":
            return np.asarray(self.dates.year + (self.dates.month - 0.5) / 12, np.float64)
        return self.dates.year + self.dates.year_fraction

    @property
    def days_per_year(self) -> float:
        """The length of a year in the rows' calendar: the slope of elapsed days on `times`."""
        if self.unit in ("composite", "day", "second") and np.ptp(self.times):
            variance, covariance = np.cov(self.times, self.dates.elapsed / DAY)[0]
            return float(covariance / variance)
        return YEAR_LENGTH.get(self.calendar, MEAN_YEAR)

    @property
    def steps(self) -> Integers:
        """Count each row's time in whole time steps. Rows that come early still count one."""
        if self.unit in ("day", "second"):
            counts = self.dates.elapsed
            counts_in_step = self._step_seconds
        else:
            counts = self.keys
            counts_in_step = self._keys_in_step
        steps = np.round((counts - counts.min()) / counts_in_step).astype(np.int64)
        gaps = np.diff(steps)
        is_unsorted = (gaps < 0).any()
        if gaps.all() or is_unsorted:
            return np.asarray(steps)
        return np.concatenate([[0], np.cumsum(np.maximum(gaps, 1))])

    def with_step(self, step: Step) -> Self:
        """Take the step of a fit: a few new rows cannot show their own."""
        axis = replace(self, step=step)
        if step.unit == "year":
            return axis
        needs_dates = step.unit != "step"
        if needs_dates and not self.is_dated and (self.labels.to_numpy() % 1).any():
            axis = axis.like(dates_of_decimal_years(self.labels.to_numpy()))
        if axis.is_dated != needs_dates:
            raise self._unlike(step)
        return axis

    def refuse_finer_than(self, step: Step) -> None:
        """Raise if new rows have a shorter step than their fit."""
        if len(self) < 2 or self.unit == "step":
            return
        if _COARSENESS[self.unit] < _COARSENESS[step.unit]:
            raise self._unlike(step)

    def at(self, rows: Integers) -> Self:
        """Keep some rows, and the step."""
        if np.array_equal(rows, np.arange(len(self))):
            return self
        return self.like(self.labels[rows])

    def like(self, labels: pd.Index) -> Self:
        """Give other rows this axis's step."""
        return replace(self, labels=labels)

    def keys_after(self, steps: int) -> Integers:
        """Number the period that lies `steps` time steps after each row."""
        if self.unit not in ("day", "second") or not steps:
            return self.keys + int(self._keys_in_step) * steps
        # The keys of days skip numbers at the end of a short month, so the dates are moved instead.
        seconds = steps * int(self._step_seconds)
        if abs(seconds) > np.ptp(self.dates.elapsed) + _FARTHEST_LAG:
            # These keys are distinct, and pair with nothing.
            return np.iinfo(np.int64).min + np.arange(len(self))
        return self.like(self.labels + datetime.timedelta(seconds=seconds)).keys

    def label(self, row: int) -> str:
        """Write one row's period, as finely as the step needs."""
        one_row = self.like(self.labels[[row]])
        if self.unit == "step":
            return f"{one_row.times[0]:.10g}"
        if self.unit == "year":
            return f"{one_row.keys[0]:.10g}"
        dates = one_row.dates
        text = f"{dates.year[0]:04d}-{dates.month[0]:02d}"
        if self.unit != "month":
            text += f"-{dates.day[0]:02d}"
        if self.unit == "second":
            second = int(dates.second[0])
            text += f" {second // HOUR:02d}:{second // 60 % 60:02d}"
            if second % 60:
                text += f":{second % 60:02d}"
        return text

    def span(self) -> str:
        """Write the first and the last period."""
        return " to ".join(self.ends())

    def ends(self) -> tuple[str, str]:
        """Give the labels of the first and the last period."""
        return self.label(int(self.keys.argmin())), self.label(int(self.keys.argmax()))

    @cached_property
    def repeats(self) -> Integers:
        """The rows whose period an earlier row has."""
        if (np.diff(self.keys) > 0).all():
            return np.empty(0, np.int64)
        return np.flatnonzero(pd.Index(self.keys).duplicated())

    def refuse_repeats(self, name: str, *, allow_visits: bool = False) -> None:
        """Raise if two rows belong to one period.

        With `allow_visits`, some samples or satellite scenes may share a day, or a core's a year.
        """
        repeats = self.repeats
        if not len(repeats):
            return
        sampled = self.step.is_sampling or self.frequency == "irregular"
        if allow_visits and sampled and self.labels.duplicated().mean() <= _MOST_REPEATS:
            return
        periods = self.label(int(repeats[0]))
        if len(repeats) > 1:
            periods += f" (and {len(repeats) - 1} more)"
        raise ClimregError(
            f"{name} has more than one row for {periods}. Remove or "
            "average the repeats. If they are different stations, read the table with by= (--by). "
            "If the rows are independent samples, pass time=False (--no-time), with cycle=True "
            "(--cycle) to keep the annual cycle."
        )

    def within(self, period: Period) -> Booleans:
        """Tell which rows lie in a period, both ends included."""
        first, last = period_ends(period)
        if self.unit == "step":
            low = first[0] if first else -np.inf
            high = last[0] if last else np.inf
            return (self.times >= low) & (self.times <= high)
        first_day = _day_number(*first) if first else -_FAR_DAY
        last_day = _last_day_number(*last) if last else _FAR_DAY
        if self.unit in ("year", "month"):
            # A year or a month counts if the period reaches into it.
            days_in_key = 12 * 31 if self.unit == "year" else 31
            return (self.keys >= first_day // days_in_key) & (self.keys <= last_day // days_in_key)
        days = self.dates.day_number
        return (days >= first_day) & (days <= last_day)

    @property
    def _step_seconds(self) -> float:
        """The length of a step whose unit is "day" or "second"."""
        if self.unit == "day":
            return self.stride * DAY
        return self.stride

    @property
    def _keys_in_step(self) -> float:
        """By how much `keys` rise in one step, unless its unit is "day" or "second"."""
        if self.unit == "step":
            return _KEYS_IN_STEP
        if self.unit == "composite":
            return 1
        return self.stride

    def _keys_within_days(self) -> Integers:
        """Give the second at which each period starts. An extra report keeps its own time."""
        seconds = DAY * self.dates.day_number + self.dates.second
        starts = seconds - seconds % int(self.stride)
        if (np.diff(starts) > 0).all():
            return np.asarray(starts)
        earliest = pd.Series(seconds).groupby(starts).transform("min").to_numpy()
        return np.where(seconds == earliest, starts, seconds)

    def _unlike(self, step: Step) -> ClimregError:
        return ClimregError(
            f"The fit is {step.name} and the new rows are {self.frequency}. Prepare them as the "
            "fit's were, with seasons (--season) if need be."
        )


def are_years_apart(distinct: Floats) -> bool:
    """Tell whether rising decimal years are too far apart to be read as dates."""
    return bool((np.diff(np.floor(distinct)) > 0).all() or np.median(np.diff(distinct)) > 0.75)


def _are_years(distinct: AnyArray, name: Hashable, units: str) -> bool:
    """Tell whether rising numbers are years: by their units, their name or else their range."""
    if units.lower().split(" ")[0] in _YEAR_WORDS or str(name).lower() in _YEAR_WORDS:
        return True
    if units or not len(distinct):
        return False
    return bool(distinct[0] >= 1000 and distinct[-1] < 3000)


def _day_number(year: int, month: int = 1, day: int = 1) -> int:
    """Number a day as `Dates.day_number` does. A year or a month stands for its first day."""
    return 31 * (12 * year + month - 1) + day - 1


def _last_day_number(year: int, month: int = 12, day: int = 31) -> int:
    """Number the last day of a year or a month, or the day that is given."""
    return _day_number(year, month, day)
