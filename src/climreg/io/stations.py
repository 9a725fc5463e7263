"""Stations in NetCDF: their names, and the CF layouts in which each has times of its own."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray, Integers
from climreg.errors import ClimregError
from climreg.io.limits import MAX_CELLS
from climreg.labelled.grid.identity import as_text, identities
from climreg.labelled.time.calendars import as_index


class _StationLayout(NamedTuple):
    """How a file's observations belong to its stations.

    Attributes
    ----------
    dim
        The dimension of the stations.
    stations : (observation,)
        The position of each observation's station along `dim`, or -1 where it has none.
    linking_variable
        The variable of counts or of positions that told this, or "" for padded series.
    """

    dim: Hashable
    stations: Integers
    linking_variable: str


def with_station_names(dataset: xr.Dataset, time_dim: Hashable | None) -> xr.Dataset:
    """Make names text, and the index of their dimension where that has none."""
    names = {
        name: xr.Variable(variable.dims, as_text(variable.to_numpy()), variable.attrs)
        for name, variable in dataset.variables.items()
        if variable.dims != (time_dim,) and _holds_names(variable)
    }
    dataset = dataset.assign_coords(names)
    for dim in set(dataset.dims) - {time_dim, *dataset.indexes}:
        surest_labels = next(iter(identities(dataset, dim).values()), None)
        if surest_labels is not None:
            dataset = dataset.assign_coords({dim: surest_labels.to_numpy()})
    return dataset


def on_common_times(dataset: xr.Dataset) -> xr.Dataset:
    """Lay ragged or padded series out as (time, station), with gaps where one lacks a time.

    A dataset in any other layout is given back as it is.
    """
    time_name = _time_name(dataset)
    if time_name is None:
        return dataset
    time = dataset.variables[time_name]
    layout = _find_layout(dataset, time)
    if layout is None:
        return dataset

    # Ragged series lie along (observation,), and padded ones along (station, observation).
    stored_dims = [dim for dim in time.dims if dim != layout.dim]
    if len(stored_dims) < time.ndim:
        stored_dims.insert(0, layout.dim)
    stamps = time.transpose(*stored_dims).to_numpy().ravel()[: len(layout.stations)]
    observed = np.flatnonzero(pd.notna(stamps) & (layout.stations >= 0))
    rows, times = pd.factorize(as_index(stamps[observed]), sort=True)
    columns = layout.stations[observed]
    n_stations = dataset.sizes[layout.dim]
    if len(times) * n_stations > MAX_CELLS:
        raise ClimregError(
            f"The stations' times make over {MAX_CELLS:,} cells, the limit. Split the file."
        )
    if pd.Index(rows * n_stations + columns).has_duplicates:
        raise ClimregError("A station has one time twice. Remove or average the repeats.")

    def by_time_and_station(variable: xr.Variable) -> xr.Variable:
        ordered = variable.transpose(*stored_dims, ...)
        other_dims = ordered.dims[len(stored_dims) :]
        other_shape = ordered.shape[len(stored_dims) :]
        values: AnyArray = ordered.to_numpy().reshape(-1, *other_shape)
        dtype = np.result_type(values, np.float32)
        table = np.full((len(times), n_stations, *other_shape), np.nan, dtype)
        table[rows, columns] = values[observed]
        return xr.Variable(("time", layout.dim, *other_dims), table, variable.attrs)

    series = {
        name: by_time_and_station(variable)
        for name, variable in dataset.data_vars.variables.items()
        if set(stored_dims) <= set(variable.dims)
        and variable.dtype.kind in "iuf"
        and name not in (time_name, layout.linking_variable)
    }
    rest = dataset.drop_dims(stored_dims[-1:]).drop_vars(layout.linking_variable, errors="ignore")
    return rest.assign(series).assign_coords(time=np.asarray(times))


def _holds_names(variable: xr.Variable) -> bool:
    if variable.dtype.kind not in "SOU" or variable.ndim != 1 or variable.size == 0:
        return False
    return isinstance(variable.to_numpy()[0], str | bytes)


def _time_name(dataset: xr.Dataset) -> Hashable | None:
    """Find the variable that holds the observations' dates."""
    for name, variable in dataset.variables.items():
        is_named_time = str(name).lower() == "time" or variable.attrs.get("standard_name") == "time"
        if is_named_time and variable.dtype.kind in "MO":
            return name
    return None


def _find_layout(dataset: xr.Dataset, time: xr.Variable) -> _StationLayout | None:
    """Recognise the three layouts of CF in which stations do not share their times."""
    for name, variable in dataset.variables.items():
        # A contiguous ragged array counts the observations of each station.
        if time.dims == (variable.attrs.get("sample_dimension"),):
            counts = np.nan_to_num(variable.to_numpy()).astype(np.int64)
            stations = np.repeat(np.arange(len(counts)), counts)
            return _StationLayout(variable.dims[0], stations, str(name))
        # An indexed ragged array gives the station of each observation.
        instance_dim = variable.attrs.get("instance_dimension")
        if instance_dim and variable.dims == time.dims:
            stations = np.nan_to_num(variable.to_numpy(), nan=-1).astype(np.int64)
            return _StationLayout(instance_dim, stations, str(name))

    if time.ndim != 2 or str(dataset.attrs.get("featureType")).lower() != "timeseries":
        return None
    # Series are padded to one length. The stations' dimension has variables such as latitude.
    described = [variable.dims[0] for variable in dataset.variables.values() if variable.ndim == 1]
    station_dim = next((dim for dim in time.dims if dim in described), time.dims[0])
    n_stations = time.sizes[station_dim]
    stations = np.repeat(np.arange(n_stations), time.size // n_stations)
    return _StationLayout(station_dim, stations, "")
