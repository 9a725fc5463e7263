"""Checks of the linear model's assumptions, on the weighted least-squares residuals.

Under serial errors, the checks other than those of serial correlation itself allow for it.
Otherwise they are the textbook ones.

Residuals are (design, cell, row), with the gaps closed up. Each cell's have unit length, and are
NaN where the fit is exact. Each check gives arrays that broadcast to (design, cell).
"""

import numpy as np
import scipy.fft
from scipy import special

from climreg.core.arrays import TINY, AnyArray, Floats, Scheduler
from climreg.core.cells import Cells
from climreg.core.design import stored_precision
from climreg.core.least_squares import Solutions
from climreg.core.linear.added_columns import add_columns
from climreg.core.linear.fitted import Fitted, FittedBatch
from climreg.core.serial import sandwich
from climreg.core.serial.noise import N_MODELS
from climreg.core.student import t_pvalue

TESTS = ("durbin_watson", "ljung_box", "breusch_pagan", "jarque_bera", "reset", "cycle", "outlier")
PER_ROW = ("leverage", "studentised", "cooks_distance")
_OTHER_MEASURES = ("lag1", "condition_number", "max_leverage", "max_cooks_distance")

# Ljung-Box takes one lag for every so many rows, up to a limit.
_ROWS_PER_LAG = 5
_MOST_LAGS = 10
# Fitted values that vary by less than this share of their size are constant, and a leverage this
# near to one is one.
_ROUNDING = 1e-7
# Besides two copies of the design, the checks hold about this many series for each cell.
_WORKING_SERIES = 12


def diagnose(
    fitted: Fitted, y: Cells, harmonics: Floats | None, *, per_row: bool, schedule: Scheduler
) -> dict[str, Floats]:
    """Check every fitted cell.

    Parameters
    ----------
    harmonics : (column, row) or None
        Those of an annual cycle that the model lacks. Without them, the test "cycle" is NaN.
    per_row
        Whether to give the `PER_ROW` measures too, as (row, cell).

    Returns
    -------
    dict of arrays, with cells along the last axis
        Each of `TESTS` with its `_pvalue`; `vif` (predictor, cell); and `lag1`, `condition_number`,
        `max_leverage` and `max_cooks_distance`.
    """
    design = fitted.design
    n_columns, n_rows = design.columns.shape

    def work(fits: FittedBatch) -> dict[str, AnyArray]:
        residuals, fitted_values = _residuals_and_fitted_values(fits, y)
        influence = _influence(fits, residuals)
        checks = {
            **_durbin_watson(fits, residuals),
            **_ljung_box(residuals),
            **_breusch_pagan(fits, residuals),
            **_jarque_bera(residuals, serial=fits.serial_test is not None),
            **_reset(fits, residuals, fitted_values),
            **_collinearity(fits),
            **_extreme_rows(fits, influence),
        }
        if harmonics is not None:
            checks |= _missing_cycle(fits, residuals, harmonics)
        if per_row:
            checks |= {name: _with_gaps(fits, influence[name]) for name in PER_ROW}
        return checks

    pvalues = [f"{name}_pvalue" for name in TESTS]
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys([*TESTS, *pvalues, *_OTHER_MEASURES], ())
    shapes["vif"] = (n_columns - design.n_base,)
    if per_row:
        shapes |= dict.fromkeys(PER_ROW, (n_rows,))

    per_cell = n_rows * (2 * n_columns + _WORKING_SERIES)
    per_design = 0
    if fitted.errors == "serial":
        # RESET gives each cell a design of its own, and so a serial test of its own.
        per_cell += sandwich.workspace(design).per_design
        per_design = N_MODELS * n_columns**2
    return fitted.revisit(work, shapes, schedule, per_cell=per_cell, per_design=per_design)


def _residuals_and_fitted_values(fits: FittedBatch, y: Cells) -> tuple[Floats, Floats]:
    """Solve the batch again, for residuals of unit length and for X b in y's units."""
    n_cells = len(fits.batch.cells)
    series = fits.batch.take(y)
    observed = fits.by_design(series[:, : fits.n_rows].copy())
    solutions = Solutions.blank(fits.design, n_cells)
    precision = stored_precision(y.flat.dtype)
    solutions.solve(fits.design, fits.factor, series, precision, np.arange(n_cells))
    residuals = fits.by_design(series[:, : fits.n_rows])
    fitted_values = observed - residuals / _root_weights(fits)
    lengths = np.sqrt(np.where(solutions.rss > 0, solutions.rss, np.nan))
    return residuals / fits.by_design(lengths)[..., None], fitted_values


def _root_weights(fits: FittedBatch) -> Floats:
    """Give the roots of the weights, as (pattern, 1, row)."""
    return fits.factor.root_weights[:, None, : fits.n_rows]


def _durbin_watson(fits: FittedBatch, residuals: Floats) -> dict[str, Floats]:
    """Test for positive lag-1 correlation, by a normal law with the statistic's exact moments.

    The statistic is e'Ae, where A = D'D and D takes first differences. With M = I - UU', its mean
    and variance follow from the traces of MA and of its square.
    """
    n_rows = fits.n_rows
    df = fits.residual_df
    differences = np.diff(fits.factor.unpadded_basis)  # DU
    gram = differences @ differences.swapaxes(1, 2)  # U'AU
    curvature = np.square(np.diff(differences, prepend=0, append=0)).sum(axis=(1, 2))  # tr U'AAU
    trace = 2 * (n_rows - 1) - np.trace(gram, axis1=1, axis2=2)
    square_trace = 2 * (3 * n_rows - 4) - 2 * curvature + np.square(gram).sum(axis=(1, 2))
    mean = trace[:, None] / df
    variance = 2 * (square_trace[:, None] - trace[:, None] ** 2 / df) / (df * (df + 2))

    statistic = np.square(np.diff(residuals)).sum(axis=-1)
    pvalue = special.ndtr((statistic - mean) / np.sqrt(variance))
    return {"durbin_watson": statistic, "durbin_watson_pvalue": pvalue}


def _ljung_box(residuals: Floats) -> dict[str, Floats]:
    """Test the first few autocorrelations together, and give the very first as `lag1`."""
    n_rows = residuals.shape[-1]
    n_lags = max(1, min(_MOST_LAGS, n_rows // _ROWS_PER_LAG))
    lags = np.arange(1, n_lags + 1)
    correlations = np.stack(
        [np.vecdot(residuals[..., lag:], residuals[..., :-lag]) for lag in lags], axis=-1
    )
    statistic = n_rows * (n_rows + 2) * (correlations**2 / (n_rows - lags)).sum(axis=-1)
    return {
        "lag1": correlations[..., 0],
        "ljung_box": statistic,
        "ljung_box_pvalue": special.chdtrc(n_lags, statistic),
    }


def _breusch_pagan(fits: FittedBatch, residuals: Floats) -> dict[str, Floats]:
    """Test for unequal variance, in Koenker's form: n R2 of the squared residuals on the design."""
    basis = fits.factor.unpadded_basis
    constant = np.full((len(basis), 1, fits.n_rows), fits.n_rows**-0.5)
    squares = np.square(residuals)
    squares -= squares.mean(axis=-1, keepdims=True)
    added = add_columns(fits, basis=constant, columns=basis, series=squares)
    statistic = fits.n_rows * added.share
    pvalue = added.pvalue
    if fits.serial_test is None:
        pvalue = special.chdtrc(added.n_added, statistic)
    return {"breusch_pagan": statistic, "breusch_pagan_pvalue": pvalue}


def _jarque_bera(residuals: Floats, *, serial: bool) -> dict[str, Floats]:
    """Test for normality, by the skewness and the excess kurtosis.

    Serial correlation multiplies their variances by the sums, over all lags, of the cube and of the
    fourth power of the autocorrelation.
    """
    n_rows = residuals.shape[-1]
    centred = residuals - residuals.mean(axis=-1, keepdims=True)
    standardised = centred / centred.std(axis=-1, keepdims=True)
    # NumPy squares and multiplies far faster than it takes other powers.
    squares = np.square(standardised)
    skewness = (squares * standardised).mean(axis=-1)
    excess_kurtosis = np.square(squares).mean(axis=-1) - 3
    skewness_part = skewness**2 / 6
    kurtosis_part = excess_kurtosis**2 / 24
    if serial:
        size = scipy.fft.next_fast_len(2 * n_rows, real=True)
        periodogram = np.abs(scipy.fft.rfft(standardised, size)) ** 2
        autocorrelation = scipy.fft.irfft(periodogram, size) / n_rows
        squared = np.square(autocorrelation)
        skewness_part /= np.vecdot(squared, autocorrelation)
        kurtosis_part /= np.vecdot(squared, squared)
    statistic = n_rows * (skewness_part + kurtosis_part)
    return {"jarque_bera": statistic, "jarque_bera_pvalue": special.chdtrc(2, statistic)}


def _reset(fits: FittedBatch, residuals: Floats, fitted_values: Floats) -> dict[str, Floats]:
    """Test for curvature by Ramsey's RESET: the F of adding the fitted values' square and cube."""
    values = fitted_values
    if fits.design.intercept:
        values = fitted_values - fitted_values.mean(axis=-1, keepdims=True)
        is_constant = np.ptp(values, axis=-1) <= _ROUNDING * np.abs(fitted_values).max(axis=-1)
        values[is_constant] = 0
    values = values / np.maximum(np.abs(values).max(axis=-1, keepdims=True), TINY)
    powers = np.stack([values**2, values**2 * values], axis=2) * _root_weights(fits)[:, None]
    # The powers differ from cell to cell, so each cell takes a copy of its design.
    _, cells_per_design = fits.layout
    added = add_columns(
        fits,
        basis=np.repeat(fits.factor.unpadded_basis, cells_per_design, axis=0),
        columns=powers.reshape(-1, 2, fits.n_rows),
        series=residuals,
    )
    return {"reset": added.fvalue, "reset_pvalue": added.pvalue}


def _missing_cycle(fits: FittedBatch, residuals: Floats, harmonics: Floats) -> dict[str, Floats]:
    """Test for an annual cycle, by the F of adding its `harmonics` (column, row)."""
    columns = harmonics.take(fits.rows, axis=1).swapaxes(0, 1) * _root_weights(fits)
    added = add_columns(fits, basis=fits.factor.unpadded_basis, columns=columns, series=residuals)
    return {"cycle": added.fvalue, "cycle_pvalue": added.pvalue}


def _collinearity(fits: FittedBatch) -> dict[str, Floats]:
    """Give each predictor's variance inflation, and their condition number, with the base removed.

    Both are infinite where a predictor is aliased.
    """
    n_base = fits.design.n_base
    if n_base == len(fits.design.columns):
        return {}
    kept = fits.factor.kept[:, n_base:]
    lengths = np.linalg.norm(fits.triangle, axis=1)
    vif = lengths**2 * np.square(fits.factor.estimator[:, n_base:]).sum(axis=-1)
    condition_number = np.linalg.cond(fits.triangle / lengths[:, None])
    return {
        "vif": np.where(kept, vif, np.inf)[:, None],
        "condition_number": np.where(kept.all(axis=1), condition_number, np.inf)[:, None],
    }


def _influence(fits: FittedBatch, residuals: Floats) -> dict[str, Floats]:
    """Give each row's leverage, externally studentised residual and Cook's distance."""
    df = fits.residual_df[..., None]
    rank = fits.n_rows - df
    leverage = np.square(fits.factor.unpadded_basis).sum(axis=1)[:, None]
    # A residual has 1 - leverage of its error's variance.
    variance = np.where(leverage < 1 - _ROUNDING, 1 - leverage, np.nan)
    # RSS would fall by this share if the row were left out.
    rss_share = np.square(residuals) / variance
    studentised = residuals * np.sqrt((df - 1) / (variance * np.maximum(1 - rss_share, 0)))
    return {
        "leverage": np.broadcast_to(leverage, residuals.shape),
        "studentised": studentised,
        "cooks_distance": rss_share * df * leverage / (variance * rank),
    }


def _extreme_rows(fits: FittedBatch, influence: dict[str, Floats]) -> dict[str, Floats]:
    """Give the largest of each measure of influence, and Bonferroni's p for the outlier."""
    outlier = np.fmax.reduce(np.abs(influence["studentised"]), axis=-1)
    pvalue = t_pvalue(outlier, np.broadcast_to(fits.residual_df - 1, outlier.shape))
    return {
        "outlier": outlier,
        "outlier_pvalue": np.minimum(1, fits.n_rows * pvalue),
        "max_leverage": influence["leverage"].max(axis=-1),
        "max_cooks_distance": np.fmax.reduce(influence["cooks_distance"], axis=-1),
    }


def _with_gaps(fits: FittedBatch, values: Floats) -> Floats:
    """Put values (design, cell, row) back on all the design's rows, with NaN in the gaps."""
    on_all_rows = np.full((*fits.layout, fits.design.n_rows), np.nan)
    rows = np.broadcast_to(fits.rows[:, None], values.shape)
    np.put_along_axis(on_all_rows, rows, values, axis=-1)
    return on_all_rows
