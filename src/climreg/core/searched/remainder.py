"""What the terms that are not searched leave of y, for a search to explain."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from climreg.core.arrays import Floats, Scheduler
from climreg.core.cells import Cells
from climreg.core.coverage import Batch
from climreg.core.design import Design
from climreg.core.flags import survey_cells
from climreg.core.least_squares import Factor
from climreg.core.sweep import Prepared, Workspace, sweep


def without(design: Design, positions: Collection[int]) -> Design:
    """Leave some columns out. None is of the base."""
    kept = [column for column in range(len(design.columns)) if column not in positions]
    return replace(
        design,
        columns=design.columns[kept],
        precision=design.precision[kept],
        fields={kept.index(at): field for at, field in design.fields.items() if at in kept},
        timed=tuple(kept.index(at) for at in design.timed if at in kept),
    )


def shared_factor(design: Design) -> Factor:
    """Factorise the columns that all cells share, on all rows."""
    rows = np.arange(design.n_rows)[None]
    batch = Batch(np.zeros(1, np.int64), rows, np.array([design.n_rows]))
    return Factor.of(without(design, design.fields), batch)


def left_of(series: Floats, factor: Factor) -> Floats:
    """Weigh series (design or 1, series, row), and take the factor's columns out of them."""
    left = series * factor.root_weights[:, None]
    # The second pass removes what rounding left of a large mean.
    for _ in range(2):
        left = left - (left @ factor.basis.swapaxes(1, 2)) @ factor.basis
    return left


def sweep_residuals(
    y: Cells,
    design: Design,
    prepare: Callable[[Factor], Prepared],
    visit: Callable[[Batch, Prepared, Floats], None],
    workspace: Workspace,
    schedule: Scheduler,
) -> None:
    """Call `visit` with each batch's weighted residuals (design, cell, row), as `sweep` does."""
    coverage, status, _ = survey_cells(y, design, schedule)

    def work(batch: Batch, factor: Factor, prepared: Prepared) -> None:
        series = batch.take(y)
        visit(
            batch, prepared, left_of(series.reshape(len(factor.basis), -1, series.shape[1]), factor)
        )

    cells = np.flatnonzero(status == 0)
    sweep(design, coverage, cells, prepare, work, workspace=workspace, schedule=schedule)
