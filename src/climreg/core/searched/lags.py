"""One lag for each of several predictors, chosen together by least squares."""

from collections.abc import Mapping

import numpy as np

from climreg.core.arrays import TINY, Floats, Scheduler
from climreg.core.cells import Cells
from climreg.core.coverage import Batch
from climreg.core.design import Design
from climreg.core.least_squares import Factor
from climreg.core.searched.candidates import Candidates
from climreg.core.searched.combinations import Ranges, best_combinations
from climreg.core.searched.pvalues import Search
from climreg.core.searched.remainder import left_of, shared_factor, sweep_residuals, without
from climreg.core.sweep import Workspace

# A column that keeps less than this share of its length is one that the fixed terms determine.
_SPANNED = 1e-10


def best_lags(
    y: Cells, design: Design, candidates: Mapping[int, Candidates], schedule: Scheduler
) -> Floats:
    """Give the place (searched column, cell) of each lag, in the combination of least RSS."""
    lagged = np.vstack([column.values for column in candidates.values()])
    sizes = [len(column.values) for column in candidates.values()]
    stops = np.cumsum(sizes)
    ranges = Ranges(stops, next_allowed=np.repeat(stops, sizes))
    choices = np.full((len(candidates), y.n_cells), np.nan)

    def prepare(factor: Factor) -> tuple[Floats, Floats]:
        columns = _unit_columns(lagged, factor)
        return columns, columns @ columns.swapaxes(1, 2)

    def choose(batch: Batch, prepared: tuple[Floats, Floats], residuals: Floats) -> None:
        columns, gram = prepared
        cross = (residuals @ columns.swapaxes(1, 2)).reshape(len(batch.cells), -1)
        choices[:, batch.cells] = (best_combinations(gram, cross, ranges) - (stops - sizes)).T

    workspace = Workspace(per_cell=3 * design.n_rows, per_design=3 * lagged.size)
    sweep_residuals(y, without(design, candidates), prepare, choose, workspace, schedule)
    return choices


def search_of(design: Design, candidates: Mapping[int, Candidates], position: int) -> Search:
    """Measure the search over the lags of one column, which are in rising order."""
    factor = shared_factor(without(design, candidates))
    (columns,) = _unit_columns(candidates[position].values, factor)
    angles = np.arccos(np.abs(np.vecdot(columns[1:], columns[:-1])).clip(max=1))
    return Search(len(angles), float(angles.mean()))


def overlaps(design: Design, candidates: Mapping[int, Candidates], position: int) -> Floats:
    """Give the share (term, candidate) by which each lag of a column adds to a term's variance.

    It is zero for the terms that are searched, or are fields.
    """
    factor = shared_factor(without(design, candidates))
    lagged = candidates[position].values
    (estimator,) = factor.estimator
    coef = estimator @ factor.basis[0] @ (lagged * factor.root_weights).T
    variances = np.square(estimator).sum(axis=1, keepdims=True)
    squares = np.square(left_of(lagged[None], factor)[0]).sum(axis=1)
    shares = np.zeros((len(design.columns), len(lagged)))
    fixed = [column for column in range(len(shares)) if column not in {*candidates, *design.fields}]
    shares[fixed] = coef**2 / np.maximum(variances * squares, TINY)
    return shares[design.n_cycle :]


def _unit_columns(lagged: Floats, factor: Factor) -> Floats:
    """Give what the fixed terms leave of `lagged` (candidate, row), as (design, candidate, row)."""
    columns = lagged[:, factor.batch.rows].swapaxes(0, 1)
    left = left_of(columns, factor)
    lengths = np.linalg.norm(left, axis=-1, keepdims=True)
    before = np.linalg.norm(columns * factor.root_weights[:, None], axis=-1, keepdims=True)
    return np.where(lengths > _SPANNED * before, left / np.maximum(lengths, TINY), 0)
