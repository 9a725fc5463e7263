"""Skill scores of each cell. See "Hindcasts" in docs/methods.md, under Scores.

Arrays are (row, cell), and NaN where a row was not verified. Each score is (cell,).
"""

from collections.abc import Mapping

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats
from climreg.core.design import Design
from climreg.core.hindcast.baselines import climatology_design, trend_design
from climreg.core.hindcast.terciles import (
    ABOVE,
    BELOW,
    LOWER,
    N_CATEGORIES,
    at_or_below,
    categories_of,
)
from climreg.core.ranks import ranks
from climreg.core.refit import Block, least_squares, predicted_at
from climreg.core.verification import generalised_roc, order_scores

POINT_SCORES = (
    "r", "r_climatology", "r_detrended", "spearman", "two_afc", "rmse", "msss", "msss_trend",
)  # fmt: skip
PROBABILITY_SCORES = (
    "rps", "rpss", "roc_area", "roc_area_below", "roc_area_above", "reliability", "coverage",
    "generalised_roc", "crps",
)  # fmt: skip
EVENT_SCORES = ("brier", "roc_area", "reliability")
# The CRPS is twice the mean quantile score. These are the middles of equal steps of probability.
CRPS_SHARES = tuple((np.arange(20) + 0.5) / 20)
# The bins of probability in which reliability is measured.
N_BINS = 5
# A series that keeps less than this share of its size about its base is only rounding.
_FLAT = 1e-13


def mean_where(values: AnyArray, known: Booleans) -> Floats:
    """Average each cell's known rows."""
    if known.all():
        return np.asarray(values.mean(axis=0))
    return np.asarray(values.sum(axis=0, where=known) / known.sum(axis=0))


def correlation(observed: Floats, predicted: Floats, base: Design) -> Floats:
    """Correlate two sets of series, once the columns of `base` are fitted to each and removed."""
    known = ~np.isnan(observed + predicted)
    products = _products(
        _unit_residuals(observed, known, base), _unit_residuals(predicted, known, base)
    )
    return np.asarray(np.clip(products, -1, 1))


def point_scores(
    observed: Floats, forecast: Mapping[str, Floats], design: Design
) -> dict[str, Floats]:
    """Give the POINT_SCORES of what `make_forecast` gives, with the forecast of a `trend` alone."""
    predicted = forecast["predicted"]
    known = ~np.isnan(observed + predicted)
    mse = mean_where((observed - predicted) ** 2, known)
    mse_climatology = mean_where((observed - forecast["climatology"]) ** 2, known)
    mse_trend = mean_where((observed - forecast["trend"]) ** 2, known)
    anomalies = [np.where(known, values, np.nan) for values in (observed, predicted)]
    if design.n_cycle:
        anomalies = [
            np.where(known, _unit_residuals(values, known, climatology_design(design)), np.nan)
            for values in anomalies
        ]
    spearman, two_afc = order_scores(*anomalies)
    return {
        "spearman": spearman,
        "two_afc": two_afc,
        "r": correlation(observed, predicted, climatology_design(design)),
        "r_climatology": correlation(observed, forecast["climatology"], climatology_design(design)),
        "r_detrended": correlation(observed, predicted, trend_design(design)),
        "rmse": np.sqrt(mse),
        "msss": 1 - mse / mse_climatology,
        "msss_trend": 1 - mse_trend / mse_climatology,
    }


def probability_scores(observed: Floats, forecast: Mapping[str, Floats]) -> dict[str, Floats]:
    """Give the PROBABILITY_SCORES of what `make_forecast` gives, with its `probability`."""
    known = ~np.isnan(observed + forecast["cumulative"][:, LOWER])
    not_exceeded = at_or_below(observed[:, None], forecast["threshold"])
    rps = _ranked_probability_score(forecast["cumulative"], not_exceeded, known)
    rps_climatology = _ranked_probability_score(forecast["climatological"], not_exceeded, known)

    events = categories_of(observed, forecast["threshold"])
    probability = forecast["probability"]
    roc_area_below = _roc_area(probability[:, BELOW], events[:, BELOW], known)
    roc_area_above = _roc_area(probability[:, ABOVE], events[:, ABOVE], known)
    reliabilities = [
        _reliability(probability[:, category], events[:, category], known)
        for category in range(N_CATEGORIES)
    ]

    category = np.where(known, events.argmax(axis=1), np.nan)
    lower, upper = forecast["lower"], forecast["upper"]
    covered = (observed >= lower) & (observed <= upper)
    return {
        "rps": rps,
        "rpss": 1 - rps / rps_climatology,
        "roc_area": (roc_area_below + roc_area_above) / 2,
        "roc_area_below": roc_area_below,
        "roc_area_above": roc_area_above,
        "reliability": np.mean(reliabilities, axis=0),
        "coverage": mean_where(covered, ~np.isnan(observed + lower + upper)),
        "generalised_roc": generalised_roc(category, probability),
        "crps": mean_where(forecast["crps"], ~np.isnan(forecast["crps"])),
    }


def crps_of_quantiles(observed: Floats, quantiles: Floats) -> Floats:
    """Give the CRPS (row, cell) of forecasts from their quantiles (row, CRPS_SHARES, cell)."""
    errors = observed[:, None] - quantiles
    shares = np.array(CRPS_SHARES)
    return np.asarray(2 * (shares @ errors - np.minimum(errors, 0).sum(axis=1)) / len(shares))


def event_scores(observed: Floats, probability: Floats) -> dict[str, Floats]:
    """Give the EVENT_SCORES of the `probability` (row, cell) that y is one."""
    known = ~np.isnan(observed + probability)
    return {
        "brier": mean_where((observed - probability) ** 2, known),
        "roc_area": _roc_area(probability, observed == 1, known),
        "reliability": _reliability(probability, observed == 1, known),
    }


def _products(first: Floats, second: Floats) -> Floats:
    """Sum the products of two arrays over their rows."""
    return np.asarray(np.einsum("rc,rc->c", first, second))


def _unit_residuals(values: Floats, known: Booleans, base: Design) -> Floats:
    """Give what `base` leaves of the known values, at unit length, and zero at the other rows."""
    if not known.all():
        values = np.where(known, values, np.nan)
    block = Block.of(values, base)
    residuals = block.values - predicted_at(least_squares(block, block.present)["coef"], base)
    residuals *= block.present
    length = np.sqrt(_products(residuals, residuals))
    rounding = _FLAT * np.sqrt(_products(block.values, block.values))
    return residuals / np.where(length > rounding, length, np.nan)


def _ranked_probability_score(
    cumulative: Floats, not_exceeded: Booleans, known: Booleans
) -> Floats:
    """Give the mean of the summed squared errors of probabilities (row, tercile, cell)."""
    return mean_where(((cumulative - not_exceeded) ** 2).sum(axis=1), known)


def _roc_area(probability: Floats, event: Booleans, known: Booleans) -> Floats:
    """Give the chance that an event had a higher probability than a non-event, by Mann-Whitney."""
    # Unknown rows are ranked last, where they change no other rank.
    ranked = ranks(np.where(known, probability, np.inf).T.copy(), np.array([len(known)]))
    known_event = event & known
    n_events = known_event.sum(axis=0)
    n_others = known.sum(axis=0) - n_events
    wins = np.einsum("cr,rc->c", ranked, known_event) - n_events * (n_events + 1) / 2
    return np.asarray(wins / (n_events * n_others))


def _reliability(probability: Floats, event: Booleans, known: Booleans) -> Floats:
    """Give the Brier score's term: the mean squared gap between probability and frequency."""
    n_cells = known.shape[1]
    # Unknown rows go to one more bin, which is dropped.
    bins = np.where(known, np.minimum(probability * N_BINS, N_BINS - 1), N_BINS).astype(np.int64)
    slots = (bins * n_cells + np.arange(n_cells)).ravel()

    def sum_by_bin(weights: Floats | None) -> AnyArray:
        return np.bincount(slots, weights, (N_BINS + 1) * n_cells).reshape(-1, n_cells)[:N_BINS]

    count = sum_by_bin(None)
    gap = sum_by_bin((probability - event).ravel())
    return np.asarray((gap**2 / np.maximum(count, 1)).sum(axis=0) / count.sum(axis=0))
