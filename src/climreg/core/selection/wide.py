"""A lasso or elastic-net path over more columns than a Gram matrix is worth making for.

The path is followed on a working set, a few penalties at a time. One pass then checks
every other column at all of those penalties, which costs little more than checking one. It runs
in single precision, and any column that its rounding leaves in doubt joins the working set.
"""

from collections.abc import Callable

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, spans
from climreg.core.compile import kernel
from climreg.core.selection.active_set import ActiveSet
from climreg.core.selection.paths import TOLERANCE, Records, gram_lassos, trace_paths
from climreg.core.selection.rows import SINGLE_ROUNDING

# As many as `_correlate` takes past a column at once.
_STEPS_AT_ONCE = 4
# Columns join the working set when their gradient is forecast to come this close to the penalty.
_MARGIN = 0.97


def wide_path(
    columns: Floats,
    scales: Floats,
    series: Floats,
    penalties: Floats,
    l1_ratio: float,
    checkpoint: Callable[[], None],
) -> Floats:
    """Give the coefficients (step, column) of `series` (row,) at falling `penalties` (step,).

    They are those of `columns` (column, row) once `scales` have brought them to unit length.
    """
    n_columns = len(columns)
    solver = _Solver(columns, scales, series, l1_ratio)
    path = np.zeros((len(penalties), n_columns))
    # The gradients at the last threshold that was solved, and how fast they change with it.
    gradient = solver.cov
    threshold = np.abs(solver.cov).max()
    rate = np.zeros(n_columns)
    for steps in spans(len(penalties), _STEPS_AT_ONCE):
        checkpoint()
        next_threshold = penalties[steps][-1] * l1_ratio
        forecast = gradient + rate * (next_threshold - threshold)
        solver.working.add(np.abs(forecast) >= _MARGIN * next_threshold)
        next_gradient = solver.solve(penalties[steps], path[steps])
        if next_threshold != threshold:
            rate = (next_gradient - gradient) / (next_threshold - threshold)
        gradient = next_gradient
        threshold = next_threshold
    return path


class _Solver:
    """Follows a path on a working set, and widens that until no other column should enter."""

    def __init__(self, columns: Floats, scales: Floats, series: Floats, l1_ratio: float) -> None:
        n_columns, n_rows = columns.shape
        self.series = series
        self.l1_ratio = l1_ratio
        self.cov = columns @ series * scales
        self.tolerance = TOLERANCE * np.abs(self.cov).max()
        self.single_columns = np.empty((n_columns, n_rows), np.float32)
        np.multiply(columns, scales[:, None], out=self.single_columns)
        # Residuals are divided by this, to keep them within the range of single precision.
        self.y_length = float(np.linalg.norm(series))
        if not self.y_length:
            self.y_length = 1.0
        self.working = _WorkingSet(columns, scales)
        capacity = min(n_columns, n_rows + 1) if l1_ratio == 1 else 0
        self.active = ActiveSet.empty(n_columns, capacity)

    def solve(self, penalties: Floats, path: Floats) -> Floats:
        """Fill `path` (step, column) at a few `penalties`, and give the gradients at the last."""
        working = self.working
        n_columns, n_rows = self.single_columns.shape
        n_done = 0
        for _ in range(n_columns):  # each round adds a column at least
            thresholds = penalties[n_done:, None] * self.l1_ratio
            coef = self._on_working_set(penalties[n_done:])
            residuals = self.series - coef @ working.columns[: len(working.members)]
            gradients = self._gradients(residuals)
            lengths = np.linalg.norm(residuals, axis=1, keepdims=True)
            upper_bounds = np.abs(gradients) + lengths * (n_rows + 2) * SINGLE_ROUNDING
            missed = ((upper_bounds > thresholds) & ~working.holds).any(axis=1)
            # Steps before the first miss stand. The rest are redone, from the solution in hand.
            n_sound = int(np.argmax(missed)) if missed.any() else len(coef)
            path[n_done : n_done + n_sound, working.members] = coef[:n_sound]
            n_done += n_sound
            if n_done == len(penalties):
                break
            working.add((upper_bounds > _MARGIN * thresholds).any(axis=0))
        return np.asarray(gradients[-1])

    def _on_working_set(self, penalties: Floats) -> Floats:
        """Give the coefficients (step, member) of a path among the working set alone."""
        cov = self.cov[self.working.members]
        coef = np.empty((len(penalties), len(cov)))
        if len(cov):
            tolerances = np.array([self.tolerance])
            grams = self.working.gram[None]
            lassos = gram_lassos(grams, cov[None], penalties[None], tolerances, self.l1_ratio)
            records = Records.of_last_step(1, len(cov))._replace(paths=coef[None])
            trace_paths(lassos, self.active, True, records)
        return coef

    def _gradients(self, residuals: Floats) -> Floats:
        """Give every column's product with `residuals` (step, row), to single precision."""
        gradients = np.empty((len(residuals), len(self.single_columns)))
        single_residuals = (residuals / self.y_length).astype(np.float32)
        _correlate(self.single_columns, single_residuals, self.y_length, gradients)
        return gradients


@kernel("(f4[:, ::1], f4[:, ::1], f8, f8[:, ::1])", group="lasso")
def _correlate(columns: AnyArray, residuals: AnyArray, scale: float, gradients: Floats) -> None:
    """Fill `gradients` (step, column) with `scale` times the products of residuals and columns.

    Four steps, a to d, go past each column at once. BLAS would first copy all the columns.
    """
    last = len(residuals) - 1
    for a in range(0, len(residuals), 4):
        b = min(a + 1, last)
        c = min(a + 2, last)
        d = min(a + 3, last)
        residual_a = residuals[a]
        residual_b = residuals[b]
        residual_c = residuals[c]
        residual_d = residuals[d]
        for column in range(len(columns)):
            sum_a = sum_b = sum_c = sum_d = np.float32(0)
            for row in range(columns.shape[1]):
                sum_a += columns[column, row] * residual_a[row]
                sum_b += columns[column, row] * residual_b[row]
                sum_c += columns[column, row] * residual_c[row]
                sum_d += columns[column, row] * residual_d[row]
            gradients[a, column] = sum_a * scale
            gradients[b, column] = sum_b * scale
            gradients[c, column] = sum_c * scale
            gradients[d, column] = sum_d * scale


class _WorkingSet:
    """Some scaled columns and their Gram matrix, in storage that doubles as they grow."""

    def __init__(self, all_columns: Floats, scales: Floats) -> None:
        n_columns, n_rows = all_columns.shape
        self._all_columns = all_columns
        self._scales = scales
        self.holds = np.zeros(n_columns, np.bool_)
        self.members = np.empty(0, np.int64)
        self.columns = np.empty((0, n_rows))
        self.gram = np.empty((0, 0))

    def add(self, wanted: Booleans) -> None:
        """Take in those of the `wanted` (column,) that are not members yet."""
        new = np.flatnonzero(wanted & ~self.holds)
        start = len(self.members)
        stop = start + len(new)
        if stop > len(self.gram):
            self._grow(stop)
        self.holds[new] = True
        self.members = np.concatenate([self.members, new])
        self.columns[start:stop] = self._all_columns[new] * self._scales[new, None]
        self.gram[start:stop, :stop] = self.columns[start:stop] @ self.columns[:stop].T
        self.gram[:start, start:stop] = self.gram[start:stop, :start].T

    def _grow(self, needed: int) -> None:
        n_columns, n_rows = self._all_columns.shape
        size = len(self.members)
        # A lasso may come to have as many members as rows, so the storage starts above that.
        capacity = min(n_columns, max(2 * needed, 3 * n_rows // 2))
        columns = np.empty((capacity, n_rows))
        gram = np.empty((capacity, capacity))
        columns[:size] = self.columns[:size]
        gram[:size, :size] = self.gram[:size, :size]
        self.columns = columns
        self.gram = gram
