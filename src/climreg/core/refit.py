"""Fitting the same cells many times, each time to some of their rows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers, in_turn, spans
from climreg.core.cells import Cells
from climreg.core.coverage import Batch, Coverage, unpack_rows
from climreg.core.design import Design
from climreg.core.grouping import Group
from climreg.core.least_squares import Factor, Solutions
from climreg.core.sweep import Workspace, sweep

# A block's y and coefficients hold this many doubles, and it has at least this many cells. That is
# enough to repay each fit's work on the design.
_BLOCK_VALUES = 800_000
_LEAST_BLOCK_CELLS = 32


@dataclass(frozen=True)
class Block:
    """Some cells, copied out of their field, and their design.

    Attributes
    ----------
    values : (row, cell)
        Zero in the gaps, so that a zero weight removes them.
    present : (row, cell or 1)
        False in the gaps. One column serves all the cells where they have the same gaps.
    """

    values: Floats
    present: Booleans
    design: Design

    @classmethod
    def of(cls, values: Floats, design: Design) -> Self:
        """Make a block of values (row, cell) that are NaN in the gaps."""
        present = ~np.isnan(values)
        if (present == present[:, :1]).all():
            present = present[:, :1]
        if not present.all():
            values = np.where(present, values, 0)
        return cls(np.ascontiguousarray(values), present, design)

    @property
    def n_cells(self) -> int:
        """The number of series."""
        return int(self.values.shape[1])

    @cached_property
    def cells(self) -> Cells:
        """The values, as `sweep` and its batches read them."""
        picks = [np.arange(size) for size in self.values.shape]
        return Cells.view(self.values, picks, screen=False)

    @cached_property
    def observed(self) -> Floats:
        """The values, with NaN in the gaps."""
        if self.present.all():
            return self.values
        return np.where(self.present, self.values, np.nan)

    @cached_property
    def negative(self) -> Booleans:
        """Where the values are below zero."""
        return self.values < 0

    def coverage(self, rows: Booleans) -> Coverage:
        """Describe cells that have these rows (row, cell or 1) and no others."""
        bits = np.packbits(rows, axis=0, bitorder="little")
        return Coverage(
            n_rows=len(rows),
            count=np.broadcast_to(rows.sum(axis=0), self.n_cells).copy(),
            present=np.broadcast_to(bits, (len(bits), self.n_cells)),
        )

    def with_design(self, design: Design) -> Self:
        """Give the same cells another design."""
        return replace(self, design=design)


# A learner takes a block and the rows (row, cell or 1) to train on. It gives `coef` (column, cell),
# and may give more.
Fitter = Callable[[Block, Booleans], Mapping[str, AnyArray]]


def block_size(design: Design) -> int:
    """Give the number of cells to copy at a time."""
    return max(_LEAST_BLOCK_CELLS, _BLOCK_VALUES // (design.n_rows + len(design.columns)))


def blocks(
    y: Cells, design: Design, coverage: Coverage, cells: Integers
) -> Iterator[tuple[Integers, Block]]:
    """Copy `cells` out a block at a time, and give each block with the numbers of its cells.

    Cells without gaps come first. Of the others, those with equally many rows come together.
    """
    is_complete = coverage.count[cells] == coverage.n_rows
    complete = cells[is_complete]
    for span in spans(len(complete), block_size(design)):
        part = complete[span]
        yield part, Block.of(y.gather(part).T, design.at_cells(part))

    gappy = cells[~is_complete]
    gappy = gappy[np.argsort(coverage.count[gappy], kind="stable")]
    for span in spans(len(gappy), block_size(design)):
        part = gappy[span]
        values = y.gather(part).T
        # The coverage also knows of markers, and of gaps in the predictors.
        values[~unpack_rows(coverage.bits[:, part], design.n_rows)] = np.nan
        yield part, Block.of(values, design.at_cells(part))


def operators(design: Design, trains: Booleans, n_designs: int) -> tuple[Floats, Integers]:
    """Give the matrices that take y to its least-squares coefficients on the rows `trains` (row,).

    Returns
    -------
    matrices : (design, column, row)
        Zero in the other rows.
    rank : (design,)
    """
    cells = np.arange(n_designs)
    bits = np.packbits(trains[:, None], axis=0, bitorder="little")
    coverage = Coverage(design.n_rows, trains.sum(keepdims=True), bits)
    factor = Factor.of(design, Group(cells, same_rows=True).batch(coverage, cells))
    matrices = np.zeros((n_designs, *design.columns.shape))
    matrices[..., trains] = factor.estimator @ (factor.unpadded_basis * design.root_weights[trains])
    return matrices, factor.kept.sum(axis=1)


def least_squares(block: Block, trains: Booleans) -> dict[str, AnyArray]:
    """Fit a block on the rows `trains` (row, cell or 1). This is the plainest `Fitter`.

    Gives `coef` (column, cell), which is NaN where no residual degree of freedom is left, and the
    `rank` of each design.
    """
    shares_design = trains.shape[1] == 1 and not block.design.fields
    if shares_design and trains.any():
        matrices, rank = operators(block.design, trains[:, 0], n_designs=1)
        coef = matrices[0] @ block.values
    else:
        solutions = _solve_each_cell(block, trains)
        coef = solutions.coef
        rank = solutions.rank
    too_few_rows = trains.sum(axis=0) <= rank
    if too_few_rows.any():
        coef = np.where(too_few_rows, np.nan, coef)
    return {"coef": coef, "rank": rank}


def _solve_each_cell(block: Block, trains: Booleans) -> Solutions:
    """Fit cells that differ in their rows `trains` (row, cell or 1), or in their predictors."""
    design = block.design
    solutions = Solutions.blank(design, block.n_cells)
    coverage = block.coverage(trains)

    def solve(batch: Batch, factor: Factor, _: None) -> None:
        solutions.solve(design, factor, batch.take(block.cells), precision=0.0, cells=batch.cells)

    cells = np.flatnonzero(coverage.count)
    sweep(design, coverage, cells, lambda _: None, solve, workspace=Workspace(), schedule=in_turn)
    return solutions


def predicted(coef: Floats, columns: Floats, fields: Mapping[int, Cells]) -> Floats:
    """Give X b as (row, cell), for `coef` (column, cell), and `columns` (column, row) and `fields`.

    A gap in a predictor matters only in the cells where its coefficient is not zero.
    """
    gaps = np.isnan(columns)
    if gaps.any():
        total = np.where(gaps, 0, columns).T @ coef
        total[gaps.T @ (coef != 0)] = np.nan
    else:
        total = columns.T @ coef
    for column, field in fields.items():
        total += np.where(coef[column] == 0, 0, coef[column] * field.gather(slice(None)).T)
    return np.asarray(total)


def predicted_at(coef: Floats, design: Design) -> Floats:
    """Give X b at a design's rows, as (row, cell)."""
    return predicted(coef, design.columns, design.fields)


def runs_of(trains: Booleans, n_folds: int) -> Integers:
    """Cut the rows `trains` (row, ...) into runs. Gives each row's run, or -1 at the others."""
    place = np.cumsum(trains, axis=0, dtype=np.int32) - 1
    n_trained = np.maximum(place[-1] + 1, 1)
    return np.where(trains, place * n_folds // n_trained, -1)


def held_out(block: Block, learn: Fitter, trains: Booleans, n_folds: int) -> Floats:
    """Cut the rows `trains` (row, cell or 1) into runs, and predict each run from the others.

    The predictions are (row, cell), and NaN in the other rows. Each cell's own rows are cut, so a
    short record has as many folds as a long one.
    """
    fold_of_row = runs_of(trains, n_folds)
    predictions = np.full(block.values.shape, np.nan)
    for fold in range(n_folds):
        held = fold_of_row == fold
        rows = np.flatnonzero(held.any(axis=1))
        if not len(rows):
            continue
        coef = learn(block, trains & ~held)["coef"]
        values = predicted_at(coef, block.design.at_rows(rows))
        if not held[rows].all():
            values = np.where(held[rows], values, predictions[rows])
        predictions[rows] = values
    return predictions
