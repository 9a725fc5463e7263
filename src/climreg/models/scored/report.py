"""The report of a fit whose errors are not Gaussian."""

from climreg.design.spec import INTERCEPT, TREND
from climreg.models.linear.report import checks_of
from climreg.models.scored.result import ScoredFit
from climreg.models.scored.text import findings
from climreg.results.estimates.figures import leading_terms
from climreg.results.report import methods
from climreg.results.report.findings import MOST_DESCRIBED
from climreg.results.report.sections import MAP_CAPTION, Sections
from climreg.show import text

_SERIAL = (
    "Each variance was multiplied by the factor that a test for serially correlated errors finds "
    "in the fit's scores, and that test gave the degrees of freedom."
)
_RESIDUALS_CAPTION = (
    "The quantile residuals. They should show no pattern, and lie on the line of normal quantiles."
)


def predictors_in_words(fit: ScoredFit) -> str:
    """Name the terms, for a sentence on the method."""
    names = ["a linear trend" if term == TREND else term for term in fit.terms if term != INTERCEPT]
    return methods.and_joined(names) or "a constant"


def fit_sections(
    fit: ScoredFit, subject: str, model: str, checks: text.Text | None = None
) -> Sections:
    """Give the sections. `subject` is what the slopes move, and `model` describes the fit."""
    settings = fit.settings
    errors = _SERIAL if settings.errors == "serial" else "Tests take the rows as independent."
    tests = methods.two_sided_tests(settings, fit.status.size)
    paragraph = methods.paragraph(settings, model, errors, *tests, own=methods.own_test(settings))
    report = Sections(findings(fit, subject), paragraph, checks or checks_of(fit))
    if fit.status.size > 1:
        for term in leading_terms(fit, MOST_DESCRIBED):
            report.add_figure(fit, "map", MAP_CAPTION, terms=[term])
        return report
    report.add_figure(fit, "fit", "The fit, with its intervals.")
    report.add_figure(fit, "diagnostics", _RESIDUALS_CAPTION)
    return report
