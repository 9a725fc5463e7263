"""The columns that tell a table's time, read together."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from climreg.core.arrays import Floats
from climreg.errors import ClimregError, OptionError
from climreg.io import spelling
from climreg.io.table import numbers
from climreg.io.table.time.dates import DateReader
from climreg.io.table.time.roles import VALID_VALUES, as_months, as_numbers
from climreg.labelled.time import ages, calendars, time_units
from climreg.labelled.time.dates import DAY

_SECONDS_IN = {"hour": 3600, "minute": 60}
# Years of two digits fall by more than this where a century turns.
_CENTURY_TURN = 50
_ORIGIN_OF_AGES = re.compile(r"(?i)(\w+ )?(b\.?p\b|before (present|(year )?\d{4}))")


@dataclass(frozen=True)
class TimeColumns:
    """The places of the columns that tell the time, by role. `roles.py` lists the roles."""

    places: dict[str, int]

    def read(self, table: pd.DataFrame, reader: DateReader) -> pd.Index:
        """Give each row's time: a date, or a number where the table has only years or counts."""
        columns = {role: table.iloc[:, place] for role, place in self.places.items()}
        if "count" in columns:
            return _from_counts(columns["count"], reader)
        if "date" in columns:
            return _from_dates(columns, reader)
        return _from_fields(columns, reader)

    def refuse_rivals(self, table: pd.DataFrame) -> None:
        """Raise if a second table stands alongside, with a time column of the same name."""
        for place in self.places.values():
            times = table.iloc[:, place]
            for number, (name, cells) in enumerate(table.items(), 1):
                if name == f"{times.name} (column {number})" and not cells.equals(times):
                    raise ClimregError(
                        f"columns {place + 1} and {number} are both named {times.name!r} and "
                        "differ. Give the number of your variable's own with time= (--time)"
                    )


def age_units(name: str, reader: DateReader) -> str:
    """Give the words that make a column one of ages, from its name, units or legend; or else ""."""
    words = f"{name} {reader.units.get(name, '')}"
    if ages.is_age(words):
        return words
    quantity, _ = spelling.split_units(name)
    if spelling.folded(quantity) != "age":
        return ""
    for line in reader.remarks:
        origin = _ORIGIN_OF_AGES.search(line)
        if origin and re.search(r"(?i)\bage\b", line):
            return f"{words} {origin[0]}"
    return ""


def _from_counts(cells: pd.Series, reader: DateReader) -> pd.Index:
    """Read numbers that count from an origin: forward, or back as ages do."""
    name = str(cells.name)
    counts = _counts_in(cells, reader)
    reader.refuse(np.isnan(counts), cells, "is not a time. Correct it")
    units = reader.time_units or age_units(name, reader)
    if time_units.SINCE.match(units):
        attrs: dict[Hashable, str] = {"units": units, "calendar": reader.calendar or ""}
        return calendars.as_index(calendars.decode_times(counts, attrs, name))
    if not ages.is_age("age", units):
        raise OptionError(
            f"time_units={units!r} is not understood. Write it as 'days since 1950-01-01', "
            "'years BP' or 'ka BP'."
        )
    reader.notes.append(f"{name} counts back, and is read as years of the common era.")
    return pd.Index(ages.years_of_ages(counts, "age", units), name="year")


def _counts_in(cells: pd.Series, reader: DateReader) -> Floats:
    """Read counts with the care that measurements get, since they may have thousands marks."""
    if cells.dtype.kind in "iufM":
        return as_numbers(cells)
    parsed = numbers.parse_numbers(cells, reader.decimal, missing=(), is_one_of_many=False)
    if parsed is None:
        return as_numbers(cells)
    if parsed.bad_cell:
        row, problem = parsed.bad_cell
        raise ClimregError(f"{reader.where(row)}, column {str(cells.name)!r}, {problem}")
    return parsed.values


def _from_dates(columns: Mapping[str, pd.Series], reader: DateReader) -> pd.Index:
    """Read a column of dates, and add any time of day that other columns give."""
    name = spelling.folded(str(columns["date"].name))
    # Plain numbers are a spreadsheet's dates only where the name says "date", and not "time".
    is_named_date = bool(re.search("dat|fecha", name))
    dates = reader.column(columns["date"], serials=is_named_date)
    if len(columns) == 1 or dates.dtype.kind != "M":
        return dates
    return dates + np.round(_seconds_of_day(columns, reader)).astype("timedelta64[s]")


def _from_fields(columns: Mapping[str, pd.Series], reader: DateReader) -> pd.Index:
    """Read a column of years, with any of months, days and times of day."""
    year_cells = columns["year"]
    year = _years(columns, reader)
    if len(columns) == 1:
        return reader.column(pd.Series(year, name=year_cells.name)).rename("year")
    seconds = _seconds_of_day(columns, reader)
    if "day of year" in columns:
        elapsed = DAY * (as_numbers(columns["day of year"]) - 1)
        return reader.from_fields(columns["day of year"], year, seconds=elapsed + seconds)
    month = as_months(columns["month"])
    is_month = np.isin(month, VALID_VALUES["month"])
    reader.refuse(~is_month, columns["month"], "is not a month. Correct it")
    _refuse_water_years(str(year_cells.name), year, month)
    if "day" in columns:
        return reader.from_fields(columns["day"], year, month, as_numbers(columns["day"]), seconds)
    return reader.from_fields(year_cells, year, month, seconds=seconds)


def _years(columns: Mapping[str, pd.Series], reader: DateReader) -> Floats:
    cells = columns["year"]
    year = as_numbers(cells)
    if "month" in columns:
        # A year may be written once, or in a merged cell, for all its months. It is carried down
        # until the months start again. A month 13 before the first row makes that a start too.
        continues_year = np.diff(as_months(columns["month"]), prepend=13) >= 0
        is_carried = cells.isna().to_numpy() & continues_year
        written_row = np.maximum.accumulate(np.where(is_carried, 0, np.arange(len(year))))
        year = year[written_row]
    reader.refuse(
        np.isnan(year),
        cells,
        "is not a year. Correct it or, if another table starts here, choose one with lines= "
        "(--lines)",
    )
    # Small years are otherwise taken as they are, as those of a model run must be.
    if year.max() < 100 and (reader.first_year or (np.diff(year) < -_CENTURY_TURN).any()):
        return reader.full_years(year, cells)
    return year


def _seconds_of_day(columns: Mapping[str, pd.Series], reader: DateReader) -> Floats:
    """Give the seconds since midnight: zero, where no column tells the time of day."""
    n_rows = len(next(iter(columns.values())))
    seconds = np.zeros(n_rows)
    for role, length in _SECONDS_IN.items():
        if role in columns:
            seconds += length * as_numbers(columns[role])
            reader.refuse(np.isnan(seconds), columns[role], f"is not a whole {role}. Correct it")
    if "clock" in columns:
        seconds += reader.seconds(columns["clock"])
    return seconds


def _refuse_water_years(name: str, year: Floats, month: Floats) -> None:
    """Raise if the years turn in another month than January.

    Some name a water year by its first calendar year, and some by its last.
    """
    month_steps = np.diff(month)
    year_turns = np.diff(year) != 0
    into_january = (month[:-1] == 12) & (month[1:] == 1)
    months_run_on = into_january.any() and np.mean(month_steps % 12 == 1) > 0.9
    turns_only_midway = (
        not year_turns[into_january].any() and (year_turns & (month_steps == 1)).any()
    )
    is_named_so = re.search(r"(?i)water|hydro|^wy$", name) and np.ptp(month) == 11
    if (months_run_on and turns_only_midway) or is_named_so:
        raise ClimregError(
            f"its years, in {name!r}, do not start in January, so its months cannot be dated. "
            "Give each row its calendar year, or a date"
        )
