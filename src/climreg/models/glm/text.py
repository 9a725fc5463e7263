"""The summary of a Poisson, binomial or gamma regression."""

from climreg.models.glm.result import GLMFit
from climreg.models.scored.text import described, value_facts
from climreg.show import text


def summary(fit: GLMFit) -> text.Text:
    """Say what each slope does to the mean, and list the terms on the scale of the link."""
    settings = fit.settings
    is_estimated = settings.errors != "classical" or settings.method == "gamma"
    facts = {
        "Link": f"{settings.link}, on whose scale the terms are listed",
        "Trials": settings.trials,
        "Spread": "overdispersion is allowed for" if is_estimated else "that of the law itself",
    }
    values = value_facts(fit, {"dispersion": "dispersion", "deviance": "deviance"})
    return described(
        fit, f"{str(settings.method).capitalize()} regression", facts, subject(fit), values
    )


def subject(fit: GLMFit) -> str:
    """Name what the slopes move."""
    noun = "probability" if fit.settings.method == "binomial" else "mean"
    return f"the {noun} of {fit.settings.predictand}"
