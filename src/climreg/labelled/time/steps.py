"""The step of a time axis, and how it is found from the typical spacing of the rows."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers
from climreg.labelled.time.dates import DAY, HOUR, MEAN_YEAR, Dates

Unit = Literal["step", "year", "month", "composite", "day", "second"]

# Composites that start afresh in each month: half-months, dekads, quarter-months and pentads.
_MONTHLY_COMPOSITES = (24, 36, 48, 72)
# The lengths that a composite may have.
_COMPOSITE_DAYS = range(3, 21)
# The months that a year of events may start in: calendar years, then the usual water years.
_FIRST_MONTHS = (1, 10, 7, 9, 4, 11, 8, 6, 5, 3, 12, 2)
_DAYS_IN = {"year": MEAN_YEAR, "month": MEAN_YEAR / 12, "day": 1, "second": 1 / DAY}
# The share of the rows that must be stamped alike for a record to be one of composites.
_LEAST_STAMPED_ALIKE = 0.92


class _Location(NamedTuple):
    """Each row's composite, from 0 in each year, and the days from its start to the stamp."""

    composite: Integers
    days_in: Integers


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
            return MEAN_YEAR / self.stride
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
        if self.unit != "second":
            word = "daily" if self.unit == "day" else f"{self.unit}ly"
        elif count % HOUR == 0:
            word = "hourly"
            count //= HOUR
        elif count % 60 == 0:
            return f"{count // 60}-minute"
        else:
            return f"{count}-second"
        return word if count == 1 else f"{count}-{word}"

    def place_in_year(self, dates: Dates) -> Integers:
        """Number each row's composite, from 0 at the start of the year."""
        return _locate(self, dates).composite

    def middle_months(self) -> Integers:
        """Give the month in which the middle of each of a year's composites lies."""
        middles = np.arange(int(self.stride)) + 0.5
        if self.stride in _MONTHLY_COMPOSITES:
            return (12 * middles // self.stride).astype(np.int64) + 1
        days = np.minimum(middles * round(self.days), 364).astype("timedelta64[D]")
        months = (np.datetime64("1970-01-01") + days).astype("datetime64[M]")
        return np.asarray(months.astype(np.int64) + 1)

    def composite_days(self, dates: Dates, month_days: Integers, year_days: Integers) -> Integers:
        """Give the length of each row's composite. The last of a month or year takes the rest.

        `month_days` and `year_days` are the lengths of each row's month and year.
        """
        if self.stride in _MONTHLY_COMPOSITES:
            n_parts = int(self.stride) // 12
            length = 30 // n_parts
            days_to_share = month_days
        else:
            n_parts = int(self.stride)
            length = round(self.days)
            days_to_share = year_days
        is_last = self.place_in_year(dates) % n_parts == n_parts - 1
        return np.where(is_last, days_to_share - length * (n_parts - 1), length)


def step_of_dates(dates: Dates) -> Step:
    """Find the calendar step that the rows keep, whatever their gaps and their order."""
    if not (np.diff(dates.elapsed) > 0).all():
        dates = _first_of_each(dates, dates.elapsed)
    if len(dates.elapsed) < 2:
        return Step("day")
    if _is_finer_than_daily(dates):
        return Step("second", _finest_lasting_gap(np.diff(dates.elapsed)))
    days = _first_of_each(dates, dates.day_number)
    day_gaps = np.diff(days.elapsed // DAY)
    # The coarsest step that fits is taken.
    return (
        _yearly(days) or _monthly(days, day_gaps) or _composite(days, day_gaps) or _daily(day_gaps)
    )


def step_of_years(distinct: Floats) -> Step:
    """Find the step of rising years, whole or not, that are most of a year or more apart."""
    gaps = np.diff(np.floor(distinct)).astype(np.int64)
    if len(gaps) < 2 or np.median(gaps) == 1 == gaps.min():
        return Step("year")
    if gaps.min() > 0:
        typical = _commonest(gaps)
        if not (gaps % typical).any() and np.mean(gaps == typical) >= 0.5:
            return Step("year", typical)
        # Years that were merely left out are told from the ages of a core by their spacing.
        if np.median(gaps) <= 5 and not np.ptp(distinct % 1):
            return Step("year")
    return Step("year", max(2, round(float(np.median(gaps)))), regular=False)


def step_of_numbers(distinct: AnyArray) -> Step:
    """Find the step of rising numbers that are no dates: the least gap between them."""
    if len(distinct) < 2:
        return Step("step", 1.0)
    # Twelve digits drop the rounding error of a difference such as 0.3 - 0.2.
    return Step("step", float(f"{np.diff(distinct).min():.12g}"))


def _first_of_each(dates: Dates, keys: Integers) -> Dates:
    """Keep the first row that has each key, in the order of the keys."""
    _, first_rows = np.unique(keys, return_index=True)
    return dates.at(first_rows)


def _locate(step: Step, dates: Dates) -> _Location:
    """Place each row among the composites of a step."""
    in_earlier_months: Integers | int = 0
    if step.stride in _MONTHLY_COMPOSITES:
        n_parts = int(step.stride) // 12
        length = 30 // n_parts
        days = dates.day - 1
        in_earlier_months = n_parts * (dates.month - 1)
    else:
        n_parts = int(step.stride)
        length = round(step.days)
        days = dates.day_of_year - 1
    part = np.clip((days + step.offset) // length, 0, n_parts - 1)
    return _Location(composite=in_earlier_months + part, days_in=days - part * length)


def _commonest(gaps: Integers) -> int:
    sizes, counts = np.unique(gaps, return_counts=True)
    return int(sizes[counts.argmax()])


def _is_finer_than_daily(dates: Dates) -> bool:
    """Tell a record of hours from visits that now and then fall on one day."""
    day_gaps = np.diff(dates.elapsed // DAY)
    share_on_same_day = np.mean(day_gaps == 0)
    if share_on_same_day > 0.6:
        return True
    # With only a row or two a day, a record of hours still has nearly every day.
    return bool(share_on_same_day > 0.1 and np.median(day_gaps[day_gaps > 0]) == 1)


def _finest_lasting_gap(gaps: Integers) -> int:
    """Give the least spacing that is kept up for a while. A record may change it on the way."""
    sizes, counts = np.unique(gaps, return_counts=True)
    lasting = sizes[counts >= counts.max() / 20]
    return int(lasting[0])


def _yearly(dates: Dates) -> Step | None:
    """Give the step of rows that are a year or more apart, or that are one event a year."""
    months = dates.month_number
    if np.median(np.diff(months)) < 9:
        return None
    year_gaps = np.diff(dates.year)
    if year_gaps.min() > 0 and np.ptp(dates.month) <= 1:
        return step_of_years(dates.year.astype(np.float64))
    if _keeps_day_of_month(dates) and (year_gaps.min() < 1 or np.median(year_gaps) > 1):
        return None  # These are some months of a monthly record.
    # What is left is one event a year, such as a flood peak. Its year need not start in January.
    offsets = [(13 - first_month) % 12 for first_month in _FIRST_MONTHS]
    gaps_by_offset = {offset: np.diff((months + offset) // 12) for offset in offsets}
    possible = [offset for offset in offsets if gaps_by_offset[offset].min() > 0]
    if not possible:
        return None
    best = max(possible, key=lambda offset: np.count_nonzero(gaps_by_offset[offset] == 1))
    return Step("year", 1, offset=best, regular=False)


def _keeps_day_of_month(dates: Dates) -> bool:
    """Tell whether the rows are stamped alike in each month. Month ends differ by three days."""
    return bool(np.ptp(dates.day) <= 3)


def _monthly(dates: Dates, day_gaps: Integers) -> Step | None:
    """Give the step of rows that are whole months apart."""
    month_gaps = np.diff(dates.month_number)
    # A satellite that returns every 32 days has one row in most months too.
    keeps_a_stride = len(day_gaps) > 12 and not (day_gaps % day_gaps.min()).any()
    in_most_months = np.median(month_gaps) == 1 and not keeps_a_stride
    if month_gaps.min() > 0 and (_keeps_day_of_month(dates) or in_most_months):
        return Step("month", int(np.gcd.reduce(month_gaps)))
    # Monthly records may have been stamped differently and then joined. Their overlap is a repeat.
    if 28 <= np.median(day_gaps) <= 31 and len(np.unique(dates.day)) <= 6:
        return Step("month")
    return None


def _composite(dates: Dates, day_gaps: Integers) -> Step | None:
    """Give the step of periods of some days that start afresh in each month or year."""
    length = round(float(np.median(day_gaps)))
    if length not in _COMPOSITE_DAYS or len(day_gaps) < 3:
        return None
    # Weeks run on from year to year. Composites break their stride to start again, unless their
    # length divides the year.
    keeps_its_stride = not (day_gaps % length).any()
    if keeps_its_stride and (365 % length or len(np.unique(dates.year)) < 2):
        return None
    mean_length = day_gaps[day_gaps < 1.5 * length].mean()
    for count in _composites_in_a_year(length, mean_length):
        for offset in (0, 1, -1):
            step = Step("composite", count, offset)
            if _keeps_to(step, dates):
                return step
    return None


def _composites_in_a_year(length: int, mean_length: float) -> list[int]:
    """List the numbers of composites that a year may have, given their typical and mean length."""
    monthly = [count for count in _MONTHLY_COMPOSITES if abs(365 / count - mean_length) < 1.2]
    # The days left over at the year's end make a short composite, or else join the last.
    counts = [math.ceil(365 / length), 365 // length]
    counts.sort(key=lambda count: abs(365 - count * length))
    yearly = [count for count in counts if round(365 / count) == length]
    return monthly + yearly


def _keeps_to(step: Step, dates: Dates) -> bool:
    """Tell whether each row has a composite to itself, and is stamped in it as the others are."""
    composite, days_in = _locate(step, dates)
    if np.diff(int(step.stride) * dates.year + composite).min() < 1:
        return False
    # The last half-month or dekad of a month varies in length, and so does its middle.
    slack = 2 if step.stride in _MONTHLY_COMPOSITES and step.days > 9 else 1
    stamped_alike = np.abs(days_in - np.median(days_in)) <= slack
    return bool(np.mean(stamped_alike) > _LEAST_STAMPED_ALIKE)


def _daily(day_gaps: Integers) -> Step:
    """Give a step in days, which is regular if most gaps are multiples of the commonest."""
    typical = _commonest(day_gaps)
    if np.mean(day_gaps == typical) >= 0.25 and np.mean(day_gaps % typical == 0) >= 0.8:
        return Step("day", typical)
    return Step("day", max(1, round(float(np.median(day_gaps)))), regular=False)
