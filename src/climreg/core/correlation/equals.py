"""The correlation at one lag, with x as y's equal: swapping the two changes nothing.

See "Two series, or two fields" under "Correlation" in docs/methods.md.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers, Scheduler
from climreg.core.cells import Cells
from climreg.core.correlation import coherence
from climreg.core.correlation.predictor import PredictorCorrelation, Significance
from climreg.core.correlation.statistics import blank_statistics, z_variance_factor
from climreg.core.coverage import Batch
from climreg.core.design import Design, stored_precision
from climreg.core.least_squares import Factor
from climreg.core.linear.error_models import Classical
from climreg.core.linear.regression import FitOptions
from climreg.core.serial import bands, sandwich
from climreg.core.serial.cosines import cosines_in_place
from climreg.core.serial.spectrum import band_residual_df, persistence
from climreg.core.sweep import Workspace


def correlate_equals(
    y: Cells, design: Design, options: FitOptions, schedule: Scheduler, results: dict[str, AnyArray]
) -> Integers:
    """Correlate y with the field that is the design's last column.

    Fills in `results`, which are `blank_statistics` of (cell,), and gives the counts of markers.
    """
    kind = _SymmetricCorrelation if options.errors == "serial" else PredictorCorrelation
    correlation = kind(y, design, options, schedule)
    correlation.fill(results)
    if options.errors not in ("serial", "classical"):
        # These tests depend on the direction, so the one with the larger p is kept.
        swapped = _correlate_swapped(y, design, options, schedule)
        is_weaker = (swapped["pvalue"] > results["pvalue"]) | np.isnan(swapped["pvalue"])
        for name in ("pvalue", "df", "z_stderr"):
            results[name][is_weaker] = swapped[name][is_weaker]
    return correlation.n_markers


def _correlate_swapped(
    y: Cells, design: Design, options: FitOptions, schedule: Scheduler
) -> dict[str, AnyArray]:
    """Give the statistics with y as a predictor of x."""
    x_column = len(design.columns) - 1
    with_y = replace(
        design,
        fields={**design.fields, x_column: y},
        precision=np.append(design.precision[:-1], stored_precision(y.flat.dtype)),
    )
    results = blank_statistics(y.n_cells)
    PredictorCorrelation(design.fields[x_column], with_y, options, schedule).fill(results)
    return results


class _SymmetricCorrelation(PredictorCorrelation):
    """A correlation with the test of `coherence` in place of the serial test."""

    def error_model(self) -> Classical:
        return _CoherenceTest(self.design, self.solutions, None)

    def significance(self, span: slice, r: Floats, slope: dict[str, Floats]) -> Significance:
        # A cell has no test of r where it has none of the slope.
        untested = np.isnan(slope["pvalue"])
        kept: dict[str, AnyArray] = {
            name: np.where(untested, np.nan, values[span])
            for name, values in self.errors.state.items()
        }
        residual_df = self.residual_df(span)
        inflation: AnyArray = kept["r_variance"] * (residual_df + 1)
        most_df = np.maximum(residual_df, sandwich.DF_FLOOR)
        return Significance(
            pvalue=kept["pvalue"],
            df=np.clip(1 / kept["r_variance"] - 1, sandwich.DF_FLOOR, most_df),
            variance_factor=z_variance_factor(r, inflation, kept["persistence"]),
        )


class _CoherenceTest(Classical):
    """Finds each cell's p, the variance that r's interval needs, and the series' persistence."""

    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {"pvalue": (), "r_variance": (), "persistence": ()}

    def workspace(self) -> Workspace:
        return Workspace(equal_counts=True, per_cell=self.design.n_rows)

    def flags(self, span: slice, count: Integers, free: Integers) -> Integers:
        return sandwich.flags(count, free)

    def assess(self, batch: Batch, factor: Factor, prepared: Any, residuals: Floats) -> None:
        n_rows = int(factor.counts[0])
        if n_rows < sandwich.MIN_VALUES:
            return
        cells = batch.cells

        # What the base leaves of each series, as (cell, row). That of x has unit length.
        rss = self.solutions.rss[cells]
        loading = self.solutions.coef[-1, cells] / factor.estimator[:, -1, -1]
        x = factor.basis[:, -1].copy()
        y = np.add(residuals, loading[:, None] * x, out=residuals)
        y_length = np.sqrt(rss + loading**2)
        r = loading / y_length

        # The months come first, since the transform overwrites the series.
        season_factor = self._season_factor(batch, y, y_length, x)
        edges = coherence.narrow_edges(n_rows)
        y_cosines = cosines_in_place(y, n_rows)
        x_cosines = cosines_in_place(x, n_rows)
        spectra = coherence.Spectra(
            y_power=bands.band_sums(y_cosines, edges) / y_length[:, None] ** 2,
            x_power=bands.band_sums(x_cosines, edges),
            cross_power=bands.band_products(y_cosines, x_cosines, edges) / y_length[:, None],
            residual_df=self._residual_df(batch, factor, edges),
        )

        mean_squares = (spectra.y_power**2 + spectra.x_power**2) / 2
        self.state["pvalue"][cells] = coherence.pvalues(r, spectra, season_factor)
        self.state["r_variance"][cells] = coherence.r_variance(r, spectra) * season_factor
        self.state["persistence"][cells] = persistence(mean_squares, np.diff(edges))

    def _season_factor(self, batch: Batch, y: Floats, y_length: Floats, x: Floats) -> Floats:
        """Give the factor (cell,) by which the months raise r's variance."""
        seasons = self.design.seasons_at(batch.rows[:, : batch.counts[0]])
        if seasons is None:
            return np.ones(len(y))
        return coherence.season_factor(
            y_shares=bands.season_sums(y, seasons) / y_length[:, None] ** 2,
            x_shares=bands.season_sums(x, seasons),
            counts=bands.season_sums(np.ones(seasons.shape), seasons),
        )

    def _residual_df(self, batch: Batch, factor: Factor, edges: Integers) -> Floats:
        """Give the degrees of freedom (base, band) that the base leaves in each band."""
        # Cells with the same rows have the same base, unless it holds a field beside x.
        n_bases = len(batch.cells) if len(self.design.fields) > 1 else len(batch.rows)
        base = factor.basis[:n_bases, :-1].copy()
        cosines = cosines_in_place(base.reshape(-1, base.shape[-1]), int(factor.counts[0]))
        by_column = bands.band_sums(cosines, edges).reshape(*base.shape[:2], -1)
        return band_residual_df(np.diff(edges), leverage=by_column.sum(axis=1))
