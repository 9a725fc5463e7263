"""What a numeric time coordinate counts, and from when, however its file spells that."""

import re
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from climreg.core.arrays import AnyArray
from climreg.labelled.time.dates import MONTHS

SINCE = re.compile(r"\s*([a-z_]+)\s+(?:since|after|from)\s+(.+?)\s*$", re.IGNORECASE)
ABSOLUTE = re.compile(r"\s*(day|month|year)s? as %Y", re.IGNORECASE)

_COUNT = r"(?:second|minute|hour|day|week|month|year)s?"
_SINCE_IN_WORDS = re.compile(rf"\b({_COUNT})\s+(?:since|after|from)\s+([^()]*\d{{4}}[^()]*)", re.I)
_ORIGIN_ATTRIBUTES = ("time_origin", "origin", "reference_time", "reference_date", "epoch")
_DESCRIPTIONS = ("long_name", "description", "comment", "standard_name")
_CLOCK = re.compile(
    r"(?:[t_]|,? +)(\d\d?)(?::?(\d\d?)(?::?(\d\d?(?:\.\d*)?))?)? ?(?:z|utc|gmt)? ?([-+][\d:]+)?$"
)
# From AD 1 to 2400.
_JULIAN_DAYS = (1_721_000, 2_600_000)
_JULIAN_EPOCH = 2_440_587.5


def declared_units(values: AnyArray, attrs: Mapping[Hashable, Any]) -> str | None:
    """Give "UNIT since ORIGIN" where other attributes than `units` hold the origin."""
    units = str(attrs.get("units", "")).strip()
    words = " ".join(str(attrs.get(key, "")) for key in ("units", *_DESCRIPTIONS))
    origin = next((attrs[key] for key in _ORIGIN_ATTRIBUTES if key in attrs), None)
    if origin is not None and re.fullmatch(_COUNT, units, re.IGNORECASE):
        return f"{units} since {origin}"
    for key in _DESCRIPTIONS:
        if stated := _SINCE_IN_WORDS.search(str(attrs.get(key, ""))):
            return f"{stated[1]} since {stated[2].strip(' .')}"
    if re.search(r"modified julian|\bmjd\b", words, re.IGNORECASE):
        return "days since 1858-11-17"
    in_range = values.size and _JULIAN_DAYS[0] < values.min() and values.max() < _JULIAN_DAYS[1]
    if in_range and re.search(r"julian|\bjd\b", words, re.IGNORECASE):
        return "days since JD 0"
    return None


def from_origin(values: AnyArray, reference: str) -> tuple[AnyArray, str]:
    """Write an origin as cftime reads it, with the counts from there.

    Raises
    ------
    ValueError
        If it is no date, or could be two.
    """
    text = reference.strip().lower()
    if text == "jd 0":
        return values.astype(np.float64) - _JULIAN_EPOCH, "1970-01-01"
    # MATLAB's serial days, of which 1 January of the year 0 is the first.
    if re.match(r"0+-0+-0+\b|0+-jan-0000", text):
        return values.astype(np.float64) - 719_529, "1970-01-01"
    text = re.sub(r" ?\b(z|utc|gmt)$|(?<=\d)z$", "", text)
    date, clock = text, ""
    found = _CLOCK.search(text)
    if found and _date_fields(text) is None:
        hour, minute, second, zone = found.groups()
        date = text[: found.start()]
        clock = f" {int(hour):02d}:{int(minute or 0):02d}:{float(second or 0):09.6f}"
        clock += f" {_offset(zone)}" if zone else ""
    fields = _date_fields(date)
    if fields is None:
        raise ValueError(f"its origin {reference!r} is no date")
    year, month, day = fields
    return values, f"{year:04d}-{max(month, 1):02d}-{max(day, 1):02d}{clock}"


def _offset(zone: str) -> str:
    hours, _, minutes = zone[1:].partition(":")
    if len(hours) > 2:
        hours, minutes = hours[:-2], hours[-2:]
    return f"{zone[0]}{int(hours):02d}:{int(minutes or 0):02d}"


def _date_fields(text: str) -> tuple[int, int, int] | None:
    """Read 1992-10-08, 19921008, 1992, "jan 1899", "8-Oct-1992" or 31-01-1950."""
    if packed := re.fullmatch(r"(\d{4})(\d\d)(\d\d)?", text):
        return int(packed[1]), int(packed[2]), int(packed[3] or 1)
    groups = re.findall(r"(?:^-)?\d+|[a-z]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text))
    names = [MONTHS.get(group) for group in groups if group.isalpha()]
    digits = [group for group in groups if not group.isalpha()]
    if ":" in text or not digits or len(groups) > 3 or len(names) > 1 or None in names:
        return None
    year_last = len(digits) > 1 and len(digits[-1]) == 4 and len(digits[0]) < 3
    year = int(digits.pop(-1 if year_last else 0))
    month, day, *_ = (*filter(None, names), *map(int, digits), 1, 1)
    if year_last and len(digits) == 2 and month != day:
        if max(month, day) <= 12:
            raise ValueError(f"its origin {text!r} could be day-month or month-day")
        month, day = sorted([month, day])
    return year, month, day
