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
from climreg.labelled.grid.places import AXES, find_axis
from climreg.labelled.samples import Samples
from climreg.labelled.time.axis import TimeAxis

# A single run that is hardly longer than the record may well be the record itself.
_LEAST_LENGTH = 1.25
_SEASON = re.compile(r"(?<![\w-])(?!area )[\w-]+ (?:mean|sum|min|max)\b")


@dataclass(frozen=True)
class Noise:
    """The runs that `Control` describes, and words for where they come from."""

    runs: list[Source]
    steps: Integers
    seasons: Bytes | None
    description: str
    notes: list[str]

    @classmethod
    def of(cls, noise: Samples, y: Samples, axis: TimeAxis, matrix: DesignMatrix) -> Self:
        """Check `noise` against y, whose rows lie along `axis`."""
        timeline = Timeline.of(noise, [], needs_time=True)
        assert timeline.axis is not None
        _refuse_unlike(noise, timeline.axis, y, axis)
        steps = timeline.axis.steps - timeline.axis.steps.min()
        dim, span = member_dimension(noise, y), np.ptp(matrix.steps)
        if steps.max() < span * (_LEAST_LENGTH if dim is None else 1):
            raise ClimregError(
                f"noise= has {steps.max() + 1:,} time steps and the record spans {span + 1:,}. "
                "Give a run that is several times as long as the record, or an ensemble as long, "
                "along a dimension that y lacks or that is named member."
            )
        runs, description = [noise], f"a control run of {len(steps):,} steps"
        if dim is not None:
            size = noise.array.sizes[dim]
            runs = [
                replace(noise, array=noise.array.isel({dim: k}, drop=True)) for k in range(size)
            ]
            description = f"an ensemble of up to {size} members, less their mean"
        sources = [_placed(run, y, timeline.order) for run in runs]
        seasons = None if matrix.seasons is None else seasons_of(timeline.axis)
        notes = list(noise.notes)
        if timeline.axis.unit == "step" != axis.unit:
            notes.append(f"noise= has no dates, so it is taken to be {axis.frequency}, as y is.")
        return cls(sources, steps, seasons, description, notes)

    def controller(self) -> Callable[[Sequence[Cells]], Control]:
        """Give a function from the cells of `runs` to the core's control. It holds no run."""
        steps, seasons = self.steps, self.seasons
        return lambda cells: Control(cells, steps, seasons)


def member_dimension(noise: Samples, y: Samples) -> Hashable | None:
    """Find the dimension that makes `noise` an ensemble: one that y lacks, or y's own members."""
    dims, places = noise.array.dims[1:], [find_axis(noise.grid, axis) for axis in AXES]
    spatial = {dim for each in places if each is not None for dim in each.dims}
    extra = [dim for dim in dims if dim not in spatial and dim not in y.array.dims]
    named = [dim for dim in dims if is_member(dim)]
    # Members of y's own length hold y's trend, so they cannot be its controls one by one.
    found = [dim for dim in named if dim in extra or noise.rows.size <= y.rows.size]
    if not found and noise.array.ndim > y.array.ndim:
        found = extra
    if len(found) > 1 or (not found and noise.array.ndim > y.array.ndim):
        raise ClimregError(
            f"noise= has the dimensions {listing(noise.array.dims)}, and y has "
            f"{listing(y.array.dims)}. Give it y's, and at most one more for an ensemble's members."
        )
    if found and noise.array.sizes[found[0]] < 2:
        raise ClimregError(
            f"noise= has one {found[0]}, and an ensemble needs two or more. For a control run, "
            "drop that dimension."
        )
    return found[0] if found else None


def _placed(run: Samples, y: Samples, order: Integers) -> Source:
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
    return Source(variable, {y.dim: order}, not run.declares_markers)


def _refuse_unlike(noise: Samples, theirs: TimeAxis, y: Samples, ours: TimeAxis) -> None:
    seasons = [_SEASON.search(each.steps) for each in (noise, y)]
    if seasons[0] and seasons[1] and seasons[0][0] != seasons[1][0]:
        raise ClimregError(f"noise= is a {seasons[0][0]} and y a {seasons[1][0]}. Make both alike.")
    if units.differ_in_size(noise.units, y.units):
        raise ClimregError(f"noise= is in {noise.units} and y in {y.units}. Convert one of them.")
    if (
        "irregular" in (ours.frequency, theirs.frequency)
        or len(ours.repeats)
        or len(theirs.repeats)
    ):
        raise ClimregError(
            "noise= needs regular time steps, in y too. Average both over months or years."
        )
    undated = "step" in (ours.unit, theirs.unit)
    if ours.frequency != theirs.frequency and not (
        undated and {ours.unit, theirs.unit} <= {"step", "year"}
    ):
        raise ClimregError(
            f"y is {ours.frequency} and noise= is {theirs.frequency}. Give the noise y's time "
            "step, with dates of any era."
        )
