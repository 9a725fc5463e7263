"""Making a design orthonormal on the rows of a batch."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from numba import b1, f8, i8

from climreg.core.arrays import (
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
from climreg.core.least_squares.gram_schmidt import (
    count_kept,
    project_out,
    project_panel,
    shift_and_weigh,
)
from climreg.core.ranks import ranks

# A design of more values than this is "tall": it outgrows the cache, so its columns are taken in
# panels, which share each reading of the earlier ones.
_CACHED_VALUES = 1_000_000
_PANEL_COLUMNS = 5
# A second pass follows where the first leaves less than this share of a column's length, since a
# basis vector must be orthogonal to rounding.
_REPEAT_FOR_BASIS = 0.2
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


# The same tuple as a numba type, for the kernels' signatures.
FACTOR_TYPE = named_tuple_type(
    Factor,
    basis=f8[:, :, ::1],
    estimator=f8[:, :, ::1],
    kept=b1[:, ::1],
    rounding=f8[:, ::1],
    root_weights=f8[:, ::1],
    condition=f8[::1],
    batch=named_tuple_type(Batch, cells=i8[::1], rows=i8[:, ::1], counts=i8[::1]),
)


@kernel("(f8[:, ::1], i8[::1], i8[:, ::1], f8[:, :, ::1])")
def _copy_columns(columns: Floats, wanted: Integers, rows: Integers, copies: Floats) -> None:
    """Copy the `wanted` columns, at `rows` (pattern, row), to `copies` (design, column, row)."""
    for design in range(len(copies)):
        pattern = min(design, len(rows) - 1)
        for column in wanted:
            for place in range(copies.shape[2]):
                copies[design, column, place] = columns[column, np.uint64(rows[pattern, place])]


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
    n_present = count_kept(kept, n_levels)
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


@kernel((FACTOR_TYPE, f8[::1], f8[::1], i8, i8))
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
            unshifted_square, squares[column] = shift_and_weigh(
                basis[column], root_weights[pattern], origins[column]
            )
            rounding[design, column] = precision[column] * np.sqrt(unshifted_square)

        n_removed = 0  # the vectors that are already out of the current panel
        for column in range(n_columns):
            series = basis[column]
            if is_tall and column > n_levels + 1 and column % _PANEL_COLUMNS == 1:
                n_removed = column - 1
                panel = range(column, min(column + _PANEL_COLUMNS, n_columns))
                project_panel(basis, n_removed, panel, panel_loadings)
            for earlier in range(n_removed):
                loadings[earlier] = panel_loadings[column, earlier]

            # Levels are orthogonal to each other already, and together they span the intercept.
            n_earlier = column if column > n_levels else 0
            spanned_by_levels = n_levels > 0 and column == n_levels
            vectors = range(n_removed, n_earlier)
            square_left = project_out(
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
