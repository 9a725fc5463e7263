"""The p-value of skill: the whole hindcast, repeated on noise that is as red as y.

The law of a cross-validated r depends on the method and the predictors, so no formula gives it.
With shared predictors it depends on a cell only through a few traits, and cells that are alike in
those share one simulation. docs/methods.md has the details.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from climreg.core.arrays import Floats, Integers, Scheduler, in_turn, spans
from climreg.core.cells import Cells
from climreg.core.coverage import Batch
from climreg.core.design import Design
from climreg.core.hindcast.folds import Fold
from climreg.core.hindcast.plan import Plan, climatology, with_trend
from climreg.core.hindcast.scores import correlation, mean
from climreg.core.least_squares import Factor, Solutions
from climreg.core.markers import without_markers
from climreg.core.progress import Progress
from climreg.core.refit import Block, block_size, operators, predicted_at
from climreg.core.serial import sandwich
from climreg.core.serial.noise import RED_LAG1, cosine_spectra
from climreg.core.serial.spectrum import Spectrum
from climreg.core.sweep import sweep

N_TRAITS = 3
# Each class of record length is this much shorter than the last.
_SHORTER = 0.9
# A cell that a fifth of these first replicates match has no skill, and needs no more.
_FIRST_ROUND = 99
_LEAST_TAIL = 20


def statistics(observed: Floats, linear: Floats, design: Design, plan: Plan) -> Floats:
    """Give what is tested, as (statistic, cell): r and, under a trend, the detrended r."""
    bases = [climatology(design), *[with_trend(design)] * plan.has_trend]
    return np.array([correlation(observed, linear, base) for base in bases])


def traits(block: Block, plan: Plan) -> Integers:
    """Give (trait, cell): the class of length, and the levels of y's redness and size."""
    found, design = np.zeros((N_TRAITS, block.n_cells), np.int64), block.design
    found[0] = np.ceil(np.log(block.present.mean(axis=0)) / np.log(_SHORTER))
    if plan.serial:
        base = with_trend(design) if plan.has_trend else climatology(design)
        found[1] = _redness(block.against(base))
    if plan.settings and plan.settings.depends_on_units:
        known = np.broadcast_to(block.present, block.values.shape)
        variance = mean((block.values - mean(block.values, known)) ** 2, known)
        found[2] = np.nan_to_num(np.round(np.log2(variance)), neginf=0)
    return found


def pvalues(
    observed: Floats,
    cell_traits: Integers,
    design: Design,
    plan: Plan,
    schedule: Scheduler,
    progress: Progress,
) -> Floats:
    """Give the share of replicates that reach each `observed` (statistic, cell)."""
    reached, tried, tail = np.zeros((3, *observed.shape))
    unsettled, first = ~np.isnan(observed), min(_FIRST_ROUND, plan.replicates)
    shocks = np.random.default_rng(plan.seed).standard_normal((plan.replicates, design.n_rows)).T
    for draws in filter(np.size, (shocks[:, :first], shocks[:, first:])):
        open_cells = np.flatnonzero(unsettled.any(axis=0))
        for length_class in np.unique(cell_traits[0, open_cells]):
            cells = open_cells[cell_traits[0, open_cells] == length_class]
            simulation = _Simulation(plan, draws, length_class, progress)
            run = simulation.own if design.fields else simulation.shared
            for members, (counts, beyond) in run(
                design, cells, cell_traits[1:], observed, schedule
            ):
                reached[:, members] += counts * unsettled[:, members]
                tail[:, members] = beyond
                tried[:, members] += draws.shape[1] * unsettled[:, members]
        unsettled &= reached < (_FIRST_ROUND + 1) / 5
    found = np.where(tried > 0, (1 + reached) / (1 + tried), np.nan)
    # Without this, a few cells of great skill could never pass the false discovery rate.
    found = np.where(reached == 0, np.minimum(found, tail), found)
    # A model that is mostly the fold's mean has a negative r. To beat that is not yet skill.
    return np.where(observed <= 0, np.maximum(found, 0.5), found)


class _Simulation:
    """Hindcasts of noise from these `shocks` (row, replicate), for one length of record.

    `shared` and `own` give groups of cells, each with what `_compared` makes of it.
    """

    def __init__(self, plan: Plan, shocks: Floats, length_class: int, progress: Progress) -> None:
        self.plan, self.shocks, self.progress = plan, shocks, progress
        self.n_absent = len(shocks) - round(len(shocks) * _SHORTER**length_class)
        self.folds = [fold for fold in plan.folds if fold.tests[-1] >= self.n_absent]

    def shared(
        self,
        design: Design,
        cells: Integers,
        noises: Integers,
        observed: Floats,
        schedule: Scheduler,
    ) -> Iterator[tuple[Integers, Floats]]:
        kinds, kind = np.unique(noises[:, cells], axis=1, return_inverse=True)
        n_draws = self.shocks.shape[1]
        self.progress.due += kinds.shape[1] * n_draws * len(self.folds)
        null = np.empty((len(observed), kinds.shape[1] * n_draws))
        for span in spans(null.shape[1], block_size(design)):
            place, draw = np.divmod(np.arange(span.start, span.stop), n_draws)
            values = self._noise(design, kinds[:, place], draw)
            linear = self._hindcast(Block.of(values, design), schedule)
            null[:, span] = statistics(values, linear, design, self.plan)
        nulls = null.reshape(len(null), -1, 1, n_draws)
        for each in range(kinds.shape[1]):
            members = cells[kind.ravel() == each]
            yield members, _compared(observed[:, members], nulls[:, each])

    def own(
        self,
        design: Design,
        cells: Integers,
        noises: Integers,
        observed: Floats,
        schedule: Scheduler,
    ) -> list[tuple[Integers, Floats]]:
        n_draws, found = self.shocks.shape[1], []
        self.progress.due += len(cells) * n_draws * len(self.folds)
        size = 1 if self.plan.settings else max(1, block_size(design) // n_draws)

        def tasks() -> Iterator[tuple[Integers, Floats]]:
            for kind in np.unique(noises[:, cells], axis=1).T:
                alike = cells[(kind == noises[:, cells].T).all(axis=1)]
                values = self._noise(design, kind[:, None], np.arange(n_draws))
                yield from ((alike[span], values) for span in spans(len(alike), size))

        def simulate(task: tuple[Integers, Floats]) -> None:
            members, values = task
            with np.errstate(all="ignore"):
                linear = self._own_hindcasts(values, _own_columns(design, members), design)
                null = statistics(np.tile(values, len(members)), linear, design, self.plan)
            null = null.reshape(len(null), len(members), n_draws)
            found.append((members, _compared(observed[:, members], null)))

        schedule(simulate, tasks())
        return found

    def _noise(self, design: Design, kinds: Integers, draws: Integers) -> Floats:
        values = _red_noise(self.shocks[:, draws], RED_LAG1[kinds[0]])
        values *= 2 ** (kinds[1] / 2) / design.root_weights[:, None]
        values[: self.n_absent] = np.nan
        return values

    def _hindcast(self, block: Block, schedule: Scheduler) -> Floats:
        learn, linear = self.plan.learner(self.progress), np.full(block.values.shape, np.nan)

        def predict(fold: Fold) -> None:
            coef = learn(block, block.present & fold.trains[:, None])["coef"]
            linear[fold.tests] = predicted_at(coef, block.design.at_rows(fold.tests))

        schedule(predict, self.folds)
        return linear

    def _own_hindcasts(self, values: Floats, columns: Floats, design: Design) -> Floats:
        """Give (row, cell x replicate) for designs (cell, column, row) of their own."""
        if self.plan.settings:
            plain = replace(design, columns=columns[0], fields={})
            return self._hindcast(Block.of(values, plain), in_turn)
        picks = [np.arange(design.n_rows), np.arange(len(columns))]
        fields = {k: Cells.view(columns[:, k].T, picks, screen=False) for k in design.fields}
        block = Block.of(values, replace(design, fields=fields))
        linear = np.full((design.n_rows, len(columns), block.n_cells), np.nan)
        for fold in self.folds:
            self.progress.checkpoint()
            if (trains := block.present[:, 0] & fold.trains).any():
                weights, rank = operators(block.design, trains, len(columns))
                weights[rank >= trains.sum()] = np.nan
                rows = (columns[..., fold.tests].swapaxes(1, 2) @ weights).swapaxes(0, 1)
                linear[fold.tests] = rows @ block.values
            self.progress.cells_done += linear[0].size
        return linear.reshape(design.n_rows, -1)


def _compared(observed: Floats, null: Floats) -> Floats:
    """Count the replicates (statistic, cell or 1, replicate) that reach each observed value.

    Also gives the chance of that by an exponential tail, fitted to their highest values of Fisher's
    z. The true tail falls faster.
    """
    ordered, n_draws = np.sort(np.nan_to_num(null, nan=-1)), null.shape[-1]
    if ordered.shape[1] == 1:
        counts = n_draws - np.array(list(map(np.searchsorted, ordered[:, 0], observed)))
    else:
        counts = (ordered >= observed[..., None]).sum(axis=-1)
    n_top = n_draws // 20
    if n_top < _LEAST_TAIL:
        return np.array([counts, np.ones(counts.shape)])
    top = np.arctanh(ordered[..., -n_top - 1 :])
    excess = np.maximum(np.arctanh(observed) - top[..., 0], 0) / (
        top[..., 1:].mean(axis=-1) - top[..., 0]
    )
    return np.array([counts, np.nan_to_num(n_top / n_draws * np.exp(-excess), nan=1)])


def _own_columns(design: Design, cells: Integers) -> Floats:
    """Give (cell, column, row). The noise has its gaps elsewhere, so a field's are filled."""
    columns = np.repeat(design.columns[None], len(cells), axis=0)
    for column, field in design.fields.items():
        values = field.gather(cells)
        values = without_markers(values)[0] if field.screen else values
        columns[:, column] = np.where(
            np.isnan(values), np.nanmean(values, axis=1, keepdims=True), values
        )
    return columns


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

    def prepare(factor: Factor) -> tuple[sandwich.SerialTest, Floats, Floats]:
        n = int(factor.counts[0])
        slow, red = _spectrum(1 - n**-0.5, n), cosine_spectra(RED_LAG1[:, None] ** np.arange(n))
        steps = np.maximum.accumulate(red @ slow / red[:, 1:].mean(axis=1))
        test = sandwich.SerialTest(Spectrum.plain(factor.unpadded_basis))
        return test, slow[None, None], (steps[1:] + steps[:-1]) / 2

    def match(
        batch: Batch, factor: Factor, prepared: tuple[sandwich.SerialTest, Floats, Floats]
    ) -> None:
        (test, slow, limits), series = prepared, batch.take(block.cells)
        base.solve(block.design, factor, series, 0.0, batch.cells)
        inflation = test.inflation(test.spectrum.power(series), slow)
        levels[batch.cells] = np.searchsorted(limits, np.nan_to_num(inflation.ravel()))

    cells = np.flatnonzero(coverage.count >= sandwich.MIN_VALUES)
    workspace = sandwich.workspace(block.design)
    sweep(block.design, coverage, cells, prepare, match, workspace=workspace, schedule=in_turn)
    return levels
