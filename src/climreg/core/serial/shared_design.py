"""Weighing the noise models in cells that share one design, many cells at a time.

The sums are those of `weighing.py`, whose symbols serve here too. Cells are sorted by their last
band, since those with the same one have the same N and merits. A model's merit is then folded into
its tables, so that a cell's sums give the *fit*, merit / Q, at once.
"""

from typing import NamedTuple

import numpy as np
from numba import b1, f8, i8

from climreg.core import lanes
from climreg.core.arrays import Booleans, Floats, Integers, aligned_empty
from climreg.core.compile import helper, kernel, named_tuple_type, subroutine
from climreg.core.lanes import WIDTH, Lanes
from climreg.core.serial import weighing
from climreg.core.serial.moments import LowVariances, Moments
from climreg.core.serial.weighing import MOST_BANDS, LowBands, NoiseModels

# The weights of this many models at a time stay in the first cache, for every contrast to read.
_MODELS_AT_ONCE = 48
# The places of the two moments.
_FIRST = 0
_SECOND = 1


class _Tables(NamedTuple):
    """What the cells with one last band share.

    Attributes
    ----------
    on_power : (model, MOST_BANDS)
        K / (m merit). Its sum with a cell's power is one over the fit.
    on_fit : (contrast, model, 2)
        u over the fit, and the square of that.
    """

    on_power: Floats
    on_fit: Floats


class _Space(NamedTuple):
    """Room for the cells that are weighed at once, which lie along the last axis.

    Attributes
    ----------
    power : (band, lane)
    fits : (model, lane)
    weighted : (model at once, 2, lane)
        w times the fit, and times its square.
    sums : (2, contrast, 2, lane)
        Those of w u and w u^2, over the stationary models and over those that drift.
    """

    power: Floats
    fits: Floats
    weighted: Floats
    sums: Floats


def contrast_moments(
    power: Floats, low_bands: LowBands, variances: LowVariances, drifts: Booleans
) -> Moments:
    """Average the precision of contrasts over the models, without keeping the models' weights.

    `power` is (1, cell, band). `drifts` (contrast,) tells whether the models that drift count.
    """
    low_power, last_bands = weighing.by_band(power, low_bands)
    n_bands, n_cells = low_power.shape
    n_contrasts, n_models = variances.inverses.shape
    order = np.argsort(last_bands.astype(np.uint8), kind="stable")
    edges = np.searchsorted(last_bands[order], np.arange(n_bands + 1))
    tables = _Tables(np.empty((n_models, MOST_BANDS)), np.empty((n_contrasts, n_models, 2)))
    space = _Space(
        power=aligned_empty(n_bands, WIDTH),
        fits=aligned_empty(n_models, WIDTH),
        weighted=aligned_empty(_MODELS_AT_ONCE, 2, WIDTH),
        sums=aligned_empty(2, n_contrasts, 2, WIDTH),
    )
    moments = Moments.blank(np.empty((1, n_cells)), n_contrasts)
    _weigh_cells(
        low_power,
        order,
        edges,
        low_bands,
        variances.models,
        variances.inverses,
        drifts,
        tables,
        space,
        moments,
    )
    return moments


@helper
def _half_power(base: Lanes, twice_exponent: int) -> Lanes:
    """Give base^(N / 2) by repeated squaring, from the highest bit of N down."""
    if twice_exponent == 1:
        return lanes.sqrt(base)
    bit = 2
    while 2 * bit <= twice_exponent:
        bit *= 2
    power = base
    while bit > 2:
        bit //= 2
        power *= power
        if twice_exponent & bit:
            power *= base
    if twice_exponent & 1:
        power *= lanes.sqrt(base)
    return power


@helper
def _find_fits(on_power: Floats, bands: range, group: range, space: _Space) -> Lanes:
    """Fill in the fits of a `group` of models, and give the best of them."""
    best = lanes.full(0.0)
    # Models are taken in pairs, which halves the readings of the power. An odd one out is paired
    # with itself.
    for first in range(group.start, group.stop, 2):
        second = min(first + 1, group.stop - 1)
        first_misfit = lanes.full(0.0)
        second_misfit = lanes.full(0.0)
        for band in range(np.uint64(bands.start), np.uint64(bands.stop)):
            power = lanes.load(space.power, (band, 0))
            first_misfit += power * on_power[np.uint64(first), band]
            second_misfit += power * on_power[np.uint64(second), band]
        # One division serves for both.
        inverse_product = 1.0 / (first_misfit * second_misfit)
        first_fit = inverse_product * second_misfit
        second_fit = inverse_product * first_misfit
        lanes.store(space.fits, (first, 0), first_fit)
        lanes.store(space.fits, (second, 0), second_fit)
        best = lanes.maximum(lanes.maximum(first_fit, second_fit), best)
    return best


@helper
def _add_moments(weighted: Floats, on_fit: Floats, sums: Floats) -> None:
    """Add some models' w u and w u^2 to one contrast's `sums` (2, lane)."""
    first = lanes.load(sums, (_FIRST, 0))
    second = lanes.load(sums, (_SECOND, 0))
    for model in range(len(on_fit)):
        first += lanes.load(weighted, (model, _FIRST, 0)) * on_fit[model, _FIRST]
        second += lanes.load(weighted, (model, _SECOND, 0)) * on_fit[model, _SECOND]
    lanes.store(sums, (_FIRST, 0), first)
    lanes.store(sums, (_SECOND, 0), second)


@subroutine
def _weigh_group(
    tables: _Tables, bands: range, group: range, total_df: int, drifts: Booleans, space: _Space
) -> tuple[Lanes, Lanes]:
    """Weigh a `group` of models against the best of them, and fill in its `space.sums`.

    Gives that one's fit, and the sum of the weights.
    """
    is_drifting = group.start > 0
    sums = space.sums[int(is_drifting)]
    for contrast in range(len(drifts)):
        lanes.store(sums, (contrast, _FIRST, 0), 0.0)
        lanes.store(sums, (contrast, _SECOND, 0), 0.0)

    best = _find_fits(tables.on_power, bands, group, space)
    inverse_best = 1.0 / best
    least_ratio = weighing.least_ratio(total_df)
    total = lanes.full(0.0)
    for start in range(group.start, group.stop, _MODELS_AT_ONCE):
        stop = min(start + _MODELS_AT_ONCE, group.stop)
        for model in range(start, stop):
            fit = lanes.load(space.fits, (model, 0))
            weight = _half_power(lanes.maximum(least_ratio, fit * inverse_best), total_df)
            total += weight
            lanes.store(space.weighted, (model - start, _FIRST, 0), weight * fit)
            lanes.store(space.weighted, (model - start, _SECOND, 0), weight * fit * fit)
        for contrast in range(len(drifts)):
            if drifts[contrast] or not is_drifting:
                _add_moments(space.weighted, tables.on_fit[contrast, start:stop], sums[contrast])
    return best, total


@helper
def _weigh_lanes(
    tables: _Tables, bands: range, n_stationary: int, total_df: int, drifts: Booleans, space: _Space
) -> None:
    """Turn `space.power` into the moments, which take the place of the stationary models' sums."""
    stationary = range(n_stationary)
    drifting = range(n_stationary, len(tables.on_power))
    best, total = _weigh_group(tables, bands, stationary, total_df, drifts, space)
    drift_odds = lanes.full(0.0)
    drift_total = lanes.full(0.0)
    if drifting.start < drifting.stop:
        best_drift, drift_total = _weigh_group(tables, bands, drifting, total_df, drifts, space)
        most_ratio = 1 / weighing.least_ratio(total_df)
        drift_odds = _half_power(lanes.minimum(most_ratio, best_drift / best), total_df)
    scale = 1.0 / total
    scale_with_drift = 1.0 / (total + drift_odds * drift_total)
    for contrast in range(len(drifts)):
        for moment in range(2):
            value = lanes.load(space.sums, (0, contrast, moment, 0))
            if drifts[contrast]:
                value += drift_odds * lanes.load(space.sums, (1, contrast, moment, 0))
                value *= scale_with_drift
            else:
                value *= scale
            lanes.store(space.sums, (0, contrast, moment, 0), value)


@helper
def _fill_tables(
    band_df: Floats,
    merits: Floats,
    inverse_expected: Floats,
    inverse_variances: Floats,
    tables: _Tables,
) -> None:
    """Fold the `merits` (model,) into 1 / m (band, model) and 1 / c'Vc (contrast, model)."""
    for model in range(len(merits)):
        inverse_merit = 1 / merits[model]
        for band in range(MOST_BANDS):
            tables.on_power[model, band] = (
                band_df[band] * inverse_expected[band, model] * inverse_merit
            )
        for contrast in range(len(inverse_variances)):
            on_fit = inverse_variances[contrast, model] * inverse_merit
            tables.on_fit[contrast, model, _FIRST] = on_fit
            tables.on_fit[contrast, model, _SECOND] = on_fit * on_fit


_TABLES = named_tuple_type(_Tables, on_power=f8[:, ::1], on_fit=f8[:, :, ::1])
_SPACE = named_tuple_type(
    _Space, power=f8[:, ::1], fits=f8[:, ::1], weighted=f8[:, :, ::1], sums=f8[:, :, :, ::1]
)
_MOMENTS = named_tuple_type(Moments, first=f8[:, :, ::1], second=f8[:, :, ::1], total_df=f8[:, ::1])
_CELLS = (f8[:, ::1], i8[::1], i8[::1])
_DESIGN = (weighing.LOW_BANDS, weighing.NOISE_MODELS, f8[:, ::1], b1[::1])


@kernel((*_CELLS, *_DESIGN, _TABLES, _SPACE, _MOMENTS))
def _weigh_cells(
    power: Floats,
    order: Integers,
    edges: Integers,
    low_bands: LowBands,
    models: NoiseModels,
    inverse_variances: Floats,
    drifts: Booleans,
    tables: _Tables,
    space: _Space,
    moments: Moments,
) -> None:
    """Fill in the `moments`, from `power` (band, cell).

    `order` sorts the cells by their last band, and `edges` (band + 1,) part its runs.
    """
    # A literal zero would have numba compile the subroutine a second time.
    design = len(low_bands.mixing) - 1
    n_models = len(models.log_prior)
    inverse_expected = np.zeros((MOST_BANDS, n_models))
    log_products = np.empty((MOST_BANDS, n_models))
    band_df = np.empty(MOST_BANDS)
    merits = np.empty(n_models)
    weighing.tabulate_design(low_bands, design, models, inverse_expected, log_products)
    residual_df = low_bands.residual_df[design]
    # An intercept fills the first band.
    first_band = int(residual_df[0] == 0)

    for last_band in range(len(power)):
        stop = edges[last_band + 1]
        if edges[last_band] == stop:
            continue
        total_df = weighing.find_merits(
            residual_df, last_band, log_products, models.log_prior, band_df, merits
        )
        _fill_tables(band_df, merits, inverse_expected, inverse_variances, tables)
        bands = range(first_band, last_band + 1)
        for start in range(edges[last_band], stop, WIDTH):
            for lane in range(WIDTH):
                # The last cell is repeated to fill the lanes.
                cell = np.uint64(order[np.uint64(min(start + lane, stop - 1))])
                for band in range(last_band + 1):
                    space.power[band, lane] = power[band, cell]
            _weigh_lanes(tables, bands, models.n_stationary, total_df, drifts, space)
            for lane in range(min(WIDTH, stop - start)):
                cell = np.uint64(order[np.uint64(start + lane)])
                moments.total_df[0, cell] = total_df
                for contrast in range(len(drifts)):
                    moments.first[0, cell, contrast] = space.sums[0, contrast, _FIRST, lane]
                    moments.second[0, cell, contrast] = space.sums[0, contrast, _SECOND, lane]
