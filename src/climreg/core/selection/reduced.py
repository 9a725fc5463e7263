"""Candidates with the base taken out of them, for one batch of cells."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from climreg.core.arrays import Floats, Integers
from climreg.core.design import Design
from climreg.core.least_squares import Factor


def leading(design: Design, count: int) -> Design:
    """Give the design of the first columns alone."""
    fields = {column: field for column, field in design.fields.items() if column < count}
    return replace(
        design, columns=design.columns[:count], precision=design.precision[:count], fields=fields
    )


def fold_edges(n_rows: int, folds: int) -> Integers:
    """Cut rows into consecutive folds, the first of which take the remainder."""
    folds = min(folds, n_rows)
    return np.cumsum([0, *(n_rows // folds + (np.arange(folds) < n_rows % folds))])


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
        batch, n_fixed, n = base.batch, base.basis.shape[1], int(base.counts[0])
        shared, basis = design.columns[n_fixed:], base.unpadded_basis
        if n == design.n_rows:
            columns = shared[None]
        else:
            columns = shared.take(batch.rows[:, :n], axis=1).swapaxes(0, 1)
        if design.fields:
            columns = np.array(np.broadcast_to(columns, (len(batch.cells), *columns.shape[1:])))
            for column, field in design.fields.items():
                if column >= n_fixed:
                    columns[:, column - n_fixed] = batch.take(field)[:, :n]
        if (design.root_weights != 1).any():
            columns = columns * base.root_weights[:, None, :n]
        loadings = columns @ basis.swapaxes(1, 2)
        if n_fixed == 1 and (basis == basis[..., :1]).all():  # a plain mean needs no second array
            reduced = np.subtract(columns, loadings * basis[..., :1], order="C")
        else:
            reduced = loadings @ basis
            np.subtract(columns, reduced, out=reduced)
        squares, taken = np.vecdot(reduced, reduced), np.vecdot(loadings, loadings)
        if (squares < 1e-6 * taken).any():  # far from zero, one pass leaves some of the mean
            reduced -= (reduced @ basis.swapaxes(1, 2)) @ basis
            squares = np.vecdot(reduced, reduced)
        rounding = design.precision[n_fixed:] * np.sqrt(squares + taken)
        rounding += (np.abs(loadings @ base.estimator.swapaxes(1, 2)) @ base.rounding[..., None])[
            ..., 0
        ]
        lengths = np.where(np.sqrt(squares) > rounding, np.sqrt(squares), 0)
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
        """The correlations of the columns."""
        return self.unit @ self.unit.swapaxes(1, 2)
