"""The exact search by branch and bound. See "Selection" in docs/methods.md.

It is a tree of dropped columns. Each node is a subset, whose columns are fixed or droppable. Its
child i drops droppable column i and fixes those before it. Dropping a column never lowers the RSS,
so a node's RSS bounds that of all the nodes below it.

A node holds the inverse Gram matrix of its droppable columns, from which the cost of dropping each
is one division. So the columns are sorted at every node, and a child is pruned, or found to have no
useful child of its own, before its matrix is made. Whatever passes the bounds is fitted afresh by
Cholesky, so the rounding that gathers in the inverses can cost time but not the answer.

A set of columns is held in the bits of one integer. Inner loops count in unsigned integers, which
spares numba's test for a negative index.
"""

from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Floats, Integers
from climreg.core.compile import allocating_subroutine, helper, subroutine
from climreg.core.progress import STOP, WORK_DONE
from climreg.core.selection.search.cholesky import Subset, back_substitute, fit_set, subset_rss
from climreg.core.selection.search.growing import Growth, Root, grow_subsets
from climreg.core.selection.search.leaders import Leaders, charged_rss, offer
from climreg.core.selection.search.problem import Problem

# A signed integer has bits for this many columns.
MOST_COLUMNS = 63
# The low bits of a key for sorting, which hold its place.
_PLACE_BITS = 0b111111
# The rounding error of an RSS in the tree, for each column and unit of variance inflation.
_RSS_ROUNDING = 4e-16
# A column takes part in a linear dependency if its coefficient there is above this.
_LEAST_INVOLVED = 1e-7

# The slots of a row of `Tree.nodes`.
_N_FIXED = 0
_N_DROPPABLE = 1
_NEXT_CHILD = 2  # children are visited from the last, which is the cheapest to drop
_FIRST_USEFUL_CHILD = 3
_PRESENT = 4  # the set of the node's columns
_NEEDED = 5  # the set of all columns of the groups that have a fixed one
_BROKEN = 6  # the set of all columns of the groups that have lost one
_N_SLOTS = 7


class Tree(NamedTuple):
    """Storage for the nodes from the root to the current one.

    A node's droppable columns are in order of falling cost, and `place` counts along them.

    Attributes
    ----------
    group_of : (column,)
        The set of the columns that share a group with each.
    nodes : (depth, slot)
    rss : (depth,)
    droppable, coef, cost : (depth, place)
        Each column, its coefficient, and the rise in RSS if it is dropped.
    inverse : (depth, place, place)
        The inverse Gram matrix, at the droppable columns.
    diagonal : (depth, place)
        The diagonal of `inverse`, kept apart so that it is read in one run.
    excess : (depth, place + 1)
        The weight, beyond one a column, of the fixed columns and those before each place.
    new_coef, new_cost : (place,)
        Those of the node that is being made, before its columns are sorted.
    multiplier : (place,)
        What share of the dropped column's row that node takes from each row of the inverse.
    order : (place,)
        The old place of each of that node's sorted columns.
    """

    group_of: Integers
    nodes: Integers
    rss: Floats
    droppable: Integers
    coef: Floats
    cost: Floats
    inverse: Floats
    diagonal: Floats
    excess: Floats
    new_coef: Floats
    new_cost: Floats
    multiplier: Floats
    order: Integers


@allocating_subroutine
def empty_tree(starts: Integers) -> Tree:
    """Make the storage for a tree over the groups that begin at the columns `starts`."""
    n_columns = starts[-1]
    group_of = np.empty(n_columns, np.int64)
    for group in range(len(starts) - 1):
        for column in range(starts[group], starts[group + 1]):
            group_of[column] = (1 << starts[group + 1]) - (1 << starts[group])
    n_levels = n_columns + 1
    return Tree(
        group_of=group_of,
        nodes=np.empty((n_levels, _N_SLOTS), np.int64),
        rss=np.empty(n_levels),
        droppable=np.empty((n_levels, n_levels), np.int64),
        coef=np.empty((n_levels, n_levels)),
        cost=np.empty((n_levels, n_levels)),
        inverse=np.empty((n_levels + 1, n_levels, n_levels)),
        diagonal=np.empty((n_levels, n_levels)),
        excess=np.empty((n_levels, n_levels + 1)),
        new_coef=np.empty(n_levels),
        new_cost=np.empty(n_levels),
        multiplier=np.empty(n_levels),
        order=np.empty(n_levels, np.int64),
    )


@allocating_subroutine
def branch_and_bound(
    problem: Problem,
    subset: Subset,
    leaders: Leaders,
    tree: Tree,
    growth: Growth,
    control: Integers,
) -> bool:
    """Bring the `leaders` to the best subsets, and tell whether the search was allowed to finish.

    A tree is grown from each largest set of independent columns. With none collinear, there is
    one such set. If `growth` has room, the tree is that of `growing`, from the same root.
    """
    group_of = tree.group_of
    usable = 0
    for column in range(len(group_of)):
        usable |= group_of[column]
    for column in range(len(group_of)):
        if not problem.gram[column, column]:  # the base determines this column
            usable &= ~group_of[column]
    # Each entry is a set of columns, and those of them that earlier entries have tried without.
    waiting = [(usable, 0)]
    while waiting:
        present, tried = waiting.pop()
        size, independent = fit_set(problem, subset, present)
        if independent:
            rounding = _make_root(problem, subset, size, present, tree)
            if size <= problem.max_size:
                offer(problem, subset, size, leaders)
            if len(growth.nodes):
                root = Root(
                    columns=tree.droppable[0, :size],
                    group_of=group_of,
                    inverse=tree.inverse,
                    coef=tree.coef,
                    rss=tree.rss[0],
                    rounding=rounding,
                )
                finished = grow_subsets(problem, subset, leaders, root, growth, control)
            else:
                finished = _search_below_root(problem, subset, leaders, tree, rounding, control)
            if not finished:
                return False
            continue
        # The column at place `size` is a combination of those before it. A subset must lack that
        # column, or one of those that the combination involves.
        combination = tree.new_coef
        for place in range(size):
            combination[place] = subset.lower[size, place]
        back_substitute(subset.lower, combination, size)
        for place in range(size + 1):
            group = group_of[subset.members[place]]
            involved = place == size or abs(combination[place]) > _LEAST_INVOLVED
            if involved and not tried & group:
                waiting.append((present & ~group, tried))
                tried |= group
    return True


@subroutine
def _make_root(problem: Problem, subset: Subset, size: int, present: int, tree: Tree) -> float:
    """Make the root from a fitted subset, and give a bound on the rounding of the tree's RSS."""
    inverse = tree.inverse[1]  # the level below is unused yet, and holds the unsorted matrix
    for place in range(size):
        for other in range(size):
            value = 1.0 if other == place else 0.0
            for earlier in range(place, other):
                value -= subset.lower[other, earlier] * inverse[place, earlier]
            inverse[place, other] = value / subset.lower[other, other]
        back_substitute(subset.lower, inverse[place], size)
        tree.new_coef[place] = subset.y_loadings[place]
    back_substitute(subset.lower, tree.new_coef, size)

    greatest_inflation = 1.0
    for place in range(size):
        tree.new_cost[place] = tree.new_coef[place] ** 2 / inverse[place, place]
        greatest_inflation = max(greatest_inflation, inverse[place, place])
    _sort_falling(tree.new_cost, tree.order, 0, size)

    tree.rss[0] = subset_rss(subset, size)
    tree.excess[0, 0] = 0.0
    for place in range(size):
        old = tree.order[place]
        _place_column(problem, tree, 0, place, subset.members[old])
        tree.diagonal[0, place] = inverse[old, old]
        for other in range(size):
            tree.inverse[0, place, other] = inverse[old, tree.order[other]]
    root = tree.nodes[0]
    root[_N_FIXED] = 0
    root[_N_DROPPABLE] = size
    root[_NEXT_CHILD] = size - 1
    root[_FIRST_USEFUL_CHILD] = 0
    root[_PRESENT] = present
    root[_NEEDED] = 0
    root[_BROKEN] = 0
    return _RSS_ROUNDING * size * greatest_inflation


@subroutine
def _search_below_root(
    problem: Problem,
    subset: Subset,
    leaders: Leaders,
    tree: Tree,
    rounding: float,
    control: Integers,
) -> bool:
    """Visit the nodes that the bounds leave, depth first. Give False if told to stop."""
    nodes = tree.nodes
    slope = problem.slope
    limit = leaders.rss_limit
    depth = 0
    while depth >= 0:
        child = nodes[depth, _NEXT_CHILD]
        if child < nodes[depth, _FIRST_USEFUL_CHILD]:
            depth -= 1
            continue
        nodes[depth, _NEXT_CHILD] = child - 1

        # Prune the child if no subset at or below it, from `n_fixed` to `size` columns, can lead.
        n_siblings = nodes[depth, _N_DROPPABLE]
        n_fixed = nodes[depth, _N_FIXED] + child
        n_droppable = n_siblings - child - 1
        size = n_fixed + n_droppable
        rss = tree.rss[depth] + tree.cost[depth, child]
        least_rss = rss - rounding
        bound = charged_rss(leaders, slope, least_rss, tree.excess[depth, child])
        if not bound < limit[n_fixed, size]:
            continue

        # Prune it too if it fixes one column of a group and has dropped another.
        dropped = tree.droppable[depth, child]
        present = nodes[depth, _PRESENT] ^ (1 << dropped)
        broken = nodes[depth, _BROKEN] | tree.group_of[dropped]
        needed = nodes[depth, _NEEDED]
        for place in range(child):
            needed |= tree.group_of[tree.droppable[depth, place]]
        if needed & broken:
            continue

        # Offer the child's own subset, if it may lead and its groups are whole.
        excess = tree.excess[depth, n_siblings] - problem.weight[dropped] + 1
        may_lead = charged_rss(leaders, slope, least_rss, excess) < limit[size, size]
        if may_lead and not present & broken:
            _, independent = fit_set(problem, subset, present)
            if independent:
                offer(problem, subset, size, leaders)
        if not n_droppable:
            continue
        control[WORK_DONE] += 1
        if control[STOP]:
            return False

        # Sort the child's columns, and find the first whose dropping passes the bound.
        _cost_columns_of_child(tree, depth, child, n_siblings)
        _sort_falling(tree.new_cost, tree.order, child + 1, n_siblings)
        below = depth + 1
        tree.excess[below, 0] = tree.excess[depth, child]
        first_useful = n_droppable
        for place in range(n_droppable):
            old = tree.order[place]
            _place_column(problem, tree, below, place, tree.droppable[depth, old])
            if first_useful == n_droppable:
                rss_without = least_rss + tree.new_cost[old]
                bound = charged_rss(leaders, slope, rss_without, tree.excess[below, place])
                if bound < limit[n_fixed + place, size - 1]:
                    first_useful = place
        if first_useful == n_droppable:
            continue

        # Go down to the child.
        _make_inverse_of_child(tree, depth, child, first_useful, n_droppable)
        depth = below
        tree.rss[depth] = rss
        nodes[depth, _N_FIXED] = n_fixed
        nodes[depth, _N_DROPPABLE] = n_droppable
        nodes[depth, _NEXT_CHILD] = n_droppable - 1
        nodes[depth, _FIRST_USEFUL_CHILD] = first_useful
        nodes[depth, _PRESENT] = present
        nodes[depth, _NEEDED] = needed
        nodes[depth, _BROKEN] = broken
    return True


@helper
def _cost_columns_of_child(tree: Tree, depth: int, child: int, n_siblings: int) -> None:
    """Fill `new_coef`, `new_cost` and `multiplier` for the columns after the one that goes."""
    reciprocal = 1 / tree.inverse[depth, child, child]
    dropped_coef = tree.coef[depth, child]
    for place in range(np.uint64(child + 1), np.uint64(n_siblings)):
        coupling = tree.inverse[depth, child, place]
        multiplier = coupling * reciprocal
        coef = tree.coef[depth, place] - multiplier * dropped_coef
        tree.new_cost[place] = coef**2 / (tree.diagonal[depth, place] - multiplier * coupling)
        tree.new_coef[place] = coef
        tree.multiplier[place] = multiplier


@helper
def _place_column(problem: Problem, tree: Tree, depth: int, place: int, column: int) -> None:
    """Store a column of a new node at its sorted place. Places must be filled in turn."""
    old = tree.order[place]
    tree.droppable[depth, place] = column
    tree.coef[depth, place] = tree.new_coef[old]
    tree.cost[depth, place] = tree.new_cost[old]
    tree.excess[depth, place + 1] = tree.excess[depth, place] + problem.weight[column] - 1


@helper
def _make_inverse_of_child(tree: Tree, depth: int, child: int, first: int, stop: int) -> None:
    """Sweep the dropped column out of the inverse, at the sorted places that will be read."""
    inverse = tree.inverse
    below = depth + 1
    for place in range(np.uint64(first), np.uint64(stop)):
        old = np.uint64(tree.order[place])
        multiplier = tree.multiplier[old]
        for other in range(place, np.uint64(stop)):
            other_old = np.uint64(tree.order[other])
            value = inverse[depth, old, other_old] - multiplier * inverse[depth, child, other_old]
            inverse[below, place, other] = value
            inverse[below, other, place] = value
        tree.diagonal[below, place] = inverse[below, place, place]


@helper
def _sort_falling(costs: Floats, order: Integers, first: int, stop: int) -> None:
    """Fill `order` with the places from `first` to `stop`, by falling cost.

    Each rank is found by counting, which has no branch to mispredict. That needs distinct keys, so
    costs are compared as integers, and their last bits are overwritten with their places. This
    tells ties and NaN apart.
    """
    keys = costs.view(np.int64)
    for place in range(np.uint64(first), np.uint64(stop)):
        keys[place] = (keys[place] & ~_PLACE_BITS) | np.int64(place)
    for place in range(np.uint64(first), np.uint64(stop)):
        rank = 0
        for other in range(np.uint64(first), np.uint64(stop)):
            rank += keys[other] > keys[place]
        order[np.uint64(rank)] = place
