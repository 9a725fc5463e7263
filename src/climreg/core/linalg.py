"""Stacks of small matrices, some of whose coordinates are unused."""

import numpy as np

from climreg.core.arrays import Booleans, Floats
from climreg.core.compile import kernel


def inverse_on(matrices: Floats, used: Booleans) -> Floats:
    """Invert covariances (..., q, q) on their `used` coordinates (..., q).

    The inverse is zero on the other coordinates, and NaN where a matrix is singular.
    """
    filler = diagonal(~used)
    inverse = np.ascontiguousarray(matrices + filler)
    _invert(inverse.reshape(-1, *inverse.shape[-2:]))
    return inverse - filler


def weighted_square_traces(left: Floats, right: Floats, weights: Floats) -> Floats:
    """Sum w tr((L R)^2) over the models, and give the sums as (design, cell).

    Parameters
    ----------
    left : (design, cell, q, q)
        L.
    right : (design, model, q, q)
        R.
    weights : (design, cell, model)
        w.
    """
    sums = np.empty(weights.shape[:2])
    _square_traces(left, right, weights, sums)
    return sums


def diagonal(values: Booleans) -> Floats:
    """Give matrices (..., q, q) with a one on the diagonal wherever `values` (..., q) is true."""
    return np.asarray(values[..., None] * np.eye(values.shape[-1]))


def nonzero(vectors: Floats) -> Booleans:
    """Tell which vectors, along the last axis, are in use."""
    return np.asarray(vectors.any(axis=-1))


def squared_lengths(vectors: Floats) -> Floats:
    """Sum the squares along the last axis. Where that is short, NumPy's own sums are far slower."""
    return np.asarray(np.square(vectors) @ np.ones(vectors.shape[-1]))


def quadratic_form(matrices: Floats, vectors: Floats) -> Floats:
    """Give v'Mv for stacks of matrices M (..., q, q) and of vectors v (..., q)."""
    return np.asarray(np.vecdot(vectors, (matrices @ vectors[..., None])[..., 0]))


@kernel("(f8[:, :, ::1],)", group="inference")
def _invert(matrices: Floats) -> None:
    """Invert positive definite matrices in place, by Gauss-Jordan elimination.

    LAPACK would spend far longer on each call than on so small a matrix.
    """
    size = matrices.shape[1]
    for matrix in matrices:
        for pivot in range(size):
            scale = 1 / matrix[pivot, pivot] if matrix[pivot, pivot] > 0 else np.nan
            matrix[pivot, pivot] = 1.0
            for column in range(size):
                matrix[pivot, column] *= scale
            for row in range(size):
                if row != pivot:
                    multiple = matrix[row, pivot]
                    matrix[row, pivot] = 0.0
                    for column in range(size):
                        matrix[row, column] -= multiple * matrix[pivot, column]


@kernel("(f8[:, :, :, ::1], f8[:, :, :, ::1], f8[:, :, ::1], f8[:, ::1])", group="inference")
def _square_traces(left: Floats, right: Floats, weights: Floats, sums: Floats) -> None:
    """Do the work of `weighted_square_traces`.

    With P = L R, the trace of P^2 is the sum of each entry P[i, j] times its mirror P[j, i].
    Models lie along the inner loops, which are then long whatever q is.
    """
    n_models, size = right.shape[1:3]
    right_by_column = np.empty((size, size, n_models))
    entry = np.empty(n_models)
    mirror = np.empty(n_models)
    for design in range(len(left)):
        for model in range(n_models):
            for row in range(size):
                for column in range(size):
                    right_by_column[column, row, model] = right[design, model, row, column]
        for cell in range(left.shape[1]):
            total = 0.0
            for row in range(size):
                for column in range(row + 1):
                    for model in range(n_models):
                        entry[model] = mirror[model] = 0.0
                    for inner in range(size):
                        for_entry = left[design, cell, row, inner]
                        for_mirror = left[design, cell, column, inner]
                        for model in range(n_models):
                            entry[model] += for_entry * right_by_column[column, inner, model]
                            mirror[model] += for_mirror * right_by_column[row, inner, model]
                    # A pair off the diagonal is visited once, and occurs twice in the trace.
                    n_occurrences = 1.0 if row == column else 2.0
                    for model in range(n_models):
                        weight = n_occurrences * weights[design, cell, model]
                        total += weight * entry[model] * mirror[model]
            sums[design, cell] = total
