"""The best subset by BIC or AIC in many cells that share a few candidates.

Every subset is scored, in all the cells at once. Its work on the design is then shared, and the
rest is a few vector operations, which together cost less than one cell's tree. A cell whose best
two subsets lie within rounding of each other is left to the tree.
"""

import numpy as np

from climreg.core.arrays import Floats, Integers
from climreg.core.compile import kernel, subroutine

# With more candidates or fewer cells, a tree for each cell is faster.
MOST_CANDIDATES = 14
LEAST_CELLS = 24
# What stands for the set of a cell that is left to the tree.
UNDECIDED = -1
# So many cells go together, which keeps their state in the first cache.
_CELLS_AT_ONCE = 128
# The rounding of an RSS, for each column and unit of the Gram matrix's condition.
_RSS_ROUNDING = 1e-14
# Beyond this share of rounding in an objective, no cell would be decided.
_MOST_DOUBT = 1e-3
# An objective is compared as an integer, with its subset written over these last bits.
_SET_BITS = (1 << MOST_CANDIDATES) - 1
_ROUNDING_BY_SET_BITS = 2.0 ** (MOST_CANDIDATES - 50)


def best_sets(
    gram: Floats, cov: Floats, factors: Floats, max_size: int, tolerance: float
) -> Integers:
    """Give each cell's best set of columns, in the bits of an integer, or else UNDECIDED.

    The arguments are those of `Problem`, but `cov` is (cell, column). A subset's objective is its
    RSS times the `factors` (cell or 1, column) of its members.
    """
    n_cells, n_columns = cov.shape
    eigenvalues, vectors = np.linalg.eigh(gram)
    # No column keeps less variance than the least eigenvalue, so every subset can be fitted.
    if not eigenvalues[0] > max(2 * tolerance, _RSS_ROUNDING * n_columns / _MOST_DOUBT):
        return np.full(n_cells, UNDECIDED)
    least_rss = 1 - np.square(cov @ vectors) @ (1 / eigenvalues)
    doubt = _RSS_ROUNDING * n_columns / (eigenvalues[0] * least_rss) + _ROUNDING_BY_SET_BITS

    keys = np.empty((2, n_cells), np.int64)
    factors = np.broadcast_to(factors, cov.shape).T.copy()
    _score_subsets(gram, cov.T.copy(), factors, max_size, keys)
    best, runner_up = keys.view(np.float64)
    is_clear = (least_rss > 0) & (doubt < _MOST_DOUBT) & (runner_up > best * (1 + 2 * doubt))
    return np.where(is_clear, keys[0] & _SET_BITS, UNDECIDED)


@kernel("(f8[:, ::1], f8[:, ::1], f8[:, ::1], i8, i8[:, ::1])", group="search")
def _score_subsets(
    gram: Floats, cov: Floats, factors: Floats, max_size: int, keys: Integers
) -> None:
    """Fill `keys` (2, cell) with the two least. `cov` and `factors` are (column, cell).

    It goes depth first. At each depth it holds what the members leave of the later columns.
    """
    n_columns, n_cells = cov.shape
    grams = np.empty((n_columns + 1, n_columns, n_columns))
    covs = np.empty((n_columns + 1, n_columns, _CELLS_AT_ONCE))
    rss = np.empty((n_columns + 1, _CELLS_AT_ONCE))
    scale = np.empty((n_columns + 1, _CELLS_AT_ONCE))
    members = np.empty(n_columns + 1, np.int64)
    for column in range(n_columns):
        for other in range(n_columns):
            grams[0, column, other] = gram[column, other]

    for start in range(0, n_cells, _CELLS_AT_ONCE):
        stop = min(start + _CELLS_AT_ONCE, n_cells)
        best = keys[0, start:stop]
        runner_up = keys[1, start:stop]
        for cell in range(len(best)):
            rss[0, cell] = 1.0
            scale[0, cell] = 1.0
            best[cell] = np.float64(1.0).view(np.int64)  # the model with no candidate
            runner_up[cell] = np.float64(np.inf).view(np.int64)
            for column in range(n_columns):
                covs[0, column, cell] = cov[column, start + cell]
        _visit_subsets(grams, covs, rss, scale, members, factors, start, max_size, best, runner_up)


@subroutine
def _visit_subsets(
    grams: Floats,
    covs: Floats,
    rss: Floats,
    scale: Floats,
    members: Integers,
    factors: Floats,
    start: int,
    max_size: int,
    best: Integers,
    runner_up: Integers,
) -> None:
    """Score every subset in the cells from `start` on, whose state is at the first depth."""
    n_columns = len(factors)
    present = 0
    depth = 0
    column = 0
    while depth >= 0:
        if column == n_columns or depth == max_size:
            depth -= 1
            if depth >= 0:
                present ^= 1 << members[depth]
                column = members[depth] + 1
            continue
        reciprocal = 1 / grams[depth, column, column]
        entering = covs[depth, column]
        factor = factors[column, start:]
        old_rss = rss[depth]
        old_scale = scale[depth]
        subset = present | 1 << column
        for cell in range(len(best)):
            new_rss = old_rss[cell] - entering[cell] * entering[cell] * reciprocal
            objective = np.float64(new_rss * old_scale[cell] * factor[cell])
            key = objective.view(np.int64) & ~_SET_BITS | subset
            runner_up[cell] = min(runner_up[cell], max(best[cell], key))
            best[cell] = min(best[cell], key)

        if column + 1 < n_columns and depth + 1 < max_size:
            below = depth + 1
            for cell in range(len(best)):
                rss[below, cell] = old_rss[cell] - entering[cell] * entering[cell] * reciprocal
                scale[below, cell] = old_scale[cell] * factor[cell]
            for later in range(column + 1, n_columns):
                slope = grams[depth, column, later] * reciprocal
                for other in range(later, n_columns):
                    taken = slope * grams[depth, column, other]
                    grams[below, later, other] = grams[depth, later, other] - taken
                old = covs[depth, later]
                new = covs[below, later]
                for cell in range(len(best)):
                    new[cell] = old[cell] - slope * entering[cell]
            members[depth] = column
            present = subset
            depth = below
        column += 1
