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
from climreg.results.figures import picking
from climreg.results.figures.labels import place
from climreg.results.figures.options import FigureOptions
from climreg.results.settings import Settings
from climreg.show.charts import maps
from climreg.show.charts.canvas import quantity
from climreg.show.charts.maps import Layer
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
    predictand = Settings.from_attrs(dataset.attrs).predictand
    values = dataset[name].astype(np.float64)
    if name == "status":
        return _status_layer(values, f"{predictand}: flags")
    title = f"{predictand}: {values.attrs.get('long_name', name)}"
    label = quantity(name, values.attrs.get("units", ""))
    if values.min() < 0 < values.max():
        return Layer(values, title, label, "RdBu_r", centre=0)
    return Layer(values, title, label, "viridis", centre=None)


def draw_maps(layers: Sequence[Layer], options: FigureOptions, *, out_of: int = 0) -> None:
    """Draw layers at the labels asked for, and at the first of any other spare dimension.

    If they were picked `out_of` more, the first title says so.
    """
    first = layers[0].values
    at = _section(first, picking.positions(first, options.sel))
    if len(at) == first.ndim:
        raise OptionError(
            "That leaves one cell, which makes no map. Choose a kind that shows a series."
        )
    shown = [
        replace(
            layer,
            values=_counted(layer.values, options).isel(at),
            marks=None if layer.marks is None else layer.marks.isel(at),
            bounds=None if layer.bounds is None else layer.bounds.isel(at),
            title=layer.title + place(first, at),
            cmap=options.cmap or layer.cmap,
            reach=options.vmax or layer.reach,
        )
        for layer in layers
    ]
    if out_of > len(shown):
        shown[0] = replace(shown[0], title=f"{shown[0].title} ({len(shown)} of {out_of} maps)")
    if options.gathered is not None:
        options.gathered.extend(shown)
        return
    maps.draw(options.canvas, shown, coastlines=options.coastlines)


def _status_layer(status: xr.DataArray, title: str) -> Layer:
    """Give each combination of flags a colour and a name."""
    masks, codes = np.unique(status.to_numpy(), return_inverse=True)
    names = [str(Status(int(mask)).name or "fine").lower().replace("_", " ") for mask in masks]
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


def _counted(values: xr.DataArray, options: FigureOptions) -> xr.DataArray:
    """Blank the cells that do not count, except in the maps that explain why."""
    status = options.status
    if status is None or options.variable in ("status", "nobs"):
        return values
    # The layer may be of one lag, or of one predictor.
    others = [dim for dim in status.dims if dim not in values.dims]
    return on_the_map(values, status.reduce(np.bitwise_or.reduce, others))
