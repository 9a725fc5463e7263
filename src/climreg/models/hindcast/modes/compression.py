"""Turning the many cells of the pools into few columns that have the same principal components."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from climreg.core.arrays import Booleans, Floats
from climreg.core.hindcast.plan import Plan
from climreg.design.pool import Pool
from climreg.models.selection.candidates import Candidates
from climreg.results.area import cell_weights

_MOST_MISSING = 0.05
# A new field lies further from the mean than those that made it, if only by chance.
_FAR = 1.25


def rotation_of(candidates: Candidates) -> Floats:
    """Give the map (cell, column) from the pools' cells to at most one column for each row.

    It weighs by area and then only rotates, which changes no fold's components.
    """
    root_weights = root_weights_of(candidates.pools, standardised=False)[:, None]
    basis, _ = np.linalg.qr(root_weights * candidates.pool_columns())
    return np.asarray(root_weights * basis)


def compressed(candidates: Candidates, plan: Plan, rotation: Floats) -> tuple[Candidates, Plan]:
    """Replace the pools by one that holds their rotated columns."""
    assert plan.settings is not None
    columns = rotation.T @ candidates.pool_columns()
    precision = max(pool.precision for pool in candidates.pools)
    pool = replace(candidates.pools[0], columns=columns, precision=precision)
    search = replace(plan.settings, starts=tuple(range(len(columns) + 1)))
    return replace(candidates, pools=(pool,)), replace(plan, settings=search)


def root_weights_of(pools: Sequence[Pool], *, standardised: bool) -> Floats:
    """Give the root of each cell's relative area, in all pools.

    Several pools may differ in units and size, so each is brought to the same total variance.
    With `standardised`, every cell is taken to have a variance of one.
    """
    weights = []
    for pool in pools:
        areas = cell_weights(pool.kept).values[pool.kept.to_numpy()]
        total = areas.mean()
        if len(pools) > 1:
            total = areas.sum() if standardised else areas @ pool.columns.var(axis=1)
        weights.append(np.sqrt(areas / (total or 1)))
    return np.concatenate(weights)


def with_small_gaps_filled(candidates: Candidates, new: Floats) -> Floats:
    """Give a few missing cells of new pools (cell, row) their mean, which is no anomaly."""
    gaps = np.isnan(new)
    means = candidates.pool_columns().mean(axis=1, keepdims=True)
    return np.where(gaps & (gaps.mean(axis=0) <= _MOST_MISSING), means, new)


def is_far_out(candidates: Candidates, new: Floats) -> Booleans:
    """Tell at which rows the new pools (cell, row) are much further from their mean than ever."""
    old = candidates.pool_columns()
    means = old.mean(axis=1, keepdims=True)
    weights = root_weights_of(candidates.pools, standardised=False) ** 2
    return np.asarray(weights @ (new - means) ** 2 > _FAR**2 * (weights @ (old - means) ** 2).max())
