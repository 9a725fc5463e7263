"""The report of a Poisson, binomial or gamma regression."""

from climreg.models.glm.result import GLMFit
from climreg.models.glm.text import subject
from climreg.models.scored.report import fit_sections, predictors_in_words
from climreg.results.report import methods
from climreg.results.report.references import cite
from climreg.results.report.sections import Sections


def sections(fit: GLMFit) -> Sections:
    """Give what the report adds to the summary."""
    settings = fit.settings
    model = (
        f"We fitted a {settings.method} regression of {methods.subject(fit)} on "
        f"{predictors_in_words(fit)}, with the {settings.link} link, by maximum likelihood "
        f"{cite('Nelder and Wedderburn 1972')}."
    )
    if settings.errors != "classical" or settings.method == "gamma":
        model += (
            f" Its dispersion was estimated from Pearson's residuals {cite('Wedderburn 1974')}, "
            "unless y is zero or one."
        )
    return fit_sections(fit, subject(fit), model)
