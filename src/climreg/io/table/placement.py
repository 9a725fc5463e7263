"""Where a table's rows go: along time, and across stations."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray, Integers
from climreg.errors import ClimregError, OptionError
from climreg.io.table import spelling, text
from climreg.io.table.dates import DateReader
from climreg.labelled.time import TimeAxis

_PLACES = re.compile(r"(lat(itude)?|lon(g|gitude)?|elev(ation)?|alt(itude)?|height)\b")


@dataclass(frozen=True)
class Placement:
    """Where each row goes: `slots` holds its position along each of `dims`."""

    dims: tuple[str, ...]
    shape: tuple[int, ...]
    coords: dict[Hashable, xr.Variable]
    slots: tuple[Integers | slice, ...]

    @classmethod
    def of(
        cls, frame: pd.DataFrame, reader: DateReader, times: pd.Index | None, by: int | None
    ) -> Self:
        """Sort the rows by time and, with the column `by`, spread them over stations."""
        if times is None:
            if by is not None:
                raise OptionError(
                    "by= needs a time column, and the table has none. Name it with time=."
                )
            return cls(("sample",), (len(frame),), {}, (slice(None),))
        are_years = times.dtype.kind == "i" and (
            times.name == "year" or TimeAxis.of(times).unit == "year"
        )
        dim = "year" if are_years or (times.name == "year" and times.dtype.kind == "f") else "time"
        if by is None:
            slots: Integers | slice = slice(None)
            if not (times.values[1:] > times.values[:-1]).all():
                _refuse_stations_unasked(frame, times)
                order = times.argsort(kind="stable")
                times, slots = times[order], np.argsort(order)
            return cls((dim,), (len(times),), {dim: xr.Variable(dim, times)}, (slots,))
        labels = frame.iloc[:, by]
        reader.refuse(labels.isna().to_numpy(), labels, "is empty. Give every row its station")
        rows, distinct = pd.factorize(times, sort=True)
        columns, stations = pd.factorize(words_of(labels))
        if len(distinct) * len(stations) > text.MAX_CELLS:
            raise ClimregError(
                f"its times by its stations make over {text.MAX_CELLS:,} cells, the limit. Split it"
            )
        repeated = pd.Index(rows * len(stations) + columns).duplicated()
        reader.refuse(repeated, labels, "has this row's time twice. Remove or average the repeats")
        name = str(labels.name)
        coords: dict[Hashable, xr.Variable] = {
            dim: xr.Variable(dim, distinct),
            name: xr.Variable(name, np.array(stations, str)),
        }
        return cls((dim, name), (len(distinct), len(stations)), coords, (rows, columns))

    def arrange(self, columns: Sequence[AnyArray]) -> AnyArray:
        """Lay columns out, taking turns along the first dimension."""
        if len(columns) == 1 and isinstance(self.slots[0], slice):
            return columns[0].copy()
        values = np.full((self.shape[0], len(columns), *self.shape[1:]), np.nan, columns[0].dtype)
        for turn, column in enumerate(columns):
            values[(self.slots[0], turn, *self.slots[1:])] = column
        return values.reshape(-1, *self.shape[1:])


def words_of(cells: pd.Series) -> AnyArray:
    """Give a column as tidy text, with NaN where it is empty."""
    codes, distinct = pd.factorize(cells)
    spelled = [f"{x:.15g}" if isinstance(x, float) else spelling.tidy(str(x)) for x in distinct]
    return np.array([*spelled, np.nan], object)[codes]


def _refuse_stations_unasked(frame: pd.DataFrame, times: pd.Index) -> None:
    if times.is_unique:
        return
    for name, cells in frame.items():
        is_label = cells.dtype.kind not in "iuf" or spelling.is_identifier(str(name))
        if (
            is_label
            and cells.nunique() <= len(frame) / 2
            and pd.MultiIndex.from_arrays([times, cells]).is_unique
        ):
            raise ClimregError(
                f"its times repeat, once for each value of the column {name!r}. Read it with "
                f"by={name!r} (--by) or, to pool the rows, with time=False (--time none)"
            )


def station_label(name: str, variable: xr.Variable) -> xr.Variable | None:
    """Give a column that only describes the stations, such as their latitude, as a coordinate."""
    if variable.dtype.kind == "f" and not _PLACES.match(spelling.folded(name)):
        return None
    by_station = pd.DataFrame(variable.to_numpy())
    if (by_station.nunique() > 1).any() or "climreg_problem" in variable.attrs:
        return None
    first = by_station.bfill().iloc[0]
    return xr.Variable(
        variable.dims[1],
        first.to_numpy() if variable.dtype.kind == "f" else np.array(first.fillna(""), str),
    )
