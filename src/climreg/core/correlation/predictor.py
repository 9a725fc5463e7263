"""The correlation at one lag, with x as a predictor of y: r has the test of x's coefficient."""

from typing import Any, NamedTuple

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Scheduler, spans
from climreg.core.cells import Cells
from climreg.core.correlation.statistics import CANCELLED, z_variance_factor
from climreg.core.coverage import Batch
from climreg.core.design import Design
from climreg.core.flags import partial_records
from climreg.core.least_squares import Factor
from climreg.core.linear.error_models import Classical, Serial
from climreg.core.linear.regression import FitOptions, Regression
from climreg.core.serial.spectrum import Power, Spectrum

# Fieller's factor on the variance of Fisher's z, for ranks.
_RANK_VARIANCE = 1.06
# The statistics are finished for so many cells at a time, so that their temporaries stay small.
_FINISH_CELLS = 32768
# Where the base alone fits y exactly, x explains less than this share of what the base does.
_ROUNDING_SHARE = CANCELLED**1.5


class Significance(NamedTuple):
    """The test of r in some cells, and the factor k on the variance of Fisher's z."""

    pvalue: Floats
    df: Floats
    variance_factor: Floats


class PredictorCorrelation(Regression):
    """A regression that gives the partial correlation of y with the design's last column, x."""

    def __init__(self, y: Cells, design: Design, options: FitOptions, schedule: Scheduler) -> None:
        super().__init__(y, design, options, schedule)
        # One over the length of what the base leaves of x. It turns y's loading into the slope.
        self._inverse_x_length = np.zeros(y.n_cells)

    def error_model(self) -> Classical:
        """Keep of the serial test only what r's interval needs."""
        if self.options.errors == "serial":
            return _SerialWithPersistence(self.design, self.solutions, None)
        return super().error_model()

    def solve(self, batch: Batch, factor: Factor, prepared: Any) -> None:
        """Solve one batch, and keep the length of x."""
        super().solve(batch, factor, prepared)
        self._inverse_x_length[batch.cells] = factor.estimator[:, -1, -1]

    def fill(self, results: dict[str, AnyArray]) -> None:
        """Solve every cell, and fill in `results`, which are `blank_statistics` of (cell,)."""
        self.run()

        def finish_span(span: slice) -> None:
            with np.errstate(all="ignore"):
                for name, values in self._statistics(span).items():
                    results[name][span] = values

        self.schedule(finish_span, spans(self.y.n_cells, _FINISH_CELLS))
        results["status"] |= partial_records(self.status, self.coverage, self.design)

    def significance(self, span: slice, r: Floats, slope: dict[str, Floats]) -> Significance:
        """Test the `r` of some cells. `slope` holds the statistics of x's coefficient there."""
        rss = self.solutions.rss[span]
        loading_variance = np.square(slope["stderr"] / self._inverse_x_length[span])
        # Under classical errors that variance is RSS over its df, and the factor is one.
        variance_factor = loading_variance * self.residual_df(span) / rss
        if self.options.errors == "serial":
            persistence = self.errors.state["persistence"][span]
            variance_factor = z_variance_factor(r, variance_factor, persistence)
        return Significance(slope["pvalue"], slope["df"], variance_factor)

    def _statistics(self, span: slice) -> dict[str, AnyArray]:
        self.flag(span)
        last_term = self.tests(span, slice(-1, None))
        slope = {name: values[0] for name, values in last_term.items()}
        r = self._partial_correlation(span, slope["coef"])
        pvalue, df, variance_factor = self.significance(span, r, slope)
        if self.design.ranked:
            variance_factor *= _RANK_VARIANCE
        return {
            "r": r,
            "pvalue": pvalue,
            "z_stderr": np.sqrt(variance_factor / (self.residual_df(span) - 1)),
            "df": df,
            "nobs": self.coverage.count[span],
            "status": self.status[span],
        }

    def _partial_correlation(self, span: slice, coef: Floats) -> Floats:
        """Give r: y's loading on x, over the length of what the base leaves of y."""
        rss = self.solutions.rss[span]
        explained = self.solutions.explained[span]
        loading = coef / self._inverse_x_length[span]
        only_rounding = (rss == 0) & (loading**2 <= _ROUNDING_SHARE * explained)
        loading[only_rounding | (explained + rss == 0)] = np.nan
        return np.asarray(loading / np.sqrt(loading**2 + rss))


class _SerialWithPersistence(Serial):
    """The serial test, keeping the persistence of the residuals and of x in place of the power."""

    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {"persistence": ()}

    def keep(self, batch: Batch, spectrum: Spectrum, power: Power) -> None:
        self.state["persistence"][batch.cells] = spectrum.joint_persistence(power)
