"""The findings and the figures of maps of estimates."""

from typing import Any

from climreg.design.spec import BREAK_NAMES, TREND
from climreg.results.estimates.figures import leading_terms
from climreg.results.estimates.result import Estimates
from climreg.results.estimates.text import digest
from climreg.results.report import findings
from climreg.results.report.sections import Sections
from climreg.show import text


def map_sections(fit: Estimates[Any], methods: str, checks: text.Text | None) -> Sections:
    """Describe and draw the maps of the leading terms."""
    terms = leading_terms(fit, findings.MOST_DESCRIBED)
    sections = Sections(_of_maps(fit, terms), methods, checks)
    for term in terms:
        sections.add_figure(fit, "map", f"{_subject(fit, term)}.", terms=[term])
    return sections


def _subject(fit: Estimates[Any], term: str) -> str:
    """Give the words for the map of one term."""
    if term == TREND:
        return f"The trend of {fit.settings.predictand}"
    if term == BREAK_NAMES["bend"]:
        return f"The change in the trend of {fit.settings.predictand}"
    if term == BREAK_NAMES["jump"]:
        return f"The jump in {fit.settings.predictand}"
    return f"The coefficient of {fit.settings.predictand} on {term}"


def _of_maps(fit: Estimates[Any], terms: list[str]) -> list[str]:
    """Describe the maps of some terms."""
    units = fit.dataset["units"]
    sentences = [
        findings.of_map(
            _subject(fit, term), digest(fit, term), fit.settings, units.sel(term=term).item()
        )
        for term in terms
    ]
    return sentences + findings.left_to_tables(len(fit.slopes), "term")
