"""Writing a table as CSV or xlsx, in which no text can act as a formula."""

from pathlib import Path

import pandas as pd
import xarray as xr

from climreg.errors import ClimregError
from climreg.io.output.json_types import to_json_types
from climreg.io.output.target import AUTHOR, replacing

# The rows of an Excel sheet, less one for the header.
_MOST_SHEET_ROWS = 1_048_575
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_frame(values: xr.Dataset) -> pd.DataFrame:
    """Give a row for each combination of labels of the variable with the most dimensions.

    Variables that lie along any other dimension are left out.
    """
    dims = max((array.dims for array in values.data_vars.values()), key=len)
    names = [name for name, array in values.data_vars.items() if set(array.dims) <= set(dims)]
    if not dims:
        return pd.DataFrame({name: [values[name].item()] for name in names})
    return values[names].to_dataframe(list(dims))


def with_index_as_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Turn the labels of the rows into columns. An index with no name only counts, and goes."""
    is_unnamed = table.index.names == [None]
    return table.reset_index(drop=is_unnamed)


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write CSV if the path ends in .csv, and otherwise xlsx."""
    table = with_index_as_columns(table)
    suffix = path.suffix.lower()
    if suffix == ".xlsx" and len(table) > _MOST_SHEET_ROWS:
        raise ClimregError(f"{len(table):,} rows do not fit on a sheet. Write .nc or .csv instead.")
    with replacing(path) as draft:
        if suffix == ".csv":
            _write_csv(table, draft)
        else:
            _write_workbook(table, draft)


def _defused(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    for name in table.columns:
        if not pd.api.types.is_numeric_dtype(table[name]):
            table[name] = table[name].astype("category").map(_defused)
    table.rename(columns=_defused).to_csv(path, index=False)


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = Workbook(write_only=True)
    book.properties.creator = AUTHOR
    sheet = book.create_sheet("climreg")

    def as_cell(value: object) -> object:
        content = to_json_types(value)
        if not isinstance(content, str):
            return content
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("?", content))
        cell.data_type = "s"  # It is a string, even if it starts with "=".
        return cell

    sheet.append([as_cell(name) for name in table.columns])
    for row in table.itertuples(index=False):
        sheet.append([as_cell(value) for value in row])
    book.save(path)
