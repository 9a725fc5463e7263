"""Which rows make up each year's season, and how much of it they cover."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from climreg.core.arrays import Booleans, Floats, Integers
from climreg.errors import ClimregError
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.dates import DAY, days_in_month, days_in_year

# A record has changed its spacing where this many rows in a row keep another.
_LASTING = 12
# Shares that should add to one may fall short by this much.
_ROUNDING = 1e-9
# Daymet has no 31 December in a leap year, and a model's output on real dates no 29 February.
_SKIPPED_DAYS = [(2, 29), (12, 31)]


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
        """Sort the rows of the record `name` into the seasons that consecutive `months` make."""
        _refuse_coarse(axis, name)
        order = np.argsort(axis.dates.elapsed, kind="stable")
        axis = axis.at(order)
        month = axis.dates.month
        if axis.unit == "composite":
            month = axis.step.middle_months()[axis.step.place_in_year(axis.dates)]
        inside = np.flatnonzero(np.isin(month, months))
        # The months before New Year belong to the season of the next year.
        season_year = (axis.dates.year + (month > months[-1]))[inside]
        years, starts, season = np.unique(season_year, return_index=True, return_inverse=True)
        seconds = _row_seconds(axis)[inside]
        if axis.unit in ("month", "year"):
            share = np.full(len(inside), 1 / len(months))
        elif axis.unit == "composite":
            n_composites = np.isin(axis.step.middle_months(), months).sum()
            share = np.full(len(inside), 1 / n_composites)
        elif not axis.step.regular:
            # The samples of a month stand for it together.
            _, month_of_row, rows_in_month = np.unique(
                axis.dates.month_number[inside], return_inverse=True, return_counts=True
            )
            share = 1 / (len(months) * rows_in_month[month_of_row])
        else:
            # A season holds a whole number of weeks, or one more. So it counts as complete if its
            # rows fall short by less than the length of one.
            season_length = _season_seconds(axis, months, years)
            longest_row = np.maximum.reduceat(seconds, starts) if len(starts) else season_length
            covered = np.bincount(season, seconds, len(years))
            is_complete = covered > season_length - longest_row
            share = seconds / np.where(is_complete, covered, season_length)[season]
        return cls(years=years, starts=starts, rows=order[inside], share=share, seconds=seconds)

    @property
    def counts(self) -> Integers:
        """The number of rows in each season."""
        return np.diff(self.starts, append=len(self.rows))

    def total(self, values: Floats) -> Floats:
        """Add values (..., row) up by season."""
        if len(self.starts):
            return np.add.reduceat(values, self.starts, axis=-1)
        return values

    def covering(self, least: float) -> Self:
        """Keep the seasons of which the rows cover at least this share."""
        kept_seasons = is_enough(self.total(self.share), least)
        kept_rows = np.repeat(kept_seasons, self.counts)
        counts = self.counts[kept_seasons]
        return type(self)(
            years=self.years[kept_seasons],
            starts=np.cumsum(counts) - counts,
            rows=self.rows[kept_rows],
            share=self.share[kept_rows],
            seconds=self.seconds[kept_rows],
        )


def is_enough(share: Floats, least: float) -> Booleans:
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


def _row_seconds(axis: TimeAxis) -> Floats:
    """Give the seconds that each of a record's rising rows stands for."""
    dates = axis.dates
    month_days = days_in_month(dates.year, dates.month, axis.calendar)
    if axis.unit in ("month", "year"):
        return DAY * month_days.astype(np.float64)
    if axis.unit == "composite":
        year_days = days_in_year(dates.year, axis.calendar)
        return DAY * axis.step.composite_days(dates, month_days, year_days).astype(np.float64)
    lengths = np.full(len(axis), axis.step.days * DAY).round()
    gaps = np.diff(dates.elapsed)
    if not axis.step.regular or len(gaps) < 2 * _LASTING:
        return lengths
    # Stations report more often as the years go by, and each spacing is complete in its own time.
    # So a row takes the spacing of the latest steady run that starts no later than it does.
    starts_run = np.asarray(sliding_window_view(np.diff(gaps) == 0, _LASTING - 1).all(axis=1))
    starts_run &= gaps[: len(starts_run)] < 28 * DAY
    run_starts = np.flatnonzero(starts_run)
    if len(run_starts):
        latest_run = np.maximum(np.searchsorted(run_starts, np.arange(len(axis)), "right") - 1, 0)
        lengths = gaps[run_starts[latest_run]].astype(np.float64)
    if axis.unit == "second":
        # An extra report cuts the period of the one before it short.
        lengths = np.minimum(lengths, np.append(gaps, gaps[-1]))
    return lengths


def _season_seconds(axis: TimeAxis, months: Sequence[int], years: Integers) -> Floats:
    """Give each season's length, less a day that the record leaves out of every leap year."""
    month = np.array(months)
    year = years[:, None] - (month > months[-1])
    days = days_in_month(year, np.broadcast_to(month, year.shape), axis.calendar)
    dates = axis.dates
    in_leap_year = days_in_year(dates.year, axis.calendar) == 366
    for skipped_month, skipped_day in _SKIPPED_DAYS:
        days_held = dates.day[in_leap_year & (dates.month == skipped_month)]
        if skipped_day not in days_held and skipped_day - 1 in days_held and axis.step.days <= 1:
            days = days - ((month == skipped_month) & (days_in_year(year, axis.calendar) == 366))
    return np.asarray(DAY * days.sum(axis=1), np.float64)
