"""The values of options, from text to what the library takes."""

import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from climreg.design.terms import check_lag_count
from climreg.errors import OptionError
from climreg.labelled.time.seasons import season_months

_NAMED_REGIONS = {
    "nino12": "10S:0,90W:80W",
    "nino3": "5S:5N,150W:90W",
    "nino34": "5S:5N,170W:120W",
    "nino4": "5S:5N,160E:150W",
}
_LATITUDE = r"([-+]?\d+\.?\d*[NS]?)"
_LONGITUDE = r"([-+]?\d+\.?\d*[EW]?)"
_BOX = re.compile(f"{_LATITUDE}:{_LATITUDE}(?:,{_LONGITUDE}:{_LONGITUDE})?")

_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}
# The time steps in which a range of dates can be counted, and pandas' name for each.
_PANDAS_FREQUENCIES = {"monthly": "M", "daily": "D", "hourly": "h"}


class SeasonChoice(NamedTuple):
    """What --season asks for. A `year_offset` of -1 takes the season of the year before y's."""

    months: str | list[str]
    how: str
    year_offset: int


class Box(NamedTuple):
    """The edges of a region, in degrees north and east. A `lon` of None goes round the globe."""

    lat: tuple[float, float]
    lon: tuple[float, float] | None


def whole_number(text: str) -> int:
    """Read an integer."""
    if not re.fullmatch(r"[-+]?\d+", text.strip()):
        raise OptionError(f"{text!r} is not a whole number.")
    return int(text)


def yes_or_no(text: str) -> bool:
    """Read the value of --header."""
    if text.lower() not in ("yes", "no"):
        raise OptionError(f"--header {text} is not understood. Write yes or no.")
    return text.lower() == "yes"


def separator(text: str) -> str:
    """Read a character, or the name of one that is hard to type."""
    return _NAMED_SEPARATORS.get(text.lower(), text)


def time_columns(text: str) -> list[str] | Literal[False]:
    """Read COLUMN[,COLUMN...] or "none"."""
    return False if text.lower() == "none" else text.split(",")


def markers(text: str) -> list[str]:
    """Read MARKER[,MARKER...] or "none"."""
    return [] if text.lower() == "none" else text.split(",")


def line_range(text: str) -> tuple[int, int | None]:
    """Read FIRST[:LAST]. Without a last line, the table runs to the end of the file."""
    first, _, last = text.partition(":")
    first_line = whole_number(first or "1")
    if not last:
        return first_line, None
    return first_line, whole_number(last)


def lags(pairs: Sequence[str]) -> dict[str, list[int]]:
    """Read each NAME=STEPS[,STEPS...] or NAME=FIRST:LAST, and gather the steps by name."""
    steps_by_name: dict[str, list[int]] = {}
    for pair in pairs:
        match = re.fullmatch(r"(.+)=([-+]?\d+(?::[-+]?\d+|(?:,[-+]?\d+)*))", pair)
        if match is None:
            raise OptionError(f"--lag {pair} is not understood. Write NAME=STEPS, as in mei=4.")
        name, written = match.groups()
        steps = lag_scan(written)
        check_lag_count(steps)
        steps_by_name.setdefault(name, []).extend(np.ravel(steps).tolist())  # type: ignore[arg-type]
    return steps_by_name


def lag_scan(text: str | None) -> int | Sequence[int] | None:
    """Read STEPS, FIRST:LAST or a list with commas."""
    if text is None:
        return None
    if "," in text:
        return _whole_numbers(text)
    if ":" not in text:
        return whole_number(text)
    first, _, last = text.partition(":")
    low, high = sorted([whole_number(first), whole_number(last)])
    return range(low, high + 1)


def times(text: str, step: str) -> Any:
    """Read TIME[,TIME...] or FIRST:LAST, for a fit with this time step."""
    is_numbered = step in ("yearly", "undated")
    ends = re.fullmatch(r"([-\d]+):([-\d]+)", text.strip())
    if ends is None:
        words = [word.strip() for word in text.split(",")]
        if is_numbered or all(word.isdecimal() for word in words):
            return _whole_numbers(text)
        return words
    first, last = ends.groups()
    if is_numbered:
        return range(whole_number(first), whole_number(last) + 1)
    try:
        start = pd.Period(first).start_time
        end = pd.Period(last).end_time
        return pd.period_range(start, end, freq=_PANDAS_FREQUENCIES[step])
    except (KeyError, ValueError):
        raise OptionError(
            f"--at {text} is no range of {step} times. List them with commas."
        ) from None


def season(text: str) -> SeasonChoice:
    """Read MONTHS[+-YEARS][:sum], as in DJF, JJAS:sum, OND-1 or OND(-1)."""
    months, _, how = text.partition(":")
    year_offset = 0
    # An offset follows a letter, so 6-9 is June to September.
    if match := re.fullmatch(r"(?P<months>.*[A-Za-z])\(?(?P<offset>[-+]\d+)\)?", months):
        months = match["months"]
        year_offset = int(match["offset"])
    return SeasonChoice(months=_one_or_several(months), how=how or "mean", year_offset=year_offset)


def _one_or_several(text: str) -> str | list[str]:
    """Tell the months of one season, as in Jun,Jul,Aug, from several seasons, as in DJF,JJA."""
    try:
        season_months(text)
    except OptionError:
        if "," in text and not any(character.isdecimal() for character in text):
            return names(text)
    return text


def threshold(text: str | None) -> float | str | None:
    """Read a number. Anything else, such as a percentile, stays text."""
    if text is None:
        return None
    try:
        return float(text)
    except ValueError:
        return text


def numbers(text: str, option: str) -> list[float]:
    """Read NUMBER[,NUMBER...]."""
    try:
        return [float(word) for word in text.split(",")]
    except ValueError:
        raise OptionError(f"{option} {text} is not a number, or several with commas.") from None


def group(text: str) -> str | list[str]:
    """Read "season", "month" or SEASON[,SEASON...]."""
    return text if text in ("season", "month") else names(text)


def names(text: str) -> list[str]:
    """Read NAME[,NAME...]."""
    return [name.strip() for name in text.split(",")]


def pairs(texts: Sequence[str], option: str) -> dict[str, str]:
    """Read each NAME=VALUE of an option."""
    for text in texts:
        if "=" not in text:
            raise OptionError(f"{option} {text} is not understood. Write NAME=VALUE.")
    return dict(text.split("=", 1) for text in texts)


def region(text: str) -> Box:
    """Read SOUTH:NORTH[,WEST:EAST], with signs or compass letters, or a Nino region's name."""
    edges = _NAMED_REGIONS.get(text.lower().replace(".", ""), text)
    match = _BOX.fullmatch(edges.upper().replace(" ", ""))
    if match is None:
        raise OptionError(
            f"--region {text} is not understood. Write SOUTH:NORTH,WEST:EAST, as in -5:5,190:240 "
            "or 5S:5N,170W:120W."
        )
    south, north, west, east = match.groups()
    lat = (_degrees(south), _degrees(north))
    if west is None:
        return Box(lat=lat, lon=None)
    return Box(lat=lat, lon=(_degrees(west), _degrees(east)))


def _whole_numbers(text: str) -> list[int]:
    """Read integers with commas between them."""
    return [whole_number(word) for word in text.split(",")]


def _degrees(edge: str) -> float:
    """Read an edge such as -5, 5S or 170W as degrees north or east."""
    degrees = float(edge.rstrip("NSEW"))
    return -degrees if edge.endswith(("S", "W")) else degrees


def lead(text: str) -> float | tuple[float, ...]:
    """Read a forecast's lead, or a first and a last such as 14.5:20.5."""
    try:
        ends = tuple(float(end) for end in text.split(":"))
    except ValueError:
        raise OptionError(
            f"--lead {text} is not understood. Write a number, or FIRST:LAST as in 14.5:20.5."
        ) from None
    return ends[0] if len(ends) == 1 else ends
