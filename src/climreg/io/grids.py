"""NetCDF files and Zarr stores."""

import importlib.util
import warnings
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from climreg.errors import ClimregError, listing
from climreg.io.unpack import PACKING, VALIDITY, Unpacked
from climreg.labelled import calendars
from climreg.labelled.grids import axis_of
from climreg.labelled.rows import rows_of_index, sample_dimension
from climreg.labelled.stored import Deferred, concatenated, is_stored
from climreg.labelled.tiles import reading_chunks

_MAGIC = (b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF")
_SUFFIXES = (".nc", ".nc4", ".cdf", ".netcdf")


def is_grid(path: Path) -> bool:
    """Tell a NetCDF file or a Zarr store from a table."""
    return path.is_dir() or path.suffix.lower() in _SUFFIXES or _magic(path) in _MAGIC


def require_zarr() -> None:
    """Say how to get Zarr where it is not installed."""
    if importlib.util.find_spec("zarr") is None:
        raise ClimregError("Zarr stores need the zarr package. Run: pip install zarr")


def open_raw(path: Path) -> xr.Dataset:
    """Open a file or store lazily, with nothing decoded."""
    if not path.exists():
        raise ClimregError(f"There is no file {path}. Check its name and folder.")
    options: dict[str, Any] = {"engine": "netcdf4"}
    if path.is_dir():
        if not any((path / name).exists() for name in ("zarr.json", ".zgroup")):
            raise ClimregError(
                f"{path} is a folder, not a Zarr store. Name a file in it, or several with a "
                f"pattern such as '{path}/*.nc'."
            )
        require_zarr()
        options = {"engine": "zarr", "consolidated": False}
    try:
        raw = xr.open_dataset(path, decode_cf=False, cache=False, **options)
        # The library reads zeros past the end of a NetCDF 3 file, and says nothing.
        if _magic(path).startswith(b"CDF") and path.stat().st_size < raw.nbytes:
            raw.close()
            raise ValueError("it is smaller than its variables")
        return raw
    except (OSError, ValueError, KeyError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ClimregError(
            f"{path} cannot be opened as {'Zarr' if path.is_dir() else 'NetCDF'} ({cause}). It may "
            "be damaged, cut short or of another format: fetch it again."
        ) from error


def read_grid(path: Path, missing: Sequence[float] = (), calendar: str | None = None) -> xr.Dataset:
    """Open one file. Values are read, unpacked and masked only when they are used."""
    raw = open_raw(path)
    for each in list(raw.variables.values()):
        if calendars.is_encoded_time(each) and calendar:
            each.attrs["calendar"] = calendar
        # Bounds take the units and calendar of their coordinate.
        if calendars.is_encoded_time(each) and each.attrs.get("bounds") in raw.variables:
            inherited = {key: each.attrs[key] for key in ("units", "calendar") if key in each.attrs}
            raw.variables[each.attrs["bounds"]].attrs.update(inherited)
    timed = {sample_dimension(raw), *(d for d in raw.dims if calendars.is_encoded_time(raw[d]))}
    timed |= {raw[dim].attrs.get("bounds") for dim in timed if dim in raw.variables}
    variables = {
        name: _decoded(name, each, path, missing if name in raw.data_vars else (), name in timed)
        for name, each in raw.variables.items()
    }
    # Left to xarray: text stored as characters, and which variables are coordinates.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        dataset = xr.decode_cf(
            xr.Dataset(variables, attrs=raw.attrs),
            mask_and_scale=False,
            decode_times=False,
            decode_timedelta=False,
            decode_coords="all",
        )
    for name in set(dataset.indexes) & timed:  # xarray forgets bounds that the file lacks
        dataset[name].encoding |= {k: v for k, v in raw[name].attrs.items() if k == "bounds"}
    dataset = _with_wrf_times(calendars.centre_stamps(dataset))
    dataset = dataset.set_coords(
        [name for name, each in dataset.data_vars.items() if axis_of(each)]
    )
    dataset.attrs["climreg_form"] = "Zarr" if path.is_dir() else "NetCDF"
    dataset.set_close(raw.close)
    return dataset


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


def join(parts: Sequence[xr.Dataset], paths: Sequence[Path]) -> xr.Dataset:
    """Join files that hold different times, or different variables, of one grid."""
    dim = sample_dimension(parts[0])
    if dim is None and "time" in parts[0].variables:
        dim, parts = "time", [part.set_coords("time") for part in parts]
    by_variable: dict[Hashable, list[tuple[Path, xr.DataArray]]] = {}
    for path, part in zip(paths, parts, strict=True):
        for name, each in part.data_vars.items():
            by_variable.setdefault(name, []).append((path, each))
    try:
        joined = [_concatenated(name, pieces, dim) for name, pieces in by_variable.items()]
        return xr.merge(joined, join="exact", compat="override").assign_attrs(parts[0].attrs)
    except ClimregError:
        raise
    except (ValueError, TypeError, KeyError) as error:
        raise ClimregError(
            f"The files {listing((path.name for path in paths), 3)} cannot be joined along time "
            f"({error}). Narrow the pattern to files of one grid and calendar."
        ) from error


def _with_wrf_times(dataset: xr.Dataset) -> xr.Dataset:
    """WRF keeps its times as text, in a variable of their own."""
    times = dataset.get("Times")
    if (
        times is None
        or times.ndim != 1
        or times.dtype.kind not in "SUO"
        or times.dims[0] in dataset.coords
    ):
        return dataset
    text = np.char.replace(times.to_numpy().astype(str), "_", "T")
    dates = np.asarray(rows_of_index(pd.Index(text, name="time")).labels)
    return dataset.drop_vars("Times").assign_coords({times.dims[0]: dates})


def _magic(path: Path) -> bytes:
    if path.is_dir():
        return b""
    with path.open("rb") as file:
        return file.read(4)


def _concatenated(
    name: Hashable, pieces: list[tuple[Path, xr.DataArray]], dim: Hashable | None
) -> xr.DataArray:
    first_path, first = pieces[0]
    if len(pieces) == 1 or dim is None or dim not in first.coords:
        return first
    for path, each in pieces:
        if each.attrs.get("units") != first.attrs.get("units"):
            raise ClimregError(
                f"{name} is in {first.attrs.get('units', 'no units')!r} in {first_path.name} and "
                "in "
                f"{each.attrs.get('units', 'no units')!r} in {path.name}. Convert one before "
                "joining them."
            )
    arrays = sorted((each for _, each in pieces), key=lambda each: each[dim].values.ravel()[0])
    options: dict[str, Any] = {"coords": "minimal", "compat": "override", "join": "exact"}
    if dim not in first.dims or not all(
        is_stored(each.variable) and each.dims == first.dims for each in arrays
    ):
        return xr.concat(arrays, dim, **options)
    if any(dict(each.sizes) | {dim: 0} != dict(first.sizes) | {dim: 0} for each in arrays):
        raise ValueError("their grids differ in size")
    coords = xr.concat([each.coords.to_dataset() for each in arrays], dim, **options).coords
    joined = xr.DataArray(concatenated([each.variable for each in arrays], dim), coords, name=name)
    joined.encoding = dict(first.encoding)
    return joined


def _decoded(
    name: Hashable, raw: xr.Variable, path: Path, missing: Sequence[float], is_time: bool
) -> xr.Variable:
    declared = any(key in raw.attrs for key in PACKING + VALIDITY)
    if raw.dtype.kind not in "iuf" or not (declared or missing or is_time or raw.ndim > 1):
        return raw.to_base_variable()
    attrs = {key: value for key, value in raw.attrs.items() if key not in PACKING + VALIDITY}
    values = Unpacked(raw.to_base_variable(), missing, f"{name} in {path}")
    if is_time and calendars.is_encoded_time(raw):
        counts = (
            values.read(()) if raw.dtype.kind == "f" or "scale_factor" in raw.attrs else raw.values
        )
        dates = calendars.decode_times(counts, attrs, name)
        return xr.Variable(
            raw.dims, dates, {k: v for k, v in attrs.items() if k not in ("units", "calendar")}
        )
    if raw.dims == (name,) and not any(key in raw.attrs for key in PACKING):
        return xr.Variable(raw.dims, raw.values, attrs)
    encoding = {key: raw.encoding[key] for key in ("preferred_chunks",) if key in raw.encoding}
    return xr.Variable(
        raw.dims, Deferred(raw.shape, values.dtype, values.read).as_data(), attrs, encoding
    )
