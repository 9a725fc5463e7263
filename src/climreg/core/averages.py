"""Weighted means over cells, which skip gaps."""

import numpy as np

from climreg.core.arrays import AnyArray, Floats, Integers, Spread, spans
from climreg.core.compile import kernel

_SPAN_CELLS = 8192


def weighted_means(
    values: AnyArray, weights: Floats, spread: Spread
) -> tuple[Floats, Integers, Floats, Floats]:
    """Give the mean and the count of each row of (row, cell), and the extremes of each cell."""
    values = np.require(values, np.result_type(values.dtype.type, np.float32), "C").view()
    values.flags.writeable = False
    parts = spans(values.shape[1], _SPAN_CELLS)
    sums = np.empty((len(parts), len(values), 3))
    low, high = np.full((2, values.shape[1]), [[np.inf], [-np.inf]], values.dtype)

    def add(part: int) -> None:
        span = parts[part]
        _sums(values, span.start, weights[span], sums[part], low[span], high[span])

    spread(add, range(len(parts)))
    total, weight, count = sums.sum(axis=0).T
    means = total / np.where(weight > 0, weight, np.nan)
    return (
        means,
        count.astype(np.int64),
        np.where(low <= high, low, 0),
        np.where(low <= high, high, 0),
    )


@kernel(
    *(
        f"(Array({t}, 2, 'C', readonly=True), i8, f8[::1], f8[:, ::1], {t}[::1], {t}[::1])"
        for t in ("float32", "float64")
    )
)
def _sums(
    values: AnyArray, first: int, weights: Floats, sums: Floats, low: AnyArray, high: AnyArray
) -> None:
    for row in range(len(values)):
        total = weight = count = 0.0
        for cell in range(len(weights)):
            value = values[row, np.uint64(first + cell)]
            known = value == value
            total += weights[cell] * value if known else 0.0
            weight += weights[cell] if known else 0.0
            count += 1.0 if known else 0.0
            low[cell] = value if value < low[cell] else low[cell]
            high[cell] = value if value > high[cell] else high[cell]
        sums[row, 0], sums[row, 1], sums[row, 2] = total, weight, count
