"""Weighing the noise models in each cell: the serial test's inner loop.

The symbols are those under "For each cell" in "The serial test" of docs/methods.md:

    K, S    a low band's capped degrees of freedom, and the residuals' power in it
    m       the power that a model expects in that band
    N       the total df: the sum of K, made a whole number
    Q       a model's misfit: the sum of K S / m. Its inverse is called the precision
    w       a model's weight, in proportion to (merit / Q)^(N / 2)

A model's merit is the part of its weight that the cells of a design share: its prior times the
product of m^(-K / 2), all to the power 2 / N.

N is a whole number, so a cell's weights take products alone. A design's tables take logarithms and
exponentials. numba's own go one value at a time, so both are written here as series that the
compiler can run on whole vectors. They are good to the last digit or two.

The loops here run along the models. Where cells share one design, those of `shared_design.py` run
across the cells, which is faster.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import b1, f8, i8

from climreg.core import lanes
from climreg.core.arrays import Booleans, Floats, Integers
from climreg.core.compile import helper, kernel, named_tuple_type, subroutine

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
LEAST_LOG2_WEIGHT = -150.0

_BANDS_AT_ONCE = 8
_DOUBLES_IN_REGISTER = 4

# The coefficients of two series, highest power first: of 2 artanh(x) / (x ln 2) in x^2, and of 2^x.
_LOG2_SERIES = tuple(2 / math.log(2) / (2 * k + 1) for k in range(10, -1, -1))
_EXP2_SERIES = tuple(math.log(2) ** k / math.factorial(k) for k in range(12, -1, -1))
_ROOT_HALF_BITS = int(np.float64(0.5**0.5).view(np.int64))
_MANTISSA_BITS = 52
_EXPONENT_BIAS = 1023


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
    """

    spectra: Floats
    band_means: Floats
    drift_size: Floats
    log_prior: Floats
    n_stationary: int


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
        w, which sums to one.
    precision : (design, cell, model)
        1 / Q, for residuals whose sum of squares is one.
    total_df : (design, cell)
        N.
    """

    weights: Floats
    precision: Floats
    total_df: Floats


class Moments(NamedTuple):
    """The weighted moments, over the models, of each contrast's precision u = 1 / (Q c'Vc).

    Attributes
    ----------
    first, second : (design, cell, contrast)
        u1 and u2.
    total_df : (design, cell)
        N.
    """

    first: Floats
    second: Floats
    total_df: Floats


class _Outputs(NamedTuple):
    """What the kernel fills in. It skips the arrays whose last axis is empty."""

    total_df: Floats
    first_moment: Floats
    second_moment: Floats
    weights: Floats
    precision: Floats

    @classmethod
    def blank(cls, cells: tuple[int, ...], *, n_contrasts: int, n_models: int) -> "_Outputs":
        """Allocate the arrays for cells of the shape (design, cell)."""
        return cls(
            total_df=np.empty(cells),
            first_moment=np.empty((*cells, n_contrasts)),
            second_moment=np.empty((*cells, n_contrasts)),
            weights=np.empty((*cells, n_models)),
            precision=np.empty((*cells, n_models)),
        )


# The same tuples as numba types, for the kernels' signatures.
NOISE_MODELS = named_tuple_type(
    NoiseModels,
    spectra=f8[:, ::1],
    band_means=f8[:, ::1],
    drift_size=f8[::1],
    log_prior=f8[::1],
    n_stationary=i8,
)
LOW_BANDS = named_tuple_type(
    LowBands, residual_df=f8[:, ::1], mixing=f8[:, :, ::1], drift_power=f8[:, ::1]
)
_OUTPUTS = named_tuple_type(
    _Outputs,
    total_df=f8[:, ::1],
    first_moment=f8[:, :, ::1],
    second_moment=f8[:, :, ::1],
    weights=f8[:, :, ::1],
    precision=f8[:, :, ::1],
)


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
    residual_df = residual_df.repeat(lanes.WIDTH if n_designs == 1 else n_cells, axis=1)
    last_bands = np.empty(n_designs * n_cells)
    _find_last_bands(low_power, residual_df, last_bands)
    return low_power, last_bands.astype(np.int64)


def model_weights(power: Floats, low_bands: LowBands, models: NoiseModels) -> Weights:
    """Weigh the models by how well they fit each cell's residual `power` (design, cell, band)."""
    outputs = _Outputs.blank(power.shape[:2], n_contrasts=0, n_models=len(models.log_prior))
    no_contrasts = np.empty((0, 0, 0)), np.empty(0, np.bool_)
    _weigh_cells(*by_band(power, low_bands), low_bands, models, *no_contrasts, outputs)
    weights = outputs.weights
    weights /= weights.sum(axis=-1, keepdims=True)
    return Weights(weights, outputs.precision, outputs.total_df)


def contrast_moments(
    power: Floats,
    low_bands: LowBands,
    models: NoiseModels,
    inverse_variances: Floats,
    drifts: Booleans,
) -> Moments:
    """Average the precision of contrasts over the models, without keeping the models' weights.

    Parameters
    ----------
    power : (design, cell, band)
        Each band's share of the residuals' sum of squares.
    low_bands, models
        The designs, and the models of the noise.
    inverse_variances : (design, contrast, model)
        1 / c'Vc.
    drifts : (contrast,)
        Whether the models that drift count for this contrast.
    """
    outputs = _Outputs.blank(power.shape[:2], n_contrasts=len(drifts), n_models=0)
    _weigh_cells(*by_band(power, low_bands), low_bands, models, inverse_variances, drifts, outputs)
    return Moments(outputs.first_moment, outputs.second_moment, outputs.total_df)


@helper
def _log2_and_inverse(value: float) -> tuple[float, float]:
    """Give log2(value) and 1 / value, for the price of one division."""
    # The mantissa is taken between sqrt(1/2) and sqrt(2), where the series converges fastest.
    bits = np.float64(value).view(np.int64)
    exponent = (bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    mantissa = np.int64(bits - (exponent << _MANTISSA_BITS)).view(np.float64)
    reciprocal = 1 / ((mantissa + 1) * value)
    # The logarithm of the mantissa is twice the artanh of (mantissa - 1) / (mantissa + 1).
    ratio = (mantissa - 1) * value * reciprocal
    series = 0.0
    for coefficient in _LOG2_SERIES:
        series = series * (ratio * ratio) + coefficient
    return exponent + ratio * series, (mantissa + 1) * reciprocal


@helper
def _exp2(value: float) -> float:
    """Give 2^value: a series for the fraction, times a power of two that is built from its bits."""
    exponent = np.floor(value + 0.5)
    series = 0.0
    for coefficient in _EXP2_SERIES:
        series = series * (value - exponent) + coefficient
    bits = np.int64((np.int32(exponent) + _EXPONENT_BIAS) << _MANTISSA_BITS)
    return float(series * bits.view(np.float64))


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
    """Fill in one design's tables (band, model): 1 / m, and the running sum of K log2(m)."""
    drift_size = models.drift_size
    n_models = len(drift_size)
    for band in range(low_bands.residual_df.shape[1]):
        # m is summed in the row that then takes its inverse.
        row = inverse_expected[band, :n_models]
        drift_power = low_bands.drift_power[design, band]
        for model in range(n_models):
            row[model] = drift_power * drift_size[model]
        _add_weighted_rows(low_bands.mixing[design, band], models.band_means, row)
        band_df = min(low_bands.residual_df[design, band], _MAX_BAND_DF)
        for model in range(n_models):
            logarithm, row[model] = _log2_and_inverse(row[model])
            log_products[band, model] = band_df * logarithm
        if band > 0:
            earlier = np.uint64(band - 1)
            for model in range(n_models):
                log_products[band, model] += log_products[earlier, model]


@kernel("(f8[:, ::1], f8[:, ::1], f8[::1])")
def _find_last_bands(power: Floats, residual_df: Floats, last_bands: Floats) -> None:
    """Find each cell's last band before those that a filter has emptied.

    `power` is (band, cell). So is `residual_df`, or else it has the lanes that all cells share.
    """
    n_bands, n_cells = power.shape
    # The highest S / F from each band onwards.
    peak_levels = np.empty((n_bands, lanes.WIDTH))
    for start in range(0, n_cells, lanes.WIDTH):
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
    on_prior = 2 / math.log(2) / total_df
    on_product = 1 / exact_df
    for model in range(len(log_prior)):
        log2_merit = log_prior[model] * on_prior - log_products[last_band, model] * on_product
        merits[model] = _exp2(log2_merit)
    return total_df


@helper
def least_ratio(total_df: int) -> float:
    """Give the share of the best model's merit / Q under which a weight changes nothing."""
    return _exp2(2 * LEAST_LOG2_WEIGHT / total_df)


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


@helper
def _moment_sums(
    weights: Floats, precision: Floats, inverse_variance: Floats, group: range
) -> tuple[float, float, float]:
    """Sum w, w u and w u^2 over a `group` of models, for one contrast. The arrays are (model,)."""
    total = first = second = 0.0
    for model in range(np.uint64(group.start), np.uint64(group.stop)):
        contrast_precision = precision[model] * inverse_variance[model]
        total += weights[model]
        first += weights[model] * contrast_precision
        second += weights[model] * contrast_precision * contrast_precision
    return total, first, second


@kernel((f8[:, ::1], i8[::1], LOW_BANDS, NOISE_MODELS, f8[:, :, ::1], b1[::1], _OUTPUTS))
def _weigh_cells(
    power: Floats,
    last_bands: Integers,
    low_bands: LowBands,
    models: NoiseModels,
    inverse_variances: Floats,
    drifts: Booleans,
    outputs: _Outputs,
) -> None:
    """Weigh the models in every cell. `by_band` and `contrast_moments` describe the arguments.

    The weights in `outputs` are in proportion to w, and have yet to be scaled to sum to one.
    """
    log_prior = models.log_prior
    n_models = len(log_prior)
    stationary = range(models.n_stationary)
    drifting = range(models.n_stationary, n_models)

    # A design's tables have rows of whole vector registers, so that no load straddles two cache
    # lines.
    row_length = -(-n_models // _DOUBLES_IN_REGISTER) * _DOUBLES_IN_REGISTER
    inverse_expected = np.zeros((MOST_BANDS, row_length))
    log_products = np.empty((MOST_BANDS, row_length))
    # These depend on a cell's last band alone, and are found when a cell first needs them.
    merits = np.empty((MOST_BANDS, row_length))
    band_df = np.empty((MOST_BANDS, MOST_BANDS))
    total_dfs = np.empty(MOST_BANDS, np.int64)

    weighted_power = np.zeros(MOST_BANDS)
    weights = np.empty(n_models)
    precision = np.empty(n_models)

    n_designs, n_cells = outputs.total_df.shape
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
            outputs.total_df[design, cell] = total_df

            for band in range(len(power)):
                weighted_power[band] = power[band, place] * band_df[last, band]
            for model in range(n_models):
                precision[model] = 0.0
            _add_weighted_rows(weighted_power, inverse_expected, precision)

            # Each group is weighed against its own best, so that the stationary models keep their
            # digits however much better a drift fits. `drift_odds` puts the two on one scale.
            best = _weigh_group(merits[last], total_df, precision, weights, stationary)
            drift_odds = 0.0
            if models.n_stationary < n_models:
                best_drift = _weigh_group(merits[last], total_df, precision, weights, drifting)
                drift_odds = min((best_drift / best) ** (total_df / 2), 2.0**-LEAST_LOG2_WEIGHT)

            for contrast in range(len(drifts)):
                inverse_variance = inverse_variances[design, contrast]
                total, first, second = _moment_sums(
                    weights, precision, inverse_variance, stationary
                )
                if drifts[contrast]:
                    drift_total, drift_first, drift_second = _moment_sums(
                        weights, precision, inverse_variance, drifting
                    )
                    total += drift_odds * drift_total
                    first += drift_odds * drift_first
                    second += drift_odds * drift_second
                outputs.first_moment[design, cell, contrast] = first / total
                outputs.second_moment[design, cell, contrast] = second / total

            for model in range(outputs.weights.shape[2]):
                odds = 1.0 if model < models.n_stationary else drift_odds
                outputs.weights[design, cell, model] = weights[model] * odds
                outputs.precision[design, cell, model] = precision[model]
