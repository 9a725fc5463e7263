"""Choosing how each lag is correlated and tested."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Scheduler
from climreg.core.cells import Cells
from climreg.core.correlation.lags import Lagged, with_x
from climreg.core.correlation.one_lag import OneLag, Symmetric
from climreg.core.correlation.scan import Scan
from climreg.core.design import Design, stored_precision
from climreg.core.linear import shared_trend
from climreg.core.linear.regression import FitOptions

_STATISTICS = {
    "r": "f8",
    "pvalue": "f8",
    "z_stderr": "f8",
    "df": "f8",
    "nobs": "i4",
    "status": "i2",
}


def correlate_cells(
    y: Cells, design: Design, lags: Sequence[Lagged], options: FitOptions, schedule: Scheduler
) -> dict[str, AnyArray]:
    """Correlate every cell with x, which stands in for the design's last column.

    Gives `r`, `pvalue`, `z_stderr` (that of Fisher's z), `df`, `nobs` and `status` as (lag, cell),
    and `n_markers` (cell,). Each lag uses all the rows that it can. An x that the cells share is a
    predictor of them; one that is `Cells` too is tested as y's equal.
    """
    results = _correlate(y, design, lags, options, schedule)
    fullest = max(lags, key=lambda each: np.count_nonzero(each.available))
    rows = np.flatnonzero(fullest.available)
    base = replace(design, columns=design.columns[:-1])
    if options.errors == "serial" and shared_trend.lacks_trend(base):
        last = range(len(design.columns) - 1, len(design.columns))
        whole = with_x(design, fullest).at_rows(rows)
        cells = np.flatnonzero(shared_trend.sharing(y.at_rows(rows), whole, last, schedule)[0])
        results["pvalue_detrended"] = np.full(results["r"].shape, np.nan)
        if len(cells):
            lined = design.at_cells(cells).with_line()
            own = [each.at_cells(cells) for each in lags]
            beyond = _correlate(y.at_cells(cells), lined, own, options, schedule)
            results["pvalue_detrended"][:, cells] = beyond["pvalue"]
    return results


def _correlate(
    y: Cells, design: Design, lags: Sequence[Lagged], options: FitOptions, schedule: Scheduler
) -> dict[str, AnyArray]:
    results = {name: np.empty((len(lags), y.n_cells), kind) for name, kind in _STATISTICS.items()}
    if Scan.serves(design, lags, options):
        return results | {"n_markers": Scan(y, design, lags, options, results).run(schedule)}
    n_markers = np.zeros(y.n_cells, np.int64)
    for place, lagged in enumerate(lags):
        rows = np.flatnonzero(lagged.available)
        own = {name: values[place] for name, values in results.items()}
        found = _one_lag(
            y.at_rows(rows), with_x(design, lagged).at_rows(rows), options, schedule, own
        )
        n_markers = np.maximum(n_markers, found)
    return results | {"n_markers": n_markers}


def _one_lag(
    y: Cells, design: Design, options: FitOptions, schedule: Scheduler, results: dict[str, Floats]
) -> AnyArray:
    """Fill in the results, and give the counts of markers."""
    last = len(design.columns) - 1
    equals = last in design.fields
    kind = Symmetric if equals and options.errors == "serial" else OneLag
    one = kind(y, design, options, schedule)
    one.report(results)
    if equals and options.errors not in ("serial", "classical"):
        # These tests depend on the direction, so the one with the larger p is kept.
        precision = np.append(design.precision[:-1], stored_precision(y.flat.dtype))
        turned = replace(design, fields={**design.fields, last: y}, precision=precision)
        other = {name: np.empty_like(values) for name, values in results.items()}
        OneLag(design.fields[last], turned, options, schedule).report(other)
        kept = (other["pvalue"] > results["pvalue"]) | np.isnan(other["pvalue"])
        for name in ("pvalue", "df", "z_stderr"):
            results[name][kept] = other[name][kept]
    return one.n_markers
