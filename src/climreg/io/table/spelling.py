"""How numbers, dates, months and missing values are spelled in a cell."""

import re
import unicodedata

from climreg.labelled.time.dates import MONTH_NAMES, MONTHS

_INITIALS = 2 * "".join(name[0] for name in MONTH_NAMES).lower()
# A run of three months is dated by its middle one, and a run of two by its last.
SEASONS = {_INITIALS[first : first + 3]: (first + 1) % 12 + 1 for first in range(12)}
PAIRS = [
    {_INITIALS[month + 10 : month + 12]: month for month in range(1, 13)},
    {(MONTH_NAMES[m - 2] + MONTH_NAMES[m - 1]).lower(): m for m in range(1, 13)},
]

COMMENT = re.compile(r"[ \t]*\"?(#(?![A-Z/0]+[!?A])|%|//|!|```)")
# A line of dashes, or the line of field widths in the US Geological Survey's files.
RULE = re.compile(r"(?=.*[-=_]{3})[-=_*+|:~\s]*|(\d+[sdn]\t)+\d+[sdn]")
MISSING = re.compile(
    r"[-*_.?/x\u2013\u2014]*|n\.?/?a\.?|n\.?d\.?|k\.?a\.?|[-+]?nan|nat|null|none|nil|m|mm"
    r"|miss(ing)?|no ?data|#[a-z/0]+[!?]?",
    re.IGNORECASE,
)
FLAG = r"(?:\s?[*#\u2020\u2021?]+|\s?[A-JL-Za-jl-z]|\s?\([A-Za-z]\))"
_NUMBER = r"[-+]?(?:\d{1,3}(?:[ ',.]\d{3})+(?:[.,]\d*)?|\d+[.,]?\d*|[.,]\d+)(?:[eEdD][-+]?\d+)?"
_NUMERIC = re.compile(rf"\(?{_NUMBER}\)?-?(?:{FLAG}|\s?(?:%|°\s?[CF]?|mm|hPa))?")
CLOCK = r"(\d{1,2}):(\d\d)(?::(\d\d)(?:\.\d+)?)?\s?([ap]m)?\s?(?:z|utc|gmt|[-+]\d\d:?\d\d)?"
_NAME = "|".join([*MONTHS, *SEASONS])
_PART = rf"(?:\d{{1,4}}(?:st|nd|rd|th)?|{_NAME})"
_DATE = re.compile(
    rf"(?:{_PART}[-/., ]+{_PART}[-/., ]+{_PART}\.?|\d{{4}}[-/m]\d\d?|\d\d?/\d{{4}}|\d\d?-\d{{4}}"
    rf"|\d{{4}}[- ]?q[1-4]|(?:{_NAME})[-/., ]*\d{{2,4}}|\d{{4}}[-/ ]?(?:{_NAME})"
    rf"|\d\d?(?:{_NAME})\d{{4}}|\d{{8}}(?=[t ]))(?:[t ,_]+(?:{CLOCK}|\d\d))?"
)
_UNITS = re.compile(
    r"(?:(?:10\^?-?\d+ ?)?(?:°\s?[CFKNE]?|deg(?:rees?)?[ _.]?[A-Za-z]*|celsius|kelvin|[CFK%1]"
    r"|[kcm]?m|[hk]?Pa|mb(?:ar)?|in(?:ch(?:es)?)?|ft|s|h|hrs?|hours?|d|days?|mon|months?|yr|years?"
    r"|pp[mbt]v?|[kM]?W|[MZ]?J|kg|g|Gt|Sv|DU|kts?|knots|mph|sfu|psu|gpm|oktas?|million|sq)"
    r"(?:\^?-?\d)?(?:[ /*.]|$)){1,6}"
)


def tidy(cell: str) -> str:
    """Undo typography: full-width digits, no-break spaces and the true minus sign."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell.replace("º", "°")).replace("\u2212", "-")
        cell = (
            re.sub(r"^\s*\u2013(?=[\d.,])", "-", cell).replace("\u2019", "'").strip("\ufeff\u200b")
        )
    return cell.strip()


def folded(text: str) -> str:
    """Drop case, accents and spare spaces, for comparing names."""
    if not text.isascii():
        text = "".join(
            c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)
        )
    return " ".join(text.casefold().split())


def is_number(cell: str) -> bool:
    """Tell whether a tidy cell is a number in any spelling, perhaps flagged."""
    return bool(_NUMERIC.fullmatch(cell))


def is_date(cell: str) -> bool:
    """Tell whether a tidy cell is a date that could not be a plain number."""
    return len(cell) < 40 and bool(_DATE.fullmatch(folded(cell))) and not is_number(cell)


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
    match = re.fullmatch(r"(.*\S)\s*([(\[][^(\[]*[)\]])", name)
    return (match[1], units) if match and (units := as_units(match[2])) else (name, "")
