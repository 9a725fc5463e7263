"""A table's file as text, within limits."""

import re
from pathlib import Path

import charset_normalizer

from climreg.errors import ClimregError

MAX_BYTES = 1 << 30
MAX_LINE = 1 << 20
MAX_CELLS = 200_000_000
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252", "latin_1"]
_LONE_RETURN = re.compile(rb"\r(?=[^\n])")
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or protected Excel workbook. Save it as a plain .xlsx or CSV",
    b"%PDF": "a PDF. Get the table as CSV or text",
}


def read_bytes(path: Path, label: Path) -> bytes:
    """Read the file that the user knows as `label`."""
    if path.stat().st_size > MAX_BYTES:
        raise too_large(label, f"is over {MAX_BYTES >> 20:,} MiB")
    return path.read_bytes()


def as_text(data: bytes, path: Path) -> bytes:
    """Give a text file as UTF-8, which the parser reads, with a line feed in each line end."""
    if other := _OTHER_FORMATS.get(data[:4]):
        raise ClimregError(f"{path} is {other}.")
    # ASCII is UTF-8 already, and copying a long file takes as long as parsing it.
    text = data if data.isascii() else _as_utf8(data)
    if text[:4096].count(b"\0") > 64:
        raise ClimregError(
            f"{path} is not text. climreg reads tables, xlsx, NetCDF, GRIB and Zarr."
        )
    if re.match(rb"\s*(<!doctype html|<html|<\?xml|\{\s*\"|\[\s*\{)", text[:200], re.IGNORECASE):
        raise ClimregError(
            f"{path} is a web page, XML or JSON, not a table. Download the data as CSV or text."
        )
    if _LONE_RETURN.search(text, 0, MAX_LINE):
        text = _LONE_RETURN.sub(b"\n", text)
    if b"\0" in text or text.endswith(b"\x1a"):
        text = text.translate(None, b"\0\x1a")
    _check_lines(text, path)
    return text


def _as_utf8(data: bytes) -> bytes:
    best = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1.0).best()
    return str(best).encode()


def _check_lines(text: bytes, path: Path) -> None:
    start = 0
    while len(text) - start > MAX_LINE:
        end = text.rfind(b"\n", start, start + MAX_LINE + 1)
        if end < 0:
            line = text.count(b"\n", 0, start) + 1
            raise too_large(path, f"has over {MAX_LINE:,} characters in line {line:,}")
        start = end + 1


def too_large(path: Path, excess: str) -> ClimregError:
    """Give the error for a table that is past a limit."""
    return ClimregError(
        f"{path} {excess}, which is the limit for a table. Split it, or convert it to NetCDF."
    )
