"""Returning to fitted cells: their designs are factorised again, and no y is needed.

Contrasts are held in the coordinates of the orthonormal basis, where the classical covariance is a
multiple of the identity and nothing is ill-conditioned. Arrays are (design, cell, ...), where the
second axis runs over the cells that share a design. So one matrix product serves both a batch with
one design and a batch with one for each cell.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Bytes, Floats, Scheduler, as_slice, spans
from climreg.core.cells import Cells
from climreg.core.coverage import Batch, Coverage, is_ragged, unpack_rows
from climreg.core.design import Design
from climreg.core.least_squares import Factor
from climreg.core.linalg import diagonal, inverse_on, nonzero, squared_lengths
from climreg.core.linear.error_models import unpack_covariance
from climreg.core.refit import predicted_at
from climreg.core.serial import sandwich
from climreg.core.serial.spectrum import Power
from climreg.core.status import Status, has_flag, is_fitted
from climreg.core.sweep import Workspace, sweep

# Fitted values are found this many at a time, which stay in cache, and for at least so many cells.
_SPAN_VALUES = 200_000
_LEAST_SPAN_CELLS = 16


@dataclass(frozen=True)
class Fitted:
    """A fit of many cells.

    Attributes
    ----------
    errors
        The name of the model of the errors.
    kept
        What `fit_cells` gave, with cells along the last axis.
    """

    design: Design
    errors: str
    kept: Mapping[str, AnyArray]

    @cached_property
    def coverage(self) -> Coverage:
        """The rows that each cell was fitted on."""
        count = self.kept["nobs"].astype(np.int64)
        present = None
        if is_ragged(count, self.design.n_rows):
            present = np.array(self.kept["present"], order="C")
        return Coverage(self.design.n_rows, count, present)

    def revisit(
        self,
        work: Callable[["FittedBatch"], Mapping[str, AnyArray]],
        shapes: Mapping[str, tuple[int, ...]],
        schedule: Scheduler,
        *,
        per_cell: int = 0,
        per_design: int = 0,
        keeps_weights: bool = True,
    ) -> dict[str, Floats]:
        """Call `work` on batches of the fitted cells, and collect what it gives.

        Parameters
        ----------
        work
            Gives named arrays that broadcast to (design, cell, ...).
        shapes
            The shape of each of those for one cell.
        per_cell, per_design
            The memory that `work` takes, as in `Workspace`.
        keeps_weights
            Whether `work` also needs room for each cell's weights of the noise models.

        Returns
        -------
        dict of arrays of (..., cell)
            NaN in the cells that have no fit.
        """
        count = self.coverage.count
        results = {name: np.full((*shape, len(count)), np.nan) for name, shape in shapes.items()}

        def collect(batch: Batch, factor: Factor, test: sandwich.SerialTest | None) -> None:
            fits = FittedBatch(self, batch, factor, test)
            places = as_slice(batch.cells)
            for name, values in work(fits).items():
                by_design = np.broadcast_to(values, fits.layout + shapes[name])
                by_cell = by_design.reshape(len(batch.cells), *shapes[name])
                results[name][..., places] = by_cell.transpose(*range(1, by_cell.ndim), 0)

        for_test = sandwich.workspace(self.design) if self.errors == "serial" else Workspace()
        if keeps_weights:
            per_cell += for_test.per_cell
        workspace = Workspace(
            equal_counts=True,
            per_cell=per_cell + len(self.design.columns) ** 2,
            per_design=per_design + for_test.per_design,
        )
        sweep(
            self.design,
            self.coverage,
            np.flatnonzero(is_fitted(self.kept["status"]) & (count > 0)),
            self._serial_test,
            collect,
            workspace=workspace,
            schedule=schedule,
        )
        return results

    def along_rows(
        self,
        used: Booleans,
        y: Cells | None = None,
        *,
        only: Booleans | None = None,
        schedule: Scheduler,
    ) -> Floats:
        """Give the fitted values X b or, with `y`, the residuals, as (row, cell).

        `used` (row,) marks the rows that the design has. The others are NaN, as are a cell's gaps.
        With `only` (column,), X b is what those columns add, about its mean on the cell's rows.
        """
        kept = self.kept
        n_rows = self.design.n_rows
        n_cells = len(kept["status"])
        results = np.full((len(used), n_cells), np.nan)

        def fill_span(span: slice) -> None:
            coef = np.vstack([kept["cycle_coef"][:, span], np.nan_to_num(kept["coef"][:, span])])
            known = unpack_rows(kept["present"][:, span], n_rows) & is_fitted(kept["status"][span])
            if only is not None:
                coef[~only] = 0
            with np.errstate(invalid="ignore"):
                values = predicted_at(coef, self.design.at_cells(span))
                if only is not None:
                    values -= values.sum(axis=0, where=known) / known.sum(axis=0)
                if y is not None:
                    values = y.gather(span).T - values
            results[used, span] = np.where(known, values, np.nan)

        schedule(fill_span, spans(n_cells, max(_LEAST_SPAN_CELLS, _SPAN_VALUES // n_rows)))
        return results

    def _serial_test(self, factor: Factor) -> sandwich.SerialTest | None:
        if self.errors != "serial":
            return None
        return sandwich.SerialTest.of(self.design, factor)


@dataclass(frozen=True)
class FittedBatch:
    """One batch of fitted cells that have equally many rows, and their errors.

    `serial_test` is None under any other model of the errors, and where a record is too short.
    """

    fitted: Fitted
    batch: Batch
    factor: Factor
    serial_test: sandwich.SerialTest | None

    @property
    def design(self) -> Design:
        """The design, on all rows."""
        return self.fitted.design

    @property
    def n_rows(self) -> int:
        """The number of rows that each cell has."""
        return int(self.factor.counts[0])

    @property
    def rows(self) -> AnyArray:
        """Those rows, as (pattern, row)."""
        return self.batch.rows[:, : self.n_rows]

    @property
    def layout(self) -> tuple[int, int]:
        """The number of designs, and of cells with each."""
        n_designs = len(self.factor.basis)
        return n_designs, len(self.batch.cells) // n_designs

    def by_design(self, values: AnyArray) -> AnyArray:
        """Reshape the batch's values from (cell, ...) to (design, cell, ...)."""
        return values.reshape(*self.layout, *values.shape[1:])

    def statistic(self, name: str) -> AnyArray:
        """Give something that the fit kept, as (design, cell, ...)."""
        values = self.fitted.kept[name][..., self.batch.cells]
        return self.by_design(values.transpose(-1, *range(values.ndim - 1)))

    @cached_property
    def coef(self) -> Floats:
        """The coefficients (design, cell, column), with zero for an aliased column."""
        coef: Floats = np.concatenate([self.statistic("cycle_coef"), self.statistic("coef")], -1)
        return np.nan_to_num(coef)

    @cached_property
    def residual_df(self) -> Floats:
        """The residual degrees of freedom, as (design, 1)."""
        rank = self.factor.kept.sum(axis=1, keepdims=True)
        return np.asarray(self.n_rows - rank, np.float64)

    @cached_property
    def rss(self) -> Floats:
        """The residual sum of squares, as (design, cell)."""
        return np.asarray(self.statistic("sigma2") * self.residual_df)

    @cached_property
    def triangle(self) -> Floats:
        """R of X = U R for the terms beyond the base, with a one in place of an aliased term."""
        n_base = self.design.n_base
        aliased = diagonal(~self.factor.kept[:, n_base:])
        return np.asarray(np.linalg.inv(self.factor.estimator[:, n_base:, n_base:] + aliased))

    def allows_for_drift(self, matrix: Floats) -> bool:
        """Tell whether the test of constraints (constraint, column) allows for a drift.

        It does if they are on predictors, and on no term in time.
        """
        design = self.design
        involved = nonzero(matrix.T)
        on_predictors = involved[~design.in_time].any()
        on_time = (involved & design.in_time)[design.n_base :].any()
        return bool(on_predictors and not on_time)

    def prediction_stderr(self, contrasts: Floats) -> tuple[Floats, Floats]:
        """Give the standard errors and df of predictions, as (design, cell, contrast).

        `contrasts` (design, contrast, column) are the predictions' weights on U'y.
        """
        lengths = np.sqrt(squared_lengths(contrasts))
        where_testable = np.where(self._testable, 1, np.nan)[..., None]
        test = self.serial_test
        if test is None and "covariance" not in self.fitted.kept:
            df = self._shared_df[..., None]
            return np.sqrt(self.rss[..., None] / df) * where_testable * lengths[:, None], df

        unit = contrasts / np.where(lengths > 0, lengths, 1)[..., None]
        if test is None:
            covariance, df = self._covariance()
            unit_stderr = np.sqrt(np.vecdot(unit[:, None] @ covariance, unit[:, None]))
            df = df[..., None]
        else:
            may_drift = np.full(unit.shape[1], not self.design.in_time.all())
            relative, df = test.t_test(self._power, test.contrasts(unit, may_drift, new=True))
            unit_stderr = self.by_design(relative) * np.sqrt(self.rss)[..., None]
            df = self.by_design(df)
        return unit_stderr * where_testable * lengths[:, None], df

    def joint_precision(self, contrasts: Floats, *, drift: bool) -> tuple[Floats, Floats]:
        """Give the inverse covariance (design, cell, q, q) of contrasts, and df (design, cell).

        `contrasts` (design, q, column) are weights on U'y. They are orthonormal, or else zero.
        """
        if self.serial_test is None:
            covariance, df = self._covariance()
            of_contrasts = contrasts[:, None] @ covariance @ contrasts.swapaxes(1, 2)[:, None]
            precision = inverse_on(of_contrasts, nonzero(contrasts)[:, None])
        else:
            precision, df = self.serial_test.joint_test(self._power, contrasts, drift=drift)
            precision = precision / self.rss[..., None, None]
        known = self._testable & (self.rss > 0)
        return np.where(known[..., None, None], precision, np.nan), np.where(known, df, np.nan)

    def variance_df(self) -> tuple[Floats, Floats]:
        """Give the expected RSS per unit of error variance, and the df of its chi-square."""
        if self.serial_test is not None:
            expected_rss, df = self.serial_test.variance_df(self._power)
        else:
            expected_rss = df = self.residual_df
            if "rho" in self.fitted.kept:
                # The squares of AR(1) errors have the autocorrelation rho^2.
                rho = self.statistic("rho")
                df = df * (1 - rho**2) / (1 + rho**2)
        return expected_rss, np.where(self._testable, df, np.nan)

    def noise_variance(self, seasons: Bytes | None) -> tuple[Floats, Floats]:
        """Give the errors' variance at new rows in these months (row,), and its df.

        Both broadcast to (design, cell, row).
        """
        variance = self.statistic("sigma2")[..., None]
        df = self.residual_df[..., None]
        test = self.serial_test
        if test is not None and test.spectrum.seasons is not None and seasons is not None:
            variance = variance * test.spectrum.season_variances(self._power)[..., seasons]
            df = df * test.spectrum.season_df()[..., seasons]
        return variance, df

    @cached_property
    def _testable(self) -> Booleans:
        too_short = has_flag(self.statistic("status"), Status.TOO_SHORT_TO_TEST)
        has_no_df = np.isnan(self.statistic("df")).all(axis=-1)
        return np.asarray(~(too_short | has_no_df | np.isnan(self.rss)))

    @cached_property
    def _power(self) -> Power:
        assert self.serial_test is not None
        return Power.kept(self.fitted.kept, self.batch.cells, self.serial_test.spectrum)

    @cached_property
    def _shared_df(self) -> Floats:
        """The df (design, cell) that all terms have, under any model but the serial one."""
        # An aliased term has NaN.
        return np.asarray(np.fmax.reduce(self.statistic("df"), axis=-1))

    def _covariance(self) -> tuple[Floats, Floats]:
        """Give the covariance of U'y and its df, under any model but the serial one."""
        n_columns = len(self.design.columns)
        df = self._shared_df
        per_unit_variance: Floats = np.eye(n_columns)
        if "covariance" in self.fitted.kept:
            packed = self.fitted.kept["covariance"][:, self.batch.cells]
            per_unit_variance = self.by_design(unpack_covariance(packed, n_columns))
        return (self.rss / df)[..., None, None] * per_unit_variance, df
