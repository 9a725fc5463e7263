"""A column's cells as dates. Nothing ambiguous is guessed."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers
from climreg.errors import ClimregError
from climreg.io.table import spelling
from climreg.labelled.time import calendars
from climreg.labelled.time.axis import are_years_apart
from climreg.labelled.time.dates import (
    DAY,
    MONTHS,
    dates_of_decimal_years,
    days_in_month,
    iso_dates,
)

_CLOCK = re.compile(rf"(?:^|[t ,_]+){spelling.CLOCK}$")
_GROUPS = re.compile(r"\d+|[a-z]+")
_ISO = re.compile(r"\d{4}-\d\d(-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:?\d\d)?)?)?")
_NAMED_MONTHS = MONTHS | spelling.SEASONS
_FILLERS = {"st", "nd", "rd", "th", "m", "t"}
_SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "s")


@dataclass(frozen=True)
class DateReader:
    """Reads the times of a table's rows.

    `where(row)` names a row's place in the file. `units` are the columns', by name, and `remarks`
    the lines around the table.
    """

    where: Callable[[int], str]
    notes: list[str]
    dayfirst: bool | None = None
    first_year: int | None = None
    calendar: str | None = None
    time_units: str | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    remarks: Sequence[str] = ()
    decimal: str | None = None

    def at_rows(self, rows: Integers) -> Self:
        """Give a reader for rows that are picked from the table's."""
        return replace(self, where=lambda row: self.where(int(rows[row])))

    def column(self, cells: pd.Series, *, serials: bool = False) -> pd.Index:
        """Read one column of dates, years or other numbers. `serials` admits a spreadsheet's."""
        self.refuse(cells.isna().to_numpy(), cells, "is empty. Give every row its time")
        if cells.dtype.kind in "iuf":
            return self._from_numbers(cells, serials)
        if cells.dtype.kind == "M":
            return (
                pd.DatetimeIndex(cells) if self.calendar is None else self.column(cells.astype(str))
            )
        if (winters := _split_years(cells)) is not None:
            self.notes.append(f"{cells.name} spans two years, and is dated by the second.")
            return winters
        if self.calendar is None and _ISO.fullmatch(str(cells.iloc[0])):
            dates = iso_dates(cells)
            if not dates.hasnans:
                return dates
        return self._from_text(cells)

    def from_fields(
        self,
        cells: pd.Series,
        year: AnyArray,
        month: AnyArray | int = 1,
        day: AnyArray | int = 1,
        second: AnyArray | int = 0,
    ) -> pd.Index:
        """Make dates, naming the first of `cells` whose fields make none."""
        years, months, days, seconds = np.broadcast_arrays(year, month, day, second)
        wrong = ~are_dates(years, months, days, self.calendar)
        hint = "Correct it or, for a model's calendar, name that with calendar= (--calendar)"
        self.refuse(wrong, cells, f"is not part of a valid date. {hint}")
        offsets = np.round(seconds).astype("timedelta64[s]")
        fields = [each.astype(np.int64) for each in (years, months, days)]
        if self.calendar is not None:
            dates = calendars.make_dates(fields[0], fields[1], fields[2], self.calendar)
            stamps: AnyArray = dates + (
                offsets if dates.dtype.kind == "M" else offsets.astype(object)
            )
            return pd.Index(stamps)
        return pd.DatetimeIndex(_days(*fields).astype("datetime64[s]") + offsets)

    def full_years(self, year: Floats, cells: pd.Series) -> Floats:
        """Give two-digit years their century."""
        if self.first_year is None:
            problem = "has a year of two digits. Give the record's first year with first_year="
            self.refuse(np.ones(len(year), np.bool_), cells, f"{problem} (--first-year)")
        assert self.first_year is not None
        return self.first_year + (year - self.first_year) % 100

    def seconds(self, cells: pd.Series) -> Floats:
        """Read a column of times of day."""
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        matches = [_CLOCK.fullmatch(spelling.folded(str(each))) for each in distinct]
        seconds = np.array([_seconds(match) if match else np.nan for match in matches])[codes]
        self.refuse(np.isnan(seconds), cells, "is not a time of day. Write it as 06:30")
        return seconds

    def refuse(self, wrong: Booleans, cells: pd.Series, problem: str) -> None:
        """Raise for the first row that is `wrong`, if any is."""
        if wrong.any():
            row = int(np.argmax(wrong))
            value = cells.iloc[row]
            shown = (
                ""
                if pd.isna(value)
                else f" {f'{value:.12g}' if isinstance(value, float) else str(value)[:40]!r}"
            )
            raise ClimregError(
                f"{self.where(row)}, column {cells.name!r}:{shown or ' the cell'} {problem}"
            )

    def _from_numbers(self, cells: pd.Series, serials: bool) -> pd.Index:
        values = cells.to_numpy(np.float64)
        self.refuse(np.isinf(values), cells, "is not a time. Correct it")
        whole, (low, high) = not (values % 1).any(), (values.min(), values.max())
        if whole and low >= 1000_001 and high < 3000_000:  # the year, and the day of the year
            self.refuse(~np.isin(values % 1000, range(1, 367)), cells, "is not a date. Correct it")
            return self.from_fields(cells, values // 1000, second=DAY * (values % 1000 - 1))
        fields = packed_fields(values) if whole else None
        if low > 1e8 and high < 4e9 and (fields is None or np.mean(fields[1] > 12) > 0.5):
            self.notes.append(f"{cells.name} is read as Unix time, seconds since 1970.")
            return pd.DatetimeIndex(values.astype(np.int64).astype("datetime64[s]"))
        if fields:
            self.refuse(
                fields[3] > DAY,
                cells,
                "has no valid time of day. Name the columns of the time with time= (--time)",
            )
            return self.from_fields(cells, *fields)
        if serials and low >= 3000:
            problem = "is not a date. Write dates as 2001-03-31, or pass time=False (--time none)"
            self.refuse(values > 80_000, cells, problem)
            self.notes.append(f"{cells.name} is read as spreadsheet dates, days since 1899-12-30.")
            return pd.DatetimeIndex(_SPREADSHEET_EPOCH + np.round(values * DAY).astype("m8[s]"))
        if whole or low < 1000 or high >= 3000 or are_years_apart(np.unique(values)):
            return pd.Index(values.astype(np.int64) if whole else values)
        hundredths = np.round(values % 1 * 100, 6)
        if np.isin(hundredths, np.arange(1, 13)).all():  # 1950.01 to 1950.12
            return self.from_fields(cells, values // 1, hundredths)
        if np.isin(hundredths, [11, 12, *range(10, 100, 10)]).all():
            problem = "mixes up months 1 and 10 with a decimal year. Write it as 1950-01"
            self.refuse(np.isin(hundredths, [11, 12]), cells, problem)
        return dates_of_decimal_years(values)

    def _from_text(self, cells: pd.Series) -> pd.Index:
        parts = _uniform_parts(cells)
        if parts is None:
            codes, distinct = pd.factorize(cells)
            each = [_date_parts(spelling.folded(spelling.tidy(str(cell)))) for cell in distinct]
            unread = np.array([part is None for part in each])[codes]
            problem = "is not a date. Correct it, or choose the table's rows with lines= (--lines)"
            self.refuse(unread, cells, problem)
            parts = np.array(each, np.float64)[codes].T
        year, first, second, clock, open_order, short = parts
        if short.all():
            year = self.full_years(year, cells)
        else:
            self.refuse(short > 0, cells, "has a year of two digits, unlike other rows. Write four")
        swapped = open_order > 0
        if swapped.any() and not swapped.all() and (np.maximum(first, second)[swapped] > 12).all():
            problem = "is written unlike others. A spreadsheet may have swapped its day and month"
            self.refuse(
                ~swapped & (second <= 12) & (second != first),
                cells,
                f"{problem}: retype the column",
            )
        if swapped.any() and not self._day_is_first(cells, year, first, second, swapped):
            swapped = np.zeros_like(swapped)
        month, day = np.where(swapped, [second, first], [first, second])
        return self.from_fields(cells, year, month, day, clock)

    def _day_is_first(
        self, cells: pd.Series, year: Floats, first: Floats, second: Floats, undecided: Booleans
    ) -> bool:
        if self.dayfirst is not None:
            return self.dayfirst
        year, first, second = year[undecided], first[undecided], second[undecided]
        if (first > 12).any() or (second > 12).any() or (first == second).all():
            return bool((first > 12).sum() > (second > 12).sum())
        # The first of every month, not the first twelve days of every January.
        monthly = [
            _is_monthly(year, month, day) for month, day in [(second, first), (first, second)]
        ]
        if monthly[0] == monthly[1]:
            wrong = undecided.copy()
            wrong[undecided] = first != second
            problem = "could be day/month or month/day. Say which with dayfirst= (--dayfirst or "
            problem += "--monthfirst)"
            self.refuse(wrong, cells, problem)
        order = "day/month/year" if monthly[0] else "month/day/year"
        self.notes.append(f"{cells.name} is read as {order}, the order that gives even steps.")
        return monthly[0]


def packed_fields(values: Floats) -> tuple[Integers, ...] | None:
    """Split YYYYMM, YYYYMMDD, YYYYMMDDhh or YYYYMMDDhhmm into year, month, day and second."""
    for n_pairs, filler in [(1, 1_00_00), (2, 0), (3, 0), (4, 0)]:
        if 1000 * 100**n_pairs <= values.min() and values.max() < 3000 * 100**n_pairs:
            digits = values.astype(np.int64) * 100 ** (4 - n_pairs) + filler
            month, day, hour, minute = (digits // 100**place % 100 for place in (3, 2, 1, 0))
            return digits // 100**4, month, day, 3600 * hour + 60 * minute
    return None


def _split_years(cells: pd.Series) -> pd.Index | None:
    """Read winters or water years, such as 1980/81, if every row is one."""
    pattern = r"(\d{4})\s?[-/]\s?(\d\d|\d{4})"
    if not re.fullmatch(pattern, str(cells.iloc[0])) or len(cells) < 2:
        return None
    first, second = cells.astype(str).str.extract(f"^{pattern}$").astype(np.float64).to_numpy().T
    return (
        pd.Index(first.astype(np.int64) + 1, name="year")
        if ((first + 1 - second) % 100 == 0).all()
        else None
    )


def _is_monthly(year: Floats, month: Floats, day: Floats) -> bool:
    months = np.unique(12 * year + month)
    return bool(np.ptp(day) == 0 and len(months) > 12 and np.median(np.diff(months)) < 12)


def _days(year: Integers, month: Integers, day: Integers) -> AnyArray:
    first = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    return np.asarray(first.astype("datetime64[D]") + (day - 1))


def are_dates(year: AnyArray, month: AnyArray, day: AnyArray, calendar: str | None) -> Booleans:
    """Tell which fields make a date."""
    fields = np.nan_to_num(np.array([year, month, day], np.float64), nan=0.5)
    known: Booleans = (fields % 1 == 0).all(axis=0) & (fields[1:] >= 1).all(axis=0)
    known &= (month <= 12) & (year >= 0) & (year <= 9999)
    year, month, day = np.where(known, fields, 1).astype(np.int64)
    length = (_days(year, month + 1, day) - _days(year, month, day)).astype(np.int64)
    if calendar is not None:
        length = days_in_month(year, month, calendars.calendar_named(calendar, "the table"))
    return np.asarray(known & (day <= length))


def _seconds(clock: re.Match[str]) -> float:
    hour, minute, second = (int(each or 0) for each in clock.groups()[:3])
    if clock[4]:
        hour = hour % 12 + 12 * (clock[4] == "pm")
    return 3600 * hour + 60 * minute + second


def _date_parts(text: str) -> tuple[int, int, int, float, bool, bool] | None:
    """Give year, month, day, second, whether month and day may swap, and if the year is cut."""
    seconds = 0.0
    if clock := _CLOCK.search(text):
        text, seconds = text[: clock.start()], _seconds(clock)
    groups = [group for group in _GROUPS.findall(text) if group not in _FILLERS]
    if groups and len(groups[0]) == 8 and groups[0].isdigit():
        groups[:1] = groups[0][:4], groups[0][4:6], groups[0][6:]
    if len(groups) == 4 and groups[3].isdigit():
        seconds = 3600.0 * int(groups.pop())
    if len(groups) == 3 and groups[1] == "q":
        groups = [groups[0], str(3 * int(groups[2]) - 1)] if groups[2].isdigit() else []
    names = [_NAMED_MONTHS.get(group) for group in groups if not group.isdigit()]
    digits = [group for group in groups if group.isdigit()]
    if not 2 <= len(groups) <= 3 or len(names) > 1 or None in names or max(map(len, digits)) > 4:
        return None
    year_first = len(digits[0]) > 2
    year = digits.pop(0 if year_first else -1)
    rest = [*map(int, filter(None, names)), *map(int, digits), 1]
    if len(digits) == 2 and not year_first:
        if "." in text:  # always the day first
            return int(year), rest[1], rest[0], seconds, False, len(year) < 3
        return int(year), rest[0], rest[1], seconds, True, len(year) < 3
    return int(year), rest[0], rest[1], seconds, False, len(year) < 3


def _uniform_parts(cells: pd.Series) -> Floats | None:
    """Do as `_date_parts`, but all at once, where every cell is like 31/12/2001 06:00."""
    first = str(cells.iloc[0])
    if not re.fullmatch(r"\d\d?([-/.])\d\d?\1\d{4}( \d\d?(:\d\d){1,2})?", first):
        return None
    joined, marks = "\n".join(cells.astype(str).to_numpy()).encode(), re.sub(r"\d", "", first)
    if joined.translate(None, b"0123456789") != "\n".join([marks] * len(cells)).encode():
        return None
    numbers = np.fromstring(joined.translate(bytes.maketrans(b"-/.:", b"    ")), np.int64, sep=" ")
    if len(numbers) != len(cells) * (len(marks) + 1):
        return None
    one, other, year, *clock = numbers.reshape(len(cells), -1).T
    seconds = sum(size * part for size, part in zip((3600, 60, 1), clock, strict=False))
    dotted = "." in marks
    fields = year, *((other, one) if dotted else (one, other)), seconds, not dotted, year < 100
    return np.array(np.broadcast_arrays(*fields), np.float64)
