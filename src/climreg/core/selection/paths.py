"""Lasso and elastic-net paths on a Gram matrix G = X'X / n and covariances c = X'y / n.

A path is followed exactly by an `ActiveSet`. If that has no places for members, as for an elastic
net of many columns, coordinate descent is used. See "Selection" in docs/methods.md.
"""

import math

from numba import float64, int64

from climreg.core.arrays import Floats
from climreg.core.compile import allocating_subroutine, kernel, named_tuple_type
from climreg.core.selection.active_set import ActiveSet, follow_active_set

# The optimality conditions hold to this share of the largest covariance.
TOLERANCE = 1e-10
_MOST_SWEEPS = 100_000

_VECTOR = float64[::1]
_MATRIX = float64[:, ::1]
_MATRICES = float64[:, :, ::1]
_ACTIVE_SET = named_tuple_type(
    ActiveSet, size=int64[::1], members=int64[::1], signs=_VECTOR, lower=_MATRIX, coef=_VECTOR
)


@kernel((_MATRICES, _MATRIX, _MATRIX, float64, _ACTIVE_SET, _MATRICES), group="lasso")
def trace_paths(
    grams: Floats,
    covs: Floats,
    penalties: Floats,
    l1_ratio: float,
    active: ActiveSet,
    paths: Floats,
) -> None:
    """Fill `paths` (cell, step, column), for `covs` (cell, column) and `penalties` (cell, step).

    `grams` holds one matrix for each cell, or one for all. `active` is emptied for each cell.
    """
    for cell in range(len(covs)):
        gram = grams[min(cell, len(grams) - 1)]
        largest_cov = 0.0
        active.size[0] = 0
        for column in range(covs.shape[1]):
            active.coef[column] = 0.0
            largest_cov = max(largest_cov, abs(covs[cell, column]))
        tolerance = TOLERANCE * largest_cov
        _follow(gram, covs[cell], penalties[cell], l1_ratio, tolerance, active, paths[cell])


@kernel((_MATRIX, _VECTOR, _VECTOR, float64, float64, _ACTIVE_SET, _MATRIX), group="lasso")
def resume_path(
    gram: Floats,
    cov: Floats,
    penalties: Floats,
    l1_ratio: float,
    tolerance: float,
    active: ActiveSet,
    path: Floats,
) -> None:
    """Go on from `active`, over the first `len(cov)` columns, and fill `path` (step, column)."""
    _follow(gram, cov, penalties, l1_ratio, tolerance, active, path)


@allocating_subroutine
def _follow(
    gram: Floats,
    cov: Floats,
    penalties: Floats,
    l1_ratio: float,
    tolerance: float,
    active: ActiveSet,
    path: Floats,
) -> None:
    if len(active.members):
        follow_active_set(gram, cov, penalties, l1_ratio, tolerance, active, path)
    else:
        _descend(gram, cov, penalties, l1_ratio, tolerance, active.coef, path)


@allocating_subroutine
def _descend(
    gram: Floats,
    cov: Floats,
    penalties: Floats,
    l1_ratio: float,
    tolerance: float,
    coef: Floats,
    path: Floats,
) -> None:
    """Go on from `coef` by coordinate descent, until a sweep moves it by `tolerance` or less."""
    n_columns = len(cov)
    gradient = cov.copy()
    for column in range(n_columns):
        if coef[column]:
            for other in range(n_columns):
                gradient[other] -= coef[column] * gram[column, other]
    for step in range(len(penalties)):
        threshold = penalties[step] * l1_ratio
        ridge = penalties[step] * (1 - l1_ratio)
        for _ in range(_MOST_SWEEPS):
            moved = 0.0
            for column in range(n_columns):
                partial_cov = gradient[column] + gram[column, column] * coef[column]
                shrunk_cov = math.copysign(max(abs(partial_cov) - threshold, 0.0), partial_cov)
                new_coef = shrunk_cov / (gram[column, column] + ridge)
                change = new_coef - coef[column]
                if change:
                    coef[column] = new_coef
                    moved += abs(change)
                    for other in range(n_columns):
                        gradient[other] -= change * gram[column, other]
            if moved <= tolerance:
                break
        for column in range(n_columns):
            path[step, column] = coef[column]
