"""Figures of predicted values: what `predict` and `forecast` give, and a hindcast holds.

Each takes a dataset with `mean` or `predicted` along its rows. It may also have `lower`, `upper`,
`climatology`, `observed`, and `probability` along three categories.
"""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import xarray as xr

from climreg.core.arrays import Booleans
from climreg.labelled.time.seasons import season_name
from climreg.results.figures import picking
from climreg.results.figures.labels import (
    place,
    position_name,
    refuse_blank,
    time_axis,
    y_label,
    y_name,
)
from climreg.results.figures.maps import draw_maps
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.results.settings import Settings
from climreg.show.charts import series, skill
from climreg.show.charts.layers import Layer
from climreg.show.charts.scales import Scale, diverging_for, tercile_codes

_TERCILE_LABEL = (
    "← below normal | above normal →\nprobability of the likeliest category (%, at least)"
)
_WITHHELD = "no forecast: masked as too dry or without skill"


class OneSeries(NamedTuple):
    """The predictions in one cell, the dimension of their rows, and words that say where."""

    dataset: xr.Dataset
    dim: Hashable
    where: str


def is_prediction(dataset: xr.Dataset) -> bool:
    """Tell whether a dataset is one that `predict` or `forecast` gave."""
    try:
        Settings.from_attrs(dataset.attrs)
    except TypeError:
        return False
    return "predicted" in dataset or "mean" in dataset


def figures(dataset: xr.Dataset) -> dict[str, Drawer]:
    """Give the figures of a prediction, with the default first."""
    drawers: dict[str, Drawer] = {}
    if "probability" in dataset:
        drawers["terciles"] = _terciles
    if _predicted(dataset)[0].size > 1:
        drawers["map"] = _map
    drawers["series"] = _series
    return drawers


def one_series(dataset: xr.Dataset, options: FigureOptions) -> OneSeries:
    """Take the cell that `sel` names."""
    predicted = _predicted(dataset)
    dim = predicted.dims[0]
    at = picking.one_cell(predicted[0], options.without(dim).sel)
    cell = dataset.isel(at)
    refuse_blank(_predicted(cell))
    season = _season(predicted[dim])
    return OneSeries(cell, dim, (f", {season}" if season else "") + place(predicted, at))


def leaves_a_map(dataset: xr.Dataset, options: FigureOptions) -> bool:
    """Tell whether there are several cells that `sel` does not choose among."""
    sizes = _predicted(dataset)[0].sizes
    return any(size > 1 and dim not in options.sel for dim, size in sizes.items())


def draw_series(cell: OneSeries, title: str, options: FigureOptions) -> None:
    """Draw the predictions in one cell against time, with their interval and any observations."""
    dataset = cell.dataset
    if cell.dim in dataset.indexes:
        dataset = dataset.sortby(cell.dim)
    settings = Settings.from_attrs(dataset.attrs)
    lines = {"predicted": _predicted(dataset).to_numpy()}
    if "climatology" in dataset:
        lines["climatology"] = dataset["climatology"].to_numpy()
    bands = {}
    if "lower" in dataset:
        interval = (dataset["lower"].to_numpy(), dataset["upper"].to_numpy())
        bands[f"{100 * settings.level:g}% interval"] = interval
    observed = dataset["observed"].to_numpy() if "observed" in dataset else None
    x = time_axis(dataset.indexes.get(cell.dim), dataset.sizes[cell.dim])
    series.lines_and_bands(options.canvas, title, x, y_label(settings), observed, lines, bands)


def draw_tercile_bars(
    cell: OneSeries, title: str, options: FigureOptions, happened: Booleans | None = None
) -> None:
    """Draw one cell's probabilities at each time, and mark the categories that `happened`."""
    dataset = cell.dataset
    x = time_axis(dataset.indexes.get(cell.dim), dataset.sizes[cell.dim])
    colours = diverging_for(Settings.from_attrs(dataset.attrs).predictand)
    skill.terciles(options.canvas, title, x, dataset["probability"].to_numpy(), happened, colours)


def draw_tercile_map(dataset: xr.Dataset, title: str, options: FigureOptions) -> None:
    """Map the likeliest category at the times asked for, with dots where there is skill."""
    scale = Scale.of_terciles(diverging_for(Settings.from_attrs(dataset.attrs).predictand))
    layers = []
    for when, then in _at_times(dataset, options).items():
        codes = _predicted(then).copy(data=tercile_codes(then["probability"].to_numpy()))
        layers.append(
            _of_time(Layer(codes, title, _TERCILE_LABEL, scale=scale), then, when, options)
        )
    draw_maps(layers, options.without(_predicted(dataset).dims[0]))


def _predicted(dataset: xr.Dataset) -> xr.DataArray:
    return dataset["predicted" if "predicted" in dataset else "mean"]


def _at_times(dataset: xr.Dataset, options: FigureOptions) -> dict[str, xr.Dataset]:
    """Take the times that `sel` or `panels` names, or else the last, each under its name."""
    predicted = _predicted(dataset)
    dim = predicted.dims[0]
    n_rows = predicted.sizes[dim]
    times = time_axis(dataset.indexes.get(dim), n_rows)
    are_years = times.label == "year" and not (times.values % 1).any()
    found = {}
    for row in options.along(predicted[dim], usual=[n_rows - 1]):
        name = position_name(predicted[dim], row)
        if are_years:
            name = f"{_season(predicted[dim])} {times.values[row]:g}".strip()
        found[name] = dataset.isel({dim: row})
    return found


def _season(years: xr.DataArray) -> str:
    """Name the season that some years stand for, if they tell it and it is part of a year."""
    if "climreg_months" not in years.attrs:
        return ""
    first, last = years.attrs["climreg_months"]
    months = [(month - 1) % 12 + 1 for month in range(first, last + 1)]
    return season_name(months) if len(months) < 12 else ""


def _of_time(layer: Layer, then: xr.Dataset, when: str, options: FigureOptions) -> Layer:
    """Name a forecast's time, mark where it has skill, and explain the cells that were masked."""
    layer = replace(layer, parts=(when,))
    if "has_skill" not in then:
        return layer
    if (layer.values.isnull() & then["climatology"].notnull()).any():
        has_gaps = then["climatology"].isnull().any()
        layer = replace(layer, blank=f"{_WITHHELD}, or no data" if has_gaps else _WITHHELD)
    if not options.stipple:
        return layer
    return replace(layer, marks=then["has_skill"], rule="skilful in the hindcasts")


def _series(dataset: xr.Dataset, options: FigureOptions) -> None:
    cell = one_series(dataset, options)
    predictand = y_name(Settings.from_attrs(dataset.attrs))
    draw_series(cell, f"Prediction of {predictand}{cell.where}", options)


def _terciles(dataset: xr.Dataset, options: FigureOptions) -> None:
    predictand = y_name(Settings.from_attrs(dataset.attrs))
    if leaves_a_map(dataset, options):
        draw_tercile_map(dataset, f"Forecast of {predictand}", options)
    else:
        cell = one_series(dataset, options)
        draw_tercile_bars(cell, f"Tercile forecast of {predictand}{cell.where}", options)


def _map(dataset: xr.Dataset, options: FigureOptions) -> None:
    settings = Settings.from_attrs(dataset.attrs)
    title = f"Forecast of {y_name(settings)}"
    layers = []
    for when, then in _at_times(dataset, options).items():
        if "climatology" in then:
            anomaly = then["predicted"] - then["climatology"]
            label = f"{y_label(settings)}, less climatology"
            layer = Layer(anomaly, title, label, diverging_for(settings.predictand))
        else:
            layer = Layer(then["mean"], title, y_label(settings), "viridis", centre=None)
        layers.append(_of_time(layer, then, when, options))
    draw_maps(layers, options.without(_predicted(dataset).dims[0]))
