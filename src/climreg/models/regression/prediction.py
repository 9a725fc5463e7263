"""Predictions from a fit, with intervals for the mean and for a new observation."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import xarray as xr
from numpy.typing import ArrayLike

from climreg.blocks.source import Source
from climreg.core.arrays import Bytes, Floats
from climreg.core.linear.fitted import Fitted
from climreg.core.linear.prediction import predictions
from climreg.core.searched.candidates import Candidates, chosen_fields
from climreg.design.matrix import evaluate, seasons_of
from climreg.design.new_rows import columns_at
from climreg.labelled.inputs import Predictors
from climreg.labelled.time.rows import Rows
from climreg.models.regression.cells import FittedCells
from climreg.results.kernel import Arrays, Work
from climreg.results.prediction import mean_and_bounds, new_weights, row_labels
from climreg.results.settings import Settings
from climreg.results.statistics import Statistic

# The numbers that the kernel holds for each new row of a cell.
_VALUES_A_ROW = 9


@dataclass(frozen=True)
class NewRows:
    """The rows to predict.

    Attributes
    ----------
    columns : (column, row)
    field_columns
        The columns that differ from cell to cell, whose values the kernel gets as its series.
    candidates
        Those of the columns that each cell chose.
    seasons : (row,) or None
        The calendar month, from 0.
    weights : (row or 1, 1)
    """

    columns: Floats
    field_columns: list[int]
    candidates: Mapping[int, Candidates]
    seasons: Bytes | None
    weights: Floats


def new_rows(
    fit: FittedCells, x: Predictors | None, at: Any, weights: ArrayLike
) -> tuple[NewRows, list[Source], Rows | None]:
    """Give the design at new rows, the sources of its fields, and those rows; or else the fit's."""
    matrix = fit.state.matrix
    if x is None and at is None:
        rows = None
        columns = matrix.columns
        fields = matrix.fields
        seasons = matrix.seasons
        candidates = fit.state.candidates
    else:
        new = columns_at(matrix.spec, fit.state.stand_in(fit.dataset), x, at, more={})
        rows = new.timeline.rows
        columns, fields = evaluate(matrix.spec, new, new.timeline.order)
        candidates = fit.state.candidates_at(new, columns)
        seasons = seasons_of(rows.axis if rows.timed else None)
    design = NewRows(
        columns, list(fields), candidates, seasons, new_weights(weights, columns.shape[1])
    )
    return design, list(fields.values()), rows


def predict(
    fit: FittedCells,
    x: Predictors | None,
    *,
    level: float,
    at: Any,
    weights: ArrayLike,
    kernel: Callable[[NewRows, float, Fitted, Work], Arrays] | None = None,
) -> xr.Dataset:
    """Give the mean and both intervals at new rows, or at those of the fit.

    A `kernel` takes the place of that of a linear model with Student's t.
    """
    design, fields, rows = new_rows(fit, x, at, weights)
    values = fit.revisit(
        functools.partial(kernel or _predict_cells, design, level),
        fields,
        values_a_cell=_VALUES_A_ROW * design.columns.shape[1],
    )
    dim, coords = row_labels(fit.state, fit.dataset, rows)
    return fit.label(values, _statistics(fit.settings, dim, level), coords).assign_attrs(
        level=level
    )


def _predict_cells(rows: NewRows, level: float, fitted: Fitted, work: Work) -> Arrays:
    """Give each statistic of a prediction as (row, cell)."""
    fields = dict(zip(rows.field_columns, work.series, strict=True))
    if rows.candidates:
        fields |= chosen_fields(rows.candidates, work.kept["choices"])
    predicted = predictions(
        fitted,
        rows.columns,
        fields,
        rows.seasons,
        work.schedule,
        weights=rows.weights[:, 0],
        level=level,
    )
    return predicted | {"extrapolated": predicted["extrapolated"] == 1}


def _statistics(settings: Settings, dim: str, level: float) -> dict[str, Statistic]:
    units = settings.predictand_units
    share = f"{100 * level:g}%"
    return mean_and_bounds(settings, dim, level) | {
        "mean_lower": Statistic(f"lower {share} bound for the mean", units, (dim,)),
        "mean_upper": Statistic(f"upper {share} bound for the mean", units, (dim,)),
        "stderr": Statistic("standard error of the mean", units, (dim,)),
        "extrapolated": Statistic(
            "outside the predictors' range, or far from their joint values", along=(dim,)
        ),
    }
