"""The parts of a fit's report that every estimator has."""

from collections.abc import Sequence

from climreg.models.regression import findings
from climreg.models.regression.result import Fit
from climreg.results.estimates.report import map_sections
from climreg.results.report import methods
from climreg.results.report.sections import ESTIMATES_CAPTION, Sections
from climreg.show import text


def fit_sections(
    fit: Fit, *, model: str, errors: str, checks: text.Text, own: Sequence[str] = ()
) -> Sections:
    """Give the findings and the figures.

    `model` and `errors` are sentences for the methods. `own` names those that are climreg's own,
    besides the test.
    """
    tests = methods.two_sided_tests(fit.settings, fit.status.size)
    own = [*methods.own_test(fit.settings), *own]
    paragraph = methods.paragraph(fit.settings, model, errors, *tests, own=own)
    if fit.status.size > 1:
        sections = map_sections(fit, paragraph, checks)
        if len(fit.slopes) > 1:
            caption = "The share of variance that the model explains."
            sections.add_figure(fit, "map", caption, variable="r2")
        return sections

    sections = Sections(findings.of_series(fit), paragraph, checks)
    caption = "The fit, with any intervals of its mean and of a new observation."
    sections.add_figure(fit, "fit", caption)
    if len(fit.slopes) > 1:
        sections.add_figure(fit, "contributions", "What each term adds to the fit, on one scale.")
        sections.add_figure(fit, "coefficients", ESTIMATES_CAPTION)
    return sections
