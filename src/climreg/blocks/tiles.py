"""Cutting a grid into blocks of whole series, at the least cost in reading.

A tile is a run of stored chunks, through all times. One that fits in memory is a block, and is read
once. A larger one is read once too, in slabs of time, and turned into blocks by way of a `Spill`.
"""

import itertools
import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import IO, Any, Self

import numpy as np
import xarray as xr

from climreg.blocks import memory
from climreg.blocks.stored import stored_chunks
from climreg.core.arrays import AnyArray, spans

Box = dict[Hashable, slice]
# Up to this size the allocator reuses a block's memory, which is faster than getting more.
_LEAST_BLOCK = 30 * 2**20
# Enough cells to repay the work on the design, which each block repeats.
_BLOCK_CELLS = 8192
# A block or a slab is in use while the next is read, and each has its work space.
_BLOCKS_IN_BUDGET = 6


def most_bytes() -> int:
    """Give the size of the largest block or slab."""
    return memory.budget() // _BLOCKS_IN_BUDGET


@dataclass(frozen=True)
class Tiling:
    """The sizes of a grid, and of its tiles and blocks, along each dimension."""

    sizes: Mapping[Hashable, int]
    tile: Mapping[Hashable, int]
    block: Mapping[Hashable, int]

    @classmethod
    def of(
        cls, sizes: Mapping[Hashable, int], chunk: Mapping[Hashable, int], series_bytes: int
    ) -> Self:
        """Plan for a grid that is stored in such chunks, and holds so many bytes for each cell."""
        most = max(1, most_bytes() // series_bytes)
        wanted = min(most, max(_BLOCK_CELLS, _LEAST_BLOCK // series_bytes))
        if math.prod(chunk.values()) <= most:
            tile = _grown(chunk, sizes, wanted)
            return cls(sizes, tile, tile)
        return cls(sizes, chunk, _grown(dict.fromkeys(sizes, 1), chunk, wanted))

    @property
    def spills(self) -> bool:
        """Whether a tile is several blocks."""
        return self.tile != self.block

    def tiles(self) -> list[Box]:
        """List the tiles."""
        return _boxes(self.sizes, self.tile)

    def blocks(self, tile: Box) -> list[Box]:
        """List the blocks of a tile, counted from its corner."""
        return _boxes(box_sizes(tile), self.block)


def reading_chunks(variable: xr.Variable, dim: Hashable) -> dict[Hashable, int]:
    """Give chunks for Dask that split none of the file's: whole series, if those fit."""
    chunk, sizes, n_rows = stored_chunks(variable), dict(variable.sizes), variable.sizes[dim]
    depth, itemsize = chunk.pop(dim), variable.dtype.itemsize
    del sizes[dim]
    tile = Tiling.of(sizes, chunk, n_rows * itemsize).tile
    fitting = most_bytes() // (depth * itemsize * math.prod(tile.values()))
    whole = n_rows * itemsize * math.prod(tile.values()) <= most_bytes()
    return {dim: n_rows if whole else depth * max(1, fitting // 4), **tile}


def box_sizes(box: Box) -> dict[Hashable, int]:
    """Give the size of a box along each dimension."""
    return {dim: span.stop - span.start for dim, span in box.items()}


@dataclass(frozen=True)
class Spill:
    """A file that takes slabs of rows, and gives blocks of whole series.

    Slabs lie one after another, so that writing is sequential. Within each, a block lies together.
    `starts` holds the first row of each slab, and last the number of rows.
    """

    starts: list[int]
    dtype: Any
    blocks: list[Box]

    @property
    def n_bytes(self) -> int:
        """The size of the file."""
        return self.starts[-1] * self._row_starts[-1]

    def write(self, file: IO[bytes], first_row: int, slab: AnyArray) -> None:
        """Put a slab (row, ...) of the tile in its place."""
        with memory.scratch_errors():
            file.seek(first_row * self._row_starts[-1])
            for box in self.blocks:
                file.write(
                    np.ascontiguousarray(slab[(slice(None), *box.values())], self.dtype).data
                )
            file.flush()
        memory.spare_the_cache(file, self.n_bytes)

    def read(self, file: Any, block: int) -> AnyArray:
        """Give a block as (row, ...)."""
        values = np.empty((self.starts[-1], *box_sizes(self.blocks[block]).values()), self.dtype)
        for first, stop in itertools.pairwise(self.starts):
            file.seek(first * self._row_starts[-1] + (stop - first) * self._row_starts[block])
            if file.readinto(values[first:stop].data) != values[first:stop].nbytes:
                raise OSError("a scratch file was cut short")
        memory.spare_the_cache(file, self.n_bytes)
        return values

    @cached_property
    def _row_starts(self) -> list[int]:
        widths = (math.prod(box_sizes(box).values()) * self.dtype.itemsize for box in self.blocks)
        return [0, *itertools.accumulate(widths)]


def _grown(
    unit: Mapping[Hashable, int], limits: Mapping[Hashable, int], n_cells: int
) -> dict[Hashable, int]:
    """Take as many units as make `n_cells`, along the last dimension first."""
    box = dict(unit)
    for dim in reversed(list(limits)):
        box[dim] = min(limits[dim], box[dim] * max(1, n_cells // math.prod(box.values())))
    return box


def _boxes(sizes: Mapping[Hashable, int], steps: Mapping[Hashable, int]) -> list[Box]:
    cuts = (spans(size, steps[dim]) for dim, size in sizes.items())
    return [dict(zip(sizes, each, strict=True)) for each in itertools.product(*cuts)]
