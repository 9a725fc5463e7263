"""A design matrix as plain arrays and JSON. docs/saved-results.md lists them."""

from collections.abc import Hashable, Mapping
from typing import Any

import cftime
import numpy as np
import pandas as pd
import xarray as xr

from climreg.blocks.source import Source
from climreg.blocks.split import materialised
from climreg.core.arrays import AnyArray
from climreg.design.matrix import DesignMatrix
from climreg.design.spec import DesignSpec

# The prefix keeps these dimensions apart from y's own.
USED_ROW = "climreg_used_row"
_ROW = "climreg_row"
_COLUMN = "climreg_column"
_FIELD = "field_"
_EPOCH = "microseconds since 1970-01-01"
_PLAIN = "plain"


def matrix_to_arrays(matrix: DesignMatrix) -> tuple[dict[str, Any], dict[str, Any]]:
    """Give the variables that hold a design matrix, and a header in the types of JSON."""
    arrays: dict[str, Any] = {
        "columns": ((_COLUMN, USED_ROW), matrix.columns),
        "precision": (_COLUMN, matrix.precision),
        "weights": (USED_ROW, matrix.weights),
        "steps": (USED_ROW, matrix.steps),
        "used": (_ROW, matrix.used.astype(np.int8)),
    }
    header: dict[str, Any] = {"recipe": matrix.spec.to_dict()}
    if matrix.labels is not None:
        labels, header["labels"] = _encode_labels(matrix.labels)
        arrays["labels"] = (_ROW, labels)
    if matrix.seasons is not None:
        arrays["months"] = (USED_ROW, matrix.seasons.astype(np.int8))
    for column, source in matrix.fields.items():
        arrays[f"{_FIELD}{column}"] = source_to_array(source)
    return arrays, header


def matrix_from_arrays(
    arrays: xr.Dataset, header: Mapping[str, Any], dim: Hashable
) -> DesignMatrix:
    """Undo `matrix_to_arrays`. `dim` is the dimension of y's rows."""
    fields = {
        int(str(name).removeprefix(_FIELD)): source_from_array(array, dim)
        for name, array in arrays.data_vars.items()
        if str(name).startswith(_FIELD)
    }
    labels = None
    if "labels" in arrays:
        labels = _decode_labels(arrays["labels"].to_numpy(), header["labels"]).rename(dim)
    seasons = None
    if "months" in arrays:
        seasons = arrays["months"].to_numpy().astype(np.uint8)
    return DesignMatrix(
        spec=DesignSpec.from_dict(header["recipe"]),
        labels=labels,
        used=arrays["used"].to_numpy().astype(np.bool_),
        columns=np.ascontiguousarray(arrays["columns"].to_numpy(), np.float64),
        fields=dict(sorted(fields.items())),
        precision=arrays["precision"].to_numpy(),
        weights=arrays["weights"].to_numpy(),
        steps=arrays["steps"].to_numpy(),
        seasons=seasons,
    )


def source_to_array(source: Source) -> xr.Variable:
    """Read a variable at the rows used."""
    values = materialised(source)
    return xr.Variable((USED_ROW, *values.dims[1:]), values.data)


def source_from_array(array: xr.DataArray, dim: Hashable, *, screen: bool = False) -> Source:
    """Undo `source_to_array`."""
    return Source(array.rename({USED_ROW: dim}).variable, screen=screen)


def _encode_labels(labels: pd.Index) -> tuple[AnyArray, str]:
    """Give numbers or text, and their kind. With CF units, CDO would date the whole result."""
    if isinstance(labels, xr.CFTimeIndex):
        return cftime.date2num(labels.to_numpy(), _EPOCH).astype(np.int64), labels.calendar
    if labels.dtype.kind in "Mm":
        return labels.to_numpy().view(np.int64), str(labels.dtype)
    if labels.dtype.kind in "iuf":
        return labels.to_numpy(), _PLAIN
    return np.array(labels.map(str), str), _PLAIN


def _decode_labels(values: AnyArray, kind: str) -> pd.Index:
    if kind.startswith(("datetime64", "timedelta64")):
        values = values.astype(kind)
    elif kind != _PLAIN:
        return xr.CFTimeIndex(cftime.num2date(values, _EPOCH, kind))
    labels: pd.Index = pd.Index(values)
    return labels
