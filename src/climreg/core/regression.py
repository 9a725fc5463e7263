"""The linear model for every cell of a field: from series to statistics."""

from dataclasses import dataclass

import numpy as np

from climreg.core import serial
from climreg.core.arrays import AnyArray, Floats, Integers, Spread, in_turn, spans
from climreg.core.cells import Cells
from climreg.core.coverage import Batch, Coverage, survey
from climreg.core.least_squares import Design, Factor, Solutions, stored_precision
from climreg.core.noise import most_bands
from climreg.core.status import UNFITTED, Status
from climreg.core.student import t_pvalue
from climreg.core.sweep import Room, sweep

TERM_STATISTICS = ("coef", "stderr", "tvalue", "df", "pvalue")
CELL_STATISTICS = ("r2", "r2_adj", "sigma2", "sigma2_ml", "loglik", "aic", "bic")
_FINISH_VALUES = 40_000


@dataclass(frozen=True)
class Options:
    """How to fit. `min_count` of None asks for one value more than a cell has terms."""

    errors: str = "classical"
    min_count: int | None = None


def fit_cells(
    y: Cells, design: Design, options: Options, spread: Spread = in_turn
) -> dict[str, AnyArray]:
    """Fit y = Xb + e in every cell.

    Returns
    -------
    dict of arrays, with cells along the last axis
        The `TERM_STATISTICS` (term, cell) and the `CELL_STATISTICS`; `nobs`, `status` and
        `n_markers`; `cycle_coef` (cycle column, cell); `present` (byte, cell), as in
        `Coverage`; and `band_power` (band, cell) under serial errors.
    """
    coverage, infinite, n_markers = survey([y, *design.fields.values()], spread)
    fit = _Fit(y, design, options, coverage)
    fit.status[coverage.count == 0] = Status.EMPTY
    fit.status[infinite] |= Status.NOT_FINITE
    sweep(
        design,
        coverage,
        np.flatnonzero(fit.status == 0),
        fit.prepare,
        fit.solve,
        room=serial.room(y.n_rows) if options.errors == "serial" else Room(),
        spread=spread,
    )
    return fit.finish(spread) | {"n_markers": n_markers}


class _Fit:
    """The results while they are being filled in. Batches write to separate cells."""

    def __init__(self, y: Cells, design: Design, options: Options, coverage: Coverage) -> None:
        self.y, self.design, self.options, self.coverage = y, design, options, coverage
        self.serial = options.errors == "serial"
        self.weighted = bool((design.root_weights != 1).any())
        self.precision = stored_precision(y.flat.dtype)
        self.solutions = Solutions.blank(design, y.n_cells)
        self.status = np.zeros(y.n_cells, np.int16)
        self.df = np.zeros_like(self.solutions.spread)
        self.log_root_weight = np.zeros(y.n_cells)
        self.band_power = np.zeros((most_bands(y.n_rows) * self.serial, y.n_cells))

    def prepare(self, factor: Factor) -> tuple[serial.SerialTest, Floats] | None:
        if not self.serial or factor.counts[0] < serial.MIN_VALUES:
            return None
        test = serial.SerialTest(factor.basis[..., : factor.counts[0]])
        contrasts = factor.estimator[:, self.design.n_cycle :]
        # Unit length keeps the variances near one, whatever the predictors' units.
        return test, test.variances(contrasts / np.linalg.norm(contrasts, axis=-1, keepdims=True))

    def solve(
        self, batch: Batch, factor: Factor, prepared: tuple[serial.SerialTest, Floats] | None
    ) -> None:
        cells, series = batch.cells, batch.take(self.y)
        self.solutions.solve(self.design, factor, series, self.precision, cells)
        if self.weighted:
            used = np.arange(batch.rows.shape[1]) < batch.counts[:, None]
            self.log_root_weight[cells] = np.log(factor.root_weights).sum(axis=1, where=used)
        if prepared is not None:
            test, variances = prepared
            band_power = test.band_power(series)
            relative, df = test.t_test(band_power, variances)
            # A NaN would hide the zero spread that marks an aliased term.
            self.solutions.spread[:, cells] *= np.where(relative > 0, relative, 1).T
            self.df[:, cells] = df.T
            self.band_power[: band_power.shape[1], cells] = band_power.T

    def finish(self, spread: Spread) -> dict[str, AnyArray]:
        solutions, n_cycle, n_cells = self.solutions, self.design.n_cycle, self.y.n_cells
        # Arrays that have served are reused, to keep the peak of memory near the result's size.
        spare = [*solutions.sums, self.log_root_weight]
        spare += [np.empty(n_cells) for _ in range(len(CELL_STATISTICS) - len(spare))]
        results: dict[str, AnyArray] = {
            "coef": solutions.coef[n_cycle:],
            "stderr": solutions.spread,
            "tvalue": np.empty_like(self.df),
            "df": self.df,
            "pvalue": np.empty_like(self.df),
            **dict(zip(CELL_STATISTICS, spare, strict=True)),
            "nobs": self.coverage.count.astype(np.int32),
            "status": self.status,
            "cycle_coef": solutions.coef[:n_cycle],
            "present": self.coverage.bits,
        }
        if self.serial:
            results["band_power"] = self.band_power

        def finish_span(span: slice) -> None:
            with np.errstate(all="ignore"):
                self.status[span] |= self._flags(span)
                for name, values in (self._tests(span) | self._goodness(span)).items():
                    results[name][..., span] = values

        spread(finish_span, spans(n_cells, max(1, _FINISH_VALUES // len(solutions.coef))))
        return results

    def _flags(self, span: slice) -> Integers:
        count, (rank, base_rank) = self.coverage.count[span], self.solutions.ranks[:, span]
        rss, explained, varied = self.solutions.sums[:, span]
        n_parameters = base_rank + len(self.design.columns) - self.design.n_base
        min_count = self.options.min_count
        needed = n_parameters + 1 if min_count is None else np.maximum(n_parameters, min_count)
        unfitted = (count < needed) * Status.TOO_FEW_VALUES
        unfitted |= ~np.isfinite(rss + explained) * Status.NOT_FINITE
        flags = (rss == 0) * np.where(varied == 0, Status.CONSTANT, Status.EXACT_FIT)
        flags |= (rank < n_parameters) * Status.RANK_DEFICIENT
        if self.serial:
            too_short = (count < serial.MIN_VALUES) | (count - rank < serial.MIN_RESIDUAL_DF)
            flags |= (count < serial.MIN_CALIBRATED) * Status.SHORT_RECORD
            flags |= too_short * Status.TOO_SHORT_TO_TEST
        return np.where(self.status[span] != 0, 0, np.where(unfitted, unfitted, flags))

    def _tests(self, span: slice) -> dict[str, Floats]:
        status, spread = self.status[span], self.solutions.spread[:, span]
        rss = self.solutions.sums[0, span]
        unfitted = status & UNFITTED != 0
        # An aliased term has no weight on any basis vector, and so no spread.
        absent = unfitted | (spread == 0)
        if self.serial:
            undefined = absent | (status & Status.TOO_SHORT_TO_TEST != 0) | (rss == 0)
            stderr, df = spread * np.sqrt(rss), self.df[:, span]
        else:
            df = (self.coverage.count[span] - self.solutions.ranks[0, span]).astype(np.float64)
            undefined, stderr = absent | (df == 0), spread * np.sqrt(rss / df)
        coef = np.where(absent, np.nan, self.solutions.coef[self.design.n_cycle :, span])
        stderr, df = np.where(undefined, np.nan, stderr), np.where(undefined, np.nan, df)
        tvalue = np.where(rss == 0, np.nan, coef / stderr)
        return dict(
            zip(TERM_STATISTICS, [coef, stderr, tvalue, df, t_pvalue(tvalue, df)], strict=True)
        )

    def _goodness(self, span: slice) -> dict[str, Floats]:
        count, (rank, base_rank) = self.coverage.count[span], self.solutions.ranks[:, span]
        rss = np.where(self.status[span] & UNFITTED, np.nan, self.solutions.sums[0, span])
        explained = self.solutions.sums[1, span]
        sigma2 = rss / (count - rank)
        loglik = self.log_root_weight[span] - count / 2 * (np.log(2 * np.pi * rss / count) + 1)
        loglik[rss == 0] = np.nan
        return {
            "r2": explained / (explained + rss),
            "r2_adj": 1 - sigma2 * (count - base_rank) / (explained + rss),
            "sigma2": sigma2,
            "sigma2_ml": rss / count,
            "loglik": loglik,
            "aic": 2 * rank - 2 * loglik,
            "bic": np.log(count) * rank - 2 * loglik,
        }
