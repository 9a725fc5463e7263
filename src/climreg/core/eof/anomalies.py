"""The weighted anomalies of a field, a batch of cells at a time, with zero in the gaps."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers, Scheduler, spans
from climreg.core.cells import Cells
from climreg.core.coverage import unpack_rows
from climreg.core.design import Design
from climreg.core.flags import partial_records, survey_cells
from climreg.core.refit import Block, least_squares, operators
from climreg.core.status import Status

# A batch holds about so many values, which stay in the cache.
_BATCH_VALUES = 250_000
# With fewer cells, adding a batch's Gram matrix to the total would cost as much as making it.
_LEAST_BATCH_CELLS = 768
# Anomalies under this share of the values are rounding error.
_FLAT = 1e-13


class Batch(NamedTuple):
    """Some cells that take part in the modes.

    Attributes
    ----------
    cells : (cell,)
        Their numbers.
    anomalies : (cell, row)
        Each times the root of its cell's weight, and zero in the gaps.
    present : (cell or 1, row)
    """

    cells: Integers
    anomalies: Floats
    present: Booleans


@dataclass(frozen=True)
class Weighing:
    """Which cells take part, and whether each is divided by its standard deviation."""

    standardise: bool
    min_count: int | None


def visit_anomalies(
    y: Cells,
    design: Design,
    areas: Floats,
    weighing: Weighing,
    visit: Callable[[Batch], None],
    schedule: Scheduler,
) -> dict[str, AnyArray]:
    """Take the mean, or the mean cycle, out of each cell, and hand the batches to `visit`.

    Returns
    -------
    status, nobs, n_markers : (cell,)
    climatology_coef : (column, cell)
    weight, squares : (cell,)
        What a cell's squared anomalies are multiplied by, and their sum after that. Both are zero
        for a cell that takes no part.
    """
    coverage, status, n_markers = survey_cells(y, design, schedule)
    every_row = np.ones(design.n_rows, np.bool_)
    (estimator,), (rank,) = operators(design, every_row, n_designs=1)
    too_few = coverage.count < max(rank + 1, weighing.min_count or 0)
    status[(status == 0) & too_few] = Status.TOO_FEW_VALUES
    status |= partial_records(status, coverage, design)
    coef = np.full((len(design.columns), y.n_cells), np.nan)
    weight = np.zeros(y.n_cells)
    squares = np.zeros(y.n_cells)

    def run_batch(cells: Integers) -> None:
        series = y.gather(cells)
        if (coverage.count[cells] == design.n_rows).all():
            present = every_row[None]
            fitted = estimator @ series.T
            series -= fitted.T @ design.columns
        else:
            present = unpack_rows(coverage.bits[:, cells], design.n_rows).T
            block = Block.of(np.where(present, series, np.nan).T, design)
            fitted = least_squares(block, block.present)["coef"]
            # A month that a cell never has gets no coefficient, and has no anomalies either.
            series -= np.nan_to_num(fitted).T @ design.columns
            series[~present] = 0
        plain_squares = np.vecdot(series, series)
        varies = plain_squares > design.n_rows * _FLAT**2 * np.nansum(fitted**2, axis=0)
        cell_weight = areas[cells] * varies
        if weighing.standardise:
            cell_weight *= (coverage.count[cells] - 1) / np.where(varies, plain_squares, 1)
        series *= np.sqrt(cell_weight)[:, None]

        status[cells[~varies]] = Status.CONSTANT
        coef[:, cells] = fitted
        weight[cells] = cell_weight
        squares[cells] = cell_weight * plain_squares
        visit(Batch(cells, series, present))

    # Cells without gaps come first, since they share one fit.
    used = np.flatnonzero(status == 0)
    used = used[np.argsort(-coverage.count[used], kind="stable")]
    batch_cells = max(_LEAST_BATCH_CELLS, _BATCH_VALUES // design.n_rows)
    schedule(run_batch, [used[span] for span in spans(len(used), batch_cells)])
    return {
        "status": status,
        "nobs": coverage.count.astype(np.int32),
        "n_markers": n_markers,
        "climatology_coef": coef,
        "weight": weight,
        "squares": squares,
    }
