"""Signs in a fit's residuals that a line with stationary noise is the wrong model.

See "Notes" in "The serial test" of docs/methods.md.
"""

import numpy as np

from climreg.core.arrays import Booleans, Floats, Integers
from climreg.core.serial import bands

# Dickey and Fuller's 5% point for n (1 - rho), about a line.
_UNIT_ROOT_LIMIT = 21
# With less, a short record of plain red noise could not be told from a walk either.
_LEAST_WALK_LAG1 = 0.75

# The second cosine is nearly a parabola, and has a band to itself.
_PARABOLA_BAND = 2
# The next ten frequencies or so show what noise alone would put there.
_NEXT_BANDS = slice(3, 7)
# A bend gives the parabola this share of the low frequencies' power, and this many times the mean
# power of the next frequencies.
_LEAST_BENT_SHARE = 0.25
_LEAST_BENT_RATIO = 12


def like_random_walks(lag1: Floats, count: Integers) -> Booleans:
    """Tell which cells' residuals are so persistent that a unit root cannot be ruled out.

    `lag1` (cell,) is their autocorrelation, and `count` (cell,) their number.
    """
    return np.asarray((lag1 >= _LEAST_WALK_LAG1) & (count * (1 - lag1) < _UNIT_ROOT_LIMIT))


def are_bent(power: Floats, count: Integers) -> Booleans:
    """Tell which cells' residuals are mostly a parabola.

    `power` (band, cell) is their power in each band, and `count` (cell,) their number.
    """
    is_bent = np.zeros(len(count), np.bool_)
    counts, places = np.unique(count, return_inverse=True)
    n_low_by_cell = np.array([bands.n_low(n) for n in counts.tolist()])[places]
    # Cells with equally many low frequencies have the same bands.
    for n_low in np.unique(n_low_by_cell).tolist():
        cells = n_low_by_cell == n_low
        edges = bands.low_edges(n_low)
        low_power = power[: len(edges) - 1, cells]
        n_next = edges[_NEXT_BANDS.stop] - edges[_NEXT_BANDS.start]
        next_level = low_power[_NEXT_BANDS].sum(axis=0) / n_next
        threshold = np.maximum(
            _LEAST_BENT_SHARE * low_power.sum(axis=0), _LEAST_BENT_RATIO * next_level
        )
        is_bent[cells] = low_power[_PARABOLA_BAND] >= threshold
    return is_bent
