"""One pass over a field's cells, with each design factorised once."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np

from climreg.core.arrays import Integers, Scheduler, in_turn
from climreg.core.coverage import Batch, Coverage, Group, group_cells
from climreg.core.design import Design
from climreg.core.least_squares import Factor

Prepared = TypeVar("Prepared")
Ready = tuple[Batch, Factor, Prepared]


class Workspace(NamedTuple):
    """What work needs of a batch: cells with equally many rows, and doubles of work space.

    Attributes
    ----------
    unshared
        Cells differ by more than the design shows, so each is prepared afresh.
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
    """Call `work` on batches of `cells`, with their factor and what `prepare` made of it."""
    n_columns = len(design.columns)

    def make_ready(group: Group, part: Integers) -> Ready[Prepared]:
        batch = group.batch(coverage, part)
        factor = Factor.of(design, batch, schedule if len(cells) == 1 else in_turn)
        with np.errstate(all="ignore"):
            return batch, factor, prepare(factor)

    def tasks() -> Iterator[tuple[Group, Integers, Ready[Prepared] | None]]:
        own_design = n_columns * coverage.n_rows + workspace.per_design
        mixed_from = (workspace.mixed_from or coverage.n_rows) if workspace.equal_counts else 0
        for group in group_cells(coverage, cells, n_columns, mixed_from):
            shared = group.alike and not design.fields and not workspace.unshared
            size = coverage.n_rows + workspace.per_cell + own_design * (not shared)
            parts = group.parts(size // (1 if shared else workspace.crowding))
            ready = make_ready(group, parts[0]) if shared and len(parts) > 1 else None
            yield from ((group, part, ready) for part in parts)

    def run(task: tuple[Group, Integers, Ready[Prepared] | None]) -> None:
        group, part, ready = task
        batch, factor, prepared = ready or make_ready(group, part)
        # Degenerate cells give NaN on the way, and are flagged afterwards.
        with np.errstate(all="ignore"):
            work(replace(batch, cells=part), factor, prepared)

    schedule(run, tasks())
