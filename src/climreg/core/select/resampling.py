"""Repeating a selection on other rows: for its stability, and for honest intervals."""

from dataclasses import replace

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers, Spread
from climreg.core.cells import Cells
from climreg.core.least_squares import Design
from climreg.core.regression import surveyed
from climreg.core.select.selection import select_cells
from climreg.core.select.settings import Progress, Settings
from climreg.core.status import UNFITTED

# The shared columns (column, row), and the fields by position.
Values = tuple[Floats, dict[int, Cells]]


def draw_rows(
    n_rows: int, block: int, year: int, replicates: int, seed: int
) -> tuple[Integers, Integers]:
    """Draw a circular block bootstrap (replicate, row), and the rows of its null.

    The null takes the candidates from a distant time, a whole number of `year` rows away. Blocks
    stay in time order, so that copies of a row tend to fall in one fold.
    """
    rng = np.random.default_rng(seed)
    starts = np.sort(rng.integers(n_rows, size=(replicates, -(-n_rows // block))), axis=1)
    rows = (starts[..., None] + np.arange(block)).reshape(replicates, -1)[:, :n_rows] % n_rows
    year = year if n_rows >= 4 * year else 1
    n_years = n_rows // year
    shifts = year * rng.integers(
        max(1, n_years // 4), n_years - n_years // 4 + 1, size=(replicates, 1)
    )
    return rows, (rows + shifts) % (n_years * year)


def stability_cells(
    y: Cells,
    design: Design,
    settings: Settings,
    draws: tuple[Integers, Integers],
    spread: Spread,
    progress: Progress,
) -> dict[str, AnyArray]:
    """Give the `frequency` of selection, and that by `chance`, as (candidate, cell)."""
    n_fixed = settings.n_fixed
    counts, fitted = np.zeros((2, settings.starts[-1], y.n_cells)), np.zeros((2, 1, y.n_cells))
    for rows, distant in zip(*draws, strict=True):
        sample, other = design.at_rows(rows), design.at_rows(distant)
        fields = {k: (sample if k < n_fixed else other).fields[k] for k in design.fields}
        null = replace(
            sample,
            columns=np.vstack([sample.columns[:n_fixed], other.columns[n_fixed:]]),
            fields=fields,
        )
        for kind, each in enumerate((sample, null)):
            found = select_cells(y.at_rows(rows), each, settings, spread, progress)
            counts[kind] += found["selected"][n_fixed:]
            fitted[kind] += found["status"] & UNFITTED == 0
    frequency, chance = counts / np.where(fitted > 0, fitted, np.nan)
    return {"frequency": frequency, "chance": chance}


def predicted(coef: Floats, columns: Floats, fields: dict[int, Cells]) -> Floats:
    """Give X b as (row, cell). A gap in a predictor matters only where that was chosen."""
    gaps = np.isnan(columns)
    total = np.where(gaps, 0, columns).T @ coef
    total[gaps.T @ (coef != 0)] = np.nan
    for column, field in fields.items():
        total += np.where(coef[column] == 0, 0, coef[column] * field.gather(slice(None)).T)
    return np.asarray(total)


def outside_range(coef: Floats, terms: slice, old: Values, new: Values) -> Booleans:
    """Tell, as (row, cell), where a chosen term lies outside its old values."""
    low, high, chosen = (
        old[0].min(axis=1, keepdims=True),
        old[0].max(axis=1, keepdims=True),
        np.abs(coef) > 0,
    )
    beyond = (new[0] < low) | (new[0] > high)
    outside: Booleans = beyond[terms].T @ chosen[terms]
    for column, field in new[1].items():
        values, (_, low, high) = field.gather(slice(None)).T, old[1][column].scan(slice(None))
        outside |= chosen[column] & ((values < low) | (values > high))
    return outside


def held_out_variance(
    y: Cells, design: Design, settings: Settings, spread: Spread, progress: Progress
) -> dict[str, AnyArray]:
    """Give `variance`: the mean squared error of predicting each fold from the others."""
    coverage, status, n_markers = surveyed(y, design, spread)
    present = np.unpackbits(coverage.bits, axis=0, count=design.n_rows, bitorder="little") == 1
    n_folds = min(settings.folds, design.n_rows)
    # Each cell's own rows are cut into folds, so a short record has as many as a long one.
    folds = (
        (np.cumsum(present, axis=0, dtype=np.int32) - 1)
        * n_folds
        // np.maximum(coverage.count, 1).astype(np.int32)
    )
    total, count, observed = np.zeros(y.n_cells), np.zeros(y.n_cells), y.gather(slice(None)).T
    for fold in range(n_folds):
        held = present & (folds == fold)
        if not held.any():
            continue
        bits = np.packbits(present & ~held, axis=0, bitorder="little")
        others = replace(coverage, present=bits, count=coverage.count - held.sum(axis=0))
        survey = (others, status.copy(), n_markers)
        coef = select_cells(y, design, replace(settings, min_count=None), spread, progress, survey)[
            "coef"
        ]
        errors = observed - predicted(coef, design.columns, dict(design.fields))
        held &= np.isfinite(errors)
        total += np.square(errors * design.root_weights[:, None]).sum(axis=0, where=held)
        count += held.sum(axis=0)
    return {"variance": total / np.where(count > 0, count, np.nan)}
