"""Searches over subsets, on the Gram matrix of candidates of unit length and a y of unit length.

Every criterion becomes an objective to be minimised, of the form RSS scale(W) + slope W, where W
is the sum of the members' weights: one each, or their variance inflation on a time axis. PRESS and
cross-validation are no less than RSS, so the same bounds serve them.

The exact search is a tree of dropped columns. A node holds the inverse Gram matrix of its columns
that may still go, from which the cost of dropping each is one division. So the columns are sorted
at every node, and a child is pruned, or found to have no useful child of its own, before its
matrix is made. Whatever passes the bounds is evaluated afresh by Cholesky, so the rounding that
gathers in the inverses can cost time but not the answer.
"""

import math
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Booleans, Floats, Integers
from climreg.core.compile import allocating_subroutine, helper, kernel, subroutine
from climreg.core.progress import STOP, WORK_DONE

BOUND, ENUMERATE, FORWARD, BACKWARD, STEPWISE = range(5)
BIC, AIC, AICC, CP, ADJ_R2, VALIDATED, F_RATIO = range(7)
# The places in `control`, which another thread may read and write while a search runs.
# The tree marks its columns in the bits of one integer.
MOST_BOUNDED = 63
# Below this share of y's sum of squares a fit is exact, and the smaller model wins.
LEAST_RSS = 1e-12
# A running update of RSS is trusted to this, where a column keeps this much of its variance.
_TRUSTED = 1e-6
# Steps of the table that bounds what extra weight costs.
_PER_WEIGHT = 8


class _Problem(NamedTuple):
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
    # For validation: the base's basis, the candidates, y, and the edges of the folds.
    basis: Floats
    columns: Floats
    series: Floats
    edges: Integers


class _Subset(NamedTuple):
    """Members in their order of entry, their Cholesky factor, and y's loadings."""

    members: Integers
    lower: Floats
    along: Floats


class _Record(NamedTuple):
    """The best subsets so far: by (size, rank), or in one slot for all sizes.

    `limit[a, b]` is the greatest RSS that could still enter at some size from a to b.
    """

    objectives: Floats
    chosen: Booleans
    capacity: Integers
    limit: Floats
    scales: Floats
    boost: Floats


@helper
def _scale(criterion: int, n_rows: int, n_base: int, weight: float) -> float:
    count = n_base + weight
    if criterion == BIC:
        return math.exp(math.log(n_rows) * count / n_rows)
    if criterion == AIC:
        return math.exp(2 * count / n_rows)
    if criterion == AICC:  # the error variance is a parameter too
        spare = n_rows - count - 2
        return math.exp(2 * (count + 1) / spare) if spare * 300 > count else math.inf
    if criterion == ADJ_R2:
        return (n_rows - n_base) / (n_rows - count) if count < n_rows else math.inf
    return 1.0


@helper
def _correlation(problem: _Problem, first: int, second: int) -> float:
    """Look it up or, where the candidates are too many for a Gram matrix, work it out."""
    if len(problem.gram):
        return float(problem.gram[first, second])
    total = 0.0
    for row in range(problem.n_rows):
        total += problem.columns[first, row] * problem.columns[second, row]
    return total


@helper
def _extend(problem: _Problem, subset: _Subset, size: int, column: int) -> bool:
    """Add a column at place `size`, unless the members before it determine it."""
    members, lower, along = subset
    pivot, loading = _correlation(problem, column, column), problem.cov[column]
    for place in range(size):
        value = _correlation(problem, column, members[place])
        for earlier in range(place):
            value -= lower[size, earlier] * lower[place, earlier]
        value /= lower[place, place]
        lower[size, place] = value
        pivot, loading = pivot - value * value, loading - value * along[place]
    if not pivot > problem.tolerance:
        return False
    members[size], lower[size, size] = column, math.sqrt(pivot)
    along[size] = loading / lower[size, size]
    return True


@subroutine
def _extend_by(problem: _Problem, subset: _Subset, size: int, first: int, stop: int) -> int:
    """Add a run of columns, and give the new size, or -1."""
    for column in range(first, stop):
        if size >= len(subset.members) or not _extend(problem, subset, size, column):
            return -1
        size += 1
    return size


@helper
def _rss(subset: _Subset, size: int) -> float:
    rss = 1.0
    for place in range(size):
        rss -= subset.along[place] ** 2
    return max(rss, LEAST_RSS)


@allocating_subroutine
def _held_out_error(problem: _Problem, subset: _Subset, size: int) -> float:
    """Sum the squared errors of each fold, predicted from the others, without refitting."""
    n_rows, n_base = len(problem.series), len(problem.basis)
    width = n_base + size
    basis, residual = np.empty((width, n_rows)), problem.series.copy()
    for place in range(width):
        own = place - n_base
        for row in range(n_rows):
            basis[place, row] = (
                problem.basis[place, row] if own < 0 else problem.columns[subset.members[own], row]
            )
        if own >= 0:
            for earlier in range(own):
                for row in range(n_rows):
                    basis[place, row] -= subset.lower[own, earlier] * basis[n_base + earlier, row]
            for row in range(n_rows):
                basis[place, row] /= subset.lower[own, own]
                residual[row] -= subset.along[own] * basis[place, row]
    system, total = np.empty((width + 1, width + 1)), 0.0
    for fold in range(len(problem.edges) - 1):
        first, stop = problem.edges[fold], problem.edges[fold + 1]
        if stop - first == 1:
            slack = 1.0
            for place in range(width):
                slack -= basis[place, first] ** 2
            total += (residual[first] / slack) ** 2 if slack > 1e-10 else math.inf
            continue
        # Solve (I - Q'Q) shift = Q'e on the fold's rows, by Cholesky; the errors are e + Q shift.
        for place in range(width + 1):
            for other in range(min(place + 1, width)):
                value = 1.0 if place == other else 0.0
                for row in range(first, stop):
                    value += basis[other, row] * (
                        -basis[place, row] if place < width else residual[row]
                    )
                for earlier in range(other):
                    value -= system[place, earlier] * system[other, earlier]
                if place == other and value < 1e-10:
                    return math.inf
                system[place, other] = (
                    math.sqrt(value) if place == other else value / system[other, other]
                )
        for place in range(width - 1, -1, -1):
            system[width, place] /= system[place, place]
            for earlier in range(place):
                system[width, earlier] -= system[width, place] * system[place, earlier]
            for row in range(first, stop):
                residual[row] += system[width, place] * basis[place, row]
        for row in range(first, stop):
            total += residual[row] ** 2
    return total


@subroutine
def _objective(problem: _Problem, subset: _Subset, size: int) -> float:
    if problem.criterion == VALIDATED:
        return max(_held_out_error(problem, subset, size), LEAST_RSS * (1 + size))
    weight = 0.0
    for place in range(size):
        weight += problem.weight[subset.members[place]]
    scale = _scale(problem.criterion, problem.n_rows, problem.n_base, weight)
    return _rss(subset, size) * scale + problem.slope * weight


@helper
def _mark(chosen: Booleans, subset: _Subset, size: int) -> None:
    for column in range(len(chosen)):
        chosen[column] = False
    for place in range(size):
        chosen[subset.members[place]] = True


@subroutine
def _set_limits(problem: _Problem, record: _Record) -> None:
    for largest in range(len(record.limit)):
        most = -math.inf
        for size in range(largest, -1, -1):
            slot = min(size, len(record.objectives) - 1)
            if size <= problem.max_size and record.capacity[slot]:
                worst = record.objectives[slot, record.capacity[slot] - 1]
                limit = (worst - problem.slope * size) / record.scales[size]
                most = limit if limit > most else most
            record.limit[size, largest] = most


@subroutine
def _offer(problem: _Problem, subset: _Subset, size: int, record: _Record) -> None:
    slot = min(size, len(record.objectives) - 1)
    objective, rank = _objective(problem, subset, size), record.capacity[slot] - 1
    objectives, chosen = record.objectives[slot], record.chosen[slot]
    if rank < 0 or not objective < objectives[rank] * (1 - 1e-12):
        return
    for other in range(rank):
        known = abs(objectives[other] - objective) <= 1e-6 * objective
        for place in range(size):
            known = known and chosen[other, subset.members[place]]
        if known:
            return
    while rank and objective < objectives[rank - 1]:
        objectives[rank] = objectives[rank - 1]
        for column in range(chosen.shape[1]):
            chosen[rank, column] = chosen[rank - 1, column]
        rank -= 1
    objectives[rank] = objective
    _mark(chosen[rank], subset, size)
    _set_limits(problem, record)


@helper
def _bound(record: _Record, slope: float, rss: float, extra: float) -> float:
    """Charge an RSS for weight beyond one a column, so that it compares with a limit."""
    step = min(int(max(extra, 0.0) * _PER_WEIGHT), len(record.boost) - 1)
    return float(max(rss, LEAST_RSS) * record.boost[step] + slope * extra)


@allocating_subroutine
def _enumerate(problem: _Problem, subset: _Subset, record: _Record, control: Integers) -> bool:
    """Visit every subset, each by adding to one already factorised. Tell whether it finished."""
    n_groups, depth, group = len(problem.starts) - 1, 0, 0
    groups, sizes = (
        np.empty(problem.max_size + 1, np.int64),
        np.zeros(problem.max_size + 2, np.int64),
    )
    while group < n_groups or depth:
        if group == n_groups or sizes[depth] == problem.max_size:
            if not depth or control[STOP]:
                return not control[STOP]
            depth -= 1
            group, control[WORK_DONE] = groups[depth] + 1, control[WORK_DONE] + 1
            continue
        first, stop = problem.starts[group], problem.starts[group + 1]
        size = _extend_by(problem, subset, sizes[depth], first, stop)
        if 0 <= size <= problem.max_size:
            if _rss(subset, size) < record.limit[size, size]:
                _offer(problem, subset, size, record)
            groups[depth], sizes[depth + 1], depth = group, size, depth + 1
        group += 1
    return True


@subroutine
def _refactorise(problem: _Problem, subset: _Subset, present: int) -> int:
    """Factorise the columns whose bits are set. Give their number, or -1 - that before a repeat."""
    size = 0
    for column in range(len(problem.cov)):
        if present >> column & 1:
            if not _extend(problem, subset, size, column):
                subset.members[size] = column
                return -1 - size
            size += 1
    return size


@helper
def _back_substitute(lower: Floats, values: Floats, size: int) -> None:
    for place in range(size - 1, -1, -1):
        values[place] /= lower[place, place]
        for earlier in range(place):
            values[earlier] -= values[place] * lower[place, earlier]


class _Tree(NamedTuple):
    """By depth: the free columns, dearest to drop first, and what is known of them."""

    free: Integers
    inverse: Floats
    coef: Floats
    cost: Floats
    rss: Floats
    # The columns: those fixed, the free, the next child, the first useful one; and the bits of
    # those present, of those that a fixed one's group needs, and of those in a broken group.
    state: Integers
    # The extra weight of the fixed columns and of the free ones before each.
    extra: Floats
    work: Floats
    order: Integers


@helper
def _sort_descending(values: Floats, order: Integers, first: int, stop: int) -> None:
    """Sort by counting, which has no branch to mispredict. Ties and NaN are first told apart."""
    keys = values.view(np.int64)
    for place in range(np.uint64(first), np.uint64(stop)):
        keys[place] = keys[place] & ~MOST_BOUNDED | np.int64(place)
    for place in range(np.uint64(first), np.uint64(stop)):
        rank = 0
        for other in range(np.uint64(first), np.uint64(stop)):
            rank += keys[other] > keys[place]
        order[np.uint64(rank)] = place


@subroutine
def _plant(problem: _Problem, subset: _Subset, size: int, tree: _Tree) -> float:
    """Make the root from a factorised subset, and give the slack that its rounding calls for."""
    inverse, work, largest = tree.inverse[1], tree.work, 1.0
    for place in range(size):
        for other in range(size):
            value = 1.0 if other == place else 0.0
            for earlier in range(place, other):
                value -= subset.lower[other, earlier] * inverse[place, earlier]
            inverse[place, other] = value / subset.lower[other, other]
        _back_substitute(subset.lower, inverse[place], size)
        work[0, place] = subset.along[place]
    _back_substitute(subset.lower, work[0], size)
    for place in range(size):
        work[1, place], largest = (
            work[0, place] ** 2 / inverse[place, place],
            max(largest, inverse[place, place]),
        )
    _sort_descending(work[1], tree.order, 0, size)
    tree.rss[0], tree.extra[0, 0] = _rss(subset, size), 0.0
    for place in range(size):
        old = tree.order[place]
        tree.free[0, place], tree.coef[0, place], tree.cost[0, place] = (
            subset.members[old],
            work[0, old],
            work[1, old],
        )
        tree.extra[0, place + 1] = tree.extra[0, place] + problem.weight[subset.members[old]] - 1
        for other in range(size):
            tree.inverse[0, place, other] = inverse[old, tree.order[other]]
    return 4e-16 * size * largest


@subroutine
def _branch(
    problem: _Problem,
    subset: _Subset,
    record: _Record,
    tree: _Tree,
    kin: Integers,
    slack: float,
    control: Integers,
) -> bool:
    """Search below a planted root. Child i drops free column i and fixes those before it."""
    free, inverse, coef, cost, rss, state, extra, work, order = tree
    depth, slope, limit = 0, problem.slope, record.limit
    while depth >= 0:
        n_fixed, n_free, child = state[depth, 0], state[depth, 1], state[depth, 2]
        if child < state[depth, 3]:
            depth -= 1
            continue
        state[depth, 2] = child - 1
        dropped, size, least = free[depth, child], n_fixed + n_free - 1, n_fixed + child
        after = rss[depth] + cost[depth, child]
        if not _bound(record, slope, after - slack, extra[depth, child]) < limit[least, size]:
            continue
        present, needed, broken = (
            state[depth, 4] ^ 1 << dropped,
            state[depth, 5],
            state[depth, 6] | kin[dropped],
        )
        for place in range(child):
            needed |= kin[free[depth, place]]
        if needed & broken:
            continue
        whole = extra[depth, n_free] - problem.weight[dropped] + 1
        promising = _bound(record, slope, after - slack, whole) < limit[size, size]
        if promising and not present & broken and _refactorise(problem, subset, present) == size:
            _offer(problem, subset, size, record)
        count = n_free - child - 1
        if not count:
            continue
        control[WORK_DONE] += 1
        if control[STOP]:
            return False
        share = 1 / inverse[depth, child, child]
        for place in range(np.uint64(child + 1), np.uint64(n_free)):
            pull = inverse[depth, child, place] * share
            work[0, place] = coef[depth, place] - pull * coef[depth, child]
            work[1, place] = work[0, place] ** 2 / (
                work[3 + depth, place] - pull * inverse[depth, child, place]
            )
            work[2, place] = pull
        _sort_descending(work[1], order, child + 1, n_free)
        below, useful = depth + 1, count
        extra[below, 0] = extra[depth, child]
        for place in range(count):
            old = order[place]
            free[below, place], coef[below, place], cost[below, place] = (
                free[depth, old],
                work[0, old],
                work[1, old],
            )
            extra[below, place + 1] = extra[below, place] + problem.weight[free[depth, old]] - 1
            if useful == count:
                bound = _bound(record, slope, after + work[1, old] - slack, extra[below, place])
                useful = place if bound < limit[least + place, size - 1] else count
        if useful == count:
            continue
        for place in range(np.uint64(useful), np.uint64(count)):
            old = np.uint64(order[place])
            pull = work[2, old]
            for other in range(place, np.uint64(count)):
                theirs = np.uint64(order[other])
                value = inverse[depth, old, theirs] - pull * inverse[depth, child, theirs]
                inverse[below, place, other] = inverse[below, other, place] = value
            work[3 + below, place] = inverse[below, place, place]
        rss[below], depth = after, below
        state[depth, 0], state[depth, 1], state[depth, 2], state[depth, 3] = (
            least,
            count,
            count - 1,
            useful,
        )
        state[depth, 4], state[depth, 5], state[depth, 6] = present, needed, broken
    return True


@allocating_subroutine
def _bound_search(
    problem: _Problem,
    subset: _Subset,
    record: _Record,
    tree: _Tree,
    kin: Integers,
    control: Integers,
) -> bool:
    """Search each largest set of independent columns. With none collinear, that is all of them."""
    usable = 0
    for column in range(len(kin)):
        usable |= kin[column]
    for column in range(len(kin)):
        usable &= ~kin[column] if not problem.gram[column, column] else -1
    # Each entry is a set of columns, and those of them that earlier entries have tried without.
    waiting = [(usable, 0)]
    while waiting:
        present, tried = waiting.pop()
        size = _refactorise(problem, subset, present)
        if size < 0:
            # A subset must lack one member of this dependency.
            size = -1 - size
            for place in range(size):
                tree.work[0, place] = subset.lower[size, place]
            _back_substitute(subset.lower, tree.work[0], size)
            for place in range(size + 1):
                column = subset.members[place]
                if (place == size or abs(tree.work[0, place]) > 1e-7) and not tried & kin[column]:
                    waiting.append((present & ~kin[column], tried))
                    tried |= kin[column]
            continue
        slack = _plant(problem, subset, size, tree)
        if size <= problem.max_size:
            _offer(problem, subset, size, record)
        for place in range(size):
            tree.work[3, place] = tree.inverse[0, place, place]
        state = tree.state[0]
        state[0], state[1], state[2], state[3], state[4], state[5], state[6] = (
            0,
            size,
            size - 1,
            0,
            present,
            0,
            0,
        )
        if not _branch(problem, subset, record, tree, kin, slack, control):
            return False
    return True


@subroutine
def _factorise_groups(problem: _Problem, subset: _Subset, inside: Booleans, skipped: int) -> int:
    """Factorise the groups that are inside, but one. Any that repeats others is put outside."""
    size = 0
    for group in range(len(inside)):
        if inside[group] and group != skipped:
            longer = _extend_by(
                problem, subset, size, problem.starts[group], problem.starts[group + 1]
            )
            size, inside[group] = max(size, longer), longer >= 0
    return size


@helper
def _f_ratio(problem: _Problem, group: int, without: float, within: float, size: int) -> float:
    weight = 0.0
    for column in range(problem.starts[group], problem.starts[group + 1]):
        weight += problem.weight[column]
    return (without - within) / weight / (within / (problem.n_rows - problem.n_base - size))


@subroutine
def _absorb(problem: _Problem, front: Floats, size: int, member: int) -> None:
    """Take one more member out of every column.

    `front` holds what is left of each column's variance, and of its covariance with y, and then
    its loading on each of the `size` members so far. A `member` of -1 starts afresh.
    """
    n_columns, row = len(problem.cov), size + 2
    if member < 0:
        for column in range(n_columns):
            front[0, column] = _correlation(problem, column, column)
            front[1, column] = problem.cov[column]
        return
    scale = 1 / math.sqrt(max(front[0, member], problem.tolerance))
    along = front[1, member] * scale
    for column in range(n_columns):
        front[row, column] = _correlation(problem, member, column)
    for earlier in range(2, row):
        loading = front[earlier, member]
        for column in range(n_columns):
            front[row, column] -= loading * front[earlier, column]
    for column in range(n_columns):
        front[row, column] *= scale
        front[0, column] -= front[row, column] ** 2
        front[1, column] -= front[row, column] * along


@subroutine
def _entry(problem: _Problem, subset: _Subset, size: int, group: int, current: float) -> float:
    """Give the objective with one more group, or minus its F; infinity if it cannot enter."""
    longer = _extend_by(problem, subset, size, problem.starts[group], problem.starts[group + 1])
    if not 0 <= longer <= problem.max_size:
        return math.inf
    value = _objective(problem, subset, longer)
    by_f = problem.criterion == F_RATIO
    return -_f_ratio(problem, group, current, value, longer) if by_f else value


@subroutine
def _best_entry(
    problem: _Problem,
    subset: _Subset,
    size: int,
    inside: Booleans,
    front: Floats,
    current: float,
    best: float,
) -> tuple[float, int]:
    """Find the group that beats `best` by most, or -1.

    The column that lowers RSS most sets a mark. A weight is at least one, so no column that lowers
    RSS by less than `needed` can reach it, and nearly all are passed over at once.
    """
    starts, most, likely = problem.starts, 0.0, -1
    for group in range(len(inside)):
        left, cov = front[0, starts[group]], front[1, starts[group]]
        if cov * cov > most * left and left > _TRUSTED and not inside[group]:
            most, likely = cov * cov / left, group
    mark = best if likely < 0 else min(best, _entry(problem, subset, size, likely, current))
    weight = 1.0
    for place in range(size):
        weight += problem.weight[subset.members[place]]
    if problem.criterion == F_RATIO:
        limit = current / (1 - mark / (problem.n_rows - problem.n_base - size - 1))
    else:
        scale = _scale(problem.criterion, problem.n_rows, problem.n_base, weight)
        limit = (mark - problem.slope * weight) / scale
    needed, move = _rss(subset, size) - limit - _TRUSTED, -1
    for group in range(len(inside)):
        left, cov = front[0, starts[group]], front[1, starts[group]]
        single = starts[group + 1] == starts[group] + 1
        if not (inside[group] or (single and left > _TRUSTED and cov * cov < needed * left)):
            value = _entry(problem, subset, size, group, current)
            best, move = (value, group) if value < best else (best, move)
    return best, move


@allocating_subroutine
def _step(
    problem: _Problem,
    subset: _Subset,
    method: int,
    thresholds: Floats,
    objectives: Floats,
    chosen: Booleans,
    control: Integers,
) -> bool:
    """Make the best single move for as long as one helps. Each step goes to the next slot."""
    n_groups, by_f = len(problem.starts) - 1, problem.criterion == F_RATIO
    inside, absorbed = np.full(n_groups, method == BACKWARD), -1
    front = np.empty((2 + len(subset.members) * (method != BACKWARD), len(problem.cov)))
    move = -1
    for step in range(4 * len(problem.cov) + 1):
        size = _factorise_groups(problem, subset, inside, -1)
        current, slot = _objective(problem, subset, size), min(step, len(objectives) - 1)
        objectives[slot, 0] = current
        _mark(chosen[slot, 0], subset, size)
        control[WORK_DONE] += 1
        if control[STOP]:
            return False
        # Moves compete on the objective, or on F, where a term that may leave goes first.
        must_shrink, last, move = size > problem.max_size, move, -1
        best = math.inf if must_shrink else -thresholds[0] if by_f else current * (1 - 1e-12)
        if method != BACKWARD and size < problem.max_size:
            first, stop = problem.starts[max(last, 0)], problem.starts[last + 1]
            if last >= 0 and inside[last] and absorbed + stop - first == size:
                for column in range(first, stop):
                    _absorb(problem, front, absorbed + column - first, column)
            else:
                _absorb(problem, front, 0, -1)
                for place in range(size):
                    _absorb(problem, front, place, subset.members[place])
            absorbed = size
            best, move = _best_entry(problem, subset, size, inside, front, current, best)
        else:
            absorbed = -len(problem.cov) - 1
        best = thresholds[1] if by_f and not must_shrink else best
        for group in range(n_groups if method != FORWARD else 0):
            if inside[group]:
                value = _objective(
                    problem, subset, _factorise_groups(problem, subset, inside, group)
                )
                value = _f_ratio(problem, group, value, current, size) if by_f else value
                best, move = (
                    (value, group) if value < best or (must_shrink and move < 0) else (best, move)
                )
        if move < 0:
            break
        inside[move] = not inside[move]
    return True


@kernel(
    "(i8, i8, i8, i8[::1], f8[::1], i8[::1], i8[::1], f8[:, :, ::1], f8[::1], i8[::1], f8[:, ::1],"
    " f8[:, ::1], f8[::1], f8[:, :, ::1], f8[:, :, ::1], f8[:, ::1], i8[::1], i8[::1],"
    " f8[:, :, ::1], b1[:, :, :, ::1], f8[:, :, ::1], f8[:, ::1], b1[::1])",
    family="search",
)
def search(
    method: int,
    criterion: int,
    n_rows: int,
    max_sizes: Integers,
    thresholds: Floats,
    starts: Integers,
    capacity: Integers,
    grams: Floats,
    tolerances: Floats,
    base_ranks: Integers,
    covs: Floats,
    weights: Floats,
    slopes: Floats,
    bases: Floats,
    columns: Floats,
    series: Floats,
    edges: Integers,
    control: Integers,
    objectives: Floats,
    chosen: Booleans,
    rss: Floats,
    coef: Floats,
    finished: Booleans,
) -> None:
    """Search every cell, and fill in the last five arrays.

    `objectives`, `chosen` and `rss` are (cell, slot, rank, ...), where a slot is a size or a step.
    With one slot it holds the final choice, and `coef` its coefficients.
    """
    n_columns = covs.shape[1]
    room = n_columns if method in (BOUND, BACKWARD) else min(n_columns, max_sizes.max())
    subset = _Subset(np.empty(room, np.int64), np.empty((room, room)), np.empty(room))
    depth = n_columns + 1 if method == BOUND else 1
    tree = _Tree(
        free=np.empty((depth, depth), np.int64),
        inverse=np.empty((depth + 1, depth, depth)),
        coef=np.empty((depth, depth)),
        cost=np.empty((depth, depth)),
        rss=np.empty(depth),
        state=np.empty((depth, 7), np.int64),
        extra=np.empty((depth, depth + 1)),
        work=np.empty((depth + 3, depth)),
        order=np.empty(depth, np.int64),
    )
    kin = np.zeros(depth - 1, np.int64)
    for group in range(len(starts) - 1 if method == BOUND else 0):
        for column in range(starts[group], starts[group + 1]):
            kin[column] = (1 << starts[group + 1]) - (1 << starts[group])
    limit, scales = np.empty((room + 1, room + 1)), np.empty(room + 1)
    boost, tabulated = np.empty(_PER_WEIGHT * min(n_rows, 32 * room) + 1), -1
    for cell in range(len(covs)):
        design = min(cell, len(grams) - 1)
        n_base = base_ranks[min(cell, len(base_ranks) - 1)]
        problem = _Problem(
            grams[design],
            covs[cell],
            weights[min(cell, len(weights) - 1)],
            starts,
            tolerances[design],
            criterion,
            n_rows,
            n_base,
            slopes[cell],
            max_sizes[min(cell, len(max_sizes) - 1)],
            bases[min(cell, len(bases) - 1)],
            columns[min(cell, len(columns) - 1)],
            series[min(cell, len(series) - 1)],
            edges,
        )
        if n_base != tabulated:
            for size in range(len(scales)):
                scales[size], tabulated = _scale(criterion, n_rows, n_base, size), n_base
            for step in range(len(boost)):
                boost[step] = _scale(criterion, n_rows, n_base, step / _PER_WEIGHT) / scales[0]
        record = _Record(objectives[cell], chosen[cell], capacity, limit, scales, boost)
        if method > ENUMERATE:
            finished[cell] = _step(
                problem, subset, method, thresholds, objectives[cell], chosen[cell], control
            )
        else:
            # A good first answer prunes much of the tree, and stands if time runs out.
            if len(capacity) == 1:
                _step(
                    problem,
                    subset,
                    FORWARD,
                    thresholds,
                    objectives[cell],
                    chosen[cell],
                    np.zeros(2, np.int64),
                )
            _set_limits(problem, record)
            _offer(problem, subset, 0, record)
            if method == BOUND:
                finished[cell] = _bound_search(problem, subset, record, tree, kin, control)
            else:
                finished[cell] = _enumerate(problem, subset, record, control)
        for slot in range(objectives.shape[1]):
            for rank in range(objectives.shape[2]):
                size = 0
                for column in range(n_columns):
                    if chosen[cell, slot, rank, column]:
                        size = max(size, _extend_by(problem, subset, size, column, column + 1))
                rss[cell, slot, rank] = _rss(subset, size)
        _back_substitute(subset.lower, subset.along, size)
        for place in range(size):
            coef[cell, subset.members[place]] = subset.along[place]
