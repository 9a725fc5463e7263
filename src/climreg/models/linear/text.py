"""The summary of a fit by least squares."""

from climreg.core.significance import median
from climreg.design.spec import INTERCEPT, TREND
from climreg.models.linear import breaks
from climreg.models.linear.result import LeastSquaresFit
from climreg.models.regression.text import heading
from climreg.results.estimates.text import tables
from climreg.results.summary import Facts
from climreg.show import text


def summary(fit: LeastSquaresFit) -> text.Text:
    """Describe the terms, and how well the model fits."""
    return described_fit(fit, {"Breaks": breaks.break_fact(fit)}, breaks.given_times(fit))


def described_fit(
    fit: LeastSquaresFit, facts: Facts, times: list[float], *findings: str
) -> text.Text:
    """Give the summary with more `facts` and `findings`. A series has any bends at `times`."""
    is_timed = all(term.is_timed for term in fit.state.matrix.spec.terms)
    is_trend = fit.slopes == [TREND] or (is_timed and breaks.has_bend(fit))
    model = "Trend" if is_trend else "Regression"
    if fit.status.ndim:
        facts = facts | {"Median R2": text.number(median(fit.r2.to_numpy()), 3)}
        return text.blocks(heading(fit, model, facts), *findings, tables(fit))
    segments = breaks.segment_table(fit, times) if times and breaks.has_bend(fit) else ""
    return text.blocks(heading(fit, model, facts), *findings, tables(fit), segments, _goodness(fit))


def _goodness(fit: LeastSquaresFit) -> text.Text:
    def value(name: str, digits: int) -> str:
        return text.number(float(fit.dataset[name]), digits)

    r2 = f"{value('r2', 3)} (adjusted {value('r2_adj', 3)})"
    if INTERCEPT not in fit.terms:
        r2 += ", about zero, as there is no intercept"
    elif fit.settings.cycle:
        r2 += ", of the variance that the cycle leaves"
    facts = {"R2": r2, "Residual variance": value("sigma2", 4)}
    if "rho" in fit.dataset:
        facts["Lag-1 correlation"] = value("rho", 3)
    facts["Log-likelihood"] = f"{value('loglik', 5)} (AIC {value('aic', 5)}, BIC {value('bic', 5)})"
    return text.facts(facts.items())
