"""Opening NetCDF, Zarr and GRIB lazily, with nothing decoded."""

import importlib.util
import logging
import re
import warnings
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import xarray as xr

from climreg.errors import ClimregError
from climreg.io import classic, hdf5, locate

_NETCDF_SUFFIXES = (".nc", ".nc4", ".cdf", ".netcdf")
_GRIB_SUFFIXES = (".grib", ".grib1", ".grib2", ".grb", ".grb2")


def format_of(path: Path) -> str | None:
    """Name the format of a gridded file or store; or give None, for a table.

    The first bytes decide where they can, and otherwise the suffix.
    """
    if path.is_dir():
        return "Zarr"
    magic = locate.first_bytes(path)[:4]
    if magic == locate.GRIB_MAGIC:
        return "GRIB"
    suffix = path.suffix.lower()
    if magic in locate.NETCDF_MAGIC or suffix in _NETCDF_SUFFIXES:
        return "NetCDF"
    if suffix in _GRIB_SUFFIXES:
        return "GRIB"
    return None


def remote_format(address: str) -> str | None:
    """Name the format of an address that is read in place, and not fetched whole."""
    if re.search(r"\.zarr/?$", address):
        return "Zarr"
    if re.search(r"/dodsC/|/opendap/|^dap[24]:", address):
        return "OPeNDAP"
    return None


def require_zarr() -> None:
    """Say how to get Zarr where it is not installed."""
    if importlib.util.find_spec("zarr") is None:
        raise ClimregError("Zarr stores need the zarr package. Run: pip install zarr")


def open_raw(path: Path, group: str | None = None) -> xr.Dataset:
    """Open one group of a NetCDF file or a Zarr store: by default, the root."""
    if not path.exists():
        raise ClimregError(f"There is no file {path}. Check its name and folder.")
    options: dict[str, Any]
    if path.is_dir():
        _check_store(path)
        file_format = "Zarr"
        options = {"engine": "zarr", "consolidated": False}
    else:
        file_format = "NetCDF"
        options = {"engine": "netcdf4"}
    try:
        raw = xr.open_dataset(path, group=group, decode_cf=False, cache=False, **options)
        if locate.first_bytes(path).startswith(b"CDF"):
            n_missing = classic.missing_bytes(path)
            if n_missing:
                raw.close()
                raise ValueError(f"it lacks the last {n_missing:,} bytes of its data")
        return raw
    except (OSError, ValueError, KeyError) as error:
        raise _unreadable(path, file_format, error) from error


def open_groups(path: Path) -> dict[str, xr.Dataset]:
    """Open the parts of a file: its groups by name, with "" for the root, or a GRIB's grids."""
    if format_of(path) == "GRIB":
        return _open_grib(path)
    groups = {"": open_raw(path)}
    for name in _group_names(path):
        group = open_raw(path, name)
        parent = groups[name.rpartition("/")[0]]
        groups[name] = group.assign(_inherited_coordinates(group, parent))
        groups[name].set_close(group.close)
    if path.is_dir():
        return groups
    return {name: hdf5.with_direct_reading(group, path, name) for name, group in groups.items()}


def open_remote(address: str) -> xr.Dataset:
    """Open a Zarr store or an OPeNDAP service at its address."""
    file_format = remote_format(address)
    public_address = locate.without_secrets(address)
    engine = "netcdf4"
    if file_format == "Zarr":
        require_zarr()
        engine = "zarr"
    try:
        return xr.open_dataset(address, engine=engine, decode_cf=False, cache=False)
    except ImportError as error:
        raise locate.needs_remote(public_address, error) from error
    except Exception as error:  # Each of fsspec's clients has errors of its own.
        cause = locate.without_secrets(str(error))
        raise ClimregError(
            f"{public_address} cannot be opened as {file_format} ({cause}). Check the address, "
            "and any login that it needs."
        ) from None


def _check_store(path: Path) -> None:
    if not any((path / name).exists() for name in ("zarr.json", ".zgroup")):
        raise ClimregError(
            f"{path} is a folder, not a Zarr store. Name a file in it, or several with a "
            f"pattern such as '{path}/*.nc'."
        )
    require_zarr()


def _group_names(path: Path) -> list[str]:
    """List the groups of a Zarr store or a NetCDF 4 file, parents first."""
    if path.is_dir():
        markers = [*path.glob("*/.zgroup"), *path.glob("*/*/.zgroup")]
        return [marker.parent.relative_to(path).as_posix() for marker in sorted(markers)]
    if not locate.first_bytes(path).startswith(locate.HDF5_MAGIC):
        return []

    import netCDF4

    with netCDF4.Dataset(path) as file:
        groups = list(file.groups.values())
        for group in groups:  # The list grows, so the loop reaches groups at every depth.
            groups.extend(group.groups.values())
        return [group.path.strip("/") for group in groups]


def _inherited_coordinates(group: xr.Dataset, parent: xr.Dataset) -> dict[Hashable, xr.Variable]:
    """Give the coordinates and bounds that a group uses from the one above it."""
    return {
        name: variable
        for name, variable in parent.variables.items()
        if name not in group.variables
        and (name in parent.dims or re.search("bnds|bounds", str(name)))
        and group.sizes.get(variable.dims[0]) == variable.shape[0]
    }


def _open_grib(path: Path) -> dict[str, xr.Dataset]:
    """Open each grid of a GRIB file as a group: the root, then "grid2", "grid3" and so on."""
    try:
        import cfgrib
    except (ImportError, RuntimeError) as error:
        raise ClimregError(
            f"{path} is GRIB, which needs the extra 'grib' ({error}). In climreg's folder, run: "
            "pip install '.[grib]'"
        ) from error
    logging.getLogger("cfgrib").setLevel(logging.CRITICAL)

    def open_grids(*time_dims: str) -> list[xr.Dataset]:
        # With no `indexpath`, no index is written beside the user's file.
        options = {"indexpath": "", "time_dims": time_dims, "errors": "raise"}
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return list(cfgrib.open_datasets(path, options, decode_cf=False))

    try:
        grids = open_grids("time", "step")
        # Fields are dated by the time that they hold for, unless forecasts overlap in that.
        valid_times = [grid["valid_time"] for grid in grids]
        if all(times.to_series().is_unique for times in valid_times if times.ndim):
            grids = [grid.rename(valid_time="time") for grid in open_grids("valid_time")]
    except Exception as error:  # ecCodes has errors of its own.
        raise _unreadable(path, "GRIB", error) from error
    if not grids:
        raise _unreadable(path, "GRIB", ValueError("it holds no message"))
    return {"": grids[0]} | {f"grid{number}": grid for number, grid in enumerate(grids[1:], 2)}


def _unreadable(path: Path, file_format: str, error: Exception) -> ClimregError:
    cause = getattr(error, "strerror", None) or error
    return ClimregError(
        f"{path} cannot be opened as {file_format} ({cause}). It may be damaged, cut short or of "
        "another format: fetch it again."
    )
