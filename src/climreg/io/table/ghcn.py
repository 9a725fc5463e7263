"""The fixed-width files of the Global Historical Climatology Network, as tables with a header.

A line holds a station, a year, an element, and its days or months. Each value has three flags.
"""

import re
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import AnyArray

_SLOT = 8
_VALUE = 5
_TENTHS = dict.fromkeys(("TMAX", "TMIN", "TAVG", "TOBS"), "0.1 degC") | {"PRCP": "0.1 mm"}


class _Format(NamedTuple):
    """`fields` gives where each leading column ends."""

    start: re.Pattern[bytes]
    fields: dict[str, int]
    n_values: int
    units: dict[str, str]


_FORMATS = [
    _Format(
        re.compile(rb"[\w-]{11}[12]\d{3}[01]\d[A-Z][A-Z\d*]{3}([ \d-]{4}\d...){28}"),
        {"station": 11, "year": 15, "month": 17, "element": 21},
        31,
        _TENTHS | {"SNOW": "mm", "SNWD": "mm", "AWND": "0.1 m s-1"},
    ),
    _Format(
        re.compile(rb"[\w-]{11}[12]\d{3}[A-Z]{4}([ \d-]{4}\d...){11}"),
        {"station": 11, "year": 15, "element": 19},
        12,
        dict.fromkeys(("TMAX", "TMIN", "TAVG"), "0.01 degC"),
    ),
]


class Converted(NamedTuple):
    """The table as CSV, the units of its elements, and notes."""

    text: bytes
    units: dict[str, str]
    notes: list[str]


def as_table(text: bytes) -> Converted | None:
    """Convert a file of GHCN-Daily or GHCN-Monthly. Give None for any other."""
    form = next((each for each in _FORMATS if each.start.match(text)), None)
    if form is None:
        return None
    lead = max(form.fields.values())
    width = lead + _SLOT * form.n_values
    lines = np.array(text.splitlines(), f"S{width}").view(np.uint8).reshape(-1, width)
    lines = np.where(lines == 0, np.uint8(ord(" ")), lines)
    slots = lines[:, lead:].reshape(len(lines), form.n_values, _SLOT)
    values = slots[..., :_VALUE].copy()
    absent = (values == np.frombuffer(b"-9999", np.uint8)).all(axis=-1)
    # The second flag names the check that a value failed. In monthly files, A marks an adjustment.
    failed = ~np.isin(slots[..., _VALUE + 1], np.frombuffer(b" A", np.uint8)) & ~absent
    values[absent | failed] = ord(" ")
    columns = [
        *np.split(lines[:, :lead], list(form.fields.values())[:-1], axis=1),
        *values.swapaxes(0, 1),
    ]
    header = ",".join([*form.fields, *map(str, range(1, form.n_values + 1))])
    note = (
        f"{failed.sum():,} values, in all elements, failed GHCN's quality checks and are missing."
    )
    return Converted(
        f"{header}\n".encode() + _joined(columns), form.units, [note] * bool(failed.any())
    )


def _joined(columns: list[AnyArray]) -> bytes:
    comma = np.full((len(columns[0]), 1), ord(","), np.uint8)
    characters = np.hstack([part for column in columns for part in (column, comma)])
    characters[:, -1] = ord("\n")
    return characters.tobytes()
