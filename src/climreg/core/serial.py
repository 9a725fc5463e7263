"""The default test: sandwich variances averaged over noise models. See docs/methods.md.

Arrays have a leading axis of designs, of length one where the cells share theirs. Cells are held
as (design, cells of that design, ...), so that one matrix product serves both cases.
"""

from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from climreg.core import weighing
from climreg.core.arrays import AnyArray, Floats, Integers
from climreg.core.compile import kernel
from climreg.core.cosines import cosine_transform
from climreg.core.linalg import inverse_on, nonzero, weighted_square_traces
from climreg.core.noise import N_MODELS, most_bands, noise_spectra
from climreg.core.status import Status
from climreg.core.sweep import Room

MIN_VALUES = 10
MIN_CALIBRATED = 20
MIN_RESIDUAL_DF = 3
DF_FLOOR = 3.0
# Without this cap the many high frequencies would dictate the level of the low ones.
_MAX_BAND_DF = 12.0
_EMPTY_BAND_DF = 1e-6
# Normal scores beyond which the residuals contradict the models: in the law of the models'
# variance, and in that of the direct estimate.
_MODELS_SCORE, _DIRECT_SCORE = -2.33, 3.72


def room(n_rows: int) -> Room:
    """Say what the test needs of a batch."""
    return Room(equal_counts=True, per_cell=2 * N_MODELS, per_design=most_bands(n_rows) * N_MODELS)


def flags(count: AnyArray, free: AnyArray) -> Integers:
    """Give the status of records with `count` values and `free` residual degrees of freedom."""
    too_short = (count < MIN_VALUES) | (free < MIN_RESIDUAL_DF)
    return (count < MIN_CALIBRATED) * Status.SHORT_RECORD | too_short * Status.TOO_SHORT_TO_TEST


class Contrasts(NamedTuple):
    """Contrasts of unit length, each as (design, contrast, ...).

    `variances` are c'Vc under each model, and `shares` each band's part of a contrast.
    """

    variances: Floats
    shares: Floats


class SerialTest:
    """The part of the test that depends on the design alone.

    Parameters
    ----------
    basis : (design, column, row)
        Orthonormal, or zero for an aliased column, with the gaps closed up.

    Attributes
    ----------
    total_df : (design, 1, 1)
        N, the sum of the bands' capped degrees of freedom.
    """

    def __init__(self, basis: Floats) -> None:
        self._noise = noise = noise_spectra(basis.shape[-1])
        self._cosines = cosine_transform(basis)
        self._grams = _band_grams(self._cosines, noise.edges)
        flat = self._grams.reshape(*self._grams.shape[:2], -1)
        leverage, overlap = np.einsum("dbcc->db", self._grams), flat @ flat.swapaxes(1, 2)
        widths = np.diff(noise.edges)
        used = widths - leverage > _EMPTY_BAND_DF
        self.n_bands, self._band_freedom = len(widths), np.where(used, widths - leverage, np.inf)
        self._band_df = np.where(used, np.minimum(widths - leverage, _MAX_BAND_DF), 0)[:, None]
        self.total_df = self._band_df.sum(axis=-1, keepdims=True)

        # Expected residual power (design, band, model); a unit is added where a band is unused.
        np.einsum("dbb->db", overlap)[...] += widths - 2 * leverage + ~used
        expected = (overlap.reshape(-1, len(widths)) @ noise.band_means).reshape(*used.shape, -1)
        log_prior = np.tile(noise.log_prior, (len(basis), 1))
        weighing.charge_and_invert(self._band_df, expected, log_prior)
        self._priors, self._inverse_power = (log_prior, self.total_df[:, 0, 0].copy()), expected

    def band_power(self, residuals: Floats) -> Floats:
        """Give each band's share (cell, band) of the power of residuals, which are overwritten."""
        edges = self._noise.edges
        unpadded = residuals[:, : edges[-1]]
        cosines = cosine_transform(unpadded, overwrite=True)
        shares = np.empty((len(cosines), len(edges) - 1))
        in_place = np.may_share_memory(cosines, residuals)
        _band_shares(residuals if in_place else np.ascontiguousarray(cosines), edges, shares)
        return shares

    def contrasts(self, rows: Floats) -> Contrasts:
        """Prepare to test contrasts (design, contrast, column) of U'y, each of unit length."""
        return Contrasts(self._variances(rows), self._shares(rows))

    def _shares(self, rows: Floats) -> Floats:
        shares: Floats = np.vecdot(rows[:, None] @ self._grams, rows[:, None]).swapaxes(1, 2)
        return shares

    def _direct_if_contradicted(
        self, band_power: Floats, shares: Floats, variance: Floats, df: Floats
    ) -> Floats:
        """Replace the models' variance (design, cell, test) where the residuals rule it out.

        A smooth trend left in y is redder than every model. They then miss most of its power,
        and a rough predictor gets far less variance than even the classical test gives it. The
        band powers themselves are used where both they and the classical variance lie beyond
        what the models allow, which stationary noise almost never brings about.
        """
        free = self._band_freedom[:, None]
        direct = band_power.reshape(len(shares), -1, self.n_bands) @ (shares / free).swapaxes(1, 2)
        direct_df = 1 / np.vecdot(shares / np.maximum(free, 1), shares)[:, None]
        classical = 1 / free.sum(axis=-1, keepdims=True, where=np.isfinite(free))
        beyond = np.minimum(direct, classical) * _chi_square_ratio(df, _MODELS_SCORE) > variance
        beyond &= direct > variance * _chi_square_ratio(direct_df, _DIRECT_SCORE)
        return np.where(beyond, direct, variance)

    def _variances(self, contrasts: Floats) -> Floats:
        n_designs, n_contrasts, n_columns = contrasts.shape
        if 2 * n_contrasts <= n_columns * (n_columns + 1):
            return self._noise.integrate(np.square(contrasts @ self._cosines))
        whole = self._basis_covariances.reshape(n_designs, N_MODELS, -1)
        products = (contrasts[..., None] * contrasts[:, :, None]).reshape(
            n_designs, n_contrasts, -1
        )
        return products @ whole.swapaxes(1, 2)

    @cached_property
    def _basis_covariances(self) -> Floats:
        return self._covariances(self._cosines)

    def joint_test(self, band_power: Floats, rows: Floats) -> tuple[Floats, Floats]:
        """Give the precision (design, cell, q, q) for a unit RSS, and df (design, cell).

        `rows` (design, q, column) are contrasts of U'y, each of unit length or zero.
        """
        (n_designs, size, _), used = rows.shape, nonzero(rows)[:, None]
        weights, precision = self.weigh_models(band_power)
        each = inverse_on(self._covariances(rows @ self._cosines), used)
        mean = (weights * precision) @ each.reshape(n_designs, N_MODELS, -1)
        mean = mean.reshape(n_designs, -1, size, size)
        covariance = inverse_on(mean, used)
        dispersion = weighted_square_traces(covariance, each, weights * precision**2) / used.sum(
            axis=-1
        )
        df, count = self.degrees_of_freedom(dispersion[..., None]), used.sum(axis=-1, keepdims=True)
        # The contrasts are judged together, by their mean variance.
        variance = np.einsum("dcaa->dc", covariance)[..., None] / (count * (self.total_df + 2))
        shares = self._shares(rows).sum(axis=1, keepdims=True) / count
        scale = variance / self._direct_if_contradicted(band_power, shares, variance, df)
        return ((self.total_df + 2) * scale)[..., None] * mean, df[..., 0]

    def variance_df(self, band_power: Floats) -> tuple[Floats, Floats]:
        """Give the expected RSS per unit of error variance, and the df of RSS, as (design, cell).

        The df allow both for the spectrum's shape and for doubt about what the fit hides of it.
        """
        weights, _ = self.weigh_models(band_power)
        freedom = self._band_freedom[..., None]
        expected = np.isfinite(freedom) / self._inverse_power
        total = expected.sum(axis=1, keepdims=True)
        scatter = (expected**2 / freedom).sum(axis=1, keepdims=True) / total**2
        centre = np.vecdot(weights, np.log(total))
        doubt = np.vecdot(weights, np.log(total) ** 2) - centre**2
        return np.exp(centre), 1 / (np.vecdot(weights, scatter) + doubt / 2)

    def last_band_power(self) -> Floats:
        """Give the band power (design, band) of the last basis vector."""
        return np.add.reduceat(np.square(self._cosines[:, -1]), self._noise.edges[:-1], axis=-1)

    def persistence(self, band_power: Floats) -> Floats:
        """Estimate the sum of a series' squared autocorrelations, over all lags, from its bands."""
        edges = self._noise.edges
        return np.asarray(
            np.maximum(1, edges[-1] * np.square(band_power) @ (1 / (np.diff(edges) + 2)))
        )

    def _covariances(self, cosines: Floats) -> Floats:
        """Give V (design, model, q, q) for contrasts' transforms (design, q, frequency)."""
        n_designs, size, _ = cosines.shape
        covariances = np.empty((n_designs, N_MODELS, size, size))
        for row in range(size):
            part = self._noise.integrate(cosines[:, row, None] * cosines[:, : row + 1]).swapaxes(
                1, 2
            )
            covariances[:, :, row, : row + 1] = covariances[:, :, : row + 1, row] = part
        return covariances

    def weigh_models(self, band_power: Floats) -> tuple[Floats, Floats]:
        """Weigh the noise models by how well they fit each cell's band power.

        Returns
        -------
        weights, precision : (design, cell, model)
            w, which sums to one, and 1 / Q for a residual sum of squares of one.
        """
        misfit = self._misfit(band_power)
        weights = np.empty_like(misfit)
        weighing.weigh(*self._priors, misfit, weights)
        return weights, misfit

    def _misfit(self, band_power: Floats) -> Floats:
        """Give Q as (design, cell, model)."""
        by_design = band_power.reshape(len(self._band_df), -1, band_power.shape[-1])
        return (by_design * self._band_df) @ self._inverse_power

    def t_test(self, band_power: Floats, contrasts: Contrasts) -> tuple[Floats, Floats]:
        """Give standard errors per unit of root RSS, and df, as (cell, contrast)."""
        misfit, inverse = self._misfit(band_power), np.divide(1, contrasts.variances, order="C")
        first, second = moments = np.empty((2, *misfit.shape[:2], inverse.shape[1]))
        weighing.precision_moments(*self._priors, misfit, inverse, moments)
        variance, df = 1 / ((self.total_df + 2) * first), self.degrees_of_freedom(second / first**2)
        variance = self._direct_if_contradicted(band_power, contrasts.shares, variance, df)
        return np.sqrt(variance).reshape(len(band_power), -1), df.reshape(len(band_power), -1)

    def degrees_of_freedom(self, dispersion: Floats) -> Floats:
        """Turn the precision's relative second moment (design, cell, test) into df."""
        df: Floats = np.maximum(DF_FLOOR, 2 / ((1 + 2 / self.total_df) * dispersion - 1))
        return df


def _chi_square_ratio(df: Floats, score: float) -> Floats:
    """Give a quantile of chi-square over its df, from a normal score (Wilson and Hilferty)."""
    ninth = 2 / (9 * df)
    root = np.maximum(1 - ninth + score * np.sqrt(ninth), 0)
    return np.asarray(root * root * root)


def _band_grams(cosines: Floats, edges: Integers) -> Floats:
    """Give H_b as (design, band, column, column)."""
    n_designs, n_columns, _ = cosines.shape
    grams = np.empty((n_designs, len(edges) - 1, n_columns, n_columns))
    for band, (start, stop) in enumerate(pairwise(edges)):
        part = cosines[:, :, start:stop]
        np.matmul(part, np.swapaxes(part, 1, 2), out=grams[:, band])
    return grams


@kernel("(f8[:, ::1], i8[::1], f8[:, ::1])")
def _band_shares(cosines: Floats, edges: Integers, shares: Floats) -> None:
    for cell in range(len(cosines)):
        total = 0.0
        for band in range(len(edges) - 1):
            power = 0.0
            for frequency in range(np.uint64(edges[band]), np.uint64(edges[band + 1])):
                power += cosines[cell, frequency] ** 2
            shares[cell, band] = power
            total += power
        for band in range(len(edges) - 1):
            shares[cell, band] /= total
