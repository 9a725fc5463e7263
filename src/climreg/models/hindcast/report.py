"""The report of a hindcast, and of a forecast made with it."""

from dataclasses import replace

import xarray as xr

from climreg.errors import OptionError
from climreg.models.hindcast import findings
from climreg.models.hindcast.findings import Scores
from climreg.models.hindcast.result import Hindcast
from climreg.models.hindcast.settings import HindcastSettings
from climreg.models.hindcast.text import (
    TRANSFORMS,
    forecast_table,
    method_in_words,
    validation_in_words,
)
from climreg.models.selection.report import POOL_CAPTION, own_penalty, sources_of
from climreg.results.figures.plot import figures_of
from climreg.results.report import methods
from climreg.results.report.sections import MAP_CAPTION, Sections, independence_check
from climreg.results.summary import percent_level
from climreg.show import text

_OF_A_FIELD = {"map": MAP_CAPTION}
_OF_A_SERIES = {
    "series": "Each prediction, made without the years around it, beside what happened.",
    "scatter": "What happened against what was predicted. A perfect model lies on the line.",
    "terciles": "The probabilities of the three categories.",
    "pool": POOL_CAPTION,
}
_OF_PROBABILITIES = {
    "reliability": (
        "How often a category happened, against the probability given to it. Reliable forecasts "
        "lie on the line."
    ),
    "roc": "Hits against false alarms. With no skill a curve follows the line.",
}


def sections(check: Hindcast) -> Sections:
    """Give what the report adds to the summary."""
    report = _without_figures(check, findings.scores_of(check))
    _add_figures(report, check)
    return report


def sections_with_forecast(check: Hindcast, forecast: xr.Dataset) -> Sections:
    """Give the sections with a forecast in words, as a table, and as the first figure."""
    level = _level_of(forecast, check)
    forecast = forecast.compute()
    scores = findings.scores_of(check)
    report = _without_figures(check, scores)
    report.findings += findings.of_forecast(forecast, check.settings.predictand_units, level)
    cautions = findings.cautions(check, scores)
    report.findings += [caution for caution in cautions if caution not in report.findings]
    report.tables = forecast_table(check, forecast).parts
    default_kind = next(iter(figures_of(forecast)))
    report.add_figure(forecast, default_kind, "The forecast.")
    _add_figures(report, check)
    return report


def _level_of(forecast: xr.Dataset, check: Hindcast) -> float:
    """Give a forecast's level, the one setting in which it may differ from its hindcast."""
    try:
        settings = HindcastSettings.from_attrs(forecast.attrs)
    except TypeError:
        settings = None
    if settings is None or replace(settings, level=check.settings.level) != check.settings:
        raise OptionError("This forecast comes from another hindcast. Pass that one.")
    return settings.level


def _without_figures(check: Hindcast, scores: Scores) -> Sections:
    checks = _checks(check.settings, scores)
    return Sections(findings.findings(check, scores), _methods(check), checks)


def _add_figures(report: Sections, check: Hindcast) -> None:
    captions = _OF_A_FIELD if check.status.size > 1 else _OF_A_SERIES
    for kind, caption in (captions | _OF_PROBABILITIES).items():
        report.add_figure(check, kind, caption)


def _methods(check: Hindcast) -> str:
    settings = check.settings
    predictors = check.predictors + check.state.field_names
    if settings.trend_origin is not None:
        predictors.append("a linear trend")
    model = (
        f"We predicted {methods.subject(check)} from {methods.and_joined(predictors)}, using "
        f"{method_in_words(check)}{sources_of(settings)}."
    )
    own = own_penalty(settings)
    if settings.combined:
        model = f"We predicted {methods.subject(check)} by {method_in_words(check)}."
    sentences = [
        f"To verify the model, {validation_in_words(settings)}, as is the climatology against "
        "which skill is measured.",
        methods.skill_scores(of_terciles="rpss" in check.dataset),
    ]
    if settings.has_probabilities:
        own.append("the estimate of the forecasts' spread")
    if settings.has_probabilities and settings.family:
        sentences.append(
            "Intervals and tercile probabilities come from a law of counts with the fitted "
            "dispersion, widened by the error of its mean."
        )
    elif settings.has_probabilities:
        sentences.append(
            "Intervals and tercile probabilities take their spread from a "
            f"{settings.inner_folds}-fold blocked validation inside each fold, which repeats any "
            "selection."
        )
    if settings.is_transformed:
        sentences.append(f"{TRANSFORMS[settings.transform].capitalize()}.")
    if settings.replicates and settings.combined:
        sentences.append("The p-value is that of a one-sided test of the correlation.")
        sentences.append(methods.false_discoveries(settings, check.status.size))
    elif settings.replicates:
        own.append("the test of skill by simulation")
        noise = "white noise"
        if settings.errors == "serial":
            noise = "AR(1) noise as red as the predictand"
        sentences.append(
            f"The one-sided p-value of the correlation comes from up to {settings.replicates:,} "
            f"repeats of the whole hindcast on {noise}, with an exponential tail beyond the "
            "largest."
        )
        sentences.append(methods.false_discoveries(settings, check.status.size))
    return methods.paragraph(settings, model, *sentences, own=own)


def _checks(settings: HindcastSettings, scores: Scores) -> text.Text:
    """Say what could make a hindcast's skill unreal."""
    checks = {
        "Leakage": (
            "Every step that learns from y was redone in each fold. Any choice of predictors "
            "made beforehand is not covered."
        ),
        "Timing": settings.late or settings.lead,
        "Independence": independence_check(settings),
        "Trend": f"A straight line alone has a skill score of {scores['msss_trend']:z.2f}.",
    }
    if "coverage" in scores:
        checks["Intervals"] = (
            f"The {percent_level(settings.level)} intervals covered "
            f"{text.percent(scores['coverage'])} of the withheld values."
        )
    return text.facts(checks.items())
