"""Stations in NetCDF: their names, and the CF layouts in which each has times of its own."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray, Integers
from climreg.errors import ClimregError
from climreg.io.table.text import MAX_CELLS
from climreg.labelled.grid.identity import as_text, identities
from climreg.labelled.time.calendars import as_index


def with_station_names(dataset: xr.Dataset, time_dim: Hashable | None) -> xr.Dataset:
    """Make names text, and the index of their dimension where that has none."""
    names = {
        name: xr.Variable(each.dims, as_text(each.to_numpy()), each.attrs)
        for name, each in dataset.variables.items()
        if each.dtype.kind in "SOU" and each.ndim == 1 and each.dims != (time_dim,)
        if each.size and isinstance(each.to_numpy()[0], str | bytes)
    }
    dataset = dataset.assign_coords(names)
    for dim in set(dataset.dims) - {time_dim, *dataset.indexes}:
        for labels in list(identities(dataset, dim).values())[:1]:
            dataset = dataset.assign_coords({dim: labels.to_numpy()})
    return dataset


def on_common_times(dataset: xr.Dataset) -> xr.Dataset:
    """Lay ragged or padded series out as (time, station), with gaps where one lacks a time."""
    name = next((k for k, each in dataset.variables.items() if _is_time(k, each)), None)
    layout = None if name is None else _layout(dataset, dataset.variables[name])
    if layout is None:
        return dataset
    station_dim, stations, helper = layout
    time = dataset.variables[name]
    dims = (station_dim, *(dim for dim in time.dims if dim != station_dim))[-time.ndim :]
    stamps = time.transpose(*dims).to_numpy().ravel()[: len(stations)]
    known = np.flatnonzero(pd.notna(stamps) & (stations >= 0))
    rows, times = pd.factorize(as_index(stamps[known]), sort=True)
    shape = (len(times), dataset.sizes[station_dim])
    if shape[0] * shape[1] > MAX_CELLS:
        raise ClimregError(
            f"The stations' times make over {MAX_CELLS:,} cells, the limit. Split the file."
        )
    if pd.Index(rows * shape[1] + stations[known]).has_duplicates:
        raise ClimregError("A station has one time twice. Remove or average the repeats.")

    def arranged(variable: xr.Variable) -> xr.Variable:
        turned = variable.transpose(*dims, ...)
        others = turned.dims[len(dims) :]
        values: AnyArray = turned.to_numpy().reshape(-1, *turned.shape[len(dims) :])
        table = np.full(shape + values.shape[1:], np.nan, np.result_type(values, np.float32))
        table[rows, stations[known]] = values[known]
        return xr.Variable(("time", station_dim, *others), table, variable.attrs)

    series = {
        key: arranged(each)
        for key, each in dataset.data_vars.variables.items()
        if {*dims} <= {*each.dims} and each.dtype.kind in "iuf" and key not in (name, helper)
    }
    rest = dataset.drop_dims(dims[-1:]).drop_vars(helper, errors="ignore")
    return rest.assign(series).assign_coords(time=np.asarray(times))


def _is_time(name: Hashable, variable: xr.Variable) -> bool:
    named = str(name).lower() == "time" or variable.attrs.get("standard_name") == "time"
    return named and variable.dtype.kind in "MO"


def _layout(dataset: xr.Dataset, time: xr.Variable) -> tuple[Hashable, Integers, str] | None:
    """Give the stations' dimension, each observation's station, and the variable that told."""
    for name, each in dataset.variables.items():
        if time.dims == (each.attrs.get("sample_dimension"),):
            counts = np.nan_to_num(each.to_numpy()).astype(np.int64)
            return each.dims[0], np.repeat(np.arange(len(counts)), counts), str(name)
        if (dim := each.attrs.get("instance_dimension")) and each.dims == time.dims:
            return dim, np.nan_to_num(each.to_numpy(), nan=-1).astype(np.int64), str(name)
    if time.ndim == 2 and str(dataset.attrs.get("featureType")).lower() == "timeseries":
        own = [each.dims[0] for each in dataset.variables.values() if each.ndim == 1]
        dim = next((dim for dim in time.dims if dim in own), time.dims[0])
        return dim, np.repeat(np.arange(time.sizes[dim]), time.size // time.sizes[dim]), ""
    return None
