"""The p-value of skill: the whole hindcast, repeated on noise that is as red as y.

The law of a cross-validated r depends on the method and the predictors, so no formula gives it.
It depends on a cell only through a few traits, and cells that are alike in those share one
simulation. docs/methods.md has the details.
"""

from dataclasses import replace

import numpy as np
import scipy.fft

from climreg.core import serial
from climreg.core.arrays import Floats, Integers, Spread, in_turn, spans
from climreg.core.coverage import Batch
from climreg.core.hindcast.folds import Fold
from climreg.core.hindcast.plan import Plan, climatology, with_trend
from climreg.core.hindcast.scores import correlation, mean
from climreg.core.least_squares import Design, Factor, Solutions
from climreg.core.noise import N_MODELS, RED_LAG1, RED_MODELS, noise_spectra
from climreg.core.refit import Block, block_size, predicted_at
from climreg.core.select.settings import Progress
from climreg.core.sweep import sweep

N_TRAITS = 4
# Each class of record length is this much shorter than the last.
_SHORTER = 0.9
# The redness of predictor fields matters less than y's, and is rounded up to this many levels.
_FIELD_STEP = 4
# A cell that a fifth of these first replicates match has no skill, and needs no more.
_FIRST_ROUND = 99


def statistics(observed: Floats, linear: Floats, design: Design, plan: Plan) -> Floats:
    """Give what is tested, as (statistic, cell): r and, under a trend, the detrended r."""
    bases = [climatology(design), *[with_trend(design)] * plan.has_trend]
    return np.array([correlation(observed, linear, base) for base in bases])


def traits(block: Block, plan: Plan) -> Integers:
    """Give (trait, cell): the class of length, and the levels of x's redness, y's, and y's size."""
    found, design = np.zeros((N_TRAITS, block.n_cells), np.int64), block.design
    found[0] = np.ceil(np.log(block.present.mean(axis=0)) / np.log(_SHORTER))
    if plan.serial:
        base = with_trend(design) if plan.has_trend else climatology(design)
        for field in design.fields.values():
            values = np.where(block.present, field.gather(slice(None)).T, 0)
            level = _redness(Block(np.ascontiguousarray(values), block.present, base))
            found[1] = np.maximum(found[1], -(-level // _FIELD_STEP) * _FIELD_STEP)
        found[2] = _redness(block.against(base))
    if plan.settings and plan.settings.depends_on_units:
        known = np.broadcast_to(block.present, block.values.shape)
        variance = mean((block.values - mean(block.values, known)) ** 2, known)
        found[3] = np.nan_to_num(np.round(np.log2(variance)), neginf=0)
    return found


def pvalues(
    observed: Floats,
    cell_traits: Integers,
    design: Design,
    plan: Plan,
    spread: Spread,
    progress: Progress,
) -> Floats:
    """Give the share of replicates that reach each `observed` (statistic, cell)."""
    found, tested = np.full(observed.shape, np.nan), ~np.isnan(observed).all(axis=0)
    for shape in np.unique(cell_traits[:2, tested], axis=1).T:
        cells = np.flatnonzero(tested & (shape == cell_traits[:2].T).all(axis=1))
        simulation = _Simulation(design, plan, shape[0], shape[1], spread, progress)
        reached, tried = np.zeros((2, len(observed), len(cells)))
        unsettled = ~np.isnan(observed[:, cells])
        first = min(_FIRST_ROUND, plan.replicates)
        for replicates in (np.arange(first), np.arange(first, plan.replicates)):
            open_cells = np.flatnonzero(unsettled.any(axis=0) & bool(len(replicates)))
            noises, kind = np.unique(
                cell_traits[2:, cells[open_cells]], axis=1, return_inverse=True
            )
            for place, null in enumerate(simulation.run(noises, replicates)):
                members = open_cells[kind.ravel() == place]
                for k, values in enumerate(null):
                    asked = members[unsettled[k, members]]
                    ordered = np.sort(np.nan_to_num(values, nan=-1))
                    below = np.searchsorted(ordered, observed[k, cells[asked]])
                    reached[k, asked] += len(ordered) - below
                    tried[k, asked] += len(ordered)
            unsettled &= reached < (_FIRST_ROUND + 1) / 5
        found[:, cells] = np.where(tried > 0, (1 + reached) / (1 + tried), np.nan)
    # A model that is mostly the fold's mean has a negative r. To beat that is not yet skill.
    return np.where(observed <= 0, np.maximum(found, 0.5), found)


class _Simulation:
    """Hindcasts of noise, for one length of record and one redness of the predictor fields."""

    def __init__(
        self,
        design: Design,
        plan: Plan,
        length_class: int,
        field_level: int,
        spread: Spread,
        progress: Progress,
    ) -> None:
        self.plan, self.spread, self.progress = plan, spread, progress
        self.n_absent = design.n_rows - round(design.n_rows * _SHORTER**length_class)
        columns, rng = design.columns.copy(), np.random.default_rng([plan.seed, 1])
        # A field's stand-in has just the spectrum that is wanted, and random phases.
        amplitude = np.sqrt(_spectrum(RED_LAG1[min(field_level, len(RED_LAG1) - 1)], design.n_rows))
        for column in design.fields:
            columns[column] = scipy.fft.idct(amplitude * rng.choice([-1, 1], design.n_rows))
        self.design = replace(design, columns=columns, fields={})
        shape = (plan.replicates, design.n_rows)
        self.shocks = np.random.default_rng(plan.seed).standard_normal(shape).T

    def run(self, noises: Integers, replicates: Integers) -> Floats:
        """Give (noise, statistic, replicate), for noises of each (redness, size)."""
        levels, sizes = np.repeat(noises, len(replicates), axis=1)
        draws = np.tile(replicates, noises.shape[1])
        found = np.empty((1 + self.plan.has_trend, len(draws)))
        self.progress.due += len(draws) * len(self.plan.folds)
        for span in spans(len(draws), block_size(self.design)):
            values = _red_noise(self.shocks[:, draws[span]], RED_LAG1[levels[span]])
            values *= 2 ** (sizes[span] / 2) / self.design.root_weights[:, None]
            values[: self.n_absent] = np.nan
            linear = self._hindcast(Block.of(values, self.design))
            found[:, span] = statistics(values, linear, self.design, self.plan)
        return found.reshape(len(found), noises.shape[1], len(replicates)).swapaxes(0, 1)

    def _hindcast(self, block: Block) -> Floats:
        learn, linear = self.plan.learner(self.progress), np.full(block.values.shape, np.nan)

        def predict(fold: Fold) -> None:
            if fold.tests[-1] >= self.n_absent:
                coef = learn(block, block.present & fold.trains[:, None])["coef"]
                linear[fold.tests] = predicted_at(coef, self.design.at_rows(fold.tests))

        self.spread(predict, self.plan.folds)
        return linear


def _red_noise(shocks: Floats, lag1: Floats) -> Floats:
    values = shocks * np.sqrt(1 - lag1**2)
    values[0] = shocks[0]
    for row in range(1, len(values)):
        values[row] += lag1 * values[row - 1]
    return values


def _spectrum(lag1: float, n: int) -> Floats:
    """Give the share of an AR(1) series' variance about its mean at each cosine frequency."""
    power = 1 / (1 + lag1**2 - 2 * lag1 * np.cos(np.pi * np.arange(n) / n))
    power[0] = 0
    return np.asarray(power / power.sum())


def _redness(block: Block) -> Integers:
    """Find the AR(1) noise that would fool a slow predictor as much as each cell's noise would."""
    coverage, levels = block.coverage(block.present), np.zeros(block.n_cells, np.int64)
    base = Solutions.blank(block.design, block.n_cells)

    def prepare(factor: Factor) -> tuple[serial.SerialTest, Floats]:
        n = int(factor.counts[0])
        slow, white = (noise_spectra(n).integrate(_spectrum(a, n)) for a in (1 - n**-0.5, 0))
        return serial.SerialTest(factor.unpadded_basis), slow / white

    def match(batch: Batch, factor: Factor, prepared: tuple[serial.SerialTest, Floats]) -> None:
        (test, inflation), series = prepared, batch.take(block.cells)
        base.solve(block.design, factor, series, 0.0, batch.cells)
        weights = test.weigh_models(test.band_power(series))[0].reshape(-1, N_MODELS)
        steps = np.maximum.accumulate(inflation[RED_MODELS])
        expected = np.nan_to_num(weights @ inflation)
        levels[batch.cells] = np.searchsorted((steps[1:] + steps[:-1]) / 2, expected)

    cells = np.flatnonzero(coverage.count >= serial.MIN_VALUES)
    room = serial.room(block.design.n_rows)
    sweep(block.design, coverage, cells, prepare, match, room=room, spread=in_turn)
    return levels
