"""The summary of a quantile regression."""

from climreg.models.quantile.result import QuantileFit
from climreg.models.scored.text import described, value_facts
from climreg.show import text


def summary(fit: QuantileFit) -> text.Text:
    """Say what each slope does to the quantile, and list the terms."""
    values = value_facts(fit, {"objective": "objective"})
    return described(fit, "Quantile regression", {}, subject(fit), values)


def subject(fit: QuantileFit) -> str:
    """Name what the slopes move."""
    return f"the {fit.settings.quantile:g} quantile of {fit.settings.predictand}"
