"""Ranks along the rows of a batch."""

import numpy as np

from climreg.core.arrays import Floats, Integers, aligned_empty
from climreg.core.compile import kernel


def ranks(values: Floats, counts: Integers) -> Floats:
    """Rank the first `counts` of each series (series, row) from 1. Ties share their mean rank."""
    padded = np.where(np.arange(values.shape[1]) < counts[:, None], values, np.inf)
    groups = np.zeros((1, values.shape[1]), np.int64)
    return _ranked(padded, groups, np.argsort(padded, axis=1))[0]


def ranks_within(values: Floats, groups: Integers) -> tuple[Floats, Floats]:
    """Rank each series within its groups (pattern, row), scaled to lie between 0 and 1.

    Also gives the variance of Kendall's score under independence, allowing for ties.
    """
    order = np.lexsort((values, np.broadcast_to(groups, values.shape)), axis=1)
    ranked, sizes, variance = _ranked(np.ascontiguousarray(values), groups, order)
    return ranked / (sizes + 1), variance


def _ranked(values: Floats, groups: Integers, order: Integers) -> tuple[Floats, Floats, Floats]:
    ranked, sizes = aligned_empty(*values.shape), np.empty(values.shape)
    variance = np.empty(len(values))
    _rank(values, groups, np.ascontiguousarray(order), ranked, sizes, variance)
    return ranked, sizes, variance


@kernel("(f8[:, ::1], i8[:, ::1], i8[:, ::1], f8[:, ::1], f8[:, ::1], f8[::1])")
def _rank(
    values: Floats,
    groups: Integers,
    order: Integers,
    ranked: Floats,
    sizes: Floats,
    variance: Floats,
) -> None:
    n_rows = values.shape[1]
    for series in range(len(values)):
        pattern, group_start, tie_start, total = min(series, len(groups) - 1), 0, 0, 0.0
        for end in range(1, n_rows + 1):
            row, following = order[series, end - 1], order[series, min(end, n_rows - 1)]
            ends_group = end == n_rows or groups[pattern, row] != groups[pattern, following]
            if ends_group or values[series, row] != values[series, following]:
                for place in range(tie_start, end):
                    ranked[series, order[series, place]] = (tie_start + end + 1) / 2 - group_start
                tied, tie_start = float(end - tie_start), end
                total -= tied * (tied - 1) * (2 * tied + 5)
            if ends_group:
                size = float(end - group_start)
                for place in range(group_start, end):
                    sizes[series, order[series, place]] = size
                total, group_start = total + size * (size - 1) * (2 * size + 5), end
        variance[series] = total / 18
