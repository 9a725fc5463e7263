"""A fitted design, evaluated at new values of its predictors."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from climreg.blocks.source import Source
from climreg.core.arrays import Floats
from climreg.design.columns import Columns
from climreg.design.matrix import evaluate
from climreg.design.spec import DesignSpec, Part
from climreg.errors import ClimregError, NoCommonTimeError, OptionError, listing
from climreg.labelled import units
from climreg.labelled.align import Timeline
from climreg.labelled.inputs import Predictors, as_pandas
from climreg.labelled.predictors import as_predictors
from climreg.labelled.samples import Samples
from climreg.labelled.time.rows import Rows, rows_of_index, rows_of_table


def design_at(
    spec: DesignSpec, like: Samples, x: Predictors | None, at: Any
) -> tuple[Rows, Floats, dict[int, Source]]:
    """Give the new rows, in the order passed, and the design there. `like` has the fit's grid."""
    columns = columns_at(spec, like, x, at, {})
    return columns.timeline.rows, *evaluate(spec, columns, columns.timeline.order)


def columns_at(
    spec: DesignSpec, like: Samples, x: Predictors | None, at: Any, more: Mapping[Part, Samples]
) -> Columns:
    """Pair x, and `more` variables than the recipe has, with the new rows."""
    parts = [*(part for term in spec.terms for part in term.parts), *more]
    if not spec.variables and not more and at is None:
        x, at = None, x
    predictors = _by_name(x, spec.variables, like)
    predictors |= {str(part.variable): each for part, each in more.items()}
    _refuse_other_preparation(spec, predictors)
    for name, each in predictors.items():
        if units.differ(each.units, spec.units.get(name, "")):
            raise ClimregError(
                f"The fit took {name} in {spec.units[name]}, and here it is in {each.units}. "
                "Convert it or, if the two are the same, set its attribute units to "
                f"{spec.units[name]!r}."
            )
    rows = _times(at) if at is not None else next(iter(predictors.values())).rows
    if spec.clock and spec.clock.unit != "step" and rows.timed and rows.axis is not None:
        # Refuses single months for a fit on seasons, even where the model needs no times.
        rows.axis.refuse_finer_than(spec.clock.step)
    if spec.cycle.size or any(part.lag or part.variable is None for part in parts):
        assert spec.clock is not None
        step = spec.clock.step
        if (
            at is None
            and not rows.timed
            and (rows.labels is None or isinstance(rows.labels, pd.RangeIndex))
        ):
            raise OptionError(
                "The model has a trend, a cycle or a lag, so it needs the time of each new row. "
                "Give x a time index, or pass the times with at= (--at)."
            )
        stepped = {
            each.rows: replace(each.rows, step=step)
            for each in predictors.values()
            if each.rows.timed
        }
        predictors = {
            name: replace(each, rows=stepped.get(each.rows, each.rows))
            for name, each in predictors.items()
        }
        rows = replace(rows, step=step, timed=True)
    timeline = Timeline(rows, rows.axis if rows.step else None, np.arange(rows.size))
    columns = Columns(like, predictors, timeline, screen=True)
    for part in parts:
        if part.variable is not None:
            _refuse_unreached(columns, part, named=at is not None)
        if part.level is not None:
            known = spec.levels[str(part.variable)]
            if new := [
                name for name in pd.unique(columns.level_names(part)) if name not in (*known, None)
            ]:
                raise ClimregError(
                    f"{part.variable} is {new[0]!r} in a new row, which the fit never saw. Its "
                    f"levels are {listing(known)}."
                )
    return columns


def _refuse_unreached(columns: Columns, part: Part, *, named: bool) -> None:
    """Say, with no word of y, why a predictor has none of the new rows, whose times are `named`."""
    try:
        columns.positions(part)
    except NoCommonTimeError as error:
        rows = columns.predictors[str(part.variable)].rows
        lag = f" at lag {part.lag}" * bool(part.lag)
        if not named:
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
    """Values from elsewhere may be ready to use. Those of the fit's own file are not."""
    for name, (steps, file_name) in spec.prepared.items():
        x = predictors.get(name)
        if x and x.steps != steps and (x.steps or (file_name and x.file_name == file_name)):
            raise ClimregError(
                f"The fit took {name} as: {steps}. Here it is: {x.steps or 'as read'}. Prepare it "
                "in the same way"
                + (", with that base period (--base)." if "anomalies" in steps else ".")
            )


def _times(at: Any) -> Rows:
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


def _by_name(x: Any, needed: list[str], like: Samples) -> dict[str, Samples]:
    x = as_pandas(x)
    if isinstance(x, pd.Series) and set(needed) <= set(x.index):  # one row of a table
        x = x.to_frame().T.infer_objects()
    if isinstance(x, xr.Dataset) and "time" in x.coords and not x["time"].ndim:
        x = x.expand_dims("time")
    if isinstance(x, Mapping) and not isinstance(x, xr.Dataset):
        size = max((len(each) for each in x.values() if np.ndim(each)), default=1)
        if any(isinstance(each, list | tuple) and len(each) != size for each in x.values()):
            raise ClimregError(
                "The new predictors differ in length. Give each a value for each row."
            )
        x = {name: each if np.ndim(each) else np.repeat(each, size) for name, each in x.items()}
    elif x is not None and np.isscalar(x):
        x = np.atleast_1d(x)
    given = as_predictors(x, like, like.dim, wanted=needed)
    unnamed = getattr(x, "name", None) is None and not isinstance(x, Mapping | pd.DataFrame)
    if len(needed) == len(given) == 1 and unnamed:
        return dict(zip(needed, given.values(), strict=True))
    if lacking := [name for name in needed if name not in given]:
        raise ClimregError(
            f"The fit needs {listing(lacking)}, and x has {listing(given) or 'nothing'}. "
            "Predictors "
            "are matched by name: pass a table or a dict."
        )
    return {name: given[name] for name in needed}
