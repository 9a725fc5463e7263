"""Turning rates, such as mm/day, into the amounts that a season's sum adds up."""

from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Floats
from climreg.errors import ClimregError
from climreg.labelled import units
from climreg.labelled.samples import Samples
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.dates import DAY, days_in_month, days_in_year


class Scaling(NamedTuple):
    """What each row (row,) is multiplied by in its season's total, and the attributes it alters."""

    factors: Floats
    attrs: dict[str, str]


def scaling_to_amounts(samples: Samples, axis: TimeAxis, row_seconds: Floats) -> Scaling:
    """Give what turns each row into an amount: for a rate, the row's length in the rate's unit.

    `axis` and `row_seconds` (row,) are the times and the lengths of the rows that are summed.
    """
    rate = units.split_rate(samples.units)
    # ERA5's monthly means of accumulations are amounts a day, though their units do not say so.
    is_daily_mean = samples.array.attrs.get("GRIB_stepType") == "avgad"
    if is_daily_mean and axis.unit in ("month", "year") and not _is_per_second(rate):
        return Scaling(row_seconds / DAY, {"GRIB_stepType": "accum"})
    if rate is None:
        return Scaling(np.ones(len(axis)), attrs={})
    if not axis.step.regular:
        raise ClimregError(
            f"{samples.name} is a rate ({samples.units}) at irregular times, so the amount in a "
            "season is not known. Take its mean."
        )
    amount_units, unit_seconds = rate
    return Scaling(row_seconds / _calendar_seconds(unit_seconds, axis), {"units": amount_units})


def _is_per_second(rate: tuple[str, float] | None) -> bool:
    """Tell whether units that `units.split_rate` has split are so much a second."""
    if rate is None:
        return False
    _, unit_seconds = rate
    return unit_seconds == 1


def _calendar_seconds(unit_seconds: float, axis: TimeAxis) -> Floats | float:
    """Give the true length of a rate's unit of time: for a month or a year, at each row (row,).

    UDUNITS has a month of 30.44 days, where publishers mean the calendar's; and so for a year.
    """
    dates = axis.dates
    if 28 * DAY < unit_seconds < 31 * DAY:
        days = days_in_month(dates.year, dates.month, axis.calendar)
    elif 365 * DAY <= unit_seconds < 366 * DAY:
        days = days_in_year(dates.year, axis.calendar)
    else:
        return unit_seconds
    return DAY * days.astype(np.float64)
