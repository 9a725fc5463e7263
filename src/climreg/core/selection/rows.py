"""A lasso's gradients from the columns themselves, where those far outnumber the rows.

The residuals are a straight line in the penalty, so one pass over the columns gives the line of
every gradient. It runs in single precision, which halves what is read. Any gradient that its
rounding leaves in doubt is then worked out in double precision.
"""

import math
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers, aligned_empty
from climreg.core.compile import helper, subroutine

SINGLE_ROUNDING = 2.0**-24
# A pass takes so many rows at once. Columns are padded to whole vector registers.
_ROWS_AT_ONCE = 4
_COLUMN_MULTIPLE = 32

# The two rows of a line, whose value is level + penalty * slope.
_LEVEL = 0
_SLOPE = 1
# The slots of `Rows.scales`: the lengths of the residuals' level and slope, and the unit of the
# gradients' level, which keeps it within the range of single precision.
_UNIT = 2
N_SCALES = 3


class Rows(NamedTuple):
    """Columns of unit length, and the lines that `estimate_gradients` last found.

    Attributes
    ----------
    columns : (column, row)
    single_rows : (padded row, padded column)
        The same in single precision, with zeros in the padding.
    residuals : (2, padded row)
    gradients : (2, padded column)
    scales : (slot,)
    """

    columns: Floats
    single_rows: AnyArray
    residuals: Floats
    gradients: AnyArray
    scales: Floats


def single_rows(columns: Floats) -> AnyArray:
    """Give the `single_rows` of each design's `columns` (design, column, row)."""
    n_designs, n_columns, n_rows = columns.shape
    height = _ROWS_AT_ONCE * math.ceil(n_rows / _ROWS_AT_ONCE)
    width = _COLUMN_MULTIPLE * math.ceil(n_columns / _COLUMN_MULTIPLE)
    padded = aligned_empty(n_designs, height, width // 2).view(np.float32)
    padded[...] = 0
    padded[:, :n_rows, :n_columns] = columns.swapaxes(1, 2)
    return padded


@subroutine
def fit_lines(
    columns: Floats, series: Floats, members: Integers, coef_lines: Floats, residuals: Floats
) -> None:
    """Fill the lines of the `residuals` (2, row) of `series`, from those of its coefficients.

    The coefficients of the `members` are `coef_lines[0] - penalty * coef_lines[1]`.
    """
    levels = residuals[_LEVEL]
    slopes = residuals[_SLOPE]
    for row in range(len(series)):
        levels[row] = series[row]
        slopes[row] = 0.0
    for place in range(len(members)):
        column = columns[members[place]]
        level = coef_lines[_LEVEL, place]
        slope = coef_lines[_SLOPE, place]
        for row in range(len(series)):
            levels[row] -= level * column[row]
            slopes[row] += slope * column[row]


@subroutine
def products_with(columns: Floats, column: int, others: Integers, products: Floats) -> None:
    """Fill the first places of `products` with those of one column with some `others`."""
    values = columns[column]
    for place in range(len(others)):
        other = columns[others[place]]
        total = 0.0
        for row in range(len(values)):
            total += values[row] * other[row]
        products[place] = total


@subroutine
def estimate_gradients(rows: Rows, series: Floats, members: Integers, coef_lines: Floats) -> None:
    """Find the lines of the residuals and the gradients. A member's is zero, so it enters once."""
    _, single, residuals, gradients, scales = rows
    fit_lines(rows.columns, series, members, coef_lines, residuals)
    level_square = 0.0
    slope_square = 0.0
    y_square = 0.0
    for row in range(len(series)):
        level_square += residuals[_LEVEL, row] ** 2
        slope_square += residuals[_SLOPE, row] ** 2
        y_square += series[row] ** 2
    scales[_LEVEL] = math.sqrt(level_square)
    scales[_SLOPE] = math.sqrt(slope_square)
    scales[_UNIT] = math.sqrt(y_square) if y_square else 1.0

    per_unit = 1 / scales[_UNIT]
    levels = gradients[_LEVEL]
    slopes = gradients[_SLOPE]
    for column in range(len(levels)):
        levels[column] = 0
        slopes[column] = 0
    for row in range(0, len(single), _ROWS_AT_ONCE):
        level_a, level_b, level_c, level_d = _four_singles(residuals[_LEVEL], row, per_unit)
        slope_a, slope_b, slope_c, slope_d = _four_singles(residuals[_SLOPE], row, 1.0)
        row_a = single[row]
        row_b = single[row + 1]
        row_c = single[row + 2]
        row_d = single[row + 3]
        for column in range(len(levels)):
            a = row_a[column]
            b = row_b[column]
            c = row_c[column]
            d = row_d[column]
            levels[column] += level_a * a + level_b * b + level_c * c + level_d * d
            slopes[column] += slope_a * a + slope_b * b + slope_c * c + slope_d * d
    for member in members:
        levels[member] = 0
        slopes[member] = 0


@subroutine
def doubtful_columns(rows: Rows, threshold: float) -> tuple[float, int, int]:
    """Find the columns whose gradient may exceed a threshold.

    Gives the least estimate that such a one can have, and the start and the stop of their range.
    """
    _, single, _, gradients, scales = rows
    length = scales[_LEVEL] + threshold * (scales[_SLOPE] + 1)
    rounding = (len(single) + _ROWS_AT_ONCE + 2) * SINGLE_ROUNDING * length
    least = np.float32(max(threshold - rounding, 0.0) / scales[_UNIT])
    rate = np.float32(threshold / scales[_UNIT])
    levels = gradients[_LEVEL]
    slopes = gradients[_SLOPE]
    n_columns = len(levels)
    first = n_columns
    stop = 0
    for column in range(n_columns):
        # With no branch, this loop runs in vector registers.
        is_doubtful = abs(levels[column] + rate * slopes[column]) > least
        first = min(first, column if is_doubtful else n_columns)
        stop = max(stop, column + 1 if is_doubtful else 0)
    return float(least), first, stop


@helper
def gradient_if_above(rows: Rows, column: int, threshold: float, least: float) -> float:
    """Give a column's gradient if its estimate is above `least`, and otherwise zero."""
    rate = threshold / rows.scales[_UNIT]
    if not abs(rows.gradients[_LEVEL, column] + rate * rows.gradients[_SLOPE, column]) > least:
        return 0.0
    gradient = 0.0
    for row in range(rows.columns.shape[1]):
        residual = rows.residuals[_LEVEL, row] + threshold * rows.residuals[_SLOPE, row]
        gradient += rows.columns[column, row] * residual
    return gradient


@helper
def _four_singles(values: Floats, start: int, scale: float) -> tuple[np.float32, ...]:
    return (
        np.float32(values[start] * scale),
        np.float32(values[start + 1] * scale),
        np.float32(values[start + 2] * scale),
        np.float32(values[start + 3] * scale),
    )
