"""Joint tests, and the interval of the error variance, for fitted cells.

A row of L in L b weighs the coefficients. Times the estimator R^-1 it becomes a *contrast*,
which weighs U'y. Under serial errors, the formulas are those of "The serial test" in
docs/methods.md.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from climreg.core.arrays import Floats, Scheduler
from climreg.core.linalg import inverse_on, nonzero, quadratic_form
from climreg.core.linear.fitted import Fitted, FittedBatch
from climreg.core.serial.noise import N_MODELS

# A direction shorter than this, among constraints of unit length, repeats the others.
_REDUNDANT = 1e-12

_TEST_STATISTICS = ("fvalue", "df_num", "df", "sum_sq")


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
        return stacked | {"rss": fits.rss, "residual_df": fits.residual_df}

    shapes = {**dict.fromkeys(_TEST_STATISTICS, (len(hypotheses),)), "rss": (), "residual_df": ()}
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
