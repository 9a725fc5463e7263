"""Opening NetCDF, Zarr and GRIB lazily, with nothing decoded."""

import importlib.util
import logging
import re
import warnings
from pathlib import Path
from typing import Any

import xarray as xr

from climreg.errors import ClimregError
from climreg.io import classic, locate

_SUFFIXES = (".nc", ".nc4", ".cdf", ".netcdf")
_GRIB_SUFFIXES = (".grib", ".grib1", ".grib2", ".grb", ".grb2")


def format_of(path: Path) -> str | None:
    """Name the format of a gridded file or store; or give None, for a table."""
    start, suffix = locate.first_bytes(path)[:4], path.suffix.lower()
    if path.is_dir():
        return "Zarr"
    if start == b"GRIB" or (suffix in _GRIB_SUFFIXES and start not in locate.NETCDF_MAGIC):
        return "GRIB"
    return "NetCDF" if start in locate.NETCDF_MAGIC or suffix in _SUFFIXES else None


def remote_format(address: str) -> str | None:
    """Name the format of an address that is read in place, and not fetched whole."""
    if re.search(r"\.zarr/?$", address):
        return "Zarr"
    return "OPeNDAP" if re.search(r"/dodsC/|/opendap/|^dap[24]:", address) else None


def require_zarr() -> None:
    """Say how to get Zarr where it is not installed."""
    if importlib.util.find_spec("zarr") is None:
        raise ClimregError("Zarr stores need the zarr package. Run: pip install zarr")


def open_raw(path: Path, group: str | None = None) -> xr.Dataset:
    """Open a NetCDF file or a Zarr store."""
    if not path.exists():
        raise ClimregError(f"There is no file {path}. Check its name and folder.")
    options: dict[str, Any] = {"engine": "netcdf4", "group": group}
    if path.is_dir():
        if not any((path / name).exists() for name in ("zarr.json", ".zgroup")):
            raise ClimregError(
                f"{path} is a folder, not a Zarr store. Name a file in it, or several with a "
                f"pattern such as '{path}/*.nc'."
            )
        require_zarr()
        options |= {"engine": "zarr", "consolidated": False}
    try:
        raw = xr.open_dataset(path, decode_cf=False, cache=False, **options)
        if locate.first_bytes(path).startswith(b"CDF") and (lost := classic.missing_bytes(path)):
            raw.close()
            raise ValueError(f"it lacks the last {lost:,} bytes of its data")
        return raw
    except (OSError, ValueError, KeyError) as error:
        raise _unreadable(path, "Zarr" if path.is_dir() else "NetCDF", error) from error


def open_groups(path: Path) -> dict[str, xr.Dataset]:
    """Open the parts of a file: its groups by name, with "" for the root, or a GRIB's grids."""
    if format_of(path) == "GRIB":
        return _open_grib(path)
    root = open_raw(path)
    if path.is_dir():
        markers = [*path.glob("*/.zgroup"), *path.glob("*/*/.zgroup")]
        names = [each.parent.relative_to(path).as_posix() for each in sorted(markers)]
    else:
        names = _group_names(path) if locate.first_bytes(path).startswith(b"\x89HDF") else []
    groups = {"": root}
    for name in names:
        own, parent = open_raw(path, name), groups[name.rpartition("/")[0]]
        # A group uses the coordinates of those above it.
        inherited = {
            key: each
            for key, each in parent.variables.items()
            if key not in own.variables
            and (key in parent.dims or re.search("bnds|bounds", str(key)))
            and own.sizes.get(each.dims[0]) == each.shape[0]
        }
        groups[name] = own.assign(inherited)
        groups[name].set_close(own.close)
    return groups


def open_remote(address: str) -> xr.Dataset:
    """Open a Zarr store or an OPeNDAP service at its address."""
    form, shown = str(remote_format(address)), locate.without_secrets(address)
    if form == "Zarr":
        require_zarr()
    try:
        engine = "zarr" if form == "Zarr" else "netcdf4"
        return xr.open_dataset(address, engine=engine, decode_cf=False, cache=False)
    except ImportError as error:
        raise locate.needs_remote(shown, error) from error
    except Exception as error:  # each of fsspec's clients has errors of its own
        cause = locate.without_secrets(str(error))
        raise ClimregError(
            f"{shown} cannot be opened as {form} ({cause}). Check the address, and any login that "
            "it needs."
        ) from None


def _group_names(path: Path) -> list[str]:
    """List a NetCDF 4 file's groups, parents first."""
    import netCDF4

    with netCDF4.Dataset(path) as file:
        groups = list(file.groups.values())
        for group in groups:
            groups += group.groups.values()
        return [group.path.strip("/") for group in groups]


def _open_grib(path: Path) -> dict[str, xr.Dataset]:
    try:
        import cfgrib
    except (ImportError, RuntimeError) as error:
        raise ClimregError(
            f"{path} is GRIB, which needs the extra 'grib' ({error}). In climreg's folder, run: "
            "pip install '.[grib]'"
        ) from error
    logging.getLogger("cfgrib").setLevel(logging.CRITICAL)

    def grids(*time_dims: str) -> list[xr.Dataset]:
        # With no `indexpath`, no index is written beside the user's file.
        options = {"indexpath": "", "time_dims": time_dims, "errors": "raise"}
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            found: list[xr.Dataset] = cfgrib.open_datasets(path, options, decode_cf=False)
        return found

    try:
        parts = grids("time", "step")
        # Fields are dated by the time that they hold for, unless forecasts overlap in that.
        if all(
            each["valid_time"].to_series().is_unique for each in parts if each["valid_time"].ndim
        ):
            parts = [each.rename(valid_time="time") for each in grids("valid_time")]
    except Exception as error:  # ecCodes has errors of its own
        raise _unreadable(path, "GRIB", error) from error
    if not parts:
        raise _unreadable(path, "GRIB", ValueError("it holds no message"))
    return {f"grid{number}" * (number > 1): each for number, each in enumerate(parts, 1)}


def _unreadable(path: Path, form: str, error: Exception) -> ClimregError:
    cause = getattr(error, "strerror", None) or error
    return ClimregError(
        f"{path} cannot be opened as {form} ({cause}). It may be damaged, cut short or of another "
        "format: fetch it again."
    )
