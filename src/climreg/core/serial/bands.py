"""Where the power of a series lies: in which bands of frequency, and in which months."""

import functools

import numpy as np

from climreg.core.arrays import AnyArray, Bytes, Floats, Integers
from climreg.core.compile import helper, kernel

# The noise models describe this many frequencies. The others fall in wide bands.
N_LOW = 96
_NARROWEST_HIGH = 16
# From this length on, the low frequencies of a trend's residuals come from as many block sums.
N_BLOCKS = 2 * N_LOW
N_SEASONS = 12
_FOUR_YEARS = 4 * N_SEASONS
# A month with fewer values than this takes the variance of all months.
LEAST_IN_SEASON = 5


def n_low(n: int) -> int:
    """Count the frequencies that the noise models describe, in a record of `n` values."""
    return n if n < N_LOW + _NARROWEST_HIGH else N_LOW


@functools.cache
def low_edges(count: int) -> Integers:
    """Cut `count` frequencies into bands that widen by half, up to an eighth of them."""
    edges, widest = [0], -(-count // 8)
    while edges[-1] < count:
        edges.append(min(count, edges[-1] + max(1, min(edges[-1] // 2, widest))))
    return np.array(edges)


def band_edges(n: int, *, smooth: bool) -> Integers:
    """Give the low bands' edges, and those of high ones that widen by a quarter.

    A `smooth` design has next to no weight on the high frequencies, so one band holds them.
    """
    edges = low_edges(n_low(n)).tolist()
    if smooth and n >= N_BLOCKS:
        return np.array([*edges, n])
    while edges[-1] < n:
        following = edges[-1] + edges[-1] // 4
        edges.append(following if n - following >= _NARROWEST_HIGH else n)
    return np.array(edges)


@functools.lru_cache(maxsize=64)
def most_bands(n: int, *, smooth: bool) -> int:
    """Bound the number of bands of any record of up to `n` values."""
    lengths = [*range(1, min(n, N_LOW + _NARROWEST_HIGH)), min(n, N_BLOCKS - 1), n]
    return max(len(band_edges(each, smooth=smooth)) for each in lengths) - 1


def band_sums(cosines: Floats, edges: Integers) -> Floats:
    """Sum the squares of (series, frequency) in each band."""
    return band_products(cosines, cosines, edges)


def band_products(cosines: Floats, others: Floats, edges: Integers) -> Floats:
    """Sum products in each band. Runs of series share a row of `others`."""
    sums = np.empty((len(cosines), len(edges) - 1))
    _band_products(cosines, others, edges, sums)
    return sums


def season_sums(series: Floats, seasons: Bytes) -> Floats:
    """Sum the squares of (series, row) in each month."""
    return season_products(series, series, seasons)


def season_products(series: Floats, others: Floats, seasons: Bytes) -> Floats:
    """Sum products in each month. Runs of series share a row of `others`, and one of `seasons`."""
    sums = np.zeros((len(series), N_SEASONS))
    _season_products(series, others, seasons, sums)
    return sums


def measure(
    series: Floats, seasons: Bytes | None, counts: Integers | None
) -> tuple[Floats, Floats, Floats, Floats]:
    """Read padded series (series, row) once. Runs of them share `seasons`, and one of `counts`.

    Gives their sums of squares, lag-1 autocorrelations, shares in each month if there are
    `seasons`, and folded block sums if there are `counts`.
    """
    total, lag1 = np.empty((2, len(series)))
    by_season = np.zeros((len(series), N_SEASONS * (seasons is not None)))
    folded = np.empty((2, len(series), N_BLOCKS // 2 * (counts is not None)))
    months = np.empty((0, 0), np.uint8) if seasons is None else seasons[:, : series.shape[1]]
    lengths = np.empty(0, np.int64) if counts is None else counts
    _measure(series, np.ascontiguousarray(months), lengths, total, lag1, by_season, folded)
    return total, lag1, by_season, folded


def low_cosines(series: Floats, counts: Integers, scales: Floats) -> Floats:
    """Give the lowest cosine coefficients of (series, row), at a cost that no length raises.

    Runs of series share each of `counts`, which are their lengths, and its `block_scales`.
    """
    folded, cosines = np.empty((2, len(series), N_BLOCKS // 2)), np.empty((len(series), N_LOW))
    _fold_all(series, counts, folded)
    _interleave(folded @ _FOLDED_COSINES, np.sqrt(scales), cosines)
    return cosines


def low_shares(folded: Floats, scales: Floats, total: Floats) -> Floats:
    """Give each low band's share of the `total` power, and then the rest, from folded sums."""
    edges = low_edges(N_LOW)
    shares = np.empty((len(total), len(edges)))
    _low_shares(folded @ _FOLDED_COSINES, scales, edges, total, shares)
    return shares


def block_scales(counts: Integers) -> Floats:
    """Give the factors (pattern, frequency) on block sums' power that keep white noise white."""
    # A little is lost where a block's edge cuts a value in two.
    cut = (1 - (np.gcd(counts, N_BLOCKS) / N_BLOCKS) ** 2) / 6
    return np.asarray(1 / (counts[:, None] / N_BLOCKS - 2 * cut[:, None] * _LOSS))


def _folded_cosines() -> Floats:
    """Give the transform as (parity, block, frequency): each cosine is even or odd in time."""
    angles = np.outer(np.arange(N_BLOCKS // 2) + 0.5, np.arange(N_LOW)) * np.pi / N_BLOCKS
    cosines = np.sqrt(np.where(np.arange(N_LOW), 2, 1) / N_BLOCKS) * np.cos(angles)
    return np.stack([cosines[:, ::2], cosines[:, 1::2]])


_FOLDED_COSINES = _folded_cosines()
_LOSS = 1 - np.cos(np.pi * np.arange(N_LOW) / N_BLOCKS)


@helper
def _block_edges(count: int, places: AnyArray, parts: Floats) -> None:
    """Find the row in which each block of the first half ends, and how far into it."""
    for block in range(len(places)):
        edge = (block + 1) * count
        places[block], parts[block] = edge // N_BLOCKS, edge % N_BLOCKS / N_BLOCKS


@helper
def _fold(
    series: Floats,
    own: int,
    count: int,
    places: AnyArray,
    parts: Floats,
    room: Floats,
    folded: Floats,
) -> None:
    """Sum one series' blocks inwards from both ends, and give each pair's sum and difference."""
    last, one = np.uint64(count - 1), np.uint64(1)
    # Running sums are kept for every other row, which halves the chain of additions.
    first = second = 0.0
    for pair in range((places[-1] >> one) + one):
        row = pair << one
        room[0, pair], room[1, pair] = first, second
        first += series[own, row] + series[own, row + one]
        second += series[own, last - row] + series[own, last - row - one]
    even = odd = 0.0
    for block in range(len(places)):
        row, beyond = places[block], float(places[block] & one)
        first = room[0, row >> one] + parts[block] * series[own, row]
        first += beyond * series[own, row - one]
        second = room[1, row >> one] + parts[block] * series[own, last - row]
        second += beyond * series[own, last - row + one]
        folded[0, own, block], folded[1, own, block] = first + second - even, first - second - odd
        even, odd = first + second, first - second


@helper
def _steady_rows(seasons: Bytes, pattern: int) -> int:
    """Count the first rows, in whole runs of four years, over which the months recur in step."""
    steady = min(_FOUR_YEARS, seasons.shape[1])
    while (
        steady < seasons.shape[1]
        and seasons[pattern, steady] == seasons[pattern, steady - _FOUR_YEARS]
    ):
        steady += 1
    return steady - steady % _FOUR_YEARS


@helper
def _add_by_season(
    ours: Floats, theirs: Floats, seasons: Bytes, steady: int, lanes: Floats, sums: Floats
) -> None:
    """The `steady` rows go through vector registers, and the others one by one."""
    for lane in range(len(lanes)):
        lanes[lane] = 0.0
    for start in range(0, steady, _FOUR_YEARS):
        for lane in range(len(lanes)):
            lanes[lane] += ours[np.uint64(start + lane)] * theirs[np.uint64(start + lane)]
    for lane in range(min(steady, _FOUR_YEARS)):
        sums[seasons[lane]] += lanes[lane]
    for row in range(np.uint64(steady), np.uint64(len(seasons))):
        sums[seasons[row]] += ours[row] * theirs[row]


@kernel("(f8[:, ::1], u1[:, ::1], i8[::1], f8[::1], f8[::1], f8[:, ::1], f8[:, :, ::1])")
def _measure(
    series: Floats,
    seasons: Bytes,
    counts: Integers,
    total: Floats,
    lag1: Floats,
    by_season: Floats,
    folded: Floats,
) -> None:
    places, parts = np.empty(N_BLOCKS // 2, np.uint64), np.empty(N_BLOCKS // 2)
    room, lanes = np.empty((2, series.shape[1] // 4 + 2)), np.empty(_FOUR_YEARS)
    n_patterns = max(len(seasons), len(counts), 1)
    run = len(series) // n_patterns
    for pattern in range(n_patterns):
        steady = _steady_rows(seasons, pattern) if len(seasons) else 0
        if len(counts):
            _block_edges(counts[pattern], places, parts)
        for own in range(pattern * run, (pattern + 1) * run):
            values = series[own]
            squares, products = values[-1] ** 2, 0.0
            for row in range(len(values) - 1):
                squares += values[row] ** 2
                products += values[row] * values[row + 1]
            total[own], lag1[own] = squares, products / squares
            if len(seasons):
                _add_by_season(values, values, seasons[pattern], steady, lanes, by_season[own])
                for month in range(N_SEASONS):
                    by_season[own, month] *= 1 / squares
            if len(counts):
                _fold(series, own, counts[pattern], places, parts, room, folded)


@kernel("(f8[:, ::1], i8[::1], f8[:, :, ::1])")
def _fold_all(series: Floats, counts: Integers, folded: Floats) -> None:
    places, parts = np.empty(N_BLOCKS // 2, np.uint64), np.empty(N_BLOCKS // 2)
    run, room = len(series) // len(counts), np.empty((2, series.shape[1] // 4 + 2))
    for pattern in range(len(counts)):
        _block_edges(counts[pattern], places, parts)
        for own in range(pattern * run, (pattern + 1) * run):
            _fold(series, own, counts[pattern], places, parts, room, folded)


@kernel("(f8[:, :, ::1], f8[:, ::1], f8[:, ::1])")
def _interleave(parts: Floats, scales: Floats, cosines: Floats) -> None:
    run = len(cosines) // len(scales)
    for own in range(len(cosines)):
        pattern = own // run
        for pair in range(N_LOW // 2):
            cosines[own, 2 * pair] = parts[0, own, pair] * scales[pattern, 2 * pair]
            cosines[own, 2 * pair + 1] = parts[1, own, pair] * scales[pattern, 2 * pair + 1]


@kernel("(f8[:, :, ::1], f8[:, ::1], i8[::1], f8[::1], f8[:, ::1])")
def _low_shares(
    parts: Floats, scales: Floats, edges: Integers, total: Floats, shares: Floats
) -> None:
    run, power = len(shares) // len(scales), np.empty(N_LOW)
    for own in range(len(shares)):
        pattern, inverse, rest = own // run, 1 / total[own], 1.0
        for pair in range(N_LOW // 2):
            power[2 * pair] = parts[0, own, pair] ** 2 * scales[pattern, 2 * pair]
            power[2 * pair + 1] = parts[1, own, pair] ** 2 * scales[pattern, 2 * pair + 1]
        for band in range(len(edges) - 1):
            share = 0.0
            for frequency in range(np.uint64(edges[band]), np.uint64(edges[band + 1])):
                share += power[frequency]
            shares[own, band] = share * inverse
            rest -= share * inverse
        shares[own, -1] = max(rest, 0.0)


@kernel("(f8[:, ::1], f8[:, ::1], i8[::1], f8[:, ::1])")
def _band_products(cosines: Floats, others: Floats, edges: Integers, sums: Floats) -> None:
    run = len(cosines) // len(others)
    for own in range(len(cosines)):
        other = own // run
        for band in range(len(edges) - 1):
            total = 0.0
            for frequency in range(np.uint64(edges[band]), np.uint64(edges[band + 1])):
                total += cosines[own, frequency] * others[other, frequency]
            sums[own, band] = total


@kernel("(f8[:, ::1], f8[:, ::1], u1[:, ::1], f8[:, ::1])")
def _season_products(series: Floats, others: Floats, seasons: Bytes, sums: Floats) -> None:
    run, others_run = len(series) // len(seasons), len(series) // len(others)
    lanes = np.empty(_FOUR_YEARS)
    for pattern in range(len(seasons)):
        steady = _steady_rows(seasons, pattern)
        for own in range(pattern * run, (pattern + 1) * run):
            other = others[own // others_run]
            _add_by_season(series[own], other, seasons[pattern], steady, lanes, sums[own])
