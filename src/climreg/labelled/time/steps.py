"""The step of a time axis, and how it is found from the typical spacing of the rows."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers
from climreg.labelled.time.dates import DAY, Dates

Unit = Literal["step", "year", "month", "composite", "day", "second"]

# Composites that start afresh in each month: half-months, dekads, quarter-months and pentads.
_MONTHLY_COMPOSITES = (24, 36, 48, 72)
_COMPOSITE_DAYS = range(3, 21)
# The months that a year of events may start in: calendar years, then the usual water years.
_FIRST_MONTHS = (1, 10, 7, 9, 4, 11, 8, 6, 5, 3, 12, 2)
_DAYS_IN = {"year": 365.25, "month": 365.25 / 12, "day": 1, "second": 1 / DAY}


@dataclass(frozen=True)
class Step:
    """The time from one row to the next.

    Attributes
    ----------
    unit, stride
        One step is `stride` of `unit`. For a "composite", such as ten-day or MODIS periods,
        `stride` is the number in a year. The unit "step" means that no dates are known.
    offset
        For a year, the months by which it starts before January. For a composite, the days that
        put a stamp inside its own period.
    regular
        False where the rows lie at times of their own. `stride` is then their typical spacing.
    """

    unit: Unit
    stride: float = 1
    offset: int = 0
    regular: bool = True

    @property
    def days(self) -> float:
        """The mean length of a step that has dates."""
        if self.unit == "composite":
            return 365.25 / self.stride
        return self.stride * _DAYS_IN[self.unit]

    @property
    def is_sampling(self) -> bool:
        """Whether rows are visits, of which a day may have two, rather than periods."""
        return self.unit == "day" and (not self.regular or self.stride > 7)

    @property
    def name(self) -> str:
        """Such as "monthly", "6-hourly" or "36 steps a year"."""
        count = int(self.stride)
        if self.unit == "step":
            return "undated"
        if self.unit == "composite":
            return f"{count} steps a year"
        if not self.regular and (self.unit != "year" or self.stride != 1):
            return "irregular"
        word = "daily" if self.unit == "day" else f"{self.unit}ly"
        if self.unit == "second":
            sizes = [(3600, "hourly"), (60, "minute"), (1, "second")]
            size, word = next(pair for pair in sizes if count % pair[0] == 0)
            count //= size
        return word if count == 1 and word.endswith("ly") else f"{count}-{word}"

    def place_in_year(self, dates: Dates) -> Integers:
        """Number each row's composite, from 0 at the start of the year."""
        return self._locate(dates)[0]

    def middle_months(self) -> Integers:
        """Give the month in which the middle of each of a year's composites lies."""
        middles = np.arange(int(self.stride)) + 0.5
        if self.stride in _MONTHLY_COMPOSITES:
            return (12 * middles // self.stride).astype(np.int64) + 1
        days = np.minimum(middles * round(self.days), 364).astype("timedelta64[D]")
        months = (np.datetime64("1970-01-01") + days).astype("datetime64[M]")
        return np.asarray(months.astype(np.int64) + 1)

    def composite_days(self, dates: Dates, month_days: Integers, year_days: Integers) -> Integers:
        """Give the length of each row's composite. The last of a month or year takes the rest."""
        count = int(self.stride)
        parts, length, whole = count, round(self.days), year_days
        if count in _MONTHLY_COMPOSITES:
            parts, length, whole = count // 12, 360 // count, month_days
        is_last = self.place_in_year(dates) % parts == parts - 1
        return np.where(is_last, whole - length * (parts - 1), length)

    def _locate(self, dates: Dates) -> tuple[Integers, Integers]:
        """Give each row's composite, and the days from the start of that to its stamp."""
        count = int(self.stride)
        if count in _MONTHLY_COMPOSITES:
            parts = count // 12
            days, length, before = dates.day - 1, 30 // parts, parts * (dates.month - 1)
        else:
            parts = count
            days, length, before = dates.day_of_year - 1, round(self.days), np.zeros(1, np.int64)
        part = np.clip((days + self.offset) // length, 0, parts - 1)
        return before + part, days - part * length


def step_of_dates(dates: Dates) -> Step:
    """Find the calendar step that the rows keep, whatever their gaps and their order."""
    if not (np.diff(dates.elapsed) > 0).all():
        dates = dates.at(np.unique(dates.elapsed, return_index=True)[1])
    if len(dates.elapsed) < 2:
        return Step("day")
    if _is_finer_than_daily(dates):
        return Step("second", _finest_lasting_gap(np.diff(dates.elapsed)))
    dates = dates.at(np.unique(dates.day_number, return_index=True)[1])
    gaps = np.diff(dates.elapsed // DAY)
    return _yearly(dates) or _monthly(dates, gaps) or _composite(dates, gaps) or _daily(gaps)


def step_of_years(distinct: Floats) -> Step:
    """Find the step of rising years, whole or not, that are most of a year or more apart."""
    gaps = np.diff(np.floor(distinct)).astype(np.int64)
    if len(gaps) < 2 or np.median(gaps) == 1 == gaps.min():
        return Step("year")
    typical = _commonest(gaps)
    if gaps.min() > 0 and not (gaps % typical).any() and np.mean(gaps == typical) >= 0.5:
        return Step("year", typical)
    # Years that were merely left out are told from the ages of a core by their spacing.
    if gaps.min() > 0 and np.median(gaps) <= 5 and not np.ptp(distinct % 1):
        return Step("year")
    return Step("year", max(2, round(float(np.median(gaps)))), regular=False)


def step_of_numbers(distinct: AnyArray) -> Step:
    """Find the step of rising numbers that are no dates."""
    least = float(f"{np.diff(distinct).min():.12g}") if len(distinct) > 1 else 1.0
    return Step("step", least)


def _commonest(gaps: Integers) -> int:
    sizes, counts = np.unique(gaps, return_counts=True)
    return int(sizes[counts.argmax()])


def _common_divisor(numbers: Integers) -> int:
    return max(1, int(np.gcd.reduce(np.diff(numbers))))


def _is_finer_than_daily(dates: Dates) -> bool:
    """Tell a record of hours from visits that now and then fall on one day."""
    gaps = np.diff(dates.elapsed // DAY)
    same_day = np.mean(gaps == 0)
    return bool(same_day > 0.6 or (same_day > 0.1 and np.median(gaps[gaps > 0]) == 1))


def _finest_lasting_gap(gaps: Integers) -> int:
    """Give the least spacing that is kept up for a while. A record may change it on the way."""
    sizes, counts = np.unique(gaps, return_counts=True)
    return int(sizes[counts >= counts.max() / 20][0])


def _yearly(dates: Dates) -> Step | None:
    months = dates.month_number
    if np.median(np.diff(months)) < 9:
        return None
    if np.diff(dates.year).min() > 0 and np.ptp(dates.month) <= 1:
        return step_of_years(dates.year.astype(np.float64))
    gaps_in_years = np.diff(dates.year)
    if np.ptp(dates.day) <= 3 and (gaps_in_years.min() < 1 or np.median(gaps_in_years) > 1):
        return None  # some months of a monthly record
    # One event a year, such as a flood peak. Its year need not start in January.
    offsets = [(13 - first) % 12 for first in _FIRST_MONTHS]
    gaps = {offset: np.diff((months + offset) // 12) for offset in offsets}
    distinct = [offset for offset in offsets if gaps[offset].min() > 0]
    if not distinct:
        return None
    offset = max(distinct, key=lambda each: np.count_nonzero(gaps[each] == 1))
    return Step("year", 1, offset, regular=False)


def _monthly(dates: Dates, gaps: Integers) -> Step | None:
    months = np.diff(dates.month_number)
    # A satellite that returns every 32 days has one row in most months too.
    in_strides = len(gaps) > 12 and not (gaps % gaps.min()).any()
    if months.min() > 0 and (np.ptp(dates.day) <= 3 or (np.median(months) == 1 and not in_strides)):
        return Step("month", _common_divisor(dates.month_number))
    # Monthly records that were stamped differently and then joined: their overlap is a repeat.
    if 28 <= np.median(gaps) <= 31 and len(np.unique(dates.day)) <= 6:
        return Step("month")
    return None


def _composite(dates: Dates, gaps: Integers) -> Step | None:
    length = round(float(np.median(gaps)))
    if length not in _COMPOSITE_DAYS or len(gaps) < 3:
        return None
    # Weeks run on from year to year. Composites break their stride to start again.
    if not (gaps % length).any() and (365 % length or len(np.unique(dates.year)) < 2):
        return None
    mean_length = gaps[gaps < 1.5 * length].mean()
    monthly = [count for count in _MONTHLY_COMPOSITES if abs(365 / count - mean_length) < 1.2]
    # The days left over at the year's end make a short composite, or else join the last.
    counts = sorted([-(-365 // length), 365 // length], key=lambda count: abs(365 - count * length))
    yearly = [count for count in counts if round(365 / count) == length]
    for count in [*monthly, *yearly]:
        for offset in (0, 1, -1):
            if _keeps_to(step := Step("composite", count, offset), dates):
                return step
    return None


def _keeps_to(step: Step, dates: Dates) -> bool:
    """Tell whether each row has a composite to itself, and is stamped in it as the others are."""
    place, days = step._locate(dates)
    if np.diff(int(step.stride) * dates.year + place).min() < 1:
        return False
    slack = 2 if step.stride in _MONTHLY_COMPOSITES and step.days > 9 else 1
    return bool(np.mean(np.abs(days - np.median(days)) <= slack) > 0.92)


def _daily(gaps: Integers) -> Step:
    typical = _commonest(gaps)
    if np.mean(gaps == typical) >= 0.25 and np.mean(gaps % typical == 0) >= 0.8:
        return Step("day", typical)
    return Step("day", max(1, round(float(np.median(gaps)))), regular=False)
