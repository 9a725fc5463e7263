"""Figures of a correlation."""

import itertools
from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import xarray as xr

from climreg.models.correlation.result import Correlation
from climreg.results.figures import maps, picking
from climreg.results.figures.labels import period, place, y_name
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.results.summary import percent_level
from climreg.show.charts import intervals, series
from climreg.show.charts.canvas import PALETTE
from climreg.show.charts.layers import Layer
from climreg.show.charts.scales import Scale, diverging_for

Panel = dict[Hashable, int]
_MOST_LAGS = 8


def figures(corr: Correlation) -> dict[str, Drawer]:
    """Give the figures of a correlation, with the default first."""
    if corr.in_pairs:
        return {"matrix": _matrix}
    drawers: dict[str, Drawer] = {}
    if any(corr.dataset.sizes[dim] > 1 for dim in corr.cell_dims):
        drawers["map"] = _map
    if corr.has_lags:
        drawers["lags"] = _lags
    else:
        drawers["coefficients"] = _coefficients
    return drawers


def by_predictor(corr: Correlation, table: xr.Dataset) -> xr.Dataset:
    """Give a table the dimension `predictor`, even where there is only one."""
    if "predictor" in table.dims:
        return table
    return table.expand_dims(predictor=[corr.settings.predictor])


def _map(corr: Correlation, options: FigureOptions) -> None:
    """Draw a map for each predictor and lag; and after a search, one of the lag too."""
    panels = _panels(corr, options)
    is_asked_for = options.panels in corr.own_dims
    shown = panels if is_asked_for else _thinned(panels, options)
    dots = maps.stippling(options.stipple, corr.significant, corr.pvalue, corr.settings.alpha)
    layers = [_layer(corr, panel, options.variable, dots) for panel in shown]
    has_room = len(layers) == 1 and options.most_panels > 1
    if corr.settings.searched and has_room and not options.variable:
        layers.append(_lag_layer(corr, shown[0], layers[0]))
    maps.draw_maps(layers, options.without(*corr.own_dims), out_of=len(panels))


def _panels(corr: Correlation, options: FigureOptions) -> list[Panel]:
    """List each combination of a predictor and a lag that is asked for, or else all."""
    dims = [dim for dim in corr.r.dims if dim in corr.own_dims]
    choices = [options.along(corr.r[dim], usual=range(corr.r.sizes[dim])) for dim in dims]
    return [dict(zip(dims, panel, strict=True)) for panel in itertools.product(*choices)]


def _thinned(panels: list[Panel], options: FigureOptions) -> list[Panel]:
    """Thin too many panels evenly, to an odd number, which keeps the middle lag."""
    if len(panels) <= (options.canvas.n_given_axes or _MOST_LAGS):
        return panels
    count = options.most_panels
    if count % 2 == 0:
        count -= 1
    if count == 1:
        return [panels[len(panels) // 2]]
    return [panels[round(place)] for place in np.linspace(0, len(panels) - 1, count)]


def _layer(
    corr: Correlation, panel: Panel, variable: str | None, dots: maps.Stippling | None
) -> Layer:
    settings = corr.settings
    name = _predictor(corr, panel)
    title = f"Correlation of {y_name(settings)}"
    parts = []
    if "predictor" in panel:
        parts.append(f"with {name}")
    else:
        title += f" with {name}"
    title += period(settings)
    if "lag" in panel:
        parts.append(_lead(corr, name, corr.r["lag"].to_numpy()[panel["lag"]]))
    elif settings.leads:
        parts.append(_lead(corr, name, settings.leads))
    elif settings.searched:
        parts.append("at the best lag")
    if variable and variable != "r":
        layer = maps.variable_layer(corr.dataset.isel(panel), variable)
        return replace(layer, title=title, parts=tuple(parts))
    label = f"{settings.method.capitalize()} correlation"
    colours = diverging_for(settings.predictand)
    layer = Layer(corr.r.isel(panel), title, label, colours, parts=tuple(parts), reach=1)
    return maps.stippled(layer, dots and dots.isel(panel))


def _predictor(corr: Correlation, panel: Panel) -> str:
    if "predictor" in panel:
        return str(corr.r["predictor"].to_numpy()[panel["predictor"]])
    return corr.settings.predictor


def _lead(corr: Correlation, predictor: str, lag: float) -> str:
    """Say which of the two leads, and by how long."""
    if not lag:
        return "no lag"
    leader = predictor if lag > 0 else y_name(corr.settings)
    return f"{leader} leads by {corr.settings.lasting(abs(lag))}"


def _lag_axis(corr: Correlation, predictor: str) -> str:
    step = corr.settings.lasting(1)
    unit = f"{step.unit}s" if step.length == 1 else f"steps of {step}"
    return f"lag ({unit}); {predictor} leads where it is positive"


def _lag_layer(corr: Correlation, panel: Panel, of_r: Layer) -> Layer:
    """Give the map of the best lag, to stand beside that of r."""
    lag = corr.dataset["lag"].isel(panel)
    return replace(
        of_r,
        values=lag,
        label=_lag_axis(corr, _predictor(corr, panel)),
        parts=(*of_r.parts[:-1], "the best lag"),
        scale=Scale.of_lags(lag.to_numpy()),
    )


def _one_cell(corr: Correlation, options: FigureOptions) -> tuple[Panel, str]:
    """Find the cell asked for, and give the end of its title."""
    grid = corr.r.isel({dim: 0 for dim in corr.own_dims if dim in corr.r.dims})
    cell = picking.one_cell(grid, options.sel)
    return cell, place(corr.r, cell) + period(corr.settings)


def _significant(corr: Correlation, options: FigureOptions) -> maps.Stippling:
    """Give the significant values, which a figure of one series marks even without stippling."""
    rule = options.stipple or "fdr"
    marks = maps.stippling(rule, corr.significant, corr.pvalue, corr.settings.alpha)
    assert marks is not None
    return marks


def _lags(corr: Correlation, options: FigureOptions) -> None:
    settings = corr.settings
    cell, ending = _one_cell(corr, options)
    significant = _significant(corr, options)
    table = corr.tabulated().assign(marks=significant.marks).isel(cell).sortby("lag")
    table = by_predictor(corr, table)
    names = table["predictor"].to_numpy().tolist()
    table = table.sel(predictor=options.chosen_terms(names, names)[: len(PALETTE)])
    series.by_lag(
        options.canvas,
        f"Correlation of {y_name(settings)} by lag{ending}",
        _lag_axis(corr, names[0] if len(names) == 1 else "the predictor"),
        table,
        table["marks"],
        significant.rule,
    )


def _coefficients(corr: Correlation, options: FigureOptions) -> None:
    settings = corr.settings
    cell, ending = _one_cell(corr, options)
    table = by_predictor(corr, corr.tabulated().isel(cell))
    table = table.isel(predictor=slice(intervals.MOST_ROWS))
    names = table["predictor"].to_numpy().tolist()
    if settings.searched:
        label = "r at the best lag"
        bounds = None
    else:
        label = f"r, with {percent_level(settings.level)} interval"
        bounds = np.array([table["lower"], table["upper"]])
    title = f"Correlation with {y_name(settings)}{ending}"
    no_units = [""] * len(names)
    intervals.by_units(options.canvas, title, label, names, no_units, table["r"].to_numpy(), bounds)


def _matrix(corr: Correlation, options: FigureOptions) -> None:
    cell, ending = _one_cell(corr, options)
    significant = _significant(corr, options)
    counts = corr.dataset["nobs"].isel(cell).to_numpy()
    counts = counts[np.tril_indices(len(counts), -1)]
    if corr.settings.period and counts.min() < corr.settings.rows:
        # The period is that of the whole table, of which a pair may cover less.
        most = "" if counts.min() == counts.max() else f" to {counts.max():,}"
        ending = f"{place(corr.r, cell)}, of {counts.min():,}{most} values within "
        ending += str(corr.settings.period)
    series.lower_triangle(
        options.canvas,
        f"{corr.settings.method.capitalize()} correlations{ending}",
        corr.r["variable"].to_numpy().tolist(),
        corr.r.isel(cell).to_numpy(),
        significant.marks.isel(cell).to_numpy(),
        significant.rule,
    )
