"""Fitting the same cells many times, each time to some of their rows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers, in_turn, spans
from climreg.core.cells import Cells
from climreg.core.coverage import Batch, Coverage, Group
from climreg.core.design import Design
from climreg.core.least_squares import Factor, Solutions
from climreg.core.sweep import Workspace, sweep

# Doubles in a block's y and coefficients: enough cells to repay each fit's work on the design.
_BLOCK_VALUES = 800_000


@dataclass(frozen=True)
class Block:
    """Some cells, copied out of their field, and their design.

    Attributes
    ----------
    values : (row, cell)
        Zero in the gaps, so that a zero weight removes them.
    present : (row, cell)
        With one column for all, where the cells have the same gaps.
    """

    values: Floats
    present: Booleans
    design: Design

    @classmethod
    def of(cls, values: Floats, design: Design) -> Self:
        """Take values that are NaN in the gaps."""
        present = ~np.isnan(values)
        alike = (present == present[:, :1]).all()
        filled = values if alike and present[:, 0].all() else np.where(present, values, 0)
        return cls(np.ascontiguousarray(filled), present[:, :1] if alike else present, design)

    @property
    def n_cells(self) -> int:
        """The number of series."""
        return int(self.values.shape[1])

    @cached_property
    def cells(self) -> Cells:
        """The values, as the engine reads them."""
        return Cells.view(self.values, list(map(np.arange, self.values.shape)), screen=False)

    @cached_property
    def observed(self) -> Floats:
        """The values, with NaN in the gaps."""
        return self.values if self.present.all() else np.where(self.present, self.values, np.nan)

    @cached_property
    def negative(self) -> Booleans:
        """Where the values are below zero."""
        return self.values < 0

    def coverage(self, rows: Booleans) -> Coverage:
        """Describe cells that have these rows (row, cell or 1) and no others."""
        bits = np.packbits(rows, axis=0, bitorder="little")
        return Coverage(
            len(rows),
            np.broadcast_to(rows.sum(axis=0), self.n_cells).copy(),
            np.broadcast_to(bits, (len(bits), self.n_cells)),
        )

    def against(self, design: Design) -> Self:
        """Give the same cells another design."""
        return replace(self, design=design)


# From a block and the rows (row, cell or 1) to learn from, to `coef` (column, cell) and more.
Learner = Callable[[Block, Booleans], Mapping[str, AnyArray]]


def block_size(design: Design) -> int:
    """Give the number of cells to copy at a time."""
    return max(32, _BLOCK_VALUES // (design.n_rows + len(design.columns)))


def blocks(
    y: Cells, design: Design, coverage: Coverage, cells: Integers
) -> Iterator[tuple[Integers, Block]]:
    """Copy `cells` out a block at a time. Those with equally many rows come together."""
    complete = coverage.count[cells] == coverage.n_rows
    ragged = cells[~complete][np.argsort(coverage.count[cells[~complete]], kind="stable")]
    for group in (cells[complete], ragged):
        for span in spans(len(group), block_size(design)):
            part = group[span]
            values = y.gather(part).T
            if group is ragged:
                bits = coverage.bits[:, part]
                values[np.unpackbits(bits, 0, design.n_rows, bitorder="little") == 0] = np.nan
            yield part, Block.of(values, design.at_cells(part))


def operators(design: Design, trains: Booleans, n_designs: int) -> tuple[Floats, Integers]:
    """Give the matrices (design, column, row) that take y to its coefficients, and their ranks."""
    cells = np.arange(n_designs)
    bits = np.packbits(trains[:, None], axis=0, bitorder="little")
    coverage = Coverage(design.n_rows, trains.sum(keepdims=True), bits)
    factor = Factor.of(design, Group(cells, alike=True).batch(coverage, cells))
    weights = np.zeros((n_designs, *design.columns.shape))
    weights[..., trains] = factor.estimator @ (factor.unpadded_basis * design.root_weights[trains])
    return weights, factor.kept.sum(axis=1)


def least_squares(block: Block, trains: Booleans) -> dict[str, AnyArray]:
    """Give `coef`, which is NaN where no row is left over, and the `rank` of each design."""
    design = block.design
    if trains.shape[1] == 1 and not design.fields and trains.any():
        weights, rank = operators(design, trains[:, 0], 1)
        coef = weights[0] @ block.values
    else:
        found, coverage = Solutions.blank(design, block.n_cells), block.coverage(trains)

        def solve(batch: Batch, factor: Factor, _: None) -> None:
            found.solve(design, factor, batch.take(block.cells), 0.0, batch.cells)

        cells = np.flatnonzero(coverage.count)
        sweep(
            design, coverage, cells, lambda _: None, solve, workspace=Workspace(), schedule=in_turn
        )
        coef, rank = found.coef, found.ranks[0]
    if (short := trains.sum(axis=0) <= rank).any():
        coef = np.where(short, np.nan, coef)
    return {"coef": coef, "rank": rank}


def predicted(coef: Floats, columns: Floats, fields: Mapping[int, Cells]) -> Floats:
    """Give X b as (row, cell). A gap in a predictor matters only where that was chosen."""
    if (gaps := np.isnan(columns)).any():
        total = np.where(gaps, 0, columns).T @ coef
        total[gaps.T @ (coef != 0)] = np.nan
    else:
        total = columns.T @ coef
    for column, field in fields.items():
        total += np.where(coef[column] == 0, 0, coef[column] * field.gather(slice(None)).T)
    return np.asarray(total)


def predicted_at(coef: Floats, design: Design) -> Floats:
    """Give X b at a design's rows."""
    return predicted(coef, design.columns, design.fields)


def held_out(block: Block, learn: Learner, trains: Booleans, n_folds: int) -> Floats:
    """Cut the rows `trains` into runs, and predict each from the others. NaN elsewhere.

    Each cell's own rows are cut, so a short record has as many folds as a long one.
    """
    place = np.cumsum(trains, axis=0, dtype=np.int32) - 1
    folds = np.where(trains, place * n_folds // np.maximum(place[-1] + 1, 1), -1)
    found = np.full(block.values.shape, np.nan)
    for fold in range(n_folds):
        held = folds == fold
        if len(rows := np.flatnonzero(held.any(axis=1))):
            coef = learn(block, trains & ~held)["coef"]
            values = predicted_at(coef, block.design.at_rows(rows))
            found[rows] = values if held[rows].all() else np.where(held[rows], values, found[rows])
    return found
