"""Undoing HDF5's shuffle filter, which stores the first bytes of all values, then the second."""

import numpy as np

from climreg.core.arrays import AnyArray, Bytes
from climreg.core.compile import helper, kernel


def unshuffle(planes: Bytes, values: AnyArray) -> None:
    """Fill the contiguous `values` from their shuffled bytes."""
    _unshuffle(planes, values.reshape(-1).view(np.uint8), values.itemsize)


@helper
def _interleave(planes: Bytes, joined: Bytes, width: int) -> None:
    n_values = len(joined) // width
    for value in range(n_values):
        for byte in range(width):
            joined[np.uint64(width * value + byte)] = planes[np.uint64(byte * n_values + value)]


@kernel("(u1[::1], u1[::1], i8)", group="reading")
def _unshuffle(planes: Bytes, joined: Bytes, width: int) -> None:
    # A compiler that knows the width uses vector registers.
    if width == 2:
        _interleave(planes, joined, 2)
    elif width == 4:
        _interleave(planes, joined, 4)
    elif width == 8:
        _interleave(planes, joined, 8)
    else:
        _interleave(planes, joined, width)
