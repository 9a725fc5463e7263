"""Tables whose hours, days, months, years or dates run across a row, laid out long."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from climreg.core.arrays import Integers
from climreg.errors import ClimregError
from climreg.io.table import spelling
from climreg.io.table.dates import DateReader, are_dates
from climreg.io.table.time_columns import (
    MONTH_LABELS,
    TimeColumns,
    are_years,
    as_months,
    as_numbers,
    role_of,
    suits,
)

# 1991, X1991 as R writes it, Y1991 as the FAO does, and "1991 [YR1991]" as the World Bank does.
_YEAR = re.compile(r"(?:[xyf]|yr ?|year ?)?([12]\d{3})(?:\.0| \[yr\d{4}])?")
_NUMBERED = re.compile(r"(?:d|day|dia|tag|h|hr|hour|v|val|value|x)?[ _.]?(\d\d?)(?::00|h)?")
_LEAST_TIMES = 5


class Long(NamedTuple):
    """A row for each value: its time, its row of the table, and its place in that row."""

    times: pd.Index
    rows: Integers
    turns: Integers


@dataclass(frozen=True)
class Across:
    """The part of the time that runs across, and those that run down.

    Attributes
    ----------
    role
        "hour", "day", "month", "year" or "date".
    columns
        The hour, day and so on of each column of values, by its place.
    down
        The places of the other columns of time, by role.
    """

    role: str
    columns: dict[int, Any]
    down: dict[str, int]

    def lengthened(self, table: pd.DataFrame, reader: DateReader) -> Long:
        """Give every value its time. The columns for days that a month lacks hold no values."""
        rows, turns = np.divmod(np.arange(len(table) * len(self.columns)), len(self.columns))
        fields = {role: table.iloc[rows, place] for role, place in self.down.items()}
        labels = np.array(list(self.columns.values()))[turns]
        fields[self.role] = pd.Series(labels, table.index[rows], name=self.role)
        if {"year", "month", "day"} <= set(fields):
            year, day = as_numbers(fields["year"]), as_numbers(fields["day"])
            month = as_months(fields["month"])
            short_month = (day > 28) & (day <= 31) & are_dates(year, month, day * 0 + 1, None)
            short_month &= ~are_dates(year, month, day, reader.calendar)
            fields = {role: cells[~short_month] for role, cells in fields.items()}
            rows, turns = rows[~short_month], turns[~short_month]
        frame = pd.concat([cells.reset_index(drop=True) for cells in fields.values()], axis=1)
        when = TimeColumns({role: place for place, role in enumerate(fields)})
        return Long(when.read(frame, reader.at_rows(rows)), rows, turns)

    @property
    def times_of_rows(self) -> TimeColumns | None:
        """The columns that date a whole row, as they do a yearly mean beside twelve months."""
        return (
            TimeColumns(self.down) if self.role != "year" and self.down.keys() in _WHOLE else None
        )


_WHOLE = ({"year"}, {"year", "month"}, {"year", "month", "day"}, {"date"})


def names_times(cells: Sequence[str]) -> bool:
    """Tell whether a line that looks like data is a header of years or of dates."""
    return bool(_years_across(cells) or _dates_across(cells))


def find_across(table: pd.DataFrame, *, named: bool) -> Across | None:
    """Recognise the layout, by the columns' names or else by their number."""
    if not named:
        return _unnamed(table)
    names = [spelling.folded(str(name)).rstrip(".") for name in table.columns]
    down: dict[str, int] = {}
    for place, name in enumerate(names):
        if (role := role_of(name)) and suits(role, table.iloc[:, place]):
            down.setdefault(role, place)
    if years := _years_across(names):
        if "month" not in down and table.iloc[:, 0].dtype.kind not in "iuf":
            down |= {"month": 0} if suits("month", table.iloc[:, 0], share=1) else {}
        if role_of(names[0]) == "day" and not down and suits("day of year", table.iloc[:, 0]):
            down["day of year"] = 0
        return Across(
            "year",
            years,
            _only(down, "month", "day") or _only(down, "month") or _only(down, "day of year"),
        )
    if dates := _dates_across([str(name) for name in table.columns]):
        return Across("date", dates, {})
    if "year" not in down and len(names) > 12:
        unnamed = (k for k in range(3) if are_years(table.iloc[:, k], repeats=True))
        down |= dict(zip(["year"], unnamed, strict=False))
    numbered = {k: int(m[1]) for k, name in enumerate(names) if (m := _NUMBERED.fullmatch(name))}
    numbers = list(numbered.values())
    if numbers in (list(range(1, 31)), list(range(1, 32))) and _only(down, "year", "month"):
        return Across("day", numbered, _only(down, "year", "month"))
    of_day = _only(down, "year", "month", "day") or _only(down, "date")
    if numbers in (list(range(24)), list(range(1, 25))) and of_day and _name_hours(names, numbered):
        return Across("hour", numbered, of_day)
    if "year" in down and "month" not in down and (months := _months_across(table, names)):
        return Across("month", months, _only(down, "year", "day") or _only(down, "year"))
    return None


def _only(down: dict[str, int], *roles: str) -> dict[str, int]:
    return {role: down[role] for role in roles} if set(roles) <= set(down) else {}


def _name_hours(names: Sequence[str], numbered: dict[int, int]) -> bool:
    """Tell hours from 24 members or stations, which may be numbered from 1 as well."""
    first = next(iter(numbered))
    return bool(re.search("h|:", names[first]))


def _years_across(names: Sequence[str]) -> dict[int, int]:
    years = {k: int(m[1]) for k, name in enumerate(names) if (m := _YEAR.fullmatch(name.lower()))}
    gaps = np.diff(list(years.values()))
    too_few = len(years) < (3 if (gaps == 1).all() else _LEAST_TIMES)
    if too_few or any(role_of(name) in ("year", "date") for name in names[1:]):
        return {}
    # Stations may be numbered 1001, 1002 and so on, beside a column of times.
    in_order = (gaps > 0).all() or (gaps < 0).all()
    timed = role_of(names[0]) in ("year", "date", "decimal") or min(years.values()) < 1500
    return years if in_order and np.median(np.abs(gaps)) <= 10 and not timed else {}


def _dates_across(names: Sequence[str]) -> dict[int, str]:
    dates = {k: name for k, name in enumerate(names) if spelling.is_date(name)}
    return dates if len(dates) >= max(_LEAST_TIMES, len(names) / 2) else {}


def _months_across(table: pd.DataFrame, names: Sequence[str]) -> dict[int, int]:
    for labels in MONTH_LABELS:
        found = {place: labels[name] for place, name in enumerate(names) if name in labels}
        order = list(found.values())
        if sorted(order) == list(range(1, 13)) and "13" not in names:
            if order[0] != 1 and (np.diff(order) % 12 == 1).all():
                raise ClimregError(
                    f"its months run from {table.columns[next(iter(found))]}, so each row spans "
                    "two years. Rearrange it to start in January, or to have one row for each month"
                )
            return dict(sorted(found.items(), key=lambda item: item[1]))
    return {}


def _unnamed(table: pd.DataFrame) -> Across | None:
    width = table.shape[1]
    places = (k for k in range(3) if width > 12 and are_years(table.iloc[:, k], repeats=True))
    if (year := next(places, None)) is None:
        return None
    n_after, second = width - year - 1, table.iloc[:, year + 1]

    def following(first: int, count: int) -> dict[int, int]:
        return {first + number: number for number in range(1, count + 1)}

    if table.iloc[:, : year + 1].duplicated().any():
        if n_after == 13 and suits("day", second, share=1) and as_numbers(second).max() > 27:
            return Across("month", following(year + 1, 12), {"year": year, "day": year + 1})
        if n_after == 32 and suits("month", second, share=1):
            return Across("day", following(year + 1, 31), {"year": year, "month": year + 1})
        return None
    # A thirteenth value is the annual one; a constant second column is the month of one season.
    is_month = second.nunique() == 1 and suits("month", second, share=1)
    if n_after in (12, 13) and not is_month:
        return Across("month", following(year, 12), {"year": year})
    return None
