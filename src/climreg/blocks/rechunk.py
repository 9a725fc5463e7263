"""Rechunking a Dask array into whole series, within the memory's budget."""

import functools
import itertools
import math
import tempfile
import uuid
import weakref
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np

from climreg.blocks import memory
from climreg.blocks.spill import Spill
from climreg.blocks.tiles import DASK_SLABS_IN_BLOCK, Box, Tiling, box_shape
from climreg.core.arrays import AnyArray

_OWNER_ONLY = 0o600


def whole_series(array: Any) -> Any:
    """Rechunk (row, ...) so that each chunk has all rows, and a workable number of cells.

    To turn chunks of time into chunks of cells, Dask's local schedulers hold them all at once, so a
    large array goes through a scratch file. A cluster has its own way of doing that.
    """
    has_whole_series = array.numblocks[0] == 1
    if array.ndim == 1 or (has_whole_series and array.nbytes < memory.most_block_bytes()):
        return array.rechunk({0: -1})

    series_bytes = len(array) * array.dtype.itemsize
    grid_sizes = dict[Hashable, int](enumerate(array.shape[1:]))
    grid_chunk = dict[Hashable, int](enumerate(array.chunksize[1:]))
    tiling = Tiling.of(grid_sizes, grid_chunk, series_bytes)
    if has_whole_series and tiling.spills:
        # Each chunk is in memory whole anyway, so cutting it up would gain nothing.
        return array
    tile_bytes = series_bytes * math.prod(grid_chunk.values())
    if tile_bytes < memory.most_tile_bytes() or _has_client():
        return array.rechunk((-1, *tiling.block.values()))

    slab_bytes = memory.most_block_bytes() // DASK_SLABS_IN_BLOCK
    slab_rows = max(array.chunksize[0], slab_bytes * len(array) // tile_bytes)
    return _through_scratch_files(array, tiling, slab_rows)


def _has_client() -> bool:
    """Tell whether a cluster is in use. Its client sets this option, and takes it back."""
    return bool(dask.config.get("scheduler", None) in ("dask.distributed", "distributed"))


def _through_scratch_files(array: Any, tiling: Tiling, slab_rows: int) -> Any:
    """Write each tile to a file of its own in slabs, and read it back in blocks."""
    memory.check_scratch(array.nbytes)
    in_slabs = array.rechunk((slab_rows, *tiling.tile.values()))
    slab_starts = [0, *itertools.accumulate(in_slabs.chunks[0])]
    slabs_by_tile = in_slabs.to_delayed().reshape(in_slabs.numblocks[0], -1).T
    tiles = [
        _spilled_tile(slabs, Spill(slab_starts, array.dtype, tiling.blocks(box)))
        for slabs, box in zip(slabs_by_tile, tiling.tiles(), strict=True)
    ]
    return _joined(tiles, tiling.tiles())


class _ScratchFile:
    """The name of a file, which is removed once the process that named it has no use for it."""

    def __init__(self) -> None:
        self.path = Path(tempfile.gettempdir(), f"climreg-{uuid.uuid4().hex}")
        weakref.finalize(self, self.path.unlink, missing_ok=True)


def _spilled_tile(slabs: Sequence[Any], spill: Spill) -> Any:
    """Give a tile (row, ...) in chunks that are its blocks, from its delayed `slabs`."""
    scratch = _ScratchFile()
    # Partials hide the dataclasses from Dask, which would take them apart.
    write = dask.delayed(functools.partial(_write_slab, spill, scratch))
    read = dask.delayed(functools.partial(_read_block, spill, scratch))
    writes = [write(first, slab) for first, slab in zip(spill.slab_starts[:-1], slabs, strict=True)]
    all_written = dask.delayed(len)(writes)
    blocks = [
        da.from_delayed(read(place, all_written), (spill.n_rows, *box_shape(box)), spill.dtype)
        for place, box in enumerate(spill.blocks)
    ]
    return _joined(blocks, spill.blocks)


def _write_slab(spill: Spill, scratch: _ScratchFile, first_row: int, slab: AnyArray) -> None:
    scratch.path.touch(_OWNER_ONLY)
    with scratch.path.open("r+b") as file:
        spill.write(file, first_row, slab)


def _read_block(spill: Spill, scratch: _ScratchFile, block: int, _all_written: object) -> AnyArray:
    """Read a block. The last argument only makes Dask wait until every slab is written."""
    with scratch.path.open("rb") as file:
        return spill.read(file, block)


def _joined(parts: Sequence[Any], boxes: Sequence[Box]) -> Any:
    """Join Dask arrays (row, ...) that lie in these boxes."""
    # They are put in one by one, since NumPy would compute a list of them.
    nested = np.empty(len(parts), object)
    for place, part in enumerate(parts):
        nested[place] = part
    n_along_dims = [len({box[dim].start for box in boxes}) for dim in boxes[0]]
    return da.block(nested.reshape(n_along_dims).tolist())
