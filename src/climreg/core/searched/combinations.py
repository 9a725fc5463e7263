"""The combination of columns, one from each of several ranges, that explains the most."""

from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Floats, Integers
from climreg.core.compile import helper, kernel

# A column that keeps less than this share of its sum of squares repeats those chosen before it.
_SPANNED = 1e-11


class Ranges(NamedTuple):
    """Which candidates may be combined. They are chosen in rising order.

    Attributes
    ----------
    stops : (choice,)
        Each choice lies before its stop.
    next_allowed : (candidate,)
        The first candidate that may follow each.
    """

    stops: Integers
    next_allowed: Integers


def best_combinations(gram: Floats, cross: Floats, ranges: Ranges) -> Integers:
    """Try every combination in every cell, and give the best as (cell, choice).

    `gram` (design, candidate, candidate) holds the candidates' products with each other, and
    `cross` (cell, candidate) those with y. There is one design, or one for each cell.
    """
    best = np.zeros((len(cross), len(ranges.stops)), np.int64)
    _search(np.ascontiguousarray(gram), np.ascontiguousarray(cross), *ranges, best)
    return best


@helper
def _take_out(
    gram: Floats,
    depth: int,
    chosen: int,
    later: range,
    loadings: Floats,
    cross: Floats,
    squares: Floats,
) -> float:
    """Take the `chosen` candidate out of y and the `later` ones, and give what it explains.

    This is one step of Cholesky's method. `loadings`, `cross` and `squares` are (depth, candidate):
    the factor's columns, and what is left of the products with y and of the sums of squares.
    """
    scale = 0.0
    if squares[depth, chosen] > _SPANNED * gram[chosen, chosen]:
        scale = 1 / np.sqrt(squares[depth, chosen])
    y_loading = cross[depth, chosen] * scale
    for candidate in later:
        loadings[depth, candidate] = gram[chosen, candidate]
    for earlier in range(depth):
        weight = loadings[earlier, chosen]
        for candidate in later:
            loadings[depth, candidate] -= weight * loadings[earlier, candidate]
    for candidate in later:
        loading = loadings[depth, candidate] * scale
        loadings[depth, candidate] = loading
        cross[depth + 1, candidate] = cross[depth, candidate] - y_loading * loading
        squares[depth + 1, candidate] = squares[depth, candidate] - loading * loading
    return float(y_loading * y_loading)


@kernel("(f8[:, :, ::1], f8[:, ::1], i8[::1], i8[::1], i8[:, ::1])", group="combinations")
def _search(
    grams: Floats, all_cross: Floats, stops: Integers, next_allowed: Integers, best: Integers
) -> None:
    """Fill in `best`, going depth first. Of combinations that tie, the first is kept."""
    n_candidates = all_cross.shape[1]
    last = len(stops) - 1
    loadings = np.empty((last + 1, n_candidates))
    cross = np.empty((last + 1, n_candidates))
    squares = np.empty((last + 1, n_candidates))
    least_squares = np.empty(n_candidates)
    explained = np.zeros(last + 1)
    chosen = np.empty(last + 1, np.int64)
    for cell in range(len(best)):
        gram = grams[min(cell, len(grams) - 1)]
        for candidate in range(n_candidates):
            cross[0, candidate] = all_cross[cell, candidate]
            squares[0, candidate] = gram[candidate, candidate]
            least_squares[candidate] = _SPANNED * gram[candidate, candidate]
        most = -1.0
        depth = 0
        chosen[0] = 0
        while depth >= 0:
            if depth == last:
                for candidate in range(np.uint64(chosen[last]), np.uint64(stops[last])):
                    # Multiplying in place of dividing keeps this, the innermost loop, short.
                    product = cross[last, candidate] ** 2
                    square = squares[last, candidate]
                    if square <= least_squares[candidate]:
                        product = 0.0
                        square = 1.0
                    if product > (most - explained[last]) * square:
                        most = explained[last] + product / square
                        best[cell] = chosen
                        best[cell, last] = candidate
            if depth == last or chosen[depth] >= stops[depth]:
                depth -= 1
                if depth >= 0:
                    chosen[depth] += 1
                continue
            first = next_allowed[chosen[depth]]
            later = range(np.uint64(first), np.uint64(n_candidates))
            gain = _take_out(gram, depth, chosen[depth], later, loadings, cross, squares)
            explained[depth + 1] = explained[depth] + gain
            depth += 1
            chosen[depth] = first
