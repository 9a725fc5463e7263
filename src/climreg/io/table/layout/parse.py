"""Rows of text to a frame, by pandas' parser, on all cores where the table is long."""

import io
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd

from climreg.blocks.threads import over_threads
from climreg.core.arrays import spans
from climreg.errors import ClimregError
from climreg.io import spelling
from climreg.io.limits import MAX_CELLS
from climreg.io.table.layout.lines import split
from climreg.io.table.time.roles import role_of
from climreg.labelled.grid.identity import is_identifier

# The bytes that one thread parses at a time.
_PIECE_BYTES = 1 << 21
_PLAINLY_MISSING = ["", "NA", "NaN", "nan"]
_PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?")
_COMMENT_LINE = re.compile(rf"^{spelling.COMMENT.pattern}.*".encode(), re.MULTILINE)
_UNEVEN_ROW_ERRORS = (pd.errors.ParserError, pd.errors.ParserWarning)


def without_comments(rows: bytes) -> bytes:
    """Blank the comment lines among rows."""
    # Looking for a mark is far quicker than matching every line.
    if any(mark in rows for mark in b"#%!"):
        return _COMMENT_LINE.sub(b"", rows)
    return rows


@dataclass(frozen=True)
class Parser:
    """Reads rows of `width` cells. Plain numbers and ISO dates are converted; the rest is text."""

    separator: str
    width: int
    csv_options: dict[str, Any]

    @classmethod
    def of(
        cls, separator: str, names: Sequence[str], sample: list[list[str]], decimal: str | None
    ) -> Self:
        """Choose how to read each column, from a sample of the rows."""
        text_dtypes = {}
        date_columns = []
        spare_column = len(names)
        missing_words = {spare_column: [""]}
        sample_width = max(map(len, sample), default=0)
        for place, name in enumerate(names):
            cells = [row[place] if place < len(row) else "" for row in sample]
            if _holds_codes(name, cells):
                text_dtypes[place] = "str"
            elif place < sample_width and all(map(_PLAIN_ISO.fullmatch, cells)):
                date_columns.append(place)
            elif any(map(spelling.is_text, cells)) and not any(map(spelling.is_value, cells)):
                text_dtypes[place] = "category"
            # In a column of words, NA may be a name.
            missing_words[place] = [""] if place in text_dtypes else _PLAINLY_MISSING
        has_decimal_commas = decimal == "," and separator != ","
        csv_options = {
            "dtype": text_dtypes,
            "na_values": missing_words,
            "parse_dates": date_columns,
            "decimal": "," if has_decimal_commas else ".",
        }
        return cls(separator, len(names), csv_options)

    def parse(self, text: bytes, start: int, end: int, first_line: int) -> pd.DataFrame:
        """Read `text[start:end]` to a frame that is indexed by line number."""
        self._refuse_too_many_cells(text, start, end)
        frame = None
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            if end - start > 2 * _PIECE_BYTES:
                frame = self._read_in_pieces(text, start, end)
            if frame is None:
                try:
                    frame = self._read(text[start:end])
                except _UNEVEN_ROW_ERRORS as error:
                    raise self.uneven_row(text[start:end], self.width, first_line) from error
        return frame.set_axis(pd.RangeIndex(first_line, first_line + len(frame)))

    def uneven_row(self, rows: bytes, width: int, first_line: int) -> ClimregError:
        """Give the error that names the first line with a value beyond `width` columns."""
        lines = without_comments(rows).decode().split("\n")
        for number, line in enumerate(lines, first_line):
            cells = split(line, self.separator)
            if any(cells[width:]):
                return ClimregError(
                    f"line {number:,} has {len(cells)} cells where the table has {width} columns: "
                    f"{line[:60]!r}. Quote any text that holds the separator, and write no "
                    "decimal commas between commas"
                )
        return ClimregError("a quotation mark is never closed, or rows differ in length. Mend it")

    def _refuse_too_many_cells(self, text: bytes, start: int, end: int) -> None:
        # A line takes at least a byte, so the lines of most tables need not be counted.
        if (end - start) * self.width <= MAX_CELLS:
            return
        characters = np.frombuffer(text, np.uint8)[start:end]
        n_lines = sum(
            np.count_nonzero(characters[piece] == ord("\n"))
            for piece in spans(end - start, _PIECE_BYTES)
        )
        if n_lines * self.width > MAX_CELLS:
            raise ClimregError(f"it has over {MAX_CELLS:,} cells, the limit. Split it")

    def _read(self, rows: bytes) -> pd.DataFrame:
        frame: pd.DataFrame = pd.read_csv(
            io.BytesIO(without_comments(rows)),
            sep=self.separator,
            header=None,
            names=range(self.width + 1),
            date_format="ISO8601",
            keep_default_na=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
            **self.csv_options,
        )
        # One spare cell may hold a remark. More would have been taken for an index.
        spare_cells = frame.iloc[:, -1].dropna()
        has_index = not isinstance(frame.index, pd.RangeIndex)
        if has_index or any(spelling.is_value(str(cell)) for cell in spare_cells):
            raise pd.errors.ParserError
        return frame.iloc[:, :-1]

    def _read_in_pieces(self, text: bytes, start: int, end: int) -> pd.DataFrame | None:
        """Read on all threads. Give None if the pieces disagree, as when a cut falls in quotes."""
        rough_cuts = range(start + _PIECE_BYTES, end - _PIECE_BYTES, _PIECE_BYTES)
        cuts = [text.index(b"\n", offset) + 1 for offset in rough_cuts]
        pieces = list(pairwise([start, *cuts, end]))
        frames: dict[tuple[int, int], pd.DataFrame] = {}

        def read_piece(piece: tuple[int, int]) -> None:
            frames[piece] = self._read(text[slice(*piece)])

        try:
            over_threads(read_piece, pieces)
        except _UNEVEN_ROW_ERRORS:
            return None
        if len({_column_kinds(frame) for frame in frames.values()}) > 1:
            return None
        return pd.concat([frames[piece] for piece in pieces])


def _holds_codes(name: str, cells: Sequence[str]) -> bool:
    """Tell whether digits must stay text, as the station number 01001 must."""
    if not role_of(name) and any(map(spelling.is_padded, cells)):
        return True
    return is_identifier(name) and not any("." in cell for cell in cells)


def _column_kinds(frame: pd.DataFrame) -> tuple[str, ...]:
    """Give each column's kind of type. Integers count as floats, since the two join well."""
    return tuple(dtype.kind.replace("i", "f") for dtype in frame.dtypes)
