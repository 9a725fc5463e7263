"""Writing a Dataset as CF NetCDF or as Zarr."""

import functools
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import xarray as xr

from climreg.blocks import memory
from climreg.io.output.target import replacing
from climreg.labelled import units
from climreg.labelled.grid.bounds import with_bounds_variables


def write_dataset(dataset: xr.Dataset, path: Path) -> None:
    """Write NetCDF if the path ends in .nc, and otherwise Zarr."""
    # CF allows no missing values in a coordinate variable.
    encoding = {name: {"_FillValue": None} for name in dataset.indexes}
    dataset = _with_cf_units(with_bounds_variables(dataset.compute()))

    def write(draft: Path) -> None:
        if path.suffix.lower() == ".nc":
            dataset.to_netcdf(draft, engine="netcdf4", encoding=encoding)
            return
        # Version 2 is the one that specifies strings and consolidated metadata.
        with warnings.catch_warnings(action="ignore", category=xr.SerializationWarning):
            dataset.to_zarr(draft, mode="w-", zarr_format=2)

    # Another thread writes, since Ctrl-C inside these writers leaves a lock held or Zarr's threads
    # at work.
    with replacing(path) as draft, memory.releasing_pages(), ThreadPoolExecutor(1) as writer:
        writer.submit(write, draft).result()


def _with_cf_units(dataset: xr.Dataset) -> xr.Dataset:
    """Spell units as UDUNITS reads them. `climreg_units` keeps a spelling that differs."""
    dataset = dataset.copy()
    spell_for_files = functools.cache(units.for_files)
    for variable in dataset.variables.values():
        our_spelling = variable.attrs.get("units")
        if not isinstance(our_spelling, str):
            continue
        cf_spelling = spell_for_files(our_spelling)
        if cf_spelling == our_spelling:
            continue
        del variable.attrs["units"]
        variable.attrs["climreg_units"] = our_spelling
        if cf_spelling:
            variable.attrs["units"] = cf_spelling
    return dataset
