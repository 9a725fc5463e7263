"""Weighted sums over cells, which skip gaps, and each cell's extremes from the same pass."""

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Scheduler, spans
from climreg.core.compile import kernel

# Each row has three sums over the cells that have a value there: of the weighted values, of the
# weights, and of ones.
WEIGHTED_TOTAL = 0
WEIGHT = 1
COUNT = 2
N_SUMS = 3

# A thread takes so many cells at a time, whose weights and extremes stay in the cache.
_SPAN_CELLS = 4096


def blank_extremes(shape: tuple[int, ...], dtype: np.typing.DTypeLike) -> AnyArray:
    """Give the extremes (4, *shape) of cells that have had no value yet.

    They are each cell's lowest value, its highest, and the next distinct value inside each.
    """
    extremes = np.empty((4, *shape), np.result_type(dtype, np.float32))
    low, high, next_low, next_high = extremes
    low[...] = next_low[...] = np.inf
    high[...] = next_high[...] = -np.inf
    return extremes


def weighted_sums(
    values: AnyArray, weights: Floats, schedule: Scheduler, *, extremes: AnyArray | None = None
) -> Floats:
    """Sum each row over the cells that have a value there.

    Parameters
    ----------
    values : (row, ..., cell)
        Any axes between, such as levels or members, are summed apart.
    weights : (cell,)
    schedule
        Runs the spans of cells.
    extremes : (4, ..., cell), optional
        As `blank_extremes` makes them. They are updated with these values.

    Returns
    -------
    (row, ..., N_SUMS)
    """
    n_rows, *layers, _ = values.shape
    if extremes is None:
        extremes = blank_extremes((*layers, 0), values.dtype)
    weights = np.require(weights, np.float64, ["C", "WRITEABLE"])
    sums = np.empty((n_rows, *layers, N_SUMS))
    for layer in np.ndindex(*layers):
        sums[:, *layer] = _layer_sums(values[:, *layer], weights, extremes[:, *layer], schedule)
    return sums


def _layer_sums(
    values: AnyArray, weights: Floats, extremes: AnyArray, schedule: Scheduler
) -> Floats:
    """Give the sums (row, N_SUMS) of values (row, cell)."""
    # The kernel is compiled for read-only values, so that it serves those of a file too.
    values = np.require(values, extremes.dtype, "C").view()
    values.flags.writeable = False
    cell_spans = spans(values.shape[1], _SPAN_CELLS)
    sums = np.empty((len(cell_spans), len(values), N_SUMS))

    def sum_span(place: int) -> None:
        span = cell_spans[place]
        _sum_span(values, span.start, weights[span], sums[place], *extremes[:, span])

    schedule(sum_span, range(len(cell_spans)))
    return np.asarray(sums.sum(axis=0))


def _signature(dtype: str) -> str:
    extremes = ", ".join([f"{dtype}[::1]"] * 4)
    return f"(Array({dtype}, 2, 'C', readonly=True), i8, f8[::1], f8[:, ::1], {extremes})"


@kernel(_signature("float32"), _signature("float64"), group="averaging")
def _sum_span(
    values: AnyArray,
    first_cell: int,
    weights: Floats,
    sums: Floats,
    low: AnyArray,
    high: AnyArray,
    next_low: AnyArray,
    next_high: AnyArray,
) -> None:
    """Fill in the `sums` of the cells from `first_cell` on, and update any extremes (cell,)."""
    for row in range(len(values)):
        # Each job has a loop of its own, which chooses between values and never branches, so that
        # the compiler can vectorise it.
        total = weight = count = 0.0
        for cell in range(len(weights)):
            value = values[row, np.uint64(first_cell + cell)]
            # Only NaN differs from itself.
            present = value == value
            total += weights[cell] * value if present else 0.0
            weight += weights[cell] if present else 0.0
            count += 1.0 if present else 0.0
        sums[row, WEIGHTED_TOTAL] = total
        sums[row, WEIGHT] = weight
        sums[row, COUNT] = count

        for cell in range(len(low)):
            value = values[row, np.uint64(first_cell + cell)]
            lowest = low[cell]
            second = next_low[cell]
            second = value if (value > lowest) & (value < second) else second
            next_low[cell] = lowest if value < lowest else second
            low[cell] = value if value < lowest else lowest

        for cell in range(len(high)):
            value = values[row, np.uint64(first_cell + cell)]
            highest = high[cell]
            second = next_high[cell]
            second = value if (value < highest) & (value > second) else second
            next_high[cell] = highest if value > highest else second
            high[cell] = value if value > highest else highest
