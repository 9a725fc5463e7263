"""Standardised coefficients, and shares of R2, for fitted cells."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from climreg.core.arrays import Floats, Scheduler
from climreg.core.linear.fitted import Fitted, FittedBatch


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


def predictor_deviations(fitted: Fitted, schedule: Scheduler) -> Floats:
    """Give the standard deviation (term, cell) of each term beyond the base, about that base.

    It is taken on each cell's own rows, with their weights.
    """
    n_base = fitted.design.n_base

    def work(fits: FittedBatch) -> dict[str, Floats]:
        factor = fits.factor
        mean_weight = np.square(factor.root_weights).sum(axis=1) / fits.n_rows
        df = fits.n_rows - factor.kept[:, :n_base].sum(axis=1)
        lengths = np.linalg.norm(fits.triangle, axis=1)
        return {"deviation": (lengths / np.sqrt(df * mean_weight)[:, None])[:, None]}

    shapes = {"deviation": (len(fitted.design.columns) - n_base,)}
    return fitted.revisit(work, shapes, schedule)["deviation"]
