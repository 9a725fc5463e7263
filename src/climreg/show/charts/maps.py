"""A statistic over its cells: a map, points, or a section."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import matplotlib as mpl
import numpy as np
import xarray as xr
from matplotlib import patheffects
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from climreg.core.arrays import AnyArray, Booleans, Floats
from climreg.errors import OptionError
from climreg.show.charts import cell_lists, geography, keys, marks, projections, sheet
from climreg.show.charts.canvas import INK, PALE, WIDTH, Canvas, short
from climreg.show.charts.frames import TICK_SIZE, Frame
from climreg.show.charts.geography import Geography
from climreg.show.charts.keys import Meaning
from climreg.show.charts.layers import Layer, MapStyle, sharing_a_scale, titles
from climreg.show.charts.projections import ProjectedFrame
from climreg.show.charts.scales import Scale

# The height of a section over its width.
_SECTION_ASPECT = 0.6
_NAMES_PER_INCH = 6
# Beyond this many, points are too small to have an outline.
_MANY_POINTS = 2000
# Up to this many stations are named, and drawn with this area in square points.
_NAMED_POINTS = 12
_NAMED_POINT_AREA = 90
_PRESSURE_UNITS = ("pa", "hpa", "mb", "millibars")
# In inches: the least width that a lone map's text may take, and the lengths of a colour bar.
_LEAST_TEXT_WIDTH = 4.5
_SHORTEST_BAR = 1.6
_LONGEST_BAR = 4.6
_LINE_HEIGHT = 0.16
# In points.
_ABOVE_A_LABEL = 17


def draw(canvas: Canvas, layers: Sequence[Layer], style: MapStyle) -> None:
    """Draw a panel for each layer. They share their cells, and those in one unit a colour bar."""
    groups = sharing_a_scale(layers)
    first = layers[0].values
    where = Geography.of(first, style.central_longitude)
    if where is None and (style.projection is not None or style.central_longitude is not None):
        raise OptionError(
            "A projection and a central longitude need a map, and these cells have no latitude "
            "and longitude to make one. Leave them out."
        )
    if style.hatch and all(layer.marks is None for layer in layers):
        raise OptionError(
            "hatch=True marks what is not significant, and this map has no test. Pass one as "
            "mask=, or leave hatch out."
        )
    if style.label is not None:
        layers = [replace(layer, label=style.label) for layer in layers]
    if where is None and first.squeeze().ndim < 2:
        if style.label is None:
            layers = [_labelled_for_an_axis(layer) for layer in layers]
        cell_lists.draw(canvas, layers, (style.scale.vmin, style.scale.vmax))
    elif canvas.n_given_axes:
        _on_callers_axes(canvas, layers, groups, where, style)
    else:
        _on_a_sheet(canvas, layers, groups, where, style)


def _labelled_for_an_axis(layer: Layer) -> Layer:
    """Say that an axis, unlike a colour bar, shows the logarithms themselves."""
    return (
        replace(layer, label=f"{layer.label}, as a power of ten") if layer.is_logarithm else layer
    )


class _Panel:
    """One layer on its axes, whose `size` is in inches. A section has no frame."""

    def __init__(
        self, ax: Axes, layer: Layer, frame: Frame | None, size: tuple[float, float]
    ) -> None:
        self.ax = ax
        self.layer = layer
        self.frame = frame
        self.size = size
        self.values = self._arranged(layer.values).astype(np.float64, copy=False)
        self.in_view = self.values if frame is None else frame.in_view(self.values)

    def draw(self, scale: Scale, style: MapStyle) -> list[Meaning]:
        """Draw the cells and their marks, and give what the key must explain."""
        meanings = []
        is_about_zero = self.layer.centre == 0 and scale.levels[0] <= 0 < scale.levels[-1]
        if self.layer.scale is None and is_about_zero and (self.values == 0).any():
            scale = scale.with_white_zero()
            meanings.append(Meaning("White", self.layer.zero))
        frame = self.frame
        inches = self.size[0]
        if frame is not None:
            frame.set_up(self.ax, inches)
        if frame is not None and frame.where.kind == "points":
            meanings += self._draw_points(frame, scale, hatch=style.hatch)
        else:
            meanings += self._draw_cells(scale, hatch=style.hatch)
        if frame is not None and style.coastlines:
            frame.draw_coast(self.ax, inches)
        return meanings

    def label(self, canvas: Canvas, title: str, *, left: bool = True, bottom: bool = True) -> None:
        """Write the title, and name the edges that no other panel adjoins."""
        if self.frame is not None:
            self.frame.name_edges(self.ax, self.size[0], left=left, bottom=bottom)
            # A longitude stands above a round map.
            room: dict[Any, Any] = {"axes.titlepad": _ABOVE_A_LABEL} if self.frame.is_round else {}
            with mpl.rc_context(room):
                canvas.label(self.ax, title)
            return
        y, x = (cell_lists.axis_name(self.layer.values[dim]) for dim in self.layer.values.dims)
        self.ax.tick_params(labelleft=left, labelbottom=bottom, labelsize=TICK_SIZE)
        canvas.label(self.ax, title, x if bottom else "", y if left else "")

    def _arranged(self, data: xr.DataArray) -> AnyArray:
        if self.frame is None:
            return data.transpose(*self.layer.values.dims).to_numpy()
        return self.frame.where.arranged(data)

    def _marked(self, *, hatch: bool) -> Booleans:
        """Give the cells with a value that pass the test or, for hatching, that do not."""
        assert self.layer.marks is not None
        passes = self._arranged(self.layer.marks)
        return np.asarray((~passes if hatch else passes) & ~np.isnan(self.values))

    def _draw_cells(self, scale: Scale, *, hatch: bool) -> list[Meaning]:
        layer = self.layer
        self.ax.set_facecolor(PALE)
        if self.frame is None:
            cells = _section(self.ax, layer.values, scale, self.size)
        else:
            self.frame.paint(self.ax, self.values, scale.style, self.size[0])
            cells = self.frame.cells()
        page = marks.Page(self.ax, cells, self.size)
        meanings = []
        if layer.marks is not None and hatch:
            marks.hatch(page, self._marked(hatch=True))
            meanings.append(Meaning("Hatched", f"not {layer.rule}"))
        elif layer.marks is not None:
            marks.dot(page, self._marked(hatch=False))
            meanings.append(Meaning("Dots", layer.rule))
        if layer.ringed is not None:
            marks.ring(page, self._arranged(layer.ringed))
            none = "" if layer.ringed.any() else " (no cell is)"
            meanings.append(Meaning("Rings", f"in the model{none}"))
        if np.isnan(self.values).any() or (self.frame is not None and self.frame.has_gaps):
            meanings.append(Meaning("Grey", layer.blank))
        return meanings

    def _draw_points(self, frame: Frame, scale: Scale, *, hatch: bool) -> list[Meaning]:
        ax = self.ax
        values = self.values.ravel()
        x, y = frame.to_axes(frame.where.lon.ravel(), frame.where.lat.ravel())
        area = float(np.clip(1400 * self.size[0] / values.size, 2, 12 * self.size[0]))
        if values.size <= _NAMED_POINTS:
            area = max(area, _NAMED_POINT_AREA)
            self._name_points(x, y, area)
        outline = 0.4 if values.size < _MANY_POINTS else 0.0
        on_axes: dict[str, Any] = {"transform": ax.transData}
        style = {"s": area, "edgecolors": INK, "linewidths": outline, **on_axes}
        ax.scatter(x, y, c=values, zorder=3, **style, **scale.style)
        meanings = []
        if self.layer.marks is not None:
            marked = self._marked(hatch=hatch).ravel()
            mark: dict[str, Any]
            if hatch:
                mark = marks.SLASH | {"markersize": 1.4 * area**0.5, "markeredgewidth": 0.8}
                meanings.append(Meaning("Slashes", f"not {self.layer.rule}"))
            else:
                mark = marks.DOT | {"markersize": min(0.45 * area**0.5, 3), "markeredgewidth": 0.4}
                meanings.append(Meaning("Dots", self.layer.rule))
            ax.plot(x[marked], y[marked], zorder=4, **mark, **on_axes)
        is_blank = np.isnan(values)
        if is_blank.any():
            ax.scatter(
                x[is_blank], y[is_blank], s=area, c=PALE, linewidths=0, zorder=2.5, **on_axes
            )
            meanings.append(Meaning("Grey", self.layer.blank))
        return meanings

    def _name_points(self, x: Floats, y: Floats, area: float) -> None:
        """Write any names that stations have, on the side that faces the middle of the map."""
        data = self.layer.values
        if data.ndim != 1 or data[data.dims[0]].dtype.kind not in "OU":
            return
        middle = np.mean(self.ax.get_xlim())
        gap = 2 + area**0.5 / 2
        for name, across, up in zip(data[data.dims[0]].to_numpy(), x, y, strict=True):
            is_left = across < middle
            self.ax.annotate(
                short(name, 20),
                (across, up),
                (gap if is_left else -gap, 0),
                textcoords="offset points",
                ha="left" if is_left else "right",
                va="center",
                fontsize=TICK_SIZE,
                path_effects=[patheffects.withStroke(linewidth=2, foreground="white")],
            )


def _on_a_sheet(
    canvas: Canvas,
    layers: Sequence[Layer],
    groups: list[list[int]],
    where: Geography | None,
    style: MapStyle,
) -> None:
    """Make a figure that is cut to fit its maps. Those that share a bar are put together."""
    frame = None
    if where is not None and style.projection is None:
        frame = Frame(where)
    elif where is not None:
        crs = projections.chosen_crs(style.projection, style.central_longitude, where)
        frame = ProjectedFrame(where, crs)
    aspect = _SECTION_ASPECT if frame is None else frame.aspect
    plan = sheet.plan(groups, aspect, labels_around=frame is not None and frame.is_round)
    width, height = plan.size
    text_width = max(width + 0.2, _LEAST_TEXT_WIDTH / plan.n_columns)
    axes = canvas.loose_panels(len(layers), plan.size, text_width, frame and frame.crs)
    order = [position for row in plan.rows for position in row]
    panels = {
        position: _Panel(ax, layers[position], frame, plan.size)
        for position, ax in zip(order, axes, strict=True)
    }

    figure = canvas.figure
    bars = []
    meanings: list[Meaning] = []
    for group in groups:
        members = [panels[position] for position in group]
        scale = _shared_scale(members, style)
        for panel in members:
            meanings += panel.draw(scale, style)
        spanned = width * min(len(group), plan.n_columns)
        shortest = max(_SHORTEST_BAR, 0.7 * text_width)
        length = float(np.clip(0.85 * spanned, min(shortest, _LONGEST_BAR), _LONGEST_BAR))
        if scale.ticks:
            room = WIDTH - 1 if len(group) > 1 or plan.n_columns == 1 else text_width
            length = max(length, min(keys.length_for_names(scale), room))
        bar_ax = figure.add_axes((0, 0, length / width, sheet.BAR_THICKNESS / height))
        keys.colour_bar(figure, scale, members[0].layer.label, length, cax=bar_ax)
        bars.append((bar_ax, [panel.ax for panel in members]))

    heading, panel_titles = titles(layers)
    for row in plan.rows:
        for column, position in enumerate(row):
            group = next(group for group in groups if position in group)
            is_lowest = len(group) - group.index(position) <= plan.n_columns
            title = panel_titles[position] if len(layers) > 1 else heading
            panels[position].label(canvas, title, left=column == 0, bottom=is_lowest)
    full_width = min(WIDTH, plan.n_columns * (text_width + 0.3))
    sheet.arrange(
        figure,
        [[panels[position].ax for position in row] for row in plan.rows],
        bars,
        heading=canvas.heading(heading, full_width) if len(layers) > 1 else None,
        key=keys.key(figure, _key(meanings, layers), full_width) if meanings else None,
    )


def _on_callers_axes(
    canvas: Canvas,
    layers: Sequence[Layer],
    groups: list[list[int]],
    where: Geography | None,
    style: MapStyle,
) -> None:
    """Draw on axes as they are. The key goes under each colour bar, in words."""
    axes = canvas.panels(len(layers), height=0)
    if style.projection is not None:
        raise OptionError(
            "projection= is for a new figure. With ax=, make those axes with cartopy's projection."
        )
    dpi = canvas.figure.dpi
    panels = []
    for ax, layer in zip(axes, layers, strict=True):
        size = (ax.bbox.width / dpi, ax.bbox.height / dpi)
        frame = None
        if where is not None:
            crs = getattr(ax, "projection", None)
            frame = Frame(where) if crs is None else ProjectedFrame(where, crs, is_callers=True)
            frame.set_up(ax, size[0])
            ax.apply_aspect()
            size = (ax.bbox.width / dpi, ax.bbox.height / dpi)
        panels.append(_Panel(ax, layer, frame, size))
    for group in groups:
        members = [panels[position] for position in group]
        scale = _shared_scale(members, style)
        meanings = [meaning for panel in members for meaning in panel.draw(scale, style)]
        key = keys.in_words(_key(meanings, [panel.layer for panel in members]))
        owners = [panel.ax for panel in members]
        boxes = [ax.get_position(original=True) for ax in owners]
        share = max(box.x1 for box in boxes) - min(box.x0 for box in boxes)
        length = 0.8 * share * canvas.figure.get_figwidth()
        label = f"{members[0].layer.label}\n{key}".strip()
        # The bar takes room from its panels for its words too, as the figure may have no layout.
        height = max(box.y1 for box in boxes) - min(box.y0 for box in boxes)
        room = _LINE_HEIGHT * (3 + label.count("\n")) / (height * canvas.figure.get_figheight())
        place = {"ax": owners, "shrink": 0.8, "aspect": 30, "pad": 0.12, "fraction": min(room, 0.4)}
        keys.colour_bar(canvas.figure, scale, label, length, **place)
    heading, panel_titles = titles(layers)
    for panel, title in zip(panels, panel_titles, strict=True):
        panel.label(canvas, title)
    canvas.heading(heading)


def _shared_scale(panels: Sequence[_Panel], style: MapStyle) -> Scale:
    layer = panels[0].layer
    if layer.scale is not None:
        return layer.scale
    values = [panel.in_view for panel in panels]
    scale = Scale.fitting(values, layer.cmap, layer.centre, layer.reach, style.scale)
    return scale.as_powers_of_ten() if layer.is_logarithm else scale


def _key(meanings: Sequence[Meaning], layers: Sequence[Layer]) -> list[Meaning]:
    """Give each meaning once, with the marks before the colours. Say so if no cell has a dot."""
    distinct = sorted(dict.fromkeys(meanings), key=lambda each: each.name in ("White", "Grey"))
    if any(layer.marks.any() for layer in layers if layer.marks is not None):
        return distinct
    return [
        Meaning(name, f"{words} (no cell is)" if name == "Dots" else words)
        for name, words in distinct
    ]


def _section(ax: Axes, data: xr.DataArray, scale: Scale, size: tuple[float, float]) -> marks.Cells:
    """Draw two dimensions that are not a map, such as level and latitude."""
    y_dim, x_dim = data.dims
    width, height = size
    y = _positions_along(ax.yaxis, data[y_dim].to_numpy(), height, rotation=0)
    x = _positions_along(ax.xaxis, data[x_dim].to_numpy(), width, rotation=90)
    x_bounds = geography.edges(x)
    y_bounds = geography.edges(y)
    ax.pcolormesh(x_bounds, y_bounds, data.to_numpy(), rasterized=True, **scale.style)
    ax.spines[:].set_visible(True)
    y_attrs = data[y_dim].attrs
    if y_attrs.get("positive") == "down" or str(y_attrs.get("units")).lower() in _PRESSURE_UNITS:
        ax.invert_yaxis()
    return marks.Cells(
        size=data.size,
        at=lambda across, up: geography.cell_between(x_bounds, y_bounds, across, up),
        centres=lambda cells: (x[cells % len(x)], y[cells // len(x)]),
    )


def _positions_along(axis: Axis, labels: AnyArray, inches: float, *, rotation: int) -> Floats:
    """Place cells at their labels, if those are numbers in order, or else evenly and by name."""
    if labels.dtype.kind in "iuf":
        positions = labels.astype(float)
        steps = np.diff(positions)
        if (steps > 0).all() or (steps < 0).all():
            return positions
    ticks = np.arange(0, len(labels), math.ceil(len(labels) / (_NAMES_PER_INCH * inches)))
    axis.set_ticks(ticks, [short(label, 20) for label in labels[ticks]], rotation=rotation)
    return np.arange(len(labels), dtype=np.float64)
