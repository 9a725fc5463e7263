"""Bringing the state of a fit that an earlier format saved up to date."""

import numpy as np
import xarray as xr

from climreg.core.arrays import Floats, Integers
from climreg.core.serial import bands
from climreg.design.matrix import DesignMatrix


def upgraded_power(
    old: xr.Variable, nobs: xr.Variable, matrix: DesignMatrix
) -> dict[str, xr.Variable]:
    """Share out format 1's residual power among today's bands, and estimate `lag1` from it.

    Format 1 cut all of a record's frequencies as only the low ones are cut today. The bands are
    described under "The serial test" in docs/methods.md.

    Parameters
    ----------
    old : (old band, *cells)
        The share of the residuals' power in each band.
    nobs : (*cells)
        The number of values of each cell, on which its bands depend.

    Returns
    -------
    dict
        "band_power" (band, *cells) and "lag1" (*cells).
    """
    smooth = not matrix.fields and matrix.designer()([]).is_smooth
    old_power = old.to_numpy().reshape(len(old), -1)
    lengths = nobs.to_numpy().ravel()
    power = np.zeros((bands.most_bands(len(matrix.steps), smooth=smooth), len(lengths)))
    lag1 = np.zeros(len(lengths))
    for length in np.unique(lengths[lengths > 0]).tolist():
        cells = lengths == length
        old_edges = bands.low_edges(length)
        new_edges = bands.band_edges(length, smooth=smooth)
        shares = old_power[: len(old_edges) - 1, cells]
        power[: len(new_edges) - 1, cells] = _overlaps(new_edges, old_edges) @ shares
        # A wave's lag-1 autocorrelation is the cosine of its angular frequency.
        middles = (old_edges[1:] + old_edges[:-1] - 1) / 2
        lag1[cells] = np.cos(np.pi * middles / length) @ shares
    return {
        "band_power": xr.Variable(old.dims, power.reshape(-1, *nobs.shape)),
        "lag1": xr.Variable(nobs.dims, lag1.reshape(nobs.shape)),
    }


def _overlaps(new_edges: Integers, old_edges: Integers) -> Floats:
    """Give the share of each old band that lies in each new one, as (new band, old band)."""
    start = np.maximum.outer(new_edges[:-1], old_edges[:-1])
    stop = np.minimum.outer(new_edges[1:], old_edges[1:])
    return np.asarray(np.maximum(stop - start, 0) / np.diff(old_edges))
