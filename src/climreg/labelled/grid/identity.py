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

    An index that only counts the cells names none of them.
    """
    found: dict[str, xr.DataArray] = {}
    ranks = {}
    for name, each in data.coords.variables.items():
        declared = str(each.attrs.get("cf_role", "")).endswith("_id")
        coded = each.dtype.kind in "iu" and is_identifier(name)
        if each.dims != (dim,) or not (declared or coded or _is_text(each)):
            continue
        values = each.to_numpy()
        counts = coded and values[0] <= 1 and (np.diff(values) == 1).all()
        if (declared or not counts) and pd.Index(values).is_unique:
            kind = "declared" if declared else "index" if name == dim else str(name).lower()
            found[kind] = data.coords[name]
            ranks[kind] = (not declared, name != dim, not is_identifier(name))
    return dict(sorted(found.items(), key=lambda item: ranks[item[0]]))


def as_text(labels: AnyArray) -> AnyArray:
    """Give labels as text without padding. NetCDF 3 stores them as bytes."""
    if labels.dtype.kind in "SO":
        words = [
            each.decode(errors="replace") if isinstance(each, bytes) else str(each)
            for each in labels.ravel().tolist()
        ]
        labels = np.array(words, str).reshape(labels.shape)
    return np.asarray(np.strings.strip(labels.astype(str), " \0"))


def _is_text(variable: xr.Variable) -> bool:
    if variable.dtype.kind == "O":
        return bool(variable.size) and isinstance(variable.to_numpy().flat[0], str | bytes)
    return variable.dtype.kind in "SUT"
