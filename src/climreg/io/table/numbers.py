"""A column's cells as numbers, with whatever stands for a missing value blanked."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from climreg.core.arrays import Floats
from climreg.io.table import spelling

# Spellings that only one decimal mark explains. "1,234" and "1.234" could be either.
_PROVES = {
    ",": re.compile(
        r"[-+]?(?:\d*,(?:\d\d?|\d{4,})|0?,\d+|\d{4,},\d+|[\d.' ]+[.' ]\d{3},\d+)(?!\d|[.,])"
    ),
    ".": re.compile(
        r"[-+]?(?:\d*\.(?:\d\d?|\d{4,})|0?\.\d+|\d{4,}\.\d+|[\d,' ]+[,' ]\d{3}\.\d+)(?!\d|[.,])"
    ),
}
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_SUFFIX = re.compile(r"(.*?[\d.])\s?(%|°\s?[CF]?|mm|hPa)")
_AMOUNT = re.compile(r"rain|prec|prcp|snow|ppt|pcp|\bmm\b", re.IGNORECASE)
_FLAGGED = re.compile(rf"(.*?[\d.]){spelling.FLAG}")


@dataclass
class Parsed:
    """A column as numbers. `wrong` is the first row that is not one, and why."""

    values: Floats
    wrong: tuple[int, str] | None = None
    n_flagged: int = 0
    n_traces: int = 0
    units: str = ""
    markers: list[str] = field(default_factory=list)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Give the decimal mark that most cells prove, if any does."""
    numbers = [cell for cell in cells if spelling.is_number(cell)]
    votes = {mark: sum(bool(proof.match(c)) for c in numbers) for mark, proof in _PROVES.items()}
    return max(".", ",", key=votes.__getitem__) if any(votes.values()) else None


def parse_numbers(
    cells: pd.Series, decimal: str | None, missing: Sequence[str], *, is_one_of_many: bool
) -> Parsed | None:
    """Read a column of text. None if it is mostly words, and so not a measurement.

    A column that `is_one_of_many` holds one month or day, and says little of the quantity.
    """
    codes, distinct = pd.factorize(cells)
    texts = [spelling.tidy(str(each)) for each in distinct]
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    absent = np.array([t in missing or bool(spelling.MISSING.fullmatch(t)) for t in texts], bool)
    numeric = np.array([spelling.is_number(text) for text in texts], bool) & ~absent
    traces = np.array([spelling.is_trace(text) for text in texts], bool) & ~absent & numeric.any()
    all_coded = numeric.any() and all(
        re.search(r"\d[A-Za-z]$", t) for t in np.compress(numeric, texts)
    )
    if counts[numeric].sum() < counts[~numeric & ~absent & ~traces].sum() / 4 or all_coded:
        return None
    decimal = decimal or _mark_by_habit(np.compress(numeric, texts).tolist())
    parsed = Parsed(np.full(len(texts) + 1, np.nan))
    parsed.markers = [text for text, blank in zip(texts, absent, strict=True) if blank and text]
    for code in np.flatnonzero(~absent & ~traces):
        text = texts[code]
        if suffixed := _SUFFIX.fullmatch(text):
            text, parsed.units = suffixed[1], spelling.as_units(suffixed[2])
        elif flagged := _FLAGGED.fullmatch(text):
            text, parsed.n_flagged = flagged[1], parsed.n_flagged + int(counts[code])
        try:
            parsed.values[code] = _number(text, decimal)
        except ValueError as error:
            parsed.wrong = parsed.wrong or (int(np.argmax(codes == code)), str(error))
    # Only an amount, which is never negative, has traces.
    known = parsed.values[parsed.values > -9]
    is_amount = is_one_of_many or 0 in known or _AMOUNT.search(str(cells.name))
    if traces.any() and ((known < 0).any() or not is_amount):
        row = int(np.argmax(np.isin(codes, np.flatnonzero(traces))))
        parsed.wrong = parsed.wrong or (row, _not_a_number(texts[codes[row]]))
    parsed.values[:-1][traces] = 0
    parsed.n_traces = int(counts[traces].sum())
    parsed.values = parsed.values[codes]
    return parsed


def _mark_by_habit(numbers: list[str]) -> str | None:
    """Decide where no cell proves the mark: one that every number has is not for thousands."""
    marks = {match[1] if (match := _EITHER.fullmatch(text)) else "" for text in numbers}
    if "," not in marks:
        return decimal_mark(numbers) or "."
    return decimal_mark(numbers)


def _not_a_number(text: str) -> str:
    return (
        f"holds {text[:40]!r}, which is not a number. Correct it or, if it marks a missing value, "
        "name it with missing= (--missing)"
    )


def _number(text: str, decimal: str | None) -> float:
    if not spelling.is_number(text) or text.startswith("(") or text.endswith(")"):
        if text.lstrip("+-").lower() in ("inf", "infinity"):
            return float(text)
        raise ValueError(_not_a_number(text))
    text = f"-{text[:-1]}" if text.endswith("-") else text
    # A cell typed with the other mark is still plain where that cannot mean thousands.
    mark = next((mark for mark, proof in _PROVES.items() if proof.match(text)), decimal)
    if mark is None and _EITHER.fullmatch(text):
        raise ValueError(
            f"holds {text!r}, which could have a decimal mark or a thousands mark. Give the "
            "decimal mark with decimal= (--decimal)"
        )
    digits = re.sub(r"[' .]" if mark == "," else r"[' ,]", "", text).replace(",", ".")
    try:
        return float(digits.lower().replace("d", "e"))
    except ValueError:
        raise ValueError(f"holds {text[:40]!r}, which is not a number. Correct it") from None
