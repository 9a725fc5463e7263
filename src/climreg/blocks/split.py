"""The one place that decides how a field is split into cells: in memory, from files, or by Dask."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from climreg.blocks import memory, stream
from climreg.blocks.source import Compute, Source, compute_block
from climreg.blocks.threads import over_threads
from climreg.core.arrays import AnyArray, Floats, Scheduler, spans
from climreg.core.averages.strips import Strip
from climreg.core.cells import Cells
from climreg.core.markers import without_markers

# `per_series` takes cells in batches of about so many values, which stay in the cache.
_BATCH_VALUES = 200_000
_LEAST_BATCH_CELLS = 16
# A strip is seldom copied, and needs rows long enough for the processor to fetch ahead.
_STRIP_CELLS = 2048
_MOST_STRIP_VALUES = 6_000_000

StripFiller = Callable[[Strip, AnyArray, slice], None]


def over_cells(
    compute: Compute,
    sources: Sequence[Source],
    sizes: Mapping[Hashable, int],
    kept: Mapping[str, xr.Variable] | None = None,
    made: int = 0,
) -> dict[str, Any]:
    """Run a job that treats each cell alone, on blocks of whole series.

    To add cells up, see `reduce.sum_over_cells`.

    Parameters
    ----------
    compute
        Takes a block's cells from each source, its part of `kept`, and a scheduler. It gives
        arrays by name. Those, like what it gets of `kept`, end in one axis of cells.
    sources
        The fields and series that it reads. Each is broadcast to the grid.
    sizes
        Those of the grid.
    kept
        Earlier results, which end in the same grid.
    made
        The bytes of one cell's results, where those may outgrow the memory even if no source does.

    Returns
    -------
    dict
        What `compute` gave, with the grid's axes in place of the cells. If any input is a Dask
        array, so are the results.
    """
    if kept is None:
        kept = {}
    has_lazy_source = any(source.lazy for source in sources)
    if has_lazy_source or any(variable.chunks is not None for variable in kept.values()):
        from climreg.blocks.chunks import over_chunks

        return over_chunks(compute, sources, sizes, kept)

    kept_arrays = {name: variable.to_numpy() for name, variable in kept.items()}
    has_large_results = made * math.prod(sizes.values()) > memory.most_result_bytes()
    if sizes and (has_large_results or any(map(stream.is_streamed, sources))):
        return stream.over_blocks(compute, sources, sizes, kept_arrays, result_bytes=made)

    cells = [source.view(sizes) for source in sources]
    return compute_block(compute, cells, kept_arrays, tuple(sizes.values()), over_threads)


def per_series(
    function: Callable[..., Floats],
    sources: Sequence[Source],
    sizes: Mapping[Hashable, int],
    n_rows: int,
    dtype: Any = np.float64,
) -> tuple[Any, Any]:
    """Make a new field from the series of some sources, less their markers.

    `function` takes series (cell, row) from each source, and gives new ones of `n_rows`.

    Returns
    -------
    values : (row, ...)
        The new field, on a grid of these `sizes`.
    n_markers : (...)
        Counts whose sum is the number of markers. For a lazy field they are lazy too.
    """

    def fill_batch(fields: Sequence[Cells], values: AnyArray, span: slice) -> int:
        arguments = []
        n_markers = 0
        for field in fields:
            series = field.gather(span)
            if field.screen:
                series, count = without_markers(series)
                n_markers += count
            arguments.append(series)
        with np.errstate(all="ignore"):
            values[:, span] = function(*arguments).T
        return n_markers

    def batch_cells(length: int) -> int:
        return max(_LEAST_BATCH_CELLS, _BATCH_VALUES // length)

    return _new_field(fill_batch, batch_cells, sources, sizes, n_rows, dtype)


def per_strip(
    fill: StripFiller,
    source: Source,
    sizes: Mapping[Hashable, int],
    n_rows: int,
    dtype: Any,
) -> tuple[Any, Any]:
    """Do as `per_series`, for work that is quicker along rows, on the cells where they lie.

    `fill` takes a strip of cells, the new field (row, cell), and the strip's place in that.
    """

    def fill_batch(fields: Sequence[Cells], values: AnyArray, span: slice) -> int:
        strip, n_markers = Strip.of(fields[0].at_cells(span))
        with np.errstate(all="ignore"):
            fill(strip, values, span)
        return n_markers

    def batch_cells(length: int) -> int:
        return min(_STRIP_CELLS, math.ceil(_MOST_STRIP_VALUES / length))

    return _new_field(fill_batch, batch_cells, [source], sizes, n_rows, dtype)


def _new_field(
    fill_batch: Callable[[Sequence[Cells], AnyArray, slice], int],
    batch_cells: Callable[[int], int],
    sources: Sequence[Source],
    sizes: Mapping[Hashable, int],
    n_rows: int,
    dtype: Any,
) -> tuple[Any, Any]:
    """Give what `per_series` describes.

    `fill_batch` writes a span of the new field (row, cell), and gives the number of markers that it
    dropped. `batch_cells` gives the size of a span, from the length of the sources' series.
    """

    def compute(fields: Sequence[Cells], _: object, schedule: Scheduler) -> dict[str, AnyArray]:
        n_cells = fields[0].n_cells
        values = np.empty((n_rows, n_cells), dtype)
        n_markers = np.zeros(n_cells, np.int64)

        def compute_batch(span: slice) -> None:
            # Only the sum is wanted, so a batch's count goes to its first cell.
            n_markers[span.start] = fill_batch(fields, values, span)

        schedule(compute_batch, spans(n_cells, batch_cells(fields[0].n_rows)))
        return {"values": values, "n_markers": n_markers}

    results = over_cells(compute, sources, sizes)
    return results["values"], results["n_markers"]


def materialised(source: Source) -> xr.Variable:
    """Give a source's values, read from their file once. A large one goes to scratch space."""
    if not stream.is_streamed(source):
        return source.picked()
    dims, shape = source.extent
    grid_sizes = dict(zip(dims[1:], shape[1:], strict=True))
    dtype = np.result_type(source.variable.dtype, np.float32)
    unscreened = replace(source, screen=False)
    values, _ = per_series(np.asarray, [unscreened], grid_sizes, n_rows=shape[0], dtype=dtype)
    return xr.Variable(dims, values)
