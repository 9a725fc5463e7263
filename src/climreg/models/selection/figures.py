"""Figures of a selection."""

from dataclasses import replace

import numpy as np
import xarray as xr

from climreg.core.arrays import AnyArray, Integers
from climreg.core.selection.options import PENALISED
from climreg.models.selection.candidates import Candidates
from climreg.models.selection.result import Selection
from climreg.models.selection.text import criterion_in_words
from climreg.results.estimates.figures import measure_of, term_in_words
from climreg.results.figures import maps, picking
from climreg.results.figures.labels import place, refuse_blank, season_and_period, y_name
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.show.charts import choices, intervals
from climreg.show.charts.canvas import Canvas, quantity
from climreg.show.charts.layers import Layer
from climreg.show.charts.scales import diverging_for

_MOST_MODELS = 20
_MOST_COLUMNS = 25
_SUBSETS_OF_A_SIZE = 3
# The cells of a pool that are in the model get rings if they are under this share of it.
_FEW_CELLS = 0.25
_UNCHOSEN = "not chosen"
_PATH_TITLES = {"ridge": "Ridge trace", "lasso": "Lasso path", "elastic-net": "Elastic-net path"}


def figures(choice: Selection) -> dict[str, Drawer]:
    """Give the figures of a selection, with the default first."""
    drawers: dict[str, Drawer] = {}
    if choice.status.size > 1:
        drawers["map"] = _map
    if choice.state.field_names:
        drawers["pool"] = _pool
    if choice.settings.method in PENALISED:
        drawers["path"] = _path
    else:
        drawers["subsets"] = _subsets
    return drawers | {"coefficients": _coefficients, "stability": _stability}


def chosen_pool(candidates: Candidates, options: FigureOptions) -> tuple[str, str]:
    """Give the pool that `term` names, or else the first; and any words for the title."""
    names = candidates.field_names
    if len(names) == 1:
        return names[0], ""
    name = options.chosen_terms(names, names)[0]
    return name, f" in {name} (1 of {len(names)} pools)"


def draw_pool(coef: xr.DataArray, title: str, options: FigureOptions) -> None:
    """Map a pool's coefficients, with rings around its cells if few are in use."""
    layer = Layer(coef, title, quantity("coefficient", coef.attrs.get("units", "")), zero=_UNCHOSEN)
    in_use = abs(coef) > 0
    if in_use.sum() < _FEW_CELLS * coef.count():
        layer = replace(layer, ringed=in_use)
    maps.draw_maps([layer], options.off_the_grid())


def draw_stability(choice: Selection, shares: xr.Dataset, canvas: Canvas, ending: str = "") -> None:
    """Draw the candidates that resamples choose most often."""
    leading = shares.isel(term=_largest(shares["frequency"].to_numpy(), _MOST_MODELS))
    choices.shares(
        canvas,
        f"Stability of the choice for {y_name(choice.settings)}{ending}",
        f"share of {shares.attrs['replicates']} resamples that choose it",
        leading["term"].to_numpy().tolist(),
        leading["frequency"].to_numpy(),
        leading["chance"].to_numpy(),
    )


def _largest(values: AnyArray, count: int) -> Integers:
    """Give the places of the largest values, in falling order."""
    return np.argsort(-values, kind="stable")[:count]


def _one_series(choice: Selection, options: FigureOptions) -> tuple[Selection, str]:
    """Give the selection in the cell asked for, and the end of its title."""
    at = picking.one_cell(choice.status, options.sel)
    cell = choice.isel(at)
    refuse_blank(cell.coef)
    return cell, place(choice.status, at) + season_and_period(choice)


def _map(choice: Selection, options: FigureOptions) -> None:
    """Map the coefficients of the terms that are chosen in the most cells."""
    if options.variable:
        maps.draw_maps([maps.variable_layer(choice.dataset, options.variable)], options)
        return
    settings = choice.settings
    title = f"Predictors chosen for {y_name(settings)}{season_and_period(choice)}"
    colours = diverging_for(settings.predictand)
    first = int(choice.state.matrix.spec.intercept)
    slopes = choice.terms[first:]
    n_cells = choice.selected.sum(choice.status.dims).to_numpy()[first:]
    most_chosen = [slopes[term] for term in np.sort(_largest(n_cells, options.most_panels))]
    layers = []
    for term in options.chosen_terms(choice.terms, most_chosen):
        coef = choice[term].assign_coords(term=term)
        layer = Layer(
            coef,
            title,
            quantity("coefficient", coef.attrs.get("units", "")),
            colours,
            parts=(term_in_words(choice, term),),
            measure=None if options.panels == "term" else measure_of(choice, term),
            zero=_UNCHOSEN,
        )
        layers.append(layer)
    maps.draw_maps(layers, options, out_of=0 if options.terms else len(slopes))


def _pool(whole: Selection, options: FigureOptions) -> None:
    choice, ending = _one_series(whole, options)
    name, which = chosen_pool(choice.state, options)
    _, terms = choice.state.pool_named(name)
    units = str(choice.dataset["units"].values[terms.start])
    coef = choice.on_pool(pool=name).assign_attrs(units=units)
    draw_pool(coef, f"Predictors of {y_name(choice.settings)}{which}{ending}", options)


def _path(whole: Selection, options: FigureOptions) -> None:
    """Draw each candidate's effect, and the criterion, against the penalty."""
    choice, ending = _one_series(whole, options)
    settings = choice.settings
    path = choice.path()
    candidates = choice.state.kernel_matrix().at_cell({})[-path.sizes["term"] :]
    effects = path["coef"].to_numpy() * np.nanstd(candidates, axis=1)
    labels = (quantity("effect of one sd", settings.predictand_units), criterion_in_words(settings))
    title = f"{_PATH_TITLES[settings.method]} for {y_name(settings)}{ending}"
    choices.penalty_path(options.canvas, title, path, effects, float(choice.penalty), labels)


def _subsets(whole: Selection, options: FigureOptions) -> None:
    """Draw the members of the best subsets, or of the last steps of a search."""
    choice, ending = _one_series(whole, options)
    settings = choice.settings
    is_exact = settings.method == "subset"
    path = choice.path(_SUBSETS_OF_A_SIZE if is_exact else 1)
    scores = path["score"].to_numpy().ravel()
    refuse_blank(scores)
    if is_exact:
        title = "The best subsets"
        best_first = np.argsort(-scores if settings.criterion == "adj_r2" else scores)
        models = best_first[np.isfinite(scores[best_first])][:_MOST_MODELS]
    else:
        title = "The steps of the search"
        models = np.flatnonzero(np.isfinite(scores))[-_MOST_MODELS:]

    members = path["selected"].to_numpy().reshape(len(scores), -1)[models]
    is_chosen = (members == choice.selected.to_numpy()[settings.forced :]).all(axis=1)
    n_models = members.sum(axis=0)
    terms = np.sort(_largest(n_models, _MOST_COLUMNS))
    if len(n_models) > _MOST_COLUMNS and n_models.any():
        terms = terms[n_models[terms] > 0]
    choices.subset_table(
        options.canvas,
        f"{title} for {y_name(settings)}{ending}",
        path["term"].to_numpy()[terms].tolist(),
        members[:, terms],
        scores[models],
        is_chosen,
        criterion_in_words(settings),
    )


def _coefficients(whole: Selection, options: FigureOptions) -> None:
    choice, ending = _one_series(whole, options)
    usual = choice.chosen or choice.terms[choice.settings.forced :]
    coef = choice.coef.sel(term=options.chosen_terms(choice.terms, usual[: intervals.MOST_ROWS]))
    intervals.by_units(
        options.canvas,
        f"The model chosen for {y_name(choice.settings)}{ending}",
        "coefficient",
        coef["term"].to_numpy().tolist(),
        coef["units"].to_numpy().tolist(),
        coef.to_numpy(),
        None,
    )


def _stability(whole: Selection, options: FigureOptions) -> None:
    choice, ending = _one_series(whole, options)
    draw_stability(choice, choice.stability(), options.canvas, ending)
