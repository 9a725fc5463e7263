"""Joint tests, predictions and shares of variance for fitted cells."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import special

from climreg.core.arrays import AnyArray, Bytes, Floats, Scheduler, spans
from climreg.core.cells import Cells
from climreg.core.linalg import inverse_on, nonzero
from climreg.core.linear.fitted import Fitted, FittedBatch
from climreg.core.serial.noise import N_MODELS

# A direction shorter than this, among constraints of unit length, repeats the others.
_REDUNDANT = 1e-12
_ROUNDING = 1e-9
_CONTRASTS_AT_ONCE = 1024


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
    """Give `fvalue`, `df_num`, `df`, `pvalue` and `sum_sq` as (hypothesis, cell).

    Also gives each cell's `rss` and `free`, its residual degrees of freedom.
    """

    def work(fitted_batch: FittedBatch) -> dict[str, Floats]:
        each = [_test(fitted_batch, hypothesis) for hypothesis in hypotheses]
        stacked = {name: np.stack([test[name] for test in each], axis=-1) for name in each[0]}
        return stacked | {"rss": fitted_batch.rss, "free": fitted_batch.free}

    shapes = dict.fromkeys(("fvalue", "df_num", "df", "sum_sq"), (len(hypotheses),))
    space = _joint_space(fitted, max(len(each.matrix) for each in hypotheses))
    found = fitted.revisit(work, {**shapes, "rss": (), "free": ()}, schedule, per_design=space)
    pvalue = special.fdtrc(found["df_num"], found["df"], found["fvalue"])
    return found | {"pvalue": np.asarray(pvalue, np.float64)}


def covariance_of(fitted: Fitted, matrix: Floats, schedule: Scheduler) -> dict[str, Floats]:
    """Give the `covariance` (constraint, constraint, cell) of L b, and the `df` of its F."""
    size = len(matrix)

    def work(fitted_batch: FittedBatch) -> dict[str, Floats]:
        contrasts = matrix @ fitted_batch.factor.estimator
        rows, _ = _orthonormal(contrasts, np.zeros((*fitted_batch.layout, size)))
        precision, df = fitted_batch.joint(rows, drift=fitted_batch.drifts(matrix))
        back = (contrasts @ rows.swapaxes(1, 2))[:, None]
        covariance = back @ inverse_on(precision, nonzero(rows)[:, None]) @ back.swapaxes(2, 3)
        whole = nonzero(rows).min(axis=-1, keepdims=True)
        return {"covariance": np.where(whole[..., None, None], covariance, np.nan), "df": df}

    shapes = {"covariance": (size, size), "df": ()}
    return fitted.revisit(work, shapes, schedule, per_design=_joint_space(fitted, size))


def variance_interval(fitted: Fitted, level: float, schedule: Scheduler) -> dict[str, Floats]:
    """Give the `interval` (bound, cell) of the error variance, from a chi-square law of RSS."""

    def work(fitted_batch: FittedBatch) -> dict[str, Floats]:
        expected, df = fitted_batch.variance_df()
        return {"estimate": fitted_batch.rss / expected, "df": df}

    found = fitted.revisit(work, {"estimate": (), "df": ()}, schedule)
    distinct, places = np.unique(found["df"], return_inverse=True)
    quantiles = special.chdtri(distinct, np.array([[1 - level], [1 + level]]) / 2)[:, places]
    with np.errstate(divide="ignore", over="ignore"):  # next to no df leave no upper bound
        return {"interval": found["estimate"] * found["df"] / quantiles}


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
    design = fitted.design
    shared = [k for k in range(design.n_base, n_columns) if k not in fields]
    low, high = (
        extreme(design.columns[shared], axis=1, keepdims=True) for extreme in (np.min, np.max)
    )
    slack = _ROUNDING * (high - low)
    outside = ((columns[shared] < low - slack) | (columns[shared] > high + slack)).any(axis=0)

    def work(fitted_batch: FittedBatch) -> dict[str, AnyArray]:
        factor, new = (
            fitted_batch.factor,
            np.repeat(columns.T[None], fitted_batch.layout[0], axis=0),
        )
        for column, field in fields.items():
            new[..., column] = field.gather(fitted_batch.batch.cells)
        # A month that a cell never had has no level to predict from.
        unseen = (new != 0) & ~factor.kept[:, None] & design.indicators
        new[unseen[..., : design.n_cycle].any(axis=-1)] = np.nan
        contrasts = new @ factor.estimator
        stderr, df = _in_runs(fitted_batch, contrasts)
        weights = factor.root_weights[:, : factor.counts[0]] ** 2
        seen = (np.square(factor.unpadded_basis).sum(axis=1) / weights).max(axis=1, keepdims=True)
        remote = np.vecdot(contrasts, contrasts) > seen * (1 + _ROUNDING)
        remote |= ~factor.kept[:, design.n_base :].all(axis=1, keepdims=True)
        mean = fitted_batch.coef @ new.swapaxes(1, 2)
        flagged = (remote | outside)[:, None] & ~np.isnan(mean)
        noise, noise_df = fitted_batch.noise(seasons)
        return {
            "mean": mean,
            "stderr": stderr,
            "df": df,
            "extrapolated": flagged,
            "noise": noise,
            "noise_df": noise_df,
        }

    shapes = dict.fromkeys(("mean", "stderr", "df", "extrapolated", "noise", "noise_df"), (n_new,))
    per_design = n_new * (n_columns**2 + N_MODELS) if fitted.errors == "serial" else 0
    per_cell = n_new * (n_columns + 6)
    return fitted.revisit(work, shapes, schedule, per_cell=per_cell, per_design=per_design)


def _in_runs(fitted_batch: FittedBatch, contrasts: Floats) -> tuple[Floats, Floats]:
    """Do as `visit.single` for a run of contrasts at a time: each takes room for every model."""
    if contrasts.shape[1] <= _CONTRASTS_AT_ONCE:
        return fitted_batch.single(contrasts)
    stderr, df = np.empty((2, *fitted_batch.layout, contrasts.shape[1]))
    for run in spans(contrasts.shape[1], _CONTRASTS_AT_ONCE):
        stderr[..., run], df[..., run] = fitted_batch.single(contrasts[:, run])
    return stderr, df


def importance(
    fitted: Fitted, groups: Sequence[Sequence[int]], method: str, schedule: Scheduler
) -> dict[str, Floats]:
    """Give `standardised` coefficients (term beyond the base, cell) and each group's `share` of R2.

    "shapley" averages what a group adds over every order of entry. "product" is the sum of its
    standardised coefficients times their correlations with y, and may be negative.
    """
    n_base = fitted.design.n_base

    def work(fitted_batch: FittedBatch) -> dict[str, Floats]:
        triangle, coef = fitted_batch.triangle, fitted_batch.coef[..., n_base:]
        explained = coef @ triangle.swapaxes(1, 2)
        total = (fitted_batch.rss + np.vecdot(explained, explained))[..., None]
        scaled = coef * np.linalg.norm(triangle, axis=1)[:, None] / np.sqrt(total)
        if method == "product":
            products = coef * (explained @ triangle)
            shares = np.stack([products[..., group].sum(axis=-1) for group in groups], axis=-1)
        else:
            shares = _shapley(triangle, explained, groups)
        kept = fitted_batch.factor.kept[:, None, n_base:]
        return {"standardised": np.where(kept, scaled, np.nan), "share": shares / total}

    shapes = {"standardised": (len(fitted.design.columns) - n_base,), "share": (len(groups),)}
    return fitted.revisit(work, shapes, schedule)


def _shapley(triangle: Floats, explained: Floats, groups: Sequence[Sequence[int]]) -> Floats:
    count = len(groups)
    shares = np.zeros((*explained.shape[:2], count))
    for size in range(1, count + 1):
        # The share of the orders in which a set is the first to enter, ending on one given member
        # or followed by one given outsider.
        joins = 1 / (size * math.comb(count, size))
        follows = 1 / ((count - size) * math.comb(count, size)) if size < count else 0
        for members in combinations(range(count), size):
            span = np.linalg.qr(triangle[..., [k for member in members for k in groups[member]]]).Q
            weights = np.where(np.isin(range(count), members), joins, -follows)
            shares += np.square(explained @ span).sum(axis=-1, keepdims=True) * weights
    return shares


def _joint_space(fitted: Fitted, size: int) -> int:
    return 3 * N_MODELS * size**2 if fitted.errors == "serial" else 0


def _test(fitted_batch: FittedBatch, hypothesis: Hypothesis) -> dict[str, Floats]:
    estimator, matrix = fitted_batch.factor.estimator, hypothesis.matrix
    contrasts, excess = matrix @ estimator, fitted_batch.coef @ matrix.T - hypothesis.values
    lengths = np.linalg.norm(contrasts, axis=-1)
    if hypothesis.given is not None:
        given, met = _orthonormal(
            hypothesis.given @ estimator, fitted_batch.coef @ hypothesis.given.T
        )
        overlap = contrasts @ given.swapaxes(1, 2)
        contrasts, excess = contrasts - overlap @ given, excess - met @ overlap.swapaxes(1, 2)
    rows, excess = _orthonormal(contrasts, excess, lengths)
    precision, df = fitted_batch.joint(rows, drift=fitted_batch.drifts(matrix))
    n_constraints = nonzero(rows).sum(axis=-1, keepdims=True).astype(np.float64)
    if not hypothesis.of_terms:
        aliased = ~estimator.any(axis=-1) & matrix.any(axis=0)
        n_constraints[aliased.any(axis=-1)] = np.nan
    return {
        "fvalue": np.vecdot(excess, (precision @ excess[..., None])[..., 0]) / n_constraints,
        "df_num": np.broadcast_to(n_constraints, df.shape),
        "df": df,
        "sum_sq": np.vecdot(excess, excess) + 0 * n_constraints,
    }


def _orthonormal(
    contrasts: Floats, excess: Floats, lengths: Floats | None = None
) -> tuple[Floats, Floats]:
    """Restate constraints (design, constraint, column) and their excess (design, cell, constraint).

    The new ones are orthonormal, or zero where the old ones were redundant.
    """
    lengths = np.linalg.norm(contrasts, axis=-1) if lengths is None else lengths
    lengths = np.where(lengths > 0, lengths, 1)
    left, sizes, rows = np.linalg.svd(contrasts / lengths[..., None], full_matrices=False)
    real = sizes > _REDUNDANT
    excess = (excess / lengths[:, None]) @ left / np.where(real, sizes, np.inf)[:, None]
    return rows * real[..., None], excess
