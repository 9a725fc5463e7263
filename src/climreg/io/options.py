"""What users can say about a file, to overrule what is inferred."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from climreg.errors import OptionError, check_choice
from climreg.io.table import spelling

Column = str | int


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
    chunks: Any = None

    def __post_init__(self) -> None:
        if self.decimal is not None:
            check_choice("decimal", self.decimal, [".", ","])
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\n\r'):
            raise OptionError(f"separator={self.separator!r} is not one character, such as ';'.")
        if self.time is True or self.time in ([], ()):
            raise OptionError("time= takes a column, several columns, or False for none.")
        match self.lines:
            case None:
                pass
            case (int(first), int() | None as last) if 1 <= first <= (last or first):
                pass
            case _:
                raise OptionError(f"lines={self.lines!r} is not a first and a last line, from 1.")

    @property
    def missing_words(self) -> list[str]:
        """The markers that were given, as text."""
        given = [self.missing] if isinstance(self.missing, str | float | int) else self.missing
        return [str(each).strip() for each in (() if given is None else given)]

    @property
    def missing_numbers(self) -> list[float]:
        """Those that are numbers."""
        number = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
        words = (word.replace(",", ".") for word in self.missing_words)
        return [float(word) for word in words if number.fullmatch(word)]


def find_name(wanted: Column, names: Sequence[str], numbered: Mapping[int, str]) -> str | None:
    """Match a name exactly, else by number, else if one alone differs in case, units or group."""
    if wanted in names:
        return str(wanted)
    if str(wanted).isdecimal():
        return numbered.get(int(wanted))
    key = spelling.folded(spelling.tidy(str(wanted)))
    for ignored in ("^$", r"\s*[(\[].*", "^.*/"):
        alike = [name for name in names if spelling.folded(re.sub(ignored, "", name)) == key]
        if len(alike) == 1:
            return alike[0]
    return None
