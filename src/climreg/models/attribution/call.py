"""Attributing an event."""

from dataclasses import replace
from typing import Any

import numpy as np

from climreg.core.scored import profile
from climreg.errors import OptionError
from climreg.models.attribution.result import Attribution, AttributionSettings
from climreg.models.extremes import queries
from climreg.models.extremes.climates import one_climate
from climreg.models.extremes.queries import Query
from climreg.models.extremes.result import GEVFit
from climreg.models.scored.result import ScoredSettings
from climreg.results.statistics import Statistic

_NOW, _THEN = range(2)
_QUERIES = {
    "probability_ratio": Query(profile.LOG_RATIO, _NOW, _THEN),
    "intensity_change": Query(profile.CHANGE, _NOW, _THEN),
    "return_period_now": Query(profile.LOG_PERIOD, _NOW, _NOW, has_bounds=False),
    "return_period_then": Query(profile.LOG_PERIOD, _THEN, _THEN, has_bounds=False),
}


def attribute(fit: GEVFit, value: Any, now: Any, then: Any, level: float) -> Attribution:
    """Do what `GEVFit.attribute` describes."""
    cells = fit.cells
    climates = [one_climate(cells, now, usual_row=-1), one_climate(cells, then, usual_row=0)]
    is_local = climates[_NOW].fields or climates[_THEN].fields
    if not is_local and np.array_equal(climates[_NOW].columns, climates[_THEN].columns):
        raise OptionError(
            "To the model, now and then are the same climate. Fit a trend or a predictor, and give "
            "two values of it."
        )
    event = queries.event_source(cells, value)
    answers = queries.ask(cells, fit.law.gev, climates, list(_QUERIES.values()), event, level)
    values = {"event": answers["event"]}
    for place, name in enumerate(_QUERIES):
        for part, suffix in enumerate(("", "_lower", "_upper")):
            values[name + suffix] = answers["found"][place, part]
    found = cells.label(values, _statistics(fit.settings.predictand_units, level), {})

    settings = AttributionSettings.extending(
        ScoredSettings.from_attrs(fit.dataset.attrs),
        level=level,
        now=climates[_NOW].name,
        then=climates[_THEN].name,
        is_record=isinstance(value, str),
    )
    dataset = fit.dataset.assign(found.data_vars).assign_attrs(settings.to_attrs())
    of_climates = (("climreg_climate_column", *fit.state.grid.dims), answers["climates"])
    state = replace(fit.state, cells=fit.state.cells.assign(climates=of_climates))
    return Attribution(dataset, state, fit.origin.then("attribute")).finished()


def _statistics(units: str, level: float) -> dict[str, Statistic]:
    statistics = {"event": Statistic("value of the event", units)}
    bounded = {
        "probability_ratio": Statistic("probability of the event now, over that then"),
        "intensity_change": Statistic("the event less the value that was as rare then", units),
    }
    for name, statistic in bounded.items():
        statistics[name] = statistic
        for side in ("lower", "upper"):
            statistics[f"{name}_{side}"] = Statistic(
                f"its {side} {100 * level:g}% bound", statistic.units
            )
    for climate in ("now", "then"):
        statistics[f"return_period_{climate}"] = Statistic(f"return period of the event {climate}")
    return statistics
