"""Variable selection in every cell of a field."""

from collections.abc import Callable, Mapping

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers, Scheduler
from climreg.core.cells import Cells
from climreg.core.coverage import Batch, Coverage
from climreg.core.design import Design, stored_precision
from climreg.core.least_squares import Factor, Solutions
from climreg.core.linear.regression import cell_flags, partial_records, surveyed
from climreg.core.progress import Progress
from climreg.core.selection.options import PENALISED, SelectionOptions
from climreg.core.selection.penalised import PenalisedFit
from climreg.core.selection.reduced import Reduced, leading
from climreg.core.selection.subsets import SubsetSearch
from climreg.core.serial import sandwich
from climreg.core.status import UNFITTED, Status
from climreg.core.sweep import Workspace, sweep

Survey = tuple[Coverage, AnyArray, Integers]
Method = SubsetSearch | PenalisedFit
# A search costs so much more than its data that batches are kept short, to share the cores.
_SEARCH_ROOM = 40


def select_cells(
    y: Cells,
    design: Design,
    settings: SelectionOptions,
    schedule: Scheduler,
    progress: Progress,
    survey: Survey | None = None,
) -> dict[str, AnyArray]:
    """Select in every cell, on the rows that it has or that a given `survey` says it has.

    Gives `coef` and `selected` (column, cell), and `score`, `penalty`, `nobs`, `status` and
    `n_markers` (cell,). A candidate that is left out has a coefficient of zero. A penalised
    fit of one cell also gives what `path_cells` would, under names that start with `path_`.
    """
    n_fixed, n_columns = settings.n_fixed, len(design.columns)
    run = _Run(y, design, settings, schedule, progress, survey)
    coef, selected = (
        np.full((n_columns, y.n_cells), np.nan),
        np.zeros((n_columns, y.n_cells), np.bool_),
    )
    score, penalty = np.full((2, y.n_cells), np.nan)
    paths: dict[str, AnyArray] = {}

    def choose(batch: Batch, method: Method, series: Floats) -> None:
        cells, reduced, found = batch.cells, method.reduced, method.choose(series)
        # The base's coefficients lose what the chosen candidates take over.
        taken = (
            found["coef"].reshape(len(reduced.loadings), -1, n_columns - n_fixed) @ reduced.loadings
        )
        taken = (taken @ reduced.base.estimator.swapaxes(1, 2)).reshape(len(cells), n_fixed)
        coef[:n_fixed, cells], coef[n_fixed:, cells] = (
            run.base.coef[:, cells] - taken.T,
            found["coef"].T,
        )
        selected[:n_fixed, cells], selected[n_fixed:, cells] = (
            reduced.base.estimator.any(axis=2).T,
            found["selected"].T,
        )
        if y.n_cells == 1:
            paths.update(
                {
                    name: np.moveaxis(each, 0, -1)
                    for name, each in found.items()
                    if name.startswith("path_")
                }
            )
        score[cells], penalty[cells] = found["score"], found["penalty"]
        run.status[cells[~found["finished"]]] |= Status.NOT_PROVEN_BEST

    results = {"coef": coef, "selected": selected, "score": score, "penalty": penalty}
    return run.finish(choose, results) | paths


def path_cells(
    y: Cells, design: Design, settings: SelectionOptions, schedule: Scheduler, progress: Progress
) -> dict[str, AnyArray]:
    """Give what the method's `path` does, with cells along the last axis, and `status`."""
    shape, n_candidates = settings.path_shape, settings.starts[-1]
    penalised = settings.method in PENALISED
    names = ("penalty", "score", "score_stderr") if penalised else ("score", "r2")
    results: dict[str, AnyArray] = {name: np.full((*shape, y.n_cells), np.nan) for name in names}
    if penalised:
        results["coef"] = np.full((*shape, n_candidates, y.n_cells), np.nan)
    else:
        results["selected"] = np.zeros((*shape, n_candidates, y.n_cells), np.bool_)
    run = _Run(y, design, settings, schedule, progress)

    def trace(batch: Batch, method: Method, series: Floats) -> None:
        found = method.path(series)
        for name, values in results.items():
            values[..., batch.cells] = np.moveaxis(found[name], 0, -1)
        run.status[batch.cells[~found["finished"]]] |= Status.NOT_PROVEN_BEST

    return run.finish(trace, results)


class _Run:
    """Takes the base out of each batch, and hands the rest to a method."""

    def __init__(
        self,
        y: Cells,
        design: Design,
        settings: SelectionOptions,
        schedule: Scheduler,
        progress: Progress,
        survey: Survey | None = None,
    ) -> None:
        self.y, self.design, self.settings, self.schedule, self.progress = (
            y,
            design,
            settings,
            schedule,
            progress,
        )
        self.coverage, self.status, self.n_markers = survey or surveyed(y, design, schedule)
        self.fixed = leading(design, settings.n_fixed)
        self.base = Solutions.blank(self.fixed, y.n_cells)
        least = settings.min_count or settings.n_fixed - design.indicators + 3
        self.status[(self.status == 0) & (self.coverage.count < least)] = Status.TOO_FEW_VALUES

    def finish(
        self, work: Callable[[Batch, Method, Floats], None], results: Mapping[str, AnyArray]
    ) -> dict[str, AnyArray]:
        cells = np.flatnonzero(self.status == 0)

        def solve(batch: Batch, factor: Factor, method: Method) -> None:
            self.progress.checkpoint()
            series = batch.take(self.y)
            self.base.solve(
                self.fixed, factor, series, stored_precision(self.y.flat.dtype), batch.cells
            )
            self._flag(batch)
            # Where the base fits exactly, what is left is rounding, and no candidate is to fit it.
            work(
                batch,
                method,
                series[:, : batch.counts[0]] * (self.base.sums[0, batch.cells, None] > 0),
            )
            self.progress.cells_done += len(batch.cells)

        sweep(
            self.fixed,
            self.coverage,
            cells,
            self._prepare,
            solve,
            workspace=self._workspace(),
            schedule=self.schedule,
        )
        unfitted = self.status & UNFITTED != 0
        for values in results.values():
            values[..., unfitted] = np.nan if values.dtype.kind == "f" else False
        self.status |= partial_records(self.status, self.coverage, self.design)
        counts: dict[str, AnyArray] = {
            "nobs": self.coverage.count.astype(np.int32),
            "n_markers": self.n_markers,
        }
        return {**results, **counts, "status": self.status}

    def _prepare(self, factor: Factor) -> Method:
        reduced = Reduced.of(self.design, factor)
        if self.settings.method in PENALISED:
            return PenalisedFit(
                reduced, self.design.n_base, self.settings, self.progress.checkpoint
            )
        return SubsetSearch(self.design, reduced, self.settings, self.progress.control)

    def _workspace(self) -> Workspace:
        settings, n_rows, n_columns = self.settings, self.design.n_rows, len(self.design.columns)
        per_design, own = n_columns * (2 * n_rows + min(n_columns, 400)), bool(self.design.fields)
        if settings.method in PENALISED:
            per_cell = settings.path_shape[0] * (n_columns + n_rows // settings.folds)
            return Workspace(True, per_cell, per_design * settings.folds, own)
        noise = sandwich.workspace(self.design) if settings.serial else Workspace()
        effort = 2 ** min(n_columns // 3, 14) if settings.method == "subset" else n_columns // 4
        per_cell = 3 * n_rows + noise.per_cell + _SEARCH_ROOM * effort
        return Workspace(True, per_cell, per_design + noise.per_design, own)

    def _flag(self, batch: Batch) -> None:
        rank, base_rank = self.base.ranks[:, batch.cells]
        n_parameters = base_rank + self.settings.n_fixed - self.design.n_base
        flags = cell_flags(batch.counts, n_parameters, rank, self.base.sums[:, batch.cells], None)
        short = self.settings.serial and batch.counts[0] < sandwich.MIN_CALIBRATED
        self.status[batch.cells] = flags | short * Status.SHORT_RECORD
