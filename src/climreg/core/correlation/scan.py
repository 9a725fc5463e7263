"""Many lags of a shared x, for one pass over y, one matrix product and one cosine transform."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Scheduler
from climreg.core.cells import Cells
from climreg.core.correlation.lags import Lagged, with_x
from climreg.core.correlation.one_lag import CANCELLED, z_variance
from climreg.core.coverage import Batch
from climreg.core.design import Design, stored_precision
from climreg.core.least_squares import Factor, Solutions
from climreg.core.linear.regression import FitOptions, cell_flags, partial_records, surveyed
from climreg.core.serial import bands, sandwich
from climreg.core.serial.spectrum import Power, Spectrum
from climreg.core.status import UNFITTED, Status
from climreg.core.student import t_pvalue
from climreg.core.sweep import Workspace, sweep

# Under the default test, lags share y's spectrum only if each has this share of the rows.
_LEAST_SHARED = 0.95
# A short record is cheap, and each of its rows weighs more.
_LEAST_ROWS = 360


class _LagTest(NamedTuple):
    """The serial test of x at one lag."""

    test: sandwich.SerialTest
    contrasts: sandwich.Contrasts


class _Prepared(NamedTuple):
    """The lags' bases (design, row, lag and column), their rows, their kept columns and tests."""

    bases: Floats
    masks: Floats
    kept: Booleans
    tests: list[_LagTest]


class Scan:
    """Correlates y with x at every lag at once.

    Each lag's basis is zero at the rows that it lacks. The base is taken out of y beforehand, on
    all rows, so that subtracting sums of squares cancels nothing that matters. The default test
    judges the noise from all rows too, taking x as zero where it has no value.
    """

    @staticmethod
    def serves(design: Design, lags: Sequence[Lagged], options: FitOptions) -> bool:
        """Tell whether these lags can be done together."""
        if len(lags) < 2 or design.ranked or isinstance(lags[0].values, Cells):
            return False
        least = min(each.available.mean() for each in lags)
        alike = least == 1 or (least >= _LEAST_SHARED and design.n_rows >= _LEAST_ROWS)
        return options.errors == "classical" or (options.errors == "serial" and bool(alike))

    def __init__(
        self,
        y: Cells,
        design: Design,
        lags: Sequence[Lagged],
        options: FitOptions,
        results: dict[str, AnyArray],
    ) -> None:
        self.y, self.options, self.results = y, options, results
        self.base = replace(design, columns=design.columns[:-1], precision=design.precision[:-1])
        self.designs = [
            replace(with_x(design, each), root_weights=design.root_weights * each.available)
            for each in lags
        ]
        self.drifts = not self.designs[0].in_time[-1]

    def run(self, schedule: Scheduler) -> AnyArray:
        """Fill in the results, and give the counts of markers."""
        coverage, status, n_markers = surveyed(self.y, self.base, schedule)
        for name, values in self.results.items():
            values[:] = {"status": status, "nobs": coverage.count}.get(name, np.nan)
        size = len(self.designs) * (len(self.base.columns) + 2)
        workspace = Workspace(per_cell=size + self.y.n_rows, per_design=size * self.y.n_rows)
        if self.options.errors == "serial":
            tables = len(self.designs) * sandwich.workspace(self.designs[0]).per_design
            workspace = Workspace(True, workspace.per_cell, 2 * workspace.per_design + tables)
        sweep(
            self.base,
            coverage,
            np.flatnonzero(status == 0),
            self._prepare,
            self._work,
            workspace=workspace,
            schedule=schedule,
        )
        self.results["status"] |= partial_records(self.results["status"], coverage, self.base)
        return n_markers

    def _prepare(self, factor: Factor) -> _Prepared:
        factors = [Factor.of(design, factor.batch) for design in self.designs]
        masks = np.stack([each.root_weights > 0 for each in factors], axis=-1).astype(np.float64)
        bases = np.concatenate([each.basis for each in factors], axis=1)
        tested = self.options.errors == "serial" and factor.counts[0] >= sandwich.MIN_VALUES
        tests = [self._lag_test(factor, each) for each in factors] if tested else []
        kept = np.stack([each.kept for each in factors], axis=1)
        return _Prepared(bases.swapaxes(1, 2), masks, kept, tests)

    def _lag_test(self, base: Factor, lagged: Factor) -> _LagTest:
        """Extend the base by x. It is orthogonal to the base on its own rows, and so on all."""
        basis = np.concatenate([base.basis, lagged.basis[:, -1:]], axis=1)
        seasons = self.base.seasons_at(base.batch.rows)
        spectrum = Spectrum(basis, base.counts, seasons)
        test = sandwich.SerialTest(spectrum, sandwich.time_degree(self.base))
        last = np.broadcast_to(np.eye(basis.shape[1])[-1:], (len(basis), 1, basis.shape[1]))
        contrasts = test.contrasts(last, np.array([self.drifts]))
        return _LagTest(test, contrasts)

    def _serial(self, tests: list[_LagTest], residuals: Floats, along: Floats) -> Floats:
        """Give the slope's variance inflation, df and persistence, as (3, design, cell, lag)."""
        found = np.full((3, *along.shape), np.nan)
        if not tests:
            return found
        first = tests[0].test.spectrum
        y, total = residuals.reshape(-1, residuals.shape[-1]), np.vecdot(residuals, residuals)
        cosines = first.transform(y.copy())
        own_bands = bands.band_sums(cosines, first.edges)
        own_seasons = None if first.seasons is None else first.season_sums(y)
        for place, (test, contrasts) in enumerate(tests):
            spectrum, slope = test.spectrum, along[..., place].reshape(-1, 1)
            of_x = spectrum.last_power
            left = total.reshape(-1, 1) - slope**2
            shared = bands.band_products(cosines, spectrum.cosines[:, -1].copy(), first.edges)
            shares = np.maximum(own_bands + slope * (slope * of_x.bands - 2 * shared), 0) / left
            seasons = None
            if spectrum.seasons is not None:
                assert own_seasons is not None
                assert of_x.seasons is not None
                shared = bands.season_products(y, spectrum.basis[:, -1].copy(), spectrum.seasons)
                seasons = (own_seasons + slope * (slope * of_x.seasons - 2 * shared)) / left
            power = Power(shares, seasons, np.zeros(len(y)))
            relative, df = test.t_test(power, contrasts)
            inflation = relative[:, 0] ** 2 * spectrum.free.sum(axis=1)
            each = inflation, df[:, 0], spectrum.joint_persistence(power)
            found[..., place] = np.reshape(each, (3, *along.shape[:2]))
        return found

    def _work(self, batch: Batch, factor: Factor, prepared: _Prepared) -> None:
        bases, masks, kept, tests = prepared
        count, series = len(batch.cells), batch.take(self.y)
        base = Solutions.blank(self.base, count)
        base.solve(self.base, factor, series, stored_precision(self.y.flat.dtype), np.arange(count))
        residuals = series.reshape(len(bases), -1, series.shape[1])
        loadings = (residuals @ bases).reshape(*residuals.shape[:2], len(self.designs), -1)
        is_serial = self.options.errors == "serial"
        noise = self._serial(tests, residuals, loadings[..., -1]) if is_serial else None
        whole = np.square(residuals, out=residuals) @ masks
        along, left = loadings[..., -1], whole - np.vecdot(loadings[..., :-1], loadings[..., :-1])
        left[(left <= CANCELLED * whole) | (base.sums[0] == 0).reshape(*whole.shape[:2], 1)] = 0
        rss = left - along**2
        rss[rss <= CANCELLED * left] = 0
        nobs, rank = masks.sum(axis=1)[:, None], kept.sum(axis=-1)[:, None]
        n_parameters = rank + np.count_nonzero(~kept[..., self.base.n_base :], axis=-1)[:, None]
        varied = base.sums[2].reshape(*whole.shape[:2], 1)
        status = cell_flags(nobs, n_parameters, rank, (rss, left, varied), self.options.min_count)
        status = np.where(nobs == 0, Status.EMPTY, status)
        defined = (status & UNFITTED == 0) & kept[:, None, :, -1]
        r = np.where(defined & (left > 0), along / np.sqrt(along**2 + rss), np.nan)
        free = np.where(defined, nobs - rank, np.nan)
        inflation = variance = np.where(rss > 0, 1.0, np.nan)
        df = free
        if noise is not None:
            status = status | sandwich.flags(nobs, nobs - rank) * (status & UNFITTED == 0)
            tested = defined & (rss > 0) & (status & Status.TOO_SHORT_TO_TEST == 0)
            inflation, df, persistence = np.where(tested, noise, np.nan)
            variance = z_variance(r, inflation, persistence)
        found = {
            "r": r,
            "pvalue": t_pvalue(along * np.sqrt(free / (rss * inflation)), df),
            "z_stderr": np.sqrt(variance / (free - 1)),
            "df": df,
            "nobs": nobs,
            "status": status,
        }
        for name, values in found.items():
            by_cell = np.broadcast_to(values, r.shape).reshape(count, -1)
            self.results[name][:, batch.cells] = by_cell.T
