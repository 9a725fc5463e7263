"""The caller's own mask of what is significant, and how it is laid over a map."""

from collections.abc import Hashable
from typing import Any

import xarray as xr

from climreg.errors import OptionError, listing
from climreg.labelled.grid.places import axis_of


def check(mask: object) -> None:
    """Refuse what is not a map of truth values, or of ones and zeros as files hold them."""
    if not isinstance(mask, xr.DataArray):
        raise OptionError(
            f"mask= is a {type(mask).__name__}, whose cells have no labels. Pass a DataArray, "
            "such as fit.significant(alpha=0.01)."
        )
    is_numeric = mask.dtype.kind in "iuf"
    if mask.dtype.kind != "b" and not (is_numeric and mask.fillna(0).isin([0, 1]).all()):
        raise OptionError(
            "mask= holds other values than True and False. Compare them, as in pvalue < 0.05."
        )


def at(mask: xr.DataArray | None, dim: Hashable, label: Any) -> xr.DataArray | None:
    """Give the part of a mask for one season, term or the like, if it has that dimension."""
    if mask is None or dim not in mask.dims:
        return mask
    try:
        return mask.sel({dim: label}, drop=True)
    except (KeyError, TypeError, IndexError):
        raise OptionError(f"mask= has no {dim} {label!r}. Add it, or draw the others.") from None


def laid_over(values: xr.DataArray, mask: xr.DataArray) -> tuple[xr.DataArray, str]:
    """Give the mask in the cells of some values, paired by label, and the words for it."""
    meaning = str(mask.attrs.get("long_name", ""))
    rule = meaning if meaning.startswith("significant") else "significant"
    for dim in mask.dims:
        if dim in values.coords and dim not in values.dims:
            mask = at(mask, dim, values[dim].item())  # type: ignore[assignment]
    spare = [dim for dim in mask.dims if dim not in values.dims]
    if spare:
        raise OptionError(
            f"mask= has the dimension {listing(spare)}, and the map has {listing(values.dims)}. "
            "Select one label along it, or rename it."
        )
    for dim in mask.dims:
        mask = _in_order_of(values, mask, dim)
    marks = (mask.variable == 1).set_dims(values.sizes).transpose(*values.dims)
    return values.copy(deep=False, data=marks.to_numpy()), rule


def _in_order_of(values: xr.DataArray, mask: xr.DataArray, dim: Hashable) -> xr.DataArray:
    has_labels = dim in mask.indexes and dim in values.indexes
    if not has_labels and mask.sizes[dim] == values.sizes[dim]:
        return mask
    if has_labels and mask.indexes[dim].equals(values.indexes[dim]):
        return mask
    if has_labels:
        own = mask.indexes[dim]
        wanted = values.indexes[dim]
        if axis_of(mask[dim]) == "longitude":
            own = own % 360
            wanted = wanted % 360
        if own.is_unique and wanted.isin(own).all():
            return mask.isel({dim: own.get_indexer(wanted)})
    raise OptionError(
        f"mask= lacks some of the map's cells along {dim}. Put it on the map's grid first."
    )
