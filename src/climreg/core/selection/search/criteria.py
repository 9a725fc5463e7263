"""The criteria by which subsets are compared. See "Selection" in docs/methods.md.

Every criterion becomes an objective to be minimised, of the form RSS scale(W) + slope W, where W
is the sum of the members' weights: one each, or their variance inflation on a time axis. PRESS and
cross-validation are no less than RSS, so the same bounds serve them.
"""

import math

from climreg.core.compile import helper, subroutine
from climreg.core.selection.search.cholesky import LEAST_RSS, Subset, subset_rss
from climreg.core.selection.search.cross_validation import held_out_error
from climreg.core.selection.search.problem import Problem

# VALIDATED serves PRESS and cross-validation. Under F_RATIO the objective is RSS itself.
BIC, AIC, AICC, CP, ADJ_R2, VALIDATED, F_RATIO = range(7)
# An objective beats another only if it is below this share of it, so that rounding breaks no tie.
CLEARLY_BELOW = 1 - 1e-12
# With more parameters than this for each spare row, the scale of AICc would overflow.
_MOST_PER_SPARE_ROW = 300


@helper
def rss_scale(criterion: int, n_rows: int, n_base: int, weight: float) -> float:
    """Give scale(W): the factor by which a criterion multiplies the RSS of a subset of weight W."""
    n_parameters = n_base + weight
    if criterion == BIC:
        return math.exp(math.log(n_rows) * n_parameters / n_rows)
    if criterion == AIC:
        return math.exp(2 * n_parameters / n_rows)
    if criterion == AICC:  # the error variance is a parameter too
        spare_rows = n_rows - n_parameters - 2
        if spare_rows * _MOST_PER_SPARE_ROW > n_parameters:
            return math.exp(2 * (n_parameters + 1) / spare_rows)
        return math.inf
    if criterion == ADJ_R2:
        if n_parameters < n_rows:
            return (n_rows - n_base) / (n_rows - n_parameters)
        return math.inf
    return 1.0


@helper
def subset_weight(problem: Problem, subset: Subset, size: int) -> float:
    """Give W: the sum of the weights of the first `size` members."""
    weight = 0.0
    for place in range(size):
        weight += problem.weight[subset.members[place]]
    return weight


@subroutine
def subset_objective(problem: Problem, subset: Subset, size: int) -> float:
    """Give the objective of the first `size` members."""
    if problem.criterion == VALIDATED:
        # The floor grows with the size, so that the smallest of several exact fits wins.
        return max(held_out_error(problem, subset, size), LEAST_RSS * (1 + size))
    weight = subset_weight(problem, subset, size)
    scale = rss_scale(problem.criterion, problem.n_rows, problem.n_base, weight)
    return subset_rss(subset, size) * scale + problem.slope * weight


@helper
def f_ratio(problem: Problem, group: int, rss_without: float, rss_with: float, size: int) -> float:
    """Give the partial F of a group, in a subset that has `size` columns with it."""
    weight = 0.0
    for column in range(problem.starts[group], problem.starts[group + 1]):
        weight += problem.weight[column]
    error_variance = rss_with / (problem.n_rows - problem.n_base - size)
    return (rss_without - rss_with) / weight / error_variance
