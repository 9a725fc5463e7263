"""The lines of a text, from either end or as a sample, and the cells of one line."""

import csv
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from climreg.io import spelling
from climreg.io.table.layout import aligned

# The separator that stands for any run of spaces.
SPACES = " "
SAMPLE_LINES = 48
# A text shorter than this is cut into lines whole. A longer one is only probed.
_SHORT_TEXT_BYTES = 1 << 16
# More lines are probed than are wanted, since some are blank or comments.
_N_PROBES = 4 * SAMPLE_LINES
# How far from a line the rest of a quoted cell is sought.
_LONGEST_QUOTE = 500
_OPENS_A_QUOTE = re.compile(rb'(^|[,;\t])"[^"]*$')
_CLOSES_A_QUOTE = re.compile(rb'[^"]*"([,;\s]|$)')


class Line(NamedTuple):
    """One record: a line, or several where a quoted cell holds a line break.

    `start` and `end` are its offsets in the bytes of the whole text.
    """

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


def is_mostly_values(cells: list[str]) -> bool:
    """Tell whether a line has at least as many numbers and dates as words."""
    return sum(map(spelling.is_value, cells)) >= sum(map(spelling.is_text, cells))


def sample_lines(text: bytes, start: int, end: int) -> list[str]:
    """Give up to `SAMPLE_LINES` lines from all through `text[start:end]`, but no comments."""
    if end - start < _SHORT_TEXT_BYTES:
        lines = list(lines_down(text[start:end], 0))
    else:
        probes = range(start, end, (end - start) // _N_PROBES)
        line_starts = {max(start, text.rfind(b"\n", start, probe) + 1) for probe in probes}
        lines = [line_at(text, line_start) for line_start in sorted(line_starts)]
    texts = [line.text for line in lines if not (line.is_blank or line.is_comment)]
    stride = max(1, math.ceil(len(texts) / SAMPLE_LINES))
    return texts[::stride]


def line_at(text: bytes, start: int) -> Line:
    """Give the record that starts at an offset."""
    return next(lines_down(text, start))


def lines_down(text: bytes, start: int) -> Iterator[Line]:
    """Give the records from an offset to the end."""
    while start < len(text):
        end = _end_of_line(text, start)
        if text.count(b'"', start, end) % 2 and _OPENS_A_QUOTE.search(text[start:end]):
            closing = text.find(b'"', end, end + _LONGEST_QUOTE)
            if closing >= 0:
                end = _end_of_line(text, closing)
        yield _record(text, start, end)
        start = end


def lines_up(text: bytes) -> Iterator[Line]:
    """Give the records from the last to the first."""
    end = len(text)
    while end > 0:
        start = _start_of_line(text, end - 1)
        if text.count(b'"', start, end) % 2 and _CLOSES_A_QUOTE.match(text[start:end]):
            opening = text.rfind(b'"', max(0, start - _LONGEST_QUOTE), start)
            if opening >= 0:
                start = _start_of_line(text, opening)
        yield _record(text, start, end)
        end = start


def _start_of_line(text: bytes, offset: int) -> int:
    return text.rfind(b"\n", 0, offset) + 1


def _end_of_line(text: bytes, offset: int) -> int:
    line_feed = text.find(b"\n", offset)
    return len(text) if line_feed < 0 else line_feed + 1


def _record(text: bytes, start: int, end: int) -> Line:
    return Line(start, end, b" ".join(text[start:end].splitlines()).decode())
