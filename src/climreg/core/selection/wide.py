"""A lasso or elastic-net path over more columns than a Gram matrix is worth making for.

The path is followed on a working set, a few penalties at a time. One pass then checks
every other column at all of those penalties, which costs little more than checking one. It runs
in single precision, and any column that its rounding leaves in doubt joins the working set.
"""

from collections.abc import Callable

import numpy as np

from climreg.core.arrays import AnyArray, Floats
from climreg.core.compile import kernel
from climreg.core.selection.paths import TOLERANCE, ActiveSet, resume

_STEPS_AT_ONCE = 4
# Columns join the working set when their gradient is forecast to come this close to the penalty.
_MARGIN = 0.97
_SINGLE = 2.0**-24


def wide_path(
    columns: Floats,
    scales: Floats,
    series: Floats,
    penalties: Floats,
    l1_ratio: float,
    checkpoint: Callable[[], None],
) -> Floats:
    """Give coefficients (step, column). `scales` bring `columns` (column, row) to unit length."""
    cov, (n_columns, n_rows) = columns @ series * scales, columns.shape
    coarse = np.multiply(columns, scales[:, None], out=np.empty(columns.shape, np.float32))
    length = float(np.linalg.norm(series)) or 1.0
    tolerance, thresholds = TOLERANCE * np.abs(cov).max(), penalties * l1_ratio
    path, working = np.zeros((len(penalties), n_columns)), _WorkingSet(columns, scales)
    active = ActiveSet.empty(n_columns, min(n_columns, n_rows + 1) if l1_ratio == 1 else 0)
    gradient, rate, known_at, done = cov, np.zeros(n_columns), np.abs(cov).max(), 0
    while done < len(penalties):
        checkpoint()
        steps = slice(done, min(done + _STEPS_AT_ONCE, len(penalties)))
        last = thresholds[steps][-1]
        working.add(np.abs(gradient + rate * (last - known_at)) >= _MARGIN * last)
        for _ in range(n_columns):
            found = np.empty((len(penalties[steps]), len(working.members)))
            resume(
                working.gram,
                cov[working.members],
                penalties[steps],
                l1_ratio,
                tolerance,
                *active,
                found,
            )
            left = series - found @ working.columns[: len(working.members)]
            gradients = np.empty((len(left), n_columns))
            _correlate(coarse, (left / length).astype(np.float32), length, gradients)
            doubt = np.linalg.norm(left, axis=1, keepdims=True) * (n_rows + 2) * _SINGLE
            sizes = np.abs(gradients) + doubt
            missed = (sizes > thresholds[steps, None]) & ~working.holds
            # Steps before the first miss stand. The rest are redone, from the solution in hand.
            sound = int(np.argmax(missed.any(axis=1))) if missed.any() else len(found)
            path[steps.start : steps.start + sound, working.members] = found[:sound]
            if sound == len(found):
                break
            working.add((sizes > _MARGIN * thresholds[steps, None]).any(axis=0))
            steps = slice(steps.start + sound, steps.stop)
        if last != known_at:
            rate = (gradients[-1] - gradient) / (last - known_at)
        gradient, known_at, done = gradients[-1], last, steps.stop
    return path


@kernel("(f4[:, ::1], f4[:, ::1], f8, f8[:, ::1])", family="lasso")
def _correlate(columns: AnyArray, left: AnyArray, length: float, gradients: Floats) -> None:
    """Take four residuals at a time past each column. BLAS would first copy all the columns."""
    last = len(left) - 1
    for first in range(0, len(left), 4):
        a, b, c, d = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        with_a, with_b, with_c, with_d = left[a], left[b], left[c], left[d]
        for column in range(len(columns)):
            sum_a = sum_b = sum_c = sum_d = np.float32(0)
            for row in range(columns.shape[1]):
                sum_a += columns[column, row] * with_a[row]
                sum_b += columns[column, row] * with_b[row]
                sum_c += columns[column, row] * with_c[row]
                sum_d += columns[column, row] * with_d[row]
            gradients[a, column], gradients[b, column] = sum_a * length, sum_b * length
            gradients[c, column], gradients[d, column] = sum_c * length, sum_d * length


class _WorkingSet:
    """Some columns and their Gram matrix, in storage that doubles as they grow."""

    def __init__(self, every: Floats, scales: Floats) -> None:
        self._every, self._scales, self.holds = every, scales, np.zeros(len(every), np.bool_)
        self.members = np.empty(0, np.int64)
        self.columns, self.gram = np.empty((0, every.shape[1])), np.empty((0, 0))

    def add(self, wanted: np.typing.NDArray[np.bool_]) -> None:
        new, start = np.flatnonzero(wanted & ~self.holds), len(self.members)
        stop = start + len(new)
        if stop > len(self.gram):
            room = min(len(self._every), max(2 * stop, 3 * self._every.shape[1] // 2))
            columns, gram = np.empty((room, self._every.shape[1])), np.empty((room, room))
            columns[:start], gram[:start, :start] = self.columns[:start], self.gram[:start, :start]
            self.columns, self.gram = columns, gram
        self.holds[new], self.members = True, np.concatenate([self.members, new])
        self.columns[start:stop] = self._every[new] * self._scales[new, None]
        self.gram[start:stop, :stop] = self.columns[start:stop] @ self.columns[:stop].T
        self.gram[:start, start:stop] = self.gram[start:stop, :start].T
