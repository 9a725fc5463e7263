"""The one place that decides how a field is split into cells: in memory, from files, or by Dask."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from climreg.blocks import memory, stream
from climreg.blocks.source import Compute, Source, compute_block
from climreg.blocks.threads import over_threads
from climreg.core.arrays import AnyArray, Floats, Scheduler, spans
from climreg.core.cells import Cells
from climreg.core.markers import without_markers

_BATCH_VALUES = 200_000


def over_cells(
    compute: Compute,
    sources: Sequence[Source],
    sizes: Mapping[Hashable, int],
    kept: Mapping[str, xr.Variable] | None = None,
    made: int = 0,
) -> dict[str, Any]:
    """Run `compute`, whose results end in an axis of cells, and give those the grid's shape.

    `kept` are earlier results on the same grid, which it receives with one axis of cells. If any
    input is a Dask array, so are the results. `made` is the bytes of a cell's results, where those
    may outgrow the memory even if no source does.
    """
    kept = kept or {}
    if any(each.lazy for each in sources) or any(each.chunks is not None for each in kept.values()):
        from climreg.blocks.chunks import over_chunks

        return over_chunks(compute, sources, sizes, kept)
    arrays = {name: each.to_numpy() for name, each in kept.items()}
    too_large = made * math.prod(sizes.values()) > memory.room_for_results()
    if sizes and (too_large or any(map(stream.is_streamed, sources))):
        return stream.over_blocks(compute, sources, sizes, arrays, made)
    cells = [each.view(sizes) for each in sources]
    return compute_block(compute, cells, arrays, tuple(sizes.values()), over_threads)


def per_series(
    function: Callable[..., Floats],
    sources: Sequence[Source],
    sizes: Mapping[Hashable, int],
    n_rows: int,
    dtype: Any = np.float64,
) -> tuple[Any, Any]:
    """Make a new field (row, ...) from the series (cell, row) of some sources, less their markers.

    Also gives counts whose sum is that of the markers. For a lazy field they are lazy.
    """

    def compute(cells: Sequence[Cells], _: object, schedule: Scheduler) -> dict[str, AnyArray]:
        n_cells = cells[0].n_cells
        values, n_markers = np.empty((n_rows, n_cells), dtype), np.zeros(n_cells, np.int64)

        def work(span: slice) -> None:
            series = [each.gather(span) for each in cells]
            for place in (k for k, each in enumerate(cells) if each.screen):
                series[place], count = without_markers(series[place])
                n_markers[span.start] += count
            with np.errstate(all="ignore"):
                values[:, span] = function(*series).T

        schedule(work, spans(n_cells, max(16, _BATCH_VALUES // cells[0].n_rows)))
        return {"values": values, "n_markers": n_markers}

    found = over_cells(compute, sources, sizes)
    return found["values"], found["n_markers"]


def materialised(source: Source) -> xr.Variable:
    """Give a source's values, read from their file once. A large one goes to scratch space."""
    if not stream.is_streamed(source):
        return source.picked()
    plain, (dims, shape) = Source(source.variable, source.picks), source.extent
    dtype = np.result_type(source.variable.dtype, np.float32)
    values, _ = per_series(
        np.asarray, [plain], dict(zip(dims[1:], shape[1:], strict=True)), shape[0], dtype
    )
    return xr.Variable(dims, values)
