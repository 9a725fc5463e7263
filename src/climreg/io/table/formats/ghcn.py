"""The fixed-width files of the Global Historical Climatology Network, as tables with a header.

A line holds a station, a year, an element, and its days or months. Each value has three flags.
"""

import re
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import AnyArray

# Each day or month has a slot: the characters of its value, then its three flags.
_VALUE_WIDTH = 5
_SLOT_WIDTH = _VALUE_WIDTH + 3
# The second flag names the check that a value failed. In monthly files, A marks an adjustment.
_QUALITY_FLAG = _VALUE_WIDTH + 1
_PASSED = np.frombuffer(b" A", np.uint8)
_MISSING = np.frombuffer(b"-9999", np.uint8)
_SPACE = np.uint8(ord(" "))


class _Format(NamedTuple):
    """One of GHCN's formats. `field_ends` gives where each column before the values ends."""

    first_line: re.Pattern[bytes]
    field_ends: dict[str, int]
    n_values: int
    units: dict[str, str]


_DAILY = _Format(
    first_line=re.compile(rb"[\w-]{11}[12]\d{3}[01]\d[A-Z][A-Z\d*]{3}([ \d-]{4}\d...){28}"),
    field_ends={"station": 11, "year": 15, "month": 17, "element": 21},
    n_values=31,
    units=dict.fromkeys(("TMAX", "TMIN", "TAVG", "TOBS"), "0.1 degC")
    | {"PRCP": "0.1 mm", "SNOW": "mm", "SNWD": "mm", "AWND": "0.1 m s-1"},
)
_MONTHLY = _Format(
    first_line=re.compile(rb"[\w-]{11}[12]\d{3}[A-Z]{4}([ \d-]{4}\d...){11}"),
    field_ends={"station": 11, "year": 15, "element": 19},
    n_values=12,
    units=dict.fromkeys(("TMAX", "TMIN", "TAVG"), "0.01 degC"),
)


class Converted(NamedTuple):
    """The table as CSV, the units of its elements, and notes."""

    text: bytes
    units: dict[str, str]
    notes: list[str]


def as_table(text: bytes) -> Converted | None:
    """Convert a file of GHCN-Daily or GHCN-Monthly. Give None for any other."""
    for file_format in (_DAILY, _MONTHLY):
        if file_format.first_line.match(text):
            return _converted(text, file_format)
    return None


def _converted(text: bytes, file_format: _Format) -> Converted:
    *field_cuts, values_start = file_format.field_ends.values()
    n_values = file_format.n_values
    characters = _as_characters(text, width=values_start + _SLOT_WIDTH * n_values)
    slots = characters[:, values_start:].reshape(len(characters), n_values, _SLOT_WIDTH)

    values = slots[..., :_VALUE_WIDTH].copy()
    missing = (values == _MISSING).all(axis=-1)
    failed = ~np.isin(slots[..., _QUALITY_FLAG], _PASSED) & ~missing
    values[missing | failed] = _SPACE
    notes = []
    if failed.any():
        notes.append(
            f"{failed.sum():,} values, in all elements, failed GHCN's quality checks and are "
            "missing."
        )

    names = [*file_format.field_ends, *map(str, range(1, n_values + 1))]
    header = ",".join(names) + "\n"
    fields = np.split(characters[:, :values_start], field_cuts, axis=1)
    rows = _with_commas([*fields, *values.swapaxes(0, 1)])
    return Converted(header.encode() + rows, file_format.units, notes)


def _as_characters(text: bytes, width: int) -> AnyArray:
    """Give the (line, width) bytes of a text, with short lines filled out by spaces."""
    characters = np.array(text.splitlines(), f"S{width}").view(np.uint8).reshape(-1, width)
    return np.where(characters == 0, _SPACE, characters)


def _with_commas(columns: list[AnyArray]) -> bytes:
    """Join columns, each of (line, character) bytes, as CSV."""
    comma = np.full((len(columns[0]), 1), ord(","), np.uint8)
    characters = np.hstack([part for column in columns for part in (column, comma)])
    characters[:, -1] = ord("\n")
    return characters.tobytes()
