"""Runs of months, as users name them."""

import re
from collections.abc import Sequence

import numpy as np

from climreg.errors import OptionError
from climreg.labelled.time.dates import MONTH_NAMES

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
