"""Sums over the rows of each calendar month.

A row belongs to one month alone. So the twelve basis vectors of a monthly cycle can be held as one,
beside each row's month, and taken out of a series for the price of one.
"""

import numpy as np

from climreg.core.arrays import Bytes, Floats
from climreg.core.compile import helper

# Monthly rows are summed four years at a time, which fills whole vector registers.
FOUR_YEARS = 48


@helper
def count_regular_rows(seasons: Bytes) -> int:
    """Count the first rows, in whole runs of four years, over which the months recur in step."""
    row = min(FOUR_YEARS, len(seasons))
    while row < len(seasons) and seasons[row] == seasons[row - FOUR_YEARS]:
        row += 1
    return row - row % FOUR_YEARS


@helper
def add_by_season(
    series: Floats, other: Floats, seasons: Bytes, n_regular: int, lanes: Floats, sums: Floats
) -> None:
    """Add the products of two series (row,) to the `sums` (month,) of their `seasons` (row,).

    The first `n_regular` rows go through vector registers, into the work space `lanes`, which has
    a place for each month of four years. The others are added one by one.
    """
    for lane in range(len(lanes)):
        lanes[lane] = 0.0
    for start in range(0, n_regular, FOUR_YEARS):
        for lane in range(len(lanes)):
            lanes[lane] += series[np.uint64(start + lane)] * other[np.uint64(start + lane)]
    for lane in range(min(n_regular, FOUR_YEARS)):
        sums[seasons[lane]] += lanes[lane]
    for row in range(np.uint64(n_regular), np.uint64(len(seasons))):
        sums[seasons[row]] += series[row] * other[row]


@helper
def merge_levels(basis: Floats, n_levels: int, merged: Floats, seasons: Bytes) -> None:
    """Add up the first `n_levels` vectors of `basis` (column, row), and note which has each row."""
    merged[:] = 0.0
    for level in range(n_levels):
        for row in range(len(merged)):
            merged[row] += basis[level, row]
            if basis[level, row] != 0:
                seasons[row] = level
    # A row of padding is in no month, and may as well keep the months in step.
    for row in range(len(merged)):
        if merged[row] == 0:
            seasons[row] = seasons[row - FOUR_YEARS] if row >= FOUR_YEARS else 0


@helper
def subtract_by_season(
    series: Floats, merged: Floats, seasons: Bytes, n_regular: int, lanes: Floats, loadings: Floats
) -> None:
    """Subtract `merged` (row,) times the `loadings` of each row's month. See `add_by_season`."""
    for lane in range(min(n_regular, FOUR_YEARS)):
        lanes[lane] = loadings[seasons[lane]]
    for start in range(0, n_regular, FOUR_YEARS):
        for lane in range(len(lanes)):
            series[np.uint64(start + lane)] -= lanes[lane] * merged[np.uint64(start + lane)]
    for row in range(np.uint64(n_regular), np.uint64(len(seasons))):
        series[row] -= loadings[seasons[row]] * merged[row]
