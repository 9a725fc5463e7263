"""Fields that are read from their files a block of cells at a time."""

import itertools
import math
import tempfile
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from climreg.blocks import memory
from climreg.blocks.source import Compute, Source, compute_block
from climreg.blocks.stored import is_stored, stored_chunks
from climreg.blocks.threads import over_threads
from climreg.blocks.tiles import Box, Spill, Tiling, box_sizes, most_bytes
from climreg.blocks.watch import Meter
from climreg.core.arrays import AnyArray, Integers
from climreg.core.cells import Cells

Item = TypeVar("Item")
_SMALL = 64 * 2**20


def is_streamed(source: Source) -> bool:
    """Tell whether a source is a field on disk that is too large to be simply read."""
    variable = source.variable
    if variable.ndim < 2 or source.lazy:
        return False
    on_disk = is_stored(variable) or memory.is_on_disk(variable.data)
    return on_disk and variable.nbytes > min(_SMALL, most_bytes())


def over_blocks(
    compute: Compute,
    sources: Sequence[Source],
    sizes: Mapping[Hashable, int],
    kept: Mapping[str, AnyArray],
    made: int,
) -> dict[str, AnyArray]:
    """Do what `over_cells` describes, reading the next block while one is computed."""
    sources = [each.between_its_rows() for each in sources]
    streamed = [each.variable for each in sources if is_streamed(each)]
    sources = [each if is_streamed(each) else _loaded(each) for each in sources]
    chunks = [stored_chunks(each) for each in streamed if is_stored(each)]
    chunk = {
        dim: min(size, max((each.get(dim, 1) for each in chunks), default=1))
        for dim, size in sizes.items()
    }
    series_bytes = max(1, made, sum(len(each) * each.dtype.itemsize for each in streamed))
    tiling, n_cells = Tiling.of(sizes, chunk, series_bytes), math.prod(sizes.values())
    results = _Results(tuple(sizes.values()))
    with memory.trimmed(), Meter("Working", n_cells * series_bytes * (1 + tiling.spills)) as meter:
        blocks = _blocks(sources, tiling, meter)
        with closing(blocks), closing(ahead(blocks)) as ready, meter.stopping():
            for box, cells in ready:
                shape = tuple(box_sizes(box).values())
                own = {name: values[_place(box)] for name, values in kept.items()}
                results.add(box, compute_block(compute, cells, own, shape, over_threads))
                meter.add(math.prod(shape) * series_bytes)
    return results.arrays


def slabs(variable: xr.Variable, rows: Integers) -> Iterator[tuple[int, AnyArray]]:
    """Read rising `rows` a slab at a time, each with its place among them."""
    for first, stop in itertools.pairwise(_slab_starts(variable, rows)):
        run = rows[first:stop]
        values = variable[run[0] : run[-1] + 1].to_numpy()
        yield first, values if len(values) == len(run) else values[run - run[0]]


def _slab_starts(variable: xr.Variable, rows: Integers) -> list[int]:
    """Slabs end where the file's chunks do, so that none is unpacked for two."""
    depth = stored_chunks(variable)[variable.dims[0]] if is_stored(variable) else 1
    row_bytes = max(1, variable.nbytes // len(variable))
    length = depth * max(1, most_bytes() // 2 // (depth * row_bytes))
    cuts = 1 + np.flatnonzero((np.diff(rows // length) > 0) | (np.diff(rows // depth) > 1))
    return [0, *cuts.tolist(), len(rows)]


def ahead(items: Iterable[Item]) -> Generator[Item, None, None]:
    """Fetch each item on another thread while the last is in use."""
    waiting = iter(items)
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(lambda: next(waiting, None))
        while (item := coming.result()) is not None:
            coming = pool.submit(lambda: next(waiting, None))
            yield item


def _place(box: Box) -> Any:
    return (..., *box.values())


def _loaded(source: Source) -> Source:
    return Source(source.variable.compute(), source.picks, source.screen)


def _blocks(
    sources: Sequence[Source], tiling: Tiling, meter: Meter
) -> Generator[tuple[Box, list[Cells]], None, None]:
    for tile in tiling.tiles():
        boxes = tiling.blocks(tile)
        with ExitStack() as files:
            readers = [_reader(each.isel(tile), boxes, files, meter) for each in sources]
            for place, box in enumerate(boxes):
                whole = {
                    dim: slice(tile[dim].start + span.start, tile[dim].start + span.stop)
                    for dim, span in box.items()
                }
                yield whole, [read(place).view(box_sizes(box)) for read in readers]


def _reader(
    source: Source, boxes: list[Box], files: ExitStack, meter: Meter
) -> Callable[[int], Source]:
    """Give a function from a block's place in a tile to its values."""
    variable = source.variable
    dim, *cells = variable.dims
    in_pieces = (
        is_stored(variable) and math.prod(stored_chunks(variable)[each] for each in cells) > 1
    )
    if len(boxes) == 1 or not in_pieces:
        return lambda place: source.isel(boxes[place])
    rows = source.picks.get(dim, np.arange(len(variable)))
    wanted, picks = np.unique(rows, return_inverse=True)
    if variable.nbytes // len(variable) * len(wanted) < memory.budget() // 2:
        held = np.empty((len(wanted), *variable.shape[1:]), variable.dtype)
        for first, slab in slabs(variable, wanted):
            held[first : first + len(slab)] = slab
            meter.add(slab.nbytes)
        loaded = Source(xr.Variable(variable.dims, held), {dim: picks}, source.screen)
        return lambda place: loaded.isel(boxes[place])
    own = [{each: box[each] for each in cells} for box in boxes]
    spill = Spill(_slab_starts(variable, wanted), variable.dtype, own)
    memory.check_scratch(spill.n_bytes)
    file = files.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    with closing(ahead(slabs(variable, wanted))) as coming:
        for first, slab in coming:
            spill.write(file, first, slab)
            meter.add(slab.nbytes)
    return lambda place: Source(
        xr.Variable(variable.dims, spill.read(file, place)), {dim: picks}, source.screen
    )


class _Results:
    """The blocks' results, put together. Large ones go to disk, and a constant takes no room."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self._shape, self._room = shape, memory.room_for_results()
        self.arrays: dict[str, AnyArray] = {}

    def add(self, box: Box, found: Mapping[str, AnyArray]) -> None:
        for name in self.arrays or found:
            values, held = found[name], self.arrays.get(name)
            shape = (*values.shape[: values.ndim - len(box)], *self._shape)
            constant = values.size > 1 and not any(
                np.compress(np.array(values.shape) > 1, values.strides)
            )
            if constant and (
                held is None or (not held.flags.writeable and held.flat[0] == values.flat[0])
            ):
                self.arrays[name] = np.broadcast_to(values.flat[0], shape)
                continue
            if held is None or not held.flags.writeable:
                n_bytes = math.prod(shape) * values.itemsize
                fits = n_bytes <= self._room
                self._room -= n_bytes * fits
                self.arrays[name] = (np.empty if fits else memory.on_disk)(shape, values.dtype)
                if held is not None:
                    self.arrays[name][...] = held
            self.arrays[name][_place(box)] = values
