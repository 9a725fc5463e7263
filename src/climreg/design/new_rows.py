"""A fitted design, evaluated at new values of its predictors."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from climreg.design.columns import Columns
from climreg.design.spec import DesignSpec, Part
from climreg.errors import ClimregError, NoCommonTimeError, OptionError, listing
from climreg.labelled import units
from climreg.labelled.align import Timeline
from climreg.labelled.inputs import Predictors, as_pandas
from climreg.labelled.predictors import as_predictors
from climreg.labelled.regridding import on_places_of
from climreg.labelled.samples import Samples
from climreg.labelled.time.dates import MONTH_NAMES
from climreg.labelled.time.rows import Rows, rows_of_index, rows_of_table
from climreg.labelled.time.seasons import season_name
from climreg.labelled.time.steps import Step


def columns_at(
    spec: DesignSpec, like: Samples, x: Predictors | None, at: Any, more: Mapping[Part, Samples]
) -> Columns:
    """Pair x, and `more` variables than the design has, with the new rows, in the order passed.

    `like` has the fit's grid. The rows are the times `at`, if it is given, and else x's own.
    """
    parts = [part for term in spec.terms for part in term.parts] + list(more)
    if not spec.variables and not more and at is None:
        # A model of time alone takes the new times as its first argument.
        at = x
        x = None
    predictors = _needed_predictors(x, spec.variables, like)
    predictors = on_places_of(like, predictors, spec.regrid)
    predictors |= {str(part.variable): variable for part, variable in more.items()}
    _refuse_other_preparation(spec, predictors)
    _refuse_other_seasons(spec, predictors)
    _refuse_other_units(spec, predictors)

    times_given = at is not None
    rows = _rows_at(at) if times_given else next(iter(predictors.values())).rows
    if spec.clock and spec.clock.unit != "step" and rows.timed and rows.axis is not None:
        # Single months are refused for a fit on seasons, even where the model needs no times.
        rows.axis.refuse_finer_than(spec.clock.step)
    needs_time = spec.cycle.size > 0 or any(part.lag or part.variable is None for part in parts)
    if needs_time:
        assert spec.clock is not None
        if not times_given:
            _refuse_untimed(rows)
        predictors = _with_step(predictors, spec.clock.step)
        rows = replace(rows, step=spec.clock.step, timed=True)

    timeline = Timeline(rows, rows.axis if rows.step else None, np.arange(rows.size))
    columns = Columns(like, predictors, timeline, screen=True)
    for part in parts:
        if part.variable is not None:
            _refuse_unreached(columns, part, times_given=times_given)
        if part.level is not None:
            _refuse_new_levels(columns, part, spec.levels[str(part.variable)])
    return columns


def _with_step(predictors: Mapping[str, Samples], step: Step) -> dict[str, Samples]:
    """Give the fit's time step to the predictors that have times."""
    # Those of one table go on sharing their `Rows`, so that they are paired only once.
    stepped = {x.rows: replace(x.rows, step=step) for x in predictors.values() if x.rows.timed}
    return {name: replace(x, rows=stepped.get(x.rows, x.rows)) for name, x in predictors.items()}


def _refuse_untimed(rows: Rows) -> None:
    if not rows.timed and (rows.labels is None or isinstance(rows.labels, pd.RangeIndex)):
        raise OptionError(
            "The model has a trend, a cycle or a lag, so it needs the time of each new row. "
            "Give x a time index, or pass the times with at= (--at)."
        )


def _refuse_new_levels(columns: Columns, part: Part, known: tuple[str, ...]) -> None:
    for level in pd.unique(columns.level_names(part)):
        if level not in (*known, None):
            raise ClimregError(
                f"{part.variable} is {level!r} in a new row, which the fit never saw. Its "
                f"levels are {listing(known)}."
            )


def _refuse_other_seasons(spec: DesignSpec, predictors: Mapping[str, Samples]) -> None:
    for name, x in predictors.items():
        fitted = spec.seasons.get(name)
        if fitted and x.season and x.season != fitted:
            raise ClimregError(
                f"The fit took {name} for {season_name(fitted)}, and here it is for "
                f"{season_name(x.season)}. Give its values for {season_name(fitted)}."
            )
        issued = spec.issued.get(name)
        if issued and not set(x.issue_months) <= set(issued):
            old, new = (
                " or ".join(MONTH_NAMES[month - 1] for month in each)
                for each in (issued, x.issue_months)
            )
            raise ClimregError(
                f"The fit took forecasts of {name} issued in {old}, and this is of {new}. A "
                "model's errors change with its lead, so fit the hindcasts of that start."
            )


def _refuse_other_units(spec: DesignSpec, predictors: Mapping[str, Samples]) -> None:
    for name, x in predictors.items():
        if units.differ(x.units, spec.units.get(name, "")):
            raise ClimregError(
                f"The fit took {name} in {spec.units[name]}, and here it is in {x.units}. "
                "Convert it or, if the two are the same, set its attribute units to "
                f"{spec.units[name]!r}."
            )


def _refuse_unreached(columns: Columns, part: Part, *, times_given: bool) -> None:
    """Say why a predictor has none of the new rows. The usual message would speak of y."""
    try:
        columns.positions(part)
    except NoCommonTimeError as error:
        rows = columns.predictors[str(part.variable)].rows
        lag = f" at lag {part.lag}" if part.lag else ""
        if not times_given:
            remedy = "The new rows are x's own times. Name those to predict with at= (--at)."
        elif rows.timed and rows.axis:
            remedy = (
                f"It runs from {rows.axis.span()}. Give its later values, or change at= (--at)."
            )
        else:
            remedy = "Give it with its own times, as a Series."
        raise ClimregError(
            f"{part.variable}{lag} predicts none of the new rows. {remedy}"
        ) from error


def _refuse_other_preparation(spec: DesignSpec, predictors: Mapping[str, Samples]) -> None:
    """Refuse a predictor that was not prepared as the fit's was, with `seasons` and the like."""
    for name, (steps, file_name) in spec.prepared.items():
        x = predictors.get(name)
        if x is None or x.steps == steps:
            continue
        # Values from elsewhere may be ready to use. Those of the fit's own file are not.
        from_same_file = bool(file_name) and x.file_name == file_name
        if x.steps or from_same_file:
            remedy = "Prepare it in the same way"
            if "anomalies" in steps:
                remedy += ", with that base period (--base)"
            raise ClimregError(
                f"The fit took {name} as: {steps}. Here it is: {x.steps or 'as read'}. {remedy}."
            )


def _rows_at(at: Any) -> Rows:
    """Read the times to predict at: one or several, or those of a table or a dataset."""
    at = as_pandas(at)
    if isinstance(at, pd.DataFrame):
        return rows_of_table(at)[0]
    if isinstance(at, Mapping) and len(at) == 1:
        (at,) = at.values()
    if isinstance(at, xr.Dataset):
        (at, *_) = at.indexes.values()
    values = at if isinstance(at, pd.Index | range) else np.atleast_1d(at)
    if not len(values):
        raise OptionError("There are no times to predict at. Give one or more.")
    return rows_of_index(pd.Index(values).rename("time"))


def _needed_predictors(x: Any, needed: list[str], like: Samples) -> dict[str, Samples]:
    """Find the fit's predictors in x, by name. A fit of only one also takes it with no name."""
    x = _with_rows(as_pandas(x), needed)
    given = as_predictors(x, like, like.dim, wanted=needed)
    unnamed = getattr(x, "name", None) is None and not isinstance(x, Mapping | pd.DataFrame)
    if len(needed) == len(given) == 1 and unnamed:
        return dict(zip(needed, given.values(), strict=True))
    if lacking := [name for name in needed if name not in given]:
        raise ClimregError(
            f"The fit needs {listing(lacking)}, and x has {listing(given) or 'nothing'}. "
            "Predictors are matched by name: pass a table or a dict."
        )
    return {name: given[name] for name in needed}


def _with_rows(x: Any, needed: list[str]) -> Any:
    """Give a dimension of rows to values that come without one, as a single number does."""
    if isinstance(x, pd.Series) and set(needed) <= set(x.index):
        # This is one row of a table.
        return x.to_frame().T.infer_objects()
    if isinstance(x, xr.Dataset):
        if "time" in x.coords and not x["time"].ndim:
            return x.expand_dims("time")
        return x
    if isinstance(x, Mapping):
        return _with_scalars_repeated(x)
    if np.isscalar(x):
        return np.atleast_1d(x)
    return x


def _with_scalars_repeated(x: Mapping[Any, Any]) -> dict[Any, Any]:
    n_rows = max((len(values) for values in x.values() if np.ndim(values)), default=1)
    if any(isinstance(values, list | tuple) and len(values) != n_rows for values in x.values()):
        raise ClimregError("The new predictors differ in length. Give each a value for each row.")
    return {
        name: values if np.ndim(values) else np.repeat(values, n_rows) for name, values in x.items()
    }
