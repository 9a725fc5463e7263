"""Forward, backward and stepwise selection: the best single move, for as long as one helps.

Moves compete on a merit, of which less is better. It is the objective after the move. Under the F
criterion it is minus F for a group that enters and F for one that leaves, and leaving goes first.
"""

import math

import numpy as np

from climreg.core.arrays import Booleans, Floats, Integers
from climreg.core.compile import allocating_subroutine, helper, subroutine
from climreg.core.progress import STOP, WORK_DONE
from climreg.core.selection.search.cholesky import (
    NOT_ADDED,
    Subset,
    add_group,
    mark_members,
    subset_rss,
)
from climreg.core.selection.search.criteria import (
    CLEARLY_BELOW,
    F_RATIO,
    f_ratio,
    rss_scale,
    subset_objective,
    subset_weight,
)
from climreg.core.selection.search.problem import BACKWARD, FORWARD, Problem, correlation

_NO_GROUP = -1
# A running update of RSS is trusted to this, where a column keeps this much of its variance.
_TRUSTED = 1e-6
# A search that goes round in a circle ends after this many steps for each column.
_MOST_STEPS_PER_COLUMN = 4

# The rows of `remainders` (row, column), which describe every column once the members are taken
# out of it: its variance, its covariance with y, and then its loading on each member in turn.
_VARIANCE = 0
_COVARIANCE = 1
_FIRST_LOADING = 2


@allocating_subroutine
def step_by_step(
    problem: Problem,
    subset: Subset,
    method: int,
    objectives: Floats,
    chosen: Booleans,
    control: Integers,
) -> bool:
    """Move one group at a time, and tell whether the search was allowed to finish.

    Each step goes to the next slot of `objectives` (slot, rank) and `chosen` (slot, rank, column),
    at the first rank. Steps beyond the last slot overwrite it.
    """
    n_columns = len(problem.cov)
    by_f = problem.criterion == F_RATIO
    inside = np.full(len(problem.starts) - 1, method == BACKWARD)
    n_loadings = 0 if method == BACKWARD else len(subset.members)
    remainders = np.empty((_FIRST_LOADING + n_loadings, n_columns))
    entered = _NO_GROUP
    previous_size = 0
    for step in range(_MOST_STEPS_PER_COLUMN * n_columns + 1):
        size = _fit_groups(problem, subset, inside, _NO_GROUP)
        objective = subset_objective(problem, subset, size)
        slot = min(step, len(objectives) - 1)
        objectives[slot, 0] = objective
        mark_members(subset, size, chosen[slot, 0])
        control[WORK_DONE] += 1
        if control[STOP]:
            return False

        entering = _NO_GROUP
        to_beat = -problem.f_enter if by_f else objective * CLEARLY_BELOW
        if method != BACKWARD and size < problem.max_size:
            if entered != _NO_GROUP and not inside[entered]:  # the new fit put it outside again
                entered = _NO_GROUP
            _update_remainders(problem, subset, size, remainders, entered, previous_size)
            entering, to_beat = _best_entry(
                problem, subset, size, inside, remainders, objective, to_beat
            )
        leaving = _NO_GROUP
        if method != FORWARD:
            if by_f:
                to_beat = problem.f_leave
            leaving = _best_exit(problem, subset, size, inside, objective, to_beat)

        if leaving != _NO_GROUP:
            inside[leaving] = False
            entered = _NO_GROUP
        elif entering != _NO_GROUP:
            inside[entering] = True
            entered = entering
        else:
            break
        previous_size = size
    return True


@subroutine
def _fit_groups(problem: Problem, subset: Subset, inside: Booleans, skipped: int) -> int:
    """Fit the groups that are `inside`, but for one, and give the number of columns.

    A group that those before it determine is put outside.
    """
    size = 0
    for group in range(len(inside)):
        if inside[group] and group != skipped:
            new_size = add_group(problem, subset, size, group)
            if new_size == NOT_ADDED:
                inside[group] = False
            else:
                size = new_size
    return size


@subroutine
def _best_entry(
    problem: Problem,
    subset: Subset,
    size: int,
    inside: Booleans,
    remainders: Floats,
    objective: float,
    to_beat: float,
) -> tuple[int, float]:
    """Give the group whose entry has the best merit, and that; or _NO_GROUP and `to_beat`.

    The column that lowers RSS most sets a target. A weight is at least one, so no column that
    lowers RSS by less than `needed_gain` can reach it, and nearly all are passed over at once.
    """
    starts = problem.starts
    favourite = _NO_GROUP
    greatest_gain = 0.0
    for group in range(len(inside)):
        variance = remainders[_VARIANCE, starts[group]]
        cov = remainders[_COVARIANCE, starts[group]]
        if cov * cov > greatest_gain * variance and variance > _TRUSTED and not inside[group]:
            greatest_gain = cov * cov / variance
            favourite = group
    target = to_beat
    if favourite != _NO_GROUP:
        target = min(target, _entry_merit(problem, subset, size, favourite, objective))

    if problem.criterion == F_RATIO:
        target_rss = objective / (1 - target / (problem.n_rows - problem.n_base - size - 1))
    else:
        least_weight = subset_weight(problem, subset, size) + 1
        scale = rss_scale(problem.criterion, problem.n_rows, problem.n_base, least_weight)
        target_rss = (target - problem.slope * least_weight) / scale
    needed_gain = subset_rss(subset, size) - target_rss - _TRUSTED

    best = _NO_GROUP
    for group in range(len(inside)):
        variance = remainders[_VARIANCE, starts[group]]
        cov = remainders[_COVARIANCE, starts[group]]
        is_single = starts[group + 1] == starts[group] + 1
        if inside[group] or (
            is_single and variance > _TRUSTED and cov * cov < needed_gain * variance
        ):
            continue
        merit = _entry_merit(problem, subset, size, group, objective)
        if merit < to_beat:
            best = group
            to_beat = merit
    return best, to_beat


@subroutine
def _entry_merit(
    problem: Problem, subset: Subset, size: int, group: int, objective: float
) -> float:
    """Give the merit of adding a group to a subset with this `objective`, or else infinity."""
    new_size = add_group(problem, subset, size, group)
    if new_size == NOT_ADDED or new_size > problem.max_size:
        return math.inf
    new_objective = subset_objective(problem, subset, new_size)
    if problem.criterion == F_RATIO:
        return -f_ratio(problem, group, objective, new_objective, new_size)
    return new_objective


@subroutine
def _best_exit(
    problem: Problem, subset: Subset, size: int, inside: Booleans, objective: float, to_beat: float
) -> int:
    """Give the group whose leaving has the best merit, or _NO_GROUP if none beats `to_beat`.

    A subset that is too large loses a group whatever its merit.
    """
    must_shrink = size > problem.max_size
    best = _NO_GROUP
    for group in range(len(inside)):
        if not inside[group]:
            continue
        merit = subset_objective(problem, subset, _fit_groups(problem, subset, inside, group))
        if problem.criterion == F_RATIO:
            merit = f_ratio(problem, group, merit, objective, size)
        if merit < to_beat or (must_shrink and best == _NO_GROUP):
            best = group
            to_beat = merit
    return best


@subroutine
def _update_remainders(
    problem: Problem, subset: Subset, size: int, remainders: Floats, entered: int, old_size: int
) -> None:
    """Bring `remainders` up to date with a subset, which had `old_size` members a step ago.

    If it has only gained the group `entered`, that is taken out. Otherwise all are, afresh.
    """
    if entered != _NO_GROUP:
        first = problem.starts[entered]
        width = problem.starts[entered + 1] - first
        if size == old_size + width:
            for offset in range(width):
                _take_out_column(problem, remainders, old_size + offset, first + offset)
            return
    for column in range(len(problem.cov)):
        remainders[_VARIANCE, column] = correlation(problem, column, column)
        remainders[_COVARIANCE, column] = problem.cov[column]
    for place in range(size):
        _take_out_column(problem, remainders, place, subset.members[place])


@helper
def _take_out_column(problem: Problem, remainders: Floats, n_taken: int, member: int) -> None:
    """Update `remainders`, which lack `n_taken` members so far, for one more member."""
    n_columns = len(problem.cov)
    row = _FIRST_LOADING + n_taken
    scale = 1 / math.sqrt(max(remainders[_VARIANCE, member], problem.tolerance))
    y_loading = remainders[_COVARIANCE, member] * scale
    for column in range(n_columns):
        remainders[row, column] = correlation(problem, member, column)
    for earlier in range(_FIRST_LOADING, row):
        loading = remainders[earlier, member]
        for column in range(n_columns):
            remainders[row, column] -= loading * remainders[earlier, column]
    for column in range(n_columns):
        remainders[row, column] *= scale
        remainders[_VARIANCE, column] -= remainders[row, column] ** 2
        remainders[_COVARIANCE, column] -= remainders[row, column] * y_loading
