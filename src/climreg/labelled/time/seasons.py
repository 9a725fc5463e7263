"""Runs of months, as users name them."""

import re
from collections.abc import Sequence

import numpy as np

from climreg.errors import OptionError
from climreg.labelled.time.dates import ENGLISH_MONTHS, MONTH_NAMES

Season = str | int | Sequence[int] | Sequence[str]
# "season", "month", or some seasons by name.
Groups = str | Sequence[str]

# They run through two years, so that a season may cross New Year.
_INITIALS = 2 * "".join(name[0] for name in MONTH_NAMES)
_NO_MONTH = 0


def season_months(season: Season) -> list[int]:
    """Read "DJF", "Jun-Sep", "July", "annual", 7 or [12, 1, 2] as consecutive months."""
    months = _spelled(season) if isinstance(season, str) else np.ravel(season).tolist()
    are_months = 0 < len(months) <= 12 and all(month in range(1, 13) for month in months)
    if not are_months or (np.diff(months) % 12 != 1).any():
        raise OptionError(
            f"The season {season!r} is not one run of months. Write it as DJF, JJAS, Jun-Sep, Jul "
            "or annual."
        )
    return [int(month) for month in months]


def season_name(months: Sequence[int]) -> str:
    """Write a run of months as "Jul", "DJF", "annual" or, for another whole year, "Oct-Sep"."""
    names = [MONTH_NAMES[month - 1] for month in months]
    if len(months) == 1:
        return names[0]
    if len(months) != 12:
        return "".join(name[0] for name in names)
    if months[0] == 1:
        return "annual"
    return f"{names[0]}-{names[-1]}"


def _spelled(season: str) -> list[int]:
    """List the months that text names. The caller checks that they make a season."""
    text = season.strip().lower()
    if text in ("annual", "ann", "year", "yearly"):
        return _run_of_months(1, 12)
    ends = [_month(word) for word in re.split(r"\s*[-\u2013]\s*", text)]
    if len(ends) <= 2 and _NO_MONTH not in ends:
        return _run_of_months(ends[0], (ends[-1] - ends[0]) % 12 + 1)
    if "," in text:
        return [_month(word.strip()) for word in text.split(",")]
    starts = [month for month in range(1, 13) if _INITIALS.startswith(text.upper(), month - 1)]
    if len(starts) != 1:
        return []
    return _run_of_months(starts[0], len(text))


def _run_of_months(first: int, count: int) -> list[int]:
    return [(first - 1 + step) % 12 + 1 for step in range(count)]


def _month(word: str) -> int:
    """Read a month's number, or three or more letters of its name."""
    if word.isdecimal():
        return int(word) if int(word) <= 12 else _NO_MONTH
    for month, name in enumerate(ENGLISH_MONTHS.split(), 1):
        if len(word) > 2 and name.startswith(word):
            return month
    return _NO_MONTH


def several_seasons(seasons: object) -> dict[str, list[int]] | None:
    """Read a list of names, such as ["DJF", "JJA"], as each season's months. Else give None."""
    names = list(seasons) if isinstance(seasons, list | tuple | np.ndarray) else []
    if not names or not all(isinstance(name, str) for name in names):
        return None
    runs = [season_months(str(name)) for name in names]
    return {season_name(months): months for months in runs}
