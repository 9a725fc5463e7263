"""The annual cycle as columns of a design."""

import math
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from climreg.core.arrays import Floats
from climreg.errors import ClimregError
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.dates import DAY, MONTH_NAMES

_MOST_HARMONICS = 4
# In a shorter record the cycle and a trend can hardly be told apart.
_LEAST_YEARS = 1.4
_LEAST_DAYS = 3
_SPARE_ROWS = 3


@dataclass(frozen=True)
class Cycle:
    """How the annual cycle is modelled.

    Attributes
    ----------
    kind
        "months" is a 0/1 column for each of `months`. "departures" serves a model with no
        intercept: the months' means sum to zero. "harmonics" is a cosine and a sine for each
        pair in `centres`, which are subtracted.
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

        `n_terms` counts the terms that every model has, and no candidate of a selection.
        """
        if not wanted:
            return cls(), []
        if axis is None or axis.unit in ("step", "year"):
            if wanted == "auto":
                return cls(), []
            raise ClimregError(
                "An annual cycle needs dates that are less than a year apart, and these rows are "
                f"{axis.frequency if axis else 'undated'}. Leave out cycle=True (--cycle)."
            )
        months = tuple(np.unique(axis.dates.month).tolist())
        if axis.unit == "month":
            cycle = cls("months" if intercept else "departures", months)
        else:
            cycle = cls("harmonics", months, _harmonic_centres(axis, len(months)))
        if axis.unit == "second" and np.ptp(axis.dates.elapsed) >= _LEAST_DAYS * DAY:
            seconds = np.unique(axis.dates.second)
            cycle = replace(
                cycle,
                daily=min(2 * _MOST_HARMONICS, len(seconds) - 1),
                first_second=int(seconds[0]),
            )
        if axis.unit == "month" and len(months) < 2:
            return cls(), []
        too_short = np.ptp(axis.times) < _LEAST_YEARS
        # Many terms are no reason to leave a long record's cycle for them to explain.
        needed = cycle.size + min(n_terms, cycle.size) + _SPARE_ROWS
        if wanted == "auto" and (too_short or len(axis) < needed):
            daily = replace(cycle, centres=(), months=tuple(range(1, 13))) if cycle.daily else cls()
            return daily, ["The record is too short to fit the annual cycle, which is left in."]
        return cycle, []

    @property
    def size(self) -> int:
        """The number of columns."""
        if self.kind == "harmonics":
            return len(self.centres) + self.daily
        return len(self.months) - (self.kind == "departures")

    def describe(self) -> str:
        """Say what was fitted."""
        if self.kind == "harmonics":
            count = len(self.centres) // 2
            parts = [f"{count} annual harmonic{'s' * (count > 1)}"] * bool(count)
            return " and ".join(parts + ["the daily cycle"] * bool(self.daily))
        names = ", ".join(MONTH_NAMES[month - 1] for month in self.months)
        return "a mean for each calendar month" + (f" ({names})" if len(self.months) < 12 else "")

    def columns(self, axis: TimeAxis) -> Floats:
        """Give the (column, row) values. They are NaN in a month that the fit never saw."""
        if self.kind == "harmonics":
            annual = (
                harmonics(axis.times % 1, len(self.centres) // 2) - np.array(self.centres)[:, None]
            )
            daily = harmonics((axis.dates.second - self.first_second) / DAY, -(-self.daily // 2))
            columns = np.vstack([annual, daily[: self.daily]])
        else:
            columns = (axis.dates.month == np.array(self.months)[:, None]).astype(np.float64)
            if self.kind == "departures":
                columns = columns[:-1] - columns[-1]
        columns[:, ~np.isin(axis.dates.month, self.months)] = np.nan
        return np.asarray(columns)


def harmonics(phase: Floats, count: int) -> Floats:
    """Give a cosine and a sine, as (column, row), for each of the first `count` harmonics."""
    angle = 2 * np.pi * np.arange(1, count + 1)[:, None] * phase
    waves: Floats = np.hstack([np.cos(angle), np.sin(angle)])
    return waves.reshape(2 * count, len(phase))


def _harmonic_centres(axis: TimeAxis, n_months: int) -> tuple[float, ...]:
    days = np.unique(np.floor(axis.dates.year_fraction * 365))
    count = max(1, min(math.ceil(_MOST_HARMONICS * n_months / 12), len(days) // 3))
    if n_months == 12:
        return (0.0,) * (2 * count)
    # The intercept is then the mean over the part of the year that was sampled.
    return tuple(harmonics((days + 0.5) / 365, count).mean(axis=1).tolist())
