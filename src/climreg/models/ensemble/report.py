"""The report of an ensemble."""

from climreg.models.ensemble.result import Ensemble
from climreg.models.ensemble.text import findings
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
        f"We fitted the same model to {methods.subject(ensemble)} in every run of the ensemble.",
        "Runs that lack part of the period were left out.",
        "Each model has the same weight, which its runs share." if settings.by_model else "",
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
