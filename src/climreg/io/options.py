"""What users can say about a file, to overrule what is inferred."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

import numpy as np

from climreg.errors import OptionError, check_choice
from climreg.io import spelling

# A column's name, or its number from 1.
Column = str | int

_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
# What a loose match leaves out of a name, in turn: nothing, its units in brackets, its group.
_OPTIONAL_PARTS = ("^$", r"\s*[(\[].*", "^.*/")


class ReadKeywords(TypedDict, total=False):
    """The options of `read` and `read_dataset`."""

    time: Column | Sequence[Column] | Literal[False] | None
    missing: str | float | Sequence[str | float] | None
    by: Column | None
    sheet: str | int | None
    lines: tuple[int, int | None] | None
    header: bool | None
    separator: str | None
    decimal: str | None
    dayfirst: bool | None
    first_year: int | None
    calendar: str | None
    time_units: str | None
    along: str | Sequence[str] | None
    chunks: Any


@dataclass(frozen=True)
class ReadOptions:
    """`ReadKeywords`, checked. `read_dataset` describes them."""

    time: Column | Sequence[Column] | Literal[False] | None = None
    missing: str | float | Sequence[str | float] | None = None
    by: Column | None = None
    sheet: str | int | None = None
    lines: tuple[int, int | None] | None = None
    header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    first_year: int | None = None
    calendar: str | None = None
    time_units: str | None = None
    along: str | Sequence[str] | None = None
    chunks: Any = None

    def __post_init__(self) -> None:
        if self.decimal is not None:
            check_choice("decimal", self.decimal, [".", ","])
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\n\r'):
            raise OptionError(f"separator={self.separator!r} is not one character, such as ';'.")
        if self.time is True or self.time in ([], ()):
            raise OptionError("time= takes a column, several columns, or False for none.")
        if self.lines is not None and not _is_line_range(self.lines):
            raise OptionError(f"lines={self.lines!r} is not a first and a last line, from 1.")

    @property
    def missing_words(self) -> list[str]:
        """The markers that were given, as text."""
        if self.missing is None:
            return []
        if isinstance(self.missing, str | float | int | np.number):
            return [str(self.missing).strip()]
        return [str(marker).strip() for marker in self.missing]

    @property
    def missing_numbers(self) -> list[float]:
        """The markers that were given and are numbers, with either decimal mark."""
        words = (word.replace(",", ".") for word in self.missing_words)
        return [float(word) for word in words if _PLAIN_NUMBER.fullmatch(word)]


def find_name(wanted: Column, names: Sequence[str], numbered: Mapping[int, str]) -> str | None:
    """Find the name that a user means, or give None.

    An exact match comes first, then a number in `numbered`. Otherwise one name alone must match,
    but for its case, its units or its group.
    """
    if wanted in names:
        return str(wanted)
    if str(wanted).isdecimal():
        return numbered.get(int(wanted))
    folded = spelling.folded(spelling.tidy(str(wanted)))
    for optional in _OPTIONAL_PARTS:
        matches = [name for name in names if spelling.folded(re.sub(optional, "", name)) == folded]
        if len(matches) == 1:
            return matches[0]
    return None


def _is_line_range(lines: object) -> bool:
    match lines:
        case (int(first), int() | None as last):
            return 1 <= first <= (last or first)
        case _:
            return False
