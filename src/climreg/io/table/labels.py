"""The columns that say whose a row is: its station, and its element, which is its quantity."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray
from climreg.errors import ClimregError, OptionError
from climreg.io import spelling
from climreg.io.table.time.across import Across
from climreg.labelled.grid.identity import is_identifier

_POSITION = re.compile(r"(lat(itude)?|lon(g|gitude)?|elev(ation)?|alt(itude)?|height)\b")
_ELEMENT = re.compile(r"elem(ent)?|param(eter)?|variable|data ?type|(indicator|series)( name)?")
_PLACE_NAME = re.compile(r"(\w+[ _.])?name|city|country|location|place|region|basin|glacier")
_SAMPLE_ROWS = 50


class Labels(NamedTuple):
    """Each row's station and element, where the table has several, and their columns' places."""

    stations: pd.Series | None = None
    elements: AnyArray | None = None
    places: tuple[int, ...] = ()

    def at_rows(self, rows: AnyArray) -> "Labels":
        """Give the labels of rows that are picked from the table's."""
        stations = None if self.stations is None else self.stations.iloc[rows]
        elements = None if self.elements is None else self.elements[rows]
        return Labels(stations, elements, self.places)


def find_labels(
    frame: pd.DataFrame,
    times: pd.Index | None,
    across: Across | None,
    *,
    by: int | None,
    where: Callable[[int], str],
) -> Labels:
    """Find what tells apart the rows that share a time.

    `by` is the place of the user's column of stations, and `where(row)` names a row in the file.
    """
    if across is not None:
        row_keys: list[Any] = [frame.iloc[:, place] for place in across.down.values()]
    elif times is None and by is not None:
        raise OptionError("by= needs a time column, and the table has none. Name it with time=.")
    elif times is None or (by is None and times.is_unique):
        return Labels()
    else:
        row_keys = [times]
    has_times_down = bool(row_keys)

    element_place = _element_column(frame, may_be_constant=across is not None)
    elements = None
    if element_place is not None:
        elements = spelling.words_of(frame.iloc[:, element_place])
        row_keys.append(elements)

    station_place = by
    if by is None or by == element_place:
        station_place = _station_column(frame, row_keys, has_times_down=has_times_down)
        # A long table's rows could also be meant to be pooled.
        if station_place is not None and across is None:
            name = frame.columns[station_place]
            raise ClimregError(
                f"its times repeat, once for each value of the column {name!r}. Read it with "
                f"by={name!r} (--by) or, to pool the rows, with time=False (--time none)"
            )

    stations = None
    if station_place is not None:
        stations = frame.iloc[:, station_place]
    elif elements is None and times is not None:
        _refuse_second_table(times, frame.index, where)
    elif elements is None and not has_times_down and len(frame) > 1:
        # Each row is a whole series, and has nothing but its line to be known by.
        stations = pd.Series(frame.index.astype(str), name="line")
    places = tuple(place for place in (station_place, element_place) if place is not None)
    return Labels(stations, elements, places)


def sample_names(frame: pd.DataFrame) -> AnyArray | None:
    """Give the names of rows that have no times, if they are of stations or other places."""
    names = [spelling.folded(str(name)) for name in frame.columns]
    candidates = [place for place, name in enumerate(names) if is_identifier(name)]
    candidates += [place for place, name in enumerate(names) if _PLACE_NAME.fullmatch(name)]
    first = frame.iloc[:, 0]
    if first.is_unique and all(spelling.is_text(str(cell)) for cell in first.iloc[:_SAMPLE_ROWS]):
        candidates.append(0)
    if not candidates:
        return None
    cells = frame.iloc[:, candidates[0]]
    if cells.isna().any() or cells.nunique() < 2:
        return None
    return np.array(spelling.words_of(cells), str)


def station_coordinate(name: str, values: AnyArray, stations: pd.Series) -> xr.Variable | None:
    """Give a column that only describes the stations, such as their latitude, as a coordinate."""
    are_numbers = values.dtype.kind == "f"
    if are_numbers and not _POSITION.match(spelling.folded(name)):
        return None
    station_codes, _ = pd.factorize(spelling.words_of(stations))
    by_station = pd.Series(values).groupby(station_codes)
    if (by_station.nunique() > 1).any():
        return None
    per_station = by_station.first()
    if are_numbers:
        return xr.Variable(str(stations.name), per_station.to_numpy())
    return xr.Variable(str(stations.name), np.array(per_station.fillna(""), str))


def _element_column(frame: pd.DataFrame, *, may_be_constant: bool) -> int | None:
    """Find the column that says which quantity each row holds."""
    for place, (name, cells) in enumerate(frame.items()):
        is_named_so = _ELEMENT.fullmatch(spelling.folded(str(name)).replace("_", " "))
        if is_named_so and cells.dtype.kind not in "iufM" and cells.notna().all():
            return place if may_be_constant or cells.nunique() > 1 else None
    return None


def _station_column(
    frame: pd.DataFrame, row_keys: list[Any], *, has_times_down: bool
) -> int | None:
    """Find a column of labels that tells apart the rows which share their other keys.

    Where those include a time, each station has several rows.
    """
    if len(frame) < 2 or (row_keys and pd.MultiIndex.from_arrays(row_keys).is_unique):
        return None
    for place, (name, cells) in enumerate(frame.items()):
        if cells.dtype.kind in "iufM" and not is_identifier(name):
            continue
        if has_times_down and cells.nunique() > len(frame) / 2:
            continue
        if pd.MultiIndex.from_arrays([*row_keys, cells]).is_unique:
            return place
    return None


def _refuse_second_table(times: pd.Index, lines: pd.Index, where: Callable[[int], str]) -> None:
    """Raise if the times start again after a break in the rows, as under a new heading."""
    row = int(np.argmax(times.duplicated()))
    if row > 1 and times[row] == times[0] and lines[row] > lines[row - 1] + 1:
        raise ClimregError(
            f"it holds a second table of the same times from {where(row)}. Choose one "
            f"with lines= (--lines 1:{lines[row - 1]} for the first)"
        )
