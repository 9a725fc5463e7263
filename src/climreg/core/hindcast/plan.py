"""How a hindcast learns a model from some rows."""

from dataclasses import dataclass, replace

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers, in_turn
from climreg.core.cells import Cells
from climreg.core.coverage import Batch
from climreg.core.design import Design
from climreg.core.hindcast.folds import Fold
from climreg.core.least_squares import Factor
from climreg.core.progress import Progress
from climreg.core.refit import Block, Learner, least_squares
from climreg.core.selection.options import SelectionOptions
from climreg.core.selection.reduced import Reduced, leading
from climreg.core.selection.resampling import selector
from climreg.core.sweep import Workspace, sweep


@dataclass(frozen=True)
class Plan:
    """All that a hindcast needs besides y and the design.

    Attributes
    ----------
    settings
        Of the selection, or None for least squares.
    n_fixed
        The leading columns, which are in every model.
    shortlist
        How many candidates, those best correlated with y, go on to the method; or 0 for all.
    seasons : (row,)
        Rows of one season share their terciles and their spread.
    transform
        "auto", "none", "sqrt" or "log".
    inner_folds
        Of the validation that gives the spread; or 0 for point predictions alone.
    """

    folds: list[Fold]
    settings: SelectionOptions | None
    n_fixed: int
    shortlist: int
    seasons: Integers
    transform: str
    inner_folds: int
    level: float
    serial: bool
    trend_column: int | None
    min_count: int | None
    replicates: int
    seed: int

    @property
    def has_trend(self) -> bool:
        """Whether a trend is among the fixed columns."""
        return self.trend_column is not None

    def learner(self, progress: Progress) -> Learner:
        """Give the function that fits a block. It reports to `progress`, and can be stopped."""

        def plain(block: Block, trains: Booleans) -> dict[str, AnyArray]:
            progress.checkpoint()
            progress.cells_done += block.n_cells
            return least_squares(block, trains)

        learn: Learner = plain if self.settings is None else selector(self.settings, progress)
        if not self.shortlist:
            return learn

        def shortlisted(block: Block, trains: Booleans) -> dict[str, AnyArray]:
            places = _best_correlated(block, trains, self.n_fixed, self.shortlist)
            found = dict(learn(block.against(_own_columns(block.design, places)), trains))
            coef = np.zeros((len(block.design.columns), block.n_cells))
            np.put_along_axis(coef, places, found["coef"], axis=0)
            return found | {"coef": coef}

        return shortlisted


def climatology(design: Design) -> Design:
    """Give the design of the mean, or of the mean cycle."""
    return leading(design, design.n_base)


def with_trend(design: Design) -> Design:
    """Give the design of the climatology and a straight line."""
    return climatology(design).with_line()


def _best_correlated(block: Block, trains: Booleans, n_fixed: int, count: int) -> Integers:
    """Give the columns (column, cell) to go on: the fixed ones, then the best partial r."""
    design, coverage = block.design, block.coverage(trains)
    places = np.repeat(np.arange(n_fixed + count)[:, None], block.n_cells, axis=1)

    def rank(batch: Batch, factor: Factor, reduced: Reduced) -> None:
        series = (batch.take(block.cells) * factor.root_weights)[:, : reduced.n_rows]
        grouped = series.reshape(len(reduced.unit), -1, reduced.n_rows)
        strength = np.abs(grouped @ reduced.unit.swapaxes(1, 2)).reshape(len(series), -1)
        best = np.sort(np.argpartition(-strength, count - 1, axis=1)[:, :count], axis=1)
        places[n_fixed:, batch.cells] = n_fixed + best.T

    sweep(
        leading(design, n_fixed),
        coverage,
        np.flatnonzero(coverage.count),
        lambda factor: Reduced.of(design, factor),
        rank,
        workspace=Workspace(True, 2 * len(design.columns), 2 * design.columns.size),
        schedule=in_turn,
    )
    return places


def _own_columns(design: Design, places: Integers) -> Design:
    """Give each cell the shared columns that it picked, as fields that copy nothing."""
    flat: Floats = np.ascontiguousarray(design.columns).reshape(-1).view()
    flat.flags.writeable = False
    rows = np.arange(design.n_rows)
    own = np.flatnonzero(np.ptp(places, axis=1))
    precision = design.precision[places].max(axis=1)
    return replace(
        design,
        columns=design.columns[places[:, 0]],
        precision=precision,
        fields={int(k): Cells(flat, rows, places[k] * design.n_rows) for k in own},
    )
