"""Opening files: any format, by name or by pattern."""

import dataclasses
import importlib.util
import os
import re
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any, Unpack

import xarray as xr

from climreg.errors import ClimregError, OptionError, listing
from climreg.io import grids, locate, opening
from climreg.io.join import join
from climreg.io.options import Column, ReadKeywords, ReadOptions, find_name
from climreg.io.table import text
from climreg.io.table.assemble import read_table
from climreg.io.table.spelling import folded
from climreg.io.table.time_columns import names_a_date
from climreg.labelled.grid.places import axis_of
from climreg.labelled.time.rows import sample_dimension

# Columns that describe another one, and so are never a file's main variable.
_ANCILLARY = re.compile(
    r"confidence|uncertaint|(?<![a-z])(lower|upper|unc|err(or)?|sd|sdev|std(ev)?|flags?|qc|qn|quality"
    r"|attributes|bnds|bounds)(?![a-z])"
)
_FOR_GRIDS = ("missing", "calendar", "time_units", "chunks", "dayfirst")


def read_dataset(path: str | os.PathLike[str], **options: Unpack[ReadKeywords]) -> xr.Dataset:
    """Open every variable of a table, a workbook, a NetCDF or GRIB file, or a Zarr store.

    A pattern such as "tas_*.nc" joins several files along time. The options overrule what is
    inferred from the file; a column is a name, or a number from 1.

    Parameters
    ----------
    path
        A file, a store, a pattern, an address such as https://..., or "-" for standard input.
        Compressed files and zip archives are unpacked.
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
    time_units
        What the numbers of the time axis count: "days since 1950-01-01", or an age such as "ka BP".
    chunks
        Dask chunks, as for `xarray.open_dataset`. With {} or "auto" they follow the file's own.
    """
    return read_files(path, None, **options)


def read_files(
    name: str | os.PathLike[str],
    files: Sequence[locate.File] | None,
    **options: Unpack[ReadKeywords],
) -> xr.Dataset:
    """Do as `read_dataset`, with the `files` of the name if they have been fetched already."""
    known = [each.name for each in dataclasses.fields(ReadOptions)]
    if unknown := [option for option in options if option not in known]:
        raise OptionError(f"{unknown[0]}= is not an option for reading. Use {listing(known)}.")
    settings = ReadOptions(**options)
    if is_read_in_place(name):
        sources = [locate.without_secrets(str(name))]
        dataset = grids.read_groups({"": opening.open_remote(str(name))}, sources[0], settings)
        dataset.attrs["climreg_form"] = opening.remote_format(str(name))
    else:
        files = locate.files_of(name) if files is None else files
        parts = [_read_one(each, settings) for each in files]
        dataset = parts[0] if len(parts) == 1 else join(parts, [each.label for each in files])
        sources = [str(each.resolve()) for each in locate.matching_paths(name)]
        sources = sources or [locate.without_secrets(str(name))]
    dataset = _chunked(dataset, settings.chunks)
    for key in dataset.data_vars:
        variable = dataset.variables[key]
        variable.encoding["source"] = "\n".join(sources)
        variable.attrs |= {} if settings.missing is None else {"climreg_missing": "declared"}
    return dataset


def is_read_in_place(name: object) -> bool:
    """Tell whether a name is an address whose data are fetched only as they are used."""
    return locate.is_address(name) and opening.remote_format(str(name)) is not None


def read(
    path: str | os.PathLike[str], variable: Column | None = None, **options: Unpack[ReadKeywords]
) -> xr.DataArray:
    """Open one variable: the one named, the column numbered (from 1), or the file's main one.

    The options are those of `read_dataset`.
    """
    return pick(read_dataset(path, **options), variable, path)


def pick(dataset: xr.Dataset, variable: Column | None, path: object) -> xr.DataArray:
    """Take one variable of a file, and refuse it if a cell of it could not be read."""
    path = locate.without_secrets(str(path))
    name = _main_variable(dataset, path) if variable is None else find_variable(dataset, variable)
    if name is None:
        raise ClimregError(
            f"{path} has no variable {variable!r}. It has {listing(dataset.data_vars, 40)}."
        )
    found = dataset[name]
    if problem := found.attrs.get("climreg_problem"):
        raise ClimregError(problem)
    in_group = "/" in str(name) and "climreg_columns" not in found.attrs
    return grids.out_of_its_group(found, str(name)) if in_group else found


def find_variable(dataset: xr.Dataset, variable: Column) -> str | None:
    """Give the true name of a variable that is named loosely, or numbered."""
    if variable in dataset.variables:
        return str(variable)
    columns = {
        str(name): each.attrs.get("climreg_columns", [place])
        for place, (name, each) in enumerate(dataset.data_vars.variables.items(), 1)
    }
    # One month's column is not the monthly series.
    numbered = {int(numbers[0]): name for name, numbers in columns.items() if len(numbers) == 1}
    return find_name(variable, [str(name) for name in dataset.variables], numbered)


def _read_one(file: locate.File, options: ReadOptions) -> xr.Dataset:
    form = opening.format_of(file.path)
    if form is None:
        return read_table(text.read_bytes(file.path, file.label), file.label, options)
    _refuse_table_options(file.label, options)
    try:
        dataset = grids.read_groups(opening.open_groups(file.path), file.label, options)
    except ClimregError as error:
        if file.path == file.label:
            raise
        raise ClimregError(str(error).replace(str(file.path), str(file.label))) from error
    dataset.attrs["climreg_form"] = form
    return dataset


def _chunked(dataset: xr.Dataset, chunks: object) -> xr.Dataset:
    if chunks is None:
        return dataset
    if importlib.util.find_spec("dask") is None:
        raise ClimregError("chunks= needs the dask package. Run: pip install 'dask[array]'")
    sizes: Any = {} if chunks == "auto" else chunks
    chunked = (grids.in_chunks(dataset, sizes) if isinstance(sizes, dict) else dataset).chunk(sizes)
    # Latitudes, areas and names are needed at once, and are small.
    return chunked.assign_coords(dataset.coords)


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
        lambda name, each: dim in each.dims or "/" in str(name),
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
