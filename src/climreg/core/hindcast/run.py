"""The hindcast of every cell of a field, and its forecast. See "Hindcasts" in docs/methods.md."""

from collections.abc import Iterator, Mapping

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers, Scheduler, spans
from climreg.core.cells import Cells
from climreg.core.coverage import Coverage, unpack_rows
from climreg.core.design import Design
from climreg.core.flags import partial_records, survey_cells
from climreg.core.hindcast import skill_test
from climreg.core.hindcast.baselines import climatology_design
from climreg.core.hindcast.forecast import Questions, make_forecast
from climreg.core.hindcast.learners import learner_for
from climreg.core.hindcast.plan import Plan
from climreg.core.hindcast.predictor import FitSummary, Learner, Target, Training
from climreg.core.hindcast.scores import (
    EVENT_SCORES,
    POINT_SCORES,
    PROBABILITY_SCORES,
    event_scores,
    point_scores,
    probability_scores,
)
from climreg.core.hindcast.terciles import N_CATEGORIES, N_TERCILES, category_probabilities
from climreg.core.hindcast.transforms import on_model_scale
from climreg.core.hindcast.withheld import predict_folds
from climreg.core.progress import Progress
from climreg.core.refit import Block, blocks, least_squares
from climreg.core.selection.extrapolation import outside_range
from climreg.core.serial import sandwich
from climreg.core.status import UNFITTED, Status

# A cell needs this many rows with both a forecast and an observation.
LEAST_VERIFIED = 5
_SCAN_VALUES = 200_000
_UNTESTED = UNFITTED | Status.CONSTANT | Status.TOO_SHORT_TO_TEST


def hindcast_cells(
    y: Cells, design: Design, plan: Plan, schedule: Scheduler, progress: Progress, n_reported: int
) -> dict[str, AnyArray]:
    """Predict every fold, score the predictions, and test their skill.

    Also gives, for the first `n_reported` columns, the `coef` of a fit on all rows and the
    `frequency` with which the folds chose them; and that fit's `penalty`. Cells lie along the last
    axis of every array.
    """
    run = _Run(y, design, plan, schedule)
    learn = learner_for(plan, progress)
    progress.cells_due = len(run.cells) * (1 + len(plan.folds) * (1 + plan.inner_folds))
    one_per_cell = [*POINT_SCORES]
    if plan.has_probabilities:
        one_per_cell += PROBABILITY_SCORES
    if plan.is_of_an_event:
        one_per_cell += EVENT_SCORES
    one_per_cell.append("penalty")
    results = run.blank_forecast(design.n_rows)
    results["observed"] = run.blank(design.n_rows)
    results["coef"] = run.blank(n_reported)
    results["frequency"] = run.blank(n_reported)
    results |= {name: run.blank() for name in one_per_cell}
    nobs = np.zeros(y.n_cells, np.int32)
    pvalue_names = skill_test.pvalue_names(plan)
    statistics = run.blank(len(pvalue_names))
    traits = np.zeros((skill_test.N_TRAITS, y.n_cells), np.int64)

    with np.errstate(all="ignore"):
        for cells, all_rows in run.blocks():
            hindcast = _validate(all_rows, plan, learn, schedule, n_reported)
            _store(results, hindcast, cells)
            nobs[cells] = hindcast["nobs"]
            run.status[cells] = hindcast["status"]
            if plan.replicates:
                statistics[:, cells] = skill_test.skill_statistics(
                    all_rows.transformed.observed, hindcast["linear_predictor"], design, plan
                )
                traits[:, cells] = skill_test.noise_traits(all_rows.transformed, plan)
        statistics[:, (run.status & _UNTESTED) != 0] = np.nan
        pvalues = skill_test.skill_pvalues(statistics, traits, design, plan, schedule, progress)

    for name in one_per_cell:
        results[name][(run.status & UNFITTED) != 0] = np.nan
    run.status |= partial_records(run.status, run.coverage, design)
    results |= dict(zip(pvalue_names, pvalues, strict=True))
    return results | {"nobs": nobs, "status": run.status, "n_markers": run.n_markers}


def forecast_cells(
    y: Cells,
    design: Design,
    plan: Plan,
    target: Target,
    schedule: Scheduler,
    progress: Progress,
    *,
    n_reported: int,
    questions: Questions,
) -> dict[str, AnyArray]:
    """Predict a target from all rows, as one more fold.

    It is `extrapolated` where one of the first `n_reported` columns is in use and out of range.
    """
    run = _Run(y, design, plan, schedule)
    learn = learner_for(plan, progress)
    progress.cells_due = len(run.cells) * (1 + plan.inner_folds)
    results = run.blank_forecast(target.design.n_rows)
    results["extrapolated"] = np.zeros((target.design.n_rows, y.n_cells), np.bool_)
    for name, asked in (("exceedance", questions.values), ("quantile", questions.shares)):
        if len(asked):
            results[name] = run.blank(target.design.n_rows, len(asked))

    def predict(task: tuple[Integers, Training]) -> None:
        cells, all_rows = task
        block_target = Target(target.design.at_cells(cells), target.seasons)
        with np.errstate(all="ignore"):
            predictor = learn(all_rows)
            forecast: dict[str, AnyArray] = make_forecast(
                predictor, all_rows, block_target, plan, questions
            )
        if plan.has_probabilities:
            forecast["probability"] = category_probabilities(forecast["cumulative"])
        coef = predictor.summary.coef
        if coef is not None:
            forecast["extrapolated"] = _extrapolated(
                coef, all_rows.block.design, block_target.design, plan, n_reported
            )
        _store(results, forecast, cells)

    schedule(predict, run.blocks())
    return results


def coef_cells(
    y: Cells, design: Design, plan: Plan, schedule: Scheduler, progress: Progress
) -> dict[str, AnyArray]:
    """Give the `coef` (column, cell) of a fit on all rows, or NaN if the model has none."""
    run = _Run(y, design, plan, schedule)
    learn = learner_for(plan, progress)
    results = {"coef": run.blank(len(design.columns))}
    for cells, all_rows in run.blocks():
        coef = learn(all_rows).summary.coef
        if coef is not None:
            _store(results, {"coef": coef}, cells)
    return results


def observed_cells(y: Cells, design: Design, plan: Plan, schedule: Scheduler) -> Floats:
    """Give y (row, cell) on the model's scale, with NaN wherever a hindcast would not use it."""
    run = _Run(y, design, plan, schedule)
    observed = run.blank(design.n_rows)
    for cells, all_rows in run.blocks():
        observed[:, cells] = all_rows.transformed.observed
    return observed


class _Run:
    """The cells that can be hindcast, and the flags of the others."""

    def __init__(self, y: Cells, design: Design, plan: Plan, schedule: Scheduler) -> None:
        self.y = y
        self.design = design
        self.plan = plan
        self.coverage, self.status, self.n_markers = survey_cells(y, design, schedule)
        min_count = LEAST_VERIFIED
        if plan.min_count is not None:
            min_count = max(min_count, plan.min_count)
        self.status[(self.status == 0) & (self.coverage.count < min_count)] = Status.TOO_FEW_VALUES
        if plan.family is not None:
            is_out = _are_no_counts(y, self.coverage, plan)
            self.status[is_out & (self.status == 0)] = Status.OUT_OF_RANGE
        self.cells = np.flatnonzero(self.status == 0)

    def blank(self, *shape: int) -> Floats:
        """Make an array of NaN, with a last axis of all the cells."""
        return np.full((*shape, self.y.n_cells), np.nan)

    def blank_forecast(self, n_rows: int) -> dict[str, AnyArray]:
        """Make the arrays that a user gets for each predicted row."""
        forecast = {"predicted": self.blank(n_rows), "climatology": self.blank(n_rows)}
        if self.plan.has_probabilities:
            forecast["lower"] = self.blank(n_rows)
            forecast["upper"] = self.blank(n_rows)
            forecast["probability"] = self.blank(n_rows, N_CATEGORIES)
            forecast["threshold"] = self.blank(n_rows, N_TERCILES)
        return forecast

    def blocks(self) -> Iterator[tuple[Integers, Training]]:
        """Give some cells at a time, with all their rows to learn from.

        A cell that has a value outside the domain of the transform is flagged and left out.
        """
        for cells, block in blocks(self.y, self.design, self.coverage, self.cells):
            transformed = on_model_scale(block, self.plan.transform)
            if transformed is not block and not np.isfinite(transformed.values).all():
                finite = np.isfinite(transformed.values).all(axis=0)
                self.status[cells[~finite]] = Status.NOT_FINITE
                cells = cells[finite]
                if not len(cells):
                    continue
                block = Block.of(block.observed[:, finite], self.design.at_cells(cells))
                transformed = on_model_scale(block, self.plan.transform)
            yield cells, Training(block, transformed, block.present, self.plan.seasons)


def _are_no_counts(y: Cells, coverage: Coverage, plan: Plan) -> Booleans:
    """Tell which cells have a value that is not a whole number from zero to any trials."""
    most = plan.trials if plan.family == "binomial" else np.inf
    outside = np.zeros(y.n_cells, np.bool_)
    for span in spans(y.n_cells, max(1, _SCAN_VALUES // y.n_rows)):
        values = np.where(unpack_rows(coverage.bits[:, span], y.n_rows), y.gather(span).T, 0)
        outside[span] = ((values < 0) | (values > most) | (values > np.floor(values))).any(axis=0)
    return outside


def _store(
    results: Mapping[str, AnyArray], of_block: Mapping[str, AnyArray], cells: Integers
) -> None:
    """Copy those arrays of a block that the `results` have a place for."""
    places: slice | Integers = cells
    if (np.diff(cells) == 1).all():  # a slice is much faster to write to
        places = slice(cells[0], cells[-1] + 1)
    for name in results.keys() & of_block.keys():
        results[name][..., places] = of_block[name]


def _extrapolated(coef: Floats, old: Design, new: Design, plan: Plan, n_reported: int) -> Booleans:
    """Tell, as (row, cell), where a term in use has a `new` value outside its `old` range."""
    if plan.trend_column is not None:  # every forecast lies beyond the trend's range
        coef = coef.copy()
        coef[plan.trend_column] = 0
    terms = slice(old.n_base, n_reported)
    return outside_range(
        coef, terms, (old.columns, dict(old.fields)), (new.columns, dict(new.fields))
    )


def _validate(
    all_rows: Training, plan: Plan, learn: Learner, schedule: Scheduler, n_reported: int
) -> dict[str, AnyArray]:
    """Give one block's forecasts of every fold, their scores, and its `nobs` and `status`."""
    block = all_rows.block
    observed = block.observed
    hindcast = predict_folds(all_rows, plan, learn, schedule, n_reported)
    hindcast["observed"] = observed
    summary = learn(all_rows).summary
    if summary.coef is not None:
        hindcast["coef"] = summary.coef[:n_reported]
    if summary.penalty is not None:
        hindcast["penalty"] = summary.penalty

    nobs = (~np.isnan(observed + hindcast["predicted"])).sum(axis=0)
    status = _status(block, plan, summary, nobs)
    scores = point_scores(observed, hindcast, block.design)
    if plan.has_probabilities:
        hindcast["probability"] = category_probabilities(hindcast["cumulative"])
        scores |= probability_scores(observed, hindcast)
        is_short = (~np.isnan(observed + hindcast["probability"][:, 0])).sum(
            axis=0
        ) < LEAST_VERIFIED
        for name in set(PROBABILITY_SCORES) - {"coverage", "crps"}:
            scores[name][is_short] = np.nan
        coincide = (hindcast["terciles_coincide"] == 1).any(axis=0)
        status[coincide & ((status & (UNFITTED | Status.CONSTANT)) == 0)] |= Status.MOSTLY_TIED
    if plan.is_of_an_event:
        scores |= event_scores(observed, hindcast["predicted"])

    constant = (status & Status.CONSTANT) != 0
    for name in scores.keys() - {"rmse"}:
        scores[name][constant] = np.nan
    # The slopes of a constant y are rounding errors, which would count as chosen at random.
    chooses = plan.settings is not None or plan.shortlist > 0
    always_in = np.arange(n_reported) < (plan.n_fixed if chooses else n_reported)
    hindcast["frequency"][:, constant] = always_in[:, None]
    return hindcast | scores | {"nobs": nobs, "status": status}


def _status(block: Block, plan: Plan, summary: FitSummary, nobs: Integers) -> Integers:
    """Flag each cell, from its values, its fit on all rows and its number of verified rows."""
    design = block.design
    constant = np.fmax.reduce(block.observed) == np.fmin.reduce(block.observed)
    status = np.where(constant, Status.CONSTANT, 0)
    if summary.rank is not None:
        climatology = least_squares(block.with_design(climatology_design(design)), block.present)
        deficient = summary.rank - climatology["rank"] < len(design.columns) - design.n_base
        status |= np.where(deficient, Status.RANK_DEFICIENT, 0)
    if plan.replicates:
        status[nobs < sandwich.MIN_VALUES] |= Status.TOO_SHORT_TO_TEST
        if plan.serial:
            status[nobs < sandwich.MIN_CALIBRATED] |= Status.SHORT_RECORD
    status[nobs < LEAST_VERIFIED] = Status.TOO_FEW_VALUES
    return status
