"""Least squares by Gram-Schmidt, for one design that cells share or for one design each.

The weighted design is written as X = U R, where U is orthonormal and R is triangular. The
*loadings* of a series y are its coordinates U'y. Its coefficients are R^-1 U'y, and its residuals
are y - U U'y. A series is orthogonalised a second time where the first pass cancels most of it,
which keeps the basis orthonormal to rounding ("twice is enough").

Every array holds its series along the last axis. See "Least squares" in docs/methods.md.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numba import b1, f8, i4, i8

from climreg.core.arrays import (
    AnyArray,
    Booleans,
    Floats,
    Integers,
    Scheduler,
    aligned_empty,
    in_turn,
)
from climreg.core.compile import helper, kernel, named_tuple_type
from climreg.core.coverage import Batch
from climreg.core.design import Design
from climreg.core.ranks import ranks

# The slots of `Solutions.sums`.
RSS = 0
EXPLAINED = 1
VARIATION = 2
# The slots of `Solutions.ranks`.
RANK = 0
BASE_RANK = 1

# Rows are taken this many at a time, so that a long series stays in cache while the basis streams
# past it.
_STRETCH_ROWS = 2048
# A design of more values than this is "tall": it outgrows the cache, so its columns are taken in
# panels, which share each reading of the earlier ones.
_CACHED_VALUES = 1_000_000
_PANEL_COLUMNS = 5
# A second pass follows where the first leaves less than this share of a series' length. A basis
# vector must be orthogonal to rounding; an error in a residual enters its sum of squares only
# squared.
_REPEAT_FOR_BASIS = 0.2
_REPEAT_FOR_RESIDUAL = 1e-4
# The place of the intercept in a design that has none.
_NO_INTERCEPT = -1


class Factor(NamedTuple):
    """A design made orthonormal on the rows of a batch.

    Attributes
    ----------
    basis : (design, column, row)
        U of X = U R, for the weighted X. The vector of an aliased column is zero.
    estimator : (design, column, column)
        Maps U'y to the coefficients: the inverse of R, in the data's units.
    kept : (design, column)
        False where a column is aliased, which means that earlier columns determine it.
    rounding : (design, column)
        A bound on the length of each weighted column's rounding error.
    root_weights : (pattern, row)
        The roots of the weights. They are zero in the padding, and so the basis and the residuals
        are too.
    condition : (design,)
        The largest factor by which earlier columns shorten a term's column.
    batch
        The batch whose rows these are.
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
        columns = _columns_on_rows(design, batch, schedule)
        n_designs, n_columns, _ = columns.shape
        factor = cls(
            basis=columns,
            estimator=np.zeros((n_designs, n_columns, n_columns)),
            kept=np.empty((n_designs, n_columns), np.bool_),
            rounding=np.empty((n_designs, n_columns)),
            root_weights=aligned_empty(*batch.rows.shape),
            condition=np.zeros(n_designs),
            batch=batch,
        )
        intercept = design.n_cycle if design.intercept else _NO_INTERCEPT
        _factorise(factor, design.root_weights, design.precision, design.n_levels, intercept)
        return factor


def _columns_on_rows(design: Design, batch: Batch, schedule: Scheduler) -> Floats:
    """Copy X on a batch's rows to a new array of (design, column, row)."""
    n_designs = len(batch.cells) if design.fields else len(batch.rows)
    columns = aligned_empty(n_designs, len(design.columns), batch.rows.shape[1])
    filled = np.zeros(len(design.columns), np.bool_)
    for column, field in design.fields.items():
        columns[:, column] = batch.take(field)
        filled[column] = True
    for column in design.ranked:
        values = columns[:, column] if filled[column] else design.columns[column][batch.rows]
        columns[:, column] = ranked(design, batch, values)
        filled[column] = True

    shared = np.flatnonzero(~filled)
    tasks = [shared]
    if columns[0].size > _CACHED_VALUES:
        # Much of a tall design's time goes into first touching its memory, which threads can share.
        tasks = list(shared[:, None])
    schedule(lambda wanted: _copy_columns(design.columns, wanted, batch.rows, columns), tasks)
    return columns


def ranked(design: Design, batch: Batch, series: Floats) -> Floats:
    """Rank series (series, row), once the annual cycle is taken out of them.

    These are the ranks of Spearman's r. See "Correlation" in docs/methods.md.
    """
    if not design.n_cycle:
        return ranks(series, batch.counts)
    base_design = replace(design, columns=design.columns[: design.n_base], fields={}, ranked=())
    base = Factor.of(base_design, batch)
    anomalies = series.reshape(len(base.basis), -1, series.shape[1])
    loadings = (anomalies * base.root_weights[:, None]) @ base.basis.swapaxes(1, 2)
    coef = loadings @ base.estimator.swapaxes(1, 2)
    # The cycle goes column by column, so that the rows of one month lose the very same number and
    # ties survive.
    for column in range(design.n_cycle):
        values = design.columns[column][batch.rows]
        anomalies = anomalies - coef[..., column, None] * values[:, None]
    return ranks(anomalies.reshape(series.shape), batch.counts)


class Solutions(NamedTuple):
    """What least squares gives for each cell, before any model of the errors.

    Attributes
    ----------
    coef : (column, cell)
    unit_stderr : (term, cell)
        Standard errors per unit of error standard deviation, for the columns after the cycle.
    sums : (3, cell)
        Holds `rss`, `explained` and `variation`.
    ranks : (2, cell)
        Holds `rank` and `base_rank`.
    """

    coef: Floats
    unit_stderr: Floats
    sums: Floats
    ranks: AnyArray

    @classmethod
    def blank(cls, design: Design, n_cells: int) -> Self:
        """Allocate the results, as zeros."""
        n_columns = len(design.columns)
        return cls(
            coef=np.zeros((n_columns, n_cells)),
            unit_stderr=np.zeros((n_columns - design.n_cycle, n_cells)),
            sums=np.zeros((3, n_cells)),
            ranks=np.zeros((2, n_cells), np.int32),
        )

    @property
    def rss(self) -> Floats:
        """The residual sum of squares, which is zero where it is only rounding."""
        return self.sums[RSS, :]

    @property
    def explained(self) -> Floats:
        """The sum of squares explained beyond the base. It is zero where it is only rounding."""
        return self.sums[EXPLAINED, :]

    @property
    def variation(self) -> Floats:
        """The sum of squares of y about its first value, or about zero without an intercept."""
        return self.sums[VARIATION, :]

    @property
    def rank(self) -> AnyArray:
        """The number of columns that are not aliased."""
        return self.ranks[RANK, :]

    @property
    def base_rank(self) -> AnyArray:
        """The number of those that belong to the base, which is the cycle and the intercept."""
        return self.ranks[BASE_RANK, :]

    def solve(
        self, design: Design, factor: Factor, series: Floats, precision: float, cells: Integers
    ) -> None:
        """Fit `series` (cell, row), and record the results at `cells`.

        `series` is overwritten with the weighted residuals. `precision` is its relative rounding
        error, which decides whether a fit is exact.
        """
        _solve(self, factor, series, cells, precision, design.n_cycle, design.intercept)


# The same tuples as numba types, for the kernels' signatures.
_FACTOR = named_tuple_type(
    Factor,
    basis=f8[:, :, ::1],
    estimator=f8[:, :, ::1],
    kept=b1[:, ::1],
    rounding=f8[:, ::1],
    root_weights=f8[:, ::1],
    condition=f8[::1],
    batch=named_tuple_type(Batch, cells=i8[::1], rows=i8[:, ::1], counts=i8[::1]),
)
_SOLUTIONS = named_tuple_type(
    Solutions, coef=f8[:, ::1], unit_stderr=f8[:, ::1], sums=f8[:, ::1], ranks=i4[:, ::1]
)


@kernel("(f8[:, ::1], i8[::1], i8[:, ::1], f8[:, :, ::1])")
def _copy_columns(columns: Floats, wanted: Integers, rows: Integers, copies: Floats) -> None:
    """Copy the `wanted` columns, at `rows` (pattern, row), to `copies` (design, column, row)."""
    for design in range(len(copies)):
        pattern = min(design, len(rows) - 1)
        for column in wanted:
            for place in range(copies.shape[2]):
                copies[design, column, place] = columns[column, np.uint64(rows[pattern, place])]


# One step of Gram-Schmidt, which serves both the design's columns and y.


@helper
def _shift_and_weigh(series: Floats, root_weights: Floats, origin: float) -> tuple[float, float]:
    """Subtract `origin` from a series (row,) and weigh it, in place.

    Returns the weighted sum of squares before the shift, and after it.
    """
    before = 0.0
    after = 0.0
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
    """Add to `loadings` the products of some basis vectors with the stretch of rows from `start`.

    The vectors are taken in pairs, which halves the readings of the series. An odd one out is
    paired with itself.
    """
    stretch = range(np.uint64(start), np.uint64(min(start + _STRETCH_ROWS, len(series))))
    for first in range(vectors.start, vectors.stop, 2):
        second = min(first + 1, vectors.stop - 1)
        along_first = 0.0
        along_second = 0.0
        for row in stretch:
            along_first += basis[first, row] * series[row]
            along_second += basis[second, row] * series[row]
        loadings[first] += along_first
        if second > first:
            loadings[second] += along_second


@helper
def _subtract_vectors(
    basis: Floats, vectors: range, series: Floats, start: int, loadings: Floats
) -> float:
    """Subtract those vectors times their loadings from the stretch, and give its sum of squares."""
    stretch = range(np.uint64(start), np.uint64(min(start + _STRETCH_ROWS, len(series))))
    sum_of_squares = 0.0
    for first in range(vectors.start, vectors.stop, 2):
        second = min(first + 1, vectors.stop - 1)
        along_first = loadings[first]
        along_second = loadings[second] if second > first else 0.0
        sum_of_squares = 0.0
        for row in stretch:
            value = series[row] - along_first * basis[first, row]
            value -= along_second * basis[second, row]
            series[row] = value
            sum_of_squares += value * value
    return sum_of_squares


@helper
def _project_out(
    basis: Floats,
    vectors: range,
    series: Floats,
    sum_of_squares: float,
    repeat_below: float,
    loadings: Floats,
    scratch: Floats,
) -> float:
    """Remove the span of some basis vectors from a series, and return its new sum of squares.

    Parameters
    ----------
    basis : (column, row)
    vectors
        The vectors to remove. Any before them are already out, and have their `loadings`.
    series : (row,)
        Is changed in place.
    sum_of_squares
        That of the series before any vector was removed.
    repeat_below
        A second pass, over all the vectors, follows if less than this share of the length is left.
    loadings : (column,)
        Receives the coordinates of what was removed.
    scratch : (column,)
        Is overwritten.
    """
    n_vectors = vectors.stop
    if n_vectors == 0:
        return sum_of_squares
    for column in vectors:
        loadings[column] = 0.0
    for _ in range(2):
        for column in range(n_vectors):
            scratch[column] = 0.0
        for start in range(0, len(series), _STRETCH_ROWS):
            _add_loadings(basis, vectors, series, start, scratch)
        before = sum_of_squares
        sum_of_squares = 0.0
        for start in range(0, len(series), _STRETCH_ROWS):
            sum_of_squares += _subtract_vectors(basis, vectors, series, start, scratch)
        for column in range(n_vectors):
            loadings[column] += scratch[column]
        if sum_of_squares >= repeat_below * repeat_below * before:
            break
        vectors = range(n_vectors)
    return sum_of_squares


@helper
def _count_kept(kept: Booleans, n_columns: int) -> int:
    """Give the rank of a design's first `n_columns`."""
    rank = 0
    for column in range(n_columns):
        rank += kept[column]
    return rank


# Factorising the design.


@helper
def _take_root_weights(
    all_root_weights: Floats, rows: Integers, counts: Integers, root_weights: Floats
) -> None:
    """Fill `root_weights` (pattern, row) with those of each pattern's rows, padded with zeros."""
    for pattern in range(len(rows)):
        for place in range(rows.shape[1]):
            root_weight = all_root_weights[np.uint64(rows[pattern, place])]
            root_weights[pattern, place] = root_weight if place < counts[pattern] else 0.0


@helper
def _project_panel(basis: Floats, n_vectors: int, panel: range, loadings: Floats) -> None:
    """Remove the first `n_vectors` from the columns in `panel`, reading those vectors only twice.

    `loadings` (column, vector) receives the coordinates of what was removed.
    """
    loadings[:] = 0.0
    for start in range(0, basis.shape[1], _STRETCH_ROWS):
        for column in panel:
            _add_loadings(basis, range(n_vectors), basis[column], start, loadings[column])
    for start in range(0, basis.shape[1], _STRETCH_ROWS):
        for column in panel:
            _subtract_vectors(basis, range(n_vectors), basis[column], start, loadings[column])


@helper
def _extend_estimator(
    estimator: Floats, column: int, n_earlier: int, loadings: Floats, rounding: Floats
) -> float:
    """Write what is left of a column as a sum of X's columns, with the weights in `estimator`.

    Returns the most that rounding in those columns can add to the length of that sum.
    """
    estimator[column, column] = 1.0
    tolerance: float = rounding[column]
    for earlier in range(n_earlier):
        for between in range(earlier, column):
            estimator[earlier, column] -= estimator[earlier, between] * loadings[between]
        tolerance += abs(estimator[earlier, column]) * rounding[earlier]
    return tolerance


@helper
def _restore_intercept(
    estimator: Floats, kept: Booleans, origins: Floats, n_levels: int, intercept: int
) -> None:
    """Turn an estimator for shifted columns and levels into one for the columns as given.

    The intercept takes the mean of the levels, and makes up for each later column's shift.
    """
    n_present = _count_kept(kept, n_levels)
    for vector in range(len(estimator)):
        mean_level = 0.0
        for level in range(n_levels):
            mean_level += estimator[level, vector] / n_present
        for level in range(n_levels):
            if kept[level]:
                estimator[level, vector] -= mean_level
        correction = mean_level
        for column in range(intercept + 1, len(estimator)):
            correction -= origins[column] * estimator[column, vector]
        estimator[intercept, vector] += correction


@kernel((_FACTOR, f8[::1], f8[::1], i8, i8))
def _factorise(
    factor: Factor, all_root_weights: Floats, precision: Floats, n_levels: int, intercept: int
) -> None:
    """Turn the columns of X in `factor.basis` into U, and fill in the rest of `factor`.

    `all_root_weights` (row,), `precision` (column,) and `n_levels` are the design's. `intercept`
    is the place of that column, or `_NO_INTERCEPT`.
    """
    bases, estimators, kept, rounding, root_weights, condition, batch = factor
    n_columns = bases.shape[1]
    origins = np.empty(n_columns)
    squares = np.empty(n_columns)
    loadings = np.empty(n_columns)
    scratch = np.empty(n_columns)
    is_tall = bases[0].size > _CACHED_VALUES
    panel_loadings = np.empty((n_columns if is_tall else 0, n_columns))
    _take_root_weights(all_root_weights, batch.rows, batch.counts, root_weights)

    for design in range(len(bases)):
        pattern = min(design, len(root_weights) - 1)
        basis = bases[design]
        estimator = estimators[design]
        for column in range(n_columns):
            origins[column] = 0.0
            if intercept != _NO_INTERCEPT and column > intercept:
                # A shift by one of its own values is exact for a constant, unlike one by the mean.
                origins[column] = basis[column, 0]
            unshifted_square, squares[column] = _shift_and_weigh(
                basis[column], root_weights[pattern], origins[column]
            )
            rounding[design, column] = precision[column] * np.sqrt(unshifted_square)

        n_removed = 0  # the vectors that are already out of the current panel
        for column in range(n_columns):
            series = basis[column]
            if is_tall and column > n_levels + 1 and column % _PANEL_COLUMNS == 1:
                n_removed = column - 1
                panel = range(column, min(column + _PANEL_COLUMNS, n_columns))
                _project_panel(basis, n_removed, panel, panel_loadings)
            for earlier in range(n_removed):
                loadings[earlier] = panel_loadings[column, earlier]

            # Levels are orthogonal to each other already, and together they span the intercept.
            n_earlier = column if column > n_levels else 0
            spanned_by_levels = n_levels > 0 and column == n_levels
            vectors = range(n_removed, n_earlier)
            square_left = _project_out(
                basis, vectors, series, squares[column], _REPEAT_FOR_BASIS, loadings, scratch
            )
            length = np.sqrt(square_left)

            # The column is aliased if rounding in those that combine to it explains what is left.
            tolerance = _extend_estimator(estimator, column, n_earlier, loadings, rounding[design])
            kept[design, column] = length > tolerance and not spanned_by_levels
            scale = 1 / length if kept[design, column] else 0.0
            if column > intercept:
                condition[design] = max(condition[design], np.sqrt(squares[column]) * scale)
            for row in range(len(series)):
                series[row] *= scale
            for earlier in range(column + 1):
                estimator[earlier, column] *= scale

        if intercept != _NO_INTERCEPT:
            _restore_intercept(estimator, kept[design], origins, n_levels, intercept)


# Solving for y.


@helper
def _unit_stderr(estimator: Floats, column: int) -> float:
    """Give a coefficient's standard error under unit white noise: its row's length in R^-1."""
    square = 0.0
    for vector in range(len(estimator)):
        square += estimator[column, vector] ** 2
    return float(np.sqrt(square))


@kernel((_SOLUTIONS, _FACTOR, f8[:, ::1], i8[::1], f8, i8, b1))
def _solve(
    solutions: Solutions,
    factor: Factor,
    series: Floats,
    cells: Integers,
    precision: float,
    n_cycle: int,
    has_intercept: bool,
) -> None:
    """Do the work of `Solutions.solve`."""
    coef, unit_stderr, sums, cell_ranks = solutions
    bases, estimators, kept, rounding, root_weights, _, _ = factor
    n_columns = len(coef)
    n_terms = n_columns - n_cycle
    n_base = n_cycle + has_intercept
    loadings = np.empty(n_columns)
    scratch = np.empty(n_columns)
    design_stderr = np.empty(n_terms)
    rank = base_rank = 0

    for place in range(len(cells)):
        cell = cells[place]
        design = min(place, len(bases) - 1)
        pattern = min(place, len(root_weights) - 1)

        # What depends on the design alone is found once, at the first cell that has it.
        if place == design:
            rank = _count_kept(kept[design], n_columns)
            base_rank = _count_kept(kept[design], n_base)
            for term in range(n_terms):
                design_stderr[term] = _unit_stderr(estimators[design], n_cycle + term)
        cell_ranks[RANK, cell] = rank
        cell_ranks[BASE_RANK, cell] = base_rank
        for term in range(n_terms):
            unit_stderr[term, cell] = design_stderr[term]

        values = series[place]
        origin = values[0] if has_intercept else 0.0
        unshifted_square, variation = _shift_and_weigh(values, root_weights[pattern], origin)
        vectors = range(n_columns)
        rss = _project_out(
            bases[design], vectors, values, variation, _REPEAT_FOR_RESIDUAL, loadings, scratch
        )

        # The fit is exact if rounding in y and in X b explains the residuals.
        tolerance = precision * np.sqrt(unshifted_square)
        explained = 0.0
        for column in range(n_columns):
            # The intercept, which follows the cycle, takes back the shift.
            estimate = origin if column == n_cycle else 0.0
            for vector in range(n_columns):
                estimate += estimators[design, column, vector] * loadings[vector]
            coef[column, cell] = estimate
            tolerance += abs(estimate) * rounding[design, column]
            if column >= n_base:
                explained += loadings[column] ** 2
        if np.sqrt(rss) <= tolerance < np.inf:
            rss = 0.0
            if np.sqrt(explained) <= tolerance:
                explained = 0.0
        sums[RSS, cell] = rss
        sums[EXPLAINED, cell] = explained
        sums[VARIATION, cell] = variation
