"""The best subset by BIC or AIC in many cells that share a few candidates.

Every subset is scored, in all the cells at once. Its work on the design is then shared, and the
rest is a few vector operations, which together cost less than one cell's tree. A cell whose best
two subsets lie within rounding of each other is left to the tree.
"""

from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Floats, Integers
from climreg.core.compile import exact_helper, helper, kernel, subroutine

# With more candidates or fewer cells, a tree for each cell is faster.
MOST_CANDIDATES = 15
LEAST_CELLS = 24
# The last three columns are scored in one step.
LEAST_CANDIDATES = 3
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
# The greatest key. As a number it is NaN.
_NEVER_BEST = 2**63 - 1
# The state of some cells has a row for each column's covariance with y, and then these two.
_RSS = -2
_SCALE = -1
_N_EXTRA_ROWS = 2


class _Fit(NamedTuple):
    """A subset in one cell, with `room` for more members. Its objective is `rss` x `scale`."""

    rss: float
    scale: float
    present: int
    room: int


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

    It goes depth first through the subsets of all but the last three columns. At each depth it
    holds what the members leave of y and of the later columns.
    """
    n_columns, n_cells = cov.shape
    n_branching = n_columns - LEAST_CANDIDATES
    grams = np.empty((n_branching + 1, n_columns, n_columns))
    state = np.empty((n_branching + 1, n_columns + _N_EXTRA_ROWS, _CELLS_AT_ONCE))
    members = np.empty(n_branching + 1, np.int64)
    for column in range(n_columns):
        for other in range(n_columns):
            grams[0, column, other] = gram[column, other]

    for start in range(0, n_cells, _CELLS_AT_ONCE):
        stop = min(start + _CELLS_AT_ONCE, n_cells)
        for cell in range(stop - start):
            state[0, _RSS, cell] = 1.0
            state[0, _SCALE, cell] = 1.0
            keys[0, start + cell] = keys[1, start + cell] = _NEVER_BEST
            for column in range(n_columns):
                state[0, column, cell] = cov[column, start + cell]
        present = 0
        depth = 0
        column = 0
        while depth >= 0:
            room = max_size - depth
            if column < n_branching and room > 0:
                _take_out(grams, state, depth, column, factors[column, start:stop])
                members[depth] = column
                present |= 1 << column
                depth += 1
                column += 1
                continue
            _score_last_three(grams[depth], state[depth], factors, present, room, start, stop, keys)
            depth -= 1
            if depth >= 0:
                present ^= 1 << members[depth]
                column = members[depth] + 1


@subroutine
def _take_out(grams: Floats, state: Floats, depth: int, column: int, factor: Floats) -> None:
    """Make a column a member, at the next depth. `factor` (cell,) is its own."""
    n_columns = grams.shape[1]
    reciprocal = _reciprocal(grams[depth, column, column])
    old = state[depth]
    new = state[depth + 1]
    entering = old[column]
    for cell in range(len(factor)):
        new[_RSS, cell] = old[_RSS, cell] - entering[cell] * entering[cell] * reciprocal
        new[_SCALE, cell] = old[_SCALE, cell] * factor[cell]
    for later in range(column + 1, n_columns):
        slope = grams[depth, column, later] * reciprocal
        for other in range(later, n_columns):
            taken = slope * grams[depth, column, other]
            grams[depth + 1, later, other] = grams[depth, later, other] - taken
        old_cov = old[later]
        new_cov = new[later]
        for cell in range(len(factor)):
            new_cov[cell] = old_cov[cell] - slope * entering[cell]


@subroutine
def _score_last_three(
    gram: Floats,
    state: Floats,
    factors: Floats,
    present: int,
    room: int,
    start: int,
    stop: int,
    keys: Integers,
) -> None:
    """Score a subset with each of the eight choices among the last columns, a, b and c.

    These are most of the subsets, and their state never leaves the registers. `room` is how many
    more members the subset may have.
    """
    a = len(gram) - 3
    b = a + 1
    c = a + 2
    reciprocal = _reciprocal(gram[a, a])
    slope_b = gram[a, b] * reciprocal
    slope_c = gram[a, c] * reciprocal
    without_a = (gram[b, b], gram[b, c], gram[c, c])
    with_a = (
        gram[b, b] - slope_b * gram[a, b],
        gram[b, c] - slope_b * gram[a, c],
        gram[c, c] - slope_c * gram[a, c],
    )
    factors_a = factors[a, start:stop]
    factors_b = factors[b, start:stop]
    factors_c = factors[c, start:stop]
    best = keys[0, start:stop]
    runner_up = keys[1, start:stop]
    for cell in range(len(best)):
        cov_a = state[a, cell]
        covs = (state[b, cell], state[c, cell])
        factors_bc = (factors_b[cell], factors_c[cell])
        fit = _Fit(state[_RSS, cell], state[_SCALE, cell], present, room)
        least = _score_last_two(fit, covs, without_a, factors_bc, b, (best[cell], runner_up[cell]))
        fit = _with_member(fit, a, cov_a, reciprocal, factors_a[cell])
        covs = (covs[0] - slope_b * cov_a, covs[1] - slope_c * cov_a)
        best[cell], runner_up[cell] = _score_last_two(fit, covs, with_a, factors_bc, b, least)


@helper
def _score_last_two(
    fit: _Fit,
    covs: tuple[float, float],
    gram: tuple[float, float, float],
    factors: tuple[float, float],
    b: int,
    least: tuple[int, int],
) -> tuple[int, int]:
    """Bring the two `least` keys up to date with the four choices among columns b and c."""
    cov_b, cov_c = covs
    variance_b, covariance, variance_c = gram
    factor_b, factor_c = factors
    slope = covariance * _reciprocal(variance_b)
    with_b = _with_member(fit, b, cov_b, _reciprocal(variance_b), factor_b)
    with_c = _with_member(fit, b + 1, cov_c, _reciprocal(variance_c), factor_c)
    reciprocal = _reciprocal(variance_c - slope * covariance)
    with_both = _with_member(with_b, b + 1, cov_c - slope * cov_b, reciprocal, factor_c)
    least = _ranked(fit, least)
    least = _ranked(with_b, least)
    least = _ranked(with_c, least)
    return _ranked(with_both, least)


@helper
def _with_member(fit: _Fit, column: int, cov: float, reciprocal: float, factor: float) -> _Fit:
    rss = fit.rss - cov * cov * reciprocal
    return _Fit(rss, fit.scale * factor, fit.present | 1 << column, fit.room - 1)


@helper
def _ranked(fit: _Fit, least: tuple[int, int]) -> tuple[int, int]:
    """Give the two least keys, once that of one more subset is among them."""
    best, runner_up = least
    mark = fit.present if fit.room >= 0 else _NEVER_BEST
    key = int(np.float64(fit.rss * fit.scale).view(np.int64)) & ~_SET_BITS | mark
    return min(best, key), min(runner_up, max(best, key))


@exact_helper
def _reciprocal(value: float) -> float:
    """Divide once for all cells. Free to reorder, the compiler would divide in each."""
    return 1 / value
