"""A table's columns, placed on its times, its stations and its elements."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray
from climreg.errors import ClimregError, OptionError, listing
from climreg.io import spelling
from climreg.io.options import Column, ReadOptions, find_name
from climreg.io.table import description
from climreg.io.table.labels import Labels, find_labels, station_coordinate
from climreg.io.table.layout.cells import Cells
from climreg.io.table.layout.header import declared_variable
from climreg.io.table.placement import Placement
from climreg.io.table.time import search
from climreg.io.table.time.across import Across, find_across
from climreg.io.table.time.columns import TimeColumns
from climreg.io.table.time.dates import DateReader
from climreg.io.table.values.columns import ColumnReader, Values

# The dimension of what stands beside a row's hours or days, such as their total.
_ROW_DIMS = {"hour": "day", "day": "month"}
_VALUE_NAMES = ("value", "data_value", "data value", "val", "obs_value")


class Assembly:
    """Builds the Dataset of one table. Call `dataset` once.

    Parameters
    ----------
    path
        What the user calls the file.
    cells, options
        The table, and what the user says of it.
    sheet
        The title of its sheet, if it is in a workbook.
    element_units, notes
        What the file's format has told already: the units of each element, and notes on all.
    """

    def __init__(
        self,
        path: Path,
        cells: Cells,
        options: ReadOptions,
        *,
        sheet: str = "",
        element_units: Mapping[str, str] | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        self.path = path
        self.cells = cells
        self.frame = cells.frame
        self.options = options
        self.sheet = sheet
        self.element_units = dict(element_units or {})
        self.notes = list(notes)
        self.declaration = declared_variable(cells.above)
        self.where = partial(description.name_row, cells, sheet)
        self.date_reader = DateReader(
            self.where,
            self.notes,
            dayfirst=options.dayfirst,
            first_year=options.first_year,
            calendar=options.calendar,
            time_units=options.time_units,
            units=dict(zip(map(str, self.frame.columns), cells.units, strict=True)),
            remarks=[line.text for line in cells.above],
            decimal=cells.decimal,
        )
        self.column_reader = ColumnReader(path, cells, options, self.where)
        self.variables: dict[Hashable, xr.Variable] = {}
        self.coords: dict[Hashable, xr.Variable] = {}

    def dataset(self) -> xr.Dataset:
        """Find the times and the labels of the rows, and make variables of the other columns."""
        across, time_columns = self._find_time()
        times = None
        time_places = []
        if time_columns is not None:
            times = time_columns.read(self.frame, self.date_reader)
            time_places = list(time_columns.places.values())
        by = None if self.options.by is None else self._place_of(self.options.by, option="by")
        labels = find_labels(self.frame, times, across, by=by, where=self.where)

        used = set(labels.places)
        if across is not None:
            self._add_across(across, labels)
            time_places = list(across.down.values())
            used.update(across.columns)
        used.update(time_places)
        other_places = [
            place
            for place in range(self.frame.shape[1])
            if place not in used and not self._is_filler(place)
        ]
        self._add_columns(other_places, times, across, labels)
        if not self.variables:
            raise ClimregError(
                "it holds times and no values. Check that it is the file meant, and whole"
            )

        if self.declaration and self.declaration.name in self.variables:
            self.variables[self.declaration.name].attrs |= self.declaration.attrs
        self._attach_notes()
        attrs = description.describe(self.cells, self.sheet, time_places, across)
        # Files whose variables are only named after them can still be joined as one record.
        if self.path.stem in self.variables and self.path.stem not in self.frame.columns:
            attrs["climreg_lent_name"] = self.path.stem
        return xr.Dataset(self.variables, self.coords, attrs)

    def _place_of(self, column: Column, *, option: str) -> int:
        """Find the column that the user gave for an option."""
        names = [str(name) for name in self.frame.columns]
        name = find_name(column, names, dict(enumerate(names, 1)))
        if name is None:
            raise OptionError(
                f"{option}={column!r} is no column of {self.path}. It has {listing(names, 30)}."
            )
        return names.index(name)

    def _find_time(self) -> tuple[Across | None, TimeColumns | None]:
        """Give the times that run across the rows, and the columns that date a whole row."""
        chosen = self.options.time
        named = self.cells.named
        if chosen is False:
            return None, None
        across = None if self.options.time_units else find_across(self.frame, named=named)
        if chosen is not None:
            columns = [chosen] if isinstance(chosen, str | int) else chosen
            places = [self._place_of(column, option="time") for column in columns]
            if across is None or not named or len(places) != len(across.down):
                return None, search.chosen_columns(self.frame, places, self.date_reader)
            # The header still names times, and the user's columns are those that run down.
            across = replace(across, down=dict(zip(across.down, places, strict=True)))
        if across is not None:
            return across, across.times_of_rows
        time_columns = search.find_columns(self.frame, self.date_reader, named=named)
        if time_columns is not None:
            time_columns.refuse_rivals(self.frame)
        return None, time_columns

    def _is_filler(self, place: int) -> bool:
        """Tell whether a column is only there because of spare separators, or row numbers."""
        if self.frame.columns[place] != f"column{place + 1}":
            return False
        cells = self.frame.iloc[:, place]
        if self.cells.named and cells.dtype.kind in "iu" and (cells.diff().iloc[1:] == 1).all():
            return True
        return bool(cells.isna().all())

    def _main_name(self) -> str:
        """Name the variable of a table that has no header for it."""
        return self.declaration.name if self.declaration else self.path.stem

    def _add_across(self, across: Across, labels: Labels) -> None:
        """Add the variable whose times run across the rows."""
        long = across.lengthened(self.frame, self.date_reader)
        long_labels = labels.at_rows(long.rows)
        placement = Placement.of(long.times, long_labels, self.date_reader.at_rows(long.rows))
        values = self.column_reader.values(list(across.columns))
        one_column = replace(values, cells=values.cells[long.rows, long.columns][:, np.newaxis])
        self._add(self._main_name(), one_column, placement, long_labels.elements, is_main=True)

    def _add_columns(
        self, places: list[int], times: pd.Index | None, across: Across | None, labels: Labels
    ) -> None:
        """Add the columns that have one value for each row."""
        is_lone_unnamed = not self.cells.named and len(places) == 1 and across is None
        measurements = {}
        for place in places:
            name = self._main_name() if is_lone_unnamed else str(self.frame.columns[place])
            values = self.column_reader.values([place])
            if not self._take_as_description(name, values, labels):
                measurements[name] = values

        if across is not None:
            if times is None or not measurements:
                return
            dim = _ROW_DIMS.get(across.role, "time")
            placement = Placement.of(times, labels, self.date_reader, dim)
        elif times is not None:
            placement = Placement.of(times, labels, self.date_reader)
        else:
            placement = Placement.without_time(self.frame)

        for name, values in measurements.items():
            is_the_value = len(measurements) == 1 or spelling.folded(name) in _VALUE_NAMES
            if name in (*self.coords, *placement.coords, *self.variables):
                name = f"{name} (column {values.attrs['climreg_columns'][0]})"
            is_main = is_the_value and across is None
            self._add(name, values, placement, labels.elements, is_main=is_main)
        self.coords |= placement.coords

    def _take_as_description(self, name: str, values: Values, labels: Labels) -> bool:
        """Use up a column that only describes the stations or the elements, and tell if it did."""
        column = values.cells[:, 0]
        if labels.stations is not None and not values.has_bad_cell:
            coordinate = station_coordinate(name, column, labels.stations)
            if coordinate is not None and name not in self.coords:
                self.coords[name] = coordinate
                return True
        if labels.elements is None:
            return False
        if spelling.folded(name) in ("unit", "units"):
            self._take_units(labels.elements, column)
            return True
        # Other words beside the elements, such as flags, are left out.
        return column.dtype.kind != "f" and not values.has_bad_cell

    def _take_units(self, elements: AnyArray, units: AnyArray) -> None:
        """Take the elements' units from a column of them."""
        pairs = pd.DataFrame({"element": elements, "units": units}).dropna().drop_duplicates()
        conflicting = pairs["element"][pairs["element"].duplicated()]
        if len(conflicting):
            raise ClimregError(f"its rows of {conflicting.iloc[0]} differ in units. Convert some")
        for element, spelled in pairs.itertuples(index=False):
            self.element_units[element] = spelling.as_units(str(spelled)) or str(spelled)
            if element in self.variables:
                self.variables[element].attrs["units"] = self.element_units[element]

    def _add(
        self,
        name: str,
        values: Values,
        placement: Placement,
        elements: AnyArray | None,
        *,
        is_main: bool,
    ) -> None:
        """Add one column as a variable, or as one for each element.

        Those of the main column are named by the element alone.
        """
        self.coords |= placement.coords
        column = values.cells[:, 0]
        if elements is None:
            laid_out = placement.arrange(column)
            self.variables[name] = self.column_reader.variable(
                name, placement.dims, laid_out, values
            )
            return
        rows_by_element = pd.Series(elements).groupby(elements, sort=False).indices
        for element, rows in rows_by_element.items():
            full_name = str(element) if is_main else f"{element} {name}"
            if full_name in (*self.coords, *placement.dims):
                full_name += " (value)"
            attrs = dict(values.attrs)
            if units := self.element_units.get(str(element)):
                attrs["units"] = units
            laid_out = placement.arrange(column, np.asarray(rows))
            self.variables[full_name] = self.column_reader.variable(
                full_name, placement.dims, laid_out, replace(values, attrs=attrs)
            )

    def _attach_notes(self) -> None:
        """Give each variable the table's notes and its own, as lines that name the file."""
        table_notes = dict.fromkeys(self.notes + description.notes_on_skipped_rows(self.cells))
        for variable in self.variables.values():
            notes = [*table_notes, *variable.attrs.pop("climreg_notes", [])]
            if notes:
                lines = (f"{self.path.name}: {note}" for note in notes)
                variable.attrs["climreg_notes"] = "\n".join(lines)
