"""Ridge, lasso, elastic net and principal components for a batch of cells.

The objective is RSS / (2n) + penalty (l1 |b|_1 + (1 - l1) |b|^2 / 2), on candidates of unit
variance about the intercept and the cycle. With weights, n is their sum. The penalty is given or
cross-validated. For principal components, their number takes its place. An elastic net that finds
its own penalty divides the second part of that by the standard deviation of y, as glmnet does.
See "Selection" in docs/methods.md.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers
from climreg.core.selection.method import Choice
from climreg.core.selection.options import N_PENALTIES, SelectionOptions
from climreg.core.selection.reduced import Reduced, fold_edges
from climreg.core.selection.training import NO_ROWS, TrainingSet

# A lasso's least penalty as a share of its greatest: with more rows than candidates, and without.
_LEAST_SHARE = 1e-3
_LEAST_SHARE_IF_WIDE = 1e-2
# The ends of ridge's path, which are multiplied by the candidates per row if that is above one.
_GREATEST_RIDGE = 1e3
_LEAST_RIDGE = 1e-4
# A bound rules a step out only if it clears its mark by more than rounding.
_CLEARLY_ABOVE = 1 + 1e-12


class _Path(NamedTuple):
    """The scaled candidates' `coef` (cell, step, candidate); and the rest as (cell, step)."""

    penalty: Floats
    score: Floats
    score_stderr: Floats
    coef: Floats


class PenalisedFit:
    """The `Method` that follows a path of penalties, and picks one of them.

    Unless it `keeps_path`, a choice goes no further along any path than it must.
    """

    def __init__(
        self,
        reduced: Reduced,
        n_base: int,
        settings: SelectionOptions,
        checkpoint: Callable[[], None],
        *,
        keeps_path: bool,
    ) -> None:
        self.keeps_path = keeps_path
        self.reduced = reduced
        self.settings = settings
        self.checkpoint = checkpoint
        self.all_rows = TrainingSet(reduced, n_base, NO_ROWS, settings)
        self.folds: list[TrainingSet] = []
        if settings.criterion == "cv":
            for first, stop in pairwise(fold_edges(reduced.n_rows, settings.folds)):
                self.folds.append(TrainingSet(reduced, n_base, slice(first, stop), settings))
        # From the coefficients of scaled candidates to those in the data's units.
        self.unscaling = (self.all_rows.scales * self.all_rows.root_count)[..., 0]

    def choose(self, series: Floats) -> Choice:
        """Give the fit at each cell's best penalty, or at the one that is given."""
        if self.folds and self.all_rows.skips_paths and not self.keeps_path:
            return self._choose_without_path(series)
        path = self._trace(series)
        cells = np.arange(len(series))
        steps = self._best_steps(path.score, path.score_stderr)
        coef = path.coef[cells, steps] * self.unscaling
        return Choice(
            coef=coef,
            selected=coef != 0,
            score=path.score[cells, steps],
            penalty=path.penalty[cells, steps],
            finished=np.ones(len(series), np.bool_),
            path=self._in_data_units(path) if self.keeps_path else {},
        )

    def path(self, series: Floats) -> tuple[dict[str, AnyArray], Booleans]:
        """Give `coef`, `penalty`, `score` and `score_stderr` at each step. All cells finish."""
        return self._in_data_units(self._trace(series)), np.ones(len(series), np.bool_)

    def _choose_without_path(self, series: Floats) -> Choice:
        """Cross-validate first, and then follow the path of all rows only to the chosen step."""
        y_unit = self._unit_of(series)
        series = series / y_unit
        training, _ = self.all_rows.split(series)
        penalties = self._penalties(training)
        if self.settings.rule == "1se" and self.all_rows.by_rows:
            errors = self._errors_that_matter(series, penalties)
        else:
            errors = self._errors(series, penalties)
        score, stderr = _mean_and_stderr(errors)
        cells = np.arange(len(series))
        steps = self._best_steps(score, stderr)
        coef = self.all_rows.coef_at(training, penalties, steps) * y_unit * self.unscaling
        return Choice(
            coef=coef,
            selected=coef != 0,
            score=score[cells, steps] * y_unit[:, 0] ** 2,
            penalty=penalties[cells, steps] * y_unit[:, 0],
            finished=np.ones(len(series), np.bool_),
            path={},
        )

    def _errors(self, series: Floats, penalties: Floats) -> Floats:
        """Give the mean squared error (fold, cell, step) at the rows that each fold holds out."""
        n_steps = np.full(len(series), penalties.shape[1])
        errors = np.empty((len(self.folds), *penalties.shape))
        for place, fold in enumerate(self.folds):
            errors[place] = self._held_out_error(fold, series, penalties, n_steps)
        return errors

    def _errors_that_matter(self, series: Floats, penalties: Floats) -> Floats:
        """Do as `_errors`, but leave at zero those that cannot keep a cell from its first step.

        The one-standard-error rule takes the first step unless some step's mean plus standard error
        is below the first's mean. That sum never falls as one fold's error rises. So the errors of
        a few folds can rule out the end of a path, which is its costly part, as they mostly do
        where y is noise. A cell that is not thus held to its first step gets all its errors.
        """
        n_cells, n_steps = penalties.shape
        errors = np.zeros((len(self.folds), n_cells, n_steps))
        n_followed = np.ones((len(self.folds), n_cells), np.int64)
        for place, fold in enumerate(self.folds):
            errors[place] = self._held_out_error(fold, series, penalties, n_followed[place])
        to_beat = errors[..., :1].mean(axis=0) * _CLEARLY_ABOVE

        def may_beat_first() -> Booleans:
            score, stderr = _mean_and_stderr(errors)
            return np.asarray(~(score + stderr > to_beat))[:, 1:]

        is_open = np.ones((n_cells, n_steps - 1), np.bool_)
        for place, fold in enumerate(self.folds):
            n_followed[place] = 1 + (is_open * np.arange(1, n_steps)).max(axis=1, initial=0)
            errors[place] = self._held_out_error(fold, series, penalties, n_followed[place])
            is_open = may_beat_first()
        undecided = is_open.any(axis=1)
        for place, fold in enumerate(self.folds):
            again = undecided & (n_followed[place] < n_steps)
            if again.any():
                whole = self._held_out_error(fold, series, penalties, again * n_steps)
                errors[place, again] = whole[again]
        return errors

    def _in_data_units(self, path: _Path) -> dict[str, AnyArray]:
        """Give a path's arrays by name. Its coefficients are unscaled in place."""
        path.coef[...] *= self.unscaling[:, None]
        return path._asdict()

    def _best_steps(self, score: Floats, stderr: Floats) -> Integers:
        """Give the step that each cell takes. Penalties fall, so an earlier model is simpler."""
        n_cells, n_steps = score.shape
        if self.settings.criterion == "objective":  # the path ends at the given penalty
            return np.full(n_cells, n_steps - 1)
        best = np.nan_to_num(score, nan=np.inf).argmin(axis=1)
        if self.settings.rule == "1se" and self.folds:
            good_enough = (score + stderr)[np.arange(n_cells), best]
            best = (score <= good_enough[:, None]).argmax(axis=1)
        return np.asarray(best)

    def _unit_of(self, series: Floats) -> Floats:
        """Give what y is divided by meanwhile, as (cell, 1): its sd, if the settings say so."""
        if not self.settings.scales_y:
            return np.ones((len(series), 1))
        training, _ = self.all_rows.split(series)
        y_sd = np.linalg.norm(training, axis=-1).reshape(-1, 1)
        return np.where(y_sd > 0, y_sd, 1)

    def _trace(self, series: Floats) -> _Path:
        """Follow and score the path, with y at unit variance meanwhile if the settings say so."""
        if not self.settings.scales_y:
            return self._trace_as_given(series)
        y_sd = self._unit_of(series)
        path = self._trace_as_given(series / y_sd)
        path.coef[...] *= y_sd[..., None]
        return path._replace(
            penalty=path.penalty * y_sd,
            score=path.score * y_sd**2,
            score_stderr=path.score_stderr * y_sd**2,
        )

    def _trace_as_given(self, series: Floats) -> _Path:
        training, _ = self.all_rows.split(series)
        penalties = self._penalties(training)
        coef = self.all_rows.paths(training, penalties, self.checkpoint)
        if self.folds:
            score, stderr = _mean_and_stderr(self._errors(series, penalties))
        else:
            score = self._score_of_fit(training, coef, penalties)
            stderr = np.full(penalties.shape, np.nan)
        return _Path(penalties, score, stderr, coef.reshape(len(series), -1, coef.shape[-1]))

    def _penalties(self, training: Floats) -> Floats:
        """Give falling penalties (cell, step). A given one is reached from the top of its path."""
        settings = self.settings
        _, n_columns, n_rows = self.all_rows.unscaled.shape
        n_cells = training.shape[0] * training.shape[1]
        if settings.method == "pcr":
            return np.tile(np.arange(settings.max_size + 1.0), (n_cells, 1))
        if len(settings.penalties) > 1:
            return np.tile(settings.penalties, (n_cells, 1))
        if settings.l1_ratio:
            # This is the least penalty that leaves every candidate out.
            greatest = np.abs(self.all_rows.covariances(training)).max(axis=1) / settings.l1_ratio
            greatest = np.where(greatest > 0, greatest, 1)
            least = greatest * (_LEAST_SHARE if n_rows > n_columns else _LEAST_SHARE_IF_WIDE)
        else:
            crowding = max(1, n_columns / n_rows)
            greatest = np.full(n_cells, _GREATEST_RIDGE * crowding)
            least = np.full(n_cells, _LEAST_RIDGE * crowding)
        if settings.penalties:
            least = np.full(n_cells, settings.penalties[0])
            greatest = np.maximum(greatest, least)
        return np.ascontiguousarray(np.geomspace(greatest, least, N_PENALTIES, axis=1))

    def _held_out_error(
        self, fold: TrainingSet, series: Floats, penalties: Floats, n_steps: Integers
    ) -> Floats:
        """Give a fold's mean squared error (cell, step), in the first `n_steps` at least."""
        self.checkpoint()
        squares = fold.held_out_squares(*fold.split(series), penalties, n_steps, self.checkpoint)
        held_out_weight = self.all_rows.root_count**2 - fold.root_count**2
        return np.asarray(squares * (fold.root_count**2 / held_out_weight)[:, 0])

    def _score_of_fit(self, training: Floats, coef: Floats, penalties: Floats) -> Floats:
        """Give generalised cross-validation, or else the objective itself, as (cell, step)."""
        all_rows = self.all_rows
        used = np.flatnonzero(coef.any(axis=(0, 1, 2)))
        coef = coef[..., used]
        columns = all_rows.unscaled[:, used] * all_rows.scales[:, used]
        errors = coef @ columns[:, None] - training[:, :, None]
        mean_square = np.vecdot(errors, errors).reshape(penalties.shape)
        if self.settings.criterion == "gcv":
            eigenvalues = all_rows.components.eigenvalues[:, None]
            df = (eigenvalues / (eigenvalues + penalties[..., None])).sum(axis=-1)
            df += self.reduced.base.kept.sum(axis=1, keepdims=True)
            return np.asarray(mean_square / (1 - df / self.reduced.n_rows) ** 2)
        l1_ratio = self.settings.l1_ratio
        norm = l1_ratio * np.abs(coef).sum(axis=-1) + (1 - l1_ratio) * np.vecdot(coef, coef) / 2
        return np.asarray(mean_square / 2 + penalties * norm.reshape(penalties.shape))


def _mean_and_stderr(errors: Floats) -> tuple[Floats, Floats]:
    """Average `errors` (fold, cell, step) over the folds."""
    mean = errors.mean(axis=0)
    deviations = errors - mean
    n_folds = len(errors)
    squares = np.einsum("fcs,fcs->cs", deviations, deviations)
    return mean, np.sqrt(squares / (n_folds * (n_folds - 1)))
