"""Fields that are Dask arrays. Each chunk of whole series takes the in-memory path."""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from climreg.blocks.rechunk import whole_series
from climreg.blocks.source import Compute, Source, compute_block
from climreg.blocks.threads import serial_blas
from climreg.core.arrays import AnyArray, in_turn
from climreg.core.cells import Cells


def over_chunks(
    compute: Compute,
    sources: Sequence[Source],
    sizes: Mapping[Hashable, int],
    kept: Mapping[str, xr.Variable],
) -> dict[str, Any]:
    """Do what `split.over_cells` describes, lazily."""
    fields = [whole_series(_on_grid(source, sizes)) for source in sources]
    kept_arrays = [variable.chunk().data for variable in kept.values()]
    grid_axes = tuple(f"grid{axis}" for axis in range(len(sizes)))
    screens = [source.screen for source in sources]
    compute_chunk = partial(_compute_chunk, compute, screens, list(kept))

    # Each element of this array is the dict of one chunk's results.
    by_chunk = da.blockwise(
        partial(compute_chunk, len(grid_axes)),
        grid_axes,
        *_blockwise_arguments([*fields, *kept_arrays], grid_axes),
        concatenate=True,
        meta=np.empty((0,) * len(grid_axes), object),
    )

    # One empty cell, on a grid of one axis, shows the shape and type of each result.
    empty_series = [_one_cell(field, len(grid_axes)) + np.nan for field in fields]
    kept_zeros = [_one_cell(array, len(grid_axes)) for array in kept_arrays]
    examples = compute_chunk(1, *empty_series, *kept_zeros)
    return {
        name: _pick_result(by_chunk, grid_axes, name, example) for name, example in examples.items()
    }


def _on_grid(source: Source, sizes: Mapping[Hashable, int]) -> Any:
    """Give a source as a Dask array (row, ...), broadcast to a grid of these `sizes`."""
    variable = source.picked().chunk()
    return variable.set_dims({variable.dims[0]: len(variable), **sizes}).data


def _blockwise_arguments(arrays: Sequence[Any], grid_axes: tuple[str, ...]) -> list[Any]:
    """Chunk arrays that end in the grid alike, and follow each by the names of its axes."""
    # The largest array that is in several chunks keeps them, since it costs the most to rechunk.
    leader = max(arrays, key=lambda array: (array.npartitions > 1, array.nbytes))
    grid_chunks = leader.chunks[leader.ndim - len(grid_axes) :]
    arguments = []
    for place, array in enumerate(arrays):
        n_leading = array.ndim - len(grid_axes)
        leading_axes = [f"input{place}axis{axis}" for axis in range(n_leading)]
        arguments.append(array.rechunk((-1,) * n_leading + grid_chunks))
        arguments.append((*leading_axes, *grid_axes))
    return arguments


def _one_cell(array: Any, n_grid_axes: int) -> AnyArray:
    """Give zeros in the shape (..., 1) of one of an array's cells."""
    return np.zeros((*array.shape[: array.ndim - n_grid_axes], 1), array.dtype)


def _pick_result(by_chunk: Any, grid_axes: tuple[str, ...], name: str, example: AnyArray) -> Any:
    """Make a Dask array of one result from every chunk. `example` is that result for one cell."""
    leading_sizes = {f"axis{axis}": size for axis, size in enumerate(example.shape[:-1])}
    axes = (*leading_sizes, *grid_axes)
    # An argument whose axes are None is passed as it is.
    return da.blockwise(
        dict.get,
        axes,
        *(by_chunk, grid_axes),
        *(name, None),
        new_axes=leading_sizes,
        meta=np.empty((0,) * len(axes), example.dtype),
    )


def _compute_chunk(
    compute: Compute,
    screens: list[bool],
    kept_names: list[str],
    n_grid_axes: int,
    *chunks: AnyArray,
) -> dict[str, AnyArray]:
    """Run `compute` on `chunks`: one of each source, and then one of each kept result."""
    fields = chunks[: len(screens)]
    kept = dict(zip(kept_names, chunks[len(screens) :], strict=True))
    cells = [
        Cells.view(field, [np.arange(size) for size in field.shape], screen=screen)
        for field, screen in zip(fields, screens, strict=True)
    ]
    grid_shape = chunks[0].shape[chunks[0].ndim - n_grid_axes :]
    # Dask owns the threads here.
    with serial_blas():
        return compute_block(compute, cells, kept, grid_shape, in_turn)
