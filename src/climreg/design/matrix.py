"""The design matrix of a regression, and how it is built from the terms and their data."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from climreg.blocks.source import Source
from climreg.blocks.threads import over_threads
from climreg.core.arrays import Booleans, Bytes, Floats, Integers, in_turn
from climreg.core.cells import Cells
from climreg.core.design import Design, stored_precision
from climreg.design.clock import clock_of
from climreg.design.columns import Columns
from climreg.design.cycle import Cycle
from climreg.design.spec import DesignSpec, Term
from climreg.design.terms import expand_categories
from climreg.errors import ClimregError, OptionError, listing
from climreg.labelled import units
from climreg.labelled.align import Timeline
from climreg.labelled.grid.places import find_axis
from climreg.labelled.samples import Samples
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.dates import DAY

# Beyond this many rows, the columns are worth filling on several threads.
_MANY_ROWS = 100_000
# An undated record has an annual cycle to leave in if its step is shorter than this, and its
# span is longer.
_MOST_OF_A_YEAR = 300 * DAY


class LostRowsNote(str):
    """The note on the rows of y that lack a predictor or a weight."""

    __slots__ = ()


@dataclass(frozen=True)
class DesignMatrix:
    """A design at the rows of y that lie in the period, earliest first.

    Attributes
    ----------
    spec
        The terms, and all else that is needed to make the same columns at new rows.
    labels
        The rows' times or labels, if they have any.
    used : (row,)
        False where a shared predictor is missing or the weight is zero.
    columns : (column, used row)
        The cycle's columns, then the terms'. Those of `fields` are left at zero.
    fields
        The columns that differ from cell to cell, by position, at the rows used.
    precision : (column,)
        The relative rounding error of each column's stored values.
    weights : (used row,)
        Inverse error variances.
    steps : (used row,)
        Time, counted in time steps.
    least_coverage
        The share of the rows used that a cell needs to count in a map.
    seasons : (used row,) or None
        The calendar month, from 0, where rows are less than a year apart.
    """

    spec: DesignSpec
    labels: pd.Index | None
    used: Booleans
    columns: Floats
    fields: Mapping[int, Source]
    precision: Floats
    weights: Floats
    steps: Integers
    least_coverage: float = 0.0
    seasons: Bytes | None = None

    @property
    def n_rows(self) -> int:
        """The number of rows used."""
        return int(self.columns.shape[1])

    @property
    def n_redundant(self) -> int:
        """The columns that others make up: one, where a cycle of months sums to the intercept."""
        return int(self.spec.cycle.kind == "months")

    @property
    def n_parameters(self) -> int:
        """The number of coefficients that a fit determines."""
        return len(self.columns) - self.n_redundant

    def at_cell(self, cell: Mapping[Hashable, int]) -> Floats:
        """Give the columns (column, used row) of one cell, its own fields included."""
        columns = self.columns.copy()
        for position, field in self.fields.items():
            columns[position] = field.at_cell(cell)
        return columns

    def isel(self, cells: Mapping[Hashable, int | slice]) -> "DesignMatrix":
        """Keep some cells."""
        fields = {position: field.isel(cells) for position, field in self.fields.items()}
        return replace(self, fields=fields)

    def designer(self) -> Callable[[Sequence[Cells]], Design]:
        """Give a function from the cells of `fields`, in their order, to the core's design.

        It holds no field, so it is cheap to send to Dask's workers.
        """
        field_positions = list(self.fields)
        shared = self.shared_design()
        return lambda cells: replace(shared, fields=dict(zip(field_positions, cells, strict=True)))

    def shared_design(self) -> Design:
        """Give the core's design without any cells. The columns of `fields` are zero in it."""
        cycle = self.spec.cycle
        terms = enumerate(self.spec.terms, cycle.size)
        timed = [position for position, term in terms if term.is_timed]
        return Design(
            columns=self.columns,
            fields={},
            precision=self.precision,
            root_weights=np.sqrt(self.weights),
            steps=self.steps,
            n_cycle=cycle.size,
            indicators=cycle.kind == "months",
            intercept=self.spec.intercept,
            least_coverage=self.least_coverage,
            timed=tuple(timed),
            seasons=self.seasons,
        )


def build_matrix(
    columns: Columns,
    terms: Sequence[Term],
    *,
    cycle: bool | str,
    per: str,
    weights: Samples | None,
    also: Mapping[str, Booleans] | None = None,
    n_forced: int | None = None,
) -> DesignMatrix:
    """Pair the predictors with y's rows and make the design matrix.

    Parameters
    ----------
    columns
        The data, paired with y's rows. What is noted on the way is added to `columns.notes`.
    terms
        The terms as they were asked for, in which a category is still one term.
    cycle
        Whether to fit the annual cycle: True, False or "auto".
    per
        The period that the trend is given for, such as "decade".
    weights
        The inverse error variance of each row.
    also
        Whatever else a row must have, by name, and which rows have it.
    n_forced
        The number of terms that are in every model, where the others are only candidates.
    """
    timeline = columns.timeline
    used, row_weights = _usable_rows(columns, terms, weights, also or {})
    if not terms:
        raise OptionError("The model has no terms. Give predictors, a trend or an intercept.")
    terms, levels = expand_categories(columns, terms, used)
    if n_forced is None:
        n_forced = len(terms)

    rows = np.flatnonzero(used)
    axis = None
    clock = None
    steps = rows
    seasons = None
    if timeline.axis is not None:
        axis = timeline.axis.at(rows)
        clock = clock_of(axis, per)
        steps = axis.steps
        if axis.unit != "year":
            seasons = seasons_of(axis)
    annual_cycle, notes = Cycle.choose(axis, cycle, intercept=not terms[0].parts, n_terms=n_forced)
    columns.notes += notes + _time_notes(columns.y.name, axis)

    terms = [
        replace(term, units=units.ratio(columns.y.units, columns.units(term, clock)))
        for term in terms
    ]
    spec = DesignSpec(tuple(terms), annual_cycle, clock, levels)
    values, fields = evaluate(spec, columns, rows)
    precision = [stored_precision(values.dtype)] * annual_cycle.size
    precision += [columns.precision(term, clock) for term in terms]
    labels = timeline.rows.labels
    return DesignMatrix(
        spec=spec,
        labels=None if labels is None else labels[timeline.order],
        used=used,
        columns=values,
        fields=fields,
        precision=np.array(precision),
        weights=row_weights[used],
        steps=steps,
        seasons=seasons,
    )


def seasons_of(axis: TimeAxis | None) -> Bytes | None:
    """Give each row's calendar month, from 0, if the rows have dates."""
    if axis is None or not axis.is_dated:
        return None
    return (axis.dates.month - 1).astype(np.uint8)


def evaluate(
    spec: DesignSpec, columns: Columns, rows: Integers
) -> tuple[Floats, dict[int, Source]]:
    """Give the values of a design's columns at some rows of the timeline.

    Returns
    -------
    values : (column, row)
        The columns that all cells share. The others are left at zero.
    fields
        The columns that differ from cell to cell, by position.
    """
    n_cycle = spec.cycle.size
    values = np.zeros((n_cycle + len(spec.terms), len(rows)))
    if n_cycle:
        assert columns.timeline.axis is not None
        values[:n_cycle] = spec.cycle.columns(columns.timeline.axis.at(rows))
    fields = {}
    shared_terms = {}
    for position, term in enumerate(spec.terms, n_cycle):
        if any(map(columns.is_field, term.parts)):
            fields[position] = columns.field(term, spec.clock, rows)
        else:
            shared_terms[position] = term
    # A slice of every row copies nothing.
    kept = slice(None) if len(rows) == len(columns.timeline.order) else rows

    def fill(position: int) -> None:
        values[position] = columns.shared(shared_terms[position], spec.clock)[kept]

    if len(rows) > _MANY_ROWS:
        over_threads(fill, shared_terms)
    else:
        in_turn(fill, shared_terms)
    return values, fields


def _usable_rows(
    columns: Columns, terms: Sequence[Term], weights: Samples | None, also: Mapping[str, Booleans]
) -> tuple[Booleans, Floats]:
    """Tell which rows have all that the model needs, and give every row's weight."""
    if weights is None:
        row_weights = np.ones(len(columns.timeline.order))
    else:
        row_weights = _paired_weights(weights, columns.timeline)
    rows_with = {"a weight above zero": row_weights > 0, **also}
    parts = [part for term in terms for part in term.parts if part.variable is not None]
    for part in parts:
        name = str(part.variable)
        if part.lag:
            name += f" at lag {part.lag}"
        if name not in rows_with:
            rows_with[name] = columns.available(part)
    used = np.logical_and.reduce(list(rows_with.values()))
    losses = [
        f"{np.count_nonzero(~present):,} lack {name}"
        for name, present in rows_with.items()
        if not present.all()
    ]
    if not used.any():
        raise ClimregError(
            f"None of y's {len(used):,} rows has every predictor: {listing(losses)}. Check the "
            "period, or leave a predictor out."
        )
    if losses:
        n_lost = np.count_nonzero(~used)
        note = f"{n_lost:,} of y's {len(used):,} rows are left out: {listing(losses)}."
        columns.notes.append(LostRowsNote(note))
    return used, row_weights


def _paired_weights(weights: Samples, timeline: Timeline) -> Floats:
    """Give the weight of each row of the timeline, which is NaN where it has none."""
    latitude = find_axis(weights.array, "latitude")
    if weights.array.ndim != 1 or (latitude is not None and latitude.name == weights.dim):
        raise OptionError(
            f"The weights have the dimensions {listing(weights.array.dims)}. Give one for each "
            "sample: they are inverse error variances, never areas."
        )
    values = weights.array.to_numpy().astype(np.float64)
    positions = timeline.pair(weights)
    wrong = (values < 0) | np.isinf(values)
    if wrong.any():
        raise ClimregError(
            f"The weight in row {np.argmax(wrong) + 1} is {values[wrong][0]:g}. Weights are "
            "inverse error variances: finite, and zero or more."
        )
    return np.where(positions < 0, np.nan, values[positions])


def _time_notes(name: str, axis: TimeAxis | None) -> list[str]:
    """Warn of rows that share a day, or of an annual cycle that cannot be fitted without dates."""
    if axis is None:
        return []
    if axis.step.is_sampling and len(axis.repeats):
        days = axis.label(int(axis.repeats[0]))
        if len(axis.repeats) > 1:
            days += f", and {len(axis.repeats) - 1:,} more"
        return [f"{name} has more than one row for {days}. They are taken as separate samples."]
    if axis.unit != "step":
        return []
    seconds = units.seconds_in(axis.number_units)
    if seconds and seconds * axis.stride < _MOST_OF_A_YEAR < seconds * np.ptp(axis.times):
        return [
            f"The time of {name} counts {axis.number_units} from no known date, so an annual "
            f"cycle is left in. Give it units such as '{axis.number_units} since 1950-01-01'."
        ]
    return []
