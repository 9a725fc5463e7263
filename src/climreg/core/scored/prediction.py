"""The linear predictor at new rows, with a variance that allows for serial correlation."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from climreg.core.arrays import AnyArray, Bytes, Floats, Scheduler
from climreg.core.cells import Cells
from climreg.core.linear.error_models import unpack_covariance
from climreg.core.linear.fitted import Fitted, FittedBatch
from climreg.core.linear.prediction import (
    means_of_batch,
    out_of_range,
    rows_of_batch,
    stderr_of_batch,
)
from climreg.core.scored.engine import unweighted
from climreg.core.serial.noise import N_MODELS


def of_scores(fitted: Fitted) -> Fitted:
    """Give the view of a fit in which it is least squares on its scores."""
    kept = {**fitted.kept, "sigma2": fitted.kept["score_variance"]}
    return replace(fitted, design=unweighted(fitted.design), kept=kept)


def inflation(fits: FittedBatch, rows: Floats) -> tuple[Floats, Floats]:
    """Give the factor on the variance at some `rows` (design, row, column), and its df.

    Both broadcast to (design, cell, row). `fits` are those of `of_scores`.
    """
    contrasts = rows @ fits.factor.estimator
    stderr, df = stderr_of_batch(fits, contrasts)
    if fits.serial_test is None:
        return np.where(np.isnan(stderr) & np.isfinite(df), np.nan, 1.0), df
    if_independent = fits.statistic("sigma2")[..., None] * np.vecdot(contrasts, contrasts)[:, None]
    return stderr**2 / if_independent, df


def linear_predictions(
    fitted: Fitted,
    columns: Floats,
    fields: Mapping[int, Cells],
    seasons: Bytes | None,
    schedule: Scheduler,
) -> dict[str, Floats]:
    """Give the `linear` predictor, its `stderr` and `df`, and `extrapolated`, as (row, cell)."""
    fitted = of_scores(fitted)
    n_columns, n_rows = columns.shape
    outside = out_of_range(fitted.design, columns, fields)

    def work(fits: FittedBatch) -> dict[str, AnyArray]:
        rows = rows_of_batch(fits, columns, fields)
        linear, extrapolated = means_of_batch(fits, rows, rows @ fits.factor.estimator, outside)
        packed = fitted.kept["coef_covariance"][:, fits.batch.cells]
        covariance = fits.by_design(unpack_covariance(packed, n_columns))
        factor, df = inflation(fits, rows)
        variance = np.vecdot(rows[:, None] @ covariance, rows[:, None])
        stderr = np.sqrt(variance * factor)
        return {"linear": linear, "stderr": stderr, "df": df, "extrapolated": extrapolated}

    per_design = n_rows * (n_columns**2 + N_MODELS)
    shapes = dict.fromkeys(["linear", "stderr", "df", "extrapolated"], (n_rows,))
    found = fitted.revisit(
        work, shapes, schedule, per_cell=n_rows * (n_columns + 3), per_design=per_design
    )
    has_no_estimate = np.isnan(fitted.kept["coef"]).all(axis=0)
    found["linear"][:, has_no_estimate] = np.nan
    return found
