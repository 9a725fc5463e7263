"""Periods as users write them."""

import re

from climreg.errors import OptionError

Period = str | int | tuple[object, object] | list[object] | slice

_DATE = re.compile(r"(-?\d{1,7})(?:[-/](\d{1,2})(?:[-/](\d{1,2}))?)?(?:[ T][\d:.]+)?")


def period_ends(period: Period) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Read "1979:2010", "1979-06:", (1979, 2010) or 1998 as a first and a last date.

    Each is (year, month, day), or as much of that as was given. An open end is ().
    """
    ends = _split(period)
    if len(ends) != 2:
        raise _not_understood(period)
    first = _date_fields(ends[0])
    last = _date_fields(ends[1])
    if first is None or last is None:
        raise _not_understood(period)
    if first and last and first[: len(last)] > last:
        raise OptionError(f"The period {period!r} ends before it starts. Swap its ends.")
    return first, last


def _split(period: Period) -> list[object]:
    if isinstance(period, slice):
        return [period.start, period.stop]
    if isinstance(period, tuple | list):
        return list(period)
    # A dash between two years means the same as a colon.
    text = re.sub(r"^(\d{4})\s*[-\u2013]\s*(\d{4})$", r"\1:\2", str(period).strip())
    if ":" in text:
        return list(text.split(":"))
    return [text, text]


def _date_fields(end: object) -> tuple[int, ...] | None:
    """Read one end of a period. Give () if it is left open, and None if it is no date."""
    text = "" if end is None else str(end).strip()
    if not text:
        return ()
    match = _DATE.fullmatch(text)
    if not match:
        return None
    year, *month_and_day = [int(field) for field in match.groups() if field]
    # Years before the common era may be long. 197901 is a mistyped month.
    if year > 9999:
        return None
    if not all(1 <= field <= most for field, most in zip(month_and_day, (12, 31), strict=False)):
        return None
    return (year, *month_and_day)


def _not_understood(period: Period) -> OptionError:
    return OptionError(
        f"The period {period!r} is not understood. Write it as 1979:2010 or "
        "1979-06:2010-05; either end may be left out."
    )
