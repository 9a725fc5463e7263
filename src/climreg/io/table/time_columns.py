"""Which of a table's columns tell the time: by their names first, then by their values."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from climreg.core.arrays import Floats
from climreg.errors import ClimregError, OptionError
from climreg.io.table import numbers, spelling
from climreg.io.table.dates import DateReader, packed_fields
from climreg.labelled.time import ages, calendars, time_units
from climreg.labelled.time.dates import MONTHS

_ROLES = {
    "year": r"years?|yrs?|yy(yy)?|jahr|anos?|annee|anno|jaar",
    "month": r"months?|mo|mon|mnth|mth|mm|mn|monat|mes|mois|seas(on)?",
    "day": r"days?|dd|dy|da|tag|dia|jour",
    "day of year": r"doy|day of year|yday|jday|julian day",
    "hour": r"hour|hr|hh|stunde",
    "minute": r"min(ute)?",
    "decimal": r"dec(imal)? ?(date|year)|year ?(frac\w*|dec\w*|mon)",
    "date": r"(\w+ )?(date|datum|fecha)( \w+)?|(valid )?time|date ?time|timestamp|period|zeit"
    r"|yyyy ?mm( ?dd)?( ?hh)?|year ?month",
}
_PATTERNS = {role: re.compile(pattern) for role, pattern in _ROLES.items()}
_FIELDS = ("year", "month", "day", "hour", "minute")
_GREATEST = {"month": 12, "day": 31, "day of year": 366, "hour": 24, "minute": 59}
MONTH_LABELS = [
    MONTHS,
    spelling.SEASONS,
    *spelling.PAIRS,
    {f"{prefix}{m:{pad}}": m for m in range(1, 13) for prefix in ("", "m") for pad in ("", "02")},
]


@dataclass(frozen=True)
class TimeColumns:
    """The positions of the columns that tell the time, by role."""

    roles: dict[str, int]

    def read(self, table: pd.DataFrame, reader: DateReader) -> pd.Index:
        """Give each row's time."""
        cells = {role: table.iloc[:, place] for role, place in self.roles.items()}
        if "count" in cells:
            return _counted_times(cells["count"], reader)
        if "date" in cells:
            name = spelling.folded(str(cells["date"].name))
            dates = reader.column(cells["date"], serials=bool(re.search("dat|fecha", name)))
            if len(cells) == 1 or dates.dtype.kind != "M":
                return dates
            return dates + np.round(self._seconds(cells, reader)).astype("timedelta64[s]")
        year = as_numbers(cells["year"])
        if "month" in cells:  # a year may be written once, or in a merged cell, for all its months
            same_year = np.diff(as_months(cells["month"]), prepend=13) >= 0
            carried = cells["year"].isna().to_numpy() & same_year
            year = year[np.maximum.accumulate(np.where(carried, 0, np.arange(len(year))))]
        reader.refuse(np.isnan(year), cells["year"], _NOT_A_YEAR)
        if year.max() < 100 and (reader.first_year or (np.diff(year) < -50).any()):
            year = reader.full_years(year, cells["year"])
        if len(cells) == 1:
            return reader.column(pd.Series(year, name=cells["year"].name)).rename("year")
        seconds = self._seconds(cells, reader)
        if "day of year" in cells:
            elapsed = 86400 * (as_numbers(cells["day of year"]) - 1)
            return reader.from_fields(cells["day of year"], year, second=elapsed + seconds)
        month = as_months(cells["month"])
        reader.refuse(~np.isin(month, range(1, 13)), cells["month"], "is not a month. Correct it")
        _refuse_water_years(str(cells["year"].name), year, month)
        day = as_numbers(cells["day"]) if "day" in cells else 1
        return reader.from_fields(cells.get("day", cells["year"]), year, month, day, seconds)

    def refuse_rivals(self, table: pd.DataFrame) -> None:
        """Raise if a second table stands alongside, with a time column of the same name."""
        for place in self.roles.values():
            ours = table.iloc[:, place]
            for number, (name, cells) in enumerate(table.items(), 1):
                if name == f"{ours.name} (column {number})" and not cells.equals(ours):
                    raise ClimregError(
                        f"columns {place + 1} and {number} are both named {ours.name!r} and "
                        "differ. Give the number of your variable's own with time= (--time)"
                    )

    @staticmethod
    def _seconds(cells: dict[str, pd.Series], reader: DateReader) -> Floats:
        seconds = np.zeros(len(next(iter(cells.values()))))
        for role, size in [("hour", 3600), ("minute", 60)]:
            if role in cells:
                seconds += size * as_numbers(cells[role])
                reader.refuse(np.isnan(seconds), cells[role], f"is not a whole {role}. Correct it")
        return seconds + reader.seconds(cells["clock"]) if "clock" in cells else seconds


_NOT_A_YEAR = (
    "is not a year. Correct it or, if another table starts here, choose one with lines= (--lines)"
)


def _refuse_water_years(name: str, year: Floats, month: Floats) -> None:
    """Some name a water year by its first calendar year, and some by its last."""
    ends = (month[:-1] == 12) & (month[1:] == 1)
    turns = np.diff(year) != 0
    mid_year = turns & (np.diff(month) == 1)
    in_order = ends.any() and np.mean(np.diff(month) % 12 == 1) > 0.9
    runs_through = in_order and not turns[ends].any() and mid_year.any()
    if runs_through or (re.search(r"(?i)water|hydro|^wy$", name) and np.ptp(month) == 11):
        raise ClimregError(
            f"its years, in {name!r}, do not start in January, so its months cannot be dated. "
            "Give each row its calendar year, or a date"
        )


def role_of(name: str) -> str | None:
    """Tell which part of the time a column's name announces."""
    plain = re.sub(r"[\W_]+", " ", spelling.folded(re.sub(r"(?<=.)[(\[].*|_nu$", "", name))).strip()
    return next((role for role, pattern in _PATTERNS.items() if pattern.fullmatch(plain)), None)


def names_a_date(name: str) -> bool:
    """Tell whether a name announces a year or a date. "min" or "day" may be a measurement's."""
    return role_of(name) in ("year", "date", "decimal") or ages.is_age(name)


def chosen_columns(table: pd.DataFrame, places: Sequence[int], reader: DateReader) -> TimeColumns:
    """Take the user's columns: one of dates, a date and a time, or year, month, day and so on."""
    first = table.iloc[:, places[0]]
    if len(places) == 1 and (reader.time_units or _age_units(str(first.name), reader)):
        return TimeColumns({"count": places[0]})
    if len(places) == 1:
        return TimeColumns({"year" if role_of(str(first.name)) == "year" else "date": places[0]})
    if len(places) > len(_FIELDS):
        raise OptionError("time= takes at most five columns: year, month, day, hour and minute.")
    if len(places) == 2 and _are_dates(first):
        role = "clock" if _are_clocks(table.iloc[:, places[1]]) else "hour"
        return TimeColumns({"date": places[0], role: places[1]})
    if len(places) == 2 and as_numbers(table.iloc[:, places[1]]).max() > 31:
        return TimeColumns({"year": places[0], "day of year": places[1]})
    return TimeColumns(dict(zip(_FIELDS, places, strict=False)))


def find_columns(table: pd.DataFrame, reader: DateReader, *, named: bool) -> TimeColumns | None:
    """Find the time, preferring whatever tells it most exactly."""
    roles: dict[str, int] = {}
    of_ages = [k for k, name in enumerate(table.columns) if _age_units(str(name), reader)]
    for place, name in enumerate(table.columns):
        role, cells = role_of(str(name)), table.iloc[:, place]
        if place in of_ages:
            continue
        if role in ("date", "hour") and _are_clocks(cells):
            role = "clock"
        elif role in _GREATEST and _are_dates(cells):
            role = "date"
        elif role == "month" and "month" in roles and "hour" in roles:
            role = "minute"
        if role is not None and suits(role, cells):
            roles.setdefault(role, place)
    if reader.time_units:
        counted = [*of_ages, *(roles[role] for role in ("date", "year") if role in roles), 0]
        return TimeColumns({"count": counted[0]})
    if of_ages and not {"date", "year", "decimal"} & set(roles):
        return TimeColumns({"count": of_ages[0]})
    if {"year", "month"} <= set(roles) and _is_millimetres(table, roles):
        del roles["month"]
    if "date" not in roles or not _are_dates(table.iloc[:, roles["date"]]):
        dated = (k for k in range(table.shape[1]) if _are_dates(table.iloc[:, k]))
        if "year" not in roles and (first := next(dated, None)) is not None:
            roles["date"] = first
        elif "year" in roles and ("month" in roles or "day of year" in roles):
            roles.pop("date", None)
    if not {"date", "year"} & set(roles):
        roles |= _unnamed_fields(table, roles, named=named)
    elif "year" in roles and not {"date", "month", "day of year", "decimal"} & set(roles):
        roles |= _following_fields(table, roles["year"])
    return _finest(roles)


def _age_units(name: str, reader: DateReader) -> str:
    """Give the words that make a column one of ages: in its name, its units or its legend."""
    words = f"{name} {reader.units.get(name, '')}"
    if ages.is_age(words):
        return words
    if spelling.folded(spelling.split_units(name)[0]) == "age":
        mentions = (line for line in reader.remarks if re.search(r"(?i)\bage\b", line))
        stated = (
            re.search(r"(?i)(\w+ )?(b\.?p\b|before (present|(year )?\d{4}))", line)
            for line in mentions
        )
        return next((f"{words} {match[0]}" for match in stated if match), "")
    return ""


def _counted_times(cells: pd.Series, reader: DateReader) -> pd.Index:
    """Read numbers that count from an origin: forward, or back as ages do."""
    counts, name = as_numbers(cells), str(cells.name)
    if cells.dtype.kind not in "iufM" and (
        parsed := numbers.parse_numbers(cells, reader.decimal, (), is_one_of_many=False)
    ):
        if parsed.wrong:
            raise ClimregError(
                f"{reader.where(parsed.wrong[0])}, column {name!r}, {parsed.wrong[1]}"
            )
        counts = parsed.values
    reader.refuse(np.isnan(counts), cells, "is not a time. Correct it")
    units = reader.time_units or _age_units(name, reader)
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


def _is_millimetres(table: pd.DataFrame, roles: dict[str, int]) -> bool:
    year, month = (table.iloc[:, roles[role]] for role in ("year", "month"))
    return str(month.name).lower() == "mm" and year.is_unique and month.nunique() > 1


def _finest(roles: dict[str, int]) -> TimeColumns | None:
    of_day = ["clock"] if "clock" in roles else ["hour", "minute"] if "hour" in roles else []
    for needed, optional in [
        (["date"], of_day),
        (["year", "month", "day"], of_day),
        (["year", "day of year"], of_day),
        (["year", "month"], []),
        (["decimal"], []),
        (["year"], []),
    ]:
        if all(role in roles for role in needed):
            kept = {role: roles[role] for role in needed + optional if role in roles}
            return TimeColumns({"date": kept["decimal"]} if "decimal" in kept else kept)
    return None


def _unnamed_fields(table: pd.DataFrame, roles: dict[str, int], *, named: bool) -> dict[str, int]:
    for place in range(min(3, table.shape[1] - 1)):
        if place != roles.get("decimal") and are_years(table.iloc[:, place], repeats=True):
            following = {} if "month" in roles else _following_fields(table, place)
            repeats = table.iloc[:, place].duplicated().any()
            varies = table.iloc[:, place].nunique() > 1
            if following or "month" in roles or (varies and not (repeats and named)):
                return {"year": place} | following
    return {}


def _following_fields(table: pd.DataFrame, year: int) -> dict[str, int]:
    """Take the columns after the year as month, day and hour, for as long as rows repeat."""
    found = {"year": year}
    before = [year - 1] if year and table.iloc[:, year - 1].dtype.kind not in "iuf" else []
    for role in ("month", "day", "hour"):
        if not table.iloc[:, list(found.values())].duplicated().any():
            break
        places = [*before * (role == "month"), max(found.values()) + 1]
        place = next(
            (k for k in places if k < table.shape[1] and suits(role, table.iloc[:, k], share=1)),
            None,
        )
        if place is None:
            if (
                role == "month"
                and places[-1] < table.shape[1]
                and suits("day of year", table.iloc[:, places[-1]], share=1)
                and table.iloc[:, places[-1]].max() > 31
            ):
                found["day of year"] = places[-1]
            break
        found[role] = place
    return found if len(found) > 1 else {}


def _head(cells: pd.Series) -> list[str]:
    return [spelling.tidy(str(cell)) for cell in cells.iloc[:20].dropna()]


def _are_clocks(cells: pd.Series) -> bool:
    head = _head(cells)
    return bool(head) and all(re.fullmatch(spelling.CLOCK, cell.lower()) for cell in head)


def _are_dates(cells: pd.Series) -> bool:
    if cells.dtype.kind not in "iuf":
        return cells.dtype.kind == "M" or 2 * sum(
            map(spelling.is_date, head := _head(cells))
        ) > len(head)
    values = cells.iloc[:1000].dropna().to_numpy(np.float64)
    if not len(values) or (values % 1).any() or not np.isfinite(values).all():
        return False
    fields = packed_fields(values)
    if fields is None or (len(values) > 1 and not np.ptp(values)):
        return False
    return bool(np.isin(fields[1], range(1, 13)).all() and np.isin(fields[2], range(1, 32)).all())


def are_years(cells: pd.Series, *, repeats: bool) -> bool:
    """Tell years from measurements of their size: years go one way, a year or less at a time."""
    values = as_numbers(cells.iloc[:5000])
    values = values[~np.isnan(values)]
    if len(values) < 2 or values.min() < 1000 or values.max() > 2600:
        return False
    steps = np.diff(values) * (-1 if np.median(np.diff(values)) < 0 else 1)
    if not repeats and not steps.all():
        return False
    return bool(np.mean(steps < 0) < 0.1 and np.median(steps) <= 1)


def suits(role: str, cells: pd.Series, share: float = 0.9) -> bool:
    """Tell whether values bear a name out: "mm" may be rain, and "day" a count."""
    if role not in _GREATEST:
        return bool(cells.notna().any())
    values = (as_months if role == "month" else as_numbers)(cells.iloc[:: len(cells) // 5000 + 1])
    least = int(role not in ("hour", "minute"))
    return bool(np.isin(values, np.arange(least, _GREATEST[role] + 1)).mean() >= share)


def as_numbers(cells: pd.Series) -> Floats:
    """Give a column's numbers, with NaN for anything else."""
    if cells.dtype.kind == "M":
        return np.full(len(cells), np.nan)
    if cells.dtype.kind not in "iuf":
        cells = pd.to_numeric(
            cells.astype(str).str.strip(" *").str.replace(",", "."), errors="coerce"
        )
    return cells.to_numpy(np.float64, na_value=np.nan)


def as_months(cells: pd.Series) -> Floats:
    """Give the months that a column numbers or names."""
    if cells.dtype.kind in "iuf":
        return as_numbers(cells)
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    known = MONTHS | spelling.SEASONS | MONTH_LABELS[-1]
    found = [known.get(spelling.folded(str(each)).rstrip("."), np.nan) for each in distinct]
    return np.array(found, np.float64)[codes]
