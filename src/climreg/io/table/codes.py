"""Numbers in a table that are codes: those that its text explains, and those that stand out."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from climreg.core.arrays import Booleans, Floats
from climreg.core.markers import find_markers, is_customary
from climreg.io.table import spelling

_DECLARES = re.compile(
    r"(?:missing|fill[ _]?value|no[ _]?data|undef|fehl|\bgaps?\b)[^\d\n]{0,60}?"
    r"(?<![\w.])(-\d+\.?\d*|9{2,}\.?\d*|1\.?0*e\+?\d\d)"
    r"|(?<![\w.])(-\d+\.?\d*|9{3,}\.?\d*)\W{1,4}(?:\w+ ){0,3}missing",
    re.IGNORECASE,
)
_MENTIONED = re.compile(r"(?<![\w.<>-])-?\d+(?:\.\d+)?(?![\w]|\.\d)")
_MEANS_TRACE = re.compile(r"[^,;\d-]{0,25}(<|less than|below|trace)", re.IGNORECASE)
# Markers that could be measurements, and so need more evidence than the customary ones.
_SMALL_MARKERS = (-1, -0.99, -0.999, -9, -9.9, -9.999, 99, 99.9)
_LEAST_DECLARED = 9
_LEAST_DISTINCT = 5
_LEAST_REPEATS = 3
_MOST_CLASSES = 6
_UNLIKELY = 1e-4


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


def legend_of(lines: Iterable[str]) -> dict[str, str]:
    """Find the lines that explain a column, as "RH = rain; -1 means a trace" does, by its name."""
    entries = (re.match(r"[\W_]*(?:\d+-\d+\s+)?(\w+)\s*[=:]\s*(.*)", line[:500]) for line in lines)
    return {entry[1]: entry[2] for entry in entries if entry}


def explained_codes(values: Floats, legend: str) -> dict[float, float]:
    """Give what stands for each number that a column's legend names and no measurement could be.

    That is zero for a trace, and NaN for anything else.
    """
    distinct = pd.unique(values[~np.isnan(values)])
    mentioned = {float(match[0]): match for match in _MENTIONED.finditer(legend)}
    mentioned = {number: match for number, match in mentioned.items() if not _is_measure(match)}
    others = distinct[~np.isin(distinct, list(mentioned))]
    if not len(others):
        return {}
    low, high = others.min(), others.max()
    codes = {}
    for number, match in mentioned.items():
        is_trace = number < 0 <= low and _MEANS_TRACE.match(legend, match.end())
        stands_out = max(low - number, number - high) > high - low or (
            number < 0 <= low and high > 20
        )
        if number and number in distinct and (is_trace or (stands_out and len(others) > 2)):
            codes[number] = 0.0 if is_trace else np.nan
    return codes


def _is_measure(mention: re.Match[str]) -> bool:
    """Tell whether units follow a number, as in "100 m from the mast"."""
    following = mention.string[mention.end() :].split()[:1]
    return bool(following and spelling.as_units(following[0].rstrip(".,;)")))


def undeclared_markers(series: Floats, *, may_be_negative: bool) -> Booleans:
    """Find the markers in the (series, row) values of one column."""
    found = find_markers(series)
    kept = np.where(found, np.nan, series) if found.any() else series
    for marker in np.fmin.reduce(kept, None, initial=0), np.fmax.reduce(kept, None, initial=0):
        known = marker in _SMALL_MARKERS or (marker < 0 and is_customary(np.array([marker]))[0])
        same = kept == marker
        if known or (marker < 0 and marker % 1 == 0 and same.sum() >= _LEAST_REPEATS):
            others = kept[~(same | np.isnan(kept))]
            if _is_out_of_place(marker, int(same.sum()), others, may_be_negative, known=known):
                found |= same
    return found


def _is_out_of_place(
    marker: float, count: int, others: Floats, may_be_negative: bool, *, known: bool
) -> bool:
    """Tell a marker that lies near a column's values from one of them, `known` or not."""
    if len(pd.unique(others[:: len(others) // 10_000 + 1])) < _LEAST_DISTINCT:
        return False
    repeats_among_fractions = known and count > 1 and bool((others % 1).any())
    if marker > 0:
        return repeats_among_fractions and 2 * others.max() < marker
    # A scale of a few classes may well start at -1, as those of drought and of storms do.
    if others.min() < 0 or (
        marker == -1 and others.max() <= _MOST_CLASSES and not repeats_among_fractions
    ):
        return False
    # Rain and river flow reach zero but never pass it.
    is_amount = marker <= -99 and np.median(others) < 1000
    return bool(
        repeats_among_fractions
        or is_amount
        or (count > 1 and not may_be_negative and _is_no_tail(marker, count, others))
    )


def _is_no_tail(marker: float, count: int, others: Floats) -> bool:
    """Tell whether the one negative value among whole numbers is too common to be their lowest.

    In a tail, each value is about exp(-3 / sd) times as common as the one above it.
    """
    chance_of_none_lower = (1 - np.exp(-3 / others.std())) ** count
    n_lowest = np.count_nonzero(others <= 1)
    piles_up = count - n_lowest > 2 * np.sqrt(count + n_lowest)
    return bool(chance_of_none_lower < _UNLIKELY or piles_up or marker < -max(5, others.std()))
