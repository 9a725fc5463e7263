"""Models of the errors: each turns a least-squares solution into standard errors and df."""

from typing import Any

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers
from climreg.core.cells import scatter
from climreg.core.coverage import Batch
from climreg.core.design import Design
from climreg.core.least_squares import Factor, Solutions
from climreg.core.linear import gls
from climreg.core.linear.control import Control
from climreg.core.serial import bands, sandwich
from climreg.core.serial.spectrum import Power, Spectrum
from climreg.core.status import Status
from climreg.core.sweep import Workspace

# A row with more leverage than this is fitted by a term of its own.
_FULL_LEVERAGE = 1 - 1e-10


class Classical:
    """Independent errors of equal variance. The others override what differs.

    `assess` may rescale `solutions.unit_stderr`, so that times `scale` it is the standard error.
    """

    extra_parameters = 0

    def __init__(self, design: Design, solutions: Solutions, bandwidth: int | None) -> None:
        self.design, self.solutions, self.bandwidth = design, solutions, bandwidth
        self.df = np.zeros_like(solutions.unit_stderr)
        self.state = {
            name: np.zeros((*shape, self.df.shape[1])) for name, shape in self.shapes().items()
        }

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Give the shape of what is kept for each cell."""
        return {}

    def workspace(self) -> Workspace:
        """Say what is needed of a batch."""
        return Workspace()

    def prepare(self, factor: Factor) -> Any:
        """Do the work that depends on the design alone."""

    def assess(self, batch: Batch, factor: Factor, prepared: Any, residuals: Floats) -> None:
        """Do the work for a batch of cells. The residuals may be overwritten."""

    def scale(self, span: slice, free: Integers) -> tuple[Floats, Floats]:
        """Give the factor on `unit_stderr`, and df, for cells with `free` residual df."""
        return np.sqrt(self.solutions.sums[0, span] / free), free.astype(np.float64)

    def flags(self, span: slice, count: Integers, free: Integers) -> Integers:
        """Give the status bits that this model adds."""
        return np.zeros_like(count)

    def adjust(self, span: slice, goodness: dict[str, Floats]) -> dict[str, Floats]:
        """Correct the measures of fit, where the estimates are not those of least squares."""
        return goodness


class Serial(Classical):
    """The default on a time axis. See `serial`."""

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Keep the residuals' `Power`."""
        n_bands = bands.most_bands(self.design.n_rows, smooth=self.design.is_smooth)
        by_season = {} if self.design.seasons is None else {"season_power": (bands.N_SEASONS,)}
        return {"band_power": (n_bands,), "lag1": ()} | by_season

    def workspace(self) -> Workspace:
        """Make room for each design's noise models, and for a second pass over each series."""
        mixed_from = bands.N_BLOCKS if self.design.is_smooth else None
        return sandwich.workspace(self.design)._replace(
            per_cell=self.design.n_rows, mixed_from=mixed_from, crowding=2
        )

    def prepare(self, factor: Factor) -> tuple[sandwich.SerialTest, sandwich.Contrasts] | None:
        """Find each term's variance under each noise model."""
        if (test := sandwich.SerialTest.of(self.design, factor)) is None:
            return None
        terms = slice(self.design.n_cycle, None)
        # Unit length keeps the variances near one, whatever the predictors' units.
        rows = factor.estimator[:, terms]
        rows = rows / np.linalg.norm(rows, axis=-1, keepdims=True)
        return test, test.contrasts(rows, ~self.design.in_time[terms])

    def assess(self, batch: Batch, factor: Factor, prepared: Any, residuals: Floats) -> None:
        """Weigh the noise models."""
        if prepared is None:
            return
        test, contrasts = prepared
        power = test.spectrum.power(residuals)
        relative, df = test.t_test(power, contrasts)
        # A NaN would hide the zero unit_stderr that marks an aliased term.
        relative = np.where(relative > 0, relative, 1)
        unit_stderr = self.solutions.unit_stderr
        scatter(relative * unit_stderr.take(batch.cells, axis=1).T, batch.cells, unit_stderr)
        scatter(df, batch.cells, self.df)
        self.keep(batch, test.spectrum, power)

    def keep(self, batch: Batch, spectrum: Spectrum, power: Power) -> None:
        """Put a batch's power in `state`."""
        scatter(power.bands, batch.cells, self.state["band_power"])
        self.state["lag1"][batch.cells] = power.lag1
        if power.seasons is not None:
            scatter(power.seasons, batch.cells, self.state["season_power"])

    def scale(self, span: slice, free: Integers) -> tuple[Floats, Floats]:
        """Give no value where the residuals vanish."""
        rss = self.solutions.sums[0, span]
        return np.sqrt(rss), np.where(rss > 0, self.df[:, span], np.nan)

    def flags(self, span: slice, count: Integers, free: Integers) -> Integers:
        """Flag short records."""
        return sandwich.flags(count, free)


class _OwnDf(Classical):
    """A model that finds each cell's degrees of freedom, in place of n - p."""

    def scale(self, span: slice, free: Integers) -> tuple[Floats, Floats]:
        """Spread the residual sum of squares over those df."""
        return np.sqrt(self.solutions.sums[0, span] / self.df[0, span]), self.df[:, span]

    def flags(self, span: slice, count: Integers, free: Integers) -> Integers:
        """Flag cells with no degrees of freedom left."""
        return (self.df[0, span] <= 0) * Status.TOO_SHORT_TO_TEST


class EffectiveSize(_OwnDf):
    """Santer's test: n (1 - r) / (1 + r) values in place of n, r being the lag-1 autocorrelation.

    The annual cycle's terms are charged to n before it is reduced, as if y were anomalies.
    """

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Keep the autocorrelation."""
        return {"rho": ()}

    def assess(self, batch: Batch, factor: Factor, prepared: Any, residuals: Floats) -> None:
        """Find the effective degrees of freedom."""
        rho = np.vecdot(residuals[:, 1:], residuals[:, :-1]) / np.vecdot(residuals, residuals)
        rank, base_rank = self.solutions.ranks[:, batch.cells]
        of_cycle = base_rank - self.design.intercept
        effective = (factor.counts - of_cycle) * (1 - rho) / (1 + rho)
        self.df[:, batch.cells], self.state["rho"][batch.cells] = effective - (rank - of_cycle), rho


class _Sandwich(Classical):
    """A model that keeps each cell's covariance of U'y, per unit of residual variance."""

    def shapes(self) -> dict[str, tuple[int, ...]]:
        n_columns = len(self.design.columns)
        return {"covariance": (n_columns * (n_columns + 1) // 2,)}

    def workspace(self) -> Workspace:
        return Workspace(equal_counts=True, per_cell=2 * self.design.columns.size)

    def record(self, batch: Batch, factor: Factor, covariance: Floats) -> None:
        covariance = np.where(np.isfinite(covariance), covariance, np.eye(covariance.shape[1]))
        rows, columns = np.tril_indices(covariance.shape[1])
        self.state["covariance"][:, batch.cells] = covariance[:, rows, columns].T
        terms = factor.estimator[:, self.design.n_cycle :]
        self.solutions.unit_stderr[:, batch.cells] = np.sqrt(np.vecdot(terms @ covariance, terms)).T

    def standardised(self, batch: Batch, factor: Factor, residuals: Floats) -> Floats:
        variance = self.solutions.sums[0, batch.cells] / (factor.counts - factor.kept.sum(axis=1))
        scaled: Floats = residuals / np.sqrt(variance)[:, None]
        return scaled


class NeweyWest(_Sandwich):
    """The HAC covariance with Bartlett weights, no prewhitening and no adjustment for df."""

    def assess(self, batch: Batch, factor: Factor, prepared: Any, residuals: Floats) -> None:
        """Sum the scores' products as the squares of their running sums."""
        count = int(factor.counts[0])
        lags = int(4 * (count / 100) ** (2 / 9)) if self.bandwidth is None else self.bandwidth
        scores = factor.basis * self.standardised(batch, factor, residuals)[:, None]
        # Each pair of rows k apart falls together in lags + 1 - k windows: Bartlett's weight.
        lags = min(lags, count)
        running = np.cumsum(np.pad(scores[..., :count], [(0, 0), (0, 0), (0, lags)]), axis=-1)
        running[..., lags + 1 :] -= running[..., : -lags - 1].copy()
        self.record(batch, factor, running @ running.swapaxes(1, 2) / (lags + 1))


class Jackknife(_Sandwich):
    """The HC3 covariance: independent errors, each of its own variance."""

    def assess(self, batch: Batch, factor: Factor, prepared: Any, residuals: Floats) -> None:
        """Inflate each residual by its leverage."""
        leverage = np.square(factor.basis).sum(axis=1)
        inflated = self.standardised(batch, factor, residuals) / (1 - leverage)
        scores = factor.basis * np.where(leverage > _FULL_LEVERAGE, 1, inflated)[:, None]
        self.record(batch, factor, scores @ scores.swapaxes(1, 2))


class Autoregressive(_Sandwich):
    """Generalised least squares. It alone changes the estimates."""

    extra_parameters = 1

    def __init__(self, design: Design, solutions: Solutions, bandwidth: int | None) -> None:
        super().__init__(design, solutions, bandwidth)
        self._r2, self._log_determinant = np.zeros((2, self.df.shape[1]))

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Keep the autocorrelation too."""
        return super().shapes() | {"rho": ()}

    def workspace(self) -> Workspace:
        """Make room for the Gram matrices."""
        return Workspace(True, self.design.n_rows + 4 * len(self.design.columns) ** 2)

    def assess(self, batch: Batch, factor: Factor, prepared: Any, residuals: Floats) -> None:
        """Move the estimates, unless the fit is exact."""
        cells, count, sums = batch.cells, factor.counts[0], self.solutions.sums
        rss, explained = sums[:2, cells]
        steps = self.design.steps.take(batch.rows[:, :count])
        fit = gls.fit_ar1(factor.unpadded_basis, residuals[:, :count], steps)
        moved = (rss > 0) & np.isfinite(fit.rss)
        shift = np.where(moved[:, None], fit.shift, 0)
        self.solutions.coef[:, cells] += (factor.estimator @ shift[..., None])[..., 0].T
        self._r2[cells] = (explained - np.vecdot(shift, shift)) / (explained + rss)
        self._log_determinant[cells], sums[0, cells] = (
            fit.log_determinant,
            np.where(moved, fit.rss, rss),
        )
        self.state["rho"][cells] = np.where(moved, fit.rho, np.nan)
        self.record(batch, factor, np.where(moved[:, None, None], fit.inverse_gram, np.nan))

    def adjust(self, span: slice, goodness: dict[str, Floats]) -> dict[str, Floats]:
        """Measure R2 on the residuals as they are, and charge the likelihood for the whitening."""
        r2, charge = (
            np.where(np.isnan(goodness["r2"]), np.nan, self._r2[span]),
            self._log_determinant[span],
        )
        unexplained = np.where(
            r2 == 1, 0, (1 - goodness["r2_adj"]) / (1 - goodness["r2"]) * (1 - r2)
        )
        changed = {"r2": r2, "r2_adj": 1 - unexplained, "loglik": goodness["loglik"] - charge / 2}
        return goodness | changed | {name: goodness[name] + charge for name in ("aic", "bic")}


class FromControl(_OwnDf, _Sandwich):
    """The covariance that a control run's segments give. See `control`."""

    def __init__(self, design: Design, solutions: Solutions, control: Control) -> None:
        super().__init__(design, solutions, None)
        self._control = control

    def workspace(self) -> Workspace:
        """Make room for each column's products with the noise."""
        shared = len(self._control.runs) == 1 and not np.ptp(self._control.runs[0].cell_offsets)
        size = (len(self.design.columns) + 2) * self._control.n_values
        return Workspace(True, 0, size) if shared else Workspace(True, size)

    def assess(self, batch: Batch, factor: Factor, prepared: Any, residuals: Floats) -> None:
        """Keep the covariance in units of RSS over the control's df, as `FittedBatch` reads it."""
        covariance, df = self._control.covariance(self.design, factor, batch.cells)
        self.df[:, batch.cells] = df
        per_unit = df / self.solutions.sums[0, batch.cells]
        self.record(
            batch, factor, covariance * np.where(per_unit > 0, per_unit, np.nan)[:, None, None]
        )


ERROR_MODELS: dict[str, type[Classical]] = {
    "serial": Serial,
    "classical": Classical,
    "neff": EffectiveSize,
    "hac": NeweyWest,
    "hc3": Jackknife,
    "gls": Autoregressive,
}


def unpack_covariance(packed: AnyArray, n_columns: int) -> Floats:
    """Turn the kept lower triangles (pair, cell) into matrices (cell, column, column)."""
    rows, columns = np.tril_indices(n_columns)
    covariance = np.empty((packed.shape[1], n_columns, n_columns))
    covariance[:, rows, columns] = covariance[:, columns, rows] = packed.T
    return covariance
