"""The report of a verification."""

from climreg.models.verification.result import Verification
from climreg.models.verification.text import base_words, forecast_words, verdict
from climreg.results.report import methods
from climreg.results.report.sections import MAP_CAPTION, Sections, independence_check
from climreg.show import text


def sections(result: Verification) -> Sections:
    """Give the verdict, the methods, the checks and the figures."""
    settings = result.settings
    paragraph = methods.paragraph(
        settings,
        f"We verified a forecast ({forecast_words(settings)}) against {methods.subject(result)}.",
        f"The climatology and any terciles are those of {base_words(settings)}.",
        methods.skill_scores(of_terciles="rpss" in result.dataset),
        "The test of the correlation is one-sided.",
        methods.error_model(settings),
        methods.false_discoveries(settings, int(result["pvalue"].count())),
        own=methods.own_test(settings),
    )
    checks = [
        ("Independence", independence_check(settings)),
        ("Fairness", "The forecast is taken to have been made without these observations."),
    ]
    report = Sections([verdict(result, result.area_scores())], paragraph, text.facts(checks))
    report.add_figure(result, "map", MAP_CAPTION)
    if not result.cell_dims:
        report.add_figure(result, "series", "The forecast and the observations.")
        report.add_figure(result, "scatter", "Each forecast against what happened.")
    report.add_figure(result, "reliability", "How often a category came, by its probability.")
    report.add_figure(result, "roc", "Hits against false alarms.")
    return report
