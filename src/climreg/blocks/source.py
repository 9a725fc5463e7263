"""What a computation on cells is given, and what it gives back."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import xarray as xr

from climreg.core.arrays import AnyArray, Integers, Scheduler
from climreg.core.cells import Cells

Compute = Callable[[Sequence[Cells], Mapping[str, AnyArray], Scheduler], Mapping[str, AnyArray]]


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

    @property
    def extent(self) -> tuple[tuple[Hashable, ...], tuple[int, ...]]:
        """The dimensions and the shape of the selection."""
        sizes = self.variable.sizes
        return tuple(sizes), tuple(
            len(self.picks.get(dim, range(size))) for dim, size in sizes.items()
        )

    def between_its_rows(self) -> "Source":
        """Drop what lies before the first row wanted and after the last, so that it is not read."""
        variable, dim = self.variable, self.variable.dims[0]
        rows = self.picks.get(dim)
        if rows is None or np.ptp(rows) + 1 == len(variable):
            return self
        part = variable[rows.min() : rows.max() + 1]
        return Source(part, {**self.picks, dim: rows - rows.min()}, self.screen)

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
        own = self.between_its_rows()
        variable, picks, dim = own.variable, dict(own.picks), own.variable.dims[0]
        missing = [each for each in sizes if each not in variable.dims]
        dims = [*variable.dims, *missing]
        values = variable.to_numpy()[(..., *[None] * len(missing))]
        values = values.transpose([dims.index(each) for each in (dim, *sizes)])
        picks |= {each: np.zeros(sizes[each], np.int64) for each in missing}
        whole = zip((dim, *sizes), values.shape, strict=True)
        positions = [picks[each] if each in picks else np.arange(size) for each, size in whole]
        return Cells.view(values, positions, screen=self.screen)


def compute_block(
    compute: Compute,
    cells: Sequence[Cells],
    kept: Mapping[str, AnyArray],
    shape: tuple[int, ...],
    schedule: Scheduler,
) -> dict[str, AnyArray]:
    """Run `compute` on a grid of this `shape`, which it sees as one axis of cells."""
    flat = {
        name: values.reshape(*values.shape[: values.ndim - len(shape)], math.prod(shape))
        for name, values in kept.items()
    }
    results = compute(cells, flat, schedule)
    return {name: values.reshape(values.shape[:-1] + shape) for name, values in results.items()}


def _as_slice(positions: Integers) -> slice | Integers:
    if len(positions) and (np.diff(positions) == 1).all():
        return slice(int(positions[0]), int(positions[-1]) + 1)
    return positions
