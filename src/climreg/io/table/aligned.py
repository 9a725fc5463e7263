"""Text whose columns are set apart by spaces. Where counting words fails, positions decide."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from climreg.errors import ClimregError
from climreg.io.table import spelling

# A quoted text, a date with its time of day, or a run of anything but spaces.
_WORD = re.compile(r'"[^"]*"|\S+[-/.]\S+ \d\d?:\d\d\S*|\S+')
_PHRASE = re.compile(r"\S+(?: \S+)*")
# Fortran formats leave no space before a negative number that fills its field.
_GLUED = re.compile(r"(?<=\d)(?=-\d*\.\d)|(?<=\d)(?=-9{3})")
_NEEDS_CARE = re.compile(r'["#%:]|\d-\d*\.\d|\d-999')

Span = tuple[int, int]


def words(line: str) -> list[str]:
    """Cut a line at its spaces."""
    if not _NEEDS_CARE.search(line):
        return line.split()
    return [word.strip('"') for word in _WORD.findall(_GLUED.sub(" ", line))]


def column_spans(lines: Sequence[str], width: int) -> list[Span] | None:
    """Give the characters that each column covers, if the full rows line up."""
    rows = [[word.span() for word in _WORD.finditer(line.expandtabs())] for line in lines]
    columns = zip(*(row for row in rows if len(row) == width), strict=True)
    spans = [(min(a for a, _ in column), max(b for _, b in column)) for column in columns]
    in_order = all(left[1] <= right[0] for left, right in pairwise(spans))
    return spans if spans and in_order else None


def by_position(line: str, spans: Sequence[Span], *, phrases: bool) -> list[str] | None:
    """Put each word, or each phrase, in the column that it lies in. None if two share one."""
    cells = [""] * len(spans)
    for word in (_PHRASE if phrases else _WORD).finditer(line.expandtabs()):
        overlaps = [min(word.end(), end) - max(word.start(), start) for start, end in spans]
        column = overlaps.index(max(overlaps))
        if cells[column] or max(overlaps) < (-2 if phrases else 0):
            return None
        cells[column] = word[0]
    return cells


def with_tabs(body: str, first_line: int) -> tuple[str, list[Span] | None]:
    """Rewrite rows with one tab between cells. Also give the columns' positions."""
    lines = body.split("\n")
    rows = [words(line) for line in lines]
    widths = Counter(len(row) for row in rows if row)
    width = max(widths, key=lambda each: (widths[each], each))
    # Where most rows have an empty cell, the widest rows that are all values show the columns.
    for row in rows if len(widths) > 1 else ():
        if len(row) > width and not any(map(spelling.is_text, row)):
            width = len(row)
    full = [line for line, row in zip(lines, rows, strict=True) if len(row) == width]
    spans = column_spans(full[:: len(full) // 200 + 1], width)
    last = max(place for place, row in enumerate(rows) if row)
    for place, row in enumerate(rows if len(widths) > 1 else ()):
        if row and len(row) != width:
            mended = _mend(lines[place], row, width, spans, is_last=place == last)
            if mended is None:
                raise ClimregError(
                    f"line {first_line + place:,} has {len(row)} values where other rows have "
                    f"{width}, and their columns cannot be told: {lines[place].strip()[:60]!r}. "
                    "Mark empty cells with NA, or choose the rows with lines= (--lines)"
                )
            rows[place] = mended
    return "\n".join(map("\t".join, rows)), spans


def _mend(
    line: str, row: list[str], width: int, spans: list[Span] | None, *, is_last: bool
) -> list[str] | None:
    if len(row) > width and not spelling.is_value(row[width]) and spelling.is_value(row[width - 1]):
        return row[:width]  # a remark, such as "Provisional"
    if len(phrases := _PHRASE.findall(line.expandtabs())) == width:
        return phrases
    if len(row) < width and spans and (placed := by_position(line, spans, phrases=False)):
        return placed
    # The last row of a record may stop at the present.
    return row if len(row) < width and is_last and width > 12 else None
