"""The scores of each kind of forecast. Arrays are (row, ..., cell), and NaN where not verified."""

import numpy as np

from climreg.core.arrays import Booleans, Floats
from climreg.core.design import Design
from climreg.core.hindcast.baselines import trend_design
from climreg.core.hindcast.scores import correlation, mean_where, probability_scores
from climreg.core.hindcast.terciles import (
    LOWER,
    at_or_below,
    categories_of,
    category_probabilities,
)
from climreg.core.verification import order_scores

# Three shares that were each rounded to a whole percent miss one by less than this.
_ROUNDING = 0.025
# Probabilities that differ by rounding alone should tie in a ROC curve.
_DECIMALS = 10


def value_scores(
    observed: Floats, predicted: Floats, climatology: Floats, design: Design
) -> dict[str, Floats]:
    """Score single values. The `design` is that of the mean, or of the mean cycle."""
    known = ~np.isnan(observed + predicted)
    errors = predicted - observed
    mse = mean_where(errors**2, known)
    compared = known & ~np.isnan(climatology)
    mse_climatology = mean_where((climatology - observed) ** 2, compared)
    ratio = mean_where(errors**2, compared) / np.where(mse_climatology > 0, mse_climatology, np.nan)
    return {
        "r": correlation(observed, predicted, _mean_alone(design)),
        "r_detrended": correlation(observed, predicted, trend_design(design)),
        **order_scores(observed, predicted)._asdict(),
        "rmse": np.sqrt(mse),
        "bias": mean_where(errors, known),
        "msss": 1 - ratio,
    }


def tercile_scores(
    observed: Floats, probability: Floats, thresholds: Floats, shares: Floats
) -> dict[str, Floats]:
    """Score `probability` (row, category, cell), against what `Reference.terciles` gives."""
    category = observed_category(observed, thresholds)
    # Three probabilities give no interval, nor anything else that needs a whole distribution.
    unknown = np.full(observed.shape, np.nan)
    forecast = {
        "probability": probability,
        "cumulative": probability.cumsum(axis=1)[:, :-1],
        "threshold": thresholds,
        "climatological": shares,
        "lower": unknown,
        "upper": unknown,
        "crps": unknown,
    }
    scores = probability_scores(np.where(np.isnan(category), np.nan, observed), forecast)
    return {name: score for name, score in scores.items() if name not in ("coverage", "crps")}


def observed_category(observed: Floats, thresholds: Floats) -> Floats:
    """Number each observation's category from 0, for below normal."""
    category = categories_of(observed, thresholds).argmax(axis=1)
    return np.where(np.isnan(observed + thresholds[:, LOWER]), np.nan, category)


def ensemble_mean(members: Floats) -> Floats:
    """Average the `members` (row, member, cell) that are present."""
    return np.asarray(np.nansum(members, axis=1) / (~np.isnan(members)).sum(axis=1))


def shares_of_members(members: Floats, thresholds: Floats) -> Floats:
    """Give the share (row, category, cell) of the members that falls in each category."""
    n_below = at_or_below(members[:, None], thresholds[:, :, None]).sum(axis=2)
    cumulative = n_below / (~np.isnan(members)).sum(axis=1, keepdims=True)
    cumulative[np.isnan(thresholds)] = np.nan
    return category_probabilities(cumulative).round(_DECIMALS)


def as_shares(given: Floats, whole: float) -> tuple[Floats, Booleans]:
    """Make probabilities (row, category, cell), which should sum to `whole`, sum to one exactly.

    Also tells which cells have some that are negative, or too far from that sum.
    """
    total = given.sum(axis=1, keepdims=True)
    is_wrong = (given < -_ROUNDING * whole) | (np.abs(total / whole - 1) > _ROUNDING)
    return (given / total).clip(0, 1).round(_DECIMALS), np.asarray(is_wrong.any(axis=(0, 1)))


def _mean_alone(design: Design) -> Design:
    ones = np.ones((1, design.n_rows))
    return Design(ones, {}, design.precision[-1:], design.root_weights, design.steps)
