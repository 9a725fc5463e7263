"""What was understood of a table, and what was left out, in words for the user."""

from collections.abc import Sequence

from climreg.io import spelling
from climreg.io.table.layout.cells import Cells
from climreg.io.table.layout.lines import SPACES, split
from climreg.io.table.time.across import Across

_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", SPACES: "spaces"}


def name_row(cells: Cells, sheet: str, row: int) -> str:
    """Say where a row lies: on which row of a sheet, or on which line of a text."""
    noun = "row" if sheet else "line"
    return f"{noun} {cells.frame.index[row]:,}"


def describe(
    cells: Cells, sheet: str, time_places: Sequence[int], across: Across | None
) -> dict[str, str]:
    """Give the attributes that `climreg inspect` shows."""
    if sheet:
        form = [f"sheet {sheet!r}"]
    else:
        separator_name = _SEPARATOR_NAMES.get(cells.separator, repr(cells.separator))
        form = [f"text, separated by {separator_name}"]
    if cells.decimal == ",":
        form.append("with decimal commas")
    if across:
        form.append(f"with a column for each {across.role}")
    if not cells.named:
        form.append("with no header")
    lines = cells.frame.index
    return {
        "climreg_form": ", ".join(form),
        "climreg_rows": f"{len(lines):,}, from {name_row(cells, sheet, 0)} to {lines[-1]:,}",
        "climreg_time_columns": ", ".join(cells.frame.columns[list(time_places)]),
        "climreg_skipped": "\n".join(line.text.strip() for line in cells.above + cells.below),
    }


def notes_on_skipped_rows(cells: Cells) -> list[str]:
    """Tell of lines beside the table that hold numbers as its rows do, such as totals."""
    width = cells.frame.shape[1]
    notes = []
    for line in cells.above[-1:] + cells.below[:3]:
        filled = [cell for cell in split(line.text, cells.separator) if cell]
        is_mostly_values = sum(map(spelling.is_value, filled)) >= len(filled) / 2
        fills_most_columns = width > 1 and len(filled) > width / 2
        if is_mostly_values and fills_most_columns and not line.is_comment:
            start = " ".join(line.text.split())[:50]
            notes.append(f"the line {start!r} is not used as data.")
    return notes
