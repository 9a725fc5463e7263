"""A column's cells as dates. Nothing ambiguous is guessed."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers
from climreg.errors import ClimregError
from climreg.io import spelling
from climreg.io.table.time import date_text
from climreg.io.table.time.date_text import DateParts
from climreg.labelled.time import calendars
from climreg.labelled.time.axis import are_years_apart
from climreg.labelled.time.dates import DAY, dates_of_decimal_years, days_in_month, iso_dates

_ISO = re.compile(r"\d{4}-\d\d(-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d:?\d\d)?)?)?")
_TWO_YEARS = r"(\d{4})\s?[-/]\s?(\d\d|\d{4})"
# A number is taken to be a year, or to start with one, from the first of these up to the second.
_FIRST_YEAR = 1000
_END_YEAR = 3000
# These seconds since 1970 run from 1973 to 2096.
_LEAST_UNIX_TIME = 1e8
_MOST_UNIX_TIME = 4e9
_SPREADSHEET_EPOCH = np.datetime64("1899-12-30", "s")
# This day since that epoch is in 2119.
_LAST_SERIAL = 80_000


class PackedFields(NamedTuple):
    """The (row,) fields of dates that are packed into one number. `seconds` are since midnight."""

    year: Integers
    month: Integers
    day: Integers
    seconds: Integers


@dataclass(frozen=True)
class DateReader:
    """Reads the times of a table's rows.

    Attributes
    ----------
    where
        Names a row's place in the file, for an error.
    notes
        The table's notes. Whatever had to be assumed is added to them.
    dayfirst, first_year, calendar, time_units
        The user's options, as `read_dataset` describes them.
    units
        Those of the columns, by name.
    remarks
        The lines above the table.
    decimal
        The table's decimal mark, if it is known.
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
            return self._from_numbers(cells, serials=serials)
        if cells.dtype.kind == "M":
            if self.calendar is None:
                return pd.DatetimeIndex(cells)
            return self.column(cells.astype(str))
        later_years = _later_of_two_years(cells)
        if later_years is not None:
            self.notes.append(f"{cells.name} spans two years, and is dated by the second.")
            return later_years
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
        seconds: AnyArray | int = 0,
    ) -> pd.Index:
        """Make dates from (row,) fields. An error names the first of `cells` that makes none."""
        year, month, day, seconds = np.broadcast_arrays(year, month, day, seconds)
        self.refuse(
            ~are_dates(year, month, day, self.calendar),
            cells,
            "is not part of a valid date. Correct it or, for a model's calendar, name that with "
            "calendar= (--calendar)",
        )
        year = year.astype(np.int64)
        month = month.astype(np.int64)
        day = day.astype(np.int64)
        offsets = np.round(seconds).astype("timedelta64[s]")
        if self.calendar is None:
            return pd.DatetimeIndex(_days(year, month, day).astype("datetime64[s]") + offsets)
        dates = calendars.make_dates(year, month, day, self.calendar)
        if dates.dtype.kind != "M":
            offsets = offsets.astype(object)  # cftime's dates take Python's timedeltas.
        stamps: AnyArray = dates + offsets
        return pd.Index(stamps)

    def full_years(self, year: Floats, cells: pd.Series) -> Floats:
        """Give two-digit years the century that starts at the user's `first_year`."""
        if self.first_year is None:
            raise self._error(
                0,
                cells,
                "has a year of two digits. Give the record's first year with first_year= "
                "(--first-year)",
            )
        return self.first_year + (year - self.first_year) % 100

    def seconds(self, cells: pd.Series) -> Floats:
        """Read a column of times of day, as seconds since midnight."""
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        texts = (spelling.folded(str(cell)) for cell in distinct)
        seconds = np.array([date_text.seconds_of_clock(text) for text in texts])[codes]
        self.refuse(np.isnan(seconds), cells, "is not a time of day. Write it as 06:30")
        return seconds

    def refuse(self, wrong: Booleans, cells: pd.Series, problem: str) -> None:
        """Raise for the first row that is `wrong`, if any is."""
        if wrong.any():
            raise self._error(int(np.argmax(wrong)), cells, problem)

    def _error(self, row: int, cells: pd.Series, problem: str) -> ClimregError:
        value = cells.iloc[row]
        if pd.isna(value):
            subject = "the cell"
        elif isinstance(value, float):
            subject = repr(f"{value:.12g}")
        else:
            subject = repr(str(value)[:40])
        return ClimregError(f"{self.where(row)}, column {cells.name!r}: {subject} {problem}")

    def _from_numbers(self, cells: pd.Series, *, serials: bool) -> pd.Index:
        """Tell by their size what numbers mean. Bare years and counts stay numbers."""
        values = cells.to_numpy(np.float64)
        self.refuse(np.isinf(values), cells, "is not a time. Correct it")
        are_whole = not (values % 1).any()
        low, high = values.min(), values.max()
        if are_whole and low > _FIRST_YEAR * 1000 and high < _END_YEAR * 1000:  # YYYYDDD
            year, day_of_year = np.divmod(values, 1000)
            self.refuse(~np.isin(day_of_year, range(1, 367)), cells, "is not a date. Correct it")
            return self.from_fields(cells, year, seconds=DAY * (day_of_year - 1))

        packed = packed_fields(values) if are_whole else None
        # Unix time has as many digits as YYYYMMDDhh, but most of its "months" would be over 12.
        has_unix_size = low > _LEAST_UNIX_TIME and high < _MOST_UNIX_TIME
        if has_unix_size and (packed is None or np.mean(packed.month > 12) > 0.5):
            self.notes.append(f"{cells.name} is read as Unix time, seconds since 1970.")
            return pd.DatetimeIndex(values.astype(np.int64).astype("datetime64[s]"))
        if packed is not None:
            problem = "has no valid time of day. Name the columns of the time with time= (--time)"
            self.refuse(packed.seconds > DAY, cells, problem)
            return self.from_fields(cells, packed.year, packed.month, packed.day, packed.seconds)

        if serials and low >= _END_YEAR:
            return self._from_serials(cells, values)
        if are_whole:
            return pd.Index(values.astype(np.int64))
        if low < _FIRST_YEAR or high >= _END_YEAR or are_years_apart(np.unique(values)):
            return pd.Index(values)
        return self._from_fractional_years(cells, values)

    def _from_serials(self, cells: pd.Series, days: Floats) -> pd.Index:
        problem = "is not a date. Write dates as 2001-03-31, or pass time=False (--time none)"
        self.refuse(days > _LAST_SERIAL, cells, problem)
        self.notes.append(f"{cells.name} is read as spreadsheet dates, days since 1899-12-30.")
        return pd.DatetimeIndex(_SPREADSHEET_EPOCH + np.round(days * DAY).astype("timedelta64[s]"))

    def _from_fractional_years(self, cells: pd.Series, years: Floats) -> pd.Index:
        """Read decimal years, or months that are written 1950.01 to 1950.12."""
        hundredths = np.round(years % 1 * 100, 6)
        if np.isin(hundredths, range(1, 13)).all():
            return self.from_fields(cells, years // 1, month=hundredths)
        # With no leading zero, months run 1950.1 to 1950.9, 1950.10, 1950.11 and 1950.12.
        if np.isin(hundredths, [11, 12, *range(10, 100, 10)]).all():
            problem = "mixes up months 1 and 10 with a decimal year. Write it as 1950-01"
            self.refuse(np.isin(hundredths, [11, 12]), cells, problem)
        return dates_of_decimal_years(years)

    def _from_text(self, cells: pd.Series) -> pd.Index:
        parts = date_text.parts_of_uniform_column(cells) or self._parts_cell_by_cell(cells)
        if parts.is_short_year.all():
            parts = parts._replace(year=self.full_years(parts.year, cells))
        else:
            problem = "has a year of two digits, unlike other rows. Write four"
            self.refuse(parts.is_short_year > 0, cells, problem)

        month = parts.month
        day = parts.day
        may_swap = parts.may_swap > 0
        if may_swap.any():
            self._refuse_half_converted(cells, parts, may_swap)
            if self._day_is_first(cells, parts, may_swap):
                month = np.where(may_swap, parts.day, parts.month)
                day = np.where(may_swap, parts.month, parts.day)
        return self.from_fields(cells, parts.year, month, day, parts.seconds)

    def _parts_cell_by_cell(self, cells: pd.Series) -> DateParts:
        codes, distinct = pd.factorize(cells)
        texts = (spelling.folded(spelling.tidy(str(cell))) for cell in distinct)
        parts_by_code = [date_text.parts_of_cell(text) for text in texts]
        is_unread = np.array([parts is None for parts in parts_by_code])
        problem = "is not a date. Correct it, or choose the table's rows with lines= (--lines)"
        self.refuse(is_unread[codes], cells, problem)
        return DateParts(*np.array(parts_by_code, np.float64)[codes].T)

    def _refuse_half_converted(
        self, cells: pd.Series, parts: DateParts, may_swap: Booleans
    ) -> None:
        """Raise if just the dates with a number over 12 are still spelled like 13/02/2001.

        A spreadsheet that expects the other order converts the rest wrongly, and leaves those.
        """
        if may_swap.all() or not (np.maximum(parts.month, parts.day)[may_swap] > 12).all():
            return
        self.refuse(
            ~may_swap & (parts.day <= 12) & (parts.day != parts.month),
            cells,
            "is written unlike others. A spreadsheet may have swapped its day and month: retype "
            "the column",
        )

    def _day_is_first(self, cells: pd.Series, parts: DateParts, may_swap: Booleans) -> bool:
        """Decide the order of dates such as 01/02/2001, or raise if nothing proves it."""
        if self.dayfirst is not None:
            return self.dayfirst
        year = parts.year[may_swap]
        first = parts.month[may_swap]
        second = parts.day[may_swap]
        if (first > 12).any() or (second > 12).any() or (first == second).all():
            return bool((first > 12).sum() > (second > 12).sum())
        # They are then the first of every month, not the first twelve days of every January.
        fits_day_first = _is_monthly(year, month=second, day=first)
        fits_month_first = _is_monthly(year, month=first, day=second)
        if fits_day_first == fits_month_first:
            self.refuse(
                may_swap & (parts.month != parts.day),
                cells,
                "could be day/month or month/day. Say which with dayfirst= (--dayfirst or "
                "--monthfirst)",
            )
        order = "day/month/year" if fits_day_first else "month/day/year"
        self.notes.append(f"{cells.name} is read as {order}, the order that gives even steps.")
        return fits_day_first


def packed_fields(values: Floats) -> PackedFields | None:
    """Split YYYYMM, YYYYMMDD, YYYYMMDDhh or YYYYMMDDhhmm. Give None for numbers of other sizes."""
    for n_pairs in (1, 2, 3, 4):  # of digits after the year
        year_scale = 100**n_pairs
        if _FIRST_YEAR * year_scale <= values.min() and values.max() < _END_YEAR * year_scale:
            break
    else:
        return None
    digits = values.astype(np.int64) * 100 ** (4 - n_pairs)  # as YYYYMMDDhhmm
    digits, minute = np.divmod(digits, 100)
    digits, hour = np.divmod(digits, 100)
    digits, day = np.divmod(digits, 100)
    year, month = np.divmod(digits, 100)
    if n_pairs == 1:
        day += 1  # A month is dated by its first day.
    return PackedFields(year, month, day, seconds=3600 * hour + 60 * minute)


def are_dates(year: AnyArray, month: AnyArray, day: AnyArray, calendar: str | None) -> Booleans:
    """Tell which of the (row,) fields make a date. With no `calendar`, it is the Gregorian."""
    # NaN becomes a fraction, which fails the next test.
    fields = np.nan_to_num(np.array([year, month, day], np.float64), nan=0.5)
    in_range: Booleans = (fields % 1 == 0).all(axis=0)
    in_range &= (year >= 0) & (year <= 9999) & (month >= 1) & (month <= 12) & (day >= 1)
    year, month, day = np.where(in_range, fields, 1).astype(np.int64)
    if calendar is None:
        month_length = (_days(year, month + 1, day) - _days(year, month, day)).astype(np.int64)
    else:
        month_length = days_in_month(year, month, calendars.calendar_named(calendar, "the table"))
    return np.asarray(in_range & (day <= month_length))


def _later_of_two_years(cells: pd.Series) -> pd.Index | None:
    """Read winters or water years, such as 1980/81, if every row is one."""
    if not re.fullmatch(_TWO_YEARS, str(cells.iloc[0])) or len(cells) < 2:
        return None
    years = cells.astype(str).str.extract(f"^{_TWO_YEARS}$").astype(np.float64)
    earlier, later = years.to_numpy().T
    if not ((earlier + 1 - later) % 100 == 0).all():
        return None
    # The later year may have only two digits.
    later_in_full: Integers = earlier.astype(np.int64) + 1
    return pd.Index(later_in_full, name="year")


def _is_monthly(year: Floats, *, month: Floats, day: Floats) -> bool:
    """Tell whether dates fall on one day of over twelve months, mostly under a year apart."""
    months = np.unique(12 * year + month)
    return bool(np.ptp(day) == 0 and len(months) > 12 and np.median(np.diff(months)) < 12)


def _days(year: Integers, month: Integers, day: Integers) -> AnyArray:
    """Make datetime64 days. A month or a day past the last runs on into the next."""
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    return np.asarray(months.astype("datetime64[D]") + (day - 1))
