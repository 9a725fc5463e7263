"""What the commands do with a selection: `select` and `predict`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from climreg.cli.invocation import Invocation, computed, extras_of
from climreg.cli.outputs import Extra
from climreg.cli.predicting import Prediction, PredictionRequest
from climreg.models.selection.call import select
from climreg.models.selection.result import Selection
from climreg.models.selection.text import path_table
from climreg.show.dataset_text import tabulate

_MOST_SHARES = 30


def run(*, path: bool, n_best: int | None, stability: bool, **given: Any) -> None:
    """Run `select`."""
    invocation, arguments = open_candidates(**given)
    choice = computed(select(**arguments))

    def extras(one: Selection) -> list[Extra]:
        found = [_path(one, n_best or 1)] if path or n_best else []
        return [*found, _stability(one)] if stability else found

    invocation.finish(choice, extras_of(choice, extras))


def prediction(choice: Selection, request: PredictionRequest) -> Prediction:
    """Predict from a saved selection."""
    predicted = choice.predict(
        request.x or None, request.level, pool=request.pools or None, at=request.at
    )
    return Prediction.of_mean(choice, predicted, "a new observation")


def open_candidates(
    *,
    source: str,
    predictors: Sequence[str],
    pools: Sequence[str],
    formula: str | None,
    lags: Sequence[str],
    penalty: Sequence[float],
    may_lack_predictors: bool = False,
    **given: Any,
) -> tuple[Invocation, dict[str, Any]]:
    """Open the sources of `select` or `hindcast`, and give the library's arguments.

    With no predictor named, the rest of y's file serves, unless the model `may_lack_predictors`.
    """
    invocation = Invocation(source, given)
    y, x = invocation.predictand_and_predictors(formula, predictors)
    pool = invocation.sources.predictors(pools)
    if not (x or pool or formula or given["each"] or may_lack_predictors):
        x = invocation.sources.other_columns(without=[str(y.name), str(given["weights"])])
    arguments = invocation.library_options([*x, *pool]) | {
        "y": y,
        "x": x or None,
        "pool": pool or None,
        "lags": invocation.leads(lags),
        "penalty": penalty or None,
    }
    return invocation, arguments


def _path(choice: Selection, n_best: int) -> Extra:
    models = choice.path(n_best).compute()
    if choice.cell_dims:
        return Extra("path", tabulate("Path", models[["score"]], choice.cell_dims), models)
    return Extra("path", path_table(models, choice.settings.method), models)


def _stability(choice: Selection) -> Extra:
    shares = choice.stability().compute()
    mean_frequency = shares["frequency"].fillna(0).mean(choice.cell_dims).to_numpy()
    leading = np.argsort(-mean_frequency, kind="stable")[:_MOST_SHARES]
    title = f"How often each candidate is chosen in {shares.attrs['replicates']} resamples"
    if len(leading) < len(mean_frequency):
        title += f"; the top {_MOST_SHARES}"
    return Extra("stability", tabulate(title, shares.isel(term=leading), choice.cell_dims), shares)
