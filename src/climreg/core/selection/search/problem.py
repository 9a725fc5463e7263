"""What the search of one cell is given."""

from typing import NamedTuple

from climreg.core.arrays import Floats, Integers
from climreg.core.compile import helper

# The methods of search.
BRANCH_AND_BOUND, GROWING, ENUMERATION, FORWARD, BACKWARD, STEPWISE = range(6)


class Problem(NamedTuple):
    """One cell's y and candidates, both of unit length and orthogonal to the base.

    Attributes
    ----------
    gram : (column, column)
        The correlations of the candidates. It is empty where they are too many.
    cov : (column,)
        The correlation of each candidate with y.
    weight : (column,)
        How many parameters each candidate counts as, which is at least one.
    starts : (group + 1,)
        The column at which each group starts, and last their number. A group moves as a whole.
    tolerance
        The variance that a column must keep, beside the members of a subset, to join them.
    criterion
        One of the codes in `criteria`.
    n_base
        The rank of the terms that are in every model.
    slope
        What the objective gains for each unit of weight. It is zero except under Mallows' Cp.
    max_size
        The most columns that a subset may have.
    f_enter, f_leave
        The thresholds of a stepwise search by F.
    basis : (base column, row)
        An orthonormal basis of the terms that are in every model.
    columns : (column, row)
        The candidates.
    series : (row,)
        The values of y.
    fold_edges : (fold + 1,)
        The row at which each fold of a cross-validation starts, and last the number of rows.
    """

    gram: Floats
    cov: Floats
    weight: Floats
    starts: Integers
    tolerance: float
    criterion: int
    n_rows: int
    n_base: int
    slope: float
    max_size: int
    f_enter: float
    f_leave: float
    basis: Floats
    columns: Floats
    series: Floats
    fold_edges: Integers


@helper
def correlation(problem: Problem, first: int, second: int) -> float:
    """Look up the correlation of two candidates, or work it out if there is no Gram matrix."""
    if len(problem.gram):
        return float(problem.gram[first, second])
    total = 0.0
    for row in range(problem.n_rows):
        total += problem.columns[first, row] * problem.columns[second, row]
    return total
