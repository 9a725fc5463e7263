"""The report of running trends."""

from climreg.design.spec import TREND
from climreg.models.running.result import Running
from climreg.models.running.text import findings
from climreg.results.report import methods
from climreg.results.report.sections import Sections, independence_check
from climreg.show import text


def sections(running: Running) -> Sections:
    """Give what the report adds to the summary."""
    settings = running.settings
    names = ["a linear trend" if term == TREND else term for term in running.terms]
    lengths = methods.and_joined([str(length) for length in running.lengths])
    model = (
        f"We regressed {methods.subject(running)} on {methods.and_joined(names)} by least squares, "
        f"separately in every window of {lengths} {settings.window_unit}s."
    )
    tests = methods.two_sided_tests(settings, running.status.size)
    errors = methods.error_model(settings)
    paragraph = methods.paragraph(settings, model, errors, *tests, own=methods.own_test(settings))
    checks = text.facts([("Independence", independence_check(settings))])
    report = Sections(findings(running), paragraph, checks)
    if running.cell_flags().size > 1:
        report.add_figure(running, "map", "The latest window.")
        return report
    report.add_figure(running, "triangle", "Every start and length.")
    report.add_figure(running, "running", "The estimate in each window, with its interval.")
    return report
