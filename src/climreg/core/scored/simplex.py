"""The exact solution of a quantile regression, by a simplex method on the rows that matter.

The objective is the sum of r (q - [r < 0]) over the residuals r. It is least at a vertex, where as
many residuals are zero as there are columns. From a near solution, rows that lie far from it keep
their side, and add only a linear term. So the descent runs on a band of near rows, and then checks
the others (Portnoy and Koenker, 1997).
"""

import numpy as np

from climreg.core.arrays import Floats, Integers
from climreg.core.compile import allocating_subroutine, subroutine
from climreg.core.scored import small

# An entry of `vertex` that holds a column fixed, and is no row yet.
FREE = -1
_SOLVED, _UNBOUNDED, _STALLED = range(3)
# A slope of the objective above minus this is no descent, and a row that moves less does not.
_FLAT = 1e-10
_STEPS_A_COLUMN = 200
# Fewer rows than this for each column are solved whole.
_FEW_ROWS = 40
# The distances that are sorted to find the edge of a band.
_SAMPLED = 64
# The rows of the work space of a descent.
_RESIDUAL, _MOVE, _SIDE, _STEP, _RISE = range(5)


@subroutine
def _first_enough(steps: Floats, rises: Floats, rows: Integers, count: int, needed: float) -> int:
    """Give the row of the least step by which the `rises` add up to what is `needed`, or FREE.

    The first `count` of each array are overwritten.
    """
    best = FREE
    while count:
        pivot = steps[count // 2]
        pivot_row = rows[count // 2]
        rise = 0.0
        for place in range(count):
            rise += rises[place] if steps[place] <= pivot else 0.0
        is_enough = rise >= needed
        if is_enough:
            best = pivot_row
        else:
            needed -= rise
        # Every entry is copied, and one that is not kept is then overwritten. A branch would be
        # mispredicted half of the time.
        kept = 0
        for place in range(count):
            step = steps[place]
            steps[np.uint64(kept)] = step
            rises[np.uint64(kept)] = rises[place]
            rows[np.uint64(kept)] = rows[place]
            kept += step < pivot if is_enough else step > pivot
        count = kept
    return best


@subroutine
def _line_search(count: int, slope: float, work: Floats, rows: Integers) -> int:
    """Give the row at whose zero the objective, which starts with this `slope`, stops falling."""
    n_crossed = 0
    for row in range(count):
        move = work[_MOVE, row]
        step = work[_RESIDUAL, row] / move
        place = np.uint64(n_crossed)
        work[_STEP, place] = step
        work[_RISE, place] = abs(move)
        rows[place] = row
        n_crossed += (step > 0) & (abs(move) > _FLAT)
    return _first_enough(work[_STEP], work[_RISE], rows, n_crossed, -slope * (1 - _FLAT))


@allocating_subroutine
def _descend(
    columns: Floats,
    count: int,
    quantile: float,
    pull: Floats,
    work: Floats,
    coef: Floats,
    vertex: Integers,
) -> int:
    """Go down the steepest edge, from `coef`, until none leads down.

    `columns` is (column, row), `work` holds the residuals at `coef`, and `pull` (column,) is minus
    the gradient of the rows that are left out. Fills in `vertex`, and gives how the descent ended.
    """
    n_columns = len(columns)
    # Along edge j, the residual of the vertex's row j falls by one, and the others stay zero.
    edges = np.eye(n_columns)
    gradient = np.empty(n_columns)
    direction = np.empty(n_columns)
    is_stuck = np.zeros(n_columns, np.bool_)
    rows = np.empty(count + 1, np.int64)
    vertex[:] = FREE
    for _ in range(_STEPS_A_COLUMN * n_columns):
        for row in range(count):
            residual = work[_RESIDUAL, row]
            work[_SIDE, row] = quantile * (residual > 0) + (quantile - 1) * (residual < 0)
        for column in range(n_columns):
            gradient[column] = pull[column] + small.dot(columns[column], work[_SIDE], count)

        chosen = FREE
        steepest = -_FLAT
        slope = sign = 0.0
        for edge in range(n_columns):
            along = small.dot(gradient, edges[edge], n_columns)
            own_slope = -abs(along)
            if vertex[edge] != FREE:
                own_slope += 1 - quantile if along > 0 else quantile
            steepness = own_slope / np.sqrt(small.dot(edges[edge], edges[edge], n_columns))
            if vertex[edge] == FREE:
                # These must all go, even where that gains nothing.
                steepness = 0.0 if is_stuck[edge] else steepness - 1e6
            if steepness < steepest and (vertex[edge] == FREE or own_slope < -_FLAT):
                chosen = edge
                steepest = steepness
                slope = own_slope
                sign = 1.0 if along > 0 else -1.0
        if chosen == FREE:
            return _UNBOUNDED if is_stuck.any() else _SOLVED

        for column in range(n_columns):
            direction[column] = sign * edges[chosen, column]
        small.combine(columns, direction, count, work[_MOVE])
        entering = _line_search(count, slope, work, rows)
        if entering == FREE:
            if slope < -_FLAT:
                return _UNBOUNDED
            # The objective is flat this way and has no corner, so the other way is tried once.
            for row in range(count):
                work[_MOVE, row] = -work[_MOVE, row]
            direction *= -1
            entering = _line_search(count, 0.0, work, rows)
            if entering == FREE:
                is_stuck[chosen] = True
                continue

        pivot = work[_MOVE, entering]
        step = work[_RESIDUAL, entering] / pivot
        for row in range(count):
            work[_RESIDUAL, row] -= step * work[_MOVE, row]
        vertex[chosen] = entering
        for edge in range(n_columns):
            coef[edge] += step * direction[edge]
            if vertex[edge] != FREE:
                work[_RESIDUAL, vertex[edge]] = 0.0
            overlap = -1.0
            if edge != chosen:
                overlap = 0.0
                for column in range(n_columns):
                    overlap += columns[column, entering] * edges[edge, column]
            for column in range(n_columns):
                kept = edges[edge, column] if edge != chosen else 0.0
                edges[edge, column] = kept - overlap * direction[column] / pivot
    return _STALLED


@subroutine
def fill_residuals(columns: Floats, y: Floats, coef: Floats, count: int, residuals: Floats) -> None:
    """Fill in the first `count` residuals."""
    small.combine(columns, coef, count, residuals)
    for row in range(count):
        residuals[row] = y[row] - residuals[row]


@allocating_subroutine
def _descend_on(
    columns: Floats,
    residuals: Floats,
    rows: Integers,
    quantile: float,
    pull: Floats,
    coef: Floats,
    vertex: Integers,
) -> int:
    """Descend on some `rows`, and give the vertex as rows of the whole."""
    count = len(rows)
    own_columns = np.empty((len(columns), count))
    work = np.empty((_RISE + 1, count + 1))
    for place in range(count):
        work[_RESIDUAL, place] = residuals[rows[place]]
    for column in range(len(columns)):
        for place in range(count):
            own_columns[column, place] = columns[column, np.uint64(rows[place])]
    outcome = _descend(own_columns, count, quantile, pull, work, coef, vertex)
    for edge in range(len(vertex)):
        if vertex[edge] != FREE:
            vertex[edge] = rows[vertex[edge]]
    return outcome


@allocating_subroutine
def start_from_sample(columns: Floats, y: Floats, quantile: float, coef: Floats) -> int:
    """Put the solution of a sample of the rows in `coef`, and give a width for the band."""
    n_columns = len(columns)
    count = len(columns[0])
    coef[:] = 0
    if count < _FEW_ROWS * n_columns:
        return count
    n_sampled = int(
        0.7 * np.sqrt(n_columns) * count ** (2 / 3) / np.sqrt(4 * quantile * (1 - quantile))
    )
    n_sampled = min(n_sampled, count // 2)
    # Steps of the golden ratio fall evenly on every season.
    stride = count / n_sampled
    rows = np.empty(n_sampled, np.int64)
    for place in range(n_sampled):
        rows[place] = int((place + place * 0.6180339887498949 % 1) * stride)
    vertex = np.empty(n_columns, np.int64)
    _descend_on(columns, y, rows, quantile, np.zeros(n_columns), coef, vertex)
    return (
        int(3.5 * count * np.sqrt(quantile * (1 - quantile) * n_columns / n_sampled))
        + 4 * n_columns
    )


@allocating_subroutine
def solve_from(
    columns: Floats,
    y: Floats,
    nearness: Floats,
    quantile: float,
    width: int,
    coef: Floats,
    vertex: Integers,
) -> bool:
    """Move `coef` to the exact solution, starting with a band of about `width` rows.

    `y` must have no ties with any line. `nearness` (row,) is one over the length of each row of the
    `columns` (column, row). Fills in the `vertex`, and tells whether the solution was reached.
    """
    n_columns, count = columns.shape
    residuals = np.empty(count)
    sides = np.empty(count)
    band = np.empty(count + 1, np.int64)
    pull = np.empty(n_columns)
    start = coef.copy()
    fill_residuals(columns, y, coef, count, residuals)
    while True:
        edge = np.inf
        if 1.5 * width < count:
            n_sampled = min(count, max(_SAMPLED, 12 * count // width))
            distances = np.empty(n_sampled)
            for place in range(n_sampled):
                row = place * count // n_sampled
                distances[place] = abs(residuals[row]) * nearness[row]
                sides[place] = 1.0
                band[place] = row
            row = _first_enough(distances, sides, band, n_sampled, n_sampled * width / count)
            edge = abs(residuals[row]) * nearness[row]
        n_near = 0
        for row in range(count):
            is_far = abs(residuals[row]) * nearness[row] > edge
            sides[row] = is_far * (quantile - (residuals[row] < 0))
            band[np.uint64(n_near)] = row
            n_near += not is_far
        for column in range(n_columns):
            pull[column] = small.dot(columns[column], sides, count)

        outcome = _descend_on(columns, residuals, band[:n_near], quantile, pull, coef, vertex)
        if n_near == count:
            return outcome == _SOLVED
        if outcome != _SOLVED:
            coef[:] = start
            width *= 2
            continue
        fill_residuals(columns, y, coef, count, residuals)
        n_crossed = 0
        for row in range(count):
            n_crossed += sides[row] * residuals[row] < 0
        if not n_crossed:
            return True
        start[:] = coef
        width += width // 2
