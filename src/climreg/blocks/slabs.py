"""Reading a field in slabs: runs of rows that hold all its cells."""

import itertools
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import xarray as xr

from climreg.blocks import memory
from climreg.blocks.stored import is_stored, stored_chunks
from climreg.core.arrays import AnyArray, Integers

Item = TypeVar("Item")

# A small slab stays in the cache. But a scratch file is read back in a piece from each slab for
# each block, so a large field takes larger ones.
_SMALL_SLAB_BYTES = 32 * 2**20
_MOST_SLABS = 128


def read_slabs(variable: xr.Variable, rows: Integers) -> Iterator[tuple[int, AnyArray]]:
    """Read rising `rows` a slab at a time. Each slab comes with its first place among them."""
    for first, stop in itertools.pairwise(slab_starts(variable, rows)):
        wanted = rows[first:stop]
        values = variable[wanted[0] : wanted[-1] + 1].to_numpy()
        if len(values) > len(wanted):
            values = values[wanted - wanted[0]]
        yield first, values


def slab_starts(variable: xr.Variable, rows: Integers) -> list[int]:
    """Give the place among rising `rows` at which each slab starts, and last their number.

    Slabs end where the file's chunks do, so that no chunk is unpacked for two. A slab also ends
    before a chunk that holds none of the rows, so that this one is not unpacked at all.
    """
    chunk_rows = 1
    if is_stored(variable):
        chunk_rows = stored_chunks(variable)[variable.dims[0]]
    row_bytes = max(1, variable.nbytes // len(variable))
    wanted_bytes = max(_SMALL_SLAB_BYTES, variable.nbytes // _MOST_SLABS)
    slab_bytes = min(wanted_bytes, memory.most_block_bytes() // 2)
    chunks_in_slab = max(1, slab_bytes // (chunk_rows * row_bytes))
    enters_new_slab = np.diff(rows // (chunks_in_slab * chunk_rows)) > 0
    skips_a_chunk = np.diff(rows // chunk_rows) > 1
    cuts = 1 + np.flatnonzero(enters_new_slab | skips_a_chunk)
    return [0, *cuts.tolist(), len(rows)]


def read_ahead(items: Iterable[Item]) -> Generator[Item, None, None]:
    """Fetch each item on another thread while the one before is in use. No item may be None."""
    remaining = iter(items)

    def fetch() -> Item | None:
        return next(remaining, None)

    with ThreadPoolExecutor(1) as pool:
        item = pool.submit(fetch).result()
        while item is not None:
            coming = pool.submit(fetch)
            yield item
            item = coming.result()
