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
from climreg.io import limits
from climreg.io.locate import ZIP_MAGIC


def is_workbook(data: bytes) -> bool:
    """Tell whether a file is a zip archive, as every xlsx workbook is."""
    return data.startswith(ZIP_MAGIC)


def read_sheets(data: bytes, path: Path, wanted: str | int | None) -> dict[str, bytes]:
    """Give the text of the sheet named or numbered, or else of every visible sheet, by title."""
    try:
        _refuse_huge_archive(data, path)
        # openpyxl warns of styles and extensions that it drops, none of which holds values.
        with warnings.catch_warnings(action="ignore"), closing(_open(data, formulas=False)) as book:
            sheets = _chosen_sheets(book, wanted, path)
            return {sheet.title: _as_text(sheet, data, path) for sheet in sheets}
    except (ClimregError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise.
        raise ClimregError(
            f"{path} cannot be read as a workbook ({error}). Save it again as xlsx or CSV."
        ) from error


def _open(data: bytes, *, formulas: bool) -> Any:
    """Open a workbook whose cells give either their formulas or their stored results."""
    import openpyxl

    return openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=not formulas)


def _refuse_huge_archive(data: bytes, path: Path) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        n_bytes = sum(member.file_size for member in archive.infolist())
    if n_bytes > limits.MAX_WORKBOOK_BYTES:
        raise limits.unpacks_too_large(path, limits.MAX_WORKBOOK_BYTES)


def _chosen_sheets(book: Any, wanted: str | int | None, path: Path) -> list[Any]:
    sheets = book.worksheets
    if wanted is None:
        return [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    for sheet in sheets:
        if sheet.title.casefold() == str(wanted).casefold():
            return [sheet]
    for number, sheet in enumerate(sheets, 1):
        if str(number) == str(wanted):
            return [sheet]
    titles = listing(repr(sheet.title) for sheet in sheets)
    raise OptionError(f"{path} has no sheet {wanted!r}. Its sheets are {titles}.")


def _rows(sheet: Any) -> Iterator[tuple[Any, ...]]:
    """Give each row's values, and no cells at all for an empty row."""
    # The size that a sheet declares is often wrong, in either direction.
    sheet.reset_dimensions()
    for row in sheet.iter_rows(values_only=True):
        # Cells that are only formatted can lie anywhere.
        has_values = any(value is not None for value in row)
        yield row if has_values else ()


def _as_text(sheet: Any, data: bytes, path: Path) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    rows_with_blanks = set()
    width = 0
    for row_number, row in enumerate(_rows(sheet), 1):
        width = max(width, len(row))
        if row and row_number * width > limits.MAX_CELLS:
            raise limits.too_large(
                path, f"spans over {limits.MAX_CELLS:,} cells in the sheet {sheet.title!r}"
            )
        if None in row or not row:
            rows_with_blanks.add(row_number)
        writer.writerow(map(_cell_text, row))
    if rows_with_blanks and _has_formulas(data):
        _refuse_unevaluated(sheet, data, path, rows_with_blanks)
    return text.getvalue().encode()


def _has_formulas(data: bytes) -> bool:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        sheet_files = [name for name in archive.namelist() if "sheets/" in name]
        return any(b"</f>" in archive.read(name) for name in sheet_files)


def _refuse_unevaluated(sheet: Any, data: bytes, path: Path, rows_with_blanks: set[int]) -> None:
    """Raise for a formula with no stored result, which would read as a missing value.

    Programs that write formulas do not evaluate them.
    """
    with closing(_open(data, formulas=True)) as book:
        sheet.reset_dimensions()
        rows = zip(sheet.iter_rows(), _rows(book[sheet.title]), strict=False)
        for row_number, (cells, formulas) in enumerate(rows, 1):
            if row_number not in rows_with_blanks:
                continue
            for cell, formula in zip(cells, formulas, strict=False):
                # A formula that gave empty text has the type "str".
                if cell.value is None and str(formula).startswith("=") and cell.data_type == "n":
                    raise ClimregError(
                        f"Cell {cell.coordinate} of {path} has a formula but no value. Open the "
                        "workbook in a spreadsheet program and save it, so that values are stored."
                    )


def _cell_text(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    return " ".join(str(value).split())
