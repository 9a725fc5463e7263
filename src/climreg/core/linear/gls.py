"""Generalised least squares with AR(1) errors, by restricted maximum likelihood.

Rows that lie k time steps apart have the correlation rho^k, so gaps keep their true length. To
whiten a series, each value loses rho^k times the one before, and is divided by sqrt(1 - rho^2k).

The work is done on the orthonormal basis and the least-squares residuals, which follow it as one
more column. Their whitened Gram matrix is a weighted sum of a few fixed ones, three for each
*spacing* k that occurs. So each trial of rho costs nothing that grows with the record.
"""

import math
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import TINY, Floats, Integers
from climreg.core.compile import helper, kernel

# The search is over atanh(rho), as far as this on either side of zero. A grid comes first, in case
# the likelihood has a second peak, and golden sections then narrow the best point's surroundings.
_SEARCH_LIMIT = 4.0
_GRID_POINTS = 17
_GRID_STEP = 2 * _SEARCH_LIMIT / (_GRID_POINTS - 1)
_GOLDEN_SECTIONS = 32
_GOLDEN_SHARE = (3 - math.sqrt(5)) / 2

# The slots of the sums of products over pairs of neighbouring rows: both values from the later row,
# one from each, and both from the earlier.
_LATER = 0
_ACROSS = 1
_EARLIER = 2
# The first row has no neighbour before it. Its products follow those of the last spacing.
_FIRST_ROW = -1


class Whitened(NamedTuple):
    """The fit of each cell's residuals to the basis, after whitening.

    Attributes
    ----------
    rho : (cell,)
        The correlation of errors that are one time step apart.
    shift : (cell, column)
        What is to be added to U'y.
    inverse_gram : (cell, column, column)
        The covariance of the shifted U'y, per unit of error variance.
    rss, log_determinant : (cell,)
        The whitened residual sum of squares, and the log of the correlation matrix's determinant.
    """

    rho: Floats
    shift: Floats
    inverse_gram: Floats
    rss: Floats
    log_determinant: Floats


def fit_ar1(basis: Floats, residuals: Floats, steps: Integers) -> Whitened:
    """Estimate each cell's rho, and fit its residuals to the basis under that rho.

    Parameters
    ----------
    basis : (design, column, row)
    residuals : (cell, row)
    steps : (pattern, row)
        The time of each row, in time steps.
    """
    n_cells = len(residuals)
    n_columns = basis.shape[1]
    spacings, spacing_of_pair = np.unique(np.maximum(np.diff(steps), 1), return_inverse=True)
    rho = np.empty(n_cells)
    log_determinant = np.empty(n_cells)
    cholesky = np.zeros((n_cells, n_columns + 1, n_columns + 1))
    _fit(
        np.ascontiguousarray(basis),
        np.ascontiguousarray(residuals),
        spacings,
        spacing_of_pair.reshape(len(steps), -1),
        rho,
        cholesky,
        log_determinant,
    )
    # The last row of the Cholesky factor is the residuals': their loadings, and the length left.
    inverse = np.linalg.inv(np.nan_to_num(cholesky[:, :-1, :-1]) + TINY * np.eye(n_columns))
    return Whitened(
        rho=rho,
        shift=(cholesky[:, -1:, :-1] @ inverse)[:, 0],
        inverse_gram=inverse.swapaxes(1, 2) @ inverse,
        rss=cholesky[:, -1, -1] ** 2,
        log_determinant=log_determinant,
    )


@helper
def _sum_products(
    basis: Floats, residuals: Floats, spacing_of_pair: Integers, column: int, products: Floats
) -> None:
    """Sum a column's products with itself and with each column before it.

    `products` is (spacing + 1, slot, column, column).
    """
    x = residuals if column == len(basis) else basis[column]
    for other in range(column + 1):
        y = x if other == column else basis[other]
        for spacing in range(len(products) - 1):
            later = across = earlier = 0.0
            for row in range(len(spacing_of_pair)):
                # A weight in place of a branch lets the sums use vector registers.
                weight = 1.0 if spacing_of_pair[row] == spacing else 0.0
                later += weight * x[row + 1] * y[row + 1]
                across += weight * (x[row + 1] * y[row] + x[row] * y[row + 1])
                earlier += weight * x[row] * y[row]
            products[spacing, _LATER, column, other] = later
            products[spacing, _ACROSS, column, other] = across
            products[spacing, _EARLIER, column, other] = earlier
        products[_FIRST_ROW, _LATER, column, other] = x[0] * y[0]


@helper
def _whiten_gram(
    rho: float, products: Floats, spacings: Integers, n_pairs: Floats, gram: Floats
) -> float:
    """Fill the lower triangle of the whitened `gram`, and give the correlation matrix's log det."""
    for column in range(len(gram)):
        for other in range(column + 1):
            gram[column, other] = products[_FIRST_ROW, _LATER, column, other]
    log_determinant = 0.0
    for spacing in range(len(spacings)):
        correlation = rho ** spacings[spacing]
        scale = 1 / (1 - correlation * correlation)
        log_determinant -= n_pairs[spacing] * math.log(scale)
        for column in range(len(gram)):
            for other in range(column + 1):
                later = products[spacing, _LATER, column, other]
                across = products[spacing, _ACROSS, column, other]
                earlier = products[spacing, _EARLIER, column, other]
                whitened = later - correlation * (across - correlation * earlier)
                gram[column, other] += scale * whitened
    return log_determinant


@helper
def _factorise_gram(gram: Floats, n_rows: int) -> float:
    """Replace the lower triangle of `gram` by its Cholesky factor.

    Returns the Gram matrix's part of the restricted deviance: log det X'X + (n - p) log RSS.
    """
    residual_column = len(gram) - 1
    deviance = 0.0
    residual_df = n_rows
    for column in range(len(gram)):
        aliased = column < residual_column and gram[column, column] == 0
        for other in range(column + 1):
            value = gram[column, other]
            for earlier in range(other):
                value -= gram[column, earlier] * gram[other, earlier]
            if other == column:
                gram[column, other] = math.sqrt(value)
            else:
                gram[column, other] = value / gram[other, other]
        if aliased:
            gram[column, column] = 1.0
        elif column < residual_column:
            deviance += 2 * math.log(gram[column, column])
            residual_df -= 1
    return deviance + 2 * residual_df * math.log(gram[residual_column, residual_column])


@helper
def _best_rho(
    products: Floats, spacings: Integers, n_pairs: Floats, n_rows: int, gram: Floats
) -> float:
    """Find the rho with the least restricted deviance. `gram` is overwritten."""
    best = low = high = 0.0
    least_deviance = np.inf
    # One loop serves both stages of the search, so that the deviance is compiled into it once.
    for trial in range(_GRID_POINTS + _GOLDEN_SECTIONS):
        on_grid = trial < _GRID_POINTS
        if on_grid:
            point = -_SEARCH_LIMIT + trial * _GRID_STEP
        elif high - best > best - low:
            point = best + _GOLDEN_SHARE * (high - best)
        else:
            point = best + _GOLDEN_SHARE * (low - best)
        deviance = _whiten_gram(math.tanh(point), products, spacings, n_pairs, gram)
        deviance += _factorise_gram(gram, n_rows)

        if deviance < least_deviance:
            if on_grid:
                low, high = point - _GRID_STEP, point + _GRID_STEP
            elif point > best:
                low = best
            else:
                high = best
            best = point
            least_deviance = deviance
        elif not on_grid:
            if point > best:
                high = point
            else:
                low = point
    return math.tanh(best)


@kernel("(f8[:, :, ::1], f8[:, ::1], i8[::1], i8[:, ::1], f8[::1], f8[:, :, ::1], f8[::1])")
def _fit(
    bases: Floats,
    residuals: Floats,
    spacings: Integers,
    spacing_of_pair: Integers,
    rho: Floats,
    cholesky: Floats,
    log_determinant: Floats,
) -> None:
    """Fill in each cell's `rho`, and its whitened Gram matrix's `cholesky` factor under that rho.

    `spacing_of_pair` (pattern, row - 1) holds places in `spacings`.
    """
    n_rows = residuals.shape[1]
    size = cholesky.shape[1]
    products = np.zeros((len(spacings) + 1, 3, size, size))
    n_pairs = np.zeros(len(spacings))
    for cell in range(len(residuals)):
        design = min(cell, len(bases) - 1)
        pattern = min(cell, len(spacing_of_pair) - 1)
        # Only the residuals' products change from cell to cell of a shared design.
        first_changed = 0 if cell == design else size - 1
        for column in range(first_changed, size):
            _sum_products(
                bases[design], residuals[cell], spacing_of_pair[pattern], column, products
            )
        for spacing in range(len(spacings)):
            n_pairs[spacing] = 0
        for spacing in spacing_of_pair[pattern]:
            n_pairs[spacing] += 1

        gram = cholesky[cell]
        rho[cell] = _best_rho(products, spacings, n_pairs, n_rows, gram)
        log_determinant[cell] = _whiten_gram(rho[cell], products, spacings, n_pairs, gram)
        _factorise_gram(gram, n_rows)
