"""The one way to reduce across a field's cells: in memory, from files, or by Dask."""

import functools
import math
from collections.abc import Callable, Hashable, Sequence
from contextlib import closing
from typing import Any

import numpy as np
import xarray as xr

from climreg.blocks.slabs import read_ahead, read_slabs
from climreg.blocks.threads import over_threads, serial_blas
from climreg.blocks.watch import Meter
from climreg.core.arrays import AnyArray, Floats, Scheduler, in_turn

# Takes values (row, ..., cell) and their weights (..., cell), and gives sums (row, ..., sum).
SumPart = Callable[[AnyArray, AnyArray, Scheduler], Floats]


def sum_over_cells(
    sum_part: SumPart, field: xr.Variable, weights: xr.Variable, *, n_sums: int, title: str
) -> Any:
    """Apply an array function to parts of a field, and add up what it gives over the cells.

    A part has some rows of some cells, and each value is in one part. A field that is not a Dask
    array is read once, in slabs of rows that hold all the cells, one after another. So however a
    file is chunked, no scratch space is needed. The parts of a Dask array are its chunks.

    Parameters
    ----------
    sum_part
        Takes a part's values (row, ..., cell), the weights (..., cell) of its cells, and a
        scheduler. It gives `n_sums` sums over those cells, as (row, ..., sum). A row's sums must
        not depend on other rows, which may lie in other parts.
    field
        Its first dimension holds the rows.
    weights
        The dimensions that it shares with the field are the cells. The field's other dimensions,
        such as levels or members, are kept. Any others of its own, such as patterns, come first in
        what `sum_part` gets.
    n_sums
        The number of sums for each row.
    title
        What the progress bar says, if the work lasts.

    Returns
    -------
    (row, ..., sum)
        In float64. It is a Dask array if the field is one.

    Examples
    --------
    >>> field = xr.Variable(("time", "station"), [[1.0, 2.0], [3.0, 5.0]])
    >>> patterns = xr.Variable(("mode", "station"), [[1.0, 1.0], [-1.0, 1.0]])
    >>> def project(values, weights, schedule):
    ...     return values @ weights.T
    >>> sum_over_cells(project, field, patterns, n_sums=2, title="Projecting")
    array([[3., 1.],
           [8., 2.]])
    """
    cell_dims = [dim for dim in weights.dims if dim in field.dims]
    cells_last = weights.transpose(..., *cell_dims)
    if field.chunks is not None:
        return _sum_chunks(sum_part, field, cells_last, cell_dims, n_sums)

    kept_sizes = [size for dim, size in field.sizes.items() if dim not in cell_dims]
    sums = np.empty((*kept_sizes, n_sums))
    flat_weights = np.ascontiguousarray(_flatten_cells(cells_last.to_numpy(), len(cell_dims)))
    cell_axes = field.get_axis_num(cell_dims)
    with (
        Meter(title, field.nbytes) as meter,
        closing(read_ahead(read_slabs(field, np.arange(len(field))))) as slabs,
    ):
        for first_row, slab in slabs:
            moved = np.moveaxis(slab, cell_axes, range(-len(cell_axes), 0))
            values = _flatten_cells(moved, len(cell_axes))
            sums[first_row : first_row + len(slab)] = sum_part(values, flat_weights, over_threads)
            meter.add(slab.nbytes)
    return sums


def _sum_chunks(
    sum_part: SumPart,
    field: xr.Variable,
    weights: xr.Variable,
    cell_dims: Sequence[Hashable],
    n_sums: int,
) -> Any:
    """Give the sums of a Dask array, lazily. The `weights` have their `cell_dims` last."""
    import dask.array as da

    # Each chunk of the field meets the weights of its own cells, whole along their other axes.
    weight_chunks: dict[Hashable, Any] = dict.fromkeys(weights.dims, -1)
    weight_chunks |= {dim: field.chunksizes[dim] for dim in cell_dims}
    kept_dims = [dim for dim in field.dims if dim not in cell_dims]
    # Dask names axes by numbers here, since a dimension's name can be anything.
    axis_of = {dim: axis for axis, dim in enumerate(dict.fromkeys((*field.dims, *weights.dims)))}
    kept_axes = [axis_of[dim] for dim in kept_dims]
    cell_axes = [axis_of[dim] for dim in cell_dims]
    sum_axis = len(axis_of)

    # A chunk's sums keep an axis of length one for each dimension of cells.
    by_chunk = da.blockwise(
        functools.partial(_sum_chunk, sum_part, len(cell_dims)),
        (*kept_axes, sum_axis, *cell_axes),
        field.transpose(*kept_dims, *cell_dims).data,
        (*kept_axes, *cell_axes),
        weights.chunk(weight_chunks).data,
        tuple(axis_of[dim] for dim in weights.dims),
        new_axes={sum_axis: n_sums},
        adjust_chunks=dict.fromkeys(cell_axes, 1),
        concatenate=True,
        meta=np.empty((0,) * (field.ndim + 1)),
    )
    return by_chunk.sum(axis=tuple(range(-len(cell_dims), 0)))


def _sum_chunk(sum_part: SumPart, n_cell_axes: int, values: AnyArray, weights: AnyArray) -> Floats:
    flat_values = _flatten_cells(values, n_cell_axes)
    flat_weights = _flatten_cells(weights, n_cell_axes)
    # Dask owns the threads here.
    with serial_blas():
        sums = np.asarray(sum_part(flat_values, flat_weights, in_turn), np.float64)
    return sums.reshape(sums.shape + (1,) * n_cell_axes)


def _flatten_cells(array: AnyArray, n_cell_axes: int) -> AnyArray:
    """Make one axis of the last `n_cell_axes`."""
    n_leading = array.ndim - n_cell_axes
    return array.reshape(*array.shape[:n_leading], math.prod(array.shape[n_leading:]))
