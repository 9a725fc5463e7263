"""Where a table's rows go: along time, and across stations and elements."""

import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray, Integers
from climreg.errors import ClimregError
from climreg.io.table import spelling, text
from climreg.io.table.dates import DateReader
from climreg.labelled.grid.identity import is_identifier
from climreg.labelled.time.axis import TimeAxis

_PLACES = re.compile(r"(lat(itude)?|lon(g|gitude)?|elev(ation)?|alt(itude)?|height)\b")
_ELEMENT = re.compile(r"elem(ent)?|param(eter)?|variable|data ?type|(indicator|series)( name)?")
_NAME = re.compile(r"(\w+[ _.])?name|city|country|location|place|region|basin|glacier")


@dataclass(frozen=True)
class Placement:
    """Where each row goes: `slots` holds its position along each of `dims`."""

    dims: tuple[str, ...]
    shape: tuple[int, ...]
    coords: dict[Hashable, xr.Variable]
    slots: tuple[Integers, ...] | None

    @classmethod
    def without_time(cls, frame: pd.DataFrame) -> Self:
        """Leave the rows as they are. If they are of stations, their names pair them."""
        names = [spelling.folded(str(name)) for name in frame.columns]
        places = [k for k, name in enumerate(names) if is_identifier(name)]
        places += [k for k, name in enumerate(names) if _NAME.fullmatch(name)]
        first = frame.iloc[:, 0]
        if first.is_unique and all(spelling.is_text(str(cell)) for cell in first.iloc[:50]):
            places.append(0)
        coords: dict[Hashable, xr.Variable] = {}
        for labels in (frame.iloc[:, place] for place in places[:1]):
            if labels.notna().all() and labels.nunique() > 1:
                coords["sample"] = xr.Variable("sample", np.array(words_of(labels), str))
        return cls(("sample",), (len(frame),), coords, None)

    @classmethod
    def of(
        cls,
        times: pd.Index,
        stations: pd.Series | None,
        elements: AnyArray | None,
        reader: DateReader,
        dim: str = "time",
    ) -> Self:
        """Sort the rows by time, and spread them over any stations. Elements share their times."""
        if times.dtype.kind in "if" and (times.name == "year" or _are_whole_years(times)):
            dim = "year"
        if stations is None and elements is None:
            if (times.values[1:] > times.values[:-1]).all():
                return cls((dim,), (len(times),), {dim: xr.Variable(dim, times)}, None)
            order = times.argsort(kind="stable")
            coords: dict[Hashable, xr.Variable] = {dim: xr.Variable(dim, times[order])}
            return cls((dim,), (len(times),), coords, (np.argsort(order),))
        rows, distinct = pd.factorize(times, sort=True)
        coords, slots = {dim: xr.Variable(dim, distinct)}, [rows]
        if stations is not None:
            reader.refuse(
                stations.isna().to_numpy(), stations, "is empty. Give every row its station"
            )
            columns, names = pd.factorize(words_of(stations))
            coords[str(stations.name)] = xr.Variable(str(stations.name), np.array(names, str))
            slots.append(columns)
        shape = tuple(len(each) for each in coords.values())
        codes = np.zeros(1, np.int64) if elements is None else pd.factorize(elements)[0]
        if np.prod(shape) * (codes.max() + 1) > text.MAX_CELLS:
            raise ClimregError(
                f"its times by its stations make over {text.MAX_CELLS:,} cells, the limit. Split it"
            )
        places = np.ravel_multi_index(slots, shape) + codes * np.prod(shape)
        named = pd.Series(elements, name="element") if stations is None else stations
        problem = "has this row's time twice. Remove or average the repeats"
        hint = ", or name the column of the stations with by= (--by)" * (stations is None)
        reader.refuse(pd.Index(places).duplicated(), named, problem + hint)
        return cls(tuple(map(str, coords)), shape, coords, tuple(slots))

    def arrange(self, column: AnyArray, rows: Integers | slice = slice(None)) -> AnyArray:
        """Lay out the values of some `rows`."""
        if self.slots is None:
            return column.copy()
        values = np.full(self.shape, np.nan, column.dtype)
        values[tuple(each[rows] for each in self.slots)] = column[rows]
        return values


def words_of(cells: pd.Series) -> AnyArray:
    """Give a column as tidy text, with NaN where it is empty."""
    codes, distinct = pd.factorize(cells)
    spelled = [f"{x:.15g}" if isinstance(x, float) else spelling.tidy(str(x)) for x in distinct]
    return np.array([*spelled, np.nan], object)[codes]


def element_column(frame: pd.DataFrame) -> int | None:
    """Find the column that says which quantity each row holds."""
    for place, (name, cells) in enumerate(frame.items()):
        named = _ELEMENT.fullmatch(spelling.folded(str(name)).replace("_", " "))
        if named and cells.dtype.kind not in "iufM" and cells.notna().all():
            return place
    return None


def station_column(
    frame: pd.DataFrame, keys: list[AnyArray | pd.Index], *, timed: bool
) -> int | None:
    """Find a column of labels that tells apart the rows which share their other `keys`.

    Where those include a time, as `timed` says, each station has several rows.
    """
    if len(frame) < 2 or (keys and pd.MultiIndex.from_arrays(keys).is_unique):
        return None
    for place, (name, cells) in enumerate(frame.items()):
        is_label = cells.dtype.kind not in "iufM" or is_identifier(name)
        shared = not timed or cells.nunique() <= len(frame) / 2
        if is_label and shared and pd.MultiIndex.from_arrays([*keys, cells]).is_unique:
            return place
    return None


def station_label(name: str, values: AnyArray, stations: pd.Series) -> xr.Variable | None:
    """Give a column that only describes the stations, such as their latitude, as a coordinate."""
    is_number = values.dtype.kind == "f"
    if is_number and not _PLACES.match(spelling.folded(name)):
        return None
    by_station = pd.Series(values).groupby(pd.factorize(words_of(stations))[0])
    if (by_station.nunique() > 1).any():
        return None
    first = by_station.first()
    labels = first.to_numpy() if is_number else np.array(first.fillna(""), str)
    return xr.Variable(str(stations.name), labels)


def _are_whole_years(times: pd.Index) -> bool:
    return times.dtype.kind == "i" and TimeAxis.of(times).unit == "year"
