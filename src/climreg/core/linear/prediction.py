"""Predictions from fitted cells, with their standard errors.

A new row of X weighs the coefficients, and so is a contrast, as `hypotheses.py` explains.
"""

from collections.abc import Mapping

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Bytes, Floats, Scheduler, spans
from climreg.core.cells import Cells
from climreg.core.design import Design
from climreg.core.linalg import squared_lengths
from climreg.core.linear.fitted import Fitted, FittedBatch
from climreg.core.serial.noise import N_MODELS
from climreg.core.significance import t_critical

# A new row may pass the fitted ones by this share, for rounding, and be no extrapolation.
_ROUNDING = 1e-9
# Predictions are assessed this many at a time, since each may take memory for every noise model.
_CONTRASTS_AT_ONCE = 1024
# Under the serial test, a prediction has about this many shares of months and high bands, and a
# design has about this many numbers for each noise model.
_SHARES_A_CONTRAST = 32
_TABLES_A_DESIGN = 2
# A batch holds about this many numbers for each prediction, besides its row of X.
_VALUES_A_PREDICTION = 8
_PREDICTION_STATISTICS = (
    "mean", "lower", "upper", "mean_lower", "mean_upper", "stderr", "extrapolated",
)  # fmt: skip
# Under these, the mean has far fewer degrees of freedom than the noise.
_FEW_DF = ("serial", "neff", "control")


def predictions(
    fitted: Fitted,
    columns: Floats,
    fields: Mapping[int, Cells],
    seasons: Bytes | None,
    schedule: Scheduler,
    *,
    weights: Floats,
    level: float,
) -> dict[str, Floats]:
    """Predict at new rows, whose design is `columns` (column, row) and `fields`, in `seasons`.

    Gives the `mean`, its `stderr` and its bounds at `level`, those of new values of these `weights`
    (row or 1,), and `extrapolated`, all as (row, cell).
    """
    n_columns, n_new = columns.shape
    outside = out_of_range(fitted.design, columns, fields)

    def work(fits: FittedBatch) -> dict[str, AnyArray]:
        new_rows = rows_of_batch(fits, columns, fields)
        contrasts = new_rows @ fits.factor.estimator
        mean, extrapolated = means_of_batch(fits, new_rows, contrasts, outside)
        stderr, df = stderr_of_batch(fits, contrasts)
        noise, noise_df = fits.noise_variance(seasons)
        noise = noise / weights
        mean_variance = stderr**2
        new_variance = noise + mean_variance
        mean_critical = t_critical(df, level)
        new_critical = mean_critical
        if fitted.errors in _FEW_DF:
            # Satterthwaite: the noise is known far better than the mean's few df would say.
            new_df = new_variance**2 / (noise**2 / noise_df + mean_variance**2 / df)
            new_critical = t_critical(new_df, level)
        mean_reach = mean_critical * stderr
        new_reach = new_critical * np.sqrt(new_variance)
        return {
            "mean": mean,
            "lower": mean - new_reach,
            "upper": mean + new_reach,
            "mean_lower": mean - mean_reach,
            "mean_upper": mean + mean_reach,
            "stderr": stderr,
            "extrapolated": extrapolated,
        }

    shapes = dict.fromkeys(_PREDICTION_STATISTICS, (n_new,))
    per_cell = n_new * (n_columns + _VALUES_A_PREDICTION)
    per_design = 0
    if fitted.errors == "serial":
        per_design = n_new * (n_columns + _SHARES_A_CONTRAST) + _TABLES_A_DESIGN * N_MODELS
    return fitted.revisit(
        work, shapes, schedule, per_cell=per_cell, per_design=per_design, keeps_weights=False
    )


def rows_of_batch(fits: FittedBatch, columns: Floats, fields: Mapping[int, Cells]) -> Floats:
    """Give X at the new rows, as (design, row, column)."""
    n_designs, _ = fits.layout
    new_rows = np.repeat(columns.T[None], n_designs, axis=0)
    for column, field in fields.items():
        new_rows[..., column] = field.gather(fits.batch.cells)
    # A month that a cell never had has no level to predict from.
    levels = slice(fits.design.n_levels)
    in_unseen_month = (new_rows[..., levels] != 0) & ~fits.factor.kept[:, None, levels]
    new_rows[in_unseen_month.any(axis=-1)] = np.nan
    return new_rows


def means_of_batch(
    fits: FittedBatch, new_rows: Floats, contrasts: Floats, outside: Booleans
) -> tuple[Floats, Booleans]:
    """Give X b at the new rows, and whether it is extrapolated, as (design, cell, row).

    `contrasts` are the rows' weights on U'y, and `outside` is what `out_of_range` gives.
    """
    mean = fits.coef @ new_rows.swapaxes(1, 2)
    extrapolated = outside | _is_remote(fits, contrasts)
    return mean, extrapolated[:, None] & ~np.isnan(mean)


def out_of_range(design: Design, columns: Floats, fields: Mapping[int, Cells]) -> Booleans:
    """Tell at which new rows a predictor that the cells share lies outside its fitted range."""
    shared = [column for column in range(design.n_base, len(columns)) if column not in fields]
    low = design.columns[shared].min(axis=1, keepdims=True)
    high = design.columns[shared].max(axis=1, keepdims=True)
    slack = _ROUNDING * (high - low)
    outside = (columns[shared] < low - slack) | (columns[shared] > high + slack)
    return np.asarray(outside.any(axis=0))


def _is_remote(fits: FittedBatch, contrasts: Floats) -> Booleans:
    """Tell which new rows (design, row) have more leverage than any fitted one.

    All are remote where a predictor is aliased, since the fit then has nothing to judge by.
    """
    factor = fits.factor
    weights = factor.root_weights[:, : fits.n_rows] ** 2
    basis = factor.unpadded_basis
    fitted_leverage = np.einsum("dcr,dcr->dr", basis, basis)
    fitted_leverage /= weights
    most_leverage = fitted_leverage.max(axis=1, keepdims=True) * (1 + _ROUNDING)
    has_aliased = ~factor.kept[:, fits.design.n_base :].all(axis=1, keepdims=True)
    return np.asarray((squared_lengths(contrasts) > most_leverage) | has_aliased)


def stderr_of_batch(fits: FittedBatch, contrasts: Floats) -> tuple[Floats, Floats]:
    """Call `FittedBatch.prediction_stderr` on as many contrasts at a time as memory allows."""
    n_contrasts = contrasts.shape[1]
    if n_contrasts <= _CONTRASTS_AT_ONCE:
        return fits.prediction_stderr(contrasts)
    stderr = np.empty((*fits.layout, n_contrasts))
    df = np.empty_like(stderr)
    for span in spans(n_contrasts, _CONTRASTS_AT_ONCE):
        stderr[..., span], df[..., span] = fits.prediction_stderr(contrasts[:, span])
    return stderr, df
