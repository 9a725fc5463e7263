"""The best subsets that an exact search has met, and the bounds that they set on the rest."""

import math
from typing import NamedTuple

from climreg.core.arrays import Booleans, Floats, Integers
from climreg.core.compile import helper, subroutine
from climreg.core.selection.search.cholesky import LEAST_RSS, Subset, mark_members
from climreg.core.selection.search.criteria import CLEARLY_BELOW, rss_scale, subset_objective
from climreg.core.selection.search.problem import Problem

# The table of what extra weight costs has this many steps for each unit of weight.
STEPS_PER_WEIGHT = 8
# One subset, fitted in two orders of entry, has objectives that agree to this share.
_SAME_OBJECTIVE = 1e-6


class Leaders(NamedTuple):
    """The best subsets so far. They have a slot for each size, or one slot for all sizes.

    Attributes
    ----------
    objectives : (slot, rank)
        Rising along the ranks, and infinite where there is no subset yet.
    chosen : (slot, rank, column)
        The members of each subset.
    capacity : (slot,)
        How many ranks each slot is to hold.
    rss_limit : (size, size)
        At [a, b], the greatest RSS that could still enter at some size from a to b.
    scale_of_size : (size,)
        The criterion's factor on the RSS, where each member has a weight of one.
    scale_of_excess : (step,)
        The least further factor for weight beyond one a member, in STEPS_PER_WEIGHT.
    """

    objectives: Floats
    chosen: Booleans
    capacity: Integers
    rss_limit: Floats
    scale_of_size: Floats
    scale_of_excess: Floats


@helper
def tabulate_scales(leaders: Leaders, criterion: int, n_rows: int, n_base: int) -> None:
    """Fill in the two tables of scales."""
    for size in range(len(leaders.scale_of_size)):
        leaders.scale_of_size[size] = rss_scale(criterion, n_rows, n_base, float(size))
    for step in range(len(leaders.scale_of_excess)):
        scale = rss_scale(criterion, n_rows, n_base, step / STEPS_PER_WEIGHT)
        leaders.scale_of_excess[step] = scale / leaders.scale_of_size[0]


@subroutine
def set_rss_limits(problem: Problem, leaders: Leaders) -> None:
    """Work out `rss_limit` from the worst subset that each slot holds."""
    for largest in range(len(leaders.rss_limit)):
        greatest = -math.inf
        for size in range(largest, -1, -1):
            slot = min(size, len(leaders.objectives) - 1)
            if size <= problem.max_size and leaders.capacity[slot]:
                worst = leaders.objectives[slot, leaders.capacity[slot] - 1]
                limit = (worst - problem.slope * size) / leaders.scale_of_size[size]
                if limit > greatest:
                    greatest = limit
            leaders.rss_limit[size, largest] = greatest


@helper
def charged_rss(leaders: Leaders, slope: float, rss: float, excess: float) -> float:
    """Charge an RSS for an `excess` of weight beyond one a column, to compare it with a limit."""
    step = min(int(max(excess, 0.0) * STEPS_PER_WEIGHT), len(leaders.scale_of_excess) - 1)
    return float(max(rss, LEAST_RSS) * leaders.scale_of_excess[step] + slope * excess)


@subroutine
def offer(problem: Problem, subset: Subset, size: int, leaders: Leaders) -> None:
    """Put a fitted subset among the leaders, if it beats the worst of its slot and is new."""
    slot = min(size, len(leaders.objectives) - 1)
    objectives = leaders.objectives[slot]
    chosen = leaders.chosen[slot]
    objective = subset_objective(problem, subset, size)
    rank = leaders.capacity[slot] - 1
    if rank < 0 or not objective < objectives[rank] * CLEARLY_BELOW:
        return
    for better in range(rank):
        is_close = abs(objectives[better] - objective) <= _SAME_OBJECTIVE * objective
        if is_close and _all_marked(subset, size, chosen[better]):
            return
    while rank and objective < objectives[rank - 1]:
        objectives[rank] = objectives[rank - 1]
        for column in range(chosen.shape[1]):
            chosen[rank, column] = chosen[rank - 1, column]
        rank -= 1
    objectives[rank] = objective
    mark_members(subset, size, chosen[rank])
    set_rss_limits(problem, leaders)


@helper
def _all_marked(subset: Subset, size: int, chosen: Booleans) -> bool:
    n_marked = 0
    for place in range(size):
        n_marked += chosen[subset.members[place]]
    return n_marked == size
