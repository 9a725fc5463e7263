"""Iterative refinement of ill-conditioned fits, with residuals in doubled precision.

A backward-stable solution still loses digits as the square of the condition number where the
residuals are large. Each step here computes the gradient X'W(y - Xb) with twice the digits of a
double, by error-free sums and products, and corrects b by (X'WX)^-1 times that. See
"Least squares" in docs/methods.md.
"""

import numpy as np

from climreg.core.arrays import Floats
from climreg.core.cells import Cells
from climreg.core.compile import exact_helper, kernel
from climreg.core.coverage import Batch
from climreg.core.design import Design
from climreg.core.least_squares import Factor

# This is about a variance inflation of 1,000. Below it, refinement gains no digit that matters.
_ILL_CONDITIONED = 30.0
_N_STEPS = 2
# Veltkamp's factor, which cuts a double into halves whose products are exact.
_SPLITTER = 2.0**27 + 1


def refine(y: Cells, design: Design, batch: Batch, factor: Factor, coef: Floats) -> None:
    """Improve `coef` (column, cell) in those of the batch's cells that are ill-conditioned."""
    if factor.condition.max() <= _ILL_CONDITIONED:
        return
    shared_columns = design.columns.take(batch.rows, axis=1).swapaxes(0, 1)
    columns = np.array(np.broadcast_to(shared_columns, factor.basis.shape), order="C")
    for column, field in design.fields.items():
        columns[:, column] = batch.take(field)
    series = batch.take(y)
    weights = factor.root_weights**2
    refined = np.ascontiguousarray(coef[:, batch.cells].T)
    gradient = np.empty_like(refined)
    for _ in range(_N_STEPS):
        _gradient(series, columns, weights, refined, gradient)
        refined += (gradient[:, None] @ factor.estimator @ factor.estimator.swapaxes(1, 2))[:, 0]
    improved = (factor.condition > _ILL_CONDITIONED) & np.isfinite(refined).all(axis=1)
    coef[:, batch.cells[improved]] = refined[improved].T


@exact_helper
def _halves(value: float) -> tuple[float, float]:
    """Split a double into its leading bits and the rest."""
    scaled = _SPLITTER * value
    high = scaled - (scaled - value)
    return high, value - high


@exact_helper
def _add_product(high: float, low: float, a: float, b: float) -> tuple[float, float]:
    """Add a b to the number high + low, losing only what lies beyond twice a double's digits.

    The rounding error of the product is found as Dekker does, and that of the sum as Knuth does.
    """
    a_high, a_low = _halves(a)
    b_high, b_low = _halves(b)
    product = a * b
    lost_in_product = a_low * b_low - (
        ((product - a_high * b_high) - a_low * b_high) - a_high * b_low
    )
    total = high + product
    added = total - high
    lost_in_sum = (high - (total - added)) + (product - added)
    return total, low + (lost_in_sum + lost_in_product)


@kernel("(f8[:, ::1], f8[:, :, ::1], f8[:, ::1], f8[:, ::1], f8[:, ::1])", exact=True)
def _gradient(
    series: Floats, columns: Floats, weights: Floats, coef: Floats, gradient: Floats
) -> None:
    """Fill `gradient` (cell, column) with X'W(y - Xb).

    Parameters
    ----------
    series : (cell, row)
    columns : (design, column, row)
    weights : (pattern, row)
    coef : (cell, column)
    """
    n_rows = series.shape[1]
    # Each residual is held as the sum of a high part and a low one.
    high = np.empty(n_rows)
    low = np.empty(n_rows)
    for cell in range(len(series)):
        design = min(cell, len(columns) - 1)
        pattern = min(cell, len(weights) - 1)
        for row in range(n_rows):
            high[row] = series[cell, row]
            low[row] = 0.0
        for column in range(coef.shape[1]):
            for row in range(n_rows):
                high[row], low[row] = _add_product(
                    high[row], low[row], -coef[cell, column], columns[design, column, row]
                )
        for column in range(coef.shape[1]):
            sum_high = sum_low = 0.0
            for row in range(n_rows):
                weighted = weights[pattern, row] * columns[design, column, row]
                sum_low += weighted * low[row]
                sum_high, sum_low = _add_product(sum_high, sum_low, weighted, high[row])
            gradient[cell, column] = sum_high + sum_low
