"""One pass over a field's cells, with each design factorised once."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from climreg.core.arrays import Integers, Spread
from climreg.core.coverage import Batch, Coverage, Group, group_cells
from climreg.core.least_squares import Design, Factor

Prepared = TypeVar("Prepared")


def sweep(
    design: Design,
    coverage: Coverage,
    cells: Integers,
    prepare: Callable[[Factor], Prepared],
    work: Callable[[Batch, Factor, Prepared], None],
    *,
    equal_counts: bool,
    spread: Spread,
) -> None:
    """Call `work` on batches of `cells`, with their factor and what `prepare` made of it.

    With `equal_counts`, the cells of a batch have the same number of rows.
    """
    n_columns = len(design.columns)
    Ready = tuple[Batch, Factor, Prepared]  # noqa: N806

    def make_ready(group: Group, part: Integers) -> Ready:
        batch = group.batch(coverage, part)
        factor = Factor.of(design, batch)
        with np.errstate(all="ignore"):
            return batch, factor, prepare(factor)

    def tasks() -> Iterator[tuple[Group, Integers, Ready | None]]:
        for group in group_cells(coverage, cells, n_columns=n_columns, equal_counts=equal_counts):
            shared = group.alike and not design.fields
            parts = group.parts(coverage, 1 if shared else n_columns + 1)
            ready = make_ready(group, parts[0]) if shared and len(parts) > 1 else None
            yield from ((group, part, ready) for part in parts)

    def run(task: tuple[Group, Integers, Ready | None]) -> None:
        group, part, ready = task
        batch, factor, prepared = ready or make_ready(group, part)
        # Degenerate cells give NaN on the way, and are flagged afterwards.
        with np.errstate(all="ignore"):
            work(replace(batch, cells=part), factor, prepared)

    spread(run, tasks())
