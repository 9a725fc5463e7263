"""Bringing the state of a fit that an earlier format saved up to date."""

import numpy as np
import xarray as xr

from climreg.core.serial import bands
from climreg.design.matrix import DesignMatrix


def upgraded_power(
    old: xr.Variable, nobs: xr.Variable, matrix: DesignMatrix
) -> dict[str, xr.Variable]:
    """Share out format 1's residual power among today's bands, and estimate `lag1` from it.

    Format 1 cut all of a record's frequencies as only the low ones are cut today.
    """
    smooth = not matrix.fields and matrix.designer()([]).is_smooth
    shares, counts = old.to_numpy().reshape(len(old), -1), nobs.to_numpy().ravel()
    power = np.zeros((bands.most_bands(len(matrix.steps), smooth=smooth), len(counts)))
    lag1 = np.zeros(len(counts))
    for n in np.unique(counts[counts > 0]).tolist():
        before, after = bands.low_edges(n), bands.band_edges(n, smooth=smooth)
        overlap = np.minimum.outer(after[1:], before[1:]) - np.maximum.outer(
            after[:-1], before[:-1]
        )
        own = shares[: len(before) - 1, counts == n]
        power[: len(after) - 1, counts == n] = np.maximum(overlap, 0) / np.diff(before) @ own
        lag1[counts == n] = np.cos(np.pi * (before[1:] + before[:-1] - 1) / (2 * n)) @ own
    return {
        "band_power": xr.Variable(old.dims, power.reshape(-1, *nobs.shape)),
        "lag1": xr.Variable(nobs.dims, lag1.reshape(nobs.shape)),
    }
