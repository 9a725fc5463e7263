"""Choosing how each lag is correlated and tested."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers, Scheduler
from climreg.core.cells import Cells
from climreg.core.correlation.equals import correlate_equals
from climreg.core.correlation.lags import Lagged, with_x
from climreg.core.correlation.predictor import PredictorCorrelation
from climreg.core.correlation.scan import Scan, can_scan
from climreg.core.correlation.statistics import blank_statistics
from climreg.core.design import Design
from climreg.core.linear import shared_trend
from climreg.core.linear.regression import FitOptions


def correlate_cells(
    y: Cells, design: Design, lags: Sequence[Lagged], options: FitOptions, schedule: Scheduler
) -> dict[str, AnyArray]:
    """Correlate every cell with x at each lag. See "Correlation" in docs/methods.md.

    x stands in for the design's last column, and each lag uses all the rows that it can. An x that
    the cells share is a predictor of them. One that is a field too is tested as y's equal.

    Returns
    -------
    r, pvalue, z_stderr, df, nobs, status : (lag, cell)
        `z_stderr` is the standard error of Fisher's z.
    n_markers : (cell,)
    pvalue_detrended : (lag, cell)
        Only under the serial test, and if the base has no trend. It is the p with a line held
        fixed where both y and x have a trend, and NaN elsewhere.
    """
    results = _correlate(y, design, lags, options, schedule)
    base = replace(design, columns=design.columns[:-1])
    if options.errors == "serial" and shared_trend.lacks_trend(base):
        results["pvalue_detrended"] = _pvalues_beyond_trend(y, design, lags, options, schedule)
    return results


def _correlate(
    y: Cells, design: Design, lags: Sequence[Lagged], options: FitOptions, schedule: Scheduler
) -> dict[str, AnyArray]:
    results = blank_statistics(len(lags), y.n_cells)
    if can_scan(design, lags, options):
        n_markers = Scan(y, design, lags, options, results).run(schedule)
        return results | {"n_markers": n_markers}

    n_markers = np.zeros(y.n_cells, np.int64)
    for place, lagged in enumerate(lags):
        rows = np.flatnonzero(lagged.available)
        lag_y = y.at_rows(rows)
        lag_design = with_x(design, lagged).at_rows(rows)
        lag_results = {name: values[place] for name, values in results.items()}
        correlate = correlate_equals if isinstance(lagged.values, Cells) else _correlate_predictor
        lag_markers = correlate(lag_y, lag_design, options, schedule, lag_results)
        n_markers = np.maximum(n_markers, lag_markers)
    return results | {"n_markers": n_markers}


def _correlate_predictor(
    y: Cells, design: Design, options: FitOptions, schedule: Scheduler, results: dict[str, AnyArray]
) -> Integers:
    """Fill in the `results` of one lag of a shared x, and give the counts of markers."""
    correlation = PredictorCorrelation(y, design, options, schedule)
    correlation.fill(results)
    return correlation.n_markers


def _pvalues_beyond_trend(
    y: Cells, design: Design, lags: Sequence[Lagged], options: FitOptions, schedule: Scheduler
) -> Floats:
    """Give p (lag, cell) with a line held fixed, in the cells where both y and x have a trend."""
    # The trends are judged once, at the lag that has the most rows.
    fullest = max(lags, key=lambda lagged: np.count_nonzero(lagged.available))
    rows = np.flatnonzero(fullest.available)
    x_columns = range(len(design.columns) - 1, len(design.columns))
    fullest_design = with_x(design, fullest).at_rows(rows)
    (both_trend,) = shared_trend.sharing(y.at_rows(rows), fullest_design, x_columns, schedule)
    cells = np.flatnonzero(both_trend)

    pvalues = np.full((len(lags), y.n_cells), np.nan)
    if len(cells):
        with_line = design.at_cells(cells).with_line()
        cell_lags = [lagged.at_cells(cells) for lagged in lags]
        detrended = _correlate(y.at_cells(cells), with_line, cell_lags, options, schedule)
        pvalues[:, cells] = detrended["pvalue"]
    return pvalues
