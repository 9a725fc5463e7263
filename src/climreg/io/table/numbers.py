"""A column's cells as numbers, with whatever stands for a missing value blanked."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from climreg.core.arrays import Floats
from climreg.io import spelling

# Spellings that only one decimal mark explains. "1,234" and "1.234" could be either.
_PROOF_OF_MARK = {
    ",": re.compile(
        r"[-+]?(?:\d*,(?:\d\d?|\d{4,})|0?,\d+|\d{4,},\d+|[\d.' ]+[.' ]\d{3},\d+)(?!\d|[.,])"
    ),
    ".": re.compile(
        r"[-+]?(?:\d*\.(?:\d\d?|\d{4,})|0?\.\d+|\d{4,}\.\d+|[\d,' ]+[,' ]\d{3}\.\d+)(?!\d|[.,])"
    ),
}
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_WITH_UNITS = re.compile(rf"(?P<number>.*?[\d.])\s?(?P<units>{spelling.UNIT_SUFFIX})")
_WITH_FLAG = re.compile(rf"(?P<number>.*?[\d.]){spelling.FLAG}")
_AMOUNT_NAME = re.compile(r"rain|prec|prcp|snow|ppt|pcp|\bmm\b", re.IGNORECASE)
# A column with more words than this for each number is no measurement with a few bad cells.
_MOST_WORDS_PER_NUMBER = 4
# Values from here down may be markers of missing values, which are only found later.
_HIGHEST_MARKER = -9


class BadCell(NamedTuple):
    """A cell that is not a number: its row, and the words that say what is wrong."""

    row: int
    problem: str


@dataclass
class Parsed:
    """A column as numbers.

    Attributes
    ----------
    values : (row,)
        NaN where a value is missing.
    bad_cell
        The first cell that is not a number, if any is not.
    n_flagged, n_traces
        How many cells are like "1.5*", and like "T".
    units
        Those that follow the numbers in their cells, if any do.
    markers
        The words that stood for missing values.
    """

    values: Floats
    bad_cell: BadCell | None = None
    n_flagged: int = 0
    n_traces: int = 0
    units: str = ""
    markers: list[str] = field(default_factory=list)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Give the decimal mark that most cells prove, if any does. The point wins a tie."""
    numbers = [cell for cell in cells if spelling.is_number(cell)]
    votes = {
        mark: sum(bool(proof.match(number)) for number in numbers)
        for mark, proof in _PROOF_OF_MARK.items()
    }
    if votes[","] > votes["."]:
        return ","
    return "." if votes["."] else None


def parse_numbers(
    cells: pd.Series, decimal: str | None, missing: Sequence[str], *, is_one_of_many: bool
) -> Parsed | None:
    """Read a column of text. Give None if it is mostly words, and so not a measurement.

    Each distinct spelling is read once. `missing` holds the user's markers. A column that
    `is_one_of_many` holds one month or day, and says little of the quantity.
    """
    codes, distinct = pd.factorize(cells)
    texts = [spelling.tidy(str(cell)) for cell in distinct]
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    is_gap = np.array([_marks_a_gap(text, missing) for text in texts], bool)
    is_number = np.array([spelling.is_number(text) for text in texts], bool) & ~is_gap
    is_trace = np.array([spelling.is_trace(text) for text in texts], bool) & ~is_gap
    is_trace &= is_number.any()
    is_word = ~(is_number | is_gap | is_trace)
    number_texts = np.compress(is_number, texts).tolist()
    is_mostly_words = counts[is_word].sum() > _MOST_WORDS_PER_NUMBER * counts[is_number].sum()
    if is_mostly_words or _are_labels(number_texts):
        return None
    decimal = decimal or _mark_of_column(number_texts)

    # An empty cell has the code -1, which picks the spare NaN at the end.
    value_by_code = np.full(len(texts) + 1, np.nan)
    bad_cell = None
    n_flagged = 0
    units = ""
    for code in np.flatnonzero(is_number | is_word):
        text = texts[code]
        if with_units := _WITH_UNITS.fullmatch(text):
            text = with_units["number"]
            units = spelling.as_units(with_units["units"])
        elif with_flag := _WITH_FLAG.fullmatch(text):
            text = with_flag["number"]
            n_flagged += int(counts[code])
        try:
            value_by_code[code] = _number(text, decimal)
        except ValueError as error:
            if bad_cell is None:
                bad_cell = BadCell(int(np.argmax(codes == code)), str(error))

    trace_codes = np.flatnonzero(is_trace)
    if bad_cell is None and len(trace_codes):
        is_named_amount = bool(_AMOUNT_NAME.search(str(cells.name)))
        if not _may_have_traces(value_by_code, needs_zeros=not (is_one_of_many or is_named_amount)):
            row = int(np.argmax(np.isin(codes, trace_codes)))
            bad_cell = BadCell(row, _not_a_number(texts[codes[row]]))
    value_by_code[trace_codes] = 0
    return Parsed(
        value_by_code[codes],
        bad_cell,
        n_flagged=n_flagged,
        n_traces=int(counts[is_trace].sum()),
        units=units,
        markers=[text for text, gap in zip(texts, is_gap, strict=True) if gap and text],
    )


def _marks_a_gap(text: str, missing: Sequence[str]) -> bool:
    return text in missing or bool(spelling.MISSING.fullmatch(text))


def _are_labels(numbers: list[str]) -> bool:
    """Tell whether every number ends in a letter, as "24N" does. Flags would be on only some."""
    return bool(numbers) and all(re.search(r"\d[A-Za-z]$", number) for number in numbers)


def _may_have_traces(values: Floats, *, needs_zeros: bool) -> bool:
    """Tell whether values could be of an amount, which is never negative. Only that has traces."""
    measured = values[values > _HIGHEST_MARKER]
    if (measured < 0).any():
        return False
    return not needs_zeros or 0 in measured


def _mark_of_column(numbers: list[str]) -> str | None:
    """Give the mark that a column proves, or else the point, unless a cell is like "1,234"."""
    if proven := decimal_mark(numbers):
        return proven
    if any("," in number and _AMBIGUOUS.fullmatch(number) for number in numbers):
        return None
    return "."


def _not_a_number(text: str) -> str:
    return (
        f"holds {text[:40]!r}, which is not a number. Correct it or, if it marks a missing value, "
        "name it with missing= (--missing)"
    )


def _number(text: str, decimal: str | None) -> float:
    """Read one number, or raise a ValueError whose words end a message to the user."""
    if not spelling.is_number(text) or text.startswith("(") or text.endswith(")"):
        if text.lstrip("+-").lower() in ("inf", "infinity"):
            return float(text)
        raise ValueError(_not_a_number(text))
    if text.endswith("-"):
        text = f"-{text[:-1]}"
    # A cell typed with the other mark is still plain where that cannot mean thousands.
    mark = next((mark for mark, proof in _PROOF_OF_MARK.items() if proof.match(text)), decimal)
    if mark is None and _AMBIGUOUS.fullmatch(text):
        raise ValueError(
            f"holds {text!r}, which could have a decimal mark or a thousands mark. Give the "
            "decimal mark with decimal= (--decimal)"
        )
    thousands_marks = r"[' .]" if mark == "," else r"[' ,]"
    digits = re.sub(thousands_marks, "", text).replace(",", ".")
    try:
        return float(digits.lower().replace("d", "e"))  # Fortran writes 1.5D3.
    except ValueError:
        raise ValueError(f"holds {text[:40]!r}, which is not a number. Correct it") from None
