"""The correlation in every cell, as a regression on a base and then on x."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Booleans, Floats
from climreg.core.cells import Cells
from climreg.core.correlation import Lagged, correlate_cells
from climreg.core.linear.regression import FitOptions
from climreg.results.kernel import Arrays, Work


class LaggedPredictor(NamedTuple):
    """x at each lag.

    Attributes
    ----------
    shared
        Its values (used row,) at each lag. Empty for a field, whose lags follow y as series.
    available : (lag, used row)
        Where it has a time at all.
    precision
        The relative rounding of its stored values.
    """

    shared: Sequence[Floats]
    available: Booleans
    precision: float


def correlate_lags(
    work: Work, *, x: LaggedPredictor, options: FitOptions, ranked: bool, symmetric: bool
) -> Arrays:
    """Give each statistic as (lag, cell). `work.design` holds what is taken out of y and x."""
    base = work.design
    n_columns = len(base.columns) + 1
    # The last column is a place for x. Every column after the intercept is ranked, if any is.
    design = replace(
        base,
        columns=np.vstack([base.columns, np.zeros(base.n_rows)]),
        precision=np.append(base.precision, x.precision),
        ranked=tuple(range(base.n_cycle + 1, n_columns)) if ranked else (),
    )
    values: Sequence[Floats | Cells] = x.shared or work.series[1:]
    if symmetric and x.shared and options.errors != "classical":
        # The core treats x as y's equal where both are fields.
        values = [_in_every_cell(series, work.y.n_cells) for series in x.shared]
    lags = [Lagged(series, rows) for series, rows in zip(values, x.available, strict=True)]
    return correlate_cells(work.y, design, lags, options, work.schedule)


def _in_every_cell(series: Floats, n_cells: int) -> Cells:
    """View one series as a field, without copying it."""
    picks = [np.arange(len(series)), np.zeros(n_cells, np.int64)]
    return Cells.view(series[:, None], picks, screen=False)
