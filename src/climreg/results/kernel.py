"""The one signature of a kernel, and running one on every cell of a field."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import xarray as xr

from climreg.blocks.source import Source
from climreg.blocks.split import over_cells
from climreg.blocks.watch import watched
from climreg.core.arrays import AnyArray, Scheduler, in_turn
from climreg.core.cells import Cells
from climreg.core.design import Design
from climreg.core.progress import Progress
from climreg.design.matrix import DesignMatrix


class Work(NamedTuple):
    """One block of cells, as a kernel receives it. A series is a block of one cell.

    Attributes
    ----------
    design
        The model's columns, with any predictor fields at these cells.
    series
        These cells of y, and then of any further fields that the kernel was given.
    kept
        Earlier results for these cells, each with cells along its last axis.
    schedule
        Runs tasks on the threads that this block may use.
    progress
        Where a long kernel counts what it has done, and hears that it should stop.
    """

    design: Design
    series: Sequence[Cells]
    kept: Mapping[str, AnyArray]
    schedule: Scheduler
    progress: Progress

    @property
    def y(self) -> Cells:
        """The predictand."""
        return self.series[0]


Arrays = Mapping[str, AnyArray]
# Gives named arrays, with cells along their last axis. Dask may send a kernel to other processes,
# so it should hold no field and no result.
Kernel = Callable[[Work], Arrays]


class Watch(NamedTuple):
    """For a kernel that may run long: the title of its progress bar, and seconds until it stops."""

    title: str
    time_limit: float | None = None


def run_kernel(
    kernel: Kernel,
    matrix: DesignMatrix,
    sources: Sequence[Source],
    sizes: Mapping[Hashable, int],
    *,
    kept: Mapping[str, xr.Variable] | None = None,
    bytes_a_cell: int = 0,
    watch: Watch | None = None,
) -> dict[str, Any]:
    """Run a kernel on a grid of these `sizes`: in memory, from files or by Dask.

    `bytes_a_cell` is the size of a cell's results, where they may outgrow the memory.

    Returns
    -------
    dict of arrays
        The kernel's, with the grid's shape in place of their axis of cells. They are lazy if any
        input is.
    """
    design_of = matrix.designer()
    n_sources = len(sources)

    def compute(cells: Sequence[Cells], kept: Arrays, schedule: Scheduler) -> Arrays:
        def run(progress: Progress) -> Arrays:
            design = design_of(cells[n_sources:])
            return kernel(Work(design, cells[:n_sources], kept, schedule, progress))

        if watch is None:
            return run(Progress())
        # Dask's chunks run side by side, and their bars would overwrite each other.
        title = None if schedule is in_turn else watch.title
        return watched(run, watch.time_limit, title=title)

    return over_cells(compute, [*sources, *matrix.fields.values()], sizes, kept, bytes_a_cell)
