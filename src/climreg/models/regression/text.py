"""The parts of a fit's summary that every estimator has."""

from climreg.core.status import UNFITTED
from climreg.models.regression.result import Fit
from climreg.results import summary
from climreg.show import text


def heading(fit: Fit, model: str, more: summary.Facts | None = None) -> text.Text:
    """Say what was fitted to what, and how. `model` opens the title."""
    settings = fit.settings
    counts = fit.dataset["nobs"].to_numpy()
    if fit.status.ndim:
        counts = counts[fit.status.to_numpy() & UNFITTED == 0]
    facts = summary.sample_facts(settings, counts, bandwidth=settings.bandwidth)
    facts["Leads"] = settings.lags
    if settings.trend_origin is not None:
        facts["Origin"] = f"the trend is zero at {settings.trend_origin:.8g}"
    facts |= summary.cell_facts(fit, n_fitted=counts.size)
    facts |= more or {}
    return text.heading(f"{model} of {summary.predictand(settings)}", facts.items())
