"""Quantile regression, with the standard errors of Hendricks and Koenker."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from climreg.core.arrays import Floats, Integers
from climreg.core.compile import allocating_subroutine, kernel
from climreg.core.design import Design
from climreg.core.least_squares import Factor
from climreg.core.scored import simplex, small
from climreg.core.scored.engine import Estimator, Solved, is_constant
from climreg.core.status import Status

# Ties are broken by moving each value by up to this share of the values' mean deviation. The
# solution is then computed again from the true values at its vertex.
_JITTER = 1e-8
# A residual below this share of that deviation is zero.
_ON_THE_LINE = 1e-10
# The fits at a quantile, and just below and above it.
_AT, _BELOW, _ABOVE = range(3)
_NOT_CONVERGED = Status.NOT_CONVERGED.value
# For the default test, a row's gap between those two is at least this many of its own standard
# errors, and at most that share, of the mean gap. The values are empirical.
_LEAST_GAP = 3.0
_MOST_LEAST_GAP = 0.8
# The gaps' df, for each value between the fit and one of those two. This is empirical too.
_SPARE_DF = 2.0
_MOST_LOPSIDED = 0.7


@dataclass(frozen=True)
class Quantile(Estimator):
    """The line below which the share `quantile` of the values lies."""

    quantile: float
    is_normal = False

    def shapes(self, design: Design) -> dict[str, tuple[int, ...]]:
        """Give the `objective`, which is the least sum of the tilted absolute residuals."""
        return {"objective": ()}

    def solve(self, factor: Factor, series: Floats, weights: Floats) -> Solved:
        """Solve each cell at the quantile and on either side of it."""
        counts = factor.counts
        n_cells = len(series)
        n_columns = factor.basis.shape[1]
        flags = np.where(is_constant(series), Status.CONSTANT.value, 0)
        ranks = factor.kept.sum(axis=1)
        # With fewer values than this beyond it, a quantile is only the edge of the sample.
        is_short = counts * min(self.quantile, 1 - self.quantile) < ranks
        flags = np.where(is_short, Status.TOO_FEW_VALUES.value, flags)

        width = bandwidth(self.quantile, counts)
        loadings = np.zeros((n_cells, n_columns))
        # The products of the columns: weighted by the textbook's densities, by ours, and alone.
        products = np.zeros((n_cells, 3, n_columns, n_columns))
        objective, n_tied, lopsidedness = np.zeros((3, n_cells))
        jitter = np.random.default_rng(0).uniform(-_JITTER, _JITTER, size=(len(series[0]),))
        outputs = (loadings, products, objective, n_tied, lopsidedness)
        _fit_cells(
            factor.basis, counts, series, weights, jitter, self.quantile, width, flags, outputs
        )

        is_tied = n_tied > np.maximum(2 * ranks, counts * width)
        flags = np.where((flags == 0) & is_tied, Status.MOSTLY_TIED.value, flags)
        variance = self.quantile * (1 - self.quantile)
        textbook, covariance = variance * (
            products[:, :2] @ products[:, 2:] @ products[:, :2]
        ).swapaxes(0, 1)
        # In a tail the outer gap is the wider, and the mean of the two overstates the local one.
        # This turns that mean into their harmonic mean.
        harmonic_share = 1 - lopsidedness.clip(-_MOST_LOPSIDED, _MOST_LOPSIDED) ** 2
        covariance *= harmonic_share[:, None, None] ** 2
        spare_df = np.broadcast_to(_SPARE_DF * counts * width, n_cells)
        return Solved(
            loadings, covariance, textbook, series, flags, {"objective": objective}, spare_df
        )


def bandwidth(quantile: float, counts: Integers) -> Floats:
    """Give Hall and Sheather's half-width in probability, halved until it fits in (0, 1)."""
    score = special.ndtri(quantile)
    density = np.exp(-(score**2) / 2) / np.sqrt(2 * np.pi)
    width = (1.5 * special.ndtri(0.975) ** 2 * density**2 / (2 * score**2 + 1) / counts) ** (1 / 3)
    halvings = np.maximum(np.ceil(np.log2(width / min(quantile, 1 - quantile))), 0)
    return np.asarray(width / 2**halvings)


@allocating_subroutine
def _solve_three(
    columns: Floats, y: Floats, jittered: Floats, quantile: float, width: float, coef: Floats
) -> bool:
    """Fill `coef` (3, column) with the solutions at a quantile, below it and above it."""
    n_columns, count = columns.shape
    nearness = np.zeros(count)
    for column in range(n_columns):
        for row in range(count):
            nearness[row] += columns[column, row] ** 2
    for row in range(count):
        nearness[row] = 1 / np.sqrt(nearness[row] + 1e-300)
    vertex = np.empty(n_columns, np.int64)
    at_vertex = np.empty((n_columns, n_columns))
    for fit, shift in ((_AT, 0.0), (_BELOW, -width), (_ABOVE, width)):
        if fit == _AT:
            band = simplex.start_from_sample(columns, jittered, quantile, coef[fit])
        elif fit == _BELOW:
            coef[fit] = coef[_AT]
            band = int(3.5 * count * width) + 8 * n_columns
        else:
            coef[fit] = 2 * coef[_AT] - coef[_BELOW]
            band = int(1.5 * count * width) + 16 * n_columns
        if not simplex.solve_from(
            columns, jittered, nearness, quantile + shift, band, coef[fit], vertex
        ):
            return False
        for place in range(n_columns):
            at_vertex[place] = columns[:, vertex[place]]
        coef[fit] = _through(at_vertex, y[vertex])
    return True


@allocating_subroutine
def _through(points: Floats, values: Floats) -> Floats:
    """Solve for the line through `points` (point, column), by elimination. Both are overwritten."""
    size = len(values)
    for column in range(size):
        pivot = column + np.argmax(np.abs(points[column:, column]))
        for later in range(size):
            points[column, later], points[pivot, later] = (
                points[pivot, later],
                points[column, later],
            )
        values[column], values[pivot] = values[pivot], values[column]
        for other in range(size):
            if other != column:
                share = points[other, column] / points[column, column]
                values[other] -= share * values[column]
                for later in range(column, size):
                    points[other, later] -= share * points[column, later]
    for column in range(size):
        values[column] /= points[column, column]
    return values


@allocating_subroutine
def _sandwich_parts(
    columns: Floats, weights: Floats, gaps: Floats, width: float, kept: Integers, products: Floats
) -> None:
    """Fill in the two breads, and the filling, from each row's gap between the two outer fits."""
    n_columns, count = columns.shape
    mean_gap = (gaps / weights[:count]).mean()
    least_share = min(_MOST_LEAST_GAP, _LEAST_GAP / np.sqrt(2 * width * count))
    weighted = np.empty(count)
    densities = np.empty(count)
    matrix = np.empty((n_columns, n_columns))
    factor = np.empty_like(matrix)
    for part in range(3):
        for row in range(count):
            gap = gaps[row]
            if part == 1:
                gap = max(gap, least_share * mean_gap * weights[row])
            density = 2 * width / gap if gap > _ON_THE_LINE * mean_gap * weights[row] else 0.0
            densities[row] = 1.0 if part == 2 else density
        for column in range(n_columns):
            for row in range(count):
                weighted[row] = densities[row] * columns[column, row]
            for other in range(column + 1):
                matrix[column, other] = matrix[other, column] = small.dot(
                    weighted, columns[other], count
                )
        if part < 2:
            if small.factorise(matrix, 0.0, factor):
                small.invert(factor, matrix)
            else:
                matrix[:] = np.nan
        for column in range(n_columns):
            for other in range(n_columns):
                products[part, kept[column], kept[other]] = matrix[column, other]


@kernel(
    "(f8[:, :, ::1], i8[::1], f8[:, ::1], f8[:, ::1], f8[::1], f8, f8[::1], i8[::1],"
    " Tuple((f8[:, ::1], f8[:, :, :, ::1], f8[::1], f8[::1], f8[::1])))",
    group="quantile",
)
def _fit_cells(
    bases: Floats,
    counts: Integers,
    series: Floats,
    all_weights: Floats,
    jitter: Floats,
    quantile: float,
    widths: Floats,
    flags: Integers,
    outputs: tuple[Floats, Floats, Floats, Floats, Floats],
) -> None:
    """Fit the cells that have no flag, and overwrite their `series` with their scores."""
    loadings, products, objective, n_tied, lopsidedness = outputs
    kept = np.empty(0, np.int64)
    columns = np.empty((0, 0))
    for cell in range(len(series)):
        pattern = min(cell, len(counts) - 1)
        count = counts[pattern]
        weights = all_weights[pattern]
        if cell < len(bases):
            kept = np.flatnonzero(
                np.array([small.dot(each, each, count) > 0 for each in bases[cell]])
            )
            columns = np.empty((len(kept), count))
            for column in range(len(kept)):
                for row in range(count):
                    columns[column, row] = bases[cell, kept[column], row] * weights[row]
        if flags[cell] or not len(kept):
            continue
        own = series[cell]
        y = np.empty(count)
        jittered = np.empty(count)
        deviation = 0.0
        centre = own[:count].mean()
        for row in range(count):
            y[row] = own[row] * weights[row]
            deviation += abs(own[row] - centre) * weights[row] / count
        for row in range(count):
            jittered[row] = y[row] + deviation * jitter[row]
        coef = np.empty((3, len(kept)))
        if not _solve_three(columns, y, jittered, quantile, widths[pattern], coef):
            flags[cell] = _NOT_CONVERGED
            continue

        residuals = jittered
        simplex.fill_residuals(columns, y, coef[_AT], count, residuals)
        least = _ON_THE_LINE * (deviation + abs(y[0]))
        total = 0.0
        n_on_the_line = 0
        for row in range(count):
            side = quantile * (residuals[row] > least) + (quantile - 1) * (residuals[row] < -least)
            total += side * residuals[row]
            n_on_the_line += side == 0
            own[row] = side
        objective[cell] = total
        n_tied[cell] = n_on_the_line
        for column in range(len(kept)):
            loadings[cell, kept[column]] = coef[_AT, column]
        gaps = y
        small.combine(columns, coef[_ABOVE] + coef[_BELOW] - 2 * coef[_AT], count, gaps)
        lopsidedness[cell] = gaps.sum()
        small.combine(columns, coef[_ABOVE] - coef[_BELOW], count, gaps)
        lopsidedness[cell] /= gaps.sum()
        _sandwich_parts(columns, weights, gaps, widths[pattern], kept, products[cell])
