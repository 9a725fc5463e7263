"""The report of a comparison."""

from climreg.models.comparison.result import Comparison
from climreg.models.comparison.text import findings, method
from climreg.results.estimates.report import map_sections
from climreg.results.report import methods
from climreg.results.report.references import cite
from climreg.results.report.sections import Sections, independence_check
from climreg.show import text

_WELCH = (
    "The variances of the two estimates were added, with Welch's degrees of freedom "
    f"{cite('Welch 1947')}."
)


def sections(comparison: Comparison) -> Sections:
    """Give what the report adds to the summary."""
    settings = comparison.settings
    paragraph = methods.paragraph(
        settings,
        f"We compared the slopes of {settings.first_name} and {settings.second_name}.",
        method(comparison),
        "" if settings.paired else _WELCH,
        methods.error_model(settings),
        *methods.two_sided_tests(settings, comparison.status.size),
        own=methods.own_test(settings),
    )
    checks = text.facts([("Independence", independence_check(settings))])
    if comparison.status.size > 1:
        return map_sections(comparison, paragraph, checks)
    report = Sections(findings(comparison), paragraph, checks)
    report.add_figure(comparison, "coefficients", "The two estimates, and their difference.")
    return report
