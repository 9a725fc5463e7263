"""A table's file as text, within limits."""

import re
from pathlib import Path

import charset_normalizer

from climreg.errors import ClimregError
from climreg.io import limits

_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252", "latin_1"]
_LONE_RETURN = re.compile(rb"\r(?=[^\n])")
_MARKUP_START = re.compile(rb"\s*(<!doctype html|<html|<\?xml|\{\s*\"|\[\s*\{)", re.IGNORECASE)
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or protected Excel workbook. Save it as a plain .xlsx or CSV",
    b"%PDF": "a PDF. Get the table as CSV or text",
}
# A text may have a few stray null bytes. More than so many at its start make a file binary.
_MOST_NULLS = 64
_START_BYTES = 4096
_NULL = b"\0"
_DOS_END_OF_FILE = b"\x1a"


def read_bytes(path: Path, label: Path) -> bytes:
    """Read the file that the user knows as `label`."""
    if path.stat().st_size > limits.MAX_BYTES:
        raise limits.too_large(label, f"is over {limits.in_mebibytes(limits.MAX_BYTES)}")
    return path.read_bytes()


def as_text(data: bytes, path: Path) -> bytes:
    """Give a text file as UTF-8, which the parser reads, with a line feed in each line end."""
    if other_format := _OTHER_FORMATS.get(data[:4]):
        raise ClimregError(f"{path} is {other_format}.")
    # ASCII is UTF-8 already, and copying a long file takes as long as parsing it.
    text = data if data.isascii() else _as_utf8(data)
    if text[:_START_BYTES].count(_NULL) > _MOST_NULLS:
        raise ClimregError(
            f"{path} is not text. climreg reads tables, xlsx, NetCDF, GRIB and Zarr."
        )
    if _MARKUP_START.match(text[:200]):
        raise ClimregError(
            f"{path} is a web page, XML or JSON, not a table. Download the data as CSV or text."
        )
    if _LONE_RETURN.search(text, 0, limits.MAX_LINE):
        text = _LONE_RETURN.sub(b"\n", text)
    if _NULL in text or text.endswith(_DOS_END_OF_FILE):
        text = text.translate(None, delete=_NULL + _DOS_END_OF_FILE)
    _refuse_long_lines(text, path)
    return text


def _as_utf8(data: bytes) -> bytes:
    best = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()
    return str(best).encode()


def _refuse_long_lines(text: bytes, path: Path) -> None:
    """Step through the text by the last line end within each longest line's reach."""
    start = 0
    while len(text) - start > limits.MAX_LINE:
        end = text.rfind(b"\n", start, start + limits.MAX_LINE + 1)
        if end < 0:
            line_number = text.count(b"\n", 0, start) + 1
            raise limits.too_large(
                path, f"has over {limits.MAX_LINE:,} characters in line {line_number:,}"
            )
        start = end + 1
