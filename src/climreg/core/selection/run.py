"""Variable selection in every cell of a field."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers, Scheduler
from climreg.core.cells import Cells
from climreg.core.coverage import Batch, Coverage
from climreg.core.design import Design, stored_precision
from climreg.core.flags import cell_flags, partial_records, survey_cells
from climreg.core.least_squares import Factor, Solutions
from climreg.core.progress import Progress
from climreg.core.selection.method import Method
from climreg.core.selection.options import PENALISED, SelectionOptions
from climreg.core.selection.penalised import PenalisedFit
from climreg.core.selection.reduced import Reduced, leading
from climreg.core.selection.subsets import SubsetSearch, goes_side_by_side
from climreg.core.selection.training import MOST_NARROW, skips_paths
from climreg.core.serial import sandwich
from climreg.core.status import UNFITTED, Status
from climreg.core.sweep import Workspace, sweep

# Unless the user says otherwise, a cell needs this many values beyond its fixed terms.
_LEAST_SPARE_ROWS = 3
# A search costs so much more than its data that batches are kept short, to share the cores. Each
# unit of its effort counts as this many doubles of work space.
_DOUBLES_PER_EFFORT = 40
# The effort of an exact search doubles with every third candidate, at most this many times.
_MOST_DOUBLINGS = 14


class Survey(NamedTuple):
    """The rows that each cell has, its status before any fit, and its count of markers."""

    coverage: Coverage
    status: AnyArray
    n_markers: Integers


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
    fit of one cell, with no `survey`, also gives what `path_cells` would, under names that
    start with `path_`.
    """
    n_fixed = settings.n_fixed
    # The path of one series is small, and is often asked for next. That of a refit never is.
    keeps_path = y.n_cells == 1 and survey is None
    run = _Run(y, design, settings, schedule, progress, survey, keeps_path=keeps_path)
    coef = np.full((len(design.columns), y.n_cells), np.nan)
    selected = np.zeros(coef.shape, np.bool_)
    score = np.full(y.n_cells, np.nan)
    penalty = np.full(y.n_cells, np.nan)
    path: dict[str, AnyArray] = {}

    def choose(cells: Integers, method: Method, series: Floats) -> Booleans:
        choice = method.choose(series)
        taken_over = _share_of_base(method.reduced, choice.coef)
        coef[:n_fixed, cells] = run.base_fit.coef[:, cells] - taken_over.T
        coef[n_fixed:, cells] = choice.coef.T
        selected[:n_fixed, cells] = method.reduced.base.estimator.any(axis=2).T
        selected[n_fixed:, cells] = choice.selected.T
        score[cells] = choice.score
        penalty[cells] = choice.penalty
        for name, values in choice.path.items():
            path[f"path_{name}"] = np.moveaxis(values, 0, -1)
        return choice.finished

    run.each_batch(choose)
    results = {"coef": coef, "selected": selected, "score": score, "penalty": penalty}
    return run.with_status(results) | path


def path_cells(
    y: Cells, design: Design, settings: SelectionOptions, schedule: Scheduler, progress: Progress
) -> dict[str, AnyArray]:
    """Give what the method's `path` does, with cells along the last axis, and `status`."""
    by_step = (*settings.path_shape, y.n_cells)
    by_candidate = (*settings.path_shape, settings.n_candidates, y.n_cells)
    results: dict[str, AnyArray]
    if settings.method in PENALISED:
        results = {name: np.full(by_step, np.nan) for name in ("penalty", "score", "score_stderr")}
        results["coef"] = np.full(by_candidate, np.nan)
    else:
        results = {name: np.full(by_step, np.nan) for name in ("score", "r2")}
        results["selected"] = np.zeros(by_candidate, np.bool_)

    def trace(cells: Integers, method: Method, series: Floats) -> Booleans:
        path, finished = method.path(series)
        for name, values in results.items():
            values[..., cells] = np.moveaxis(path[name], 0, -1)
        return finished

    run = _Run(y, design, settings, schedule, progress, keeps_path=True)
    run.each_batch(trace)
    return run.with_status(results)


def _share_of_base(reduced: Reduced, coef: Floats) -> Floats:
    """Give what candidates with these `coef` take over from the base's, as (cell, base column)."""
    n_designs, n_candidates, n_fixed = reduced.loadings.shape
    loadings = coef.reshape(n_designs, -1, n_candidates) @ reduced.loadings
    return (loadings @ reduced.base.estimator.swapaxes(1, 2)).reshape(len(coef), n_fixed)


class _Run:
    """Takes the base out of each batch, hands the rest to a method, and keeps the cells' status."""

    def __init__(
        self,
        y: Cells,
        design: Design,
        settings: SelectionOptions,
        schedule: Scheduler,
        progress: Progress,
        survey: Survey | None = None,
        *,
        keeps_path: bool,
    ) -> None:
        self.keeps_path = keeps_path
        self.y = y
        self.design = design
        self.settings = settings
        self.schedule = schedule
        self.progress = progress
        if survey is None:
            survey = Survey(*survey_cells(y, design, schedule))
        self.coverage, self.status, self.n_markers = survey
        self.base_design = leading(design, settings.n_fixed)
        self.base_fit = Solutions.blank(self.base_design, y.n_cells)
        min_count = settings.min_count
        if not min_count:
            min_count = settings.n_fixed - design.indicators + _LEAST_SPARE_ROWS
        self.status[(self.status == 0) & (self.coverage.count < min_count)] = Status.TOO_FEW_VALUES

    def each_batch(self, work: Callable[[Integers, Method, Floats], Booleans]) -> None:
        """Call `work` with each batch's cells, method and series. It tells which cells finished."""
        precision = stored_precision(self.y.flat.dtype)

        def solve(batch: Batch, factor: Factor, method: Method) -> None:
            self.progress.checkpoint()
            series = batch.take(self.y)
            # This leaves the residuals of the base in `series`.
            self.base_fit.solve(self.base_design, factor, series, precision, batch.cells)
            self._flag(batch)
            # Where the base fits exactly, what is left is rounding, and no candidate is to fit it.
            rss = self.base_fit.rss[batch.cells]
            residuals = np.where(rss[:, None] > 0, series[:, : batch.counts[0]], 0.0)
            finished = work(batch.cells, method, residuals)
            self.status[batch.cells[~finished]] |= Status.NOT_PROVEN_BEST
            self.progress.cells_done += len(batch.cells)

        sweep(
            self.base_design,
            self.coverage,
            np.flatnonzero(self.status == 0),
            self._prepare,
            solve,
            workspace=self._workspace(),
            schedule=self.schedule,
        )

    def with_status(self, results: Mapping[str, AnyArray]) -> dict[str, AnyArray]:
        """Blank the `results` of unfitted cells, and add `nobs`, `n_markers` and `status`."""
        unfitted = (self.status & UNFITTED) != 0
        for values in results.values():
            values[..., unfitted] = np.nan if values.dtype.kind == "f" else False
        self.status |= partial_records(self.status, self.coverage, self.design)
        return {
            **results,
            "nobs": self.coverage.count.astype(np.int32),
            "n_markers": self.n_markers,
            "status": self.status,
        }

    def _prepare(self, factor: Factor) -> Method:
        reduced = Reduced.of(self.design, factor)
        if self.settings.method in PENALISED:
            return PenalisedFit(
                reduced,
                self.design.n_base,
                self.settings,
                self.progress.checkpoint,
                keeps_path=self.keeps_path,
            )
        return SubsetSearch(self.design, reduced, self.settings, self.progress.control)

    def _workspace(self) -> Workspace:
        """Estimate the doubles that the method needs, which sets the size of a batch."""
        settings = self.settings
        n_columns, n_rows = self.design.columns.shape
        # A design has two copies of its columns, and their Gram matrix.
        per_design = n_columns * (2 * n_rows + min(n_columns, MOST_NARROW))
        if settings.method in PENALISED:
            # Each step of a path has its coefficients, and its errors in one fold.
            per_cell = settings.path_shape[0] * (n_columns + n_rows // settings.folds)
            if settings.criterion == "cv" and skips_paths(settings, n_rows) and not self.keeps_path:
                # Only the errors of every fold are kept.
                per_cell = settings.path_shape[0] * (settings.folds + 1) + 2 * (n_columns + n_rows)
            per_design *= settings.folds
        else:
            if settings.method == "subset" and not goes_side_by_side(settings):
                effort = 2 ** min(n_columns // 3, _MOST_DOUBLINGS)
            else:
                effort = n_columns // 4
            per_cell = 3 * n_rows + _DOUBLES_PER_EFFORT * effort
            if settings.serial:
                serial_test = sandwich.workspace(self.design)
                per_cell += serial_test.per_cell
                per_design += serial_test.per_design
        return Workspace(
            equal_counts=True,
            per_cell=per_cell,
            per_design=per_design,
            unshared=bool(self.design.fields),
        )

    def _flag(self, batch: Batch) -> None:
        """Set the status of a batch's cells from the fit of their base."""
        rank, base_rank = self.base_fit.ranks[:, batch.cells]
        n_parameters = base_rank + self.settings.n_fixed - self.design.n_base
        sums = self.base_fit.sums[:, batch.cells]
        flags = cell_flags(batch.counts, n_parameters, rank, sums, min_count=None)
        if self.settings.serial and batch.counts[0] < sandwich.MIN_CALIBRATED:
            flags |= Status.SHORT_RECORD
        self.status[batch.cells] = flags
