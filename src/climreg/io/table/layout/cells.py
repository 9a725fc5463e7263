"""A table's text as a frame of cells, and what stood around them."""

import re
import statistics
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from climreg.io import spelling
from climreg.io.table.layout import aligned
from climreg.io.table.layout.header import Header, find_header
from climreg.io.table.layout.lines import SAMPLE_LINES, SPACES, Line
from climreg.io.table.layout.parse import Parser, without_comments
from climreg.io.table.layout.rows import HEADING_LINES, Layout, find_layout
from climreg.io.table.numbers import decimal_mark
from climreg.io.table.time.across import names_times

_BLANK = b' \t\r\n,;|"'
# The end of a text is examined so many bytes at a time, which spares a copy of the whole.
_TAIL_BYTES = 1024
# A line that starts with a letter, a rule or a band such as 24N.
_POSSIBLE_HEADING = re.compile(r"(?m)^[ \t]*(?:[^\W\d]|[-=_]{3}|\d+[NSEW] )")


@dataclass(frozen=True)
class Cells:
    """A table, with only its plain numbers converted.

    Attributes
    ----------
    frame
        Indexed by line number, with a column for each of the file's. Every name is unique.
    units
        Those of each column, from the header, or "".
    named
        Whether the file gave the names.
    decimal
        The decimal mark, if it was given or is proved.
    above, below
        The lines that are neither rows nor header.
    separator
        What sets the cells apart in the file.
    """

    frame: pd.DataFrame
    units: list[str]
    named: bool
    decimal: str | None
    above: list[Line]
    below: list[Line]
    separator: str


class _Body(NamedTuple):
    """The rows as the parser takes them: `text[start:end]`, with one `separator` between cells.

    `sample` has the cells of some rows, and `spans` the positions that aligned columns had.
    """

    text: bytes
    start: int
    end: int
    separator: str
    sample: list[list[str]]
    spans: list[aligned.Span] | None = None

    @property
    def width(self) -> int:
        """The number of columns."""
        if self.spans:
            return len(self.spans)
        return max(map(len, self.sample), default=1)


def read_cells(
    text: bytes, *, separator: str | None, decimal: str | None, header: bool | None, first_line: int
) -> Cells:
    """Find the table in a text and parse its rows.

    An option that is None is inferred. `first_line` is the number that the text's first line has
    in its file.
    """
    text = _without_blank_end(text)
    layout = find_layout(text, separator)
    if _first_row_is_header(text, layout, has_header=header):
        layout = layout.with_first_row_above(text)
    first_row_number = first_line + text.count(b"\n", 0, layout.start)
    body = _body_of(text, layout, first_row_number)

    head = Header() if header is False else find_header(layout, body.spans, body.width)
    names = _unique(_padded(head.names, body.width))
    decimal = decimal or decimal_mark(cell for row in body.sample for cell in row)
    parser = Parser.of(body.separator, names, body.sample, decimal)
    frame = parser.parse(body.text, body.start, body.end, first_row_number).set_axis(names, axis=1)
    # In a lone column an empty line is a missing value.
    if len(names) > 1:
        frame = _without_stray_rows(frame, head.names)
    if body.separator == ",":
        # Between commas, a stray number may be the decimals of the one before it.
        true_width = len(head.names) or statistics.median_low(map(len, body.sample or [names]))
        if _has_stray_numbers(frame.iloc[:, true_width:]):
            raise parser.uneven_row(body.text[body.start : body.end], true_width, first_row_number)

    return Cells(
        frame,
        units=_padded(head.units, len(names))[: len(names)],
        named=bool(head.names),
        decimal=decimal,
        above=[line for line in layout.above if line not in head.lines and not line.is_blank],
        below=[line for line in layout.below if not line.is_blank],
        separator=layout.separator,
    )


def _without_blank_end(text: bytes) -> bytes:
    """Drop the empty rows that a spreadsheet leaves after a table, by the thousand."""
    for tail_end in range(len(text), 0, -_TAIL_BYTES):
        tail_start = max(0, tail_end - _TAIL_BYTES)
        filled = text[tail_start:tail_end].rstrip(_BLANK)
        if filled:
            end = text.find(b"\n", tail_start + len(filled)) + 1
            # A few empty rows do no harm, and are not worth a copy.
            return text[:end] if 0 < end < len(text) - _TAIL_BYTES else text
    return text


def _first_row_is_header(text: bytes, layout: Layout, *, has_header: bool | None) -> bool:
    """Tell whether what looks like the first row of data names the columns."""
    if has_header is False:
        return False
    first_row = layout.first_row(text)
    if len(layout.sample) > 1 and names_times(first_row) and not names_times(layout.sample[-1]):
        return True
    # If the user says that there is a header and none lies above, it is the first row.
    return bool(has_header) and not find_header(layout, None, len(first_row)).names


def _body_of(text: bytes, layout: Layout, first_row_number: int) -> _Body:
    """Take separated rows where they lie, and rewrite aligned ones with tabs."""
    if layout.separator != SPACES:
        return _Body(text, layout.start, layout.end, layout.separator, layout.sample)
    rows = without_comments(text[layout.start : layout.end]).decode()
    lines, spans = aligned.with_tabs(_without_headings(rows, layout), first_row_number)
    tabbed = "\n".join(lines).encode()
    sample = [line.split("\t") for line in lines[:: len(lines) // SAMPLE_LINES + 1] if line]
    return _Body(tabbed, 0, len(tabbed), "\t", sample, spans)


def _without_headings(rows: str, layout: Layout) -> str:
    """Blank the rules and the header lines that are repeated on each page of a listing."""
    if not _POSSIBLE_HEADING.search(rows):
        return rows
    headings = {tuple(line.text.split()) for line in layout.above[-HEADING_LINES:]}
    lines = rows.split("\n")
    for index, line in enumerate(lines):
        if tuple(line.split()) in headings or spelling.RULE.fullmatch(line):
            lines[index] = ""
    return "\n".join(lines)


def _padded(cells: list[str], width: int) -> list[str]:
    return cells + [""] * (width - len(cells))


def _unique(names: list[str]) -> list[str]:
    """Name a column by its number where it has no name, and add that where a name repeats."""
    unique: dict[str, None] = {}
    for number, given in enumerate(names, 1):
        name = " ".join(given.split()) or f"column{number}"
        if name in unique:
            name = f"{name} (column {number})"
        unique[name] = None
    return list(unique)


def _without_stray_rows(frame: pd.DataFrame, header_names: list[str]) -> pd.DataFrame:
    """Drop empty rows, rules, and the header where it is repeated, as in files that were joined."""
    stray = np.ones(len(frame), np.bool_)
    text_columns = []
    # Columns of numbers and dates come first, since they clear most rows at little cost.
    for (_, cells), name in zip(frame.items(), _padded(header_names, frame.shape[1]), strict=False):
        if cells.dtype.kind not in "iufM":
            text_columns.append((cells, name))
            continue
        stray &= cells.isna().to_numpy()
        if not stray.any():
            return frame
    for cells, name in text_columns:
        words = cells[stray].astype(object).fillna("").astype(str).str.strip()
        stray[stray] = words.isin(["", name]) | words.str.fullmatch(r"[-=_:]{3,}")
        if not stray.any():
            return frame
    return frame[~stray]


def _has_stray_numbers(spare_columns: pd.DataFrame) -> bool:
    """Tell whether a column has numbers in some rows, but in under half of them."""
    return any(
        cells.dtype.kind in "if" and 0 < cells.count() < len(cells) / 2
        for _, cells in spare_columns.items()
    )
