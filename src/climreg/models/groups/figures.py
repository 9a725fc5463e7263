"""The figures of groups: their own side by side, and their estimates in one."""

import functools
import re
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from climreg.design.spec import INTERCEPT
from climreg.models.groups.result import Grouped
from climreg.results.figures import masks, panels, picking, plot
from climreg.results.figures.labels import period, place, refuse_blank, y_name
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.results.summary import percent_level
from climreg.show.charts import intervals
from climreg.show.charts.canvas import Canvas, quantity
from climreg.show.charts.layers import Layer

# The variable that sums a result up is the first of these that it has with a p-value.
_ESTIMATES = ("coef", "r")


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
    """Draw a panel for each group, or for those that `sel` names."""
    grouping = grouped.grouping
    own = options.without(grouping.dim)
    names = {position: _name(grouped, position) for position in _chosen_groups(grouped, options)}

    def draw_at(position: int, canvas: Canvas) -> list[Layer]:
        mask = masks.at(options.mask, grouping.dim, grouping.labels[position])
        of_group = replace(own, canvas=canvas, mask=mask, gathered=[])
        plot.gather(grouped.parts[position], kind, of_group)
        return of_group.gathered

    def for_all(title: str, position: int) -> str:
        """Take a group's season out of its title, and its period, which may differ by a year."""
        title = re.sub(f", {re.escape(names[position])}(?=,|$)", "", title, flags=re.MULTILINE)
        if len(names) == 1:
            return title
        return title.replace(period(grouped.parts[position].settings), period(grouped.settings))

    first = next(iter(names))
    canvas = options.canvas if len(names) == 1 else Canvas()
    first_layers = draw_at(first, canvas)
    if not first_layers and len(names) == 1:
        canvas.heading(f"{names[first]}: {for_all(canvas.full_title, first)}")
    elif not first_layers:
        reworded = functools.partial(for_all, position=first)
        panels.side_by_side(options.canvas, names, draw_at, grouping.dim, reworded)
    else:
        # Of several groups, each shows its first map, unless more are asked for.
        shows_all = len(names) == 1 or options.terms or own.panels is not None
        for position, name in names.items():
            layers = first_layers if position == first else draw_at(position, Canvas())
            for layer in layers if shows_all else layers[:1]:
                title = for_all(layer.title, position)
                parts = layer.parts if name in layer.parts else (name, *layer.parts)
                options.gathered.append(replace(layer, title=title, parts=parts))


def _name(grouped: Grouped, position: int) -> str:
    grouping = grouped.grouping
    if grouping.dim == "quantile":
        return f"{grouping.labels[position]:g} quantile"
    return grouping.names[position]


def _chosen_groups(grouped: Grouped, options: FigureOptions) -> list[int]:
    """Find the groups that are asked for, by label or by name, as 1 or "Jan"."""
    grouping = grouped.grouping
    asked = options.panel_labels if options.panels == grouping.dim else []
    if grouping.dim in options.sel:
        asked = [options.sel[grouping.dim]]
    labels = xr.DataArray(grouping.labels, dims=grouping.dim, name=grouping.dim)
    positions = [
        grouping.names.index(label) if label in grouping.names else picking.position(labels, label)
        for label in asked
    ]
    return positions or list(range(len(labels)))


def _estimates(whole: Grouped, options: FigureOptions) -> None:
    """Give each group a row, with its estimate and its interval."""
    grid = whole.parts[0].status
    at = picking.one_cell(grid, options.without(whole.grouping.dim).sel)
    grouped = whole.isel(at)
    settings = grouped.settings
    table = grouped.tabulated()
    name = _estimate_name(grouped.parts[0])
    refuse_blank(table[name])
    by_label = {str(name): table}
    if "term" in table[name].dims:
        known = table["term"].to_numpy().tolist()
        usual = [term for term in known if term != INTERCEPT] or known
        terms = options.chosen_terms(known, usual[: options.most_panels])
        units = grouped.units_in_words()
        by_label = {quantity(term, units.get(term, "")): table.sel(term=term) for term in terms}

    names = grouped.grouping.names
    axes = options.canvas.panels(len(by_label), 1.4 + intervals.ROW_HEIGHT * len(names))
    title = f"{y_name(settings)} by {grouped.grouping.dim}{place(grid, at)}{period(settings)}"
    for ax, (label, found) in zip(axes, by_label.items(), strict=True):
        bounds = None
        if "lower" in found and found["lower"].dims == found[name].dims:
            bounds = np.array([found["lower"], found["upper"]])
            label += f", with {percent_level(settings.level)} interval"
        filled = (found["pvalue"] <= settings.alpha).to_numpy()
        intervals.rows(ax, names, found[name].to_numpy(), bounds, filled)
        options.canvas.label(ax, x=f"{label}. Filled: p ≤ {settings.alpha:g}")
    options.canvas.heading(title)
