"""A table whose columns are correlated in all pairs."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import xarray as xr

from climreg.errors import OptionError
from climreg.labelled.align import side_by_side
from climreg.labelled.predictors import as_predictors
from climreg.labelled.samples import Samples


def as_table(data: Any, dim: Hashable | None) -> Any:
    """Put the numeric variables of a Dataset or a dict along a second dimension."""
    if not isinstance(data, Mapping):
        return data
    # A column that could not be read as numbers stays, so that its own error is raised.
    variables = [
        variable
        for variable in as_predictors(data, None, dim, keep_time=False).values()
        if variable.array.dtype.kind in "iuf" or "climreg_problem" in variable.array.attrs
    ]
    if len(variables) < 2:
        raise OptionError("Without x, y must hold two or more numeric variables.")
    return side_by_side(variables)


def variables_of(table: Samples) -> dict[str, Samples]:
    """Give each variable of a table as a predictor."""
    array = table.array
    is_table = array.ndim == 2 or (array.ndim > 2 and array.dims[1] == "variable")
    if not is_table or array.shape[1] < 2:
        raise OptionError(
            "Without x, y must be a table of two or more variables, to be correlated in pairs."
        )
    dim = array.dims[1]
    return {
        str(label): Samples(str(label), array.isel({dim: place}, drop=True), table.rows)
        for place, label in enumerate(array[dim].values)
    }


def as_matrix(dataset: xr.Dataset, dim: Hashable) -> xr.Dataset:
    """Turn (predictor, `dim`, ...) into a symmetric (variable, other, ...).

    A pair's two directions differ only by rounding. Both get the numbers of the one whose p is
    larger.
    """
    names = dataset["predictor"].to_numpy()
    table = dataset.drop_vars([name for name, coord in dataset.coords.items() if dim in coord.dims])
    if dim != "variable":
        table = table.rename({dim: "variable"})
    table = table.rename(predictor="other").transpose("variable", "other", ...)
    table = table.assign_coords(variable=names, other=names)

    mirrored = {name: variable.data.swapaxes(0, 1) for name, variable in table.items()}
    is_kept = table["pvalue"].data >= mirrored["pvalue"]
    merged = {name: np.where(is_kept, table[name].data, mirrored[name]) for name in mirrored}
    # A variable fits itself exactly, which is nothing to flag.
    diagonal = np.expand_dims(np.eye(len(names), dtype=bool), tuple(range(2, is_kept.ndim)))
    merged["status"] = np.where(diagonal, 0, merged["status"]).astype(np.int16)
    return table.copy(data=merged)


def each_pair_once(matrix: xr.Dataset) -> tuple[xr.Dataset, list[tuple[str, str]]]:
    """Give the pairs above the diagonal along a dimension `pair`, and their two names each."""
    names = matrix["variable"].to_numpy()
    first, second = np.triu_indices(len(names), 1)
    listed = matrix.isel(variable=xr.Variable("pair", first), other=xr.Variable("pair", second))
    return listed, list(zip(names[first], names[second], strict=True))
