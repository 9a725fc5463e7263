"""CPT's dates and periods, such as 1992-06/09 and 1992-12/1993-02, and the rows that they label."""

import calendar
import datetime
import re
from collections.abc import Hashable, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from climreg.errors import ClimregError
from climreg.labelled.time import calendars
from climreg.labelled.time.rows import rows_of_array

_DATE = r"(\d+(?:-\d\d?){0,2})(?:T[\d:]*Z?)?"
_PERIOD = re.compile(rf"{_DATE}(?:/{_DATE})?")
# The coordinate that keeps periods of several days or months, which are dated by their middle.
PERIOD = "period"


class Period(NamedTuple):
    """The `first` and the `last` day of a row, and the `unit` that it has a whole number of."""

    first: datetime.date
    last: datetime.date
    unit: Literal["year", "month", "day"]

    @property
    def length(self) -> int:
        """The number of days if the unit is a day, and else of months."""
        if self.unit == "day":
            return (self.last - self.first).days + 1
        return 12 * (self.last.year - self.first.year) + self.last.month - self.first.month + 1

    @property
    def middle(self) -> np.datetime64:
        """The middle day or month: of two, the later."""
        first = np.datetime64(self.first, "D" if self.unit == "day" else "M")
        middle: np.datetime64 = (first + self.length // 2).astype("datetime64[us]")
        return middle

    def __str__(self) -> str:
        n_characters = {"year": 4, "month": 7, "day": 10}[self.unit]
        first = self.first.isoformat()[:n_characters]
        last = self.last.isoformat()[:n_characters]
        if first == last:
            return first
        if self.unit == "month" and self.first.year == self.last.year:
            return f"{first}/{self.last.month:02d}"
        return f"{first}/{last}"


class RowLabels(NamedTuple):
    """The dimension of some periods, its coordinates, and the attributes of a variable along it."""

    dim: str
    coords: dict[Hashable, xr.Variable]
    attrs: dict[str, list[int]]


def period_of(text: str, line: int) -> Period:
    """Read an ISO date or interval. Its end may leave out what it shares with its start."""
    match = _PERIOD.fullmatch(text)
    try:
        if match is None:
            raise ValueError(text)
        first = [int(field) for field in match[1].split("-")]
        given = [int(field) for field in (match[2] or match[1]).split("-")]
        last = first[: len(first) - len(given)] + given
        # In 1992-12/02, the year that is left out is the next.
        if last < first and len(given) == len(first) - 1:
            last[0] += 1
        if last < first or len(last) != len(first):
            raise ValueError(text)
        return _period(first, last)
    except (ValueError, OverflowError):
        raise ClimregError(
            f"the block in line {line} has the date {text!r}, which is not understood. Write it "
            "as 1992-06, 1992-06/09, 1992-12/1993-02 or 1992-06-01/1992-06-07"
        ) from None


def labels_of(periods: Sequence[Period]) -> RowLabels:
    """Label one season of each year as `seasons` does, and other periods by their middle."""
    sample = periods[0]
    kinds = {(period.unit, period.first.month, period.length) for period in periods}
    if len(kinds) == 1 and sample.unit != "day" and sample.length <= 12:
        years = xr.Variable("year", [period.last.year for period in periods])
        if sample.unit == "year":
            return RowLabels("year", {"year": years}, {})
        months = [(sample.first.month - 1 + step) % 12 + 1 for step in range(sample.length)]
        return RowLabels("year", {"year": years}, {"season_months": months})

    stamps = np.array([period.middle for period in periods])
    if any(period.length > 1 for period in periods):
        spelled = xr.Variable("time", [str(period) for period in periods])
        return RowLabels("time", {"time": xr.Variable("time", stamps), PERIOD: spelled}, {})
    step = calendars.declared_step(stamps, 1 if sample.unit == "day" else 30)
    return RowLabels("time", {"time": xr.Variable("time", stamps, step)}, {})


def periods_of(data: xr.DataArray, dim: Hashable) -> list[str]:
    """Spell the period of each row. This undoes `labels_of`."""
    if PERIOD in data.coords and data[PERIOD].dims == (dim,):
        return [str(text) for text in data[PERIOD].to_numpy()]
    rows = rows_of_array(data, dim)
    axis = rows.axis
    if rows.labels is not None and axis is not None and axis.unit != "step":
        if not axis.is_dated and axis.unit == "year" and not (rows.labels.to_numpy() % 1).any():
            return [_season_text(int(year), data, dim) for year in rows.labels]
        if axis.is_dated and axis.unit != "second":
            return _dated_texts(data, dim, rows.labels, axis.unit)
    raise ClimregError(
        f"CPT's rows are years, seasons, months or days, and those of {data.name} are not. Give "
        "it such a time coordinate, or write .nc or .csv."
    )


def _dated_texts(data: xr.DataArray, dim: Hashable, dates: pd.Index, unit: str) -> list[str]:
    if unit == "year" and "climreg_months" in data[dim].attrs:
        return [_season_text(date.year, data, dim) for date in dates]
    # Of a lone row, or of one row a year, only the stamp tells whether it is a month or a day.
    are_months = unit == "month" or (unit == "year" and all(date.day == 1 for date in dates))
    n_characters = 7 if are_months else 10
    return [date.isoformat()[:n_characters] for date in dates]


def _season_text(year: int, data: xr.DataArray, dim: Hashable) -> str:
    """Spell the season that a year labels, or the bare year if its months are not known."""
    months = np.ravel(data.attrs.get("season_months", []))
    if len(months):
        ends = [months[-1] - len(months) + 1, months[-1]]
    elif "climreg_months" in data[dim].attrs:
        ends = list(data[dim].attrs["climreg_months"])
    else:
        return f"{year:04d}"
    first, last = (datetime.date(year + (end - 1) // 12, (end - 1) % 12 + 1, 1) for end in ends)
    return str(Period(first, last, "month"))


def _period(first: list[int], last: list[int]) -> Period:
    """Make a period from the year, and any month and day, of each end."""
    if len(first) == 1:
        return Period(datetime.date(first[0], 1, 1), datetime.date(last[0], 12, 31), "year")
    _, days_in_last_month = calendar.monthrange(last[0], last[1])
    # Some files end every February on its 28th.
    month_ends = (days_in_last_month, 28) if last[1] == 2 else (days_in_last_month,)
    if len(first) == 2 or (first[2] == 1 and last[2] in month_ends):
        end = datetime.date(last[0], last[1], days_in_last_month)
        return Period(datetime.date(first[0], first[1], 1), end, "month")
    return Period(datetime.date(*first), datetime.date(*last), "day")
