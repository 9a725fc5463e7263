"""What a computation on cells is given, and what it gives back."""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from climreg.core.arrays import AnyArray, Integers, Scheduler, as_slice
from climreg.core.cells import Cells

# A job on whole series. `split.over_cells` describes it.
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
        sizes = dict(self.variable.sizes)
        for dim in sizes.keys() & self.picks.keys():
            sizes[dim] = len(self.picks[dim])
        return tuple(sizes), tuple(sizes.values())

    def between_its_rows(self) -> "Source":
        """Drop what lies before the first row wanted and after the last, so that it is not read."""
        row_dim = self.variable.dims[0]
        rows = self.picks.get(row_dim)
        if rows is None or np.ptp(rows) + 1 == len(self.variable):
            return self
        first_row = rows.min()
        between = self.variable[first_row : rows.max() + 1]
        return Source(between, {**self.picks, row_dim: rows - first_row}, self.screen)

    def picked(self) -> xr.Variable:
        """Make the selection. A run of neighbours is a view."""
        return self.variable.isel({dim: as_slice(pick) for dim, pick in self.picks.items()})

    def isel(self, cells: Mapping[Hashable, int | slice]) -> "Source":
        """Keep some of y's cells. Dimensions that the source lacks are passed over."""
        picks = dict(self.picks)
        positions: dict[Hashable, Any] = {}
        for dim, wanted in cells.items():
            if dim not in self.variable.dims:
                continue
            positions[dim] = picks.pop(dim)[wanted] if dim in picks else wanted
        return Source(self.variable.isel(positions), picks, self.screen)

    def at_rows(self, rows: Integers) -> "Source":
        """Keep some of the rows that are picked."""
        dim = self.variable.dims[0]
        picks = self.picks[dim][rows] if dim in self.picks else rows
        return Source(self.variable, {**self.picks, dim: picks}, self.screen)

    def at_cell(self, cell: Mapping[Hashable, int]) -> AnyArray:
        """Read the series at one of y's cells."""
        return self.isel(cell).picked().to_numpy()

    def view(self, sizes: Mapping[Hashable, int]) -> Cells:
        """Address the selection in place, broadcast to a grid of these `sizes`."""
        source = self.between_its_rows()
        variable = source.variable
        dims = (variable.dims[0], *sizes)

        # A dimension that the source lacks gets an axis of length one, which every cell picks.
        lacking = [dim for dim in sizes if dim not in variable.dims]
        values = variable.to_numpy()[..., *[np.newaxis] * len(lacking)]
        stored_dims = [*variable.dims, *lacking]
        values = values.transpose([stored_dims.index(dim) for dim in dims])

        positions = []
        for dim, size in zip(dims, values.shape, strict=True):
            if dim in lacking:
                positions.append(np.zeros(sizes[dim], np.int64))
            elif dim in source.picks:
                positions.append(source.picks[dim])
            else:
                positions.append(np.arange(size))
        return Cells.view(values, positions, screen=self.screen)


def compute_block(
    compute: Compute,
    cells: Sequence[Cells],
    kept: Mapping[str, AnyArray],
    shape: tuple[int, ...],
    schedule: Scheduler,
) -> dict[str, AnyArray]:
    """Run `compute` on a grid of this `shape`, which it sees as one axis of cells."""
    flat_kept = {
        name: values.reshape(*values.shape[: values.ndim - len(shape)], math.prod(shape))
        for name, values in kept.items()
    }
    results = compute(cells, flat_kept, schedule)
    return {name: values.reshape(values.shape[:-1] + shape) for name, values in results.items()}
