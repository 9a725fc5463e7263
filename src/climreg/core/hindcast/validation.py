"""The hindcast of every cell of a field, and its forecast."""

import threading
from collections.abc import Iterator, Mapping

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers, Scheduler
from climreg.core.cells import Cells
from climreg.core.design import Design
from climreg.core.hindcast import null, scores
from climreg.core.hindcast.folds import Fold
from climreg.core.hindcast.issue import Target, issue, on_model_scale
from climreg.core.hindcast.plan import Plan, climatology, with_trend
from climreg.core.linear.regression import partial_records, surveyed
from climreg.core.progress import Progress
from climreg.core.refit import Block, blocks, least_squares, predicted_at
from climreg.core.selection.resampling import outside_range
from climreg.core.serial import sandwich
from climreg.core.status import UNFITTED, Status

POINT_SCORES = ("r", "r_climatology", "r_detrended", "rmse", "msss", "msss_trend")
PROBABILITY_SCORES = (
    "rps", "rpss", "roc_area", "roc_area_below", "roc_area_above", "reliability", "coverage",
)  # fmt: skip
LEAST_VERIFIED = 5


def hindcast_cells(
    y: Cells, design: Design, plan: Plan, schedule: Scheduler, progress: Progress, n_reported: int
) -> dict[str, AnyArray]:
    """Predict every fold, score the predictions, and test their skill.

    Also gives, for the first `n_reported` columns, the `coef` of a fit on all rows and the
    `frequency` with which the folds chose them; and that fit's `penalty`.
    """
    run = _Run(y, design, plan, schedule)
    progress.due = len(run.cells) * (1 + len(plan.folds) * (1 + plan.inner_folds))
    shapes = _issued_shapes(plan, design.n_rows) | {"observed": (design.n_rows,)}
    shapes |= dict.fromkeys(("coef", "frequency"), (n_reported,))
    names = [*POINT_SCORES, *PROBABILITY_SCORES * bool(plan.inner_folds), "penalty"]
    results = run.blank(shapes | dict.fromkeys(names, ()))
    tested = np.full((1 + plan.has_trend, y.n_cells), np.nan)
    traits = np.zeros((null.N_TRAITS, y.n_cells), np.int64)
    nobs = np.zeros(y.n_cells, np.int32)
    with np.errstate(all="ignore"):
        for cells, block, scaled in run.blocks():
            found = _validate(block, scaled, plan, schedule, progress, n_reported)
            _store(results, found, cells)
            nobs[cells], run.status[cells] = found["nobs"], found["status"]
            if plan.replicates:
                tested[:, cells] = null.statistics(scaled.observed, found["linear"], design, plan)
                traits[:, cells] = null.traits(scaled, plan)
        tested[:, run.status & (UNFITTED | Status.CONSTANT | Status.TOO_SHORT_TO_TEST) != 0] = (
            np.nan
        )
        pvalues = null.pvalues(tested, traits, design, plan, schedule, progress)
    for name in names:
        results[name][run.status & UNFITTED != 0] = np.nan
    run.status |= partial_records(run.status, run.coverage, design)
    results |= dict(zip(("pvalue", "pvalue_detrended"), pvalues, strict=False))
    return results | {"nobs": nobs, "status": run.status, "n_markers": run.n_markers}


def forecast_cells(
    y: Cells,
    design: Design,
    plan: Plan,
    target: Target,
    schedule: Scheduler,
    progress: Progress,
    n_reported: int,
) -> dict[str, AnyArray]:
    """Predict a target from all rows, as one more fold.

    It is `extrapolated` where one of the first `n_reported` columns is in use and out of range.
    """
    run, n_rows = _Run(y, design, plan, schedule), target.design.n_rows
    progress.due = len(run.cells) * (1 + plan.inner_folds)
    results = run.blank(_issued_shapes(plan, n_rows))
    results["extrapolated"] = np.zeros((n_rows, y.n_cells), np.bool_)

    def forecast(task: tuple[Integers, Block, Block]) -> None:
        cells, block, scaled = task
        own = target._replace(design=target.design.at_cells(cells))
        with np.errstate(all="ignore"):
            found = issue(block, scaled, plan, plan.learner(progress), block.present, own)
        old, new = ((each.columns, dict(each.fields)) for each in (block.design, own.design))
        if plan.trend_column is not None:  # every forecast lies beyond the trend's range
            found["coef"][plan.trend_column] = 0
        found["extrapolated"] = outside_range(
            found["coef"], slice(design.n_base, n_reported), old, new
        )
        if plan.inner_folds:
            found["probability"] = scores.by_category(found["cumulative"])
        _store(results, found, cells)

    schedule(forecast, run.blocks())
    return results


def coef_cells(
    y: Cells, design: Design, plan: Plan, schedule: Scheduler, progress: Progress
) -> dict[str, AnyArray]:
    """Give the `coef` of every column, from all rows."""
    run = _Run(y, design, plan, schedule)
    results = run.blank({"coef": (len(design.columns),)})
    for cells, _, scaled in run.blocks():
        _store(results, plan.learner(progress)(scaled, scaled.present), cells)
    return results


class _Run:
    """The cells that can be hindcast, and the flags of the others."""

    def __init__(self, y: Cells, design: Design, plan: Plan, schedule: Scheduler) -> None:
        self.y, self.design, self.plan = y, design, plan
        self.coverage, self.status, self.n_markers = surveyed(y, design, schedule)
        least = max(plan.min_count or 0, LEAST_VERIFIED)
        self.status[(self.status == 0) & (self.coverage.count < least)] = Status.TOO_FEW_VALUES
        self.cells = np.flatnonzero(self.status == 0)

    def blank(self, shapes: Mapping[str, tuple[int, ...]]) -> dict[str, AnyArray]:
        return {name: np.full((*shape, self.y.n_cells), np.nan) for name, shape in shapes.items()}

    def blocks(self) -> Iterator[tuple[Integers, Block, Block]]:
        """Give cells, and their values on the data's scale and on the model's."""
        for cells, block in blocks(self.y, self.design, self.coverage, self.cells):
            scaled = on_model_scale(block, self.plan.transform)
            if scaled is not block and not (sound := np.isfinite(scaled.values).all(axis=0)).all():
                self.status[cells[~sound]], cells = Status.NOT_FINITE, cells[sound]
                if not len(cells):
                    continue
                block = Block.of(block.observed[:, sound], self.design.at_cells(cells))
                scaled = on_model_scale(block, self.plan.transform)
            yield cells, block, scaled


def _issued_shapes(plan: Plan, n_rows: int) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys(("predicted", "climatology"), (n_rows,))
    if plan.inner_folds:
        shapes |= dict.fromkeys(("lower", "upper"), (n_rows,))
        shapes |= {"probability": (n_rows, 3), "threshold": (n_rows, 2)}
    return shapes


def _store(results: Mapping[str, AnyArray], found: Mapping[str, AnyArray], cells: Integers) -> None:
    together = cells[-1] - cells[0] + 1 == len(cells) and (np.diff(cells) == 1).all()
    for name in results.keys() & found.keys():
        results[name][..., slice(cells[0], cells[-1] + 1) if together else cells] = found[name]


def _validate(
    block: Block,
    scaled: Block,
    plan: Plan,
    schedule: Scheduler,
    progress: Progress,
    n_reported: int,
) -> dict[str, AnyArray]:
    design, learn, lock = block.design, plan.learner(progress), threading.Lock()
    line, found = block.against(with_trend(design)), dict[str, AnyArray]()
    chosen, fitted = np.zeros((n_reported, block.n_cells)), np.zeros(block.n_cells)

    def predict(fold: Fold) -> None:
        trains = block.present & fold.trains[:, None]
        target = Target(design.at_rows(fold.tests), plan.seasons[fold.tests])
        with np.errstate(all="ignore"):
            issued = issue(block, scaled, plan, learn, trains, target)
        slope = least_squares(line, trains)["coef"]
        issued["trend"] = predicted_at(slope, line.design.at_rows(fold.tests))
        coef = issued.pop("coef")[:n_reported]
        with lock:
            chosen[:] += np.abs(coef) > 0
            fitted[:] += ~np.isnan(coef[0])
            for name, values in issued.items():
                if name not in found:
                    found[name] = np.full((design.n_rows, *values.shape[1:]), np.nan)
                found[name][fold.tests] = values

    schedule(predict, plan.folds)
    observed, whole = block.observed, learn(scaled, scaled.present)
    found |= {
        "observed": observed,
        "coef": whole["coef"][:n_reported],
        "frequency": chosen / fitted,
    }
    found |= {"penalty": whole["penalty"]} if "penalty" in whole else {}
    found |= _scores(observed, found, design)
    found["nobs"] = (~np.isnan(observed + found["predicted"])).sum(axis=0)
    found["status"] = _flags(block, plan, whole, found["nobs"])
    constant = found["status"] & Status.CONSTANT != 0
    if plan.inner_folds:
        tied = (found["tied"] == 1).any(axis=0)
        found["status"] |= (
            tied & ~constant & (found["status"] & UNFITTED == 0)
        ) * Status.MOSTLY_TIED
    for name in found.keys() & {*POINT_SCORES, *PROBABILITY_SCORES} - {"rmse"}:
        found[name][constant] = np.nan
    return found


def _scores(observed: Floats, found: dict[str, AnyArray], design: Design) -> dict[str, AnyArray]:
    predicted = found["predicted"]
    scored = scores.point_scores(observed, predicted, found["climatology"], found["trend"])
    scored["r"] = scores.correlation(observed, predicted, climatology(design))
    scored["r_climatology"] = scores.correlation(
        observed, found["climatology"], climatology(design)
    )
    scored["r_detrended"] = scores.correlation(observed, predicted, with_trend(design))
    if "cumulative" in found:
        scored["probability"] = scores.by_category(found["cumulative"])
        scored |= scores.probability_scores(observed, found | scored)
    return scored


def _flags(block: Block, plan: Plan, whole: Mapping[str, AnyArray], nobs: Integers) -> Integers:
    design = block.design
    flags = (np.fmax.reduce(block.observed) == np.fmin.reduce(block.observed)) * Status.CONSTANT
    if "rank" in whole and not plan.shortlist:
        base_rank = least_squares(block.against(climatology(design)), block.present)["rank"]
        lacking = whole["rank"] - base_rank < len(design.columns) - design.n_base
        flags |= lacking * Status.RANK_DEFICIENT
    if plan.replicates:
        flags |= (nobs < sandwich.MIN_VALUES) * Status.TOO_SHORT_TO_TEST
        flags |= (plan.serial & (nobs < sandwich.MIN_CALIBRATED)) * Status.SHORT_RECORD
    return np.where(nobs < LEAST_VERIFIED, Status.TOO_FEW_VALUES, flags)
