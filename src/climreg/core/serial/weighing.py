"""Weighing the noise models in each cell: the serial test's inner loop.

The symbols are those under "For each cell" in "The serial test" of docs/methods.md:

    K, S    a low band's capped degrees of freedom, and the residuals' power in it
    m       the power that a model expects in that band
    N       the total df: the sum of K, made a whole number
    Q       a model's misfit: the sum of K S / m. Its inverse is called the precision
    w       a model's weight, in proportion to (merit / Q)^(N / 2)

A model's merit is the part of its weight that the cells of a design share: its prior times the
product of m^(-K / 2), all to the power 2 / N.

N is a whole number, so a cell's weights take products alone. Only a design's tables take logarithms
and exponentials.

The loops here run along the models. Where cells share one design, those of `shared_design.py` run
across the cells, which is faster.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import f8, i8

from climreg.core import lanes
from climreg.core.arrays import Floats, Integers, aligned_empty
from climreg.core.compile import helper, kernel, named_tuple_type, subroutine
from climreg.core.lanes import WIDTH

# No record has more low bands than this.
MOST_BANDS = 16
# Without this cap the many higher frequencies would dictate the level of the lowest.
_MAX_BAND_DF = 12.0
# Above this, N is made even, which spares a square root for each model.
_EVEN_ABOVE = 80
# N is rounded up from a fraction of 0.6, so that a half does not lie on the boundary.
_ROUNDING_OFFSET = 0.4
# N is at most the 111 frequencies of the longest record that has no high band.
_TOTAL_DF_BITS = 7
# A filter has emptied the bands from where their level stays under this share of the mean level
# before them, if that mean rests on enough degrees of freedom.
_EMPTIED_SHARE = 0.01
_LEAST_DF_BEFORE_EMPTIED = 5.0
# A weight below 2 to this power changes nothing.
_LEAST_LOG2_WEIGHT = -150.0

_BANDS_AT_ONCE = 8


class NoiseModels(NamedTuple):
    """The models to be weighed: first the stationary ones, and then any that drift.

    Attributes
    ----------
    spectra : (frequency, model)
        The spectrum of the stationary part, which has unit variance.
    band_means : (band, model)
        Its mean in each low band, padded with zeros to `MOST_BANDS`.
    drift_size : (model,)
        The variance of the drift. It is zero for a stationary model.
    log_prior : (model,)
    n_stationary
    bases : (drift model,)
        The stationary model to which each of those adds its drift.
    blocks : (block, (MOST_BANDS + 1) x lane)
        `band_means` and then `drift_size`, as `in_blocks` lays them out.
    """

    spectra: Floats
    band_means: Floats
    drift_size: Floats
    log_prior: Floats
    n_stationary: int
    bases: Integers
    blocks: Floats


class LowBands(NamedTuple):
    """What fitting each design leaves in the low bands.

    A model's m is `mixing` times its `band_means`, plus `drift_power` times its `drift_size`.

    Attributes
    ----------
    residual_df : (design, band)
        F, which is zero for a band that the design fills.
    mixing : (design, band, MOST_BANDS)
        The residual power in each band that comes from a unit level of noise in each band.
    drift_power : (design, band)
        The residual power that comes from a drift of unit size.
    """

    residual_df: Floats
    mixing: Floats
    drift_power: Floats


class Weights(NamedTuple):
    """How well each model fits each cell.

    Attributes
    ----------
    weights : (design, cell, model)
        w.
    precision : (design, cell, model)
        1 / Q, for residuals whose sum of squares is one.
    total_df : (design, cell)
        N.
    """

    weights: Floats
    precision: Floats
    total_df: Floats


# The same tuples as numba types, for the kernels' signatures.
NOISE_MODELS = named_tuple_type(
    NoiseModels,
    spectra=f8[:, ::1],
    band_means=f8[:, ::1],
    drift_size=f8[::1],
    log_prior=f8[::1],
    n_stationary=i8,
    bases=i8[::1],
    blocks=f8[:, ::1],
)
LOW_BANDS = named_tuple_type(
    LowBands, residual_df=f8[:, ::1], mixing=f8[:, :, ::1], drift_power=f8[:, ::1]
)
_WEIGHTS = named_tuple_type(
    Weights, weights=f8[:, :, ::1], precision=f8[:, :, ::1], total_df=f8[:, ::1]
)


def in_blocks(band_means: Floats, drift_size: Floats) -> Floats:
    """Cut the models into blocks of one `Lanes` each. The last overlaps the one before it."""
    table = np.vstack([band_means, drift_size])
    n_models = len(drift_size)
    starts = np.arange(0, n_models, WIDTH).clip(max=n_models - WIDTH)
    blocks = aligned_empty(len(starts), len(table), WIDTH)
    blocks[:] = table[:, starts[:, None] + np.arange(WIDTH)].swapaxes(0, 1)
    return blocks.reshape(len(starts), -1)


def by_band(power: Floats, low_bands: LowBands) -> tuple[Floats, Integers]:
    """Lay out the cells' `power` (design, cell, band) for the kernels.

    Returns
    -------
    power : (low band, cell)
        The cells of all designs lie along one axis.
    last_bands : (cell,)
        The last band of each that a filter has not emptied.
    """
    n_designs, n_cells, n_bands = power.shape
    residual_df = low_bands.residual_df.T
    low_power = np.ascontiguousarray(power.reshape(-1, n_bands).T[: len(residual_df)])
    # One design's F is given once for each lane.
    residual_df = residual_df.repeat(WIDTH if n_designs == 1 else n_cells, axis=1)
    last_bands = np.empty(n_designs * n_cells)
    _find_last_bands(low_power, residual_df, last_bands)
    return low_power, last_bands.astype(np.int64)


def model_weights(power: Floats, low_bands: LowBands, models: NoiseModels) -> Weights:
    """Weigh the models by how well they fit each cell's residual `power` (design, cell, band).

    The weights have yet to be scaled to sum to one. That of the best stationary model is one.
    """
    shape = (*power.shape[:2], len(models.log_prior))
    weights = Weights(np.empty(shape), precision=np.empty(shape), total_df=np.empty(shape[:2]))
    _weigh_cells(*by_band(power, low_bands), low_bands, models, weights)
    return weights


@helper
def _add_weighted_rows(factors: Floats, table: Floats, sums: Floats) -> None:
    """Add `factors` (MOST_BANDS,) times `table` (MOST_BANDS, model) to `sums` (model,)."""
    for first in range(0, MOST_BANDS, _BANDS_AT_ONCE):
        # A tuple stays in registers while the models stream past.
        held = (
            factors[first], factors[first + 1], factors[first + 2], factors[first + 3],
            factors[first + 4], factors[first + 5], factors[first + 6], factors[first + 7],
        )  # fmt: skip
        for model in range(len(sums)):
            total = sums[model]
            for band in range(_BANDS_AT_ONCE):
                total += held[band] * table[first + band, model]
            sums[model] = total


@subroutine
def tabulate_design(
    low_bands: LowBands,
    design: int,
    models: NoiseModels,
    inverse_expected: Floats,
    log_products: Floats,
) -> None:
    """Fill in one design's tables (band, model): 1 / m, and the running sum of K log(m)."""
    residual_df = low_bands.residual_df[design]
    mixing = low_bands.mixing[design]
    drift_power = low_bands.drift_power[design]
    blocks = models.blocks
    last = len(residual_df) - 1
    for block in range(len(blocks)):
        start = min(block * WIDTH, len(models.log_prior) - WIDTH)
        # Bands are taken in pairs, which halves the readings of the block. An odd one out is
        # paired with itself.
        for first in range(np.uint64(0), np.uint64(last + 1), np.uint64(2)):
            second = min(first + np.uint64(1), np.uint64(last))
            drift_size = lanes.load(blocks, (block, MOST_BANDS * WIDTH))
            first_mean = drift_size * drift_power[first]
            second_mean = drift_size * drift_power[second]
            for source in range(MOST_BANDS):
                level = lanes.load(blocks, (block, source * WIDTH))
                first_mean += level * mixing[first, source]
                second_mean += level * mixing[second, source]
            # m waits in the place of its inverse.
            lanes.store(inverse_expected, (first, start), first_mean)
            lanes.store(inverse_expected, (second, start), second_mean)
        log_product = lanes.full(0.0)
        for band in range(last + 1):
            logarithm, inverse = lanes.log_and_inverse(lanes.load(inverse_expected, (band, start)))
            log_product += logarithm * min(residual_df[band], _MAX_BAND_DF)
            lanes.store(inverse_expected, (band, start), inverse)
            lanes.store(log_products, (band, start), log_product)


@kernel("(f8[:, ::1], f8[:, ::1], f8[::1])")
def _find_last_bands(power: Floats, residual_df: Floats, last_bands: Floats) -> None:
    """Find each cell's last band before those that a filter has emptied.

    `power` is (band, cell). So is `residual_df`, or else it has the lanes that all cells share.
    """
    n_bands, n_cells = power.shape
    # The highest S / F from each band onwards.
    peak_levels = np.empty((n_bands, WIDTH))
    for start in range(0, n_cells, WIDTH):
        df_start = start if residual_df.shape[1] == n_cells else 0
        peak = lanes.full(0.0)
        for band in range(n_bands - 1, -1, -1):
            band_df = lanes.load_within(residual_df, (band, df_start))
            level = lanes.load_within(power, (band, start)) / band_df
            peak = lanes.where(band_df > 0.0, lanes.maximum(level, peak), peak)
            lanes.store(peak_levels, (band, 0), peak)

        power_before = lanes.full(0.0)
        df_before = lanes.full(0.0)
        last_band = lanes.full(n_bands - 1)
        for band in range(n_bands):
            peak = lanes.load(peak_levels, (band, 0))
            stays_low = peak * df_before < _EMPTIED_SHARE * power_before
            is_emptied = stays_low & (df_before >= _LEAST_DF_BEFORE_EMPTIED)
            last_band = lanes.where(is_emptied, lanes.minimum(last_band, band - 1), last_band)
            power_before += lanes.load_within(power, (band, start))
            df_before += lanes.load_within(residual_df, (band, df_start))
        lanes.store_within(last_bands, start, last_band)


@helper
def _rounded_df(exact_df: float) -> int:
    """Round the sum of K to N."""
    step = 2 if exact_df > _EVEN_ABOVE else 1
    return max(1, step * int(exact_df / step + _ROUNDING_OFFSET))


@subroutine
def find_merits(
    residual_df: Floats,
    last_band: int,
    log_products: Floats,
    log_prior: Floats,
    band_df: Floats,
    merits: Floats,
) -> int:
    """Fill in what is shared by the cells of a design whose bands end at `last_band`, and give N.

    That is `band_df` (MOST_BANDS,), the K scaled to sum to N, and the `merits` (model,).
    """
    exact_df = 0.0
    for band in range(MOST_BANDS):
        band_df[band] = min(residual_df[band], _MAX_BAND_DF) if band <= last_band else 0.0
        exact_df += band_df[band]
    total_df = _rounded_df(exact_df)
    for band in range(MOST_BANDS):
        band_df[band] *= total_df / exact_df
    for block_start in range(0, len(log_prior), WIDTH):
        start = min(block_start, len(log_prior) - WIDTH)
        log_merit = lanes.load(log_prior, start) * (2 / total_df)
        log_merit -= lanes.load(log_products, (last_band, start)) * (1 / exact_df)
        lanes.store(merits, start, lanes.exp(log_merit))
    return total_df


@helper
def least_ratio(total_df: int) -> float:
    """Give the share of the best model's merit / Q under which a weight changes nothing."""
    return float(2.0 ** (2 * _LEAST_LOG2_WEIGHT / total_df))


@subroutine
def _weigh_group(
    merits: Floats, total_df: int, precision: Floats, weights: Floats, group: range
) -> float:
    """Weigh a `group` of models against the best of them, and give that one's merit / Q.

    All the arrays are (model,). `precision` comes with Q, and is inverted in place. `weights` gets
    (merit / Q)^(N / 2) over its largest value.
    """
    models = range(np.uint64(group.start), np.uint64(group.stop))
    best_bits = np.int64(0)
    for model in models:
        precision[model] = 1 / precision[model]
        weights[model] = merits[model] * precision[model]
        # Positive numbers sort as their bits do, and integers have a fast maximum.
        best_bits = max(best_bits, np.float64(weights[model]).view(np.int64))
    best = np.int64(best_bits).view(np.float64)

    least = least_ratio(total_df)
    inverse_best = 1 / best
    for model in models:
        ratio = weights[model] * inverse_best
        if ratio < least:
            ratio = least
        # The power N / 2 is taken by repeated squaring, with one factor for each bit of N.
        weight = math.sqrt(ratio) if total_df & 1 else 1.0
        for bit in range(1, _TOTAL_DF_BITS):
            if (total_df >> bit) & 1:
                weight *= ratio
            ratio *= ratio
        weights[model] = weight
    return float(best)


@kernel((f8[:, ::1], i8[::1], LOW_BANDS, NOISE_MODELS, _WEIGHTS))
def _weigh_cells(
    power: Floats, last_bands: Integers, low_bands: LowBands, models: NoiseModels, found: Weights
) -> None:
    """Do the work of `model_weights`, on what `by_band` gives."""
    log_prior = models.log_prior
    n_models = len(log_prior)
    stationary = range(models.n_stationary)
    drifting = range(models.n_stationary, n_models)

    # A design's tables have rows of whole vector registers.
    row_length = len(models.blocks) * WIDTH
    inverse_expected = np.zeros((MOST_BANDS, row_length))
    log_products = np.empty((MOST_BANDS, row_length))
    # These depend on a cell's last band alone, and are found when a cell first needs them.
    merits = np.empty((MOST_BANDS, row_length))
    band_df = np.empty((MOST_BANDS, MOST_BANDS))
    total_dfs = np.empty(MOST_BANDS, np.int64)
    weighted_power = np.zeros(MOST_BANDS)

    n_designs, n_cells = found.total_df.shape
    for design in range(n_designs):
        tabulate_design(low_bands, design, models, inverse_expected, log_products)
        residual_df = low_bands.residual_df[design]
        for band in range(MOST_BANDS):
            total_dfs[band] = 0
        for cell in range(n_cells):
            place = design * n_cells + cell
            last = last_bands[place]
            if not total_dfs[last]:
                total_dfs[last] = find_merits(
                    residual_df, last, log_products, log_prior, band_df[last], merits[last]
                )
            total_df = total_dfs[last]
            found.total_df[design, cell] = total_df

            weights = found.weights[design, cell]
            precision = found.precision[design, cell]
            for band in range(len(power)):
                weighted_power[band] = power[band, place] * band_df[last, band]
            for model in range(n_models):
                precision[model] = 0.0
            _add_weighted_rows(weighted_power, inverse_expected, precision)

            # Each group is weighed against its own best, so that the stationary models keep their
            # digits however much better a drift fits. `drift_odds` puts the two on one scale.
            best = _weigh_group(merits[last], total_df, precision, weights, stationary)
            if models.n_stationary < n_models:
                best_drift = _weigh_group(merits[last], total_df, precision, weights, drifting)
                drift_odds = min((best_drift / best) ** (total_df / 2), 2.0**-_LEAST_LOG2_WEIGHT)
                for model in range(np.uint64(drifting.start), np.uint64(n_models)):
                    weights[model] *= drift_odds
