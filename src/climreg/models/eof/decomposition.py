"""Finding the modes of a field in memory, in a file or in Dask's chunks."""

import functools
import math
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from climreg.core.arrays import Floats
from climreg.core.eof.anomalies import Batch, Weighing, visit_anomalies
from climreg.core.eof.statistics import or_nan
from climreg.core.modes import leading_modes
from climreg.results.kernel import Arrays, Work, run_kernel
from climreg.results.state import State

# From so many rows for each cell on, the products of cells with one another are the cheaper.
_TALL = 2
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
    run = functools.partial(
        run_kernel,
        matrix=state.matrix,
        sources=[state.predictand],
        sizes=state.grid.sizes,
        kept={"area": xr.Variable(state.grid.dims, areas)},
    )
    n_rows = state.matrix.n_rows
    is_tall = n_rows >= _TALL * areas.size
    if not (is_tall or state.predictand.lazy):
        return _in_two_passes(run, weighing, n_rows, n_modes)

    kernel = functools.partial(_anomalies, weighing=weighing)
    cells = run(kernel, bytes_a_cell=_BYTES_A_VALUE * n_rows)
    anomalies = cells.pop("anomalies")
    grid_axes = list(range(1, anomalies.ndim))
    area_present = np.einsum(cells.pop("present"), [0, *grid_axes], areas, grid_axes, [0])
    if is_tall:
        vectors = _by_way_of_cells(anomalies, n_modes)
    else:
        vectors = _leading(np.tensordot(anomalies, anomalies, (grid_axes, grid_axes)), n_modes)
    loadings = np.tensordot(vectors, _read_again(anomalies, after=vectors), (0, 0))
    return Decomposition(cells, vectors, loadings, area_present)


def _in_two_passes(
    run: Callable[..., dict[str, Any]], weighing: Weighing, n_rows: int, n_modes: int
) -> Decomposition:
    """Add up the Gram matrix of the rows, and then read the field again for the loadings."""
    gram = np.zeros((n_rows, n_rows))
    area_present = np.zeros(n_rows)
    lock = threading.Lock()

    def add_products(work: Work) -> Arrays:
        def add(batch: Batch) -> None:
            products = batch.anomalies.T @ batch.anomalies
            areas = work.kept["area"][batch.cells]
            if len(batch.present) == 1:
                areas = areas.sum(keepdims=True)
            area_of_rows = areas @ batch.present
            with lock:
                np.add(gram, products, out=gram)
                np.add(area_present, area_of_rows, out=area_present)

        return _visit(work, weighing, add)

    cells = run(add_products)
    vectors = leading_modes(gram, n_modes).vectors

    def load(work: Work) -> Arrays:
        loadings = np.zeros((n_modes, work.y.n_cells))

        def multiply(batch: Batch) -> None:
            loadings[:, batch.cells] = (batch.anomalies @ vectors).T

        _visit(work, weighing, multiply)
        return {"loadings": loadings}

    return Decomposition(cells, vectors, run(load)["loadings"], area_present)


def _visit(work: Work, weighing: Weighing, visit: Callable[[Batch], None]) -> Arrays:
    return visit_anomalies(work.y, work.design, work.kept["area"], weighing, visit, work.schedule)


def _anomalies(work: Work, *, weighing: Weighing) -> Arrays:
    """Give the weighted `anomalies` (row, cell) and where they are `present`, besides the rest."""
    anomalies = np.zeros((work.y.n_rows, work.y.n_cells))
    present = np.zeros(anomalies.shape, np.bool_)

    def keep(batch: Batch) -> None:
        anomalies[:, batch.cells] = batch.anomalies.T
        present[:, batch.cells] = batch.present.T

    return {**_visit(work, weighing, keep), "anomalies": anomalies, "present": present}


def _by_way_of_cells(anomalies: Any, n_modes: int) -> Any:
    """Give the principal components (row, mode) from the Gram matrix of the cells."""
    grid_shape = anomalies.shape[1:]
    patterns = _leading(np.tensordot(anomalies, anomalies, (0, 0)), n_modes)
    on_grid = patterns.reshape(*grid_shape, n_modes)
    scores = np.tensordot(_read_again(anomalies, after=patterns), on_grid, len(grid_shape))
    return np.nan_to_num(scores / or_nan(np.sqrt((scores**2).sum(axis=0))))


def _leading(gram: Any, n_modes: int) -> Any:
    """Give the leading eigenvectors of a Gram matrix, each side of which may be a grid."""
    size = math.isqrt(gram.size)
    if isinstance(gram, np.ndarray):
        return leading_modes(gram.reshape(size, size), n_modes).vectors
    square = gram.rechunk(-1).reshape(size, size)
    return square.map_blocks(_leading, n_modes, chunks=(size, n_modes), meta=np.empty((0, 0)))


def _read_again(anomalies: Any, *, after: Any) -> Any:
    """Have Dask make the chunks anew, or it would hold them all while it waits for the modes."""
    if isinstance(anomalies, np.ndarray):
        return anomalies
    from dask.graph_manipulation import bind

    return bind(anomalies, after)
