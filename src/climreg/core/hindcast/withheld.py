"""The forecast of each row, from the fold that withholds it."""

import threading
from collections.abc import Sequence

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers, Scheduler, spans
from climreg.core.hindcast.baselines import trend_design
from climreg.core.hindcast.folds import Fold
from climreg.core.hindcast.forecast import Questions, make_forecast
from climreg.core.hindcast.plan import Plan
from climreg.core.hindcast.predictor import Learner, Target, Training
from climreg.core.hindcast.scores import (
    CRPS_SHARES,
    crps_of_quantiles,
)
from climreg.core.hindcast.transforms import on_model_scale
from climreg.core.refit import Block, least_squares, predicted_at

# Folds go side by side only for so few terms, and only until their copies hold so many values.
_MOST_TERMS_SIDE_BY_SIDE = 20
_VALUES_SIDE_BY_SIDE = 10_000
_FOR_CRPS = Questions(shares=CRPS_SHARES)


def predict_folds(
    all_rows: Training, plan: Plan, learn: Learner, schedule: Scheduler, n_reported: int
) -> dict[str, AnyArray]:
    """Give what `make_forecast` does, at each row from the fold that withholds it.

    Also gives the forecast of a `trend` alone, and the `frequency` (column, cell) with which the
    folds used each of the first `n_reported` columns.
    """
    block = all_rows.block
    hindcast: dict[str, AnyArray] = {}
    n_chosen = np.zeros((n_reported, block.n_cells))
    n_fitted = np.zeros(block.n_cells)
    lock = threading.Lock()

    def predict(places: Sequence[int]) -> None:
        folds = [plan.folds[place] for place in places]
        tests = np.concatenate([fold.tests for fold in folds])
        forecast, coef = _predict_rows(_training_of(all_rows, plan, places), tests, plan, learn)
        if len(folds) > 1:
            forecast = {name: _of_own_fold(values, folds) for name, values in forecast.items()}
        with lock:
            if coef is not None:
                by_fold = coef.reshape(len(coef), len(folds), block.n_cells)
                n_chosen[:] += (np.abs(by_fold[:n_reported]) > 0).sum(axis=1)
                n_fitted[:] += (~np.isnan(by_fold[0])).sum(axis=0)
            for name, values in forecast.items():
                if name not in hindcast:
                    hindcast[name] = np.full((block.design.n_rows, *values.shape[1:]), np.nan)
                hindcast[name][tests] = values

    places = range(len(plan.folds))
    schedule(predict, [places[span] for span in spans(len(places), _folds_at_once(block, plan))])
    return hindcast | {"frequency": n_chosen / n_fitted}


def _folds_at_once(block: Block, plan: Plan) -> int:
    """Give how many folds to learn side by side, as if each were a cell with gaps of its own.

    That pays for one small series, whose fits take less time than the steps in Python around them.
    """
    design = block.design
    n_terms = len(design.columns) - design.n_base
    if block.n_cells > 1 or plan.modes or n_terms > _MOST_TERMS_SIDE_BY_SIDE:
        return 1
    return max(1, _VALUES_SIDE_BY_SIDE // design.n_rows)


def _training_of(all_rows: Training, plan: Plan, places: Sequence[int]) -> Training:
    """Give the training rows of one fold; or of several, each with a copy of the block's cell."""
    block = all_rows.block
    rows = block.present & np.stack([plan.folds[place].trains for place in places], axis=1)
    if len(places) == 1:
        return Training(block, all_rows.transformed, rows, plan.seasons, places[0])
    first = np.zeros(len(places), np.int64)
    copies = Block.of(block.observed[:, first], block.design.at_cells(first))
    return Training(copies, on_model_scale(copies, plan.transform), rows, plan.seasons)


def _of_own_fold(values: Floats, folds: Sequence[Fold]) -> Floats:
    """Keep, of `values` (tested row, ..., fold), each row's own fold, as a last axis of one."""
    fold_of_row = np.repeat(np.arange(len(folds)), [len(fold.tests) for fold in folds])
    return np.asarray(values[np.arange(len(values)), ..., fold_of_row][..., None])


def _predict_rows(
    training: Training, tests: Integers, plan: Plan, learn: Learner
) -> tuple[dict[str, Floats], Floats | None]:
    """Learn a predictor. Give its forecast of the rows `tests`, and its coefficients if any."""
    block = training.block
    target = Target(block.design.at_rows(tests), plan.seasons[tests])
    with np.errstate(all="ignore"):
        predictor = learn(training)
        forecast = make_forecast(predictor, training, target, plan, _FOR_CRPS)
    if plan.has_probabilities:
        forecast["crps"] = crps_of_quantiles(block.observed[tests], forecast.pop("quantile"))
    trend_block = block.with_design(trend_design(block.design))
    trend_coef = least_squares(trend_block, training.rows)["coef"]
    forecast["trend"] = predicted_at(trend_coef, trend_block.design.at_rows(tests))
    return forecast, predictor.summary.coef
