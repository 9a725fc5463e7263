"""How numbers, dates, months, units and missing values are spelled in a cell."""

import re
import unicodedata

import numpy as np
import pandas as pd

from climreg.core.arrays import AnyArray
from climreg.labelled.time.dates import MONTH_NAMES, MONTHS


def _month_name(month: int) -> str:
    """Name a month from 1, where 0 is the December before and 13 the January after."""
    return MONTH_NAMES[(month - 1) % 12].lower()


def _initials(*months: int) -> str:
    return "".join(_month_name(month)[0] for month in months)


# A run of three months, such as "djf", is dated by its middle one.
SEASONS = {_initials(month - 1, month, month + 1): month for month in range(1, 13)}
# A run of two, spelled "dj" or "decjan", is dated by its last.
MONTH_PAIRS = [
    {_initials(month - 1, month): month for month in range(1, 13)},
    {_month_name(month - 1) + _month_name(month): month for month in range(1, 13)},
]

# Group 1 is the mark. A spreadsheet's error, such as #N/A or #DIV/0!, starts no comment.
COMMENT = re.compile(r"[ \t]*\"?(#(?![A-Z/0]+[!?A])|%|//|!|```)")
# A line of dashes, or the line of field widths in the US Geological Survey's files.
RULE = re.compile(r"(?=.*[-=_]{3})[-=_*+|:~\s]*|(\d+[sdn]\t)+\d+[sdn]")
MISSING = re.compile(
    r"[-*_.?/x\u2013\u2014]*|n\.?/?a\.?|n\.?d\.?|k\.?a\.?|[-+]?nan|nat|null|none|nil|m|mm"
    r"|miss(ing)?|no ?data|#[a-z/0]+[!?]?",
    re.IGNORECASE,
)
# What may follow a number: a flag, as in "1.5*", "1.5 E" or "1.5 (e)"; or its units.
FLAG = r"(?:\s?[*#\u2020\u2021?]+|\s?[A-JL-Za-jl-z]|\s?\([A-Za-z]\))"
UNIT_SUFFIX = r"%|°\s?[CF]?|mm|hPa"
_NUMBER = r"[-+]?(?:\d{1,3}(?:[ ',.]\d{3})+(?:[.,]\d*)?|\d+[.,]?\d*|[.,]\d+)(?:[eEdD][-+]?\d+)?"
_NUMERIC = re.compile(rf"\(?{_NUMBER}\)?-?(?:{FLAG}|\s?(?:{UNIT_SUFFIX}))?")

CLOCK = (
    r"(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?\s?(?P<half_day>[ap]m)?"
    r"\s?(?:z|utc|gmt|[-+]\d\d:?\d\d)?"
)
_MONTH = "|".join([*MONTHS, *SEASONS])
_DATE_PART = rf"(?:\d{{1,4}}(?:st|nd|rd|th)?|{_MONTH})"
_DATE_FORMS = (
    rf"{_DATE_PART}[-/., ]+{_DATE_PART}[-/., ]+{_DATE_PART}\.?",  # 31.01.1990, 31 jan 1990
    r"\d{4}[-/m]\d\d?",  # 1990-01, 1990m01
    r"\d\d?[-/]\d{4}",  # 01/1990
    r"\d{4}[- ]?q[1-4]",  # 1990-q1
    rf"(?:{_MONTH})[-/., ]*\d{{2,4}}",  # jan 1990
    rf"\d{{4}}[-/ ]?(?:{_MONTH})",  # 1990 jan
    rf"\d\d?(?:{_MONTH})\d{{4}}",  # 31jan1990
    r"\d{8}(?=[t ])",  # 19900131, if a time of day follows
)
_DATE = re.compile(rf"(?:{'|'.join(_DATE_FORMS)})(?:[t ,_]+(?:{CLOCK}|\d\d))?")
_LONGEST_DATE = 39
_UNITS = re.compile(
    r"(?:(?:10\^?-?\d+ ?)?(?:°\s?[CFKNE]?|deg(?:rees?)?[ _.]?[A-Za-z]*|celsius|kelvin|[CFK%1]"
    r"|[kcm]?m|[hk]?Pa|mb(?:ar)?|in(?:ch(?:es)?)?|ft|s|h|hrs?|hours?|d|days?|mon|months?|yr|years?"
    r"|pp[mbt]v?|[kM]?W|[MZ]?J|kg|g|Gt|Sv|DU|kts?|knots|mph|sfu|psu|gpm|oktas?|million|sq)"
    r"(?:\^?-?\d)?(?:[ /*.]|$)){1,6}"
)


def tidy(cell: str) -> str:
    """Undo typography: full-width digits, no-break spaces and the true minus sign."""
    if not cell.isascii():
        # The ordinal sign is typed for degrees, and would be normalised to the letter o.
        cell = unicodedata.normalize("NFKC", cell.replace("º", "°"))
        cell = cell.replace("\N{MINUS SIGN}", "-")
        cell = re.sub(r"^\s*\N{EN DASH}(?=[\d.,])", "-", cell)
        cell = cell.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
        cell = cell.strip("\N{BYTE ORDER MARK}\N{ZERO WIDTH SPACE}")
    return cell.strip()


def folded(text: str) -> str:
    """Drop case, accents and spare spaces, for comparing names."""
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", text)
        text = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
    return " ".join(text.casefold().split())


def words_of(cells: pd.Series) -> AnyArray:
    """Give a column as tidy text, with NaN where it is empty."""
    codes, distinct = pd.factorize(cells)
    words = [f"{cell:.15g}" if isinstance(cell, float) else tidy(str(cell)) for cell in distinct]
    # An empty cell has the code -1, which picks the last entry.
    return np.array([*words, np.nan], object)[codes]


def is_number(cell: str) -> bool:
    """Tell whether a tidy cell is a number in any spelling, perhaps flagged."""
    return bool(_NUMERIC.fullmatch(cell))


def is_date(cell: str) -> bool:
    """Tell whether a tidy cell is a date that could not be a plain number."""
    if len(cell) > _LONGEST_DATE:
        return False
    return bool(_DATE.fullmatch(folded(cell))) and not is_number(cell)


def is_value(cell: str) -> bool:
    """Tell whether a tidy cell is a number or a date."""
    return is_number(cell) or is_date(cell)


def is_text(cell: str) -> bool:
    """Tell whether a tidy cell is neither a value nor a sign that one is missing."""
    return not (is_value(cell) or MISSING.fullmatch(cell))


def is_trace(cell: str) -> bool:
    """Tell whether a tidy cell stands for too little rain or snow to measure."""
    return cell.lower() in ("t", "tr", "tr.", "trace")


def is_padded(cell: str) -> bool:
    """Tell whether digits are a code, such as the station number 01001."""
    return bool(re.fullmatch(r"0\d{3,}", cell))


def as_units(text: str) -> str:
    """Give text that spells units, such as "(deg C)", as UDUNITS writes them; else ""."""
    text = tidy(text).strip("()[] ")
    if not _UNITS.fullmatch(text):
        return ""
    return re.sub(r"(?:°|deg(?:rees?)?)[ _.]?(C|F)(?:elsius|ahrenheit)?\b", r"deg\1", text)


def split_units(name: str) -> tuple[str, str]:
    """Split "Anomaly (deg C)" into "Anomaly" and "degC". Other brackets are part of the name."""
    match = re.fullmatch(r"(?P<quantity>.*\S)\s*(?P<bracket>[(\[][^(\[]*[)\]])", name)
    if match is None:
        return name, ""
    units = as_units(match["bracket"])
    if not units:
        return name, ""
    return match["quantity"], units
