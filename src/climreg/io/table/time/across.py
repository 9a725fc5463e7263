"""Tables whose hours, days, months, years or dates run across a row, laid out long."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from climreg.core.arrays import Booleans, Integers
from climreg.errors import ClimregError
from climreg.io import spelling
from climreg.io.table.time.columns import TimeColumns
from climreg.io.table.time.dates import DateReader, are_dates
from climreg.io.table.time.roles import (
    NUMBERED_MONTHS,
    as_months,
    as_numbers,
    holds_years,
    role_of,
    suits,
)
from climreg.io.table.time.search import LEADING_COLUMNS
from climreg.labelled.time.dates import MONTHS

# 1991, X1991 as R writes it, Y1991 as the FAO does, and "1991 [YR1991]" as the World Bank does.
_YEAR_NAME = re.compile(r"(?:[xyf]|yr ?|year ?)?([12]\d{3})(?:\.0| \[yr\d{4}])?")
# The name of a day or an hour, such as 7, d7, value_7 or 07:00.
_NUMBERED_NAME = re.compile(r"(?:d|day|dia|tag|h|hr|hour|v|val|value|x)?[ _.]?(\d\d?)(?::00|h)?")
_MONTH_SPELLINGS = [MONTHS, spelling.SEASONS, *spelling.MONTH_PAIRS, NUMBERED_MONTHS]
_DAYS_OF_A_MONTH = (list(range(1, 31)), list(range(1, 32)))
_HOURS_OF_A_DAY = (list(range(24)), list(range(1, 25)))
# The sets of roles that date a whole row by themselves.
_WHOLE_TIMES = ({"year"}, {"year", "month"}, {"year", "month", "day"}, {"date"})
# So many names must be times, or the smaller number if they are consecutive years.
_LEAST_TIMES = 5
_LEAST_CONSECUTIVE_YEARS = 3
_LONGEST_STEP_YEARS = 10
# Lower numbers in a header are more likely those of stations: 1001, 1002 and so on.
_EARLIEST_YEAR_NAME = 1500


class LongForm(NamedTuple):
    """An entry for each value: its time, its row of the table, and which column across it is in."""

    times: pd.Index
    rows: Integers
    columns: Integers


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

    def lengthened(self, table: pd.DataFrame, reader: DateReader) -> LongForm:
        """Give every value its time. The columns for days that a month lacks hold no values."""
        n_columns = len(self.columns)
        rows, columns = np.divmod(np.arange(len(table) * n_columns), n_columns)
        fields = {role: table.iloc[rows, place] for role, place in self.down.items()}
        labels = np.array(list(self.columns.values()))[columns]
        fields[self.role] = pd.Series(labels, table.index[rows], name=self.role)
        if {"year", "month", "day"} <= set(fields):
            kept = ~_is_past_end_of_month(fields, reader.calendar)
            fields = {role: cells[kept] for role, cells in fields.items()}
            rows = rows[kept]
            columns = columns[kept]
        frame = pd.concat([cells.reset_index(drop=True) for cells in fields.values()], axis=1)
        time_columns = TimeColumns({role: place for place, role in enumerate(fields)})
        return LongForm(time_columns.read(frame, reader.at_rows(rows)), rows, columns)

    @property
    def times_of_rows(self) -> TimeColumns | None:
        """The columns that date a whole row, as they do a yearly mean beside twelve months."""
        if self.role != "year" and set(self.down) in _WHOLE_TIMES:
            return TimeColumns(self.down)
        return None


def names_times(cells: Sequence[str]) -> bool:
    """Tell whether a line that looks like data is a header of years or of dates."""
    return bool(_years_across(cells) or _dates_across(cells))


def find_across(table: pd.DataFrame, *, named: bool) -> Across | None:
    """Recognise times that run across, by the columns' names or else by their number."""
    if not named:
        return _across_by_width(table)
    names = [spelling.folded(str(name)).rstrip(".") for name in table.columns]
    down: dict[str, int] = {}
    for place, name in enumerate(names):
        role = role_of(name)
        if role and suits(role, table.iloc[:, place]):
            down.setdefault(role, place)
    if years := _years_across(names):
        return Across("year", years, _parts_of_a_year(table, names, down))
    if dates := _dates_across([str(name) for name in table.columns]):
        return Across("date", dates, down={})
    if "year" not in down:
        year_place = _leading_years(table)
        if year_place is not None:
            down["year"] = year_place

    numbered = _numbers_in_names(names, _NUMBERED_NAME)
    numbers = list(numbered.values())
    month_columns = _all_of(down, "year", "month")
    if numbers in _DAYS_OF_A_MONTH and month_columns:
        return Across("day", numbered, month_columns)
    day_columns = _all_of(down, "year", "month", "day") or _all_of(down, "date")
    # Twenty-four members or stations may be numbered from 1 as well, so a name must say "hour".
    if numbers in _HOURS_OF_A_DAY and day_columns and re.search("h|:", names[min(numbered)]):
        return Across("hour", numbered, day_columns)
    if "year" in down and "month" not in down:
        months = _months_across(table, names)
        if months:
            return Across("month", months, _all_of(down, "year", "day") or _all_of(down, "year"))
    return None


def _is_past_end_of_month(fields: dict[str, pd.Series], calendar: str | None) -> Booleans:
    """Find days such as 30 February. Any other invalid date is left to be refused."""
    year = as_numbers(fields["year"])
    month = as_months(fields["month"])
    day = as_numbers(fields["day"])
    is_valid_month = are_dates(year, month, np.ones_like(day), calendar=None)
    return (day > 28) & (day <= 31) & is_valid_month & ~are_dates(year, month, day, calendar)


def _all_of(down: dict[str, int], *roles: str) -> dict[str, int]:
    """Give the places of these roles if all are there, and otherwise none."""
    if not all(role in down for role in roles):
        return {}
    return {role: down[role] for role in roles}


def _numbers_in_names(names: Sequence[str], pattern: re.Pattern[str]) -> dict[int, int]:
    """Give the number in each name that matches a pattern, by the name's place."""
    matches = (pattern.fullmatch(name.lower()) for name in names)
    return {place: int(match[1]) for place, match in enumerate(matches) if match}


def _leading_years(table: pd.DataFrame) -> int | None:
    """Find years by their values, in a table that is wide enough for twelve months as well."""
    if table.shape[1] > 12:
        for place in range(LEADING_COLUMNS):
            if holds_years(table.iloc[:, place]):
                return place
    return None


def _parts_of_a_year(
    table: pd.DataFrame, names: Sequence[str], down: dict[str, int]
) -> dict[str, int]:
    """Give the columns that place a row within the year, where years run across."""
    down = dict(down)
    first = table.iloc[:, 0]
    if "month" not in down and first.dtype.kind not in "iuf" and suits("month", first, share=1):
        down["month"] = 0
    if not down and role_of(names[0]) == "day" and suits("day of year", first):
        down["day of year"] = 0
    return _all_of(down, "month", "day") or _all_of(down, "month") or _all_of(down, "day of year")


def _years_across(names: Sequence[str]) -> dict[int, int]:
    """Give the year of each column that is named for one, if together they are a time axis."""
    years = _numbers_in_names(names, _YEAR_NAME)
    steps = np.diff(list(years.values()))
    least_years = _LEAST_CONSECUTIVE_YEARS if (steps == 1).all() else _LEAST_TIMES
    if len(years) < least_years or min(years.values()) < _EARLIEST_YEAR_NAME:
        return {}
    # Beside a column of times, the numbers are those of stations.
    if role_of(names[0]) == "decimal" or any(role_of(name) in ("year", "date") for name in names):
        return {}
    in_order = (steps > 0).all() or (steps < 0).all()
    if not in_order or np.median(np.abs(steps)) > _LONGEST_STEP_YEARS:
        return {}
    return years


def _dates_across(names: Sequence[str]) -> dict[int, str]:
    """Give the names that are dates, by place, if at least half are."""
    dates = {place: name for place, name in enumerate(names) if spelling.is_date(name)}
    return dates if len(dates) >= max(_LEAST_TIMES, len(names) / 2) else {}


def _months_across(table: pd.DataFrame, names: Sequence[str]) -> dict[int, int]:
    """Give the month of each of twelve columns, by place, with January first."""
    if "13" in names:  # The numbers run on, so they count something else.
        return {}
    for month_by_name in _MONTH_SPELLINGS:
        month_by_place = {
            place: month_by_name[name] for place, name in enumerate(names) if name in month_by_name
        }
        months = list(month_by_place.values())
        if sorted(months) != list(range(1, 13)):
            continue
        if months[0] != 1 and (np.diff(months) % 12 == 1).all():
            raise ClimregError(
                f"its months run from {table.columns[min(month_by_place)]}, so each row spans "
                "two years. Rearrange it to start in January, or to have one row for each month"
            )
        return dict(sorted(month_by_place.items(), key=lambda item: item[1]))
    return {}


def _across_by_width(table: pd.DataFrame) -> Across | None:
    """Recognise months or days across a table with no header, by the columns after the year."""
    year_place = _leading_years(table)
    if year_place is None:
        return None
    next_place = year_place + 1
    next_column = table.iloc[:, next_place]
    n_after_year = table.shape[1] - next_place

    years_repeat = table.iloc[:, :next_place].duplicated().any()
    if years_repeat:
        if n_after_year == 1 + 12 and _counts_days(next_column):
            down = {"year": year_place, "day": next_place}
            return Across("month", _numbered_after(next_place, 12), down)
        if n_after_year == 1 + 31 and suits("month", next_column, share=1):
            down = {"year": year_place, "month": next_place}
            return Across("day", _numbered_after(next_place, 31), down)
        return None
    # A thirteenth value is the annual one; a constant second column is the month of one season.
    is_one_month = next_column.nunique() == 1 and suits("month", next_column, share=1)
    if n_after_year in (12, 13) and not is_one_month:
        return Across("month", _numbered_after(year_place, 12), {"year": year_place})
    return None


def _counts_days(cells: pd.Series) -> bool:
    """Tell whether a column holds days, up to the end of a month."""
    return suits("day", cells, share=1) and as_numbers(cells).max() >= 28


def _numbered_after(place: int, n_columns: int) -> dict[int, int]:
    """Number the columns that follow a place, from 1."""
    return {place + number: number for number in range(1, n_columns + 1)}
