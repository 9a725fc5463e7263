"""Setting the status of cells, before a fit and after it."""

from collections.abc import Iterable

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers, Scheduler
from climreg.core.cells import Cells
from climreg.core.coverage import Coverage, survey
from climreg.core.design import Design
from climreg.core.status import Status, flag_where, is_fitted


def survey_cells(
    y: Cells, design: Design, schedule: Scheduler
) -> tuple[Coverage, AnyArray, Integers]:
    """Give the cells' coverage, their status before any fit, and their counts of markers."""
    coverage, infinite, n_markers = survey([y, *design.fields.values()], schedule)
    status = np.zeros(y.n_cells, np.int16)
    status[coverage.count == 0] = Status.EMPTY
    status[infinite] |= Status.NOT_FINITE
    return coverage, status, n_markers


def cell_flags(
    count: Integers,
    n_parameters: Integers,
    rank: Integers,
    sums: Iterable[Floats],
    min_count: int | None,
) -> Integers:
    """Give the status of solved cells. All the arrays broadcast together.

    Parameters
    ----------
    count
        The number of values in each cell.
    n_parameters, rank
        The number of coefficients asked for, and the number that could be estimated.
    sums
        The three sums of squares of `Solutions.sums`.
    min_count
        The fewest values that a cell needs. None asks for one more than it has parameters.
    """
    rss, explained, variation = sums
    needed = n_parameters + 1 if min_count is None else np.maximum(n_parameters, min_count)
    unfitted = flag_where(count < needed, Status.TOO_FEW_VALUES)
    unfitted = unfitted | flag_where(~np.isfinite(rss + explained), Status.NOT_FINITE)
    why_exact = np.where(variation == 0, Status.CONSTANT, Status.EXACT_FIT)
    flags = np.where(rss == 0, why_exact, 0)
    flags = flags | flag_where(rank < n_parameters, Status.RANK_DEFICIENT)
    return np.where(unfitted != 0, unfitted, flags)


def partial_records(status: AnyArray, coverage: Coverage, design: Design) -> AnyArray:
    """Give the flag of the fitted cells that have too little of the period to count in a map."""
    partial = coverage.falls_short(design.least_coverage, design.steps) & is_fitted(status)
    flags = np.zeros(partial.shape, np.int16)
    flags[partial] = Status.PARTIAL_RECORD
    return flags
