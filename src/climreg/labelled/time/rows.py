"""Finding the time axis of a pandas or xarray object."""

import datetime
import re
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import cftime
import numpy as np
import pandas as pd
import xarray as xr

from climreg.errors import ClimregError, OptionError, listing
from climreg.labelled.time import ages, calendars
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.dates import MONTHS, iso_dates, without_zone
from climreg.labelled.time.steps import Step

_TIME_NAMES = ("date", "time", "year", "yr", "years")
# The units that dates written as 19900131 come with.
_DIGITS = re.compile(r"|1|none|-|date|(%?y|day as).*", re.IGNORECASE)
# The layouts of such dates, each with the number that it makes of the start of the year 1000.
_DIGIT_LAYOUTS = {"%Y%m": 1000_01, "%Y%m%d": 1000_01_01, "%Y%m%d%H": 1000_01_01_00}


@dataclass(frozen=True, eq=False)
class Rows:
    """What is known of the rows of a variable. The variables of one table share it.

    Attributes
    ----------
    size
        The number of rows.
    labels
        Times where there are any, else `names`.
    names
        An index that is not time, such as a table's row numbers.
    timed
        Whether the rows lie along a time axis, by its type or its name.
    units
        Those of numeric labels.
    names_bounds
        Whether the coordinate refers to bounds, which a DataArray cannot carry.
    year_before
        The months of each row's season that lie in the year before its label.
    step
        The time step, where it is that of a fit.
    declared_step
        The one that the file's bounds or attributes give.
    """

    size: int
    labels: pd.Index | None = None
    names: pd.Index | None = None
    timed: bool = False
    units: str = ""
    names_bounds: bool = False
    year_before: tuple[int, ...] = ()
    step: Step | None = None
    declared_step: Step | None = None

    @cached_property
    def axis(self) -> TimeAxis | None:
        """The labels read as times, if they can be."""
        if self.labels is None:
            return None
        if not (calendars.is_dated(self.labels) or self.labels.dtype.kind in "iufm"):
            return None
        axis = TimeAxis.of(self.labels, self.units)
        if self.step is not None:
            return axis.with_step(self.step)
        if self.declared_step is not None and axis.is_dated:
            return axis.with_step(self.declared_step)
        return axis

    @property
    def look_like_years(self) -> bool:
        """Whether an index with no name runs 1961, 1962 and so on."""
        labels = self.labels
        if labels is None or labels.name is not None or labels.dtype.kind not in "iu":
            return False
        return (
            labels.is_unique
            and labels.is_monotonic_increasing
            and 1600 <= labels[0] <= labels[-1] <= 2300
        )

    @property
    def may_be_end_stamped(self) -> bool:
        """Whether the rows look like monthly means from January, each stamped a month late."""
        if not self.names_bounds or self.axis is None or self.axis.unit != "month":
            return False
        dates = self.axis.dates
        return bool(dates.month[0] == 2 and (dates.day == 1).all())

    @property
    def dim(self) -> str:
        """A name for the dimension of the rows."""
        if self.labels is not None and self.labels.name is not None:
            return str(self.labels.name)
        return "time" if self.timed else "sample"


def sample_dimension(data: xr.DataArray | xr.Dataset) -> Hashable | None:
    """Find the dimension of time, by the type of its coordinate or by its name.

    Of several, one with more than one row is preferred, then one of dates, then one named as time.
    """
    ranks = {}
    for dim in data.dims:
        named = _is_time_name(dim)
        coordinate = _time_coordinate(data, dim)
        if named or coordinate is not None:
            dated = coordinate is not None and coordinate.name == dim and _holds_dates(coordinate)
            ranks[dim] = (data.sizes[dim] > 1, dated, named)
    return max(ranks, key=lambda dim: ranks[dim], default=None)


def rows_of_array(array: xr.DataArray, dim: Hashable) -> Rows:
    """Read the coordinate along one dimension."""
    coordinate = _time_coordinate(array, dim)
    if coordinate is not None:
        variable = calendars.with_time_units(coordinate.variable)
    elif dim in array.coords:
        coordinate = array[dim]
        variable = coordinate.variable
    else:
        return Rows(array.sizes[dim], timed=_is_time_name(dim))
    if calendars.is_encoded_time(variable):
        dates = calendars.decode_times(variable.to_numpy(), variable.attrs, coordinate.name)
        return rows_of_index(pd.Index(dates, name=dim))
    if _holds_ages(coordinate):
        years = ages.years_of_ages(coordinate.to_numpy(), coordinate.name, _age_words(coordinate))
        return rows_of_index(pd.Index(years, name="year"))
    index = array.indexes.get(coordinate.name)
    if index is None:
        index = pd.Index(coordinate.to_numpy(), name=coordinate.name)
    season = [int(month) for month in np.ravel(array.attrs.get("season_months", []))]
    declared_unit = coordinate.attrs.get("climreg_step")
    return replace(
        rows_of_index(index, str(coordinate.attrs.get("units", ""))),
        year_before=tuple(month for month in season if month > season[-1]),
        names_bounds="bounds" in coordinate.attrs | coordinate.encoding,
        declared_step=Step(declared_unit) if declared_unit else None,
    )


def rows_of_index(index: pd.Index, units: str = "") -> Rows:
    """Read an index, turning whatever spells dates into dates."""
    if isinstance(index, pd.MultiIndex):
        rows, time_levels = rows_of_table(index.to_frame(index=False, allow_duplicates=True))
        flat = index.to_flat_index()
        if time_levels:
            return replace(rows, names=flat)
        return Rows(len(flat), labels=flat, names=flat)
    named = _is_time_name(index.name)
    first = index[0] if len(index) else None
    if isinstance(first, pd.Period):
        # A year that ends in March belongs to the calendar year of that March.
        how = "end" if first.freqstr.startswith("Y") else "start"
        index = pd.PeriodIndex(index).to_timestamp(how=how).floor("s")  # type: ignore[arg-type]
    elif isinstance(first, cftime.datetime):
        index = xr.CFTimeIndex(index, name=index.name)
    elif isinstance(first, datetime.date):
        index = _naive(index)
    elif isinstance(first, str):
        index = _parse_dates(index, required=named)
    elif index.dtype.kind in "iuf" and ages.is_age(index.name):
        years = ages.years_of_ages(index.to_numpy(np.float64), index.name)
        return rows_of_index(pd.Index(years, name="year"))
    elif not isinstance(index.dtype, np.dtype) and index.dtype.kind in "iuf":
        index = index.astype(np.float64)
    elif named and index.dtype.kind in "iuf" and _DIGITS.fullmatch(units):
        index = _parse_digits(index)
    if named or calendars.is_dated(index):
        return Rows(len(index), labels=index, timed=True, units=units)
    return Rows(len(index), labels=index, names=index, units=units)


def rows_of_table(table: pd.DataFrame, dim: Hashable | None = None) -> tuple[Rows, list[Hashable]]:
    """Find a table's time axis, and the columns that it comes from."""
    if dim is not None and dim not in table.columns and dim != table.index.name:
        raise OptionError(f"dim={dim!r} is not a column. The table has {listing(table.columns)}.")
    rows = rows_of_index(table.index)
    if (rows.timed and dim not in table.columns) or not table.columns.is_unique:
        return rows, []
    time_columns = [dim] if dim in table.columns else _time_columns(table)
    if not time_columns:
        return rows, []
    if len(time_columns) == 1:
        times = table[time_columns[0]]
    else:
        times = _dates_of_columns(table, time_columns)
    return replace(rows_of_index(pd.Index(times)), names=rows.names), time_columns


def _time_columns(table: pd.DataFrame) -> list[Hashable]:
    """Name the one column that tells the time, or those of the year, the month and any day."""
    by_name: dict[str, Hashable] = {str(name).strip().lower(): name for name in table.columns}
    dated = [name for name, dtype in table.dtypes.items() if dtype.kind == "M"]
    if "year" in by_name and "month" in by_name and not dated and "date" not in by_name:
        return [by_name[field] for field in ("year", "month", "day") if field in by_name]
    named = [by_name[name] for name in _TIME_NAMES if name in by_name]
    named += [
        name for name, dtype in table.dtypes.items() if dtype.kind in "iuf" and ages.is_age(name)
    ]
    # A column's type is surer than its name, and the two together are surest.
    named_and_dated = [name for name in named if name in dated]
    return (named_and_dated + dated + named)[:1]


def _dates_of_columns(table: pd.DataFrame, columns: list[Hashable]) -> pd.Series:
    """Make dates from the columns of the year, the month and, if there is a third, the day."""
    year, month, *day = columns
    fields = {
        "year": table[year],
        "month": _month_numbers(table[month]),
        "day": table[day[0]] if day else 1,
    }
    return pd.to_datetime(pd.DataFrame(fields), errors="coerce").rename("time")


def _is_time_name(name: Hashable) -> bool:
    return str(name).strip().lower() in _TIME_NAMES


def _holds_dates(coordinate: xr.DataArray) -> bool:
    if coordinate.dtype.kind == "M" or calendars.is_encoded_time(coordinate):
        return True
    is_object = coordinate.dtype.kind == "O" and coordinate.size > 0
    return is_object and isinstance(coordinate.to_numpy()[0], cftime.datetime | pd.Period)


def _time_coordinate(data: xr.DataArray | xr.Dataset, dim: Hashable) -> xr.DataArray | None:
    """Find the coordinate that gives the time along a dimension, if any does."""
    if dim in data.coords:
        index = data[dim]
        if _is_time_name(dim) or _holds_dates(index) or _holds_ages(index) or _declares_time(index):
            return index
    for name, variable in data.coords.variables.items():
        # A station's start date is no time axis, so another coordinate must be named as one.
        if variable.dims == (dim,) and (_is_time_name(name) or _holds_ages(data[name])):
            return data[name]
    return None


def _declares_time(coordinate: xr.DataArray) -> bool:
    attrs = coordinate.attrs
    return attrs.get("standard_name") == "time" or str(attrs.get("axis")).upper() == "T"


def _holds_ages(coordinate: xr.DataArray) -> bool:
    return coordinate.dtype.kind in "iuf" and ages.is_age(coordinate.name, _age_words(coordinate))


def _age_words(coordinate: xr.DataArray) -> str:
    """Give the units, and the long name where those leave the direction or the scale open."""
    units = str(coordinate.attrs.get("units", ""))
    if ages.is_age(coordinate.name, units) or calendars.is_encoded_time(coordinate):
        return units
    return f"{units} {coordinate.attrs.get('long_name', '')}"


def _month_numbers(months: pd.Series) -> pd.Series:
    if pd.api.types.is_numeric_dtype(months):
        return months
    words = months.astype(str).str.strip(" .").str.casefold()
    return words.map(MONTHS).fillna(pd.to_numeric(words, errors="coerce"))


def _naive(index: pd.Index) -> pd.DatetimeIndex:
    """Give dates without their time zone, which may differ from one to the next."""
    if isinstance(index, pd.DatetimeIndex):
        if index.tz is None:
            return index
        return without_zone(index.tz_localize(None), index.tz_convert(None))
    if getattr(index[0], "tzinfo", None) is None:
        return pd.DatetimeIndex(index)
    return iso_dates(pd.Series(index.astype(str))).rename(index.name)


def _parse_dates(index: pd.Index, *, required: bool) -> pd.Index:
    """Read text as years or dates. Other text is left alone, unless times are `required`."""
    text = index.astype(str)
    if required and text.str.fullmatch(r"\d{1,4}").all():
        return text.astype(np.int64)
    if required or text.str.match(r"\d{4}-\d\d").all():
        dates = iso_dates(pd.Series(text)).rename(index.name)
        if not dates.hasnans:
            return dates
        if required:
            raise ClimregError(
                f"{index.name} holds {text[dates.isna()][0]!r}, which is not a date written as "
                "2001-03-31. Convert it with pandas.to_datetime, or let climreg.read read the file."
            )
    return index


def _parse_digits(index: pd.Index) -> pd.Index:
    """Read numbers such as 199001 or 19900131 as dates, if all are dates from 1000 to 2999."""
    if not len(index) or index.hasnans:
        return index
    for layout, year_1000 in _DIGIT_LAYOUTS.items():
        if year_1000 <= index.min() and index.max() < 3 * year_1000:
            digits = index.astype(np.int64).astype(str)
            dates = pd.to_datetime(digits, format=layout, errors="coerce")
            return index if dates.hasnans else dates
    return index
