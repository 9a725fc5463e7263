"""The figures of an ensemble: maps that are dotted by agreement, and the spread of the runs."""

from dataclasses import replace

import numpy as np

from climreg.labelled.grid.joint_dims import is_model
from climreg.models.ensemble.result import HIGH_AGREEMENT, Ensemble
from climreg.results.figures import maps, picking
from climreg.results.figures.labels import period, place, refuse_blank, y_name
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.show.charts import intervals
from climreg.show.charts.canvas import quantity
from climreg.show.charts.layers import Layer
from climreg.show.charts.scales import diverging_for


def figures(ensemble: Ensemble) -> dict[str, Drawer]:
    """Give the figures, with the default first."""
    drawers: dict[str, Drawer] = {"map": _map} if ensemble.status.size > 1 else {}
    return drawers | {"runs": _runs}


def _map(ensemble: Ensemble, options: FigureOptions) -> None:
    settings = ensemble.settings
    table = ensemble.tabulated()
    layers = []
    for term in options.chosen_terms(ensemble.terms, ensemble.terms[: options.most_panels]):
        if options.variable and options.variable != "mean":
            layer = maps.variable_layer(table.sel(term=term), options.variable)
            layers.append(replace(layer, parts=(term,), measure=term))
            continue
        mean = ensemble[term].assign_coords(term=term)
        title = f"Ensemble mean for {y_name(settings)}{period(settings)}"
        label = quantity(term, mean.attrs.get("units", ""))
        layer = Layer(mean, title, label, diverging_for(settings.predictand), parts=(term,))
        if options.stipple:
            whole = "models" if settings.by_model else "runs"
            rule = f"robust: {HIGH_AGREEMENT:.0%} or more of the {whole} agree in sign"
            layer = replace(layer, marks=ensemble.agrees(term), rule=rule)
        layers.append(layer)
    maps.draw_maps(layers, options)


def _runs(whole: Ensemble, options: FigureOptions) -> None:
    at = picking.one_cell(whole.status, options.sel)
    ensemble = whole.isel(at)
    term, *_ = options.chosen_terms(ensemble.terms, ensemble.terms)
    found = ensemble.dataset.sel(term=term)
    runs = found["runs"]
    refuse_blank(runs)
    present = runs.notnull()
    weights = present / present.sum([dim for dim in runs.dims if not is_model(dim)]).clip(min=1)
    marks = {"mean": float(found["mean"])}
    if "observed" in found:
        marks["observed"] = float(found["observed"])
    kept = present.to_numpy()
    ending = place(whole.status, at) + period(ensemble.settings)
    intervals.histogram(
        options.canvas,
        f"The {ensemble.subject(term)} in {np.count_nonzero(kept):,} runs{ending}",
        quantity(term, found["units"].item()),
        runs.to_numpy()[kept],
        weights.to_numpy()[kept],
        marks,
    )
