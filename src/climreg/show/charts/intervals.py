"""Estimates with their intervals."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from climreg.core.arrays import AnyArray, Floats
from climreg.show.charts.canvas import BLUE, INK, VERMILION, Canvas, quantity, short, zero_line

if TYPE_CHECKING:
    from climreg.show.charts.maps import Layer

MOST_ROWS = 100
ROW_HEIGHT = 0.22
# Indices that declare no units may still differ in size, so a few terms get an axis each.
_OWN_AXES = 6


def rows(
    ax: Axes,
    names: Sequence[object],
    values: Floats,
    bounds: Floats | None = None,
    filled: AnyArray | None = None,
) -> None:
    """Give each name a row, with a point, `filled` or open, and its `bounds` (2, row)."""
    places = np.arange(len(names))
    if bounds is not None:
        ax.hlines(places, bounds[0], bounds[1], color=BLUE, linewidth=1.5)
    faces = BLUE if filled is None else np.where(filled, BLUE, "white")
    ax.scatter(values, places, 36, faces, edgecolors=BLUE, zorder=3)
    ax.set_yticks(places, [short(name) for name in names])
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.xaxis.set_major_locator(MaxNLocator(5))
    zero_line(ax, upright=True)


def along_cells(canvas: Canvas, layers: Sequence["Layer"]) -> None:
    """Draw cells that make no map: a row for each station, or a profile along their coordinate."""
    first = layers[0].values
    dim = max(first.dims, key=first.sizes.__getitem__)
    labels = first[dim].to_numpy()
    listed = len(labels) <= (MOST_ROWS if labels.dtype.kind not in "iuf" else 12)
    height = 1.3 + ROW_HEIGHT * len(labels) if listed else 3
    axes = canvas.panels(len(layers), height)
    for ax, layer in zip(axes, layers, strict=True):
        values = layer.values.to_numpy().ravel()
        bounds = None if layer.bounds is None else layer.bounds.to_numpy().reshape(2, -1)
        marks = None if layer.marks is None else layer.marks.to_numpy().ravel()
        if listed:
            rows(ax, list(labels), values, bounds, marks)
            canvas.label(ax, layer.title, layer.label, str(dim))
            continue
        measured = labels.dtype.kind in "iuf"
        order = np.argsort(labels if measured else values)
        x = labels[order] if measured else np.arange(len(labels))
        if bounds is not None:
            ax.fill_between(x, *bounds[:, order], color=BLUE, alpha=0.2, linewidth=0)
        ax.plot(x, values[order], color=BLUE)
        if marks is not None:
            ax.plot(x[marks[order]], values[order][marks[order]], "o", color=BLUE, markersize=4)
        zero_line(ax)
        name = (
            quantity(str(dim), first[dim].attrs.get("units", "")) if measured else f"{dim}, by rank"
        )
        canvas.label(ax, layer.title, name, layer.label)
    if layers[0].marks is not None:
        canvas.legend(
            axes[0],
            [(Line2D([], [], color=BLUE, marker="o", linestyle=""), "filled: " + layers[0].rule)],
            most=70,
        )


def by_units(
    canvas: Canvas,
    title: str,
    label: str,
    names: Sequence[str],
    units: Sequence[str],
    values: Floats,
    bounds: Floats | None,
) -> None:
    """Draw coefficients. Only those with the same units share an axis."""
    groups = [np.flatnonzero(np.array(units) == each).tolist() for each in dict.fromkeys(units)]
    if len(names) <= _OWN_AXES and bounds is not None and any(units):
        groups = [[k] for k in range(len(names))]
    if len(groups) > (canvas.room or len(groups)):
        groups = [list(range(len(names)))]
    heights = [0.45 + ROW_HEIGHT * len(each) for each in groups]
    sharing = {"height_ratios": heights} if len(groups) > 1 else {}
    axes = canvas.panels(len(groups), float(np.mean(heights)) + 0.5 + 0.4 / len(groups), **sharing)  # type: ignore[arg-type]
    for ax, group in zip(axes, groups, strict=True):
        alike = len({units[k] for k in group}) == 1
        shown = [names[k] if alike else quantity(names[k], units[k]) for k in group]
        rows(ax, shown, values[group], None if bounds is None else bounds[:, group])
        canvas.label(ax, title * (ax is axes[0]), quantity(label, units[group[0]] * alike))


def ellipse(
    canvas: Canvas,
    title: str,
    labels: Sequence[str],
    centre: Floats,
    outline: Floats,
    bounds: Floats,
) -> None:
    """Draw a joint region, and each term's own interval (term, 2) through its centre."""
    (ax,) = canvas.panels(1, 4.8, width=5.2)
    (region,) = ax.fill(*outline, facecolor=(BLUE, 0.2), edgecolor=BLUE)
    (own,) = ax.plot(bounds[0], [centre[1]] * 2, color=VERMILION)
    ax.plot([centre[0]] * 2, bounds[1], color=VERMILION)
    (point,) = ax.plot(*centre, "o", color=INK)
    limits = ax.get_xlim(), ax.get_ylim()
    zero_line(ax)
    zero_line(ax, upright=True)
    ax.set(xlim=limits[0], ylim=limits[1])
    ax.xaxis.set_major_locator(MaxNLocator(5))
    canvas.label(ax, title, *labels)
    canvas.legend(ax, [(point, "estimate"), (region, "joint region"), (own, "each alone")])
