"""How a figure is asked for, and what the figures of all results share."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from climreg.api.result import on_the_map
from climreg.core.status import Status
from climreg.errors import ClimregError, OptionError, listing
from climreg.labelled.grid.places import axis_of, find_axis
from climreg.labelled.time.rows import rows_of_index
from climreg.show import text
from climreg.show.charts import maps
from climreg.show.charts.canvas import Canvas, quantity
from climreg.show.charts.maps import Layer
from climreg.show.charts.scales import Scale
from climreg.show.charts.series import Axis

MOST_PANELS = 6
_YEARS_AS_NUMBERS = 5


@dataclass(frozen=True)
class Asked:
    """`plot` describes the options."""

    canvas: Canvas
    terms: Sequence[str] = ()
    variable: str | None = None
    sel: Mapping[Hashable, Any] = field(default_factory=dict)
    stipple: str | bool = "fdr"
    coastlines: bool = True
    cmap: Any = None
    vmax: float | None = None
    y: Any = None
    status: xr.DataArray | None = None

    @property
    def most_panels(self) -> int:
        """How many panels a figure may choose to have."""
        return self.canvas.room or MOST_PANELS

    def without_sel(self) -> "Asked":
        """Give the request once its cell has been picked."""
        return replace(self, sel={}, status=None)

    def chosen_terms(self, known: Sequence[str], usual: Sequence[str]) -> list[str]:
        """Give the terms named, or else the `usual` ones."""
        if unknown := [name for name in self.terms if name not in known]:
            raise OptionError(f"There is no term {unknown[0]!r}. The terms are {listing(known)}.")
        return list(self.terms or usual)

    def marks(
        self, significant: Callable[..., xr.DataArray], pvalue: xr.DataArray, alpha: float
    ) -> dict[str, Any]:
        """Give a layer's stippling, from a result's method."""
        if not self.stipple:
            return {}
        if pvalue.isnull().all():
            return {"marks": significant(), "rule": "tested"}
        if self.stipple == "pointwise":
            return {
                "marks": significant(method="pointwise"),
                "rule": f"significant at p ≤ {alpha:g}, cell by cell",
            }
        rule = f"significant at a false discovery rate of {100 * alpha:g}%"
        return {"marks": significant(), "rule": rule}

    def positions(self, data: xr.DataArray | xr.Dataset) -> dict[Hashable, int]:
        """Find what `sel` names. A number goes to the nearest label, if it lies in their range."""
        found = _nearest_point(data, self.sel)
        for dim, label in self.sel.items():
            if found and dim in data.coords and dim not in data.dims and axis_of(data[dim]):
                continue
            if dim not in data.dims:
                raise OptionError(
                    f"sel= names {dim!r}, and the dimensions are {listing(data.dims) or 'none'}."
                )
            found[dim] = _position(data[dim], label)
        return found

    def one_cell(self, status: xr.DataArray, along: Hashable | None = None) -> dict[Hashable, int]:
        """Find the cell that a figure of one series is to show."""
        own = replace(self, sel={dim: each for dim, each in self.sel.items() if dim != along})
        found = {dim: 0 for dim in status.dims if status.sizes[dim] == 1} | own.positions(status)
        if lacking := [dim for dim in status.dims if dim not in found]:
            example = ", ".join(
                f"{dim!r}: {status[dim].values[0].item()!r}"
                for dim in lacking
                if status[dim].dtype.kind != "O"
            )
            raise OptionError(
                f"This figure shows one series. Name a cell along {listing(lacking)}, as in "
                f"sel={{{example}}} (--sel NAME=VALUE)."
            )
        return found

    def draw_maps(self, layers: Sequence[Layer], out_of: int = 0) -> None:
        """Draw layers at the labels asked for, and at the first of any other spare dimension.

        If they were picked `out_of` more, the first title says so.
        """
        first = layers[0].values
        at = self.positions(first)
        axes = [find_axis(first, name) for name in ("latitude", "longitude")]
        mapped = {dim for axis in axes if axis is not None for dim in axis.dims} - at.keys()
        is_map = all(axis is not None and axis.ndim and mapped >= set(axis.dims) for axis in axes)
        others = [dim for dim in first.dims if dim not in at and dim not in mapped]
        at |= dict.fromkeys(
            others if is_map else others[: max(0, len(others) + len(mapped) - 2)], 0
        )
        if len(at) == first.ndim:
            raise OptionError(
                "That leaves one cell, which makes no map. Choose a kind that shows a series."
            )

        def cut(data: xr.DataArray | None) -> Any:
            return None if data is None else data.isel(at)

        def counted(data: xr.DataArray) -> xr.DataArray:
            if self.status is None or self.variable in ("status", "nobs"):
                return data
            # The layer may be of one lag, or of one predictor.
            others = [dim for dim in self.status.dims if dim not in data.dims]
            return on_the_map(data, self.status.reduce(np.bitwise_or.reduce, others))

        shown = [
            replace(
                layer,
                values=cut(counted(layer.values)),
                marks=cut(layer.marks),
                bounds=cut(layer.bounds),
                title=layer.title + place(first, at),
                cmap=self.cmap or layer.cmap,
                reach=self.vmax or layer.reach,
            )
            for layer in layers
        ]
        if out_of > len(shown):
            shown[0] = replace(shown[0], title=f"{shown[0].title} ({len(shown)} of {out_of} maps)")
        maps.draw(self.canvas, shown, coastlines=self.coastlines)

    def plain_layer(self, dataset: xr.Dataset) -> Layer:
        """Give the layer of `variable`: any that has one value for each cell."""
        dims = dataset["status"].dims
        known = [str(name) for name, each in dataset.data_vars.items() if each.dims == dims]
        if self.variable not in known:
            raise OptionError(
                f"variable={self.variable!r} is not a map of this result. Use {listing(known, 20)}."
            )
        values = dataset[self.variable].astype(np.float64)
        if self.variable == "status":
            kinds, codes = np.unique(values.to_numpy(), return_inverse=True)
            names = [
                str(Status(int(each)).name or "fine").lower().replace("_", " ") for each in kinds
            ]
            coded = values.copy(data=codes.reshape(values.shape).astype(np.float64))
            return Layer(
                coded,
                f"{dataset.attrs['predictand']}: flags",
                "status",
                scale=Scale.of_names(names),
            )
        signed = bool(values.min() < 0 < values.max())
        return Layer(
            values,
            f"{dataset.attrs['predictand']}: {values.attrs.get('long_name', self.variable)}",
            quantity(str(self.variable), values.attrs.get("units", "")),
            "RdBu_r" if signed else "viridis",
            centre=0 if signed else None,
        )


def place(data: xr.DataArray | xr.Dataset, at: Mapping[Hashable, int]) -> str:
    """Write where a figure is taken, to follow its title."""
    labels = {dim: data[dim].to_numpy()[position] for dim, position in at.items()}
    return "".join(
        f", {dim} {f'{each:g}' if isinstance(each, np.floating) else text.label(each)}"
        for dim, each in labels.items()
    )


def period(settings: Mapping[Any, Any]) -> str:
    """Write the period, to follow a title."""
    return f", {settings['period']}" if "period" in settings else ""


def y_label(settings: Mapping[Any, Any]) -> str:
    """Write y's name and units."""
    return quantity(settings["predictand"], settings["predictand_units"])


def time_axis(labels: pd.Index | None, size: int) -> Axis:
    """Give dates, years of any calendar, or else the rows' numbers."""
    rows = None if labels is None else rows_of_index(labels)
    if (
        labels is None
        or rows is None
        or rows.axis is None
        or not (rows.timed or rows.look_like_years)
    ):
        return Axis(np.arange(1, size + 1), "row", joined=False)
    steps = np.diff(rows.axis.steps)
    breaks = tuple(map(int, 1 + np.flatnonzero(steps > 1.5 * np.median(steps)))) if size > 2 else ()
    if (
        labels.dtype.kind == "M"
        and rows.axis.unit != "year"
        and np.ptp(rows.axis.times) < _YEARS_AS_NUMBERS
    ):
        return Axis(labels.to_numpy(), "time", breaks=breaks)
    name = "year" if rows.axis.unit != "step" else str(labels.name or "time")
    return Axis(rows.axis.times, name, breaks=breaks)


def refuse_blank(values: Any) -> None:
    """Raise where there is nothing to draw."""
    if not np.isfinite(values).any():
        raise ClimregError(
            "There is nothing to draw: this series has no such values. See its status and notes."
        )


def _degrees(label: Any) -> float:
    """Read a number, or one with a compass letter."""
    words = str(label).strip().upper()
    return float(words.rstrip("NESW")) * (-1 if words[-1:] in ("S", "W") else 1)


def _nearest_point(
    data: xr.DataArray | xr.Dataset, sel: Mapping[Hashable, Any]
) -> dict[Hashable, int]:
    """Find the station, or the curvilinear cell, nearest to a latitude and a longitude."""
    lat, lon = find_axis(data, "latitude"), find_axis(data, "longitude")
    if lat is None or lon is None or lat.dims != lon.dims or not {lat.name, lon.name} <= {*sel}:
        return {}
    try:
        north, east = (np.radians(_degrees(sel[each.name])) for each in (lat, lon))
    except ValueError:
        raise OptionError(f"sel= takes degrees for {lat.name} and {lon.name}.") from None
    lats, lons = np.radians(lat.to_numpy()), np.radians(lon.to_numpy())
    closeness = np.sin(lats) * np.sin(north) + np.cos(lats) * np.cos(north) * np.cos(lons - east)
    return dict(
        zip(lat.dims, map(int, np.unravel_index(np.nanargmax(closeness), lat.shape)), strict=True)
    )


def _position(coordinate: xr.DataArray, label: Any) -> int:
    labels = coordinate.to_numpy()
    if labels.dtype.kind in "iuf":
        try:
            distance = np.abs(labels - _degrees(label))
        except (TypeError, ValueError):
            distance = np.full(len(labels), np.inf)
        if axis_of(coordinate) == "longitude":
            distance = np.abs((np.minimum(distance, 720) + 180) % 360 - 180) + np.where(
                np.isinf(distance), np.inf, 0
            )
        if distance.min() <= (np.abs(np.diff(labels)).max() / 2 if len(labels) > 1 else 0) + 1e-6:
            return int(distance.argmin())
        raise OptionError(
            f"{coordinate.name} has no {label!r}. It runs from {labels.min():g} to "
            f"{labels.max():g}."
        )
    names = [text.label(each) for each in coordinate.to_index()]
    dated = labels.dtype.kind == "M" or isinstance(coordinate.to_index(), xr.CFTimeIndex)
    for position, name in enumerate(names):
        if name == text.label(label) or (dated and name.startswith(str(label))):
            return position
    raise OptionError(
        f"{coordinate.name} has no {label!r}. It has "
        f"{listing(map(text.label, coordinate.to_index()), 8)}."
    )
