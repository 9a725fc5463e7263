"""Cells that make no map: a row for each station, or a profile along their coordinate."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from matplotlib.lines import Line2D

from climreg.labelled.grid.places import axis_of, in_radians
from climreg.show.charts import intervals
from climreg.show.charts.canvas import BLUE, Canvas, quantity
from climreg.show.charts.layers import Layer, sharing_a_scale, titles

# Up to this many cells that are labelled by numbers are listed, and more make a profile.
_MOST_NUMBERED_ROWS = 12
# More panels than this go two to a row.
_MOST_STACKED = 3


def draw(canvas: Canvas, layers: Sequence[Layer], ends: tuple[float | None, float | None]) -> None:
    """Draw a panel for each layer. Those in one unit share an axis, whose `ends` may be fixed."""
    first = layers[0].values
    dim = max(first.dims, key=lambda dim: first.sizes[dim])
    labels = first[dim].to_numpy()
    numbered = labels.dtype.kind in "iuf"
    most_rows = _MOST_NUMBERED_ROWS if numbered else intervals.MOST_ROWS
    listed = len(labels) <= most_rows
    height = 1.3 + intervals.ROW_HEIGHT * len(labels) if listed else 3
    columns = 1 if len(layers) <= _MOST_STACKED else 2
    axes = canvas.panels(len(layers), height, columns=columns)
    for group in sharing_a_scale(layers):
        for position in group[1:]:
            share = axes[position].sharex if listed else axes[position].sharey
            share(axes[group[0]])

    heading, panel_titles = titles(layers)
    for ax, layer, title in zip(axes, layers, panel_titles, strict=True):
        values = layer.values.to_numpy().ravel()
        bounds = None if layer.bounds is None else layer.bounds.to_numpy().reshape(2, -1)
        marks = None if layer.marks is None else layer.marks.to_numpy().ravel()
        if listed:
            intervals.rows(ax, list(labels), values, bounds, marks)
            canvas.label(ax, title or heading, layer.label, str(dim))
        elif numbered:
            intervals.profile(ax, labels, values, bounds, marks)
            canvas.label(ax, title or heading, axis_name(first[dim]), layer.label)
        else:
            ranks = np.argsort(np.argsort(values))
            intervals.profile(ax, ranks, values, bounds, marks)
            canvas.label(ax, title or heading, f"{dim}, by rank", layer.label)
        if ends != (None, None):
            set_limits = ax.set_xlim if listed else ax.set_ylim
            set_limits(*ends)
    if len(layers) > 1:
        canvas.heading(heading)
    if layers[0].marks is not None:
        dot = Line2D([], [], color=BLUE, marker="o", linestyle="")
        canvas.legend(axes[0], [(dot, f"filled: {layers[0].rule}")], most=70)


def axis_name(coordinate: xr.DataArray) -> str:
    """Name a coordinate, with its units."""
    axis = axis_of(coordinate)
    if axis is not None and not in_radians(coordinate.name, coordinate.variable):
        return "latitude (°N)" if axis == "latitude" else "longitude (°E)"
    return quantity(str(coordinate.name), coordinate.attrs.get("units", ""))
