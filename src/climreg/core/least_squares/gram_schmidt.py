"""One step of Gram-Schmidt, which serves both the design's columns and y."""

import numpy as np

from climreg.core.arrays import (
    Booleans,
    Floats,
)
from climreg.core.compile import helper

# Rows are taken this many at a time, so that a long series stays in cache while the basis streams
# past it.
_STRETCH_ROWS = 2048


@helper
def shift_and_weigh(series: Floats, root_weights: Floats, origin: float) -> tuple[float, float]:
    """Subtract `origin` from a series (row,) and weigh it, in place.

    Returns the weighted sum of squares before the shift, and after it.
    """
    before = 0.0
    after = 0.0
    for row in range(len(series)):
        weighted = series[row] * root_weights[row]
        shifted = (series[row] - origin) * root_weights[row]
        series[row] = shifted
        before += weighted * weighted
        after += shifted * shifted
    return before, after


@helper
def _add_loadings(
    basis: Floats, vectors: range, series: Floats, start: int, loadings: Floats
) -> None:
    """Add to `loadings` the products of some basis vectors with the stretch of rows from `start`.

    The vectors are taken in pairs, which halves the readings of the series. An odd one out is
    paired with itself.
    """
    stretch = range(np.uint64(start), np.uint64(min(start + _STRETCH_ROWS, len(series))))
    for first in range(vectors.start, vectors.stop, 2):
        second = min(first + 1, vectors.stop - 1)
        along_first = 0.0
        along_second = 0.0
        for row in stretch:
            along_first += basis[first, row] * series[row]
            along_second += basis[second, row] * series[row]
        loadings[first] += along_first
        if second > first:
            loadings[second] += along_second


@helper
def _subtract_vectors(
    basis: Floats, vectors: range, series: Floats, start: int, loadings: Floats
) -> float:
    """Subtract those vectors times their loadings from the stretch, and give its sum of squares."""
    stretch = range(np.uint64(start), np.uint64(min(start + _STRETCH_ROWS, len(series))))
    sum_of_squares = 0.0
    for first in range(vectors.start, vectors.stop, 2):
        second = min(first + 1, vectors.stop - 1)
        along_first = loadings[first]
        along_second = loadings[second] if second > first else 0.0
        sum_of_squares = 0.0
        for row in stretch:
            value = series[row] - along_first * basis[first, row]
            value -= along_second * basis[second, row]
            series[row] = value
            sum_of_squares += value * value
    return sum_of_squares


@helper
def project_out(
    basis: Floats,
    vectors: range,
    series: Floats,
    sum_of_squares: float,
    repeat_below: float,
    loadings: Floats,
    scratch: Floats,
) -> float:
    """Remove the span of some basis vectors from a series, and return its new sum of squares.

    Parameters
    ----------
    basis : (column, row)
    vectors
        The vectors to remove. Any before them are already out, and have their `loadings`.
    series : (row,)
        Is changed in place.
    sum_of_squares
        That of the series before any vector was removed.
    repeat_below
        A second pass, over all the vectors, follows if less than this share of the length is left.
    loadings : (column,)
        Receives the coordinates of what was removed.
    scratch : (column,)
        Is overwritten.
    """
    n_vectors = vectors.stop
    if n_vectors == 0:
        return sum_of_squares
    for column in vectors:
        loadings[column] = 0.0
    for _ in range(2):
        for column in range(n_vectors):
            scratch[column] = 0.0
        for start in range(0, len(series), _STRETCH_ROWS):
            _add_loadings(basis, vectors, series, start, scratch)
        before = sum_of_squares
        sum_of_squares = 0.0
        for start in range(0, len(series), _STRETCH_ROWS):
            sum_of_squares += _subtract_vectors(basis, vectors, series, start, scratch)
        for column in range(n_vectors):
            loadings[column] += scratch[column]
        if sum_of_squares >= repeat_below * repeat_below * before:
            break
        vectors = range(n_vectors)
    return sum_of_squares


@helper
def count_kept(kept: Booleans, n_columns: int) -> int:
    """Give the rank of a design's first `n_columns`."""
    rank = 0
    for column in range(n_columns):
        rank += kept[column]
    return rank


@helper
def project_panel(basis: Floats, n_vectors: int, panel: range, loadings: Floats) -> None:
    """Remove the first `n_vectors` from the columns in `panel`, reading those vectors only twice.

    `loadings` (column, vector) receives the coordinates of what was removed.
    """
    loadings[:] = 0.0
    for start in range(0, basis.shape[1], _STRETCH_ROWS):
        for column in panel:
            _add_loadings(basis, range(n_vectors), basis[column], start, loadings[column])
    for start in range(0, basis.shape[1], _STRETCH_ROWS):
        for column in panel:
            _subtract_vectors(basis, range(n_vectors), basis[column], start, loadings[column])
