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
from climreg.labelled.time.forecasts import ISSUED
from climreg.labelled.time.rows import rows_of_array, sample_dimension

# Where WRF and MPAS keep their times, as text. A monthly mean's `xtime` is the end of its month.
_TEXT_TIMES = ("Times", "xtime_startMonthly", "xtime")
# The days in a step, by CMIP's global attribute `frequency`.
_DAYS_BY_FREQUENCY = {"day": 1, "mon": 30, "yr": 365}
# The attributes of a time variable that stay true once it holds dates.
_KEPT_ATTRIBUTES = ("long_name", "standard_name", "axis", "bounds")
_SHORTEST_YEARLY_STEP = 300 * DAY
_LONG_ENOUGH_FOR_A_CYCLE = 400 * DAY


def decoded_times(raw: xr.Dataset, options: ReadOptions) -> dict[Hashable, xr.Variable]:
    """Give the variables of time, and their bounds, as dates.

    Where the user's `time_units` count no dates, as with ages, the variable only takes those units.
    """
    decoded = {}
    for name in _time_names(raw):
        variable = raw.variables[name].to_base_variable().copy(deep=False)
        if options.time_units:
            variable.attrs["units"] = options.time_units
            decoded[name] = variable
        variable = calendars.with_time_units(variable)
        if not calendars.is_encoded_time(variable):
            continue
        attrs = dict(variable.attrs)
        if options.calendar:
            attrs["calendar"] = options.calendar
        decoded[name] = _as_dates(variable, attrs, name)
        if ISSUED in raw.variables and "climreg_step" in attrs:
            # The spacing of a forecast's rows is that of its starts, and does not tell its step.
            decoded[name].attrs["climreg_step"] = attrs["climreg_step"]
        # Bounds take the units and calendar of their coordinate.
        bounds_name = attrs.get("bounds")
        if bounds_name in raw.variables:
            decoded[bounds_name] = _as_dates(raw.variables[bounds_name], attrs, bounds_name)
    if options.time_units and not decoded:
        raise OptionError("time_units= is for a coordinate of time, and the file has none.")
    return decoded


def with_time_index(dataset: xr.Dataset, options: ReadOptions) -> xr.Dataset:
    """Make the rows' times the index of their dimension: dates, or years that run forward."""
    dataset = _with_text_times(dataset, options)
    dim = sample_dimension(dataset)
    if dim is None:
        return dataset
    empty_series = xr.DataArray(np.empty(dataset.sizes[dim]), dataset[dim].coords, [dim])
    labels = rows_of_array(empty_series, dim).labels
    if labels is None:
        return dataset
    were_ages = labels.name == "year" and dim != "year" and "year" not in dataset.variables
    if were_ages:
        years = xr.Variable(dim, labels.to_numpy(), {"long_name": "year of the common era"})
        return dataset.assign_coords(year=years).swap_dims({dim: "year"})
    if not calendars.is_dated(labels):
        _refuse_unknown_origin(dataset[dim], options)
        return dataset

    stored_time = dataset[labels.name if labels.name in dataset.variables else dim]
    attrs = {key: value for key, value in stored_time.attrs.items() if key != "units"}
    step_days = _DAYS_BY_FREQUENCY.get(str(dataset.attrs.get("frequency")))
    if step_days:
        attrs |= calendars.declared_step(labels.to_numpy(), step_days)
    return dataset.assign_coords({dim: xr.Variable(dim, labels, attrs, stored_time.encoding)})


def _time_names(raw: xr.Dataset) -> list[Hashable]:
    """List the variables that tell when the data are. A station's first date is not one of them."""
    dim = sample_dimension(raw)
    names = []
    for name, variable in raw.variables.items():
        if variable.dtype.kind not in "iuf":
            continue
        is_axis = name == dim or (variable.dims == (name,) and calendars.is_encoded_time(variable))
        is_named_time = (
            str(name).lower() in ("time", "valid_time")
            or variable.attrs.get("standard_name") == "time"
        )
        if is_axis or name == ISSUED or (is_named_time and variable.ndim < 3):
            names.append(name)
    return names


def _as_dates(variable: xr.Variable, attrs: dict[Hashable, Any], name: Hashable) -> xr.Variable:
    """Decode counts of time by the units and calendar in `attrs`."""
    counts = Unpacked(variable.to_base_variable(), (), str(name)).read(())
    present = ~np.isnan(counts)
    if variable.dtype.kind != "f" and "scale_factor" not in variable.attrs:
        counts = variable.to_numpy()  # Integers are exact, where a double would round nanoseconds.

    if present.all():
        dates = calendars.decode_times(counts, attrs, name)
    elif variable.dims == (name,):
        # An axis may have no gaps, and the decoder refuses them.
        dates = calendars.decode_times(np.where(present, counts, np.nan), attrs, name)
    else:
        # Only the padding of stations' own times may be missing.
        present_dates = calendars.decode_times(counts[present], attrs, name)
        dates = np.full(counts.shape, None, present_dates.dtype)
        dates[present] = present_dates
    kept_attrs = {key: variable.attrs[key] for key in _KEPT_ATTRIBUTES if key in variable.attrs}
    return xr.Variable(variable.dims, dates, kept_attrs)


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
    """Raise for a long axis of days or months that count from no known date.

    Without dates, the annual cycle could not be fitted, and would bend every trend.
    """
    unit = str(time.attrs.get("units", ""))
    unit_seconds = units.seconds_in(unit)
    if not unit_seconds or options.time_units or time.size < 2 or time.dtype.kind not in "iuf":
        return
    elapsed = unit_seconds * np.sort(time.to_numpy().astype(np.float64))
    step = np.median(np.diff(elapsed))
    is_yearly = step > _SHORTEST_YEARLY_STEP or unit_seconds > _SHORTEST_YEARLY_STEP
    if not is_yearly and np.ptp(elapsed) > _LONG_ENOUGH_FOR_A_CYCLE:
        raise ClimregError(
            f"The time coordinate {time.name!r} counts {unit!r} from a date that the file does "
            f"not give. Name it with time_units= (--time-units): '{unit} since 1950-01-01', say."
        )
