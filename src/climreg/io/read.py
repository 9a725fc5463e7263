"""Opening files."""

import os
from pathlib import Path

import pandas as pd
import xarray as xr

from climreg.errors import ClimregError, listing
from climreg.io import grids
from climreg.labelled.inputs import measured
from climreg.labelled.rows import rows_of_table


def read_dataset(path: str | os.PathLike[str]) -> xr.Dataset:
    """Open every variable of a NetCDF file or a CSV table."""
    file = Path(path).expanduser()
    if not file.exists():
        raise ClimregError(f"There is no file {file}. Check its name and folder.")
    if grids.is_grid(file):
        dataset = grids.read_grid(file)
    else:
        table = pd.read_csv(file)
        rows, used = rows_of_table(table)
        assert rows.labels is not None
        dataset = table.drop(columns=used).set_axis(rows.labels.rename(rows.dim)).to_xarray()
    for each in dataset.variables.values():
        each.encoding["source"] = str(file.resolve())
    return dataset


def read(path: str | os.PathLike[str], variable: str | int | None = None) -> xr.DataArray:
    """Open one variable of a file."""
    return pick(read_dataset(path), variable, path)


def pick(dataset: xr.Dataset, variable: str | int | None, path: object) -> xr.DataArray:
    """Take a variable by name, or the only one."""
    names = measured(dataset)
    if variable in dataset.variables or (variable is None and len(names) == 1):
        return dataset[variable or names[0]]
    raise ClimregError(f"Name one of the variables of {path}: {listing(names)}.")
