"""Opening files: any format, by name or by pattern."""

import dataclasses
import importlib.util
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import xarray as xr

from climreg.errors import ClimregError, OptionError, listing
from climreg.io import grids, locate, opening
from climreg.io.cpt.blocks import is_cpt
from climreg.io.cpt.read import read_cpt
from climreg.io.join import join
from climreg.io.main_variable import MOST_NAMES_LISTED, main_variable
from climreg.io.members import stack_members
from climreg.io.options import Column, ReadKeywords, ReadOptions, find_name
from climreg.io.table.read import read_table

_GRID_OPTIONS = ("missing", "calendar", "time_units", "along", "chunks", "dayfirst")
_CPT_OPTIONS = ("missing", "along", "chunks", "dayfirst")


def read(
    path: str | os.PathLike[str], variable: Column | None = None, **options: Unpack[ReadKeywords]
) -> xr.DataArray:
    """Open one variable of a table, a workbook, a NetCDF, GRIB or CPT file, or a Zarr store.

    Parameters
    ----------
    path
        A file, a store, an address such as https://..., or "-" for standard input. A pattern such
        as "tas_*.nc" joins several files along time. Compressed files and zip archives are
        unpacked.
    variable
        A name, in any case and with or without its bracketed units or its group; or a column's
        number, from 1. By default it is the file's only measurement: constants, flags and
        uncertainties are passed over.
    **options
        Those of `read_dataset`: `time`, `missing`, `by`, `sheet`, `lines`, `header`, `separator`,
        `decimal`, `dayfirst`, `first_year`, `calendar`, `time_units`, `along` and `chunks`. Each
        overrules what is inferred from the file.

    Returns
    -------
    xarray.DataArray
        The values, with NaN where they are missing, and with their times, places and units. A
        grid's values stay in the file until they are used.

    Raises
    ------
    ClimregError
        If `read_dataset` refuses the file, if the variable is absent or has a cell that is not a
        number, or if none is named and the file has several.

    Notes
    -----
    The file is opened as by `read_dataset`. docs/reading.md lists the layouts that are understood.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import climreg as cr
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(folder.name, "station.txt")
    >>> _ = path.write_text('''year  rain  rain_sd
    ... 2001  812.5  20.1
    ... 2002     NA    NA
    ... 2003  640.0  18.7
    ... ''')
    >>> rain = cr.read(path)
    >>> rain.name, rain.dims, rain.values.tolist()
    ('rain', ('year',), [812.5, nan, 640.0])
    >>> cr.read(path, 3).name
    'rain_sd'
    >>> folder.cleanup()
    """
    return pick_variable(read_dataset(path, **options), variable, path)


def read_dataset(path: str | os.PathLike[str], **options: Unpack[ReadKeywords]) -> xr.Dataset:
    """Open every variable of a table, a workbook, a NetCDF, GRIB or CPT file, or a Zarr store.

    The options overrule what is inferred from the file. A column is a name, or a number from 1.
    Only `missing`, `calendar`, `time_units`, `along` and `chunks` apply to grids.

    Parameters
    ----------
    path
        A file, a store, an address such as https://..., or "-" for standard input. A pattern such
        as "tas_*.nc" joins several files along time. Compressed files and zip archives are
        unpacked.
    time
        The column of dates; those of year, month, day and hour; or False for none.
    missing
        The markers of missing values. No others are then inferred; `[]` means none.
    by
        The column that tells the stations of a long table apart.
    sheet
        A workbook's sheet, by name or number. It is needed where several hold tables.
    lines
        The first and last line of the table, header included, such as (5, 90) or (5, None).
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
    along
        Takes the files of a pattern as an ensemble, along a new dimension of this name, such as
        "member"; or along several, such as ["model", "run"]. The parts of their names that differ
        are the labels.
    chunks
        Dask chunks, as for `xarray.open_dataset`. With {} or "auto" they follow the file's own.

    Returns
    -------
    xarray.Dataset
        The variables, with NaN where values are missing. A table's rows lie along `time` if they
        have dates, along `year` if they have bare years, and otherwise along `sample`. A grid's
        values stay in the file until they are used, and a variable of a group is "GROUP/NAME".
        A column with a cell that is not a number is left as text, and its attribute
        `climreg_problem` names the cell.

    Raises
    ------
    ClimregError
        If the file is absent, damaged or ambiguous, or if several files are not one record. The
        message names the cause, and any option that settles it.

    Notes
    -----
    A grid is decoded as its attributes declare. A table's separator, header, times and markers of
    missing values are inferred from its text, and what had to be assumed is noted in the attribute
    `climreg_notes`. docs/reading.md gives the rules, under "Tables", "Grids" and "Missing values".

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import climreg as cr
    >>> folder = tempfile.TemporaryDirectory()
    >>> path = pathlib.Path(folder.name, "station.csv")
    >>> _ = path.write_text('''date;tmax;rain
    ... 30.01.2001;4,5;0,0
    ... 31.01.2001;-77;2,5
    ... 01.02.2001;6,1;0,4
    ... ''')
    >>> station = cr.read_dataset(path, missing=-77)
    >>> list(station.data_vars), dict(station.sizes)
    (['tmax', 'rain'], {'time': 3})
    >>> station["tmax"].values.tolist()
    [4.5, nan, 6.1]
    >>> folder.cleanup()
    """
    return read_files(path, None, **options)


def read_files(
    name: str | os.PathLike[str],
    files: Sequence[locate.File] | None,
    **options: Unpack[ReadKeywords],
) -> xr.Dataset:
    """Do as `read_dataset`, with the `files` of the name if they have been fetched already."""
    checked = _checked_options(options)
    public_name = locate.without_secrets(str(name))
    if is_read_in_place(name):
        dataset = grids.read_groups({"": opening.open_remote(str(name))}, public_name, checked)
        dataset.attrs["climreg_form"] = opening.remote_format(str(name))
        source = public_name
    else:
        if files is None:
            files = locate.files_of(name)
        dataset = _read_and_join(files, checked)
        local_paths = [str(path.resolve()) for path in locate.matching_paths(name)]
        source = "\n".join(local_paths) or public_name

    dataset = _chunked(dataset, checked.chunks)
    for variable in dataset.data_vars.variables.values():
        variable.encoding["source"] = source
        if checked.missing is not None:
            variable.attrs["climreg_missing"] = "declared"
    return dataset


def is_read_in_place(name: object) -> bool:
    """Tell whether a name is an address whose data are fetched only as they are used."""
    return locate.is_address(name) and opening.remote_format(str(name)) is not None


def pick_variable(dataset: xr.Dataset, variable: Column | None, path: object) -> xr.DataArray:
    """Take one variable of a file, and refuse it if a cell of it could not be read."""
    public_path = locate.without_secrets(str(path))
    if variable is None:
        name = main_variable(dataset, public_path)
    else:
        name = find_variable(dataset, variable)
    if name is None:
        names = listing(dataset.data_vars, MOST_NAMES_LISTED)
        raise ClimregError(f"{public_path} has no variable {variable!r}. It has {names}.")
    array = dataset[name]
    if problem := array.attrs.get("climreg_problem"):
        raise ClimregError(problem)
    # In a table, a slash is only part of a name, as in "wind (m/s)".
    if "/" in str(name) and "climreg_columns" not in array.attrs:
        return grids.out_of_its_group(array, str(name))
    return array


def find_variable(dataset: xr.Dataset, variable: Column) -> str | None:
    """Give the true name of a variable that is named loosely, or numbered."""
    if variable in dataset.variables:
        return str(variable)
    name_by_number = {}
    for number, (name, values) in enumerate(dataset.data_vars.variables.items(), 1):
        column_numbers = np.ravel(values.attrs.get("climreg_columns", [number]))
        # A series that is made of several columns has no number: January's column is not it.
        if len(column_numbers) == 1:
            name_by_number[int(column_numbers[0])] = str(name)
    return find_name(variable, [str(name) for name in dataset.variables], name_by_number)


def _checked_options(options: ReadKeywords) -> ReadOptions:
    known = [field.name for field in dataclasses.fields(ReadOptions)]
    for option in options:
        if option not in known:
            raise OptionError(f"{option}= is not an option for reading. Use {listing(known)}.")
    return ReadOptions(**options)


def _read_and_join(files: Sequence[locate.File], options: ReadOptions) -> xr.Dataset:
    parts = [_read_one(file, options) for file in files]
    if options.along is not None:
        return stack_members(parts, [file.label for file in files], options.along)
    if len(parts) == 1:
        return parts[0]
    return join(parts, [file.label for file in files])


def _read_one(file: locate.File, options: ReadOptions) -> xr.Dataset:
    grid_format = opening.format_of(file.path)
    if grid_format is None and is_cpt(file.path):
        _refuse_table_options(file.label, options, "in CPT's format", _CPT_OPTIONS)
        return read_cpt(file, options)
    if grid_format is None:
        return read_table(file, options)
    _refuse_table_options(file.label, options, "a grid", _GRID_OPTIONS)
    try:
        dataset = grids.read_groups(opening.open_groups(file.path), file.label, options)
    except ClimregError as error:
        if file.path == file.label:
            raise
        # The user knows nothing of the copy in scratch space.
        raise ClimregError(str(error).replace(str(file.path), str(file.label))) from error
    dataset.attrs["climreg_form"] = grid_format
    return dataset


def _refuse_table_options(
    path: Path, options: ReadOptions, kind: str, allowed: Sequence[str]
) -> None:
    for name, value in vars(options).items():
        if value is not None and name not in allowed:
            raise OptionError(f"{name}= is for tables, and {path} is {kind}. Leave it out.")


def _chunked(dataset: xr.Dataset, chunks: Any) -> xr.Dataset:
    """Hand the values to Dask, if the user gave `chunks`."""
    if chunks is None:
        return dataset
    if importlib.util.find_spec("dask") is None:
        raise ClimregError("chunks= needs the dask package. Run: pip install 'dask[array]'")
    if chunks == "auto":
        chunks = {}
    chunked = dataset
    if isinstance(chunks, dict):
        chunked = grids.in_chunks(dataset, chunks)
    # Latitudes, areas and names are needed at once, and are small, so they stay as they were.
    return chunked.chunk(chunks).assign_coords(dataset.coords)
