"""The sheets of an xlsx workbook as tab-separated text, so that one reader serves both."""

import csv
import datetime
import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from climreg.errors import ClimregError, OptionError, listing
from climreg.io.table.text import MAX_CELLS, too_large

MAX_UNPACKED = 512 << 20


def is_workbook(data: bytes) -> bool:
    """Tell whether a file is a zip archive, as every xlsx workbook is."""
    return data.startswith(b"PK\x03\x04")


def read_sheets(data: bytes, path: Path, sheet: str | int | None) -> dict[str, bytes]:
    """Give the text of the sheet named or numbered, or else of every visible sheet."""
    try:
        _check_archive(data, path)
        # openpyxl warns of styles and extensions that it drops, none of which holds values.
        with warnings.catch_warnings(action="ignore"), closing(_open(data, values=True)) as book:
            return {each.title: _as_text(each, data, path) for each in _chosen(book, sheet, path)}
    except (ClimregError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise ClimregError(
            f"{path} cannot be read as a workbook ({error}). Save it again as xlsx or CSV."
        ) from error


def _open(data: bytes, *, values: bool) -> Any:
    import openpyxl

    return openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=values)


def _check_archive(data: bytes, path: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
    if sum(each.file_size for each in members) > MAX_UNPACKED:
        raise too_large(path, f"unpacks to over {MAX_UNPACKED >> 20:,} MiB")


def _chosen(book: Any, sheet: str | int | None, path: Path) -> list[Any]:
    sheets = book.worksheets
    if sheet is None:
        return [each for each in sheets if each.sheet_state == "visible"]
    named = [each for each in sheets if each.title.casefold() == str(sheet).casefold()]
    numbered = [each for number, each in enumerate(sheets, 1) if str(number) == str(sheet)]
    if not named + numbered:
        titles = listing(repr(each.title) for each in sheets)
        raise OptionError(f"{path} has no sheet {sheet!r}. Its sheets are {titles}.")
    return (named + numbered)[:1]


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    # The size that a sheet declares is often wrong, in either direction.
    sheet.reset_dimensions()
    for row in sheet.iter_rows(values_only=True):
        # Cells that are only formatted can lie anywhere.
        yield row if any(value is not None for value in row) else ()


def _as_text(sheet: Any, data: bytes, path: Path) -> bytes:
    text, blanks, widest = io.StringIO(), set(), 0
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for number, row in enumerate(_rows(sheet), 1):
        if row and number * (widest := max(widest, len(row))) > MAX_CELLS:
            raise too_large(path, f"spans over {MAX_CELLS:,} cells in the sheet {sheet.title!r}")
        if None in row or not row:
            blanks.add(number)
        writer.writerow(map(_cell_text, row))
    if blanks:
        _refuse_unevaluated(sheet, data, path, blanks)
    return text.getvalue().encode()


def _refuse_unevaluated(sheet: Any, data: bytes, path: Path, blanks: set[int]) -> None:
    """Programs that write formulas store no results, which would read as missing values."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if not any(
            b"</f>" in archive.read(name) for name in archive.namelist() if "sheets/" in name
        ):
            return
    with closing(_open(data, values=False)) as book:
        sheet.reset_dimensions()
        rows = zip(sheet.iter_rows(), _rows(book[sheet.title]), strict=False)
        for number, (cells, typed) in enumerate(rows, 1):
            for cell, formula in zip(cells, typed, strict=False) if number in blanks else ():
                # A formula that gave empty text has the type "str".
                if cell.value is None and str(formula).startswith("=") and cell.data_type == "n":
                    raise ClimregError(
                        f"Cell {cell.coordinate} of {path} has a formula but no value. Open the "
                        "workbook in a spreadsheet program and save it, so that values are stored."
                    )


def _cell_text(value: object) -> str:
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    return "" if value is None else " ".join(str(value).split())
