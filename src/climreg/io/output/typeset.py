"""Tables for a paper, as LaTeX or Markdown. All text is escaped here, and pandas sets it out."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from climreg.errors import ClimregError
from climreg.io.output.tables import as_frame, with_index_as_columns
from climreg.io.output.target import replacing, signed
from climreg.labelled.units import PER_UNIT_OF

# The column whose powers, as in "K decade-1", are raised.
UNITS = "units"
_MOST_ROWS = 5000
# A LaTeX table of more rows than fit on a page may break across pages.
_ROWS_ON_A_PAGE = 45
# A column with a longer cell is given a width, out of this share of the line.
_LONGEST_CELL = 40
_SHARE_FOR_TEXT = 0.65
# In points: the width of an article's text; and the ways to set a table, roomiest first, each with
# the mean width of its letters and the space on either side of a column.
_LINE_WIDTH = 345
_SETTINGS = [
    (r"\small", 4.4, 6),
    (r"\small\setlength{\tabcolsep}{3pt}", 4.4, 3),
    (r"\footnotesize\setlength{\tabcolsep}{3pt}", 4.05, 3),
    (r"\scriptsize\setlength{\tabcolsep}{2pt}", 3.8, 2),
]
_NUMBER = r"[-+]?(?:\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?|inf)"
# A cell that is typeset as numbers: one, a bound, a percentage, or an interval.
_NUMERIC_CELL = re.compile(rf"(?:[<>] ?)?{_NUMBER}%?(?: to (?:> )?{_NUMBER}%?)?")
_POWER_OF_TEN = re.compile(r"e([-+]\d+)")
_POWER_OF_A_UNIT = re.compile(r"(?<=[A-Za-z)])-?\d(?![\w.])")
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MINUS = "\N{MINUS SIGN}"
_DASH = "\N{EN DASH}"
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, these would be read as part of the line break before it.
        "[": "{[}",
        "*": "{*}",
    }
)
_MARKDOWN_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "\\`*_[]|$~#"}
    # Not every dialect takes a backslash before these, and none reads an entity as HTML.
    | {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
)


class Table(NamedTuple):
    """Cells that are written already, of which the first `n_labels` columns are names."""

    cells: pd.DataFrame
    n_labels: int


class Sheet(NamedTuple):
    """Some tables under one caption, with notes below them."""

    caption: str
    tables: Sequence[Table]
    notes: Sequence[str] = ()


def latex(sheet: Sheet) -> str:
    """Write a `table` with the rules of the package booktabs, or if it is long a `longtable`."""
    is_long = sum(len(table.cells) + 2 for table in sheet.tables) > _ROWS_ON_A_PAGE
    caption = _latex_text(sheet.caption)
    tabulars: list[str] = []
    for table in sheet.tables:
        cells = _escaped(table, _latex_text, _latex_numbers, lambda power: f"$^{{{power}}}$")
        tabular = cells.to_latex(
            index=False,
            escape=False,
            column_format=_column_format(table),
            longtable=is_long,
            caption=caption if is_long and caption and not tabulars else None,
        )
        tabulars.append(tabular.rstrip())
    body = "\n\\par\\medskip\n".join(tabulars)
    if sheet.notes:
        notes = "\n".join(map(_latex_text, sheet.notes))
        body += f"\n\\par\\medskip\n\\parbox{{\\linewidth}}{{\\footnotesize {notes}}}"
    if is_long:
        return f"{body}\n"
    opening = [r"\begin{table}", r"\centering", _fitting_type(sheet.tables)]
    if caption:
        opening.append(f"\\caption{{{caption}}}")
    return "\n".join([*opening, body, r"\end{table}", ""])


def markdown(sheet: Sheet) -> str:
    """Write pipe tables, with the caption above them and the notes below."""
    blocks = [_markdown_text(sheet.caption)]
    for table in sheet.tables:
        cells = _escaped(table, _markdown_text, _markdown_numbers, _raised)
        sides = ["left"] * table.n_labels + ["right"] * (cells.shape[1] - table.n_labels)
        blocks.append(cells.to_markdown(index=False, disable_numparse=True, colalign=sides))
    blocks.append(" ".join(map(_markdown_text, sheet.notes)))
    return "\n\n".join(block for block in blocks if block) + "\n"


def write_sheet(sheet: Sheet, path: Path) -> None:
    """Write LaTeX if the path ends in .tex, and otherwise Markdown."""
    written = latex(sheet) if path.suffix.lower() == ".tex" else markdown(sheet)
    with replacing(path) as draft:
        draft.write_text(signed(written, path), "utf-8")


def sheet_of(values: xr.Dataset) -> Sheet:
    """Tabulate plain statistics to four digits, with their units beside their names."""
    n_rows = max(array.size for array in values.data_vars.values())
    if n_rows > _MOST_ROWS:
        raise ClimregError(f"{n_rows:,} rows are too many for a paper. Write .nc or .csv instead.")
    frame = with_index_as_columns(as_frame(values))
    labels = [name for name in frame if name not in values.data_vars]
    columns = {str(name): frame[name].astype(str) for name in labels}
    for name in frame.columns.drop(labels):
        units = values[name].attrs.get("units", "1")
        title = str(name) if units in ("", "1") else f"{name} ({units})"
        columns[title] = frame[name].map(_written)
    return Sheet("", [Table(pd.DataFrame(columns), len(labels))])


def _written(value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    if pd.isna(value):
        return "-"
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e7 else f"{value:z.4g}"


def _escaped(
    table: Table,
    as_text: Callable[[str], str],
    as_numbers: Callable[[str], str],
    as_power: Callable[[str], str],
) -> pd.DataFrame:
    """Escape names, and set numbers and units as print has them."""

    def as_units(units: str) -> str:
        own, per, predictor = units.partition(PER_UNIT_OF)
        written = as_text(own.replace("degC", "°C"))
        written = _POWER_OF_A_UNIT.sub(lambda match: as_power(match[0]), written)
        return written + as_text(per + predictor)

    def as_value(cell: str) -> str:
        return as_numbers(cell) if cell == "-" or _NUMERIC_CELL.fullmatch(cell) else as_text(cell)

    columns = []
    for position, (title, cells) in enumerate(table.cells.items()):
        write: Callable[[str], str] = as_value
        if position < table.n_labels:
            write = as_units if title == UNITS else as_text
        name, bracket, units = str(title).partition(" (")
        columns.append(cells.map(write).rename(as_text(name + bracket) + as_units(units)))
    return pd.concat(columns, axis=1)


def _fitting_type(tables: Sequence[Table]) -> str:
    """Choose the largest type and spacing in which every table fits the width of an article."""
    letters = [
        [min(max([len(str(title)), *map(len, cells)]), _LONGEST_CELL) for title, cells in columns]
        for columns in (table.cells.items() for table in tables)
    ]
    for commands, letter_width, padding in _SETTINGS:
        if all(letter_width * sum(row) + 2 * padding * len(row) <= _LINE_WIDTH for row in letters):
            return commands
    return _SETTINGS[-1][0]


def _column_format(table: Table) -> str:
    """Set names to the left and values to the right. Long text is broken into lines."""
    longest = table.cells.map(len).max().to_numpy()
    is_long = longest > _LONGEST_CELL
    share = _SHARE_FOR_TEXT / max(1, is_long.sum())
    sides = ["l"] * table.n_labels + ["r"] * (len(longest) - table.n_labels)
    for column in np.flatnonzero(is_long):
        width = share if len(longest) <= 3 else share / 2
        sides[column] = f"p{{{width:.2f}\\linewidth}}"
    return "".join(sides)


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else "?" for character in text)


def _latex_text(text: str) -> str:
    escaped = _one_line(text).translate(_LATEX_ESCAPES)
    # Two hyphens would be joined into a dash.
    return re.sub("-(?=-)", "-{}", escaped).replace(r"\textless{}=", r"$\le$")


def _latex_numbers(cell: str) -> str:
    if cell == "-":
        return "--"
    cell = _POWER_OF_TEN.sub(lambda match: rf" \times 10^{{{int(match[1])}}}", cell)
    cell = cell.replace("%", r"\%").replace(",", "{,}").replace("inf", r"\infty")
    return " to ".join(f"${number}$" for number in cell.split(" to "))


def _markdown_text(text: str) -> str:
    return _one_line(text).translate(_MARKDOWN_ESCAPES)


def _markdown_numbers(cell: str) -> str:
    if cell == "-":
        return _DASH
    times_ten = "\N{MULTIPLICATION SIGN}10"
    cell = _POWER_OF_TEN.sub(lambda match: times_ten + _raised(str(int(match[1]))), cell)
    return cell.replace("-", _MINUS).replace("inf", "∞").replace(">", "&gt;")


def _raised(power: str) -> str:
    return power.translate(_SUPERSCRIPTS)
