"""Least squares by Gram-Schmidt, for one design that cells share or for one design each.

The weighted design is written as X = U R, where U is orthonormal and R is triangular. The
*loadings* of a series y are its coordinates U'y. Its coefficients are R^-1 U'y, and its residuals
are y - U U'y. A series is orthogonalised a second time where the first pass cancels most of it,
which keeps the basis orthonormal to rounding ("twice is enough").

Every array holds its series along the last axis. See "Least squares" in docs/methods.md.
"""

from climreg.core.least_squares.factor import Factor, ranked
from climreg.core.least_squares.solutions import Solutions

__all__ = ["Factor", "Solutions", "ranked"]
