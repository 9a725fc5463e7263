"""Least squares in every cell."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from climreg.core.cells import Cells
from climreg.core.linear import shared_trend
from climreg.core.linear.control import Control
from climreg.core.linear.counts import count_kinds
from climreg.core.linear.regression import FitOptions, fit_cells
from climreg.models.regression.kernel import classical_pvalue
from climreg.results.kernel import Arrays, Work
from climreg.results.shared_trend import DETRENDED


def fit_least_squares(
    work: Work,
    *,
    options: FitOptions,
    is_series: bool = False,
    control_of: Callable[[Sequence[Cells]], Control] | None = None,
) -> Arrays:
    """Give what `fit_cells` does, and the p-values that a reader should see beside its own.

    `control_of` makes the noise of a control run from the series that follow y.
    """
    design = work.design
    control = None if control_of is None else control_of(work.series[1:])
    values = fit_cells(work.y, design, replace(options, control=control), work.schedule)
    has_predictors = len(design.columns) > design.n_base
    if options.errors == "serial" and has_predictors and shared_trend.lacks_trend(design):
        values[DETRENDED] = shared_trend.pvalues_beyond_trend(
            work.y, design, options, work.schedule
        )
    values["count_kind"] = count_kinds(work.y, design, values)
    if is_series:
        values |= classical_pvalue(fit_cells, options, work)
    return values
