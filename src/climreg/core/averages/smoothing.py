"""A low-pass filter that takes gaps and the ends of a record. See "Low-pass" in docs/methods.md."""

import math

import numpy as np
from scipy import linalg, sparse
from scipy.interpolate import BSpline

from climreg.core.arrays import Floats

_DEGREE = 3
# With so many knots in the cut-off period, the curve is that of a knot at every value.
_KNOTS_IN_PERIOD = 14


class SmoothingSpline:
    """The cubic smoothing spline that halves a wave of some `period`, in the units of `times`."""

    def __init__(self, times: Floats, period: float) -> None:
        self._times = times - times.min()
        self._period = period
        spacing = period / _KNOTS_IN_PERIOD
        n_intervals = math.floor(self._times.max() / spacing) + 1
        knots = spacing * np.arange(-_DEGREE, n_intervals + _DEGREE + 1)
        self._basis = BSpline.design_matrix(self._times, knots, _DEGREE)
        n_splines = self._basis.shape[1]
        # For each diagonal of the normal equations, what each row adds to it.
        self._products = [
            self._basis[:, : n_splines - lag].multiply(self._basis[:, lag:]).T.tocsr()
            for lag in range(_DEGREE + 1)
        ]
        self._curvature = _curvature(n_splines) / spacing**3

    def __call__(self, series: Floats) -> Floats:
        """Smooth series (cell, row). A gap stays one, and a series needs two values."""
        present = np.isfinite(series)
        is_whole = present.all(axis=1)
        has_gaps = not is_whole.all()
        filled: Floats = np.where(present, series, 0) if has_gaps else series
        sums = np.asarray(self._basis.T @ filled.T)
        coef = np.full(sums.shape, np.nan)
        if is_whole.any() and series.shape[1] > 1:
            (bands,) = self._bands(np.ones((1, series.shape[1])))
            coef[:, is_whole] = linalg.solveh_banded(bands, sums[:, is_whole], lower=True)
        gappy = np.flatnonzero(~is_whole & (present.sum(axis=1) > 1))
        for cell, bands in zip(gappy, self._bands(present[gappy].astype(np.float64)), strict=True):
            coef[:, cell] = self._solve(bands, sums[:, cell])
        smoothed: Floats = (self._basis @ coef).T
        return np.where(present, smoothed, np.nan) if has_gaps else smoothed

    def _bands(self, present: Floats) -> Floats:
        """Give the lower diagonals (cell, diagonal, spline) of the normal equations."""
        times = np.where(present > 0, self._times, np.nan)
        extent = np.fmax.reduce(times, axis=1) - np.fmin.reduce(times, axis=1)
        density = (present.sum(axis=1) - 1) / extent
        stiffness = density * (self._period / (2 * np.pi)) ** 4
        bands: Floats = stiffness[:, None, None] * self._curvature
        for lag, products in enumerate(self._products):
            bands[:, lag, : products.shape[0]] += np.asarray(products @ present.T).T
        return bands

    @staticmethod
    def _solve(bands: Floats, sums: Floats) -> Floats:
        """Solve one cell's equations, or give NaN where its few values leave them singular."""
        try:
            return np.asarray(linalg.solveh_banded(bands, sums, lower=True, check_finite=False))
        except (linalg.LinAlgError, ValueError):
            return np.full(len(sums), np.nan)


def _curvature(n_splines: int) -> Floats:
    """Give the integral of the squared second derivative, for knots one apart, by its diagonals."""
    n_knots = n_splines - 2
    differences = sparse.diags_array([1.0, -2, 1], offsets=[0, 1, 2], shape=(n_knots, n_splines))
    # The second derivative is linear between knots, and the two end knots have one side each.
    own = np.full(n_knots, 2 / 3)
    own[[0, -1]] /= 2
    between = sparse.eye_array(n_knots, k=1) + sparse.eye_array(n_knots, k=-1)
    integral = differences.T @ (sparse.diags_array(own) + between / 6) @ differences
    return np.array([np.pad(integral.diagonal(lag), (0, lag)) for lag in range(_DEGREE + 1)])
