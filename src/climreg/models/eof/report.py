"""The report of an EOF analysis."""

from climreg.models.eof.result import EOF
from climreg.models.eof.text import error_rule, finding, weighting
from climreg.results import summary
from climreg.results.report import methods
from climreg.results.report.references import cite
from climreg.results.report.sections import Sections, independence_check
from climreg.show import text


def sections(result: EOF) -> Sections:
    """Give the finding, the methods, the checks and the figures."""
    settings = result.settings
    paragraph = methods.paragraph(
        settings,
        f"We found the empirical orthogonal functions {cite('Hannachi et al. 2007')} of "
        f"{summary.predictand(settings)}.",
        f"Cells were weighted {weighting(result)}, and gaps were taken as no anomaly.",
        "Scores have unit variance, and patterns are the anomalies for one standard deviation.",
        f"For sampling errors, {error_rule(result).removesuffix('.')} {cite('North et al. 1982')}.",
    )
    checks = [
        ("Independence", independence_check(settings)),
        ("Meaning", "Modes are orthogonal by construction, so one need not be a physical process."),
    ]
    report = Sections([finding(result)], paragraph, text.facts(checks))
    report.add_figure(result, "map", "The patterns.")
    report.add_figure(result, "scores", "The scores.")
    report.add_figure(result, "explained", "Each mode's share of the variance.")
    return report
