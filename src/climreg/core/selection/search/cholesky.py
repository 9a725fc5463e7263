"""The least-squares fit of a subset, by a Cholesky factor that grows a column at a time."""

import math
from typing import NamedTuple

from climreg.core.arrays import Booleans, Floats, Integers
from climreg.core.compile import helper, subroutine
from climreg.core.selection.search.problem import Problem, correlation

# Below this share of y's sum of squares a fit is exact, and the smaller model wins.
LEAST_RSS = 1e-12
# What `add_group` gives in place of a size, when the group cannot be added.
NOT_ADDED = -1


class Subset(NamedTuple):
    """Storage for the fit of a subset. Its size is passed beside it.

    The first places of a fit are the fit of the first members alone, so a search drops the last
    members just by passing a smaller size.

    Attributes
    ----------
    members : (place,)
        The columns, in their order of entry.
    lower : (place, place)
        The Cholesky factor of their Gram matrix.
    y_loadings : (place,)
        The component of y along what each member adds to those before it.
    """

    members: Integers
    lower: Floats
    y_loadings: Floats


@helper
def add_column(problem: Problem, subset: Subset, size: int, column: int) -> bool:
    """Add a column after the first `size` members. Give False if those determine it."""
    members, lower, y_loadings = subset
    pivot = correlation(problem, column, column)
    cov = problem.cov[column]
    for place in range(size):
        loading = correlation(problem, column, members[place])
        for earlier in range(place):
            loading -= lower[size, earlier] * lower[place, earlier]
        loading /= lower[place, place]
        lower[size, place] = loading
        pivot -= loading * loading
        cov -= loading * y_loadings[place]
    if not pivot > problem.tolerance:
        return False
    members[size] = column
    lower[size, size] = math.sqrt(pivot)
    y_loadings[size] = cov / lower[size, size]
    return True


@subroutine
def add_group(problem: Problem, subset: Subset, size: int, group: int) -> int:
    """Add a group's columns after the first `size` members. Give the new size, or NOT_ADDED."""
    for column in range(problem.starts[group], problem.starts[group + 1]):
        if size >= len(subset.members) or not add_column(problem, subset, size, column):
            return NOT_ADDED
        size += 1
    return size


@subroutine
def fit_set(problem: Problem, subset: Subset, present: int) -> tuple[int, bool]:
    """Fit a set of columns. Give how many were fitted, and whether that is all of them.

    The fit stops at a column that those before it determine, which is left as the next member.
    """
    size = 0
    for column in range(len(problem.cov)):
        if present >> column & 1:
            if not add_column(problem, subset, size, column):
                subset.members[size] = column
                return size, False
            size += 1
    return size, True


@helper
def subset_rss(subset: Subset, size: int) -> float:
    """Give the share of y's sum of squares that the first `size` members leave unexplained."""
    rss = 1.0
    for place in range(size):
        rss -= subset.y_loadings[place] ** 2
    return max(rss, LEAST_RSS)


@helper
def mark_members(subset: Subset, size: int, chosen: Booleans) -> None:
    """Set `chosen` (column,) to be true at the first `size` members alone."""
    for column in range(len(chosen)):
        chosen[column] = False
    for place in range(size):
        chosen[subset.members[place]] = True


@helper
def back_substitute(lower: Floats, values: Floats, size: int) -> None:
    """Solve L'x = `values` in place, where L is the first `size` rows and columns of `lower`."""
    for place in range(size - 1, -1, -1):
        values[place] /= lower[place, place]
        for earlier in range(place):
            values[earlier] -= values[place] * lower[place, earlier]
