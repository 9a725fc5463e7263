"""Which of a table's columns tell the time: by their names first, then by their values."""

from collections.abc import Sequence

import pandas as pd

from climreg.errors import OptionError
from climreg.io.table.time.columns import TimeColumns, age_units
from climreg.io.table.time.dates import DateReader
from climreg.io.table.time.roles import (
    VALID_VALUES,
    as_numbers,
    holds_clocks,
    holds_dates,
    holds_years,
    role_of,
    suits,
)

_FIELDS = ("year", "month", "day", "hour", "minute")
# Years with no name are sought among so many leading columns.
LEADING_COLUMNS = 3
# The sets of roles that tell a time, the most exact first. The first three take a time of day.
_DAILY_ROLES = (("date",), ("year", "month", "day"), ("year", "day of year"))
_COARSER_ROLES = (("year", "month"), ("decimal",), ("year",))


def chosen_columns(table: pd.DataFrame, places: Sequence[int], reader: DateReader) -> TimeColumns:
    """Take the user's columns: one of dates, a date and a time, or year, month, day and so on."""
    if len(places) > len(_FIELDS):
        raise OptionError("time= takes at most five columns: year, month, day, hour and minute.")
    first = table.iloc[:, places[0]]
    roles: Sequence[str] = _FIELDS
    if len(places) == 1:
        if reader.time_units or age_units(str(first.name), reader):
            roles = ["count"]
        elif role_of(str(first.name)) != "year":
            roles = ["date"]
    elif len(places) == 2:
        second = table.iloc[:, places[1]]
        if holds_dates(first):
            roles = ["date", "clock" if holds_clocks(second) else "hour"]
        elif as_numbers(second).max() > 31:
            roles = ["year", "day of year"]
    return TimeColumns(dict(zip(roles, places, strict=False)))


def find_columns(table: pd.DataFrame, reader: DateReader, *, named: bool) -> TimeColumns | None:
    """Find the time, preferring whatever tells it most exactly.

    `named` says whether the file gave the columns' names.
    """
    age_columns = [
        place for place, name in enumerate(table.columns) if age_units(str(name), reader)
    ]
    places = _places_by_name(table, ignored=age_columns)
    if reader.time_units:
        if age_columns:
            return TimeColumns({"count": age_columns[0]})
        return TimeColumns({"count": places.get("date", places.get("year", 0))})
    if age_columns and places.keys().isdisjoint({"date", "year", "decimal"}):
        return TimeColumns({"count": age_columns[0]})

    if "year" in places and "month" in places and _is_millimetres(table, places):
        del places["month"]
    has_true_dates = "date" in places and holds_dates(table.iloc[:, places["date"]])
    if not has_true_dates:
        if "year" not in places:
            places |= _unnamed_dates(table)
        elif "month" in places or "day of year" in places:
            places.pop("date", None)

    if places.keys().isdisjoint({"date", "year"}):
        places |= _unnamed_fields(table, places, named=named)
    elif places.keys().isdisjoint({"date", "month", "day of year", "decimal"}):
        places |= _fields_beside_year(table, places["year"])
    return _most_exact(places)


def _places_by_name(table: pd.DataFrame, ignored: Sequence[int]) -> dict[str, int]:
    """Give the first column that is named for each role, and whose values suit it."""
    places: dict[str, int] = {}
    for place, name in enumerate(table.columns):
        role = role_of(str(name))
        if role is None or place in ignored:
            continue
        cells = table.iloc[:, place]
        if role in ("date", "hour") and holds_clocks(cells):
            role = "clock"
        elif role in VALID_VALUES and holds_dates(cells):
            role = "date"
        elif role == "month" and "month" in places and "hour" in places:
            role = "minute"  # It is the second "mm" of YYYY MM DD hh mm.
        if suits(role, cells):
            places.setdefault(role, place)
    return places


def _is_millimetres(table: pd.DataFrame, places: dict[str, int]) -> bool:
    """Tell whether a column "mm" is rain: each year has one row, and not of one month."""
    year = table.iloc[:, places["year"]]
    month = table.iloc[:, places["month"]]
    return str(month.name).lower() == "mm" and year.is_unique and month.nunique() > 1


def _unnamed_dates(table: pd.DataFrame) -> dict[str, int]:
    """Find the first column of dates, whatever its name."""
    for place in range(table.shape[1]):
        if holds_dates(table.iloc[:, place]):
            return {"date": place}
    return {}


def _unnamed_fields(table: pd.DataFrame, places: dict[str, int], *, named: bool) -> dict[str, int]:
    """Find years by their values, and any months, days and hours beside them."""
    # The last column is left for the measurement.
    for place in range(min(LEADING_COLUMNS, table.shape[1] - 1)):
        cells = table.iloc[:, place]
        if place == places.get("decimal") or not holds_years(cells):
            continue
        if "month" in places:
            return {"year": place}
        if finer_fields := _fields_beside_year(table, place):
            return {"year": place} | finer_fields
        # Values that repeat under some other name are more likely a measurement.
        is_doubtful = named and cells.duplicated().any()
        if cells.nunique() > 1 and not is_doubtful:
            return {"year": place}
    return {}


def _fields_beside_year(table: pd.DataFrame, year_place: int) -> dict[str, int]:
    """Take the columns after the year as month, day and hour, for as long as rows repeat."""

    def column_suits(role: str, place: int) -> bool:
        return place < table.shape[1] and suits(role, table.iloc[:, place], share=1)

    # The name of a month or a season may also stand before the year.
    follows_words = year_place > 0 and table.iloc[:, year_place - 1].dtype.kind not in "iuf"
    fields: dict[str, int] = {}
    for role in ("month", "day", "hour"):
        taken = [year_place, *fields.values()]
        if not table.iloc[:, taken].duplicated().any():
            break
        next_place = max(taken) + 1
        if role == "month" and follows_words and column_suits(role, year_place - 1):
            fields[role] = year_place - 1
        elif column_suits(role, next_place):
            fields[role] = next_place
        else:
            may_count_days = role == "month" and column_suits("day of year", next_place)
            if may_count_days and table.iloc[:, next_place].max() > 31:
                fields["day of year"] = next_place
            break
    return fields


def _most_exact(places: dict[str, int]) -> TimeColumns | None:
    """Keep the columns that together tell the time most exactly."""
    for roles in (*_DAILY_ROLES, *_COARSER_ROLES):
        if not all(role in places for role in roles):
            continue
        if roles == ("decimal",):
            return TimeColumns({"date": places["decimal"]})
        kept = {role: places[role] for role in roles}
        if roles in _DAILY_ROLES:
            kept |= _time_of_day(places)
        return TimeColumns(kept)
    return None


def _time_of_day(places: dict[str, int]) -> dict[str, int]:
    if "clock" in places:
        return {"clock": places["clock"]}
    if "hour" in places:
        return {role: places[role] for role in ("hour", "minute") if role in places}
    return {}
