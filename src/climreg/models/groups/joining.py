"""Stacking the groups' variables along a dimension, and taking them apart again."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
import xarray as xr

from climreg.io.output.json_types import to_json_types
from climreg.models.groups.data import Grouping

Labelled = TypeVar("Labelled", xr.Dataset, xr.DataArray)


def joined(parts: Sequence[Labelled], grouping: Grouping) -> Labelled:
    """Stack one array or dataset of each group, with the attributes that they all have.

    A term or a year that a group lacks is NaN there; or zero, False or "" in such a variable.
    """
    first = parts[0]
    fill: Any = (
        _blank(first.variable)
        if isinstance(first, xr.DataArray)
        else {name: _blank(variable) for name, variable in first.variables.items()}
    )
    differing = [
        dim
        for dim, index in first.indexes.items()
        if not all(dim in part.indexes and index.equals(part.indexes[dim]) for part in parts)
    ]
    labels = _all_labels(parts, differing)
    aligned = [
        part.reindex(labels.indexes, fill_value=fill, copy=False).assign_coords(labels)
        for part in parts
    ]
    index = xr.Variable(grouping.dim, grouping.labels)
    stacked = xr.concat(
        aligned,
        index,
        coords="minimal",
        compat="override",
        join="override",
        combine_attrs="drop_conflicts",
    )
    return stacked.transpose("term", ..., missing_dims="ignore")


def layout_of(part: xr.Dataset, whole: xr.Dataset) -> dict[str, Any]:
    """Describe, in the types of JSON, what `taken_from` needs to find a part in the whole."""
    positions = {
        dim: whole.indexes[dim].get_indexer(index)
        for dim, index in part.indexes.items()
        if not index.equals(whole.indexes[dim])
    }
    layout: dict[str, Any] = to_json_types(
        {"attrs": part.attrs, "variables": list(part.data_vars), "positions": positions}
    )
    return layout


def taken_from(whole: xr.Dataset, dim: str, place: int, layout: Mapping[str, Any]) -> xr.Dataset:
    """Undo `joined` for the group at one place."""
    positions = {name: np.array(at, np.int64) for name, at in layout["positions"].items()}
    part = whole.isel({dim: place}).drop_vars(dim).isel(positions)
    part = part.drop_vars(set(part.data_vars) - set(layout["variables"]))
    part.attrs = dict(layout["attrs"])
    return part


def _blank(variable: xr.Variable) -> Any:
    return np.zeros((), variable.dtype).item() if variable.dtype.kind in "biuU" else np.nan


def _all_labels(parts: Sequence[Labelled], dims: Sequence[Any]) -> xr.Coordinates:
    """Give the labels of all parts along some dimensions, with their other coordinates."""
    labels = xr.Dataset()
    for dim in dims:
        own = [part[dim].coords.to_dataset() for part in parts]
        own = [
            each.drop_vars([name for name, coord in each.coords.items() if not coord.ndim])
            for each in own
        ]
        union = xr.concat(own, dim).drop_duplicates(dim)
        # Terms keep their order, and times get theirs.
        labels = labels.merge(union if union[dim].dtype.kind in "UT" else union.sortby(dim))
    return labels.coords
