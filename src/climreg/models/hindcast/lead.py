"""How far ahead of its target each predictor is known."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Integers
from climreg.design.spec import Clock, Part
from climreg.errors import OptionError, listing
from climreg.labelled.samples import Samples
from climreg.labelled.time.dates import MONTH_NAMES, fields_of
from climreg.labelled.time.seasons import season_months, season_name
from climreg.results.problem import Problem
from climreg.show import text


class Leads(NamedTuple):
    """The lead of each predictor in words, and a `warning` of those that come too late."""

    description: str = ""
    warning: str = ""


class _Lead(NamedTuple):
    """One lead in words. A predictor that is known too late "overlaps" or "follows" its target."""

    words: str
    fault: str | None = None


class _Season(NamedTuple):
    """The first and last month, counted from 1 in January of the year that labels the season."""

    first: int
    last: int

    def __str__(self) -> str:
        name = season_name([(month - 1) % 12 + 1 for month in range(self.first, self.last + 1)])
        return "the whole year" if name == "annual" else name


def lead_times(problem: Problem, parts: Iterable[Part], clock: Clock | None) -> Leads:
    """Describe the lead of each predictor, and warn of those that a forecaster would not have."""
    if clock is None:
        return Leads()
    by_lead: dict[str, list[str]] = {}
    by_fault: dict[str, list[str]] = {}
    for name, lag in dict.fromkeys((part.variable, part.lag) for part in parts):
        if name is None:
            continue
        if problem.predictors[name].issue_times is not None:
            lead = _from_issue(problem.predictors[name], problem.y, clock, lag)
        elif clock.unit == "year":
            lead = _between_years(_season(problem.predictors[name]), _season(problem.y), lag)
        else:
            lead = _between_steps(clock, lag)
        by_lead.setdefault(lead.words, []).append(name)
        if lead.fault:
            by_fault.setdefault(lead.fault, []).append(name)
    descriptions = [f"{listing(names)}: {words}" for words, names in by_lead.items()]
    warnings = [
        f"The period of {listing(dict.fromkeys(names))} {fault} the target's, so it is not known "
        "when a forecast is due. The scores measure a relation, not skill in forecasting."
        for fault, names in by_fault.items()
    ]
    return Leads("; ".join(descriptions), " ".join(warnings))


def _from_issue(forecast: Samples, y: Samples, clock: Clock, lag: int) -> _Lead:
    """Give the lead of a model's forecast, which is known when it is issued."""
    times = forecast.issue_times
    axis = forecast.rows.axis
    assert times is not None
    assert axis is not None
    issued = fields_of(times)
    if clock.unit == "year":
        years = axis.dates.year if axis.is_dated else np.asarray(forecast.rows.labels, np.int64)
        months = 12 * (issued.year - years - lag) + issued.month
        target = _season(y) or _season(forecast) or _Season(1, 12)
        return _before_season(months, _season(forecast), target)
    if clock.unit == "month":
        ahead = 12 * (axis.dates.year - issued.year) + axis.dates.month - issued.month
        unit = "month"
    else:
        elapsed = np.asarray(forecast.rows.labels) - times.to_numpy()
        ahead = elapsed.astype("timedelta64[D]").astype(np.int64)
        unit = "day"
    words = f"a forecast issued {_span(ahead, unit)} before its target"
    if not lag:
        return _Lead(words)
    steps = _between_steps(clock, lag)
    return _Lead(f"{words}, which is {steps.words}", steps.fault)


def _before_season(issue_months: Integers, own: _Season | None, target: _Season) -> _Lead:
    """Give the lead of forecasts that are issued in months counted as those of `target` are."""
    names = listing(MONTH_NAMES[month] for month in np.unique((issue_months - 1) % 12))
    of_season = "" if own in (None, target) else f" of {own}"
    words = f"a forecast{of_season} issued in {names}"
    ahead = target.first - issue_months
    if ahead.min() >= 0:
        return _Lead(f"{words}, {_span(ahead, 'month')} before the start of {target}")
    fault = "follows" if issue_months.min() > target.last else "overlaps"
    return _Lead(f"{words}, after the start of {target}", fault)


def _span(counts: Integers, unit: str) -> str:
    """Write "1 month", or "1 to 3 months" where the rows differ."""
    most = text.counted(int(counts.max()), unit)
    return most if counts.min() == counts.max() else f"{counts.min()} to {most}"


def _between_steps(clock: Clock, lag: int) -> _Lead:
    if lag > 0:
        return _Lead(f"{clock.duration(lag)} before y")
    if lag < 0:
        return _Lead(f"{clock.duration(-lag)} after y", "follows")
    return _Lead("at the same time as y", "overlaps")


def _between_years(predictor: _Season | None, target: _Season | None, lag: int) -> _Lead:
    """Give the lead of a season that is taken `lag` years before the target's year."""
    if predictor is None or target is None:
        return _between_unknown_seasons("y" if target is None else "this season", lag)
    name = f"{predictor} of year {-lag:+d}" if lag else str(predictor)
    months_between = target.first - (predictor.last - 12 * lag) - 1
    if months_between >= 0:
        months = text.counted(months_between, "month")
        return _Lead(f"{months}, from the end of {name} to the start of {target}")
    fault = "follows" if predictor.first - 12 * lag > target.last else "overlaps"
    return _Lead(f"{name}, which {fault} {target}", fault)


def _between_unknown_seasons(unknown: str, lag: int) -> _Lead:
    caveat = f"and the months of {unknown} are not known"
    years = text.counted(abs(lag), "year")
    if lag > 0:
        return _Lead(f"{years} before y, {caveat}")
    if lag < 0:
        return _Lead(f"{years} after y, {caveat}", "follows")
    return _Lead(f"in the same year as y, {caveat}")


def _season(data: Samples) -> _Season | None:
    """Find the months from `seasons`, from a file's time bounds, or from a name like Jun-Sep."""
    months = np.ravel(data.array.attrs.get("season_months", [])).tolist()
    if not months:
        bounds = data.array[data.dim].attrs.get("climreg_months")
        if bounds is not None:
            return _Season(int(bounds[0]), int(bounds[1]))
        months = _months_named(data.name)
    if not months:
        return None
    last = int(months[-1])
    return _Season(last - len(months) + 1, last)


def _months_named(name: str) -> list[int]:
    # A short name or a number may spell some months by chance.
    if len(name) <= 2 or name.isdecimal():
        return []
    try:
        return list(season_months(name))
    except OptionError:
        return []
