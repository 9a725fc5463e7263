"""A table's text as a frame of cells, and what stood around them."""

import re
import statistics
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import pandas as pd

from climreg.io.table import aligned, spelling
from climreg.io.table.across import names_times
from climreg.io.table.header import Header, find_header
from climreg.io.table.layout import SPACES, Layout, Line, find_layout
from climreg.io.table.numbers import decimal_mark
from climreg.io.table.parse import Parser, without_comments

_BLANK = b' \t\r\n,;|"'
_PIECE = 1024


@dataclass(frozen=True)
class Cells:
    """A table, with only its plain numbers converted.

    Attributes
    ----------
    frame
        Indexed by line number, with a column for each of the file's. Every name is unique.
    named
        Whether the file gave the names.
    above, below
        The lines that are neither rows nor header.
    """

    frame: pd.DataFrame
    units: list[str]
    named: bool
    decimal: str | None
    above: list[Line]
    below: list[Line]
    layout: Layout


def read_cells(
    text: bytes, *, separator: str | None, decimal: str | None, header: bool | None, first_line: int
) -> Cells:
    """Find the table in a text and parse its rows."""
    text = _without_blank_end(text)
    layout = find_layout(text, separator)
    first = layout.first_row(text)
    times_across = header is not False and len(layout.sample) > 1 and names_times(first)
    times_across = times_across and not names_times(layout.sample[-1])
    if times_across or (header and not find_header(layout, None, len(first)).names):
        layout = layout.with_first_row_above(text)
    first_line += text.count(b"\n", 0, layout.start)
    separator, sample, spans = layout.separator, layout.sample, None
    start, end = layout.start, layout.end
    if separator == SPACES:
        rows = _without_headings(without_comments(text[start:end]).decode(), layout)
        lines, spans = aligned.with_tabs(rows, first_line)
        text = "\n".join(lines).encode()
        separator, start, end = "\t", 0, len(text)
        sample = [line.split("\t") for line in lines[:: len(lines) // 48 + 1] if line]
    width = len(spans) if spans else max(map(len, sample), default=1)
    found = Header() if header is False else find_header(layout, spans, width)
    names = _unique([*found.names, *[""] * (width - len(found.names))])
    decimal = decimal or decimal_mark(cell for row in sample for cell in row)
    parser = Parser.of(separator, names, sample, decimal)
    frame = parser.parse(text, start, end, first_line).set_axis(names, axis=1)
    # In a lone column an empty line is a missing value.
    frame = _without_stray_rows(frame, found) if len(names) > 1 else frame
    usual = len(found.names) or statistics.median_low(map(len, sample or [names]))
    # Between commas, a stray number may be the decimals of the one before it.
    for _, cells in frame.iloc[:, usual:].items() if separator == "," else ():
        if cells.dtype.kind in "if" and 0 < cells.count() < len(cells) / 2:
            raise parser.uneven(text[start:end], usual, first_line)
    above = [line for line in layout.above if line not in found.lines and not line.is_blank]
    below = [line for line in layout.below if not line.is_blank]
    units = [*found.units, *[""] * len(names)][: len(names)]
    return Cells(frame, units, bool(found.names), decimal, above, below, layout)


def _without_blank_end(text: bytes) -> bytes:
    """Drop the empty rows that a spreadsheet leaves after a table, by the thousand."""
    last = len(text)
    while last and not (stripped := text[max(0, last - _PIECE) : last].rstrip(_BLANK)):
        last = max(0, last - _PIECE)
    end = text.find(b"\n", max(0, last - _PIECE) + len(stripped)) + 1 if last else 0
    return text[:end] if 0 < end < len(text) - _PIECE else text


def _unique(names: list[str]) -> list[str]:
    unique: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        name = " ".join(name.split()) or f"column{number}"
        unique[f"{name} (column {number})" if name in unique else name] = None
    return list(unique)


def _without_headings(body: str, layout: Layout) -> str:
    """Blank the rules and the header lines that are repeated on each page of a listing."""
    headings = {tuple(line.text.split()) for line in layout.above[-4:]}
    if not re.search(r"(?m)^[ \t]*(?:[^\W\d]|[-=_]{3}|\d+[NSEW] )", body):
        return body
    return "\n".join(
        "" if tuple(line.split()) in headings or spelling.RULE.fullmatch(line) else line
        for line in body.split("\n")
    )


def _without_stray_rows(frame: pd.DataFrame, header: Header) -> pd.DataFrame:
    """Drop empty rows, and the header where it is repeated, as in files that were joined."""
    stray = np.ones(len(frame), np.bool_)
    columns = sorted(
        zip_longest(frame.items(), header.names[: frame.shape[1]]),
        key=lambda each: each[0][1].dtype.kind not in "iufM",
    )
    for (_, cells), name in columns:
        if cells.dtype.kind in "iufM":
            stray &= cells.isna().to_numpy()
        else:
            words = cells[stray].astype(object).fillna("").astype(str).str.strip()
            stray[stray] = words.isin(["", name]) | words.str.fullmatch(r"[-=_:]{3,}")
        if not stray.any():
            return frame
    return frame[~stray]
