"""A column's cells as numbers, with whatever stands for a missing value blanked."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from climreg.core.arrays import Booleans, Floats
from climreg.core.markers import find_markers, is_customary, may_hold_markers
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
_FLAGGED = re.compile(rf"(.*?[\d.]){spelling.FLAG}")
_DECLARES = re.compile(
    r"(?:missing|fill[ _]?value|no[ _]?data|undef|fehl)[^\d\n]{0,60}?"
    r"(?<![\w.])(-\d+\.?\d*|9{2,}\.?\d*|1\.?0*e\+?\d\d)"
    r"|(?<![\w.])(-\d+\.?\d*|9{3,}\.?\d*)\W{1,4}(?:\w+ ){0,3}missing",
    re.IGNORECASE,
)
# Markers that could be measurements, and so need more evidence than the customary ones.
_SMALL_MARKERS = (-1, -0.99, -0.999, -9, -9.9, -9.999, 99, 99.9)
_LEAST_DECLARED = 9


@dataclass
class Parsed:
    """A column as numbers. `wrong` is the first row that is not one, and why."""

    values: Floats
    wrong: tuple[int, str] | None = None
    n_flagged: int = 0
    units: str = ""
    markers: list[str] = field(default_factory=list)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """Give the decimal mark that most cells prove, if any does."""
    numbers = [cell for cell in cells if spelling.is_number(cell)]
    votes = {mark: sum(bool(proof.match(c)) for c in numbers) for mark, proof in _PROVES.items()}
    return max(".", ",", key=votes.__getitem__) if any(votes.values()) else None


def parse_numbers(cells: pd.Series, decimal: str | None, missing: Sequence[str]) -> Parsed | None:
    """Read a column of text. None if it is mostly words, and so not a measurement."""
    codes, distinct = pd.factorize(cells)
    texts = [spelling.tidy(str(each)) for each in distinct]
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    absent = np.array([t in missing or bool(spelling.MISSING.fullmatch(t)) for t in texts], bool)
    numeric = np.array([spelling.is_number(text) for text in texts], bool) & ~absent
    all_coded = numeric.any() and all(
        re.search(r"\d[A-Za-z]$", t) for t in np.compress(numeric, texts)
    )
    if counts[numeric].sum() < counts[~numeric & ~absent].sum() / 4 or all_coded:
        return None
    decimal = decimal or _mark_by_habit(np.compress(numeric, texts).tolist())
    parsed = Parsed(np.full(len(texts) + 1, np.nan))
    parsed.markers = [text for text, blank in zip(texts, absent, strict=True) if blank and text]
    for code in np.flatnonzero(~absent):
        text = texts[code]
        if suffixed := _SUFFIX.fullmatch(text):
            text, parsed.units = suffixed[1], spelling.as_units(suffixed[2])
        elif flagged := _FLAGGED.fullmatch(text):
            text, parsed.n_flagged = flagged[1], parsed.n_flagged + int(counts[code])
        try:
            parsed.values[code] = _number(text, decimal)
        except ValueError as error:
            parsed.wrong = parsed.wrong or (int(np.argmax(codes == code)), str(error))
    parsed.values = parsed.values[codes]
    return parsed


def declared_markers(above: Iterable[str], below: Sequence[str]) -> list[float]:
    """Find the markers that a file declares: in words, or alone on the line after its rows."""
    found = [
        float(match[1] or match[2])
        for line in (*above, *below)
        for match in _DECLARES.finditer(line[:500])
    ]
    alone = re.fullmatch(r"\s*(-\d+\.?\d*|9{2,}\.?\d*)[\s,;]*", below[0]) if below else None
    return [each for each in found if abs(each) >= _LEAST_DECLARED] + (
        [float(alone[1])] if alone else []
    )


def undeclared_markers(series: Floats) -> Booleans:
    """Find the customary markers in the (series, row) values of one column."""
    low, high = np.fmin.reduce(series, axis=1), np.fmax.reduce(series, axis=1)
    found = np.zeros(series.shape, np.bool_)
    suspect = may_hold_markers(low, high)
    found[suspect] = find_markers(series[suspect])
    kept = series[~found] if found.any() else np.concatenate([low, high])
    for marker in np.fmin.reduce(kept, initial=0), np.fmax.reduce(kept, initial=0):
        if marker in _SMALL_MARKERS or (marker < 0 and is_customary(np.array([marker]))[0]):
            same = series == marker
            found |= same & _is_out_of_place(
                marker, int(same.sum()), series[~(found | same | np.isnan(series))]
            )
    return found


def _is_out_of_place(marker: float, count: int, others: Floats) -> bool:
    """Tell a marker that lies near a column's values from one of them."""
    if len(pd.unique(others[:10_000])) < 5:
        return False
    repeats_among_fractions = count > 1 and bool((others % 1).any())
    if marker > 0:
        return repeats_among_fractions and 2 * others.max() < marker
    # Rain and river flow reach zero but never pass it.
    is_amount = marker <= -99 and np.median(others) < 1000
    return bool(others.min() >= 0 and (repeats_among_fractions or is_amount))


def _mark_by_habit(numbers: list[str]) -> str | None:
    """Decide where no cell proves the mark: one that every number has is not for thousands."""
    marks = {match[1] if (match := _EITHER.fullmatch(text)) else "" for text in numbers}
    if "," not in marks:
        return decimal_mark(numbers) or "."
    return decimal_mark(numbers)


def _number(text: str, decimal: str | None) -> float:
    if not spelling.is_number(text) or text.startswith("(") or text.endswith(")"):
        if text.lstrip("+-").lower() in ("inf", "infinity"):
            return float(text)
        raise ValueError(
            f"holds {text[:40]!r}, which is not a number. Correct it or, if it marks a missing "
            "value, name it with missing= (--missing)"
        )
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
