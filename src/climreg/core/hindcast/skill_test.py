"""The p-value of skill: the whole hindcast, repeated on noise that is as red as y.

The distribution of a cross-validated r depends on the method and the predictors, so no formula
gives it. With shared predictors it depends on a cell only through a few traits, and cells that are
alike in those share one simulation. See "Hindcasts" in docs/methods.md, under The p-value.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Floats, Integers, Scheduler, in_turn, spans
from climreg.core.cells import Cells
from climreg.core.design import Design
from climreg.core.hindcast.baselines import climatology_design, trend_design
from climreg.core.hindcast.learners import is_least_squares, learner_for
from climreg.core.hindcast.modal_model import for_noise
from climreg.core.hindcast.plan import Plan
from climreg.core.hindcast.predictor import Target, Training
from climreg.core.hindcast.red_noise import match_redness, red_noise
from climreg.core.hindcast.scores import correlation, mean_where
from climreg.core.markers import without_markers
from climreg.core.progress import Progress
from climreg.core.refit import Block, block_size, operators

# The rows of an array of traits (trait, cell).
_LENGTH_CLASS = 0
_REDNESS = 1
_LOG2_VARIANCE = 2
N_TRAITS = 3
# Each class of record length is this much shorter than the last.
_SHORTER = 0.9
# A cell that so many of the first replicates match has no skill, and needs no more.
_FIRST_ROUND = 99
_ENOUGH_MATCHES = 20
# An r of so many standard errors is seldom matched that often.
_CLEAR_SKILL = 2.0
# A tail is fitted to the highest one in so many of the replicates, if those are enough.
_TAIL_ONE_IN = 20
_LEAST_IN_TAIL = 20


class _Comparison(NamedTuple):
    """How some `cells` stand against their replicates. The others are (statistic, cell)."""

    cells: Integers
    n_reached: Integers
    tail_probability: Floats


def pvalue_names(plan: Plan) -> list[str]:
    """Name the p-value of each of `skill_statistics`."""
    return ["pvalue", "pvalue_detrended"] if plan.has_trend else ["pvalue"]


def skill_statistics(
    observed: Floats, linear_predictor: Floats, design: Design, plan: Plan
) -> Floats:
    """Give what is tested, as (statistic, cell): r and, under a trend, the detrended r."""
    return np.array([correlation(observed, linear_predictor, base) for base in bases(design, plan)])


def bases(design: Design, plan: Plan) -> list[Design]:
    """Give what is taken out of both series for each of `skill_statistics`."""
    return [climatology_design(design), *([trend_design(design)] if plan.has_trend else [])]


def noise_traits(block: Block, plan: Plan) -> Integers:
    """Give (trait, cell): the class of each record's length, and its redness and variance.

    A trait that does not matter to this plan is zero, so that more cells share a simulation.
    """
    traits = np.zeros((N_TRAITS, block.n_cells), np.int64)
    traits[_LENGTH_CLASS] = np.ceil(np.log(block.present.mean(axis=0)) / np.log(_SHORTER))
    if plan.serial:
        base = trend_design if plan.has_trend else climatology_design
        traits[_REDNESS] = match_redness(block.with_design(base(block.design)))
    if plan.settings is not None and plan.settings.depends_on_units:
        known = np.broadcast_to(block.present, block.values.shape)
        variance = mean_where((block.values - mean_where(block.values, known)) ** 2, known)
        traits[_LOG2_VARIANCE] = np.nan_to_num(np.round(np.log2(variance)), neginf=0)
    return traits


def skill_pvalues(
    statistics: Floats,
    traits: Integers,
    design: Design,
    plan: Plan,
    schedule: Scheduler,
    progress: Progress,
) -> Floats:
    """Give the share of replicates that reach each of `statistics` (statistic, cell).

    A statistic that is NaN is not tested.
    """
    n_reached = np.zeros(statistics.shape)
    n_tried = np.zeros(statistics.shape)
    tail_probability = np.zeros(statistics.shape)
    unsettled = ~np.isnan(statistics)
    shocks = np.random.default_rng(plan.seed).standard_normal((plan.replicates, design.n_rows)).T
    simulations = {
        length_class: _Simulation(design, plan, shocks, length_class, progress)
        for length_class in np.unique(traits[_LENGTH_CLASS, unsettled.any(axis=0)])
    }
    for replicates in np.split(np.arange(plan.replicates), [_FIRST_ROUND]):
        if not len(replicates):
            break
        for length_class, simulation in simulations.items():
            cells = np.flatnonzero(unsettled.any(axis=0) & (traits[_LENGTH_CLASS] == length_class))
            if not len(cells):
                continue
            for comparison in simulation.compare(cells, traits, statistics, replicates, schedule):
                counted = unsettled[:, comparison.cells]
                n_reached[:, comparison.cells] += np.where(counted, comparison.n_reached, 0)
                n_tried[:, comparison.cells] += np.where(counted, len(replicates), 0)
                tail_probability[:, comparison.cells] = comparison.tail_probability
        unsettled &= n_reached < _ENOUGH_MATCHES
    pvalues = np.where(n_tried > 0, (1 + n_reached) / (1 + n_tried), np.nan)
    # Without this, a few cells of great skill could never pass the false discovery rate.
    pvalues = np.where(n_reached == 0, np.minimum(pvalues, tail_probability), pvalues)
    # A model that is mostly the fold's mean has a negative r. To beat that is not yet skill.
    return np.where(statistics <= 0, np.maximum(pvalues, 0.5), pvalues)


class _Simulation:
    """Hindcasts of noise from these `shocks` (row, replicate), for one length of record."""

    def __init__(
        self, design: Design, plan: Plan, shocks: Floats, length_class: int, progress: Progress
    ) -> None:
        self.design = design
        self.plan = plan
        self.shocks = shocks
        self.progress = progress
        n_rows = len(shocks)
        # A shorter record takes the latest rows.
        self.n_absent = n_rows - round(n_rows * _SHORTER**length_class)
        self.folds = {
            place: fold for place, fold in enumerate(plan.folds) if fold.tests[-1] >= self.n_absent
        }
        # One kind of noise may run both rounds at once, so that each fold is prepared only once.
        self._run_ahead: Floats | None = None

    def compare(
        self,
        cells: Integers,
        traits: Integers,
        statistics: Floats,
        replicates: Integers,
        schedule: Scheduler,
    ) -> list[_Comparison]:
        """Set `cells` against noise. `traits` and `statistics` are those of the whole field."""
        kinds, kind_of_cell = np.unique(traits[:, cells], axis=1, return_inverse=True)
        groups = [cells[kind_of_cell.ravel() == kind] for kind in range(kinds.shape[1])]
        if self.design.fields:
            return self._compare_each_cell(groups, kinds, statistics, replicates, schedule)
        if len(groups) == 1 and self._will_go_on(statistics[:, cells], replicates):
            everything = np.arange(self.plan.replicates)
            self._run_ahead = self._shared_null(kinds, everything, schedule)
        if self._run_ahead is None:
            null = self._shared_null(kinds, replicates, schedule)
        else:
            null = self._run_ahead[..., replicates]
        return [
            _compare(group, statistics, null[:, kind, None]) for kind, group in enumerate(groups)
        ]

    def _will_go_on(self, statistics: Floats, replicates: Integers) -> bool:
        """Guess, in the first round, that a second will follow. A wrong guess only costs time."""
        clear_skill = _CLEAR_SKILL / math.sqrt(len(self.shocks) - self.n_absent)
        return bool(replicates[0] == 0 and (statistics > clear_skill).any())

    def _shared_null(self, kinds: Integers, replicates: Integers, schedule: Scheduler) -> Floats:
        """Give the statistics (statistic, kind, replicate) of noise of `kinds` (trait, kind)."""
        n_series = kinds.shape[1] * len(replicates)
        self.progress.cells_due += n_series * len(self.folds)
        null = np.empty((len(pvalue_names(self.plan)), n_series))
        for span in spans(n_series, block_size(self.design)):
            kind, place = np.divmod(np.arange(span.start, span.stop), len(replicates))
            noise = self._noise(kinds[:, kind], replicates[place])
            predicted = self._hindcast(Block.of(noise, self.design), schedule)
            null[:, span] = skill_statistics(noise, predicted, self.design, self.plan)
        return null.reshape(len(null), -1, len(replicates))

    def _compare_each_cell(
        self,
        groups: list[Integers],
        kinds: Integers,
        statistics: Floats,
        replicates: Integers,
        schedule: Scheduler,
    ) -> list[_Comparison]:
        """Simulate each cell with its own predictors. A group's cells have one kind of noise."""
        self.progress.cells_due += sum(map(len, groups)) * len(replicates) * len(self.folds)
        cells_at_once = 1
        if is_least_squares(self.plan):
            cells_at_once = max(1, block_size(self.design) // len(replicates))
        comparisons = []

        def tasks() -> Iterator[tuple[Integers, Floats]]:
            for group, traits in zip(groups, kinds.T, strict=True):
                noise = self._noise(traits[:, None], replicates)
                for span in spans(len(group), cells_at_once):
                    yield group[span], noise

        def simulate(task: tuple[Integers, Floats]) -> None:
            cells, noise = task
            with np.errstate(all="ignore"):
                columns = _columns_of_cells(self.design, cells)
                if is_least_squares(self.plan):
                    predicted = self._least_squares_hindcasts(noise, columns)
                else:
                    design = replace(self.design, columns=columns[0], fields={})
                    predicted = self._hindcast(Block.of(noise, design), in_turn)
                observed = np.tile(noise, len(cells))
                null = skill_statistics(observed, predicted, self.design, self.plan)
            by_cell = null.reshape(len(null), len(cells), len(replicates))
            comparisons.append(_compare(cells, statistics, by_cell))

        schedule(simulate, tasks())
        return comparisons

    def _noise(self, traits: Integers, replicates: Integers) -> Floats:
        """Give series (row, series) from these `replicates`, with `traits` (trait, series or 1)."""
        noise = red_noise(self.shocks[:, replicates], traits[_REDNESS])
        noise *= 2 ** (traits[_LOG2_VARIANCE] / 2) / self.design.root_weights[:, None]
        noise[: self.n_absent] = np.nan
        return noise

    def _hindcast(self, block: Block, schedule: Scheduler) -> Floats:
        """Give the linear predictor (row, series) of each fold. Noise is on the model's scale."""
        learn = learner_for(for_noise(self.plan, self.n_absent), self.progress)
        seasons = self.plan.seasons
        predicted = np.full(block.values.shape, np.nan)

        def predict(place: int) -> None:
            fold = self.folds[place]
            rows = block.present & fold.trains[:, None]
            predictor = learn(Training(block, block, rows, seasons, place))
            target = Target(block.design.at_rows(fold.tests), seasons[fold.tests])
            predicted[fold.tests] = predictor.linear_predictor(target)

        schedule(predict, self.folds)
        return predicted

    def _least_squares_hindcasts(self, noise: Floats, columns: Floats) -> Floats:
        """Do as `_hindcast` for many designs (cell, column, row), giving (row, cell x replicate).

        Least squares is linear in y, so one matrix for each cell and fold serves all replicates.
        """
        n_cells, _, n_rows = columns.shape
        n_replicates = noise.shape[1]
        axes = [np.arange(n_rows), np.arange(n_cells)]
        fields = {
            column: Cells.view(columns[:, column].T, axes, screen=False)
            for column in self.design.fields
        }
        block = Block.of(noise, replace(self.design, fields=fields))
        predicted = np.full((n_rows, n_cells, n_replicates), np.nan)
        for fold in self.folds.values():
            self.progress.checkpoint()
            trains = block.present[:, 0] & fold.trains
            if trains.any():
                to_coef, rank = operators(block.design, trains, n_cells)
                to_coef[rank >= trains.sum()] = np.nan
                to_prediction = columns[..., fold.tests].swapaxes(1, 2) @ to_coef
                predicted[fold.tests] = to_prediction.swapaxes(0, 1) @ block.values
            self.progress.cells_done += n_cells * n_replicates
        return predicted.reshape(n_rows, -1)


def _compare(cells: Integers, statistics: Floats, null: Floats) -> _Comparison:
    """Count the replicates (statistic, cell or 1, replicate) that reach those of `cells`."""
    observed = statistics[:, cells]
    # Where noise can hardly be hindcast at all, to beat it would show nothing.
    is_void = np.isnan(null).mean(axis=-1, keepdims=True) > 0.5
    ordered = np.sort(np.where(is_void, 1.0, np.nan_to_num(null, nan=-1)))
    if ordered.shape[1] == 1:
        n_below = np.array(list(map(np.searchsorted, ordered[:, 0], observed)))
        n_reached = ordered.shape[-1] - n_below
    else:
        n_reached = (ordered >= observed[..., None]).sum(axis=-1)
    return _Comparison(cells, n_reached, _tail_probability(observed, ordered))


def _tail_probability(observed: Floats, ordered: Floats) -> Floats:
    """Give the chance of reaching `observed` by an exponential tail, or one if none can be fitted.

    The tail is fitted to the highest of the `ordered` replicates, in Fisher's z. The true tail
    falls faster.
    """
    n_replicates = ordered.shape[-1]
    n_in_tail = n_replicates // _TAIL_ONE_IN
    if n_in_tail < _LEAST_IN_TAIL:
        return np.ones(observed.shape)
    start = np.arctanh(ordered[..., -n_in_tail - 1])
    mean_excess = np.arctanh(ordered[..., -n_in_tail:]).mean(axis=-1) - start
    excess = np.maximum(np.arctanh(observed) - start, 0)
    return np.asarray(
        np.nan_to_num(n_in_tail / n_replicates * np.exp(-excess / mean_excess), nan=1)
    )


def _columns_of_cells(design: Design, cells: Integers) -> Floats:
    """Give (cell, column, row). The noise has its gaps elsewhere, so a field's hold its mean."""
    columns = np.repeat(design.columns[None], len(cells), axis=0)
    for column, field in design.fields.items():
        values = field.gather(cells)
        if field.screen:
            values, _ = without_markers(values)
        means = np.nanmean(values, axis=1, keepdims=True)
        columns[:, column] = np.where(np.isnan(values), means, values)
    return columns
