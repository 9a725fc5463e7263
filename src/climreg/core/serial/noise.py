"""The noise models of the serial test, and their spectra in the cosine basis.

"The serial test" in docs/methods.md lists them, under "Models" and "Drift". They describe only a
record's lowest frequencies, so that all long records share one table.
"""

import functools

import numpy as np
import scipy.fft
from numpy.polynomial import legendre

from climreg.core.arrays import Floats
from climreg.core.serial.bands import low_edges
from climreg.core.serial.weighing import MOST_BANDS, NoiseModels, in_blocks


def _all_pairs(slow: Floats, fast: Floats) -> tuple[Floats, Floats]:
    """Pair each value of one parameter with each of another, which then varies the faster."""
    return np.repeat(slow, len(fast)), np.tile(fast, len(slow))


# The stationary models are white noise and then four families, in this order.
# AR(1), by its lag-1 autocorrelation.
_AR1_LAG1 = np.tanh(np.arange(-12, 37) / 8)
# AR(1) plus white noise, by the AR(1) part's share of the variance and its lag-1 autocorrelation.
_ARMA_SHARE, _ARMA_LAG1 = _all_pairs(
    1 / (1 + np.exp(-np.arange(-2, 7) / 2)), np.tanh(np.arange(2, 13) / 4)
)
# AR(2), by its partial autocorrelation at lag 2 and its autocorrelation at lag 1.
_AR2_PARTIAL, _AR2_LAG1 = _all_pairs(-np.arange(1, 5) / 5, np.tanh(np.arange(-2, 11) / 4))
# Fractional noise, by its memory d.
_MEMORY = np.arange(2, 10) / 20
N_STATIONARY = 1 + len(_AR1_LAG1) + len(_ARMA_LAG1) + len(_AR2_LAG1) + len(_MEMORY)

# The lag-1 autocorrelations of the AR(1) models that are white or red.
RED_LAG1 = _AR1_LAG1[_AR1_LAG1 >= 0]
# A shorter record cannot tell the richer families apart, so it gives them less weight.
_VALUES_FOR_FULL_PRIOR = 120

# A drift model adds a random polynomial to a stationary model. Its size is one of these multiples
# of that model's power at the lowest frequency.
_DRIFT_SIZES = 5 * 8.0 ** np.arange(6)
# The stationary models that get a drift, by their places: white noise, every third AR(1) from
# slightly blue on, a few of AR(1) plus white noise, and every seventh AR(2).
_DRIFT_BASES = np.r_[0, 10:50:3, 104:149:9, 149:201:7]
# The prior of all drift models together, where that of the stationary ones is one.
_DRIFT_MASS = 0.15
# The variances of the drift's Legendre terms: of those that the design lacks, from the lowest
# degree on, and of each one that the design fits.
_UNFITTED_DRIFT_VARIANCES = 0.03 ** np.arange(4)
_FITTED_DRIFT_VARIANCE = 0.01
N_MODELS = N_STATIONARY + len(_DRIFT_SIZES) * len(_DRIFT_BASES)


@functools.lru_cache(maxsize=256)
def noise_models(n_low: int, *, drift: bool) -> NoiseModels:
    """Give the models of a series of `n_low` values, with or without those that drift."""
    if drift:
        return _with_drift_models(noise_models(n_low, drift=False))
    spectra = cosine_spectra(_autocorrelations(n_low)).T.copy()
    edges = low_edges(n_low)
    band_means = np.add.reduceat(spectra, edges[:-1]) / np.diff(edges)[:, None]
    band_means = np.pad(band_means, [(0, MOST_BANDS - len(band_means)), (0, 0)])
    drift_size = np.zeros(N_STATIONARY)
    return NoiseModels(
        spectra=spectra,
        band_means=band_means,
        drift_size=drift_size,
        log_prior=np.log(_stationary_prior(n_low)),
        n_stationary=N_STATIONARY,
        bases=np.empty(0, np.int64),
        blocks=in_blocks(band_means, drift_size),
    )


@functools.lru_cache(maxsize=8)
def drift_cosines(n: int, degree: int) -> Floats:
    """Give the cosine coefficients (term, frequency) of the drift in a record of `n` values.

    Each term is an orthonormal polynomial times its standard deviation. The design holds the
    polynomials up to `degree`, and those drift too. Otherwise, in a prediction, the drift would
    explain a bend away at no cost to the trend.
    """
    fitted_variances = np.full(degree + 1, _FITTED_DRIFT_VARIANCE)
    variances = np.concatenate([fitted_variances, _UNFITTED_DRIFT_VARIANCES])[:n]
    polynomials = legendre.legvander(np.linspace(-1, 1, n), len(variances) - 1)
    orthonormal = np.linalg.qr(polynomials).Q.T
    return np.asarray(scipy.fft.dct(orthonormal, norm="ortho") * np.sqrt(variances)[:, None])


def cosine_spectra(correlations: Floats) -> Floats:
    """Turn autocorrelations (model, lag) into the variances (model, frequency) of the cosines.

    Those are the diagonal of C R C', where C is the cosine transform and R the correlation matrix.
    Summing along R's diagonals leaves two Fourier sums, so neither matrix is formed.
    """
    n = correlations.shape[1]
    lag = np.arange(n)
    beyond_lag0 = np.where(lag > 0, correlations, 0)
    sums: Floats = scipy.fft.rfft(beyond_lag0 * (n - lag), 2 * n)[:, :n].real.copy()
    sums[:, 1:] += scipy.fft.rfft(beyond_lag0, 2 * n)[:, 1:n].imag / np.sin(np.pi * lag[1:] / n)
    return np.asarray(1 + 2 / n * sums)


def _with_drift_models(stationary: NoiseModels) -> NoiseModels:
    """Append a model for each size of drift and each of its bases."""
    bases = np.tile(_DRIFT_BASES, len(_DRIFT_SIZES))
    # Frequency 0 is the mean, so the lowest is 1.
    sizes = np.outer(_DRIFT_SIZES, stationary.spectra[1, _DRIFT_BASES]).ravel()
    base_prior = np.exp(stationary.log_prior[bases])
    log_prior = np.log(_DRIFT_MASS * base_prior / base_prior.sum())
    stationary_parts = np.concatenate([np.arange(N_STATIONARY), bases])
    band_means = stationary.band_means.take(stationary_parts, axis=1)
    drift_size = np.concatenate([stationary.drift_size, sizes])
    return NoiseModels(
        spectra=stationary.spectra.take(stationary_parts, axis=1),
        band_means=band_means,
        drift_size=drift_size,
        log_prior=np.concatenate([stationary.log_prior, log_prior]),
        n_stationary=N_STATIONARY,
        bases=bases,
        blocks=in_blocks(band_means, drift_size),
    )


def _autocorrelations(n: int) -> Floats:
    """Give the stationary models' autocorrelations (model, lag). Lag 0 is a placeholder."""
    lags = np.arange(n)
    white = np.zeros(n)
    ar1 = _AR1_LAG1[:, None] ** lags
    arma = _ARMA_SHARE[:, None] * _ARMA_LAG1[:, None] ** lags

    ar2 = np.ones((len(_AR2_LAG1), n))
    ar2[:, 1] = _AR2_LAG1
    first_coefficient = _AR2_LAG1 * (1 - _AR2_PARTIAL)
    for lag in range(2, n):
        ar2[:, lag] = first_coefficient * ar2[:, lag - 1] + _AR2_PARTIAL * ar2[:, lag - 2]

    memory = _MEMORY[:, None]
    fractional = np.ones((len(_MEMORY), n))
    fractional[:, 1:] = np.cumprod((lags[1:] - 1 + memory) / (lags[1:] - memory), axis=1)
    return np.vstack([white, ar1, arma, ar2, fractional])


def _stationary_prior(n: int) -> Floats:
    """Give w0 (model,) for a series of `n` values, as the table in docs/methods.md has it."""
    discount = min(1, n / _VALUES_FOR_FULL_PRIOR)
    # Each family has a mass, which its models share in proportion to their weights.
    families = [
        (0.05, np.ones(1)),
        (0.40, (1 - _AR1_LAG1**2) ** 0.75),
        (0.15 * discount, np.sqrt(1 - _ARMA_LAG1**2) * _ARMA_SHARE**6 * (1 - _ARMA_SHARE) ** 2),
        (0.38 * discount, (1 - _AR2_LAG1**2) * (1 - _AR2_PARTIAL**2)),
        (0.02 * discount, np.ones(len(_MEMORY))),
    ]
    prior = np.concatenate([mass * weights / weights.sum() for mass, weights in families])
    return np.asarray(prior / prior.sum())
