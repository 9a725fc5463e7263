"""Scores of order, and of ensembles. See "Methods" in docs/verification.md.

Arrays are (row, cell), and NaN in the gaps. Each score is (cell,), over the rows that have both an
observation and a forecast, and NaN where it is undefined.
"""

import numpy as np

from climreg.core.arrays import Floats, Integers
from climreg.core.ranks import ranks

# Forecasts whose leanings differ by rounding alone are tied.
_DECIMALS = 10


def spearman(observed: Floats, predicted: Floats) -> Floats:
    """Correlate the ranks of two sets of series. Tied values share their mean rank."""
    observed_rank, predicted_rank, count = _paired_ranks(observed, predicted)
    middle = (count[:, None] + 1) / 2
    known = observed_rank <= count[:, None]
    first = (observed_rank - middle) * known
    second = (predicted_rank - middle) * known
    with np.errstate(invalid="ignore"):
        r = np.vecdot(first, second) / np.sqrt(np.vecdot(first, first) * np.vecdot(second, second))
    return np.asarray(np.clip(r, -1, 1))


def two_afc(observed: Floats, predicted: Floats) -> Floats:
    """Give the share of pairs with different observations that the forecast orders rightly.

    A pair with equal forecasts counts half. This is the two-alternative forced choice score of
    Mason and Weigel (2009), and (1 + Somers' D) / 2. Pairs are counted by sorting, as Knight (1966)
    counts them for Kendall's tau, so that a long record costs about as much as its length.
    """
    observed_rank, predicted_rank, count = _paired_ranks(observed, predicted)
    n_rows = len(observed)
    # Twice a mean rank is a whole number, so one integer sorts by observation and then forecast.
    radix = 2 * n_rows + 1
    doubled = (2 * predicted_rank).astype(np.int64)
    keys = np.sort((2 * observed_rank).astype(np.int64) * radix + doubled, axis=1)
    observed_in_order, predicted_in_order = np.divmod(keys, radix)

    # The gaps come last and tie in both series, so they are neither differing nor reversed.
    n_differing = _n_pairs(count) - _n_tied(observed_in_order) + _n_pairs(n_rows - count)
    n_undecided = _n_tied(np.sort(doubled, axis=1)) - _n_tied(keys)
    n_reversed = _n_inversions(predicted_in_order)
    with np.errstate(invalid="ignore"):
        return np.asarray(1 - (n_reversed + n_undecided / 2) / n_differing)


def generalised_roc(category: Floats, probability: Floats) -> Floats:
    """Give the `two_afc` score of tercile probabilities (Mason and Weigel, 2009).

    One forecast is higher than another if a category drawn from it is more often above one drawn
    from the other than below it. With the chances b of below normal and a of above, those two
    frequencies differ by (1 - b1)(1 - a2) - (1 - b2)(1 - a1). So forecasts are ordered by
    (1 - b) / (1 - a), and no pairs need be formed.

    Parameters
    ----------
    category : (row, cell)
        What was observed: 0 for below normal, 1 for normal and 2 for above.
    probability : (row, category, cell)
    """
    not_below = probability[:, 1] + probability[:, 2]
    not_above = probability[:, 0] + probability[:, 1]
    with np.errstate(invalid="ignore"):
        leaning = not_below / (not_below + not_above)
    return two_afc(category, leaning.round(_DECIMALS))


def crps_of_members(observed: Floats, members: Floats) -> Floats:
    """Give the mean continuous ranked probability score of `members` (row, member, cell).

    At each row it is mean |x - y| - mean |x - x'| / 2, over the members x and x' that are present
    (Gneiting and Raftery, 2007). The second mean is a weighted sum of the sorted members.
    """
    errors = np.subtract(members, observed[:, None], dtype=np.float64)
    errors.sort(axis=1)
    absent = np.isnan(errors)
    errors[absent] = 0
    n_members = errors.shape[1] - absent.sum(axis=1)
    divisor = np.maximum(n_members, 1)
    odd_numbers = 2.0 * np.arange(errors.shape[1]) + 1
    half_spread = np.einsum("m,rmc->rc", odd_numbers, errors) / divisor - errors.sum(axis=1)
    by_row = (np.abs(errors).sum(axis=1) - half_spread) / divisor
    with np.errstate(invalid="ignore"):
        return np.asarray(by_row.sum(axis=0) / np.count_nonzero(n_members, axis=0))


def _paired_ranks(observed: Floats, predicted: Floats) -> tuple[Floats, Floats, Integers]:
    """Give the ranks (cell, row) of both, with gaps last, and the number of known rows (cell,)."""
    known = np.isfinite(observed) & np.isfinite(predicted)

    def ranked(values: Floats) -> Floats:
        by_cell = np.array(np.where(known, values, np.inf).T, np.float64, order="C")
        return np.asarray(ranks(by_cell, np.array([len(known)])), np.float64)

    return ranked(observed), ranked(predicted), known.sum(axis=0)


def _n_pairs(count: Integers) -> Integers:
    return count * (count - 1) // 2


def _n_tied(ordered: Integers) -> Integers:
    """Count the pairs of equal values in each sorted series (cell, row)."""
    place = np.arange(1, ordered.shape[1])
    starts_run = ordered[:, 1:] != ordered[:, :-1]
    run_start = np.maximum.accumulate(starts_run * place, axis=1)
    return np.asarray((place - run_start).sum(axis=1))


def _n_inversions(values: Integers) -> Integers:
    """Count the pairs in each series (cell, row) whose earlier value is the greater.

    Runs are merged in twos. Each value of the later run moves forward past just those of the
    earlier run that exceed it.
    """
    n_cells, n_rows = values.shape
    length = 1 << max(n_rows - 1, 0).bit_length()
    # The last bit marks the later run. The padding is greatest, so it passes nothing.
    keys = np.full((n_cells, length), 2 * values.max(initial=0), np.int32)
    keys[:, :n_rows] = 2 * values
    place = np.arange(length)
    count = np.zeros(n_cells, np.int64)
    width = 1
    while width < length:
        later = place // width % 2
        keys &= ~1
        keys |= later.astype(np.int32)
        keys.reshape(-1, 2 * width).sort(axis=1)
        count += later @ place - (keys & 1) @ place
        width *= 2
    return count
