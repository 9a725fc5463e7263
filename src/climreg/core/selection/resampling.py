"""Repeating a selection on other rows: for its stability, and for honest intervals."""

from dataclasses import replace

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers, Scheduler, in_turn
from climreg.core.cells import Cells
from climreg.core.design import Design
from climreg.core.linear.regression import surveyed
from climreg.core.progress import Progress
from climreg.core.refit import Block, Learner, blocks, held_out
from climreg.core.selection.options import SelectionOptions
from climreg.core.selection.run import select_cells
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
    settings: SelectionOptions,
    draws: tuple[Integers, Integers],
    schedule: Scheduler,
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
            found = select_cells(y.at_rows(rows), each, settings, schedule, progress)
            counts[kind] += found["selected"][n_fixed:]
            fitted[kind] += found["status"] & UNFITTED == 0
    frequency, chance = counts / np.where(fitted > 0, fitted, np.nan)
    return {"frequency": frequency, "chance": chance}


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


def selector(settings: SelectionOptions, progress: Progress) -> Learner:
    """Give a function that selects in a block, on some of its rows."""
    settings = replace(settings, min_count=None)

    def learn(block: Block, trains: Booleans) -> dict[str, AnyArray]:
        status, n_markers = np.zeros(block.n_cells, np.int16), np.zeros(block.n_cells, np.int64)
        survey = (block.coverage(trains), status, n_markers)
        return select_cells(block.cells, block.design, settings, in_turn, progress, survey)

    return learn


def held_out_variance(
    y: Cells, design: Design, settings: SelectionOptions, schedule: Scheduler, progress: Progress
) -> dict[str, AnyArray]:
    """Give `variance`: the mean squared error of predicting each fold from the others."""
    coverage, status, _ = surveyed(y, design, schedule)
    variance, learn = np.full(y.n_cells, np.nan), selector(settings, progress)

    def validate(task: tuple[Integers, Block]) -> None:
        cells, block = task
        found = held_out(block, learn, block.present, min(settings.folds, design.n_rows))
        squares = np.square((block.values - found) * design.root_weights[:, None])
        count = np.isfinite(squares).sum(axis=0)
        variance[cells] = np.nansum(squares, axis=0) / np.where(count > 0, count, np.nan)

    schedule(validate, blocks(y, design, coverage, np.flatnonzero(status == 0)))
    return {"variance": variance}
