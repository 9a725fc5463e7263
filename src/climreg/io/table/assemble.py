"""From a table's file to a Dataset."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import Floats
from climreg.errors import ClimregError, OptionError, listing
from climreg.io.options import ReadOptions, find_name
from climreg.io.table import numbers, spelling, text, time_columns, workbook
from climreg.io.table.cells import Cells, read_cells
from climreg.io.table.dates import DateReader
from climreg.io.table.header import declared_variable
from climreg.io.table.layout import SPACES, NoTableError, split
from climreg.io.table.placement import Placement, station_label, words_of

_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", SPACES: "spaces"}


def read_table(path: Path, options: ReadOptions) -> xr.Dataset:
    """Read a text table or a workbook."""
    data = text.read_bytes(path)
    if not workbook.is_workbook(data):
        if options.sheet is not None:
            raise OptionError(f"{path} is not a workbook, so it has no sheet {options.sheet!r}.")
        sheets = {"": text.as_text(data, path)}
    else:
        sheets = workbook.read_sheets(data, path, options.sheet)
    sheet = ""
    try:
        sheet, cells = _only_table(sheets, options)
        return _Assembly(path, sheet, cells, options).dataset()
    except OptionError:
        raise
    except ClimregError as error:
        where = f"{path}, sheet {sheet!r}" if sheet else path
        raise ClimregError(f"{where}: {str(error).rstrip('.')}.") from error


def _only_table(sheets: dict[str, bytes], options: ReadOptions) -> tuple[str, Cells]:
    found = {}
    for title, content in sheets.items():
        first, last = options.lines or (1, None)
        if options.lines:
            content = b"\n".join(content.split(b"\n")[first - 1 : last])
        separator = "\t" if title else options.separator
        try:
            found[title] = read_cells(
                content,
                separator=separator,
                decimal=options.decimal,
                header=options.header,
                first_line=first,
            )
        except NoTableError:
            continue
    # A sheet of notes may hold a date or a version number.
    tables = {title: each for title, each in found.items() if len(each.frame) > 3} or found
    if not tables:
        empty = not any(each.strip() for each in sheets.values())
        raise ClimregError(
            f"it {'is empty' if empty else 'has no rows of numbers'}. Check that it is the file "
            "meant, and whole"
        )
    if len(tables) > 1:
        raise ClimregError(
            f"it has tables on the sheets {listing(map(repr, tables))}. Choose one with "
            "sheet= (--sheet)"
        )
    return tables.popitem()


@dataclass
class _Assembly:
    """Places a table's columns on its time axis and its stations."""

    path: Path
    sheet: str
    cells: Cells
    options: ReadOptions
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.frame, options = self.cells.frame, self.options
        self.reader = DateReader(
            self._where, self.notes, options.dayfirst, options.first_year, options.calendar
        )
        above, below = (
            [line.text for line in side] for side in (self.cells.above, self.cells.below)
        )
        self.markers = options.missing_numbers
        if options.missing is None:
            self.markers = numbers.declared_markers(above, below)

    def dataset(self) -> xr.Dataset:
        months, when = self._find_time()
        times = None if when is None else when.read(self.frame, self.reader)
        by = None if self.options.by is None else self._place(self.options.by, "by")
        grid = Placement.of(self.frame, self.reader, times, by)
        taken = {by, *(when.roles.values() if when else ()), *months.values()}
        places = [
            k for k, name in enumerate(self.frame) if k not in taken and not self._is_filler(k)
        ]
        variables: dict[Hashable, xr.Variable] = {}
        coords = dict(grid.coords)
        if months:
            variables[self._main_name()], coords["time"] = self._monthly(months, grid)
        for place in places:
            name, variable = str(self.frame.columns[place]), self._variable([place], grid)
            if not self.cells.named and len(places) == 1 and not months:
                name = self._main_name()
            name = f"{name} (column {place + 1})" if name in coords or name in variables else name
            if by is not None and (label := station_label(name, variable)) is not None:
                coords[name] = label
            else:
                variables[name] = variable
        declared = declared_variable(self.cells.above)
        if declared and declared[0] in variables:
            variables[declared[0]].attrs |= declared[1]
        if not any(grid.dims[0] in each.dims for each in variables.values()) and months:
            del coords[grid.dims[0]]
        self._note_skipped_rows()
        for each in variables.values():
            if notes := self.notes + each.attrs.pop("climreg_notes", []):
                each.attrs["climreg_notes"] = "\n".join(
                    f"{self.path.name}: {note}" for note in notes
                )
        return xr.Dataset(variables, coords, self._description(when, months))

    def _where(self, row: int) -> str:
        return f"{'row' if self.sheet else 'line'} {self.frame.index[row]:,}"

    def _place(self, column: str | int, option: str) -> int:
        names = [str(name) for name in self.frame.columns]
        name = find_name(column, names, dict(enumerate(names, 1)))
        if name is None:
            raise OptionError(
                f"{option}={column!r} is no column of {self.path}. It has {listing(names, 30)}."
            )
        return names.index(name)

    def _find_time(self) -> tuple[dict[int, int], time_columns.TimeColumns | None]:
        chosen, named = self.options.time, self.cells.named
        if chosen is False:
            return {}, None
        wide = time_columns.month_columns(self.frame, named=named)
        if chosen is not None:
            given = [chosen] if isinstance(chosen, str | int) else chosen
            places = [self._place(each, "time") for each in given]
            if not (wide and named and len(places) == 1):
                return {}, time_columns.chosen_columns(self.frame, places)
            wide = places[0], wide[1]
        if wide:
            return wide[1], time_columns.TimeColumns({"year": wide[0]})
        found = time_columns.find_columns(self.frame, named=named)
        if found is not None:
            found.refuse_rivals(self.frame)
        return {}, found

    def _is_filler(self, place: int) -> bool:
        """Tell whether a column is only there because of spare separators, or row numbers."""
        cells = self.frame.iloc[:, place]
        if cells.name != f"column{place + 1}":
            return False
        counts = (
            self.cells.named and cells.dtype.kind in "iu" and (cells.diff().iloc[1:] == 1).all()
        )
        return bool(counts or cells.isna().all())

    def _main_name(self) -> str:
        declared = declared_variable(self.cells.above)
        return declared[0] if declared else Path(self.path.name.removesuffix(".gz")).stem

    def _monthly(self, months: dict[int, int], grid: Placement) -> tuple[xr.Variable, xr.Variable]:
        years = grid.coords[grid.dims[0]].to_numpy()
        if years.dtype.kind != "i":
            raise ClimregError(
                "it has a column for each month, but its years are not whole numbers"
            )
        year, month = np.repeat(years, 12), np.tile(np.arange(1, 13), len(years))
        time = self.reader.from_fields(self.frame.iloc[:, 0].repeat(12), year, month)
        variable = self._variable(list(months.values()), grid)
        variable.dims = ("time", *grid.dims[1:])
        return variable, xr.Variable("time", time)

    def _variable(self, places: Sequence[int], grid: Placement) -> xr.Variable:
        """Make one variable of one column, or of twelve that take turns."""
        columns = [self.frame.iloc[:, place] for place in places]
        parsed = [self._numbers(cells, is_month=len(places) > 1) for cells in columns]
        name = str(columns[0].name) if len(places) == 1 else self._main_name()
        attrs: dict[str, Any] = {"climreg_columns": [place + 1 for place in places]}
        for cells, each in zip(columns, parsed, strict=True):
            if each is not None and each.wrong:
                problem = f"{self._where(each.wrong[0])}, column {cells.name!r}, {each.wrong[1]}."
                attrs.setdefault("climreg_problem", f"{self.path}: {problem}")
        read = [each for each in parsed if each is not None]
        if len(read) < len(places) or "climreg_problem" in attrs:
            words = [words_of(cells) for cells in columns]
            return xr.Variable(grid.dims, grid.arrange(words), attrs, fastpath=True)
        values = grid.arrange([each.values for each in read])
        markers, notes = self._blank_markers(values, name)
        markers += [marker for each in read for marker in each.markers]
        if n_flagged := sum(each.n_flagged for each in read):
            notes.append(f"flagged values of {name}, such as 1.5*, are used ({n_flagged:,}).")
        units = self.cells.units[places[0]] or spelling.split_units(name)[1] or read[0].units
        attrs |= {"units": units} if units else {}
        attrs |= {"climreg_markers": ", ".join(dict.fromkeys(markers))} if markers else {}
        return xr.Variable(grid.dims, values, attrs | {"climreg_notes": notes})

    def _numbers(self, cells: pd.Series, *, is_month: bool) -> numbers.Parsed | None:
        if cells.dtype.kind in "iufb":
            return numbers.Parsed(cells.to_numpy(np.float64))
        if cells.dtype.kind == "M":
            return None
        if not is_month and (spelling.is_identifier(str(cells.name)) or _is_padded(cells)):
            return None
        parsed = numbers.parse_numbers(cells, self.cells.decimal, self.options.missing_words)
        if parsed is None and is_month:
            return numbers.Parsed(np.empty(0), (0, "holds words, not numbers. Correct it"))
        return parsed

    def _blank_markers(self, values: Floats, name: str) -> tuple[list[str], list[str]]:
        seen, notes = [], []
        for marker in self.markers:
            if (found := values == marker).any():
                values[found] = np.nan
                seen.append(f"{marker:g}")
        series = values.reshape(len(values), -1).T
        if self.options.missing is None and (found := numbers.undeclared_markers(series)).any():
            spelled = [f"{marker:g}" for marker in np.unique(series[found])]
            notes.append(
                f"{listing(spelled)} in {name} is taken as missing ({found.sum():,} values)."
            )
            series[found] = np.nan
            seen += spelled
        return seen, notes

    def _note_skipped_rows(self) -> None:
        """Tell of lines beside the table that hold numbers as its rows do, such as totals."""
        layout = self.cells.layout
        for line in self.cells.above[-1:] + self.cells.below[:3]:
            cells = [cell for cell in split(line.text, layout.separator) if cell]
            n_values = sum(map(spelling.is_value, cells))
            if (
                not line.is_comment
                and n_values >= len(cells) / 2
                and 2 * len(cells) > self.frame.shape[1] > 1
            ):
                self.notes.append(
                    f"the line {' '.join(line.text.split())[:50]!r} is not used as data."
                )

    def _description(
        self, when: time_columns.TimeColumns | None, months: dict[int, int]
    ) -> dict[str, Any]:
        separator, lines = self.cells.layout.separator, self.frame.index
        form = (
            f"sheet {self.sheet!r}"
            if self.sheet
            else f"text, separated by {_SEPARATOR_NAMES.get(separator, repr(separator))}"
        )
        form += ", with decimal commas" * (self.cells.decimal == ",")
        form += ", with a column for each month" * bool(months)
        form += ", with no header" * (not self.cells.named)
        told = [] if when is None else [self.frame.columns[k] for k in when.roles.values()]
        return {
            "climreg_form": form,
            "climreg_rows": f"{len(lines):,}, from {self._where(0)} to {lines[-1]:,}",
            "climreg_time_columns": ", ".join(told),
            "climreg_skipped": "\n".join(
                line.text.strip() for line in self.cells.above + self.cells.below
            ),
        }


def _is_padded(cells: pd.Series) -> bool:
    return any(spelling.is_padded(str(cell)) for cell in cells.iloc[:: len(cells) // 1000 + 1])
