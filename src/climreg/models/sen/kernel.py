"""The Theil-Sen slope in every cell."""

from climreg.core.linear.regression import FitOptions
from climreg.core.sen.fit import fit_sen
from climreg.models.regression.kernel import classical_pvalue
from climreg.results.kernel import Arrays, Work


def fit_slopes(work: Work, *, options: FitOptions, is_series: bool = False) -> Arrays:
    """Give what `fit_sen` does, and for a series the classical p-values too."""
    values = fit_sen(work.y, work.design, options, work.schedule)
    if is_series:
        values |= classical_pvalue(fit_sen, options, work)
    return values
