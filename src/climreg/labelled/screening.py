"""Undeclared missing markers in labelled data."""

import numpy as np
import xarray as xr

from climreg.core.arrays import AnyArray
from climreg.core.markers import without_markers


def screened(variable: xr.Variable) -> tuple[xr.Variable, int]:
    """Blank the markers along the first dimension, and count them unless the data are lazy."""
    if variable.chunks is None:
        values, count = _screen(variable.to_numpy())
        return variable.copy(deep=False, data=values), count
    dtype = np.result_type(variable.dtype, np.float32)
    chunks = variable.data.astype(dtype)
    if chunks.numblocks[0] > 1:
        chunks = chunks.rechunk({0: -1} | dict.fromkeys(range(1, chunks.ndim), "auto"))
    return variable.copy(data=chunks.map_blocks(lambda block: _screen(block)[0], dtype=dtype)), 0


def marker_note(name: str, count: int) -> list[str]:
    """Say how many undeclared markers were dropped, if any were."""
    values = f"{count:,} value{'s' * (count > 1)} far outside the rest, like -999 or 1e20"
    return [f"{name} has {values}, taken as missing."] if count else []


def _screen(values: AnyArray) -> tuple[AnyArray, int]:
    cleaned, count = without_markers(np.moveaxis(values, 0, -1))
    return np.moveaxis(cleaned, -1, 0), count
