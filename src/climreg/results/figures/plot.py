"""Figures of any result, and of any map."""

import math
import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from climreg.errors import OptionError, check_choice, listing
from climreg.io.output.target import FIGURE_SUFFIXES, check_target, replacing
from climreg.models import table
from climreg.results.figures import arrays, masks, panels, picking, predictions
from climreg.results.figures.labels import position_name
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.results.result import Result
from climreg.show.charts import maps
from climreg.show.charts.canvas import Canvas, styled
from climreg.show.charts.layers import MapStyle
from climreg.show.charts.scales import ScaleOptions

Drawable = Result[Any] | xr.Dataset | xr.DataArray
# The least that journals take.
_DPI = 300


def plot(
    result: Drawable,
    kind: str | None = None,
    *,
    path: str | os.PathLike[str] | None = None,
    ax: Any = None,
    term: str | Sequence[str] | None = None,
    variable: str | None = None,
    sel: Mapping[Any, Any] | None = None,
    panels: Hashable | None = None,
    stipple: str | bool = "fdr",
    hatch: bool = False,
    mask: xr.DataArray | None = None,
    levels: int | Sequence[float] | None = None,
    vmin: float | None = None,
    vmax: float | None = None,
    cmap: Any = None,
    projection: Any = None,
    central_longitude: float | None = None,
    coastlines: bool = True,
    title: str | None = None,
    label: str | None = None,
    y: Any = None,
) -> Figure:
    """Draw a result, what `forecast` or `predict` gave, or any map of your own.

    Panels are lettered, and those in the same units share one scale and one colour bar. A key under
    the maps says what their marks mean.

    Parameters
    ----------
    result
        A result, a prediction, or a `DataArray` such as the difference of two slopes.
    kind
        A field's default is "map". A fit has "fit", "contributions" and "coefficients", and by
        least squares also "ellipse" and "diagnostics"; a correlation "lags", "coefficients" or
        "matrix"; a selection "pool", "path" or "subsets", "coefficients" and "stability"; and a
        hindcast "series", "scatter", "reliability", "roc", "terciles" and "pool".
    path
        Write the figure there: .png at 300 dots an inch, .pdf or .svg. Without it, the figure
        belongs to pyplot.
    ax
        Draw on these axes, cartopy's included: one, or one for each panel.
    term
        The terms to show.
    variable
        Map another variable, such as "r2" or "msss".
    sel
        The labels of a level, a lag or a time to map, or of the cell whose series to show. A list
        of labels, as in `{"lag": [0, 3, 6]}`, gives a panel for each.
    panels
        The dimension that gets a panel for each of its labels, such as "season", "lag", "member"
        or "term".
    stipple
        "fdr" puts a dot on each cell that is significant once the false discovery rate over the
        map is held to the result's alpha. "pointwise" tests each cell alone, and False draws none.
    hatch
        Hatch the cells that are not significant, and draw no dots.
    mask
        Your own test, in place of the result's: True in each cell that is significant.
    levels
        The edges of the colours, in rising order; or about how many colours to use, which is exact
        once the ends of the scale are fixed.
    vmin, vmax
        The ends of the scale. On a scale that is centred on zero, one of them fixes the other.
    cmap
        A colour map of matplotlib's, or its name.
    projection
        "robinson", "north_polar", "south_polar", "equal_earth", "mollweide", "plate_carree",
        "mercator", "lambert_conformal", "orthographic", or any projection of `cartopy.crs`. It
        needs the package cartopy, and no network.
    central_longitude
        The longitude in the middle of a global map or of a projection, such as 180 for the Pacific.
    coastlines
        Whether to draw them.
    title
        Replaces the figure's own. "" leaves it out, as for a figure that has a caption.
    label
        Replaces the words under the colour bar, or beside the axis of the values.
    y
        The predictand, which a loaded fit of a field does not hold.

    Returns
    -------
    matplotlib.figure.Figure
    """
    target = None if path is None else Path(path).expanduser()
    if target:
        inputs = result.origin.paths if isinstance(result, Result) else ()
        check_target(target, inputs, FIGURE_SUFFIXES)
    _check_options(stipple, hatch, central_longitude, sel)
    if mask is not None:
        masks.check(mask)
    style = MapStyle(
        scale=ScaleOptions(levels=levels, vmin=vmin, vmax=vmax, cmap=cmap),
        label=None if label is None else str(label),
        projection=projection,
        central_longitude=central_longitude,
        hatch=hatch,
        coastlines=coastlines,
    )
    canvas = Canvas(ax, managed=target is None, title=None if title is None else str(title))
    options = FigureOptions(
        canvas=canvas,
        terms=[term] if isinstance(term, str) else list(term or ()),
        variable=variable,
        stipple=stipple if mask is None else False,
        mask=mask,
        style=style,
        y=y,
    )
    options = _with_panels(options, sel or {}, panels)
    kind = _chosen_kind(result, kind, options)
    if variable and kind != "map":
        raise OptionError("variable= goes with the map of a field. Leave it out.")

    with styled():
        draw(result.compute(), kind, options)
        if target:
            with replacing(target) as draft:
                canvas.figure.savefig(draft, dpi=_DPI)
    return canvas.figure


def figures_of(result: object) -> dict[str, Drawer]:
    """Ask a result's family for the function that draws each kind of figure, the default first.

    That is `figures` in `models/FAMILY/figures.py`.
    """
    if isinstance(result, xr.Dataset) and predictions.is_prediction(result):
        return predictions.figures(result)
    if isinstance(result, xr.DataArray):
        return {"map": arrays.draw_map}
    if not isinstance(result, Result):
        raise OptionError(
            f"A {type(result).__name__} is no result of climreg. Pass what regress, correlate, "
            "select or hindcast gave, or one map as a DataArray."
        )
    drawers: dict[str, Drawer] = table.provided(result, job="figures", name="figures")(result)
    return drawers


def draw(result: Drawable, kind: str, options: FigureOptions) -> None:
    """Draw one kind of figure of a computed result on the canvas of the `options`."""
    options = replace(options, gathered=[])
    _check_dimension(result, options.panels)
    if _has_a_series_for_each_panel(result, kind, options):
        _draw_each_series(result, kind, options)
    else:
        gather(result, kind, options)
    if options.gathered:
        maps.draw(options.canvas, options.gathered, options.style)
        return
    _refuse_options_of_maps(kind, options)
    if options.style.label is not None:
        options.canvas.label_values(options.style.label)


def gather(result: Drawable, kind: str, options: FigureOptions) -> None:
    """Add a result's maps to those that the `options` have gathered, or draw any other figure."""
    if isinstance(result, Result):
        options = replace(options, status=result.status)
    figures_of(result)[kind](result, options)


def _check_options(stipple: object, hatch: object, central_longitude: object, sel: object) -> None:
    check_choice("stipple", stipple, ["fdr", "pointwise", True, False])
    check_choice("hatch", hatch, [True, False])
    is_degrees = isinstance(central_longitude, Real) and math.fabs(central_longitude) <= 360
    if central_longitude is not None and not is_degrees:
        raise OptionError(
            f"central_longitude={central_longitude!r} is not in degrees east, from -360 to 360."
        )
    if sel is not None and not isinstance(sel, Mapping):
        raise OptionError(f"sel={sel!r} names no dimension. Write it as in sel={{'lat': 40}}.")


def _with_panels(
    options: FigureOptions, sel: Mapping[Hashable, Any], dim: Hashable | None
) -> FigureOptions:
    """Part the single labels of `sel` from those that ask for a panel each."""
    if not isinstance(dim, Hashable):
        raise OptionError(f"panels={dim!r} is not the name of one dimension, such as 'season'.")
    if "term" in sel:
        options = replace(options, terms=np.ravel(sel["term"]).tolist())
        sel = {name: label for name, label in sel.items() if name != "term"}
    several = {name for name, labels in sel.items() if np.ndim(labels) > 0}
    if dim is not None:
        several.add(dim)
    if len(several) > 1:
        raise OptionError(
            f"Panels lie along one dimension, not along {listing(sorted(map(str, several)))}. "
            "Give one label for each of the others."
        )
    if not several:
        return replace(options, sel=sel)
    (dim,) = several
    labels = np.ravel(sel[dim]).tolist() if dim in sel else []
    if dim in sel and not labels:
        raise OptionError(f"sel= has no label for {dim}. Give one, or several.")
    single = {name: label for name, label in sel.items() if name != dim}
    return replace(options, sel=single, panels=dim, panel_labels=labels)


def _check_dimension(result: Drawable, dim: Hashable | None) -> None:
    if dim is None:
        return
    if not isinstance(result, Result):
        dims = list(result.dims)
    elif dim in result.status.dims:
        return
    else:
        dims = list(result.dataset.dims)
    if dim not in dims:
        advice = ""
        if dim in ("season", "month"):
            advice = f" To have a result for each {dim}, fit with group={dim!r} (--group {dim})."
        raise OptionError(
            f"panels={dim!r} is not a dimension. Use {listing(dims) or 'none'}.{advice}"
        )


def _has_a_series_for_each_panel(result: Drawable, kind: str, options: FigureOptions) -> bool:
    """Tell whether `panels` and `sel` together name single cells."""
    if not isinstance(result, Result) or kind == "map" or options.panels not in result.cell_dims:
        return False
    named = picking.positions(result.status, options.sel)
    return {*named, options.panels} >= set(result.cell_dims)


def _draw_each_series(result: Any, kind: str, options: FigureOptions) -> None:
    dim = options.panels
    coordinate = result.status[dim]
    own = options.without(dim)

    def draw_at(position: int, canvas: Canvas) -> None:
        gather(result.isel({dim: position}), kind, replace(own, canvas=canvas))

    positions = options.along(coordinate, usual=[0])
    names = {position: position_name(coordinate, position) for position in positions}
    panels.side_by_side(options.canvas, names, draw_at, dim)


def _refuse_options_of_maps(kind: str, options: FigureOptions) -> None:
    style = options.style
    given = {
        "levels": style.scale.levels,
        "vmin": style.scale.vmin,
        "projection": style.projection,
        "central_longitude": style.central_longitude,
        "hatch": style.hatch or None,
        "mask": options.mask,
    }
    names = [name for name, value in given.items() if value is not None]
    if names:
        raise OptionError(
            f"Only a map takes {listing(names)}, and this figure is of the kind {kind!r}. Draw "
            "the map of a field, or leave that out."
        )


def _chosen_kind(result: Drawable, kind: str | None, options: FigureOptions) -> str:
    """Give the kind asked for, or else the default. That is no map where `sel` names one cell."""
    kinds = list(figures_of(result))
    if kind is not None:
        if kind not in kinds:
            raise OptionError(
                f"This result has no figure of the kind {kind!r}. Use {listing(map(repr, kinds))}."
            )
        return kind
    if isinstance(result, Result) and (options.sel or options.panels in result.cell_dims):
        named = {*picking.positions(result.dataset, options.sel), options.panels}
        if named >= set(result.cell_dims):
            return next((kind for kind in kinds if kind != "map"), "map")
    return kinds[0]
