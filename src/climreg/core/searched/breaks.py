"""The time at which a line bends or jumps, by least squares. See "Breaks" in docs/methods.md.

A break's columns are zero before its row, and a line in time from there on. So their products with
any series follow from sums over the record's tail, and all times together cost about one fit.
"""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from climreg.core.arrays import Floats, Integers, Scheduler
from climreg.core.cells import Cells
from climreg.core.coverage import Batch
from climreg.core.design import Design
from climreg.core.least_squares import Factor
from climreg.core.searched.candidates import Candidates
from climreg.core.searched.pvalues import Search
from climreg.core.searched.remainder import shared_factor, sweep_residuals, without
from climreg.core.sweep import Workspace

# The share of a cell's values that must lie on each side of a break, and their least number.
TRIM = 0.1
LEAST_SIDE = 3
# In a longer record the candidates are spaced evenly.
_MOST_TIMES = 2400
# A column that keeps less than this share of its sum of squares is one that the others determine.
_SPANNED = 1e-11
# The arrays of a record's length that a scan holds for each cell, and for each column of a design.
_ARRAYS = 8


def least_side(count: int) -> int:
    """Give the number of values that must lie before a break, after it, and between two."""
    return max(LEAST_SIDE, math.ceil(round(TRIM * count, 9)))


def candidate_rows(count: int) -> Integers:
    """List the places among a cell's `count` values at which a break is tried."""
    side = least_side(count)
    return np.arange(side, count - side, math.ceil(count / _MOST_TIMES))


class Scan:
    """The columns of a break at each candidate time, less what a factor's columns explain of them.

    Attributes
    ----------
    times : (design, candidate)
        The times that are tried.
    """

    def __init__(self, factor: Factor, times: Floats, kinds: Sequence[str]) -> None:
        self._rows = candidate_rows(int(factor.counts[0]))
        self._kinds = kinds
        n_designs = len(factor.basis)
        self._row_times = times[factor.batch.rows][:, None]
        self._root_weights = factor.root_weights[:, None]
        own_times = self._row_times[:, 0, self._rows]
        self.times = np.broadcast_to(own_times, (n_designs, len(self._rows)))
        # The weighted sums of 1, t and t^2 over each tail, as (design, candidate).
        self._moments = [
            self._tail_sums(self._root_weights**2 * self._row_times**power)[:, 0]
            for power in range(3)
        ]
        self._loadings = self._products(factor.basis)

        # The columns are made orthonormal: the second loses `overlap` times the first.
        self._scales = [self._inverse_root(0, self._inner(0, 0))]
        self._overlap = np.zeros_like(self.times)
        if len(kinds) == 2:
            self._overlap = self._inner(0, 1) * self._scales[0]
            self._scales.append(self._inverse_root(1, self._inner(1, 1) - self._overlap**2))

    def gains(self, residuals: Floats) -> Floats:
        """Give the fall in RSS (cell, candidate), from weighted residuals (design, cell, row)."""
        first, *second = self._products(residuals)
        first = first * self._scales[0][:, None]
        gains = first**2
        if second:
            gains += ((second[0] - self._overlap[:, None] * first) * self._scales[1][:, None]) ** 2
        return np.asarray(gains.reshape(math.prod(residuals.shape[:2]), -1))

    def search(self) -> Search:
        """Measure the search, for one design."""
        n_columns = len(self._kinds)
        if len(self._rows) < 2:
            return Search(0, np.pi / 2, n_columns=n_columns)

        def grams(shift: int) -> Floats:
            columns = range(n_columns)
            products = [[self._inner(one, other, shift)[0] for other in columns] for one in columns]
            return np.moveaxis(np.array(products), -1, 0)

        inverse = np.linalg.pinv(grams(0), hermitian=True)
        between = grams(1)
        shared = np.einsum("kii->k", inverse[:-1] @ between @ inverse[1:] @ between.swapaxes(1, 2))
        square_sines = (1 - shared / n_columns).clip(0, 1)
        is_rough = "jump" in self._kinds
        # A smooth path is as long as its angles, and a rough one as their squares.
        if is_rough:
            angle = np.arcsin(np.sqrt(square_sines.mean()))
        else:
            angle = np.arcsin(np.sqrt(square_sines)).mean()
        return Search(len(between), float(angle), is_rough, n_columns)

    def _tail_sums(self, values: Floats) -> Floats:
        """Sum (..., row) from each candidate's row on."""
        from_the_end = np.cumsum(values[..., ::-1], axis=-1)
        return np.asarray(from_the_end.take(values.shape[-1] - 1 - self._rows, axis=-1))

    def _line(self, column: int) -> tuple[Floats, float]:
        """Give a column on its tail as a + b t: a (design, candidate), and b."""
        if self._kinds[column] == "bend":
            return -self.times, 1.0
        return np.ones_like(self.times), 0.0

    def _products(self, series: Floats) -> list[Floats]:
        """Give each column's products (design, series, candidate) with weighted series."""
        weighted = series * self._root_weights
        sums = self._tail_sums(weighted)
        timed_sums = self._tail_sums(weighted * self._row_times)
        lines = map(self._line, range(len(self._kinds)))
        return [level[:, None] * sums + slope * timed_sums for level, slope in lines]

    def _raw_inner(self, one: int, other: int, shift: int = 0) -> Floats:
        """Give the product of one column with an `other` that is `shift` candidates later."""
        earlier = slice(len(self._rows) - shift)
        level, slope = self._line(one)
        other_level, other_slope = self._line(other)
        level = level[:, earlier]
        other_level = other_level[:, shift:]
        count, total, square = (moment[:, shift:] for moment in self._moments)
        mixed = level * other_slope + other_level * slope
        return np.asarray(
            level * other_level * count + mixed * total + slope * other_slope * square
        )

    def _inner(self, one: int, other: int, shift: int = 0) -> Floats:
        """Give that product once the factor's columns are taken out of both."""
        earlier = self._loadings[one][..., : len(self._rows) - shift]
        explained = (earlier * self._loadings[other][..., shift:]).sum(axis=1)
        return np.asarray(self._raw_inner(one, other, shift) - explained)

    def _inverse_root(self, column: int, square: Floats) -> Floats:
        is_left = square > _SPANNED * self._raw_inner(column, column)
        return np.asarray(1 / np.sqrt(np.where(is_left, square, np.inf)))


def search_of(design: Design, candidates: Mapping[int, Candidates]) -> Search:
    """Measure the search for one break, on all rows and without predictors, which matter little."""
    predictors = set(range(design.n_base, len(design.columns))) - set(design.timed)
    return _scan_of(shared_factor(without(design, {*candidates, *predictors})), candidates).search()


def best_times(
    y: Cells, design: Design, candidates: Mapping[int, Candidates], schedule: Scheduler
) -> Floats:
    """Give each cell's time (cell,) of least RSS. It is NaN where the record is too short."""
    best = np.full(y.n_cells, np.nan)

    def choose(cells: Integers, times: Floats, gains: Floats) -> None:
        best[cells] = times[np.arange(len(cells)), gains.argmax(axis=1)]

    _scan_cells(y, design, candidates, choose, schedule)
    return best


def time_bounds(
    y: Cells,
    design: Design,
    candidates: Mapping[int, Candidates],
    least_share: Floats,
    within: Floats,
    schedule: Scheduler,
) -> Floats:
    """Give the first and the last time (2, cell) that gain `least_share` (cell,) of the most.

    Only times `within` a first and a last one count.
    """
    bounds = np.full((2, y.n_cells), np.nan)

    def bound(cells: Integers, times: Floats, gains: Floats) -> None:
        gains = np.where((times >= within[0]) & (times <= within[1]), gains, -1.0)
        enough = gains >= (least_share[cells] * gains.max(axis=1))[:, None]
        bounds[0, cells] = np.fmin.reduce(np.where(enough, times, np.nan), axis=1)
        bounds[1, cells] = np.fmax.reduce(np.where(enough, times, np.nan), axis=1)

    _scan_cells(y, design, candidates, bound, schedule)
    return bounds


def _scan_of(factor: Factor, candidates: Mapping[int, Candidates]) -> Scan:
    (times,) = next(iter(candidates.values())).values
    return Scan(factor, times, [column.kind for column in candidates.values()])


def _scan_cells(
    y: Cells,
    design: Design,
    candidates: Mapping[int, Candidates],
    use: Callable[[Integers, Floats, Floats], None],
    schedule: Scheduler,
) -> None:
    """Call `use` with batches of cells, their times (cell, candidate) and the gain at each."""

    def visit(batch: Batch, scan: Scan, residuals: Floats) -> None:
        if scan.times.size:
            gains = scan.gains(residuals)
            use(batch.cells, np.broadcast_to(scan.times, gains.shape), gains)

    workspace = Workspace(
        equal_counts=True,
        per_cell=_ARRAYS * design.n_rows,
        per_design=_ARRAYS * design.columns.size,
    )
    fixed = without(design, candidates)
    sweep_residuals(
        y, fixed, lambda factor: _scan_of(factor, candidates), visit, workspace, schedule
    )
