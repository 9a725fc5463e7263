"""The report of an extreme-value fit."""

from climreg.models.extremes.result import GEVFit
from climreg.models.extremes.text import law_facts, subject
from climreg.models.scored.report import fit_sections, predictors_in_words
from climreg.results.report import methods
from climreg.results.report.references import cite
from climreg.results.report.sections import Sections

RETURN_LEVELS_CAPTION = "The level that is passed once in each period, with its interval."


def sections(fit: GEVFit, *, more: str = "") -> Sections:
    """Give what the report adds to the summary. `more` follows the sentences on the model."""
    model = (
        f"We fitted {methods.subject(fit)} on {predictors_in_words(fit)} by maximum likelihood. "
        f"The law is the {law_facts(fit)['Law']}. Intervals of return levels come from the profile "
        f"likelihood {cite('Coles 2001')}. {more}"
    )
    report = fit_sections(fit, subject(fit), model.strip())
    if fit.status.size == 1 and not more:
        report.add_figure(fit, "return_level", RETURN_LEVELS_CAPTION)
    return report
