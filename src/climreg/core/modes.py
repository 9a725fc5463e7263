"""The leading modes of a field, from the products of its rows with one another.

For anomalies A (row, cell), the Gram matrix is A A'. Its eigenvectors are the principal components,
and A' times them gives the patterns. docs/methods.md has the rest, under "Modes".
"""

from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Floats

# A mode with less than this share of the first one's sum of squares is rounding error.
_NEGLIGIBLE = 1e-11


class Modes(NamedTuple):
    """Modes in order of size. Those past the rank of the field are zero.

    Attributes
    ----------
    vectors : (..., row, mode)
        The principal components, of unit length and of either sign.
    squares : (..., mode)
        The sum of squares that each explains.
    """

    vectors: Floats
    squares: Floats


def leading_modes(gram: Floats, n_modes: int) -> Modes:
    """Give up to `n_modes` modes of each Gram matrix (..., row, row) of anomalies."""
    squares, vectors = np.linalg.eigh(gram)
    squares = squares[..., ::-1][..., :n_modes]
    vectors = vectors[..., ::-1][..., :n_modes]
    is_real = squares > _NEGLIGIBLE * squares[..., :1]
    return Modes(vectors * is_real[..., None, :], squares * is_real)
