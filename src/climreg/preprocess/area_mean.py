"""Means over an area."""

import functools
from collections.abc import Hashable
from typing import Any

import numpy as np
import xarray as xr

from climreg.blocks.source import Source
from climreg.blocks.split import over_cells
from climreg.core import averages
from climreg.core.arrays import AnyArray, Floats, Integers
from climreg.errors import ClimregError
from climreg.labelled.derived import all_coords, derived
from climreg.labelled.grid.areas import cell_areas
from climreg.labelled.grid.places import AXES, find_axis
from climreg.labelled.inputs import as_predictand
from climreg.labelled.notes import Notes
from climreg.labelled.samples import Samples
from climreg.labelled.time.rows import sample_dimension
from climreg.labelled.totals import screened_totals


def area_mean(data: xr.DataArray, *, dim: Hashable | None = None) -> xr.DataArray:
    """Average over the cells that have a value at each time, weighting them by area.

    The areas are those that `cell_measures` names, or else follow from the cells' bounds, or else
    from their latitudes and longitudes. Stations count equally. `dim` is the dimension of time.

    Where warm and cold cells come and go, each cell's offset from the others is allowed for, so
    that the change of coverage makes no trend. Anomalies are averaged as they are.
    """
    if dim is None and sample_dimension(data) is None:
        return area_mean(data.expand_dims("sample"), dim="sample").squeeze("sample")
    samples = as_predictand(data, dim)
    notes = Notes()
    weights, by_area = _weights(samples)
    values, totals = screened_totals(samples, weights, notes)
    if not by_area:
        notes.lines.append(
            f"{samples.name} is not on a grid, so its points count equally in the mean."
        )
    if totals is None:
        means = xr.DataArray(values).weighted(xr.DataArray(weights)).mean(weights.dims).variable
    else:
        means = xr.Variable(
            [each for each in values.dims if each not in weights.dims], totals.means
        )
    if (totals is None or totals.has_gaps) and len(values) > 1 and not _are_anomalies(samples):
        means = _allowing_for_coverage(samples, values, weights, means, notes)
    coords = all_coords(samples)
    coords = {name: each for name, each in coords.items() if not {*weights.dims} & {*each.dims}}
    return derived(samples, means, coords, "area mean", notes)


def _weights(samples: Samples) -> tuple[xr.Variable, bool]:
    """Give a weight for each cell that is averaged, and whether those are areas."""
    grid = samples.grid
    areas = cell_areas(grid)
    places = [each for axis in AXES if (each := find_axis(grid, axis)) is not None]
    over = {dim for each in (*places, areas) if each is not None for dim in each.dims}
    if not over:
        raise ClimregError(
            f"area_mean needs latitudes and longitudes, and {samples.name} has none that vary. "
            "Name those coordinates lat and lon."
        )
    weights = xr.Variable((), 1.0) if areas is None else areas.variable
    sizes = {dim: size for dim, size in grid.sizes.items() if dim in over}
    return weights.set_dims(sizes), areas is not None


def _are_anomalies(samples: Samples) -> bool:
    attrs = samples.array.attrs
    words = f"{samples.name} {samples.steps} {attrs.get('long_name')} {attrs.get('standard_name')}"
    return "anom" in words.lower()


def _allowing_for_coverage(
    samples: Samples, values: xr.Variable, weights: xr.Variable, means: xr.Variable, notes: Notes
) -> xr.Variable:
    axis = samples.rows.axis
    seasons = np.zeros(len(values), np.int64)
    if axis is not None and axis.unit not in ("year", "step"):
        seasons = np.unique(axis.dates.month, return_inverse=True)[1]
    sizes = samples.grid.sizes
    found = over_cells(
        lambda cells, _, schedule: averages.cell_summaries(cells[0], seasons, schedule),
        [Source(values)],
        sizes,
    )
    summaries = [
        xr.Variable(("climreg_part", *sizes), found[name].reshape(-1, *sizes.values()))
        .transpose("climreg_part", *means.dims[1:], *weights.dims)
        .data
        for name in averages.Summaries._fields
    ]
    mend = functools.partial(_mended, weights.values.ravel().astype(np.float64), seasons)
    if values.chunks:
        import dask
        import dask.array

        task = dask.delayed(mend)(means.data, *summaries)
        both = dask.array.from_delayed(task, (len(means) + 1, *means.shape[1:]), np.float64)
    else:
        both = mend(means.data, *summaries)
    notes.counted(functools.partial(_coverage_note, samples.name), both[-1])
    return means.copy(data=both[:-1])


def _mended(weights: Floats, seasons: Integers, means: Floats, *summaries: AnyArray) -> Floats:
    """Give the means (row, ...) and, in one more row, whether each series of them was mended."""
    found = np.concatenate([means, np.zeros((1, *means.shape[1:]))])
    for index in np.ndindex(means.shape[1:]):
        place: Any = (slice(None), *index)
        present, cell_means, variance = (each[place].reshape(len(each), -1) for each in summaries)
        cells = averages.Summaries(present, cell_means, variance[0])
        mended = averages.without_coverage_effect(means[place], cells, weights, seasons)
        if mended is not None:
            found[place] = np.append(mended, 1)
    return found


def _coverage_note(name: str, n_mended: int) -> list[str]:
    note = (
        f"The cells of {name} that have values change with time, so its area mean allows for "
        "each cell's offset from the others."
    )
    return [note] if n_mended else []
