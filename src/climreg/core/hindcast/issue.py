"""One forecast: a model learned from some rows, and what it says of others.

Nothing here reads y outside the rows `trains`, which is why a hindcast cannot leak.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers
from climreg.core.design import Design
from climreg.core.hindcast import law
from climreg.core.hindcast.plan import Plan, climatology
from climreg.core.refit import Block, Learner, held_out, least_squares, predicted_at
from climreg.core.significance import t_critical

TRANSFORMS = ("auto", "none", "sqrt", "log")


class Target(NamedTuple):
    """The rows to predict: their design, and the season of each."""

    design: Design
    seasons: Integers


def to_model_scale(values: Floats, transform: str) -> Floats:
    """Put values through a transform that the user named."""
    with np.errstate(all="ignore"):
        if transform == "log":
            return np.log(values)
        return np.sqrt(values) if transform == "sqrt" else values


def on_model_scale(block: Block, transform: str) -> Block:
    """Give the block that models are fitted to."""
    if transform not in ("sqrt", "log"):
        return block
    values = to_model_scale(block.observed, transform)
    return replace(block, values=np.where(block.present, values, 0))


def issue(
    block: Block, scaled: Block, plan: Plan, learn: Learner, trains: Booleans, target: Target
) -> dict[str, AnyArray]:
    """Predict a target from the rows `trains` of a block, and of it `on_model_scale`.

    Returns
    -------
    dict of arrays, with cells along the last axis
        `coef`; and by row `predicted`, `linear` (that on the model's scale) and `climatology`.
        With inner folds also `lower` and `upper`, and by (row, tercile) the `threshold`, and the
        probability of a value at or below it: `cumulative`, and `climatological`. A row is
        `tied` where its two terciles are equal, and then has no probabilities.
    """
    coef = learn(scaled, trains)["coef"]
    linear = predicted_at(coef, target.design)
    usual = least_squares(block.against(climatology(block.design)), trains)["coef"]
    bounded: Booleans = np.zeros(block.n_cells, np.bool_)
    if plan.transform == "auto":
        bounded = np.asarray(~(block.negative & trains).any(axis=0))
    for season in np.unique(target.seasons):
        if not (known := trains[plan.seasons == season].any(axis=0)).all():
            linear[target.seasons == season] += np.where(known, 0, np.nan)
    found = {
        "coef": coef,
        "linear": linear,
        "predicted": _to_data_scale(linear, plan.transform, bounded),
        "climatology": predicted_at(usual, climatology(target.design)),
    }
    if not plan.inner_folds:
        return found
    found |= _distribution(block, scaled, plan, learn, trains, target, linear, usual, bounded)
    # Near zero, the law of a root can lie wholly above the prediction.
    return found | {"lower": np.minimum(found["lower"], found["predicted"])}


def _distribution(
    block: Block,
    scaled: Block,
    plan: Plan,
    learn: Learner,
    trains: Booleans,
    target: Target,
    linear: Floats,
    usual: Floats,
    bounded: Booleans,
) -> dict[str, AnyArray]:
    """Validate the model and climatology within the rows `trains`, for each season's law.

    `usual` holds the coefficients of the climatology, on the data's scale.
    """
    base, new_base = climatology(block.design), climatology(target.design)
    mean = usual if scaled is block else least_squares(scaled.against(base), trains)["coef"]
    centres = linear, predicted_at(mean, new_base)
    inner = (
        held_out(scaled, learn, trains, plan.inner_folds),
        held_out(scaled.against(base), least_squares, trains, plan.inner_folds),
    )
    # Days of one month differ in their mean, which their terciles follow.
    levels, drift = block.values, np.zeros((len(linear), 1, 1))
    if base.n_cycle and not base.indicators:
        levels, drift = levels - predicted_at(usual, base), predicted_at(usual, new_base)[:, None]
    shape = (len(linear), 2, block.n_cells)
    found = {name: np.empty(linear.shape) for name in ("lower", "upper", "tied")}
    found |= {name: np.empty(shape) for name in ("threshold", "cumulative", "climatological")}
    for season in np.unique(target.seasons):
        rows, past = target.seasons == season, trains & (plan.seasons == season)[:, None]
        values, used = _training_rows(scaled.values, past), past.any(axis=1)
        edges, shares = law.terciles(
            values if levels is scaled.values else _training_rows(levels, past)
        )
        roots, weights = law.Roots.choose(values, bounded), target.design.root_weights[rows]
        model, reference = (
            law.Law.about(centre[rows], values, each[used], base.root_weights[used], roots)
            for centre, each in zip(centres, inner, strict=True)
        )
        model = model._replace(scale=model.scale * _inner_excess(plan, block.design, trains))
        reach = t_critical(model.df, plan.level) * model.scale / weights[:, None]
        for name, bound in {"lower": model.centre - reach, "upper": model.centre + reach}.items():
            found[name][rows] = _to_data_scale(roots.undo(bound), plan.transform, bounded)
        found["threshold"][rows], found["climatological"][rows] = edges + drift[rows], shares
        thresholds = roots.take(to_model_scale(edges + drift[rows], plan.transform))
        found["cumulative"][rows] = law.cumulative(model, reference, thresholds, shares, weights)
        # Where two years in three are dry, "below normal" would be all of them, and "normal" none.
        plain = (
            edges if levels is block.values else law.terciles(_training_rows(block.values, past))[0]
        )
        found["tied"][rows] = (plain[0] == plain[1]) & (past.sum(axis=0) > 1)
    found["cumulative"] = np.where(found["tied"][:, None] == 1, np.nan, found["cumulative"])
    return found


def _training_rows(values: Floats, trains: Booleans) -> Floats:
    used = trains.any(axis=1)
    return values[used] if trains.shape[1] == 1 else np.where(trains[used], values[used], np.nan)


def _to_data_scale(values: Floats, transform: str, bounded: Booleans) -> Floats:
    if transform == "log":
        return np.exp(values)
    if transform == "sqrt":
        return np.square(np.maximum(values, 0))
    return np.where(bounded & (values < 0), 0, values)


def _inner_excess(plan: Plan, design: Design, trains: Booleans) -> Floats:
    """Give the ratio of the outer errors' spread to that of the inner, which had fewer rows.

    It is known for least squares alone, whose error variance goes as 1 + p / (n - p - 1).
    """
    if plan.settings is not None or plan.shortlist:
        return np.ones(1)
    size, count = len(design.columns) - design.indicators, trains.sum(axis=0)
    outer, inner = (
        1 + size / np.maximum(rows - size - 1, 1)
        for rows in (count, count * (1 - 1 / plan.inner_folds))
    )
    return np.asarray(np.sqrt(outer / inner))
