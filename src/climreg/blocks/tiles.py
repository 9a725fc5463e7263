"""Cutting a grid into blocks of whole series, at the least cost in reading.

A chunk is what a file reads as one piece. A tile is a run of chunks, through all times. A tile that
fits in memory is a block, and is read once. A larger one is read once too, in slabs of time, and
is turned into blocks by way of a `spill.Spill`.
"""

import itertools
import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Self

import xarray as xr

from climreg.blocks import memory
from climreg.blocks.stored import stored_chunks
from climreg.core.arrays import spans

# A rectangle of a grid's cells: a span along each dimension.
Box = dict[Hashable, slice]

# Up to this size the allocator reuses a block's memory, which is faster than getting more.
_REUSED_BLOCK_BYTES = 30 * 2**20
# This many cells repay what each block repeats: the work on the design, and a read of every row.
_LEAST_BLOCK_CELLS = 40_000
# Dask holds several slabs at once, so each of its slabs is one of so many in the largest block.
DASK_SLABS_IN_BLOCK = 4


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
        most_cells = max(1, memory.most_block_bytes() // series_bytes)
        best_cells = max(_LEAST_BLOCK_CELLS, _REUSED_BLOCK_BYTES // series_bytes)
        block_cells = min(most_cells, best_cells)
        if math.prod(chunk.values()) <= most_cells:
            tile = _grown(chunk, limits=sizes, n_cells=block_cells)
            return cls(sizes, tile=tile, block=tile)
        one_cell = dict.fromkeys(sizes, 1)
        return cls(sizes, tile=chunk, block=_grown(one_cell, limits=chunk, n_cells=block_cells))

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
    """Give chunks for Dask that split none of the file's: whole along `dim`, if that fits."""
    grid_sizes = dict(variable.sizes)
    n_rows = grid_sizes.pop(dim)
    grid_chunk = stored_chunks(variable)
    chunk_rows = grid_chunk.pop(dim)
    itemsize = variable.dtype.itemsize

    tile = Tiling.of(grid_sizes, grid_chunk, series_bytes=n_rows * itemsize).tile
    row_bytes = itemsize * math.prod(tile.values())
    if n_rows * row_bytes <= memory.most_block_bytes():
        return {dim: n_rows, **tile}
    chunks_in_block = memory.most_block_bytes() // (chunk_rows * row_bytes)
    return {dim: chunk_rows * max(1, chunks_in_block // DASK_SLABS_IN_BLOCK), **tile}


def box_sizes(box: Box) -> dict[Hashable, int]:
    """Give the size of a box along each dimension, by name."""
    return {dim: span.stop - span.start for dim, span in box.items()}


def box_shape(box: Box) -> tuple[int, ...]:
    """Give the shape of an array of a box's cells."""
    return tuple(box_sizes(box).values())


def _grown(
    unit: Mapping[Hashable, int], *, limits: Mapping[Hashable, int], n_cells: int
) -> dict[Hashable, int]:
    """Repeat a `unit` until it has up to `n_cells`, along the last dimension first."""
    sizes = dict(unit)
    for dim in reversed(list(limits)):
        repeats = max(1, n_cells // math.prod(sizes.values()))
        sizes[dim] = min(limits[dim], sizes[dim] * repeats)
    return sizes


def _boxes(sizes: Mapping[Hashable, int], steps: Mapping[Hashable, int]) -> list[Box]:
    """Cut a grid of these `sizes` into boxes of at most `steps`, the last dimension fastest."""
    spans_by_dim = [spans(size, steps[dim]) for dim, size in sizes.items()]
    return [dict(zip(sizes, box, strict=True)) for box in itertools.product(*spans_by_dim)]
