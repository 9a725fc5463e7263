"""Writing files whole or not at all, and never over an input."""

import csv
import functools
import math
import tempfile
import warnings
import zipfile
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from climreg._version import __version__
from climreg.blocks import memory
from climreg.errors import ClimregError, OptionError, listing
from climreg.io.opening import open_raw, require_zarr
from climreg.labelled import units
from climreg.labelled.grid.bounds import with_bounds_variables

RESULTS, FIGURES, PAGES = (
    (".nc", ".zarr", ".csv", ".xlsx"),
    (".png", ".pdf", ".svg"),
    (".html", ".htm"),
)
_AUTHOR = "climreg"
# Columns that a table of climreg's has together, and one of a user's hardly would.
_OWN_COLUMNS = (
    {"nobs", "status"},
    {"mean", "lower", "upper", "extrapolated"},
    {"predicted", "in_sample"},
)
_STORE_FILES = (".zattrs", ".zgroup", ".zmetadata", ".DS_Store")
_SHEET_ROWS = 1_048_575
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def check_target(
    path: Path,
    inputs: Iterable[str | Path] = (),
    formats: Sequence[str] = RESULTS,
    *,
    overwrite: bool = False,
    columns: Iterable[Hashable] = (),
) -> None:
    """Refuse a path that cannot be written, or where writing would destroy something.

    With `overwrite`, a data file that climreg did not write may be replaced; never an input, nor a
    folder that holds anything but a store. `columns` are those of the table to be written.
    """
    suffix = path.suffix.lower()
    if suffix not in formats:
        raise OptionError(f"The format of {path} is not known. End its name in {listing(formats)}.")
    if suffix == ".zarr":
        require_zarr()
    if not path.parent.is_dir():
        raise ClimregError(f"There is no folder {path.parent} to write {path.name} in. Create it.")
    present = [Path(each).resolve() for each in inputs if each and Path(each).exists()]
    if stores := set(present) & set(path.resolve().parents):
        raise OptionError(f"{path} lies inside the input {stores.pop().name}. Write it elsewhere.")
    if not path.exists():
        return
    if any(map(path.samefile, present)):
        raise OptionError(f"{path} is one of the inputs. Write the result under another name.")
    if path.is_dir() != (suffix == ".zarr") or (path.is_dir() and not _is_only_a_store(path)):
        raise ClimregError(
            f"{path} is a {'folder' if path.is_dir() else 'file'} that climreg did not write, or "
            "not all of. Choose another name, or remove it first."
        )
    if suffix in RESULTS and not (overwrite or _is_ours(path, [str(each) for each in columns])):
        raise ClimregError(
            f"{path} is a {'folder' if path.is_dir() else 'file'} that climreg did not write. "
            "Choose another name or, to replace it, pass overwrite=True (--force)."
        )


def holds_table(path: Path) -> bool:
    """Tell whether a path is for a table rather than for a whole result."""
    return path.suffix.lower() in (".csv", ".xlsx")


def write_dataset(dataset: xr.Dataset, path: Path) -> None:
    """Write NetCDF or Zarr."""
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

    # On another thread, since Ctrl-C in these writers leaves a lock held or Zarr's threads at work.
    with replacing(path) as draft, memory.trimmed(), ThreadPoolExecutor(1) as writer:
        writer.submit(write, draft).result()


def write_values(values: xr.Dataset, path: Path) -> None:
    """Write plain statistics, such as predictions, in the format that `path` names."""
    if not holds_table(path):
        return write_dataset(values.assign_attrs(source=f"{_AUTHOR} {__version__}"), path)
    return write_table(as_frame(values), path)


def columns_of(values: xr.Dataset, path: Path) -> list[Hashable]:
    """Name the columns that `write_values` would write, if `path` is for a table."""
    if not holds_table(path):
        return []
    table = as_frame(values.head(1))
    return list(table.reset_index(drop=table.index.names == [None]).columns)


def as_frame(values: xr.Dataset) -> pd.DataFrame:
    """Give a row for each combination of labels of the variable with the most of them."""
    dims = max((each.dims for each in values.data_vars.values()), key=len)
    fitting = [name for name, each in values.data_vars.items() if set(each.dims) <= set(dims)]
    if not dims:
        return pd.DataFrame({name: [values[name].item()] for name in fitting})
    return values[fitting].to_dataframe(list(dims))


def as_data(values: xr.Dataset) -> Any:
    """Arrange plain statistics for JSON."""
    coords = {name: each.to_numpy() for name, each in values.coords.items()}
    dims = {name: each.dims for name, each in values.data_vars.items()}
    return plain(
        {"dims": dims, "coords": coords} | {str(name): values[name].to_numpy() for name in dims}
    )


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write CSV or xlsx, in which no text can act as a formula."""
    table = table.reset_index(drop=table.index.names == [None])
    if path.suffix.lower() == ".xlsx" and len(table) > _SHEET_ROWS:
        raise ClimregError(f"{len(table):,} rows do not fit on a sheet. Write .nc or .csv instead.")
    with replacing(path) as draft:
        (_write_csv if path.suffix.lower() == ".csv" else _write_workbook)(table, draft)


def nested(dataset: xr.Dataset) -> dict[str, Any]:
    """Arrange a result for JSON: coordinates, each term's statistics, then the others."""
    rest = dataset.drop_dims("term", errors="ignore")
    arranged: dict[str, Any] = {
        "dims": list(dataset["status"].dims),
        "coords": {name: each.to_numpy() for name, each in rest.coords.items()},
    }
    if "term" in dataset.dims:
        per_term = {name: each for name, each in dataset.variables.items() if "term" in each.dims}
        arranged["terms"] = {
            term: {name: each.values[place] for name, each in per_term.items() if name != "term"}
            for place, term in enumerate(dataset["term"].values)
        }
    return arranged | {str(name): each.to_numpy() for name, each in rest.data_vars.items()}


def plain(value: Any) -> Any:
    """Convert to the types of JSON. NaN becomes None."""
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        if value.dtype.kind == "f":
            return np.ma.masked_invalid(np.asarray(value)).tolist()
        return plain((value.astype(str) if value.dtype.kind in "MmS" else value).tolist())
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, str | int) else str(value)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft's path beside `path`, and put the draft in its place once it is whole."""
    path = path.resolve()
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".climreg-") as folder:
            draft = Path(folder) / path.name
            yield draft
            if draft.is_dir() and path.exists():
                _exchange(draft, path)
            else:
                draft.replace(path)
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ClimregError(
            f"{path.name} could not be written ({cause}). Check the folder's permissions and free "
            "space. Any earlier file is unchanged."
        ) from error


def _exchange(draft: Path, path: Path) -> None:
    """Swap two folders, since one cannot be renamed over another."""
    earlier = draft.with_name("earlier")
    try:
        path.rename(earlier)
        draft.rename(path)
    finally:
        if not path.exists():
            earlier.rename(path)


def _is_only_a_store(path: Path) -> bool:
    """Anything else that was put into a store would go with it."""
    return all(each.name in _STORE_FILES or (each / ".zarray").exists() for each in path.iterdir())


def _is_ours(path: Path, columns: list[str]) -> bool:
    """Tell whether climreg wrote a data file or a store, and so may write over it."""
    if path.is_file() and not path.stat().st_size:
        return True
    try:
        if path.suffix.lower() == ".csv":
            with path.open(encoding="utf-8", newline="") as file:
                header = next(csv.reader([file.readline(1 << 20)]))
            return header == columns or any(own <= set(header) for own in _OWN_COLUMNS)
        if path.suffix.lower() == ".xlsx":
            with zipfile.ZipFile(path) as book:
                properties = book.read("docProps/core.xml").decode()
                n_sheets = sum(name.startswith("xl/worksheets/sheet") for name in book.namelist())
            # A spreadsheet program signs what it saves, which may hold the user's own work.
            signed = "lastModifiedBy" in properties
            return f">{_AUTHOR}<" in properties and not signed and n_sheets == 1
        with open_raw(path) as earlier:
            return str(earlier.attrs.get("source", "")).startswith("climreg ")
    except (ValueError, KeyError, OSError, csv.Error, zipfile.BadZipFile):
        return False  # what cannot be opened is spared too


def _with_cf_units(dataset: xr.Dataset) -> xr.Dataset:
    """Spell units as UDUNITS reads them. `climreg_units` keeps a spelling that differs."""
    dataset = dataset.copy()
    spelled = functools.cache(units.for_files)
    for each in dataset.variables.values():
        given = each.attrs.get("units")
        if isinstance(given, str) and (valid := spelled(given)) != given:
            del each.attrs["units"]
            each.attrs |= {"climreg_units": given} | ({"units": valid} if valid else {})
    return dataset


def _defused(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    for name in table.columns:
        if not pd.api.types.is_numeric_dtype(table[name]):
            table[name] = table[name].astype("category").map(_defused)
    table.rename(columns=_defused).to_csv(path, index=False)


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = Workbook(write_only=True)
    book.properties.creator = _AUTHOR
    sheet = book.create_sheet("climreg")

    def cell(value: object) -> object:
        if not isinstance(value := plain(value), str):
            return value
        as_text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("?", value))
        as_text.data_type = "s"
        return as_text

    sheet.append([cell(name) for name in table.columns])
    for row in table.itertuples(index=False):
        sheet.append([cell(value) for value in row])
    book.save(path)
