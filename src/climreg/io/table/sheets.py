"""Which sheet of a workbook holds the table. A text file counts as one sheet, with no title."""

from collections.abc import Mapping

from climreg.errors import ClimregError, listing
from climreg.io.options import ReadOptions
from climreg.io.table.layout.cells import Cells, read_cells
from climreg.io.table.layout.rows import NoTableError

# A sheet of notes may hold a date or a version number, and so seem to have a few rows.
_MOST_ROWS_IN_NOTES = 3


def only_table(sheets: Mapping[str, bytes], options: ReadOptions) -> tuple[str, Cells]:
    """Give the title and the cells of the one sheet that holds a table, or else raise."""
    tables = {}
    for title, text in sheets.items():
        try:
            tables[title] = _read_sheet(text, options, is_of_workbook=bool(title))
        except NoTableError:
            continue
    if not tables:
        is_empty = not any(text.strip() for text in sheets.values())
        problem = "is empty" if is_empty else "has no rows of numbers"
        raise ClimregError(f"it {problem}. Check that it is the file meant, and whole")
    long_titles = [
        title for title, cells in tables.items() if len(cells.frame) > _MOST_ROWS_IN_NOTES
    ]
    titles = long_titles or list(tables)
    if len(titles) > 1:
        raise ClimregError(
            f"it has tables on the sheets {listing(map(repr, titles))}. Choose one with "
            "sheet= (--sheet)"
        )
    return titles[0], tables[titles[0]]


def _read_sheet(text: bytes, options: ReadOptions, *, is_of_workbook: bool) -> Cells:
    first_line = 1
    if options.lines:
        first_line, last_line = options.lines
        text = b"\n".join(text.split(b"\n")[first_line - 1 : last_line])
    return read_cells(
        text,
        separator="\t" if is_of_workbook else options.separator,
        decimal=options.decimal,
        header=options.header,
        first_line=first_line,
    )
