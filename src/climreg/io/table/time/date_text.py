"""Dates and times of day that are spelled out, cut into their numbers."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from climreg.io import spelling
from climreg.labelled.time.dates import MONTHS

_CLOCK_AT_END = re.compile(rf"(?:^|[t ,_]+){spelling.CLOCK}$")
_TOKEN = re.compile(r"\d+|[a-z]+")
_NAMED_MONTHS = MONTHS | spelling.SEASONS
# The letters of "1st", "1990m01" and "19900131t06", which say nothing.
_FILLERS = {"st", "nd", "rd", "th", "m", "t"}
_SECONDS_IN_CLOCK_PARTS = (3600, 60, 1)


class DateParts(NamedTuple):
    """The numbers in a date. Each is a scalar for one cell, or a (row,) array for a column.

    Attributes
    ----------
    seconds
        Since midnight.
    may_swap
        Whether the spelling, such as 01/02/2001, would also allow the day first. `month` is then
        the first number, and `day` the second.
    is_short_year
        Whether the year has only two digits.
    """

    year: Any
    month: Any
    day: Any
    seconds: Any
    may_swap: Any
    is_short_year: Any


def seconds_of_clock(text: str) -> float:
    """Give the seconds since midnight of a folded text such as "6:30 pm"; or else NaN."""
    clock = _CLOCK_AT_END.fullmatch(text)
    return np.nan if clock is None else _seconds(clock)


def parts_of_cell(text: str) -> DateParts | None:
    """Cut one folded date, in any spelling. Give None if it is no date."""
    seconds = 0.0
    if clock := _CLOCK_AT_END.search(text):
        text = text[: clock.start()]
        seconds = _seconds(clock)
    tokens = [token for token in _TOKEN.findall(text) if token not in _FILLERS]
    if tokens and len(tokens[0]) == 8 and tokens[0].isdigit():  # YYYYMMDD
        packed = tokens[0]
        tokens[:1] = [packed[:4], packed[4:6], packed[6:]]
    if len(tokens) == 4 and tokens[3].isdigit():  # A bare hour follows the date.
        seconds = 3600.0 * int(tokens.pop())
    if len(tokens) == 3 and tokens[1] == "q":
        if not tokens[2].isdigit():
            return None
        middle_month = 3 * int(tokens[2]) - 1
        tokens = [tokens[0], str(middle_month)]

    words = [token for token in tokens if not token.isdigit()]
    numbers = [token for token in tokens if token.isdigit()]
    if len(tokens) not in (2, 3) or len(words) > 1 or max(map(len, numbers)) > 4:
        return None
    if words and words[0] not in _NAMED_MONTHS:
        return None
    is_year_first = len(numbers[0]) > 2
    year = numbers.pop(0 if is_year_first else -1)
    month_and_day = [_NAMED_MONTHS[word] for word in words] + [int(number) for number in numbers]
    if len(month_and_day) == 1:
        month_and_day.append(1)
    month, day = month_and_day
    may_swap = len(numbers) == 2 and not is_year_first
    if may_swap and "." in text:  # With dots, the day always comes first.
        month, day = day, month
        may_swap = False
    return DateParts(int(year), month, day, seconds, may_swap, is_short_year=len(year) < 3)


def parts_of_uniform_column(cells: pd.Series) -> DateParts | None:
    """Do as `parts_of_cell`, but all at once, if every cell is like 31/12/2001 06:00.

    Give None for any other column.
    """
    first_cell = str(cells.iloc[0])
    if not re.fullmatch(r"\d\d?([-/.])\d\d?\1\d{4}( \d\d?(:\d\d){1,2})?", first_cell):
        return None
    marks = re.sub(r"\d", "", first_cell)
    text = "\n".join(cells.astype(str).to_numpy()).encode()
    if text.translate(None, delete=b"0123456789") != "\n".join([marks] * len(cells)).encode():
        return None
    spaced = text.translate(bytes.maketrans(b"-/.:", b"    "))
    numbers = np.fromstring(spaced, np.int64, sep=" ")
    if len(numbers) != len(cells) * (len(marks) + 1):
        return None

    month, day, year, *clock = numbers.reshape(len(cells), -1).T
    seconds = sum(
        length * part for length, part in zip(_SECONDS_IN_CLOCK_PARTS, clock, strict=False)
    )
    is_dotted = "." in marks
    if is_dotted:
        month, day = day, month
    parts = DateParts(year, month, day, seconds, may_swap=not is_dotted, is_short_year=year < 100)
    return DateParts(*np.array(np.broadcast_arrays(*parts), np.float64))


def _seconds(clock: re.Match[str]) -> float:
    hour = int(clock["hour"])
    if clock["half_day"] == "am":
        hour = hour % 12
    elif clock["half_day"] == "pm":
        hour = hour % 12 + 12
    return 3600 * hour + 60 * int(clock["minute"]) + int(clock["second"] or 0)
