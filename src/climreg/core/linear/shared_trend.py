"""Finding where y and a predictor share a trend that the model lacks, and testing beyond it.

The rule for what counts as a trend is among the notes of "The serial test" in docs/methods.md.
"""

from dataclasses import replace

import numpy as np

from climreg.core.arrays import Booleans, Floats, Scheduler
from climreg.core.cells import Cells
from climreg.core.design import Design
from climreg.core.linear.regression import FitOptions, fit_cells
from climreg.core.serial import sandwich

# A series has a trend if a line explains this share of it, or is significant at this level.
_NOTABLE_SHARE = 0.15
_NOTABLE_P = 0.01


def lacks_trend(design: Design) -> bool:
    """Tell whether a model has an intercept and no term in time."""
    return design.intercept and sandwich.time_degree(design) == 0


def sharing(y: Cells, design: Design, columns: range, schedule: Scheduler) -> Booleans:
    """Tell, as (column, cell), where both y and each of some columns have a trend."""
    has_trend = np.zeros((len(columns), y.n_cells), np.bool_)
    if design.n_rows < sandwich.MIN_VALUES or not lacks_trend(design):
        return has_trend
    line = _line_alone(design)

    common = np.array([column for column in columns if column not in design.fields], np.int64)
    if len(common):
        series = Cells.view(design.columns.T, [np.arange(design.n_rows), common], screen=False)
        has_trend[common - columns.start] = _have_trends(series, line, schedule)[:, None]
    for column, field in design.fields.items():
        if column in columns:
            has_trend[column - columns.start] = _have_trends(field, line, schedule)

    # Only where some predictor has a trend does y need to be looked at.
    cells = np.flatnonzero(has_trend.any(axis=0))
    if len(cells):
        has_trend[:, cells] &= _have_trends(y.at_cells(cells), line, schedule)
    return has_trend


def pvalues_beyond_trend(
    y: Cells, design: Design, options: FitOptions, schedule: Scheduler
) -> Floats:
    """Give p (term, cell) from a model with a trend, where a term shares one with y; else NaN."""
    pvalue = np.full((len(design.columns) - design.n_cycle, y.n_cells), np.nan)
    shares_trend = sharing(y, design, range(design.n_base, len(design.columns)), schedule)
    cells = np.flatnonzero(shares_trend.any(axis=0))
    if len(cells):
        refit = fit_cells(y.at_cells(cells), design.at_cells(cells).with_line(), options, schedule)
        # The predictors are the last terms of both models.
        predictors = slice(-len(shares_trend), None)
        beyond_trend = refit["pvalue"][predictors]
        pvalue[predictors, cells] = np.where(shares_trend[:, cells], beyond_trend, np.nan)
    return pvalue


def _line_alone(design: Design) -> Design:
    """Give a design of the same base and a line in time."""
    base = replace(
        design,
        columns=design.columns[: design.n_base],
        precision=design.precision[: design.n_base],
        fields={},
        ranked=(),
    )
    return base.with_line()


def _have_trends(series: Cells, line: Design, schedule: Scheduler) -> Booleans:
    """Tell which series have a trend, given a design whose last column is a line in time."""
    # The classical test is quicker, and clears most cells.
    classical = fit_cells(series, line, FitOptions(errors="classical"), schedule)
    has_trend: Booleans = classical["r2"] >= _NOTABLE_SHARE
    undecided = np.flatnonzero(~has_trend & (classical["pvalue"][-1] <= _NOTABLE_P))
    if len(undecided):
        serial = fit_cells(series.at_cells(undecided), line, FitOptions(errors="serial"), schedule)
        has_trend[undecided] = serial["pvalue"][-1] <= _NOTABLE_P
    return has_trend
