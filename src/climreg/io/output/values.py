"""Writing plain statistics, which hold no model and are not loaded again, in any format."""

from collections.abc import Hashable
from pathlib import Path

import xarray as xr

from climreg._version import __version__
from climreg.io.output.cpt import write_fields
from climreg.io.output.datasets import write_dataset
from climreg.io.output.tables import as_frame, with_index_as_columns, write_table
from climreg.io.output.target import AUTHOR, holds_cpt, holds_table, is_typeset
from climreg.io.output.typeset import sheet_of, write_sheet
from climreg.labelled.time.rows import sample_dimension


def write_values(values: xr.Dataset, path: Path) -> None:
    """Write statistics, such as predictions, in the format that the suffix of `path` names."""
    if is_typeset(path):
        write_sheet(sheet_of(values), path)
    elif holds_table(path):
        write_table(as_frame(values), path)
    elif holds_cpt(path):
        write_fields(values, path)
    else:
        write_dataset(values.assign_attrs(source=f"{AUTHOR} {__version__}"), path)


def columns_of(values: xr.Dataset, path: Path) -> list[Hashable]:
    """Name the columns that `write_values` would write, if `path` is for a table."""
    if not holds_table(path):
        return []
    first_row = as_frame(values.head(1))
    return list(with_index_as_columns(first_row).columns)


def as_columns(series: xr.DataArray) -> xr.Dataset:
    """Lay values along time out as people would: a column for each term, or for each station."""
    series = series.drop_vars([name for name, coord in series.coords.items() if not coord.ndim])
    time = sample_dimension(series)
    others = [dim for dim in series.dims if dim != time]
    if "term" in others:
        others = ["term"]
    across = others[0] if len(others) == 1 and time else None
    if across is None or series[across].dtype.kind not in "OUT":
        return series.to_dataset()
    return series.reset_coords(drop=True).to_dataset(across)
