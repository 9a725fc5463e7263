"""A statistic over its cells: a map, points, a section, or a list of stations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from climreg.core.arrays import AnyArray, Floats
from climreg.show.charts import geography, intervals
from climreg.show.charts.canvas import INK, PALE, WIDTH, Canvas, quantity, short
from climreg.show.charts.geography import Geography
from climreg.show.charts.scales import Scale

_DOTS_PER_INCH = 17
# The height that a map's title, ticks and colour bar take, in inches.
_TRIMMINGS = 1.45
_MOST_TICKS = 30
_MANY_POINTS = 2000


@dataclass(frozen=True)
class Layer:
    """One panel.

    Attributes
    ----------
    values
        Of one or two dimensions.
    marks, rule
        The cells to stipple, and what that means.
    centre, reach
        The middle of a diverging scale, or None; and how far the scale goes, if that is fixed.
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
        intervals.along_cells(canvas, layers)
        return
    shape = 0.6 if where is None else where.shape
    columns = 1 if len(layers) == 1 or (len(layers) <= 3 and shape < 0.65) or shape < 0.3 else 2
    across = min(WIDTH / columns - 0.75, 4.6 / shape)
    width = columns * max(across + 0.75, 4.2 if columns == 1 else 3)
    axes = canvas.panels(
        len(layers), across * shape + _TRIMMINGS + 0.3 * (columns - 1), columns=columns, width=width
    )
    for ax, layer in zip(axes, layers, strict=True):
        values = layer.values.to_numpy() if where is None else where.arranged(layer.values)
        scale = layer.scale or Scale.fitting(values, layer.cmap, layer.centre, layer.reach)
        if layer.centre == 0 and not layer.scale and (values == 0).any():
            scale = scale.with_white_zero()
        inches = (
            min(ax.bbox.width, ax.bbox.height / shape) / canvas.figure.dpi
            if canvas.room
            else across
        )
        n_dots = _DOTS_PER_INCH * inches
        canvas.label(ax, layer.title)
        if where is None:
            drawn = _section(canvas, ax, layer, scale, n_dots)
        else:
            drawn = _map(ax, where, values, scale, layer.marks, n_dots)
            geography.frame(ax, where, inches, coastlines=coastlines)
        _colour_bar(canvas, ax, drawn, layer, scale, columns)


def _map(
    ax: Any,
    where: Geography,
    values: Floats,
    scale: Scale,
    marks: xr.DataArray | None,
    n_dots: float,
) -> Any:
    placed = geography.placing(ax)
    # Cartopy's axes keep an extent that their owner has set.
    if placed and ax.get_autoscale_on():
        west, east, south, north = where.extent
        if east - west > 300 and north - south > 120:
            ax.set_global()
        else:
            middle = type(placed["transform"])(central_longitude=(west + east) / 2)
            half = min(179.9, (east - west) / 2)
            ax.set_extent([-half, half, south, north], middle)
    marked = None if marks is None else where.arranged(marks)
    if where.kind == "points":
        size = float(np.clip(8000 / values.size, 2, 70))
        outline = {"edgecolors": INK, "linewidths": 0.4 * (values.size < _MANY_POINTS)}
        drawn = ax.scatter(
            where.lon, where.lat, size, values, zorder=3, **outline, **scale.style, **placed
        )
        if marked is not None:
            ax.scatter(
                where.lon[marked],
                where.lat[marked],
                size / 9,
                INK,
                linewidths=0,
                zorder=4,
                **placed,
            )
        return drawn
    ax.set_facecolor(PALE)
    lon, lat = where.lon, where.lat
    if where.kind == "grid":
        lon, lat = np.broadcast_arrays(lon, lat[:, None])
    if where.kind == "grid" and not placed and _is_even(where.lon) and _is_even(where.lat):
        # An image is drawn in a fraction of the time that a mesh takes.
        extent = (*where.x[[0, -1]], *geography.edges(where.lat)[[0, -1]])
        options = {"origin": "lower", "interpolation": "nearest", "interpolation_stage": "data"}
        drawn = ax.imshow(values, extent=extent, **options, **scale.style)
    else:
        shown = (
            np.where(where.torn(placed), np.nan, values) if where.kind == "curvilinear" else values
        )
        x, y = (np.nan_to_num(each, nan=float(np.nanmean(each))) for each in (where.x, where.y))
        drawn = ax.pcolormesh(x, y, shown, rasterized=True, **scale.style, **placed)
    if marked is not None:
        _stipple(
            ax,
            lon,
            lat,
            marked,
            (n_dots * (where.shape if where.kind == "grid" else 1), n_dots),
            placed,
        )
    return drawn


def _is_even(centres: Floats) -> bool:
    even = np.linspace(centres[0], centres[-1], len(centres))
    return bool(np.abs(centres - even).max() < 0.02 * (even[1] - even[0]))


def _stipple(
    ax: Axes, x: AnyArray, y: AnyArray, marked: AnyArray, counts: tuple[float, float], placed: Any
) -> None:
    """Dot the marked cells; on a fine grid, those of them that lie on a lattice."""
    steps = [max(1, round(size / count)) for size, count in zip(marked.shape, counts, strict=True)]
    lattice = tuple(slice(step // 2, None, step) for step in steps)
    chosen = marked[lattice]
    size = float(np.clip(1.15 * (counts[1] / chosen.shape[1]) ** 0.6, 1.1, 4.5))
    # A white rim shows a large dot on a dark colour.
    rim = 0.4 * (size > 1.9)
    style = {"marker": "o", "color": INK, "ms": size + rim, "mew": rim, "mec": "white", **placed}
    ax.plot(x[lattice][chosen], y[lattice][chosen], ls="", scalex=False, scaley=False, **style)


def _section(canvas: Canvas, ax: Axes, layer: Layer, scale: Scale, n_dots: float) -> Any:
    """Draw two dimensions that are not a map, such as level and latitude."""
    data, places = layer.values, []
    for dim, axis in zip(data.dims, (ax.yaxis, ax.xaxis), strict=True):
        labels = data[dim].to_numpy()
        steps = np.diff(labels.astype(float)) if labels.dtype.kind in "iuf" else np.zeros(1)
        measured = (steps > 0).all() or (steps < 0).all()
        places.append(labels.astype(float) if measured else np.arange(len(labels), dtype=float))
        if not measured:
            shown = np.arange(0, len(labels), -(-len(labels) // _MOST_TICKS))
            axis.set_ticks(
                shown, [short(each, 20) for each in labels[shown]], rotation=90 * (axis is ax.xaxis)
            )
    y, x = places
    ax.set_facecolor(PALE)
    drawn = ax.pcolormesh(
        geography.edges(x), geography.edges(y), data.to_numpy(), rasterized=True, **scale.style
    )
    if layer.marks is not None:
        marked = layer.marks.transpose(*data.dims).to_numpy()
        _stipple(ax, *np.meshgrid(x, y), marked, (0.6 * n_dots, n_dots), {})  # type: ignore[call-arg]
    up, across = (data[dim] for dim in data.dims)
    if up.attrs.get("positive") == "down" or str(up.attrs.get("units")).lower() in (
        "pa",
        "hpa",
        "mb",
        "millibars",
    ):
        ax.invert_yaxis()
    names = (quantity(str(each.name), each.attrs.get("units", "")) for each in (across, up))
    canvas.label(ax, layer.title, *names)
    return drawn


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
        pad=0.04 if not canvas.room else 0.12,
    )
    if scale.ticks:
        bar.set_ticks(list(scale.ticks), labels=list(scale.ticks.values()))
    else:
        levels = scale.levels[np.diff(scale.levels, prepend=-np.inf) > 1e-200]
        middle = len(levels) // 2
        step = -(-len(levels) // (7 if columns == 1 and not canvas.room else 5))
        ticks = levels[middle % step :: step]
        bar.set_ticks(
            ticks.tolist(), labels=[f"{each:z.4g}".replace("-", "\N{MINUS SIGN}") for each in ticks]
        )
    bar.minorticks_off()
    bar.ax.tick_params(labelsize=9)
    note = ""
    if layer.marks is not None:
        note = f"\n{'Dots:' if layer.marks.any() else 'No cell is'} {layer.rule}"
    bar.set_label(canvas.wrapped(layer.label + note, 1.1), fontsize=9)
