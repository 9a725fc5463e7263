"""Figures of a verification."""

from climreg.models.verification.result import Verification
from climreg.results.figures import maps, picking, predictions
from climreg.results.figures.labels import period, place, y_label, y_name
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.show.charts import skill
from climreg.show.charts.layers import Layer

# For each score that can show skill: its value with none, and how far above that its colours go.
_SCALES = {
    **dict.fromkeys(["r", "r_anomaly", "r_detrended", "r_category", "spearman"], (0.0, 1.0)),
    **dict.fromkeys(["msss", "rpss"], (0.0, None)),
    **dict.fromkeys(["two_afc", "generalised_roc", "roc_area"], (0.5, 0.5)),
}


def figures(result: Verification) -> dict[str, Drawer]:
    """Give the figures of a verification, with the default first."""
    drawers: dict[str, Drawer] = {"map": _map} if result.status.size > 1 else {}
    if "predicted" in result.dataset:
        drawers |= {"series": _series, "scatter": _scatter}
    if "probability" in result.dataset:
        drawers |= {"reliability": _reliability, "roc": _roc}
    return drawers


def _map(result: Verification, options: FigureOptions) -> None:
    """Map the correlation that is tested and a skill score, or the variable asked for."""
    names = [result.tested, "rpss" if "rpss" in result.dataset else "msss"][: options.most_panels]
    if options.variable:
        names = [options.variable]
    maps.draw_maps([_layer(result, name, options) for name in names], options)


def _layer(result: Verification, name: str, options: FigureOptions) -> Layer:
    if name not in _SCALES or name not in result.dataset:
        return maps.variable_layer(result.dataset, name)
    settings = result.settings
    no_skill, reach = _SCALES[name]
    title = f"Skill of the forecast of {y_name(settings)}{period(settings)}"
    parts = (result[name].attrs["long_name"],)
    symbol = name.upper() if name in ("msss", "rpss") else name.replace("_", " ")
    label = f"{symbol}; there is skill above {no_skill:g}"
    layer = Layer(result[name], title, label, parts=parts, centre=no_skill, reach=reach)
    if name != result.tested:
        return layer
    dots = maps.stippling(options.stipple, result.significant, result["pvalue"], settings.alpha)
    return maps.stippled(layer, dots)


def _title(result: Verification, cell: predictions.OneSeries) -> str:
    scores = [f"{name} = {float(cell.dataset[name]):z.2f}" for name in (result.tested, "msss")]
    return f"Forecast of {y_name(result.settings)}{cell.where}\n{'; '.join(scores)}"


def _series(result: Verification, options: FigureOptions) -> None:
    cell = predictions.one_series(result.dataset, options)
    predictions.draw_series(cell, _title(result, cell), options)


def _scatter(result: Verification, options: FigureOptions) -> None:
    cell = predictions.one_series(result.dataset, options)
    observed = cell.dataset["observed"].to_numpy()
    predicted = cell.dataset["predicted"].to_numpy()
    label = y_label(result.settings)
    if result.settings.cycle:
        observed = observed - cell.dataset["climatology"].to_numpy()
        predicted = predicted - cell.dataset["climatology"].to_numpy()
        label += ", less climatology"
    skill.scatter(options.canvas, _title(result, cell), label, observed, predicted)


def _cells_named(result: Verification, options: FigureOptions) -> tuple[Verification, str]:
    """Give the cells that `sel` leaves, and words for them."""
    at = picking.positions(result.status, options.sel)
    cells = result.isel(at)
    name = y_name(result.settings) + place(result.status, at)
    return cells, f"{name}, all cells" if cells.cell_dims else name


def _reliability(result: Verification, options: FigureOptions) -> None:
    cells, name = _cells_named(result, options)
    skill.reliability(options.canvas, f"Reliability, {name}", cells.reliability_curve())


def _roc(result: Verification, options: FigureOptions) -> None:
    cells, name = _cells_named(result, options)
    scores = cells.area_scores()
    legend = {side: f"area {float(scores[f'roc_area_{side}']):.2f}" for side in ("below", "above")}
    skill.roc(options.canvas, f"ROC, {name}", cells.roc_curve(), legend)
