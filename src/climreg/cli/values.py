"""The values of options, from text to what the library takes."""

import re
from collections.abc import Sequence
from typing import Any, Literal

import pandas as pd

from climreg.errors import OptionError

_REGIONS = {
    "nino12": "10S:0,90W:80W",
    "nino3": "5S:5N,150W:90W",
    "nino34": "5S:5N,170W:120W",
    "nino4": "5S:5N,160E:150W",
}
_DEGREES = r"([-+]?\d+\.?\d*)([{}]?)"
_BOX = re.compile("{0}:{0}(?:,{1}:{1})?".format(_DEGREES.format("NS"), _DEGREES.format("EW")))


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
    return {"tab": "\t", "\\t": "\t", "space": " "}.get(text.lower(), text)


def time_columns(text: str) -> list[str] | Literal[False]:
    """Read COLUMN[,COLUMN...] or "none"."""
    return False if text.lower() == "none" else text.split(",")


def markers(text: str) -> list[str]:
    """Read MARKER[,MARKER...] or "none"."""
    return [] if text.lower() == "none" else text.split(",")


def line_range(text: str) -> tuple[int, int | None]:
    """Read FIRST[:LAST]."""
    first, _, last = text.partition(":")
    return whole_number(first or "1"), whole_number(last) if last else None


def lags(pairs: Sequence[str]) -> dict[str, list[int]]:
    """Read each NAME=STEPS[,STEPS...]."""
    found: dict[str, list[int]] = {}
    for pair in pairs:
        match = re.fullmatch(r"(.+)=([-+]?\d+(?:,[-+]?\d+)*)", pair)
        if match is None:
            raise OptionError(f"--lag {pair} is not understood. Write NAME=STEPS, as in mei=4.")
        found.setdefault(match[1], []).extend(map(int, match[2].split(",")))
    return found


def lag_scan(text: str | None) -> int | Sequence[int] | None:
    """Read STEPS, FIRST:LAST or a list with commas."""
    if text is None or not re.search("[:,]", text):
        return None if text is None else whole_number(text)
    if "," in text:
        return [whole_number(each) for each in text.split(",")]
    first, _, last = text.partition(":")
    low, high = sorted([whole_number(first), whole_number(last)])
    return range(low, high + 1)


def times(text: str, step: str) -> Any:
    """Read TIME[,TIME...] or FIRST:LAST, for a fit with this time step."""
    ends = re.fullmatch(r"([-\d]+):([-\d]+)", text.strip())
    if step in ("yearly", "undated"):
        if ends:
            return range(whole_number(ends[1]), whole_number(ends[2]) + 1)
        return [whole_number(each) for each in text.split(",")]
    if not ends:
        words = [each.strip() for each in text.split(",")]
        return words if not all(map(str.isdecimal, words)) else [int(each) for each in words]
    frequencies = {"monthly": "M", "daily": "D", "hourly": "h"}
    try:
        first, last = pd.Period(ends[1]).start_time, pd.Period(ends[2]).end_time
        return pd.period_range(first, last, freq=frequencies[step])
    except (KeyError, ValueError):
        raise OptionError(
            f"--at {text} is no range of {step} times. List them with commas."
        ) from None


def season(text: str) -> tuple[str, str, int]:
    """Read MONTHS[+-YEARS][:sum] as the months, how they are reduced, and the year offset."""
    months, _, how = text.partition(":")
    match = re.fullmatch(r"(.*[A-Za-z])\(?([-+]\d+)\)?", months)
    return (match[1], how or "mean", int(match[2])) if match else (months, how or "mean", 0)


def region(text: str) -> dict[str, Any]:
    """Read SOUTH:NORTH[,WEST:EAST], with signs or compass letters, or a Nino region's name."""
    match = _BOX.fullmatch(
        _REGIONS.get(text.lower().replace(".", ""), text).upper().replace(" ", "")
    )
    if match is None:
        raise OptionError(
            f"--region {text} is not understood. Write SOUTH:NORTH,WEST:EAST, as in -5:5,190:240 "
            "or 5S:5N,170W:120W."
        )
    pairs = zip(match.groups()[::2], match.groups()[1::2], strict=True)
    edges = [float(value) * (-1 if side in ("S", "W") else 1) for value, side in pairs if value]
    return {"lat": (edges[0], edges[1]), "lon": (edges[2], edges[3]) if edges[2:] else None}
