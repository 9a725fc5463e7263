"""From a request and its data to the design of a regression."""

import itertools
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from climreg.blocks.source import Source
from climreg.blocks.threads import over_threads
from climreg.core.arrays import Booleans, Bytes, Floats, Integers, in_turn
from climreg.core.cells import Cells
from climreg.core.design import Design, stored_precision
from climreg.design.columns import Columns
from climreg.design.cycle import Cycle
from climreg.design.spec import INTERCEPT, TREND, Clock, DesignSpec, Part, Term, check_term_count
from climreg.errors import ClimregError, OptionError, listing
from climreg.labelled import units
from climreg.labelled.align import Timeline
from climreg.labelled.grid.places import find_axis
from climreg.labelled.inputs import Samples
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.dates import DAY

_MANY_ROWS = 100_000
MOST_LAGS = 10_000
YEARS_PER = {
    "day": 1 / 365.25,
    "month": 1 / 12,
    "year": 1.0,
    "decade": 10.0,
    "century": 100.0,
    "millennium": 1000.0,
}


@dataclass(frozen=True)
class DesignMatrix:
    """A design at the rows of y that lie in the period, earliest first.

    Attributes
    ----------
    labels
        The rows' times or labels, if they have any.
    used : (row,)
        False where a shared predictor is missing or the weight is zero.
    columns : (column, used row)
        The cycle's, then the terms'.
    fields
        The columns that differ from cell to cell, by position, at the rows used.
    steps : (used row,)
        Time, counted in time steps.
    least_coverage
        The share of those rows that a cell needs to count in a map.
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

    def isel(self, cells: Mapping[Hashable, int | slice]) -> "DesignMatrix":
        """Keep some cells."""
        return replace(self, fields={k: field.isel(cells) for k, field in self.fields.items()})

    def designer(self) -> Callable[[Sequence[Cells]], Design]:
        """Give a function from the cells of `fields`, in their order, to the core's design.

        It holds no field, so it is cheap to send to Dask's workers.
        """
        cycle, places = self.spec.cycle, list(self.fields)
        terms = enumerate(self.spec.terms, cycle.size)
        timed = [place for place, term in terms if term.is_timed]
        shared = Design(
            self.columns,
            {},
            self.precision,
            np.sqrt(self.weights),
            self.steps,
            cycle.size,
            cycle.kind == "months",
            self.spec.intercept,
            least_coverage=self.least_coverage,
            timed=tuple(timed),
            seasons=self.seasons,
        )
        return lambda cells: replace(shared, fields=dict(zip(places, cells, strict=True)))


def terms_from_options(
    predictors: Mapping[str, Samples], *, intercept: bool, trend: bool, lags: object
) -> list[Term]:
    """List the terms that the keyword options ask for."""
    lags_of = checked_lags(lags, list(predictors))
    terms = [Term(INTERCEPT, (), INTERCEPT)] * intercept + [trend_term()] * trend
    for name in predictors:
        several = len(lags_of.get(name, ())) > 1
        for lag in lags_of.get(name, [0]):
            label = f"lag({name}, {lag})" if several else name
            terms.append(Term(label, (Part(name, lag),), name))
    return terms


def trend_term() -> Term:
    """Give the term that is linear in time."""
    return Term(TREND, (Part(None),), TREND)


def check_lag_count(lags: object) -> None:
    """Refuse more lags than any record has use for, before they are listed."""
    size = len(lags[: MOST_LAGS + 1]) if isinstance(lags, range) else np.size(lags)  # type: ignore[arg-type]
    if size > MOST_LAGS:
        raise OptionError(f"There are over {MOST_LAGS:,} lags, which is the limit. Take fewer.")


def checked_lags(lags: object, names: Sequence[str]) -> dict[str, list[int]]:
    """Read `lags`: for each predictor named, one whole number of time steps or several."""
    if lags is None:
        return {}
    if not isinstance(lags, Mapping):
        example = next(iter(names), "name")
        raise OptionError(f"lags={lags!r} names no predictor. Write lags={{{example!r}: 4}}.")
    for name, steps in lags.items():
        if str(name) not in names:
            raise OptionError(
                f"A lag is given for {name!r}, which is not a predictor. The predictors are: "
                f"{listing(names) or 'none'}."
            )
        check_lag_count(steps)
        if np.asarray(steps).dtype.kind not in "iu":
            raise OptionError(f"The lag {steps!r} of {name} is not a whole number of time steps.")
    return {str(name): list(dict.fromkeys(np.ravel(each).tolist())) for name, each in lags.items()}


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
    """Pair the predictors with y's rows and make the design. Notes go to `columns.notes`.

    `also` names what else a row must have, and which rows do. `n_forced` counts the terms
    that are in every model, where the others are only candidates.
    """
    timeline = columns.timeline
    used, weight = _usable_rows(columns, terms, weights, also or {})
    rows = np.flatnonzero(used)
    axis = timeline.axis and timeline.axis.at(rows)
    terms, levels = _with_levels(columns, terms, used)
    intercept = not terms[0].parts
    n_terms = len(terms) if n_forced is None else n_forced
    annual, notes = Cycle.choose(axis, cycle, intercept=intercept, n_terms=n_terms)
    columns.notes += notes + _time_notes(columns.y.name, axis)
    clock = None if axis is None else _clock(axis, per)
    terms = [
        replace(term, units=units.ratio(columns.y.units, columns.units(term, clock)))
        for term in terms
    ]
    spec = DesignSpec(tuple(terms), annual, clock, levels)
    values, fields = evaluate(spec, columns, rows)
    precision = [stored_precision(values.dtype)] * annual.size
    precision += [columns.precision(term, clock) for term in terms]
    labels = None if timeline.rows.labels is None else timeline.rows.labels[timeline.order]
    steps = rows if axis is None else axis.steps
    seasons = None if axis is None or axis.unit == "year" else seasons_of(axis)
    return DesignMatrix(
        spec, labels, used, values, fields, np.array(precision), weight[used], steps, 0.0, seasons
    )


def seasons_of(axis: TimeAxis | None) -> Bytes | None:
    """Give each row's calendar month, from 0, if the rows have dates."""
    return (axis.dates.month - 1).astype(np.uint8) if axis is not None and axis.is_dated else None


def evaluate(
    spec: DesignSpec, columns: Columns, rows: Integers
) -> tuple[Floats, dict[int, Source]]:
    """Give the shared columns (column, row) and the fields of a recipe at some rows."""
    n_cycle, axis = spec.cycle.size, columns.timeline.axis
    values, fields = np.zeros((n_cycle + len(spec.terms), len(rows))), {}
    if n_cycle:
        assert axis is not None
        values[:n_cycle] = spec.cycle.columns(axis.at(rows))
    kept = slice(None) if len(rows) == len(columns.timeline.order) else rows
    shared = {}
    for place, term in enumerate(spec.terms, n_cycle):
        if any(map(columns.is_field, term.parts)):
            fields[place] = columns.field(term, spec.clock, rows)
        else:
            shared[place] = term

    def fill(place: int) -> None:
        values[place] = columns.shared(shared[place], spec.clock)[kept]

    (over_threads if len(rows) > _MANY_ROWS else in_turn)(fill, shared)
    return values, fields


def _usable_rows(
    columns: Columns, terms: Sequence[Term], weights: Samples | None, also: Mapping[str, Booleans]
) -> tuple[Booleans, Floats]:
    timeline = columns.timeline
    weight = np.ones(len(timeline.order)) if weights is None else _weights(weights, timeline)
    have = {"a weight above zero": weight > 0, **also}
    for part in (part for term in terms for part in term.parts if part.variable is not None):
        name = f"{part.variable} at lag {part.lag}" if part.lag else str(part.variable)
        if name not in have:
            have[name] = columns.available(part)
    used = np.logical_and.reduce(list(have.values()))
    lost = [
        f"{np.count_nonzero(~has):,} lack {name}" for name, has in have.items() if not has.all()
    ]
    if not used.any():
        raise ClimregError(
            f"None of y's {len(used):,} rows has every predictor: {listing(lost)}. Check the "
            "period, or leave a predictor out."
        )
    if lost:
        columns.notes.append(
            f"{np.count_nonzero(~used):,} of y's {len(used):,} rows are left out: {listing(lost)}."
        )
    return used, weight


def _weights(weights: Samples, timeline: Timeline) -> Floats:
    latitude = find_axis(weights.array, "latitude")
    if weights.array.ndim != 1 or (latitude is not None and latitude.name == weights.dim):
        raise OptionError(
            f"The weights have the dimensions {listing(weights.array.dims)}. Give one for each "
            "sample: they are inverse error variances, never areas."
        )
    values, positions = weights.array.to_numpy().astype(np.float64), timeline.pair(weights)
    if (wrong := (values < 0) | np.isinf(values)).any():
        raise ClimregError(
            f"The weight in row {np.argmax(wrong) + 1} is {values[wrong][0]:g}. Weights are "
            "inverse error variances: finite, and zero or more."
        )
    return np.where(positions < 0, np.nan, values[positions])


def _with_levels(
    columns: Columns, terms: Sequence[Term], used: Booleans
) -> tuple[list[Term], dict[str, tuple[str, ...]]]:
    """Replace each category by 0/1 columns, as R's treatment contrasts do."""
    if not terms:
        raise OptionError("The model has no terms. Give predictors, a trend or an intercept.")
    expanded: list[Term] = []
    levels = {}
    present = {frozenset(term.parts) for term in terms}
    for term in terms:
        choices = []
        for part in term.parts:
            if not columns.is_categorical(part):
                choices.append([part])
                continue
            known = levels[str(part.variable)] = columns.levels(part, used)
            # The first level is the reference only where the rest of the term is there to be one.
            rest = frozenset(term.parts) - {part}
            choices.append([replace(part, level=level) for level in known[rest in present :]])
            if not rest:
                present.add(rest)
        check_term_count(len(expanded) + math.prod(map(len, choices)))
        for parts in itertools.product(*choices):
            marks = [part.level for part in parts if part.level is not None]
            name = term.name + (f"[{', '.join(marks)}]" if marks else "")
            expanded.append(replace(term, name=name, parts=parts))
    names = [term.name for term in expanded]
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise OptionError(f"The model already has a term {twice!r}. Rename that predictor.")
    return expanded, levels


def _time_notes(name: str, axis: TimeAxis | None) -> list[str]:
    if axis is None:
        return []
    if axis.step.is_sampling and (count := len(axis.repeats)):
        first = axis.label(int(axis.repeats[0]))
        return [
            f"{name} has more than one row for {first}{f', and {count - 1:,} more' * (count > 1)}. "
            "They are taken as separate samples."
        ]
    seconds = units.seconds_in(axis.number_units) if axis.unit == "step" else None
    if seconds and seconds * axis.stride < 300 * DAY < seconds * np.ptp(axis.times):
        return [
            f"The time of {name} counts {axis.number_units} from no known date, so an annual "
            f"cycle is left in. Give it units such as '{axis.number_units} since 1950-01-01'."
        ]
    return []


def _clock(axis: TimeAxis, per: str) -> Clock:
    origin, span = float(axis.times.min() + axis.times.max()) / 2, YEARS_PER[per]
    if axis.unit == "step":
        counted = axis.number_units.lower().removesuffix("s")
        span, per = (
            (span / YEARS_PER[counted], per)
            if counted in YEARS_PER
            else (1, "time_unit" if counted == "step" and axis.stride != 1 else axis.number_units)
        )
    elif per == "day":
        span = 1 / axis.days_per_year
    return Clock(axis.unit, axis.stride, origin, span, per, axis.step.offset, axis.step.regular)
