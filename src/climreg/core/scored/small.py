"""Cholesky's method for the small matrices inside one cell's iterations."""

import numpy as np

from climreg.core.arrays import Floats
from climreg.core.compile import subroutine

# A pivot below this share of its diagonal element is lost in rounding.
_LEAST_PIVOT = 1e-14


@subroutine
def factorise(matrix: Floats, damping: float, factor: Floats) -> bool:
    """Fill the lower `factor` of a matrix, of which the lower triangle is read.

    Each diagonal element is first raised by `damping` times its size. Gives False unless the matrix
    is then positive definite.
    """
    for row in range(len(matrix)):
        for column in range(row + 1):
            total = matrix[row, column]
            if column == row:
                total += damping * abs(total)
            for earlier in range(column):
                total -= factor[row, earlier] * factor[column, earlier]
            if column < row:
                factor[row, column] = total / factor[column, column]
            elif total > _LEAST_PIVOT * abs(matrix[row, row]):
                factor[row, row] = np.sqrt(total)
            else:
                return False
    return True


@subroutine
def solve(factor: Floats, right: Floats, solution: Floats) -> float:
    """Fill in the `solution` for a `right` side, and give their product."""
    product = 0.0
    for row in range(len(right)):
        total = right[row]
        for earlier in range(row):
            total -= factor[row, earlier] * solution[earlier]
        solution[row] = total / factor[row, row]
        product += solution[row] ** 2
    for row in range(len(right) - 1, -1, -1):
        total = solution[row]
        for later in range(row + 1, len(right)):
            total -= factor[later, row] * solution[later]
        solution[row] = total / factor[row, row]
    return float(product)


@subroutine
def invert(factor: Floats, inverse: Floats) -> None:
    """Fill in the `inverse` of the matrix that was factorised."""
    for row in range(len(factor)):
        for column in range(len(factor)):
            inverse[row, column] = row == column
        solve(factor, inverse[row], inverse[row])


@subroutine
def combine(vectors: Floats, weights: Floats, count: int, total: Floats) -> None:
    """Fill the first `count` of `total` (row,) with `weights` times `vectors` (vector, row)."""
    for row in range(count):
        total[row] = 0.0
    for vector in range(len(vectors)):
        weight = weights[vector]
        for row in range(count):
            total[row] += weight * vectors[vector, row]


@subroutine
def dot(first: Floats, second: Floats, count: int) -> float:
    """Give the product of the first `count` elements of two vectors."""
    total = 0.0
    for row in range(count):
        total += first[row] * second[row]
    return total
