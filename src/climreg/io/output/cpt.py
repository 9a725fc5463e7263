"""Writing data and forecasts in CPT's format."""

import itertools
import os
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray
from climreg.errors import ClimregError, OptionError, listing
from climreg.io.cpt.periods import periods_of
from climreg.io.cpt.read import CATEGORIES, CLIMATE_SHARES, KEPT_TAGS
from climreg.io.grids import out_of_its_group
from climreg.io.output.target import CPT_SIGNATURE, CPT_SUFFIXES, check_target, replacing
from climreg.labelled.grid.identity import as_text
from climreg.labelled.grid.places import AXES, find_axis
from climreg.labelled.time.forecasts import ISSUED, refuse_starts
from climreg.labelled.time.rows import sample_dimension

_NAMESPACES = (
    "xmlns:cpt=http://iri.columbia.edu/CPT/v10/",
    "xmlns:cf=http://cf-pcmdi.llnl.gov/documents/cf-conventions/1.4/",
)
_TAG_NAMES = {"units": "cpt:units", "standard_name": "cf:standard_name", "z": "cpt:z", "l": "cpt:L"}
_USUAL_MARKER = -999
_PROBABILITY_MARKER = -1
# A percentage is written to so many digits, which hides the rounding of its product with 100.
_PERCENT_DIGITS = 15


def write_cpt(data: Any, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a grid, stations, indices or a forecast for IRI's Climate Predictability Tool.

    Parameters
    ----------
    data
        A DataArray or a Series; or a Dataset, whose variables become CPT's fields. Of a forecast
        or a hindcast, the tercile probabilities are written in percent; or, if it has none, the
        predicted values.
    path
        A name that ends in .tsv or .cpt.
    overwrite
        Whether a file that climreg did not write may be replaced. An input never is.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import xarray as xr
    >>> import climreg as cr
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(folder.name, "rain.tsv")
    >>> rain = xr.DataArray([8.5, 6.0], {"year": [2001, 2002]}, name="rain")
    >>> cr.write_cpt(rain.assign_attrs(season_months=[12, 1, 2]), path)
    >>> path.read_text().split()[-4:]
    ['2000-12/2001-02', '8.5', '2001-12/2002-02', '6.0']
    >>> cr.read(path).equals(rain)
    True
    >>> folder.cleanup()
    """
    target = Path(path).expanduser()
    fields = _fields_of(data)
    sources = "\n".join(str(field.encoding.get("source", "")) for field in fields)
    check_target(target, sources.splitlines(), CPT_SUFFIXES, overwrite=overwrite)
    write_fields(data, target)


def write_fields(data: Any, path: Path) -> None:
    """Do as `write_cpt`, to a path that has been checked."""
    fields = _fields_of(data)
    preamble = list(_NAMESPACES)
    if len(fields) > 1 or "category" not in fields[0].dims:
        preamble.append(f"cpt:nfields={len(fields)}")
    if "category" in fields[0].dims:
        preamble.append(f"cpt:ncats={fields[0].sizes['category']}")
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="\n") as file:
        for line in itertools.chain(preamble, *map(_lines, fields)):
            file.write(f"{line}\n")


def _fields_of(data: Any) -> list[xr.DataArray]:
    """Choose the variables to write."""
    if isinstance(data, pd.Series | pd.DataFrame):
        data = data.rename_axis(str(data.index.name or "time")).to_xarray()
    if isinstance(data, xr.DataArray):
        return [data.rename(data.name or "values")]
    dataset = getattr(data, "dataset", data)
    if not isinstance(dataset, xr.Dataset):
        raise OptionError(
            f"A {type(data).__name__} cannot be written for CPT. Pass a DataArray, a Dataset, a "
            "Series or a hindcast."
        )
    forecast = _of_forecast(dataset)
    if forecast is not None:
        return [forecast]
    if dataset is not data or not dataset.data_vars:
        raise OptionError(
            "CPT's format holds data, forecasts and hindcasts, and this is none of them. Write "
            ".nc, .zarr, .csv or .xlsx."
        )
    return [_without_group(dataset[name]) for name in dataset.data_vars]


def _without_group(array: xr.DataArray) -> xr.DataArray:
    name = str(array.name)
    is_in_group = "/" in name and "climreg_columns" not in array.attrs
    return out_of_its_group(array, name) if is_in_group else array


def _of_forecast(dataset: xr.Dataset) -> xr.DataArray | None:
    """Give a forecast's probabilities, or else its predicted values, under y's name."""
    centre = None
    if "predicted" in dataset:
        centre = dataset["predicted"]
    elif {"mean", "lower", "upper"} <= set(dataset.data_vars):
        centre = dataset["mean"]
    name = "probability"
    if centre is not None:
        name = str(centre.attrs.get("long_name", centre.name)).removeprefix("predicted ")
    if "probability" in dataset and "category" in dataset["probability"].dims:
        return dataset["probability"].rename(name)
    parts = [f"probability_{category}" for category in CATEGORIES]
    if set(parts) <= set(dataset.data_vars):
        joined = dataset[parts].to_dataarray("category", name=name).drop_attrs(deep=False)
        return joined.assign_coords(category=list(CATEGORIES))
    return None if centre is None else centre.rename(name)


def _lines(field: xr.DataArray) -> Iterator[str]:
    """Give the blocks of one field."""
    refuse_starts(field, str(field.name))
    if field.dtype.kind not in "iufb":
        raise ClimregError(f"{field.name} is not numbers, which CPT needs. Leave it out.")
    field = field.astype(np.float64).compute()
    if "category" in field.dims and set(field["category"].to_numpy()) == set(CATEGORIES):
        field = field.sel(category=list(CATEGORIES))
    dim = sample_dimension(field)
    cell_dims = [each for each in field.dims if each not in (dim, "member", "category")]
    places = [find_axis(field, axis) for axis in AXES]
    grid_dims = [place.dims[0] for place in places if place is not None and place.ndim == 1]
    if len(cell_dims) == 2 and set(cell_dims) == set(grid_dims):
        yield from _grid_lines(field.transpose(..., *grid_dims), dim)
    elif dim is not None and len(cell_dims) < 2:
        yield from _table_lines(field.transpose(..., dim, *cell_dims), dim, cell_dims)
    elif list(field.dims) == ["mode"]:
        yield from _table_lines(field, "mode", [])
    else:
        raise ClimregError(
            f"{field.name} has the dimensions {listing(field.dims) or 'none'}. CPT's format holds "
            "a grid of latitudes and longitudes, or stations or indices along time. Select one "
            "label of each other dimension, or write .nc."
        )


def _grid_lines(field: xr.DataArray, dim: Hashable | None) -> Iterator[str]:
    """Give a block for each period, member and category."""
    latitudes, longitudes = (_spelled(np.asarray(find_axis(field, axis)), "") for axis in AXES)
    layout = {"cpt:nrow": len(latitudes), "cpt:ncol": len(longitudes)}
    marker = _marker(field)
    rows: list[tuple[xr.DataArray, dict[str, str]]] = [(field, {})]
    if dim is not None:
        periods = periods_of(field, dim)
        rows = [
            (field.isel({dim: row}), {"cpt:T": period, **_issue_tag(field, row)})
            for row, period in enumerate(periods)
        ]
    for row, time_tags in rows:
        for values, tags in _layers(row):
            yield _tag_line(
                field, tags | time_tags | layout | {"cpt:row": "Y", "cpt:col": "X"}, marker
            )
            yield _row("", longitudes)
            yield from _value_lines(field, latitudes, values, marker)


def _table_lines(field: xr.DataArray, dim: Hashable, cell_dims: list[Hashable]) -> Iterator[str]:
    """Give a block of stations or indices for each member and category."""
    columns = [str(field.name)]
    about = {}
    if cell_dims:
        columns = as_text(field[cell_dims[0]].to_numpy()).tolist()
        about = _about_stations(field, cell_dims[0])
    is_of_modes = dim == "mode"
    rows = as_text(field[dim].to_numpy()).tolist() if is_of_modes else periods_of(field, dim)
    layout = {
        **_issue_tag(field, 0),
        "cpt:nrow": len(rows),
        "cpt:ncol": len(columns),
        "cpt:row": "Mode" if is_of_modes else "T",
        "cpt:col": "station" if "cpt:X" in about or cell_dims == ["station"] else "index",
    }
    marker = _marker(field)
    for values, tags in _layers(field):
        yield _tag_line(field, tags | layout, marker)
        yield _row("", columns)
        for label, cells in about.items():
            yield _row(label, cells)
        yield from _value_lines(field, rows, values.reshape(len(rows), -1), marker)


def _about_stations(field: xr.DataArray, dim: Hashable) -> dict[str, list[str]]:
    about = {}
    if "name" in field.coords and field["name"].dims == (dim,):
        about["cpt:Name"] = as_text(field["name"].to_numpy()).tolist()
    places = {
        "cpt:X": find_axis(field, "longitude"),
        "cpt:Y": find_axis(field, "latitude"),
        "cpt:elev": field.coords.get("elevation"),
    }
    for label, place in places.items():
        if place is not None and place.dims == (dim,):
            about[label] = _spelled(place.to_numpy(), "NaN")
    return about


def _layers(field: xr.DataArray) -> Iterator[tuple[AnyArray, dict[str, Any]]]:
    """Give the values of each member and category, with the tags that tell it from the others."""
    dims = [dim for dim in ("member", "category") if dim in field.dims]
    values = field.transpose(*dims, ...).to_numpy()
    for position in np.ndindex(values.shape[: len(dims)]):
        tags: dict[str, Any] = {}
        if "member" in dims:
            tags["cpt:M"] = field["member"].to_numpy()[position[0]]
        if "category" in dims:
            n_categories = field.sizes["category"]
            shares = field.attrs.get(CLIMATE_SHARES, [round(1 / n_categories, 12)] * n_categories)
            tags["cpt:C"] = position[-1] + 1
            tags["cpt:clim_prob"] = shares[position[-1]]
        yield values[position], tags


def _issue_tag(field: xr.DataArray, row: int) -> dict[str, str]:
    if ISSUED not in field.coords or field[ISSUED].ndim != 1:
        return {}
    return {"cpt:S": str(field[ISSUED].dt.strftime("%Y-%m-%dT%H:%M").to_numpy()[row])}


def _holds_shares(field: xr.DataArray) -> bool:
    return "category" in field.dims and field.attrs.get("units", "1") == "1"


def _marker(field: xr.DataArray) -> int:
    """Choose a marker of missing values that no value equals."""
    marker = _PROBABILITY_MARKER if _holds_shares(field) else _USUAL_MARKER
    while np.isclose(field.to_numpy(), marker).any():
        marker = 10 * marker - 9
    return marker


def _tag_line(field: xr.DataArray, own: dict[str, Any], marker: int) -> str:
    tags = {"cpt:field": field.name, **own}
    for tag, attribute in KEPT_TAGS.items():
        if attribute in field.attrs:
            tags[_TAG_NAMES[tag]] = field.attrs[attribute]
    # Left out, the units would be inherited from the field before.
    tags.setdefault("cpt:units", "N/A")
    if _holds_shares(field):
        tags["cpt:units"] = "probability (%)"
    words = [f"{name}={' '.join(str(value).split())}" for name, value in tags.items()]
    return ", ".join([*words, CPT_SIGNATURE, f"cpt:missing={marker}"])


def _value_lines(
    field: xr.DataArray, labels: Sequence[str], values: AnyArray, marker: int
) -> Iterator[str]:
    for label, row in zip(labels, values, strict=True):
        if _holds_shares(field):
            percent = np.where(np.isnan(row), marker, 100 * row)
            yield _row(label, (f"{value:.{_PERCENT_DIGITS}g}" for value in percent.tolist()))
        else:
            yield _row(label, _spelled(row, str(marker)))


def _spelled(values: AnyArray, gap: str) -> list[str]:
    """Give the shortest text that reads back as each number."""
    return [gap if word == "nan" else word for word in values.astype(str).tolist()]


def _row(label: str, cells: Iterable[str]) -> str:
    return "\t".join([label, *(re.sub(r"\s", " ", cell) for cell in cells)])
