"""The linear model for every cell of a field: from series to statistics."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers, Scheduler, in_turn, spans
from climreg.core.cells import Cells
from climreg.core.coverage import Batch, Coverage, survey
from climreg.core.design import Design, stored_precision
from climreg.core.least_squares import Factor, Solutions, ranked
from climreg.core.linear.control import Control
from climreg.core.linear.error_models import ERROR_MODELS, Classical, FromControl
from climreg.core.linear.refine import refine
from climreg.core.status import UNFITTED, Status
from climreg.core.student import t_pvalue
from climreg.core.sweep import sweep

TERM_STATISTICS = ("coef", "stderr", "tvalue", "df", "pvalue")
CELL_STATISTICS = ("r2", "r2_adj", "sigma2", "sigma2_ml", "loglik", "aic", "bic")
_FINISH_VALUES = 40_000


@dataclass(frozen=True)
class FitOptions:
    """How to fit. `min_count` of None asks for one value more than a cell has terms."""

    errors: str = "classical"
    min_count: int | None = None
    bandwidth: int | None = None
    control: Control | None = None


def fit_cells(
    y: Cells, design: Design, options: FitOptions, schedule: Scheduler = in_turn
) -> dict[str, AnyArray]:
    """Fit y = Xb + e in every cell.

    Returns
    -------
    dict of arrays, with cells along the last axis
        The `TERM_STATISTICS` (term, cell) and the `CELL_STATISTICS`; `nobs`, `status` and
        `n_markers`; `cycle_coef` (cycle column, cell); `present` (byte, cell), as in `Coverage`;
        and whatever the model of the errors keeps.
    """
    return Regression(y, design, options, schedule).run().finish()


def cell_flags(
    count: Integers,
    n_parameters: Integers,
    rank: Integers,
    sums: Iterable[Floats],
    min_count: int | None,
) -> Integers:
    """Give the status of cells, from the three sums of squares of `Solutions`."""
    rss, explained, varied = sums
    needed = n_parameters + 1 if min_count is None else np.maximum(n_parameters, min_count)
    unfitted = (count < needed) * Status.TOO_FEW_VALUES
    unfitted = unfitted | ~np.isfinite(rss + explained) * Status.NOT_FINITE
    flags = (rss == 0) * np.where(varied == 0, Status.CONSTANT, Status.EXACT_FIT)
    flags = flags | (rank < n_parameters) * Status.RANK_DEFICIENT
    return np.asarray(np.where(unfitted, unfitted, flags))


def surveyed(y: Cells, design: Design, schedule: Scheduler) -> tuple[Coverage, AnyArray, Integers]:
    """Give the cells' coverage, their status before any fit, and their counts of markers."""
    coverage, infinite, n_markers = survey([y, *design.fields.values()], schedule)
    status = np.zeros(y.n_cells, np.int16)
    status[coverage.count == 0] = Status.EMPTY
    status[infinite] |= Status.NOT_FINITE
    return coverage, status, n_markers


def partial_records(status: AnyArray, coverage: Coverage, design: Design) -> AnyArray:
    """Give the flag of the fitted cells that have too little of the period to count in a map."""
    short = coverage.falls_short(design.least_coverage, design.steps)
    return np.asarray((short & (status & UNFITTED == 0)) * Status.PARTIAL_RECORD, np.int16)


class Regression:
    """The results while they are being filled in. Batches write to separate cells."""

    def __init__(self, y: Cells, design: Design, options: FitOptions, schedule: Scheduler) -> None:
        self.y, self.design, self.options, self.schedule = y, design, options, schedule
        self.coverage, self.status, self.n_markers = surveyed(y, design, schedule)
        self.weighted = bool((design.root_weights != 1).any())
        self.precision = stored_precision(np.dtype(np.float64) if design.ranked else y.flat.dtype)
        self.solutions = Solutions.blank(design, y.n_cells)
        self.errors = self.error_model()
        self.log_root_weight = np.zeros(y.n_cells)

    def error_model(self) -> Classical:
        """Make the model of the errors that the options name."""
        if self.options.control is not None:
            return FromControl(self.design, self.solutions, self.options.control)
        return ERROR_MODELS[self.options.errors](
            self.design, self.solutions, self.options.bandwidth
        )

    def run(self) -> "Regression":
        """Solve every cell, and set its status."""
        sweep(
            self.design,
            self.coverage,
            np.flatnonzero(self.status == 0),
            self.errors.prepare,
            self.solve,
            workspace=self.errors.workspace(),
            schedule=self.schedule,
        )
        return self

    def solve(self, batch: Batch, factor: Factor, prepared: Any) -> None:
        """Solve one batch."""
        series = batch.take(self.y)
        if self.design.ranked:
            series = ranked(self.design, batch, series)
        self.solutions.solve(self.design, factor, series, self.precision, batch.cells)
        if not self.design.ranked:
            refine(self.y, self.design, batch, factor, self.solutions.coef)
        if self.weighted:
            used = factor.root_weights > 0
            self.log_root_weight[batch.cells] = np.log(factor.root_weights).sum(axis=1, where=used)
        self.errors.assess(batch, factor, prepared, series)

    def finish(self) -> dict[str, AnyArray]:
        """Give the statistics that `fit_cells` describes."""
        solutions, n_cycle, n_cells = self.solutions, self.design.n_cycle, self.y.n_cells
        # Arrays that have served are reused, to keep the peak of memory near the result's size.
        spare = [*solutions.sums, self.log_root_weight]
        spare += [np.empty(n_cells) for _ in range(len(CELL_STATISTICS) - len(spare))]
        results: dict[str, AnyArray] = {
            "coef": solutions.coef[n_cycle:],
            "stderr": solutions.unit_stderr,
            "tvalue": np.empty_like(solutions.unit_stderr),
            "df": self.errors.df,
            "pvalue": np.empty_like(solutions.unit_stderr),
            **dict(zip(CELL_STATISTICS, spare, strict=True)),
            "nobs": self.coverage.count.astype(np.int32),
            "status": self.status,
            "n_markers": self.n_markers,
            "cycle_coef": solutions.coef[:n_cycle],
            "present": self.coverage.bits,
        } | self.errors.state

        def finish_span(span: slice) -> None:
            with np.errstate(all="ignore"):
                self.flag(span)
                for name, values in (self.tests(span) | self._goodness(span)).items():
                    results[name][..., span] = values
                if "rho" in results:
                    results["rho"][span][self.status[span] & UNFITTED != 0] = np.nan

        self.schedule(finish_span, spans(n_cells, max(1, _FINISH_VALUES // len(solutions.coef))))
        self.status |= partial_records(self.status, self.coverage, self.design)
        return results

    def flag(self, span: slice) -> None:
        """Complete the status of some cells."""
        count, (rank, base_rank) = self.coverage.count[span], self.solutions.ranks[:, span]
        n_parameters = base_rank + len(self.design.columns) - self.design.n_base
        sums = self.solutions.sums[:, span]
        flags = cell_flags(count, n_parameters, rank, sums, self.options.min_count)
        flags |= self.errors.flags(span, count, count - rank) * (flags & UNFITTED == 0)
        self.status[span] |= flags * (self.status[span] == 0)

    def tests(self, span: slice, terms: slice = slice(None)) -> dict[str, Floats]:
        """Give the `TERM_STATISTICS` of some cells, once they are flagged."""
        status, unit_stderr = self.status[span], self.solutions.unit_stderr[terms, span]
        scale, df = self.errors.scale(span, self.free(span))
        df = df[terms] if df.ndim > 1 else df
        # An aliased term has no weight on any basis vector, and so no spread.
        absent = (status & UNFITTED != 0) | (unit_stderr == 0)
        undefined = absent | (status & Status.TOO_SHORT_TO_TEST != 0) | ~(df > 0)
        coef = np.where(absent, np.nan, self.solutions.coef[self.design.n_cycle :][terms, span])
        stderr, df = (
            np.where(undefined, np.nan, unit_stderr * scale),
            np.where(undefined, np.nan, df),
        )
        tvalue = np.where(scale == 0, np.nan, coef / stderr)
        return dict(
            zip(TERM_STATISTICS, [coef, stderr, tvalue, df, t_pvalue(tvalue, df)], strict=True)
        )

    def free(self, span: slice) -> Integers:
        """Give the residual degrees of freedom."""
        free: Integers = self.coverage.count[span] - self.solutions.ranks[0, span]
        return free

    def _goodness(self, span: slice) -> dict[str, Floats]:
        count, (rank, base_rank) = self.coverage.count[span], self.solutions.ranks[:, span]
        rss = np.where(self.status[span] & UNFITTED, np.nan, self.solutions.sums[0, span])
        explained, n_fitted = self.solutions.sums[1, span], rank + self.errors.extra_parameters
        sigma2 = rss / (count - rank)
        loglik = self.log_root_weight[span] - count / 2 * (np.log(2 * np.pi * rss / count) + 1)
        loglik[rss == 0] = np.nan
        goodness = {
            "r2": explained / (explained + rss),
            "r2_adj": 1 - sigma2 * (count - base_rank) / (explained + rss),
            "sigma2": sigma2,
            "sigma2_ml": rss / count,
            "loglik": loglik,
            "aic": 2 * n_fitted - 2 * loglik,
            "bic": np.log(count) * n_fitted - 2 * loglik,
        }
        return self.errors.adjust(span, goodness)
