"""The summary of a Theil-Sen trend."""

from climreg.models.regression.text import heading
from climreg.models.sen.result import SenFit
from climreg.results.estimates.text import tables
from climreg.show import text


def summary(fit: SenFit) -> text.Text:
    """Describe the trend and its rank test."""
    return text.blocks(heading(fit, "Theil-Sen trend"), tables(fit))
