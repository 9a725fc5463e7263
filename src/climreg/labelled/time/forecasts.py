"""Forecast data: which coordinates hold the start, the lead and the member."""

from collections.abc import Hashable
from typing import Literal, NamedTuple

import numpy as np
import xarray as xr

from climreg.core.arrays import Floats, Integers
from climreg.errors import ClimregError
from climreg.labelled import units
from climreg.labelled.time.dates import DAY

Role = Literal["start", "lead", "member"]

# The coordinate that gives each row's time of issue, once the rows are dated by their target.
ISSUED = "issued"
ISSUED_ATTRS = {"standard_name": "forecast_reference_time", "long_name": "time of issue"}

_STANDARD_NAMES = {
    "start": "forecast_reference_time",
    "lead": "forecast_period",
    "member": "realization",
}
# Copernicus counts these months from 1, which is the month of the start.
_MONTHS_FROM_ONE = ("forecastMonth", "leadtime_month")
_NAMES = {
    "start": ("S", "init", "init_time", "reftime", "start_date"),
    "lead": ("L", "lead", "lead_time", "leadtime", *_MONTHS_FROM_ONE),
    "member": ("M", "member", "number", "ensemble", "member_id", "ensemble_member"),
}
_MONTHS_IN = {"month": 1, "mon": 1, "season": 3, "year": 12, "yr": 12}
_SECONDS_IN = {"pentad": 5 * DAY, "week": 7 * DAY}


class Leads(NamedTuple):
    """Where each lead's period lies.

    Attributes
    ----------
    labels, units
        The leads as the data give them. Those that are durations are in days.
    offsets, width
        The time from the start to the beginning of each period, and the length of one.
    in_months
        Whether those two are in months, rather than seconds.
    """

    labels: Floats
    units: str
    offsets: Integers
    width: int
    in_months: bool


def coordinate_of(data: xr.DataArray, role: Role) -> Hashable | None:
    """Name the dimension, or else the scalar coordinate, that has a role."""
    scalars = [name for name, variable in data.coords.variables.items() if not variable.ndim]
    names = [_STANDARD_NAMES[role], *_NAMES[role]]
    for name in [*data.dims, *scalars]:
        attrs = data.coords.variables[name].attrs if name in data.coords else {}
        if name != ISSUED and (name in names or attrs.get("standard_name") == names[0]):
            return name
    # A running trend has a `start` too, but no lead.
    if role == "start" and "start" in [*data.dims, *scalars] and coordinate_of(data, "lead"):
        return "start"
    return None


def is_by_start(data: xr.DataArray) -> bool:
    """Tell whether data are dated by when their forecasts began, and not by what they are for."""
    start = coordinate_of(data, "start")
    lead = coordinate_of(data, "lead")
    if start is None or ISSUED in data.coords:
        return False
    if lead in data.dims:
        has_targets = "time" in data.coords and data["time"].ndim > 0
        return start in data.dims or not has_targets
    if start not in data.dims:
        return False
    if lead is None:
        # GRIB calls the time of an analysis a reference time too.
        return start != "time" and data[start].dtype.kind in "MO"
    return start != "time" or not _is_under_a_day(data[lead])


def refuse_starts(data: xr.DataArray, name: str) -> None:
    """Raise for forecast data that have not been dated by their target."""
    if is_by_start(data):
        raise ClimregError(
            f"{name} holds forecasts by their start ({coordinate_of(data, 'start')}), which is "
            "not the time that they are for. Date them by their target with climreg.valid, as in "
            "valid(data, lead=1.5) or valid(data, season='DJF', start='Nov'); on the command "
            "line, use --lead, or --season and --start."
        )


def leads_of(lead: xr.DataArray) -> Leads:
    """Read a coordinate of leads.

    A whole number counts from 0, the day or month of the start. The IRI Data Library labels a
    period by its middle, so 0.5 is that same one, and its `pointwidth` is the period's length.
    """
    if lead.dtype.kind == "m":
        seconds = lead.to_numpy() / np.timedelta64(1, "s")
        return _in_seconds(seconds / DAY, "days", DAY, width=None)
    labels = lead.to_numpy().astype(np.float64)
    if lead.name in _MONTHS_FROM_ONE:
        return Leads(labels, "months", labels.astype(np.int64) - 1, 1, in_months=True)
    spelled = str(lead.attrs.get("units", "")).strip().lower()
    unit = spelled.removesuffix("s")
    width = float(lead.attrs.get("pointwidth", 0)) or None
    if unit in _MONTHS_IN:
        firsts = np.floor(labels) if width is None else np.ceil(labels - width / 2)
        months = _MONTHS_IN[unit]
        n_months = max(1, round(months * (width or 1)))
        return Leads(labels, spelled, months * firsts.astype(np.int64), n_months, in_months=True)
    unit_seconds = _SECONDS_IN.get(unit) or units.seconds_in(spelled)
    if not unit_seconds:
        raise ClimregError(
            f"The lead {lead.name!r} has the units {spelled!r}, so its targets are not known. Set "
            f"data[{lead.name!r}].attrs['units'] to days, weeks, months, seasons or years."
        )
    return _in_seconds(labels, spelled, unit_seconds, width)


def _in_seconds(labels: Floats, spelled: str, unit_seconds: float, width: float | None) -> Leads:
    if width is not None:
        firsts = np.ceil(labels - width / 2)
    elif unit_seconds >= DAY and (labels % 1 == 0.5).all():
        firsts = np.floor(labels)
    else:
        firsts = labels
    offsets = np.rint(firsts * unit_seconds).astype(np.int64)
    if width is not None:
        seconds = width * unit_seconds
    elif unit_seconds > DAY:
        seconds = unit_seconds
    else:
        seconds = np.diff(np.unique(offsets)).min(initial=DAY)
    return Leads(labels, spelled, offsets, round(seconds), in_months=False)


def _is_under_a_day(lead: xr.DataArray) -> bool:
    """Tell the short lead of a reanalysis, whose start is as good as its target."""
    try:
        leads = leads_of(lead.expand_dims("climreg_lead"))
    except ClimregError:
        return not lead.item()
    return bool(leads.offsets[0] < (1 if leads.in_months else DAY))
