"""The times of several bends in one series, by least squares."""

import math

import numpy as np

from climreg.core.arrays import Floats, Integers, in_turn
from climreg.core.cells import Cells
from climreg.core.coverage import Batch
from climreg.core.design import Design
from climreg.core.least_squares import Factor
from climreg.core.searched.breaks import candidate_rows, least_side
from climreg.core.searched.candidates import break_column
from climreg.core.searched.combinations import Ranges, best_combinations
from climreg.core.searched.remainder import left_of, sweep_residuals
from climreg.core.sweep import Workspace

MOST_BENDS = 3
# Every combination of so many times is tried. A record with more is searched on an even sample of
# them, and then at all that lie around the best.
_MOST_COMBINED = 300


def best_bends(y: Cells, design: Design, times: Floats) -> list[Floats]:
    """Give the times of the best bend, of the best two, and so on while the record has room.

    `y` is one series, `design` has no bend, and `times` (row,) are those of its rows.
    """
    found: list[Floats] = []

    def visit(batch: Batch, factor: Factor, residuals: Floats) -> None:
        count = int(batch.counts[0])
        own_times = times[batch.rows[0]]
        side = least_side(count)
        rows = candidate_rows(count)

        def best_among(tried: Integers, n_bends: int) -> Integers:
            (columns,) = left_of(
                break_column("bend", own_times, own_times[tried, None])[None], factor
            )
            ranges = Ranges(np.full(n_bends, len(tried)), np.searchsorted(tried, tried + side))
            (best,) = best_combinations(
                (columns @ columns.T)[None], residuals[0] @ columns.T, ranges
            )
            return np.asarray(tried[best])

        if not len(rows):
            return
        sample = rows[:: math.ceil(len(rows) / _MOST_COMBINED)]
        for n_bends in range(1, MOST_BENDS + 1):
            if len(sample) < n_bends or np.ptp(sample) < n_bends * side:
                break
            best = best_among(sample, n_bends)
            if len(sample) < len(rows):
                reach = 2 * (sample[1] - sample[0])
                best = best_among(rows[np.abs(rows - best[:, None]).min(axis=0) <= reach], n_bends)
            found.append(own_times[best])

    sweep_residuals(y, design, lambda factor: factor, visit, Workspace(), in_turn)
    return found
