"""How far ahead of its target each predictor is known."""

from collections.abc import Iterable, Mapping

import numpy as np

from climreg.design.spec import Clock, Part
from climreg.errors import OptionError, listing
from climreg.labelled.samples import Samples
from climreg.labelled.time.seasons import season_months, season_name

# The first and last month of a season, counted from 1 in January of the year that labels it.
Span = tuple[int, int]


def lead_times(
    y: Samples, predictors: Mapping[str, Samples], parts: Iterable[Part], clock: Clock | None
) -> tuple[str, list[str]]:
    """Describe the lead of each predictor, and warn of those that a forecaster would not have."""
    if clock is None:
        return "", []
    leads: dict[str, list[str]] = {}
    late: dict[str, list[str]] = {}
    for name, lag in dict.fromkeys((part.variable, part.lag) for part in parts):
        if name is None:
            continue
        if clock.unit == "year":
            lead, fault = _between_seasons(_span(predictors[name]), _span(y), lag)
        else:
            lead = f"{clock.duration(abs(lag))} {'before' if lag > 0 else 'after'} y"
            lead = lead if lag else "at the same time as y"
            fault = "" if lag > 0 else "follows" if lag else "overlaps"
        leads.setdefault(lead, []).append(name)
        if fault:
            late.setdefault(fault, []).append(name)
    warnings = [
        f"The period of {listing(dict.fromkeys(names))} {fault} the target's, so it is not known "
        "when a forecast is due. The scores measure a relation, not skill in forecasting."
        for fault, names in late.items()
    ]
    return "; ".join(f"{listing(names)}: {lead}" for lead, names in leads.items()), warnings


def _between_seasons(own: Span | None, target: Span | None, lag: int) -> tuple[str, str]:
    if own is None or target is None:
        years = f"{abs(lag)} year{'s' * (abs(lag) > 1)} {'before' if lag > 0 else 'after'} y"
        unknown = f"the months of {'y' if target is None else 'this season'} are not known"
        return f"{years if lag else 'in the same year as y'}, and {unknown}", "follows" * (lag < 0)
    first, last = own[0] - 12 * lag, own[1] - 12 * lag
    name, months = _name(own) + f" of year {-lag:+d}" * bool(lag), target[0] - last - 1
    if months >= 0:
        return (
            f"{months} month{'s' * (months != 1)}, from the end of {name} to the start of "
            f"{_name(target)}",
            "",
        )
    fault = "follows" if first > target[1] else "overlaps"
    return f"{name}, which {fault} {_name(target)}", fault


def _name(span: Span) -> str:
    name = season_name([(month - 1) % 12 + 1 for month in range(span[0], span[1] + 1)])
    return "the whole year" if name == "annual" else name


def _span(data: Samples) -> Span | None:
    """Find the months from `seasons`, from a file's time bounds, or from a name like Jun-Sep."""
    months = np.ravel(data.array.attrs.get("season_months", [])).tolist()
    if not months and (bounds := data.array[data.dim].attrs.get("climreg_months")) is not None:
        return int(bounds[0]), int(bounds[1])
    if not months and len(data.name) > 2 and not data.name.isdecimal():
        try:
            months = season_months(data.name)
        except OptionError:
            return None
    return (int(months[-1]) - len(months) + 1, int(months[-1])) if months else None
