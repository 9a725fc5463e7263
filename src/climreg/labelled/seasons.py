"""Runs of months, and which rows make each year's run complete."""

import re
from collections.abc import Sequence

import numpy as np
import xarray as xr

from climreg.core.arrays import Integers
from climreg.errors import ClimregError, OptionError
from climreg.labelled.time import DAY, MONTH_NAMES, TimeAxis

Season = str | int | Sequence[int]

_INITIALS = 2 * "".join(name[0] for name in MONTH_NAMES)
_FULL_NAMES = (
    "january february march april may june july august september october november december"
)


def season_months(season: Season) -> list[int]:
    """Read "DJF", "Jun-Sep", "July", "annual", 7 or [12, 1, 2] as consecutive months."""
    months = _spelled(season) if isinstance(season, str) else np.ravel(season).tolist()
    known = 0 < len(months) <= 12 and all(month in range(1, 13) for month in months)
    if not known or (np.diff(months) % 12 != 1).any():
        raise OptionError(
            f"The season {season!r} is not one run of months. Write it as DJF, JJAS, Jun-Sep, Jul "
            "or annual."
        )
    return [int(month) for month in months]


def season_name(months: Sequence[int]) -> str:
    """Write a run of months."""
    if len(months) == 12:
        return (
            "annual"
            if months[0] == 1
            else f"{MONTH_NAMES[months[0] - 1]}-{MONTH_NAMES[months[-1] - 1]}"
        )
    return (
        MONTH_NAMES[months[0] - 1]
        if len(months) == 1
        else "".join(_INITIALS[m - 1] for m in months)
    )


def complete_seasons(axis: TimeAxis, months: Sequence[int], name: str) -> dict[int, Integers]:
    """Give the rows of each season that has all of them, by the year of its last month."""
    if axis.labels.dtype.kind in "iuf":
        raise ClimregError(f"{name} is {axis.frequency}, with no months to make seasons of.")
    if axis.unit == "month" and axis.stride > 1:
        raise ClimregError(
            f"{name} is {axis.frequency}, so its values may be seasons already. Start from monthly "
            "data, or pick one season's rows and label them by year."
        )
    dates = axis.dates
    year = dates.year + (dates.month > months[-1])
    inside = np.flatnonzero(np.isin(dates.month, months))
    inside = inside[np.argsort(axis.keys[inside], kind="stable")]
    years, starts = np.unique(year[inside], return_index=True)
    found = {
        int(each): rows
        for each, rows in zip(years, np.split(inside, starts[1:]), strict=False)
        if len(rows) >= _steps_needed(axis, months, int(each))
    }
    if not found:
        raise ClimregError(
            f"{name} ({axis.frequency}, {axis.span()}) has no complete {season_name(months)} "
            "season. Choose months that it has, or fill its gaps first."
        )
    return found


def _steps_needed(axis: TimeAxis, months: Sequence[int], year: int) -> int:
    if axis.unit in ("month", "year"):
        return len(months)
    calendar = axis.labels.calendar if isinstance(axis.labels, xr.CFTimeIndex) else "standard"
    start = f"{year - (months[0] > months[-1]):04d}-{months[0]:02d}-01"
    firsts = xr.date_range(
        start, periods=len(months) + 1, freq="MS", calendar=calendar, use_cftime=True
    )
    step = axis.stride * (DAY if axis.unit == "day" else 1)
    if axis.unit == "day" and axis.stride > 1:  # dekads and the like are of uneven length
        gaps = np.diff(np.sort(axis.dates.elapsed)).astype(np.float64)
        step = float(np.median(gaps[gaps < 1.5 * step]))
    return int((firsts[-1] - firsts[0]).total_seconds() // step)


def _spelled(season: str) -> list[int]:
    text = season.strip().lower()
    if text in ("annual", "ann", "year", "yearly"):
        return list(range(1, 13))
    ends = [_month(word) for word in re.split(r"\s*[-\u2013]\s*", text)]
    if len(ends) <= 2 and all(ends):
        return [(ends[0] + step - 1) % 12 + 1 for step in range((ends[-1] - ends[0]) % 12 + 1)]
    if "," in text:
        return [_month(word.strip()) for word in text.split(",")]
    starts = [first for first in range(12) if _INITIALS.startswith(text.upper(), first)]
    return [(starts[0] + step) % 12 + 1 for step in range(len(text))] if len(starts) == 1 else []


def _month(word: str) -> int:
    if word.isdecimal():
        return int(word) if int(word) <= 12 else 0
    names = enumerate(_FULL_NAMES.split(), 1)
    return next((month for month, name in names if len(word) > 2 and name.startswith(word)), 0)
