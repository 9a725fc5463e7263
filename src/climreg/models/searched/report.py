"""The report of a fit after a search."""

from climreg.core.searched.breaks import TRIM
from climreg.models.linear import report as of_least_squares
from climreg.models.searched.result import SearchedFit
from climreg.models.searched.text import findings
from climreg.results.report.sections import Sections

_LAGS = (
    "The lags were chosen together, as the combination with the least sum of squares on the rows "
    "that all lags share. The p-value and the interval of each such term allow for the search over "
    "its lags, by Hunter's bound."
)
_BREAK = (
    f"The time of a break is that with the least sum of squares, with at least {TRIM:.0%} of the "
    "values on each side. The p-values and intervals of the terms in time allow for that search, "
    "by the rate at which the test statistic crosses its level. The interval of the time inverts "
    "the likelihood ratio, scaled by the same model of the errors."
)
_SEVERAL = (
    "Of up to three bends, the most were kept that are all significant, at a level that falls "
    "tenfold with each further bend."
)


def sections(fit: SearchedFit) -> Sections:
    """Put what the search found before the findings of the fit."""
    method = _LAGS if "lags" in fit.dataset else _BREAK
    if "bend" in fit.dataset.dims:
        method += f" {_SEVERAL}"
    report = of_least_squares.sections(fit, search=method)
    report.findings[:0] = findings(fit)
    report.add_figure(fit, "breaks", "The time of the best break. It means little without a dot.")
    report.add_figure(fit, "lags", "The best lags. They mean little without a dot.")
    return report
