"""The linear model for every cell of a field: from series to statistics.

`Regression.run` solves the cells in batches, and hands their residuals to a model of the errors.
`Regression.finish` then turns the sums of squares into statistics. See "Least squares" in
docs/methods.md.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers, Scheduler, in_turn, spans
from climreg.core.cells import Cells
from climreg.core.coverage import Batch
from climreg.core.design import DOUBLE_PRECISION, Design, stored_precision
from climreg.core.flags import cell_flags, partial_records, survey_cells
from climreg.core.least_squares import Factor, Solutions, ranked
from climreg.core.linear.control import Control
from climreg.core.linear.error_models import ERROR_MODELS, Classical, FromControl
from climreg.core.linear.refine import refine
from climreg.core.serial import short_records
from climreg.core.status import Status, has_flag, is_fitted
from climreg.core.student import t_pvalue
from climreg.core.sweep import sweep

TERM_STATISTICS = ("coef", "stderr", "tvalue", "df", "pvalue")
CELL_STATISTICS = ("r2", "r2_adj", "sigma2", "sigma2_ml", "loglik", "aic", "bic")
# Statistics are found for this many coefficients at a time, so that temporaries stay in cache.
_FINISH_VALUES = 40_000


@dataclass(frozen=True)
class FitOptions:
    """How to fit.

    Attributes
    ----------
    errors
        The name of a model in `ERROR_MODELS`. It is not read where there is a `control`.
    min_count
        The values that a cell needs. None asks for one more than the cell has terms.
    bandwidth
        The number of lags in the HAC covariance. None chooses it from the record's length.
    control
        The noise from which the estimates' variance is taken.
    """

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


class Regression:
    """The results while they are being filled in. Batches write to separate cells."""

    def __init__(self, y: Cells, design: Design, options: FitOptions, schedule: Scheduler) -> None:
        self.y = y
        self.design = design
        self.options = options
        self.schedule = schedule
        self.coverage, self.status, self.n_markers = survey_cells(y, design, schedule)
        self.solutions = Solutions.blank(design, y.n_cells)
        self.errors = self.error_model()
        self._y_precision = DOUBLE_PRECISION if design.ranked else stored_precision(y.flat.dtype)
        self._is_weighted = bool((design.root_weights != 1).any())
        # The weights' part of each cell's log-likelihood: the sum of the logarithms of their roots.
        self._weights_loglik = np.zeros(y.n_cells)

    def error_model(self) -> Classical:
        """Make the model of the errors that the options name."""
        if self.options.control is not None:
            return FromControl(self.design, self.solutions, self.options.control)
        model_class = ERROR_MODELS[self.options.errors]
        return model_class(self.design, self.solutions, self.options.bandwidth)

    def run(self) -> Self:
        """Solve every cell that has values, all of them finite."""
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
        """Solve one batch, and pass its residuals to the model of the errors."""
        if short_records.is_short(self.design, factor) and not self.errors.needs_residuals():
            self._solve_short(batch, factor, prepared)
            return
        series = batch.take(self.y)
        if self.design.ranked:
            series = ranked(self.design, batch, series)
        self.solutions.solve(self.design, factor, series, self._y_precision, batch.cells)
        self._complete_solutions(batch, factor)
        self.errors.assess(batch, factor, prepared, residuals=series)

    def _solve_short(self, batch: Batch, factor: Factor, prepared: Any) -> None:
        power = short_records.solve(
            self.y,
            batch.cells,
            self.design,
            factor,
            precision=self._y_precision,
            solutions=self.solutions,
            spectrum=self.errors.spectrum(prepared),
        )
        self._complete_solutions(batch, factor)
        self.errors.assess_power(batch, prepared, power)

    def _complete_solutions(self, batch: Batch, factor: Factor) -> None:
        if not self.design.ranked:
            refine(self.y, self.design, batch, factor, self.solutions.coef)
        if self._is_weighted:
            unpadded = factor.root_weights > 0
            logarithms = np.log(factor.root_weights)
            self._weights_loglik[batch.cells] = logarithms.sum(axis=1, where=unpadded)

    def finish(self) -> dict[str, AnyArray]:
        """Give the statistics that `fit_cells` describes. The solutions are overwritten."""
        results = self._allocate_results()

        def finish_span(span: slice) -> None:
            with np.errstate(all="ignore"):
                self.flag(span)
                statistics = self.tests(span) | self._goodness_of_fit(span)
            for name, values in statistics.items():
                results[name][..., span] = values
            if "rho" in results:
                results["rho"][span][~is_fitted(self.status[span])] = np.nan

        span_size = max(1, _FINISH_VALUES // len(self.design.columns))
        self.schedule(finish_span, spans(self.y.n_cells, span_size))
        self.status |= partial_records(self.status, self.coverage, self.design)
        return results

    def _allocate_results(self) -> dict[str, AnyArray]:
        """Give an array for each result.

        Arrays that will have served are reused, to keep the peak of memory near the result's size.
        So all of a span's statistics must be computed before any is written.
        """
        solutions = self.solutions
        n_cycle = self.design.n_cycle
        per_cell = [*solutions.sums, self._weights_loglik]
        while len(per_cell) < len(CELL_STATISTICS):
            per_cell.append(np.empty(self.y.n_cells))
        return {
            "coef": solutions.coef[n_cycle:],
            "stderr": solutions.unit_stderr,
            "tvalue": np.empty_like(solutions.unit_stderr),
            "df": self.errors.df,
            "pvalue": np.empty_like(solutions.unit_stderr),
            **dict(zip(CELL_STATISTICS, per_cell, strict=True)),
            "nobs": self.coverage.count.astype(np.int32),
            "status": self.status,
            "n_markers": self.n_markers,
            "cycle_coef": solutions.coef[:n_cycle],
            "present": self.coverage.bits,
            **self.errors.state,
        }

    def flag(self, span: slice) -> None:
        """Complete the status of some cells, once they are solved."""
        solutions = self.solutions
        count = self.coverage.count[span]
        rank = solutions.rank[span]
        # A month that a cell lacks takes a column from its base, and is no deficiency.
        n_parameters = solutions.base_rank[span] + len(self.design.columns) - self.design.n_base
        sums = solutions.sums[:, span]
        flags = cell_flags(count, n_parameters, rank, sums, self.options.min_count)
        flags |= np.where(is_fitted(flags), self.errors.flags(span, count, count - rank), 0)
        was_solved = self.status[span] == 0
        self.status[span] = np.where(was_solved, flags, self.status[span])

    def tests(self, span: slice, terms: slice = slice(None)) -> dict[str, Floats]:
        """Give the `TERM_STATISTICS` (term, cell) of some cells, once they are flagged."""
        status = self.status[span]
        unit_stderr = self.solutions.unit_stderr[terms, span]
        scale, df = self.errors.scale(span, self.residual_df(span))
        if df.ndim > 1:
            df = df[terms]
        # An aliased term has no weight on any basis vector, and so no spread.
        no_estimate = ~is_fitted(status) | (unit_stderr == 0)
        no_test = no_estimate | has_flag(status, Status.TOO_SHORT_TO_TEST) | ~(df > 0)

        term_coef = self.solutions.coef[self.design.n_cycle :]
        coef = np.where(no_estimate, np.nan, term_coef[terms, span])
        stderr = np.where(no_test, np.nan, unit_stderr * scale)
        df = np.where(no_test, np.nan, df)
        tvalue = np.where(scale == 0, np.nan, coef / stderr)
        pvalue = t_pvalue(tvalue, df)
        return {"coef": coef, "stderr": stderr, "tvalue": tvalue, "df": df, "pvalue": pvalue}

    def residual_df(self, span: slice) -> Integers:
        """Give the residual degrees of freedom of some cells."""
        residual_df: Integers = self.coverage.count[span] - self.solutions.rank[span]
        return residual_df

    def _goodness_of_fit(self, span: slice) -> dict[str, Floats]:
        """Give the `CELL_STATISTICS` of some cells, once they are flagged."""
        solutions = self.solutions
        count = self.coverage.count[span]
        rank = solutions.rank[span]
        rss = np.where(is_fitted(self.status[span]), solutions.rss[span], np.nan)
        explained = solutions.explained[span]
        total = explained + rss
        sigma2 = rss / (count - rank)
        loglik = self._weights_loglik[span] - count / 2 * (np.log(2 * np.pi * rss / count) + 1)
        loglik[rss == 0] = np.nan
        n_estimated = rank + self.errors.extra_parameters
        goodness = {
            "r2": explained / total,
            "r2_adj": 1 - sigma2 * (count - solutions.base_rank[span]) / total,
            "sigma2": sigma2,
            "sigma2_ml": rss / count,
            "loglik": loglik,
            "aic": 2 * n_estimated - 2 * loglik,
            "bic": np.log(count) * n_estimated - 2 * loglik,
        }
        return self.errors.adjust(span, goodness)
