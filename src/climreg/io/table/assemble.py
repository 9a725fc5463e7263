"""From a table's file to a Dataset."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray
from climreg.errors import ClimregError, OptionError, listing
from climreg.io.options import ReadOptions, find_name
from climreg.io.table import ghcn, placement, spelling, text, time_columns, workbook
from climreg.io.table.across import Across, find_across
from climreg.io.table.cells import Cells, read_cells
from climreg.io.table.columns import ColumnReader, Values
from climreg.io.table.dates import DateReader
from climreg.io.table.header import declared_variable
from climreg.io.table.layout import SPACES, NoTableError, split
from climreg.io.table.placement import Placement, words_of
from climreg.io.table.time_columns import TimeColumns

# The dimension of what stands beside a row's hours or days, such as their total.
_ROW_DIMS = {"hour": "day", "day": "month"}
_VALUE_NAMES = ("value", "data_value", "data value", "val", "obs_value")
_SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", SPACES: "spaces"}


def read_table(data: bytes, path: Path, options: ReadOptions) -> xr.Dataset:
    """Read a text table or a workbook."""
    if not workbook.is_workbook(data):
        if options.sheet is not None:
            raise OptionError(f"{path} is not a workbook, so it has no sheet {options.sheet!r}.")
        sheets = {"": text.as_text(data, path)}
    else:
        sheets = workbook.read_sheets(data, path, options.sheet)
    sheet = ""
    try:
        if network := ghcn.as_table(sheets.get("", b"")):
            cells = read_cells(network.text, separator=",", decimal=".", header=True, first_line=0)
            assembly = _Assembly(path, "", cells, options, network.units)
            assembly.notes += network.notes
            return assembly.dataset().assign_attrs(climreg_form="GHCN, in fixed widths")
        sheet, cells = _only_table(sheets, options)
        return _Assembly(path, sheet, cells, options, {}).dataset()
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


class _Assembly:
    """Places a table's columns on its time axis, its stations and its elements."""

    def __init__(
        self,
        path: Path,
        sheet: str,
        cells: Cells,
        options: ReadOptions,
        element_units: Mapping[str, str],
    ) -> None:
        self.path = path
        self.sheet = sheet
        self.cells = cells
        self.frame = cells.frame
        self.options = options
        self.element_units = dict(element_units)
        self.notes: list[str] = []
        self.dates = DateReader(
            self._where,
            self.notes,
            options.dayfirst,
            options.first_year,
            options.calendar,
            options.time_units,
            dict(zip(map(str, self.frame.columns), cells.units, strict=False)),
            [line.text for line in cells.above],
            cells.decimal,
        )
        self.columns = ColumnReader(path, cells, options, self.dates)
        self.variables: dict[Hashable, xr.Variable] = {}
        self.coords: dict[Hashable, xr.Variable] = {}
        self.stations: pd.Series | None = None
        self.elements: AnyArray | None = None

    def dataset(self) -> xr.Dataset:
        across, when = self._find_time()
        times = None if when is None else when.read(self.frame, self.dates)
        of_time = [*across.down.values()] if across else [*when.roles.values()] if when else []
        taken = {*of_time, *self._find_labels(across, times), *(across.columns if across else ())}
        places = [k for k in range(self.frame.shape[1]) if not (k in taken or self._is_filler(k))]
        if across:
            self._add_across(across)
        self._add_columns(places, times, across)
        declared = declared_variable(self.cells.above)
        if declared and declared[0] in self.variables:
            self.variables[declared[0]].attrs |= declared[1]
        if not self.variables:
            raise ClimregError(
                "it holds times and no values. Check that it is the file meant, and whole"
            )
        self._note_skipped_rows()
        for each in self.variables.values():
            if notes := [*dict.fromkeys(self.notes), *each.attrs.pop("climreg_notes", [])]:
                each.attrs["climreg_notes"] = "\n".join(
                    f"{self.path.name}: {note}" for note in notes
                )
        return xr.Dataset(self.variables, self.coords, self._description(of_time, across))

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

    def _find_time(self) -> tuple[Across | None, TimeColumns | None]:
        """Give the times that run across the rows, and the columns that date a whole row."""
        chosen, named = self.options.time, self.cells.named
        if chosen is False:
            return None, None
        across = None if self.options.time_units else find_across(self.frame, named=named)
        if chosen is not None:
            given = [chosen] if isinstance(chosen, str | int) else chosen
            places = [self._place(each, "time") for each in given]
            if not (across and named and len(places) == len(across.down)):
                return None, time_columns.chosen_columns(self.frame, places, self.dates)
            across = replace(across, down=dict(zip(across.down, places, strict=True)))
        if across:
            return across, across.times_of_rows
        found = time_columns.find_columns(self.frame, self.dates, named=named)
        if found is not None:
            found.refuse_rivals(self.frame)
        return None, found

    def _find_labels(self, across: Across | None, times: pd.Index | None) -> list[int]:
        """Find the columns of the stations and of the elements, and give their places."""
        frame = self.frame
        by = None if self.options.by is None else self._place(self.options.by, "by")
        if not across and (times is None or (by is None and times.is_unique)):
            if by is not None:
                raise OptionError(
                    "by= needs a time column, and the table has none. Name it with time=."
                )
            return []
        keys: list[Any] = [frame.iloc[:, k] for k in across.down.values()] if across else [times]
        element = placement.element_column(frame)
        if element is not None and (across or frame.iloc[:, element].nunique() > 1):
            self.elements = words_of(frame.iloc[:, element])
            keys.append(self.elements)
            by = None if by == element else by
        else:
            element = None
        timed = not across or bool(across.down)
        if by is None and (found := placement.station_column(frame, keys, timed=timed)) is not None:
            # A long table's rows could also be meant to be pooled.
            if not across:
                name = frame.columns[found]
                raise ClimregError(
                    f"its times repeat, once for each value of the column {name!r}. Read it with "
                    f"by={name!r} (--by) or, to pool the rows, with time=False (--time none)"
                )
            by = found
        if by is None and element is None and times is not None:
            self._refuse_second_table(times)
        if by is None and across and not across.down and element is None and len(frame) > 1:
            self.stations = pd.Series(frame.index.astype(str), name="line")
        self.stations = self.stations if by is None else frame.iloc[:, by]
        return [place for place in (by, element) if place is not None]

    def _refuse_second_table(self, times: pd.Index) -> None:
        """Raise if the times start again after a break in the rows, as under a new heading."""
        again = int(np.argmax(times.duplicated()))
        lines = self.frame.index
        if again > 1 and times[again] == times[0] and lines[again] > lines[again - 1] + 1:
            raise ClimregError(
                f"it holds a second table of the same times from {self._where(again)}. Choose one "
                f"with lines= (--lines 1:{lines[again - 1]} for the first)"
            )

    def _add_across(self, across: Across) -> None:
        long = across.lengthened(self.frame, self.dates)
        stations = None if self.stations is None else self.stations.iloc[long.rows]
        elements = None if self.elements is None else self.elements[long.rows]
        grid = Placement.of(long.times, stations, elements, self.dates.at_rows(long.rows))
        values = self.columns.values(list(across.columns))
        cells = values.cells[long.rows, long.turns]
        self._add(self._main_name(), grid, cells, values, elements, is_main=True)

    def _add_columns(
        self, places: list[int], times: pd.Index | None, across: Across | None
    ) -> None:
        """Add the columns that have one value for each row."""
        found = {}
        for place in places:
            name, values = str(self.frame.columns[place]), self.columns.values([place])
            if not self.cells.named and len(places) == 1 and not across:
                name = self._main_name()
            label = None
            if self.stations is not None and "climreg_problem" not in values.attrs:
                label = placement.station_label(name, values.cells[:, 0], self.stations)
            if label is not None and name not in self.coords:
                self.coords[name] = label
            elif self.elements is not None and spelling.folded(name) in ("unit", "units"):
                self._take_units(values.cells[:, 0])
            elif (
                self.elements is None
                or values.cells.dtype.kind == "f"
                or "climreg_problem" in values.attrs
            ):
                found[name] = values
        if across and (times is None or not found):
            return
        if times is None:
            grid = Placement.without_time(self.frame)
        else:
            dim = _ROW_DIMS.get(across.role, "time") if across else "time"
            grid = Placement.of(times, self.stations, self.elements, self.dates, dim)
        for name, values in found.items():
            is_main = not across and (len(found) == 1 or spelling.folded(name) in _VALUE_NAMES)
            if name in (*self.coords, *grid.coords, *self.variables):
                name = f"{name} (column {values.attrs['climreg_columns'][0]})"
            self._add(name, grid, values.cells[:, 0], values, self.elements, is_main=is_main)
        self.coords |= grid.coords

    def _add(
        self,
        name: str,
        grid: Placement,
        cells: AnyArray,
        values: Values,
        elements: AnyArray | None,
        *,
        is_main: bool,
    ) -> None:
        """Add a variable, or one for each element. The main one is named by the element alone."""
        self.coords |= grid.coords
        if elements is None:
            self.variables[name] = self.columns.variable(
                name, grid.dims, grid.arrange(cells), values
            )
            return
        for element, rows in pd.Series(elements).groupby(elements, sort=False).indices.items():
            own_name = str(element) if is_main else f"{element} {name}"
            own_name += " (value)" * (own_name in (*self.coords, *grid.dims))
            declared = self.element_units.get(str(element), "")
            own = replace(values, attrs=values.attrs | ({"units": declared} if declared else {}))
            laid_out = grid.arrange(cells, np.asarray(rows))
            self.variables[own_name] = self.columns.variable(own_name, grid.dims, laid_out, own)

    def _take_units(self, cells: AnyArray) -> None:
        """Take the elements' units from a column of them."""
        assert self.elements is not None
        pairs = pd.DataFrame({"element": self.elements, "units": cells}).dropna().drop_duplicates()
        if (twice := pairs["element"].duplicated()).any():
            raise ClimregError(
                f"its rows of {pairs['element'][twice].iloc[0]} differ in units. Convert some"
            )
        for element, declared in pairs.itertuples(index=False):
            self.element_units[element] = spelling.as_units(str(declared)) or str(declared)
            if element in self.variables:
                self.variables[element].attrs["units"] = self.element_units[element]

    def _is_filler(self, place: int) -> bool:
        """Tell whether a column is only there because of spare separators, or row numbers."""
        if self.frame.columns[place] != f"column{place + 1}":
            return False
        cells = self.frame.iloc[:, place]
        counts = (
            self.cells.named and cells.dtype.kind in "iu" and (cells.diff().iloc[1:] == 1).all()
        )
        return bool(counts or cells.isna().all())

    def _main_name(self) -> str:
        declared = declared_variable(self.cells.above)
        return declared[0] if declared else self.path.stem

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

    def _description(self, of_time: list[int], across: Across | None) -> dict[str, Any]:
        separator, lines = self.cells.layout.separator, self.frame.index
        form = f"text, separated by {_SEPARATOR_NAMES.get(separator, repr(separator))}"
        parts = [f"sheet {self.sheet!r}" if self.sheet else form]
        if self.cells.decimal == ",":
            parts.append("with decimal commas")
        if across:
            parts.append(f"with a column for each {across.role}")
        if not self.cells.named:
            parts.append("with no header")
        skipped = self.cells.above + self.cells.below
        is_lent = self.path.stem in self.variables and self.path.stem not in self.frame.columns
        return {
            "climreg_form": ", ".join(parts),
            "climreg_rows": f"{len(lines):,}, from {self._where(0)} to {lines[-1]:,}",
            "climreg_time_columns": ", ".join(self.frame.columns[of_time]),
            "climreg_skipped": "\n".join(line.text.strip() for line in skipped),
        } | ({"climreg_lent_name": self.path.stem} if is_lent else {})
