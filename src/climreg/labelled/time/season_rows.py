"""Which rows make up each year's season, and how much of it they cover."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from climreg.core.arrays import Floats, Integers
from climreg.errors import ClimregError
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.dates import DAY, days_in_month, days_in_year

# A record has changed its spacing where this many rows in a row keep another.
_LASTING = 12
_ROUNDING = 1e-9


@dataclass(frozen=True)
class SeasonRows:
    """The seasons that a record has any rows of.

    Attributes
    ----------
    years, starts : (season,)
        The year of each season's last month, and the place in `rows` at which it starts.
    rows : (row,)
        Positions in the record, earliest first.
    share : (row,)
        The part of its season that each row stands for. Those of a complete season add to one.
    seconds : (row,)
        The length of each row's period.
    """

    years: Integers
    starts: Integers
    rows: Integers
    share: Floats
    seconds: Floats

    @classmethod
    def of(cls, axis: TimeAxis, months: Sequence[int], name: str) -> Self:
        """Sort a record's rows into seasons."""
        _refuse_coarse(axis, name)
        order = np.argsort(axis.dates.elapsed, kind="stable")
        axis = axis.at(order)
        month = axis.dates.month
        if axis.unit == "composite":
            month = axis.step.middle_months()[axis.step.place_in_year(axis.dates)]
        inside = np.flatnonzero(np.isin(month, months))
        year = (axis.dates.year + (month > months[-1]))[inside]
        years, starts, season = np.unique(year, return_index=True, return_inverse=True)
        seconds = _lengths(axis)[inside]
        if axis.unit in ("month", "year"):
            share = np.full(len(inside), 1 / len(months))
        elif axis.unit == "composite":
            share = np.full(len(inside), 1 / np.isin(axis.step.middle_months(), months).sum())
        elif not axis.step.regular:  # the samples of a month stand for it together
            _, place, count = np.unique(
                axis.dates.month_number[inside], return_inverse=True, return_counts=True
            )
            share = 1 / (len(months) * count[place])
        else:
            # A season holds a whole number of weeks, or one more.
            whole = _season_seconds(axis, months, years)
            longest = np.maximum.reduceat(seconds, starts) if len(starts) else whole
            covered = np.bincount(season, seconds, len(years))
            share = seconds / np.where(covered > whole - longest, covered, whole)[season]
        return cls(years, starts, order[inside], share, seconds)

    @property
    def counts(self) -> Integers:
        """The number of rows in each season."""
        return np.diff(self.starts, append=len(self.rows))

    def total(self, values: Floats) -> Floats:
        """Add values (..., row) up by season."""
        return np.add.reduceat(values, self.starts, axis=-1) if len(self.starts) else values

    def covering(self, least: float) -> Self:
        """Keep the seasons of which the rows cover at least this share."""
        kept = is_enough(self.total(self.share), least)
        counts = self.counts[kept]
        rows = np.repeat(kept, self.counts)
        return type(self)(
            self.years[kept],
            np.cumsum(counts) - counts,
            self.rows[rows],
            self.share[rows],
            self.seconds[rows],
        )


def is_enough(share: Floats, least: float) -> np.typing.NDArray[np.bool_]:
    """Tell whether shares of a season reach the least that is asked."""
    return share >= least - _ROUNDING


def _refuse_coarse(axis: TimeAxis, name: str) -> None:
    if not axis.is_dated:
        raise ClimregError(f"{name} is {axis.frequency}, with no months to make seasons of.")
    if axis.unit == "month" and axis.stride > 1:
        raise ClimregError(
            f"{name} is {axis.frequency}, so its values may be seasons already. Start from monthly "
            "data, or pick one season's rows and label them by year."
        )


def _lengths(axis: TimeAxis) -> Floats:
    """Give the seconds that each of a record's rising rows stands for."""
    dates = axis.dates
    month_days = days_in_month(dates.year, dates.month, axis.calendar)
    if axis.unit in ("month", "year"):
        return DAY * month_days.astype(np.float64)
    if axis.unit == "composite":
        return DAY * axis.step.composite_days(
            dates, month_days, days_in_year(dates.year, axis.calendar)
        ).astype(np.float64)
    lengths = np.full(len(axis), axis.step.days * DAY).round()
    gaps = np.diff(dates.elapsed)
    if not axis.step.regular or len(gaps) < 2 * _LASTING:
        return lengths
    # Stations report more often as the years go by, and each spacing is complete in its own time.
    steady = np.asarray(sliding_window_view(np.diff(gaps) == 0, _LASTING - 1).all(axis=1))
    steady &= gaps[: len(steady)] < 28 * DAY
    runs = np.flatnonzero(steady)
    if len(runs):
        latest = np.maximum(np.searchsorted(runs, np.arange(len(axis)), "right") - 1, 0)
        lengths = gaps[runs[latest]].astype(np.float64)
    return np.minimum(lengths, np.append(gaps, gaps[-1])) if axis.unit == "second" else lengths


def _season_seconds(axis: TimeAxis, months: Sequence[int], years: Integers) -> Floats:
    """Give each season's length, less a day that the record leaves out of every leap year."""
    month = np.array(months)
    year = years[:, None] - (month > months[-1])
    days = days_in_month(year, np.broadcast_to(month, year.shape), axis.calendar)
    dates = axis.dates
    in_leap_year = days_in_year(dates.year, axis.calendar) == 366
    # Daymet has no 31 December, and a model's output on real dates no 29 February.
    for skipped_month, skipped_day in [(2, 29), (12, 31)]:
        days_held = dates.day[in_leap_year & (dates.month == skipped_month)]
        if skipped_day not in days_held and skipped_day - 1 in days_held and axis.step.days <= 1:
            days = days - ((month == skipped_month) & (days_in_year(year, axis.calendar) == 366))
    return np.asarray(DAY * days.sum(axis=1), np.float64)
