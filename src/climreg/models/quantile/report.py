"""The report of a quantile regression."""

from climreg.models.quantile.result import QuantileFit
from climreg.models.quantile.text import subject
from climreg.models.scored.report import fit_sections, predictors_in_words
from climreg.results.report import methods
from climreg.results.report.references import cite
from climreg.results.report.sections import Sections, independence_check
from climreg.show import text


def sections(fit: QuantileFit) -> Sections:
    """Give what the report adds to the summary."""
    settings = fit.settings
    model = (
        f"We regressed the {settings.quantile:g} quantile of {methods.subject(fit)} on "
        f"{predictors_in_words(fit)}, by linear programming {cite('Koenker and Bassett 1978')}. "
        "Standard errors take each row's density from two neighbouring quantiles, at Hall and "
        f"Sheather's bandwidth {cite('Hall and Sheather 1988')}."
    )
    checks = {"Law": "No law is assumed.", "Independence": independence_check(settings)}
    return fit_sections(fit, subject(fit), model, text.facts(checks.items()))
