"""Variables whose values are still in their files, and what can be done without reading them."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr
from xarray.core import indexing

from climreg.core.arrays import AnyArray

Key = tuple[Any, ...]


class Deferred(xr.backends.BackendArray):
    """An array that calls `read` for the part wanted: a slice or positions along each axis."""

    def __init__(self, shape: tuple[int, ...], dtype: Any, read: Callable[[Key], AnyArray]) -> None:
        self.shape, self.dtype, self._read = shape, np.dtype(dtype), read

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._whole_axes)

    def as_data(self) -> Any:
        """Wrap it as xarray does a file: read once, and open to assignment that spares the file."""
        lazy: Any = indexing.LazilyIndexedArray(self)
        return indexing.MemoryCachedArray(indexing.CopyOnWriteArray(lazy))

    def _whole_axes(self, key: Key) -> AnyArray:
        single = [not isinstance(each, slice) and not np.ndim(each) for each in key]
        ranges = (
            slice(each, each + 1) if one else each for each, one in zip(key, single, strict=True)
        )
        return np.squeeze(self._read(tuple(ranges)), tuple(np.flatnonzero(single)))


def is_stored(variable: xr.Variable) -> bool:
    """Tell whether values have yet to be read, and not by Dask."""
    # xarray has no public test for this: every public way to the values reads them.
    return not variable._in_memory and variable.chunks is None


def stored_chunks(variable: xr.Variable) -> dict[Hashable, int]:
    """Give the size of what the file reads as one piece. It is one value where it has no chunks."""
    preferred = variable.encoding.get("preferred_chunks", {})
    sizes = variable.sizes
    # A dimension may have been renamed since, which leaves its place.
    by_place = (
        dict(zip(sizes, preferred.values(), strict=True)) if len(preferred) == len(sizes) else {}
    )
    return {
        dim: min(size, int(np.max(preferred.get(dim, by_place.get(dim, size if preferred else 1)))))
        for dim, size in sizes.items()
    }


def with_first(array: xr.DataArray, dim: Hashable) -> xr.DataArray:
    """Move a dimension to the front. On a file, xarray would list the place of every value."""
    variable = array.variable
    if not is_stored(variable):
        return array.transpose(dim, ...)
    dims = (dim, *(each for each in variable.dims if each != dim))
    chunks, shape = stored_chunks(variable), tuple(variable.sizes[each] for each in dims)
    data = Deferred(shape, variable.dtype, partial(_read_turned, variable, dims)).as_data()
    turned = xr.DataArray(xr.Variable(dims, data), array.coords, name=array.name, attrs=array.attrs)
    turned.encoding = array.encoding | {"preferred_chunks": {each: chunks[each] for each in dims}}
    return turned


def concatenated(parts: Sequence[xr.Variable], dim: Hashable) -> xr.Variable:
    """Join variables along a dimension, reading none of them."""
    first, axis = parts[0], parts[0].dims.index(dim)
    shape = list(first.shape)
    shape[axis] = sum(each.shape[axis] for each in parts)
    dtype = np.result_type(*(each.dtype for each in parts))
    data = Deferred(tuple(shape), dtype, partial(_read_joined, parts, axis, dtype)).as_data()
    return xr.Variable(first.dims, data, first.attrs, first.encoding)


def first_known(parts: Sequence[xr.Variable]) -> xr.Variable:
    """Give each value from the first of some variables that has it, reading none of them."""
    first = parts[0]
    data = Deferred(first.shape, first.dtype, partial(_read_first_known, parts)).as_data()
    chunks = first.encoding.get("preferred_chunks", {})
    encoding = {"preferred_chunks": {dim: chunks[dim] for dim in first.dims if dim in chunks}}
    return xr.Variable(first.dims, data, first.attrs, first.encoding | encoding)


def _read_first_known(parts: Sequence[xr.Variable], key: Key) -> AnyArray:
    values = parts[0][key].to_numpy()
    for part in parts[1:]:
        if (gaps := np.isnan(values)).any():
            values = np.where(gaps, part[key].to_numpy(), values)
    return values


def _read_turned(variable: xr.Variable, dims: tuple[Hashable, ...], key: Key) -> AnyArray:
    part = variable.isel(dict(zip(dims, key, strict=True))).to_numpy()
    return part.transpose([variable.dims.index(each) for each in dims])


def _read_joined(parts: Sequence[xr.Variable], axis: int, dtype: Any, key: Key) -> AnyArray:
    starts = np.cumsum([0, *(each.shape[axis] for each in parts)])
    rows = np.arange(starts[-1])[key[axis]]
    owners = np.searchsorted(starts, rows, side="right") - 1
    joined = None
    for owner in np.unique(owners) if len(rows) else [0]:
        own = rows[owners == owner] - starts[owner]
        values = parts[owner][(*key[:axis], own, *key[axis + 1 :])].to_numpy()
        if joined is None:
            joined = np.empty((*values.shape[:axis], len(rows), *values.shape[axis + 1 :]), dtype)
        joined[(*[slice(None)] * axis, owners == owner)] = values
    assert joined is not None
    return joined
