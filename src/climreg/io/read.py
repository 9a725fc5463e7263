"""Opening files: any format, by name or by pattern."""

import dataclasses
import glob
import importlib.util
import os
import re
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Unpack

import xarray as xr

from climreg.errors import ClimregError, OptionError, listing
from climreg.io import grids
from climreg.io.options import Column, ReadKeywords, ReadOptions, find_name
from climreg.io.table.assemble import read_table
from climreg.io.table.spelling import folded
from climreg.io.table.time_columns import names_a_date
from climreg.labelled.grids import axis_of
from climreg.labelled.rows import sample_dimension

# Columns that describe another one, and so are never a file's main variable.
_ANCILLARY = re.compile(
    r"confidence|uncertaint|(?<![a-z])(lower|upper|unc|err(or)?|sd|sdev|std(ev)?|flags?|qc|qn|quality"
    r"|attributes|bnds|bounds)(?![a-z])"
)
_FOR_GRIDS = ("missing", "calendar", "chunks", "dayfirst")


def read_dataset(path: str | os.PathLike[str], **options: Unpack[ReadKeywords]) -> xr.Dataset:
    """Open every variable of a table, a workbook, a NetCDF file or a Zarr store.

    A pattern such as "tas_*.nc" joins several files along time. The options overrule what is
    inferred from the file; a column is a name, or a number from 1.

    Parameters
    ----------
    path
        A file, a store or a pattern.
    time
        The column of dates; those of year, month, day and hour; or False for none.
    missing
        The markers of missing values. No others are then inferred; `[]` means none.
    by
        The column that tells the stations of a long table apart.
    sheet
        A workbook's sheet, by name or number.
    lines
        The first and last line (or None) of the table, header included.
    header
        Whether the columns have names.
    separator, decimal
        The character between cells (" " for aligned text), and the decimal mark.
    dayfirst
        Whether 01/02/2001 is in February.
    first_year
        The record's first year, where years have two digits.
    calendar
        The CF calendar of the dates, such as "360_day".
    chunks
        Dask chunks, as for `xarray.open_dataset`. With {} or "auto" they follow the file's own.
    """
    known = [each.name for each in dataclasses.fields(ReadOptions)]
    if unknown := [name for name in options if name not in known]:
        raise OptionError(f"{unknown[0]}= is not an option for reading. Use {listing(known)}.")
    settings, paths = ReadOptions(**options), matching_paths(path)
    if not paths:
        raise ClimregError(f"There is no file {path}. Check its name and folder.")
    parts = [_read_one(each, settings) for each in paths]
    dataset = parts[0] if len(parts) == 1 else grids.join(parts, paths)
    for each in dataset.data_vars.values():
        each.encoding["source"] = "\n".join(str(file.resolve()) for file in paths)
        each.attrs |= {} if settings.missing is None else {"climreg_missing": "declared"}
    return dataset


def read(
    path: str | os.PathLike[str], variable: Column | None = None, **options: Unpack[ReadKeywords]
) -> xr.DataArray:
    """Open one variable: the one named, the column numbered (from 1), or the file's main one.

    The options are those of `read_dataset`.
    """
    return pick(read_dataset(path, **options), variable, path)


def matching_paths(path: str | os.PathLike[str]) -> list[Path]:
    """Give the file of this name or, if there is none, those that match it as a pattern."""
    if not isinstance(path, str | os.PathLike):
        raise OptionError(f"{type(path).__name__} is not a path. Give a file's name, or a pattern.")
    name = os.path.expanduser(path)  # noqa: PTH111
    if os.path.exists(name):  # noqa: PTH110
        return [Path(name)]
    return [Path(each) for each in sorted(glob.glob(name))]  # noqa: PTH207


def pick(dataset: xr.Dataset, variable: Column | None, path: object) -> xr.DataArray:
    """Take one variable of a file, and refuse it if a cell of it could not be read."""
    name = _main_variable(dataset, path) if variable is None else find_variable(dataset, variable)
    if name is None:
        raise ClimregError(
            f"{path} has no variable {variable!r}. It has {listing(dataset.data_vars, 40)}."
        )
    found = dataset[name]
    if problem := found.attrs.get("climreg_problem"):
        raise ClimregError(problem)
    return found


def find_variable(dataset: xr.Dataset, variable: Column) -> str | None:
    """Give the true name of a variable that is named loosely, or numbered."""
    numbered = {
        number: str(name)
        for place, (name, each) in enumerate(dataset.data_vars.items(), 1)
        for number in each.attrs.get("climreg_columns", [place])
    }
    if len(numbered) > len(dataset.data_vars):  # one month's column is not the monthly series
        numbered = {
            k: name for k, name in numbered.items() if list(numbered.values()).count(name) == 1
        }
    return find_name(variable, [str(name) for name in dataset.variables], numbered)


def _read_one(path: Path, options: ReadOptions) -> xr.Dataset:
    try:
        if not grids.is_grid(path):
            dataset = read_table(path, options)
        else:
            _refuse_table_options(path, options)
            dataset = grids.read_grid(path, options.missing_numbers, options.calendar)
    except OSError as error:
        raise ClimregError(
            f"{path} cannot be read ({error.strerror}). Check its permissions."
        ) from error
    if options.chunks is None:
        return dataset
    if importlib.util.find_spec("dask") is None:
        raise ClimregError("chunks= needs the dask package. Run: pip install 'dask[array]'")
    chunks = {} if options.chunks == "auto" else options.chunks
    return (grids.in_chunks(dataset, chunks) if isinstance(chunks, dict) else dataset).chunk(chunks)


def _refuse_table_options(path: Path, options: ReadOptions) -> None:
    for name, value in vars(options).items():
        if value is not None and name not in _FOR_GRIDS:
            raise OptionError(f"{name}= is for tables, and {path} is a grid. Leave it out.")


def _main_variable(dataset: xr.Dataset, path: object) -> Hashable:
    if "climreg_result" in dataset.attrs:
        raise ClimregError(
            f"{path} is a saved result. Open it with climreg.load, or climreg inspect."
        )
    dim = sample_dimension(dataset)
    numeric = {
        name: each
        for name, each in dataset.data_vars.items()
        if (each.dtype.kind in "iuf" or "climreg_problem" in each.attrs) and each.ndim
    }
    tests: list[Callable[[Hashable, xr.DataArray], bool]] = [
        lambda name, each: dim in each.dims,
        lambda name, each: (
            not _ANCILLARY.search(folded(str(name)))
            and not names_a_date(str(name))
            and not axis_of(each)
        ),
        lambda name, each: "climreg_columns" not in each.attrs or each.to_series().nunique() > 1,
    ]
    names = [str(name) for name in numeric]
    for test in tests if len(numeric) > 1 else ():
        numeric = {name: each for name, each in numeric.items() if test(name, each)} or numeric
    if len(numeric) != 1:
        if not numeric:
            raise ClimregError(
                f"{path} has no measurements, only {listing(dataset.variables)}. Check the file."
            )
        raise ClimregError(
            f"{path} holds several variables: {listing(names, 40)}. Name one, as in "
            f"read(path, {next(iter(numeric))!r}) or, on the command line, PATH:NAME; "
            "--each takes them all."
        )
    return next(iter(numeric))
