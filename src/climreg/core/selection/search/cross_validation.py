"""PRESS and the cross-validated error of a subset, from its fit on all rows.

Let Q be an orthonormal basis of the model and e its residuals, both at the rows of one fold. The
errors of a fit without that fold are e + Q shift, where (I - Q'Q) shift = Q'e.
"""

import math

import numpy as np

from climreg.core.arrays import Floats
from climreg.core.compile import allocating_subroutine, helper
from climreg.core.selection.search.cholesky import Subset, back_substitute
from climreg.core.selection.search.problem import Problem

# Below this pivot of I - Q'Q, the other folds do not determine the model.
_LEAST_PIVOT = 1e-10


@allocating_subroutine
def held_out_error(problem: Problem, subset: Subset, size: int) -> float:
    """Sum the squared errors of each fold, as the first `size` members predict it from the rest.

    The sum is infinite if some fold cannot be predicted.
    """
    n_terms = len(problem.basis) + size
    basis = np.empty((n_terms, problem.n_rows))
    residual = problem.series.copy()
    _fit_all_rows(problem, subset, basis, residual)
    workspace = np.empty((n_terms + 1, n_terms))
    lower = workspace[:n_terms]
    shift = workspace[n_terms]
    total = 0.0
    for fold in range(len(problem.fold_edges) - 1):
        first = problem.fold_edges[fold]
        stop = problem.fold_edges[fold + 1]
        if stop - first == 1:
            total += _error_of_row(basis, residual, first)
        elif _factorise_fold(basis, first, stop, lower):
            total += _error_of_fold(basis, residual, first, stop, lower, shift)
        else:
            return math.inf
    return total


@helper
def _fit_all_rows(problem: Problem, subset: Subset, basis: Floats, residual: Floats) -> None:
    """Fill the model's orthonormal `basis` (term, row), and take its fit out of `residual`."""
    n_base = len(problem.basis)
    for term in range(n_base):
        for row in range(problem.n_rows):
            basis[term, row] = problem.basis[term, row]
    for place in range(len(basis) - n_base):
        term = n_base + place
        for row in range(problem.n_rows):
            basis[term, row] = problem.columns[subset.members[place], row]
        for earlier in range(place):
            for row in range(problem.n_rows):
                basis[term, row] -= subset.lower[place, earlier] * basis[n_base + earlier, row]
        for row in range(problem.n_rows):
            basis[term, row] /= subset.lower[place, place]
            residual[row] -= subset.y_loadings[place] * basis[term, row]


@helper
def _error_of_row(basis: Floats, residual: Floats, row: int) -> float:
    """Give the squared error of a fold of one row: (e / (1 - leverage))^2."""
    pivot = 1.0
    for term in range(len(basis)):
        pivot -= basis[term, row] ** 2
    if pivot > _LEAST_PIVOT:
        return float((residual[row] / pivot) ** 2)
    return math.inf


@helper
def _factorise_fold(basis: Floats, first: int, stop: int, lower: Floats) -> bool:
    """Fill `lower` with the Cholesky factor of I - Q'Q. Give False if that is singular."""
    for term in range(len(basis)):
        for other in range(term + 1):
            value = 1.0 if term == other else 0.0
            for row in range(first, stop):
                value -= basis[other, row] * basis[term, row]
            for earlier in range(other):
                value -= lower[term, earlier] * lower[other, earlier]
            if other < term:
                lower[term, other] = value / lower[other, other]
            elif value < _LEAST_PIVOT:
                return False
            else:
                lower[term, term] = math.sqrt(value)
    return True


@helper
def _error_of_fold(
    basis: Floats, residual: Floats, first: int, stop: int, lower: Floats, shift: Floats
) -> float:
    """Turn a factorised fold's residuals into its held-out errors, and sum their squares."""
    for term in range(len(basis)):
        value = 0.0
        for row in range(first, stop):
            value += basis[term, row] * residual[row]
        for earlier in range(term):
            value -= shift[earlier] * lower[term, earlier]
        shift[term] = value / lower[term, term]
    back_substitute(lower, shift, len(basis))
    for term in range(len(basis)):
        for row in range(first, stop):
            residual[row] += shift[term] * basis[term, row]
    total = 0.0
    for row in range(first, stop):
        total += residual[row] ** 2
    return total
