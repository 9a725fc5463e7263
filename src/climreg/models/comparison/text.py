"""The summary of a comparison."""

import numpy as np

from climreg.core.status import UNFITTED
from climreg.design.spec import TREND
from climreg.models.comparison.result import Comparison
from climreg.results import summary as shared
from climreg.results.estimates.text import tables
from climreg.results.report.findings import MOST_DESCRIBED, amount, of_test
from climreg.results.settings import AS_ASKED
from climreg.show import text


def summary(comparison: Comparison) -> text.Text:
    """Say what was compared and how, and give the differences."""
    settings = comparison.settings
    is_fitted = comparison.status.to_numpy() & UNFITTED == 0
    facts: shared.Facts = {"Method": method(comparison)}
    facts |= shared.sample_facts(settings, comparison.dataset["nobs"].to_numpy()[is_fitted])
    facts |= shared.cell_facts(comparison, n_fitted=int(np.count_nonzero(is_fitted)))
    heading = text.heading(f"Difference of two fits: {settings.predictand}", facts.items())
    return text.blocks(heading, *findings(comparison), tables(comparison))


def method(comparison: Comparison) -> str:
    """Say whether the two were paired, and why."""
    settings = comparison.settings
    reason = settings.pairing_reason
    reason = reason if reason == AS_ASKED else f"because {reason}"
    if settings.paired:
        return f"The model was fitted to the difference of the two records, {reason}."
    return f"The two fits were taken as separate samples, {reason}."


def findings(comparison: Comparison) -> list[str]:
    """Give both slopes of one pair of series, and say whether they differ."""
    if comparison.status.size > 1:
        return []
    settings = comparison.settings
    table = comparison.tabulated().squeeze(comparison.cell_dims)
    sentences = []
    for term in comparison.terms[:MOST_DESCRIBED]:
        test = table.sel(term=term)
        subject = "The trend" if term == TREND else f"The coefficient of {term}"
        if test["coef"].isnull():
            sentences.append(f"{subject} could not be compared. The flags say why.")
            continue
        sentences.append(
            f"{subject} is {amount(float(test['first']), test['units'].item())} in "
            f"{settings.first_name} and {text.number(float(test['second']), 3)} in "
            f"{settings.second_name}, a difference of {text.number(float(test['coef']), 3)}. "
            f"{of_test(test, settings)}"
        )
    return sentences
