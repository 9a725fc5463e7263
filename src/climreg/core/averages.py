"""Weighted means over cells, which skip gaps."""

from typing import NamedTuple

import numpy as np

from climreg.core.arrays import AnyArray, Bytes, Floats, Integers, Scheduler, spans
from climreg.core.cells import Cells
from climreg.core.compile import kernel
from climreg.errors import ClimregError

_LEAST_LINKED = 0.9

_SPAN_CELLS = 4096
_BATCH_VALUES = 400_000
# Coverage is allowed for where it moves the mean by this share of the mean's own variation.
_NOTABLE = 0.1


def blank_extremes(n_cells: int, dtype: np.typing.DTypeLike) -> AnyArray:
    """Give, for no values yet, each cell's low, high, and the next distinct value inside each."""
    return np.full((4, n_cells), [[np.inf], [-np.inf]] * 2, np.result_type(dtype, np.float32))


def weighted_means(
    values: AnyArray, weights: Floats, extremes: AnyArray, schedule: Scheduler
) -> tuple[Floats, Integers]:
    """Give the mean and the count of each row of (row, cell), and update the cells' `extremes`."""
    values = np.require(values, extremes.dtype, "C").view()
    values.flags.writeable = False
    parts = spans(values.shape[1], _SPAN_CELLS)
    sums = np.empty((len(parts), len(values), 3))

    def add(part: int) -> None:
        span = parts[part]
        _sums(values, span.start, weights[span], sums[part], *extremes[:, span])

    schedule(add, range(len(parts)))
    total, weight, count = sums.sum(axis=0).T
    return total / np.where(weight > 0, weight, np.nan), count.astype(np.int64)


def cell_summaries(cells: Cells, seasons: Integers, schedule: Scheduler) -> dict[str, AnyArray]:
    """Sum up each cell, for `without_coverage_effect`. `seasons` numbers the rows' from 0.

    Returns
    -------
    present : (byte, cell)
        A bit for each row that has a value.
    means : (season, cell)
    variance : (cell,)
        About those means.
    """
    members = (seasons == np.arange(seasons.max() + 1)[:, None]).astype(np.float64)
    found: dict[str, AnyArray] = {
        "present": np.empty((-(-cells.n_rows // 8), cells.n_cells), np.uint8),
        "means": np.empty((len(members), cells.n_cells)),
        "variance": np.empty(cells.n_cells),
    }

    def work(span: slice) -> None:
        series = cells.gather(span)
        known = np.isfinite(series)
        with np.errstate(invalid="ignore"):
            means = (np.where(known, series, 0) @ members.T) / (known @ members.T)
            squares = np.square(series - means[:, seasons]).sum(axis=1, where=known)
            found["variance"][span] = squares / known.sum(axis=1)
        found["present"][:, span] = np.packbits(known, axis=1, bitorder="little").T
        found["means"][:, span] = means.T

    schedule(work, spans(cells.n_cells, max(16, _BATCH_VALUES // cells.n_rows)))
    return found


class Summaries(NamedTuple):
    """What `cell_summaries` gives."""

    present: Bytes
    means: Floats
    variance: Floats


def without_coverage_effect(
    means: Floats, cells: Summaries, weights: Floats, seasons: Integers
) -> Floats | None:
    """Give the area means (row,) that would be had if no cell came or went.

    Each value is taken as its row's mean plus its cell's offset in that season, and both are
    fitted by least squares. Gives None where the plain `means` need no mending: where the values
    are anomalies, or the cells that come and go are much like the others.
    """
    used = (weights > 0) & ~np.isnan(cells.variance)
    if not used.any() or np.isinf(means).any():
        return None
    weights = weights[used]
    size = np.nanmean(np.square(cells.means[:, used]), axis=0) @ weights
    if size <= cells.variance[used] @ weights:
        return None
    mended = means.copy()
    departures = means.copy()
    for season, own_means in enumerate(cells.means[:, used]):
        rows = np.flatnonzero((seasons == season) & ~np.isnan(means))
        if len(rows):
            seen = ~np.isnan(own_means)
            overlap = _Overlap(cells.present[:, np.flatnonzero(used)[seen]], rows)
            _refuse_unlinked(overlap, len(rows))
            mended[rows] = _row_effects(means[rows], own_means[seen], weights[seen], overlap)
            departures[rows] = mended[rows] - mended[rows].mean()
    effect = np.nanmean(np.square(mended - means))
    rounding = 1e-20 * size / weights.sum()
    return mended if effect > _NOTABLE**2 * np.nanmean(np.square(departures)) + rounding else None


class _Overlap:
    """The 0/1 matrix (row, cell) of which cells have which rows, held as bits."""

    def __init__(self, present: Bytes, rows: Integers) -> None:
        self._bytes, self._bits = np.divmod(rows, 8)
        self._present = present
        self._spans = spans(present.shape[1], max(1, _BATCH_VALUES // len(rows)))

    def _part(self, span: slice) -> Floats:
        shifts = self._bits[:, None].astype(np.uint8)
        return np.asarray((self._present[self._bytes, span] >> shifts) & 1, np.float64)

    def over_cells(self, by_cell: Floats) -> Floats:
        """Add up, for each row, the cells that have it."""
        return np.asarray(sum(self._part(span) @ by_cell[span] for span in self._spans))

    def over_rows(self, by_row: Floats) -> Floats:
        """Add up, for each cell, the rows that it has."""
        return np.concatenate([by_row @ self._part(span) for span in self._spans])


def _refuse_unlinked(overlap: _Overlap, n_rows: int) -> None:
    """Offsets are known only between cells that share rows, or that other cells link."""
    reached = np.arange(n_rows) == n_rows // 2
    while not reached.all():
        further = overlap.over_cells(np.sign(overlap.over_rows(1.0 * reached))) > 0
        if (further == reached).all():
            break
        reached = further
    if reached.mean() < _LEAST_LINKED:
        raise ClimregError(
            "Some cells replace others with no time in common, so a change in their mean cannot "
            "be told from their offsets. Average each period alone, or pass anomalies."
        )


def _row_effects(means: Floats, cell_means: Floats, weights: Floats, overlap: _Overlap) -> Floats:
    """Solve for m in value = m[row] + offset[cell], where the offsets average zero."""
    from scipy.sparse import linalg

    n_rows = overlap.over_rows(np.ones(len(means)))
    row_weight = overlap.over_cells(weights)

    def normal_equations(effects: Floats) -> Floats:
        return row_weight * effects - overlap.over_cells(
            weights * overlap.over_rows(effects) / n_rows
        )

    # The mean of the cells' anomalies, which understates a trend where cells have other periods.
    start = means - overlap.over_cells(weights * cell_means) / row_weight
    system = linalg.LinearOperator((len(means),) * 2, normal_equations, dtype=np.float64)
    # What rounding leaves of a common level has no solution, and must not be chased.
    rounding = 1e-11 * np.linalg.norm(row_weight * means)
    effects, _ = linalg.cg(
        system, row_weight * start, start, rtol=1e-10, atol=rounding, maxiter=200
    )
    offsets = cell_means - overlap.over_rows(effects) / n_rows
    return np.asarray(effects + offsets @ weights / weights.sum())


@kernel(
    *(
        f"(Array({t}, 2, 'C', readonly=True), i8, f8[::1], f8[:, ::1]{f', {t}[::1]' * 4})"
        for t in ("float32", "float64")
    )
)
def _sums(
    values: AnyArray,
    first: int,
    weights: Floats,
    sums: Floats,
    low: AnyArray,
    high: AnyArray,
    next_low: AnyArray,
    next_high: AnyArray,
) -> None:
    for row in range(len(values)):
        total = weight = count = 0.0
        for cell in range(len(weights)):
            value = values[row, np.uint64(first + cell)]
            known = value == value
            total += weights[cell] * value if known else 0.0
            weight += weights[cell] if known else 0.0
            count += 1.0 if known else 0.0
        sums[row, 0], sums[row, 1], sums[row, 2] = total, weight, count
        # Loops of their own, which the compiler can vectorise.
        for cell in range(len(weights)):
            value, least, second = values[row, np.uint64(first + cell)], low[cell], next_low[cell]
            above = value if (value > least) & (value < second) else second
            next_low[cell] = least if value < least else above
            low[cell] = value if value < least else least
        for cell in range(len(weights)):
            value, most, second = values[row, np.uint64(first + cell)], high[cell], next_high[cell]
            below = value if (value < most) & (value > second) else second
            next_high[cell] = most if value > most else below
            high[cell] = value if value > most else most
