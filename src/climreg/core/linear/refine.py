"""Iterative refinement of ill-conditioned fits, with residuals in doubled precision.

A backward-stable solution still loses digits as the square of the condition number where the
residuals are large. Each step here computes X'W(y - Xb) with twice the digits of a double, by
error-free sums and products, and corrects b by (X'WX)^-1 times that.
"""

import numpy as np

from climreg.core.arrays import Floats
from climreg.core.cells import Cells
from climreg.core.compile import exact_helper, kernel
from climreg.core.coverage import Batch
from climreg.core.design import Design
from climreg.core.least_squares import Factor

# About a variance inflation of 1,000. Below it, refinement would gain no digit that matters.
_ILL_CONDITIONED = 30.0
_STEPS = 2
_SPLITTER = 2.0**27 + 1


def refine(y: Cells, design: Design, batch: Batch, factor: Factor, coef: Floats) -> None:
    """Improve `coef` (column, cell) in those of the batch's cells that are ill-conditioned."""
    if factor.condition.max() <= _ILL_CONDITIONED:
        return
    columns = design.columns.take(batch.rows, axis=1).swapaxes(0, 1)
    columns = np.array(np.broadcast_to(columns, factor.basis.shape), order="C")
    for column, field in design.fields.items():
        columns[:, column] = batch.take(field)
    series, weights = batch.take(y), factor.root_weights**2
    better = np.ascontiguousarray(coef[:, batch.cells].T)
    gradient = np.empty_like(better)
    for _ in range(_STEPS):
        _gradient(series, columns, weights, better, gradient)
        better += (gradient[:, None] @ factor.estimator @ factor.estimator.swapaxes(1, 2))[:, 0]
    wanted = (factor.condition > _ILL_CONDITIONED) & np.isfinite(better).all(axis=1)
    coef[:, batch.cells[wanted]] = better[wanted].T


@exact_helper
def _add_product(high: float, low: float, a: float, b: float) -> tuple[float, float]:
    """Add a b to the number high + low, losing only what lies beyond twice a double's digits."""
    a_high, b_high = _SPLITTER * a - (_SPLITTER * a - a), _SPLITTER * b - (_SPLITTER * b - b)
    a_low, b_low, product = a - a_high, b - b_high, a * b
    lost = a_low * b_low - (((product - a_high * b_high) - a_low * b_high) - a_high * b_low)
    total = high + product
    carried = total - high
    return total, low + (((high - (total - carried)) + (product - carried)) + lost)


@kernel("(f8[:, ::1], f8[:, :, ::1], f8[:, ::1], f8[:, ::1], f8[:, ::1])", exact=True)
def _gradient(
    series: Floats, columns: Floats, weights: Floats, coef: Floats, gradient: Floats
) -> None:
    n_rows = series.shape[1]
    high, low = np.empty(n_rows), np.empty(n_rows)
    for cell in range(len(series)):
        design, pattern = min(cell, len(columns) - 1), min(cell, len(weights) - 1)
        for row in range(n_rows):
            high[row], low[row] = series[cell, row], 0.0
        for column in range(coef.shape[1]):
            for row in range(n_rows):
                high[row], low[row] = _add_product(
                    high[row], low[row], -coef[cell, column], columns[design, column, row]
                )
        for column in range(coef.shape[1]):
            total, rest = 0.0, 0.0
            for row in range(n_rows):
                weighted = weights[pattern, row] * columns[design, column, row]
                total, rest = _add_product(total, rest + weighted * low[row], weighted, high[row])
            gradient[cell, column] = total + rest
