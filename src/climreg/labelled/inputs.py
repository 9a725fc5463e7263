"""One variable, in whatever container users pass it, brought to the form of `Samples`."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from climreg.blocks.stored import with_dim_first
from climreg.core.arrays import AnyArray
from climreg.errors import ClimregError, OptionError, listing
from climreg.labelled.declared import (
    as_declared,
    refuse_directions,
    with_declared_area,
    without_flags,
)
from climreg.labelled.samples import Samples
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.forecasts import refuse_starts
from climreg.labelled.time.rows import (
    Rows,
    rows_of_array,
    rows_of_index,
    rows_of_table,
    sample_dimension,
)
from climreg.labelled.time.undated import without_undated

Predictand = xr.DataArray | xr.Dataset | pd.Series | pd.DataFrame | ArrayLike
Predictors = Predictand | Mapping[Any, Any]
# The libraries whose containers are read directly. Any other may be a table that narwhals knows.
_KNOWN_LIBRARIES = ("builtins", "dask", "numpy", "pandas", "xarray")


def as_predictand(y: Predictand, dim: Hashable | None = None, name: str = "y") -> Samples:
    """Take one series, a table with a column for each cell, or a field."""
    samples = as_samples(y, dim, name)
    return replace(samples, array=as_numeric(samples.array, samples.name))


def along_time(data: Predictand, dim: Hashable | None) -> tuple[Samples, TimeAxis]:
    """Take data that are to be prepared, and their time axis."""
    samples = as_predictand(data, dim, "the data")
    axis = samples.rows.axis
    if axis is None:
        raise ClimregError(f"{samples.name} has no times. Give it a time coordinate or index.")
    axis.refuse_repeats(samples.name, allow_visits=True)
    return samples, axis


def numeric_variables(dataset: xr.Dataset, dim: Hashable | None) -> dict[Hashable, xr.DataArray]:
    """Give a dataset's measurements, including those that could not be read as numbers."""
    dataset = as_declared(dataset)
    arrays = {name: dataset[name] for name in measured_names(dataset, dim)}
    return {
        name: array
        for name, array in arrays.items()
        if array.dtype.kind in "iuf" or "climreg_problem" in array.attrs
    }


def as_pandas(data: Any) -> Any:
    """Give a table of polars or Arrow, or an array of records, as pandas, so that names count."""
    if isinstance(data, np.ndarray) and data.dtype.names:
        return pd.DataFrame(data)
    if type(data).__module__.partition(".")[0] in _KNOWN_LIBRARIES:
        return data
    import narwhals

    table = narwhals.from_native(data, pass_through=True, allow_series=True)
    if isinstance(table, narwhals.LazyFrame):
        table = table.collect()
    if isinstance(table, narwhals.Series):
        return pd.Series(table.to_numpy(), name=table.name or None)
    if isinstance(table, narwhals.DataFrame):
        return pd.DataFrame({name: table[name].to_numpy() for name in table.columns})
    return data


def measured_names(dataset: xr.Dataset, dim: Hashable | None = None) -> list[Hashable]:
    """List the variables that have samples, leaving out bounds and grid descriptions."""
    dim = dim or sample_dimension(dataset)
    bounds = {variable.attrs.get("bounds") for variable in dataset.variables.values()}
    names = []
    for name, variable in dataset.data_vars.variables.items():
        has_samples = dim in variable.dims if dim else variable.ndim > 0
        if has_samples and name not in bounds:
            names.append(name)
    return names


def as_numeric(array: xr.DataArray, name: str) -> xr.DataArray:
    """Give an array of real numbers, or name the first value that is not one."""
    if array.dtype.kind in "iufb":
        refuse_directions(array, name)
        is_long_double = array.dtype.itemsize > 8
        if is_long_double:
            return array.astype(np.float64)
        return array
    if problem := array.attrs.get("climreg_problem"):
        raise ClimregError(problem)
    if array.dtype.kind not in "OUST":
        raise ClimregError(f"{name} holds {array.dtype} values. Convert them to real numbers.")
    given = pd.Series(array.to_numpy().ravel(), dtype=object)
    numbers = pd.to_numeric(given, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    unreadable = np.flatnonzero(np.isnan(numbers) & given.notna())
    if unreadable.size:
        row, *cell = np.unravel_index(unreadable[0], array.shape)
        where = f"row {row + 1}"
        if len(cell) == 1:
            column = array[array.dims[1]].values[cell[0]]
            where += f" of {str(column)!r}"
        raise ClimregError(
            f"{name} holds the text {given.iloc[unreadable[0]]!r} in {where}. Drop "
            "columns that are not measurements and replace missing markers with NaN, or let "
            "climreg.read read the file."
        )
    return array.copy(data=numbers.reshape(array.shape))


def as_samples(data: Any, dim: Hashable | None, name: str) -> Samples:
    """Take one variable, of numbers or of text. It is called `name` if it has no name itself."""
    data = as_pandas(data)
    if isinstance(data, xr.Dataset):
        data = _only_variable(as_declared(data), dim, name)
    if isinstance(data, xr.DataArray):
        samples = _samples_of_dataarray(data, dim, name)
    elif isinstance(data, pd.Series):
        samples = samples_of_series(data, rows_of_index(data.index), name)
    elif isinstance(data, pd.DataFrame):
        samples = _samples_of_table(data, dim, name)
    else:
        samples = _samples_of_bare_array(data, dim, name)
    if not samples.array.size:
        raise ClimregError(
            f"{samples.name} is empty: its sizes are {dict(samples.array.sizes)}. Check how it was "
            "selected; a slice must run the same way as its coordinate."
        )
    return samples


def _only_variable(dataset: xr.Dataset, dim: Hashable | None, name: str) -> xr.DataArray:
    names = measured_names(dataset, dim)
    if len(names) != 1:
        raise ClimregError(
            f"{name} is a Dataset with the variables {listing(names) or 'none'}. Pick one, as in "
            f"dataset[{str(next(iter(names), 'name'))!r}]."
        )
    return dataset[names[0]]


def _samples_of_bare_array(data: Any, dim: Hashable | None, name: str) -> Samples:
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(np.result_type(data.dtype, np.float32), copy=False), np.nan)
    try:
        values = data if hasattr(data, "dask") else np.asarray(data)
    except ValueError as error:
        raise ClimregError(f"{name} is not a regular array ({error}). Pad it with NaN.") from error
    if not values.ndim:
        raise OptionError(
            f"{name} is {data!r}, not a series of values. Pass a Series, DataFrame, DataArray or "
            "array; climreg.read opens a file."
        )
    if dim is not None and not isinstance(dim, str):
        raise OptionError(f"dim={dim!r} is not a name. A plain array has its samples on axis 0.")
    dims = [dim or "sample", *(f"dim_{axis}" for axis in range(1, values.ndim))]
    return Samples(name, xr.DataArray(values, dims=dims), Rows(len(values)), bare=True)


def samples_of_series(series: pd.Series, rows: Rows, name: str) -> Samples:
    """Take a series whose rows have been read already, as those of a table's columns have."""
    attrs = dict(series.attrs)
    if isinstance(series.dtype, pd.CategoricalDtype):
        attrs["categories"] = [str(level) for level in series.cat.categories]
    array = xr.DataArray(xr.Variable(rows.dim, _values(series), attrs))
    if series.name is not None:
        name = str(series.name)
    return Samples(name, array, rows)


def _samples_of_table(table: pd.DataFrame, dim: Hashable | None, name: str) -> Samples:
    """Take a table whose columns, apart from those of time, are the cells of one variable."""
    rows, time_columns = rows_of_table(table, dim)
    if time_columns:
        table = table.drop(columns=time_columns)
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in table.dtypes):
        values = table.to_numpy()
    else:
        values = np.stack([_values(column).astype(object) for _, column in table.items()], axis=1)
    columns = table.columns.to_flat_index()
    labels = columns.to_numpy() if columns.dtype.kind in "iuf" else np.array(columns.map(str), str)
    cell_dim = str(table.columns.name or "cell")
    array = xr.DataArray(
        values, dims=(rows.dim, cell_dim), coords={cell_dim: labels}, attrs=table.attrs
    )
    return Samples(name, array, rows)


def _values(series: pd.Series) -> AnyArray:
    """Give a NumPy array, with NaN for what pandas' own types hold as missing."""
    if isinstance(series.dtype, np.dtype):
        return series.to_numpy()
    if pd.api.types.is_numeric_dtype(series.dtype):
        return series.to_numpy(np.float64, na_value=np.nan)
    return series.astype(object).to_numpy(object, na_value=np.nan)


def _samples_of_dataarray(array: xr.DataArray, dim: Hashable | None, name: str) -> Samples:
    if array.name is not None:
        name = str(array.name)
    refuse_starts(array, name)
    if dim is not None and dim not in array.dims:
        raise OptionError(
            f"dim={dim!r} is not a dimension of {name}. It has {listing(array.dims)}."
        )
    dim = dim or sample_dimension(array)
    if dim is None and (array.ndim == 1 or array.dims[:1] in [("dim_0",), ("sample",)]):
        dim = array.dims[0]
    if dim is None:
        raise ClimregError(
            f"{name} has no time axis among its dimensions ({listing(array.dims) or 'none'}). "
            "Name the one along which the samples lie with dim= (--dim)."
        )
    array = without_undated(array, dim, name)
    rows = rows_of_array(array, dim)
    array = without_flags(with_declared_area(array))
    if array.dims[0] != dim:
        array = with_dim_first(array, dim)
    return Samples(name, array, rows)
