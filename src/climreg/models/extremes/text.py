"""The summary of an extreme-value fit."""

from climreg.models.extremes.result import GEVFit
from climreg.models.scored.text import described, value_facts
from climreg.results.summary import Facts
from climreg.show import text

_SCALES = {
    "constant": "the location follows the terms, and the scale is constant",
    "varying": "the location follows the terms, and so does the logarithm of the scale",
    "proportional": "the log of the location follows the terms, with the scale in proportion",
}


def summary(fit: GEVFit) -> text.Text:
    """Say what each slope does to the location, and list the terms and the rest of the law."""
    return described(fit, "Extreme-value fit", law_facts(fit), subject(fit), *of_law(fit))


def law_facts(fit: GEVFit) -> Facts:
    """Say which law was fitted."""
    settings = fit.settings
    extremes = "minima" if settings.tail == "lower" else "maxima"
    return {"Law": f"generalised extreme value, of {extremes}: {_SCALES[str(settings.scale)]}"}


def subject(fit: GEVFit) -> str:
    """Name what the slopes move."""
    if fit.settings.scale == "varying":
        return f"the location of {fit.settings.predictand}"
    return f"every return level of {fit.settings.predictand}"


def of_law(fit: GEVFit) -> list[text.Text]:
    """Give the scale, its own terms if a series has any, and the shape."""
    labels = {"scale": "scale", "shape": "shape", "loglik": "log-likelihood", "aic": "AIC"}
    parts = [value_facts(fit, labels)]
    if "scale_coef" in fit.dataset and not fit.cell_dims:
        columns = {
            "term of the log of the scale": fit.terms,
            "estimate": [text.number(value) for value in fit.dataset["scale_coef"].values],
            "std err": [text.number(value, 3) for value in fit.dataset["scale_coef_stderr"].values],
            "p": [text.pvalue(value) for value in fit.dataset["scale_pvalue"].values],
        }
        parts.insert(0, text.table(columns))
    return parts
