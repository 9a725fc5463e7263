"""What tells one station, or one member, from another."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd
import xarray as xr

from climreg.core.arrays import AnyArray

_IDENTIFIER = re.compile(
    r"(?:^|[ _.])(?:id|code)$"
    r"|^(?:stations?|stn|sta|site|wmo|wban|usaf|gauge)[ _.]?(?:id|no|nr|number)?$"
)


def is_identifier(name: Hashable) -> bool:
    """Tell whether a name says that it holds labels, even if they are digits."""
    return bool(_IDENTIFIER.search(" ".join(str(name).casefold().split())))


def identities(data: xr.DataArray | xr.Dataset, dim: Hashable) -> dict[str, xr.DataArray]:
    """Give the coordinates that name each cell along a dimension, by kind, the surest first.

    The kind is "declared" for one with a `cf_role`, "index" for the dimension's own, and else the
    coordinate's name. An index that only counts the cells names none of them.
    """
    coordinates = {}
    ranks = {}
    for name, variable in data.coords.variables.items():
        if variable.dims != (dim,) or not _names_cells(name, variable):
            continue
        declared = _is_declared_identity(variable)
        if declared:
            kind = "declared"
        elif name == dim:
            kind = "index"
        else:
            kind = str(name).lower()
        coordinates[kind] = data.coords[name]
        ranks[kind] = (not declared, name != dim, not is_identifier(name))
    return {kind: coordinates[kind] for kind in sorted(ranks, key=lambda kind: ranks[kind])}


def as_text(labels: AnyArray) -> AnyArray:
    """Give labels as text without padding. NetCDF 3 stores them as bytes."""
    if labels.dtype.kind in "SO":
        words = [
            label.decode(errors="replace") if isinstance(label, bytes) else str(label)
            for label in labels.ravel().tolist()
        ]
        labels = np.array(words, str).reshape(labels.shape)
    return np.asarray(np.strings.strip(labels.astype(str), " \0"))


def _is_declared_identity(variable: xr.Variable) -> bool:
    return str(variable.attrs.get("cf_role", "")).endswith("_id")


def _names_cells(name: Hashable, variable: xr.Variable) -> bool:
    """Tell whether a coordinate gives each cell a name, or a code, that no other cell has."""
    if not (_is_declared_identity(variable) or _is_text(variable)):
        if variable.dtype.kind not in "iu" or not is_identifier(name):
            return False
        codes = variable.to_numpy()
        only_counts = codes[0] <= 1 and (np.diff(codes) == 1).all()
        if only_counts:
            return False
    return bool(pd.Index(variable.to_numpy()).is_unique)


def _is_text(variable: xr.Variable) -> bool:
    if variable.dtype.kind == "O":
        return bool(variable.size) and isinstance(variable.to_numpy().flat[0], str | bytes)
    return variable.dtype.kind in "SUT"
