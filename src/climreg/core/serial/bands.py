"""Where the power of a series lies: in which bands of frequency, and in which months.

See "Bands" and "A model in time alone" in "The serial test" of docs/methods.md.

Series are held as (series, row), padded with zeros. A pattern is a set of rows that some series
have in common. An argument with an axis of patterns serves the series in equal runs: with 2
patterns and 10 series, the first 5 series have the first pattern.

The kernels index with unsigned integers, which spares numba's test for a negative index.
"""

import functools
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import AnyArray, Bytes, Floats, Integers
from climreg.core.compile import helper, kernel
from climreg.core.least_squares.seasons import FOUR_YEARS, add_by_season, count_regular_rows

# The noise models describe this many frequencies. The others fall in wide bands.
N_LOW = 96
_NARROWEST_HIGH_BAND = 16
# From this length on, the low frequencies of a trend's residuals come from as many block sums.
N_BLOCKS = 2 * N_LOW
N_SEASONS = 12
# A month with fewer values than this takes the variance of all months.
LEAST_IN_SEASON = 5

# Each cosine is even or odd about the middle of the record. So the blocks are folded there: the
# even cosines need only the sums of opposite blocks, and the odd ones their differences.
_N_FOLDED = N_BLOCKS // 2
_EVEN = 0
_ODD = 1
# The two ends of a record, from which its blocks are summed inwards.
_FRONT = 0
_BACK = 1


class Measures(NamedTuple):
    """What one pass over some series finds.

    Attributes
    ----------
    sum_of_squares, lag1 : (series,)
        The second is the autocorrelation at lag 1.
    season_shares : (series, month)
        Each month's share of the sum of squares.
    folded_blocks : (2, series, block)
        The sums, and the differences, of the blocks that lie opposite each other.
    """

    sum_of_squares: Floats
    lag1: Floats
    season_shares: Floats
    folded_blocks: Floats


def n_low(n: int) -> int:
    """Count the frequencies that the noise models describe, in a record of `n` values."""
    return n if n < N_LOW + _NARROWEST_HIGH_BAND else N_LOW


@functools.cache
def low_edges(count: int) -> Integers:
    """Cut `count` frequencies into bands that widen by half, up to an eighth of them."""
    widest = -(-count // 8)
    edges = [0]
    while edges[-1] < count:
        width = max(1, min(edges[-1] // 2, widest))
        edges.append(min(count, edges[-1] + width))
    return np.array(edges)


def band_edges(n: int, *, smooth: bool) -> Integers:
    """Give the edges of all bands of `n` values: the low ones, then some that widen by a quarter.

    A `smooth` design has next to no weight on the high frequencies, so one band holds them.
    """
    edges = low_edges(n_low(n)).tolist()
    if smooth and n >= N_BLOCKS:
        return np.array([*edges, n])
    while edges[-1] < n:
        next_edge = edges[-1] + edges[-1] // 4
        if n - next_edge < _NARROWEST_HIGH_BAND:
            next_edge = n
        edges.append(next_edge)
    return np.array(edges)


@functools.lru_cache(maxsize=64)
def most_bands(n: int, *, smooth: bool) -> int:
    """Bound the number of bands of any record of up to `n` values."""
    # The number rises with the length, except among records that have only low bands, and where a
    # smooth design starts to take block sums.
    only_low = range(1, min(n, N_LOW + _NARROWEST_HIGH_BAND))
    lengths = [*only_low, min(n, N_BLOCKS - 1), n]
    return max(len(band_edges(length, smooth=smooth)) for length in lengths) - 1


def band_sums(cosines: Floats, edges: Integers) -> Floats:
    """Sum the squares of `cosines` (series, frequency) in each band, as (series, band)."""
    return band_products(cosines, cosines, edges)


def band_products(cosines: Floats, others: Floats, edges: Integers) -> Floats:
    """Sum `cosines` (series, frequency) times `others` (pattern, frequency) in each band."""
    sums = np.empty((len(cosines), len(edges) - 1))
    _band_products(cosines, others, edges, sums)
    return sums


def season_sums(series: Floats, seasons: Bytes) -> Floats:
    """Sum the squares of series in each month, as (series, month). `seasons` is (pattern, row)."""
    return season_products(series, series, seasons)


def season_products(series: Floats, others: Floats, seasons: Bytes) -> Floats:
    """Sum `series` times `others` in each month, as (series, month).

    `others` and `seasons` are each (pattern, row), and need not have equally many patterns.
    """
    sums = np.zeros((len(series), N_SEASONS))
    _season_products(series, others, seasons, sums)
    return sums


def measure(series: Floats, seasons: Bytes | None, counts: Integers | None) -> Measures:
    """Read series (series, row) once, for all that the test needs of them in the time domain.

    Parameters
    ----------
    series : (series, row)
        The residuals.
    seasons : (pattern, row) or None
        Each row's month. Without them, `season_shares` is empty.
    counts : (pattern,) or None
        The series' lengths before padding. Without them, `folded_blocks` is empty.
    """
    n_series, n_rows = series.shape
    n_seasons = N_SEASONS
    if seasons is None:
        seasons = np.empty((0, 0), np.uint8)
        n_seasons = 0
    n_folded = _N_FOLDED
    if counts is None:
        counts = np.empty(0, np.int64)
        n_folded = 0
    measures = Measures(
        sum_of_squares=np.empty(n_series),
        lag1=np.empty(n_series),
        season_shares=np.zeros((n_series, n_seasons)),
        folded_blocks=np.empty((2, n_series, n_folded)),
    )
    _measure(series, np.ascontiguousarray(seasons[:, :n_rows]), counts, *measures)
    return measures


def low_cosines(series: Floats, counts: Integers, scales: Floats) -> Floats:
    """Give the lowest cosine coefficients (series, frequency), from the series' block sums.

    The transform then costs the same at any length. `counts` (pattern,) are the series' lengths,
    and `scales` the `block_scales` of those.
    """
    folded_blocks = np.empty((2, len(series), _N_FOLDED))
    _fold_all(series, counts, folded_blocks)
    cosines = np.empty((len(series), N_LOW))
    _interleave(folded_blocks @ _FOLDED_TRANSFORM, np.sqrt(scales), cosines)
    return cosines


def low_shares(measures: Measures, scales: Floats) -> Floats:
    """Give each low band's share of the power, and last that of all the rest, as (series, band).

    `scales` are the `block_scales` of the series' lengths.
    """
    edges = low_edges(N_LOW)
    by_parity = measures.folded_blocks @ _FOLDED_TRANSFORM
    shares = np.empty((len(measures.sum_of_squares), len(edges)))
    _low_shares(by_parity, scales, edges, measures.sum_of_squares, shares)
    return shares


def block_scales(counts: Integers) -> Floats:
    """Give the factors (pattern, frequency) on block sums' power that keep white noise white.

    `counts` (pattern,) are the lengths of the series.
    """
    rows_in_block = counts[:, None] / N_BLOCKS
    # A little is lost where a block's edge cuts a value in two, into the parts f and 1 - f.
    # Neighbouring blocks then have this covariance: the mean of f (1 - f) over the edges.
    covariance = (1 - (np.gcd(counts, N_BLOCKS) / N_BLOCKS) ** 2) / 6
    return np.asarray(1 / (rows_in_block - 2 * covariance[:, None] * _LOSS_BY_FREQUENCY))


def _folded_transform() -> Floats:
    """Give the cosine transform of folded blocks, as (parity, block, frequency of that parity)."""
    frequencies = np.arange(N_LOW)
    angles = np.outer(np.arange(_N_FOLDED) + 0.5, frequencies) * np.pi / N_BLOCKS
    cosines = np.sqrt(np.where(frequencies > 0, 2, 1) / N_BLOCKS) * np.cos(angles)
    return np.stack([cosines[:, _EVEN::2], cosines[:, _ODD::2]])


_FOLDED_TRANSFORM = _folded_transform()
_LOSS_BY_FREQUENCY = 1 - np.cos(np.pi * np.arange(N_LOW) / N_BLOCKS)


@helper
def _find_block_ends(count: int, end_rows: AnyArray, end_fractions: Floats) -> None:
    """Find the row in which each block of a record's first half ends, and how far into that row."""
    for block in range(len(end_rows)):
        end = (block + 1) * count
        end_rows[block] = end // N_BLOCKS
        end_fractions[block] = end % N_BLOCKS / N_BLOCKS


@helper
def _fold(
    series: Floats,
    index: int,
    count: int,
    end_rows: AnyArray,
    end_fractions: Floats,
    running_sums: Floats,
    folded_blocks: Floats,
) -> None:
    """Fill in the folded blocks of the series at `index`, which has `count` values.

    A block's sum is the difference of the running sums at its two ends. `running_sums` is work
    space for those, from the front and from the back.
    """
    one = np.uint64(1)
    last = np.uint64(count - 1)
    # Running sums are kept for every other row, which halves the chain of additions.
    front = back = 0.0
    for pair in range((end_rows[-1] >> one) + one):
        row = pair << one
        running_sums[_FRONT, pair] = front
        running_sums[_BACK, pair] = back
        front += series[index, row] + series[index, row + one]
        back += series[index, last - row] + series[index, last - row - one]

    even_before = odd_before = 0.0
    for block in range(len(end_rows)):
        row = end_rows[block]
        # An odd row lies one beyond its running sum. A factor of 0 or 1 spares a branch.
        n_skipped = float(row & one)
        front = running_sums[_FRONT, row >> one] + end_fractions[block] * series[index, row]
        front += n_skipped * series[index, row - one]
        back = running_sums[_BACK, row >> one] + end_fractions[block] * series[index, last - row]
        back += n_skipped * series[index, last - row + one]
        folded_blocks[_EVEN, index, block] = front + back - even_before
        folded_blocks[_ODD, index, block] = front - back - odd_before
        even_before = front + back
        odd_before = front - back


@kernel("(f8[:, ::1], u1[:, ::1], i8[::1], f8[::1], f8[::1], f8[:, ::1], f8[:, :, ::1])")
def _measure(
    series: Floats,
    seasons: Bytes,
    counts: Integers,
    sum_of_squares: Floats,
    lag1: Floats,
    season_shares: Floats,
    folded_blocks: Floats,
) -> None:
    """Fill in the `Measures`, each series while it is in the cache. Empty inputs are skipped."""
    end_rows = np.empty(_N_FOLDED, np.uint64)
    end_fractions = np.empty(_N_FOLDED)
    running_sums = np.empty((2, series.shape[1] // 4 + 2))
    lanes = np.empty(FOUR_YEARS)
    n_patterns = max(len(seasons), len(counts), 1)
    run_length = len(series) // n_patterns
    for pattern in range(n_patterns):
        n_regular = 0
        if len(seasons):
            n_regular = count_regular_rows(seasons[pattern])
        if len(counts):
            _find_block_ends(counts[pattern], end_rows, end_fractions)
        for index in range(pattern * run_length, (pattern + 1) * run_length):
            values = series[index]
            squares = values[-1] ** 2
            products = 0.0
            for row in range(len(values) - 1):
                squares += values[row] ** 2
                products += values[row] * values[row + 1]
            sum_of_squares[index] = squares
            lag1[index] = products / squares
            if len(seasons):
                months = seasons[pattern]
                add_by_season(values, values, months, n_regular, lanes, season_shares[index])
                for month in range(N_SEASONS):
                    season_shares[index, month] *= 1 / squares
            if len(counts):
                count = counts[pattern]
                _fold(series, index, count, end_rows, end_fractions, running_sums, folded_blocks)


@kernel("(f8[:, ::1], i8[::1], f8[:, :, ::1])")
def _fold_all(series: Floats, counts: Integers, folded_blocks: Floats) -> None:
    """Fill in the folded blocks (2, series, block) of series whose lengths are `counts`."""
    end_rows = np.empty(_N_FOLDED, np.uint64)
    end_fractions = np.empty(_N_FOLDED)
    running_sums = np.empty((2, series.shape[1] // 4 + 2))
    run_length = len(series) // len(counts)
    for pattern in range(len(counts)):
        count = counts[pattern]
        _find_block_ends(count, end_rows, end_fractions)
        for index in range(pattern * run_length, (pattern + 1) * run_length):
            _fold(series, index, count, end_rows, end_fractions, running_sums, folded_blocks)


@kernel("(f8[:, :, ::1], f8[:, ::1], f8[:, ::1])")
def _interleave(by_parity: Floats, scales: Floats, cosines: Floats) -> None:
    """Put the even and the odd coefficients (2, series, ...) in order, times their `scales`."""
    run_length = len(cosines) // len(scales)
    for index in range(len(cosines)):
        pattern = index // run_length
        for pair in range(N_LOW // 2):
            even = 2 * pair
            cosines[index, even] = by_parity[_EVEN, index, pair] * scales[pattern, even]
            cosines[index, even + 1] = by_parity[_ODD, index, pair] * scales[pattern, even + 1]


@kernel("(f8[:, :, ::1], f8[:, ::1], i8[::1], f8[::1], f8[:, ::1])")
def _low_shares(
    by_parity: Floats, scales: Floats, edges: Integers, sum_of_squares: Floats, shares: Floats
) -> None:
    """Fill in what `low_shares` gives, from the even and the odd coefficients (2, series, ...)."""
    run_length = len(shares) // len(scales)
    power = np.empty(N_LOW)
    for index in range(len(shares)):
        pattern = index // run_length
        for pair in range(N_LOW // 2):
            even = 2 * pair
            power[even] = by_parity[_EVEN, index, pair] ** 2 * scales[pattern, even]
            power[even + 1] = by_parity[_ODD, index, pair] ** 2 * scales[pattern, even + 1]
        inverse_total = 1 / sum_of_squares[index]
        high_share = 1.0
        for band in range(len(edges) - 1):
            band_power = 0.0
            for frequency in range(np.uint64(edges[band]), np.uint64(edges[band + 1])):
                band_power += power[frequency]
            shares[index, band] = band_power * inverse_total
            high_share -= band_power * inverse_total
        shares[index, -1] = max(high_share, 0.0)


@kernel("(f8[:, ::1], f8[:, ::1], i8[::1], f8[:, ::1])")
def _band_products(cosines: Floats, others: Floats, edges: Integers, sums: Floats) -> None:
    run_length = len(cosines) // len(others)
    for index in range(len(cosines)):
        pattern = index // run_length
        for band in range(len(edges) - 1):
            total = 0.0
            for frequency in range(np.uint64(edges[band]), np.uint64(edges[band + 1])):
                total += cosines[index, frequency] * others[pattern, frequency]
            sums[index, band] = total


@kernel("(f8[:, ::1], f8[:, ::1], u1[:, ::1], f8[:, ::1])")
def _season_products(series: Floats, others: Floats, seasons: Bytes, sums: Floats) -> None:
    run_length = len(series) // len(seasons)
    others_run_length = len(series) // len(others)
    lanes = np.empty(FOUR_YEARS)
    for pattern in range(len(seasons)):
        n_regular = count_regular_rows(seasons[pattern])
        for index in range(pattern * run_length, (pattern + 1) * run_length):
            other = others[index // others_run_length]
            add_by_season(series[index], other, seasons[pattern], n_regular, lanes, sums[index])
