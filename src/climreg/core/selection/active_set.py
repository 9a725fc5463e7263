"""The exact lasso path by an active set, on a Gram matrix G = X'X / n and covariances c = X'y / n.

The members of the set are the columns whose coefficients are not zero. While they and their signs
hold, coefficients and gradient are straight lines in the penalty, and so are the errors at
held-out rows. A step at which no column enters or leaves thus costs next to nothing. An elastic net
changes G with the penalty, and is factorised afresh at each.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from climreg.core.arrays import Floats, Integers
from climreg.core.compile import helper, subroutine
from climreg.core.selection.rows import (
    Rows,
    doubtful_columns,
    estimate_gradients,
    fit_lines,
    gradient_if_above,
    products_with,
)

# With this ridge a column that the others span still enters, and pushes one of them out.
_RIDGE = 1e-13
# A member whose diagonal in the Cholesky factor is below this is spanned by the others.
_SPANNED = 1e-4
# Rounding could make columns enter and leave for ever at one penalty.
_MOST_MOVES = 100_000
# With no more columns than this, it saves nothing to pass over the members' gradients.
_FEW_COLUMNS = 100
_NOBODY = -1
_JUST_ABOVE = 1 + 1e-6

# The rows of `lines`. By place, a member's coefficient is level - penalty * slope. These two come
# first, which is where `rows` looks for them.
_COEF_LEVEL = 0
_COEF_SLOPE = 1
# By column, the gradient c - G b is level + penalty * slope.
_GRADIENT_LEVEL = 2
_GRADIENT_SLOPE = 3
# By place, the coefficients' lines after forward substitution. They outlast later members.
_FORWARD_LEVEL = 4
_FORWARD_SLOPE = 5
# By place, the rotations that restore the factor after a member has left.
_COSINE = 6
_SINE = 7
# By place, the reciprocal of the factor's diagonal.
_RECIPROCAL = 8
_N_LINES = 9


class ActiveSet(NamedTuple):
    """A lasso solution and its factorisation, from which a path can go on.

    Attributes
    ----------
    size : (1,)
        The number of members, in an array so that kernels can change it.
    members, signs : (place,)
        Their columns, and the signs of their coefficients.
    lower : (place, place)
        The Cholesky factor of the members' Gram matrix.
    coef : (column,)
    lines : (line, place or column)
        Work space.
    """

    size: Integers
    members: Integers
    signs: Floats
    lower: Floats
    coef: Floats
    lines: Floats

    @classmethod
    def empty(cls, n_columns: int, capacity: int) -> Self:
        """Start with no members, and places for `capacity`. With none, paths go by descent."""
        return cls(
            size=np.zeros(1, np.int64),
            members=np.zeros(capacity, np.int64),
            signs=np.zeros(capacity),
            lower=np.zeros((capacity, capacity)),
            coef=np.zeros(n_columns),
            lines=np.empty((_N_LINES, max(n_columns, capacity))),
        )


class Lasso(NamedTuple):
    """One cell's problem. Its columns come as a `gram` matrix, or if that is empty as `rows`.

    Attributes
    ----------
    gram : (column, column)
    cov : (column,)
    series : (row,)
        The values of y. Only `rows` need them.
    tolerance
        By how much a gradient may exceed the lasso's part of the penalty.
    """

    gram: Floats
    rows: Rows
    cov: Floats
    series: Floats
    l1_ratio: float
    tolerance: float


class Record(NamedTuple):
    """What is kept of each step. An array with no steps is left alone.

    Attributes
    ----------
    path : (step, column)
    errors : (step,)
        The sum of the squared errors with which other rows are predicted.
    columns : (column, other row)
    series : (other row,)
    misses : (2, other row)
        Work space, for the level and the slope of each error's line.
    """

    path: Floats
    errors: Floats
    columns: Floats
    series: Floats
    misses: Floats


@subroutine
def follow_active_set(lasso: Lasso, penalties: Floats, active: ActiveSet, record: Record) -> None:
    """Go on from `active` through falling `penalties` (step,), and fill in the `record`.

    A step ends when every member's coefficient has its sign, and no other column's gradient
    exceeds the lasso's part of the penalty by more than the tolerance.
    """
    lines = active.lines
    has_lines = False
    n_forward = 0  # the number of members whose forward lines still hold
    calm_above = math.inf  # no column enters or leaves at a higher threshold
    least_error = lowest_at = curvature = 0.0
    threshold = 0.0
    for step in range(len(penalties)):
        last_threshold = threshold
        threshold = penalties[step] * lasso.l1_ratio
        ridge = penalties[step] * (1 - lasso.l1_ratio)
        if ridge:
            size = active.size[0]
            active.size[0] = 0
            for place in range(size):
                _enter(lasso, active, active.members[place], active.signs[place], ridge)
            has_lines = False
            n_forward = 0
        if not threshold > calm_above:
            if has_lines:
                _set_coefficients(active, last_threshold)
            moved = _settle(lasso, active, threshold, ridge, has_lines, n_forward)
            has_lines = True
            n_forward = active.size[0]
            if moved and len(record.errors):
                members = active.members[: active.size[0]]
                fit_lines(record.columns, record.series, members, lines, record.misses)
                least_error, lowest_at, curvature = _parabola(record.misses)
            if len(lasso.gram) and not ridge:
                calm_above = _next_change(active, len(lasso.cov), lasso.tolerance)

        if len(record.errors):
            record.errors[step] = least_error + curvature * (threshold - lowest_at) ** 2
        if len(record.path):
            _set_coefficients(active, threshold)
            for column in range(len(lasso.cov)):
                record.path[step, column] = active.coef[column]
    if has_lines:
        _set_coefficients(active, threshold)


@subroutine
def _settle(
    lasso: Lasso, active: ActiveSet, threshold: float, ridge: float, has_lines: bool, n_forward: int
) -> bool:
    """Let columns leave and enter until a step is solved. Tell whether the lines are new."""
    lines = active.lines
    cov = lasso.cov
    moved = not has_lines
    has_coef_lines = has_lines
    has_gradient_lines = has_lines
    for _ in range(_MOST_MOVES):
        if not has_coef_lines:
            _solve_coef_lines(cov, active, lines, n_forward)
            moved = True
            has_coef_lines = True
            has_gradient_lines = False
            n_forward = active.size[0]
        leaving = _move_coefficients(active, lines, threshold)
        if leaving != _NOBODY:
            _leave(active, leaving, lines)
            has_coef_lines = False
            n_forward = leaving
            continue

        first = 0
        stop = len(cov)
        least = 0.0
        if not len(lasso.gram):
            if not has_gradient_lines:
                members = active.members[: active.size[0]]
                estimate_gradients(lasso.rows, lasso.series, members, lines)
            least, first, stop = doubtful_columns(lasso.rows, threshold)
        elif not has_gradient_lines:
            _solve_gradient_lines(lasso.gram, cov, active, lines)
        has_gradient_lines = True
        for column in range(first, stop):
            if len(lasso.gram):
                slope = lines[_GRADIENT_SLOPE, column]
                gradient = lines[_GRADIENT_LEVEL, column] + threshold * slope
            else:
                gradient = gradient_if_above(lasso.rows, column, threshold, least)
            if abs(gradient) > threshold + lasso.tolerance and active.size[0] < len(active.members):
                _enter(lasso, active, column, math.copysign(1.0, gradient), ridge)
                has_coef_lines = False
                # After a column that the others span, one must leave before more may come.
                newest = active.size[0] - 1
                if active.lower[newest, newest] < _SPANNED:
                    break
        if has_coef_lines:  # no column entered
            break
    return moved


@helper
def _parabola(misses: Floats) -> tuple[float, float, float]:
    """Give the least sum of squares of some lines (2, row), where it lies, and its curvature."""
    curvature = 0.0
    product = 0.0
    for row in range(misses.shape[1]):
        curvature += misses[1, row] ** 2
        product += misses[0, row] * misses[1, row]
    lowest_at = -product / curvature if curvature else 0.0
    least = 0.0
    for row in range(misses.shape[1]):
        least += (misses[0, row] + lowest_at * misses[1, row]) ** 2
    return least, lowest_at, curvature


@helper
def _set_coefficients(active: ActiveSet, threshold: float) -> None:
    """Read the members' coefficients off their lines."""
    for place in range(active.size[0]):
        slope = active.lines[_COEF_SLOPE, place]
        active.coef[active.members[place]] = active.lines[_COEF_LEVEL, place] - threshold * slope


@helper
def _next_change(active: ActiveSet, n_columns: int, tolerance: float) -> float:
    """Give a threshold just above the highest at which these lines would stop being a solution."""
    lines = active.lines
    highest = 0.0
    for place in range(active.size[0]):
        level = lines[_COEF_LEVEL, place]
        if level * active.signs[place] < 0:
            highest = max(highest, abs(level / lines[_COEF_SLOPE, place]))
    for column in range(n_columns):
        level = lines[_GRADIENT_LEVEL, column]
        excess = abs(level) - tolerance / 2
        approach = 1 - math.copysign(1.0, level) * lines[_GRADIENT_SLOPE, column]
        if excess > 0 and excess > highest * approach:
            highest = excess / approach if approach > 0 else math.inf
    return highest * _JUST_ABOVE


@helper
def _enter(lasso: Lasso, active: ActiveSet, column: int, sign: float, ridge: float) -> None:
    """Make a column the last member, and add its row to the factor."""
    size = active.size[0]
    lower = active.lower
    active.members[size] = column
    if len(lasso.gram):
        for place in range(size + 1):
            lower[size, place] = lasso.gram[column, active.members[place]]
    else:
        products_with(lasso.rows.columns, column, active.members[: size + 1], lower[size])
    pivot = lower[size, size] + ridge
    for place in range(size):
        value = lower[size, place]
        for earlier in range(place):
            value -= lower[size, earlier] * lower[place, earlier]
        value *= active.lines[_RECIPROCAL, place]
        lower[size, place] = value
        pivot -= value * value
    lower[size, size] = math.sqrt(max(pivot, 0.0) + _RIDGE)
    active.lines[_RECIPROCAL, size] = 1 / lower[size, size]
    active.signs[size] = sign
    active.size[0] = size + 1


@helper
def _leave(active: ActiveSet, leaving: int, lines: Floats) -> None:
    """Remove the member at place `leaving`, and rotate the rows below it back into a triangle."""
    size = active.size[0] - 1
    lower = active.lower
    active.coef[active.members[leaving]] = 0.0
    active.size[0] = size
    for place in range(leaving, size):
        active.members[place] = active.members[place + 1]
        active.signs[place] = active.signs[place + 1]
        for earlier in range(leaving):
            lower[place, earlier] = lower[place + 1, earlier]
        carried = lower[place + 1, leaving]
        for earlier in range(np.uint64(leaving), np.uint64(place)):
            cosine = lines[_COSINE, earlier]
            sine = lines[_SINE, earlier]
            following = lower[place + 1, earlier + np.uint64(1)]
            lower[place, earlier] = cosine * carried + sine * following
            carried = cosine * following - sine * carried
        old_diagonal = lower[place + 1, place + 1]
        diagonal = math.sqrt(carried**2 + old_diagonal**2)
        lower[place, place] = diagonal
        reciprocal = 1 / diagonal
        lines[_RECIPROCAL, place] = reciprocal
        lines[_COSINE, place] = carried * reciprocal
        lines[_SINE, place] = old_diagonal * reciprocal


@helper
def _move_coefficients(active: ActiveSet, lines: Floats, threshold: float) -> int:
    """Move towards the solution for these signs, as far as the first sign that would change.

    Gives the place of that member, or _NOBODY if the solution was reached.
    """
    coef = active.coef
    share_of_way = 1.0
    leaving = _NOBODY
    for place in range(active.size[0]):
        now = coef[active.members[place]]
        target = lines[_COEF_LEVEL, place] - threshold * lines[_COEF_SLOPE, place]
        if target * active.signs[place] < 0 and now / (now - target) <= share_of_way:
            share_of_way = now / (now - target)
            leaving = place
    for place in range(active.size[0]):
        member = active.members[place]
        target = lines[_COEF_LEVEL, place] - threshold * lines[_COEF_SLOPE, place]
        coef[member] += share_of_way * (target - coef[member])
    return leaving


@helper
def _solve_coef_lines(cov: Floats, active: ActiveSet, lines: Floats, n_forward: int) -> None:
    """Solve G level = c and G slope = signs among the members, from place `n_forward` on."""
    size = active.size[0]
    lower = active.lower
    for place in range(n_forward, size):
        level = cov[active.members[place]]
        slope = active.signs[place]
        for earlier in range(place):
            level -= lower[place, earlier] * lines[_FORWARD_LEVEL, earlier]
            slope -= lower[place, earlier] * lines[_FORWARD_SLOPE, earlier]
        lines[_FORWARD_LEVEL, place] = level * lines[_RECIPROCAL, place]
        lines[_FORWARD_SLOPE, place] = slope * lines[_RECIPROCAL, place]
    for place in range(size):
        lines[_COEF_LEVEL, place] = lines[_FORWARD_LEVEL, place]
        lines[_COEF_SLOPE, place] = lines[_FORWARD_SLOPE, place]
    for place in range(size - 1, -1, -1):
        level = lines[_COEF_LEVEL, place] * lines[_RECIPROCAL, place]
        slope = lines[_COEF_SLOPE, place] * lines[_RECIPROCAL, place]
        lines[_COEF_LEVEL, place] = level
        lines[_COEF_SLOPE, place] = slope
        for earlier in range(place):
            lines[_COEF_LEVEL, earlier] -= level * lower[place, earlier]
            lines[_COEF_SLOPE, earlier] -= slope * lower[place, earlier]


@helper
def _solve_gradient_lines(gram: Floats, cov: Floats, active: ActiveSet, lines: Floats) -> None:
    """Work out the gradients' lines. Those of members are zero, so that none enters twice."""
    size = active.size[0]
    members = active.members
    n_columns = len(cov)
    for column in range(n_columns):
        lines[_GRADIENT_LEVEL, column] = cov[column]
        lines[_GRADIENT_SLOPE, column] = 0.0
    if 2 * size > n_columns > _FEW_COLUMNS:
        # Most columns are members, whose gradient is known. The others each read their own row.
        for column in range(n_columns):
            if not active.coef[column]:
                level = 0.0
                slope = 0.0
                for place in range(size):
                    product = gram[column, np.uint64(members[place])]
                    level += lines[_COEF_LEVEL, place] * product
                    slope += lines[_COEF_SLOPE, place] * product
                lines[_GRADIENT_LEVEL, column] = cov[column] - level
                lines[_GRADIENT_SLOPE, column] = slope
    else:
        for place in range(size):
            member = np.uint64(members[place])
            level = lines[_COEF_LEVEL, place]
            slope = lines[_COEF_SLOPE, place]
            for column in range(n_columns):
                lines[_GRADIENT_LEVEL, column] -= level * gram[member, column]
                lines[_GRADIENT_SLOPE, column] += slope * gram[member, column]
    for place in range(size):
        lines[_GRADIENT_LEVEL, members[place]] = 0.0
        lines[_GRADIENT_SLOPE, members[place]] = 0.0
