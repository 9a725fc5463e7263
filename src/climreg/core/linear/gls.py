"""Generalised least squares with AR(1) errors, by restricted maximum likelihood.

Rows that lie k time steps apart have the correlation rho^k, so gaps keep their true length. The
work is done on the orthonormal basis and the least-squares residuals, whose whitened Gram matrix
is a weighted sum of a few fixed ones: each trial of rho costs nothing that grows with the record.
"""

import math
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Floats, Integers
from climreg.core.compile import helper, kernel

# The search is over atanh(rho): first on a grid, against a second peak, then by golden section.
_REACH = 4.0
_GRID = 17
_SECTIONS = 32
_GOLDEN = (math.sqrt(5) - 1) / 2


class Whitened(NamedTuple):
    """The fit of each cell's residuals to the basis, after whitening.

    Attributes
    ----------
    rho : (cell,)
    shift : (cell, column)
        What is to be added to U'y.
    inverse_gram : (cell, column, column)
    rss, log_determinant : (cell,)
        The whitened residual sum of squares, and the log of the correlation matrix's determinant.
    """

    rho: Floats
    shift: Floats
    inverse_gram: Floats
    rss: Floats
    log_determinant: Floats


def fit_ar1(basis: Floats, residuals: Floats, steps: Integers) -> Whitened:
    """Fit cells, given `basis` (design, column, row) and each row's time `steps` (pattern, row)."""
    n_cells, n_columns = len(residuals), basis.shape[1]
    gaps, kinds = np.unique(np.maximum(np.diff(steps), 1), return_inverse=True)
    kinds = kinds.reshape(len(steps), -1)
    rho, log_determinant = np.empty(n_cells), np.empty(n_cells)
    lower = np.zeros((n_cells, n_columns + 1, n_columns + 1))
    _fit(
        np.ascontiguousarray(basis),
        np.ascontiguousarray(residuals),
        gaps,
        kinds,
        rho,
        lower,
        log_determinant,
    )
    inverse = np.linalg.inv(np.nan_to_num(lower[:, :-1, :-1]) + 1e-300 * np.eye(n_columns))
    shift = (lower[:, -1:, :-1] @ inverse)[:, 0]
    return Whitened(
        rho, shift, inverse.swapaxes(1, 2) @ inverse, lower[:, -1, -1] ** 2, log_determinant
    )


@helper
def _accumulate(
    basis: Floats, residual: Floats, kinds: Integers, column: int, sums: Floats
) -> None:
    """Fill one row of the sums of products: after, across and before each step."""
    ours = residual if column == len(basis) else basis[column]
    for other in range(column + 1):
        theirs = residual if other == len(basis) else basis[other]
        for kind in range(len(sums) - 1):
            now, across, before = 0.0, 0.0, 0.0
            for row in range(len(kinds)):
                counts = 1.0 if kinds[row] == kind else 0.0
                now += counts * ours[row + 1] * theirs[row + 1]
                across += counts * (ours[row + 1] * theirs[row] + ours[row] * theirs[row + 1])
                before += counts * ours[row] * theirs[row]
            sums[kind, 0, column, other] = now
            sums[kind, 1, column, other] = across
            sums[kind, 2, column, other] = before
        sums[-1, 0, column, other] = ours[0] * theirs[0]


@helper
def _deviance(
    rho: float, sums: Floats, gaps: Integers, tally: Floats, lower: Floats
) -> tuple[float, float]:
    """Factorise the whitened Gram matrix; give the restricted deviance and log det."""
    size, log_determinant, free = len(lower), 0.0, 1.0
    for column in range(size):
        for other in range(column + 1):
            lower[column, other] = sums[-1, 0, column, other]
    for kind in range(len(gaps)):
        link = rho ** gaps[kind]
        scale = 1 / (1 - link * link)
        log_determinant, free = log_determinant - tally[kind] * math.log(scale), free + tally[kind]
        for column in range(size):
            for other in range(column + 1):
                bent = sums[kind, 1, column, other] - link * sums[kind, 2, column, other]
                lower[column, other] += scale * (sums[kind, 0, column, other] - link * bent)
    deviance = log_determinant
    for column in range(size):
        aliased = column < size - 1 and lower[column, column] == 0
        for other in range(column + 1):
            value = lower[column, other]
            for earlier in range(other):
                value -= lower[column, earlier] * lower[other, earlier]
            lower[column, other] = (
                math.sqrt(value) if other == column else value / lower[other, other]
            )
        if aliased:
            lower[column, column] = 1.0
        elif column < size - 1:
            deviance, free = deviance + 2 * math.log(lower[column, column]), free - 1
    return deviance + 2 * free * math.log(lower[-1, -1]), log_determinant


@kernel("(f8[:, :, ::1], f8[:, ::1], i8[::1], i8[:, ::1], f8[::1], f8[:, :, ::1], f8[::1])")
def _fit(
    bases: Floats,
    residuals: Floats,
    gaps: Integers,
    kinds: Integers,
    rho: Floats,
    lower: Floats,
    log_determinant: Floats,
) -> None:
    size, spacing = lower.shape[1], 2 * _REACH / (_GRID - 1)
    sums, tally = np.zeros((len(gaps) + 1, 3, size, size)), np.zeros(len(gaps))
    for cell in range(len(residuals)):
        design, pattern = min(cell, len(bases) - 1), min(cell, len(kinds) - 1)
        # Only the residuals' row changes from cell to cell of a shared design.
        for column in range(0 if cell == design else size - 1, size):
            _accumulate(bases[design], residuals[cell], kinds[pattern], column, sums)
        for kind in range(len(gaps)):
            tally[kind] = 0
        for kind in kinds[pattern]:
            tally[kind] += 1
        best, least, low, high = 0.0, np.inf, 0.0, 0.0
        for trial in range(_GRID + _SECTIONS + 1):
            if trial < _GRID:
                at = -_REACH + trial * spacing
            elif trial < _GRID + _SECTIONS:
                far = high if high - best > best - low else low
                at = best + (1 - _GOLDEN) * (far - best)
            else:
                at = best
            deviance, log_determinant[cell] = _deviance(
                math.tanh(at), sums, gaps, tally, lower[cell]
            )
            if trial < _GRID:
                if deviance < least:
                    best, least, low, high = at, deviance, at - spacing, at + spacing
            elif deviance < least:
                low, high = (best, high) if at > best else (low, best)
                best, least = at, deviance
            else:
                low, high = (low, at) if at > best else (at, high)
        rho[cell] = math.tanh(best)
