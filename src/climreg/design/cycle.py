"""The annual cycle as columns of a design."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from climreg.core.arrays import Floats
from climreg.errors import ClimregError, plural
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.dates import DAY, MONTH_NAMES

_MOST_HARMONICS = 4
# In a shorter record the cycle and a trend can hardly be told apart.
_LEAST_YEARS = 1.4
# The daily cycle is fitted in a record of at least this many days.
_LEAST_DAYS = 3
# The rows that must be left, beyond the columns, to estimate the noise from.
_SPARE_ROWS = 3
_ALL_MONTHS = tuple(range(1, 13))


@dataclass(frozen=True)
class Cycle:
    """How the annual cycle is modelled.

    Attributes
    ----------
    kind
        "months" is a 0/1 column for each of `months`. "departures" serves a model with no
        intercept: the months' means sum to zero. "harmonics" is a cosine and a sine for each
        pair in `centres`, which are subtracted.
    months
        The calendar months that the fit saw, from 1.
    centres
        The mean of each annual harmonic's column over the part of the year that was sampled.
    daily, first_second
        For data finer than daily: the number of further columns, which are harmonics of the day
        counted from that second.
    """

    kind: Literal["none", "months", "departures", "harmonics"] = "none"
    months: tuple[int, ...] = ()
    centres: tuple[float, ...] = ()
    daily: int = 0
    first_second: int = 0

    @classmethod
    def choose(
        cls, axis: TimeAxis | None, wanted: bool | str, *, intercept: bool, n_terms: int
    ) -> tuple[Self, list[str]]:
        """Decide on the cycle for the rows of a model, and note why a wanted one is left out.

        `wanted` is True, False or "auto". `n_terms` counts the terms that every model has, and no
        candidate of a selection.
        """
        no_cycle = cls()
        if not wanted:
            return no_cycle, []
        if axis is None or axis.unit in ("step", "year"):
            if wanted == "auto":
                return no_cycle, []
            frequency = "undated" if axis is None else axis.frequency
            raise ClimregError(
                "An annual cycle needs dates that are less than a year apart, and these rows are "
                f"{frequency}. Leave out cycle=True (--cycle)."
            )
        months = tuple(np.unique(axis.dates.month).tolist())
        if axis.unit != "month":
            cycle = cls._of_harmonics(axis, months)
        elif len(months) > 1:
            cycle = cls("months" if intercept else "departures", months)
        else:
            return no_cycle, []

        # Many terms are no reason to leave a long record's cycle for them to explain.
        rows_needed = cycle.size + min(n_terms, cycle.size) + _SPARE_ROWS
        too_short = np.ptp(axis.times) < _LEAST_YEARS or len(axis) < rows_needed
        if wanted != "auto" or not too_short:
            return cycle, []
        notes = ["The record is too short to fit the annual cycle, which is left in."]
        if cycle.daily:
            return replace(cycle, centres=(), months=_ALL_MONTHS), notes
        return no_cycle, notes

    @classmethod
    def _of_harmonics(cls, axis: TimeAxis, months: tuple[int, ...]) -> Self:
        """Give the harmonics of the year and, for rows finer than daily, those of the day."""
        cycle = cls("harmonics", months, _harmonic_centres(axis, len(months)))
        if axis.unit != "second" or np.ptp(axis.dates.elapsed) < _LEAST_DAYS * DAY:
            return cycle
        times_of_day = np.unique(axis.dates.second)
        n_daily = min(2 * _MOST_HARMONICS, len(times_of_day) - 1)
        return replace(cycle, daily=n_daily, first_second=int(times_of_day[0]))

    @property
    def size(self) -> int:
        """The number of columns."""
        if self.kind == "harmonics":
            return len(self.centres) + self.daily
        if self.kind == "departures":
            return len(self.months) - 1
        return len(self.months)

    def describe(self) -> str:
        """Say what was fitted."""
        if self.kind == "harmonics":
            parts = []
            if n_annual := len(self.centres) // 2:
                parts.append(f"{n_annual} annual {plural('harmonic', n_annual)}")
            if self.daily:
                parts.append("the daily cycle")
            return " and ".join(parts)
        text = "a mean for each calendar month"
        if len(self.months) < 12:
            names = ", ".join(MONTH_NAMES[month - 1] for month in self.months)
            text += f" ({names})"
        return text

    def columns(self, axis: TimeAxis) -> Floats:
        """Give the (column, row) values. They are NaN in a month that the fit never saw."""
        if self.kind == "harmonics":
            centres = np.array(self.centres)[:, None]
            annual = harmonics(axis.times % 1, len(self.centres) // 2) - centres
            day_fraction = (axis.dates.second - self.first_second) / DAY
            daily = harmonics(day_fraction, math.ceil(self.daily / 2))
            columns = np.vstack([annual, daily[: self.daily]])
        else:
            columns = (axis.dates.month == np.array(self.months)[:, None]).astype(np.float64)
            if self.kind == "departures":
                columns = columns[:-1] - columns[-1]
        columns[:, ~np.isin(axis.dates.month, self.months)] = np.nan
        return np.asarray(columns)


def harmonics(phase: Floats, count: int) -> Floats:
    """Give a cosine and a sine, as (column, row), for each of the first `count` harmonics.

    `phase` (row,) is the fraction of the cycle that has passed.
    """
    angle = 2 * np.pi * np.arange(1, count + 1)[:, None] * phase
    waves: Floats = np.hstack([np.cos(angle), np.sin(angle)])
    return waves.reshape(2 * count, len(phase))


def _harmonic_centres(axis: TimeAxis, n_months: int) -> tuple[float, ...]:
    """Choose how many annual harmonics to fit, and give the mean of each one's two columns.

    A record gets fewer if it covers only some months, or few days of the year.
    """
    days = np.unique(np.floor(axis.dates.year_fraction * 365))
    count = max(1, min(math.ceil(_MOST_HARMONICS * n_months / 12), len(days) // 3))
    if n_months == 12:
        return (0.0,) * (2 * count)
    # The intercept is then the mean over the part of the year that was sampled.
    return tuple(harmonics((days + 0.5) / 365, count).mean(axis=1).tolist())
