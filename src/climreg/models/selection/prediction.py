"""Predictions from a selection."""

import functools
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from climreg.core.arrays import Floats
from climreg.core.refit import predicted
from climreg.core.selection.extrapolation import outside_range
from climreg.core.significance import t_critical
from climreg.models.selection.candidates import Candidates
from climreg.models.selection.new_rows import NewValues, new_design
from climreg.results.kernel import Arrays, Work
from climreg.results.prediction import mean_and_bounds, new_weights, row_labels
from climreg.results.settings import Settings
from climreg.results.statistics import Statistic

# The numbers that the kernel gives for each new row of a cell.
_VALUES_A_ROW = 4


class _NewRows(NamedTuple):
    """The `columns` (column, row), those whose values come as series, and the rows' `weights`."""

    columns: Floats
    field_columns: list[int]
    weights: Floats


def predict(
    candidates: Candidates,
    dataset: xr.Dataset,
    new: NewValues,
    variance: xr.Variable,
    *,
    level: float,
    weights: ArrayLike,
) -> xr.Dataset:
    """Give the mean, and an interval from each cell's `variance` of held-out errors."""
    if new.are_given:
        chosen = dataset["selected"].any(dataset["status"].dims)
        rows, columns, fields = new_design(candidates, dataset, chosen, new)
    else:
        rows = None
        columns = candidates.kernel_matrix().columns
        fields = dict(candidates.matrix.fields)
    n_rows = columns.shape[1]
    new_rows = _NewRows(columns, list(fields), new_weights(weights, n_rows))
    values = candidates.revisit(
        functools.partial(_predict_cells, new_rows, level),
        {
            "coef": dataset.variables["coef"],
            "nobs": dataset.variables["nobs"],
            "variance": variance,
        },
        fields=list(fields.values()),
        values_a_cell=_VALUES_A_ROW * n_rows,
    )
    dim, coords = row_labels(candidates, dataset, rows)
    statistics = mean_and_bounds(Settings.from_attrs(dataset.attrs), dim, level)
    statistics["extrapolated"] = Statistic("a chosen predictor is outside its range", along=(dim,))
    return candidates.label(dataset, values, statistics, coords).assign_attrs(level=level)


def _predict_cells(rows: _NewRows, level: float, work: Work) -> Arrays:
    """Give each statistic of a prediction as (row, cell)."""
    kept = work.kept
    design = work.design
    coef = np.vstack([kept["cycle_coef"], kept["coef"]])
    new_fields = dict(zip(rows.field_columns, work.series, strict=True))
    old_fields = {column: design.fields[column] for column in new_fields}
    mean = predicted(coef, rows.columns, new_fields)
    reach = t_critical(kept["nobs"] - 1.0, level) * np.sqrt(kept["variance"] / rows.weights)
    terms = slice(design.n_cycle, None)
    outside = outside_range(coef, terms, (design.columns, old_fields), (rows.columns, new_fields))
    return {"mean": mean, "lower": mean - reach, "upper": mean + reach, "extrapolated": outside}
