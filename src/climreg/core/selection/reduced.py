"""Candidates with the base taken out of them, for one batch of cells."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from climreg.core.arrays import Floats, Integers
from climreg.core.design import Design
from climreg.core.least_squares import Factor

# Far from zero, one pass leaves some of a column's mean. A second is made if less than this share
# of a column's sum of squares is left.
_SECOND_PASS_BELOW = 1e-6


def leading(design: Design, count: int) -> Design:
    """Give the design of the first columns alone."""
    fields = {column: field for column, field in design.fields.items() if column < count}
    return replace(
        design, columns=design.columns[:count], precision=design.precision[:count], fields=fields
    )


def fold_edges(n_rows: int, folds: int) -> Integers:
    """Cut rows into consecutive folds, and give the row at which each starts, and last `n_rows`.

    The first folds each take one row of the remainder.
    """
    n_folds = min(folds, n_rows)
    sizes = np.full(n_folds, n_rows // n_folds)
    sizes[: n_rows % n_folds] += 1
    return np.cumsum([0, *sizes])


@dataclass(frozen=True)
class Reduced:
    """Weighted candidates that are orthogonal to the base. Arrays lead with an axis of designs.

    Attributes
    ----------
    columns : (design, candidate, row)
        Zero for a candidate that the base determines.
    loadings : (design, candidate, base column)
        What was taken out, in the base's orthonormal basis.
    lengths, rounding : (design, candidate)
        The length of each column, and a bound on that of its rounding error.
    """

    base: Factor
    columns: Floats
    loadings: Floats
    lengths: Floats
    rounding: Floats

    @classmethod
    def of(cls, design: Design, base: Factor) -> Self:
        """Reduce the columns of `design` that lie beyond those of `base`."""
        n_fixed = base.basis.shape[1]
        basis = base.unpadded_basis
        columns = _weighted_candidates(design, base)
        loadings = columns @ basis.swapaxes(1, 2)
        if n_fixed == 1 and (basis == basis[..., :1]).all():  # a plain mean needs no second array
            reduced = np.subtract(columns, loadings * basis[..., :1], order="C")
        else:
            reduced = loadings @ basis
            np.subtract(columns, reduced, out=reduced)
        squares_left = np.vecdot(reduced, reduced)
        squares_taken = np.vecdot(loadings, loadings)
        if (squares_left < _SECOND_PASS_BELOW * squares_taken).any():
            reduced -= (reduced @ basis.swapaxes(1, 2)) @ basis
            squares_left = np.vecdot(reduced, reduced)

        # A column has its own rounding, and takes on that of the base through its coefficients.
        base_coef = loadings @ base.estimator.swapaxes(1, 2)
        rounding = design.precision[n_fixed:] * np.sqrt(squares_left + squares_taken)
        rounding += (np.abs(base_coef) @ base.rounding[..., None])[..., 0]
        lengths = np.sqrt(squares_left)
        lengths = np.where(lengths > rounding, lengths, 0)
        reduced[lengths == 0] = 0
        return cls(base, reduced, loadings, lengths, rounding)

    @property
    def n_rows(self) -> int:
        """The number of rows of each cell."""
        return int(self.columns.shape[-1])

    @cached_property
    def unit(self) -> Floats:
        """The columns at unit length."""
        return np.asarray(self.columns / np.where(self.lengths > 0, self.lengths, 1)[..., None])

    @cached_property
    def gram(self) -> Floats:
        """The correlations of the columns, as (design, candidate, candidate)."""
        return self.unit @ self.unit.swapaxes(1, 2)

    def products(self, series: Floats) -> Floats:
        """Give the product of each of `series` (cell, row) with each `unit` column."""
        by_design = series.reshape(len(self.unit), -1, self.n_rows)
        return (by_design @ self.unit.swapaxes(1, 2)).reshape(len(series), -1)


def _weighted_candidates(design: Design, base: Factor) -> Floats:
    """Give the columns beyond those of `base`, at its batch's rows, as (design, candidate, row)."""
    batch = base.batch
    n_fixed = base.basis.shape[1]
    n_rows = int(base.counts[0])
    shared = design.columns[n_fixed:]
    if n_rows == design.n_rows:
        columns = shared[None]
    else:
        columns = shared.take(batch.rows[:, :n_rows], axis=1).swapaxes(0, 1)
    if design.fields:
        columns = np.array(np.broadcast_to(columns, (len(batch.cells), *columns.shape[1:])))
        for column, field in design.fields.items():
            if column >= n_fixed:
                columns[:, column - n_fixed] = batch.take(field)[:, :n_rows]
    if (design.root_weights != 1).any():
        columns = columns * base.root_weights[:, None, :n_rows]
    return columns
