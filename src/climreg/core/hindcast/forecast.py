"""One forecast: all that a predictor says of the rows of a target.

Nothing here reads y outside the training rows, which is why a hindcast cannot leak.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Floats
from climreg.core.hindcast.baselines import climatology_design
from climreg.core.hindcast.plan import Plan
from climreg.core.hindcast.predictor import Predictor, Target, Training
from climreg.core.hindcast.terciles import N_TERCILES, Calibrated, season_terciles
from climreg.core.refit import predicted_at


class Questions(NamedTuple):
    """The `values` whose chance of being exceeded is wanted, and the `shares` of any quantiles."""

    values: Sequence[float] = ()
    shares: Sequence[float] = ()


def make_forecast(
    predictor: Predictor, training: Training, target: Target, plan: Plan, questions: Questions
) -> dict[str, Floats]:
    """Predict a target, by a predictor that was learned from `training`.

    Returns
    -------
    dict of arrays
        By (row, cell): `predicted`, `linear_predictor` and `climatology`. With inner folds also
        the bounds `lower` and `upper`, and `terciles_coincide`, which is 1 where the row has no
        probabilities. With those, by (row, tercile, cell): the `threshold`, and the probability of
        a value at or below it, by the model (`cumulative`) and by climatology (`climatological`).
        By (row, question, cell): the `exceedance` and the `quantile`.
    """
    predicted = predictor.mean(target)
    linear_predictor = predictor.linear_predictor(target)
    for season in np.unique(target.seasons):
        unseen = ~training.in_season(season).any(axis=0)
        if unseen.any():  # a cell gets no forecast for a season that it has not learned from
            unknown = (target.seasons == season)[:, None] & unseen
            predicted = np.where(unknown, np.nan, predicted)
            linear_predictor = np.where(unknown, np.nan, linear_predictor)
    forecast = {
        "predicted": predicted,
        "linear_predictor": linear_predictor,
        "climatology": predicted_at(training.climatology_coef, climatology_design(target.design)),
    }
    if plan.has_probabilities:
        forecast |= _probabilities(predictor, training, target, plan, questions)
        # Near zero, the distribution of a root can lie wholly above the prediction.
        forecast["lower"] = np.minimum(forecast["lower"], predicted)
    return forecast


def _probabilities(
    predictor: Predictor, training: Training, target: Target, plan: Plan, questions: Questions
) -> dict[str, Floats]:
    n_rows = target.design.n_rows
    n_cells = training.block.n_cells
    forecast = {}
    for name in ("lower", "upper", "terciles_coincide"):
        forecast[name] = np.empty((n_rows, n_cells))
    for name in ("threshold", "cumulative", "climatological"):
        forecast[name] = np.empty((n_rows, N_TERCILES, n_cells))

    for name, asked in (("exceedance", questions.values), ("quantile", questions.shares)):
        if len(asked):
            forecast[name] = np.empty((n_rows, len(asked), n_cells))

    tails = np.array([1 - plan.level, 1 + plan.level]) / 2
    distributions = predictor.distributions(target)
    for season, terciles in season_terciles(training, target, plan.base_rows).items():
        rows = target.seasons == season
        predictive = distributions[season]
        lower, upper = predictive.quantile(tails).swapaxes(0, 1)
        forecast["lower"][rows] = lower
        forecast["upper"][rows] = upper
        forecast["terciles_coincide"][rows] = terciles.coincide
        forecast["threshold"][rows] = terciles.thresholds
        calibrated = Calibrated(predictive, terciles)
        forecast["cumulative"][rows] = calibrated.at_terciles()
        if len(questions.values):
            forecast["exceedance"][rows] = 1 - calibrated.cdf(np.array(questions.values))
        if len(questions.shares):
            forecast["quantile"][rows] = calibrated.quantile(np.array(questions.shares))
        forecast["climatological"][rows] = terciles.shares
    return forecast
