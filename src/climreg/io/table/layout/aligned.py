"""Text whose columns are set apart by spaces. Where counting words fails, positions decide."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise

from climreg.errors import ClimregError
from climreg.io import spelling

# A quoted text, a date with its time of day, or a run of anything but spaces.
_WORD = re.compile(r'"[^"]*"|\S+[-/.]\S+ \d\d?:\d\d\S*|\S+')
# Words with single spaces between them.
_PHRASE = re.compile(r"\S+(?: \S+)*")
# Fortran formats leave no space before a negative number that fills its field.
_GLUED_SIGN = re.compile(r"-(?<=\d-)(?=\d*\.\d|999)")
# A name may lie this many characters beside its column, where a value has to touch it.
_PHRASE_SLACK = 2
# About so many rows are enough to show where the columns lie.
_SAMPLE_ROWS = 200
# A row with a year and twelve months, or any wider one, may hold times across.
_LEAST_WIDTH_ACROSS = 13

# The first character of a word or a column, and the one past its last.
Span = tuple[int, int]


def words(line: str) -> list[str]:
    """Cut a line at its spaces."""
    return [word.strip('"') for word in _WORD.findall(_GLUED_SIGN.sub(" -", line))]


def word_spans(line: str) -> list[Span]:
    """Give the characters that each of a line's `words` covers."""
    line = line.expandtabs()
    spans: list[Span] = []
    for word in _WORD.finditer(line):
        cuts = [sign.start() for sign in _GLUED_SIGN.finditer(line, word.start(), word.end())]
        spans += pairwise([word.start(), *cuts, word.end()])
    return spans


def commonest_width(widths: Iterable[int]) -> int:
    """Give the number of cells that most rows have. The greater wins a tie."""
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width))


def by_position(line: str, columns: Sequence[Span], *, phrases: bool) -> list[str] | None:
    """Put each word, or each phrase, in the column that it overlaps most.

    Give None if two share a column, or if one lies in none.
    """
    line = line.expandtabs()
    if phrases:
        pieces = [phrase.span() for phrase in _PHRASE.finditer(line)]
        least_overlap = -_PHRASE_SLACK
    else:
        pieces = word_spans(line)
        least_overlap = 0
    cells = [""] * len(columns)
    for start, end in pieces:
        overlaps = [min(end, right) - max(start, left) for left, right in columns]
        place = overlaps.index(max(overlaps))
        if cells[place] or overlaps[place] < least_overlap:
            return None
        cells[place] = line[start:end]
    return cells


def with_tabs(body: str, first_line: int) -> tuple[list[str], list[Span] | None]:
    """Rewrite rows with one tab between cells. Also give the columns' positions, if they line up.

    `first_line` is the number in the file of the body's first line.
    """
    lines = body.replace("\r", "").split("\n")
    if "****" in body:
        lines = list(map(_without_overflows, lines))
    # Where nothing is quoted, glued or a time of day, str.split does as `words`, and faster.
    needs_care = '"' in body or ":" in body or _GLUED_SIGN.search(body)
    cut = words if needs_care else str.split
    rows = ["\t".join(cut(line)) for line in lines]
    widths = [row.count("\t") + 1 if row else 0 for row in rows]
    table_width = _table_width(rows, widths)
    full_lines = [line for line, width in zip(lines, widths, strict=True) if width == table_width]
    columns = _column_spans(full_lines[:: len(full_lines) // _SAMPLE_ROWS + 1], table_width)

    for index, width in enumerate(widths):
        if width in (0, table_width):
            continue
        # The body ends in a line feed, so an empty line follows its last row.
        is_last = index >= len(lines) - 2
        cells = _mended(
            lines[index], rows[index].split("\t"), table_width, columns, is_last=is_last
        )
        if cells is None:
            raise ClimregError(
                f"line {first_line + index:,} has {width} values where other rows have "
                f"{table_width}, and their columns cannot be told: {lines[index].strip()[:60]!r}. "
                "Mark empty cells with NA, or choose the rows with lines= (--lines)"
            )
        rows[index] = "\t".join(cells)
    return rows, columns


def _table_width(rows: Sequence[str], widths: Sequence[int]) -> int:
    """Count the columns, from rows with tabs between their cells and the number in each."""
    table_width = commonest_width(filter(None, widths))
    # Where most rows have an empty cell, the widest rows that are all values show the columns.
    for row, width in zip(rows, widths, strict=True):
        if width > table_width and not any(map(spelling.is_text, row.split("\t"))):
            table_width = width
    return table_width


def _column_spans(lines: Sequence[str], width: int) -> list[Span] | None:
    """Give the characters that each column covers, if the full rows line up."""
    rows = [word_spans(line) for line in lines]
    columns = []
    for spans in zip(*(row for row in rows if len(row) == width), strict=True):
        starts, ends = zip(*spans, strict=True)
        columns.append((min(starts), max(ends)))
    if not columns or any(end > next_start for (_, end), (next_start, _) in pairwise(columns)):
        return None
    return columns


def _without_overflows(line: str) -> str:
    """Blank the stars with which Fortran fills whole fields, where they touch a value."""
    if not re.search(r"\d\*{4}|\*{4}-?\d|\*{8}", line):
        return line
    return re.sub(r"\*{4,}", lambda stars: " " * len(stars[0]), line)


def _mended(
    line: str, cells: list[str], width: int, columns: list[Span] | None, *, is_last: bool
) -> list[str] | None:
    """Give the true cells of a line whose words are not `width`, or None if they are unclear."""
    is_short = len(cells) < width
    # A remark, such as "Provisional", may follow the last value.
    if not is_short and spelling.is_value(cells[width - 1]) and not spelling.is_value(cells[width]):
        return cells[:width]
    phrases = _PHRASE.findall(line.expandtabs())
    if len(phrases) == width:
        return phrases
    if is_short and columns:
        placed = by_position(line, columns, phrases=False)
        if placed is not None:
            return placed
    # The last row of a record may stop at the present.
    if is_short and is_last and width >= _LEAST_WIDTH_ACROSS:
        return cells
    return None
