"""Least squares by Gram-Schmidt, for one design that cells share or for one design each.

Every array holds its series along the last axis. A series is orthogonalised a second time where
the first pass cancels most of it, which keeps the basis orthonormal to rounding ("twice is
enough").
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from climreg.core.arrays import (
    AnyArray,
    Booleans,
    Floats,
    Integers,
    Scheduler,
    aligned_empty,
    in_turn,
)
from climreg.core.compile import helper, kernel
from climreg.core.coverage import Batch
from climreg.core.design import Design
from climreg.core.ranks import ranks

# Rows taken at a time, so that a long series stays in cache while the basis streams past it.
_STRETCH = 2048
# A design of more values than this outgrows the cache, and its columns are taken in panels.
_CACHED_VALUES, _PANEL = 1_000_000, 5
# The share of a series' length below which a second pass follows. A basis vector must be
# orthogonal to rounding; an error in a residual enters its sum of squares only squared.
_REPEAT_FOR_BASIS = 0.2
_REPEAT_FOR_RESIDUAL = 1e-4


@dataclass(frozen=True)
class Factor:
    """A design made orthonormal on the rows of a batch.

    Attributes
    ----------
    basis : (design, column, row)
        U of X = U R, for the weighted X. The row of an aliased column is zero.
    estimator : (design, column, column)
        Maps U'y to the coefficients: the inverse of R, in the data's units.
    kept : (design, column)
        False where earlier columns determine this one.
    rounding : (design, column)
        A bound on the length of each weighted column's rounding error.
    root_weights : (pattern, row)
        Zero in the padding, and so the basis and the residuals are too.
    condition : (design,)
        The most by which earlier columns shorten a term's column.
    """

    basis: Floats
    estimator: Floats
    kept: Booleans
    rounding: Floats
    root_weights: Floats
    condition: Floats
    batch: Batch

    @property
    def counts(self) -> Integers:
        """The number of rows of each pattern."""
        return self.batch.counts

    @property
    def unpadded_basis(self) -> Floats:
        """The basis without its padding, where the cells have equally many rows."""
        return self.basis[..., : self.counts[0]]

    @classmethod
    def of(cls, design: Design, batch: Batch, schedule: Scheduler = in_turn) -> Self:
        """Factorise the design once, or once for each cell where their rows or columns differ."""
        n_designs = len(batch.cells) if design.fields else len(batch.rows)
        n_columns = len(design.columns)
        factor = cls(
            basis=aligned_empty(n_designs, n_columns, batch.rows.shape[1]),
            estimator=np.zeros((n_designs, n_columns, n_columns)),
            kept=np.empty((n_designs, n_columns), np.bool_),
            rounding=np.empty((n_designs, n_columns)),
            root_weights=aligned_empty(*batch.rows.shape),
            condition=np.zeros(n_designs),
            batch=batch,
        )
        is_field = np.zeros(n_columns, np.bool_)
        for column, field in design.fields.items():
            factor.basis[:, column], is_field[column] = batch.take(field), True
        for column in design.ranked:
            given = (
                factor.basis[:, column] if is_field[column] else design.columns[column][batch.rows]
            )
            factor.basis[:, column], is_field[column] = ranked(design, batch, given), True
        shared = np.flatnonzero(~is_field)
        # Much of a tall design's time goes into first touching its memory, which threads can share.
        parts = list(shared[:, None]) if factor.basis[0].size > _CACHED_VALUES else [shared]
        schedule(lambda part: _load(design.columns, part, batch.rows, factor.basis), parts)
        _factorise(
            design.precision, design.root_weights,
            batch.rows, batch.counts, factor.root_weights, design.n_cycle * design.indicators,
            design.n_cycle if design.intercept else -1,
            factor.basis, factor.estimator, factor.kept, factor.rounding, factor.condition,
        )  # fmt: skip
        return factor


def ranked(design: Design, batch: Batch, series: Floats) -> Floats:
    """Rank series (series, row), once the annual cycle is taken out of them."""
    if design.n_cycle:
        size = design.n_base
        base = Factor.of(
            replace(design, columns=design.columns[:size], fields={}, ranked=()), batch
        )
        grouped = series.reshape(len(base.basis), -1, series.shape[1])
        loadings = (grouped * base.root_weights[:, None]) @ base.basis.swapaxes(1, 2)
        coef = loadings @ base.estimator.swapaxes(1, 2)
        # Column by column, so that rows of one month lose the very same number and ties survive.
        for column in range(design.n_cycle):
            grouped = (
                grouped - coef[..., column, None] * design.columns[column][batch.rows][:, None]
            )
        series = grouped.reshape(series.shape)
    return ranks(series, batch.counts)


@dataclass(frozen=True)
class Solutions:
    """What least squares gives for each cell, before any model of the errors.

    Attributes
    ----------
    coef : (column, cell)
    unit_stderr : (term, cell)
        Standard errors per unit of error standard deviation, for the columns after the cycle.
    sums : (3, cell)
        Sums of squares: of the residuals, explained beyond the base, and of y about its first
        value. The first two are zero where they are only rounding.
    ranks : (2, cell)
        Of the whole design, and of its base.
    """

    coef: Floats
    unit_stderr: Floats
    sums: Floats
    ranks: AnyArray

    @classmethod
    def blank(cls, design: Design, n_cells: int) -> Self:
        """Allocate room for the results."""
        n_columns = len(design.columns)
        return cls(
            coef=np.zeros((n_columns, n_cells)),
            unit_stderr=np.zeros((n_columns - design.n_cycle, n_cells)),
            sums=np.zeros((3, n_cells)),
            ranks=np.zeros((2, n_cells), np.int32),
        )

    def solve(
        self, design: Design, factor: Factor, series: Floats, precision: float, cells: Integers
    ) -> None:
        """Fit `series` (cell, row), leave the weighted residuals there, and record the rest."""
        _solve(
            series, precision, factor.basis, factor.estimator, factor.kept, factor.rounding,
            factor.root_weights, design.n_cycle, design.intercept, cells,
            self.coef, self.unit_stderr, self.sums, self.ranks,
        )  # fmt: skip


@helper
def _shift_and_weigh(series: Floats, root_weights: Floats, origin: float) -> tuple[float, float]:
    """Return the squared length of the weighted series before and after the shift."""
    before, after = 0.0, 0.0
    for row in range(len(series)):
        weighted = series[row] * root_weights[row]
        shifted = (series[row] - origin) * root_weights[row]
        series[row] = shifted
        before += weighted * weighted
        after += shifted * shifted
    return before, after


@helper
def _add_loadings(
    basis: Floats, vectors: range, series: Floats, start: int, loadings: Floats
) -> None:
    """Add the products of a stretch of a series with some vectors, which are taken in pairs."""
    stretch = range(np.uint64(start), np.uint64(min(start + _STRETCH, len(series))))
    for first in range(vectors.start, vectors.stop, 2):
        second, along_first, along_second = min(first + 1, vectors.stop - 1), 0.0, 0.0
        for row in stretch:
            along_first += basis[first, row] * series[row]
            along_second += basis[second, row] * series[row]
        loadings[first] += along_first
        loadings[first + 1] += along_second if second > first else 0.0


@helper
def _take_away(
    basis: Floats, vectors: range, series: Floats, start: int, loadings: Floats
) -> float:
    """Subtract those vectors from the stretch, and give the sum of its squares."""
    stretch, left = range(np.uint64(start), np.uint64(min(start + _STRETCH, len(series)))), 0.0
    for first in range(vectors.start, vectors.stop, 2):
        second, left = min(first + 1, vectors.stop - 1), 0.0
        along_first, along_second = loadings[first], loadings[first + 1] if second > first else 0.0
        for row in stretch:
            value = series[row] - along_first * basis[first, row]
            value -= along_second * basis[second, row]
            series[row] = value
            left += value * value
    return left


@helper
def _project_out(
    basis: Floats, vectors: range, series: Floats, square: float, repeat: float, loadings: Floats
) -> float:
    """Remove the span of some basis vectors from a series, and return its squared length.

    Those before them are already out. `loadings[0]` receives the coordinates of what was removed;
    `loadings[1]` is work space, one longer than the basis.
    """
    n_basis = vectors.stop
    for column in vectors:
        loadings[0, column] = 0.0
    for _ in range(2 if n_basis else 0):
        for column in range(n_basis + 1):
            loadings[1, column] = 0.0
        for start in range(0, len(series), _STRETCH):
            _add_loadings(basis, vectors, series, start, loadings[1])
        before, square = square, 0.0
        for start in range(0, len(series), _STRETCH):
            square += _take_away(basis, vectors, series, start, loadings[1])
        for column in range(n_basis):
            loadings[0, column] += loadings[1, column]
        if square >= repeat * repeat * before:
            break
        vectors = range(n_basis)
    return square


@helper
def _project_panel(basis: Floats, n_done: int, panel: range, loadings: Floats) -> None:
    """Remove the first vectors from several columns, for two passes over those vectors."""
    for start in range(0, basis.shape[1], _STRETCH):
        for column in panel:
            _add_loadings(basis, range(n_done), basis[column], start, loadings[column])
    for start in range(0, basis.shape[1], _STRETCH):
        for column in panel:
            _take_away(basis, range(n_done), basis[column], start, loadings[column])


@helper
def _restore_intercept(
    estimator: Floats, kept: Booleans, origins: Floats, n_levels: int, intercept: int
) -> None:
    """Turn an estimator for shifted columns and levels into one for the columns as given."""
    n_present = 0
    for level in range(n_levels):
        n_present += kept[level]
    for place in range(len(estimator)):
        mean = 0.0
        for level in range(n_levels):
            mean += estimator[level, place] / n_present
        for level in range(n_levels):
            estimator[level, place] -= mean * kept[level]
        for column in range(intercept + 1, len(estimator)):
            mean -= origins[column] * estimator[column, place]
        estimator[intercept, place] += mean


@kernel("(f8[:, ::1], i8[::1], i8[:, ::1], f8[:, :, ::1])")
def _load(columns: Floats, wanted: Integers, rows: Integers, bases: Floats) -> None:
    for design in range(len(bases)):
        pattern = min(design, len(rows) - 1)
        for column in wanted:
            for place in range(bases.shape[2]):
                bases[design, column, place] = columns[column, np.uint64(rows[pattern, place])]


@kernel(
    "(f8[::1], f8[::1], i8[:, ::1], i8[::1], f8[:, ::1], i8, i8,"
    " f8[:, :, ::1], f8[:, :, ::1], b1[:, ::1], f8[:, ::1], f8[::1])"
)
def _factorise(
    precision: Floats,
    all_root_weights: Floats,
    rows: Integers,
    counts: Integers,
    root_weights: Floats,
    n_levels: int,
    intercept: int,
    bases: Floats,
    estimators: Floats,
    kept: Booleans,
    rounding: Floats,
    condition: Floats,
) -> None:
    n_columns = bases.shape[1]
    loadings, (origins, squares) = np.empty((2, n_columns + 1)), np.empty((2, n_columns))
    tall = bases[0].size > _CACHED_VALUES
    early = np.zeros((n_columns * tall, n_columns + 1))
    for pattern in range(len(rows)):
        for place in range(rows.shape[1]):
            weight = all_root_weights[np.uint64(rows[pattern, place])]
            root_weights[pattern, place] = weight if place < counts[pattern] else 0.0
    for design in range(len(bases)):
        pattern = min(design, len(rows) - 1)
        basis, estimator = bases[design], estimators[design]
        for column in range(n_columns):
            series = basis[column]
            # A shift by one of its own values is exact for a constant, unlike one by the mean.
            origins[column] = series[0] if 0 <= intercept < column else 0.0
            raw, squares[column] = _shift_and_weigh(series, root_weights[pattern], origins[column])
            rounding[design, column] = precision[column] * np.sqrt(raw)
        n_done = 0
        for column in range(n_columns):
            series, square = basis[column], squares[column]
            if tall and column > n_levels + 1 and column % _PANEL == 1:
                n_done, early[:] = column - 1, 0.0
                _project_panel(basis, n_done, range(column, min(column + _PANEL, n_columns)), early)
            for earlier in range(n_done):
                loadings[0, earlier] = early[column, earlier]
            # Levels are orthogonal to each other already, and together they span the intercept.
            n_earlier, shifted = column if column > n_levels else 0, square
            square = _project_out(
                basis, range(n_done, n_earlier), series, square, _REPEAT_FOR_BASIS, loadings
            )
            # The column is aliased if rounding in those that combine to it explains what is left.
            estimator[column, column] = 1.0
            tolerance = rounding[design, column]
            for earlier in range(n_earlier):
                for between in range(earlier, column):
                    estimator[earlier, column] -= estimator[earlier, between] * loadings[0, between]
                tolerance += abs(estimator[earlier, column]) * rounding[design, earlier]
            length = np.sqrt(square)
            kept[design, column] = length > tolerance and not 0 < n_levels == column
            scale = 1 / length if kept[design, column] else 0.0
            if column > intercept:
                condition[design] = max(condition[design], np.sqrt(shifted) * scale)
            for place in range(len(series)):
                series[place] *= scale
            for earlier in range(column + 1):
                estimator[earlier, column] *= scale
        if intercept >= 0:
            _restore_intercept(estimator, kept[design], origins, n_levels, intercept)


@kernel(
    "(f8[:, ::1], f8, f8[:, :, ::1], f8[:, :, ::1], b1[:, ::1], f8[:, ::1], f8[:, ::1],"
    " i8, b1, i8[::1], f8[:, ::1], f8[:, ::1], f8[:, ::1], i4[:, ::1])"
)
def _solve(
    series: Floats,
    precision: float,
    bases: Floats,
    estimators: Floats,
    kept: Booleans,
    rounding: Floats,
    root_weights: Floats,
    n_cycle: int,
    has_intercept: bool,
    cells: Integers,
    coef: Floats,
    unit_stderr: Floats,
    sums: Floats,
    rank_of: AnyArray,
) -> None:
    n_columns, n_base = len(coef), n_cycle + has_intercept
    loadings, lengths = np.empty((2, n_columns + 1)), np.empty(n_columns)
    for place in range(len(cells)):
        cell, design, pattern = (
            cells[place],
            min(place, len(bases) - 1),
            min(place, len(root_weights) - 1),
        )
        residual = series[place]
        origin = residual[0] if has_intercept else 0.0
        raw, varied = _shift_and_weigh(residual, root_weights[pattern], origin)
        rss = _project_out(
            bases[design], range(n_columns), residual, varied, _REPEAT_FOR_RESIDUAL, loadings
        )
        explained, tolerance, rank, base_rank = 0.0, precision * np.sqrt(raw), 0, 0
        for column in range(n_columns):
            value, square = origin if column == n_cycle else 0.0, 0.0
            for other in range(n_columns):
                value += estimators[design, column, other] * loadings[0, other]
                square += estimators[design, column, other] ** 2 if place == design else 0.0
            coef[column, cell] = value
            tolerance += abs(value) * rounding[design, column]
            rank += kept[design, column]
            if column < n_base:
                base_rank = rank
            else:
                explained += loadings[0, column] ** 2
            if column >= n_cycle:
                if place == design:
                    lengths[column] = np.sqrt(square)
                unit_stderr[column - n_cycle, cell] = lengths[column]
        exact = np.sqrt(rss) <= tolerance < np.inf
        sums[0, cell] = 0.0 if exact else rss
        sums[1, cell] = 0.0 if exact and np.sqrt(explained) <= tolerance else explained
        sums[2, cell] = varied
        rank_of[0, cell], rank_of[1, cell] = rank, base_rank
