"""Finding where y and a predictor share a trend that the model lacks, and testing beyond it."""

from dataclasses import replace

import numpy as np

from climreg.core.arrays import Booleans, Floats, Integers, Scheduler
from climreg.core.cells import Cells
from climreg.core.design import Design
from climreg.core.linear.regression import FitOptions, fit_cells
from climreg.core.serial import sandwich

# A series has a trend if a line explains this share of it, or is significant at this level.
_NOTABLE_SHARE, _NOTABLE_P = 0.15, 0.01


def lacks_trend(design: Design) -> bool:
    """Tell whether a model has an intercept and no term in time."""
    return design.intercept and not sandwich.time_degree(design)


def sharing(y: Cells, design: Design, columns: range, schedule: Scheduler) -> Booleans:
    """Tell, as (column, cell), where both y and each of some columns have a trend."""
    found = np.zeros((len(columns), y.n_cells), np.bool_)
    if design.n_rows < sandwich.MIN_VALUES or not lacks_trend(design):
        return found
    base = design.columns[: design.n_base]
    precision = design.precision[: len(base)]
    line = replace(design, columns=base, fields={}, precision=precision, ranked=()).with_line()
    if shared := [column for column in columns if column not in design.fields]:
        values = Cells.view(
            design.columns.T, [np.arange(design.n_rows), np.array(shared)], screen=False
        )
        found[np.array(shared) - columns.start] = _have_trends(values, line, schedule)[:, None]
    for column in set(columns) & set(design.fields):
        found[column - columns.start] = _have_trends(design.fields[column], line, schedule)
    if len(cells := np.flatnonzero(found.any(axis=0))):
        found[:, cells] &= _have_trends(y.at_cells(cells), line, schedule)
    return found


def pvalues_beyond_trend(
    y: Cells, design: Design, options: FitOptions, schedule: Scheduler
) -> Floats:
    """Give p (term, cell) from a model with a trend, where a term shares one with y; else NaN."""
    pvalue = np.full((len(design.columns) - design.n_cycle, y.n_cells), np.nan)
    shared = sharing(y, design, range(design.n_base, len(design.columns)), schedule)
    cells: Integers = np.flatnonzero(shared.any(axis=0))
    if len(cells):
        refit = fit_cells(y.at_cells(cells), design.at_cells(cells).with_line(), options, schedule)
        pvalue[1:, cells] = np.where(shared[:, cells], refit["pvalue"][2:], np.nan)
    return pvalue


def _have_trends(series: Cells, line: Design, schedule: Scheduler) -> Booleans:
    # The classical test is quicker, and clears most cells.
    plain = fit_cells(series, line, FitOptions("classical"), schedule)
    found: Booleans = plain["r2"] >= _NOTABLE_SHARE
    if len(cells := np.flatnonzero(~found & (plain["pvalue"][-1] <= _NOTABLE_P))):
        tested = fit_cells(series.at_cells(cells), line, FitOptions("serial"), schedule)
        found[cells] = tested["pvalue"][-1] <= _NOTABLE_P
    return found
