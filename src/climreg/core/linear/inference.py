"""Joint tests, predictions and shares of variance for fitted cells.

A row of L in L b, or a new row of X, weighs the coefficients. Times the estimator R^-1 it becomes
a *contrast*, which weighs U'y. Under serial errors, the formulas are those of "The serial test" in
docs/methods.md.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import special

from climreg.core.arrays import AnyArray, Booleans, Bytes, Floats, Scheduler, spans
from climreg.core.cells import Cells
from climreg.core.design import Design
from climreg.core.linalg import inverse_on, nonzero, quadratic_form
from climreg.core.linear.fitted import Fitted, FittedBatch
from climreg.core.serial.noise import N_MODELS

# A direction shorter than this, among constraints of unit length, repeats the others.
_REDUNDANT = 1e-12
# A new row may pass the fitted ones by this share, for rounding, and be no extrapolation.
_ROUNDING = 1e-9
# Predictions are assessed this many at a time, since each takes memory for every noise model.
_CONTRASTS_AT_ONCE = 1024

_TEST_STATISTICS = ("fvalue", "df_num", "df", "sum_sq")
_PREDICTION_STATISTICS = ("mean", "stderr", "df", "extrapolated", "noise", "noise_df")


# Tests and intervals.


@dataclass(frozen=True)
class Hypothesis:
    """L b = c, with L as `matrix` (constraint, column) and c as `values`.

    Attributes
    ----------
    given
        Constraints L b = 0 that both the null and the alternative obey, as in a sequential test.
    of_terms
        Whether it says that terms vanish. An aliased one then drops out, instead of leaving the
        test undefined.
    """

    matrix: Floats
    values: Floats
    given: Floats | None = None
    of_terms: bool = False


def joint_tests(
    fitted: Fitted, hypotheses: Sequence[Hypothesis], schedule: Scheduler
) -> dict[str, Floats]:
    """Test each hypothesis by Wald's F.

    Gives `fvalue`, `df_num`, `df`, `pvalue` and `sum_sq` as (hypothesis, cell). Also gives each
    cell's `rss` and `free`, its residual degrees of freedom.
    """

    def work(fits: FittedBatch) -> dict[str, Floats]:
        tests = [_wald_test(fits, hypothesis) for hypothesis in hypotheses]
        stacked = {name: np.stack([test[name] for test in tests], -1) for name in _TEST_STATISTICS}
        return stacked | {"rss": fits.rss, "free": fits.residual_df}

    shapes = {**dict.fromkeys(_TEST_STATISTICS, (len(hypotheses),)), "rss": (), "free": ()}
    most_constraints = max(len(hypothesis.matrix) for hypothesis in hypotheses)
    per_design = _joint_test_memory(fitted, most_constraints)
    results = fitted.revisit(work, shapes, schedule, per_design=per_design)
    pvalue = special.fdtrc(results["df_num"], results["df"], results["fvalue"])
    return results | {"pvalue": np.asarray(pvalue, np.float64)}


def covariance_of(fitted: Fitted, matrix: Floats, schedule: Scheduler) -> dict[str, Floats]:
    """Give the `covariance` (constraint, constraint, cell) of L b, and the `df` of its F.

    `matrix` (constraint, column) is L. The covariance is NaN where a constraint is redundant.
    """
    n_constraints = len(matrix)

    def work(fits: FittedBatch) -> dict[str, Floats]:
        contrasts = matrix @ fits.factor.estimator
        directions, _ = _orthonormalise(contrasts, np.zeros((*fits.layout, n_constraints)))
        precision, df = fits.joint_precision(directions, drift=fits.allows_for_drift(matrix))
        independent = nonzero(directions)[:, None]
        coordinates = (contrasts @ directions.swapaxes(1, 2))[:, None]
        covariance = coordinates @ inverse_on(precision, independent) @ coordinates.swapaxes(2, 3)
        full_rank = np.asarray(independent.all(axis=-1))
        return {"covariance": np.where(full_rank[..., None, None], covariance, np.nan), "df": df}

    shapes = {"covariance": (n_constraints, n_constraints), "df": ()}
    per_design = _joint_test_memory(fitted, n_constraints)
    return fitted.revisit(work, shapes, schedule, per_design=per_design)


def variance_interval(fitted: Fitted, level: float, schedule: Scheduler) -> dict[str, Floats]:
    """Give the `interval` (bound, cell) of the error variance, from a chi-square law of RSS."""

    def work(fits: FittedBatch) -> dict[str, Floats]:
        expected_rss, df = fits.variance_df()
        return {"estimate": fits.rss / expected_rss, "df": df}

    variance = fitted.revisit(work, {"estimate": (), "df": ()}, schedule)
    distinct_df, places = np.unique(variance["df"], return_inverse=True)
    upper_tails = np.array([[1 - level], [1 + level]]) / 2
    quantiles = special.chdtri(distinct_df, upper_tails)[:, places]
    # With next to no degrees of freedom, there is no upper bound.
    with np.errstate(divide="ignore", over="ignore"):
        return {"interval": variance["estimate"] * variance["df"] / quantiles}


def _joint_test_memory(fitted: Fitted, n_constraints: int) -> int:
    """Give the doubles that a joint test takes for each design."""
    if fitted.errors != "serial":
        return 0
    return 3 * N_MODELS * n_constraints**2


def _wald_test(fits: FittedBatch, hypothesis: Hypothesis) -> dict[str, Floats]:
    """Give the `_TEST_STATISTICS` of one hypothesis, as (design, cell)."""
    estimator = fits.factor.estimator
    matrix = hypothesis.matrix
    contrasts = matrix @ estimator
    departures = fits.coef @ matrix.T - hypothesis.values
    lengths = np.linalg.norm(contrasts, axis=-1)
    if hypothesis.given is not None:
        # Only what the constraints add to the given ones is tested.
        given, given_departures = _orthonormalise(
            hypothesis.given @ estimator, fits.coef @ hypothesis.given.T
        )
        overlap = contrasts @ given.swapaxes(1, 2)
        contrasts = contrasts - overlap @ given
        departures = departures - given_departures @ overlap.swapaxes(1, 2)
    directions, departures = _orthonormalise(contrasts, departures, lengths)
    precision, df = fits.joint_precision(directions, drift=fits.allows_for_drift(matrix))

    n_constraints = nonzero(directions).sum(axis=-1, keepdims=True).astype(np.float64)
    if not hypothesis.of_terms:
        involves_aliased = (~nonzero(estimator) & nonzero(matrix.T)).any(axis=-1)
        n_constraints[involves_aliased] = np.nan
    return {
        "fvalue": quadratic_form(precision, departures) / n_constraints,
        "df_num": np.broadcast_to(n_constraints, df.shape),
        "df": df,
        "sum_sq": np.where(np.isnan(n_constraints), np.nan, np.vecdot(departures, departures)),
    }


def _orthonormalise(
    contrasts: Floats, departures: Floats, lengths: Floats | None = None
) -> tuple[Floats, Floats]:
    """Restate constraints so that their contrasts are orthonormal, or zero where redundant.

    Parameters
    ----------
    contrasts : (design, constraint, column)
    departures : (design, cell, constraint)
        L b - c. It is restated with the contrasts, and both are returned.
    lengths : (design, constraint)
        What redundancy is judged against. By default, the contrasts' own lengths.
    """
    if lengths is None:
        lengths = np.linalg.norm(contrasts, axis=-1)
    lengths = np.where(lengths > 0, lengths, 1)
    rotation, singular_values, directions = np.linalg.svd(
        contrasts / lengths[..., None], full_matrices=False
    )
    independent = singular_values > _REDUNDANT
    rotated = (departures / lengths[:, None]) @ rotation
    return (
        np.where(independent[..., None], directions, 0),
        rotated / np.where(independent, singular_values, np.inf)[:, None],
    )


# Predictions.


def predictions(
    fitted: Fitted,
    columns: Floats,
    fields: Mapping[int, Cells],
    seasons: Bytes | None,
    schedule: Scheduler,
) -> dict[str, Floats]:
    """Predict at new rows, whose design is `columns` (column, row) and `fields`, in `seasons`.

    Gives `mean`, its `stderr` and `df`, the errors' variance `noise` and its `noise_df`, and
    `extrapolated`, all as (row, cell).
    """
    n_columns, n_new = columns.shape
    out_of_range = _out_of_range(fitted.design, columns, fields)

    def work(fits: FittedBatch) -> dict[str, AnyArray]:
        new_rows = _new_rows(fits, columns, fields)
        mean = fits.coef @ new_rows.swapaxes(1, 2)
        contrasts = new_rows @ fits.factor.estimator
        stderr, df = _prediction_stderr(fits, contrasts)
        extrapolated = out_of_range | _is_remote(fits, contrasts)
        noise, noise_df = fits.noise_variance(seasons)
        return {
            "mean": mean,
            "stderr": stderr,
            "df": df,
            "extrapolated": extrapolated[:, None] & ~np.isnan(mean),
            "noise": noise,
            "noise_df": noise_df,
        }

    shapes = dict.fromkeys(_PREDICTION_STATISTICS, (n_new,))
    per_cell = n_new * (n_columns + len(_PREDICTION_STATISTICS))
    per_design = 0
    if fitted.errors == "serial":
        per_design = n_new * (n_columns**2 + N_MODELS)
    return fitted.revisit(work, shapes, schedule, per_cell=per_cell, per_design=per_design)


def _new_rows(fits: FittedBatch, columns: Floats, fields: Mapping[int, Cells]) -> Floats:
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


def _out_of_range(design: Design, columns: Floats, fields: Mapping[int, Cells]) -> Booleans:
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
    fitted_leverage = np.square(factor.unpadded_basis).sum(axis=1) / weights
    most_leverage = fitted_leverage.max(axis=1, keepdims=True) * (1 + _ROUNDING)
    has_aliased = ~factor.kept[:, fits.design.n_base :].all(axis=1, keepdims=True)
    return np.asarray((np.vecdot(contrasts, contrasts) > most_leverage) | has_aliased)


def _prediction_stderr(fits: FittedBatch, contrasts: Floats) -> tuple[Floats, Floats]:
    """Call `FittedBatch.prediction_stderr` on as many contrasts at a time as memory allows."""
    n_contrasts = contrasts.shape[1]
    if n_contrasts <= _CONTRASTS_AT_ONCE:
        return fits.prediction_stderr(contrasts)
    stderr = np.empty((*fits.layout, n_contrasts))
    df = np.empty_like(stderr)
    for span in spans(n_contrasts, _CONTRASTS_AT_ONCE):
        stderr[..., span], df[..., span] = fits.prediction_stderr(contrasts[:, span])
    return stderr, df


# Shares of variance.


def importance(
    fitted: Fitted, groups: Sequence[Sequence[int]], method: str, schedule: Scheduler
) -> dict[str, Floats]:
    """Give `standardised` coefficients (term, cell), and each group's `share` (group, cell) of R2.

    The terms are those beyond the base, and each group lists places among them. The method
    "shapley" averages what a group adds over every order of entry. "product" is the sum of its
    standardised coefficients times their correlations with y, and may be negative.
    """
    n_base = fitted.design.n_base

    def work(fits: FittedBatch) -> dict[str, Floats]:
        triangle = fits.triangle
        coef = fits.coef[..., n_base:]
        loadings = coef @ triangle.swapaxes(1, 2)
        total_squares = (fits.rss + np.vecdot(loadings, loadings))[..., None]
        column_lengths = np.linalg.norm(triangle, axis=1)[:, None]
        standardised = coef * column_lengths / np.sqrt(total_squares)
        if method == "product":
            products = coef * (loadings @ triangle)
            explained = np.stack([products[..., group].sum(axis=-1) for group in groups], axis=-1)
        else:
            explained = _shapley(triangle, loadings, groups)
        return {
            "standardised": np.where(fits.factor.kept[:, None, n_base:], standardised, np.nan),
            "share": explained / total_squares,
        }

    shapes = {"standardised": (len(fitted.design.columns) - n_base,), "share": (len(groups),)}
    return fitted.revisit(work, shapes, schedule)


def _shapley(triangle: Floats, loadings: Floats, groups: Sequence[Sequence[int]]) -> Floats:
    """Give the sum of squares that each group adds, averaged over every order of entry.

    `triangle` (design, term, term) is R, and `loadings` (design, cell, term) is U'y. The result is
    (design, cell, group).
    """
    n_groups = len(groups)
    added = np.zeros((*loadings.shape[:2], n_groups))
    for size in range(1, n_groups + 1):
        # What a set of groups explains counts for a member in the orders where that member
        # completes the set, and against an outsider in those where the outsider comes next.
        n_sets = math.comb(n_groups, size)
        member_weight = 1 / (size * n_sets)
        outsider_weight = 0.0
        if size < n_groups:
            outsider_weight = -1 / ((n_groups - size) * n_sets)
        for members in combinations(range(n_groups), size):
            terms = [term for member in members for term in groups[member]]
            basis = np.linalg.qr(triangle[..., terms]).Q
            explained = np.square(loadings @ basis).sum(axis=-1, keepdims=True)
            is_member = np.isin(range(n_groups), members)
            added += explained * np.where(is_member, member_weight, outsider_weight)
    return added
