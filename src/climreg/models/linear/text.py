"""The summary of a fit by least squares."""

from climreg.core.significance import median
from climreg.design.spec import INTERCEPT, TREND
from climreg.models.linear.result import LeastSquaresFit
from climreg.models.regression.text import heading, tables
from climreg.show import text


def summary(fit: LeastSquaresFit) -> text.Text:
    """Describe the terms, and how well the model fits."""
    model = "Trend" if fit.slopes == [TREND] else "Regression"
    if not fit.status.ndim:
        return text.blocks(heading(fit, model), tables(fit), _goodness(fit))
    median_r2 = text.number(median(fit.r2.to_numpy()), 3)
    return text.blocks(heading(fit, model, {"Median R2": median_r2}), tables(fit))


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
