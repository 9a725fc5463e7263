"""Least squares on short records that share a design, many cells at a time.

Loops along a few dozen rows spend most of their time starting and ending. So these run across the
cells, which go from the field to their solutions, and to their residuals' `Power`, while they are
in the first cache. The steps are those of `Solutions.solve` and `Spectrum.power`.
"""

import functools
from typing import NamedTuple

import numba
import numpy as np
from numba import b1, f8, i8, u1

from climreg.core import lanes
from climreg.core.arrays import AnyArray, Bytes, Floats, Integers, aligned_empty, as_slice
from climreg.core.cells import Cells
from climreg.core.compile import helper, kernel, named_tuple_type, prefetch, subroutine
from climreg.core.design import Design
from climreg.core.lanes import WIDTH, Lanes
from climreg.core.least_squares import Factor, Solutions
from climreg.core.serial import bands
from climreg.core.serial.cosines import cosine_transform
from climreg.core.serial.spectrum import Power, Spectrum

# A second pass follows where the first leaves less than this share of a series' sum of squares.
_REPEAT_BELOW = 1e-8
# The field is fetched this many cells ahead.
_CELLS_AHEAD = 4 * WIDTH
# The places of the three sums of squares, after the coefficients.
_N_SUMS = 3


class _Model(NamedTuple):
    """One design, with the attributes of its `Factor` and `Design`, and the `precision` of y."""

    basis: Floats
    estimator: Floats
    rounding: Floats
    root_weights: Floats
    precision: float
    n_cycle: int
    has_intercept: bool


class _Bands(NamedTuple):
    """How to measure residuals. Without `edges` they are not measured.

    Attributes
    ----------
    cosines : (frequency, row)
        The cosine transform, on the first half of the rows.
    edges : (band + 1,)
    seasons : (row,)
        Each row's month, or nothing.
    """

    cosines: Floats
    edges: Integers
    seasons: Bytes


class _Space(NamedTuple):
    """Room for the cells that are fitted at once, which lie along the last axis.

    Attributes
    ----------
    series : (row, lane)
    folded : (2, row, lane)
        The sums, and the differences, of rows that lie opposite each other.
    loadings : (2, column, lane)
        Those of the latest pass, and of all passes.
    solved : (column + 3, lane)
        The coefficients, and then the sums of squares of `Solutions.sums`.
    """

    series: Floats
    folded: Floats
    loadings: Floats
    solved: Floats


def is_short(design: Design, factor: Factor) -> bool:
    """Tell whether a batch has one design, and so few rows that it has no high bands."""
    n_rows = int(factor.counts[0])
    is_shared = len(factor.basis) == 1 and not design.ranked
    return is_shared and bands.n_low(n_rows) == n_rows


def solve(
    y: Cells,
    cells: Integers,
    design: Design,
    factor: Factor,
    *,
    precision: float,
    solutions: Solutions,
    spectrum: Spectrum | None,
) -> Power:
    """Fit some `cells` of y, and record their `solutions`.

    Gives their residuals' power in the bands of `spectrum`. Without one, it means nothing.
    """
    n_rows = int(factor.counts[0])
    n_columns = len(design.columns)
    model = _Model(
        basis=factor.basis[0],
        estimator=factor.estimator[0],
        rounding=factor.rounding[0],
        root_weights=factor.root_weights[0],
        precision=precision,
        n_cycle=design.n_cycle,
        has_intercept=bool(design.intercept),
    )
    how = _Bands(_half_cosines(n_rows), np.empty(0, np.int64), np.empty(0, np.uint8))
    if spectrum is not None:
        how = how._replace(edges=spectrum.edges)
        if spectrum.seasons is not None:
            how = how._replace(seasons=spectrum.seasons[0])
    space = _Space(
        series=aligned_empty(n_rows, WIDTH),
        folded=aligned_empty(2, how.cosines.shape[1], WIDTH),
        loadings=aligned_empty(2, n_columns, WIDTH),
        solved=aligned_empty(n_columns + _N_SUMS, WIDTH),
    )
    power = Power(
        bands=np.empty((len(how.edges[1:]), len(cells))),
        seasons=np.zeros((bands.N_SEASONS if len(how.seasons) else 0, len(cells))),
        lag1=np.empty(len(cells)),
    )
    row_offsets = y.row_offsets[factor.batch.rows[0, :n_rows]]
    _solve(
        y.flat,
        row_offsets,
        y.cell_offsets,
        cells,
        model,
        how,
        space,
        solutions.coef,
        solutions.sums,
        power,
    )

    # What depends on the design alone is the same in every cell.
    places = as_slice(cells)
    term_rows = model.estimator[design.n_cycle :]
    solutions.unit_stderr[:, places] = np.linalg.norm(term_rows, axis=1, keepdims=True)
    solutions.rank[places] = factor.kept.sum()
    solutions.base_rank[places] = factor.kept[0, : design.n_base].sum()
    assert power.seasons is not None
    return Power(power.bands.T, power.seasons.T if len(how.seasons) else None, power.lag1)


@functools.cache
def _half_cosines(n_rows: int) -> Floats:
    """Give the cosine transform (frequency, row) of rows that are folded about their middle."""
    n_folded = (n_rows + 1) // 2
    cosines = cosine_transform(np.eye(n_rows)[:n_folded]).T.copy()
    if n_rows % 2:
        # The middle row is added to itself.
        cosines[:, -1] /= 2
    return cosines


@helper
def _project_out(basis: Floats, wanted: lanes.Mask, space: _Space) -> Lanes:
    """Remove the span of the basis from the `wanted` series, and give their sums of squares."""
    series, _, loadings, _ = space
    for column in range(len(basis)):
        loading = lanes.full(0.0)
        for row in range(len(series)):
            loading += lanes.load(series, (row, 0)) * basis[column, row]
        loading = lanes.where(wanted, loading, 0.0)
        lanes.store(loadings, (0, column, 0), loading)
        lanes.store(loadings, (1, column, 0), loading + lanes.load(loadings, (1, column, 0)))
    sum_of_squares = lanes.full(0.0)
    for column in range(len(basis)):
        loading = lanes.load(loadings, (0, column, 0))
        sum_of_squares = lanes.full(0.0)
        for row in range(len(series)):
            value = lanes.load(series, (row, 0)) - loading * basis[column, row]
            lanes.store(series, (row, 0), value)
            sum_of_squares += value * value
    return sum_of_squares


@subroutine
def _fit_lanes(model: _Model, space: _Space) -> Lanes:
    """Turn `space.series` into residuals, fill in `space.solved`, and give the unrounded RSS."""
    series, _, loadings, solved = space
    n_columns = len(model.basis)
    origin = lanes.load(series, (0, 0)) if model.has_intercept else lanes.full(0.0)
    unshifted_square = lanes.full(0.0)
    variation = lanes.full(0.0)
    for row in range(len(series)):
        value = lanes.load(series, (row, 0))
        weighted = value * model.root_weights[row]
        shifted = (value - origin) * model.root_weights[row]
        lanes.store(series, (row, 0), shifted)
        unshifted_square += weighted * weighted
        variation += shifted * shifted

    for column in range(n_columns):
        lanes.store(loadings, (1, column, 0), 0.0)
    rss = variation
    wanted = lanes.full(0.0) == 0.0
    for _pass in range(2):
        if lanes.any_of(wanted):
            rss = _project_out(model.basis, wanted, space)
        wanted = rss < _REPEAT_BELOW * variation

    # The fit is exact if rounding in y and in X b explains the residuals.
    tolerance = model.precision * lanes.sqrt(unshifted_square)
    explained = lanes.full(0.0)
    for column in range(n_columns):
        # The intercept, which follows the cycle, takes back the shift.
        estimate = origin if column == model.n_cycle else lanes.full(0.0)
        for vector in range(n_columns):
            estimate += model.estimator[column, vector] * lanes.load(loadings, (1, vector, 0))
        lanes.store(solved, (column, 0), estimate)
        tolerance += lanes.absolute(estimate) * model.rounding[column]
        if column >= model.n_cycle + model.has_intercept:
            loading = lanes.load(loadings, (1, column, 0))
            explained += loading * loading
    is_exact = (lanes.sqrt(rss) <= tolerance) & (tolerance < np.inf)
    if lanes.any_of(is_exact):
        explained = lanes.where(is_exact & (lanes.sqrt(explained) <= tolerance), 0.0, explained)
    lanes.store(solved, (n_columns, 0), lanes.where(is_exact, 0.0, rss))
    lanes.store(solved, (n_columns + 1, 0), explained)
    lanes.store(solved, (n_columns + 2, 0), variation)
    return rss


@subroutine
def _measure_lanes(how: _Bands, space: _Space, rss: Lanes, power: Power, start: int) -> None:
    """Measure the residuals in `space.series`, for the cells of `power` from `start` on.

    Its arrays have the cells along their last axis.
    """
    series, folded, _, _ = space
    last = len(series) - 1
    inverse_rss = 1.0 / rss
    products = lanes.full(0.0)
    for row in range(last):
        products += lanes.load(series, (row, 0)) * lanes.load(series, (row + 1, 0))
    lanes.store_within(power.lag1, start, products * inverse_rss)

    for row in range(min(len(how.seasons), len(series))):
        value = lanes.load(series, (row, 0))
        share = lanes.load_within(power.seasons, (how.seasons[row], start))
        share += value * value * inverse_rss
        lanes.store_within(power.seasons, (how.seasons[row], start), share)

    # Each cosine is even or odd about the middle of the record, which halves the products.
    n_folded = folded.shape[1]
    for row in range(n_folded):
        front = lanes.load(series, (row, 0))
        back = lanes.load(series, (last - row, 0))
        lanes.store(folded, (0, row, 0), front + back)
        lanes.store(folded, (1, row, 0), front - back)
    # The series has served, and takes the power at each frequency. Two frequencies of one parity
    # are taken at a time, which halves the readings. An odd one out is paired with itself.
    for parity in range(2):
        for first in range(parity, last + 1, 4):
            second = first + 2 if first + 2 <= last else first
            first_cosine = lanes.full(0.0)
            second_cosine = lanes.full(0.0)
            for row in range(n_folded):
                value = lanes.load(folded, (parity, row, 0))
                first_cosine += value * how.cosines[np.uint64(first), row]
                second_cosine += value * how.cosines[np.uint64(second), row]
            lanes.store(series, (first, 0), first_cosine * first_cosine)
            lanes.store(series, (second, 0), second_cosine * second_cosine)
    for band in range(len(how.edges) - 1):
        band_power = lanes.full(0.0)
        for frequency in range(how.edges[band], how.edges[band + 1]):
            band_power += lanes.load(series, (frequency, 0))
        lanes.store_within(power.bands, (band, start), band_power * inverse_rss)


@subroutine
def _record(solved: Floats, cells: Integers, coef: Floats, sums: Floats) -> None:
    """Put what was `solved` (statistic, lane) at its `cells` (lane,)."""
    for lane in range(len(cells)):
        cell = np.uint64(cells[lane])
        for column in range(len(coef)):
            coef[column, cell] = solved[column, lane]
        for place in range(_N_SUMS):
            sums[place, cell] = solved[np.uint64(len(coef) + place), lane]


_MODEL = named_tuple_type(
    _Model,
    basis=f8[:, ::1],
    estimator=f8[:, ::1],
    rounding=f8[::1],
    root_weights=f8[::1],
    precision=f8,
    n_cycle=i8,
    has_intercept=b1,
)
_BANDS = named_tuple_type(_Bands, cosines=f8[:, ::1], edges=i8[::1], seasons=u1[::1])
_SPACE = named_tuple_type(
    _Space, series=f8[:, ::1], folded=f8[:, :, ::1], loadings=f8[:, :, ::1], solved=f8[:, ::1]
)
_POWER = named_tuple_type(Power, bands=f8[:, ::1], seasons=f8[:, ::1], lag1=f8[::1])
_AFTER_FLAT = (i8[::1], i8[::1], i8[::1], _MODEL, _BANDS, _SPACE, f8[:, ::1], f8[:, ::1], _POWER)


@kernel(
    *((numba.types.Array(kind, 1, "C", readonly=True), *_AFTER_FLAT) for kind in (numba.f4, f8))
)
def _solve(
    flat: AnyArray,
    row_offsets: Integers,
    cell_offsets: Integers,
    cells: Integers,
    model: _Model,
    how: _Bands,
    space: _Space,
    coef: Floats,
    sums: Floats,
    power: Power,
) -> None:
    """Do the work of `solve`, on a field that is addressed as in `Cells`."""
    series = space.series
    offsets = np.empty(WIDTH, np.int64)
    last = len(cells) - 1
    for start in range(0, len(cells), WIDTH):
        cells_adjoin = True
        for lane in range(WIDTH):
            # The last cell is repeated to fill the lanes.
            offsets[lane] = cell_offsets[cells[min(start + lane, last)]]
            cells_adjoin &= offsets[lane] == offsets[0] + lane
        ahead = cell_offsets[cells[min(start + _CELLS_AHEAD, last)]]
        for row in range(len(row_offsets)):
            row_offset = row_offsets[row]
            prefetch(flat, row_offset + ahead)
            if cells_adjoin:
                lanes.store(series, (row, 0), lanes.load(flat, row_offset + offsets[0]))
            else:
                for lane in range(WIDTH):
                    series[row, lane] = flat[np.uint64(row_offset + offsets[lane])]
        rss = _fit_lanes(model, space)
        _record(space.solved, cells[start : start + WIDTH], coef, sums)
        if len(how.edges):
            _measure_lanes(how, space, rss, power, start)
