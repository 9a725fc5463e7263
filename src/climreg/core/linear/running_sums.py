"""Classical running trends from cumulative sums, at a cost that the window's length leaves alone.

This serves whole records at even steps. `running.py` fits all else, window by window.
"""

from typing import NamedTuple, Self

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers, Scheduler, spans
from climreg.core.cells import Cells
from climreg.core.compile import kernel
from climreg.core.design import Design
from climreg.core.linear.regression import FitOptions
from climreg.core.status import Status, flag_where
from climreg.core.student import row_pvalues

# A window's RSS is a difference of sums. Below this share of the record's sum of squares it has
# lost too many digits, and below that of the values' own squares the fit may be exact.
_LEAST_OF_VARIATION = 1e-7
_LEAST_OF_MAGNITUDE = 1e-13
_EVEN_STEPS = 1e-9
# The values, and the windows, that a batch of cells has in all.
_BATCH_VALUES = 65_000
_LEAST_BATCH_CELLS = 64


class SummedWindows(NamedTuple):
    """Windows of whole cycles. A cycle has a row for each level, or is one row.

    Attributes
    ----------
    first, stop : (window,)
        A window's first row, and the one after its last.
    n_levels
        The rows in a cycle, each of which has a mean of its own.
    cycle_time
        By how much the trend's column rises in a cycle.
    """

    first: Integers
    stop: Integers
    n_levels: int
    cycle_time: float

    @classmethod
    def of(
        cls, design: Design, first: Integers, stop: Integers, options: FitOptions
    ) -> Self | None:
        """Describe windows of rows, if the model is a plain trend that sums can give."""
        n_levels = max(1, design.n_levels)
        is_trend = design.intercept and design.timed == (design.n_cycle, design.n_base)
        is_plain = (
            options.errors == "classical"
            and options.min_count is None
            and len(design.columns) == design.n_levels + 2
            and not np.ptp(design.root_weights)
        )
        if not (is_trend and is_plain) or (stop - first).min() < n_levels + 2:
            return None
        origin = first.min()
        rows = slice(origin, stop.max())
        times = design.columns[-1, rows]
        cycle_times = times[n_levels:] - times[:-n_levels]
        levels = design.columns[: design.n_levels, rows]
        is_even = (
            np.ptp(cycle_times) <= _EVEN_STEPS * cycle_times[0]
            and np.array_equal(levels[:, n_levels:], levels[:, :-n_levels])
            and not ((first - origin) % n_levels).any()
            and not ((stop - origin) % n_levels).any()
        )
        if not is_even:
            return None
        return cls(first, stop, n_levels, float(cycle_times.mean()))

    def fill(
        self,
        y: Cells,
        is_whole: Booleans,
        places: Integers,
        results: dict[str, AnyArray],
        schedule: Scheduler,
    ) -> Booleans:
        """Write the windows at `places` of the results, and tell which cells are done.

        Those are the cells that are whole, unless rounding is in doubt. The others are left blank.
        """
        origin = self.first.min()
        y = y.at_rows(np.arange(origin, self.stop.max()))
        first = (self.first - origin) // self.n_levels
        stop = (self.stop - origin) // self.n_levels
        count = (self.stop - self.first).astype(np.int32)
        df = (count - self.n_levels - 1).astype(np.float64)
        n_for_each_df = y.n_cells * len(df) // len(np.unique(df))
        rows: Integers | slice = slice(None) if len(places) == len(results["nobs"]) else places
        is_done = is_whole.copy()

        def fill_span(span: slice) -> None:
            series = np.ascontiguousarray(y.gather(span).T)
            coef, stderr = np.empty((2, len(first), series.shape[1]))
            is_sound = is_done[span]
            _slopes(series, first, stop, self.n_levels, self.cycle_time, is_sound, coef, stderr)
            with np.errstate(all="ignore"):
                tvalue = coef / stderr
            results["pvalue"][0, rows, span] = row_pvalues(tvalue, df, n_for_each_df)
            results["coef"][0, rows, span] = coef
            results["stderr"][0, rows, span] = stderr
            results["tvalue"][0, rows, span] = tvalue
            results["df"][0, rows, span] = df[:, None] + np.where(is_sound, 0, np.nan)
            results["nobs"][rows, span] = count[:, None] * is_sound
            results["status"][rows, span] = flag_where(~is_sound, Status.EMPTY)

        batch_cells = max(_LEAST_BATCH_CELLS, _BATCH_VALUES // max(y.n_rows // 4, len(first)))
        schedule(fill_span, spans(y.n_cells, batch_cells))
        return is_done


@kernel("(f8[:, ::1], i8[::1], i8[::1], i8, f8, b1[::1], f8[:, ::1], f8[:, ::1])", group="running")
def _slopes(
    series: Floats,
    first: Integers,
    stop: Integers,
    n_levels: int,
    cycle_time: float,
    is_sound: Booleans,
    coef: Floats,
    stderr: Floats,
) -> None:
    """Fill `coef` and `stderr` (window, cell) from `series` (row, cell), which is overwritten.

    `is_sound` (cell,) is cleared where rounding is in doubt. A cell without it gets NaN.
    """
    n_cells = series.shape[1]
    n_cycles = len(series) // n_levels
    # Each level's first value is taken off. The series then become their own cumulative sums, in
    # which the first cycle counts for nothing.
    origins = series[:n_levels].copy()
    series[:n_levels] = 0
    timed_sums = np.zeros((n_cycles + 1, n_cells))
    squares = np.zeros((n_cycles + 1, n_cells))
    for cycle in range(1, n_cycles):
        for cell in range(n_cells):
            timed_sums[cycle + 1, cell] = timed_sums[cycle, cell]
            squares[cycle + 1, cell] = squares[cycle, cell]
        for level in range(n_levels):
            row = cycle * n_levels + level
            for cell in range(n_cells):
                value = series[row, cell] - origins[level, cell]
                series[row, cell] = series[row - n_levels, cell] + value
                timed_sums[cycle + 1, cell] += cycle * value
                squares[cycle + 1, cell] += value * value
    least_rss = _LEAST_OF_VARIATION * squares[-1]
    least_rss += _LEAST_OF_MAGNITUDE * n_cycles * (origins**2).sum(axis=0)

    totals = np.empty(n_cells)
    level_squares = np.empty(n_cells)
    margins = np.full(n_cells, np.inf)
    for window in range(len(first)):
        start = first[window]
        end = stop[window]
        length = end - start
        totals[:] = 0
        level_squares[:] = 0
        for level in range(n_levels):
            before = max(start - 1, 0) * n_levels + level
            last = (end - 1) * n_levels + level
            for cell in range(n_cells):
                total = series[last, cell] - series[before, cell]
                totals[cell] += total
                level_squares[cell] += total * total
        middle = (start + end - 1) / 2
        inverse_length = 1 / length
        inverse_spread = 12 / (n_levels * length * (length * length - 1.0))
        to_slope = inverse_spread / cycle_time
        to_variance = to_slope / cycle_time / (n_levels * length - n_levels - 1)
        for cell in range(n_cells):
            product = timed_sums[end, cell] - timed_sums[start, cell] - middle * totals[cell]
            rss = squares[end, cell] - squares[start, cell]
            rss -= level_squares[cell] * inverse_length + product * product * inverse_spread
            coef[window, cell] = product * to_slope
            stderr[window, cell] = np.sqrt(rss * to_variance)
            margins[cell] = min(margins[cell], rss)
    for cell in range(n_cells):
        is_sound[cell] &= margins[cell] > least_rss[cell]
        if not is_sound[cell]:
            coef[:, cell] = np.nan
            stderr[:, cell] = np.nan
