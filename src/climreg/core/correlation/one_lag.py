"""The correlation at one lag: with x as a predictor, or as y's equal."""

from typing import Any

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers, Scheduler, spans
from climreg.core.cells import Cells
from climreg.core.correlation import coherence
from climreg.core.coverage import Batch
from climreg.core.design import Design
from climreg.core.least_squares import Factor
from climreg.core.linear.error_models import Classical, Serial
from climreg.core.linear.regression import FitOptions, Regression, partial_records
from climreg.core.serial import bands, sandwich
from climreg.core.serial.cosines import cosines_in_place
from climreg.core.serial.spectrum import Power, Spectrum, free_df
from climreg.core.sweep import Workspace

# Fieller's factor on the variance of Fisher's z, for ranks.
_RANK_VARIANCE = 1.06
_FINISH_CELLS = 32768
# A difference of two sums of squares is rounding below this share of them.
CANCELLED = 1e-14


def z_variance(r: Floats, inflation: Floats, persistence: Floats) -> Floats:
    """Give k of docs/methods.md. Away from zero, r also wanders with the two variances."""
    return (1 - r**2) * inflation + r**2 * persistence


class OneLag(Regression):
    """A regression that also keeps what the last column explains, and how smooth it is."""

    def __init__(self, y: Cells, design: Design, options: FitOptions, schedule: Scheduler) -> None:
        super().__init__(y, design, options, schedule)
        self.unit_spread = np.zeros(y.n_cells)

    def error_model(self) -> Classical:
        """Keep of the serial test only what r's interval needs."""
        if self.options.errors == "serial":
            return _Persistence(self.design, self.solutions, None)
        return super().error_model()

    def solve(self, batch: Batch, factor: Factor, prepared: Any) -> None:
        """Solve one batch."""
        super().solve(batch, factor, prepared)
        self.unit_spread[batch.cells] = factor.estimator[:, -1, -1]

    def report(self, results: dict[str, AnyArray]) -> None:
        """Solve every cell, and fill in the results."""
        self.run()

        def finish_span(span: slice) -> None:
            with np.errstate(all="ignore"):
                for name, values in self._statistics(span).items():
                    results[name][span] = values

        self.schedule(finish_span, spans(self.y.n_cells, _FINISH_CELLS))
        results["status"] |= partial_records(self.status, self.coverage, self.design)

    def _statistics(self, span: slice) -> dict[str, AnyArray]:
        self.flag(span)
        test = {name: values[0] for name, values in self.tests(span, slice(-1, None)).items()}
        (rss, explained, _), free = self.solutions.sums[:, span], self.free(span)
        along = test["coef"] / self.unit_spread[span]
        # Where the base alone fits y exactly, what x adds is rounding.
        along[(rss == 0) & (along**2 <= CANCELLED**1.5 * explained) | (explained + rss == 0)] = (
            np.nan
        )
        r = along / np.sqrt(along**2 + rss)
        inflation = np.square(test["stderr"] / self.unit_spread[span]) * free / rss
        if "persistence" in self.errors.state:
            inflation = z_variance(r, inflation, self.errors.state["persistence"][span])
        inflation *= _RANK_VARIANCE if self.design.ranked else 1
        return {
            "r": r,
            "pvalue": test["pvalue"],
            "z_stderr": np.sqrt(inflation / (free - 1)),
            "df": test["df"],
            "nobs": self.coverage.count[span],
            "status": self.status[span],
        }


class _Persistence(Serial):
    """The serial test, keeping the persistence of the residuals and of x."""

    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {"persistence": ()}

    def keep(self, batch: Batch, spectrum: Spectrum, power: Power) -> None:
        self.state["persistence"][batch.cells] = spectrum.joint_persistence(power)


class Symmetric(OneLag):
    """The default test where x is y's equal. See `coherence`."""

    def error_model(self) -> Classical:
        """Put that test in the serial one's place."""
        return _Coherence(self.design, self.solutions, None)

    def _statistics(self, span: slice) -> dict[str, AnyArray]:
        found, free = super()._statistics(span), self.free(span)
        tested = ~np.isnan(found["pvalue"])
        pvalue, variance, persistence = np.where(
            tested, self.errors.state["coherence"][:, span], np.nan
        )
        inflation = z_variance(found["r"], variance * (free + 1), persistence)
        inflation *= _RANK_VARIANCE if self.design.ranked else 1
        return found | {
            "pvalue": pvalue,
            "z_stderr": np.sqrt(inflation / (free - 1)),
            "df": np.clip(1 / variance - 1, sandwich.DF_FLOOR, np.maximum(free, sandwich.DF_FLOOR)),
        }


class _Coherence(Classical):
    """Finds each cell's p, the variance that r's interval needs, and its persistence."""

    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {"coherence": (3,)}

    def workspace(self) -> Workspace:
        return Workspace(equal_counts=True, per_cell=self.design.n_rows)

    def flags(self, span: slice, count: Integers, free: Integers) -> Integers:
        return sandwich.flags(count, free)

    def assess(self, batch: Batch, factor: Factor, prepared: Any, residuals: Floats) -> None:
        n, cells = int(factor.counts[0]), batch.cells
        if n < sandwich.MIN_VALUES:
            return
        along = self.solutions.coef[-1, cells] / factor.estimator[:, -1, -1]
        length = np.sqrt(self.solutions.sums[0, cells] + along**2)
        x = factor.basis[:, -1].copy()
        y = residuals
        y += along[:, None] * x
        squares, factor_of_season = length[:, None] ** 2, np.ones(len(cells))
        if (seasons := self.design.seasons_at(batch.rows[:, :n])) is not None:
            counts = bands.season_sums(np.ones(seasons.shape), seasons)
            by_season = bands.season_sums(y, seasons) / squares, bands.season_sums(x, seasons)
            factor_of_season = coherence.seasonal_factor(*by_season, counts)
        edges = coherence.narrow_edges(n)
        y, x = cosines_in_place(y, n), cosines_in_place(x, n)
        ours, theirs = bands.band_sums(y, edges) / squares, bands.band_sums(x, edges)
        r, shared = along / length, bands.band_products(y, x, edges) / length[:, None]
        n_bases = len(cells) if len(self.design.fields) > 1 else len(batch.rows)
        base = factor.basis[:n_bases, :-1].copy()
        leverage = bands.band_sums(cosines_in_place(base.reshape(-1, base.shape[-1]), n), edges)
        free = free_df(np.diff(edges), leverage.reshape(*base.shape[:2], -1).sum(axis=1))
        self.state["coherence"][:, cells] = [
            coherence.pvalues(r, ours, theirs, free, factor_of_season),
            coherence.slope_variance(r, ours, theirs, shared, free) * factor_of_season,
            np.maximum(1, n * (ours**2 + theirs**2) @ (0.5 / (np.diff(edges) + 2))),
        ]
