"""The figures of groups: their own side by side, and their estimates in one."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from climreg.design.spec import INTERCEPT
from climreg.errors import OptionError
from climreg.models.groups.result import Grouped
from climreg.results.figures import picking, plot
from climreg.results.figures.labels import period, place, refuse_blank
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.results.summary import percent_level
from climreg.show.charts import intervals, maps
from climreg.show.charts.canvas import Canvas, quantity
from climreg.show.charts.maps import Layer

# The variable that sums a result up is the first of these that it has with a p-value.
_ESTIMATES = ("coef", "r")
# In inches, for two panels side by side.
_PANELS_WIDTH = 10


def figures(grouped: Grouped) -> dict[str, Drawer]:
    """Give the figures that every group has, and one of all their estimates, the default first."""
    kinds = [plot.figures_of(part) for part in grouped.parts]
    drawers: dict[str, Drawer] = {
        kind: functools.partial(_of_each, kind)
        for kind in kinds[0]
        if all(kind in own for own in kinds)
    }
    if _estimate_name(grouped.parts[0]) is None:
        return drawers
    if "map" in drawers:
        return drawers | {"groups": _estimates}
    return {"groups": _estimates} | drawers


def _estimate_name(part: Any) -> str | None:
    """Name the variable that has one tested value for each term and cell, if there is one."""
    dataset = part.dataset
    for name in _ESTIMATES:
        if name in dataset and "pvalue" in dataset and dataset[name].dims == dataset["pvalue"].dims:
            return name if set(dataset[name].dims) <= {"term", *part.cell_dims} else None
    return None


def _of_each(kind: str, grouped: Grouped, options: FigureOptions) -> None:
    """Draw one group's figure if `sel` names one, and else a panel for each."""
    dim = grouped.grouping.dim
    own_options = options.without(dim)
    names = grouped.grouping.names
    if dim in options.sel:
        label = options.sel[dim]
        at = (
            names.index(label)
            if label in names
            else picking.positions(grouped.status, {dim: label})[dim]
        )
        plot.draw(grouped.parts[at], kind, own_options)
        _name_panel(options.canvas, names[at])
        return

    # A first drawing, on a canvas that is thrown away, shows what kind of figure this is.
    trial = Canvas()
    layers: list[Layer] = []
    plot.draw(grouped.parts[0], kind, replace(own_options, canvas=trial, gathered=layers))
    if layers:
        _maps(kind, grouped, own_options)
        return
    if trial.n_panels > 1:
        raise OptionError(
            f"This figure has several panels for one {dim}. Name that, as in "
            f"sel={{{dim!r}: {grouped.grouping.labels[0]!r}}} (--sel "
            f"{dim}={grouped.grouping.labels[0]})."
        )
    axes = options.canvas.panels(len(names), 3.1, columns=2, width=_PANELS_WIDTH)
    for ax, name, part in zip(axes, names, grouped.parts, strict=True):
        canvas = Canvas(ax)
        plot.draw(part, kind, replace(own_options, canvas=canvas))
        _name_panel(canvas, name)
        legend = ax.get_legend()
        if legend is not None and ax is not axes[0]:
            legend.remove()


def _name_panel(canvas: Canvas, name: str) -> None:
    canvas.first.set_title(f"{name}: {canvas.first.get_title(loc='left')}")


def _maps(kind: str, grouped: Grouped, options: FigureOptions) -> None:
    """Draw each group's first map, or those of the terms named, with one scale for each term."""
    by_group = []
    for name, part in zip(grouped.grouping.names, grouped.parts, strict=True):
        layers: list[Layer] = []
        plot.draw(part, kind, replace(options, gathered=layers))
        shown = layers if options.terms else layers[:1]
        by_group.append([replace(layer, title=f"{name}: {layer.title}") for layer in shown])
    scaled = [maps.on_one_scale(of_term) for of_term in zip(*by_group, strict=True)]
    maps.draw(
        options.canvas,
        [layer for layers in scaled for layer in layers],
        coastlines=options.coastlines,
    )


def _estimates(whole: Grouped, options: FigureOptions) -> None:
    """Give each group a row, with its estimate and its interval."""
    grid = whole.parts[0].status
    at = picking.one_cell(grid, options.without(whole.grouping.dim).sel)
    grouped = whole.isel(at)
    settings = grouped.settings
    table = grouped.tabulated()
    name = _estimate_name(grouped.parts[0])
    refuse_blank(table[name])
    panels = {str(name): table}
    if "term" in table[name].dims:
        known = table["term"].to_numpy().tolist()
        usual = [term for term in known if term != INTERCEPT] or known
        terms = options.chosen_terms(known, usual[: options.most_panels])
        panels = {
            quantity(term, table["units"].sel(term=term).item()): table.sel(term=term)
            for term in terms
        }

    names = grouped.grouping.names
    axes = options.canvas.panels(len(panels), 1.4 + intervals.ROW_HEIGHT * len(names))
    title = f"{settings.predictand} by {grouped.grouping.dim}{place(grid, at)}{period(settings)}"
    for ax, (label, found) in zip(axes, panels.items(), strict=True):
        bounds = None
        if "lower" in found and found["lower"].dims == found[name].dims:
            bounds = np.array([found["lower"], found["upper"]])
            label += f", with {percent_level(settings.level)} interval"
        filled = (found["pvalue"] <= settings.alpha).to_numpy()
        intervals.rows(ax, names, found[name].to_numpy(), bounds, filled)
        options.canvas.label(
            ax, title if ax is axes[0] else "", f"{label}. Filled: p ≤ {settings.alpha:g}"
        )
