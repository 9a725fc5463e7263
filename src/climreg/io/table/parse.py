"""Rows of text to a frame, by pandas' parser, on all cores where the table is long."""

import io
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import Any, Self

import numpy as np
import pandas as pd

from climreg.blocks.threads import over_threads
from climreg.core.arrays import spans
from climreg.errors import ClimregError
from climreg.io.table import spelling
from climreg.io.table.layout import split
from climreg.io.table.text import MAX_CELLS
from climreg.io.table.time_columns import role_of
from climreg.labelled.grid.identity import is_identifier

_PIECE = 1 << 21
_PLAINLY_MISSING = ["", "NA", "NaN", "nan"]
_PLAIN_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?")
_COMMENT_LINE = re.compile(rf"^{spelling.COMMENT.pattern}.*".encode(), re.MULTILINE)
_UNEVEN = (pd.errors.ParserError, pd.errors.ParserWarning)


def without_comments(rows: bytes) -> bytes:
    """Blank the comment lines among rows."""
    marked = any(mark in rows for mark in b"#%!")
    return _COMMENT_LINE.sub(b"", rows) if marked else rows


@dataclass(frozen=True)
class Parser:
    """Reads rows of `width` cells. Plain numbers and ISO dates are converted; the rest is text."""

    separator: str
    width: int
    options: dict[str, Any]

    @classmethod
    def of(
        cls, separator: str, names: Sequence[str], sample: list[list[str]], decimal: str | None
    ) -> Self:
        """Choose how to read each column, from a sample of the rows."""
        as_text, dates, absent = {}, [], {len(names): [""]}
        columns = [*zip_longest(*sample, fillvalue=""), *[()] * len(names)]
        for place, (name, cells) in enumerate(zip(names, columns, strict=False)):
            padded = not role_of(name) and any(map(spelling.is_padded, cells))
            if padded or (is_identifier(name) and not any("." in c for c in cells)):
                as_text[place] = "str"
            elif cells and all(map(_PLAIN_ISO.fullmatch, cells)):
                dates.append(place)
            # In a column of words, NA may be a name.
            is_words = any(map(spelling.is_text, cells)) and not any(map(spelling.is_value, cells))
            as_text |= {place: "category"} if is_words and place not in as_text else {}
            absent[place] = [""] if place in as_text else _PLAINLY_MISSING
        options = {"dtype": as_text, "na_values": absent, "parse_dates": dates}
        options |= {"decimal": "," if decimal == "," != separator else "."}
        return cls(separator, len(names), options)

    def parse(self, text: bytes, start: int, end: int, first_line: int) -> pd.DataFrame:
        """Read `text[start:end]` to a frame that is indexed by line number."""
        if (end - start) * self.width > MAX_CELLS:
            feeds = (
                np.frombuffer(text, np.uint8)[start:end][each] == 10
                for each in spans(end - start, _PIECE)
            )
            if sum(map(np.count_nonzero, feeds)) * self.width > MAX_CELLS:
                raise ClimregError(f"it has over {MAX_CELLS:,} cells, the limit. Split it")
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            frame = self._in_pieces(text, start, end) if end - start > 2 * _PIECE else None
            try:
                frame = self._read(text[start:end]) if frame is None else frame
            except _UNEVEN as error:
                raise self.uneven(text[start:end], self.width, first_line) from error
        return frame.set_axis(pd.RangeIndex(first_line, first_line + len(frame)))

    def uneven(self, rows: bytes, width: int, first_line: int) -> ClimregError:
        """Name the first line with a value beyond `width` columns."""
        for number, line in enumerate(without_comments(rows).decode().split("\n"), first_line):
            if any((cells := split(line, self.separator))[width:]):
                return ClimregError(
                    f"line {number:,} has {len(cells)} cells where the table has {width} columns: "
                    f"{line[:60]!r}. Quote any text that holds the separator, and write no "
                    "decimal commas between commas"
                )
        return ClimregError("a quotation mark is never closed, or rows differ in length. Mend it")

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
            **self.options,
        )
        # One spare cell may hold a remark. More would have been taken for an index.
        spare = frame.iloc[:, -1].dropna()
        if not isinstance(frame.index, pd.RangeIndex) or any(
            map(spelling.is_value, map(str, spare))
        ):
            raise pd.errors.ParserError
        return frame.iloc[:, :-1]

    def _in_pieces(self, text: bytes, start: int, end: int) -> pd.DataFrame | None:
        """Give None where the pieces disagree, as when a cut falls inside quotes."""
        cuts = [text.index(b"\n", at) + 1 for at in range(start + _PIECE, end - _PIECE, _PIECE)]
        pieces = list(pairwise([start, *cuts, end]))
        frames: dict[tuple[int, int], pd.DataFrame] = {}
        try:
            over_threads(lambda at: frames.setdefault(at, self._read(text[at[0] : at[1]])), pieces)
        except _UNEVEN:
            return None
        kinds = {tuple(t.kind.replace("i", "f") for t in frame.dtypes) for frame in frames.values()}
        return pd.concat([frames[at] for at in pieces]) if len(kinds) == 1 else None
