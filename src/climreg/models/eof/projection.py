"""The scores of new data on modes that were found earlier."""

import functools
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from climreg.blocks.split import over_cells
from climreg.core.arrays import AnyArray, Floats, Scheduler
from climreg.core.cells import Cells
from climreg.core.eof.statistics import or_nan
from climreg.core.markers import without_markers
from climreg.errors import ClimregError
from climreg.labelled import units
from climreg.labelled.align import on_grid
from climreg.labelled.grid.places import axis_of
from climreg.labelled.inputs import Predictand, as_predictand
from climreg.labelled.metadata import described
from climreg.labelled.samples import Samples
from climreg.models.eof.settings import EOFSettings

# An anomaly, and the mark of whether it is present.
_BYTES_A_VALUE = 9


def project(
    dataset: xr.Dataset, settings: EOFSettings, field: Predictand, dim: Hashable | None
) -> xr.DataArray:
    """Do what `EOF.project` describes."""
    grid = dataset["status"]
    if grid.size != settings.cells:
        raise ClimregError("These are only some cells of the modes. Project with the whole result.")
    row_dim = dim or dataset["scores"].dims[0]
    if isinstance(field, xr.DataArray) and row_dim in field.coords and not field[row_dim].ndim:
        field = field.expand_dims(row_dim)
    new = as_predictand(field, dim, "the new data")
    if units.differ(new.units, settings.predictand_units):
        raise ClimregError(
            f"{new.name} is in {new.units}, and the modes are of values in "
            f"{settings.predictand_units}. Convert it first."
        )

    further = _further_dims(new, grid)
    target = grid.expand_dims({name: new.array.sizes[name] for name in further})
    anomalies, present = _anomalies(new, dataset, settings, target)
    pattern = np.nan_to_num(dataset["pattern"].to_numpy())
    weighted = pattern * dataset["weight"].to_numpy()
    lengths = (weighted * pattern).reshape(len(pattern), -1).sum(axis=1)
    scores = np.tensordot(anomalies, np.moveaxis(weighted, 0, -1), grid.ndim) / or_nan(lengths)
    has_values = present.any(axis=tuple(range(1 + len(further), present.ndim)))

    coords: dict[Hashable, Any] = {"mode": dataset["mode"].variable}
    coords |= {name: new.array[name].variable for name in further if name in new.array.coords}
    if new.rows.labels is not None:
        coords[new.dim] = new.rows.labels.rename(new.dim)
    return xr.DataArray(
        np.where(has_values[..., None], scores, np.nan),
        coords,
        (new.dim, *further, "mode"),
        name="scores",
        attrs=described("score"),
    )


def _further_dims(new: Samples, grid: xr.DataArray) -> list[Hashable]:
    """List the dimensions of new data beyond those of the modes' grid, such as members."""
    dims = new.array.dims[1:]
    if len(dims) < grid.ndim:
        raise ClimregError(
            f"{new.name} has the dimensions {new.array.dims}, and needs time and {grid.dims}. Pass "
            "a field on the grid of the modes."
        )
    if len(dims) == grid.ndim:
        return []
    return [dim for dim in dims if dim not in grid.dims and not axis_of(new.array[dim])]


def _anomalies(
    new: Samples, dataset: xr.Dataset, settings: EOFSettings, target: xr.DataArray
) -> tuple[Any, Any]:
    """Give the anomalies (row, ...) on the target's grid, and where they are present."""
    n_rows = new.rows.size
    empty = target.expand_dims({new.dim: n_rows})
    source = on_grid(new, replace(new, array=empty), np.arange(n_rows), screen=True)
    coef = dataset["climatology_coef"].where(dataset["weight"] > 0).variable
    kept = {"coef": coef.set_dims({"column": len(coef), **target.sizes})}
    compute = functools.partial(_less_climatology, _columns(new, settings))
    values = over_cells(compute, [source], target.sizes, kept, _BYTES_A_VALUE * n_rows)
    return values["anomalies"], values["present"]


def _columns(new: Samples, settings: EOFSettings) -> Floats:
    """Give the columns (column, row) of the cycle and the mean at the new rows."""
    mean = np.ones((1, new.rows.size))
    cycle = settings.fitted_cycle
    if not cycle.size:
        return mean
    axis = new.rows.axis
    if axis is None or not axis.is_dated:
        raise ClimregError(
            f"The modes are of departures from the annual cycle, so {new.name} needs dates. Give "
            "it a time coordinate."
        )
    columns = np.vstack([cycle.columns(axis), mean])
    if np.isnan(columns).any():
        raise ClimregError(
            f"{new.name} has calendar months that the modes never saw, so their mean is unknown. "
            "Keep only the months of the analysis."
        )
    return columns


def _less_climatology(
    columns: Floats, fields: Sequence[Cells], kept: Mapping[str, AnyArray], _: Scheduler
) -> dict[str, AnyArray]:
    (field,) = fields
    series = field.gather(slice(None))
    if field.screen:
        series = without_markers(series)[0]
    coef = kept["coef"]
    anomalies = series.T - columns.T @ np.nan_to_num(coef)
    present = np.isfinite(anomalies) & ~np.isnan(coef[-1])
    anomalies[~present] = 0
    return {"anomalies": anomalies, "present": present}
