"""The default test: sandwich variances, averaged over models of the noise.

See "The serial test" in docs/methods.md, whose symbols the docstrings use. A variance has two
parts. The models give that of the low frequencies, and each high band's part is read from the
residuals' power there. Arrays are (design, cell, ...), as in `spectrum`.

A contrast is a combination of the loadings U'y on the design's orthonormal basis. Every
coefficient and every prediction is one.
"""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers
from climreg.core.compile import kernel
from climreg.core.design import Design
from climreg.core.least_squares import Factor
from climreg.core.linalg import inverse_on, nonzero, weighted_square_traces
from climreg.core.serial import bands, shared_design, weighing
from climreg.core.serial.moments import LowVariances, Moments, contrast_moments
from climreg.core.serial.noise import N_MODELS, N_STATIONARY, drift_cosines, noise_models
from climreg.core.serial.spectrum import Power, Spectrum, quadratic_forms
from climreg.core.serial.weighing import LowBands, NoiseModels, Weights
from climreg.core.status import Status
from climreg.core.sweep import Workspace

# A record needs this many values, and residual degrees of freedom, to be tested at all.
MIN_VALUES = 10
MIN_RESIDUAL_DF = 3
# A shorter record is tested, but flagged.
MIN_CALIBRATED = 20
# The least degrees of freedom of a variance's low part. The value is empirical.
DF_FLOOR = 3.0
# The low part is 1 / ((N + this) u1). The value is empirical too.
_EXTRA_DF = 2
# This share of a contrast's high part counts as low too, which keeps the low part invertible.
_LEAK = 1e-6


def workspace(design: Design) -> Workspace:
    """Say what the test needs of a batch."""
    n_models = N_STATIONARY if design.in_time.all() else N_MODELS
    n_columns = len(design.columns)
    # Each column has a variance under each model, its block sums, and a row of each band's H.
    per_column = n_models + bands.N_BLOCKS + weighing.MOST_BANDS * n_columns
    # Each cell has a weight and a precision under each model.
    return Workspace(equal_counts=True, per_cell=2 * n_models, per_design=n_columns * per_column)


def flags(count: AnyArray, free: AnyArray) -> Integers:
    """Give the status of records with `count` values and `free` residual degrees of freedom."""
    short = np.where(count < MIN_CALIBRATED, Status.SHORT_RECORD, 0)
    too_short = (count < MIN_VALUES) | (free < MIN_RESIDUAL_DF)
    return np.asarray(short | np.where(too_short, Status.TOO_SHORT_TO_TEST, 0))


def time_degree(design: Design) -> int:
    """Count the terms that are functions of time, beyond the base."""
    return int(design.in_time[design.n_base :].sum())


class Contrasts(NamedTuple):
    """Contrasts of unit length, ready to be tested in any cell.

    Attributes
    ----------
    low
        The low part of c'Vc.
    high_shares : (design, contrast, band)
        The contrast's squared length in each high band.
    season_shares : (design, contrast, month) or None
        Its squared length in each month. None means that the months count alike.
    drifts : (contrast,)
        Whether the drift models count.
    """

    low: LowVariances
    high_shares: Floats
    season_shares: Floats | None
    drifts: Booleans


class SerialTest:
    """The part of the test that depends on the design alone.

    `degree` is that of the polynomial in time that the design holds. A drift lies beyond it.
    """

    def __init__(self, spectrum: Spectrum, degree: int = 0) -> None:
        self.spectrum = spectrum
        self._degree = degree
        self._low_df = np.ascontiguousarray(spectrum.residual_df[:, spectrum.low])
        self._low_cosines = spectrum.cosines[..., : spectrum.n_low]
        self._high_grams = spectrum.grams[:, spectrum.high]

    @classmethod
    def of(cls, design: Design, factor: Factor) -> Self | None:
        """Prepare the test for the rows of a batch, or give None if they are too few."""
        if factor.counts[0] < MIN_VALUES:
            return None
        return cls(Spectrum.of(design, factor), time_degree(design))

    def contrasts(self, rows: Floats, drifts: Booleans, *, new: bool = False) -> Contrasts:
        """Prepare contrasts for `t_test`.

        Parameters
        ----------
        rows : (design, contrast, column)
            The contrasts, each of unit length.
        drifts : (contrast,)
            Whether each is also tested under the drift models.
        new
            Whether they predict new rows. Otherwise, those of a smooth design weigh all months
            alike.
        """
        high_shares = np.ascontiguousarray(quadratic_forms(rows, self._high_grams))
        leak = _LEAK * high_shares.sum(axis=-1)
        drift = bool(drifts.any())
        drift_shares = np.zeros(leak.shape)
        if drift:
            loadings = rows @ self._drift_loadings
            drift_shares = np.einsum("dct,dct->dc", loadings, loadings, order="C")
        season_shares = None
        if new or not self.spectrum.smooth:
            season_shares = self.spectrum.season_shares(rows)
        return Contrasts(
            low=LowVariances(
                rows, self._low_cosines, self._models(drift=drift), drift_shares, leak
            ),
            high_shares=high_shares,
            season_shares=season_shares,
            drifts=np.array(drifts),
        )

    def t_test(self, power: Power, contrasts: Contrasts) -> tuple[Floats, Floats]:
        """Find the standard error of each contrast in each cell, as under "For each cell".

        Returns
        -------
        stderr : (cell, contrast)
            For residuals whose sum of squares is one.
        df : (cell, contrast)
        """
        spectrum = self.spectrum
        band_power = spectrum.by_design(power.bands)
        moments = self._moments(band_power, contrasts)
        total_df = moments.total_df[..., None]
        variance = 1 / ((total_df + _EXTRA_DF) * moments.first)
        df = _low_part_df(moments.second / moments.first**2, total_df)
        if contrasts.high_shares.size:
            band_power = np.ascontiguousarray(band_power)
            _add_high_bands(band_power, spectrum.inverse_df, contrasts.high_shares, variance, df)
        if contrasts.season_shares is not None:
            variance *= spectrum.season_variances(power) @ contrasts.season_shares.swapaxes(1, 2)
        n_cells = len(power.bands)
        return np.sqrt(variance).reshape(n_cells, -1), df.reshape(n_cells, -1)

    def joint_test(self, power: Power, rows: Floats, *, drift: bool) -> tuple[Floats, Floats]:
        """Find the precision of q contrasts together, as under "Joint tests".

        `rows` (design, q, column) are the contrasts. They are orthonormal, or zero if unused.

        Returns
        -------
        precision : (design, cell, q, q)
            W, for residuals whose sum of squares is one.
        df : (design, cell)
            The degrees of freedom of F's denominator.
        """
        spectrum = self.spectrum
        used = nonzero(rows)[:, None]
        n_used = used.sum(axis=-1)
        # The contrasts' Gram matrix in each high band, as (design, band, q, q).
        high_grams = rows[:, None] @ self._high_grams @ rows.swapaxes(1, 2)[:, None]
        low_part, df = self._joint_low_part(power, rows, high_grams, used, drift=drift)

        high_levels = spectrum.high_levels(power)
        high_part = np.einsum("dcb,dbij->dcij", high_levels, high_grams)
        precision = inverse_on(low_part + high_part, used)
        if high_grams.size:
            # q / df is the sum over the parts of tr((W part)^2) over the part's df. Each cell has
            # a low part of its own, and so is passed as a design.
            each_cell = (-1, 1, *precision.shape[-2:])
            from_low = weighted_square_traces(
                precision.reshape(each_cell), low_part.reshape(each_cell), 1 / df.reshape(-1, 1, 1)
            )
            band_weights = high_levels**2 * spectrum.inverse_df[..., spectrum.high]
            from_high = weighted_square_traces(precision, high_grams, band_weights)
            df = n_used / (from_low.reshape(df.shape) + from_high)

        season_shares = None if spectrum.smooth else spectrum.season_shares(rows)
        if season_shares is not None:
            # The contrasts are judged together, by their mean share of each month.
            mean_shares = season_shares.sum(axis=1, keepdims=True) / n_used[..., None]
            precision /= np.vecdot(spectrum.season_variances(power), mean_shares)[..., None, None]
        return precision, df

    def variance_df(self, power: Power) -> tuple[Floats, Floats]:
        """Relate the residual sum of squares to the variance, as under "The error variance".

        Returns
        -------
        expected_rss : (design, cell)
            What errors of unit variance would give.
        df : (design, cell)
            These allow both for the spectrum's shape and for doubt about what the fit hides of it.
        """
        spectrum = self.spectrum
        weights = self._weights(power, drift=False).weights

        # Under each model: the residual power in the low bands, and half its relative variance.
        inverse_df = spectrum.inverse_df[..., spectrum.low].swapaxes(1, 2)
        band_power = self._mixing @ self._models(drift=False).band_means
        expected = np.where(inverse_df > 0, band_power, 0)
        expected_total = expected.sum(axis=1, keepdims=True)
        model_scatter = (expected**2 * inverse_df).sum(axis=1, keepdims=True) / expected_total**2

        # The models disagree on that power, which adds to the doubt.
        log_total = np.log(expected_total)
        log_mean = np.vecdot(weights, log_total)
        log_variance = np.vecdot(weights, log_total**2) - log_mean**2

        # The power that the errors had before the fit, for residuals whose sum of squares is one.
        low_power = self._low_share(power) * spectrum.n_low / np.exp(log_mean)
        high_power = spectrum.high_levels(power) * spectrum.widths[:, None, spectrum.high]
        error_power = low_power + high_power.sum(axis=-1)

        # Satterthwaite's df, from each part's square over its own df.
        low_scatter = low_power**2 * (np.vecdot(weights, model_scatter) + log_variance / 2)
        high_inverse_df = spectrum.inverse_df[..., spectrum.high] / spectrum.evenness(power)
        high_scatter = np.vecdot(high_power**2, high_inverse_df)
        df = error_power**2 / (low_scatter + high_scatter)
        return spectrum.counts[:, None] / error_power, df

    def inflation(self, power: Power, shares: Floats) -> Floats:
        """Give the variance of y's loadings on some series, over what white noise would give.

        `shares` (design, series, frequency) is each series' share of its power at each frequency.
        The result is (design, cell, series).
        """
        spectrum = self.spectrum
        spectra = self._models(drift=False).spectra
        # Each spectrum is scaled to a mean of one, not counting frequency 0, which is the mean.
        by_model = shares[..., : spectrum.n_low] @ (spectra / spectra[1:].mean(axis=0))
        weights = self._weights(power, drift=False).weights
        low_level = self._low_share(power) / self._low_df.sum(axis=1, keepdims=True)
        variance = weights @ by_model.swapaxes(1, 2) * low_level[..., None]

        high_starts = spectrum.edges[spectrum.n_low_bands : -1]
        if len(high_starts):
            high_shares = np.add.reduceat(shares, high_starts, axis=-1)
            variance += spectrum.high_levels(power) @ high_shares.swapaxes(1, 2)
        # White residuals whose sum of squares is one would give one over their df.
        return np.asarray(variance * spectrum.residual_df.sum(axis=1)[:, None, None])

    def _joint_low_part(
        self, power: Power, rows: Floats, high_grams: Floats, used: Booleans, *, drift: bool
    ) -> tuple[Floats, Floats]:
        """Give the low part (design, cell, q, q) of contrasts' covariance, and its df, d."""
        n_designs, n_contrasts, _ = rows.shape
        weights, precision, total_df = self._weights(power, drift=drift)
        leak = _LEAK * high_grams.sum(axis=1, keepdims=True)
        by_model = inverse_on(self._low_covariances(rows, drift=drift) + leak, used)
        mean_precision = (weights * precision) @ by_model.reshape(n_designs, -1, n_contrasts**2)
        low_part = inverse_on(mean_precision.reshape(n_designs, -1, n_contrasts, n_contrasts), used)
        traces = weighted_square_traces(low_part, by_model, weights * precision**2)
        df = _low_part_df(traces / used.sum(axis=-1), total_df)
        low_part /= total_df[..., None, None] + _EXTRA_DF
        return low_part, df

    def _moments(self, band_power: Floats, contrasts: Contrasts) -> Moments:
        low_bands = self._low_bands(drift=bool(contrasts.drifts.any()))
        if len(band_power) == 1:
            return shared_design.contrast_moments(
                band_power, low_bands, contrasts.low, contrasts.drifts
            )
        weights = weighing.model_weights(band_power, low_bands, contrasts.low.models)
        return contrast_moments(weights, contrasts.low, contrasts.drifts)

    def _low_covariances(self, contrasts: Floats, *, drift: bool) -> Floats:
        """Give the low part of V as (design, model, q, q), for contrasts (design, q, column)."""
        n_designs, n_contrasts, _ = contrasts.shape
        models = self._models(drift=drift)
        cosines = contrasts @ self._low_cosines
        covariances = np.empty((n_designs, len(models.log_prior), n_contrasts, n_contrasts))
        for row in range(n_contrasts):
            products = cosines[:, row, None] * cosines[:, : row + 1]
            up_to_diagonal = (products @ models.spectra).swapaxes(1, 2)
            covariances[:, :, row, : row + 1] = up_to_diagonal
            covariances[:, :, : row + 1, row] = up_to_diagonal
        if drift:
            loadings = contrasts @ self._drift_loadings
            drift_covariance = loadings @ loadings.swapaxes(1, 2)
            covariances += models.drift_size[:, None, None] * drift_covariance[:, None]
        return covariances

    def _low_share(self, power: Power) -> Floats:
        """Give the share (design, cell) of the residuals' power that lies in the low bands."""
        spectrum = self.spectrum
        return np.asarray(spectrum.by_design(power.bands)[..., spectrum.low].sum(axis=-1))

    def _models(self, *, drift: bool) -> NoiseModels:
        return noise_models(self.spectrum.n_low, drift=drift)

    def _weights(self, power: Power, *, drift: bool) -> Weights:
        band_power = self.spectrum.by_design(power.bands)
        low_bands = self._low_bands(drift=drift)
        found = weighing.model_weights(band_power, low_bands, self._models(drift=drift))
        return found._replace(weights=found.weights / found.weights.sum(axis=-1, keepdims=True))

    def _low_bands(self, *, drift: bool) -> LowBands:
        drift_power = self._drift_power if drift else np.zeros_like(self._low_df)
        return LowBands(self._low_df, self._mixing, drift_power)

    @cached_property
    def _mixing(self) -> Floats:
        """The residual power in each low band for a unit level in each: (design, band, band).

        These are the factors on lbar in m: tr(H_b H_c), plus n_b - 2 tr H_b where c is b.
        """
        spectrum = self.spectrum
        n_designs, n_bands, _, _ = spectrum.grams.shape
        n_low_bands = spectrum.n_low_bands
        flat_grams = spectrum.grams.reshape(n_designs, n_bands, -1)
        overlap = flat_grams[:, spectrum.low] @ flat_grams.swapaxes(1, 2)
        mixing = np.zeros((n_designs, n_low_bands, weighing.MOST_BANDS))
        mixing[..., spectrum.low] = overlap[..., spectrum.low]
        # What leaks in from the high bands is taken to have the level of the last low one.
        mixing[..., n_low_bands - 1] += overlap[..., spectrum.high].sum(axis=-1)
        within_band = (spectrum.widths - 2 * spectrum.leverage)[:, spectrum.low]
        # A unit is added where a band is unused, so that its logarithm is finite.
        within_band[self._low_df == 0] += 1
        diagonal = np.einsum("dbb->db", mixing[..., spectrum.low])
        diagonal += within_band
        return mixing

    @cached_property
    def _drift_cosines(self) -> Floats:
        """The drift's terms, as (term, frequency)."""
        return drift_cosines(int(self.spectrum.counts[0]), self._degree)

    @cached_property
    def _drift_loadings(self) -> Floats:
        """The drift's terms in the basis, as (design, column, term)."""
        n_frequencies = self._drift_cosines.shape[1]
        return self.spectrum.cosines[..., :n_frequencies] @ self._drift_cosines.T

    @cached_property
    def _drift_power(self) -> Floats:
        """The power that the drift leaves in the residuals' low bands, as (design, band)."""
        spectrum = self.spectrum
        residuals = self._drift_loadings.swapaxes(1, 2) @ self._low_cosines
        residuals -= self._drift_cosines[:, : spectrum.n_low]
        residual_power = np.einsum("dtf,dtf->df", residuals, residuals)
        return np.add.reduceat(residual_power, spectrum.edges[spectrum.low], axis=1)


def _low_part_df(dispersion: Floats, total_df: Floats) -> Floats:
    """Give d, from the precision's relative second moment u2 / u1^2 and from N."""
    df: Floats = np.maximum(DF_FLOOR, 2 / ((1 + 2 / total_df) * dispersion - 1))
    return df


@kernel("(f8[:, :, ::1], f8[:, :, ::1], f8[:, :, ::1], f8[:, :, ::1], f8[:, :, ::1])")
def _add_high_bands(
    power: Floats, inverse_df: Floats, high_shares: Floats, variance: Floats, df: Floats
) -> None:
    """Add each high band's part to the low part of a variance.

    Parameters
    ----------
    power : (design, cell, band)
    inverse_df : (design, 1, band)
        S and 1 / F, in all the bands.
    high_shares : (design, contrast, high band)
    variance, df : (design, cell, contrast)
        They come with the low part and its df, and leave with the sum and Satterthwaite's df.
    """
    n_high = high_shares.shape[2]
    first_high = power.shape[2] - n_high
    for design in range(len(power)):
        for cell in range(power.shape[1]):
            for contrast in range(high_shares.shape[1]):
                total = variance[design, cell, contrast]
                scatter = total * total / df[design, cell, contrast]
                for band in range(n_high):
                    band_inverse_df = inverse_df[design, 0, first_high + band]
                    level = power[design, cell, first_high + band] * band_inverse_df
                    part = level * high_shares[design, contrast, band]
                    total += part
                    scatter += part * part * band_inverse_df
                variance[design, cell, contrast] = total
                df[design, cell, contrast] = total * total / scatter
