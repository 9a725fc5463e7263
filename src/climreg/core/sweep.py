"""One pass over a field's cells, with each design factorised once."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from climreg.core.arrays import Integers, Scheduler, in_turn
from climreg.core.coverage import Batch, Coverage
from climreg.core.design import Design
from climreg.core.grouping import Group, group_cells
from climreg.core.least_squares import Factor

Prepared = TypeVar("Prepared")
# A factor, and what `prepare` made of it.
_Ready = tuple[Factor, Prepared]
# A group, the cells of one of its batches, and a factor if several batches share one.
_Task = tuple[Group, Integers, _Ready[Prepared] | None]


class Workspace(NamedTuple):
    """What a job needs of its batches, which decides how they are cut.

    Attributes
    ----------
    equal_counts
        Whether the cells of a batch must have equally many rows.
    per_cell, per_design
        The doubles of memory that the job takes for each cell, and for each design.
    unshared
        Whether cells differ by more than the design shows, so that each is prepared afresh.
    mixed_from
        Cells with this many rows or more need not have equally many.
    crowding
        Batches of separate designs are so many times as large as the cache would have them, since
        each takes many steps in Python.
    """

    equal_counts: bool = False
    per_cell: int = 0
    per_design: int = 0
    unshared: bool = False
    mixed_from: int | None = None
    crowding: int = 1


def sweep(
    design: Design,
    coverage: Coverage,
    cells: Integers,
    prepare: Callable[[Factor], Prepared],
    work: Callable[[Batch, Factor, Prepared], None],
    *,
    workspace: Workspace,
    schedule: Scheduler,
) -> None:
    """Call `work` on batches of `cells`, with their factor and what `prepare` made of it.

    Batches may run at the same time, so `work` should write only to its own cells.
    """
    n_columns = len(design.columns)
    per_cell = coverage.n_rows + workspace.per_cell
    per_design = n_columns * coverage.n_rows + workspace.per_design
    mixed_from = 0
    if workspace.equal_counts:
        mixed_from = workspace.mixed_from or coverage.n_rows
    # A single series makes one task, which leaves the threads free for its design.
    design_schedule = schedule if len(cells) == 1 else in_turn

    def make_ready(group: Group, part: Integers) -> _Ready[Prepared]:
        factor = Factor.of(design, group.batch(coverage, part), design_schedule)
        with np.errstate(all="ignore"):
            return factor, prepare(factor)

    def tasks() -> Iterator[_Task[Prepared]]:
        for group in group_cells(coverage, cells, n_columns=n_columns, mixed_from=mixed_from):
            ready = None
            if group.same_rows and not design.fields and not workspace.unshared:
                parts = group.parts(per_cell)
                if len(parts) > 1:
                    ready = make_ready(group, parts[0])
            else:
                parts = group.parts((per_cell + per_design) // workspace.crowding)
            for part in parts:
                yield group, part, ready

    def run(task: _Task[Prepared]) -> None:
        group, part, ready = task
        if ready is None:
            ready = make_ready(group, part)
        factor, prepared = ready
        # Degenerate cells give NaN on the way, and are flagged afterwards.
        with np.errstate(all="ignore"):
            work(factor.batch._replace(cells=part), factor, prepared)

    schedule(run, tasks())
