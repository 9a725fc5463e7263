"""From a result's variables to maps: their stippling, and the level or lag that is shown."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import xarray as xr

from climreg.core.status import Status
from climreg.errors import OptionError, listing
from climreg.labelled.grid.places import find_axis
from climreg.results.area import on_the_map
from climreg.results.figures import masks, picking
from climreg.results.figures.labels import period, position_name, y_name
from climreg.results.figures.options import FigureOptions
from climreg.results.settings import Settings
from climreg.show.charts.canvas import quantity
from climreg.show.charts.layers import Layer
from climreg.show.charts.scales import Scale


class Stippling(NamedTuple):
    """The cells that get a dot, and the words that say why."""

    marks: xr.DataArray
    rule: str

    def isel(self, at: dict[Hashable, int]) -> "Stippling":
        """Keep one lag, one predictor or the like."""
        return self._replace(marks=self.marks.isel(at))


def stippling(
    stipple: str | bool,
    significant: Callable[..., xr.DataArray],
    pvalue: xr.DataArray,
    alpha: float,
) -> Stippling | None:
    """Mark cells by a result's method `significant`, as the option `stipple` asks."""
    if not stipple:
        return None
    if pvalue.isnull().all():
        return Stippling(significant(), "tested")
    if stipple == "pointwise":
        rule = f"significant at p ≤ {alpha:g}, cell by cell"
        return Stippling(significant(method="pointwise"), rule)
    return Stippling(significant(), f"significant at a false discovery rate of {100 * alpha:g}%")


def stippled(layer: Layer, dots: Stippling | None) -> Layer:
    """Put any dots on a layer."""
    if dots is None:
        return layer
    return replace(layer, marks=dots.marks, rule=dots.rule)


def variable_layer(dataset: xr.Dataset, name: str) -> Layer:
    """Give the layer of any variable that has one value for each cell."""
    dims = dataset["status"].dims
    known = [str(key) for key, variable in dataset.data_vars.items() if variable.dims == dims]
    if name not in known:
        raise OptionError(
            f"variable={name!r} is not a map of this result. Use {listing(known, 20)}."
        )
    settings = Settings.from_attrs(dataset.attrs)
    predictand = y_name(settings)
    values = dataset[name].astype(np.float64)
    if name == "status":
        return _status_layer(values, f"{predictand}: flags")
    title = f"{predictand}: {values.attrs.get('long_name', name)}{period(settings)}"
    return plain_layer(values, title, quantity(name, values.attrs.get("units", "")))


def plain_layer(values: xr.DataArray, title: str, label: str) -> Layer:
    """Give values a scale about zero if they have both signs, and else one that rises."""
    if values.min() < 0 < values.max():
        return Layer(values, title, label, "RdBu_r", centre=0)
    return Layer(values, title, label, "viridis", centre=None)


def draw_maps(layers: Sequence[Layer], options: FigureOptions, *, out_of: int = 0) -> None:
    """Gather layers at the labels asked for, and at the first of any other spare dimension.

    If they were picked `out_of` more, the title says so.
    """
    first = layers[0].values
    named = picking.positions(first, options.sel)
    sections = [named]
    if options.panels in first.dims:
        positions = options.along(first[options.panels], usual=[0])
        sections = [named | {options.panels: position} for position in positions]
    elif options.panels not in (None, "term"):
        raise OptionError(
            f"This map has no panels along {options.panels!r}. Its dimensions are "
            f"{listing(first.dims)}."
        )
    sections = [_section(first, at) for at in sections]
    if len(sections[0]) == first.ndim:
        raise OptionError(
            "That leaves one cell, which makes no map. Choose a kind that shows a series."
        )
    for layer in layers:
        layer = _counted(layer, options)
        if options.mask is not None:
            layer = stippled(layer, Stippling(*masks.laid_over(layer.values, options.mask)))
        if out_of > len(layers):
            layer = replace(layer, title=f"{layer.title} ({len(layers)} of {out_of} maps)")
        options.gathered.extend(_layer_at(layer, at) for at in sections)


def _layer_at(layer: Layer, at: dict[Hashable, int]) -> Layer:
    names = [position_name(layer.values[dim], position) for dim, position in at.items()]
    arrays = {name: getattr(layer, name) for name in ("values", "marks", "ringed", "bounds")}
    picked = {name: array.isel(at) for name, array in arrays.items() if array is not None}
    return replace(layer, parts=(*layer.parts, *names), **picked)


def _status_layer(status: xr.DataArray, title: str) -> Layer:
    """Give each combination of flags a colour and a name."""
    flags, codes = np.unique(status.to_numpy(), return_inverse=True)
    names = [str(Status(int(flag)).name or "fine").lower().replace("_", " ") for flag in flags]
    coded = status.copy(data=codes.reshape(status.shape).astype(np.float64))
    return Layer(coded, title, "status", scale=Scale.of_names(names))


def _section(values: xr.DataArray, named: dict[Hashable, int]) -> dict[Hashable, int]:
    """Add to the positions that were `named`, until a map is left, or else two dimensions."""
    axes = [find_axis(values, "latitude"), find_axis(values, "longitude")]
    placed = {dim for axis in axes if axis is not None for dim in axis.dims} - named.keys()
    is_map = all(axis is not None and axis.ndim and placed >= set(axis.dims) for axis in axes)
    spare = [dim for dim in values.dims if dim not in named and dim not in placed]
    if not is_map:
        spare = spare[: max(0, len(spare) + len(placed) - 2)]
    return named | dict.fromkeys(spare, 0)


def _counted(layer: Layer, options: FigureOptions) -> Layer:
    """Blank the cells that do not count, except in the maps that explain why."""
    status = options.status
    if status is None or options.variable in ("status", "nobs"):
        return layer
    # The layer may be of one lag, or of one predictor.
    others = [dim for dim in status.dims if dim not in layer.values.dims]
    if others:
        status = status.reduce(np.bitwise_or.reduce, others)
    values = on_the_map(layer.values, status)
    if values is layer.values:
        return layer
    return replace(layer, values=values, blank="no value, or too short a record")
