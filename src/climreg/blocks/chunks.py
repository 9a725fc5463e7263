"""Fields that are Dask arrays. Each chunk of whole series takes the in-memory path."""

import functools
import itertools
import tempfile
import uuid
import weakref
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import numpy as np
import xarray as xr

from climreg.blocks import memory
from climreg.blocks.source import Compute, Source, compute_block
from climreg.blocks.threads import serial_blas
from climreg.blocks.tiles import Box, Spill, Tiling, box_sizes, most_bytes
from climreg.core.arrays import AnyArray, in_turn
from climreg.core.cells import Cells


def over_chunks(
    compute: Compute,
    sources: Sequence[Source],
    sizes: Mapping[Hashable, int],
    kept: Mapping[str, xr.Variable],
) -> dict[str, Any]:
    """Do what `over_cells` describes, lazily."""
    picked = [source.picked().chunk() for source in sources]
    arrays = [each.set_dims({each.dims[0]: each.shape[0], **sizes}).data for each in picked]
    arrays = [whole_series(each) for each in arrays] + [each.chunk().data for each in kept.values()]
    n_leading = [array.ndim - len(sizes) for array in arrays]
    leader = max(arrays, key=lambda array: (array.npartitions > 1, array.nbytes))
    grid_chunks = leader.chunks[leader.ndim - len(sizes) :]
    grid_axes, inputs = tuple(f"grid{axis}" for axis in range(len(sizes))), []
    for place, (array, count) in enumerate(zip(arrays, n_leading, strict=True)):
        own_axes = [f"input{place}axis{axis}" for axis in range(count)]
        inputs += [array.rechunk((*[-1] * count, *grid_chunks)), (*own_axes, *grid_axes)]
    setup = functools.partial(
        _compute_chunk, compute, [each.screen for each in sources], list(kept)
    )
    meta = np.empty((0,) * len(sizes), object)
    blocks = da.blockwise(
        functools.partial(setup, len(sizes)), grid_axes, *inputs, concatenate=True, meta=meta
    )
    # One empty cell shows the shape and type of each result.
    empty = [np.zeros((*a.shape[:n], 1), a.dtype) for a, n in zip(arrays, n_leading, strict=True)]
    probe = setup(1, *[each + np.nan for each in empty[: len(sources)]], *empty[len(sources) :])
    results = {}
    for name, example in probe.items():
        leading = {f"axis{axis}": size for axis, size in enumerate(example.shape[:-1])}
        results[name] = da.blockwise(
            dict.get, (*leading, *grid_axes), blocks, grid_axes, name, None,
            new_axes=leading, meta=np.empty((0,) * (len(leading) + len(sizes)), example.dtype),
        )  # fmt: skip
    return results


def whole_series(array: Any) -> Any:
    """Rechunk (row, ...) so that each chunk has all rows, and a workable number of cells.

    To turn chunks of time into chunks of cells, Dask's local schedulers hold them all at once, so a
    large array goes through a scratch file. A cluster has its own way of doing that.
    """
    if array.ndim == 1 or (array.numblocks[0] == 1 and array.nbytes < most_bytes()):
        return array.rechunk({0: -1})
    sizes = dict[Hashable, int](enumerate(array.shape[1:]))
    chunk = dict[Hashable, int](enumerate(array.chunksize[1:]))
    tiling = Tiling.of(sizes, chunk, len(array) * array.dtype.itemsize)
    tile_bytes = len(array) * array.dtype.itemsize * np.prod(array.chunksize[1:], dtype=float)
    if array.numblocks[0] == 1 and tiling.spills:
        return array
    if tile_bytes < memory.budget() // 2 or _has_client():
        return array.rechunk((-1, *tiling.block.values()))
    memory.check_scratch(array.nbytes)
    tiles = array.rechunk(
        (
            max(array.chunksize[0], int(most_bytes() // 4 * len(array) // tile_bytes)),
            *tiling.tile.values(),
        )
    )
    columns = tiles.to_delayed().reshape(tiles.numblocks[0], -1).T
    starts = [0, *itertools.accumulate(tiles.chunks[0])]
    parts = [
        _spilled(column, starts, array.dtype, tiling.blocks(tile))
        for column, tile in zip(columns, tiling.tiles(), strict=True)
    ]
    return _arranged(parts, tiling.tiles())


class _Scratch:
    """The name of a file, which is removed once the process that named it has no use for it."""

    def __init__(self) -> None:
        self.path = Path(tempfile.gettempdir(), f"climreg-{uuid.uuid4().hex}")
        weakref.finalize(self, self.path.unlink, missing_ok=True)


def _spilled(slabs: Sequence[Any], starts: list[int], dtype: Any, boxes: list[Box]) -> Any:
    spill, scratch = Spill(starts, dtype, boxes), _Scratch()
    # Partials hide the dataclasses from Dask, which would take them apart.
    write, read = (
        dask.delayed(functools.partial(each, spill, scratch)) for each in (_write, _read)
    )
    written = dask.delayed(len)(
        [write(first, slab) for first, slab in zip(starts, slabs, strict=False)]
    )
    blocks = [
        da.from_delayed(read(place, written), (starts[-1], *box_sizes(box).values()), dtype)
        for place, box in enumerate(boxes)
    ]
    return _arranged(blocks, boxes)


def _write(spill: Spill, scratch: _Scratch, first_row: int, slab: AnyArray) -> None:
    scratch.path.touch(0o600)
    with scratch.path.open("r+b") as file:
        spill.write(file, first_row, slab)


def _read(spill: Spill, scratch: _Scratch, block: int, _: object) -> AnyArray:
    with scratch.path.open("rb") as file:
        return spill.read(file, block)


def _arranged(parts: Sequence[Any], boxes: Sequence[Box]) -> Any:
    """Join arrays (row, ...) that lie in these boxes."""
    nested = np.empty(len(parts), object)
    for place, part in enumerate(parts):
        nested[place] = part
    counts = [len({box[dim].start for box in boxes}) for dim in boxes[0]]
    return da.block(nested.reshape(counts).tolist())


def _has_client() -> bool:
    """Tell whether a cluster is in use. Its client sets this option, and takes it back."""
    return bool(dask.config.get("scheduler", None) in ("dask.distributed", "distributed"))


def _compute_chunk(
    compute: Compute, screens: list[bool], names: list[str], n_axes: int, *blocks: AnyArray
) -> dict[str, AnyArray]:
    shape = blocks[0].shape[blocks[0].ndim - n_axes :]
    views = [
        Cells.view(block, [np.arange(size) for size in block.shape], screen=screen)
        for block, screen in zip(blocks, screens, strict=False)
    ]
    # Dask owns the threads here.
    with serial_blas():
        kept = dict(zip(names, blocks[len(views) :], strict=True))
        return compute_block(compute, views, kept, shape, in_turn)
