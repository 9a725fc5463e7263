"""Many lags of a shared x, for one pass over y, one matrix product and one cosine transform.

See "A field against a series" under "Correlation" in docs/methods.md. Arrays are (design, cell,
...), as in `serial.spectrum`.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers, Scheduler
from climreg.core.cells import Cells
from climreg.core.correlation.lags import Lagged, with_x
from climreg.core.correlation.statistics import CANCELLED, z_variance_factor
from climreg.core.coverage import Batch
from climreg.core.design import Design, stored_precision
from climreg.core.flags import cell_flags, partial_records, survey_cells
from climreg.core.least_squares import Factor, Solutions
from climreg.core.linear.regression import FitOptions
from climreg.core.serial import bands, sandwich
from climreg.core.serial.spectrum import Power, Spectrum
from climreg.core.status import UNFITTED, Status
from climreg.core.student import t_pvalue
from climreg.core.sweep import Workspace, sweep

# Under the default test, lags share y's spectrum only if each has this share of the rows.
_LEAST_SHARED = 0.95
# Nor do they share it in a shorter record than this, which is cheap, and whose rows weigh more.
_LEAST_ROWS = 360


def can_scan(design: Design, lags: Sequence[Lagged], options: FitOptions) -> bool:
    """Tell whether these lags can be done together."""
    if len(lags) < 2 or design.ranked or isinstance(lags[0].values, Cells):
        return False
    if options.errors != "serial":
        return options.errors == "classical"
    least_share = min(lagged.available.mean() for lagged in lags)
    return bool(least_share == 1 or (least_share >= _LEAST_SHARED and design.n_rows >= _LEAST_ROWS))


class _LagTest(NamedTuple):
    """The serial test of x at one lag."""

    test: sandwich.SerialTest
    contrasts: sandwich.Contrasts


class _PreparedLags(NamedTuple):
    """What the cells of a batch share.

    Attributes
    ----------
    bases : (design, row, lag and column)
        The lags' orthonormal bases, side by side. The last column of each is x.
    row_masks : (design, row, lag)
        One at the rows that a lag has, and zero at the others.
    kept : (design, lag, column)
        False where earlier columns determine this one.
    tests
        One for each lag. There are none under classical errors, or if the rows are too few.
    """

    bases: Floats
    row_masks: Floats
    kept: Booleans
    tests: list[_LagTest]


class _Sums(NamedTuple):
    """The least-squares fit at each lag, as (design, cell, lag).

    Attributes
    ----------
    loading
        That of y on x, once the base is taken out of both.
    rss, base_rss
        The residual sum of squares with x, and without it. Each is zero where it is only rounding.
    variation : (design, cell, 1)
        The sum of squares of y about its first value.
    """

    loading: Floats
    rss: Floats
    base_rss: Floats
    variation: Floats


class _Noise(NamedTuple):
    """What the serial test finds at each lag, as (design, cell, lag).

    `inflation` is the slope's variance over that under classical errors.
    """

    inflation: Floats
    df: Floats
    persistence: Floats


class Scan:
    """Correlates y with x at every lag at once, into `results`: `blank_statistics` of (lag, cell).

    Each lag's basis is zero at the rows that it lacks. The base is taken out of y beforehand, on
    all rows, so that subtracting sums of squares cancels nothing that matters. The default test
    judges the noise from all rows too, taking x as zero where it has no value.
    """

    def __init__(
        self,
        y: Cells,
        design: Design,
        lags: Sequence[Lagged],
        options: FitOptions,
        results: dict[str, AnyArray],
    ) -> None:
        self._y = y
        self._results = results
        self._min_count = options.min_count
        self._is_serial = options.errors == "serial"
        self._base = replace(design, columns=design.columns[:-1], precision=design.precision[:-1])
        self._lag_designs = []
        for lagged in lags:
            root_weights = np.where(lagged.available, design.root_weights, 0)
            self._lag_designs.append(replace(with_x(design, lagged), root_weights=root_weights))
        self._drifts = not self._lag_designs[0].in_time[-1]

    def run(self, schedule: Scheduler) -> Integers:
        """Fill in the results, and give the counts of markers."""
        coverage, status, n_markers = survey_cells(self._y, self._base, schedule)
        # The cells that cannot be fitted keep these values.
        unfitted = {"status": status, "nobs": coverage.count}
        for name, values in self._results.items():
            values[:] = unfitted.get(name, np.nan)
        sweep(
            self._base,
            coverage,
            np.flatnonzero(status == 0),
            self._prepare,
            self._correlate_batch,
            workspace=self._workspace(),
            schedule=schedule,
        )
        self._results["status"] |= partial_records(self._results["status"], coverage, self._base)
        return n_markers

    def _workspace(self) -> Workspace:
        n_lags = len(self._lag_designs)
        n_rows = self._y.n_rows
        # Each lag has the base's columns, x and a mask.
        n_vectors = n_lags * (len(self._base.columns) + 2)
        per_cell = n_vectors + n_rows
        per_design = n_vectors * n_rows
        if not self._is_serial:
            return Workspace(per_cell=per_cell, per_design=per_design)
        # The serial test adds each vector's cosines, and its own tables for each lag.
        tables = n_lags * sandwich.workspace(self._lag_designs[0]).per_design
        return Workspace(equal_counts=True, per_cell=per_cell, per_design=2 * per_design + tables)

    def _prepare(self, base: Factor) -> _PreparedLags:
        factors = [Factor.of(design, base.batch) for design in self._lag_designs]
        has_row = np.stack([factor.root_weights > 0 for factor in factors], axis=-1)
        tests = []
        if self._is_serial and base.counts[0] >= sandwich.MIN_VALUES:
            tests = [self._lag_test(base, factor) for factor in factors]
        return _PreparedLags(
            bases=np.concatenate([factor.basis for factor in factors], axis=1).swapaxes(1, 2),
            row_masks=has_row.astype(np.float64),
            kept=np.stack([factor.kept for factor in factors], axis=1),
            tests=tests,
        )

    def _lag_test(self, base: Factor, lagged: Factor) -> _LagTest:
        """Extend the base by x. It is orthogonal to the base on its own rows, and so on all."""
        basis = np.concatenate([base.basis, lagged.basis[:, -1:]], axis=1)
        n_designs, n_columns, _ = basis.shape
        spectrum = Spectrum(basis, base.counts, self._base.seasons_at(base.batch.rows))
        test = sandwich.SerialTest(spectrum, sandwich.time_degree(self._base))
        x_contrast = np.broadcast_to(np.eye(n_columns)[-1], (n_designs, 1, n_columns))
        return _LagTest(test, test.contrasts(x_contrast, np.array([self._drifts])))

    def _correlate_batch(self, batch: Batch, base: Factor, lags: _PreparedLags) -> None:
        n_cells = len(batch.cells)
        series = batch.take(self._y)
        base_fit = Solutions.blank(self._base, n_cells)
        precision = stored_precision(self._y.flat.dtype)
        # This leaves the base's residuals in `series`.
        base_fit.solve(self._base, base, series, precision, np.arange(n_cells))
        residuals = series.reshape(len(lags.bases), -1, series.shape[1])
        shape = (*residuals.shape[:2], len(self._lag_designs))
        loadings = (residuals @ lags.bases).reshape(*shape, -1)

        # The noise comes first, since the sums overwrite the residuals.
        noise = None
        if self._is_serial:
            noise = _assess_noise(lags.tests, residuals, loadings[..., -1])
        sums = _sums_of_squares(residuals, loadings, lags.row_masks, base_fit)

        for name, values in self._statistics(lags, sums, noise).items():
            by_cell = np.broadcast_to(values, shape).reshape(n_cells, -1)
            self._results[name][:, batch.cells] = by_cell.T

    def _statistics(
        self, lags: _PreparedLags, sums: _Sums, noise: _Noise | None
    ) -> dict[str, AnyArray]:
        """Give each statistic as (design, cell or 1, lag). Classical errors have no `noise`."""
        nobs = lags.row_masks.sum(axis=1)[:, None]
        rank = lags.kept.sum(axis=-1)[:, None]
        status = self._status(lags, sums, nobs, rank)
        has_slope = (status & UNFITTED == 0) & lags.kept[:, None, :, -1]
        residual_df = np.where(has_slope, nobs - rank, np.nan)
        y_length = np.sqrt(sums.loading**2 + sums.rss)
        r = np.where(has_slope & (sums.base_rss > 0), sums.loading / y_length, np.nan)

        if noise is None:
            inflation = np.where(sums.rss > 0, 1.0, np.nan)
            variance_factor = inflation
            df = residual_df
        else:
            tested = has_slope & (sums.rss > 0) & (status & Status.TOO_SHORT_TO_TEST == 0)
            inflation = np.where(tested, noise.inflation, np.nan)
            variance_factor = z_variance_factor(r, inflation, noise.persistence)
            df = np.where(tested, noise.df, np.nan)

        tvalue = sums.loading * np.sqrt(residual_df / (sums.rss * inflation))
        return {
            "r": r,
            "pvalue": t_pvalue(tvalue, df),
            "z_stderr": np.sqrt(variance_factor / (residual_df - 1)),
            "df": df,
            "nobs": nobs,
            "status": status,
        }

    def _status(self, lags: _PreparedLags, sums: _Sums, nobs: AnyArray, rank: Integers) -> Integers:
        """Give the status (design, cell, lag). `nobs` and `rank` are (design, 1, lag)."""
        n_aliased_terms = np.count_nonzero(~lags.kept[..., self._base.n_base :], axis=-1)
        n_parameters = rank + n_aliased_terms[:, None]
        squares = (sums.rss, sums.base_rss, sums.variation)
        flags = cell_flags(nobs, n_parameters, rank, squares, self._min_count)
        status = np.where(nobs == 0, Status.EMPTY, flags)
        if self._is_serial:
            status |= np.where(status & UNFITTED, 0, sandwich.flags(nobs, nobs - rank))
        return status


def _sums_of_squares(
    residuals: Floats, loadings: Floats, row_masks: Floats, base_fit: Solutions
) -> _Sums:
    """Find what each lag's basis leaves of the base's residuals, on that lag's rows.

    `residuals` is (design, cell, row), and is overwritten. `loadings` (design, cell, lag, column)
    are theirs on each lag's basis.
    """
    rss_of_all_rows, _, variation = base_fit.sums.reshape(-1, *residuals.shape[:2], 1)
    on_base = loadings[..., :-1]
    on_x = loadings[..., -1]
    total = np.square(residuals, out=residuals) @ row_masks
    base_rss = total - np.vecdot(on_base, on_base)
    base_rss[(base_rss <= CANCELLED * total) | (rss_of_all_rows == 0)] = 0
    rss = base_rss - on_x**2
    rss[rss <= CANCELLED * base_rss] = 0
    return _Sums(on_x, rss, base_rss, variation)


def _assess_noise(tests: list[_LagTest], residuals: Floats, loadings: Floats) -> _Noise:
    """Run the serial test at each lag. With no `tests`, all that it finds is NaN.

    `residuals` (design, cell, row) are the base's, and `loadings` (design, cell, lag) are theirs
    on x.
    """
    noise = _Noise(*np.full((len(_Noise._fields), *loadings.shape), np.nan))
    if not tests:
        return noise
    cells = loadings.shape[:2]
    # The lags have the same bands and months, so any one's spectrum can measure y.
    y = _MeasuredResiduals(residuals.reshape(-1, residuals.shape[-1]), tests[0].test.spectrum)
    for lag, (test, contrasts) in enumerate(tests):
        spectrum = test.spectrum
        power = y.power_without_x(spectrum, loadings[..., lag].reshape(-1, 1))
        stderr, df = test.t_test(power, contrasts)
        residual_df = spectrum.residual_df.sum(axis=1, keepdims=True)
        noise.inflation[..., lag] = stderr.reshape(cells) ** 2 * residual_df
        noise.df[..., lag] = df.reshape(cells)
        noise.persistence[..., lag] = spectrum.joint_persistence(power).reshape(cells)
    return noise


class _MeasuredResiduals:
    """The base's residuals y (cell, row), measured once for all the lags."""

    def __init__(self, series: Floats, spectrum: Spectrum) -> None:
        self._series = series
        self._sum_of_squares = np.vecdot(series, series)[:, None]
        self._cosines = spectrum.transform(series.copy())
        self._band_sums = bands.band_sums(self._cosines, spectrum.edges)
        self._season_sums = None if spectrum.seasons is None else spectrum.season_sums(series)

    def power_without_x(self, spectrum: Spectrum, loading: Floats) -> Power:
        """Give the power of y - b x, from y'y + b (b x'x - 2 x'y) in each band and month.

        x is the last vector of the spectrum's basis, and b (cell, 1) is y's `loading` on it.
        """
        x_power = spectrum.last_column_power
        rss = self._sum_of_squares - loading**2

        x_cosines = spectrum.cosines[:, -1].copy()
        band_products = bands.band_products(self._cosines, x_cosines, spectrum.edges)
        band_sums = self._band_sums + loading * (loading * x_power.bands - 2 * band_products)

        season_shares = None
        if spectrum.seasons is not None:
            assert self._season_sums is not None
            assert x_power.seasons is not None
            x = spectrum.basis[:, -1].copy()
            season_products = bands.season_products(self._series, x, spectrum.seasons)
            change = loading * (loading * x_power.seasons - 2 * season_products)
            season_shares = (self._season_sums + change) / rss

        # Only a spectrum of block sums reads the autocorrelation, and a scan has none.
        return Power(np.maximum(band_sums, 0) / rss, season_shares, lag1=np.zeros(len(rss)))
