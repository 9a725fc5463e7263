"""Turning slabs of time into blocks of whole series, by way of a scratch file."""

import itertools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any

import numpy as np

from climreg.blocks import memory
from climreg.blocks.tiles import Box, box_shape
from climreg.core.arrays import AnyArray

# A block's rows of this size are written one by one, which spares copying them together.
_LEAST_WRITE_BYTES = 2**16


@dataclass(frozen=True)
class Spill:
    """The layout of a file that takes a tile in slabs of rows, and gives it back in blocks.

    The slabs lie one after another, so that writing is sequential. Within a slab, the values of
    each block lie together.

    Attributes
    ----------
    slab_starts
        The first row of each slab, and last the number of rows.
    dtype
        That of the values.
    blocks
        Their boxes, counted from the tile's corner.
    """

    slab_starts: list[int]
    dtype: Any
    blocks: list[Box]

    @property
    def n_rows(self) -> int:
        """The length of the series."""
        return self.slab_starts[-1]

    @property
    def n_bytes(self) -> int:
        """The size of the file."""
        return self.n_rows * self._row_bytes

    def write(self, file: IO[bytes], first_row: int, slab: AnyArray) -> None:
        """Put a slab (row, ...) of the tile in its place."""
        with memory.scratch_errors():
            file.seek(first_row * self._row_bytes)
            for box in self.blocks:
                part = slab[:, *box.values()]
                pieces = part if part[0].nbytes >= _LEAST_WRITE_BYTES else [part]
                for piece in pieces:
                    file.write(np.ascontiguousarray(piece, self.dtype).data)
            file.flush()
        memory.spare_the_cache(file, self.n_bytes)

    def read(self, file: Any, block: int) -> AnyArray:
        """Give the block at this place in `blocks`, as (row, ...)."""
        values = memory.recycling.empty((self.n_rows, *box_shape(self.blocks[block])), self.dtype)
        for first, stop in itertools.pairwise(self.slab_starts):
            slab_offset = first * self._row_bytes
            file.seek(slab_offset + (stop - first) * self._offsets_in_row[block])
            rows = values[first:stop]
            if file.readinto(rows.data) != rows.nbytes:
                raise OSError("a scratch file was cut short")
        memory.spare_the_cache(file, self.n_bytes)
        return values

    @cached_property
    def _offsets_in_row(self) -> list[int]:
        """The bytes before each block in a slab of one row, and last those of the whole row."""
        sizes = (math.prod(box_shape(box)) * self.dtype.itemsize for box in self.blocks)
        return [0, *itertools.accumulate(sizes)]

    @property
    def _row_bytes(self) -> int:
        return self._offsets_in_row[-1]
