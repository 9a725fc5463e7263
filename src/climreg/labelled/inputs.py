"""Whatever users pass as y or x, brought to one form."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from climreg.blocks.stored import with_first
from climreg.core.arrays import AnyArray
from climreg.errors import ClimregError, OptionError, listing
from climreg.labelled.declared import (
    as_declared,
    refuse_directions,
    with_declared_area,
    without_flags,
)
from climreg.labelled.notes import computed, known_lines, pending_of
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.rows import (
    Rows,
    rows_of_array,
    rows_of_index,
    rows_of_table,
    sample_dimension,
)

Predictand = xr.DataArray | xr.Dataset | pd.Series | pd.DataFrame | ArrayLike
Predictors = Predictand | Mapping[Any, Any]
_OWN_KINDS = ("builtins", "dask", "numpy", "pandas", "xarray")


@dataclass(frozen=True)
class Samples:
    """One variable. `array` has the samples along its first dimension.

    A `bare` array came without names for its dimensions.
    """

    name: str
    array: xr.DataArray
    rows: Rows
    bare: bool = False

    @property
    def dim(self) -> Hashable:
        """The dimension of the samples."""
        return self.array.dims[0]

    @property
    def units(self) -> str:
        """The declared units, or ""."""
        return str(self.array.attrs.get("units", "")).strip()

    @property
    def notes(self) -> list[str]:
        """What was noted when the variable was read."""
        notes = known_lines(self.array.attrs.get("climreg_notes", ""), pending_of(self.array))
        if self.rows.may_be_end_stamped:
            notes.append(
                f"{self.name} names time bounds that it does not carry, and starts in February. "
                "If each stamp ends its month, let climreg.read open a file that has the bounds."
            )
        return notes

    @property
    def steps(self) -> str:
        """How it was prepared, such as "DJF mean"."""
        return str(self.array.attrs.get("climreg_steps", ""))

    @property
    def declares_markers(self) -> bool:
        """Whether the user named its missing markers, so that no others are to be inferred."""
        return self.array.attrs.get("climreg_missing") == "declared"

    @property
    def files(self) -> list[str]:
        """The files that it was read from."""
        return str(self.array.encoding.get("source", "")).splitlines()

    @property
    def file_name(self) -> str:
        """The name of the first of those, without its folder; or ""."""
        return PurePath(self.files[0]).name if self.files else ""

    @cached_property
    def grid(self) -> xr.DataArray:
        """An empty map with the array's other dimensions and their coordinates."""
        dim, coords = self.dim, self.array.coords
        kept = coords.to_dataset().drop_dims([dim], errors="ignore").coords if coords else None
        empty = np.broadcast_to(np.nan, self.array.shape[1:])
        return xr.DataArray(empty, dims=self.array.dims[1:], coords=kept)


def as_predictand(y: Predictand, dim: Hashable | None = None, name: str = "y") -> Samples:
    """Take one series, a table with a column for each cell, or a field."""
    samples = _as_samples(y, dim, name)
    return replace(samples, array=numeric(samples.array, samples.name))


def along_time(data: Predictand, dim: Hashable | None) -> tuple[Samples, TimeAxis]:
    """Take data that are to be prepared, and their time axis."""
    samples = as_predictand(data, dim, "the data")
    axis = samples.rows.axis
    if axis is None:
        raise ClimregError(f"{samples.name} has no times. Give it a time coordinate or index.")
    axis.refuse_repeats(samples.name, allow_visits=True)
    return samples, axis


def numeric_variables(dataset: xr.Dataset, dim: Hashable | None) -> dict[Hashable, xr.DataArray]:
    """Give a dataset's measurements."""
    dataset = as_declared(dataset)
    found = {name: dataset[name] for name in measured(dataset, dim)}
    return {
        name: each
        for name, each in found.items()
        if each.dtype.kind in "iuf" or "climreg_problem" in each.attrs
    }


def as_pandas(data: Any) -> Any:
    """Give a table of polars or Arrow, or an array of records, as pandas, so that names count."""
    if isinstance(data, np.ndarray) and data.dtype.names:
        return pd.DataFrame(data)
    if type(data).__module__.partition(".")[0] in _OWN_KINDS:
        return data
    import narwhals

    table = narwhals.from_native(data, pass_through=True, allow_series=True)
    table = table.collect() if isinstance(table, narwhals.LazyFrame) else table
    if isinstance(table, narwhals.Series):
        return pd.Series(table.to_numpy(), name=table.name or None)
    if isinstance(table, narwhals.DataFrame):
        return pd.DataFrame({name: table[name].to_numpy() for name in table.columns})
    return data


def as_predictors(
    x: Predictors | None,
    y: Samples | None,
    dim: Hashable | None,
    *,
    keep_time: bool = True,
    wanted: Collection[str] = (),
) -> dict[str, Samples]:
    """Split x into named variables. `dim` is the dimension to prefer for their samples.

    With `keep_time`, a table's column of years is a predictor too, unless y has times of its own
    for it to be paired with. Those `wanted` are included even if they tell the time.
    """
    if x is None:
        return {}
    x = whole = as_pandas(x)
    if isinstance(x, xr.Dataset):
        x = as_declared(x)
        x = {name: x[name] for name in measured(x, dim if dim in x.dims else None)}
    if isinstance(x, pd.Series) and str(x.name).lower() == "year":
        x = x.to_frame()
    if isinstance(x, pd.DataFrame):
        found = _table_columns(x, dim, keep_time=keep_time and not (y and y.rows.timed))
    elif isinstance(x, Mapping):
        found = [replace(_as_predictor(v, dim, str(k)), name=str(k)) for k, v in x.items()]
    elif isinstance(x, list | tuple) and x and isinstance(x[0], pd.Series | xr.DataArray):
        found = [_as_predictor(each, dim, f"x{k}") for k, each in enumerate(x, 1)]
    else:
        found = _split_terms(_as_predictor(x, dim, "x1"), y)
    by_name = {each.name: each for each in found}
    for each in found:
        if by_name[each.name] is not each:
            raise ClimregError(f"More than one predictor is named {each.name!r}. Rename one.")
    if not set(wanted) <= set(by_name):
        by_name |= row_variables(whole, by_name)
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
        columns |= {
            "year": pd.Series(rows.axis.dates.year),
            "month": pd.Series(rows.axis.dates.month),
        }
    if isinstance(data, pd.DataFrame):
        columns |= {str(name): cells for name, cells in data.items()}
    return {
        name: _from_series(cells.rename(name), rows, name)
        for name, cells in columns.items()
        if name not in variables
    }


def measured(dataset: xr.Dataset, dim: Hashable | None = None) -> list[Hashable]:
    """List the variables that have samples, leaving out bounds and grid descriptions."""
    dim = dim or sample_dimension(dataset)
    bounds = {each.attrs.get("bounds") for each in dataset.variables.values()}
    return [
        name
        for name, each in dataset.data_vars.variables.items()
        if name not in bounds and (dim in each.dims if dim else each.ndim)
    ]


def numeric(array: xr.DataArray, name: str) -> xr.DataArray:
    """Give an array of real numbers, or name the first value that is not one."""
    if array.dtype.kind in "iufb":
        refuse_directions(array, name)
        return array.astype(np.float64) if array.dtype.itemsize > 8 else array
    if problem := array.attrs.get("climreg_problem"):
        raise ClimregError(problem)
    if array.dtype.kind not in "OUST":
        raise ClimregError(f"{name} holds {array.dtype} values. Convert them to real numbers.")
    given = pd.Series(array.to_numpy().ravel(), dtype=object)
    numbers = pd.to_numeric(given, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if (wrong := np.flatnonzero(np.isnan(numbers) & given.notna())).size:
        row, *cell = np.unravel_index(wrong[0], array.shape)
        column = f" of {str(array[array.dims[1]].values[cell[0]])!r}" if len(cell) == 1 else ""
        raise ClimregError(
            f"{name} holds the text {given.iloc[wrong[0]]!r} in row {row + 1}{column}. Drop "
            "columns that are not measurements and replace missing markers with NaN, or let "
            "climreg.read read the file."
        )
    return array.copy(data=numbers.reshape(array.shape))


def _as_predictor(x: Any, dim: Hashable | None, name: str) -> Samples:
    if isinstance(x, xr.DataArray) and x.ndim == 1 and pending_of(x):
        x = computed(x)  # a shared predictor is needed at once, and its notes come in that pass
    known = x.dims if isinstance(x, xr.DataArray | xr.Dataset) else getattr(x, "columns", ())
    return _as_samples(x, dim if dim in known else None, name)


def _as_samples(data: Any, dim: Hashable | None, name: str) -> Samples:
    data = as_pandas(data)
    if isinstance(data, xr.Dataset):
        data = _only_variable(as_declared(data), dim, name)
    if isinstance(data, xr.DataArray):
        samples = _from_dataarray(data, dim, name)
    elif isinstance(data, pd.Series):
        samples = _from_series(data, rows_of_index(data.index), name)
    elif isinstance(data, pd.DataFrame):
        samples = _from_table(data, dim, name)
    else:
        samples = _from_array(data, dim, name)
    if not samples.array.size:
        raise ClimregError(
            f"{samples.name} is empty: its sizes are {dict(samples.array.sizes)}. Check how it was "
            "selected; a slice must run the same way as its coordinate."
        )
    return samples


def _only_variable(dataset: xr.Dataset, dim: Hashable | None, name: str) -> xr.DataArray:
    names = measured(dataset, dim)
    if len(names) != 1:
        raise ClimregError(
            f"{name} is a Dataset with the variables {listing(names) or 'none'}. Pick one, as in "
            f"dataset[{str(next(iter(names), 'name'))!r}]."
        )
    return dataset[names[0]]


def _from_array(data: Any, dim: Hashable | None, name: str) -> Samples:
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


def _from_series(series: pd.Series, rows: Rows, name: str) -> Samples:
    attrs = dict(series.attrs)
    if isinstance(series.dtype, pd.CategoricalDtype):
        attrs["categories"] = [str(level) for level in series.cat.categories]
    array = xr.DataArray(xr.Variable(rows.dim, _values(series), attrs))
    return Samples(name if series.name is None else str(series.name), array, rows)


def _from_table(table: pd.DataFrame, dim: Hashable | None, name: str) -> Samples:
    rows, time_columns = rows_of_table(table, dim)
    table = table.drop(columns=time_columns) if time_columns else table
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in table.dtypes):
        values = table.to_numpy()
    else:
        values = np.stack([_values(column).astype(object) for _, column in table.items()], axis=1)
    columns, cell = table.columns.to_flat_index(), str(table.columns.name or "cell")
    labels = columns.to_numpy() if columns.dtype.kind in "iuf" else np.array(columns.map(str), str)
    array = xr.DataArray(values, dims=(rows.dim, cell), coords={cell: labels}, attrs=table.attrs)
    return Samples(name, array, rows)


def _values(series: pd.Series) -> AnyArray:
    if isinstance(series.dtype, np.dtype):
        return series.to_numpy()
    if pd.api.types.is_numeric_dtype(series.dtype):
        return series.to_numpy(np.float64, na_value=np.nan)
    return series.astype(object).to_numpy(object, na_value=np.nan)


def _from_dataarray(array: xr.DataArray, dim: Hashable | None, name: str) -> Samples:
    name = name if array.name is None else str(array.name)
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
    rows = rows_of_array(array, dim)
    array = without_flags(with_declared_area(array))
    return Samples(name, array if array.dims[0] == dim else with_first(array, dim), rows)


def _table_columns(table: pd.DataFrame, dim: Hashable | None, *, keep_time: bool) -> list[Samples]:
    rows, time_columns = rows_of_table(table, dim if dim in table.columns else None)
    if len(time_columns) == 1 and (
        table.shape[1] == 1 or (keep_time and table[time_columns[0]].dtype.kind in "iuf")
    ):
        time_columns = []
    numbered = isinstance(table.columns, pd.RangeIndex)
    return [
        _from_series(column.rename(None) if numbered else column, rows, f"x{place}")
        for place, (name, column) in enumerate(table.items(), 1)
        if name not in time_columns
    ]


def _split_terms(x: Samples, y: Samples | None) -> list[Samples]:
    """Take the columns of a matrix as terms, unless they are y's cells."""
    if x.array.ndim != 2:
        return [x]
    dim = x.array.dims[1]
    labels = x.array[dim].to_numpy()
    named = labels.dtype.kind in "OUT"
    if not x.bare and ((y is not None and dim in y.array.dims) or not (named or dim == "dim_1")):
        return [x]
    return [
        Samples(str(label) if named else f"x{k + 1}", x.array.isel({dim: k}, drop=True), x.rows)
        for k, label in enumerate(labels)
    ]
