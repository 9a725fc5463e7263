"""The orthonormal cosine transform of series of any length.

Where the length has a large prime factor, as most daily records do, SciPy puts each real series
through a complex transform. Two series can share that one, as its real and imaginary parts.
"""

import functools

import numpy as np
import scipy.fft

from climreg.core.arrays import AnyArray, Floats, spans
from climreg.core.compile import kernel

# With no prime factor above this, SciPy's real transform is the faster.
_SMALL_PRIME = 140
_CACHED_VALUES = 32768
_LAYOUTS = ("f8[:, ::1]", "f8[:, :]")


def cosine_transform(series: Floats, *, overwrite: bool = False) -> Floats:
    """Give the DCT-II along the last axis. With `overwrite`, the series' memory may be used."""
    n = series.shape[-1]
    if series.size == n or not (turns := _turns(n)).size:
        return np.asarray(scipy.fft.dct(series, norm="ortho", overwrite_x=overwrite))
    rows = series.reshape(-1, n)
    cosines, size = rows if overwrite else np.empty(rows.shape), 2 * max(4, _CACHED_VALUES // n)
    room, lengths = np.empty((min(size, len(rows) + 1) // 2, n), np.complex128), np.empty(len(rows))
    for span in spans(len(rows), size):
        pairs = room[: (span.stop - span.start + 1) // 2]
        _pair(rows[span], pairs, lengths[span])
        _part(scipy.fft.fft(pairs, overwrite_x=True), turns, lengths[span], cosines[span])
    return cosines.reshape(series.shape)


def cosines_in_place(series: Floats, n: int) -> Floats:
    """Transform the first `n` values of (series, row). What follows them is left as it is."""
    cosines = cosine_transform(series[:, :n], overwrite=True)
    if not np.may_share_memory(cosines, series):
        series[:, :n] = cosines
    return series


@functools.lru_cache(maxsize=4)
def _turns(n: int) -> AnyArray:
    """Give the factors that take Fourier to cosine coefficients, if the length calls for pairs."""
    rest = n
    for factor in range(2, _SMALL_PRIME):
        while rest % factor == 0:
            rest //= factor
    turns = np.exp(-0.5j * np.pi * np.arange(n * (rest > 1)) / n) / np.sqrt(2 * n)
    turns[:1] /= np.sqrt(2)
    return np.asarray(turns)


@kernel(*(f"({rows}, c16[:, ::1], f8[::1])" for rows in _LAYOUTS))
def _pair(rows: Floats, pairs: AnyArray, lengths: Floats) -> None:
    """Put the even times first and the odd ones backwards (Makhoul's order).

    Each series gets unit length, or is left out if it is not finite, so as not to harm its partner.
    """
    n, parts = rows.shape[1], pairs.view(np.float64)
    for row in range(2 * len(pairs)):
        own, pair, side, squares = rows[min(row, len(rows) - 1)], parts[row // 2], row % 2, 0.0
        for time in range(n):
            squares += own[time] ** 2
        length = lengths[min(row, len(rows) - 1)] = np.sqrt(squares)
        usable, scale = 0 < length < np.inf, 1 / length
        for place in range((n + 1) // 2):
            pair[np.uint64(2 * place + side)] = own[2 * place] * scale if usable else 0.0
        for place in range(n // 2):
            pair[np.uint64(2 * (n - 1 - place) + side)] = (
                own[2 * place + 1] * scale if usable else 0.0
            )


@kernel(*(f"(c16[:, ::1], c16[::1], f8[::1], {rows})" for rows in _LAYOUTS))
def _part(spectra: AnyArray, turns: AnyArray, lengths: Floats, cosines: Floats) -> None:
    n = len(turns)
    for pair in range(len(spectra)):
        first, second = 2 * pair, min(2 * pair + 1, len(cosines) - 1)
        for frequency in range(n):
            here = spectra[pair, frequency]
            mirrored = spectra[pair, np.uint64(n - frequency if frequency else 0)].conjugate()
            cosines[second, frequency] = (turns[frequency] * (here - mirrored)).imag * lengths[
                second
            ]
            cosines[first, frequency] = (turns[frequency] * (here + mirrored)).real * lengths[first]
