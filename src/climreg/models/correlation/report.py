"""The report of a correlation."""

import math

import numpy as np
import xarray as xr

from climreg.design.spec import TREND
from climreg.models.correlation.figures import by_predictor
from climreg.models.correlation.pairs import each_pair_once
from climreg.models.correlation.result import Correlation
from climreg.models.correlation.settings import CorrelationSettings
from climreg.results.area import MapDigest
from climreg.results.report import findings, methods
from climreg.results.report.findings import MOST_DESCRIBED
from climreg.results.report.references import cite
from climreg.results.report.sections import (
    ESTIMATES_CAPTION,
    MAP_CAPTION,
    Sections,
    independence_check,
)
from climreg.show import text

_CAPTIONS = {
    "map": MAP_CAPTION,
    "matrix": "The correlation of each pair.",
    "lags": "The correlation at each lag.",
    "coefficients": ESTIMATES_CAPTION,
}
_SYMMETRIC_TEST = (
    "P-values allow for serial correlation: r was referred to its distribution given the two "
    "series' spectra, with a random direction in each band of frequency."
)


def sections(corr: Correlation) -> Sections:
    """Give what the report adds to the summary."""
    best = corr.best_lag() if corr.has_lags else corr
    report = Sections(_findings(best), _methods(corr), _checks(corr.settings))
    for kind, caption in _CAPTIONS.items():
        report.add_figure(corr, kind, caption)
    return report


def _findings(corr: Correlation) -> list[str]:
    """Describe a correlation that has one lag in each cell."""
    settings = corr.settings
    table = corr.dataset if corr.cell_dims else corr.tabulated()
    table = table.assign(marks=corr.significant())
    if corr.in_pairs:
        table, names = each_pair_once(table)
        subjects = [f"{first} with {second}" for first, second in names]
        dim = "pair"
    else:
        table = by_predictor(corr, table)
        subjects = [f"{settings.predictand} with {name}" for name in table["predictor"].values]
        dim = "predictor"

    if corr.cell_dims:
        return [
            _of_map(subject, table.isel({dim: place}), settings)
            for place, subject in enumerate(subjects[:MOST_DESCRIBED])
        ] + findings.left_to_tables(len(subjects), "correlation")
    # Several may each have a period of their own.
    period = findings.over_period(settings) if len(subjects) == 1 else ""
    strongest = np.argsort(-np.abs(table["r"].to_numpy()), kind="stable")[:MOST_DESCRIBED]
    return [
        _of_series(subjects[place], period, table.isel({dim: place}), settings)
        for place in strongest
    ]


def _of_map(subject: str, table: xr.Dataset, settings: CorrelationSettings) -> str:
    subject = f"The correlation of {subject}"
    if settings.searched:
        subject += ", at each cell's best lag,"
    digest = MapDigest.of(table, "r", table["marks"], settings.alpha)
    return findings.of_map(subject, digest, settings)


def _of_series(subject: str, period: str, test: xr.Dataset, settings: CorrelationSettings) -> str:
    r = float(test["r"])
    if math.isnan(r):
        return f"The correlation of {subject} is not defined."
    finding = f"The correlation of {subject}{period} is {r:z.2f}"
    if not settings.searched:
        return f"{finding}. {findings.of_test(test, settings)}"
    lag = float(test["lag"])
    if lag:
        leader = "second" if lag > 0 else "first"
        finding += f" at its best lag, where the {leader} leads by {settings.lasting(abs(lag))}"
    else:
        finding += " at its best lag, which is zero"
    return f"{finding}. {findings.of_test(test, settings, allowing='the search')}"


def _methods(corr: Correlation) -> str:
    settings = corr.settings
    if corr.in_pairs:
        subject = f"each pair of {methods.and_joined(corr.dataset['other'].values.tolist())}"
    else:
        subject = f"{methods.subject(corr)} with {settings.predictor}"
    if settings.given:
        subject += f", with {settings.given} held fixed"
    name = f"{settings.method.capitalize()} correlation"
    if settings.method == "spearman":
        name += f" {cite('Spearman 1904')}"
    model = [f"We computed the {name} of {subject}."]
    own = methods.own_test(settings)
    if corr.has_lags:
        lags = corr.dataset["lag"]
        model.append(
            f"Lags ran from {int(lags.min())} to {int(lags.max())} in steps of "
            f"{settings.lasting(1)}, and are positive where the predictor leads."
        )
    elif settings.leads:
        model.append(f"The predictor leads by {settings.lasting(settings.leads)}.")
    if corr.has_lags or settings.searched:
        model.append("The p-value of the strongest lag allows for the search.")
        own.append("the allowance for the search over lags")
    else:
        model.append(f"Intervals use Fisher's z {cite('Fisher 1921')}.")
    errors = _SYMMETRIC_TEST if settings.symmetric else methods.error_model(settings)
    tests = methods.two_sided_tests(settings, corr.r.size)
    return methods.paragraph(settings, " ".join(model), errors, *tests, own=own)


def _checks(settings: CorrelationSettings) -> text.Text:
    """Say what a correlation allows for, and what it does not."""
    checks = {"Independence": independence_check(settings)}
    if settings.cycle:
        checks["Annual cycle"] = "It was taken out of both variables."
    if settings.given and TREND in settings.given:
        checks["Trend"] = "A linear trend was held fixed."
    elif settings.period:
        checks["Trend"] = (
            "None was removed. Two series that both drift correlate whether or not they are "
            "related; the option trend holds a line fixed."
        )
    if settings.method == "spearman":
        checks["Shape"] = "Ranks are little moved by outliers, and need only a monotonic relation."
    else:
        checks["Shape"] = (
            "Curvature and outliers were not checked. A regression's diagnostics do that."
        )
    return text.facts(checks.items())
