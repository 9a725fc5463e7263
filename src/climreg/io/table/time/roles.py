"""What part of the time one column could hold, by its name and by its values.

That is its role: "year", "month", "day", "day of year", "hour", "minute", "decimal" for a decimal
year, or "date". Values alone tell two more: "clock" for a time of day such as 06:30, and "count"
for a number that counts from an origin.
"""

import re

import numpy as np
import pandas as pd

from climreg.core.arrays import Floats
from climreg.io import spelling
from climreg.io.table.time.dates import packed_fields
from climreg.labelled.time import ages
from climreg.labelled.time.dates import MONTHS

_NAMES_BY_ROLE = {
    "year": re.compile(r"years?|yrs?|yy(yy)?|jahr|anos?|annee|anno|jaar"),
    "month": re.compile(r"months?|mo|mon|mnth|mth|mm|mn|monat|mes|mois|seas(on)?"),
    "day": re.compile(r"days?|dd|dy|da|tag|dia|jour"),
    "day of year": re.compile(r"doy|day of year|yday|jday|julian day"),
    "hour": re.compile(r"hour|hr|hh|stunde"),
    "minute": re.compile(r"min(ute)?"),
    "decimal": re.compile(r"dec(imal)? ?(date|year)|year ?(frac\w*|dec\w*|mon)"),
    "date": re.compile(
        r"(\w+ )?(date|datum|fecha)( \w+)?|(valid )?time|date ?time|timestamp|period|zeit"
        r"|yyyy ?mm( ?dd)?( ?hh)?|year ?month"
    ),
}
# The values that each bounded part of the time may take.
VALID_VALUES = {
    "month": range(1, 13),
    "day": range(1, 32),
    "day of year": range(1, 367),
    "hour": range(25),
    "minute": range(60),
}
# 1, 01, m1 and m01 for January, and so on.
NUMBERED_MONTHS = {
    label: month
    for month in range(1, 13)
    for label in (f"{month}", f"{month:02}", f"m{month}", f"m{month:02}")
}
_MONTH_BY_LABEL = MONTHS | spelling.SEASONS | NUMBERED_MONTHS
_EARLIEST_YEAR = 1000
_LATEST_YEAR = 2600
# So many rows are enough to judge a column of text, of packed dates, and of plain numbers.
_TEXT_ROWS = 20
_PACKED_ROWS = 1000
_NUMBER_ROWS = 5000


def role_of(name: str) -> str | None:
    """Tell which part of the time a column's name announces."""
    # A bracket is left out, and so is the "_nu" that ends the US Geological Survey's names.
    bare = re.sub(r"(?<=.)[(\[].*|_nu$", "", name)
    words = re.sub(r"[\W_]+", " ", spelling.folded(bare)).strip()
    for role, pattern in _NAMES_BY_ROLE.items():
        if pattern.fullmatch(words):
            return role
    return None


def names_a_date(name: str) -> bool:
    """Tell whether a name announces a year or a date. "min" or "day" may be a measurement's."""
    return role_of(name) in ("year", "date", "decimal") or ages.is_age(name)


def suits(role: str, cells: pd.Series, *, share: float = 0.9) -> bool:
    """Tell whether a `share` of the values bear a role out: "mm" may be rain, and "day" a count."""
    if role not in VALID_VALUES:
        return bool(cells.notna().any())
    sample = cells.iloc[:: len(cells) // _NUMBER_ROWS + 1]
    values = as_months(sample) if role == "month" else as_numbers(sample)
    return bool(np.isin(values, VALID_VALUES[role]).mean() >= share)


def holds_clocks(cells: pd.Series) -> bool:
    """Tell whether a column holds times of day, such as 06:30."""
    texts = _first_texts(cells)
    return bool(texts) and all(re.fullmatch(spelling.CLOCK, text.lower()) for text in texts)


def holds_dates(cells: pd.Series) -> bool:
    """Tell whether a column holds dates: spelled out, or packed in numbers such as 19900131."""
    if cells.dtype.kind == "M":
        return True
    if cells.dtype.kind not in "iuf":
        texts = _first_texts(cells)
        return sum(map(spelling.is_date, texts)) > len(texts) / 2
    values = cells.iloc[:_PACKED_ROWS].dropna().to_numpy(np.float64)
    if not len(values) or (values % 1).any() or not np.isfinite(values).all():
        return False
    is_constant = len(values) > 1 and np.ptp(values) == 0
    fields = packed_fields(values)
    if fields is None or is_constant:
        return False
    are_months = np.isin(fields.month, VALID_VALUES["month"]).all()
    are_days = np.isin(fields.day, VALID_VALUES["day"]).all()
    return bool(are_months and are_days)


def holds_years(cells: pd.Series) -> bool:
    """Tell years from measurements of their size: years go one way, a year or less at a time."""
    values = as_numbers(cells.iloc[:_NUMBER_ROWS])
    values = values[~np.isnan(values)]
    if len(values) < 2 or values.min() < _EARLIEST_YEAR or values.max() > _LATEST_YEAR:
        return False
    steps = np.diff(values)
    if np.median(steps) < 0:
        steps = -steps
    # A few steps may go back, as they do where the next station starts.
    return bool(np.mean(steps < 0) < 0.1 and np.median(steps) <= 1)


def as_numbers(cells: pd.Series) -> Floats:
    """Give a column's numbers, with NaN for anything else."""
    if cells.dtype.kind == "M":
        return np.full(len(cells), np.nan)
    if cells.dtype.kind not in "iuf":
        texts = cells.astype(str).str.strip(" *").str.replace(",", ".")
        cells = pd.to_numeric(texts, errors="coerce")
    return cells.to_numpy(np.float64, na_value=np.nan)


def as_months(cells: pd.Series) -> Floats:
    """Give the months that a column numbers or names, with NaN for any other word."""
    if cells.dtype.kind in "iuf":
        return as_numbers(cells)
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    labels = (spelling.folded(str(cell)).rstrip(".") for cell in distinct)
    return np.array([_MONTH_BY_LABEL.get(label, np.nan) for label in labels], np.float64)[codes]


def _first_texts(cells: pd.Series) -> list[str]:
    return [spelling.tidy(str(cell)) for cell in cells.iloc[:_TEXT_ROWS].dropna()]
