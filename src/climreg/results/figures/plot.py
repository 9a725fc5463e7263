"""Figures of any result."""

import math
import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from climreg.errors import OptionError, check_choice, listing
from climreg.io.output.target import FIGURE_SUFFIXES, check_target, replacing
from climreg.models import table
from climreg.results.figures import picking, predictions
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.results.result import Result
from climreg.show.charts.canvas import Canvas, styled

Drawable = Result[Any] | xr.Dataset
_DPI = 200
# The share of the figure's width that a title of the user's may take.
_TITLE_WIDTH = 0.85


def plot(
    result: Drawable,
    kind: str | None = None,
    *,
    path: str | os.PathLike[str] | None = None,
    ax: Any = None,
    term: str | Sequence[str] | None = None,
    variable: str | None = None,
    sel: Mapping[Hashable, Any] | None = None,
    stipple: str | bool = "fdr",
    coastlines: bool = True,
    cmap: Any = None,
    vmax: float | None = None,
    title: str | None = None,
    y: Any = None,
) -> Figure:
    """Draw a result, or what `forecast` or `predict` gave.

    Parameters
    ----------
    kind
        A field's default is "map". A fit has "fit", "contributions" and "coefficients", and by
        least squares also "ellipse" and "diagnostics"; a correlation "lags", "coefficients" or
        "matrix"; a selection "pool", "path" or "subsets", "coefficients" and "stability"; and a
        hindcast "series", "scatter", "reliability", "roc", "terciles" and "pool".
    path
        Write the figure there: .png, .pdf or .svg. Without it, the figure belongs to pyplot.
    ax
        Draw on these axes, cartopy's included: one, or one for each panel.
    term
        The terms to show.
    variable
        Map another variable, such as "r2" or "msss".
    sel
        The labels of a level, a lag or a time to map, or of the cell whose series to show.
    stipple
        "fdr" puts a dot on each cell that is significant once the false discovery rate over the
        map is held to the result's alpha. "pointwise" tests each cell alone, and False draws none.
    coastlines, cmap, vmax
        For maps. The scale runs from -vmax to vmax.
    title
        Replaces that of the first panel.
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
    _check_options(stipple, vmax, sel)
    kind = _chosen_kind(result, kind, sel or {})
    if variable and kind != "map":
        raise OptionError("variable= goes with the map of a field. Leave it out.")

    canvas = Canvas(ax, managed=target is None)
    options = FigureOptions(
        canvas=canvas,
        terms=[term] if isinstance(term, str) else list(term or ()),
        variable=variable,
        sel=sel or {},
        stipple=stipple,
        coastlines=coastlines,
        cmap=cmap,
        vmax=vmax,
        y=y,
    )
    with styled():
        draw(result.compute(), kind, options)
        if title is not None:
            canvas.first.set_title(canvas.wrapped(str(title), _TITLE_WIDTH))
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
    if not isinstance(result, Result):
        raise OptionError(
            f"A {type(result).__name__} is no result of climreg. Pass what regress, correlate, "
            "select or hindcast gave; data have a plot method of their own."
        )
    drawers: dict[str, Drawer] = table.provided(result, job="figures", name="figures")(result)
    return drawers


def draw(result: Drawable, kind: str, options: FigureOptions) -> None:
    """Draw one kind of figure of a computed result on the canvas of the `options`."""
    if isinstance(result, Result):
        options = replace(options, status=result.status)
    figures_of(result)[kind](result, options)


def _check_options(stipple: object, vmax: object, sel: object) -> None:
    check_choice("stipple", stipple, ["fdr", "pointwise", True, False])
    if vmax is not None and not (isinstance(vmax, Real) and 0 < float(vmax) < math.inf):
        raise OptionError(f"vmax={vmax!r} is not a number above zero.")
    if sel is not None and not isinstance(sel, Mapping):
        raise OptionError(f"sel={sel!r} names no dimension. Write it as in sel={{'lat': 40}}.")


def _chosen_kind(result: Drawable, kind: str | None, sel: Mapping[Hashable, Any]) -> str:
    """Give the kind asked for, or else the default. That is no map where `sel` names one cell."""
    kinds = list(figures_of(result))
    if kind is not None:
        if kind not in kinds:
            raise OptionError(
                f"This result has no figure of the kind {kind!r}. Use {listing(map(repr, kinds))}."
            )
        return kind
    if sel and isinstance(result, Result):
        names_one_cell = picking.positions(result.dataset, sel).keys() >= set(result.cell_dims)
        if names_one_cell:
            return next((kind for kind in kinds if kind != "map"), "map")
    return kinds[0]
