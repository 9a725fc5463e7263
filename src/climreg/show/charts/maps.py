"""A statistic over its cells: a map, points, a section, or a list of stations."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D

from climreg.core.arrays import AnyArray, Floats
from climreg.show.charts import geography, intervals
from climreg.show.charts.canvas import BLUE, INK, PALE, WIDTH, Canvas, quantity, short
from climreg.show.charts.geography import Geography
from climreg.show.charts.scales import ZERO_BAND, Scale

_DOTS_PER_INCH = 17
# The height that a map's title, ticks and colour bar take, in inches.
_TRIMMINGS = 1.45
# The width that its ticks take, and the most height that the map itself may have.
_TICKS_WIDTH = 0.75
_TALLEST = 4.6
# The height of a section over its width.
_SECTION_ASPECT = 0.6
_MOST_TICKS = 30
# Beyond this many, points are too small to have an outline.
_MANY_POINTS = 2000
# Up to this many cells that are labelled by numbers are listed, and more make a profile.
_MOST_NUMBERED_ROWS = 12
_PRESSURE_UNITS = ("pa", "hpa", "mb", "millibars")


@dataclass(frozen=True)
class Layer:
    """One panel.

    Attributes
    ----------
    values
        The statistic, in one or two dimensions.
    title, label
        The words above the panel, and those that say what the values are.
    cmap
        A colour map of matplotlib's, or its name.
    marks, rule
        The cells to stipple, and what that means.
    centre, reach
        The middle of a diverging scale, or None; and how far the scale goes, if that is fixed.
    scale
        The colours to use, in place of a scale that is fitted to the values.
    bounds
        Intervals, along a first dimension, for cells that make no map.
    """

    values: xr.DataArray
    title: str
    label: str
    cmap: Any = "RdBu_r"
    marks: xr.DataArray | None = None
    rule: str = ""
    centre: float | None = 0.0
    reach: float | None = None
    scale: Scale | None = None
    bounds: xr.DataArray | None = None


def draw(canvas: Canvas, layers: Sequence[Layer], *, coastlines: bool = True) -> None:
    """Draw a panel for each layer. They share their cells."""
    first = layers[0].values
    where = Geography.of(first)
    if where is None and first.squeeze().ndim < 2:
        _along_cells(canvas, layers)
        return
    aspect = _SECTION_ASPECT if where is None else where.aspect
    columns = _n_columns(len(layers), aspect)
    map_width = min(WIDTH / columns - _TICKS_WIDTH, _TALLEST / aspect)
    # A narrow map still needs some width for its title and its colour bar.
    least_width = 4.2 if columns == 1 else 3
    panel_width = max(map_width + _TICKS_WIDTH, least_width)
    panel_height = map_width * aspect + _TRIMMINGS + 0.3 * (columns - 1)
    axes = canvas.panels(len(layers), panel_height, columns=columns, width=columns * panel_width)
    for ax, layer in zip(axes, layers, strict=True):
        inches = map_width
        if canvas.n_given_axes:
            inches = min(ax.bbox.width, ax.bbox.height / aspect) / canvas.figure.dpi
        canvas.label(ax, layer.title)
        if where is None:
            scale = _scale_for(layer, layer.values.to_numpy())
            drawn = _section(canvas, ax, layer, scale, inches)
        else:
            values = where.arranged(layer.values)
            scale = _scale_for(layer, values)
            marked = None if layer.marks is None else where.arranged(layer.marks)
            drawn = _map(ax, where, values, scale, marked, inches)
            if coastlines:
                geography.draw_coast(ax, where)
        _colour_bar(canvas, ax, drawn, layer, scale, columns)


def on_one_scale(layers: Sequence[Layer]) -> list[Layer]:
    """Give some layers the scale that suits all their values together."""
    values = np.concatenate([layer.values.to_numpy().ravel() for layer in layers])
    scale = _scale_for(layers[0], values)
    return [replace(layer, scale=layer.scale or scale) for layer in layers]


def _n_columns(n_panels: int, aspect: float) -> int:
    """Stack a few wide maps, or any number of very wide ones. Others go two to a row."""
    if n_panels == 1 or (n_panels <= 3 and aspect < 0.65) or aspect < 0.3:
        return 1
    return 2


def _scale_for(layer: Layer, values: AnyArray) -> Scale:
    if layer.scale is not None:
        return layer.scale
    scale = Scale.fitting(values, layer.cmap, layer.centre, layer.reach)
    if layer.centre == 0 and (values == 0).any():
        return scale.with_white_zero()
    return scale


def _along_cells(canvas: Canvas, layers: Sequence[Layer]) -> None:
    """Draw cells that make no map: a row for each station, or a profile along their coordinate."""
    first = layers[0].values
    dim = max(first.dims, key=lambda dim: first.sizes[dim])
    labels = first[dim].to_numpy()
    numbered = labels.dtype.kind in "iuf"
    most_rows = _MOST_NUMBERED_ROWS if numbered else intervals.MOST_ROWS
    listed = len(labels) <= most_rows
    height = 1.3 + intervals.ROW_HEIGHT * len(labels) if listed else 3
    axes = canvas.panels(len(layers), height)
    for ax, layer in zip(axes, layers, strict=True):
        values = layer.values.to_numpy().ravel()
        bounds = None if layer.bounds is None else layer.bounds.to_numpy().reshape(2, -1)
        marks = None if layer.marks is None else layer.marks.to_numpy().ravel()
        if listed:
            intervals.rows(ax, list(labels), values, bounds, marks)
            canvas.label(ax, layer.title, layer.label, str(dim))
        elif numbered:
            intervals.profile(ax, labels, values, bounds, marks)
            canvas.label(ax, layer.title, _axis_name(first[dim]), layer.label)
        else:
            ranks = np.argsort(np.argsort(values))
            intervals.profile(ax, ranks, values, bounds, marks)
            canvas.label(ax, layer.title, f"{dim}, by rank", layer.label)
    if layers[0].marks is not None:
        dot = Line2D([], [], color=BLUE, marker="o", linestyle="")
        canvas.legend(axes[0], [(dot, f"filled: {layers[0].rule}")], most=70)


def _map(
    ax: Axes, where: Geography, values: Floats, scale: Scale, marked: AnyArray | None, inches: float
) -> Any:
    """Draw values and marks that are in drawing order. Returns the artist for the colour bar."""
    projected = bool(geography.transform_options(ax))
    if projected:
        geography.frame_projected(ax, where)
    if where.kind == "points":
        drawn = _points(ax, where, values, scale, marked)
    else:
        drawn = _cells(ax, where, values, scale)
        if marked is not None:
            _stipple_map(ax, where, marked, _DOTS_PER_INCH * inches)
    if not projected:
        geography.frame_plain(ax, where, inches)
    return drawn


def _points(
    ax: Axes, where: Geography, values: Floats, scale: Scale, marked: AnyArray | None
) -> Any:
    transform = geography.transform_options(ax)
    size = float(np.clip(8000 / values.size, 2, 70))
    outline = 0.4 if values.size < _MANY_POINTS else 0.0
    style = {"edgecolors": INK, "linewidths": outline, **scale.style, **transform}
    drawn = ax.scatter(where.lon, where.lat, s=size, c=values, zorder=3, **style)
    if marked is not None:
        lon = where.lon[marked]
        lat = where.lat[marked]
        ax.scatter(lon, lat, s=size / 9, c=INK, linewidths=0, zorder=4, **transform)
    return drawn


def _cells(ax: Axes, where: Geography, values: Floats, scale: Scale) -> Any:
    """Colour the cells of a plain or a curvilinear grid. Those with no value are left pale."""
    transform = geography.transform_options(ax)
    ax.set_facecolor(PALE)
    if where.kind == "grid" and not transform and _is_even(where.lon) and _is_even(where.lat):
        # An image is drawn in a fraction of the time that a mesh takes.
        lat_edges = geography.edges(where.lat)
        return ax.imshow(
            values,
            extent=(where.x[0], where.x[-1], lat_edges[0], lat_edges[-1]),
            origin="lower",
            interpolation="nearest",
            interpolation_stage="data",
            **scale.style,
        )
    if where.kind == "curvilinear":
        values = np.where(where.torn(projected=bool(transform)), np.nan, values)
    # A mesh must have all of its corners, even those of cells that are not shown.
    x = np.nan_to_num(where.x, nan=float(np.nanmean(where.x)))
    y = np.nan_to_num(where.y, nan=float(np.nanmean(where.y)))
    return ax.pcolormesh(x, y, values, rasterized=True, **scale.style, **transform)


def _is_even(centres: Floats) -> bool:
    even = np.linspace(centres[0], centres[-1], len(centres))
    return bool(np.abs(centres - even).max() < 0.02 * (even[1] - even[0]))


def _stipple_map(ax: Axes, where: Geography, marked: AnyArray, dots_across: float) -> None:
    transform = geography.transform_options(ax)
    if where.kind == "grid":
        lon, lat = np.broadcast_arrays(where.lon, where.lat[:, None])
        _stipple(ax, lon, lat, marked, (where.aspect * dots_across, dots_across), **transform)
    else:
        _stipple(ax, where.lon, where.lat, marked, (dots_across, dots_across), **transform)


def _stipple(
    ax: Axes,
    x: AnyArray,
    y: AnyArray,
    marked: AnyArray,
    n_dots: tuple[float, float],
    **options: Any,
) -> None:
    """Dot the marked cells; on a fine grid, those of them that lie on a lattice.

    The arrays are (row, column), and `n_dots` is how many dots fit down and across.
    """
    strides = [max(1, round(size / most)) for size, most in zip(marked.shape, n_dots, strict=True)]
    lattice = tuple(slice(stride // 2, None, stride) for stride in strides)
    dotted = marked[lattice]
    # Dots that lie farther apart than they need to are drawn larger.
    _, dots_across = n_dots
    size = float(np.clip(1.15 * (dots_across / dotted.shape[1]) ** 0.6, 1.1, 4.5))
    # A white rim shows a large dot on a dark colour.
    rim = 0.4 if size > 1.9 else 0.0
    ax.plot(
        x[lattice][dotted],
        y[lattice][dotted],
        linestyle="",
        marker="o",
        color=INK,
        markersize=size + rim,
        markeredgewidth=rim,
        markeredgecolor="white",
        scalex=False,
        scaley=False,
        **options,
    )


def _section(canvas: Canvas, ax: Axes, layer: Layer, scale: Scale, inches: float) -> Any:
    """Draw two dimensions that are not a map, such as level and latitude."""
    data = layer.values
    y_dim, x_dim = data.dims
    y = _positions_along(ax.yaxis, data[y_dim].to_numpy(), rotation=0)
    x = _positions_along(ax.xaxis, data[x_dim].to_numpy(), rotation=90)
    ax.set_facecolor(PALE)
    drawn = ax.pcolormesh(
        geography.edges(x), geography.edges(y), data.to_numpy(), rasterized=True, **scale.style
    )
    if layer.marks is not None:
        marked = layer.marks.transpose(*data.dims).to_numpy()
        cell_x, cell_y = np.meshgrid(x, y)
        dots_across = _DOTS_PER_INCH * inches
        _stipple(ax, cell_x, cell_y, marked, (_SECTION_ASPECT * dots_across, dots_across))
    y_attrs = data[y_dim].attrs
    if y_attrs.get("positive") == "down" or str(y_attrs.get("units")).lower() in _PRESSURE_UNITS:
        ax.invert_yaxis()
    canvas.label(ax, layer.title, _axis_name(data[x_dim]), _axis_name(data[y_dim]))
    return drawn


def _positions_along(axis: Axis, labels: AnyArray, *, rotation: int) -> Floats:
    """Place cells at their labels, if those are numbers in order, or else evenly and by name."""
    if labels.dtype.kind in "iuf":
        positions = labels.astype(float)
        steps = np.diff(positions)
        if (steps > 0).all() or (steps < 0).all():
            return positions
    ticks = np.arange(0, len(labels), math.ceil(len(labels) / _MOST_TICKS))
    axis.set_ticks(ticks, [short(label, 20) for label in labels[ticks]], rotation=rotation)
    return np.arange(len(labels), dtype=np.float64)


def _axis_name(coordinate: xr.DataArray) -> str:
    return quantity(str(coordinate.name), coordinate.attrs.get("units", ""))


def _colour_bar(
    canvas: Canvas, ax: Axes, drawn: Any, layer: Layer, scale: Scale, columns: int
) -> None:
    bar = canvas.figure.colorbar(
        drawn,
        ax=ax,
        location="bottom",
        shrink=0.8,
        aspect=35 / columns,
        spacing="proportional",
        pad=0.12 if canvas.n_given_axes else 0.04,
    )
    if scale.ticks:
        bar.set_ticks(list(scale.ticks), labels=list(scale.ticks.values()))
    else:
        is_wide = columns == 1 and not canvas.n_given_axes
        ticks = _spaced_levels(scale.levels, most=7 if is_wide else 5)
        bar.set_ticks(
            ticks, labels=[f"{tick:z.4g}".replace("-", "\N{MINUS SIGN}") for tick in ticks]
        )
    bar.minorticks_off()
    bar.ax.tick_params(labelsize=9)
    label = layer.label
    if layer.marks is not None:
        opening = "Dots:" if layer.marks.any() else "No cell is"
        label += f"\n{opening} {layer.rule}"
    bar.set_label(canvas.wrapped(label, 1.1), fontsize=9)


def _spaced_levels(levels: Floats, most: int) -> list[float]:
    """Pick evenly spaced levels to write, among them the middle one."""
    # The band that holds zero alone would put two ticks at one place.
    distinct = levels[np.diff(levels, prepend=-np.inf) > ZERO_BAND]
    stride = math.ceil(len(distinct) / most)
    middle = len(distinct) // 2
    return list(distinct[middle % stride :: stride].tolist())
