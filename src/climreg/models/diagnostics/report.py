"""The report of a fit's checks."""

from climreg.errors import listing
from climreg.models.diagnostics.result import Diagnostics
from climreg.models.diagnostics.verdicts import share_by_chance
from climreg.results.report import methods
from climreg.results.report.references import cite
from climreg.results.report.sections import Sections


def sections(checks: Diagnostics) -> Sections:
    """Give what the report adds to the summary."""
    shares = checks.shares_in_doubt()
    doubted = shares["check"].to_numpy()[shares.to_numpy() > share_by_chance(checks.settings)]
    finding = "No assumption is in doubt."
    if len(doubted):
        finding = f"These assumptions are in doubt: {listing(doubted)}."
    model = (
        f"We checked the residuals of {methods.subject(checks)} for serial correlation "
        f"{cite('Durbin and Watson 1950', 'Ljung and Box 1978')}, constant variance "
        f"{cite('Breusch and Pagan 1979')}, normality {cite('Jarque and Bera 1987')} and curvature "
        f"{cite('Ramsey 1969')}, and by variance inflation, leverage and Cook's distance "
        f"{cite('Cook 1977')}."
    )
    report = Sections([finding], methods.paragraph(checks.settings, model), checks=None)
    report.add_figure(checks, "diagnostics", "The checks of the residuals.")
    return report
