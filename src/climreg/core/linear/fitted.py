"""Returning to fitted cells: their designs are factorised again, and no y is needed.

Contrasts are held in the coordinates of the orthonormal basis, where the classical covariance is a
multiple of the identity and nothing is ill-conditioned. Arrays are (design, cell, ...), as in
`spectrum`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Bytes, Floats, Scheduler, spans
from climreg.core.cells import Cells
from climreg.core.coverage import Batch, Coverage
from climreg.core.design import Design
from climreg.core.least_squares import Factor
from climreg.core.linalg import diagonal, inverse_on, nonzero
from climreg.core.linear.error_models import unpack_covariance
from climreg.core.refit import predicted_at
from climreg.core.serial import sandwich
from climreg.core.serial.spectrum import Power
from climreg.core.status import UNFITTED, Status
from climreg.core.sweep import Workspace, sweep

_BATCH_VALUES = 200_000


@dataclass(frozen=True)
class Fitted:
    """A fit of many cells. `kept` holds what `fit_cells` gave, with cells along the last axis."""

    design: Design
    errors: str
    kept: Mapping[str, AnyArray]

    @cached_property
    def coverage(self) -> Coverage:
        """The rows that each cell was fitted on."""
        count, n_rows = self.kept["nobs"].astype(np.int64), self.design.n_rows
        ragged = ((count > 0) & (count < n_rows)).any()
        return Coverage(
            n_rows, count, np.array(self.kept["present"], order="C") if ragged else None
        )

    def revisit(
        self,
        work: Callable[["FittedBatch"], Mapping[str, AnyArray]],
        shapes: Mapping[str, tuple[int, ...]],
        schedule: Scheduler,
        *,
        per_cell: int = 0,
        per_design: int = 0,
    ) -> dict[str, Floats]:
        """Collect what `work` gives, as (design, cell, ...), into arrays of (..., cell).

        Cells without a fit are NaN. `per_cell` and `per_design` are its needs of work space.
        """
        count = self.coverage.count
        results = {name: np.full((*shape, len(count)), np.nan) for name, shape in shapes.items()}

        def fitted_batch(batch: Batch, factor: Factor, test: sandwich.SerialTest | None) -> None:
            here = FittedBatch(self, batch, factor, test)
            for name, values in work(here).items():
                whole = np.broadcast_to(values, here.layout + shapes[name])
                results[name][..., batch.cells] = np.moveaxis(
                    whole.reshape(len(batch.cells), *shapes[name]), 0, -1
                )

        base = sandwich.workspace(self.design) if self.errors == "serial" else Workspace()
        per_cell += base.per_cell + len(self.design.columns) ** 2
        workspace = Workspace(True, per_cell, per_design + base.per_design)
        cells = np.flatnonzero((self.kept["status"] & UNFITTED == 0) & (count > 0))
        sweep(
            self.design,
            self.coverage,
            cells,
            self._prepare,
            fitted_batch,
            workspace=workspace,
            schedule=schedule,
        )
        return results

    def along_rows(self, used: Booleans, y: Cells | None = None, *, schedule: Scheduler) -> Floats:
        """Give X b, or `y` less that, as (row, cell). The design has the rows that are `used`."""
        kept, design = self.kept, self.design
        values = np.full((len(used), len(kept["status"])), np.nan)

        def work(span: slice) -> None:
            coef = np.vstack([kept["cycle_coef"][:, span], np.nan_to_num(kept["coef"][:, span])])
            with np.errstate(invalid="ignore"):
                total = predicted_at(coef, design.at_cells(span))
                total = total if y is None else y.gather(span).T - total
            has = np.unpackbits(kept["present"][:, span], 0, design.n_rows, "little").view(np.bool_)
            values[used, span] = np.where(
                has & (kept["status"][span] & UNFITTED == 0), total, np.nan
            )

        schedule(work, spans(values.shape[1], max(16, _BATCH_VALUES // design.n_rows)))
        return values

    def _prepare(self, factor: Factor) -> sandwich.SerialTest | None:
        return sandwich.SerialTest.of(self.design, factor) if self.errors == "serial" else None


@dataclass(frozen=True)
class FittedBatch:
    """One batch of fitted cells, and their errors."""

    fitted: Fitted
    batch: Batch
    factor: Factor
    test: sandwich.SerialTest | None

    @property
    def layout(self) -> tuple[int, int]:
        """The number of designs, and of cells with each."""
        n_designs = len(self.factor.basis)
        return n_designs, len(self.batch.cells) // n_designs

    def of(self, name: str) -> AnyArray:
        """Give something kept, as (design, cell, ...)."""
        values = np.moveaxis(self.fitted.kept[name][..., self.batch.cells], -1, 0)
        return np.reshape(values, (*self.layout, *values.shape[1:]))

    @cached_property
    def coef(self) -> Floats:
        """The coefficient of every column, with zero for an aliased one."""
        coef: Floats = np.concatenate([self.of("cycle_coef"), self.of("coef")], axis=-1)
        return np.nan_to_num(coef)

    @cached_property
    def free(self) -> Floats:
        """The residual degrees of freedom, as (design, 1)."""
        return np.asarray(
            self.factor.counts[0] - self.factor.kept.sum(axis=1, keepdims=True), np.float64
        )

    @cached_property
    def rss(self) -> Floats:
        """The residual sum of squares."""
        return np.asarray(self.of("sigma2") * self.free)

    @cached_property
    def triangle(self) -> Floats:
        """R of X = U R for the terms beyond the base, with a unit in place of an aliased one."""
        n_base = self.fitted.design.n_base
        aliased = diagonal(~self.factor.kept[:, n_base:])
        return np.asarray(np.linalg.inv(self.factor.estimator[:, n_base:, n_base:] + aliased))

    def drifts(self, matrix: Floats) -> bool:
        """Tell whether constraints (constraint, column) are on predictors, and not on time."""
        design, involved = self.fitted.design, nonzero(matrix.T)
        on_time = (involved & design.in_time)[design.n_base :].any()
        return bool(involved[~design.in_time].any() and not on_time)

    def single(self, contrasts: Floats) -> tuple[Floats, Floats]:
        """Give the standard error and df of predictions (design, contrast, column) from U'y."""
        lengths = np.linalg.norm(contrasts, axis=-1)[:, None]
        unit = contrasts / np.where(lengths > 0, lengths, 1).swapaxes(1, 2)
        if self.test is not None:
            drifts = np.full(unit.shape[1], not self.fitted.design.in_time.all())
            relative, df = self.test.t_test(
                self._power, self.test.contrasts(unit, drifts, new=True)
            )
            stderr = relative.reshape(*self.layout, -1) * np.sqrt(self.rss)[..., None]
            df = df.reshape(stderr.shape)
        else:
            covariance, df = self._covariance()
            stderr, df = (
                np.sqrt(np.vecdot(unit[:, None] @ covariance, unit[:, None])),
                df[..., None],
            )
        return np.where(self._testable[..., None], stderr * lengths, np.nan), df

    def joint(self, rows: Floats, *, drift: bool) -> tuple[Floats, Floats]:
        """Give the precision matrix and df of contrasts that are orthonormal, or else zero."""
        if self.test is not None:
            precision, df = self.test.joint_test(self._power, rows, drift=drift)
            precision = precision / self.rss[..., None, None]
        else:
            covariance, df = self._covariance()
            precision = inverse_on(
                rows[:, None] @ covariance @ rows.swapaxes(1, 2)[:, None], nonzero(rows)[:, None]
            )
        known = self._testable & (self.rss > 0)
        return np.where(known[..., None, None], precision, np.nan), np.where(known, df, np.nan)

    def variance_df(self) -> tuple[Floats, Floats]:
        """Give the expected RSS per unit of error variance, and the df of its chi-square."""
        if self.test is not None:
            expected, df = self.test.variance_df(self._power)
            return expected, np.where(self._testable, df, np.nan)
        rho = self.of("rho") if "rho" in self.fitted.kept else np.zeros(self.layout)
        df = np.where(self._testable, self.free * (1 - rho**2) / (1 + rho**2), np.nan)
        return self.free, df

    def noise(self, seasons: Bytes | None) -> tuple[Floats, Floats]:
        """Give the errors' variance at new rows in these months, and its df."""
        variance, df = self.of("sigma2")[..., None], self.free[..., None]
        if self.test is not None and self.test.spectrum.seasons is not None and seasons is not None:
            spectrum = self.test.spectrum
            variance = variance * spectrum.season_variances(self._power)[..., seasons]
            df = df * spectrum.season_df()[..., seasons]
        return variance, df

    @cached_property
    def _testable(self) -> Booleans:
        return np.asarray(
            (self.of("status") & Status.TOO_SHORT_TO_TEST == 0)
            & ~np.isnan(self.of("df")).all(axis=-1)
            & ~np.isnan(self.rss)
        )

    @cached_property
    def _power(self) -> Power:
        assert self.test is not None
        return Power.kept(self.fitted.kept, self.batch.cells, self.test.spectrum)

    def _covariance(self) -> tuple[Floats, Floats]:
        """Give the covariance of U'y and its df, under any model but the serial one."""
        n_columns, df = self.factor.kept.shape[1], np.fmax.reduce(self.of("df"), axis=-1)
        shape: Any = np.eye(n_columns)
        if "covariance" in self.fitted.kept:
            packed = self.fitted.kept["covariance"][:, self.batch.cells]
            shape = unpack_covariance(packed, n_columns).reshape(*self.layout, n_columns, n_columns)
        return (self.rss / df)[..., None, None] * shape, df
