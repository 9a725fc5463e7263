"""Scores of probabilities and of ensembles. See "Methods" in docs/verification.md.

Arrays are (row, cell), and NaN in the gaps. Each score is (cell,), over the rows that have both an
observation and a forecast, and NaN where it is undefined.
"""

import numpy as np

from climreg.core.arrays import Floats
from climreg.core.verification.order import order_scores

# Forecasts whose leanings differ by rounding alone are tied.
_DECIMALS = 10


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
    return order_scores(category, leaning.round(_DECIMALS)).two_afc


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
