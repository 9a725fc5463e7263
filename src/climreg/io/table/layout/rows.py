"""Where the rows of data lie in a text, among titles, headers, totals and footers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, Self

from climreg.errors import ClimregError
from climreg.io.spelling import is_date, is_text, is_trace, is_value
from climreg.io.table.layout.aligned import commonest_width
from climreg.io.table.layout.lines import (
    SPACES,
    Line,
    is_mostly_values,
    line_at,
    lines_down,
    lines_up,
    sample_lines,
    split,
)
from climreg.io.table.layout.separator import choose_separator

# How many lines the table may lie from either end of the file.
_MOST_SKIPPED = 20_000
# So many lines above the rows may be repeated among them, as on each page of a listing.
HEADING_LINES = 4
# A column may be the time if it has this share of the values that the fullest column has.
_NEARLY_FULL = 0.8
_LONGEST_LABEL = 39
_TOTAL = re.compile(r"(total|sum|mean|average)s?\b", re.IGNORECASE)
_PLAIN_GAP = re.compile(r"|NA|NaN|n/a|null|\*{3,}", re.IGNORECASE)
_LATITUDE_BAND = re.compile(r"-?\d+[NS]|EQU")


class NoTableError(ClimregError):
    """A text holds no rows of numbers."""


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
        return split(line_at(text, self.start).text, self.separator)

    def with_first_row_above(self, text: bytes) -> Self:
        """Take the first row for a header, although it looks like data."""
        first = line_at(text, self.start)
        return replace(self, start=first.end, sample=self.sample[1:], above=[*self.above, first])


def find_layout(text: bytes, separator: str | None) -> Layout:
    """Find the rows of data, by how they resemble lines taken from all through the text."""
    lines = sample_lines(text, 0, len(text))
    separator = separator or choose_separator(lines)
    pattern = _RowPattern.of([split(line, separator) for line in lines], separator)
    first_row, above = _find_first_row(text, pattern)
    last_row, below = _find_last_row(text, pattern, first_row)
    start = first_row.start
    end = max(first_row.end, last_row.end)
    rows = (split(line, separator) for line in sample_lines(text, start, end))
    sample = [row for row in rows if pattern.fits(row)]
    return Layout(separator, start, end, sample, above, below)


@dataclass(frozen=True)
class _RowPattern:
    """What a row of data looks like.

    Attributes
    ----------
    width
        The commonest number of cells.
    value_columns
        The places of the columns that hold more numbers and dates than words.
    time_column, time_kind
        The place of a column of times that nearly every row has, and what it holds; or None.
    """

    separator: str
    width: int
    value_columns: list[int]
    time_column: int | None = None
    time_kind: Literal["date", "year"] | None = None

    @classmethod
    def of(cls, lines: Sequence[list[str]], separator: str) -> Self:
        """Learn the pattern from the cells of a sample of lines, most of which are rows."""
        rows = [cells for cells in lines if any(map(is_value, cells)) and not _names_time(cells)]
        if separator == SPACES:
            rows = [row for row in rows if is_mostly_values(row)] or rows
        if not rows:
            raise NoTableError("it has no rows of numbers")
        width = commonest_width(map(len, rows))
        columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
        n_values = [sum(map(is_value, column)) for column in columns]
        value_columns = [
            place for place in range(width) if n_values[place] > sum(map(is_text, columns[place]))
        ]
        if not value_columns:
            raise NoTableError("it has no column of numbers")

        most_values = max(n_values[place] for place in value_columns)
        full = [place for place in value_columns if n_values[place] >= _NEARLY_FULL * most_values]
        varying = [place for place in full if len(set(columns[place])) > 1]
        for place in varying:
            if sum(map(is_date, columns[place])) > n_values[place] / 2:
                return cls(separator, width, value_columns, place, "date")
        for place in varying:
            if sum(map(_is_year, columns[place])) > n_values[place] / 2:
                return cls(separator, width, value_columns, place, "year")
        return cls(separator, width, value_columns)

    def is_row(self, line: Line) -> bool:
        """Tell whether a line is a row of data."""
        if line.is_blank or line.is_comment:
            return False
        return self.fits(split(line.text, self.separator))

    def is_row_of_gaps(self, line: Line) -> bool:
        """Tell a station whose values are all missing from a header or a footer."""
        # A lone column of what look like years may well be the values.
        has_times = self.time_kind == "date" or (
            self.time_kind == "year" and len(self.value_columns) > 1
        )
        cells = split(line.text, self.separator)
        if has_times or line.is_comment or len(cells) != self.width:
            return False
        labels = [cell for place, cell in enumerate(cells) if place not in self.value_columns]
        are_all_gaps = all(_PLAIN_GAP.fullmatch(cells[place]) for place in self.value_columns)
        return are_all_gaps and bool(labels) and all(map(_is_label, labels))

    def is_header(self, line: Line) -> bool:
        """Tell whether a line has a name for each column of numbers."""
        cells = split(line.text, self.separator)
        if len(cells) != self.width:
            return False
        return all(is_text(cells[place]) for place in self.value_columns)

    def fits(self, cells: list[str]) -> bool:
        """Tell whether the cells of a line are those of a row."""
        if _names_time(cells) or len(cells) < min(self.width, 2):
            return False
        # A trace of rain is spelled like a word, but is no sign of a header.
        entries = [cells[place] for place in self.value_columns if place < len(cells)]
        entries = [cell for cell in entries if not is_trace(cell)]
        # Bands such as 24N are spelled like flagged numbers, but are names.
        if entries and all(map(_LATITUDE_BAND.fullmatch, entries)):
            return False
        n_values = sum(map(is_value, entries))
        n_words = sum(map(is_text, entries))
        if self.separator == SPACES:
            # Two years alone are the span that NOAA's index files begin with.
            is_span = self.width > 2 and len(cells) == 2 and all(map(_is_year, cells))
            is_prose = 2 * n_words >= max(len(entries), 2)
            if is_span or is_prose:
                return False

        if self.time_column is not None:
            time = cells[self.time_column] if self.time_column < len(cells) else ""
            return self._fits_with_time(cells, time, n_values=n_values, n_words=n_words)
        first = _first_filled(cells)
        if _TOTAL.match(first):
            return False
        if n_values or n_words:
            return n_values > n_words
        return bool(first) and not is_text(first)

    def _fits_with_time(self, cells: list[str], time: str, *, n_values: int, n_words: int) -> bool:
        """Finish `fits` where rows have a time, and this line has `time` in its place."""
        if is_date(time) or _is_year(time):
            return True
        if _TOTAL.match(_first_filled(cells)):
            return False
        is_whole = len(cells) == self.width
        if is_value(time):
            # Heights of about 1,000 m look like years, and a core's years pass 1000.
            return n_values > n_words + 1 or (is_whole and n_values == len(self.value_columns))
        # What looked like years may be a measurement, which a station lacks.
        names_a_station = is_whole and 0 not in self.value_columns and _is_label(cells[0])
        if self.time_kind == "date" or not names_a_station:
            return False
        return not is_text(time) and n_values > n_words


def _find_first_row(text: bytes, pattern: _RowPattern) -> tuple[Line, list[Line]]:
    """Give the first row, and the lines above it."""
    above: list[Line] = []
    for line in islice(lines_down(text, 0), _MOST_SKIPPED):
        if pattern.is_row(line) and not _is_preamble(text, line, pattern, above):
            return line, above
        if above and pattern.is_row_of_gaps(line) and pattern.is_header(above[-1]):
            return line, above
        above.append(line)
    raise NoTableError("it has no rows of numbers")


def _find_last_row(text: bytes, pattern: _RowPattern, first_row: Line) -> tuple[Line, list[Line]]:
    """Give the last row, and the lines below it."""
    skipped: list[Line] = []
    for line in lines_up(text):
        must_stop = line.start <= first_row.start or len(skipped) > _MOST_SKIPPED
        if must_stop or pattern.is_row(line) or pattern.is_row_of_gaps(line):
            break
        skipped.append(line)
    return line, skipped[::-1]


def _is_preamble(text: bytes, candidate: Line, pattern: _RowPattern, above: list[Line]) -> bool:
    """Tell whether a line like a row is only a detail above the table, which has yet to start.

    It is, if a new header follows within two lines, and a row within four more.
    """
    following = (line for line in lines_down(text, candidate.end) if not line.is_blank)
    uncommented = (line for line in following if not line.is_comment)
    for line in islice(uncommented, 2):
        cells = [cell for cell in split(line.text, pattern.separator) if cell]
        if len(cells) >= pattern.width > 1 and all(map(is_text, cells)):
            is_repeated = any(line.text == earlier.text for earlier in above[-HEADING_LINES:])
            return not is_repeated and any(map(pattern.is_row, islice(following, 4)))
    return False


def _first_filled(cells: list[str]) -> str:
    return next((cell for cell in cells if cell), "")


def _is_year(cell: str) -> bool:
    """Tell whether a cell starts like a year: 1950, 1950.04, 195001 or 19500131."""
    return bool(re.fullmatch(r"[12]\d{3}(?:[.,]\d+|(?:\d\d){0,4})\*?", cell))


def _is_label(cell: str) -> bool:
    """Tell whether a cell could name a station, as opposed to being a total or a remark."""
    is_remark = len(cell) > _LONGEST_LABEL or ":" in cell
    return is_text(cell) and not is_remark and not _TOTAL.match(cell)


def _names_time(cells: list[str]) -> bool:
    """Tell a header such as "year,1,2,3", whose other names are numbers."""
    return bool(cells) and cells[0].lower() in ("year", "yr", "date", "time")
