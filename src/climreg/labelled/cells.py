"""The one place where a field is split into cells, over threads or over Dask's chunks."""

import functools
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from climreg.core.arrays import AnyArray, Integers, Spread, in_turn
from climreg.core.cells import Cells
from climreg.labelled.threads import over_threads, serial_blas

Compute = Callable[[Sequence[Cells], Mapping[str, AnyArray], Spread], Mapping[str, AnyArray]]


@dataclass(frozen=True)
class Source:
    """Some rows and cells of an array, not yet copied.

    Attributes
    ----------
    variable
        Its first dimension holds the rows; the others are named as y's.
    picks
        The positions wanted along each dimension. All, where one is not listed.
    screen
        Whether to look for missing markers that nothing declares.
    """

    variable: xr.Variable
    picks: Mapping[Hashable, Integers] = field(default_factory=dict)
    screen: bool = False

    @property
    def lazy(self) -> bool:
        """Whether the values are a Dask array."""
        return self.variable.chunks is not None

    def picked(self) -> xr.Variable:
        """Make the selection. A run of neighbours is a view."""
        return self.variable.isel({dim: _as_slice(pick) for dim, pick in self.picks.items()})

    def isel(self, cells: Mapping[Hashable, int | slice]) -> "Source":
        """Keep some of y's cells."""
        own = {dim: at for dim, at in cells.items() if dim in self.variable.dims}
        placed = {dim: self.picks[dim][at] if dim in self.picks else at for dim, at in own.items()}
        picks = {dim: pick for dim, pick in self.picks.items() if dim not in own}
        return Source(self.variable.isel(placed), picks, self.screen)

    def at_cell(self, cell: Mapping[Hashable, int]) -> AnyArray:
        """Read the series at one of y's cells."""
        return self.isel(cell).picked().to_numpy()

    def view(self, sizes: Mapping[Hashable, int]) -> Cells:
        """Address the selection in place, broadcast to a grid of these `sizes`."""
        variable, picks = self.variable, dict(self.picks)
        dim = variable.dims[0]
        rows = picks.get(dim)
        # A file is read only between the first and the last row wanted.
        if rows is not None and np.ptp(rows) + 1 < variable.shape[0]:
            variable, picks[dim] = variable[rows.min() : rows.max() + 1], rows - rows.min()
        missing = [each for each in sizes if each not in variable.dims]
        dims = [*variable.dims, *missing]
        values = variable.to_numpy()[(..., *[None] * len(missing))]
        values = values.transpose([dims.index(each) for each in (dim, *sizes)])
        picks |= {each: np.zeros(sizes[each], np.int64) for each in missing}
        whole = zip((dim, *sizes), values.shape, strict=True)
        positions = [picks[each] if each in picks else np.arange(size) for each, size in whole]
        return Cells.view(values, positions, screen=self.screen)


def over_cells(
    compute: Compute,
    sources: Sequence[Source],
    sizes: Mapping[Hashable, int],
    kept: Mapping[str, xr.Variable] | None = None,
) -> dict[str, Any]:
    """Run `compute`, whose results end in an axis of cells, and give those the grid's shape.

    `kept` are earlier results on the same grid, which it receives with one axis of cells. If any
    input is a Dask array, so are the results.
    """
    kept, shape = kept or {}, tuple(sizes.values())
    if any(each.lazy for each in sources) or any(each.chunks is not None for each in kept.values()):
        return _over_chunks(compute, sources, sizes, kept)
    flat = {name: _flattened(each.to_numpy(), shape) for name, each in kept.items()}
    return _on_grid(compute([each.view(sizes) for each in sources], flat, over_threads), shape)


def _flattened(values: AnyArray, shape: tuple[int, ...]) -> AnyArray:
    return values.reshape(*values.shape[: values.ndim - len(shape)], math.prod(shape))


def _on_grid(results: Mapping[str, AnyArray], shape: tuple[int, ...]) -> dict[str, AnyArray]:
    return {name: values.reshape(values.shape[:-1] + shape) for name, values in results.items()}


def _as_slice(positions: Integers) -> slice | Integers:
    if len(positions) and (np.diff(positions) == 1).all():
        return slice(int(positions[0]), int(positions[-1]) + 1)
    return positions


def _compute_block(
    compute: Compute, screens: list[bool], names: list[str], n_axes: int, *blocks: AnyArray
) -> dict[str, AnyArray]:
    shape = blocks[0].shape[blocks[0].ndim - n_axes :]
    views = [
        Cells.view(block, [np.arange(size) for size in block.shape], screen=screen)
        for block, screen in zip(blocks, screens, strict=False)
    ]
    kept = {n: _flattened(b, shape) for n, b in zip(names, blocks[len(views) :], strict=True)}
    # Dask owns the threads here.
    with serial_blas():
        return _on_grid(compute(views, kept, in_turn), shape)


def _over_chunks(
    compute: Compute,
    sources: Sequence[Source],
    sizes: Mapping[Hashable, int],
    kept: Mapping[str, xr.Variable],
) -> dict[str, Any]:
    import dask.array as da

    picked = [source.picked().chunk() for source in sources]
    arrays = [each.set_dims({each.dims[0]: each.shape[0], **sizes}).data for each in picked]
    arrays += [each.chunk().data for each in kept.values()]
    n_leading = [array.ndim - len(sizes) for array in arrays]
    # Whole series in each chunk, and fewer cells where that would make the chunks too large.
    leader = max(arrays, key=lambda array: (array.npartitions > 1, array.nbytes))
    if leader.ndim > len(sizes) and leader.numblocks[0] > 1:
        leader = leader.rechunk({0: -1} | dict.fromkeys(range(1, leader.ndim), "auto"))
    grid_chunks = leader.chunks[leader.ndim - len(sizes) :]
    grid_axes, inputs = tuple(f"grid{axis}" for axis in range(len(sizes))), []
    for place, (array, count) in enumerate(zip(arrays, n_leading, strict=True)):
        own_axes = [f"input{place}axis{axis}" for axis in range(count)]
        inputs += [array.rechunk((*[-1] * count, *grid_chunks)), (*own_axes, *grid_axes)]
    setup = functools.partial(
        _compute_block, compute, [each.screen for each in sources], list(kept)
    )
    meta = np.empty((0,) * len(sizes), object)
    blocks = da.blockwise(
        functools.partial(setup, len(sizes)), grid_axes, *inputs, concatenate=True, meta=meta
    )
    # One empty cell shows the shape and type of each result.
    empty = [np.zeros((*a.shape[:n], 1), a.dtype) for a, n in zip(arrays, n_leading, strict=True)]
    probe = setup(1, *[each + np.nan for each in empty[: len(sources)]], *empty[len(sources) :])
    results = {}
    for name, example in probe.items():
        leading = {f"axis{axis}": size for axis, size in enumerate(example.shape[:-1])}
        results[name] = da.blockwise(
            dict.get, (*leading, *grid_axes), blocks, grid_axes, name, None,
            new_axes=leading, meta=np.empty((0,) * (len(leading) + len(sizes)), example.dtype),
        )  # fmt: skip
    return results
