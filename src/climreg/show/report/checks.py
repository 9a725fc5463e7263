"""What can be said of the assumptions of results that have no residuals to test."""

from collections.abc import Mapping
from typing import Any

import xarray as xr

from climreg.errors import listing
from climreg.show import text


def of_correlation(settings: Mapping[Any, Any]) -> text.Text:
    """Say what a correlation allows for, and what it does not."""
    trend = (
        "None was removed. Two series that both drift correlate whether or not they are related; "
        "the option trend holds a line fixed."
    )
    if "trend" in str(settings.get("given")).split(", "):
        trend = "A linear trend was held fixed."
    shape = "Curvature and outliers were not checked. A regression's diagnostics do that."
    if settings["method"] == "spearman":
        shape = "Ranks are little moved by outliers, and need only a monotonic relation."
    found = {
        "Independence": _independence(settings),
        "Annual cycle": "cycle" in settings and "It was taken out of both variables.",
        "Trend": "period" in settings and trend,
        "Shape": shape,
    }
    return text.facts(found.items())


def of_selection(table: xr.Dataset, shares: xr.Dataset | None) -> text.Text:
    """Say how large the search was, and how often resamples repeat its choice."""
    settings = table.attrs
    stability = (
        "Not checked here. The method stability (--stability) repeats the choice on resamples."
    )
    if shares is not None:
        own = shares["frequency"][table["selected"][settings["forced"] :].to_numpy()].to_series()
        each = listing(f"{term} in {share:.0%}" for term, share in own.items())
        stability = f"Resamples choose {each}." if each else "See the figure of the resamples."
    count = text.counted(table.sizes["term"] - settings["forced"], "candidate")
    blind = settings["criterion"] in ("press", "gcv")
    found = {
        "Independence": "This criterion takes the rows as independent."
        if blind
        else _independence(settings),
        "Size of the search": f"{count} on {text.counted(settings['rows'], 'row')}.",
        "Stability": stability,
    }
    return text.facts(found.items())


def of_hindcast(settings: Mapping[Any, Any], area: xr.Dataset) -> text.Text:
    """Say what could make a hindcast's skill unreal."""
    found = {
        "Leakage": (
            "Every step that learns from y was redone in each fold. Any choice of predictors "
            "made beforehand is not covered."
        ),
        "Timing": settings.get("late", settings.get("lead")),
        "Independence": _independence(settings),
        "Trend": f"A straight line alone has a skill score of {float(area['msss_trend']):z.2f}.",
    }
    if "coverage" in area:
        found["Intervals"] = (
            f"The {100 * settings['level']:g}% intervals covered "
            f"{text.percent(float(area['coverage']))} of the withheld values."
        )
    return text.facts(found.items())


def _independence(settings: Mapping[Any, Any]) -> str:
    if settings["errors"] in ("classical", "hc3"):
        return (
            f"The rows were taken as independent ({settings['errors_reason']}). If they are "
            "consecutive times, the result is too confident."
        )
    return "Not assumed: serial correlation is allowed for."
