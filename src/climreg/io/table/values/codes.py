"""Numbers in a table that are codes: those that its text explains, and those that stand out.

docs/reading.md gives the rules, under "Missing values".
"""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from climreg.core.arrays import Booleans, Floats
from climreg.core.markers import find_markers, is_customary
from climreg.io import spelling

# Words that call a number missing, either before it or after it.
_DECLARATION = re.compile(
    r"(?:missing|fill[ _]?value|no[ _]?data|undef|fehl|\bgaps?\b)[^\d\n]{0,60}?"
    r"(?<![\w.])(-\d+\.?\d*|9{2,}\.?\d*|1\.?0*e\+?\d\d)"
    r"|(?<![\w.])(-\d+\.?\d*|9{3,}\.?\d*)\W{1,4}(?:\w+ ){0,3}missing",
    re.IGNORECASE,
)
_LONE_MARKER = re.compile(r"\s*(-\d+\.?\d*|9{2,}\.?\d*)[\s,;]*")
_LEGEND_ENTRY = re.compile(r"[\W_]*(?:\d+-\d+\s+)?(?P<column>\w+)\s*[=:]\s*(?P<text>.*)")
_MENTIONED_NUMBER = re.compile(r"(?<![\w.<>-])-?\d+(?:\.\d+)?(?![\w]|\.\d)")
_MEANS_TRACE = re.compile(r"[^,;\d-]{0,25}(<|less than|below|trace)", re.IGNORECASE)
# Only so many characters of a line are searched.
_LONGEST_REMARK = 500
# A smaller number near the word "missing" is not taken for a marker.
_LEAST_DECLARED = 9
# Values that are never negative, and reach past this, would hardly have a negative one.
_WIDE_RANGE = 20

# Markers that could be measurements, and so need more evidence than the customary ones.
_SMALL_MARKERS = (-1, -0.99, -0.999, -9, -9.9, -9.999, 99, 99.9)
# Any other negative whole number must occur so often to be suspected.
_LEAST_REPEATS = 3
# With fewer distinct values than this, in a sample of this size, none can be out of place.
_LEAST_DISTINCT = 5
_SAMPLE_SIZE = 10_000
_HIGHEST_CLASS = 6
_UNLIKELY = 1e-4


def declared_markers(above: Iterable[str], below: Sequence[str]) -> list[float]:
    """Find the markers that a file declares: in words, or alone on the line after its rows."""
    mentioned = [
        float(match[1] or match[2])
        for line in (*above, *below)
        for match in _DECLARATION.finditer(line[:_LONGEST_REMARK])
    ]
    markers = [number for number in mentioned if abs(number) >= _LEAST_DECLARED]
    if below:
        lone = _LONE_MARKER.fullmatch(below[0])
        if lone:
            markers.append(float(lone[1]))
    return markers


def legend_of(lines: Iterable[str]) -> dict[str, str]:
    """Find the lines that explain a column, as "RH = rain; -1 means a trace" does, by its name."""
    entries = (_LEGEND_ENTRY.match(line[:_LONGEST_REMARK]) for line in lines)
    return {entry["column"]: entry["text"] for entry in entries if entry}


def explained_codes(values: Floats, legend: str) -> dict[float, float]:
    """Give what stands for each number that a column's legend names and no measurement could be.

    That is zero for a trace, and NaN for anything else. `values` may have any shape.
    """
    distinct = pd.unique(values[~np.isnan(values)])
    last_mentions = {float(match[0]): match for match in _MENTIONED_NUMBER.finditer(legend)}
    mentions = {number: match for number, match in last_mentions.items() if not _has_units(match)}
    others = distinct[~np.isin(distinct, list(mentions))]
    if not len(others):
        return {}
    low, high = others.min(), others.max()
    meanings = {}
    for number, mention in mentions.items():
        if number == 0 or number not in distinct:
            continue
        is_negative_among_amounts = number < 0 <= low
        is_far_outside = max(low - number, number - high) > high - low
        stands_out = is_far_outside or (is_negative_among_amounts and high > _WIDE_RANGE)
        if is_negative_among_amounts and _MEANS_TRACE.match(legend, mention.end()):
            meanings[number] = 0.0
        elif stands_out and len(others) > 2:
            meanings[number] = np.nan
    return meanings


def undeclared_markers(series: Floats, *, may_be_negative: bool) -> Booleans:
    """Find the markers in the values of one column.

    Beyond those that `find_markers` finds in any data, the lowest and the highest of the remaining
    values are examined.

    Parameters
    ----------
    series : (series, row)
        A series for each station, with NaN in the gaps.
    may_be_negative
        Whether the quantity is one, such as temperature, that passes zero.

    Returns
    -------
    (series, row)
        True at each marker.
    """
    is_marker = find_markers(series)
    remaining = np.where(is_marker, np.nan, series) if is_marker.any() else series
    lowest = np.fmin.reduce(remaining, axis=None, initial=0)
    highest = np.fmax.reduce(remaining, axis=None, initial=0)
    for suspect in (lowest, highest):
        is_suspect = remaining == suspect
        count = int(np.count_nonzero(is_suspect))
        is_repeated_whole = suspect < 0 and suspect % 1 == 0 and count >= _LEAST_REPEATS
        if _is_well_known(suspect) or is_repeated_whole:
            others = remaining[~(is_suspect | np.isnan(remaining))]
            if _is_out_of_place(suspect, count, others, may_be_negative=may_be_negative):
                is_marker |= is_suspect
    return is_marker


def _has_units(mention: re.Match[str]) -> bool:
    """Tell whether units follow a number, as in "100 m from the mast"."""
    following = mention.string[mention.end() :].split()
    return bool(following) and bool(spelling.as_units(following[0].rstrip(".,;)")))


def _is_well_known(number: float) -> bool:
    """Tell whether a number is one that tables often use as a marker."""
    if number in _SMALL_MARKERS:
        return True
    return bool(number < 0 and is_customary(np.array([number]))[0])


def _is_out_of_place(suspect: float, count: int, others: Floats, *, may_be_negative: bool) -> bool:
    """Tell whether a value that occurs `count` times, near the (value,) `others`, is a marker."""
    if len(pd.unique(others[:: len(others) // _SAMPLE_SIZE + 1])) < _LEAST_DISTINCT:
        return False
    repeats_among_fractions = _is_well_known(suspect) and count > 1 and bool((others % 1).any())
    if suspect > 0:
        return repeats_among_fractions and 2 * others.max() < suspect
    if others.min() < 0:
        return False
    if repeats_among_fractions:
        return True
    # A scale of a few classes may well start at -1, as those of drought and of storms do.
    if suspect == -1 and others.max() <= _HIGHEST_CLASS:
        return False
    # Rain and river flow reach zero but never pass it.
    if suspect <= -99 and np.median(others) < 1000:
        return True
    return count > 1 and not may_be_negative and _is_no_tail(suspect, count, others)


def _is_no_tail(suspect: float, count: int, others: Floats) -> bool:
    """Tell whether the one negative value among whole numbers is too common to be their lowest.

    In a tail, each value is about exp(-3 / sd) times as common as the one above it. So a value is
    no tail if lower ones should have occurred too, if it outnumbers the zeros and ones by two
    standard errors, or if it lies far below zero.
    """
    sd = others.std()
    chance_of_none_lower = (1 - np.exp(-3 / sd)) ** count
    n_next_lowest = np.count_nonzero(others <= 1)
    piles_up = count - n_next_lowest > 2 * np.sqrt(count + n_next_lowest)
    is_far_below = suspect < -max(5, sd)
    return bool(chance_of_none_lower < _UNLIKELY or piles_up or is_far_below)
