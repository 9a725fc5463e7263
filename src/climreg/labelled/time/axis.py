"""Time axes: the period that each row belongs to, and time as a number."""

import datetime
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from climreg.core.arrays import Booleans, Floats, Integers
from climreg.errors import ClimregError
from climreg.labelled.time.dates import DAY, YEAR_LENGTH, Dates, dates_of_decimal_years, fields_of
from climreg.labelled.time.periods import Period, period_ends
from climreg.labelled.time.steps import Step, Unit, step_of_dates, step_of_numbers, step_of_years

_FINENESS = {"second": 0, "day": 1, "composite": 1, "month": 2, "year": 3}
_YEAR_WORDS = ("year", "years", "yr", "yrs", "a")
# Undated rows are numbered finely, so that axes which are offset by part of a step do not pair.
_KEYS_IN_STEP = 1024
# Where more of a record's visits than this repeat a time, they are likelier to be of two places.
_MOST_REPEATS = 0.25


@dataclass(frozen=True)
class TimeAxis:
    """When each row lies.

    Attributes
    ----------
    labels
        Dates, or numbers: years where `unit` is "year", and otherwise counts of `number_units`.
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
            labels, units = labels / pd.Timedelta(days=1), "days"
        if labels.dtype.kind in "iuf":
            values = np.unique(labels.to_numpy())
            names = (units.lower().split(" ")[0], str(labels.name).lower())
            like_years = not units and len(values) and values[0] >= 1000 and values[-1] < 3000
            if not (like_years or any(name in _YEAR_WORDS for name in names)):
                return cls(labels, step_of_numbers(values), units or "step")
            if are_years_apart(values):
                return cls(labels, step_of_years(values))
            labels = dates_of_decimal_years(labels.to_numpy())
        dates = fields_of(labels)
        axis = cls(labels, step_of_dates(dates))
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
        """The time that a trend is fitted to: in years, unless `unit` is "step"."""
        if not self.is_dated:
            values = self.labels.to_numpy(np.float64)
            if self.unit != "year" or np.ptp(values % 1):
                return values
            of_events = not self.step.regular and self.stride == 1
            return np.floor(values) + (0.5 - self.step.offset / 12 if of_events else 0)
        if self.unit == "year" and self.step.regular:
            return self.dates.year.astype(np.float64)
        if self.unit == "month":
            return np.asarray(self.dates.year + (self.dates.month - 0.5) / 12, np.float64)
        return self.dates.year + self.dates.year_fraction

    @property
    def days_per_year(self) -> float:
        """The length of a year in the rows' calendar: the slope of elapsed days on `times`."""
        if self.unit in ("composite", "day", "second") and np.ptp(self.times):
            (spread, shared), _ = np.cov(self.times, self.dates.elapsed / DAY)
            return float(shared / spread)
        return YEAR_LENGTH.get(self.calendar, 365.25)

    @property
    def steps(self) -> Integers:
        """Count each row's time in whole time steps. Rows that come early still count one."""
        if self.unit in ("day", "second"):
            ticks, size = self.dates.elapsed, self.stride * (DAY if self.unit == "day" else 1)
        else:
            sizes = {"step": _KEYS_IN_STEP, "composite": 1}
            ticks, size = self.keys, sizes.get(self.unit, self.stride)
        steps = np.round((ticks - ticks.min()) / size).astype(np.int64)
        gaps = np.diff(steps)
        if gaps.all() or (gaps < 0).any():
            return np.asarray(steps)
        return np.concatenate([[0], np.cumsum(np.maximum(gaps, 1))])

    def with_step(self, step: Step) -> Self:
        """Take the step of a fit: a few new rows cannot show their own."""
        labels, dated = self.labels, self.is_dated
        if step.unit not in ("year", "step") and not dated and (labels.to_numpy() % 1).any():
            labels, dated = dates_of_decimal_years(labels.to_numpy()), True
        if step.unit != "year" and dated == (step.unit == "step"):
            raise self._unlike(step)
        return replace(self, labels=labels, step=step)

    def refuse_finer_than(self, step: Step) -> None:
        """Raise if new rows have a shorter step than their fit."""
        if len(self) > 1 and self.unit != "step" and _FINENESS[self.unit] < _FINENESS[step.unit]:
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
        if self.unit == "step":
            return self.keys + _KEYS_IN_STEP * steps
        if self.unit == "composite":
            return self.keys + steps
        if self.unit in ("year", "month") or not steps:
            return self.keys + int(self.stride) * steps
        seconds = steps * int(self.stride) * (DAY if self.unit == "day" else 1)
        if abs(seconds) > np.ptp(self.dates.elapsed) + 200 * 366 * DAY:
            return np.iinfo(np.int64).min + np.arange(len(self))  # past what dates can hold
        return self.like(self.labels + datetime.timedelta(seconds=seconds)).keys

    def label(self, row: int) -> str:
        """Write one row's period."""
        one = self.like(self.labels[[row]])
        if self.unit in ("step", "year"):
            return f"{one.times[0] if self.unit == 'step' else one.keys[0]:.10g}"
        year, month, day, second = (int(field[0]) for field in one.dates[:4])
        text = f"{year:04d}-{month:02d}"
        text += f"-{day:02d}" if self.unit != "month" else ""
        clock = f" {second // 3600:02d}:{second // 60 % 60:02d}"
        clock += f":{second % 60:02d}" if second % 60 else ""
        return text + (clock if self.unit == "second" else "")

    def span(self) -> str:
        """Write the first and the last period."""
        return f"{self.label(int(self.keys.argmin()))} to {self.label(int(self.keys.argmax()))}"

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
        more = f" (and {len(repeats) - 1} more)" if len(repeats) > 1 else ""
        raise ClimregError(
            f"{name} has more than one row for {self.label(int(repeats[0]))}{more}. Remove or "
            "average the repeats. If they are different stations, read the table with by= (--by). "
            "If the rows are independent samples, pass time=False (--no-time), with cycle=True "
            "(--cycle) to keep the annual cycle."
        )

    def within(self, period: Period) -> Booleans:
        """Tell which rows lie in a period, both ends included."""
        first, last = period_ends(period)
        if self.unit == "step":
            low, high = (first or (-np.inf,))[0], (last or (np.inf,))[0]
            return (self.times >= low) & (self.times <= high)
        low, high = _day_number(first, 1, 1, -(10**15)), _day_number(last, 12, 31, 10**15)
        size = {"year": 12 * 31, "month": 31}.get(self.unit, 1)
        keys = self.dates.day_number if size == 1 else self.keys
        return (keys >= low // size) & (keys <= high // size)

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


def _day_number(date: tuple[int, ...], month: int, day: int, open_end: int) -> int:
    if not date:
        return open_end
    year, month, day = date + (0, month, day)[len(date) :]
    return 31 * (12 * year + month - 1) + day - 1
