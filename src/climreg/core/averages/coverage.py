"""Mending a mean over cells that come and go.

If cold cells join a network, its plain mean falls although no cell has cooled. So each value is
taken as its row's mean plus its cell's offset in that season, and both are fitted by least squares.
"""

from typing import NamedTuple

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Bytes, Floats, Integers, Scheduler, spans
from climreg.core.cells import Cells
from climreg.errors import ClimregError

# Cells are taken in batches of about so many values, which keeps the temporaries small.
_BATCH_VALUES = 400_000
_LEAST_BATCH_CELLS = 16
# Coverage is allowed for where it moves the mean by this share of the mean's own variation.
_NOTABLE_EFFECT = 0.1
# A change in the means is only rounding below this share of the values' size.
_ROUNDING_EFFECT = 1e-10
# The cells must link this share of a season's rows to one another.
_LEAST_LINKED = 0.9

# The conjugate gradients stop at this relative error, or after so many steps.
_TOLERANCE = 1e-10
_MOST_STEPS = 200
# What rounding leaves of a level that all cells share has no solution, and must not be chased.
_ROUNDING_LEVEL = 1e-11


class Summaries(NamedTuple):
    """What `without_coverage_effect` needs of each cell.

    Attributes
    ----------
    present : (byte, cell)
        A bit for each row that has a value.
    means : (season, cell)
    variance : (cell,)
        About those means.
    """

    present: Bytes
    means: Floats
    variance: Floats


def cell_summaries(cells: Cells, seasons: Integers, schedule: Scheduler) -> dict[str, AnyArray]:
    """Give the fields of `Summaries`, by name. `seasons` (row,) numbers the seasons from 0."""
    n_seasons = seasons.max() + 1
    in_season = (seasons[:, None] == np.arange(n_seasons)).astype(np.float64)
    summaries = Summaries(
        present=np.empty((-(-cells.n_rows // 8), cells.n_cells), np.uint8),
        means=np.empty((n_seasons, cells.n_cells)),
        variance=np.empty(cells.n_cells),
    )

    def summarise(span: slice) -> None:
        series = cells.gather(span)
        present = np.isfinite(series)
        with np.errstate(invalid="ignore"):
            means = (np.where(present, series, 0) @ in_season) / (present @ in_season)
            squares = np.square(series - means[:, seasons]).sum(axis=1, where=present)
            summaries.variance[span] = squares / present.sum(axis=1)
        summaries.present[:, span] = np.packbits(present, axis=1, bitorder="little").T
        summaries.means[:, span] = means.T

    batch_cells = max(_LEAST_BATCH_CELLS, _BATCH_VALUES // cells.n_rows)
    schedule(summarise, spans(cells.n_cells, batch_cells))
    return summaries._asdict()


def without_coverage_effect(
    means: Floats, cells: Summaries, weights: Floats, seasons: Integers
) -> Floats | None:
    """Give the area means that would be had if no cell came or went.

    Parameters
    ----------
    means : (row,)
        The plain means, over the cells that have a value.
    cells
        What `cell_summaries` found.
    weights : (cell,)
    seasons : (row,)
        Each row's season, numbered from 0.

    Returns
    -------
    (row,) or None
        None where the plain means need no mending: where the values are anomalies, or the cells
        that come and go are much like the others.
    """
    used = np.flatnonzero((weights > 0) & ~np.isnan(cells.variance))
    if not len(used) or np.isinf(means).any():
        return None
    used_weights = weights[used]
    # Anomalies have means that are small beside their variation.
    squared_means = np.nanmean(np.square(cells.means[:, used]), axis=0) @ used_weights
    if squared_means <= cells.variance[used] @ used_weights:
        return None

    mended = means.copy()
    anomalies = means.copy()
    for season, cell_means in enumerate(cells.means):
        rows = np.flatnonzero((seasons == season) & ~np.isnan(means))
        if not len(rows):
            continue
        seen = used[~np.isnan(cell_means[used])]
        presence = _Presence(cells.present[:, seen], rows)
        _refuse_unlinked(presence)
        mended[rows] = _row_effects(means[rows], cell_means[seen], weights[seen], presence)
        anomalies[rows] = mended[rows] - mended[rows].mean()

    squared_effect = np.nanmean(np.square(mended - means))
    notable = _NOTABLE_EFFECT**2 * np.nanmean(np.square(anomalies))
    rounding = _ROUNDING_EFFECT**2 * squared_means / used_weights.sum()
    return mended if squared_effect > notable + rounding else None


class _Presence:
    """The 0/1 matrix (row, cell) of which cells have which of some `rows`, held as bits."""

    def __init__(self, present: Bytes, rows: Integers) -> None:
        self.n_rows = len(rows)
        self._present = present
        self._bytes, self._bits = np.divmod(rows, 8)
        self._spans = spans(present.shape[1], max(1, _BATCH_VALUES // len(rows)))

    def sum_by_row(self, by_cell: Floats) -> Floats:
        """Add up, for each row, the values (cell,) of the cells that have it."""
        return np.asarray(sum(self._unpacked(span) @ by_cell[span] for span in self._spans))

    def sum_by_cell(self, by_row: Floats) -> Floats:
        """Add up, for each cell, the values (row,) of the rows that it has."""
        return np.concatenate([by_row @ self._unpacked(span) for span in self._spans])

    def linked_rows(self, rows: Booleans) -> Booleans:
        """Tell which rows have a cell in common with any of these."""
        cells = np.sign(self.sum_by_cell(rows.astype(np.float64)))
        return self.sum_by_row(cells) > 0

    def _unpacked(self, cells: slice) -> Floats:
        shifts = self._bits[:, None].astype(np.uint8)
        return np.asarray((self._present[self._bytes, cells] >> shifts) & 1, np.float64)


def _refuse_unlinked(presence: _Presence) -> None:
    """Raise unless the cells link most rows to the middle one.

    Offsets are known only between cells that share rows, or that other cells link.
    """
    reached = np.arange(presence.n_rows) == presence.n_rows // 2
    while not reached.all():
        further = presence.linked_rows(reached)
        if (further == reached).all():
            break
        reached = further
    if reached.mean() < _LEAST_LINKED:
        raise ClimregError(
            "Some cells replace others with no time in common, so a change in their mean cannot "
            "be told from their offsets. Average each period alone, or pass anomalies."
        )


def _row_effects(
    row_means: Floats, cell_means: Floats, weights: Floats, presence: _Presence
) -> Floats:
    """Solve for m (row,) in value = m[row] + offset[cell], where the offsets average zero.

    An offset is its cell's mean less the mean of m over that cell's rows. Putting this in leaves
    normal equations in m alone, which conjugate gradients solve without forming their matrix.
    """
    from scipy.sparse import linalg

    n_rows = presence.n_rows
    cell_counts = presence.sum_by_cell(np.ones(n_rows))
    row_weights = presence.sum_by_row(weights)

    def normal_matrix_times(effects: Floats) -> Floats:
        taken_by_offsets = weights * presence.sum_by_cell(effects) / cell_counts
        return row_weights * effects - presence.sum_by_row(taken_by_offsets)

    # The mean of the cells' anomalies is close, but understates a trend where the cells have
    # different periods.
    mean_anomalies = row_means - presence.sum_by_row(weights * cell_means) / row_weights
    effects, _ = linalg.cg(
        linalg.LinearOperator((n_rows, n_rows), normal_matrix_times, dtype=np.float64),
        row_weights * mean_anomalies,
        x0=mean_anomalies,
        rtol=_TOLERANCE,
        atol=_ROUNDING_LEVEL * np.linalg.norm(row_weights * row_means),
        maxiter=_MOST_STEPS,
    )
    offsets = cell_means - presence.sum_by_cell(effects) / cell_counts
    return np.asarray(effects + offsets @ weights / weights.sum())
