"""The kernel that runs a search on every cell of a batch."""

from typing import Any, NamedTuple

import numpy as np
from numba import boolean, float64, int64

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers
from climreg.core.compile import helper, kernel, named_tuple_type, subroutine
from climreg.core.progress import N_CONTROL_SLOTS, STOP, WORK_DONE
from climreg.core.selection.search.branch_and_bound import branch_and_bound, empty_tree
from climreg.core.selection.search.cholesky import (
    Subset,
    add_column,
    back_substitute,
    fit_set,
    mark_members,
    subset_rss,
)
from climreg.core.selection.search.criteria import subset_objective
from climreg.core.selection.search.enumeration import enumerate_subsets
from climreg.core.selection.search.growing import Growth
from climreg.core.selection.search.leaders import (
    STEPS_PER_WEIGHT,
    Leaders,
    offer,
    set_rss_limits,
    tabulate_scales,
)
from climreg.core.selection.search.problem import (
    BACKWARD,
    BRANCH_AND_BOUND,
    ENUMERATION,
    FORWARD,
    GROWING,
    Problem,
)
from climreg.core.selection.search.side_by_side import UNDECIDED
from climreg.core.selection.search.stepwise import step_by_step

# The cost of excess weight is tabulated up to this much a column. Beyond it, bounds are looser.
_MOST_TABULATED_EXCESS = 32
# The set that has every bit.
_ALL_COLUMNS = -1


class Rules(NamedTuple):
    """What the searches of all cells share. `Problem` and `Leaders` describe the fields."""

    method: int
    criterion: int
    n_rows: int
    f_enter: float
    f_leave: float
    starts: Integers
    fold_edges: Integers
    capacity: Integers


class Problems(NamedTuple):
    """The other fields of `Problem`, each with a first axis of cells, or of one entry for all.

    Where `best_set` is not UNDECIDED, it holds the answer already, which has only to be fitted.
    """

    gram: Floats
    cov: Floats
    weight: Floats
    tolerance: Floats
    n_base: Integers
    slope: Floats
    max_size: Integers
    basis: Floats
    columns: Floats
    series: Floats
    best_set: Integers


class Choices(NamedTuple):
    """What the searches find. A slot is a size or a step; a single slot holds the final choice.

    Attributes
    ----------
    objectives, rss : (cell, slot, rank)
        The objective stays infinite where a search puts no subset.
    chosen : (cell, slot, rank, column)
    coef : (cell, column)
        Those of the subset in the last slot and rank, for y and candidates of unit length.
    finished : (cell,)
        False where the search was stopped.
    """

    objectives: Floats
    rss: Floats
    chosen: Booleans
    coef: Floats
    finished: Booleans

    @classmethod
    def blank(cls, n_cells: int, n_slots: int, n_ranks: int, n_columns: int) -> "Choices":
        """Make the arrays as a search needs them at its start."""
        shape = (n_cells, n_slots, n_ranks)
        return cls(
            objectives=np.full(shape, np.inf),
            rss=np.full(shape, np.inf),
            chosen=np.zeros((*shape, n_columns), np.bool_),
            coef=np.zeros((n_cells, n_columns)),
            finished=np.zeros(n_cells, np.bool_),
        )


_RULES = named_tuple_type(
    Rules,
    method=int64,
    criterion=int64,
    n_rows=int64,
    f_enter=float64,
    f_leave=float64,
    starts=int64[::1],
    fold_edges=int64[::1],
    capacity=int64[::1],
)
_PROBLEMS = named_tuple_type(
    Problems,
    gram=float64[:, :, ::1],
    cov=float64[:, ::1],
    weight=float64[:, ::1],
    tolerance=float64[::1],
    n_base=int64[::1],
    slope=float64[::1],
    max_size=int64[::1],
    basis=float64[:, :, ::1],
    columns=float64[:, :, ::1],
    series=float64[:, ::1],
    best_set=int64[::1],
)
_CHOICES = named_tuple_type(
    Choices,
    objectives=float64[:, :, ::1],
    rss=float64[:, :, ::1],
    chosen=boolean[:, :, :, ::1],
    coef=float64[:, ::1],
    finished=boolean[::1],
)
_GROWTH = named_tuple_type(
    Growth,
    nodes=int64[:, ::1],
    measures=float64[:, ::1],
    open_places=int64[:, ::1],
    remainders=float64[:, :, ::1],
    spare=float64[:, ::1],
    full_squares=float64[:, ::1],
    products=float64[:, :, :, :, ::1],
    shares=float64[:, :, ::1],
)


@kernel((_RULES, _PROBLEMS, _GROWTH, int64[::1], _CHOICES), group="search")
def search_cells(
    rules: Rules, problems: Problems, growth: Growth, control: Integers, choices: Choices
) -> None:
    """Search every cell, and fill in blank `choices`. `control` is that of a `Progress`."""
    method = rules.method
    n_cells, n_columns = problems.cov.shape
    has_tree = method in (BRANCH_AND_BOUND, GROWING)
    if has_tree or method == BACKWARD:  # these start from all the columns
        most_members = n_columns
    else:
        most_members = min(n_columns, problems.max_size.max())
    subset = Subset(
        members=np.empty(most_members, np.int64),
        lower=np.empty((most_members, most_members)),
        y_loadings=np.empty(most_members),
    )
    # The other methods get a tree of no groups, since numba needs the name to have one type.
    tree = empty_tree(rules.starts if has_tree else rules.starts[:1])
    rss_limit = np.empty((most_members + 1, most_members + 1))
    scale_of_size = np.empty(most_members + 1)
    most_excess = min(rules.n_rows, _MOST_TABULATED_EXCESS * most_members)
    scale_of_excess = np.empty(STEPS_PER_WEIGHT * most_excess + 1)
    never_stopped = np.zeros(N_CONTROL_SLOTS, np.int64)
    tabulated_n_base = -1

    for cell in range(n_cells):
        problem = _problem_of_cell(rules, problems, cell)
        objectives = choices.objectives[cell]
        chosen = choices.chosen[cell]
        best_set = _of_cell(problems.best_set, cell)
        if best_set != UNDECIDED:
            size, _ = fit_set(problem, subset, best_set)
            objectives[0, 0] = subset_objective(problem, subset, size)
            mark_members(subset, size, chosen[0, 0])
            control[WORK_DONE] += 1
            finished = True
        elif has_tree or method == ENUMERATION:
            leaders = Leaders(
                objectives, chosen, rules.capacity, rss_limit, scale_of_size, scale_of_excess
            )
            if problem.n_base != tabulated_n_base:
                tabulate_scales(leaders, rules.criterion, rules.n_rows, problem.n_base)
                tabulated_n_base = problem.n_base
            if len(rules.capacity) == 1 and _needs_start(problem, subset, method, control):
                # A good first answer prunes much of the tree, and stands if time runs out.
                step_by_step(problem, subset, FORWARD, objectives, chosen, never_stopped)
            set_rss_limits(problem, leaders)
            offer(problem, subset, 0, leaders)  # the model with no candidate
            if has_tree:
                finished = branch_and_bound(problem, subset, leaders, tree, growth, control)
            else:
                finished = enumerate_subsets(problem, subset, leaders, control)
        else:
            finished = step_by_step(problem, subset, method, objectives, chosen, control)
        choices.finished[cell] = finished
        _fit_chosen(problem, subset, chosen, choices.rss[cell], choices.coef[cell])


@subroutine
def _needs_start(problem: Problem, subset: Subset, method: int, control: Integers) -> bool:
    """Tell whether forward selection should give an exact search its first answer.

    A growing tree's first branch does that for less. Among collinear columns, though, several
    subsets tie, and every criterion is to settle that in the same way.
    """
    if method != GROWING or control[STOP]:
        return True
    _, independent = fit_set(problem, subset, _ALL_COLUMNS)
    return not independent


@helper
def _of_cell(values: AnyArray, cell: int) -> Any:
    """Give a cell's entry, or the one entry that all cells share."""
    return values[min(cell, len(values) - 1)]


@helper
def _problem_of_cell(rules: Rules, problems: Problems, cell: int) -> Problem:
    return Problem(
        gram=_of_cell(problems.gram, cell),
        cov=_of_cell(problems.cov, cell),
        weight=_of_cell(problems.weight, cell),
        starts=rules.starts,
        tolerance=_of_cell(problems.tolerance, cell),
        criterion=rules.criterion,
        n_rows=rules.n_rows,
        n_base=_of_cell(problems.n_base, cell),
        slope=_of_cell(problems.slope, cell),
        max_size=_of_cell(problems.max_size, cell),
        f_enter=rules.f_enter,
        f_leave=rules.f_leave,
        basis=_of_cell(problems.basis, cell),
        columns=_of_cell(problems.columns, cell),
        series=_of_cell(problems.series, cell),
        fold_edges=rules.fold_edges,
    )


@subroutine
def _fit_chosen(
    problem: Problem, subset: Subset, chosen: Booleans, rss: Floats, coef: Floats
) -> None:
    """Fill `rss` (slot, rank) for each `chosen` subset, and `coef` (column,) for the last."""
    n_slots, n_ranks, n_columns = chosen.shape
    size = 0
    for slot in range(n_slots):
        for rank in range(n_ranks):
            size = 0
            for column in range(n_columns):
                if chosen[slot, rank, column] and add_column(problem, subset, size, column):
                    size += 1
            rss[slot, rank] = subset_rss(subset, size)
    back_substitute(subset.lower, subset.y_loadings, size)
    for place in range(size):
        coef[subset.members[place]] = subset.y_loadings[place]
