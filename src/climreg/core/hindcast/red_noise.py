"""AR(1) noise that is as red as a cell's, for the test of skill.

See "Hindcasts" in docs/methods.md, under The p-value.
"""

from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Floats, Integers, in_turn
from climreg.core.coverage import Batch
from climreg.core.least_squares import Factor, Solutions
from climreg.core.refit import Block
from climreg.core.serial import sandwich
from climreg.core.serial.noise import RED_LAG1, cosine_spectra
from climreg.core.serial.spectrum import Spectrum
from climreg.core.sweep import sweep


def red_noise(shocks: Floats, redness: Integers) -> Floats:
    """Turn standard normal `shocks` (row, series) into AR(1) noise of unit variance.

    `redness` (series or 1,) holds places in RED_LAG1, the grid of lag-1 correlations.
    """
    lag1 = RED_LAG1[redness]
    values: Floats = shocks * np.sqrt(1 - lag1**2)
    values[0] = shocks[0]
    for row in range(1, len(values)):
        values[row] += lag1 * values[row - 1]
    return values


def match_redness(block: Block) -> Integers:
    """Find the AR(1) noise that would fool a slow predictor as much as each cell's noise would.

    A cell's noise is what the block's design leaves of it. Gives places in RED_LAG1, as (cell,).
    """
    design = block.design
    coverage = block.coverage(block.present)
    redness = np.zeros(block.n_cells, np.int64)
    fit = Solutions.blank(design, block.n_cells)

    def match(batch: Batch, factor: Factor, gauge: _Gauge) -> None:
        series = batch.take(block.cells)
        fit.solve(design, factor, series, 0.0, batch.cells)  # this leaves the residuals in `series`
        inflation = gauge.test.inflation(gauge.test.spectrum.power(series), gauge.slow_shares)
        redness[batch.cells] = np.searchsorted(gauge.limits, np.nan_to_num(inflation.ravel()))

    cells = np.flatnonzero(coverage.count >= sandwich.MIN_VALUES)
    workspace = sandwich.workspace(design)
    sweep(design, coverage, cells, _gauge, match, workspace=workspace, schedule=in_turn)
    return redness


class _Gauge(NamedTuple):
    """What measures the redness of records of one length.

    Attributes
    ----------
    slow_shares : (1, 1, frequency)
        The share of the slow predictor's variance at each cosine frequency.
    limits : (redness - 1,)
        The inflations of its coefficient's variance that part each redness from the next.
    """

    test: sandwich.SerialTest
    slow_shares: Floats
    limits: Floats


def _gauge(factor: Factor) -> _Gauge:
    n_rows = int(factor.counts[0])
    slow_shares = _ar1_shares(1 - n_rows**-0.5, n_rows)
    spectra = cosine_spectra(RED_LAG1[:, None] ** np.arange(n_rows))
    inflations = np.maximum.accumulate(spectra @ slow_shares / spectra[:, 1:].mean(axis=1))
    return _Gauge(
        test=sandwich.SerialTest(Spectrum.plain(factor.unpadded_basis)),
        slow_shares=slow_shares[None, None],
        limits=(inflations[1:] + inflations[:-1]) / 2,
    )


def _ar1_shares(lag1: float, n_rows: int) -> Floats:
    """Give the share of an AR(1) series' variance about its mean at each cosine frequency."""
    power = 1 / (1 + lag1**2 - 2 * lag1 * np.cos(np.pi * np.arange(n_rows) / n_rows))
    power[0] = 0
    return np.asarray(power / power.sum())
