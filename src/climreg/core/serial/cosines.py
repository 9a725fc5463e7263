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
# Pairs are transformed so many complex values at a time, which stay in the cache.
_CACHED_VALUES = 32768
_LEAST_PAIRS_AT_ONCE = 4
# The series are contiguous, or else are the first values of padded rows.
_LAYOUTS = ("f8[:, ::1]", "f8[:, :]")


def cosine_transform(series: Floats, *, overwrite: bool = False) -> Floats:
    """Give the DCT-II (..., frequency) of series (..., time).

    With `overwrite`, the result may take the series' memory.
    """
    n = series.shape[-1]
    if series.size == n or not _has_large_factor(n):
        return np.asarray(scipy.fft.dct(series, norm="ortho", overwrite_x=overwrite))

    rows = series.reshape(-1, n)
    cosines = rows if overwrite else np.empty(rows.shape)
    rows_at_once = 2 * max(_LEAST_PAIRS_AT_ONCE, _CACHED_VALUES // n)
    buffer = np.empty((min(rows_at_once, len(rows) + 1) // 2, n), np.complex128)
    norms = np.empty(len(rows))
    for span in spans(len(rows), rows_at_once):
        pairs = buffer[: (span.stop - span.start + 1) // 2]
        _pack_pairs(rows[span], pairs, norms[span])
        fourier = scipy.fft.fft(pairs, overwrite_x=True)
        _unpack_pairs(fourier, _twiddles(n), norms[span], cosines[span])
    return cosines.reshape(series.shape)


def cosines_in_place(series: Floats, n: int) -> Floats:
    """Transform the first `n` values of (series, row). What follows them is left as it is."""
    cosines = cosine_transform(series[:, :n], overwrite=True)
    if not np.may_share_memory(cosines, series):
        series[:, :n] = cosines
    return series


@functools.lru_cache(maxsize=64)
def _has_large_factor(n: int) -> bool:
    remainder = n
    for factor in range(2, _SMALL_PRIME):
        while remainder % factor == 0:
            remainder //= factor
    return remainder > 1


@functools.lru_cache(maxsize=4)
def _twiddles(n: int) -> AnyArray:
    """Give the factors (frequency,) that take Fourier coefficients to cosine coefficients."""
    twiddles = np.exp(-0.5j * np.pi * np.arange(n) / n) / np.sqrt(2 * n)
    twiddles[0] /= np.sqrt(2)
    return np.asarray(twiddles)


@kernel(*(f"({layout}, c16[:, ::1], f8[::1])" for layout in _LAYOUTS))
def _pack_pairs(rows: Floats, pairs: AnyArray, norms: Floats) -> None:
    """Put series (series, time) two by two into the real and imaginary parts of `pairs`.

    The even times come first, and then the odd ones backwards (Makhoul's order). Each series gets
    unit length, or is left out if it is not finite, so as not to harm its partner. Its length goes
    in `norms` (series,). A last series that has no partner is paired with itself.
    """
    n = rows.shape[1]
    interleaved = pairs.view(np.float64)
    for slot in range(2 * len(pairs)):
        row = min(slot, len(rows) - 1)
        series = rows[row]
        pair = interleaved[slot // 2]
        side = slot % 2

        squares = 0.0
        for time in range(n):
            squares += series[time] ** 2
        norm = np.sqrt(squares)
        norms[row] = norm
        usable = 0 < norm < np.inf
        scale = 1 / norm

        for step in range((n + 1) // 2):
            pair[np.uint64(2 * step + side)] = series[2 * step] * scale if usable else 0.0
        for step in range(n // 2):
            place = np.uint64(2 * (n - 1 - step) + side)
            pair[place] = series[2 * step + 1] * scale if usable else 0.0


@kernel(*(f"(c16[:, ::1], c16[::1], f8[::1], {layout})" for layout in _LAYOUTS))
def _unpack_pairs(fourier: AnyArray, twiddles: AnyArray, norms: Floats, cosines: Floats) -> None:
    """Turn the transforms of pairs (pair, frequency) into `cosines` (series, frequency).

    The transform of a real series is its own mirrored conjugate. So the sum with the mirror image
    holds the first series of a pair, and the difference holds the second.
    """
    n = len(twiddles)
    for pair in range(len(fourier)):
        first = 2 * pair
        second = min(first + 1, len(cosines) - 1)
        for frequency in range(n):
            opposite = np.uint64(n - frequency if frequency else 0)
            direct = fourier[pair, frequency]
            mirrored = fourier[pair, opposite].conjugate()
            twiddle = twiddles[frequency]
            cosines[second, frequency] = (twiddle * (direct - mirrored)).imag * norms[second]
            cosines[first, frequency] = (twiddle * (direct + mirrored)).real * norms[first]
