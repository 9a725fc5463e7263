"""The time scale of a design: the origin and the unit in which its trend is measured."""

from climreg.design.spec import Clock
from climreg.labelled.time.axis import TimeAxis

YEARS_PER = {
    "day": 1 / 365.25,
    "month": 1 / 12,
    "year": 1.0,
    "decade": 10.0,
    "century": 100.0,
    "millennium": 1000.0,
}


def clock_of(axis: TimeAxis, per: str) -> Clock:
    """Centre time on the middle of the record, and scale it to give a trend `per` some period."""
    span, per = _trend_period(axis, per)
    return Clock(
        unit=axis.unit,
        stride=axis.stride,
        origin=float(axis.times.min() + axis.times.max()) / 2,
        span=span,
        per=per,
        offset=axis.step.offset,
        regular=axis.step.regular,
    )


def _trend_period(axis: TimeAxis, per: str) -> tuple[float, str]:
    """Give the length of the trend's period in the units of `axis.times`, and its name."""
    years = YEARS_PER[per]
    if axis.unit != "step":
        if per == "day":
            return 1 / axis.days_per_year, per
        return years, per
    counted = axis.number_units.lower().removesuffix("s")
    if counted in YEARS_PER:
        return years / YEARS_PER[counted], per
    # The axis counts something of unknown length, so the trend is per one of those.
    if counted == "step" and axis.stride != 1:
        return 1, "time_unit"
    return 1, axis.number_units
