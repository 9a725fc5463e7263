"""Figures of a hindcast. Those that it shares with a forecast are in `results.figures`."""

import math
from typing import NamedTuple

import numpy as np
import xarray as xr

from climreg.core.hindcast.terciles import categories_of
from climreg.models.hindcast.result import Hindcast
from climreg.models.selection.figures import chosen_pool, draw_pool
from climreg.results.figures import maps, picking, predictions
from climreg.results.figures.labels import place, season_and_period, y_label, y_name
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.show import text
from climreg.show.charts import skill
from climreg.show.charts.layers import Layer

# From so many forecasts on, a reliability diagram has ten bins, and not five.
_MANY_FORECASTS = 5000


class _Score(NamedTuple):
    """A score's names, its value with no skill, and how far above that its colours reach."""

    title: str
    symbol: str
    no_skill: float
    reach: float | None


_SCORES = {
    "r": _Score("correlation", "r", 0, 1),
    "msss": _Score("mean squared skill score", "MSSS", 0, None),
    "rpss": _Score("ranked probability skill score", "RPSS", 0, None),
    "roc_area": _Score("ROC area", "area", 0.5, 0.5),
}


def figures(check: Hindcast) -> dict[str, Drawer]:
    """Give the figures of a hindcast, with the default first."""
    drawers: dict[str, Drawer] = {}
    if check.status.size > 1:
        drawers["map"] = _map
    drawers |= {"series": _series, "scatter": _scatter}
    if "probability" in check.dataset:
        drawers |= {"reliability": _reliability, "roc": _roc, "terciles": _terciles}
    if check.settings.is_of_an_event:
        drawers |= {"reliability": _reliability, "roc": _roc}
    if check.state.field_names:
        drawers["pool"] = _pool
    return drawers


def _map(check: Hindcast, options: FigureOptions) -> None:
    """Map the correlation and a skill score, or the variable asked for."""
    variable = options.variable
    if not variable:
        names = ["r", "rpss" if "rpss" in check.dataset else "msss"][: options.most_panels]
        layers = [_score_layer(check, name, options) for name in names]
    elif variable in _SCORES and variable in check.dataset:
        layers = [_score_layer(check, variable, options)]
    else:
        layers = [maps.variable_layer(check.dataset, variable)]
    maps.draw_maps(layers, options)


def _score_layer(check: Hindcast, name: str, options: FigureOptions) -> Layer:
    settings = check.settings
    score = _SCORES[name]
    layer = Layer(
        check[name],
        f"Skill of the hindcasts of {y_name(settings)}{season_and_period(check)}",
        f"{score.symbol}; there is skill above {score.no_skill:g}",
        parts=(score.title,),
        centre=score.no_skill,
        reach=score.reach,
    )
    if name != "r" or not settings.replicates:
        return layer
    dots = maps.stippling(options.stipple, check.significant, check.pvalue, settings.alpha)
    return maps.stippled(layer, dots)


def _title(check: Hindcast, cell: predictions.OneSeries) -> str:
    """Name one cell's hindcast, with its scores on a second line."""
    scores = cell.dataset
    correlation = f"r = {float(scores['r']):z.2f}"
    pvalue = float(scores["pvalue"])
    if not math.isnan(pvalue):
        correlation += f", p = {text.pvalue(pvalue)}"
    return (
        f"Hindcast of {y_name(check.settings)}{cell.where}\n"
        f"{correlation}; MSSS = {float(scores['msss']):z.2f}"
    )


def _series(check: Hindcast, options: FigureOptions) -> None:
    cell = predictions.one_series(check.dataset, options)
    predictions.draw_series(cell, _title(check, cell), options)


def _scatter(check: Hindcast, options: FigureOptions) -> None:
    cell = predictions.one_series(check.dataset, options)
    values: xr.Dataset = cell.dataset[["observed", "predicted"]]
    label = y_label(check.settings)
    # The annual cycle would make any model look good.
    if check.settings.cycle:
        values = values - cell.dataset["climatology"]
        label += ", less climatology"
    observed = values["observed"].to_numpy()
    predicted = values["predicted"].to_numpy()
    skill.scatter(options.canvas, _title(check, cell), label, observed, predicted)


def _terciles(check: Hindcast, options: FigureOptions) -> None:
    """Map the likeliest category at one time, or draw one cell's probabilities at all times."""
    predictand = y_name(check.settings)
    if predictions.leaves_a_map(check.dataset, options):
        predictions.draw_tercile_map(check.dataset, f"Hindcast of {predictand}", options)
        return
    cell = predictions.one_series(check.dataset, options)
    observed = cell.dataset["observed"].to_numpy()
    happened = categories_of(observed, cell.dataset["threshold"].to_numpy())
    happened &= ~np.isnan(observed)[:, None]
    title = f"Tercile hindcasts of {predictand}{cell.where}"
    predictions.draw_tercile_bars(cell, title, options, happened)


def _cells_named(check: Hindcast, options: FigureOptions) -> tuple[Hindcast, str]:
    """Give the hindcast of the cells that `sel` leaves, and words for them."""
    at = picking.positions(check.status, options.sel)
    cells = check.isel(at)
    name = y_name(check.settings) + place(check.status, at)
    if cells.status.ndim:
        name += ", all cells"
    return cells, name


def _reliability(check: Hindcast, options: FigureOptions) -> None:
    cells, name = _cells_named(check, options)
    bins = 10 if cells.observed.size > _MANY_FORECASTS else 5
    skill.reliability(options.canvas, f"Reliability, {name}", cells.reliability_curve(bins))


def _roc(check: Hindcast, options: FigureOptions) -> None:
    cells, name = _cells_named(check, options)
    scores = cells.area_scores()
    area = "mean area" if cells.status.ndim else "area"
    names = {side: f"roc_area_{side}" for side in ("below", "above")}
    if check.settings.is_of_an_event:
        names = {"event": "roc_area"}
    legend = {key: f"{area} {float(scores[name]):.2f}" for key, name in names.items()}
    skill.roc(options.canvas, f"ROC, {name}", cells.roc_curve(), legend)


def _pool(check: Hindcast, options: FigureOptions) -> None:
    at = picking.one_cell(check.status, options.sel)
    name, which = chosen_pool(check.state, options)
    title = f"Predictors of {y_name(check.settings)}{which}{place(check.status, at)}"
    draw_pool(check.isel(at).on_pool(pool=name), title, options)
