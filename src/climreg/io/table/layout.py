"""Where a table lies in a text: its separator, its rows, and the names above them."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple, Self

from climreg.errors import ClimregError
from climreg.io.table import aligned, spelling
from climreg.io.table.spelling import is_date, is_text, is_value

SPACES = " "
_SEPARATORS = (";", "\t", "|", ",")
_SAMPLE_LINES = 48
# How far the table may lie from either end of the file.
_MOST_SKIPPED = 20_000
_LONGEST_QUOTE = 500
_TOTAL = re.compile(r"(total|sum|mean|average)s?\b", re.IGNORECASE)
_PLAIN_GAP = re.compile(r"|NA|NaN|n/a|null|\*{3,}", re.IGNORECASE)
_ONLY_DIGITS_AND_MARKS = re.compile(r"(?=.*\d)[-+\d.,;|:/\s]+")


class NoTableError(ClimregError):
    """A text holds no rows of numbers."""


class Line(NamedTuple):
    """One record: a line, or several where a quoted cell holds a line break."""

    start: int
    end: int
    text: str

    @property
    def is_blank(self) -> bool:
        """Whether it holds nothing but separators, or is a rule."""
        return not self.text.strip(' \t,;|"') or bool(spelling.RULE.fullmatch(self.text))

    @property
    def is_comment(self) -> bool:
        """Whether it starts with a comment mark."""
        return bool(spelling.COMMENT.match(self.text))


@dataclass(frozen=True)
class Layout:
    """The table is `text[start:end]`.

    Attributes
    ----------
    sample
        Rows from all through it, as cells.
    above, below
        The lines on either side, header included.
    """

    separator: str
    start: int
    end: int
    sample: list[list[str]]
    above: list[Line]
    below: list[Line]

    def first_row(self, text: bytes) -> list[str]:
        """Give the cells of the table's first line."""
        return split(next(_lines_down(text, self.start)).text, self.separator)

    def with_first_row_above(self, text: bytes) -> Self:
        """Take the first row for a header, although it looks like data."""
        first = next(_lines_down(text, self.start))
        return replace(self, start=first.end, sample=self.sample[1:], above=[*self.above, first])


def split(line: str, separator: str) -> list[str]:
    """Cut a line into tidy cells."""
    if separator == SPACES:
        cells = aligned.words(line)
    elif '"' in line:
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            cells = [line]
    else:
        cells = line.split(separator)
    return [spelling.tidy(cell) for cell in cells]


def find_layout(text: bytes, separator: str | None) -> Layout:
    """Find the rows of data, by how they resemble lines taken from all through the text."""
    lines = _sample_lines(text)
    separator = separator or _choose_separator(lines)
    shape = _Shape.of([split(line, separator) for line in lines], separator)
    above: list[Line] = []
    for line in islice(_lines_down(text, 0), _MOST_SKIPPED):
        if shape.is_row(line) and not _is_preamble(text, line, shape, above):
            break
        if above and shape.is_row_of_gaps(line) and shape.is_header(above[-1]):
            break
        above.append(line)
    else:
        raise NoTableError("it has no rows of numbers")
    start = line.start
    below: list[Line] = []
    for line in _lines_up(text):
        if line.start <= start or shape.is_row(line) or len(below) > _MOST_SKIPPED:
            break
        if shape.is_row_of_gaps(line):
            break
        below.append(line)
    end = max(line.end, next(_lines_down(text, start)).end)
    rows = (split(line, separator) for line in _sample_lines(text, start, end))
    sample = [row for row in rows if shape.fits(row)]
    return Layout(separator, start, end, sample, above, below[::-1])


@dataclass(frozen=True)
class _Shape:
    """What a row of data looks like. `key` is the column that every row has: time, if any is."""

    separator: str
    width: int
    numeric: list[int]
    key: int
    key_is_time: bool
    key_is_date: bool = False

    @classmethod
    def of(cls, rows: Sequence[list[str]], separator: str) -> Self:
        rows = [row for row in rows if any(map(is_value, row)) and not _names_time(row)]
        if separator == SPACES:
            rows = [row for row in rows if _is_mostly_values(row)] or rows
        if not rows:
            raise NoTableError("it has no rows of numbers")
        widths = Counter(map(len, rows))
        width = max(widths, key=lambda each: (widths[each], each))
        columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
        counts = [sum(map(is_value, column)) for column in columns]
        numeric = [k for k, count in enumerate(counts) if count > sum(map(is_text, columns[k]))]
        if not numeric:
            raise NoTableError("it has no column of numbers")
        full = [k for k in numeric if counts[k] >= 0.8 * max(counts[k] for k in numeric)]
        for test in (is_date, _is_year):
            for key in full:
                if sum(map(test, columns[key])) > counts[key] / 2 and len(set(columns[key])) > 1:
                    return cls(separator, width, numeric, key, True, test is is_date)
        return cls(separator, width, numeric, full[0], False)

    def is_row(self, line: Line) -> bool:
        return not (line.is_blank or line.is_comment) and self.fits(
            split(line.text, self.separator)
        )

    def is_row_of_gaps(self, line: Line) -> bool:
        """Tell a station whose values are all missing from a header or a footer."""
        cells = split(line.text, self.separator)
        has_times = self.key_is_date or (self.key_is_time and len(self.numeric) > 1)
        if has_times or line.is_comment or len(cells) != self.width:
            return False
        words = [cells[k] for k in range(self.width) if k not in self.numeric]
        gaps = all(_PLAIN_GAP.fullmatch(cells[k]) for k in self.numeric)
        return gaps and bool(words) and all(_is_label(word) for word in words)

    def is_header(self, line: Line) -> bool:
        """Tell whether a line has a name for each column of numbers."""
        cells = split(line.text, self.separator)
        return len(cells) == self.width and all(is_text(cells[k]) for k in self.numeric)

    def fits(self, cells: list[str]) -> bool:
        if _names_time(cells):
            return False
        held = [cells[k] for k in self.numeric if k < len(cells)]
        # Bands such as 24N are names, and a trace of rain is a value.
        held = [cell for cell in held if not spelling.is_trace(cell)]
        if held and all(re.fullmatch(r"-?\d+[NS]|EQU", cell) for cell in held):
            return False
        n_values, n_text = sum(map(is_value, held)), sum(map(is_text, held))
        key = cells[self.key] if self.key < len(cells) else ""
        if self.separator == SPACES:
            # Two years alone are the span that NOAA's index files begin with.
            spans = self.width > 2 and len(cells) == 2 and all(map(_is_year, cells))
            if len(cells) < min(self.width, 2) or spans or 2 * n_text >= max(len(held), 2):
                return False
        elif len(cells) < min(self.width, 2):
            return False
        if self.key_is_time and (is_date(key) or _is_year(key)):
            return True
        first = next((cell for cell in cells if cell), "")
        if _TOTAL.match(first):
            return False
        if self.key_is_time and is_value(key):
            # Heights of about 1,000 m look like years, and a core's years pass 1000.
            return n_values > n_text + 1 or (
                len(cells) == self.width and n_values == len(self.numeric)
            )
        if self.key_is_time:
            named = 0 not in self.numeric and _is_label(cells[0]) and len(cells) == self.width
            return named and not is_text(key) and n_values > n_text and not self.key_is_date
        return n_values > n_text if n_values + n_text else bool(first and not is_text(first))


def _is_year(cell: str) -> bool:
    """Tell whether a cell starts like a year: 1950, 1950.04, 195001 or 19500131."""
    return bool(re.fullmatch(r"[12]\d{3}(?:[.,]\d+|(?:\d\d){0,4})\*?", cell))


def _is_label(cell: str) -> bool:
    """Tell whether a cell could name a station, as opposed to being a total or a remark."""
    return is_text(cell) and len(cell) < 40 and ":" not in cell and not _TOTAL.match(cell)


def _names_time(cells: list[str]) -> bool:
    """Tell a header such as "year,1,2,3", whose other names are numbers."""
    return bool(cells) and cells[0].lower() in ("year", "yr", "date", "time")


def _is_mostly_values(cells: list[str]) -> bool:
    return sum(map(is_value, cells)) >= sum(map(is_text, cells))


def _is_preamble(text: bytes, first: Line, shape: _Shape, above: list[Line]) -> bool:
    """Tell whether a line like a row is only a detail above the table, which has yet to start."""
    following = (line for line in _lines_down(text, first.end) if not line.is_blank)
    for line in islice((line for line in following if not line.is_comment), 2):
        cells = [cell for cell in split(line.text, shape.separator) if cell]
        if len(cells) >= shape.width > 1 and all(map(is_text, cells)):
            repeated = any(line.text == earlier.text for earlier in above[-4:])
            return not repeated and any(map(shape.is_row, islice(following, 4)))
    return False


def _choose_separator(lines: Sequence[str]) -> str:
    def count_rows(separator: str) -> int:
        rows = [row for line in lines if len(row := split(line, separator)) > 1]
        return sum(
            sum(map(is_value, row))
            > sum(bool(_ONLY_DIGITS_AND_MARKS.fullmatch(c)) and not is_value(c) for c in row)
            for row in rows
        )

    counts = {each: count_rows(each) for each in _SEPARATORS if any(each in line for line in lines)}
    best = max(counts, key=counts.__getitem__, default="\t")
    by_spaces = sum(
        len(row) > 1 and _is_mostly_values(row) and any(map(is_value, row))
        for row in (split(line, SPACES) for line in lines)
    )
    if best == "\t" and _tabs_only_align(lines):
        return SPACES
    alone = sum(is_value(spelling.tidy(line)) and "," not in line for line in lines)
    if counts.get(best, 0) > max(alone, by_spaces / 2):
        return best
    if by_spaces <= alone and any(len(split(line, SPACES)) > 1 for line in lines[-3:-1]):
        return SPACES
    return SPACES if by_spaces > alone else "\t"


def _tabs_only_align(lines: Sequence[str]) -> bool:
    """Tell whether runs of tabs line the columns up, as opposed to enclosing empty cells."""
    rows = [row for line in lines if "\t" in line and any(map(is_value, row := split(line, "\t")))]
    filled = {sum(map(bool, row)) for row in rows}
    placed = {tuple(k for k, cell in enumerate(row) if cell) for row in rows}
    return len(filled) == 1 and len(placed) > 1 and len({len(row) for row in rows}) > 1


def _sample_lines(text: bytes, start: int = 0, end: int | None = None) -> list[str]:
    end = len(text) if end is None else end
    if end - start < 1 << 16:
        found = list(_lines_down(text[start:end], 0))
    else:
        step = (end - start) // (4 * _SAMPLE_LINES)
        starts = {max(start, text.rfind(b"\n", start, at) + 1) for at in range(start, end, step)}
        found = [next(_lines_down(text, at)) for at in sorted(starts)]
    kept = [line.text for line in found if not (line.is_blank or line.is_comment)]
    return kept[:: -(-len(kept) // _SAMPLE_LINES) or 1]


def _lines_down(text: bytes, start: int) -> Iterator[Line]:
    while start < len(text):
        end = text.find(b"\n", start) + 1 or len(text)
        if text.count(b'"', start, end) % 2 and re.search(rb'(^|[,;\t])"[^"]*$', text[start:end]):
            closing = text.find(b'"', end, end + _LONGEST_QUOTE)
            end = (text.find(b"\n", closing) + 1 or len(text)) if closing >= 0 else end
        yield _line(text, start, end)
        start = end


def _lines_up(text: bytes) -> Iterator[Line]:
    end = len(text)
    while end > 0:
        start = text.rfind(b"\n", 0, end - 1) + 1
        if text.count(b'"', start, end) % 2 and re.match(rb'[^"]*"([,;\s]|$)', text[start:end]):
            opening = text.rfind(b'"', max(0, start - _LONGEST_QUOTE), start)
            start = text.rfind(b"\n", 0, opening) + 1 if opening >= 0 else start
        yield _line(text, start, end)
        end = start


def _line(text: bytes, start: int, end: int) -> Line:
    return Line(start, end, b" ".join(text[start:end].splitlines()).decode())
