"""Pairing a predictor's rows with y's: by period on a time axis, else by label or position."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr

from climreg.blocks.source import Source
from climreg.core.arrays import Integers
from climreg.errors import ClimregError, NoCommonTimeError, listing
from climreg.labelled.grid.matching import match_grid
from climreg.labelled.inputs import as_numeric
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
        """Find y's time axis. Where it has none, that of a predictor in step with it serves.

        Parameters
        ----------
        needs_time
            Whether the model has a use for time, as a trend or a lag does.
        time
            The user's word on whether the rows are a time series. None leaves it to their labels.
        period
            The period to keep.
        """
        rows = _with_borrowed_times(y.rows, predictors)
        order = np.arange(rows.size)
        is_time_series = rows.timed if time is None else time
        if not (is_time_series or needs_time or period is not None):
            return cls(rows, None, order)
        axis = rows.axis or TimeAxis(pd.RangeIndex(rows.size), Step("step"))
        if time is not False:
            axis.refuse_repeats(y.name, allow_visits=True)
            if len(axis.repeats):
                # Visits that share a period are put in the order of their own times.
                order = np.lexsort([axis.times, axis.keys])
            else:
                order = np.argsort(axis.keys, kind="stable")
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
        if self.whole_axis is None:
            return None
        return self.whole_axis.at(self.order)

    @cached_property
    def keeps_every_row(self) -> bool:
        """Whether `order` leaves y's rows as they were passed."""
        return np.array_equal(self.order, np.arange(self.rows.size))

    def pair(self, x: Samples, lag: int = 0) -> Integers:
        """Give the position in x of each row, `lag` time steps earlier; -1 where there is none.

        Where x has y's own rows, the result is `order` itself, by which callers avoid a copy.
        """
        if not lag and _equal(self.rows.labels, x.rows.labels):
            return self.order
        if _both_tell_time(self.rows, x.rows, time_matters=self.whole_axis is not None):
            assert self.rows.axis is not None
            assert x.rows.axis is not None
            if not lag:
                _refuse_unclear_winters(season=self.rows, stamped=x.rows, name=x.name)
                _refuse_unclear_winters(season=x.rows, stamped=self.rows, name="y")
            return _pair_periods(self.rows.axis.at(self.order), x.rows.axis, x.name, lag)
        positions = _pair_labels(self.rows, x.rows, x.name)
        if lag:
            # x has no times of its own, so the lag is counted along y's.
            assert self.axis is not None
            assert self.whole_axis is not None
            earlier = _pair_periods(self.axis, self.whole_axis, x.name, lag)
            return np.where(earlier < 0, -1, positions[earlier])
        if self.keeps_every_row and np.array_equal(positions, self.order):
            return self.order
        return positions[self.order]


def on_grid(x: Samples, y: Samples, rows: Integers, *, screen: bool = False) -> Source:
    """Place some rows of a predictor field on y's grid. With `screen`, markers count as gaps."""
    picks: dict[Hashable, Integers] = {}
    if x.bare or y.bare:
        if x.array.shape[1:] != y.array.shape[1:]:
            raise ClimregError(
                f"The predictor {x.name!r} has cells of shape {x.array.shape[1:]} and y has "
                f"{y.array.shape[1:]}. A predictor is one series, or a field on y's grid."
            )
        dims = list(y.array.dims[1:])
    else:
        y_dims, picks = match_grid(x.grid, y.grid, x.name)
        dims = [y_dims[dim] for dim in x.array.dims[1:]]
    variable = x.array.variable.copy(deep=False)
    variable.dims = (y.dim, *dims)
    return Source(variable, {y.dim: rows, **picks}, screen=screen and not x.declares_markers)


def side_by_side(variables: Sequence[Samples]) -> xr.DataArray:
    """Put variables along a dimension `variable`, at the times of the longest and on one grid."""
    rows = max(variables, key=lambda variable: variable.rows.size).rows
    template = max(variables, key=lambda variable: variable.array.ndim)
    timeline = Timeline(rows, rows.axis if rows.timed else None, np.arange(rows.size))
    placed = [_placed_like(variable, template, timeline) for variable in variables]
    stacked = xr.Variable.concat(placed, "variable")

    coords = {**template.grid.coords, "variable": [variable.name for variable in variables]}
    if rows.labels is not None:
        coords[template.dim] = rows.labels.rename(template.dim)
    notes = []
    pending: dict[str, Any] = {}
    for variable in variables:
        notes += variable.notes
        pending |= pending_of(variable.array)
    attrs = {"climreg_notes": "\n".join(dict.fromkeys(notes))}
    table = xr.DataArray(stacked.data, coords, stacked.dims, name="the table", attrs=attrs)
    if pending:
        table.encoding = {PENDING: pending}
    return table


def _placed_like(x: Samples, template: Samples, timeline: Timeline) -> xr.Variable:
    """Give a variable at the rows of a timeline, on the template's grid, with NaN for gaps."""
    dim = template.dim
    positions = timeline.pair(x)
    picks = np.maximum(positions, 0)
    x = replace(x, array=as_numeric(x.array, x.name))
    if x.array.ndim > 1:
        source = on_grid(x, template, picks)
    else:
        source = Source(xr.Variable(dim, x.array.data), {dim: picks})
    values = source.picked()
    if (positions < 0).any():
        values = values.where(xr.Variable(dim, positions >= 0))
    placed: xr.Variable = values.set_dims({dim: len(positions), **template.grid.sizes})
    return placed


def _equal(first: pd.Index | None, second: pd.Index | None) -> bool:
    """Tell whether two indexes both exist and are the same."""
    if first is None or second is None:
        return False
    return first is second or (first.dtype == second.dtype and first.equals(second))


def _both_tell_time(y_rows: Rows, x_rows: Rows, *, time_matters: bool) -> bool:
    """Tell whether rows are to be paired by period, rather than by label or position."""
    if y_rows.timed and x_rows.timed:
        return y_rows.axis is not None and x_rows.axis is not None
    if not (y_rows.timed or x_rows.timed or time_matters) or _equal(y_rows.names, x_rows.names):
        return False
    if y_rows.axis is None or x_rows.axis is None:
        return False
    # An unnamed index of 1950, 1951, ... pairs with dates; one of 0, 1, ... does not.
    return (y_rows.axis.unit == "step") == (x_rows.axis.unit == "step")


def _with_borrowed_times(rows: Rows, predictors: Iterable[Samples]) -> Rows:
    """Give y's rows, with the times of the first predictor that has them all if y has none."""
    if rows.timed and rows.labels is not None:
        return rows
    for x in predictors:
        if not x.rows.timed or x.rows.labels is None:
            continue
        if _both_tell_time(rows, x.rows, time_matters=True):
            return replace(rows, timed=True)
        positions = _pair_labels(rows, x.rows, x.name)
        if (positions >= 0).all():
            times = x.rows.labels[positions]
            return replace(x.rows, size=rows.size, labels=times, names=rows.names)
    if rows.look_like_years:
        return replace(rows, timed=True)
    return rows


def _refuse_unclear_winters(*, season: Rows, stamped: Rows, name: str) -> None:
    """Refuse to pair a season that crosses New Year with yearly rows stamped before New Year.

    Pandas stamps a winter on its first day, which lies in the year before climreg's label.
    `name` is that of the `stamped` variable.
    """
    axis = stamped.axis
    if not season.year_before or axis is None or axis.unit != "year" or not axis.is_dated:
        return
    month = axis.dates.month[0]
    # A stamp at the end of a month closes a period, and starts none.
    if month in season.year_before and axis.dates.day[0] < 28:
        raise ClimregError(
            f"{name} is stamped in {MONTH_NAMES[month - 1]}, and is to be paired with a "
            "season that crosses New Year and belongs to the later year. Label it with "
            "plain years, adding one if its stamps start that season."
        )


def _pair_periods(y_axis: TimeAxis, x_axis: TimeAxis, name: str, lag: int) -> Integers:
    """Give the row of x whose period lies `lag` steps before each of y's, or -1."""
    y_axis, x_axis = _in_common_steps(y_axis, x_axis, name)
    x_axis.refuse_repeats(name)
    if lag and x_axis.frequency == "irregular":
        raise ClimregError(
            f"{name} has irregular times, so there is no time step for a lag to count. Average it "
            "over regular periods first, as in data.resample(time='MS').mean()."
        )
    positions = pd.Index(x_axis.keys_after(lag)).get_indexer(pd.Index(y_axis.keys))
    if (positions < 0).all():
        at_lag = f" at lag {lag}" if lag else ""
        raise NoCommonTimeError(
            f"y and {name} have no time in common{at_lag}: y runs from "
            f"{y_axis.span()} and {name} from {x_axis.span()}. Check their dates, and any period "
            "or lag."
        )
    return positions.astype(np.int64)


def _pair_labels(y_rows: Rows, x_rows: Rows, name: str) -> Integers:
    """Give the row of x with each of y's labels, or -1. Rows with no labels pair by position."""
    y_names = y_rows.names
    x_names = x_rows.names
    if y_names is None or x_names is None or _equal(y_names, x_names):
        if y_rows.size != x_rows.size:
            raise ClimregError(
                f"y has {y_rows.size} rows and {name} has {x_rows.size}, with no times or labels "
                "in common to pair them by. Give both a time index, or the same length."
            )
        return np.arange(y_rows.size)
    if not x_names.is_unique:
        raise ClimregError(
            f"{name} has the row label {x_names[x_names.duplicated()][0]!r} more than "
            "once, so its rows cannot be paired with y's. Give both the same index."
        )
    positions = x_names.get_indexer(y_names)
    if (positions < 0).all():
        raise ClimregError(
            f"y and {name} have no row label in common: y has {listing(y_names, 3)} and {name} "
            f"has {listing(x_names, 3)}. Give both the same kind of index."
        )
    return positions.astype(np.int64)


def _in_common_steps(y_axis: TimeAxis, x_axis: TimeAxis, name: str) -> tuple[TimeAxis, TimeAxis]:
    """Give axes whose keys mean the same, or refuse those whose rows stand for other periods."""
    # Samples at irregular times take the value of their own day or year.
    sampled = "irregular" in (y_axis.frequency, x_axis.frequency)
    if y_axis.unit == x_axis.unit and (y_axis.stride == x_axis.stride or sampled):
        return y_axis, x_axis
    # A short run of composites looks like so many days apart.
    units = {y_axis.unit, x_axis.unit}
    if units == {"composite", "day"} and abs(y_axis.step.days - x_axis.step.days) < 1:
        step = y_axis.step if y_axis.unit == "composite" else x_axis.step
        if not len(y_axis.with_step(step).repeats):
            return y_axis.with_step(step), x_axis.with_step(step)
    remedy = _remedy_for_frequencies(y_axis, x_axis)
    raise ClimregError(f"y is {y_axis.frequency} and {name} is {x_axis.frequency}. {remedy}.")


def _remedy_for_frequencies(y_axis: TimeAxis, x_axis: TimeAxis) -> str:
    if "step" in (y_axis.unit, x_axis.unit):
        return "Give both the same kind of time coordinate"
    finer, coarser = sorted([y_axis, x_axis], key=lambda axis: axis.step.days)
    if finer.unit == "year":
        return (
            f"If the coarser one holds means of {coarser.stride:g} years, average the other over "
            "the same years; if it holds single years, select those of the other"
        )
    if coarser.unit == "year":
        example = "DJF"
        if coarser.is_dated and coarser.step.regular and coarser.dates.month[0] != 1:
            example = MONTH_NAMES[coarser.dates.month[0] - 1]
        return (
            "Make the finer one yearly with climreg.seasons, as in seasons(data, 'annual') or "
            f"seasons(data, {example!r}); on the command line, use --season"
        )
    if coarser.unit == "composite" or not coarser.step.regular:
        return "Average both over months first, as in data.resample(time='MS').mean()"
    pandas_unit = {"month": "MS", "day": "D", "second": "s"}[coarser.unit]
    code = f"{int(coarser.stride)}{pandas_unit}"
    return f"Average the finer one first, as in data.resample(time={code!r}).mean()"
