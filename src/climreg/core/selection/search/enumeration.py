"""The exact search that visits every subset up to the greatest size."""

import numpy as np

from climreg.core.arrays import Integers
from climreg.core.compile import allocating_subroutine
from climreg.core.progress import STOP, WORK_DONE
from climreg.core.selection.search.cholesky import NOT_ADDED, Subset, add_group, subset_rss
from climreg.core.selection.search.leaders import Leaders, offer
from climreg.core.selection.search.problem import Problem


@allocating_subroutine
def enumerate_subsets(
    problem: Problem, subset: Subset, leaders: Leaders, control: Integers
) -> bool:
    """Offer every subset to the `leaders`, and tell whether the search was allowed to finish.

    It goes depth first, so each subset is fitted by adding one group to a fit that is in hand.
    """
    n_groups = len(problem.starts) - 1
    # By depth: the group that was added there, and the number of columns before it.
    groups = np.empty(problem.max_size + 1, np.int64)
    sizes = np.zeros(problem.max_size + 2, np.int64)
    depth = 0
    group = 0
    while group < n_groups or depth:
        if group == n_groups or sizes[depth] == problem.max_size:
            if not depth or control[STOP]:
                return not control[STOP]
            depth -= 1
            group = groups[depth] + 1
            control[WORK_DONE] += 1
            continue
        size = add_group(problem, subset, sizes[depth], group)
        if size != NOT_ADDED and size <= problem.max_size:
            if subset_rss(subset, size) < leaders.rss_limit[size, size]:
                offer(problem, subset, size, leaders)
            groups[depth] = group
            depth += 1
            sizes[depth] = size
        group += 1
    return True
