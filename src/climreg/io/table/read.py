"""From a table's file to a Dataset."""

from pathlib import Path

import xarray as xr

from climreg.errors import ClimregError, OptionError
from climreg.io.locate import File
from climreg.io.options import ReadOptions
from climreg.io.table.assemble import Assembly
from climreg.io.table.formats import ghcn, text, workbook
from climreg.io.table.layout.cells import read_cells
from climreg.io.table.sheets import only_table


def read_table(file: File, options: ReadOptions) -> xr.Dataset:
    """Read a text table or a workbook."""
    sheets = _text_by_sheet(file, options.sheet)
    sheet = ""
    try:
        if converted := ghcn.as_table(sheets.get("", b"")):
            return _read_ghcn(converted, file.label, options)
        sheet, cells = only_table(sheets, options)
        return Assembly(file.label, cells, options, sheet=sheet).dataset()
    except OptionError:
        raise
    except ClimregError as error:
        # The steps word their errors to follow the file's name, as in "it is empty".
        source = f"{file.label}, sheet {sheet!r}" if sheet else file.label
        raise ClimregError(f"{source}: {str(error).rstrip('.')}.") from error


def _text_by_sheet(file: File, wanted: str | int | None) -> dict[str, bytes]:
    """Give the text of a workbook's sheets by title, or that of a text file under ""."""
    data = text.read_bytes(file.path, file.label)
    if workbook.is_workbook(data):
        return workbook.read_sheets(data, file.label, wanted)
    if wanted is not None:
        raise OptionError(f"{file.label} is not a workbook, so it has no sheet {wanted!r}.")
    return {"": text.as_text(data, file.label)}


def _read_ghcn(converted: ghcn.Converted, path: Path, options: ReadOptions) -> xr.Dataset:
    # The header was added, so it is line 0, and the rows keep their numbers.
    cells = read_cells(converted.text, separator=",", decimal=".", header=True, first_line=0)
    assembly = Assembly(path, cells, options, element_units=converted.units, notes=converted.notes)
    return assembly.dataset().assign_attrs(climreg_form="GHCN, in fixed widths")
