"""The report of an ensemble."""

from climreg.design.spec import TREND
from climreg.models.ensemble.result import Ensemble
from climreg.models.ensemble.text import findings, runs_in_words
from climreg.results.report import methods
from climreg.results.report.findings import MOST_DESCRIBED
from climreg.results.report.sections import Sections
from climreg.show import text

_CHECKS = (
    "Models share code and ideas, so they are no independent sample, and neither their agreement "
    "nor a rank among them is a test of significance."
)


def sections(ensemble: Ensemble) -> Sections:
    """Give what the report adds to the summary."""
    settings = ensemble.settings
    paragraph = methods.paragraph(
        settings,
        _model(ensemble),
        *ensemble.notes_on_partial_runs(),
        "Each model has the same weight, which its runs share." if settings.by_model else "",
        _ranking(ensemble),
    )
    report = Sections(findings(ensemble), paragraph, text.paragraph(_CHECKS))
    for term in ensemble.terms[:MOST_DESCRIBED]:
        if ensemble.status.size == 1:
            report.add_figure(ensemble, "runs", "How the runs are spread.", terms=[term])
            continue
        report.add_figure(ensemble, "map", "The ensemble's mean.", terms=[term])
        if settings.observed_name:
            caption = "The share of the ensemble that lies below the observed value."
            report.add_figure(ensemble, "map", caption, terms=[term], variable="percentile")
    return report


def _model(ensemble: Ensemble) -> str:
    terms = ["a linear trend" if term == TREND else term for term in ensemble.terms]
    fitted_by = ensemble.settings.fitted_by
    how = f" by {fitted_by}" if fitted_by else ""
    return (
        f"We regressed {methods.subject(ensemble)} on {methods.and_joined(terms)}{how}, "
        f"separately in {runs_in_words(ensemble)}."
    )


def _ranking(ensemble: Ensemble) -> str:
    settings = ensemble.settings
    if not settings.observed_name:
        return ""
    weights = ", with those weights" if settings.by_model else ""
    return (
        f"The observed slope ({settings.observed_name}) was ranked among those of the runs. Its "
        "rank is 1 plus the number of runs below it, and its percentile is the share of the "
        f"ensemble below it{weights}."
    )
