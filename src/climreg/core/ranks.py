"""Ranks along the rows of a batch."""

from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Floats, Integers, aligned_empty
from climreg.core.compile import helper, kernel


class _Ranking(NamedTuple):
    """Series ranked within groups of rows.

    Attributes
    ----------
    ranks, group_sizes : (series, row)
        Each row's rank from 1, and the size of its group.
    score_variance : (series,)
        The variance of Kendall's score under independence, allowing for ties.
    """

    ranks: Floats
    group_sizes: Floats
    score_variance: Floats


def ranks(values: Floats, counts: Integers) -> Floats:
    """Rank the first `counts` of each series (series, row) from 1. Ties share their mean rank."""
    padded = np.where(np.arange(values.shape[1]) < counts[:, None], values, np.inf)
    one_group = np.zeros((1, values.shape[1]), np.int64)
    return _ranking(padded, one_group, np.argsort(padded, axis=1)).ranks


def ranks_within(values: Floats, groups: Integers) -> tuple[Floats, Floats]:
    """Rank each series (series, row) within its groups (pattern, row), such as calendar months.

    Returns
    -------
    ranks : (series, row)
        Scaled to lie between 0 and 1.
    score_variance : (series,)
        The variance of Kendall's score under independence, allowing for ties.
    """
    ranking = _ranking(np.ascontiguousarray(values), groups, order_within(values, groups))
    return ranking.ranks / (ranking.group_sizes + 1), ranking.score_variance


def order_within(values: Floats, groups: Integers) -> Integers:
    """Give the order (series, row) that sorts each series by group, and then by value."""
    return np.lexsort((values, np.broadcast_to(groups, values.shape)), axis=1)


def _ranking(values: Floats, groups: Integers, order: Integers) -> _Ranking:
    ranking = _Ranking(
        ranks=aligned_empty(*values.shape),
        group_sizes=np.empty(values.shape),
        score_variance=np.empty(len(values)),
    )
    _rank(values, groups, np.ascontiguousarray(order), *ranking)
    return ranking


@helper
def _kendall_term(size: float) -> float:
    """Give 18 times the variance of Kendall's score among `size` different values."""
    return size * (size - 1) * (2 * size + 5)


@kernel("(f8[:, ::1], i8[:, ::1], i8[:, ::1], f8[:, ::1], f8[:, ::1], f8[::1])")
def _rank(
    values: Floats,
    groups: Integers,
    order: Integers,
    ranked: Floats,
    group_sizes: Floats,
    score_variance: Floats,
) -> None:
    """Fill in a `_Ranking`, by walking each series in an `order` that sorts it within groups."""
    n_rows = values.shape[1]
    for series in range(len(values)):
        pattern = min(series, len(groups) - 1)
        group_start = 0
        tie_start = 0
        total = 0.0
        for end in range(1, n_rows + 1):
            row = order[series, end - 1]
            next_row = order[series, min(end, n_rows - 1)]
            ends_group = end == n_rows or groups[pattern, row] != groups[pattern, next_row]
            if ends_group or values[series, row] != values[series, next_row]:
                mean_rank = (tie_start + end + 1) / 2 - group_start
                for place in range(tie_start, end):
                    ranked[series, order[series, place]] = mean_rank
                total -= _kendall_term(float(end - tie_start))
                tie_start = end
            if ends_group:
                size = float(end - group_start)
                for place in range(group_start, end):
                    group_sizes[series, order[series, place]] = size
                total += _kendall_term(size)
                group_start = end
        score_variance[series] = total / 18
