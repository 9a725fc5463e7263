"""Scores of how well a forecast orders the observations. See "Methods" in docs/verification.md."""

from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Floats, Integers
from climreg.core.compile import helper, kernel

# Values that differ by less than this share of a series' largest are tied. Otherwise rounding,
# which varies with how cells are batched, would decide their order.
_ROUNDING = 1e-11


class OrderScores(NamedTuple):
    """Two scores (cell,), which are NaN where they are undefined.

    Attributes
    ----------
    spearman
        The correlation of the ranks. Tied values share their mean rank.
    two_afc
        The share of pairs with different observations that the forecast orders rightly. A pair with
        equal forecasts counts half. This is the two-alternative forced choice score of Mason and
        Weigel (2009), and (1 + Somers' D) / 2.
    """

    spearman: Floats
    two_afc: Floats


def order_scores(observed: Floats, predicted: Floats) -> OrderScores:
    """Score series (row, cell), on the rows at which both have a value."""
    known = np.isfinite(observed) & np.isfinite(predicted)
    # The gaps are sorted last.
    both = np.empty((2, *known.T.shape))
    both[0] = np.where(known, observed, np.inf).T
    both[1] = np.where(known, predicted, np.inf).T
    scores = np.empty((2, known.shape[1]))
    _score(both, np.argsort(both), known.sum(axis=0), scores)
    return OrderScores(np.clip(scores[0], -1, 1), scores[1])


@helper
def _find_ties(values: Floats, order: Integers, n_below: Integers, ranks: Floats) -> None:
    """Give each row in `order` its number of lesser values, and its rank less the middle one."""
    count = len(order)
    tolerance = _ROUNDING * max(abs(values[order[0]]), abs(values[order[-1]]))
    start = 0
    for stop in range(1, count + 1):
        if stop == count or values[order[stop]] - values[order[stop - 1]] > tolerance:
            for place in range(start, stop):
                n_below[order[place]] = start
                ranks[order[place]] = (start + stop - count) / 2
            start = stop


@helper
def _count_up_to(tree: Integers, place: int) -> int:
    """Count the entries of a Fenwick tree at the places from 1 to `place`."""
    total = 0
    while place > 0:
        total += tree[np.uint64(place)]
        place &= place - 1
    return total


@helper
def _enter(tree: Integers, place: int) -> None:
    while place < len(tree):
        tree[np.uint64(place)] += 1
        place += place & -place


@kernel("(f8[:, :, ::1], i8[:, :, ::1], i8[::1], f8[:, ::1])", group="order")
def _score(both: Floats, orders: Integers, counts: Integers, scores: Floats) -> None:
    """Fill `scores` (2, cell), from the observations and forecasts (2, cell, row).

    Rows are taken by rising observation. A tree holds the forecasts of all lesser observations, so
    that a row's pairs with those are counted at once.
    """
    n_rows = both.shape[2]
    n_below = np.empty((2, n_rows), np.int64)
    ranks = np.empty((2, n_rows))
    tree = np.empty(n_rows + 1, np.int64)
    n_at_place = np.empty(n_rows + 1, np.int64)
    for cell in range(len(counts)):
        count = counts[cell]
        for side in range(2 if count else 0):
            _find_ties(both[side, cell], orders[side, cell, :count], n_below[side], ranks[side])
        tree[:] = 0
        n_at_place[:] = 0
        n_entered = n_pairs = 0
        n_right = products = observed_squares = predicted_squares = 0.0
        for step in range(count):
            row = orders[0, cell, step]
            while n_entered < n_below[0, row]:
                place = n_below[1, orders[0, cell, n_entered]] + 1
                _enter(tree, place)
                n_at_place[place] += 1
                n_entered += 1
            n_pairs += n_entered
            n_right += _count_up_to(tree, n_below[1, row]) + n_at_place[n_below[1, row] + 1] / 2
            products += ranks[0, row] * ranks[1, row]
            observed_squares += ranks[0, row] ** 2
            predicted_squares += ranks[1, row] ** 2
        scores[0, cell] = products / np.sqrt(observed_squares * predicted_squares)
        scores[1, cell] = n_right / n_pairs
