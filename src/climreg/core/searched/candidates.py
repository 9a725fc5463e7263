"""The columns among which cells choose, and the design that holds each cell's choice."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from climreg.core.arrays import Floats
from climreg.core.cells import Cells
from climreg.core.design import Design

BreakShape = Literal["bend", "jump"]


def break_column(shape: BreakShape, times: Floats, since: Floats | float) -> Floats:
    """Give the time that has passed `since` a bend, or 1 from the time of a jump on."""
    if shape == "bend":
        return np.maximum(times - since, 0.0)
    return (times >= since).astype(np.float64)


class Candidates(NamedTuple):
    """What one column may be.

    Attributes
    ----------
    kind, values
        For a break, `values` (1, row) are the times, and a choice is one of them. For a "lag" they
        are the predictor at each lag (candidate, row), and a choice is the place of one.
    """

    kind: BreakShape | Literal["lag"]
    values: Floats

    def columns(self, choices: Floats) -> Floats:
        """Give the column of each choice, as (choice, row)."""
        if self.kind == "lag":
            return self.values[choices.astype(np.int64)]
        return break_column(self.kind, self.values, choices[:, None])

    def in_cells(self, choices: Floats) -> Cells:
        """Give each cell's column. Those that chose alike share their memory."""
        # A cell that has no fit made no choice, and any will do.
        distinct, places = np.unique(np.nan_to_num(choices), return_inverse=True)
        return Cells.of_series(self.columns(distinct)).at_cells(places)


def chosen_fields(candidates: Mapping[int, Candidates], choices: Floats) -> dict[int, Cells]:
    """Give the columns that cells chose, by position. `choices` is (searched column, cell)."""
    return {
        position: column.in_cells(choice)
        for (position, column), choice in zip(candidates.items(), choices, strict=True)
    }


def with_choices(design: Design, candidates: Mapping[int, Candidates], choices: Floats) -> Design:
    """Put each cell's choices in the places of the searched columns."""
    if not candidates:
        return design
    # A field's place among the shared columns holds zeros.
    columns = design.columns.copy()
    columns[list(candidates)] = 0
    fields = {**design.fields, **chosen_fields(candidates, choices)}
    return replace(design, columns=columns, fields=fields)
