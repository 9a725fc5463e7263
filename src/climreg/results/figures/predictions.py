"""Figures of predicted values: what `predict` and `forecast` give, and a hindcast holds.

Each takes a dataset with `mean` or `predicted` along its rows. It may also have `lower`, `upper`,
`climatology`, `observed`, and `probability` along three categories.
"""

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import xarray as xr

from climreg.core.arrays import Booleans
from climreg.results.figures import picking
from climreg.results.figures.labels import place, refuse_blank, time_axis, y_label
from climreg.results.figures.maps import draw_maps
from climreg.results.figures.options import Drawer, FigureOptions
from climreg.results.settings import Settings
from climreg.show.charts import series, skill
from climreg.show.charts.maps import Layer
from climreg.show.charts.scales import Scale, diverging_for, tercile_codes

_TERCILE_LABEL = (
    "probability of the likeliest category (%, at least)\n← below normal | near | above normal →"
)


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
    return OneSeries(cell, dim, place(predicted, at))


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
    """Map the likeliest category at one time, which is added to the `title`."""
    latest, when = _at_one_time(dataset, options)
    codes = _predicted(latest).copy(data=tercile_codes(latest["probability"].to_numpy()))
    scale = Scale.of_terciles(diverging_for(Settings.from_attrs(dataset.attrs).predictand))
    layer = Layer(codes, title + when, _TERCILE_LABEL, scale=scale)
    if options.stipple and "has_skill" in latest:
        marks = ~latest["has_skill"] & codes.notnull()
        layer = replace(layer, marks=marks, rule="without skill in the hindcasts")
    draw_maps([layer], options.without(_predicted(dataset).dims[0]))


def _predicted(dataset: xr.Dataset) -> xr.DataArray:
    return dataset["predicted" if "predicted" in dataset else "mean"]


def _at_one_time(dataset: xr.Dataset, options: FigureOptions) -> tuple[xr.Dataset, str]:
    """Take the time that `sel` names, or else the last. Also gives the words for it."""
    predicted = _predicted(dataset)
    dim = predicted.dims[0]
    n_rows = predicted.sizes[dim]
    row = picking.positions(predicted, options.sel).get(dim, n_rows - 1)
    times = time_axis(dataset.indexes.get(dim), n_rows)
    if times.label == "year" and not (times.values % 1).any():
        return dataset.isel({dim: row}), f", {times.values[row]:g}"
    return dataset.isel({dim: row}), place(predicted, {dim: row})


def _series(dataset: xr.Dataset, options: FigureOptions) -> None:
    cell = one_series(dataset, options)
    predictand = Settings.from_attrs(dataset.attrs).predictand
    draw_series(cell, f"Prediction of {predictand}{cell.where}", options)


def _terciles(dataset: xr.Dataset, options: FigureOptions) -> None:
    predictand = Settings.from_attrs(dataset.attrs).predictand
    if leaves_a_map(dataset, options):
        draw_tercile_map(dataset, f"Forecast of {predictand}", options)
    else:
        cell = one_series(dataset, options)
        draw_tercile_bars(cell, f"Tercile forecast of {predictand}{cell.where}", options)


def _map(dataset: xr.Dataset, options: FigureOptions) -> None:
    settings = Settings.from_attrs(dataset.attrs)
    latest, when = _at_one_time(dataset, options)
    title = f"Forecast of {settings.predictand}{when}"
    if "climatology" in latest:
        anomaly = latest["predicted"] - latest["climatology"]
        label = f"{y_label(settings)}, less climatology"
        layer = Layer(anomaly, title, label, diverging_for(settings.predictand))
    else:
        layer = Layer(latest["mean"], title, y_label(settings), "viridis", centre=None)
    draw_maps([layer], options.without(_predicted(dataset).dims[0]))
