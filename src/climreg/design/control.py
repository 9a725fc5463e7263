"""The option `noise`: a control run or an ensemble, placed on y's cells and time step."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from climreg.blocks.source import Source
from climreg.core.arrays import Bytes, Integers
from climreg.core.cells import Cells
from climreg.core.linear.control import Control
from climreg.design.matrix import DesignMatrix, seasons_of
from climreg.errors import ClimregError, listing
from climreg.labelled import units
from climreg.labelled.align import Timeline, on_grid
from climreg.labelled.grid.joint_dims import is_member
from climreg.labelled.grid.places import place_dims
from climreg.labelled.samples import Samples
from climreg.labelled.time.axis import TimeAxis

# A single run that is hardly longer than the record may well be the record itself.
_LEAST_LENGTH = 1.25
# A step of preparation such as "DJF mean". An area mean is no season.
_SEASON = re.compile(r"(?<![\w-])(?!area )[\w-]+ (?:mean|sum|min|max)\b")


@dataclass(frozen=True)
class Noise:
    """The runs that `Control` describes, and words for where they come from.

    See "Noise from a control run" in docs/methods.md.

    Attributes
    ----------
    runs
        The control run, or each member of the ensemble, on y's cells and earliest first.
    steps : (row,)
        The time of their rows, in time steps from the first.
    seasons : (row,) or None
        The calendar month of each, from 0, where the design has months too.
    """

    runs: list[Source]
    steps: Integers
    seasons: Bytes | None
    description: str
    notes: list[str]

    @classmethod
    def of(cls, noise: Samples, y: Samples, axis: TimeAxis, matrix: DesignMatrix) -> Self:
        """Check `noise` against y, whose rows lie along `axis`, and place it on y's cells."""
        timeline = Timeline.of(noise, [], needs_time=True)
        noise_axis = timeline.axis
        assert noise_axis is not None
        _refuse_other_quantity(noise, y)
        _refuse_other_step(noise_axis, axis)
        steps = noise_axis.steps - noise_axis.steps.min()
        member_dim = member_dimension(noise, y)
        record_span = np.ptp(matrix.steps)
        least_length = _LEAST_LENGTH if member_dim is None else 1
        if steps.max() < least_length * record_span:
            raise ClimregError(
                f"noise= has {steps.max() + 1:,} time steps and the record spans "
                f"{record_span + 1:,}. Give a run that is several times as long as the record, or "
                "an ensemble as long, along a dimension that y lacks or that is named member."
            )
        if member_dim is None:
            runs = [noise]
            description = f"a control run of {len(steps):,} steps"
        else:
            runs = [
                replace(noise, array=noise.array.isel({member_dim: member}, drop=True))
                for member in range(noise.array.sizes[member_dim])
            ]
            description = f"an ensemble of up to {len(runs)} members, less their mean"
        notes = list(noise.notes)
        if noise_axis.unit == "step" and axis.unit != "step":
            notes.append(f"noise= has no dates, so it is taken to be {axis.frequency}, as y is.")
        return cls(
            runs=[_on_cells_of_y(run, y, timeline.order) for run in runs],
            steps=steps,
            seasons=None if matrix.seasons is None else seasons_of(noise_axis),
            description=description,
            notes=notes,
        )

    def controller(self) -> Callable[[Sequence[Cells]], Control]:
        """Give a function from the cells of `runs` to the core's control. It holds no run."""
        steps = self.steps
        seasons = self.seasons
        return lambda cells: Control(cells, steps, seasons)


def member_dimension(noise: Samples, y: Samples) -> Hashable | None:
    """Find the dimension that makes `noise` an ensemble: one that y lacks, or y's own members."""
    cell_dims = noise.array.dims[1:]
    spatial = place_dims(noise.grid)
    not_in_y = [dim for dim in cell_dims if dim not in spatial and dim not in y.array.dims]
    # Members of y's own length hold y's trend, so they cannot be its controls one by one.
    no_longer_than_y = noise.rows.size <= y.rows.size
    candidates = [
        dim for dim in cell_dims if is_member(dim) and (dim in not_in_y or no_longer_than_y)
    ]
    has_more_dims = noise.array.ndim > y.array.ndim
    if not candidates:
        if not has_more_dims:
            return None
        candidates = not_in_y
    if len(candidates) != 1:
        raise ClimregError(
            f"noise= has the dimensions {listing(noise.array.dims)}, and y has "
            f"{listing(y.array.dims)}. Give it y's, and at most one more for an ensemble's members."
        )
    (member_dim,) = candidates
    if noise.array.sizes[member_dim] < 2:
        raise ClimregError(
            f"noise= has one {member_dim}, and an ensemble needs two or more. For a control run, "
            "drop that dimension."
        )
    return member_dim


def _on_cells_of_y(run: Samples, y: Samples, order: Integers) -> Source:
    """Place a run's rows, in `order`, on y's grid. A single series serves every cell."""
    if run.array.ndim > 1:
        try:
            return on_grid(run, y, order, screen=True)
        except ClimregError as error:
            raise ClimregError(
                f"noise= has cells of sizes {dict(run.grid.sizes)} that are not y's, which has "
                f"{dict(y.grid.sizes) or 'one'}. Give it y's own cells, or give one series."
            ) from error
    variable = run.array.variable.to_base_variable().copy(deep=False)
    variable.dims = (y.dim,)
    return Source(variable, {y.dim: order}, screen=not run.declares_markers)


def _refuse_other_quantity(noise: Samples, y: Samples) -> None:
    noise_season = _SEASON.search(noise.steps)
    y_season = _SEASON.search(y.steps)
    if noise_season and y_season and noise_season[0] != y_season[0]:
        raise ClimregError(f"noise= is a {noise_season[0]} and y a {y_season[0]}. Make both alike.")
    if units.differ_in_size(noise.units, y.units):
        raise ClimregError(f"noise= is in {noise.units} and y in {y.units}. Convert one of them.")


def _refuse_other_step(noise_axis: TimeAxis, y_axis: TimeAxis) -> None:
    if any(axis.frequency == "irregular" or len(axis.repeats) for axis in (y_axis, noise_axis)):
        raise ClimregError(
            "noise= needs regular time steps, in y too. Average both over months or years."
        )
    # Rows that are only numbered may well be years.
    years_and_numbers = {y_axis.unit, noise_axis.unit} == {"step", "year"}
    if y_axis.frequency != noise_axis.frequency and not years_and_numbers:
        raise ClimregError(
            f"y is {y_axis.frequency} and noise= is {noise_axis.frequency}. Give the noise y's "
            "time step, with dates of any era."
        )
