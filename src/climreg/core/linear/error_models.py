"""Models of the errors: each turns a least-squares solution into standard errors and df.

A fit calls a model's `prepare` once for each design, and its `assess` for each batch of residuals.
Then it calls `flags`, `scale` and `adjust` for each span of cells.
"""

from typing import Any

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers
from climreg.core.compile import kernel
from climreg.core.coverage import Batch
from climreg.core.design import Design
from climreg.core.least_squares import Factor, Solutions
from climreg.core.linear import gls
from climreg.core.linear.control import Control
from climreg.core.serial import bands, sandwich
from climreg.core.serial.spectrum import Power, Spectrum
from climreg.core.status import Status, flag_where
from climreg.core.sweep import Workspace

# A row with more leverage than this is fitted by a term of its own.
_FULL_LEVERAGE = 1 - 1e-10


class Classical:
    """Independent errors of equal variance. The other models override what differs.

    Attributes
    ----------
    solutions
        Those of the fit. `assess` may rescale their `unit_stderr`, so that times `scale` it is the
        standard error.
    df : (term, cell)
        Filled in by the models that find degrees of freedom of their own.
    state
        What the fit keeps of each cell, with cells along the last axis. See `shapes`.
    extra_parameters
        The parameters of the noise that AIC and BIC count.
    """

    extra_parameters = 0

    def __init__(self, design: Design, solutions: Solutions, bandwidth: int | None) -> None:
        self.design = design
        self.solutions = solutions
        self.bandwidth = bandwidth
        self.df = np.zeros_like(solutions.unit_stderr)
        n_cells = len(solutions.rss)
        self.state = {name: np.zeros((*shape, n_cells)) for name, shape in self.shapes().items()}

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Give the shape of what is kept for each cell."""
        return {}

    def workspace(self) -> Workspace:
        """Say what is needed of a batch."""
        return Workspace()

    def prepare(self, factor: Factor) -> Any:
        """Do the work that depends on the design alone. `assess` receives the result."""

    def assess(self, batch: Batch, factor: Factor, prepared: Any, residuals: Floats) -> None:
        """Do the work for a batch, whose weighted `residuals` (cell, row) may be overwritten."""

    def needs_residuals(self) -> bool:
        """Tell whether the model needs `assess`, or can do with `assess_power` in its place."""
        return type(self) is not Classical

    def spectrum(self, prepared: Any) -> Spectrum | None:
        """Give the bands in which `assess_power` needs the residuals' power, if it does."""
        return None

    def assess_power(self, batch: Batch, prepared: Any, power: Power) -> None:
        """Do the work for a batch whose residuals have been measured."""

    def scale(self, span: slice, residual_df: Integers) -> tuple[Floats, Floats]:
        """Give the factor (cell,) on `unit_stderr`, and df as (cell,) or (term, cell)."""
        return np.sqrt(self.solutions.rss[span] / residual_df), residual_df.astype(np.float64)

    def flags(self, span: slice, count: Integers, residual_df: Integers) -> Integers:
        """Give the status bits that this model adds to cells with `count` values."""
        return np.zeros_like(count)

    def adjust(self, span: slice, goodness: dict[str, Floats]) -> dict[str, Floats]:
        """Correct the measures of fit, where the estimates are not those of least squares."""
        return goodness


class Serial(Classical):
    """The default on a time axis. See "The serial test" in docs/methods.md."""

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Keep the residuals' `Power`."""
        n_bands = bands.most_bands(self.design.n_rows, smooth=self.design.is_smooth)
        shapes: dict[str, tuple[int, ...]] = {"band_power": (n_bands,), "lag1": ()}
        if self.design.seasons is not None:
            shapes["season_power"] = (bands.N_SEASONS,)
        return shapes

    def workspace(self) -> Workspace:
        """Make room for each design's noise models, and for a second pass over each series."""
        mixed_from = bands.N_BLOCKS if self.design.is_smooth else None
        return sandwich.workspace(self.design)._replace(
            per_cell=self.design.n_rows, mixed_from=mixed_from, crowding=2
        )

    def prepare(self, factor: Factor) -> tuple[sandwich.SerialTest, sandwich.Contrasts] | None:
        """Find each term's variance under each noise model, if the record is long enough."""
        test = sandwich.SerialTest.of(self.design, factor)
        if test is None:
            return None
        terms = slice(self.design.n_cycle, None)
        # Unit length keeps the variances near one, whatever the predictors' units.
        contrasts = factor.estimator[:, terms]
        unit_contrasts = contrasts / np.linalg.norm(contrasts, axis=-1, keepdims=True)
        may_drift = ~self.design.in_time[terms]
        return test, test.contrasts(unit_contrasts, may_drift)

    def assess(self, batch: Batch, factor: Factor, prepared: Any, residuals: Floats) -> None:
        """Measure the residuals' power, and assess that."""
        spectrum = self.spectrum(prepared)
        if spectrum is not None:
            self.assess_power(batch, prepared, spectrum.power(residuals))

    def needs_residuals(self) -> bool:
        """Their power is enough."""
        return False

    def spectrum(self, prepared: Any) -> Spectrum | None:
        """Give the test's bands, unless the record is too short for it."""
        return None if prepared is None else prepared[0].spectrum

    def assess_power(self, batch: Batch, prepared: Any, power: Power) -> None:
        """Weigh the noise models by the residuals' spectrum."""
        if prepared is None:
            return
        test, contrasts = prepared
        relative_stderr, df = test.t_test(power, contrasts)
        # A NaN would hide the zero unit_stderr that marks an aliased term.
        relative_stderr = np.where(relative_stderr > 0, relative_stderr, 1)
        unit_stderr = self.solutions.unit_stderr
        rescaled = relative_stderr * unit_stderr.take(batch.cells, axis=1).T
        _scatter(rescaled, batch.cells, unit_stderr)
        _scatter(df, batch.cells, self.df)
        self.keep(batch, test.spectrum, power)

    def keep(self, batch: Batch, spectrum: Spectrum, power: Power) -> None:
        """Put a batch's power in `state`."""
        _scatter(power.bands, batch.cells, self.state["band_power"])
        self.state["lag1"][batch.cells] = power.lag1
        if power.seasons is not None:
            _scatter(power.seasons, batch.cells, self.state["season_power"])

    def scale(self, span: slice, residual_df: Integers) -> tuple[Floats, Floats]:
        """Scale by the root of RSS, and give no df where the residuals vanish."""
        rss = self.solutions.rss[span]
        return np.sqrt(rss), np.where(rss > 0, self.df[:, span], np.nan)

    def flags(self, span: slice, count: Integers, residual_df: Integers) -> Integers:
        """Flag short records."""
        return sandwich.flags(count, residual_df)


class _OwnDf(Classical):
    """A model that finds each cell's degrees of freedom, in place of n - p. Terms share them."""

    def scale(self, span: slice, residual_df: Integers) -> tuple[Floats, Floats]:
        """Spread the residual sum of squares over those df."""
        return np.sqrt(self.solutions.rss[span] / self.df[0, span]), self.df[:, span]

    def flags(self, span: slice, count: Integers, residual_df: Integers) -> Integers:
        """Flag cells with no degrees of freedom left."""
        return flag_where(self.df[0, span] <= 0, Status.TOO_SHORT_TO_TEST)


class EffectiveSize(_OwnDf):
    """Santer's test: n (1 - r) / (1 + r) values in place of n, r being the lag-1 autocorrelation.

    The annual cycle's terms are charged to n before it is reduced, as if y were anomalies.
    """

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Keep the autocorrelation."""
        return {"rho": ()}

    def assess(self, batch: Batch, factor: Factor, prepared: Any, residuals: Floats) -> None:
        """Find the effective degrees of freedom."""
        cells = batch.cells
        rho = np.vecdot(residuals[:, 1:], residuals[:, :-1]) / np.vecdot(residuals, residuals)
        cycle_rank = self.solutions.base_rank[cells] - self.design.intercept
        n_terms = self.solutions.rank[cells] - cycle_rank
        effective_size = (factor.counts - cycle_rank) * (1 - rho) / (1 + rho)
        self.df[:, cells] = effective_size - n_terms
        self.state["rho"][cells] = rho


class _FullCovariance(Classical):
    """A model that keeps each cell's covariance of U'y, per unit of residual variance."""

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Keep the covariance's lower triangle."""
        n_columns = len(self.design.columns)
        return {"covariance": (n_columns * (n_columns + 1) // 2,)}

    def workspace(self) -> Workspace:
        """Make room for the products of each column with the residuals."""
        return Workspace(equal_counts=True, per_cell=2 * self.design.columns.size)

    def record(self, batch: Batch, factor: Factor, covariance: Floats) -> None:
        """Keep covariances (cell, column, column), and set the standard errors from them.

        Where one is undefined, as in an exact fit, the classical one stands in.
        """
        n_columns = covariance.shape[1]
        covariance = np.where(np.isfinite(covariance), covariance, np.eye(n_columns))
        rows, columns = np.tril_indices(n_columns)
        self.state["covariance"][:, batch.cells] = covariance[:, rows, columns].T
        contrasts = factor.estimator[:, self.design.n_cycle :]
        variances = np.vecdot(contrasts @ covariance, contrasts)
        self.solutions.unit_stderr[:, batch.cells] = np.sqrt(variances).T

    def standardised(self, batch: Batch, factor: Factor, residuals: Floats) -> Floats:
        """Divide residuals (cell, row) by their classical standard deviation."""
        residual_df = factor.counts - factor.kept.sum(axis=1)
        variance = self.solutions.rss[batch.cells] / residual_df
        return np.asarray(residuals / np.sqrt(variance)[:, None])


class NeweyWest(_FullCovariance):
    """The HAC covariance with Bartlett weights, no prewhitening and no adjustment for df."""

    def assess(self, batch: Batch, factor: Factor, prepared: Any, residuals: Floats) -> None:
        """Sum the scores' products, as the squares of their sums over sliding windows.

        Two rows that are k apart fall together in n_lags + 1 - k windows, which is in proportion to
        Bartlett's weight.
        """
        n_rows = int(factor.counts[0])
        n_lags = self.bandwidth
        if n_lags is None:
            n_lags = int(4 * (n_rows / 100) ** (2 / 9))  # Newey and West's rule
        n_lags = min(n_lags, n_rows)
        window = n_lags + 1
        scores = factor.basis * self.standardised(batch, factor, residuals)[:, None]
        sums = np.cumsum(np.pad(scores[..., :n_rows], [(0, 0), (0, 0), (0, n_lags)]), axis=-1)
        sums[..., window:] -= sums[..., :-window].copy()
        self.record(batch, factor, sums @ sums.swapaxes(1, 2) / window)


class Jackknife(_FullCovariance):
    """The HC3 covariance: independent errors, each of its own variance."""

    def assess(self, batch: Batch, factor: Factor, prepared: Any, residuals: Floats) -> None:
        """Inflate each residual by its leverage."""
        leverage = np.square(factor.basis).sum(axis=1)
        inflated = self.standardised(batch, factor, residuals) / (1 - leverage)
        scores = factor.basis * np.where(leverage > _FULL_LEVERAGE, 1, inflated)[:, None]
        self.record(batch, factor, scores @ scores.swapaxes(1, 2))


class Autoregressive(_FullCovariance):
    """Generalised least squares with AR(1) errors. It alone changes the estimates."""

    extra_parameters = 1

    def __init__(self, design: Design, solutions: Solutions, bandwidth: int | None) -> None:
        super().__init__(design, solutions, bandwidth)
        self._r2 = np.zeros_like(solutions.rss)
        self._log_determinant = np.zeros_like(solutions.rss)

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Keep the autocorrelation too."""
        return super().shapes() | {"rho": ()}

    def workspace(self) -> Workspace:
        """Make room for the Gram matrices."""
        per_cell = self.design.n_rows + 4 * len(self.design.columns) ** 2
        return Workspace(equal_counts=True, per_cell=per_cell)

    def assess(self, batch: Batch, factor: Factor, prepared: Any, residuals: Floats) -> None:
        """Move the estimates, unless the fit is exact."""
        cells = batch.cells
        n_rows = factor.counts[0]
        rss = self.solutions.rss[cells]
        explained = self.solutions.explained[cells]
        steps = self.design.steps.take(batch.rows[:, :n_rows])
        whitened = gls.fit_ar1(factor.unpadded_basis, residuals[:, :n_rows], steps)
        moved = (rss > 0) & np.isfinite(whitened.rss)
        shift = np.where(moved[:, None], whitened.shift, 0)

        self.solutions.coef[:, cells] += (factor.estimator @ shift[..., None])[..., 0].T
        self.solutions.rss[cells] = np.where(moved, whitened.rss, rss)
        self._r2[cells] = (explained - np.vecdot(shift, shift)) / (explained + rss)
        self._log_determinant[cells] = whitened.log_determinant
        self.state["rho"][cells] = np.where(moved, whitened.rho, np.nan)
        self.record(batch, factor, np.where(moved[:, None, None], whitened.inverse_gram, np.nan))

    def adjust(self, span: slice, goodness: dict[str, Floats]) -> dict[str, Floats]:
        """Measure R2 on the residuals as they are, and charge the likelihood for the whitening."""
        r2 = np.where(np.isnan(goodness["r2"]), np.nan, self._r2[span])
        df_ratio = (1 - goodness["r2_adj"]) / (1 - goodness["r2"])
        log_determinant = self._log_determinant[span]
        return goodness | {
            "r2": r2,
            "r2_adj": np.where(r2 == 1, 1, 1 - df_ratio * (1 - r2)),
            "loglik": goodness["loglik"] - log_determinant / 2,
            "aic": goodness["aic"] + log_determinant,
            "bic": goodness["bic"] + log_determinant,
        }


class FromControl(_OwnDf, _FullCovariance):
    """The covariance among the segments of a control run. See `Control.covariance`."""

    def __init__(self, design: Design, solutions: Solutions, control: Control) -> None:
        super().__init__(design, solutions, bandwidth=None)
        self._control = control

    def workspace(self) -> Workspace:
        """Make room for each column's products with the noise."""
        runs = self._control.runs
        size = (len(self.design.columns) + 2) * self._control.n_values
        cells_share_noise = len(runs) == 1 and not np.ptp(runs[0].cell_offsets)
        if cells_share_noise:
            return Workspace(equal_counts=True, per_design=size)
        return Workspace(equal_counts=True, per_cell=size)

    def assess(self, batch: Batch, factor: Factor, prepared: Any, residuals: Floats) -> None:
        """Keep the covariance in units of RSS over the control's df, as `FittedBatch` reads it."""
        covariance, df = self._control.covariance(self.design, factor, batch.cells)
        self.df[:, batch.cells] = df
        inverse_unit = df / self.solutions.rss[batch.cells]
        inverse_unit = np.where(inverse_unit > 0, inverse_unit, np.nan)
        self.record(batch, factor, covariance * inverse_unit[:, None, None])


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


@kernel(*(f"({layout}, i8[::1], f8[:, ::1])" for layout in ("f8[:, ::1]", "f8[::1, :]")))
def _scatter(values: Floats, cells: Integers, results: Floats) -> None:
    """Put a batch's values (cell, statistic) in their places in `results` (statistic, cell)."""
    for statistic in range(values.shape[1]):
        for place in range(len(cells)):
            results[statistic, np.uint64(cells[place])] = values[place, statistic]
