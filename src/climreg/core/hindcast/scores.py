"""Skill scores of each cell. Arrays are (row, cell), and NaN where a row was not verified."""

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats
from climreg.core.design import Design
from climreg.core.ranks import ranks
from climreg.core.refit import Block, least_squares, predicted_at

N_BINS = 5
# A series that keeps less than this share of its size about its base is only rounding.
_FLAT = 1e-13


def mean(values: AnyArray, known: Booleans) -> Floats:
    """Average each cell's known rows."""
    if known.all():
        return np.asarray(values.mean(axis=0))
    return np.asarray(values.sum(axis=0, where=known) / known.sum(axis=0))


def correlation(observed: Floats, predicted: Floats, base: Design) -> Floats:
    """Correlate two sets of series, once the columns of `base` are fitted to each and removed."""
    known, parts = ~np.isnan(observed + predicted), []
    for values in (observed, predicted):
        block = Block.of(values if known.all() else np.where(known, values, np.nan), base)
        left = block.values - predicted_at(least_squares(block, block.present)["coef"], base)
        left *= block.present
        size, whole = (np.sqrt(np.einsum("rc,rc->c", v, v)) for v in (left, block.values))
        parts.append(left / np.where(size > _FLAT * whole, size, np.nan))
    return np.asarray(np.clip(np.einsum("rc,rc->c", *parts), -1, 1))


def point_scores(
    observed: Floats, predicted: Floats, climatology: Floats, trend: Floats
) -> dict[str, Floats]:
    """Give `rmse`, and the skill of the model (`msss`) and of a line alone (`msss_trend`)."""
    known = ~np.isnan(observed + predicted)
    model, usual, line = (
        mean((observed - each) ** 2, known) for each in (predicted, climatology, trend)
    )
    return {"rmse": np.sqrt(model), "msss": 1 - model / usual, "msss_trend": 1 - line / usual}


def outcomes(observed: Floats, thresholds: Floats) -> Booleans:
    """Tell, as (row, category, ...), whether a value is below, near or above normal."""
    below, above = observed <= thresholds[:, 0], observed > thresholds[:, 1]
    return np.stack([below, ~below & ~above, above], axis=1)


def by_category(cumulative: Floats) -> Floats:
    """Turn the probabilities (row, tercile, cell) of not passing each tercile into three."""
    lower, upper = cumulative[:, 0], cumulative[:, 1]
    return np.stack([lower, upper - lower, 1 - upper], axis=1)


def probability_scores(observed: Floats, found: dict[str, Floats]) -> dict[str, Floats]:
    """Score what `issue` gives: its intervals, and its tercile probabilities."""
    known = ~np.isnan(observed + found["cumulative"][:, 0])
    reached = observed[:, None] <= found["threshold"]
    rps, usual = (
        mean(((found[name] - reached) ** 2).sum(axis=1), known)
        for name in ("cumulative", "climatological")
    )
    events, probability = outcomes(observed, found["threshold"]), found["probability"]
    below, above = (_roc_area(probability[:, k], events[:, k], known) for k in (0, 2))
    misfit = sum(_reliability(probability[:, k], events[:, k], known) for k in range(3))
    covered = (observed >= found["lower"]) & (observed <= found["upper"])
    return {
        "rps": rps,
        "rpss": 1 - rps / usual,
        "roc_area": (below + above) / 2,
        "roc_area_below": below,
        "roc_area_above": above,
        "reliability": np.asarray(misfit) / 3,
        "coverage": mean(covered, ~np.isnan(observed + found["lower"] + found["upper"])),
    }


def _roc_area(probability: Floats, event: Booleans, known: Booleans) -> Floats:
    """Give the chance that an event had the higher probability than a non-event."""
    ranked = ranks(np.where(known, probability, np.inf).T.copy(), np.array([len(known)]))
    hits = (event & known).sum(axis=0)
    wins = np.einsum("cr,rc->c", ranked, event & known) - hits * (hits + 1) / 2
    return np.asarray(wins / (hits * (known.sum(axis=0) - hits)))


def _reliability(probability: Floats, event: Booleans, known: Booleans) -> Floats:
    """Give the Brier score's term: the mean squared gap between probability and frequency."""
    n_cells = known.shape[1]
    bins = np.where(known, np.minimum(probability * N_BINS, N_BINS - 1), N_BINS).astype(np.int64)
    slots, size = (bins * n_cells + np.arange(n_cells)).ravel(), (N_BINS + 1) * n_cells
    count, gap = (
        np.bincount(slots, weights, size).reshape(-1, n_cells)[:N_BINS]
        for weights in (None, (probability - event).ravel())
    )
    return np.asarray((gap**2 / np.maximum(count, 1)).sum(axis=0) / count.sum(axis=0))
