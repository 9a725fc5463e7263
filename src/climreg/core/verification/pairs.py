"""Both scores of order at once. A short record compares all its pairs, which beats sorting."""

import numpy as np

from climreg.core.arrays import Floats
from climreg.core.compile import kernel
from climreg.core.verification.scores import spearman, two_afc

_MOST_ROWS = 400


def order_scores(observed: Floats, predicted: Floats) -> tuple[Floats, Floats]:
    """Give `spearman` and `two_afc` (cell,) of series (row, cell), with NaN in the gaps."""
    if len(observed) > _MOST_ROWS:
        return spearman(observed, predicted), two_afc(observed, predicted)
    scores = np.empty((2, observed.shape[1]))
    _compare_pairs(np.ascontiguousarray(observed), np.ascontiguousarray(predicted), scores)
    return np.clip(scores[0], -1, 1), scores[1]


@kernel("(f8[:, ::1], f8[:, ::1], f8[:, ::1])", group="pairs")
def _compare_pairs(observed: Floats, predicted: Floats, scores: Floats) -> None:
    """Fill `scores` (2, cell).

    A value's signs against all the others add up to twice its rank about the middle one.
    """
    n_rows, n_cells = observed.shape
    first = np.empty(n_rows)
    second = np.empty(n_rows)
    for cell in range(n_cells):
        count = 0
        for row in range(n_rows):
            first[count] = observed[row, cell]
            second[count] = predicted[row, cell]
            count += np.isfinite(first[count]) and np.isfinite(second[count])
        agreement = n_differing = 0
        products = first_squares = second_squares = 0
        for row in range(count):
            first_rank = second_rank = 0
            for other in range(count):
                first_sign = int(first[row] > first[other]) - int(first[row] < first[other])
                second_sign = int(second[row] > second[other]) - int(second[row] < second[other])
                first_rank += first_sign
                second_rank += second_sign
                agreement += first_sign * second_sign
                n_differing += first[row] != first[other]
            products += first_rank * second_rank
            first_squares += first_rank * first_rank
            second_squares += second_rank * second_rank
        scores[0, cell] = products / np.sqrt(float(first_squares) * second_squares)
        scores[1, cell] = (1 + agreement / float(n_differing)) / 2
