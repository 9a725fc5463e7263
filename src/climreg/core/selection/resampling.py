"""Repeating a selection on other rows: for its stability, and for honest intervals."""

import math
from dataclasses import replace

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers, Scheduler, in_turn
from climreg.core.cells import Cells
from climreg.core.design import Design
from climreg.core.flags import survey_cells
from climreg.core.progress import Progress
from climreg.core.refit import Block, Fitter, blocks, held_out
from climreg.core.selection.options import SelectionOptions
from climreg.core.selection.run import Survey, select_cells
from climreg.core.status import UNFITTED

# A record of fewer years has too few whole years to be shifted by.
_LEAST_YEARS = 4


def draw_rows(
    n_rows: int, block: int, year: int, replicates: int, seed: int
) -> tuple[Integers, Integers]:
    """Draw a circular block bootstrap, and the rows of its null, each as (replicate, row).

    `block` and `year` are lengths in rows. The null takes the candidates from a whole number of
    years away, between a quarter and three quarters of the record. Blocks stay in time order, so
    that copies of a row tend to fall in one fold. See "Selection" in docs/methods.md.
    """
    rng = np.random.default_rng(seed)
    n_blocks = math.ceil(n_rows / block)
    starts = np.sort(rng.integers(n_rows, size=(replicates, n_blocks)), axis=1)
    rows = (starts[..., None] + np.arange(block)).reshape(replicates, -1)[:, :n_rows] % n_rows
    period = year if n_rows >= _LEAST_YEARS * year else 1
    n_periods = n_rows // period
    quarter = n_periods // 4
    shifts = period * rng.integers(max(1, quarter), n_periods - quarter + 1, size=(replicates, 1))
    return rows, (rows + shifts) % (n_periods * period)


def stability_cells(
    y: Cells,
    design: Design,
    settings: SelectionOptions,
    draws: tuple[Integers, Integers],
    schedule: Scheduler,
    progress: Progress,
) -> dict[str, AnyArray]:
    """Give the `frequency` of selection, and that by `chance`, as (candidate, cell).

    The `draws` are those of `draw_rows`.
    """
    frequency = _Tally(settings, y.n_cells)
    chance = _Tally(settings, y.n_cells)
    for rows, distant_rows in zip(*draws, strict=True):
        resampled_y = y.at_rows(rows)
        resampled = design.at_rows(rows)
        unrelated = _with_candidates_of(design.at_rows(distant_rows), resampled, settings.n_fixed)
        frequency.add(select_cells(resampled_y, resampled, settings, schedule, progress))
        chance.add(select_cells(resampled_y, unrelated, settings, schedule, progress))
    return {"frequency": frequency.shares(), "chance": chance.shares()}


def selector(settings: SelectionOptions, progress: Progress) -> Fitter:
    """Give a function that selects in a block, on some of its rows."""
    settings = replace(settings, min_count=None)

    def learn(block: Block, trains: Booleans) -> dict[str, AnyArray]:
        survey = Survey(
            coverage=block.coverage(trains),
            status=np.zeros(block.n_cells, np.int16),
            n_markers=np.zeros(block.n_cells, np.int64),
        )
        return select_cells(block.cells, block.design, settings, in_turn, progress, survey)

    return learn


def held_out_variance(
    y: Cells, design: Design, settings: SelectionOptions, schedule: Scheduler, progress: Progress
) -> dict[str, AnyArray]:
    """Give `variance` (cell,): the mean squared error of predicting each fold from the others.

    The selection is repeated in each fold, so the errors include those of choosing.
    """
    coverage, status, _ = survey_cells(y, design, schedule)
    variance = np.full(y.n_cells, np.nan)
    learn = selector(settings, progress)
    n_folds = min(settings.folds, design.n_rows)

    def validate(task: tuple[Integers, Block]) -> None:
        cells, block = task
        predicted = held_out(block, learn, block.present, n_folds)
        squares = np.square((block.values - predicted) * design.root_weights[:, None])
        count = np.isfinite(squares).sum(axis=0)
        variance[cells] = np.nansum(squares, axis=0) / np.where(count > 0, count, np.nan)

    schedule(validate, blocks(y, design, coverage, np.flatnonzero(status == 0)))
    return {"variance": variance}


class _Tally:
    """How often each candidate was selected, among the replicates that could be fitted."""

    def __init__(self, settings: SelectionOptions, n_cells: int) -> None:
        self.n_fixed = settings.n_fixed
        self.n_selected = np.zeros((settings.n_candidates, n_cells))
        self.n_fitted = np.zeros(n_cells)

    def add(self, selection: dict[str, AnyArray]) -> None:
        self.n_selected += selection["selected"][self.n_fixed :]
        self.n_fitted += (selection["status"] & UNFITTED) == 0

    def shares(self) -> Floats:
        return self.n_selected / np.where(self.n_fitted > 0, self.n_fitted, np.nan)


def _with_candidates_of(donor: Design, design: Design, n_fixed: int) -> Design:
    """Keep the first `n_fixed` columns of `design`, and take the others from `donor`."""
    fields = dict(design.fields)
    for column, field in donor.fields.items():
        if column >= n_fixed:
            fields[column] = field
    columns = np.vstack([design.columns[:n_fixed], donor.columns[n_fixed:]])
    return replace(design, columns=columns, fields=fields)
