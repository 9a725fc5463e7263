"""Means over an area."""

import functools
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from climreg.blocks.source import Source
from climreg.blocks.split import over_cells
from climreg.core import averages
from climreg.core.arrays import AnyArray, Bytes, Floats, Integers
from climreg.errors import ClimregError
from climreg.labelled.declared import mapping_names
from climreg.labelled.derived import all_coords, derived
from climreg.labelled.grid.areas import cell_areas
from climreg.labelled.grid.places import AXES, find_axis
from climreg.labelled.inputs import as_predictand
from climreg.labelled.notes import Notes
from climreg.labelled.samples import Samples
from climreg.labelled.time.rows import sample_dimension
from climreg.labelled.totals import screened_totals

# A name for the first dimension of each summary of the cells, which no grid will have.
_SUMMARY_DIM = "climreg_part"


class _Weights(NamedTuple):
    """A weight for each cell, along the dimensions that are averaged, and whether it is an area."""

    values: xr.Variable
    are_areas: bool


def area_mean(data: xr.DataArray, *, dim: Hashable | None = None) -> xr.DataArray:
    """Average over the cells that have a value at each time, weighting them by area.

    The areas are those that `cell_measures` names, or else follow from the cells' bounds, or else
    from their latitudes and longitudes. Stations count equally.

    Where warm and cold cells come and go, the change of coverage would make a trend. Each value
    is then taken as its time's mean plus its cell's offset in that calendar month, both are fitted
    by least squares, and a note says so. Anomalies are averaged as they are. docs/alignment.md
    has the rules.

    Parameters
    ----------
    data
        A field, a single map, or stations with latitudes and longitudes. Dask input stays lazy.
    dim
        The dimension of time, if that is not evident.

    Returns
    -------
    xarray.DataArray
        The mean along time and any other dimension that is not horizontal, such as a level or a
        member. It is NaN where no cell has a value. A single map gives a single number.

    Examples
    --------
    A cell at 60 degrees north has half the area of one at the equator.

    >>> import xarray as xr
    >>> import climreg as cr
    >>> grid = {"year": [2000, 2001], "lat": [0, 60], "lon": [0, 10]}
    >>> field = xr.DataArray([[[30, 30], [0, 0]], [[31, 31], [4, 4]]], grid)
    >>> cr.area_mean(field).round(6).values.tolist()
    [20.0, 22.0]
    """
    if dim is None and sample_dimension(data) is None:
        # A single map is averaged as a record with one time.
        return area_mean(data.expand_dims("sample"), dim="sample").squeeze("sample")
    samples = as_predictand(data, dim)
    weights, are_areas = _weights(samples)

    notes = Notes()
    values, totals = screened_totals(samples, weights, notes)
    if not are_areas:
        notes.lines.append(
            f"{samples.name} is not on a grid, so its points count equally in the mean."
        )
    kept_dims = [each for each in values.dims if each not in weights.dims]
    means = xr.Variable(kept_dims, totals.means)
    if totals.may_have_gaps and len(values) > 1 and not _are_anomalies(samples):
        means = _allow_for_coverage(samples, values, weights=weights, means=means, notes=notes)

    # A grid mapping says where cells lie, and the mean has none.
    mappings = mapping_names(samples.array.variable)
    kept_coords = {
        name: coordinate
        for name, coordinate in all_coords(samples).items()
        if set(coordinate.dims).isdisjoint(weights.dims)
        and name not in mappings
        and "grid_mapping_name" not in coordinate.attrs
    }
    mean = derived(samples, means, kept_coords, "area mean", notes)
    mean.attrs.pop("grid_mapping", None)
    mean.encoding.pop("grid_mapping", None)
    return mean


def _weights(samples: Samples) -> _Weights:
    """Weight the cells by their areas, or equally where they have none."""
    grid = samples.grid
    areas = cell_areas(grid)
    places = [find_axis(grid, axis) for axis in AXES]
    horizontal_dims: set[Hashable] = set()
    for coordinate in (*places, areas):
        if coordinate is not None:
            horizontal_dims.update(coordinate.dims)
    if not horizontal_dims:
        raise ClimregError(
            f"area_mean needs latitudes and longitudes, and {samples.name} has none that vary. "
            "Name those coordinates lat and lon."
        )
    sizes = {dim: size for dim, size in grid.sizes.items() if dim in horizontal_dims}
    if areas is None:
        return _Weights(xr.Variable((), 1.0).set_dims(sizes), are_areas=False)
    return _Weights(areas.variable.set_dims(sizes), are_areas=True)


def _are_anomalies(samples: Samples) -> bool:
    """Tell whether a variable's names, or the record of its preparation, speak of anomalies."""
    attrs = samples.array.attrs
    words = f"{samples.name} {samples.steps} {attrs.get('long_name')} {attrs.get('standard_name')}"
    return "anom" in words.lower()


def _allow_for_coverage(
    samples: Samples, values: xr.Variable, *, weights: xr.Variable, means: xr.Variable, notes: Notes
) -> xr.Variable:
    """Give the area means that would be had if no cell came or went, and note any change.

    `values` (row, ...) is the field without its markers, and `means` (row, ...) its plain area
    means. Dimensions such as level and member remain in both.
    """
    months = _month_of_each_row(samples)
    summaries = _cell_summaries(samples, values, months, dims=[*means.dims[1:], *weights.dims])
    cell_weights = weights.values.ravel().astype(np.float64)
    correct = functools.partial(_corrected_means, weights=cell_weights, months=months)
    if values.chunks:
        import dask
        import dask.array

        task = dask.delayed(correct)(means.data, *summaries)
        shape = (len(means) + 1, *means.shape[1:])
        corrected = dask.array.from_delayed(task, shape, np.float64)
    else:
        corrected = correct(means.data, *summaries)
    was_corrected = corrected[-1]
    notes.counted(functools.partial(_coverage_note, samples.name), was_corrected)
    return means.copy(data=corrected[:-1])


def _month_of_each_row(samples: Samples) -> Integers:
    """Number the calendar months that the rows (row,) have, from 0. Yearly rows are all 0."""
    axis = samples.rows.axis
    if axis is None or axis.unit in ("year", "step"):
        return np.zeros(len(samples.array), np.int64)
    _, months = np.unique(axis.dates.month, return_inverse=True)
    return months


def _cell_summaries(
    samples: Samples, values: xr.Variable, months: Integers, *, dims: list[Hashable]
) -> list[Any]:
    """Give the arrays of `averages.Summaries` for a field, which are lazy if it is.

    Each has a first dimension of its own, even the variance, and then the grid's `dims` in turn.
    """
    sizes = samples.grid.sizes
    by_name = over_cells(
        lambda cells, _, schedule: averages.cell_summaries(cells[0], months, schedule),
        [Source(values)],
        sizes,
    )
    summaries = []
    for name in averages.Summaries._fields:
        on_grid = xr.Variable((_SUMMARY_DIM, *sizes), by_name[name].reshape(-1, *sizes.values()))
        summaries.append(on_grid.transpose(_SUMMARY_DIM, *dims).data)
    return summaries


def _corrected_means(
    means: Floats,
    present: Bytes,
    monthly_means: Floats,
    variance: Floats,
    *,
    weights: Floats,
    months: Integers,
) -> Floats:
    """Take the effect of changing coverage out of each series of area means.

    Parameters
    ----------
    means : (row, ...)
        The plain area means: a series for each level or member.
    present, monthly_means, variance
        The summaries of the cells, as `_cell_summaries` gives them.
    weights : (cell,)
    months : (row,)

    Returns
    -------
    (row + 1, ...)
        The means, and a last row that is 1 for a series that was corrected and 0 for one that
        had no need. They share an array so that one Dask task gives both.
    """
    output = np.concatenate([means, np.zeros((1, *means.shape[1:]))])
    for index in np.ndindex(means.shape[1:]):
        series: Any = (slice(None), *index)
        cells = averages.Summaries(
            present=_with_one_axis_of_cells(present[series]),
            means=_with_one_axis_of_cells(monthly_means[series]),
            variance=variance[series].ravel(),
        )
        corrected = averages.without_coverage_effect(means[series], cells, weights, months)
        if corrected is not None:
            output[series] = np.append(corrected, 1)
    return output


def _with_one_axis_of_cells(summary: AnyArray) -> AnyArray:
    return summary.reshape(len(summary), -1)


def _coverage_note(name: str, n_corrected: int) -> list[str]:
    if not n_corrected:
        return []
    return [
        f"The cells of {name} that have values change with time, so its area mean allows for "
        "each cell's offset from the others."
    ]
