"""Where a table's rows go: along time, and across stations."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray, Integers
from climreg.errors import ClimregError
from climreg.io.limits import MAX_CELLS
from climreg.io.spelling import words_of
from climreg.io.table.labels import Labels, sample_names
from climreg.io.table.time.dates import DateReader
from climreg.labelled.time.axis import TimeAxis


@dataclass(frozen=True)
class Placement:
    """Where each row goes in an array of `dims` and `shape`.

    `positions` holds a (row,) array for each dimension. It is None if the rows stay as they are.
    """

    dims: tuple[str, ...]
    shape: tuple[int, ...]
    coords: dict[Hashable, xr.Variable]
    positions: tuple[Integers, ...] | None

    @classmethod
    def without_time(cls, frame: pd.DataFrame) -> Self:
        """Leave the rows as they are. If they are of stations, their names pair them."""
        coords: dict[Hashable, xr.Variable] = {}
        names = sample_names(frame)
        if names is not None:
            coords["sample"] = xr.Variable("sample", names)
        return cls(("sample",), (len(frame),), coords, positions=None)

    @classmethod
    def of(cls, times: pd.Index, labels: Labels, reader: DateReader, dim: str = "time") -> Self:
        """Sort the rows by time, and spread them over any stations. Elements share their times.

        `dim` names the dimension of time, unless the times are bare years.
        """
        if times.dtype.kind in "if" and (times.name == "year" or _are_whole_years(times)):
            dim = "year"
        stations = labels.stations
        if stations is None and labels.elements is None:
            return cls._of_one_series(times, dim)

        time_positions, distinct_times = pd.factorize(times, sort=True)
        coords: dict[Hashable, xr.Variable] = {dim: xr.Variable(dim, distinct_times)}
        positions = [time_positions]
        if stations is not None:
            is_empty = stations.isna().to_numpy()
            reader.refuse(is_empty, stations, "is empty. Give every row its station")
            station_positions, names = pd.factorize(words_of(stations))
            station_dim = str(stations.name)
            coords[station_dim] = xr.Variable(station_dim, np.array(names, str))
            positions.append(station_positions)
        shape = tuple(len(coord) for coord in coords.values())
        _check_cells(positions, shape, labels, reader)
        return cls(tuple(map(str, coords)), shape, coords, tuple(positions))

    @classmethod
    def _of_one_series(cls, times: pd.Index, dim: str) -> Self:
        """Sort the rows, and keep any that share a time."""
        shape = (len(times),)
        if (times.values[1:] > times.values[:-1]).all():
            return cls((dim,), shape, {dim: xr.Variable(dim, times)}, positions=None)
        order = times.argsort(kind="stable")
        ranks = np.argsort(order)
        return cls((dim,), shape, {dim: xr.Variable(dim, times[order])}, positions=(ranks,))

    def arrange(self, column: AnyArray, rows: Integers | slice = slice(None)) -> AnyArray:
        """Lay out some `rows` of a (row,) column in a new array, with NaN where none goes."""
        if self.positions is None:
            return column.copy()
        values = np.full(self.shape, np.nan, column.dtype)
        values[tuple(along_dim[rows] for along_dim in self.positions)] = column[rows]
        return values


def _check_cells(
    positions: list[Integers], shape: tuple[int, ...], labels: Labels, reader: DateReader
) -> None:
    """Raise if the elements' arrays would be too large, or if two rows go to one cell."""
    if labels.elements is None:
        element_codes = np.zeros(1, np.int64)
    else:
        element_codes, _ = pd.factorize(labels.elements)
    cells_per_element = np.prod(shape)
    if cells_per_element * (element_codes.max() + 1) > MAX_CELLS:
        raise ClimregError(
            f"its times by its stations make over {MAX_CELLS:,} cells, the limit. Split it"
        )
    cell_numbers = np.ravel_multi_index(positions, shape) + element_codes * cells_per_element
    problem = "has this row's time twice. Remove or average the repeats"
    if labels.stations is None:
        named_column = pd.Series(labels.elements, name="element")
        problem += ", or name the column of the stations with by= (--by)"
    else:
        named_column = labels.stations
    reader.refuse(pd.Index(cell_numbers).duplicated(), named_column, problem)


def _are_whole_years(times: pd.Index) -> bool:
    return times.dtype.kind == "i" and TimeAxis.of(times).unit == "year"
