"""A CPT file as blocks: each a line of tags, a line of column labels, and rows of numbers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Floats
from climreg.errors import ClimregError

_FIRST_LINE = re.compile(rb'^[\s"]*(xmlns:cpt\s*=|cpt:(nfields|field|ncats)\s*=)', re.MULTILINE)
_START_BYTES = 2048
_TAG = re.compile(r"\b(?:cpt|cf):(\w+)\s*=")
# The namespaces, and the list of the periods that the blocks give again.
_PASSED_OVER = re.compile(r"xmlns:|cpt:T\s")
# Fortran fills a number that is too wide for its column with stars.
_GAP = re.compile(r"\*+|na|n/a|", re.IGNORECASE)
# These describe one field, so another field does not inherit them.
_OF_ONE_FIELD = ("standard_name", "z", "s", "l", "m", "c", "clim_prob")


class _Line(NamedTuple):
    number: int
    text: str


@dataclass(frozen=True)
class Block:
    """One table of a file.

    Attributes
    ----------
    line
        The number of its line of tags.
    tags
        Its own and those that it inherits, by their names in lower case and without "cpt:".
    columns, rows
        The labels.
    about_columns
        The rows such as cpt:X and cpt:Name, named as the tags are.
    values : (row, column)
        With NaN for the declared marker.
    """

    line: int
    tags: dict[str, str]
    columns: tuple[str, ...]
    rows: tuple[str, ...]
    about_columns: dict[str, list[str]]
    values: Floats


def is_cpt(path: Path) -> bool:
    """Tell a CPT file by its first lines, whatever its suffix."""
    with path.open("rb") as file:
        start = file.read(_START_BYTES)
    # These are the marks of byte order, and the padding of UTF-16.
    plain = start.lstrip(b"\xef\xbb\xbf\xff\xfe").replace(b"\0", b"")
    return _FIRST_LINE.search(plain) is not None


def blocks_of(text: str, markers: Sequence[float]) -> list[Block]:
    """Split a file. A block inherits the tags that it lacks from the last one of its field."""
    blocks = []
    tags: dict[str, str] = {}
    tags_by_field: dict[str | None, dict[str, str]] = {}
    for tag_line, body in _sections(text):
        own = _tags_in(tag_line.text)
        field = own.get("field", tags.get("field"))
        if field in tags_by_field:
            tags = tags_by_field[field]
        elif tags_by_field:
            tags = {key: value for key, value in tags.items() if key not in _OF_ONE_FIELD}
        tags = tags | own
        is_preamble = set(own) <= {"nfields", "ncats"}
        if not is_preamble:
            tags_by_field[field] = tags
            blocks.append(_block(tag_line.number, tags, body, markers))
    if not blocks:
        raise ClimregError("it has no block of values. It may be cut short: fetch it again")
    return blocks


def numbers_in(words: Sequence[str], where: str) -> Floats:
    """Read the cells of one row. `where` names the row in an error."""
    try:
        return np.array(words, np.float64)
    except ValueError:
        return np.array([_number(word, where) for word in words])


def _number(word: str, where: str) -> float:
    if _GAP.fullmatch(word):
        return np.nan
    try:
        return float(word)
    except ValueError:
        raise ClimregError(
            f"{where} has {word!r}, which is not a number. Write it with a decimal point, or as "
            "the marker of cpt:missing"
        ) from None


def _sections(text: str) -> Iterator[tuple[_Line, list[_Line]]]:
    """Give each line of tags with the lines that follow it."""
    tag_line = None
    body: list[_Line] = []
    # A spreadsheet puts quotes around the cells that hold commas.
    for number, line in enumerate(text.replace('"', "").split("\n"), 1):
        words = line.strip()
        if _TAG.match(words):
            if tag_line is not None:
                yield tag_line, body
            tag_line = _Line(number, words)
            body = []
        elif words and not _PASSED_OVER.match(words):
            body.append(_Line(number, line.rstrip()))
    if tag_line is not None:
        yield tag_line, body


def _tags_in(line: str) -> dict[str, str]:
    _, *pieces = _TAG.split(line)
    pairs = zip(pieces[::2], pieces[1::2], strict=True)
    return {name.lower(): value.strip(", \t") for name, value in pairs}


def _cells(line: _Line) -> list[str]:
    if "\t" in line.text:
        return [cell.strip() for cell in line.text.lstrip().split("\t")]
    return line.text.split()


def _block(line: int, tags: dict[str, str], body: list[_Line], markers: Sequence[float]) -> Block:
    for name in ("nrow", "ncol", "row", "col"):
        if name not in tags:
            raise ClimregError(f"the block in line {line} has no tag cpt:{name}. Add it")
    columns = _cells(body[0]) if body else []
    about_columns = {}
    labels = []
    rows = []
    for row in body[1:]:
        label, *cells = _cells(row)
        if label.lower().startswith("cpt:"):
            # The last stations may have no name or height.
            padding = [""] * (len(columns) - len(cells))
            cells += padding
            about_columns[label.lower().removeprefix("cpt:")] = cells
        else:
            labels.append(label)
            rows.append(numbers_in(cells, f"line {row.number}"))
        if len(cells) != len(columns):
            raise ClimregError(
                f"line {row.number} has {len(cells)} values, and its block has {len(columns)} "
                "columns. Give each column a value, or the marker of cpt:missing"
            )
    if not rows or (tags["nrow"], tags["ncol"]) != (str(len(rows)), str(len(columns))):
        raise ClimregError(
            f"the block in line {line} declares {tags['nrow']} rows and {tags['ncol']} columns, "
            f"and has {len(rows)} and {len(columns)}. If it is not cut short, correct cpt:nrow "
            "and cpt:ncol"
        )
    values = np.array(rows)
    declared = numbers_in([tags.get("missing", "")], f"cpt:missing in line {line}")
    for marker in [*declared, *markers]:
        # CPT prints the tag with more digits than the values.
        values[np.isclose(values, marker, rtol=1e-7, atol=0)] = np.nan
    return Block(line, tags, tuple(columns), tuple(labels), about_columns, values)
