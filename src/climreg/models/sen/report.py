"""The report of a Theil-Sen trend."""

from climreg.models.regression.report import fit_sections
from climreg.models.sen.result import SenFit
from climreg.results.report import methods
from climreg.results.report.sections import Sections
from climreg.show import text


def sections(fit: SenFit) -> Sections:
    """Give what the report adds to the summary."""
    if fit.settings.errors == "serial":
        errors = "It was tested by ranks, allowing for serial correlation."
    else:
        errors = "It was tested by ranks, taking the values as independent."
    return fit_sections(
        fit,
        model=(
            f"We estimated the trend of {methods.subject(fit)} as the median of pairwise slopes "
            "(Theil-Sen)."
        ),
        errors=errors,
        checks=text.paragraph(
            "A Theil-Sen slope assumes no law for the errors, so their shape was not checked."
        ),
    )
