"""Finding the modes of a field in memory, in a file or in Dask's chunks."""

import functools
import threading
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from climreg.blocks.threads import serial_blas
from climreg.core.arrays import Floats
from climreg.core.eof.anomalies import Batch, Weighing, visit_anomalies
from climreg.core.eof.statistics import or_nan
from climreg.core.modes import leading_modes
from climreg.results.kernel import Arrays, Work, run_kernel
from climreg.results.state import State

# From so many rows for each cell on, the products of cells with one another are the cheaper.
_TALL = 2
# On a busy machine BLAS's threads wait for each other: 540 rows took 4 s instead of 0.05 s.
_MOST_ON_ONE_THREAD = 3000
# An anomaly, and the mark of whether it is present.
_BYTES_A_VALUE = 9


class Decomposition(NamedTuple):
    """A field's leading modes, not yet scaled. The arrays are lazy if the field is.

    Attributes
    ----------
    cells
        What `visit_anomalies` gives, on the grid.
    vectors : (row, mode)
        The principal components, at unit length.
    loadings : (mode, ...)
        Their products with the weighted anomalies.
    area_present : (row,)
        The area of the cells that take part and have a value.
    """

    cells: dict[str, Any]
    vectors: Any
    loadings: Any
    area_present: Any


def decompose(state: State, areas: Floats, weighing: Weighing, n_modes: int) -> Decomposition:
    """Find the modes from the Gram matrix of the rows, or of the cells where those are few."""
    field = _Field(state, areas, weighing)
    if state.matrix.n_rows >= _TALL * areas.size:
        return _by_way_of_cells(field, n_modes)
    if state.predictand.lazy:
        return _in_two_lazy_passes(field, n_modes)
    return _in_two_passes(field, n_modes)


class _Field(NamedTuple):
    """A field, with what turns it into weighted anomalies."""

    state: State
    areas: Floats
    weighing: Weighing

    def run(self, kernel: Callable[..., Arrays], *, bytes_a_row: int = 0) -> dict[str, Any]:
        """Run a kernel that takes the `weighing`, and keeps so much for each row of a cell."""
        state = self.state
        return run_kernel(
            functools.partial(kernel, weighing=self.weighing),
            state.matrix,
            [state.predictand],
            state.grid.sizes,
            kept={"area": xr.Variable(state.grid.dims, self.areas)},
            bytes_a_cell=bytes_a_row * state.matrix.n_rows,
        )


def _in_two_passes(field: _Field, n_modes: int) -> Decomposition:
    """Add up the Gram matrix of the rows, and then read the field again for the loadings."""
    n_rows = field.state.matrix.n_rows
    sums = np.zeros((n_rows + 1, n_rows))
    cells = field.run(functools.partial(_add_products, sums=sums))
    vectors = _leading(sums[:-1], n_modes)
    loadings = field.run(functools.partial(_loadings, vectors=vectors))["loadings"]
    return Decomposition(cells, vectors, loadings, sums[-1])


def _in_two_lazy_passes(field: _Field, n_modes: int) -> Decomposition:
    """Do the same with a Dask array, in such a way that no chunk waits in memory."""
    from dask.graph_manipulation import bind

    cells = field.run(_with_products)
    repeated = cells.pop("sums")
    grid_axes = tuple(range(2, repeated.ndim))
    one_a_chunk = (*repeated.chunks[:2], *((1,) * count for count in repeated.numblocks[2:]))
    sums = repeated.map_blocks(_of_first_cell, chunks=one_a_chunk).sum(axis=grid_axes)
    vectors = _leading(sums[:-1], n_modes)

    # A copy of the graph reads the field again, and starts only when the modes are known.
    source = field.state.predictand
    variable = source.variable.copy(data=bind(source.variable.data, vectors))
    again = replace(field.state, y=replace(source, variable=variable))
    anomalies = field._replace(state=again).run(_anomalies)["anomalies"]
    return Decomposition(cells, vectors, np.tensordot(vectors, anomalies, (0, 0)), sums[-1])


def _by_way_of_cells(field: _Field, n_modes: int) -> Decomposition:
    """Copy the anomalies out, and find the modes from the Gram matrix of the cells."""
    cells = field.run(_anomalies, bytes_a_row=_BYTES_A_VALUE)
    anomalies = _as_table(cells.pop("anomalies"))
    area_present = np.einsum("rc,c->r", _as_table(cells.pop("present")), field.areas.ravel())
    scores = anomalies @ _leading(anomalies.T @ anomalies, n_modes)
    vectors = np.nan_to_num(scores / or_nan(np.sqrt((scores**2).sum(axis=0))))
    loadings = (vectors.T @ anomalies).reshape(n_modes, *field.areas.shape)
    return Decomposition(cells, vectors, loadings, area_present)


def _as_table(values: Any) -> Any:
    """Give (row, ...) as (row, cell). A chunk of Dask's then has all the cells."""
    if not isinstance(values, np.ndarray):
        values = values.rechunk(("auto", *values.shape[1:]))
    return values.reshape(len(values), -1)


def _leading(gram: Any, n_modes: int) -> Any:
    """Give the leading eigenvectors of a Gram matrix, lazily if it is lazy."""
    if isinstance(gram, np.ndarray):
        with serial_blas() if len(gram) <= _MOST_ON_ONE_THREAD else nullcontext():
            return leading_modes(gram, n_modes).vectors
    chunks = (len(gram), n_modes)
    return gram.rechunk(-1).map_blocks(_leading, n_modes, chunks=chunks, meta=np.empty((0, 0)))


def _of_first_cell(repeated: Floats) -> Floats:
    first_cell: Any = (..., *[slice(1)] * (repeated.ndim - 2))
    return np.asarray(repeated[first_cell])


def _visit(work: Work, weighing: Weighing, visit: Callable[[Batch], None]) -> Arrays:
    return visit_anomalies(work.y, work.design, work.kept["area"], weighing, visit, work.schedule)


def _add_products(work: Work, *, weighing: Weighing, sums: Floats) -> Arrays:
    """Add to `sums` (row + 1, row) a block's Gram matrix and, below it, the area with values."""
    lock = threading.Lock()

    def add(batch: Batch) -> None:
        products = batch.anomalies.T @ batch.anomalies
        areas = work.kept["area"][batch.cells]
        if len(batch.present) == 1:
            areas = areas.sum(keepdims=True)
        area_of_rows = areas @ batch.present
        with lock:
            sums[:-1] += products
            sums[-1] += area_of_rows

    return _visit(work, weighing, add)


def _with_products(work: Work, *, weighing: Weighing) -> Arrays:
    """Give a block's own `sums` too. Results lie along cells, so each cell views the same ones."""
    sums = np.zeros((work.y.n_rows + 1, work.y.n_rows))
    cells = _add_products(work, weighing=weighing, sums=sums)
    return {**cells, "sums": np.broadcast_to(sums[..., None], (*sums.shape, work.y.n_cells))}


def _loadings(work: Work, *, weighing: Weighing, vectors: Floats) -> Arrays:
    loadings = np.zeros((vectors.shape[1], work.y.n_cells))

    def multiply(batch: Batch) -> None:
        loadings[:, batch.cells] = (batch.anomalies @ vectors).T

    _visit(work, weighing, multiply)
    return {"loadings": loadings}


def _anomalies(work: Work, *, weighing: Weighing) -> Arrays:
    """Give the weighted `anomalies` (row, cell) and where they are `present`, besides the rest."""
    anomalies = np.zeros((work.y.n_rows, work.y.n_cells))
    present = np.zeros(anomalies.shape, np.bool_)

    def keep(batch: Batch) -> None:
        anomalies[:, batch.cells] = batch.anomalies.T
        present[:, batch.cells] = batch.present.T

    return {**_visit(work, weighing, keep), "anomalies": anomalies, "present": present}
