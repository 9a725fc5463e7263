"""Variables whose values are still in their files, and what can be done without reading them.

The names that come from `xarray.core.indexing` are those that xarray documents for the authors of
backends, in "How to add a new backend".
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from xarray.core import indexing

from climreg.core.arrays import AnyArray, Integers

# The part of an array that is wanted: a slice, or some positions, along each axis.
Key = tuple[Any, ...]


class Deferred(xr.backends.BackendArray):
    """An array that calls `read` with the `Key` of the part that is wanted."""

    def __init__(self, shape: tuple[int, ...], dtype: Any, read: Callable[[Key], AnyArray]) -> None:
        self.shape = shape
        self.dtype = np.dtype(dtype)
        self._read = read

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read_any_key)

    def as_data(self) -> Any:
        """Give it as the data for a new variable, which then behaves as one from a file does.

        Its values are read once, when they are first used, and can be assigned to without harm to
        the file. xarray's own wrappers do that, and opening is the public way to get them.
        """
        return xr.open_dataset(self, engine=_DeferredBackend)["values"].variable  # type: ignore[arg-type]

    def _read_any_key(self, key: Key) -> AnyArray:
        """Read a key that may hold single positions. Those drop their axes, which `read` keeps."""
        dropped_axes = []
        ranges = list(key)
        for axis, wanted in enumerate(key):
            if not isinstance(wanted, slice) and np.ndim(wanted) == 0:
                ranges[axis] = slice(wanted, wanted + 1)
                dropped_axes.append(axis)
        return np.squeeze(self._read(tuple(ranges)), tuple(dropped_axes))


class _DeferredBackend(xr.backends.BackendEntrypoint):
    """Opens a `Deferred` array as a dataset of one variable."""

    def open_dataset(self, filename_or_obj: Any, *, drop_variables: Any = None) -> xr.Dataset:
        dims = [f"axis{axis}" for axis in range(len(filename_or_obj.shape))]
        return xr.Dataset({"values": (dims, indexing.LazilyIndexedArray(filename_or_obj))})


def is_stored(variable: xr.Variable) -> bool:
    """Tell whether values have yet to be read, and not by Dask."""
    # xarray has no public test for this: every public way to the values reads them, and a
    # variable's encoding is the same once they are read. Without it no file could be streamed: the
    # trend map of a 1 GB file under a budget of 200 MB peaks at 1.5 GB, in place of 0.5 GB.
    return not variable._in_memory and variable.chunks is None


def stored_chunks(variable: xr.Variable) -> dict[Hashable, int]:
    """Give the size of what the file reads as one piece. It is one value where it has no chunks."""
    declared = variable.encoding.get("preferred_chunks", {})
    if not declared:
        return {dim: min(size, 1) for dim, size in variable.sizes.items()}
    lengths = dict(variable.sizes)
    if len(declared) == variable.ndim:
        # A dimension may have been renamed since the file was opened, but it keeps its place.
        lengths = dict(zip(variable.dims, declared.values(), strict=True))
    lengths |= declared
    # Chunks of unequal lengths are listed, and the longest counts.
    return {dim: min(size, int(np.max(lengths[dim]))) for dim, size in variable.sizes.items()}


def with_dim_first(array: xr.DataArray, dim: Hashable) -> xr.DataArray:
    """Move a dimension to the front. On a file, xarray would list the place of every value."""
    variable = array.variable
    if not is_stored(variable):
        return array.transpose(dim, ...)
    dims = (dim, *(other for other in variable.dims if other != dim))
    shape = tuple(variable.sizes[name] for name in dims)
    data = Deferred(shape, variable.dtype, partial(_read_transposed, variable, dims)).as_data()
    transposed = xr.DataArray(
        xr.Variable(dims, data), array.coords, name=array.name, attrs=array.attrs
    )
    chunks = stored_chunks(variable)
    transposed.encoding = array.encoding | {
        "preferred_chunks": {name: chunks[name] for name in dims}
    }
    return transposed


def concatenated(parts: Sequence[xr.Variable], dim: Hashable) -> xr.Variable:
    """Join variables along a dimension, reading none of them."""
    first = parts[0]
    axis = first.dims.index(dim)
    shape = list(first.shape)
    shape[axis] = sum(part.shape[axis] for part in parts)
    dtype = np.result_type(*(part.dtype for part in parts))
    data = Deferred(tuple(shape), dtype, partial(_read_joined, parts, axis, dtype)).as_data()
    return xr.Variable(first.dims, data, first.attrs, first.encoding)


class Member(NamedTuple):
    """One part of a stack. `rows` gives its row for each of the stack's, or else -1."""

    variable: xr.Variable
    rows: Integers


def stacked(
    members: Mapping[tuple[int, ...], Member], sizes: Mapping[Hashable, int]
) -> xr.Variable:
    """Stack variables (row, ...) as (row, new dimensions, ...), reading none of them.

    `members` are by their positions along the new dimensions, whose `sizes` are given. What they
    lack is NaN.
    """
    first, rows = next(iter(members.values()))
    dims = (first.dims[0], *sizes, *first.dims[1:])
    shape = (len(rows), *sizes.values(), *first.shape[1:])
    dtype = np.result_type(np.float32, *(member.variable.dtype for member in members.values()))
    data = Deferred(shape, dtype, partial(_read_stacked, members, shape, dtype)).as_data()
    chunks = dict.fromkeys(sizes, 1) | stored_chunks(first)
    return xr.Variable(
        dims, data, encoding={"preferred_chunks": {dim: chunks[dim] for dim in dims}}
    )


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
        gaps = np.isnan(values)
        if gaps.any():
            values = np.where(gaps, part[key].to_numpy(), values)
    return values


def _read_transposed(variable: xr.Variable, dims: tuple[Hashable, ...], key: Key) -> AnyArray:
    values = variable.isel(dict(zip(dims, key, strict=True))).to_numpy()
    return values.transpose([variable.dims.index(dim) for dim in dims])


def _read_joined(parts: Sequence[xr.Variable], axis: int, dtype: Any, key: Key) -> AnyArray:
    """Read a key of parts that are joined along `axis`, from those parts that hold some of it."""
    starts = np.cumsum([0, *(part.shape[axis] for part in parts)])
    positions = np.arange(starts[-1])[key[axis]]
    owners = np.searchsorted(starts, positions, side="right") - 1
    # If no position is wanted, the first part still shows the shape along the other axes.
    needed_parts = np.unique(owners) if len(positions) else [0]
    earlier_axes = (slice(None),) * axis

    joined = None
    for owner in needed_parts:
        owned = owners == owner
        part_key = (*key[:axis], positions[owned] - starts[owner], *key[axis + 1 :])
        values = parts[owner][part_key].to_numpy()
        if joined is None:
            shape = (*values.shape[:axis], len(positions), *values.shape[axis + 1 :])
            joined = np.empty(shape, dtype)
        joined[*earlier_axes, owned] = values
    assert joined is not None
    return joined


def _read_stacked(
    members: Mapping[tuple[int, ...], Member], shape: tuple[int, ...], dtype: Any, key: Key
) -> AnyArray:
    wanted = [np.arange(size)[part] for size, part in zip(shape, key, strict=True)]
    values = np.full([len(positions) for positions in wanted], np.nan, dtype)
    n_new = len(next(iter(members)))
    for place in np.ndindex(values.shape[1 : 1 + n_new]):
        member = members.get(tuple(int(wanted[1 + axis][at]) for axis, at in enumerate(place)))
        if member is None:
            continue
        rows = member.rows[wanted[0]]
        own = rows >= 0
        if own.any():
            values[own, *place] = member.variable[rows[own], *key[1 + n_new :]].to_numpy()
    return values
