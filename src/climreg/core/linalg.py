"""Stacks of small matrices, some of whose coordinates are unused."""

import numpy as np

from climreg.core.arrays import Booleans, Floats
from climreg.core.compile import kernel


def inverse_on(matrices: Floats, used: Booleans) -> Floats:
    """Invert covariances on their `used` coordinates, with zero elsewhere; NaN if singular."""
    inverse = np.ascontiguousarray(matrices + diagonal(~used))
    _invert(inverse.reshape(-1, *inverse.shape[-2:]))
    return inverse - diagonal(~used)


def weighted_square_traces(left: Floats, right: Floats, weights: Floats) -> Floats:
    """Sum w tr((L R)^2) over models, for L (design, cell, q, q) and R (design, model, q, q)."""
    sums = np.empty(weights.shape[:2])
    _square_traces(left, right, weights, sums)
    return sums


def diagonal(values: Booleans) -> Floats:
    """Give matrices with a one on the diagonal wherever `values` is true."""
    return np.asarray(values[..., None] * np.eye(values.shape[-1]))


def nonzero(vectors: Floats) -> Booleans:
    """Tell which vectors, along the last axis, are in use."""
    return np.asarray(vectors.any(axis=-1))


@kernel("(f8[:, :, ::1],)", family="inference")
def _invert(matrices: Floats) -> None:
    """Sweep each in place. LAPACK would spend far longer on the call than on so small a matrix."""
    size = matrices.shape[1]
    for matrix in matrices:
        for pivot in range(size):
            scale = 1 / matrix[pivot, pivot] if matrix[pivot, pivot] > 0 else np.nan
            matrix[pivot, pivot] = 1.0
            for column in range(size):
                matrix[pivot, column] *= scale
            for row in range(size):
                if row != pivot:
                    share, matrix[row, pivot] = matrix[row, pivot], 0.0
                    for column in range(size):
                        matrix[row, column] -= share * matrix[pivot, column]


@kernel("(f8[:, :, :, ::1], f8[:, :, :, ::1], f8[:, :, ::1], f8[:, ::1])", family="inference")
def _square_traces(left: Floats, right: Floats, weights: Floats, sums: Floats) -> None:
    """Models lie along the inner loops, which are then long whatever q is."""
    n_models, size = right.shape[1:3]
    turned, product = np.empty((size, size, n_models)), np.empty((2, n_models))
    for design in range(len(left)):
        for model in range(n_models):
            for row in range(size):
                for column in range(size):
                    turned[column, row, model] = right[design, model, row, column]
        for cell in range(left.shape[1]):
            own, total = left[design, cell], 0.0
            for row in range(size):
                for column in range(row + 1):
                    for model in range(n_models):
                        product[0, model] = product[1, model] = 0.0
                    for inner in range(size):
                        across, down = own[row, inner], own[column, inner]
                        for model in range(n_models):
                            product[0, model] += across * turned[column, inner, model]
                            product[1, model] += down * turned[row, inner, model]
                    twice = 1.0 if row == column else 2.0
                    for model in range(n_models):
                        total += (
                            twice
                            * weights[design, cell, model]
                            * product[0, model]
                            * product[1, model]
                        )
            sums[design, cell] = total
