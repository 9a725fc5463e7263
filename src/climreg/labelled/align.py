"""Pairing a predictor's rows with y's: by period on a time axis, else by label or position."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import xarray as xr

from climreg.blocks.source import Source
from climreg.core.arrays import Integers
from climreg.errors import ClimregError, NoCommonTimeError, listing
from climreg.labelled.grid.matching import match_grid
from climreg.labelled.inputs import numeric
from climreg.labelled.notes import PENDING, pending_of
from climreg.labelled.samples import Samples
from climreg.labelled.time.axis import TimeAxis
from climreg.labelled.time.dates import MONTH_NAMES
from climreg.labelled.time.periods import Period
from climreg.labelled.time.rows import Rows
from climreg.labelled.time.steps import Step


@dataclass(frozen=True)
class Timeline:
    """The rows of y that a model may use.

    Attributes
    ----------
    rows
        All of y's rows, as passed.
    whole_axis
        Their times, or None where the model takes no account of time.
    order
        The positions of those within the period, earliest first.
    """

    rows: Rows
    whole_axis: TimeAxis | None
    order: Integers

    @classmethod
    def of(
        cls,
        y: Samples,
        predictors: Iterable[Samples],
        *,
        needs_time: bool = False,
        time: bool | None = None,
        period: Period | None = None,
    ) -> Self:
        """Find y's time axis. Where it has none, that of a predictor in step with it serves."""
        rows = _with_borrowed_times(y.rows, predictors)
        order = np.arange(rows.size)
        if not (needs_time or period is not None or (rows.timed if time is None else time)):
            return cls(rows, None, order)
        axis = rows.axis or TimeAxis(pd.RangeIndex(rows.size), Step("step"))
        if time is not False:
            axis.refuse_repeats(y.name, allow_visits=True)
            order = np.lexsort([axis.times, axis.keys] if len(axis.repeats) else [axis.keys])
        if period is not None:
            order = order[axis.within(period)[order]]
            if not len(order):
                raise ClimregError(
                    f"{y.name} has no rows in the period {period!r}: it runs from {axis.span()}. "
                    "Choose a period within that."
                )
        return cls(rows, axis, order)

    @cached_property
    def axis(self) -> TimeAxis | None:
        """The times of the rows in `order`."""
        return None if self.whole_axis is None else self.whole_axis.at(self.order)

    @cached_property
    def keeps_every_row(self) -> bool:
        """Whether `order` leaves y's rows as they were passed."""
        return np.array_equal(self.order, np.arange(self.rows.size))

    def pair(self, x: Samples, lag: int = 0) -> Integers:
        """Give the position in x of each row, `lag` time steps earlier; -1 where there is none."""
        ours, theirs = self.rows, x.rows
        if not lag and ours.labels is not None and _equal(ours.labels, theirs.labels):
            return self.order
        if _both_tell_time(ours, theirs, self.whole_axis is not None):
            assert ours.axis is not None
            assert theirs.axis is not None
            if not lag:
                _refuse_unclear_winters(ours, theirs, x.name)
            return _pair_periods(ours.axis.at(self.order), theirs.axis, x.name, lag)
        found = _pair_labels(ours, theirs, x.name)
        if not lag:
            return (
                self.order
                if np.array_equal(found, self.order) and self.keeps_every_row
                else found[self.order]
            )
        assert self.axis is not None
        assert self.whole_axis is not None
        earlier = _pair_periods(self.axis, self.whole_axis, x.name, lag)
        return np.where(earlier < 0, -1, found[earlier])


def on_grid(x: Samples, y: Samples, rows: Integers, *, screen: bool = False) -> Source:
    """Place some rows of a predictor field on y's grid."""
    picks: dict[Hashable, Integers] = {}
    if x.bare or y.bare:
        if x.array.shape[1:] != y.array.shape[1:]:
            raise ClimregError(
                f"The predictor {x.name!r} has cells of shape {x.array.shape[1:]} and y has "
                f"{y.array.shape[1:]}. A predictor is one series, or a field on y's grid."
            )
        dims = list(y.array.dims[1:])
    else:
        names, picks = match_grid(x.grid, y.grid, x.name)
        dims = [names[dim] for dim in x.array.dims[1:]]
    variable = x.array.variable.copy(deep=False)
    variable.dims = (y.dim, *dims)
    return Source(variable, {y.dim: rows, **picks}, screen and not x.declares_markers)


def side_by_side(variables: Sequence[Samples]) -> xr.DataArray:
    """Put variables along a dimension `variable`, at the times of the longest and on one grid."""
    longest = max(variables, key=lambda each: each.rows.size).rows
    grid = max(variables, key=lambda each: each.array.ndim)
    timeline = Timeline(longest, longest.axis if longest.timed else None, np.arange(longest.size))
    dim = grid.dim
    placed = []
    for each in variables:
        rows = timeline.pair(each)
        each = replace(each, array=numeric(each.array, each.name))
        if each.array.ndim > 1:
            source = on_grid(each, grid, np.maximum(rows, 0))
        else:
            source = Source(xr.Variable(dim, each.array.data), {dim: np.maximum(rows, 0)})
        values = source.picked()
        if (rows < 0).any():
            values = values.where(xr.Variable(dim, rows >= 0))
        placed.append(values.set_dims({dim: len(rows), **grid.grid.sizes}))
    coords = {**grid.grid.coords, "variable": [each.name for each in variables]}
    coords |= {} if longest.labels is None else {dim: longest.labels.rename(dim)}
    notes = "\n".join(dict.fromkeys(note for each in variables for note in each.notes))
    stacked = xr.Variable.concat(placed, "variable")
    table = xr.DataArray(stacked.data, coords, stacked.dims, "the table", {"climreg_notes": notes})
    pending = {line: text for each in variables for line, text in pending_of(each.array).items()}
    table.encoding = {PENDING: pending} if pending else {}
    return table


def _equal(ours: pd.Index | None, theirs: pd.Index | None) -> bool:
    if ours is None or theirs is None:
        return False
    return ours is theirs or (ours.dtype == theirs.dtype and ours.equals(theirs))


def _both_tell_time(ours: Rows, theirs: Rows, time_matters: bool) -> bool:
    if ours.timed and theirs.timed:
        return ours.axis is not None and theirs.axis is not None
    if not (ours.timed or theirs.timed or time_matters) or _equal(ours.names, theirs.names):
        return False
    # An unnamed index of 1950, 1951, ... pairs with dates; one of 0, 1, ... does not.
    if ours.axis is None or theirs.axis is None:
        return False
    return (ours.axis.unit == "step") == (theirs.axis.unit == "step")


def _with_borrowed_times(rows: Rows, predictors: Iterable[Samples]) -> Rows:
    if rows.timed and rows.labels is not None:
        return rows
    for x in predictors:
        if x.rows.timed and x.rows.labels is not None:
            if _both_tell_time(rows, x.rows, True):
                return replace(rows, timed=True)
            found = _pair_labels(rows, x.rows, x.name)
            if (found >= 0).all():
                return replace(
                    x.rows, size=rows.size, labels=x.rows.labels[found], names=rows.names
                )
    return replace(rows, timed=True) if rows.look_like_years else rows


def _refuse_unclear_winters(ours: Rows, theirs: Rows, name: str) -> None:
    """Pandas stamps a winter on its first day, which lies in the year before climreg's label."""
    for season, (dated, label) in [(ours, (theirs, name)), (theirs, (ours, "y"))]:
        axis = dated.axis
        if (
            season.year_before
            and axis
            and axis.unit == "year"
            and axis.labels.dtype.kind not in "iuf"
        ):
            month, day = axis.dates.month[0], axis.dates.day[0]
            if month in season.year_before and day < 28:
                raise ClimregError(
                    f"{label} is stamped in {MONTH_NAMES[month - 1]}, and is to be paired with a "
                    "season that crosses New Year and belongs to the later year. Label it with "
                    "plain years, adding one if its stamps start that season."
                )


def _pair_periods(ours: TimeAxis, theirs: TimeAxis, name: str, lag: int) -> Integers:
    ours, theirs = _in_common_steps(ours, theirs, name)
    theirs.refuse_repeats(name)
    if lag and theirs.frequency == "irregular":
        raise ClimregError(
            f"{name} has irregular times, so there is no time step for a lag to count. Average it "
            "over regular periods first, as in data.resample(time='MS').mean()."
        )
    found = pd.Index(theirs.keys_after(lag)).get_indexer(pd.Index(ours.keys))
    if (found < 0).all():
        raise NoCommonTimeError(
            f"y and {name} have no time in common{f' at lag {lag}' if lag else ''}: y runs from "
            f"{ours.span()} and {name} from {theirs.span()}. Check their dates, and any period "
            "or lag."
        )
    return found.astype(np.int64)


def _pair_labels(ours: Rows, theirs: Rows, name: str) -> Integers:
    if ours.names is None or theirs.names is None or _equal(ours.names, theirs.names):
        if ours.size != theirs.size:
            raise ClimregError(
                f"y has {ours.size} rows and {name} has {theirs.size}, with no times or labels in "
                "common to pair them by. Give both a time index, or the same length."
            )
        return np.arange(ours.size)
    if not theirs.names.is_unique:
        raise ClimregError(
            f"{name} has the row label {theirs.names[theirs.names.duplicated()][0]!r} more than "
            "once, so its rows cannot be paired with y's. Give both the same index."
        )
    found = theirs.names.get_indexer(ours.names)
    if (found < 0).all():
        raise ClimregError(
            f"y and {name} have no row label in common: y has {listing(ours.names, 3)} and {name} "
            f"has {listing(theirs.names, 3)}. Give both the same kind of index."
        )
    return found.astype(np.int64)


def _in_common_steps(ours: TimeAxis, theirs: TimeAxis, name: str) -> tuple[TimeAxis, TimeAxis]:
    """Give axes whose keys mean the same, or refuse those whose rows stand for other periods."""
    units = {ours.unit, theirs.unit}
    # Samples at irregular times take the value of their own day or year.
    sampled = "irregular" in (ours.frequency, theirs.frequency)
    if len(units) == 1 and (ours.stride == theirs.stride or sampled):
        return ours, theirs
    # A short run of composites looks like so many days apart.
    if units == {"composite", "day"} and abs(ours.step.days - theirs.step.days) < 1:
        step = (ours if ours.unit == "composite" else theirs).step
        if not len(ours.with_step(step).repeats):
            return ours.with_step(step), theirs.with_step(step)
    remedy = _remedy_for_frequencies(ours, theirs)
    raise ClimregError(f"y is {ours.frequency} and {name} is {theirs.frequency}. {remedy}.")


def _remedy_for_frequencies(ours: TimeAxis, theirs: TimeAxis) -> str:
    if "step" in (ours.unit, theirs.unit):
        return "Give both the same kind of time coordinate"
    finer, coarser = sorted([ours, theirs], key=lambda axis: axis.step.days)
    if finer.unit == "year":
        return (
            f"If the coarser one holds means of {coarser.stride:g} years, average the other over "
            "the same years; if it holds single years, select those of the other"
        )
    if coarser.unit == "year":
        month = coarser.dates.month[0] if coarser.is_dated and coarser.step.regular else 1
        example = "DJF" if month == 1 else MONTH_NAMES[month - 1]
        return (
            "Make the finer one yearly with climreg.seasons, as in seasons(data, 'annual') or "
            f"seasons(data, {example!r}); on the command line, use --season"
        )
    if coarser.unit == "composite" or not coarser.step.regular:
        return "Average both over months first, as in data.resample(time='MS').mean()"
    code = f"{int(coarser.stride)}{ {'month': 'MS', 'day': 'D'}.get(coarser.unit, 's') }"
    return f"Average the finer one first, as in data.resample(time={code!r}).mean()"
