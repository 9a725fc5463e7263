"""Figures of any result."""

import os
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from climreg.api.correlation import Correlation
from climreg.api.diagnostics import Diagnostics
from climreg.api.figures import correlation, fit, hindcast, selection
from climreg.api.figures.request import Asked
from climreg.api.fit import Fit
from climreg.api.hindcast_result import Hindcast
from climreg.api.result import Result
from climreg.api.selection import Selection
from climreg.errors import OptionError, check_choice, listing
from climreg.io.output.target import FIGURES, check_target, replacing
from climreg.show.charts.canvas import Canvas, styled

_KINDS: dict[type, Callable[[Any], Mapping[str, Callable[[Any, Asked], None]]]] = {
    Fit: fit.kinds,
    Diagnostics: fit.diagnostics_kinds,
    Correlation: correlation.kinds,
    Selection: selection.kinds,
    Hindcast: hindcast.kinds,
}
_DPI = 200


def plot(
    result: Result | xr.Dataset,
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
    """Draw a result, or what `forecast` or `predict` gave, and give the matplotlib figure.

    Parameters
    ----------
    kind
        A field's default is "map". A fit has "fit", "contributions", "coefficients", "ellipse" and
        "diagnostics"; a correlation "lags", "coefficients" or "matrix"; a selection "pool", "path"
        or "subsets", "coefficients" and "stability"; and a hindcast "series", "scatter",
        "reliability", "roc", "terciles" and "pool".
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
        "fdr" dots the cells that pass the false discovery rate; or "pointwise", or False.
    coastlines, cmap, vmax
        For maps. The scale runs from -vmax to vmax.
    title
        Replaces that of the first panel.
    y
        The predictand, which a loaded fit of a field does not hold.
    """
    target = None if path is None else Path(path).expanduser()
    if target:
        check_target(target, result.origin.paths if isinstance(result, Result) else (), FIGURES)
    check_choice("stipple", stipple, ["fdr", "pointwise", True, False])
    if vmax is not None and not (isinstance(vmax, Real) and 0 < vmax < float("inf")):
        raise OptionError(f"vmax={vmax!r} is not a number above zero.")
    if sel is not None and not isinstance(sel, Mapping):
        raise OptionError(f"sel={sel!r} names no dimension. Write it as in sel={{'lat': 40}}.")
    drawers = kinds_of(result)
    if kind is not None and kind not in drawers:
        raise OptionError(
            f"This result has no figure of the kind {kind!r}. Use {listing(map(repr, drawers))}."
        )
    canvas = Canvas(ax, managed=target is None)
    terms = [term] if isinstance(term, str) else list(term or ())
    asked = Asked(canvas, terms, variable, sel or {}, stipple, coastlines, cmap, vmax, y)
    whole_cell = (
        sel
        and isinstance(result, Result)
        and {*asked.positions(result.dataset)} >= {*result.status.dims} - {"lag", "predictor"}
    )
    usual = [name for name in drawers if name != "map" or not whole_cell]
    if variable and (kind or usual[0]) != "map":
        raise OptionError("variable= goes with the map of a field. Leave it out.")
    with styled():
        result = result.compute()
        drawers[kind or usual[0]](result, replace(asked, status=_status(result)))
        if title is not None:
            canvas.first.set_title(canvas.wrapped(str(title), 0.85))
    if target:
        with replacing(target) as draft:
            canvas.figure.savefig(draft, dpi=_DPI)
    return canvas.figure


def _status(result: Result | xr.Dataset) -> xr.DataArray | None:
    return result.status if isinstance(result, Result) else None


def kinds_of(result: object) -> Mapping[str, Callable[[Any, Asked], None]]:
    """Give the function that draws each kind of figure of a result, the default first."""
    if (
        isinstance(result, xr.Dataset)
        and {"predicted", "mean"} & {*result}
        and "predictand" in result.attrs
    ):
        return hindcast.forecast_kinds(result)
    if type(result) not in _KINDS:
        raise OptionError(
            f"A {type(result).__name__} is no result of climreg. Pass what regress, correlate, "
            "select or hindcast gave; data have a plot method of their own."
        )
    return _KINDS[type(result)](result)
