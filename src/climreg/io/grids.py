"""Gridded files, decoded as they declare. docs/reading.md lists what is understood, in "Grids"."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
from pathlib import PurePath
from typing import Any

import xarray as xr

from climreg.blocks.stored import Deferred, first_known, is_stored
from climreg.blocks.tiles import reading_chunks
from climreg.io import grid_times, stations
from climreg.io.options import ReadOptions
from climreg.io.unpack import PACKING, VALIDITY, Unpacked
from climreg.labelled.declared import as_declared, with_declared_area
from climreg.labelled.grid.places import AXES, axis_named, find_axis
from climreg.labelled.time.rows import sample_dimension
from climreg.labelled.time.undated import without_undated


def read_groups(
    groups: Mapping[str, xr.Dataset], label: object, options: ReadOptions
) -> xr.Dataset:
    """Decode a file's groups into one dataset, in which a group's variable is GROUP/NAME.

    Values are read, unpacked and masked only when they are used. `label` names the file in errors.
    """
    decoded = {name: _decoded_group(raw, label, options) for name, raw in groups.items()}
    dataset = decoded.pop("")
    for group_name, group in decoded.items():
        if not dataset.data_vars:
            dataset = xr.Dataset(attrs=dataset.attrs)
        to_prefix = [*group.data_vars, *_clashing_names(group, dataset)]
        prefixed = group.rename({name: f"{group_name}/{name}" for name in to_prefix})
        dataset = dataset.merge(prefixed, compat="override", join="override")

    def close() -> None:
        for raw in groups.values():
            raw.close()

    dataset.set_close(close)
    return dataset


def out_of_its_group(array: xr.DataArray, whole_name: str) -> xr.DataArray:
    """Give a variable of a group, and its coordinates, the names that they have in that."""
    group_name, _, short_name = whole_name.rpartition("/")
    prefix = f"{group_name}/"
    short_names = {
        str(name): str(name).removeprefix(prefix)
        for name in {*array.coords, *array.dims}
        if str(name).startswith(prefix)
    }
    array = array.drop_vars(list(short_names.values()), errors="ignore")
    return array.rename(short_names).rename(short_name)


def in_chunks(dataset: xr.Dataset, chunks: Any) -> xr.Dataset:
    """Hand the fields that are still in their files to Dask, in runs of the files' own chunks.

    A dict of `chunks` overrules that along some dimensions.
    """
    time_dim = sample_dimension(dataset)
    fields = {}
    for name, array in dataset.data_vars.items():
        if array.ndim > 1 and time_dim in array.dims and is_stored(array.variable):
            requested = {dim: size for dim, size in chunks.items() if dim in array.dims}
            fields[name] = array.chunk(reading_chunks(array.variable, time_dim) | requested)
    return dataset.assign(fields)


def _clashing_names(group: xr.Dataset, earlier: xr.Dataset) -> list[Hashable]:
    """List the coordinates and dimensions that a group has under names that are taken."""
    differing = [
        name
        for name, coord in group.coords.variables.items()
        if name in earlier.variables and not coord.equals(earlier.variables[name])
    ]
    differing += [dim for dim, size in group.sizes.items() if earlier.sizes.get(dim, size) != size]
    along_those = [
        name
        for name, coord in group.coords.items()
        if name in earlier and set(coord.dims) & set(differing)
    ]
    return differing + along_those


def _decoded_group(raw: xr.Dataset, label: object, options: ReadOptions) -> xr.Dataset:
    raw = without_undated(raw, sample_dimension(raw), PurePath(str(label)).name)
    variables = {}
    for name, variable in raw.variables.items():
        missing = options.missing_numbers if name in raw.data_vars else ()
        variables[name] = _unpacked(name, variable, label, missing)
    variables |= grid_times.decoded_times(raw, options)

    dataset = _with_coordinates(variables, raw.attrs)
    dataset = stations.on_common_times(dataset)
    dataset = _with_one_experiment(dataset)
    dataset = grid_times.with_time_index(dataset, options)
    dataset = as_declared(dataset)
    dataset = stations.with_station_names(dataset, sample_dimension(dataset))
    return _with_true_places(dataset)


def _unpacked(
    name: Hashable, raw: xr.Variable, label: object, missing: Sequence[float]
) -> xr.Variable:
    """Give a variable whose values are unpacked and masked as they are read."""
    if raw.dtype.kind not in "iuf" or raw.ndim == 0:
        return raw.to_base_variable()
    # Integers that number stations, members or levels stay integers.
    is_label = raw.dtype.kind in "iu" and ("cf_role" in raw.attrs or raw.ndim < 2)
    declares_codes = any(key in raw.attrs for key in (*PACKING, *VALIDITY, "flag_values"))
    if is_label and not declares_codes and not missing:
        return raw.to_base_variable()

    attrs = {key: value for key, value in raw.attrs.items() if key not in PACKING + VALIDITY}
    is_index = raw.dims == (name,)
    if is_index and not any(key in raw.attrs for key in PACKING):
        return xr.Variable(raw.dims, raw.values, attrs)
    values = Unpacked(raw.to_base_variable(), missing, f"{name} in {label}")
    if values.has_flags:
        attrs = {key: value for key, value in attrs.items() if not key.startswith("flag_")}
    encoding = {key: value for key, value in raw.encoding.items() if key == "preferred_chunks"}
    data = Deferred(raw.shape, values.dtype, values.read).as_data()
    return xr.Variable(raw.dims, data, attrs, encoding)


def _with_coordinates(
    variables: Mapping[Hashable, xr.Variable], attrs: Mapping[Any, Any]
) -> xr.Dataset:
    """Make a dataset, and settle which of its variables are coordinates."""
    # xarray finds those that the file declares, and joins text that is stored as characters.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        dataset = xr.decode_cf(
            xr.Dataset(variables, attrs=attrs),
            mask_and_scale=False,
            decode_times=False,
            decode_timedelta=False,
            decode_coords="all",
        )
    # xarray forgets the name of bounds that the file lacks.
    for name, coord in dataset.coords.variables.items():
        if "bounds" in variables[name].attrs:
            coord.encoding["bounds"] = variables[name].attrs["bounds"]
    places = [name for name, variable in dataset.variables.items() if axis_named(name, variable)]
    return dataset.set_coords(places)


def _with_one_experiment(dataset: xr.Dataset) -> xr.Dataset:
    """Merge ERA5's final values with the preliminary ones that continue them."""
    if "expver" not in dataset.dims:
        return dataset
    # The final values have the lower number, and so come first.
    ordered = dataset.sortby("expver") if "expver" in dataset.indexes else dataset
    versions = range(ordered.sizes["expver"])
    merged = {
        name: first_known([variable.isel(expver=version) for version in versions])
        for name, variable in ordered.data_vars.variables.items()
        if "expver" in variable.dims and variable.dtype.kind == "f"
    }
    coords = ordered.drop_dims("expver").coords
    return dataset.drop_dims("expver").assign(merged).assign_coords(coords)


def _with_true_places(dataset: xr.Dataset) -> xr.Dataset:
    """Mark the cells' areas, and give a rotated grid its true latitudes and longitudes."""
    for name in dataset.data_vars:
        if "cell_measures" in dataset.variables[name].encoding:
            dataset = dataset.assign_coords(with_declared_area(dataset[name]).coords)
    derived = {}
    for axis in AXES:
        coord = find_axis(dataset, axis)
        if coord is not None and coord.name not in dataset.variables:
            derived[axis] = coord.variable
    return dataset.assign_coords(derived)
