"""The one path from a problem to a result: prepare, run, label.

Every verb takes it::

    prepared = prepare(read_problem(y, x, options))
    values = prepared.state.run(kernel)
    dataset = prepared.label(values, statistics, coords, settings)
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from climreg.blocks.source import Source
from climreg.blocks.stream import is_streamed
from climreg.core.arrays import Booleans
from climreg.design.columns import Columns
from climreg.design.matrix import DesignMatrix, build_matrix
from climreg.design.spec import Part
from climreg.labelled.align import Timeline
from climreg.labelled.grid.areas import is_grid
from climreg.labelled.inputs import as_predictand
from climreg.labelled.notes import PENDING, Notes, marker_note, pending_of
from climreg.labelled.samples import Samples
from climreg.labelled.time.axis import TimeAxis
from climreg.results.options import SharedOptions
from climreg.results.origin import Origin
from climreg.results.problem import Problem
from climreg.results.settings import AS_ASKED, ModelSettings, Settings, Span
from climreg.results.state import State
from climreg.results.statistics import Statistic, on_grid_of

# The share of the period that a cell of a grid needs by default, to count in a map.
_USUAL_COVERAGE = 0.7


@dataclass(frozen=True)
class Prepared:
    """A problem whose data are lined up, and ready for a kernel.

    Attributes
    ----------
    columns
        Evaluates any term at y's rows.
    state
        Y and the design matrix, on which kernels run.
    settings
        What was decided on the way.
    notes
        What was assumed or dropped. A family adds its own to `notes.lines`.
    """

    problem: Problem
    columns: Columns
    state: State
    settings: Settings
    notes: Notes

    @property
    def matrix(self) -> DesignMatrix:
        """The design matrix."""
        return self.state.matrix

    @property
    def axis(self) -> TimeAxis | None:
        """The times of the rows used, if they have any."""
        return _used_axis(self.columns.timeline, self.matrix)

    @property
    def origin(self) -> Origin:
        """The files that the data were read from."""
        return Origin.of(self.problem.variables)

    def model_settings(self, other_parts: Sequence[Part] = ()) -> ModelSettings:
        """Add the trend's origin and the lags to the settings, with those of `other_parts`."""
        spec = self.matrix.spec
        parts = [part for term in spec.terms for part in term.parts] + list(other_parts)
        trend_origin = None
        leads = []
        if spec.clock is not None:
            if any(part.variable is None for part in parts):
                trend_origin = spec.clock.origin
            for part in parts:
                if part.lag:
                    leads.append(f"{part.variable} by {spec.clock.duration(part.lag)}")
        return ModelSettings.extending(
            self.settings, trend_origin=trend_origin, lags=", ".join(dict.fromkeys(leads)) or None
        )

    def label(
        self,
        values: Mapping[str, Any],
        statistics: Mapping[str, Statistic],
        coords: Mapping[str, Any],
        settings: Settings,
    ) -> xr.Dataset:
        """Put what a kernel gave on y's grid, with the settings and the notes.

        The `values` include `n_markers`, each cell's count of undeclared markers. Where they are
        lazy, so is the note on them, which then travels in the dataset's encoding.
        """
        y = self.problem.y
        screened = f"{y.name} and its fields" if self.matrix.fields else y.name
        self.notes.counted(functools.partial(marker_note, screened), values["n_markers"])
        attrs = settings.to_attrs() | {"notes": "\n".join(dict.fromkeys(self.notes.lines))}
        dataset = on_grid_of(y, values, statistics, coords, attrs)
        if self.notes.pending:
            dataset.encoding = {PENDING: self.notes.pending}
        return dataset


def prepare(
    problem: Problem,
    *,
    other_parts: Sequence[Part] = (),
    also_needed: Callable[[Columns], Mapping[str, Booleans]] | None = None,
    n_forced: int | None = None,
) -> Prepared:
    """Line the predictors up with y, make the design matrix, and choose the model of the errors.

    Parameters
    ----------
    other_parts
        Predictors, each at a lag, that the family uses outside the terms.
    also_needed
        Names what else a row must have to be used, and tells which rows have it.
    n_forced
        How many terms are in every model, where the others are only candidates.
    """
    y = problem.y
    options = problem.options
    parts = [part for term in problem.terms for part in term.parts] + list(other_parts)
    needs_time = options.need_time or any(part.lag or part.variable is None for part in parts)
    timeline = Timeline.of(
        y,
        problem.predictors.values(),
        needs_time=needs_time,
        time=options.time,
        period=options.period,
    )

    notes = Notes()
    for variable in problem.variables:
        notes.lines += variable.notes
        notes.pending |= pending_of(variable.array)
    columns = Columns(
        y, problem.predictors, timeline, options.screen, notes.lines, problem.references
    )
    also = None if also_needed is None else also_needed(columns)
    weights = None if options.weights is None else as_predictand(options.weights, name="weights")
    matrix = build_matrix(
        columns,
        problem.terms,
        cycle=options.cycle_wanted,
        per=options.per,
        weights=weights,
        also=also,
        n_forced=n_forced,
    )
    matrix = _with_provenance(matrix, problem)
    matrix = replace(matrix, least_coverage=_least_coverage(options, y, timeline))

    source = Source(
        y.array.variable,
        {y.dim: timeline.order[matrix.used]},
        screen=options.screen and not y.declares_markers,
    )
    state = State(
        matrix=matrix,
        dim=y.dim,
        grid=y.grid.variable,
        y=source,
        in_memory=not is_streamed(source),
    )
    return Prepared(problem, columns, state, _settings(problem, timeline, matrix), notes)


def _used_axis(timeline: Timeline, matrix: DesignMatrix) -> TimeAxis | None:
    if timeline.axis is None:
        return None
    return timeline.axis.at(np.flatnonzero(matrix.used))


def _with_provenance(matrix: DesignMatrix, problem: Problem) -> DesignMatrix:
    """Record how the variables were made, so that new values can be checked against that."""
    predictors = problem.predictors.items()
    spec = replace(
        matrix.spec,
        response=problem.response,
        prepared={name: (x.steps, x.file_name) for name, x in predictors if x.steps},
        units={name: x.units for name, x in predictors if x.units},
        season=problem.y.season,
        seasons={name: x.season for name, x in predictors if x.season},
        issued={name: x.issue_months for name, x in predictors if x.issue_months},
        regrid=problem.options.regrid,
    )
    return replace(matrix, spec=spec)


def _least_coverage(options: SharedOptions, y: Samples, timeline: Timeline) -> float:
    if options.coverage is not None:
        return float(options.coverage)
    is_map = y.array.ndim > 1 and timeline.axis is not None and is_grid(y.grid)
    return _USUAL_COVERAGE if is_map else 0.0


def _settings(problem: Problem, timeline: Timeline, matrix: DesignMatrix) -> Settings:
    options = problem.options
    errors, reason = _chosen_errors(options, timeline)
    settings = Settings(
        predictand=problem.y.name,
        predictand_units=problem.y.units,
        # The long name of rain is not that of log(rain).
        predictand_long_name=None if problem.response else problem.y.long_name,
        rows=int(matrix.used.sum()),
        weighted=bool((matrix.weights != 1).any()),
        cycle=matrix.spec.cycle.describe() if matrix.spec.cycle.size else None,
        min_count=options.min_count,
        least_coverage=matrix.least_coverage or None,
        prepared=_preparation(problem.variables),
        errors=errors,
        errors_reason=reason,
        alpha=options.alpha,
        level=options.level,
    )
    axis = _used_axis(timeline, matrix)
    if axis is None:
        return settings
    return replace(
        settings,
        period=Span(*axis.ends()),
        time_step=axis.frequency,
        stamped_month=problem.y.stamped_month,
    )


def _chosen_errors(options: SharedOptions, timeline: Timeline) -> tuple[str, str]:
    """Give the model of the errors, and the reason for it."""
    if options.errors != "auto":
        return options.errors, AS_ASKED
    if options.time is False:
        return "classical", "the rows were declared independent"
    if timeline.axis is None:
        return "classical", "the samples have no time axis"
    return "serial", "the samples lie along a time axis"


def _preparation(variables: Sequence[Samples]) -> str | None:
    """Say what was done to the variables, naming together those that had the same steps."""
    names_by_steps: dict[str, list[str]] = {}
    for variable in variables:
        if variable.steps:
            names_by_steps.setdefault(variable.steps, []).append(variable.name)
    sentences = [f"{', '.join(names)}: {steps}" for steps, names in names_by_steps.items()]
    return ". ".join(sentences) or None
