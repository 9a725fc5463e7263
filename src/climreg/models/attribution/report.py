"""The report of an attribution."""

from climreg.models.attribution.result import Attribution
from climreg.models.attribution.text import findings
from climreg.models.extremes import report as of_extremes
from climreg.results.report.findings import MOST_DESCRIBED
from climreg.results.report.references import cite
from climreg.results.report.sections import Sections
from climreg.show import text


def sections(found: Attribution) -> Sections:
    """Put the event before the findings of the fit."""
    settings = found.settings
    method = (
        f"The event's probability was compared between the climates of {settings.now} and "
        f"{settings.then}, as is usual in the attribution of events "
        f"{cite('Philip et al. 2020')}, with intervals from the profile likelihood too. "
        "Observations alone show an association with the predictors, and not its cause."
    )
    report = of_extremes.sections(found, more=method)
    report.findings[:0] = findings(found)
    of_fit = report.figures
    report.figures = []
    caption = of_extremes.RETURN_LEVELS_CAPTION
    if found.status.size == 1:
        report.add_figure(found, "return_level", caption)
    elif len(found.cell_dims) == 1 and found.status.size <= MOST_DESCRIBED:
        (dim,) = found.cell_dims
        for label in found.dataset[dim].to_numpy():
            of_station = f"{text.label(label)}: {caption}"
            report.add_figure(found, "return_level", of_station, sel={dim: label})
    else:
        report.add_figure(found, "map", "The probability ratio and the change in intensity.")
    report.figures += of_fit
    return report
