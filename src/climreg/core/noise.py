"""The 209 noise models of the serial test, and their spectra in the cosine basis.

docs/methods.md lists the models. Each is a mixture of 110 basic ones: white noise, 49 AR(1),
52 AR(2) and 8 fractional processes.
"""

import functools
from collections.abc import Iterator
from itertools import product

import numpy as np
import scipy.fft

from climreg.core.arrays import Floats, Integers, spans
from climreg.core.compile import kernel

_AR1 = np.tanh(np.arange(-12, 37) / 8)
# The AR(1) models that are not blue: their lag-1 correlations, and their places among all.
RED_LAG1, RED_MODELS = _AR1[12:], slice(13, 50)
_AR2 = np.array(list(product(np.tanh(np.arange(-2, 11) / 4), [-0.2, -0.4, -0.6, -0.8])))
_MEMORY = np.arange(2, 10) / 20
# AR(1) plus white noise: the AR(1) model's place in _AR1, and its share of the variance.
_ARMA_PLACE = np.repeat(12 + 2 * np.arange(2, 13), 9)
_ARMA_SHARE = np.tile(1 / (1 + np.exp(-np.arange(-2, 7) / 2)), 11)

# Lag-1 and partial lag-2 autocorrelation of each basic model that is an autoregression.
_AUTOREGRESSIONS = np.vstack([[0.0, 0.0], np.column_stack([_AR1, 0 * _AR1]), _AR2])
N_MODELS = len(_AUTOREGRESSIONS) + len(_MEMORY) + len(_ARMA_SHARE)

# Frequencies held at once, so that a record of a million values needs no table of a gigabyte.
_FREQUENCIES_HELD = 16384


class NoiseSpectra:
    """All that the serial test needs for records of `n` values.

    Attributes
    ----------
    edges : (band + 1,)
        Band b holds the frequencies from `edges[b]` up to `edges[b + 1]`.
    band_means : (band, model)
    log_prior : (model,)
    """

    def __init__(self, n: int) -> None:
        self._n = n
        self._fractional = _fractional_spectra(n)
        self._spans = spans(n, _FREQUENCIES_HELD)
        self._first_table = self._table(self._spans[0])
        self.edges = band_edges(n)
        self.log_prior = np.log(_prior(n))
        sums = np.zeros((len(self._first_table), len(self.edges) - 1))
        for span, table in self._tables():
            bands = np.flatnonzero((self.edges[:-1] < span.stop) & (self.edges[1:] > span.start))
            starts = np.maximum(self.edges[bands] - span.start, 0)
            sums[:, bands] += np.add.reduceat(table, starts, axis=1)
        self.band_means = _with_mixtures((sums / np.diff(self.edges)).T)

    def integrate(self, power: Floats) -> Floats:
        """Sum `power` (..., frequency) against each model's spectrum, giving (..., model)."""
        rows = power.reshape(-1, self._n)
        basic = functools.reduce(
            np.add, (rows[:, span] @ table.T for span, table in self._tables())
        )
        return _with_mixtures(basic).reshape(*power.shape[:-1], N_MODELS)

    def _tables(self) -> Iterator[tuple[slice, Floats]]:
        yield self._spans[0], self._first_table
        for span in self._spans[1:]:
            yield span, self._table(span)

    def _table(self, span: slice) -> Floats:
        angle = np.pi / self._n * np.arange(span.start, span.stop)
        table = np.empty((len(_AUTOREGRESSIONS) + len(_MEMORY), len(angle)))
        _autoregressive_spectra(
            _AUTOREGRESSIONS, self._n, span.start, np.cos(angle), np.sin(angle), table
        )
        table[len(_AUTOREGRESSIONS) :] = self._fractional[:, span]
        return table


@functools.lru_cache(maxsize=4)
def noise_spectra(n: int) -> NoiseSpectra:
    """Give the spectra for records of `n` values, reusing recent ones."""
    return NoiseSpectra(n)


def band_edges(n: int) -> Integers:
    """Cut `n` frequencies into bands that widen by half, up to an eighth of them."""
    edges, widest = [0], -(-n // 8)
    while edges[-1] < n:
        edges.append(min(n, edges[-1] + max(1, min(edges[-1] // 2, widest))))
    return np.array(edges)


def most_bands(n: int) -> int:
    """Bound the number of bands of any record of up to `n` values."""
    n_widening = np.count_nonzero(band_edges(n) // 2 < -(-n // 8))
    return int(n_widening) + 8


def _with_mixtures(basic: Floats) -> Floats:
    mixed = _ARMA_SHARE * basic[:, 1 + _ARMA_PLACE] + (1 - _ARMA_SHARE) * basic[:, :1]
    return np.hstack([basic, mixed])


def _prior(n: int) -> Floats:
    # Short records cannot tell the richer families apart, so those get less weight.
    richer = min(1, n / 120)
    arma = np.sqrt(1 - _AR1[_ARMA_PLACE] ** 2) * _ARMA_SHARE**6 * (1 - _ARMA_SHARE) ** 2
    families = [
        (0.05, np.ones(1)),
        (0.40, (1 - _AR1**2) ** 0.75),
        (0.38 * richer, np.prod(1 - _AR2**2, axis=1)),
        (0.02 * richer, np.ones(len(_MEMORY))),
        (0.15 * richer, arma),
    ]
    return np.concatenate([mass * weights / weights.sum() for mass, weights in families])


def _fractional_spectra(n: int) -> Floats:
    lag, memory = np.arange(1, n), _MEMORY[:, None]
    correlation = np.zeros((len(_MEMORY), n))
    correlation[:, 1:] = np.cumprod((lag - 1 + memory) / (lag - memory), axis=1)
    spectra: Floats = scipy.fft.rfft(correlation * (n - np.arange(n)), 2 * n)[:, :n].real.copy()
    spectra[:, 1:] += scipy.fft.rfft(correlation, 2 * n)[:, 1:n].imag / np.sin(np.pi * lag / n)
    return 1 + 2 / n * spectra


@kernel("(f8[:, ::1], i8, i8, f8[::1], f8[::1], f8[:, ::1])")
def _autoregressive_spectra(
    models: Floats, n: int, first: int, cosine: Floats, sine: Floats, table: Floats
) -> None:
    """Fill in the diagonal of C R C' in closed form, from frequency `first` on.

    With w = exp(i o), the autocorrelations sum to G(w) = (1 + g w) / D(w), where
    D = 1 - a1 w - a2 w^2, and those below lag n to F(w) = (f0 + f1 w) / D(w). The diagonal is
    2 Re G - 1 - (2 / n) (Re w F' + Im F / sin o). This spares two FFTs for each model and length.
    """
    for model in range(len(models)):
        lag1, a2 = models[model, 0], models[model, 1]
        a1 = lag1 * (1 - a2)
        at_n, after_n, at_zero = lag1, a1 * lag1 + a2, 1.0
        for lag in range(1, n):
            if abs(at_n) + abs(after_n) < 1e-30:
                break
            at_zero += 2 * (n - lag) / n * at_n
            at_n, after_n = after_n, a1 * after_n + a2 * at_n
        g = lag1 - a1
        for place in range(len(cosine)):
            w = complex(cosine[place], sine[place])
            sign = 1.0 - 2.0 * ((first + place) & 1)
            f0, f1 = 1 - sign * at_n, g - sign * (after_n - a1 * at_n)
            d = 1 - w * (a1 + a2 * w)
            over_d = d.conjugate() * (1 / (d.real**2 + d.imag**2))
            partial = (f0 + f1 * w) * over_d
            slope = w * (f1 + partial * (a1 + 2 * a2 * w)) * over_d
            edge = slope.real + partial.imag / w.imag
            table[model, place] = 2 * ((1 + g * w) * over_d).real - 1 - 2 / n * edge
        if first == 0:
            table[model, 0] = at_zero
