"""Lasso and elastic-net paths on a Gram matrix G = X'X / n and covariances c = X'y / n.

The lasso is solved exactly, by an active set. While that set and its signs hold, coefficients
and gradient are linear in the penalty, so most steps of a path cost one pass over the columns. The
elastic net is factorised afresh at each penalty or, with many columns, solved by descent.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from climreg.core.arrays import Floats, Integers
from climreg.core.compile import allocating_subroutine, helper, kernel

# The optimality conditions hold to this share of the largest covariance.
TOLERANCE = 1e-10
# With this ridge a column that the others span still enters, and pushes one of them out.
_RIDGE = 1e-13
_MOST_SWEEPS = 100_000


class ActiveSet(NamedTuple):
    """A lasso solution and its factorisation, from which a path can go on.

    Attributes
    ----------
    size : (1,)
    members, signs : (place,)
    lower : (place, place)
        The Cholesky factor of the members' Gram matrix.
    coef : (column,)
    """

    size: Integers
    members: Integers
    signs: Floats
    lower: Floats
    coef: Floats

    @classmethod
    def empty(cls, n_columns: int, most: int) -> Self:
        """Start with no members, and room for `most`. With no room, paths go by descent."""
        places = np.zeros(most, np.int64)
        return cls(
            np.zeros(1, np.int64),
            places,
            np.zeros(most),
            np.zeros((most, most)),
            np.zeros(n_columns),
        )


@helper
def _enter(gram: Floats, active: ActiveSet, column: int, sign: float, ridge: float) -> None:
    size, lower = active.size[0], active.lower
    pivot = gram[column, column] + ridge
    for place in range(size):
        value = gram[column, active.members[place]]
        for earlier in range(place):
            value -= lower[size, earlier] * lower[place, earlier]
        lower[size, place] = value / lower[place, place]
        pivot -= lower[size, place] ** 2
    lower[size, size] = math.sqrt(max(pivot, 0.0) + _RIDGE)
    active.members[size], active.signs[size], active.size[0] = column, sign, size + 1


@helper
def _leave(active: ActiveSet, gone: int, turns: Floats) -> None:
    """Remove a member's row, and rotate the rows below it back into a triangle."""
    size, lower = active.size[0] - 1, active.lower
    active.coef[active.members[gone]], active.size[0] = 0.0, size
    for place in range(gone, size):
        active.members[place], active.signs[place] = (
            active.members[place + 1],
            active.signs[place + 1],
        )
        for earlier in range(gone):
            lower[place, earlier] = lower[place + 1, earlier]
        carried = lower[place + 1, gone]
        for earlier in range(np.uint64(gone), np.uint64(place)):
            following = lower[place + 1, earlier + np.uint64(1)]
            lower[place, earlier] = turns[0, earlier] * carried + turns[1, earlier] * following
            carried = turns[0, earlier] * following - turns[1, earlier] * carried
        lower[place, place] = math.sqrt(carried**2 + lower[place + 1, place + 1] ** 2)
        turns[0, place], turns[1, place] = (
            carried / lower[place, place],
            lower[place + 1, place + 1] / lower[place, place],
        )


@helper
def _solve_lines(cov: Floats, active: ActiveSet, lines: Floats, settled: int) -> None:
    """Give the members' coefficients as lines[0] - penalty * lines[1].

    Lines 4 and 5 hold the forward half of the solution, which stands for `settled` members.
    """
    size, lower = active.size[0], active.lower
    for place in range(settled, size):
        level, slope = cov[active.members[place]], active.signs[place]
        for earlier in range(place):
            level -= lower[place, earlier] * lines[4, earlier]
            slope -= lower[place, earlier] * lines[5, earlier]
        lines[4, place], lines[5, place] = level / lower[place, place], slope / lower[place, place]
    for place in range(size):
        lines[0, place], lines[1, place] = lines[4, place], lines[5, place]
    for place in range(size - 1, -1, -1):
        level, slope = lines[0, place] / lower[place, place], lines[1, place] / lower[place, place]
        lines[0, place], lines[1, place] = level, slope
        for earlier in range(place):
            lines[0, earlier] -= level * lower[place, earlier]
            lines[1, earlier] -= slope * lower[place, earlier]


@helper
def _gradient_lines(gram: Floats, cov: Floats, active: ActiveSet, lines: Floats) -> None:
    """Give the gradient of each column that is not a member as lines[2] + penalty * lines[3]."""
    size, members = active.size[0], active.members
    for column in range(len(cov)):
        lines[2, column], lines[3, column] = cov[column], 0.0
    if 2 * size > len(cov) > 100:
        # Most columns are members, whose gradient is known. The others each read their own row.
        for column in range(len(cov)):
            if not active.coef[column]:
                level = slope = 0.0
                for place in range(size):
                    level += lines[0, place] * gram[column, np.uint64(members[place])]
                    slope += lines[1, place] * gram[column, np.uint64(members[place])]
                lines[2, column], lines[3, column] = cov[column] - level, slope
        return
    for place in range(size):
        member, level, slope = np.uint64(members[place]), lines[0, place], lines[1, place]
        for column in range(len(cov)):
            lines[2, column] -= level * gram[member, column]
            lines[3, column] += slope * gram[member, column]


@allocating_subroutine
def _follow(
    gram: Floats,
    cov: Floats,
    penalties: Floats,
    l1_ratio: float,
    active: ActiveSet,
    tolerance: float,
    path: Floats,
) -> None:
    n_columns, coef, settled = len(cov), active.coef, 0
    lines, solved, graded = np.empty((6, max(n_columns, len(active.members)))), False, False
    for step in range(len(penalties)):
        penalty, ridge = penalties[step] * l1_ratio, penalties[step] * (1 - l1_ratio)
        if ridge:
            size, active.size[0], solved, settled = active.size[0], 0, False, 0
            for place in range(size):
                _enter(gram, active, active.members[place], active.signs[place], ridge)
        for _ in range(_MOST_SWEEPS):
            if not solved:
                _solve_lines(cov, active, lines, settled)
                solved, graded, settled = True, False, active.size[0]
            # Move towards the solution for these signs, as far as the first that would change.
            reach, gone = 1.0, -1
            for place in range(active.size[0]):
                now, target = (
                    coef[active.members[place]],
                    lines[0, place] - penalty * lines[1, place],
                )
                if target * active.signs[place] < 0 and now / (now - target) <= reach:
                    reach, gone = now / (now - target), place
            for place in range(active.size[0]):
                member = active.members[place]
                coef[member] += reach * (lines[0, place] - penalty * lines[1, place] - coef[member])
            if gone >= 0:
                _leave(active, gone, lines)
                solved, settled = False, gone
                continue
            if not graded:
                _gradient_lines(gram, cov, active, lines)
                graded = True
                for place in range(active.size[0]):
                    lines[2, active.members[place]] = lines[3, active.members[place]] = 0.0
            for column in range(n_columns):
                gradient = lines[2, column] + penalty * lines[3, column]
                if abs(gradient) > penalty + tolerance and active.size[0] < len(active.members):
                    _enter(gram, active, column, math.copysign(1.0, gradient), ridge)
                    solved = False
                    # After a column that the others span, one must leave before more may come.
                    if active.lower[active.size[0] - 1, active.size[0] - 1] < 1e-4:
                        break
            if solved:
                break
        for column in range(n_columns):
            path[step, column] = coef[column]


@allocating_subroutine
def _descend(
    gram: Floats,
    cov: Floats,
    penalties: Floats,
    l1_ratio: float,
    coef: Floats,
    tolerance: float,
    path: Floats,
) -> None:
    n_columns, gradient = len(cov), cov.copy()
    for member in range(n_columns):
        for column in range(n_columns if coef[member] else 0):
            gradient[column] -= coef[member] * gram[member, column]
    for step in range(len(penalties)):
        threshold, ridge = penalties[step] * l1_ratio, penalties[step] * (1 - l1_ratio)
        for _ in range(_MOST_SWEEPS):
            moved = 0.0
            for member in range(n_columns):
                pull = gradient[member] + gram[member, member] * coef[member]
                value = math.copysign(max(abs(pull) - threshold, 0.0), pull) / (
                    gram[member, member] + ridge
                )
                change = value - coef[member]
                if change:
                    coef[member], moved = value, moved + abs(change)
                    for column in range(n_columns):
                        gradient[column] -= change * gram[member, column]
            if moved <= tolerance:
                break
        for column in range(n_columns):
            path[step, column] = coef[column]


@kernel(
    "(f8[:, ::1], f8[::1], f8[::1], f8, f8, i8[::1], i8[::1], f8[::1], f8[:, ::1], f8[::1], f8[:, "
    "::1])",
    family="lasso",
)
def resume(
    gram: Floats,
    cov: Floats,
    penalties: Floats,
    l1_ratio: float,
    tolerance: float,
    size: Integers,
    members: Integers,
    signs: Floats,
    lower: Floats,
    coef: Floats,
    path: Floats,
) -> None:
    """Go on from an `ActiveSet`, over the first `len(cov)` columns. Fill `path` (step, column)."""
    if len(members):
        _follow(
            gram,
            cov,
            penalties,
            l1_ratio,
            ActiveSet(size, members, signs, lower, coef),
            tolerance,
            path,
        )
    else:
        _descend(gram, cov, penalties, l1_ratio, coef, tolerance, path)


@kernel("(f8[:, :, ::1], f8[:, ::1], f8[:, ::1], f8, i8, f8[:, :, ::1])", family="lasso")
def trace(
    grams: Floats, covs: Floats, penalties: Floats, l1_ratio: float, most: int, paths: Floats
) -> None:
    """Fill `paths` (cell, step, column), for one Gram matrix or one each.

    An active set gets room for `most` members. With none, descent is used.
    """
    n_columns = covs.shape[1]
    active = ActiveSet(
        np.zeros(1, np.int64),
        np.empty(most, np.int64),
        np.empty(most),
        np.empty((most, most)),
        np.empty(n_columns),
    )
    for cell in range(len(covs)):
        gram, largest, active.size[0] = grams[min(cell, len(grams) - 1)], 0.0, 0
        for column in range(n_columns):
            active.coef[column], largest = 0.0, max(largest, abs(covs[cell, column]))
        if most:
            _follow(
                gram,
                covs[cell],
                penalties[cell],
                l1_ratio,
                active,
                TOLERANCE * largest,
                paths[cell],
            )
        else:
            _descend(
                gram,
                covs[cell],
                penalties[cell],
                l1_ratio,
                active.coef,
                TOLERANCE * largest,
                paths[cell],
            )
