"""Lasso and elastic-net paths on a Gram matrix G = X'X / n and covariances c = X'y / n.

A path is followed exactly by an `ActiveSet`. If that has no places for members, as for an elastic
net of many columns, coordinate descent is used. See "Selection" in docs/methods.md.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numba import boolean, float32, float64, int64

from climreg.core.arrays import AnyArray, Floats, Integers
from climreg.core.compile import allocating_subroutine, kernel, named_tuple_type
from climreg.core.selection.active_set import ActiveSet, Lasso, Record, follow_active_set
from climreg.core.selection.rows import N_SCALES, Rows

# The optimality conditions hold to this share of the largest covariance.
TOLERANCE = 1e-10
_MOST_SWEEPS = 100_000

_VECTOR = float64[::1]
_MATRIX = float64[:, ::1]
_MATRICES = float64[:, :, ::1]
_ACTIVE_SET = named_tuple_type(
    ActiveSet,
    size=int64[::1],
    members=int64[::1],
    signs=_VECTOR,
    lower=_MATRIX,
    coef=_VECTOR,
    lines=_MATRIX,
)


class Lassos(NamedTuple):
    """The problems of some cells. The columns' arrays have one design for each cell, or for all.

    Attributes
    ----------
    grams : (design, column, column)
        With no columns, the next three serve instead.
    columns, single_rows
        Those of `Rows`, by design.
    series : (cell, row)
    covs : (cell, column)
    penalties : (cell, step)
    n_steps : (cell,)
        How many of its penalties each cell goes through.
    tolerances : (cell,)
    """

    grams: Floats
    columns: Floats
    single_rows: AnyArray
    series: Floats
    covs: Floats
    penalties: Floats
    n_steps: Integers
    tolerances: Floats
    l1_ratio: float


class Records(NamedTuple):
    """The fields of `Record` by cell or design, and `coef` (cell, column) at the last step."""

    paths: Floats
    errors: Floats
    columns: Floats
    series: Floats
    coef: Floats

    @classmethod
    def of_last_step(cls, n_cells: int, n_columns: int) -> Self:
        """Make records that keep nothing of the steps on the way."""
        return cls(
            paths=np.empty((n_cells, 0, n_columns)),
            errors=np.empty((n_cells, 0)),
            columns=np.empty((1, n_columns, 0)),
            series=np.empty((n_cells, 0)),
            coef=np.empty((n_cells, n_columns)),
        )


_LASSOS = named_tuple_type(
    Lassos,
    grams=_MATRICES,
    columns=_MATRICES,
    single_rows=float32[:, :, ::1],
    series=_MATRIX,
    covs=_MATRIX,
    penalties=_MATRIX,
    n_steps=int64[::1],
    tolerances=_VECTOR,
    l1_ratio=float64,
)
_RECORDS = named_tuple_type(
    Records, paths=_MATRICES, errors=_MATRIX, columns=_MATRICES, series=_MATRIX, coef=_MATRIX
)


def gram_lassos(
    grams: Floats, covs: Floats, penalties: Floats, tolerances: Floats, l1_ratio: float
) -> Lassos:
    """Describe whole paths on Gram matrices."""
    n_cells, n_steps = penalties.shape
    return Lassos(
        grams=grams,
        columns=np.empty((1, 0, 0)),
        single_rows=np.empty((1, 0, 0), np.float32),
        series=np.empty((n_cells, 0)),
        covs=covs,
        penalties=np.ascontiguousarray(penalties),
        n_steps=np.full(n_cells, n_steps),
        tolerances=tolerances,
        l1_ratio=float(l1_ratio),
    )


@kernel((_LASSOS, _ACTIVE_SET, boolean, _RECORDS), group="lasso")
def trace_paths(lassos: Lassos, active: ActiveSet, resumes: bool, records: Records) -> None:
    """Follow each cell's path. Unless it `resumes`, `active` is emptied for each cell.

    Descent fills in the paths and the last coefficients, but no errors.
    """
    n_cells, n_columns = lassos.covs.shape
    _, n_rows, n_padded = lassos.single_rows.shape
    residuals = np.zeros((2, n_rows))
    gradients = np.empty((2, n_padded), np.float32)
    scales = np.empty(N_SCALES)
    misses = np.empty((2, records.series.shape[1]))
    for cell in range(n_cells):
        if not resumes:
            active.size[0] = 0
            for column in range(n_columns):
                active.coef[column] = 0.0
        gram = lassos.grams[min(cell, len(lassos.grams) - 1)]
        cov = lassos.covs[cell]
        penalties = lassos.penalties[cell, : lassos.n_steps[cell]]
        tolerance = lassos.tolerances[cell]
        path = records.paths[cell]
        if len(active.members):
            design = min(cell, len(lassos.columns) - 1)
            rows = Rows(
                lassos.columns[design], lassos.single_rows[design], residuals, gradients, scales
            )
            lasso = Lasso(gram, rows, cov, lassos.series[cell], lassos.l1_ratio, tolerance)
            held_out = records.columns[min(cell, len(records.columns) - 1)]
            record = Record(path, records.errors[cell], held_out, records.series[cell], misses)
            follow_active_set(lasso, penalties, active, record)
        else:
            _descend(gram, cov, penalties, lassos.l1_ratio, tolerance, active.coef, path)
        for column in range(n_columns):
            records.coef[cell, column] = active.coef[column]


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
        if len(path):
            for column in range(n_columns):
                path[step, column] = coef[column]
