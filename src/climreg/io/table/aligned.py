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
_GLUED = re.compile(r"-(?<=\d-)(?=\d*\.\d|999)")

Span = tuple[int, int]


def words(line: str) -> list[str]:
    """Cut a line at its spaces."""
    return [word.strip('"') for word in _WORD.findall(_GLUED.sub(" -", line))]


def word_spans(line: str) -> list[Span]:
    """Give the characters that each of a line's `words` covers."""
    line = line.expandtabs()
    spans: list[Span] = []
    for word in _WORD.finditer(line):
        cuts = [sign.start() for sign in _GLUED.finditer(line, word.start(), word.end())]
        spans += pairwise([word.start(), *cuts, word.end()])
    return spans


def column_spans(lines: Sequence[str], width: int) -> list[Span] | None:
    """Give the characters that each column covers, if the full rows line up."""
    rows = [word_spans(line) for line in lines]
    columns = zip(*(row for row in rows if len(row) == width), strict=True)
    spans = [(min(a for a, _ in column), max(b for _, b in column)) for column in columns]
    in_order = all(left[1] <= right[0] for left, right in pairwise(spans))
    return spans if spans and in_order else None


def by_position(line: str, spans: Sequence[Span], *, phrases: bool) -> list[str] | None:
    """Put each word, or each phrase, in the column that it lies in. None if two share one."""
    cells = [""] * len(spans)
    line = line.expandtabs()
    found = [each.span() for each in _PHRASE.finditer(line)] if phrases else word_spans(line)
    for first, stop in found:
        overlaps = [min(stop, end) - max(first, start) for start, end in spans]
        column = overlaps.index(max(overlaps))
        if cells[column] or max(overlaps) < (-2 if phrases else 0):
            return None
        cells[column] = line[first:stop]
    return cells


def with_tabs(body: str, first_line: int) -> tuple[list[str], list[Span] | None]:
    """Rewrite rows with one tab between cells. Also give the columns' positions."""
    lines = body.replace("\r", "").split("\n")
    if "****" in body:
        lines = list(map(_without_overflows, lines))
    cut = words if any(mark in body for mark in '":') or _GLUED.search(body) else str.split
    tabbed = ["\t".join(cut(line)) for line in lines]
    widths = [row.count("\t") + 1 if row else 0 for row in tabbed]
    counts = Counter(filter(None, widths))
    width = max(counts, key=lambda each: (counts[each], each))
    # Where most rows have an empty cell, the widest rows that are all values show the columns.
    for row, size in zip(tabbed, widths, strict=True):
        if size > width and not any(map(spelling.is_text, row.split("\t"))):
            width = size
    full = [line for line, size in zip(lines, widths, strict=True) if size == width]
    spans = column_spans(full[:: len(full) // 200 + 1], width)
    for place, size in enumerate(widths):
        if size not in (0, width):
            cells = tabbed[place].split("\t")
            mended = _mend(lines[place], cells, width, spans, is_last=place + 2 >= len(lines))
            if mended is None:
                raise ClimregError(
                    f"line {first_line + place:,} has {size} values where other rows have "
                    f"{width}, and their columns cannot be told: {lines[place].strip()[:60]!r}. "
                    "Mark empty cells with NA, or choose the rows with lines= (--lines)"
                )
            tabbed[place] = "\t".join(mended)
    return tabbed, spans


def _without_overflows(line: str) -> str:
    """Blank the stars with which Fortran fills whole fields, where they touch a value."""
    if not re.search(r"\d\*{4}|\*{4}-?\d|\*{8}", line):
        return line
    return re.sub(r"\*{4,}", lambda stars: " " * len(stars[0]), line)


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
