"""The noise models of the serial test, and their spectra in the cosine basis.

docs/methods.md lists them. They describe a record's lowest frequencies only, so that all long
records share one table.
"""

import functools
from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.polynomial import legendre

from climreg.core.arrays import Floats
from climreg.core.serial.bands import low_edges
from climreg.core.serial.weighing import MOST_BANDS

_AR1 = np.tanh(np.arange(-12, 37) / 8)
# The lag-1 correlations of the AR(1) models that are not blue.
RED_LAG1 = _AR1[12:]
# AR(1) plus white noise: its lag-1 correlation, and its share of the variance.
_ARMA_SHARES = 1 / (1 + np.exp(-np.arange(-2, 7) / 2))
_ARMA = np.array([(a, share) for share in _ARMA_SHARES for a in np.tanh(np.arange(2, 13) / 4)])
# AR(2): the lag-1 and the partial lag-2 autocorrelation.
_AR2 = np.array([(a, -s / 5) for s in range(1, 5) for a in np.tanh(np.arange(-2, 11) / 4)])
_MEMORY = np.arange(2, 10) / 20
N_STATIONARY = 1 + len(_AR1) + len(_ARMA) + len(_AR2) + len(_MEMORY)

# A drift model adds a random polynomial, of one of these sizes, to one of these stationary models.
_DRIFT_SIZES = 5 * 8.0 ** np.arange(6)
_DRIFT_BASES = np.r_[0, 10:50:3, 104:149:9, 149:201:7]
_DRIFT_MASS = 0.15
# The variances of its Legendre terms, from the lowest degree that the design lacks.
_DRIFT_SHAPE = 0.03 ** np.arange(4)
_DRIFT_FITTED = 0.01
N_MODELS = N_STATIONARY + len(_DRIFT_SIZES) * len(_DRIFT_BASES)


class NoiseModels(NamedTuple):
    """The stationary models of some frequencies, and then the drift models.

    Attributes
    ----------
    spectra : (frequency, model)
        Of the stationary part, which has unit variance.
    band_means : (band, model)
        Padded with zeros to `MOST_BANDS`.
    drift_size, log_prior : (model,)
    """

    spectra: Floats
    band_means: Floats
    drift_size: Floats
    log_prior: Floats


@functools.lru_cache(maxsize=256)
def noise_models(n_low: int, *, drift: bool) -> NoiseModels:
    """Give the models of a series of `n_low` values, with or without those that drift."""
    if not drift:
        spectra, edges = cosine_spectra(_autocorrelations(n_low)).T.copy(), low_edges(n_low)
        means = np.add.reduceat(spectra, edges[:-1]) / np.diff(edges)[:, None]
        means = np.pad(means, [(0, MOST_BANDS - len(means)), (0, 0)])
        return NoiseModels(spectra, means, np.zeros(N_STATIONARY), np.log(_prior(n_low)))
    still = noise_models(n_low, drift=False)
    bases = np.tile(_DRIFT_BASES, len(_DRIFT_SIZES))
    sizes = np.outer(_DRIFT_SIZES, still.spectra[1, _DRIFT_BASES]).ravel()
    prior = np.exp(still.log_prior[bases])
    every = np.concatenate([np.arange(N_STATIONARY), bases])
    return NoiseModels(
        still.spectra.take(every, axis=1),
        still.band_means.take(every, axis=1),
        np.concatenate([still.drift_size, sizes]),
        np.concatenate([still.log_prior, np.log(_DRIFT_MASS * prior / prior.sum())]),
    )


@functools.lru_cache(maxsize=8)
def drift_cosines(n: int, degree: int) -> Floats:
    """Give the drift's terms (term, frequency), for a design that has polynomials to `degree`.

    Those that the design fits drift too. Otherwise the drift would
    explain a bend away at no cost to the trend, in a prediction.
    """
    powers = legendre.legvander(np.linspace(-1, 1, n), min(degree + len(_DRIFT_SHAPE), n - 1))
    variances = np.concatenate([np.full(degree + 1, _DRIFT_FITTED), _DRIFT_SHAPE])[
        : powers.shape[1], None
    ]
    return np.asarray(scipy.fft.dct(np.linalg.qr(powers).Q.T, norm="ortho") * np.sqrt(variances))


def cosine_spectra(correlations: Floats) -> Floats:
    """Give the diagonal of C R C' for autocorrelations (model, lag). C is the cosine transform."""
    n = correlations.shape[1]
    lag = np.arange(n)
    later = np.where(lag > 0, correlations, 0)
    spectra: Floats = scipy.fft.rfft(later * (n - lag), 2 * n)[:, :n].real.copy()
    spectra[:, 1:] += scipy.fft.rfft(later, 2 * n)[:, 1:n].imag / np.sin(np.pi * lag[1:] / n)
    return np.asarray(1 + 2 / n * spectra)


def _autocorrelations(n: int) -> Floats:
    lag = np.arange(n)
    lag1, partial = _AR2.T
    ar2 = np.ones((len(_AR2), n))
    ar2[:, 1] = lag1
    for later in range(2, n):
        ar2[:, later] = lag1 * (1 - partial) * ar2[:, later - 1] + partial * ar2[:, later - 2]
    memory, fractional = _MEMORY[:, None], np.ones((len(_MEMORY), n))
    fractional[:, 1:] = np.cumprod((lag[1:] - 1 + memory) / (lag[1:] - memory), axis=1)
    arma = _ARMA[:, 1:] * _ARMA[:, :1] ** lag
    return np.vstack([np.zeros(n), _AR1[:, None] ** lag, arma, ar2, fractional])


def _prior(n: int) -> Floats:
    # Short records cannot tell the richer families apart, so those get less weight.
    richer, (lag1, share) = min(1, n / 120), _ARMA.T
    families = [
        (0.05, np.ones(1)),
        (0.40, (1 - _AR1**2) ** 0.75),
        (0.15 * richer, np.sqrt(1 - lag1**2) * share**6 * (1 - share) ** 2),
        (0.38 * richer, np.prod(1 - _AR2**2, axis=1)),
        (0.02 * richer, np.ones(len(_MEMORY))),
    ]
    prior = np.concatenate([mass * weights / weights.sum() for mass, weights in families])
    return np.asarray(prior / prior.sum())
