"""Naming the dependency among the columns of a design."""

import numpy as np

from climreg.core.arrays import Booleans, Floats

# A column that supplies less than this share of the aliased one is there by rounding.
_NEGLIGIBLE = 1e-4


def aliasing_weights(
    columns: Floats, kept: Booleans, aliased: int, *, centred: bool
) -> dict[int, float]:
    """Write one of `columns` (column, row) as a sum of the `kept` ones before it.

    Returns the weight of each column that takes part. With `centred`, constants are ignored.
    """
    if centred:
        columns = columns - columns[:, :1]
        columns -= columns.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(columns, axis=1)
    earlier = np.flatnonzero(kept[:aliased] & (lengths[:aliased] > 0))
    if not lengths[aliased] or not len(earlier):
        return {}
    unit = columns[earlier] / lengths[earlier, None]
    shares = np.linalg.lstsq(unit.T, columns[aliased] / lengths[aliased])[0]
    return {
        int(column): float(share * lengths[aliased] / lengths[column])
        for column, share in zip(earlier, shares, strict=True)
        if abs(share) > _NEGLIGIBLE
    }
