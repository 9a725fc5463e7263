"""The report of a Theil-Sen trend."""

from climreg.models.regression.report import fit_sections
from climreg.models.sen.result import SenFit
from climreg.results.report import methods
from climreg.results.report.references import cite
from climreg.results.report.sections import Sections
from climreg.show import text


def sections(fit: SenFit) -> Sections:
    """Give what the report adds to the summary."""
    works = ["Mann 1945"]
    if fit.state.matrix.spec.cycle.months:
        works.append("Hirsch et al. 1982")
    errors = f"It was tested by the Mann-Kendall test of ranks {cite(*works)}, "
    if fit.settings.errors == "serial":
        errors += "widened to allow for serial correlation."
    else:
        errors += "taking the values as independent."
    return fit_sections(
        fit,
        model=(
            f"We estimated the trend of {methods.subject(fit)} as the median of pairwise slopes "
            f"{cite('Sen 1968')}, the Theil-Sen slope."
        ),
        errors=errors,
        checks=text.paragraph(
            "A Theil-Sen slope assumes no law for the errors, so their shape was not checked."
        ),
    )
