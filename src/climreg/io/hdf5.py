"""Reading the chunks of a large NetCDF 4 variable from where they lie in its file.

The netCDF library unpacks on one core, and reads a whole chunk for any part of it. Here compressed
chunks are unpacked on all cores. Of a map that is stored plain, only the lines that are wanted are
read, so that blocks of whole series need no scratch file.

What is rare is left to the library: other filters, chunks that were never written, and strides.
"""

import itertools
import math
from functools import cached_property
from io import FileIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from climreg.blocks import memory
from climreg.blocks.stored import Deferred, Key
from climreg.blocks.threads import over_threads
from climreg.core.arrays import AnyArray, Integers

# For less than this, the library is quicker than finding the chunks.
_LEAST_VARIABLE_BYTES = 16 * 2**20
# A read of less than this costs more in its call, or in a disk's seek, than in its bytes.
_LEAST_READ_BYTES = 16 * 2**10
# HDF5's numbers for its filters, and the orders of them that are undone here.
_DEFLATE = 1
_SHUFFLE = 2
_KNOWN_FILTERS = ((), (_DEFLATE,), (_SHUFFLE, _DEFLATE))


def with_direct_reading(raw: xr.Dataset, path: Path, group: str) -> xr.Dataset:
    """Have the large, chunked variables of a NetCDF 4 group read by a `ChunkReader`."""
    direct = {
        name: ChunkReader(variable, path, f"{group}/{name}").as_variable()
        for name, variable in raw.data_vars.variables.items()
        if _has_large_chunks(variable)
    }
    if not direct:
        return raw
    dataset = raw.assign(direct)
    dataset.set_close(raw.close)
    return dataset


def _has_large_chunks(variable: xr.Variable) -> bool:
    chunk_shape = variable.encoding.get("chunksizes")
    if not chunk_shape or variable.dtype.kind not in "iuf":
        return False
    chunk_bytes = math.prod(chunk_shape) * variable.dtype.itemsize
    return variable.nbytes >= _LEAST_VARIABLE_BYTES and chunk_bytes >= _LEAST_READ_BYTES


class _Index(NamedTuple):
    """How a variable is stored. `offsets` and `sizes`, in bytes, have a value for each chunk."""

    dtype: np.dtype[Any]
    filters: tuple[int, ...]
    offsets: Integers
    sizes: Integers


class _Overlap(NamedTuple):
    """A chunk's place among the others, and the place in both of what it holds of a selection."""

    chunk: tuple[int, ...]
    in_chunk: tuple[slice, ...]
    in_selection: tuple[slice, ...]


class ChunkReader:
    """Reads a variable as the netCDF library would, and from any thread.

    Parameters
    ----------
    variable
        The same variable as the library opened it.
    path, name
        The file, and the variable's name there, with its group.
    """

    def __init__(self, variable: xr.Variable, path: Path, name: str) -> None:
        self._variable = variable
        self._path = path.resolve()
        self._name = name
        self._chunk_shape = tuple(variable.encoding["chunksizes"])
        self._version = _version(self._path)

    def as_variable(self) -> xr.Variable:
        """Give a lazy variable, whose `preferred_chunks` are the pieces that can be read alone."""
        variable = self._variable
        piece = list(self._chunk_shape)
        if self._has_plain_maps:
            line_bytes = variable.shape[-1] * variable.dtype.itemsize
            piece[:-2] = [1] * (variable.ndim - 2)
            piece[-2] = math.ceil(_LEAST_READ_BYTES / line_bytes)
        chunks = {"preferred_chunks": dict(zip(variable.dims, piece, strict=True))}
        data = Deferred(variable.shape, variable.dtype, self.read).as_data()
        return xr.Variable(variable.dims, data, variable.attrs, variable.encoding | chunks)

    def read(self, key: Key) -> AnyArray:
        """Read part of the variable."""
        are_runs = all(isinstance(part, slice) and part.step in (None, 1) for part in key)
        # The index of a file that has since been replaced would point to other bytes.
        if not are_runs or _version(self._path) != self._version or self._index is None:
            return self._variable[key].to_numpy()
        runs = [range(size)[part] for size, part in zip(self._variable.shape, key, strict=True)]
        selection = memory.recycling.empty([len(run) for run in runs], self._index.dtype)
        if selection.size and self._has_plain_maps:
            self._read_lines(runs, selection)
        elif selection.size:
            overlaps = _overlaps(runs, self._chunk_shape)
            over_threads(lambda overlap: self._unpack(overlap, selection), overlaps)
        return selection.astype(self._variable.dtype, copy=False)

    @cached_property
    def _index(self) -> _Index | None:
        """Find the chunks, or give None if the variable is for the library to read."""
        import pyfive

        try:
            with pyfive.File(self._path) as file:
                stored = file[self._name]
                chunks = [stored.id.get_chunk_info(at) for at in range(stored.id.get_num_chunks())]
                filters = tuple(each["filter_id"] for each in stored.id.filter_pipeline or ())
        except Exception:  # pyfive knows only part of HDF5, and fails in many ways on the rest.
            return None
        counts = np.ceil(np.divide(self._variable.shape, self._chunk_shape)).astype(int)
        is_whole = stored.shape == self._variable.shape and len(chunks) == counts.prod()
        skips_filters = any(chunk.filter_mask for chunk in chunks)
        if not is_whole or skips_filters or filters not in _KNOWN_FILTERS:
            return None
        chunks.sort(key=lambda chunk: chunk.chunk_offset)
        offsets = np.reshape([chunk.byte_offset for chunk in chunks], counts)
        sizes = np.reshape([chunk.size for chunk in chunks], counts)
        return _Index(np.dtype(stored.dtype), filters, offsets, sizes)

    @cached_property
    def _has_plain_maps(self) -> bool:
        """Whether the last two dimensions, a map, lie whole and uncompressed in the chunks."""
        variable = self._variable
        map_shape = variable.shape[-2:]
        if variable.ndim < 3 or self._chunk_shape[-2:] != map_shape or variable.encoding["zlib"]:
            return False
        is_large = math.prod(map_shape) * variable.dtype.itemsize >= _LEAST_READ_BYTES
        return is_large and self._index is not None and not self._index.filters

    def _read_lines(self, runs: list[range], selection: AnyArray) -> None:
        """Fill each map of a selection from the whole lines that hold it."""
        columns = runs[-1]
        line_length = self._variable.shape[-1]
        maps = selection.reshape(-1, *selection.shape[-2:])
        whole_lines = np.empty((maps.shape[1], line_length), selection.dtype)
        with FileIO(self._path) as file:
            for offset, lines in zip(self._line_offsets(runs), maps, strict=True):
                if len(columns) == line_length:
                    _fill(file, offset, _as_bytes(lines))
                else:
                    _fill(file, offset, _as_bytes(whole_lines))
                    lines[...] = whole_lines[:, columns.start : columns.stop]

    def _line_offsets(self, runs: list[range]) -> list[int]:
        """Give the place in the file of the first line that is wanted of each map."""
        assert self._index is not None
        *map_runs, lines, _ = runs
        maps_in_chunk = self._chunk_shape[:-2]
        positions = np.meshgrid(*map_runs, indexing="ij")
        chunks, places = zip(*map(np.divmod, positions, maps_in_chunk), strict=True)
        first_value = np.ravel_multi_index((*places, lines.start, 0), self._chunk_shape)
        offsets = self._index.offsets[*chunks, 0, 0] + first_value * self._index.dtype.itemsize
        return list(offsets.ravel().tolist())

    def _unpack(self, overlap: _Overlap, selection: AnyArray) -> None:
        """Read a whole chunk, and put its part of the selection in place."""
        assert self._index is not None
        target = selection[overlap.in_selection]
        is_in_place = target.shape == self._chunk_shape and target.flags.c_contiguous
        chunk = target if is_in_place else np.empty(self._chunk_shape, target.dtype)
        offset = self._index.offsets[overlap.chunk]
        with FileIO(self._path) as file:
            if self._index.filters:
                packed = np.empty(self._index.sizes[overlap.chunk], np.uint8)
                _fill(file, offset, packed.data)
                _inflate(packed, chunk, shuffled=_SHUFFLE in self._index.filters)
            else:
                _fill(file, offset, _as_bytes(chunk))
        if not is_in_place:
            target[...] = chunk[overlap.in_chunk]


def _version(path: Path) -> tuple[int, int] | None:
    """Give what changes when a file is written again, and is the same on a cluster's workers."""
    if not path.exists():
        return None
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _overlaps(runs: list[range], chunk_shape: tuple[int, ...]) -> list[_Overlap]:
    """List the chunks that hold some of a selection, which has a run along each axis."""
    along_axes = []
    for run, length in zip(runs, chunk_shape, strict=True):
        parts = []
        for first in range(run.start - run.start % length, run.stop, length):
            start = max(first, run.start)
            stop = min(first + length, run.stop)
            in_chunk = slice(start - first, stop - first)
            parts.append((first // length, in_chunk, slice(start - run.start, stop - run.start)))
        along_axes.append(parts)
    return [_Overlap(*zip(*parts, strict=True)) for parts in itertools.product(*along_axes)]


def _inflate(packed: AnyArray, chunk: AnyArray, *, shuffled: bool) -> None:
    """Fill a contiguous chunk from its compressed bytes."""
    import deflate

    from climreg.core.shuffle import unshuffle

    try:
        inflated = deflate.zlib_decompress(packed.data, chunk.nbytes)
    except deflate.DeflateError as error:
        raise OSError("a chunk cannot be decompressed") from error
    if len(inflated) != chunk.nbytes:
        raise OSError("a chunk is cut short")
    if shuffled:
        unshuffle(np.frombuffer(inflated, np.uint8), chunk)
    else:
        _as_bytes(chunk)[:] = inflated


def _as_bytes(values: AnyArray) -> memoryview:
    return values.reshape(-1).view(np.uint8).data


def _fill(file: FileIO, offset: int, room: memoryview) -> None:
    """Fill some memory with a file's bytes. One read may give only part of them."""
    file.seek(offset)
    while room:
        n_read = file.readinto(room)
        if not n_read:
            raise OSError("it is cut short")
        room = room[n_read:]
