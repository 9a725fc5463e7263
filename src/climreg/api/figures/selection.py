"""Figures of a selection."""

from collections.abc import Callable
from typing import Any

import numpy as np
import xarray as xr

from climreg.api.candidates import Candidates
from climreg.api.figures.request import Asked, period, place, refuse_blank
from climreg.api.selection import Selection
from climreg.core.selection.options import PENALISED
from climreg.show import selection_text
from climreg.show.charts import choices, intervals
from climreg.show.charts.canvas import quantity
from climreg.show.charts.maps import Layer
from climreg.show.charts.scales import diverging_for

_MOST_MODELS = 20
_MOST_COLUMNS = 25


def kinds(choice: Selection) -> dict[str, Callable[[Selection, Asked], None]]:
    """Give the figures of a selection, with the default first."""
    found: dict[str, Callable[[Selection, Asked], None]] = {}
    if choice.status.size > 1:
        found["map"] = _map
    if choice._candidates.field_pools:
        found["pool"] = _pool
    found |= (
        {"path": _path} if choice.dataset.attrs["method"] in PENALISED else {"subsets": _subsets}
    )
    return found | {"coefficients": _coefficients, "stability": _stability}


def chosen_pool(candidates: Candidates, asked: Asked) -> tuple[str, str]:
    """Give the pool that `term` names, or the first; and any words for the title."""
    names = [str(pool.part.variable) for pool in candidates.field_pools]
    if len(names) == 1:
        return names[0], ""
    name = asked.chosen_terms(names, names)[0]
    return name, f" in {name} (1 of {len(names)} pools)"


def pool_layer(coef: xr.DataArray, settings: Any, ending: str) -> Layer:
    """Give the map of a pool's coefficients, with dots on its cells if few are in use."""
    used = abs(coef) > 0
    few: dict[str, Any] = (
        {"marks": used, "rule": "in the model"} if 4 * used.sum() < coef.count() else {}
    )
    label = quantity("coefficient", coef.attrs.get("units", ""))
    return Layer(coef, f"Predictors of {settings['predictand']}{ending}", label, **few)


def _one(choice: Selection, asked: Asked) -> tuple[Selection, str]:
    at = asked.one_cell(choice.status)
    own = choice.isel(at)
    refuse_blank(own.coef)
    return own, place(choice.status, at) + period(choice.dataset.attrs)


def _map(choice: Selection, asked: Asked) -> None:
    if asked.variable:
        return asked.draw_maps([asked.plain_layer(choice.dataset)])
    settings, first = choice.dataset.attrs, int("intercept" in choice.terms[:1])
    counts = choice.selected.sum(choice.status.dims).to_numpy()[first:]
    usual = [
        choice.terms[first + k]
        for k in np.sort(np.argsort(-counts, kind="stable")[: asked.most_panels])
    ]
    layers = [
        Layer(
            choice[term],
            f"{settings['predictand']}: {term}",
            quantity("coefficient", choice[term].attrs.get("units", ""))
            + "; white where not chosen",
            diverging_for(settings["predictand"]),
        )
        for term in asked.chosen_terms(choice.terms, usual)
    ]
    return asked.draw_maps(layers, len(counts) * (not asked.terms))


def _pool(whole: Selection, asked: Asked) -> None:
    choice, ending = _one(whole, asked)
    name, words = chosen_pool(choice._candidates, asked)
    _, places = choice._candidates.pool_named(name)
    coef = choice.on_pool(pool=name).assign_attrs(
        units=str(choice.dataset["units"].values[places.start])
    )
    asked.without_sel().draw_maps([pool_layer(coef, choice.dataset.attrs, words + ending)])


def _path(whole: Selection, asked: Asked) -> None:
    choice, ending = _one(whole, asked)
    path, settings, candidates = choice.path(), choice.dataset.attrs, choice._candidates
    columns = candidates.columns().copy()
    for column, source in candidates.model.fields.items():
        columns[column] = source.at_cell({})
    scaled = path["coef"].to_numpy() * np.nanstd(columns[-path.sizes["term"] :], axis=1)
    name = {"ridge": "Ridge trace", "lasso": "Lasso path"}.get(
        settings["method"], "Elastic-net path"
    )
    labels = (
        quantity("effect of one sd", settings["predictand_units"]),
        selection_text.CRITERIA[settings["criterion"]],
    )
    title = f"{name} for {settings['predictand']}{ending}"
    choices.penalty_path(asked.canvas, title, path, scaled, float(choice.penalty), labels)


def _subsets(whole: Selection, asked: Asked) -> None:
    choice, ending = _one(whole, asked)
    settings, exact = choice.dataset.attrs, choice.dataset.attrs["method"] == "subset"
    path = choice.path(3 if exact else 1)
    scores = path["score"].to_numpy().ravel()
    members = path["selected"].to_numpy().reshape(len(scores), -1)
    order = (
        np.argsort(-scores if settings["criterion"] == "adj_r2" else scores)
        if exact
        else np.arange(len(scores))
    )
    order = order[np.isfinite(scores[order])]
    refuse_blank(scores)
    order = order[:_MOST_MODELS] if exact else order[-_MOST_MODELS:]
    best = (members[order] == choice.selected.to_numpy()[settings["forced"] :]).all(axis=1)
    counts = members[order].sum(axis=0)
    shown = np.sort(np.argsort(-counts, kind="stable")[:_MOST_COLUMNS])
    shown = shown[counts[shown] > 0] if len(counts) > _MOST_COLUMNS and counts.any() else shown
    choices.models(
        asked.canvas,
        f"{'The best subsets' if exact else 'The steps of the search'} for "
        f"{settings['predictand']}{ending}",
        path["term"].to_numpy()[shown].tolist(),
        members[order][:, shown],
        scores[order],
        best,
        selection_text.CRITERIA[settings["criterion"]],
    )


def _coefficients(whole: Selection, asked: Asked) -> None:
    choice, ending = _one(whole, asked)
    usual = (choice.chosen or choice.terms[choice.dataset.attrs["forced"] :])[: intervals.MOST_ROWS]
    coef = choice.coef.sel(term=asked.chosen_terms(choice.terms, usual))
    intervals.by_units(
        asked.canvas,
        f"The model chosen for {choice.dataset.attrs['predictand']}{ending}",
        "coefficient",
        coef["term"].to_numpy().tolist(),
        coef["units"].to_numpy().tolist(),
        coef.to_numpy(),
        None,
    )


def _stability(whole: Selection, asked: Asked) -> None:
    choice, ending = _one(whole, asked)
    draw_stability(choice.stability(), asked, ending)


def draw_stability(shares: xr.Dataset, asked: Asked, ending: str) -> None:
    """Draw the candidates that resamples choose most often."""
    top = shares.isel(
        term=np.argsort(-shares["frequency"].to_numpy(), kind="stable")[:_MOST_MODELS]
    )
    choices.shares(
        asked.canvas,
        f"Stability of the choice for {shares.attrs['predictand']}{ending}",
        f"share of {shares.attrs['replicates']} resamples that choose it",
        top["term"].to_numpy().tolist(),
        top["frequency"].to_numpy(),
        top["chance"].to_numpy(),
    )
