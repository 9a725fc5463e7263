"""Gridded files, decoded as they declare."""

import warnings
from collections.abc import Hashable, Mapping, Sequence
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


def read_groups(
    groups: Mapping[str, xr.Dataset], label: object, options: ReadOptions
) -> xr.Dataset:
    """Decode a file's groups into one dataset, in which a group's variable is GROUP/NAME.

    Values are read, unpacked and masked only when they are used.
    """
    parts = {name: _decoded_group(raw, label, options) for name, raw in groups.items()}
    dataset = parts.pop("")
    for group, part in parts.items():
        if not dataset.data_vars:
            dataset = xr.Dataset(attrs=dataset.attrs)
        own = [*part.data_vars, *_clashes(part, dataset)]
        named = part.rename({name: f"{group}/{name}" for name in dict.fromkeys(own)})
        dataset = dataset.merge(named, compat="override", join="override")

    def close() -> None:
        for raw in groups.values():
            raw.close()

    dataset.set_close(close)
    return dataset


def out_of_its_group(array: xr.DataArray, whole_name: str) -> xr.DataArray:
    """Give a variable of a group, and its coordinates, the names that they have in that."""
    group, _, name = whole_name.rpartition("/")
    own = [str(each) for each in {*array.coords, *array.dims} if str(each).startswith(f"{group}/")]
    plain = {each: each.removeprefix(f"{group}/") for each in own}
    array = array.drop_vars(list(plain.values()), errors="ignore")
    return array.rename(plain).rename(name)


def in_chunks(dataset: xr.Dataset, chunks: Any) -> xr.Dataset:
    """Hand the fields that are still in their files to Dask, in runs of the files' own chunks.

    A dict of `chunks` overrules that along some dimensions.
    """
    dim, fields = sample_dimension(dataset), {}
    for name, each in dataset.data_vars.items():
        if each.ndim > 1 and dim in each.dims and is_stored(each.variable):
            own = {key: size for key, size in chunks.items() if key in each.dims}
            fields[name] = each.chunk(reading_chunks(each.variable, dim) | own)
    return dataset.assign(fields)


def _clashes(part: xr.Dataset, earlier: xr.Dataset) -> list[Hashable]:
    """List the coordinates and dimensions that a group has under names that are taken."""
    found = [
        name
        for name, each in part.coords.variables.items()
        if name in earlier.variables and not each.equals(earlier.variables[name])
    ]
    found += [dim for dim, size in part.sizes.items() if earlier.sizes.get(dim, size) != size]
    return found + [
        k for k, each in part.coords.items() if {*each.dims} & {*found} and k in earlier
    ]


def _decoded_group(raw: xr.Dataset, label: object, options: ReadOptions) -> xr.Dataset:
    variables = {
        name: _decoded(name, each, label, options.missing_numbers if name in raw.data_vars else ())
        for name, each in raw.variables.items()
    }
    variables |= grid_times.decoded_times(raw, options)
    # Left to xarray: text stored as characters, and which variables are coordinates.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        dataset = xr.decode_cf(
            xr.Dataset(variables, attrs=raw.attrs),
            mask_and_scale=False,
            decode_times=False,
            decode_timedelta=False,
            decode_coords="all",
        )
    for name, each in dataset.coords.variables.items():  # xarray forgets bounds that the file lacks
        each.encoding |= {k: v for k, v in variables[name].attrs.items() if k == "bounds"}
    places = [name for name, each in dataset.variables.items() if axis_named(name, each)]
    dataset = stations.on_common_times(dataset.set_coords(places))
    dataset = as_declared(grid_times.with_time_index(_with_one_experiment(dataset), options))
    dataset = stations.with_station_names(dataset, sample_dimension(dataset))
    return _with_true_places(dataset)


def _decoded(
    name: Hashable, raw: xr.Variable, label: object, missing: Sequence[float]
) -> xr.Variable:
    declared = any(key in raw.attrs for key in (*PACKING, *VALIDITY, "flag_values"))
    is_label = raw.dtype.kind in "iu" and ("cf_role" in raw.attrs or raw.ndim < 2)
    if raw.dtype.kind not in "iuf" or not raw.ndim or (is_label and not (declared or missing)):
        return raw.to_base_variable()
    attrs = {key: value for key, value in raw.attrs.items() if key not in PACKING + VALIDITY}
    if raw.dims == (name,) and not any(key in raw.attrs for key in PACKING):
        return xr.Variable(raw.dims, raw.values, attrs)
    values = Unpacked(raw.to_base_variable(), missing, f"{name} in {label}")
    if values.has_flags:
        attrs = {key: value for key, value in attrs.items() if not key.startswith("flag_")}
    encoding = {key: raw.encoding[key] for key in ("preferred_chunks",) if key in raw.encoding}
    data = Deferred(raw.shape, values.dtype, values.read).as_data()
    return xr.Variable(raw.dims, data, attrs, encoding)


def _with_one_experiment(dataset: xr.Dataset) -> xr.Dataset:
    """Merge ERA5's final values with the preliminary ones that continue them."""
    if "expver" not in dataset.dims:
        return dataset
    ordered = dataset.sortby("expver") if "expver" in dataset.indexes else dataset
    places = range(ordered.sizes["expver"])
    merged = {
        name: first_known([each.isel(expver=place) for place in places])
        for name, each in ordered.data_vars.variables.items()
        if "expver" in each.dims and each.dtype.kind == "f"
    }
    return (
        dataset.drop_dims("expver").assign(merged).assign_coords(ordered.drop_dims("expver").coords)
    )


def _with_true_places(dataset: xr.Dataset) -> xr.Dataset:
    """Mark the cells' areas, and give a rotated grid its true latitudes and longitudes."""
    for name in dataset.data_vars:
        if "cell_measures" in dataset.variables[name].encoding:
            dataset = dataset.assign_coords(with_declared_area(dataset[name]).coords)
    found = {axis: find_axis(dataset, axis) for axis in AXES}
    derived = {
        axis: each.variable
        for axis, each in found.items()
        if each is not None and each.name not in dataset.variables
    }
    return dataset.assign_coords(derived)
