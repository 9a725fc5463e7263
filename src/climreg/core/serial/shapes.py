"""Signs in a fit's residuals that a line with stationary noise is the wrong model."""

import numpy as np

from climreg.core.arrays import Booleans, Floats, Integers
from climreg.core.serial import bands

# Dickey and Fuller's 5% point for n (1 - rho), about a line.
_UNIT_ROOT = 21
# With less, a short record of plain red noise could not be told from a walk either.
_LEAST_WALK_LAG1 = 0.75
# The second cosine is nearly a parabola. A bend gives it this share of the low frequencies' power,
# and so many times the mean of the next ones, which lie in these bands.
_PARABOLA, _NEXT = 2, slice(3, 7)
_LEAST_BENT_SHARE, _LEAST_BENT_RATIO = 0.25, 12


def like_random_walks(lag1: Floats, count: Integers) -> Booleans:
    """Tell which cells' residuals are so persistent that a unit root cannot be ruled out."""
    return np.asarray((lag1 >= _LEAST_WALK_LAG1) & (count * (1 - lag1) < _UNIT_ROOT))


def bent(power: Floats, count: Integers) -> Booleans:
    """Tell which cells' residuals, of this `power` (band, cell), are mostly a parabola."""
    found = np.zeros(len(count), np.bool_)
    n_low = np.array([bands.n_low(each) for each in count.tolist()])
    for size in np.unique(n_low).tolist():
        edges, own = bands.low_edges(size), power[:, n_low == size]
        following = own[_NEXT].sum(axis=0) / (edges[_NEXT.stop] - edges[_NEXT.start])
        least = np.maximum(
            _LEAST_BENT_SHARE * own[: len(edges) - 1].sum(axis=0), _LEAST_BENT_RATIO * following
        )
        found[n_low == size] = own[_PARABOLA] >= least
    return found
