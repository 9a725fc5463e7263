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
# The hour, minute, second and time zone at the end of an origin.
_CLOCK = re.compile(
    r"(?:[t_]|,? +)(\d\d?)(?::?(\d\d?)(?::?(\d\d?(?:\.\d*)?))?)? ?(?:z|utc|gmt)? ?([-+][\d:]+)?$"
)
# The Julian days from AD 1 to 2400.
_JULIAN_DAYS = (1_721_000, 2_600_000)
# The start of 1970 as a Julian day, and as one of MATLAB's serial days.
_JULIAN_EPOCH = 2_440_587.5
_MATLAB_EPOCH = 719_529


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
    earliest, latest = _JULIAN_DAYS
    in_range = values.size > 0 and earliest < values.min() and values.max() < latest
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
    # MATLAB counts serial days, of which 1 January of the year 0 is the first.
    if re.match(r"0+-0+-0+\b|0+-jan-0000", text):
        return values.astype(np.float64) - _MATLAB_EPOCH, "1970-01-01"
    text = re.sub(r" ?\b(z|utc|gmt)$|(?<=\d)z$", "", text)
    date, clock = _split_clock(text)
    fields = _date_fields(date)
    if fields is None:
        raise ValueError(f"its origin {reference!r} is no date")
    year, month, day = fields
    return values, f"{year:04d}-{max(month, 1):02d}-{max(day, 1):02d}{clock}"


def _split_clock(origin: str) -> tuple[str, str]:
    """Give an origin's date as it is spelled, and its time of day as cftime reads it, or ""."""
    match = _CLOCK.search(origin)
    # The last number of a date such as "1992 10 8" is no hour.
    if not match or _date_fields(origin) is not None:
        return origin, ""
    hour, minute, second, zone = match.groups()
    clock = f" {int(hour):02d}:{int(minute or 0):02d}:{float(second or 0):09.6f}"
    if zone:
        clock += f" {_zone_offset(zone)}"
    return origin[: match.start()], clock


def _zone_offset(zone: str) -> str:
    """Write "-6", "+0530" or "+5:30" in the form "+05:30"."""
    hours, _, minutes = zone[1:].partition(":")
    if len(hours) > 2:
        minutes = hours[-2:]
        hours = hours[:-2]
    return f"{zone[0]}{int(hours):02d}:{int(minutes or 0):02d}"


def _date_fields(text: str) -> tuple[int, int, int] | None:
    """Read 1992-10-08, 19921008, 1992, "jan 1899", "8-Oct-1992" or 31-01-1950.

    Returns the year, the month and the day, or None if the text is no date.
    """
    if packed := re.fullmatch(r"(\d{4})(\d\d)(\d\d)?", text):
        return int(packed[1]), int(packed[2]), int(packed[3] or 1)
    without_ordinals = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text)
    fields = re.findall(r"(?:^-)?\d+|[a-z]+", without_ordinals)
    words = [field for field in fields if field.isalpha()]
    numbers = [field for field in fields if not field.isalpha()]
    if ":" in text or not numbers or len(fields) > 3:
        return None
    if len(words) > 1 or any(word not in MONTHS for word in words):
        return None
    year_is_last = len(numbers) > 1 and len(numbers[-1]) == 4 and len(numbers[0]) < 3
    year = int(numbers.pop(-1 if year_is_last else 0))
    given = [MONTHS[word] for word in words] + [int(number) for number in numbers]
    # A month or a day that is left out is the first.
    month, day = [*given, 1, 1][:2]
    if year_is_last and len(numbers) == 2 and month != day:
        if max(month, day) <= 12:
            raise ValueError(f"its origin {text!r} could be day-month or month-day")
        month, day = sorted([month, day])
    return year, month, day
