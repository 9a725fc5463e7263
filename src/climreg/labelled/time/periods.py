"""Periods as users write them."""

import re

from climreg.errors import OptionError

Period = str | int | tuple[object, object] | list[object] | slice

_DATE = re.compile(r"(-?\d{1,7})(?:[-/](\d{1,2})(?:[-/](\d{1,2}))?)?(?:[ T][\d:.]+)?")


def period_ends(period: Period) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Read "1979:2010", "1979-06:", (1979, 2010) or 1998 as two (year, month, day), or less."""
    ends: list[object]
    if isinstance(period, slice):
        ends = [period.start, period.stop]
    elif isinstance(period, tuple | list):
        ends = list(period)
    else:
        text = re.sub(r"^(\d{4})\s*[-\u2013]\s*(\d{4})$", r"\1:\2", str(period).strip())
        ends = list(text.split(":")) if ":" in text else [text, text]
    dates = []
    for end in ends:
        match = _DATE.fullmatch(text := "" if end is None else str(end).strip())
        date = tuple(int(part) for part in match.groups() if part) if match else ()
        in_range = all(1 <= part <= most for part, most in zip(date[1:], (12, 31), strict=False))
        # Years before the common era may be long. 197901 is a mistyped month.
        if len(ends) != 2 or (text and not match) or not in_range or date[:1] > (9999,):
            raise OptionError(
                f"The period {period!r} is not understood. Write it as 1979:2010 or "
                "1979-06:2010-05; either end may be left out."
            )
        dates.append(date)
    first, last = dates
    if first and last and first[: len(last)] > last:
        raise OptionError(f"The period {period!r} ends before it starts. Swap its ends.")
    return first, last
