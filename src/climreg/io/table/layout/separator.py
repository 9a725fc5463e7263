"""Which character sets a table's cells apart."""

import re
from collections.abc import Sequence

from climreg.io.spelling import is_value, tidy
from climreg.io.table.layout.lines import SPACES, is_mostly_values, split

# An earlier one wins a tie. The comma is last, since it may also be a decimal mark.
_SEPARATORS = (";", "\t", "|", ",")
_ONLY_DIGITS_AND_MARKS = re.compile(r"(?=.*\d)[-+\d.,;|:/\s]+")


def choose_separator(lines: Sequence[str]) -> str:
    """Give the separator that cuts most of a sample of lines into values.

    A table of one column is given the tab, which leaves its lines whole.
    """
    n_rows_by_separator = {
        separator: _count_rows(lines, separator)
        for separator in _SEPARATORS
        if any(separator in line for line in lines)
    }
    best = max(n_rows_by_separator, key=lambda mark: n_rows_by_separator[mark], default="\t")
    if best == "\t" and _tabs_only_align(lines):
        return SPACES
    n_spaced_rows = sum(map(_is_spaced_row, lines))
    n_lone_values = sum(is_value(tidy(line)) and "," not in line for line in lines)
    if n_rows_by_separator.get(best, 0) > max(n_lone_values, n_spaced_rows / 2):
        return best
    if n_spaced_rows > n_lone_values:
        return SPACES
    # A row such as "12 345" passes for one number with a thousands mark. The last line is left
    # out, since it may be a footer.
    if any(len(split(line, SPACES)) > 1 for line in lines[-3:-1]):
        return SPACES
    return "\t"


def _count_rows(lines: Sequence[str], separator: str) -> int:
    """Count the lines that a separator cuts into more values than runs of uncut numbers."""
    n_rows = 0
    for line in lines:
        cells = split(line, separator)
        if len(cells) > 1 and sum(map(is_value, cells)) > sum(map(_is_uncut, cells)):
            n_rows += 1
    return n_rows


def _is_uncut(cell: str) -> bool:
    """Tell whether a cell is like "1950;3", which another separator would cut into numbers."""
    return bool(_ONLY_DIGITS_AND_MARKS.fullmatch(cell)) and not is_value(cell)


def _is_spaced_row(line: str) -> bool:
    cells = split(line, SPACES)
    return len(cells) > 1 and is_mostly_values(cells) and any(map(is_value, cells))


def _tabs_only_align(lines: Sequence[str]) -> bool:
    """Tell whether runs of tabs line the columns up, as opposed to enclosing empty cells.

    Rows then have equally many values, in differing places and among differing numbers of tabs.
    """
    tabbed = (split(line, "\t") for line in lines if "\t" in line)
    rows = [cells for cells in tabbed if any(map(is_value, cells))]
    filled_places = {tuple(place for place, cell in enumerate(row) if cell) for row in rows}
    filled_counts = {len(places) for places in filled_places}
    widths = {len(row) for row in rows}
    return len(filled_counts) == 1 and len(filled_places) > 1 and len(widths) > 1
