"""Whatever users pass as x, split into named predictors."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from climreg.errors import ClimregError
from climreg.labelled.declared import as_declared
from climreg.labelled.inputs import (
    Predictors,
    as_pandas,
    as_samples,
    measured_names,
    samples_of_series,
)
from climreg.labelled.notes import computed, pending_of
from climreg.labelled.samples import Samples
from climreg.labelled.time.rows import rows_of_table


def as_predictors(
    x: Predictors | None,
    y: Samples | None,
    dim: Hashable | None,
    *,
    keep_time: bool = True,
    wanted: Collection[str] = (),
) -> dict[str, Samples]:
    """Split x into named variables.

    Parameters
    ----------
    x
        One variable, or a table, matrix, dataset, dict or list of them.
    y
        The predictand, if it is known. It tells a field on its grid from a matrix of predictors.
    dim
        The dimension to prefer for the samples.
    keep_time
        Whether a table's column of years is a predictor too. It never is where y has times of its
        own for that column to be paired with.
    wanted
        Names to include even if they tell the time.
    """
    if x is None:
        return {}
    x = as_pandas(x)
    y_has_times = y is not None and y.rows.timed
    variables = _variables_in(x, y, dim, keep_time=keep_time and not y_has_times)
    by_name = {variable.name: variable for variable in variables}
    for variable in variables:
        if by_name[variable.name] is not variable:
            raise ClimregError(f"More than one predictor is named {variable.name!r}. Rename one.")
    if not set(wanted) <= set(by_name):
        by_name |= row_variables(x, by_name)
    return by_name


def row_variables(data: Predictors, variables: Mapping[str, Samples]) -> dict[str, Samples]:
    """Give what else a formula may name: a table's columns of time, and `year` or `month`."""
    if not variables:
        return {}
    rows = next(iter(variables.values())).rows
    columns = {}
    if rows.timed and rows.labels is not None and rows.labels.dtype.kind in "iuf":
        columns[rows.dim] = pd.Series(rows.labels)
    elif rows.timed and rows.axis is not None and rows.axis.unit != "step":
        columns["year"] = pd.Series(rows.axis.dates.year)
        columns["month"] = pd.Series(rows.axis.dates.month)
    if isinstance(data, pd.DataFrame):
        columns |= {str(name): column for name, column in data.items()}
    return {
        name: samples_of_series(column.rename(name), rows, name)
        for name, column in columns.items()
        if name not in variables
    }


def _variables_in(
    x: Any, y: Samples | None, dim: Hashable | None, *, keep_time: bool
) -> list[Samples]:
    """List the variables of x. Those with no name of their own are called x1, x2 and so on."""
    if isinstance(x, xr.Dataset):
        dataset = as_declared(x)
        names = measured_names(dataset, dim if dim in dataset.dims else None)
        x = {name: dataset[name] for name in names}
    if isinstance(x, pd.Series) and str(x.name).lower() == "year":
        x = x.to_frame()
    if isinstance(x, pd.DataFrame):
        return _table_columns(x, dim, keep_time=keep_time)
    if isinstance(x, Mapping):
        return [
            replace(_as_predictor(values, dim, str(key)), name=str(key))
            for key, values in x.items()
        ]
    if isinstance(x, list | tuple) and x and isinstance(x[0], pd.Series | xr.DataArray):
        return [_as_predictor(values, dim, f"x{number}") for number, values in enumerate(x, 1)]
    return _matrix_columns(_as_predictor(x, dim, "x1"), y)


def _as_predictor(x: Any, dim: Hashable | None, name: str) -> Samples:
    if isinstance(x, xr.DataArray) and x.ndim == 1 and pending_of(x):
        # A predictor that all cells share is needed at once, and its notes come in the same pass.
        x = computed(x)
    dims = x.dims if isinstance(x, xr.DataArray | xr.Dataset) else getattr(x, "columns", ())
    if dim not in dims:
        dim = None
    return as_samples(x, dim, name)


def _table_columns(table: pd.DataFrame, dim: Hashable | None, *, keep_time: bool) -> list[Samples]:
    """Take a table's columns as predictors, apart from those that only tell the time."""
    if dim not in table.columns:
        dim = None
    rows, time_columns = rows_of_table(table, dim)
    if len(time_columns) == 1:
        is_only_column = table.shape[1] == 1
        if is_only_column or (keep_time and table[time_columns[0]].dtype.kind in "iuf"):
            time_columns = []
    unnamed = isinstance(table.columns, pd.RangeIndex)
    return [
        samples_of_series(column.rename(None) if unnamed else column, rows, f"x{number}")
        for number, (name, column) in enumerate(table.items(), 1)
        if name not in time_columns
    ]


def _matrix_columns(x: Samples, y: Samples | None) -> list[Samples]:
    """Take the columns of a matrix as predictors, unless they are the cells of a field."""
    if x.array.ndim != 2:
        return [x]
    dim = x.array.dims[1]
    labels = x.array[dim].to_numpy()
    if dim == "mode" and labels.dtype.kind in "iu":  # the scores of EOFs
        labels = np.char.add("mode", labels.astype(str))
    named = labels.dtype.kind in "OUT"
    shared_with_y = y is not None and dim in y.array.dims
    holds_predictors = x.bare or (not shared_with_y and (named or dim == "dim_1"))
    if not holds_predictors:
        return [x]
    columns = []
    for position, label in enumerate(labels):
        name = str(label) if named else f"x{position + 1}"
        columns.append(Samples(name, x.array.isel({dim: position}, drop=True), x.rows))
    return columns
