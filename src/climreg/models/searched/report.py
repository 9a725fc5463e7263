"""The report of a fit after a search."""

from climreg.core.searched.breaks import TRIM
from climreg.models.linear import report as of_least_squares
from climreg.models.searched.result import SearchedFit
from climreg.models.searched.text import findings
from climreg.results.report.references import cite
from climreg.results.report.sections import Sections

_LAGS = (
    "The lags were chosen together, as the combination with the least sum of squares on the rows "
    "that all lags share. The p-value and the interval of each such term allow for the search over "
    f"its lags, by Hunter's bound {cite('Hunter 1976')}. The errors of the other terms were "
    "widened for a lag that could have come from noise."
)
_BREAK = (
    f"The time of a break is that with the least sum of squares, with at least {TRIM:.0%} of the "
    "values on each side. The p-values and intervals of the terms in time allow for that search, "
    f"by the rate at which the test statistic crosses its level {cite('Davies 1987')}. The "
    "interval of the time inverts the likelihood ratio, scaled by the same model of the errors."
)
_SEVERAL = (
    "Of up to three bends, the most were kept that are all significant, at a level that falls "
    "tenfold with each further bend."
)


def sections(fit: SearchedFit) -> Sections:
    """Put what the search found before the findings of the fit."""
    if "lags" in fit.dataset:
        method = _LAGS
        own = ["the widening of the other terms' errors"]
    else:
        method = _BREAK
        own = ["the scaling of the interval of the time"]
    if "bend" in fit.dataset.dims:
        method += f" {_SEVERAL}"
        own.append("the rule for the number of bends")
    report = of_least_squares.sections(fit, search=method, own=own)
    report.findings[:0] = findings(fit)
    report.add_figure(
        fit, "breaks", "The time of the best break. It means little where it is not significant."
    )
    report.add_figure(
        fit, "lags", "The best lags. They mean little where they are not significant."
    )
    return report
