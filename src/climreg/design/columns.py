"""The values of a design's terms at the rows of a timeline."""

import functools
import operator
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import xarray as xr

from climreg.blocks.source import Source
from climreg.blocks.split import per_series
from climreg.core.arrays import AnyArray, Booleans, Floats, Integers
from climreg.core.design import stored_precision
from climreg.core.markers import without_markers
from climreg.core.searched.candidates import break_column
from climreg.design.spec import Clock, Part, Term
from climreg.errors import ClimregError, listing, plural
from climreg.labelled import units
from climreg.labelled.align import Timeline, on_grid
from climreg.labelled.inputs import as_numeric
from climreg.labelled.notes import PENDING, Notes, marker_note, pending_of
from climreg.labelled.samples import Samples
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.rows import Rows

FUNCTIONS = {"log": np.log, "sqrt": np.sqrt}
_DOUBLE = stored_precision(np.dtype(np.float64))
# The relative rounding error of a time in years.
_YEAR_ROUNDING = 2e-16
# More levels than this are far likelier to be names or mistyped numbers than a category.
_MOST_LEVELS = 200


@dataclass
class Columns:
    """Evaluates terms. Each variable is cleaned once, and paired once for each lag.

    Attributes
    ----------
    y
        The predictand, on whose grid predictor fields are placed.
    predictors
        The variables that terms may use, by name.
    timeline
        The rows at which terms are evaluated.
    screen
        Whether undeclared missing markers, such as -999, are dropped.
    notes
        What the user should be told, added to as the data are read.
    references
        For some categories, the level that the others are measured against.
    """

    y: Samples
    predictors: Mapping[str, Samples]
    timeline: Timeline
    screen: bool
    notes: list[str] = field(default_factory=list)
    references: Mapping[str, object] = field(default_factory=dict)
    _cleaned: dict[str, AnyArray] = field(default_factory=dict)
    _paired: dict[tuple[Rows, int], Integers] = field(default_factory=dict)

    def is_field(self, part: Part) -> bool:
        """Tell whether a part differs from cell to cell."""
        return part.variable is not None and self.predictors[part.variable].array.ndim > 1

    def is_categorical(self, part: Part) -> bool:
        """Tell whether a part stands for a set of 0/1 columns."""
        if part.variable is None or self.is_field(part):
            if part.categorical:
                raise ClimregError(f"{part.variable} is a field, so it cannot be a category.")
            return False
        is_text = self._is_text(part.variable)
        if is_text and (part.functions or part.power > 1):
            raise ClimregError(f"{part.variable} holds text, which has no log, root or power.")
        return part.categorical or is_text

    def available(self, part: Part) -> Booleans:
        """Tell at which rows a variable has a value."""
        assert part.variable is not None
        if self.is_field(part):
            return self.positions(part) >= 0
        return np.asarray(pd.notna(self._on_timeline(part)))

    def levels(self, part: Part, used: Booleans) -> tuple[str, ...]:
        """List the values that a category takes at the rows used, with its reference first."""
        assert part.variable is not None
        seen = pd.unique(self._on_timeline(part)[used])
        if not 2 <= len(seen) <= _MOST_LEVELS:
            raise ClimregError(
                f"{part.variable} is taken as a category, but has {len(seen)} different "
                f"{plural('value', len(seen))} ({listing(seen, 3)}); a category has 2 to "
                f"{_MOST_LEVELS}. Leave it out of the predictors, or convert it to numbers."
            )
        names = [_level_name(value) for value in sorted(seen)]
        declared = self.predictors[part.variable].array.attrs.get("categories", ())
        in_declared_order = [level for level in declared if level in names]
        names = in_declared_order or names
        if part.variable not in self.references:
            return tuple(names)
        reference = _level_name(self.references[part.variable])
        if reference not in names:
            raise ClimregError(
                f"{part.variable} is never {reference!r} in the rows used, so that cannot be its "
                f"reference. Its levels are {listing(names)}."
            )
        return (reference, *(name for name in names if name != reference))

    def level_names(self, part: Part) -> AnyArray:
        """Give each row's level of a category, or None."""
        codes, seen = pd.factorize(self._on_timeline(part))
        # A gap has the code -1, which picks the None at the end.
        return np.array([*map(_level_name, seen), None], object)[codes]

    def units(self, term: Term, clock: Clock | None) -> str:
        """Give the units of a term's column."""
        return units.product(*(self._part_units(part, clock) for part in term.parts))

    def precision(self, term: Term, clock: Clock | None) -> float:
        """Bound the relative rounding error of a term's column."""
        return max((self._part_precision(part, clock) for part in term.parts), default=_DOUBLE)

    def shared(self, term: Term, clock: Clock | None) -> Floats:
        """Give the product of those parts of a term that all cells share."""
        values = [self._part_values(part, clock) for part in term.parts if not self.is_field(part)]
        if not values:
            return np.ones(len(self.timeline.order))
        return functools.reduce(operator.mul, values)

    def field(self, term: Term, clock: Clock | None, rows: Integers) -> Source:
        """Give a term that involves a field. A plain one is left where it lies."""
        fields = [part for part in term.parts if self.is_field(part)]
        sources = [self._source(part, rows) for part in fields]
        if len(term.parts) == 1 and not fields[0].functions and fields[0].power == 1:
            return sources[0]
        factor = self.shared(term, clock)[rows]

        def product(*series: Floats) -> Floats:
            # Outside a function's domain a value becomes infinite, which flags that cell alone.
            return functools.reduce(operator.mul, map(_transformed, series, fields), factor)

        values, _ = per_series(product, sources, self.y.grid.sizes, len(rows))
        return Source(xr.Variable(self.y.array.dims, values))

    def _source(self, part: Part, rows: Integers) -> Source:
        """Place a predictor field on y's grid, at some rows of the timeline."""
        assert part.variable is not None
        x = self.predictors[part.variable]
        x = replace(x, array=as_numeric(x.array, x.name))
        picks = np.maximum(self.positions(part)[rows], 0)
        return on_grid(x, self.y, picks, screen=self.screen)

    def positions(self, part: Part) -> Integers:
        """Give the row of a variable that goes with each row of the timeline, or -1."""
        assert part.variable is not None
        x = self.predictors[part.variable]
        key = (x.rows, part.lag)
        if key not in self._paired:
            self._paired[key] = self.timeline.pair(x, part.lag)
        return self._paired[key]

    def _is_text(self, name: str) -> bool:
        return self._values(name).dtype.kind == "O"

    def _values(self, name: str) -> AnyArray:
        """Give a series at its own rows, as numbers or text, with any markers dropped."""
        if name not in self._cleaned:
            values = _numbers_or_levels(self.predictors[name])
            if self.screen and not self.predictors[name].declares_markers:
                values, count = without_markers(values)
                self.notes += marker_note(name, count)
            self._cleaned[name] = values
        return self._cleaned[name]

    def _on_timeline(self, part: Part) -> AnyArray:
        """Give a series at the rows of the timeline, lagged, with NaN where it has none."""
        assert part.variable is not None
        values = self._values(part.variable)
        positions = self.positions(part)
        if positions is self.timeline.order and self.timeline.keeps_every_row:
            return values
        return np.where(positions < 0, np.nan, values[positions])

    def _part_values(self, part: Part, clock: Clock | None) -> Floats:
        """Give the (row,) values of a part that all cells share."""
        if part.level is not None:
            names = self.level_names(part)
            return np.where(pd.isna(names), np.nan, names == part.level)
        if part.variable is None:
            assert clock is not None
            assert self.timeline.axis is not None
            given = clock.column(self.timeline.axis.times)
            if part.shape is not None and part.since is not None:
                given = break_column(part.shape, given, clock.column(part.since))
        else:
            if self._is_text(part.variable):
                # This raises an error that names the first value that is no number.
                as_numeric(self.predictors[part.variable].array, part.variable)
            given = self._on_timeline(part).astype(np.float64, copy=False)
        values: Floats = _transformed(given, part)
        if np.isinf(values).any():
            row = int(np.argmax(np.isinf(values)))
            raise self._infinite_value(part, row, given[row])
        return values

    def _infinite_value(self, part: Part, row: int, given: float) -> ClimregError:
        axis = self.timeline.axis
        when = axis.label(row) if axis else f"row {self.timeline.order[row] + 1}"
        cause = f"{part.variable or 'The trend'} is {given:g} at {when}"
        remedy = "Set such values to NaN to leave those rows out"
        if part.functions:
            cause += f", where {' or '.join(part.functions)} is not defined"
            remedy += ", or drop the transform"
        return ClimregError(f"{cause}. {remedy}.")

    def _part_units(self, part: Part, clock: Clock | None) -> str:
        if part.level is not None or "log" in part.functions or part.shape == "jump":
            return "1"
        if part.variable is None:
            assert clock is not None
            declared = clock.per
        else:
            x = self.predictors[part.variable]
            declared = "year" if x.array.dtype.kind == "M" else x.units
        if part.functions and declared not in ("", "1"):
            declared = f"sqrt({declared})"
        return units.power(declared, part.power)

    def _part_precision(self, part: Part, clock: Clock | None) -> float:
        if part.variable is not None:
            return part.power * stored_precision(self.predictors[part.variable].array.dtype)
        assert clock is not None
        assert self.timeline.axis is not None
        # The trend's column is small, but keeps the rounding of the years that it came from.
        half_span = np.abs(self.timeline.axis.times - clock.origin).max()
        if not half_span:
            return _DOUBLE
        return _DOUBLE + _YEAR_ROUNDING * abs(clock.origin) / float(half_span)


def transformed_response(y: Samples, functions: tuple[str, ...], *, screen: bool) -> Samples:
    """Put y through log or sqrt. Outside their domain a value is infinite, which flags its cell."""
    if not functions:
        return y
    part = Part(y.name, functions=functions)
    given = y.array.variable
    values, n_markers = per_series(
        functools.partial(_transformed, part=part),
        [Source(given, screen=screen and not y.declares_markers)],
        y.grid.sizes,
        y.rows.size,
    )
    if values.ndim == 1 and np.isinf(values).any():
        row = int(np.argmax(np.isinf(values)))
        raise ClimregError(
            f"{y.name} is {float(given[row]):g} in row {row + 1}, where {' or '.join(functions)} "
            "is not defined. Set such values to NaN, or use another transform."
        )
    notes = Notes()
    notes.counted(functools.partial(marker_note, y.name), n_markers)
    array = y.array.copy(data=values).assign_attrs(
        units="", climreg_missing="declared", climreg_notes="\n".join(y.notes + notes.lines)
    )
    array.encoding = y.array.encoding | {PENDING: pending_of(y.array) | notes.pending}
    return replace(y, name=part.name, array=array)


def _transformed(values: AnyArray, part: Part) -> AnyArray:
    """Apply a part's functions and power. A value outside their domain becomes infinite."""
    if not part.functions and part.power == 1:
        return values
    result = values.astype(np.float64)
    with np.errstate(all="ignore"):
        for name in part.functions:
            result = FUNCTIONS[name](result)
        return np.where(np.isnan(result) & ~np.isnan(values), np.inf, result**part.power)


def _level_name(value: object) -> str:
    if isinstance(value, float | np.floating):
        return f"{value:.15g}"
    return str(value)


def _numbers_or_levels(x: Samples) -> AnyArray:
    """Give numbers, or an object array of text. Dates become years.

    Text among numbers is an error, not a category.
    """
    values = x.array.to_numpy()
    if values.dtype.kind == "M":
        known = ~np.isnat(values)
        years = np.full(len(values), np.nan)
        years[known] = TimeAxis.of(pd.Index(values[known])).times
        return years
    if values.dtype.kind in "OUST":
        given = pd.Series(values, dtype=object)
        is_number = pd.to_numeric(given, errors="coerce").notna()
        if "categories" in x.array.attrs or not is_number.any():
            return given.map(str, na_action="ignore").to_numpy(object, na_value=np.nan)
    return as_numeric(x.array, x.name).to_numpy()
