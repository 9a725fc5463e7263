"""A record without its trend, and one without its fast variations."""

from collections.abc import Callable, Hashable
from numbers import Real

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import Floats
from climreg.core.averages.smoothing import SmoothingSpline
from climreg.core.cells import Cells
from climreg.core.design import DOUBLE_PRECISION, Design
from climreg.core.linear.regression import FitOptions, fit_cells
from climreg.design.cycle import Cycle
from climreg.errors import ClimregError, OptionError
from climreg.labelled.derived import all_coords, derived, from_series
from climreg.labelled.inputs import Predictand, as_predictand, numeric_variables
from climreg.labelled.notes import Notes
from climreg.labelled.samples import Samples
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.steps import Step

_LINE_TERMS = 2


def detrend(data: Predictand, *, dim: Hashable | None = None) -> xr.DataArray | xr.Dataset:
    """Take each cell's straight line out, and keep its mean and its annual cycle.

    The line is that of `trend`, fitted with the cycle on the values that the cell has. To test a
    relation beyond a trend, pass trend=True to `regress` or `correlate`, which count it in their
    degrees of freedom.

    Parameters
    ----------
    data
        A series, a table or a field. Dask input stays lazy.
    dim
        The dimension of time, if that is not evident.

    Returns
    -------
    xarray.DataArray or xarray.Dataset
        In the shape and units of `data`. A cell with too few values for a line is NaN.

    Examples
    --------
    >>> import pandas as pd
    >>> import climreg as cr
    >>> years = pd.Index([2000, 2001, 2002, 2003], name="year")
    >>> cr.detrend(pd.Series([1.0, 3.0, 3.0, 5.0], years)).round(6).values.tolist()
    [2.8, 3.6, 2.4, 3.2]
    """
    if isinstance(data, xr.Dataset):
        return _each_variable(data, dim, lambda variable: detrend(variable, dim=dim))
    samples, axis = _with_axis(data, dim)
    return _filtered(data, samples, _LineAndCycle(axis).without_line, "detrended")


def lowpass(
    data: Predictand, *, years: float = 10, dim: Hashable | None = None
) -> xr.DataArray | xr.Dataset:
    """Keep the variations that are slower than some years.

    The filter is a smoothing spline. It halves a wave whose period is `years`, keeps 94% of one
    twice as long, and 6% of one half as long. It reaches both ends of the record, where it is less
    certain, and leaves a straight line as it is. A gap stays one. See "Low-pass" in
    docs/methods.md.

    Parameters
    ----------
    data
        A series, a table or a field. Dask input stays lazy.
    years
        The period that is halved. Above one year, the annual cycle is taken out first.
    dim
        The dimension of time, if that is not evident.

    Returns
    -------
    xarray.DataArray or xarray.Dataset
        In the shape and units of `data`.

    Examples
    --------
    >>> import pandas as pd
    >>> import climreg as cr
    >>> line = pd.Series(range(30), pd.RangeIndex(1981, 2011, name="year"), dtype=float)
    >>> cr.lowpass(line + [1, -1] * 15, years=10).round(1).values[13:17].tolist()
    [13.0, 14.0, 15.0, 16.0]
    """
    if isinstance(years, bool) or not (isinstance(years, Real) and 0 < float(years) < np.inf):
        raise OptionError(f"years={years!r} is not a number above zero, such as 10.")
    if isinstance(data, xr.Dataset):
        return _each_variable(data, dim, lambda variable: lowpass(variable, years=years, dim=dim))
    samples, axis = _with_axis(data, dim)
    if axis.unit == "step":
        raise ClimregError(f"{samples.name} has no dates or years. Give it a time coordinate.")
    times = np.unique(axis.times)
    if len(times) < 3:
        raise ClimregError(
            f"{samples.name} has {len(times)} times, and a filter needs three or more."
        )
    shortest = 2 * float(np.median(np.diff(times)))
    if years <= shortest:
        raise ClimregError(
            f"{samples.name} is {axis.frequency}, so it has no wave as fast as {years:g} years. "
            f"Choose a period above {shortest:.3g}."
        )
    spline = SmoothingSpline(axis.times, float(years))
    fit = _LineAndCycle(axis)

    def smooth(series: Floats) -> Floats:
        # Left in, the cycle would bend the ends of the curve, and the edges of its gaps.
        return spline(fit.without_cycle(series) if years > 1 else series)

    return _filtered(data, samples, smooth, f"{years:g}-year low-pass")


class _LineAndCycle:
    """Fits a line and any annual cycle to series (cell, row), as `trend` does."""

    def __init__(self, axis: TimeAxis) -> None:
        cycle, _ = Cycle.choose(axis, "auto", intercept=True, n_terms=_LINE_TERMS)
        self._times = axis.times - axis.times.mean()
        self._cycle = cycle.columns(axis) if cycle.size else np.empty((0, len(axis)))
        columns = np.vstack([self._cycle, np.ones(len(axis)), self._times])
        self._design = Design(
            columns=columns,
            fields={},
            precision=np.full(len(columns), DOUBLE_PRECISION),
            root_weights=np.ones(len(axis)),
            steps=axis.steps,
            n_cycle=cycle.size,
            indicators=cycle.kind == "months",
        )

    def without_line(self, series: Floats) -> Floats:
        """Take the line out, in place, about its mean on each cell's own rows."""
        fitted = self._fit(series)
        slopes = fitted["coef"][-1]
        series -= np.outer(slopes, self._times)
        # The times are centred on all the rows, which leaves only the cells with gaps to shift.
        gappy = np.flatnonzero(fitted["nobs"] < len(self._times))
        present = ~np.isnan(series[gappy])
        mean_times = present @ self._times / present.sum(axis=1)
        series[gappy] += (slopes[gappy] * mean_times)[:, None]
        return series

    def without_cycle(self, series: Floats) -> Floats:
        """Take the cycle's departures from its mean out, in place."""
        if not len(self._cycle):
            return series
        fitted = self._fit(series)
        series -= fitted["cycle_coef"].T @ self._cycle
        series[np.isnan(fitted["coef"][0])] = np.nan
        return series

    def _fit(self, series: Floats) -> dict[str, Floats]:
        cells = Cells.of_series(series)
        return fit_cells(cells, self._design, FitOptions(min_count=_LINE_TERMS))


def _with_axis(data: Predictand, dim: Hashable | None) -> tuple[Samples, TimeAxis]:
    """Take data and their times. Rows that have none are consecutive steps."""
    samples = as_predictand(data, dim, "the data")
    axis = samples.rows.axis or TimeAxis(pd.RangeIndex(samples.rows.size), Step("step"))
    axis.refuse_repeats(samples.name, allow_visits=True)
    return samples, axis


def _each_variable(
    data: xr.Dataset, dim: Hashable | None, function: Callable[[xr.DataArray], object]
) -> xr.Dataset:
    variables = numeric_variables(data, dim)
    return xr.Dataset(
        {name: function(array) for name, array in variables.items()}, attrs=data.attrs
    )


def _filtered(
    data: Predictand, samples: Samples, function: Callable[[Floats], Floats], step: str
) -> xr.DataArray:
    notes = Notes()
    n_rows = samples.rows.size
    dtype = np.result_type(samples.array.dtype, np.float32)
    values = from_series(samples, np.arange(n_rows), function, n_rows, dtype, notes)
    result = derived(samples, values, all_coords(samples), step, notes)
    return result.transpose(*data.dims) if isinstance(data, xr.DataArray) else result
