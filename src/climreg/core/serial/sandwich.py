"""The default test: sandwich variances averaged over noise models. See docs/methods.md.

The models describe the low frequencies, and each high band speaks for itself. Arrays are
(design, cell, ...), as in `spectrum`.
"""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers
from climreg.core.compile import kernel
from climreg.core.design import Design
from climreg.core.least_squares import Factor
from climreg.core.linalg import inverse_on, nonzero, weighted_square_traces
from climreg.core.serial import bands, weighing
from climreg.core.serial.noise import (
    N_MODELS,
    N_STATIONARY,
    NoiseModels,
    drift_cosines,
    noise_models,
)
from climreg.core.serial.spectrum import Power, Spectrum, quadratic_forms
from climreg.core.status import Status
from climreg.core.sweep import Workspace

MIN_VALUES = 10
MIN_CALIBRATED = 20
MIN_RESIDUAL_DF = 3
DF_FLOOR = 3.0
# This share of a contrast's high part counts as low too, which keeps the low part invertible.
_LEAK = 1e-6


def workspace(design: Design) -> Workspace:
    """Say what the test needs of a batch."""
    n_models = N_STATIONARY if design.in_time.all() else N_MODELS
    n_columns = len(design.columns)
    per_design = n_columns * (n_models + bands.N_BLOCKS + weighing.MOST_BANDS * n_columns)
    return Workspace(equal_counts=True, per_cell=2 * n_models, per_design=per_design)


def flags(count: AnyArray, free: AnyArray) -> Integers:
    """Give the status of records with `count` values and `free` residual degrees of freedom."""
    too_short = (count < MIN_VALUES) | (free < MIN_RESIDUAL_DF)
    return (count < MIN_CALIBRATED) * Status.SHORT_RECORD | too_short * Status.TOO_SHORT_TO_TEST


class Contrasts(NamedTuple):
    """Contrasts of unit length, each as (design, contrast, ...).

    Attributes
    ----------
    inverse_variances
        One over the low part of c'Vc, under each model.
    high, seasons
        The part of a contrast in each high band, and in each month.
    drifts : (contrast,)
        Whether the drift models count.
    """

    inverse_variances: Floats
    high: Floats
    seasons: Floats | None
    drifts: Booleans


class Weights(NamedTuple):
    """The models in each cell: w, which sums to one; 1 / Q for a unit RSS; and N."""

    weights: Floats
    precision: Floats
    total_df: Floats


class SerialTest:
    """The part of the test that depends on the design alone.

    `degree` is that of the polynomial in time that the design holds. A drift lies beyond it.
    """

    def __init__(self, spectrum: Spectrum, degree: int = 0) -> None:
        self.spectrum, self._degree = spectrum, degree
        self._low, self._high = slice(spectrum.n_low_bands), slice(spectrum.n_low_bands, None)
        self._free = np.ascontiguousarray(spectrum.free[:, self._low])

    @classmethod
    def of(cls, design: Design, factor: Factor) -> Self | None:
        """Prepare the test for the rows of a batch, if they are enough."""
        if factor.counts[0] < MIN_VALUES:
            return None
        return cls(Spectrum.of(design, factor), time_degree(design))

    def contrasts(self, rows: Floats, drifts: Booleans, *, new: bool = False) -> Contrasts:
        """Prepare to test contrasts (design, contrast, column) of U'y, each of unit length.

        Those of a smooth design weigh all months alike, unless they predict `new` rows.
        """
        drift, (n_designs, n_contrasts, n_columns) = bool(drifts.any()), rows.shape
        if 2 * n_contrasts <= n_columns * (n_columns + 1):
            models = self._models(drift)
            shares = np.square(rows @ self._low_cosines).reshape(n_designs * n_contrasts, -1)
            variances = (shares @ models.spectra).reshape(n_designs, n_contrasts, -1)
            if drift:
                along = np.square(rows @ self._drift_loadings).sum(axis=-1, keepdims=True)
                variances += along * models.drift_size
        else:
            whole = np.broadcast_to(np.eye(n_columns), (n_designs, n_columns, n_columns))
            variances = quadratic_forms(rows, self._covariances(whole, drift))
        high = np.ascontiguousarray(quadratic_forms(rows, self.spectrum.grams[:, self._high]))
        return Contrasts(
            np.divide(1, variances + _LEAK * high.sum(axis=-1, keepdims=True), order="C"),
            high,
            self.spectrum.season_shares(rows) if new or not self.spectrum.smooth else None,
            np.array(drifts),
        )

    def t_test(self, power: Power, contrasts: Contrasts) -> tuple[Floats, Floats]:
        """Give standard errors per unit of root RSS, and df, as (cell, contrast)."""
        drift = bool(contrasts.drifts.any())
        total_df, (first, second), _ = self._weigh(power, drift, contrasts)
        variance = 1 / ((total_df[..., None] + 2) * first)
        df = _low_df(second / first**2, total_df[..., None])
        spectrum = self.spectrum
        _add_high_bands(
            spectrum.by_design(power.bands), spectrum.inverse_free, contrasts.high, variance, df
        )
        if contrasts.seasons is not None:
            variance *= spectrum.season_variances(power) @ contrasts.seasons.swapaxes(1, 2)
        return np.sqrt(variance).reshape(len(power.lag1), -1), df.reshape(len(power.lag1), -1)

    def joint_test(self, power: Power, rows: Floats, *, drift: bool) -> tuple[Floats, Floats]:
        """Give the precision (design, cell, q, q) for a unit RSS, and df (design, cell).

        `rows` (design, q, column) are orthonormal contrasts of U'y, or zero.
        """
        (n_designs, size, _), used = rows.shape, nonzero(rows)[:, None]
        count = used.sum(axis=-1)
        weights, precision, total_df = self.weigh_models(power, drift=drift)
        high = rows[:, None] @ self.spectrum.grams[:, self._high] @ rows.swapaxes(1, 2)[:, None]
        leak = _LEAK * high.sum(axis=1, keepdims=True)
        each = inverse_on(self._covariances(rows, drift) + leak, used)
        mean = (weights * precision) @ each.reshape(n_designs, -1, size * size)
        low = inverse_on(mean.reshape(n_designs, -1, size, size), used)
        dispersion = weighted_square_traces(low, each, weights * precision**2) / count
        df = _low_df(dispersion, total_df)
        low /= total_df[..., None, None] + 2
        levels = self.spectrum.high_levels(power)
        whole = inverse_on(low + np.einsum("dcb,dbij->dcij", levels, high), used)
        if high.size:
            scatter = levels**2 * self.spectrum.inverse_free[..., self._high]
            low_part = weighted_square_traces(
                whole.reshape(-1, 1, size, size),
                low.reshape(-1, 1, size, size),
                1 / df.reshape(-1, 1, 1),
            )
            df = count / (low_part.reshape(df.shape) + weighted_square_traces(whole, high, scatter))
        if not self.spectrum.smooth and (seasons := self.spectrum.season_shares(rows)) is not None:
            # The contrasts are judged together, by their mean share of each month.
            mean_share = seasons.sum(axis=1, keepdims=True) / count[..., None]
            whole /= np.vecdot(self.spectrum.season_variances(power), mean_share)[..., None, None]
        return whole, df

    def variance_df(self, power: Power) -> tuple[Floats, Floats]:
        """Give the expected RSS per unit of error variance, and the df of RSS, as (design, cell).

        The df allow both for the spectrum's shape and for doubt about what the fit hides of it.
        """
        spectrum, weights = self.spectrum, self.weigh_models(power).weights
        inverse_free = spectrum.inverse_free[..., self._low].swapaxes(1, 2)
        expected = (inverse_free > 0) * (self._mixing @ self._models(drift=False).band_means)
        total = expected.sum(axis=1, keepdims=True)
        scatter = (expected**2 * inverse_free).sum(axis=1, keepdims=True) / total**2
        centre = np.vecdot(weights, np.log(total))
        doubt = np.vecdot(weights, np.log(total) ** 2) - centre**2
        low = self._low_share(power) * spectrum.n_low / np.exp(centre)
        high = spectrum.high_levels(power) * spectrum.widths[:, None, self._high]
        whole = low + high.sum(axis=-1)
        high_df = spectrum.inverse_free[..., self._high] / spectrum.evenness(power)
        schedule = low**2 * (np.vecdot(weights, scatter) + doubt / 2) + np.vecdot(high**2, high_df)
        return spectrum.counts[:, None] / whole, whole**2 / schedule

    def inflation(self, power: Power, shares: Floats) -> Floats:
        """Give the variance of series' loadings over that under white noise, as (design, cell, k).

        `shares` (design, k, frequency) is each series' part at each frequency.
        """
        spectrum, models = self.spectrum, self._models(drift=False)
        n_low, edges = spectrum.n_low, spectrum.edges[self._high]
        each = shares[..., :n_low] @ (models.spectra / models.spectra[1:].mean(axis=0))
        low_level = self._low_share(power) / self._free.sum(axis=1, keepdims=True)
        found = self.weigh_models(power).weights @ each.swapaxes(1, 2) * low_level[..., None]
        if len(edges) > 1:
            high = np.add.reduceat(shares, edges[:-1], axis=-1)
            found += spectrum.high_levels(power) @ high.swapaxes(1, 2)
        return np.asarray(found * spectrum.free.sum(axis=1)[:, None, None])

    def weigh_models(self, power: Power, *, drift: bool = False) -> Weights:
        """Weigh the noise models by how well they fit each cell's low bands."""
        total_df, _, (weights, precision) = self._weigh(power, drift, None)
        weights /= weights.sum(axis=-1, keepdims=True)
        return Weights(weights, precision, total_df)

    def _low_share(self, power: Power) -> Floats:
        return np.asarray(self.spectrum.by_design(power.bands)[..., self._low].sum(axis=-1))

    def _models(self, drift: bool) -> NoiseModels:
        return noise_models(self.spectrum.n_low, drift=drift)

    def _weigh(
        self, power: Power, drift: bool, contrasts: Contrasts | None
    ) -> tuple[Floats, Floats, Floats]:
        """Give N, and the contrasts' moments or else each model's values, as `weigh` does."""
        shares, models = self.spectrum.by_design(power.bands), self._models(drift)
        layout, n_each = shares.shape[:2], len(models.log_prior) * (contrasts is None)
        inverse, drifts = np.empty((0, 0, 0)), np.empty(0, np.bool_)
        if contrasts is not None:
            inverse, drifts = contrasts.inverse_variances, contrasts.drifts
        found = (
            np.empty(layout),
            np.empty((2, *layout, len(drifts))),
            np.empty((2, *layout, n_each)),
        )
        weighing.weigh(
            shares, self._free, self._mixing, self._drift_left if drift else 0 * self._free,
            models.band_means, models.drift_size, models.log_prior, N_STATIONARY, inverse, drifts,
            *found,
        )  # fmt: skip
        return found

    @cached_property
    def _mixing(self) -> Floats:
        """The residual power in each low band for a unit level in each: (design, band, band)."""
        spectrum, n_bands = self.spectrum, self.spectrum.n_low_bands
        flat = spectrum.grams.reshape(*spectrum.grams.shape[:2], -1)
        overlap = flat[:, self._low] @ flat.swapaxes(1, 2)
        mixing = np.zeros((len(flat), n_bands, weighing.MOST_BANDS))
        mixing[..., :n_bands] = overlap[..., self._low]
        # What leaks in from the high bands is taken to have the level of the last low one.
        mixing[..., n_bands - 1] += overlap[..., self._high].sum(axis=-1)
        # A unit is added where a band is unused, so that its logarithm is finite.
        own = (spectrum.widths - 2 * spectrum.leverage)[:, self._low] + (self._free == 0)
        np.einsum("dbb->db", mixing[..., :n_bands])[...] += own
        return mixing

    @property
    def _low_cosines(self) -> Floats:
        return self.spectrum.cosines[..., : self.spectrum.n_low]

    @cached_property
    def _drift(self) -> Floats:
        return drift_cosines(int(self.spectrum.counts[0]), self._degree)

    @cached_property
    def _drift_loadings(self) -> Floats:
        """The drift's terms in the basis, as (design, column, term)."""
        return self.spectrum.cosines[..., : self._drift.shape[1]] @ self._drift.T

    @cached_property
    def _drift_left(self) -> Floats:
        """The power that the drift leaves in the residuals' low bands, as (design, band)."""
        fitted = self._drift_loadings.swapaxes(1, 2) @ self._low_cosines
        left = np.square(self._drift[:, : self.spectrum.n_low] - fitted).sum(axis=1)
        return np.add.reduceat(left, self.spectrum.edges[self._low], axis=1)

    def _covariances(self, rows: Floats, drift: bool) -> Floats:
        """Give the low part of V, as (design, model, q, q), for contrasts (design, q, column)."""
        (n_designs, size, _), models = rows.shape, self._models(drift)
        cosines = rows @ self._low_cosines
        covariances = np.empty((n_designs, len(models.log_prior), size, size))
        for row in range(size):
            part = ((cosines[:, row, None] * cosines[:, : row + 1]) @ models.spectra).swapaxes(1, 2)
            covariances[:, :, row, : row + 1] = covariances[:, :, : row + 1, row] = part
        if drift:
            along = rows @ self._drift_loadings
            covariances += (
                models.drift_size[:, None, None] * (along @ along.swapaxes(1, 2))[:, None]
            )
        return covariances


def time_degree(design: Design) -> int:
    """Count the terms that are functions of time, beyond the base."""
    return int(design.in_time[design.n_base :].sum())


def _low_df(dispersion: Floats, total_df: Floats) -> Floats:
    """Turn the precision's relative second moment into degrees of freedom."""
    df: Floats = np.maximum(DF_FLOOR, 2 / ((1 + 2 / total_df) * dispersion - 1))
    return df


@kernel("(f8[:, :, ::1], f8[:, :, ::1], f8[:, :, ::1], f8[:, :, ::1], f8[:, :, ::1])")
def _add_high_bands(
    power: Floats, inverse_free: Floats, shares: Floats, variance: Floats, df: Floats
) -> None:
    """Add each high band's part to the low `variance`, and give the sum Satterthwaite's `df`."""
    n_high = shares.shape[2]
    first = power.shape[2] - n_high
    for design in range(len(power) if n_high else 0):
        for cell in range(power.shape[1]):
            for contrast in range(shares.shape[1]):
                total = variance[design, cell, contrast]
                scatter = total * total / df[design, cell, contrast]
                for band in range(n_high):
                    inverse = inverse_free[design, 0, first + band]
                    level = power[design, cell, first + band] * inverse
                    part = level * shares[design, contrast, band]
                    total += part
                    scatter += part * part * inverse
                variance[design, cell, contrast] = total
                df[design, cell, contrast] = total * total / scatter
