"""The time axis of a gridded file, however it is stored."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr

from climreg.errors import ClimregError, OptionError
from climreg.io.options import ReadOptions
from climreg.io.unpack import Unpacked
from climreg.labelled import units
from climreg.labelled.grid.identity import as_text
from climreg.labelled.time import calendars
from climreg.labelled.time.dates import DAY
from climreg.labelled.time.rows import rows_of_array, sample_dimension

# Where WRF and MPAS keep their times, as text. A monthly mean's `xtime` is the end of its month.
_TEXT_TIMES = ("Times", "xtime_startMonthly", "xtime")
_FREQUENCIES = {"day": 1, "mon": 30, "yr": 365}
_LONG_ENOUGH_FOR_A_CYCLE = 400 * DAY


def decoded_times(raw: xr.Dataset, options: ReadOptions) -> dict[Hashable, xr.Variable]:
    """Give the variables of time, and their bounds, as dates."""
    found = {}
    for name in _time_names(raw):
        variable = raw.variables[name].to_base_variable().copy(deep=False)
        if options.time_units:
            variable.attrs["units"] = options.time_units
            found[name] = variable
        variable = calendars.with_time_units(variable)
        if not calendars.is_encoded_time(variable):
            continue
        attrs = variable.attrs | ({"calendar": options.calendar} if options.calendar else {})
        found[name] = _as_dates(variable, attrs, name)
        # Bounds take the units and calendar of their coordinate.
        if (bounds := attrs.get("bounds")) in raw.variables:
            found[bounds] = _as_dates(raw.variables[bounds], attrs, bounds)
    if options.time_units and not found:
        raise OptionError("time_units= is for a coordinate of time, and the file has none.")
    return found


def with_time_index(dataset: xr.Dataset, options: ReadOptions) -> xr.Dataset:
    """Make the rows' times the index of their dimension: dates, or years that run forward."""
    dataset = _with_text_times(dataset, options)
    dim = sample_dimension(dataset)
    if dim is None:
        return dataset
    rows = rows_of_array(
        xr.DataArray(np.empty(dataset.sizes[dim]), dataset[dim].coords, [dim]), dim
    )
    if rows.labels is None:
        return dataset
    if rows.labels.name == "year" != dim and "year" not in dataset.variables:  # they were ages
        years = xr.Variable(dim, rows.labels.to_numpy(), {"long_name": "year of the common era"})
        return dataset.assign_coords(year=years).swap_dims({dim: "year"})
    if not calendars.is_dated(rows.labels):
        _refuse_unknown_origin(dataset[dim], options)
        return dataset
    own = dataset[rows.labels.name if rows.labels.name in dataset.variables else dim]
    attrs = {key: value for key, value in own.attrs.items() if key != "units"}
    if days := _FREQUENCIES.get(str(dataset.attrs.get("frequency"))):
        attrs |= calendars.declared_step(rows.labels.to_numpy(), days)
    return dataset.assign_coords({dim: xr.Variable(dim, rows.labels, attrs, own.encoding)})


def _time_names(raw: xr.Dataset) -> list[Hashable]:
    """List the variables that tell when the data are. A station's first date is none."""
    dim = sample_dimension(raw)
    return [
        name
        for name, each in raw.variables.items()
        if each.dtype.kind in "iuf"
        and (
            name == dim
            or (each.dims == (name,) and calendars.is_encoded_time(each))
            or (str(name).lower() in ("time", "valid_time") and each.ndim < 3)
            or (each.attrs.get("standard_name") == "time" and each.ndim < 3)
        )
    ]


def _as_dates(variable: xr.Variable, attrs: dict[Hashable, Any], name: Hashable) -> xr.Variable:
    counts = Unpacked(variable.to_base_variable(), (), str(name)).read(())
    known = ~np.isnan(counts)
    if variable.dtype.kind != "f" and "scale_factor" not in variable.attrs:
        counts = variable.to_numpy()  # exact, where a double would round nanoseconds
    kept = {
        key: variable.attrs[key]
        for key in ("long_name", "standard_name", "axis", "bounds")
        if key in variable.attrs
    }
    # Only the padding of stations' own times may be missing.
    if known.all() or variable.dims == (name,):
        counts = counts if known.all() else np.where(known, counts, np.nan)
        return xr.Variable(variable.dims, calendars.decode_times(counts, attrs, name), kept)
    some = calendars.decode_times(counts[known], attrs, name)
    dates = np.full(counts.shape, None, some.dtype)
    dates[known] = some
    return xr.Variable(variable.dims, dates, kept)


def _with_text_times(dataset: xr.Dataset, options: ReadOptions) -> xr.Dataset:
    """Date a dimension that has no coordinate by a variable of text or of dates along it."""
    for name in ("time", *_TEXT_TIMES):
        times = dataset.variables.get(name)
        if times is None or times.ndim != 1 or times.dims[0] in dataset.indexes:
            continue
        if name == "time":
            return dataset.set_coords(name)
        if times.dtype.kind in "SUO":
            calendar = options.calendar or dataset.attrs.get("config_calendar_type", "standard")
            dates = calendars.dates_of_text(as_text(times.to_numpy()), calendar, name)
            return dataset.drop_vars(name).assign_coords({times.dims[0]: dates})
    return dataset


def _refuse_unknown_origin(time: xr.DataArray, options: ReadOptions) -> None:
    """Without dates, the annual cycle could not be fitted, and would bend every trend."""
    counted = str(time.attrs.get("units", ""))
    seconds = units.seconds_in(counted)
    if not seconds or options.time_units or time.size < 2 or time.dtype.kind not in "iuf":
        return
    elapsed = seconds * np.sort(time.to_numpy().astype(np.float64))
    is_yearly = np.median(np.diff(elapsed)) > 300 * DAY or seconds > 300 * DAY
    if not is_yearly and np.ptp(elapsed) > _LONG_ENOUGH_FOR_A_CYCLE:
        raise ClimregError(
            f"The time coordinate {time.name!r} counts {counted!r} from a date that the file does "
            f"not give. Name it with time_units= (--time-units): '{counted} since 1950-01-01', say."
        )
