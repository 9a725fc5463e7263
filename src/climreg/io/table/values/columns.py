"""A table's columns as variables: their numbers, units and codes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray, Floats
from climreg.errors import listing
from climreg.io import spelling
from climreg.io.options import ReadOptions
from climreg.io.table import numbers
from climreg.io.table.layout.cells import Cells
from climreg.io.table.values import codes
from climreg.labelled import units
from climreg.labelled.grid.identity import is_identifier

# About so many rows are searched for codes such as 01001.
_SAMPLE_ROWS = 1000


@dataclass
class Values:
    """The (row, column) cells of one or several columns, as numbers or else as words.

    `attrs` are for their variable. The other fields are as in `numbers.Parsed`, for all columns.
    """

    cells: AnyArray
    attrs: dict[str, Any]
    markers: list[str] = field(default_factory=list)
    n_flagged: int = 0
    n_traces: int = 0

    @property
    def has_bad_cell(self) -> bool:
        """Whether they are meant as numbers, but one is not."""
        return "climreg_problem" in self.attrs


@dataclass
class _Blanked:
    """The codes that were blanked in one variable, and notes on those that nothing declares."""

    markers: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class ColumnReader:
    """Reads the columns of one table. `where(row)` names a row's place in the file."""

    path: Path
    cells: Cells
    options: ReadOptions
    where: Callable[[int], str]

    def values(self, places: Sequence[int]) -> Values:
        """Read one column, or several that hold one quantity at different times."""
        columns = [self.cells.frame.iloc[:, place] for place in places]
        attempts = [self._as_numbers(cells, is_one_of_many=len(places) > 1) for cells in columns]
        attrs: dict[str, Any] = {"climreg_columns": [place + 1 for place in places]}
        for cells, attempt in zip(columns, attempts, strict=True):
            if attempt is not None and attempt.bad_cell:
                row, problem = attempt.bad_cell
                location = f"{self.path}: {self.where(row)}, column {cells.name!r}"
                attrs["climreg_problem"] = f"{location}, {problem}."
                break
        parsed = [attempt for attempt in attempts if attempt is not None]
        if len(parsed) < len(places) or "climreg_problem" in attrs:
            return Values(np.column_stack([spelling.words_of(cells) for cells in columns]), attrs)

        _, units_in_name = spelling.split_units(str(columns[0].name))
        declared_units = self.cells.units[places[0]] or units_in_name or parsed[0].units
        if declared_units:
            attrs["units"] = declared_units
        return Values(
            np.column_stack([column.values for column in parsed]),
            attrs,
            markers=[marker for column in parsed for marker in column.markers],
            n_flagged=sum(column.n_flagged for column in parsed),
            n_traces=sum(column.n_traces for column in parsed),
        )

    def variable(
        self, name: str, dims: tuple[str, ...], laid_out: AnyArray, values: Values
    ) -> xr.Variable:
        """Make a variable of `values` once they are `laid_out`, and blank its codes in place.

        Its attribute `climreg_notes` is a list, to which the table's own notes are yet to be added.
        """
        if laid_out.dtype.kind != "f":
            # `fastpath` takes the words as they are, where xarray would infer a type for them.
            return xr.Variable(dims, laid_out, values.attrs, fastpath=True)
        blanked = _Blanked()
        self._blank_declared(laid_out, blanked)
        if self.options.missing is None:
            self._blank_explained(laid_out, name, blanked)
            _blank_undeclared(laid_out, name, values.attrs.get("units", ""), blanked)

        notes = blanked.notes
        if values.n_flagged:
            notes.append(
                f"flagged values of {name}, such as 1.5*, are used ({values.n_flagged:,})."
            )
        if values.n_traces:
            notes.append(f"traces of {name}, written T, are taken as zero ({values.n_traces:,}).")
        attrs = values.attrs | {"climreg_notes": notes}
        if markers := blanked.markers + values.markers:
            attrs["climreg_markers"] = ", ".join(dict.fromkeys(markers))
        return xr.Variable(dims, laid_out, attrs)

    @cached_property
    def _declared_markers(self) -> list[float]:
        """The user's markers, or else those of the file."""
        if self.options.missing is not None:
            return self.options.missing_numbers
        above = [line.text for line in self.cells.above]
        below = [line.text for line in self.cells.below]
        return codes.declared_markers(above, below)

    @cached_property
    def _legend(self) -> dict[str, str]:
        return codes.legend_of(line.text for line in self.cells.above + self.cells.below)

    def _as_numbers(self, cells: pd.Series, *, is_one_of_many: bool) -> numbers.Parsed | None:
        """Give None for dates, names or codes. One of many columns of a quantity may hold none."""
        if cells.dtype.kind in "iufb":
            return numbers.Parsed(cells.to_numpy(np.float64))
        if cells.dtype.kind == "M":
            return None
        if not is_one_of_many and (is_identifier(cells.name) or _is_padded(cells)):
            return None
        parsed = numbers.parse_numbers(
            cells, self.cells.decimal, self.options.missing_words, is_one_of_many=is_one_of_many
        )
        if parsed is None and is_one_of_many:
            bad_cell = numbers.BadCell(0, "holds words, not numbers. Correct it")
            return numbers.Parsed(np.empty(0), bad_cell)
        return parsed

    def _blank_declared(self, values: Floats, blanked: _Blanked) -> None:
        for marker in self._declared_markers:
            is_marker = values == marker
            if is_marker.any():
                values[is_marker] = np.nan
                blanked.markers.append(f"{marker:g}")

    def _blank_explained(self, values: Floats, name: str, blanked: _Blanked) -> None:
        """Replace the codes that the column's legend explains."""
        if name not in self._legend:
            return
        for code, meaning in codes.explained_codes(values, self._legend[name]).items():
            is_code = values == code
            values[is_code] = meaning
            if np.isnan(meaning):
                taken_as = "missing"
                blanked.markers.append(f"{code:g}")
            else:
                taken_as = "zero, a trace"
            blanked.notes.append(
                f"{code:g} in {name} is a code, taken as {taken_as} ({is_code.sum():,} values)."
            )


def _blank_undeclared(values: Floats, name: str, declared_units: str, blanked: _Blanked) -> None:
    """Blank the markers that stand out among (time,) or (time, station) values."""
    series = values.reshape(len(values), -1).T  # This is a view, so `values` change with it.
    if declared_units:
        is_temperature = units.is_temperature(declared_units)
    else:
        is_temperature = bool(units.TEMPERATURE.search(name))
    is_marker = codes.undeclared_markers(series, may_be_negative=is_temperature)
    if is_marker.any():
        markers = [f"{marker:g}" for marker in np.unique(series[is_marker])]
        series[is_marker] = np.nan
        blanked.markers += markers
        blanked.notes.append(
            f"{listing(markers)} in {name} is taken as missing ({is_marker.sum():,} values)."
        )


def _is_padded(cells: pd.Series) -> bool:
    sample = cells.iloc[:: len(cells) // _SAMPLE_ROWS + 1]
    return any(spelling.is_padded(str(cell)) for cell in sample)
