"""A table's columns as variables: their numbers, units and codes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray, Floats
from climreg.errors import listing
from climreg.io.options import ReadOptions
from climreg.io.table import codes, numbers, spelling
from climreg.io.table.cells import Cells
from climreg.io.table.dates import DateReader
from climreg.io.table.placement import words_of
from climreg.labelled import units
from climreg.labelled.grid.identity import is_identifier


@dataclass
class Values:
    """The cells (row, column) of one or several columns, as numbers or else as words."""

    cells: AnyArray
    attrs: dict[str, Any]
    markers: list[str] = field(default_factory=list)
    n_flagged: int = 0
    n_traces: int = 0


@dataclass(frozen=True)
class ColumnReader:
    """Reads the columns of one table."""

    path: Path
    cells: Cells
    options: ReadOptions
    dates: DateReader

    def values(self, places: Sequence[int]) -> Values:
        """Read one column, or several that hold one quantity at different times."""
        columns = [self.cells.frame.iloc[:, place] for place in places]
        parsed = [self._numbers(cells, must_be=len(places) > 1) for cells in columns]
        attrs: dict[str, Any] = {"climreg_columns": [place + 1 for place in places]}
        for cells, each in zip(columns, parsed, strict=True):
            if each is not None and each.wrong:
                row, cause = each.wrong
                problem = f"{self.dates.where(row)}, column {cells.name!r}, {cause}."
                attrs.setdefault("climreg_problem", f"{self.path}: {problem}")
        read = [each for each in parsed if each is not None]
        if len(read) < len(places) or "climreg_problem" in attrs:
            return Values(np.column_stack([words_of(cells) for cells in columns]), attrs)
        named = spelling.split_units(str(columns[0].name))[1]
        if declared := self.cells.units[places[0]] or named or read[0].units:
            attrs["units"] = declared
        return Values(
            np.column_stack([each.values for each in read]),
            attrs,
            [marker for each in read for marker in each.markers],
            sum(each.n_flagged for each in read),
            sum(each.n_traces for each in read),
        )

    def variable(
        self, name: str, dims: tuple[str, ...], laid_out: AnyArray, values: Values
    ) -> xr.Variable:
        """Make a variable of `values` once they are `laid_out`, and blank its codes."""
        if laid_out.dtype.kind != "f":
            return xr.Variable(dims, laid_out, values.attrs, fastpath=True)
        markers, notes = self._blank_codes(laid_out, name, values.attrs.get("units", ""))
        if values.n_flagged:
            notes.append(
                f"flagged values of {name}, such as 1.5*, are used ({values.n_flagged:,})."
            )
        if values.n_traces:
            notes.append(f"traces of {name}, written T, are taken as zero ({values.n_traces:,}).")
        attrs = values.attrs | {"climreg_notes": notes}
        if markers := markers + values.markers:
            attrs["climreg_markers"] = ", ".join(dict.fromkeys(markers))
        return xr.Variable(dims, laid_out, attrs)

    @cached_property
    def _markers(self) -> list[float]:
        if self.options.missing is not None:
            return self.options.missing_numbers
        above, below = (
            [line.text for line in side] for side in (self.cells.above, self.cells.below)
        )
        return codes.declared_markers(above, below)

    @cached_property
    def _legend(self) -> dict[str, str]:
        return codes.legend_of(line.text for line in self.cells.above + self.cells.below)

    def _numbers(self, cells: pd.Series, *, must_be: bool) -> numbers.Parsed | None:
        if cells.dtype.kind in "iufb":
            return numbers.Parsed(cells.to_numpy(np.float64))
        if cells.dtype.kind == "M":
            return None
        if not must_be and (is_identifier(cells.name) or _is_padded(cells)):
            return None
        parsed = numbers.parse_numbers(
            cells, self.cells.decimal, self.options.missing_words, is_one_of_many=must_be
        )
        if parsed is None and must_be:
            return numbers.Parsed(np.empty(0), (0, "holds words, not numbers. Correct it"))
        return parsed

    def _blank_codes(self, values: Floats, name: str, declared: str) -> tuple[list[str], list[str]]:
        """Give the codes that were found, and notes on those that nothing declares."""
        seen: list[str] = []
        notes: list[str] = []
        for marker in self._markers:
            if (found := values == marker).any():
                values[found] = np.nan
                seen.append(f"{marker:g}")
        if self.options.missing is not None:
            return seen, notes
        explained = (
            codes.explained_codes(values, self._legend[name]) if name in self._legend else {}
        )
        for code, meaning in explained.items():
            found = values == code
            values[found] = meaning
            taken = "zero, a trace" if meaning == 0 else "missing"
            notes.append(
                f"{code:g} in {name} is a code, taken as {taken} ({found.sum():,} values)."
            )
            seen += [f"{code:g}"] if np.isnan(meaning) else []
        series = values.reshape(len(values), -1).T
        signed = (
            units.is_temperature(declared) if declared else bool(units.TEMPERATURE.search(name))
        )
        if (found := codes.undeclared_markers(series, may_be_negative=signed)).any():
            spelled = [f"{marker:g}" for marker in np.unique(series[found])]
            notes.append(
                f"{listing(spelled)} in {name} is taken as missing ({found.sum():,} values)."
            )
            series[found] = np.nan
            seen += spelled
        return seen, notes


def _is_padded(cells: pd.Series) -> bool:
    return any(spelling.is_padded(str(cell)) for cell in cells.iloc[:: len(cells) // 1000 + 1])
