"""Fields that are read from their files a block of cells at a time."""

import math
import tempfile
from collections.abc import Callable, Generator, Hashable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import IO, Any

import numpy as np
import xarray as xr

from climreg.blocks import memory
from climreg.blocks.slabs import read_ahead, read_slabs, slab_starts
from climreg.blocks.source import Compute, Source, compute_block
from climreg.blocks.spill import Spill
from climreg.blocks.stored import is_stored, stored_chunks
from climreg.blocks.threads import over_threads
from climreg.blocks.tiles import Box, Tiling, box_shape, box_sizes
from climreg.blocks.watch import Meter
from climreg.core.arrays import AnyArray, Integers
from climreg.core.cells import Cells

# A field of up to this size is simply read, if the budget allows.
_SMALL_FIELD_BYTES = 64 * 2**20

# Takes a block's place among those of its tile, and gives the block.
_BlockReader = Callable[[int], Source]


def is_streamed(source: Source) -> bool:
    """Tell whether a source is a field on disk that is too large to be simply read."""
    variable = source.variable
    if variable.ndim < 2 or source.lazy:
        return False
    on_disk = is_stored(variable) or memory.is_on_disk(variable.data)
    return on_disk and variable.nbytes > min(_SMALL_FIELD_BYTES, memory.most_block_bytes())


def over_blocks(
    compute: Compute,
    sources: Sequence[Source],
    sizes: Mapping[Hashable, int],
    kept: Mapping[str, AnyArray],
    result_bytes: int,
) -> dict[str, AnyArray]:
    """Do what `split.over_cells` describes, reading the next block while one is computed.

    `result_bytes` is the size of one cell's results, or zero if that is small.
    """
    sources = [_loaded_if_small(source.between_its_rows()) for source in sources]
    streamed = [source.variable for source in sources if is_streamed(source)]
    input_bytes = sum(len(variable) * variable.dtype.itemsize for variable in streamed)
    series_bytes = max(1, result_bytes, input_bytes)
    tiling = Tiling.of(sizes, _largest_chunk(streamed, sizes), series_bytes)
    # A tile that spills is passed over twice: in slabs, and then in blocks.
    n_passes = 2 if tiling.spills else 1
    total_bytes = n_passes * math.prod(sizes.values()) * series_bytes

    results = _Results(tuple(sizes.values()))
    with (
        memory.releasing_pages(),
        memory.recycling(),
        Meter("Working", total_bytes) as meter,
        closing(_read_blocks(sources, tiling, meter)) as unread_blocks,
        closing(read_ahead(unread_blocks)) as blocks,
        meter.stopping(),
        ThreadPoolExecutor(1) as collector,
    ):
        collecting = collector.submit(lambda: None)
        for box, cells in blocks:
            shape = box_shape(box)
            kept_here = {name: values[_in_box(box)] for name, values in kept.items()}
            block_results = compute_block(compute, cells, kept_here, shape, over_threads)
            # Results go to memory that was never touched, which is slow enough to do on the side.
            collecting.result()
            collecting = collector.submit(results.add, box, block_results)
            meter.add(math.prod(shape) * series_bytes)
        collecting.result()
    return results.arrays


def _in_box(box: Box) -> Any:
    """Give the index of a box's cells, in an array that ends in the grid."""
    return (..., *box.values())


def _loaded_if_small(source: Source) -> Source:
    if is_streamed(source):
        return source
    return replace(source, variable=source.variable.compute())


def _largest_chunk(
    variables: Sequence[xr.Variable], sizes: Mapping[Hashable, int]
) -> dict[Hashable, int]:
    """Give the largest size of any variable's stored chunks, along each dimension of the grid."""
    chunks = [stored_chunks(variable) for variable in variables if is_stored(variable)]
    largest = {}
    for dim, size in sizes.items():
        lengths = [chunk.get(dim, 1) for chunk in chunks]
        largest[dim] = min(size, max(lengths, default=1))
    return largest


def _read_blocks(
    sources: Sequence[Source], tiling: Tiling, meter: Meter
) -> Generator[tuple[Box, list[Cells]], None, None]:
    """Give each block's box in the grid, and the cells of each source there."""
    for tile in tiling.tiles():
        boxes = tiling.blocks(tile)
        with ExitStack() as files:
            readers = [_block_reader(source.isel(tile), boxes, files, meter) for source in sources]
            for place, box in enumerate(boxes):
                in_grid = {
                    dim: slice(tile[dim].start + span.start, tile[dim].start + span.stop)
                    for dim, span in box.items()
                }
                yield in_grid, [read(place).view(box_sizes(box)) for read in readers]


def _block_reader(tile: Source, boxes: list[Box], files: ExitStack, meter: Meter) -> _BlockReader:
    """Prepare to read the blocks of a tile, so that none of its stored chunks is unpacked twice.

    Where the blocks share chunks, the tile is read now: into memory if it fits, and otherwise into
    a scratch file, which is added to `files`.
    """
    variable = tile.variable
    row_dim, *cell_dims = variable.dims
    if len(boxes) == 1 or not _has_chunks_of_several_cells(variable):
        return lambda place: tile.isel(boxes[place])

    # Each row is read once and in order, however the source picks them.
    picked_rows = tile.picks.get(row_dim, np.arange(len(variable)))
    rows, picks = np.unique(picked_rows, return_inverse=True)

    def as_source(values: AnyArray) -> Source:
        return Source(xr.Variable(variable.dims, values), {row_dim: picks}, tile.screen)

    row_bytes = variable.nbytes // len(variable)
    if len(rows) * row_bytes < memory.most_tile_bytes():
        loaded = as_source(_load_rows(variable, rows, meter))
        return lambda place: loaded.isel(boxes[place])

    # The source may lack some dimensions of the grid, or have them in another order.
    blocks = [{dim: box[dim] for dim in cell_dims} for box in boxes]
    spill = Spill(slab_starts(variable, rows), variable.dtype, blocks)
    memory.check_scratch(spill.n_bytes)
    file = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    _spill_rows(variable, rows, spill, file, meter)
    return lambda place: as_source(spill.read(file, place))


def _has_chunks_of_several_cells(variable: xr.Variable) -> bool:
    if not is_stored(variable):
        return False
    chunk = stored_chunks(variable)
    return any(chunk[dim] > 1 for dim in variable.dims[1:])


def _load_rows(variable: xr.Variable, rows: Integers, meter: Meter) -> AnyArray:
    values = np.empty((len(rows), *variable.shape[1:]), variable.dtype)
    for first, slab in read_slabs(variable, rows):
        values[first : first + len(slab)] = slab
        meter.add(slab.nbytes)
    return values


def _spill_rows(
    variable: xr.Variable, rows: Integers, spill: Spill, file: IO[bytes], meter: Meter
) -> None:
    with closing(read_ahead(read_slabs(variable, rows))) as slabs:
        for first, slab in slabs:
            spill.write(file, first, slab)
            meter.add(slab.nbytes)


class _Results:
    """The blocks' results, put together on the grid.

    Those that outgrow the budget go to disk. One that is a broadcast constant stays one, and takes
    no memory, for as long as every block gives the same constant.
    """

    def __init__(self, grid_shape: tuple[int, ...]) -> None:
        self.arrays: dict[str, AnyArray] = {}
        self._grid_shape = grid_shape
        self._bytes_left = memory.most_result_bytes()

    def add(self, box: Box, block_results: Mapping[str, AnyArray]) -> None:
        """Put a block's results in their place. The first block decides which there are."""
        names = list(self.arrays) if self.arrays else list(block_results)
        for name in names:
            self._add_values(name, box, block_results[name])

    def _add_values(self, name: str, box: Box, values: AnyArray) -> None:
        shape = (*values.shape[: values.ndim - len(box)], *self._grid_shape)
        if name not in self.arrays:
            if _is_broadcast_constant(values):
                self.arrays[name] = np.broadcast_to(values.flat[0], shape)
                return
            self.arrays[name] = self._allocate(shape, values.dtype)
        # Only a broadcast constant is read-only.
        elif not self.arrays[name].flags.writeable:
            constant = self.arrays[name].flat[0]
            if _is_broadcast_constant(values) and values.flat[0] == constant:
                return
            self.arrays[name] = self._allocate(shape, values.dtype)
            self.arrays[name][...] = constant
        self.arrays[name][_in_box(box)] = values

    def _allocate(self, shape: tuple[int, ...], dtype: np.dtype[np.generic]) -> AnyArray:
        n_bytes = math.prod(shape) * dtype.itemsize
        if n_bytes > self._bytes_left:
            return memory.on_disk(shape, dtype)
        self._bytes_left -= n_bytes
        return np.empty(shape, dtype)


def _is_broadcast_constant(values: AnyArray) -> bool:
    """Tell whether several values are one and the same in memory."""
    axes = zip(values.shape, values.strides, strict=True)
    return values.size > 1 and all(stride == 0 for size, stride in axes if size > 1)
