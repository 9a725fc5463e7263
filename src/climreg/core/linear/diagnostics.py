"""Checks of the linear model's assumptions, on the weighted least-squares residuals.

Under serial errors, the checks other than those of serial correlation itself allow for it.
Otherwise they are the textbook ones.
"""

import numpy as np
import scipy.fft
from scipy import special

from climreg.core.arrays import AnyArray, Floats, Scheduler
from climreg.core.cells import Cells
from climreg.core.design import stored_precision
from climreg.core.least_squares import Solutions
from climreg.core.linalg import nonzero
from climreg.core.linear.fitted import Fitted, FittedBatch
from climreg.core.serial import sandwich
from climreg.core.serial.noise import N_MODELS
from climreg.core.serial.spectrum import Spectrum
from climreg.core.student import t_pvalue

TESTS = ("durbin_watson", "ljung_box", "breusch_pagan", "jarque_bera", "reset", "cycle", "outlier")
PER_ROW = ("leverage", "studentised", "cooks_distance")
_MOST_LAGS = 10
# What is left of an added column below this share of its length is rounding.
_SPANNED = 1e-7


def diagnose(
    fitted: Fitted, y: Cells, harmonics: Floats | None, *, per_row: bool, schedule: Scheduler
) -> dict[str, Floats]:
    """Give each of `TESTS` with its `_pvalue`, `vif`, `condition_number` and the row extremes.

    `harmonics` (column, row) are those of an annual cycle that the model lacks. With `per_row`,
    the `PER_ROW` measures come too, as (row, cell).
    """
    design = fitted.design
    n_columns, n_rows = design.columns.shape

    def work(fitted_batch: FittedBatch) -> dict[str, AnyArray]:
        checks = _Checks(fitted_batch, y)
        found = checks.independence() | checks.variance() | checks.normality() | checks.linearity()
        found |= checks.collinearity() | ({} if harmonics is None else checks.cycle(harmonics))
        influence = checks.influence()
        found |= checks.extremes(influence)
        return found | (
            {name: checks.on_all_rows(influence[name]) for name in PER_ROW} if per_row else {}
        )

    names = [*TESTS, *(f"{name}_pvalue" for name in TESTS), "lag1", "condition_number"]
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys(
        [*names, "max_leverage", "max_cooks_distance"], ()
    )
    shapes |= {"vif": (n_columns - design.n_base,)} | dict.fromkeys(PER_ROW * per_row, (n_rows,))
    space = n_rows * (2 * n_columns + 12)
    per_design = 0
    if fitted.errors == "serial":
        space += sandwich.workspace(design).per_design
        per_design = N_MODELS * n_columns**2
    return fitted.revisit(work, shapes, schedule, per_cell=space, per_design=per_design)


class _Checks:
    """The residuals of one batch, as (design, cell, row), and the tests on them."""

    def __init__(self, fitted_batch: FittedBatch, y: Cells) -> None:
        self.fitted_batch, factor, design = (
            fitted_batch,
            fitted_batch.factor,
            fitted_batch.fitted.design,
        )
        self.n, self.basis = int(factor.counts[0]), factor.unpadded_basis
        series, count = fitted_batch.batch.take(y), len(fitted_batch.batch.cells)
        observed, solutions = series[:, : self.n].copy(), Solutions.blank(design, count)
        solutions.solve(design, factor, series, stored_precision(y.flat.dtype), np.arange(count))
        self.rss = solutions.sums[0].reshape(fitted_batch.layout)
        self.root_weights = factor.root_weights[:, None, : self.n]
        residuals = series[:, : self.n].reshape(*fitted_batch.layout, -1)
        self.predicted = observed.reshape(residuals.shape) - residuals / self.root_weights
        # Of unit length, and NaN where the fit is exact.
        self.residuals = residuals / np.sqrt(np.where(self.rss > 0, self.rss, np.nan))[..., None]
        self.allows = fitted_batch.test is not None

    def independence(self) -> dict[str, Floats]:
        """Durbin-Watson, by a normal law with its exact moments, and Ljung-Box."""
        n, free, steps = self.n, self.fitted_batch.free, np.diff(self.basis)
        gram = steps @ steps.swapaxes(1, 2)
        bends = np.square(np.diff(steps, prepend=0, append=0)).sum(axis=(1, 2))
        trace = (2 * (n - 1) - np.einsum("dcc->d", gram))[:, None]
        square = (2 * (3 * n - 4) - 2 * bends + np.square(gram).sum(axis=(1, 2)))[:, None]
        deviation = np.sqrt(2 * (square - trace**2 / free) / (free * (free + 2)))
        watson = np.square(np.diff(self.residuals)).sum(axis=-1)
        lags = np.arange(1, max(1, min(_MOST_LAGS, n // 5)) + 1)
        correlations = np.stack(
            [np.vecdot(self.residuals[..., k:], self.residuals[..., :-k]) for k in lags], -1
        )
        box = n * (n + 2) * (correlations**2 / (n - lags)).sum(axis=-1)
        return {
            "lag1": correlations[..., 0],
            "durbin_watson": watson,
            "durbin_watson_pvalue": special.ndtr((watson - trace / free) / deviation),
            "ljung_box": box,
            "ljung_box_pvalue": special.chdtrc(len(lags), box),
        }

    def variance(self) -> dict[str, Floats]:
        """Breusch-Pagan, as Koenker studentised it: n R2 of the squares on the design."""
        constant = np.full((len(self.basis), 1, self.n), self.n**-0.5)
        squares = np.square(self.residuals)
        share, count, _, pvalue = self._added(
            constant, self.basis, squares - squares.mean(-1, keepdims=True)
        )
        classical = special.chdtrc(count, self.n * share)
        return {
            "breusch_pagan": self.n * share,
            "breusch_pagan_pvalue": pvalue if self.allows else classical,
        }

    def normality(self) -> dict[str, Floats]:
        """Jarque-Bera. Serial correlation widens the spread of skewness and of kurtosis."""
        centred = self.residuals - self.residuals.mean(axis=-1, keepdims=True)
        scaled = centred / centred.std(axis=-1, keepdims=True)
        skewness, excess = (
            (scaled**2 * scaled).mean(axis=-1),
            np.square(scaled**2).mean(axis=-1) - 3,
        )
        of_cubes = of_fourths = np.ones(self.fitted_batch.layout)
        if self.allows:
            size = scipy.fft.next_fast_len(2 * self.n, real=True)
            acf = scipy.fft.irfft(np.abs(scipy.fft.rfft(scaled, size)) ** 2, size) / self.n
            of_cubes, of_fourths = np.vecdot(acf**2, acf), np.vecdot(acf**2, acf**2)
        statistic = self.n * (skewness**2 / (6 * of_cubes) + excess**2 / (24 * of_fourths))
        return {"jarque_bera": statistic, "jarque_bera_pvalue": special.chdtrc(2, statistic)}

    def linearity(self) -> dict[str, Floats]:
        """Ramsey's RESET: the F of adding the fitted values' squares and cubes."""
        values = self.predicted
        if self.fitted_batch.fitted.design.intercept:
            values = values - values.mean(axis=-1, keepdims=True)
            values[np.ptp(values, axis=-1) <= _SPANNED * np.abs(self.predicted).max(axis=-1)] = 0
        values = values / np.maximum(np.abs(values).max(axis=-1, keepdims=True), 1e-300)
        powers = np.stack([values**2, values**2 * values], axis=2) * self.root_weights[:, None]
        basis = np.repeat(self.basis, self.fitted_batch.layout[1], axis=0)
        _, _, fvalue, pvalue = self._added(basis, powers.reshape(-1, 2, self.n), self.residuals)
        return {"reset": fvalue, "reset_pvalue": pvalue}

    def cycle(self, harmonics: Floats) -> dict[str, Floats]:
        """Give the F of adding annual harmonics."""
        columns = harmonics.take(self.fitted_batch.batch.rows[:, : self.n], axis=1).swapaxes(0, 1)
        _, _, fvalue, pvalue = self._added(self.basis, columns * self.root_weights, self.residuals)
        return {"cycle": fvalue, "cycle_pvalue": pvalue}

    def collinearity(self) -> dict[str, Floats]:
        """Variance inflation and the condition number, of the terms less the base."""
        factor, n_base = self.fitted_batch.factor, self.fitted_batch.fitted.design.n_base
        if n_base == factor.kept.shape[1]:
            return {}
        lengths = np.linalg.norm(self.fitted_batch.triangle, axis=1)
        vif = lengths**2 * np.square(factor.estimator[:, n_base:]).sum(axis=-1)
        whole, condition = (
            factor.kept[:, n_base:],
            np.linalg.cond(self.fitted_batch.triangle / lengths[:, None]),
        )
        return {
            "vif": np.where(whole, vif, np.inf)[:, None],
            "condition_number": np.where(whole.all(axis=1), condition, np.inf)[:, None],
        }

    def influence(self) -> dict[str, Floats]:
        """Leverage, externally studentised residuals and Cook's distance."""
        leverage, free = (
            np.square(self.basis).sum(axis=1)[:, None],
            self.fitted_batch.free[..., None],
        )
        slack = np.where(leverage < 1 - _SPANNED, 1 - leverage, np.nan)
        share = np.square(self.residuals) / slack
        return {
            "leverage": np.broadcast_to(leverage, share.shape),
            "studentised": self.residuals
            * np.sqrt((free - 1) / (slack * np.maximum(1 - share, 0))),
            "cooks_distance": share * free * leverage / (slack * (self.n - free)),
        }

    def extremes(self, influence: dict[str, Floats]) -> dict[str, Floats]:
        """Give the largest of each, and Bonferroni's p for the largest residual."""
        largest = np.fmax.reduce(np.abs(influence["studentised"]), axis=-1)
        pvalue = t_pvalue(largest, np.broadcast_to(self.fitted_batch.free - 1, largest.shape))
        return {
            "outlier": largest,
            "outlier_pvalue": np.minimum(1, self.n * pvalue),
            "max_leverage": influence["leverage"].max(axis=-1),
            "max_cooks_distance": np.fmax.reduce(influence["cooks_distance"], axis=-1),
        }

    def on_all_rows(self, values: Floats) -> Floats:
        """Open the gaps again."""
        opened = np.full(
            (*self.fitted_batch.layout, self.fitted_batch.fitted.design.n_rows), np.nan
        )
        rows = np.broadcast_to(self.fitted_batch.batch.rows[:, None, : self.n], values.shape)
        np.put_along_axis(opened, rows, values, axis=-1)
        return opened

    def _added(
        self, basis: Floats, columns: Floats, target: Floats
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """Test columns that are added to a basis, to which `target` is orthogonal.

        Gives the share of the target that they explain, their number, F and p.
        """
        whole, first = _extended(basis, columns), basis.shape[1]
        target = target.reshape(len(whole), -1, self.n)
        target = target / np.linalg.norm(target, axis=-1, keepdims=True)
        loadings, used = target @ whole[:, first:].swapaxes(1, 2), nonzero(whole)
        share, count = np.vecdot(loadings, loadings), used[:, first:].sum(axis=1, keepdims=True)
        df = self.n - used.sum(axis=1, keepdims=True)
        fvalue = share / count / ((1 - share) / df)
        if self.allows:
            design = self.fitted_batch.fitted.design
            test = sandwich.SerialTest(Spectrum.plain(whole), sandwich.time_degree(design))
            left = (target - loadings @ whole[:, first:]).reshape(-1, self.n)
            rows = np.eye(whole.shape[1])[first:] * used[:, first:, None]
            power, drift = test.spectrum.power(left), not design.in_time.all()
            precision, serial_df = test.joint_test(power, rows, drift=drift)
            fvalue = np.vecdot(loadings, (precision @ loadings[..., None])[..., 0]) / (
                count * (1 - share)
            )
            df = np.where(df < sandwich.MIN_RESIDUAL_DF, np.nan, serial_df)
        found = share, np.where(count, count, np.nan), fvalue, special.fdtrc(count, df, fvalue)
        share, count, fvalue, pvalue = (
            np.broadcast_to(each, share.shape).reshape(self.fitted_batch.layout) for each in found
        )
        return share, count, fvalue, pvalue


def _extended(basis: Floats, columns: Floats) -> Floats:
    """Append columns to an orthonormal basis. One that it already spans becomes zero."""
    columns = np.broadcast_to(columns, (len(basis), *columns.shape[1:]))
    whole = np.concatenate([basis, columns], axis=1)
    for place in range(basis.shape[1], whole.shape[1]):
        vector, earlier = whole[:, place : place + 1], whole[:, :place]
        before = np.linalg.norm(vector, axis=-1, keepdims=True)
        for _ in range(2):
            vector -= (vector @ earlier.swapaxes(1, 2)) @ earlier
        length = np.linalg.norm(vector, axis=-1, keepdims=True)
        vector /= np.where(length > _SPANNED * before, length, np.inf)
    return whole
