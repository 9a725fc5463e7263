"""Held-out errors that are brought up to date as a subset grows by one column.

Each function reads the state of a subset and writes that of the subset with the column at place
`pivot`. `places` lists, in rising order, the places whose state is still needed, and y's is last.

For PRESS the state is what the subset leaves of each column, and one less the leverage of each
row. For longer folds it is the products of what each fold's own fit leaves of the columns, so its
cost does not grow with the rows.
"""

import numpy as np

from climreg.core.arrays import Floats, Integers
from climreg.core.compile import subroutine

# The rows over which `products` (rows, place, place, fold) are summed. Of the two places, the
# first is never the greater.
TRAINING = 0
HELD_OUT = 1
# The rows of `shares`: a column's coefficient on the pivot, and its products with the pivot. From
# the held-out one, half the fit is taken, which makes the update symmetric.
_COEF = 0
_TRAINING_PRODUCT = 1
_HELD_OUT_PRODUCT = 2
N_SHARES = 3


@subroutine
def press_with(
    column: Floats, residual: Floats, spare: Floats, new_residual: Floats, new_spare: Floats
) -> tuple[float, float]:
    """Add a column to a fit. Give the new PRESS, and how much leverage may inflate rounding."""
    square = 0.0
    product = 0.0
    for row in range(len(column)):
        square += column[row] * column[row]
        product += column[row] * residual[row]
    reciprocal = 1 / square
    coef = product * reciprocal
    press = 0.0
    inflation = 0.0
    for row in range(len(column)):
        new_residual[row] = residual[row] - coef * column[row]
        new_spare[row] = spare[row] - reciprocal * column[row] * column[row]
        weight = 1 / (new_spare[row] * new_spare[row])
        press += new_residual[row] * new_residual[row] * weight
        inflation += weight
    return press, inflation


@subroutine
def take_out_of_columns(remainders: Floats, pivot: int, places: Integers, new: Floats) -> None:
    """Fill `new` (place, row) with what the pivot leaves of the `remainders` at `places`."""
    column = remainders[pivot]
    square = 0.0
    for row in range(len(column)):
        square += column[row] * column[row]
    for place in places:
        other = remainders[place]
        product = 0.0
        for row in range(len(column)):
            product += column[row] * other[row]
        coef = product / square
        left = new[place]
        for row in range(len(column)):
            left[row] = other[row] - coef * column[row]


@subroutine
def take_out_of_folds(
    products: Floats, pivot: int, places: Integers, shares: Floats, new: Floats
) -> tuple[float, float]:
    """Regress the columns at `places` on the pivot in every fold, and fill their `new` products.

    Gives the sum of y's squared held-out errors, and how much the pivot may inflate rounding. `new`
    may be `products` itself. `shares` (share, place, fold) is work space.
    """
    n_folds = products.shape[-1]
    at = np.uint64(pivot)
    inflation = 0.0
    for index in range(len(places)):
        first = np.uint64(min(places[index], pivot))
        second = np.uint64(max(places[index], pivot))
        for fold in range(n_folds):
            training = products[TRAINING, first, second, fold]
            coef = training / products[TRAINING, at, at, fold]
            shares[_COEF, index, fold] = coef
            shares[_TRAINING_PRODUCT, index, fold] = training
            shares[_HELD_OUT_PRODUCT, index, fold] = (
                products[HELD_OUT, first, second, fold]
                - coef * products[HELD_OUT, at, at, fold] / 2
            )
    for fold in range(n_folds):
        inflation += 1 / abs(products[TRAINING, at, at, fold])

    for index in range(len(places)):
        first = np.uint64(places[index])
        for other in range(np.uint64(index), np.uint64(len(places))):
            second = np.uint64(places[other])
            for fold in range(n_folds):
                coef = shares[_COEF, index, fold]
                new[TRAINING, first, second, fold] = (
                    products[TRAINING, first, second, fold]
                    - coef * shares[_TRAINING_PRODUCT, other, fold]
                )
                new[HELD_OUT, first, second, fold] = (
                    products[HELD_OUT, first, second, fold]
                    - coef * shares[_HELD_OUT_PRODUCT, other, fold]
                    - shares[_HELD_OUT_PRODUCT, index, fold] * shares[_COEF, other, fold]
                )
    y_place = np.uint64(places[len(places) - 1])
    error = 0.0
    for fold in range(n_folds):
        error += new[HELD_OUT, y_place, y_place, fold]
    return error, inflation


@subroutine
def sum_by_fold(series: Floats, fold_edges: Integers, products: Floats) -> None:
    """Fill `products` with those of `series` (place, row), from which nothing is taken out yet."""
    n_folds = len(fold_edges) - 1
    for first in range(len(series)):
        for second in range(first, len(series)):
            total = 0.0
            for fold in range(n_folds):
                product = 0.0
                for row in range(np.uint64(fold_edges[fold]), np.uint64(fold_edges[fold + 1])):
                    product += series[first, row] * series[second, row]
                products[HELD_OUT, first, second, fold] = product
                total += product
            for fold in range(n_folds):
                held_out = products[HELD_OUT, first, second, fold]
                products[TRAINING, first, second, fold] = total - held_out
