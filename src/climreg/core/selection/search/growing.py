"""The exact search by PRESS or cross-validation. See "Selection" in docs/methods.md.

It is a tree of added columns, since held-out errors are cheap to update as a subset grows. A node
is a subset, and has some columns that are still open. It takes in the open column that matters
most, which makes a child, and afterwards closes that column for good.

No subset below a node has an error under the RSS of its *full* fit, which takes all the open
columns. For PRESS there is a sharper bound. Let u be the residuals of the full fit, and h the
leverages of the node's own subset. The residuals e of any subset between them have u'e = RSS, and
its leverages are at least h. So by the Cauchy-Schwarz inequality

    PRESS >= sum of (e / (1 - h))^2 >= RSS^2 / sum of (u (1 - h))^2

Whatever may lead is fitted afresh, so the rounding of the updates can cost time but not the answer.
"""

from typing import NamedTuple, Self

import numpy as np

from climreg.core.arrays import Floats, Integers
from climreg.core.compile import subroutine
from climreg.core.progress import STOP, WORK_DONE
from climreg.core.selection.search import held_out
from climreg.core.selection.search.cholesky import Subset, fit_set
from climreg.core.selection.search.leaders import Leaders, offer
from climreg.core.selection.search.problem import Problem

# A bound on the rounding of an updated error, for each unit by which the updates may inflate it.
_UPDATE_ROUNDING = 1e-12
# An error is trusted less than an RSS, by this factor.
_CAUTION = 100
_NO_PLACE = -1

# The slots of a row of `Growth.nodes`.
_N_OPEN = 0
_TO_CLOSE = 1  # the place of the column that the node's last child took in
_FULL_FIT = 2  # the depth at which the node's full fit is stored: its own, or an ancestor's
_PRESENT = 3  # the set of the node's columns
_NEEDED = 4  # the set of all columns of the groups that have one present
_BROKEN = 5  # the set of all columns of the groups that have one closed
_N_SLOTS = 6
# The slots of a row of `Growth.measures`.
_RSS = 0  # that of the full fit
_BOUND = 1
_DOUBT = 2  # a bound on the rounding of the node's errors
_N_MEASURES = 3


class Root(NamedTuple):
    """The fit of a set of independent columns, among which `place` counts.

    Attributes
    ----------
    columns : (place,)
    group_of : (column,)
        The set of the columns that share a group with each.
    inverse : (depth, place, place)
        The inverse Gram matrix, and below it room for those of the nodes' full fits.
    coef : (depth, place)
        Likewise, the coefficients.
    rss, rounding
        The RSS, and a bound on the rounding of any that is found from `inverse`.
    """

    columns: Integers
    group_of: Integers
    inverse: Floats
    coef: Floats
    rss: float
    rounding: float


class Growth(NamedTuple):
    """Storage for the nodes from the empty subset to the current one. A node's depth is its size.

    The places of the columns are followed by those of the base's, and by that of y.

    Attributes
    ----------
    nodes, measures : (depth, slot)
    open_places : (depth, index)
        Those of the open columns in rising order, and then that of y.
    remainders : (depth, place, row)
        What the subset leaves of each column. Only PRESS goes below the first depth.
    spare, full_squares : (depth, row)
        For PRESS: one less the leverage, and the squared residuals of the full fit.
    products, shares
        For longer folds: the state and the work space of `take_out_of_folds`.
    """

    nodes: Integers
    measures: Floats
    open_places: Integers
    remainders: Floats
    spare: Floats
    full_squares: Floats
    products: Floats
    shares: Floats

    @classmethod
    def empty(cls, n_columns: int, n_base: int, n_rows: int, n_folds: int) -> Self:
        """Make the storage. With no columns it has no nodes."""
        n_depths = n_columns + 1 if n_columns else 0
        n_places = n_columns + n_base + 1
        by_row = n_depths if n_folds == n_rows else 0
        return cls(
            nodes=np.empty((n_depths, _N_SLOTS), np.int64),
            measures=np.empty((n_depths, _N_MEASURES)),
            open_places=np.empty((n_depths, n_places), np.int64),
            remainders=np.empty((max(by_row, 1), n_places, n_rows)),
            spare=np.empty((by_row, n_rows)),
            full_squares=np.empty((by_row, n_rows)),
            products=np.empty((n_depths - by_row, 2, n_places, n_places, n_folds)),
            shares=np.empty((held_out.N_SHARES, n_places, n_folds)),
        )

    @staticmethod
    def n_values(n_columns: int, n_base: int, n_rows: int, n_folds: int) -> int:
        """Give about how many doubles the storage takes."""
        n_places = n_columns + n_base + 1
        if n_folds == n_rows:
            return n_columns * n_places * n_rows
        return n_columns * 2 * n_places**2 * n_folds


@subroutine
def grow_subsets(
    problem: Problem,
    subset: Subset,
    leaders: Leaders,
    root: Root,
    growth: Growth,
    control: Integers,
) -> bool:
    """Visit the nodes that the bounds leave, depth first. Give False if told to stop."""
    nodes, measures, open_places, remainders, spare, full_squares, products, shares = growth
    columns, group_of, inverse, coef, _, rounding = root
    limit = leaders.rss_limit
    by_row = len(spare) > 0
    y_place = len(columns) + len(problem.basis)
    margin = _CAUTION * rounding
    _start(problem, root, growth)
    depth = 0
    while depth >= 0:
        node = nodes[depth]
        n_open = node[_N_OPEN]
        places = open_places[depth]
        to_beat = limit[depth + 1, depth + n_open] if n_open else -np.inf
        has_grandchildren = depth + 1 < problem.max_size

        # Close the column that the last child took in, which raises the bound.
        closed = node[_TO_CLOSE]
        if closed != _NO_PLACE and n_open:
            if control[STOP]:
                return False
            node[_BROKEN] |= group_of[columns[closed]]
            if has_grandchildren:  # otherwise the children cost less than their bounds
                full = node[_FULL_FIT]
                measures[depth, _RSS] += coef[full, closed] ** 2 / inverse[full, closed, closed]
                least_rss = measures[depth, _RSS] - rounding
                measures[depth, _BOUND] = max(measures[depth, _BOUND], least_rss)
                if measures[depth, _BOUND] < to_beat:
                    _drop_from_full_fit(inverse, coef, full, depth, closed, places[:n_open])
                    node[_FULL_FIT] = depth
                    if by_row:
                        squares = full_squares[depth]
                        _square_residuals(
                            remainders[depth], coef[depth], places[: n_open + 1], squares
                        )
                        bound = _least_press(
                            measures[depth, _RSS] - margin, squares, spare[depth], margin
                        )
                        measures[depth, _BOUND] = max(measures[depth, _BOUND], bound)
        if not measures[depth, _BOUND] < to_beat or node[_NEEDED] & node[_BROKEN]:
            depth -= 1
            continue

        # Take the next column off the open ones.
        full = node[_FULL_FIT]
        index = n_open - 1
        if has_grandchildren:
            index = _most_costly(inverse[full], coef[full], places[:n_open])
        pivot = places[index]
        for later in range(index, n_open):
            places[later] = places[later + 1]
        n_open -= 1
        node[_N_OPEN] = n_open
        node[_TO_CLOSE] = pivot
        present = node[_PRESENT] | 1 << columns[pivot]
        needed = node[_NEEDED] | group_of[columns[pivot]]
        if needed & node[_BROKEN]:
            continue

        # Find the child's error, and offer its subset if that may lead and its groups are whole.
        size = depth + 1
        if by_row:
            error, inflation = held_out.press_with(
                remainders[depth, pivot],
                remainders[depth, y_place],
                spare[depth],
                remainders[size, y_place],
                spare[size],
            )
        else:
            first = 0 if has_grandchildren else n_open
            error, inflation = held_out.take_out_of_folds(
                products[depth], pivot, places[first : n_open + 1], shares, products[size]
            )
        doubt = measures[depth, _DOUBT] + _UPDATE_ROUNDING * inflation
        least_error = error - doubt * (1 + abs(error))
        if present == needed and not least_error >= limit[size, size]:
            _, independent = fit_set(problem, subset, present)
            if independent:
                offer(problem, subset, size, leaders)
        if not (n_open and has_grandchildren):
            continue

        # Go down to the child, if any subset below it can lead.
        control[WORK_DONE] += 1
        bound = measures[depth, _BOUND]
        if by_row:
            least_rss = measures[depth, _RSS] - margin
            bound = max(bound, _least_press(least_rss, full_squares[full], spare[size], margin))
            if not bound < limit[size + 1, size + n_open]:
                continue
            held_out.take_out_of_columns(
                remainders[depth], pivot, places[:n_open], remainders[size]
            )
        for index in range(n_open + 1):
            open_places[size, index] = places[index]
        child = nodes[size]
        child[_N_OPEN] = n_open
        child[_TO_CLOSE] = _NO_PLACE
        child[_FULL_FIT] = full
        child[_PRESENT] = present
        child[_NEEDED] = needed
        child[_BROKEN] = node[_BROKEN]
        measures[size, _RSS] = measures[depth, _RSS]
        measures[size, _BOUND] = bound
        measures[size, _DOUBT] = doubt
        depth = size
    return True


@subroutine
def _start(problem: Problem, root: Root, growth: Growth) -> None:
    """Make the node of the empty subset, at which every column is open."""
    n_open = len(root.columns)
    n_base = len(problem.basis)
    y_place = n_open + n_base
    series = growth.remainders[0]
    for row in range(problem.n_rows):
        for place in range(n_open):
            series[place, row] = problem.columns[root.columns[place], row]
        for term in range(n_base):
            series[n_open + term, row] = problem.basis[term, row]
        series[y_place, row] = problem.series[row]
    places = growth.open_places[0]
    for place in range(y_place + 1):
        places[place] = place

    doubt = _CAUTION * root.rounding
    if len(growth.spare):
        places[n_open] = y_place
        for row in range(problem.n_rows):
            growth.spare[0, row] = 1.0
            for term in range(n_base):
                growth.spare[0, row] -= problem.basis[term, row] ** 2
        _square_residuals(series, root.coef[0], places[: n_open + 1], growth.full_squares[0])
    else:
        products = growth.products[0]
        held_out.sum_by_fold(series[: y_place + 1], problem.fold_edges, products)
        for pivot in range(y_place - 1, n_open - 1, -1):
            places[pivot] = y_place
            is_aliased = products[held_out.TRAINING, pivot, pivot, 0] == 0 and (
                products[held_out.HELD_OUT, pivot, pivot, 0] == 0
            )
            if not is_aliased:
                _, inflation = held_out.take_out_of_folds(
                    products, pivot, places[: pivot + 1], growth.shares, products
                )
                doubt += _UPDATE_ROUNDING * inflation

    node = growth.nodes[0]
    node[_N_OPEN] = n_open
    node[_TO_CLOSE] = _NO_PLACE
    node[_FULL_FIT] = 0
    node[_PRESENT] = 0
    node[_NEEDED] = 0
    node[_BROKEN] = 0
    growth.measures[0, _RSS] = root.rss
    growth.measures[0, _BOUND] = root.rss - root.rounding
    growth.measures[0, _DOUBT] = doubt


@subroutine
def _most_costly(inverse: Floats, coef: Floats, places: Integers) -> int:
    """Give the index, among `places`, of the column whose closing would raise the RSS most."""
    best = 0
    greatest = 0.0
    for index in range(len(places)):
        place = np.uint64(places[index])
        cost = coef[place] ** 2 / inverse[place, place]
        if cost > greatest:
            best = index
            greatest = cost
    return best


@subroutine
def _drop_from_full_fit(
    inverse: Floats, coef: Floats, old: int, new: int, dropped: int, places: Integers
) -> None:
    """Sweep a column out of the full fit at depth `old`, and store that of `places` at `new`."""
    coupling = inverse[old, dropped]
    source = inverse[old]
    target = inverse[new]
    reciprocal = 1 / coupling[dropped]
    dropped_coef = coef[old, dropped]
    for index in range(len(places)):
        place = np.uint64(places[index])
        multiplier = coupling[place] * reciprocal
        coef[new, place] = coef[old, place] - multiplier * dropped_coef
        for other_index in range(len(places)):
            other = np.uint64(places[other_index])
            target[place, other] = source[place, other] - multiplier * coupling[other]


@subroutine
def _square_residuals(remainders: Floats, coef: Floats, places: Integers, squares: Floats) -> None:
    """Fill `squares` (row,) with those of the full fit's residuals. The last of `places` is y's."""
    y = remainders[places[len(places) - 1]]
    for row in range(len(squares)):
        squares[row] = y[row]
    for index in range(len(places) - 1):
        column = remainders[places[index]]
        slope = coef[places[index]]
        for row in range(len(squares)):
            squares[row] -= slope * column[row]
    for row in range(len(squares)):
        squares[row] *= squares[row]


@subroutine
def _least_press(least_rss: float, full_squares: Floats, spare: Floats, margin: float) -> float:
    """Give the bound on PRESS that the module's docstring derives, less a margin for rounding."""
    total = margin
    for row in range(len(spare)):
        total += full_squares[row] * spare[row] * spare[row]
    return max(least_rss, 0.0) ** 2 / total
