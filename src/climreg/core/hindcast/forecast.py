"""One forecast: all that a predictor says of the rows of a target.

Nothing here reads y outside the training rows, which is why a hindcast cannot leak.
"""

import numpy as np

from climreg.core.arrays import Floats
from climreg.core.hindcast.baselines import climatology_design
from climreg.core.hindcast.plan import Plan
from climreg.core.hindcast.predictor import Predictor, Target, Training
from climreg.core.hindcast.terciles import N_TERCILES, cumulative_probabilities, season_terciles
from climreg.core.refit import predicted_at


def make_forecast(
    predictor: Predictor, training: Training, target: Target, plan: Plan
) -> dict[str, Floats]:
    """Predict a target, by a predictor that was learned from `training`.

    Returns
    -------
    dict of arrays
        By (row, cell): `predicted`, `linear_predictor` and `climatology`. With inner folds also
        the bounds `lower` and `upper`, and `terciles_coincide`, which is 1 where the row has no
        probabilities. With those, by (row, tercile, cell): the `threshold`, and the probability of
        a value at or below it, by the model (`cumulative`) and by climatology (`climatological`).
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
        forecast |= _intervals_and_terciles(predictor, training, target, plan.level)
        # Near zero, the distribution of a root can lie wholly above the prediction.
        forecast["lower"] = np.minimum(forecast["lower"], predicted)
    return forecast


def _intervals_and_terciles(
    predictor: Predictor, training: Training, target: Target, level: float
) -> dict[str, Floats]:
    n_rows = target.design.n_rows
    n_cells = training.block.n_cells
    forecast = {}
    for name in ("lower", "upper", "terciles_coincide"):
        forecast[name] = np.empty((n_rows, n_cells))
    for name in ("threshold", "cumulative", "climatological"):
        forecast[name] = np.empty((n_rows, N_TERCILES, n_cells))

    tails = np.array([1 - level, 1 + level]) / 2
    distributions = predictor.distributions(target)
    for season, terciles in season_terciles(training, target).items():
        rows = target.seasons == season
        predictive = distributions[season]
        lower, upper = predictive.quantile(tails).swapaxes(0, 1)
        forecast["lower"][rows] = lower
        forecast["upper"][rows] = upper
        forecast["terciles_coincide"][rows] = terciles.coincide
        forecast["threshold"][rows] = terciles.thresholds
        forecast["cumulative"][rows] = cumulative_probabilities(predictive, terciles)
        forecast["climatological"][rows] = terciles.shares
    return forecast
