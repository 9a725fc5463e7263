"""The linear predictor at new rows, with a variance that allows for serial correlation."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from climreg.core.arrays import Bytes, Floats, Scheduler
from climreg.core.cells import Cells
from climreg.core.linear.error_models import unpack_covariance
from climreg.core.linear.fitted import Fitted, FittedBatch
from climreg.core.linear.prediction import predictions, rows_of_batch, stderr_of_batch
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

    def work(fits: FittedBatch) -> dict[str, Floats]:
        rows = rows_of_batch(fits, columns, fields)
        packed = fitted.kept["coef_covariance"][:, fits.batch.cells]
        covariance = fits.by_design(unpack_covariance(packed, n_columns))
        factor, df = inflation(fits, rows)
        variance = np.vecdot(rows[:, None] @ covariance, rows[:, None])
        return {"stderr": np.sqrt(variance * factor), "df": df}

    per_design = n_rows * (n_columns**2 + N_MODELS)
    shapes = {"stderr": (n_rows,), "df": (n_rows,)}
    errors = fitted.revisit(
        work, shapes, schedule, per_cell=n_rows * (n_columns + 3), per_design=per_design
    )
    # Their bounds are not wanted, so any weight and level will do.
    as_classical = replace(fitted, errors="classical")
    plain = predictions(
        as_classical, columns, fields, seasons, schedule, weights=np.ones(1), level=0.95
    )
    has_no_estimate = np.isnan(fitted.kept["coef"]).all(axis=0)
    linear = np.where(has_no_estimate, np.nan, plain["mean"])
    return errors | {"linear": linear, "extrapolated": plain["extrapolated"]}
