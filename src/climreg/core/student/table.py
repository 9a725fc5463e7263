"""Student's t tail for very many values that share a few degrees of freedom, by interpolation."""

import functools
import itertools

import numpy as np
from scipy import special

from climreg.core.arrays import Floats
from climreg.core.compile import kernel
from climreg.core.student.tail import t_pvalue

# Cubics between so many points for each unit of t are good to 2e-10 of the p-value.
_POINTS_IN_UNIT = 512
_LARGEST_T = 8
# For fewer values than this with one df, the table costs more than it saves.
_WORTH_A_TABLE = 20_000


def row_pvalues(tvalue: Floats, df: Floats, n_in_all: int) -> Floats:
    """Give the two-sided p of `tvalue` (row, cell), where each row has one `df` (row,).

    `n_in_all` is how many values the caller has for each df, over all of its calls.
    """
    every_df = np.broadcast_to(df[:, None], tvalue.shape)
    if n_in_all < _WORTH_A_TABLE:
        return t_pvalue(tvalue, every_df)
    pvalue = np.empty(tvalue.shape)
    edges = [0, *(1 + np.flatnonzero(np.diff(df))), len(df)]
    n_beyond = 0
    for first, stop in itertools.pairwise(edges):
        table = _cubics(float(df[first]))
        n_beyond += _interpolate(table, tvalue[first:stop].ravel(), pvalue[first:stop].reshape(-1))
    if n_beyond:
        beyond = np.abs(tvalue) >= _LARGEST_T
        pvalue[beyond] = t_pvalue(tvalue[beyond], every_df[beyond])
    return pvalue


@functools.lru_cache(maxsize=256)
def _cubics(df: float) -> Floats:
    """Give the cubics (interval, power) that match p and its slope at each point."""
    tvalue = np.arange(_LARGEST_T * _POINTS_IN_UNIT + 1) / _POINTS_IN_UNIT
    pvalue = t_pvalue(tvalue, np.full(len(tvalue), df))
    density = (
        np.exp(-(df + 1) / 2 * np.log1p(tvalue**2 / df) - special.betaln(0.5, df / 2)) / df**0.5
    )
    slope = -2 * density / _POINTS_IN_UNIT
    rise = np.diff(pvalue)
    square = 3 * rise - 2 * slope[:-1] - slope[1:]
    cube = slope[:-1] + slope[1:] - 2 * rise
    return np.column_stack([pvalue[:-1], slope[:-1], square, cube])


@kernel("(f8[:, ::1], f8[::1], f8[::1])", group="running")
def _interpolate(cubics: Floats, tvalue: Floats, pvalue: Floats) -> int:
    """Fill in `pvalue`, and count the values beyond the table, which are left as NaN."""
    n_beyond = 0
    for place in range(len(tvalue)):
        position = abs(tvalue[place]) * _POINTS_IN_UNIT
        if position < len(cubics):
            interval = np.uint64(position)
            step = position - interval
            value = cubics[interval, 3] * step + cubics[interval, 2]
            pvalue[place] = (value * step + cubics[interval, 1]) * step + cubics[interval, 0]
        else:
            pvalue[place] = np.nan
            n_beyond += position >= len(cubics)
    return n_beyond
