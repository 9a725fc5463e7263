"""The modes that serve a whole field in one fold. See "Modes in hindcasts" in docs/methods.md.

All is done on Gram matrices, whose size is that of the rows. What comes out is a few series, the
variates, on which each cell is then regressed alone.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Booleans, Floats, Integers
from climreg.core.design import Design
from climreg.core.modes import Modes, leading_modes
from climreg.core.refit import Block, least_squares, predicted_at, runs_of

# A cell that varies by less than this share of its size is constant.
_FLAT = 1e-10
_LEAST_VALUES = 3


class ModeCounts(NamedTuple):
    """How many modes of x, of y and canonical. Regression on components has only the first."""

    of_x: int
    of_y: int = 0
    canonical: int = 0


class ModalFit(NamedTuple):
    """The modes from the rows `trains` (row,).

    Attributes
    ----------
    variates : (variate, row)
        What y is regressed on.
    y_modes : (mode, row)
        Orthonormal on the weighted rows, and zero elsewhere. Y is first cut down to these, if any.
    """

    trains: Booleans
    variates: Floats
    y_modes: Floats


class FoldModes(NamedTuple):
    """All that the cells of one fold share.

    Attributes
    ----------
    inner
        The same numbers of modes, from each inner fold's rows.
    at_target : (variate, target row)
    loadings : (candidate, variate) or None
        What makes the variates of the candidates.
    of_noise : (variate, row)
        Every mode of x that was on offer. Noise is regressed on these, to test the skill.
    """

    whole: ModalFit
    inner: list[ModalFit]
    at_target: Floats
    loadings: Floats | None
    of_noise: Floats
    counts: ModeCounts
    canonical_r: Floats


class Field(NamedTuple):
    """Cells whose design is the fixed columns, with each one's weight in the modes (cell,)."""

    block: Block
    root_areas: Floats
    is_standardised: bool

    def anomalies(self, trains: Booleans) -> tuple[Floats, Floats]:
        """Give the scaled anomalies (row, cell), zero in the gaps; and each cell's factor."""
        block = self.block
        rows = block.present & trains[:, None]
        anomalies = block.values - predicted_at(least_squares(block, rows)["coef"], block.design)
        anomalies *= block.design.root_weights[:, None]
        if not block.present.all():
            anomalies = np.nan_to_num(anomalies * block.present)
        factors = self.root_areas
        if self.is_standardised:
            count = rows.sum(axis=0)
            learned = anomalies[trains]
            spread = np.sqrt(np.einsum("rc,rc->c", learned, learned) / np.maximum(count, 1))
            size = np.abs(block.values[trains]).max(axis=0)
            varies = (spread > _FLAT * size) & (count >= _LEAST_VALUES)
            factors = np.where(varies, factors / np.where(varies, spread, 1), 0)
        anomalies *= factors
        return anomalies, factors


@dataclass(frozen=True)
class ModeFinder:
    """Finds the modes of any fold. With `is_fixed` it takes the `most`, and otherwise chooses."""

    x: Field
    y: Field
    most: ModeCounts
    is_fixed: bool
    n_inner_folds: int
    keeps_inner: bool
    rule: str

    def of_fold(self, trains: Booleans, tests: Integers, *, with_loadings: bool) -> FoldModes:
        """Learn from the rows `trains` alone."""
        design = self.x.block.design
        x, x_factors = self.x.anomalies(trains)
        x_gram = x @ x.T
        y_gram = np.zeros_like(x_gram)
        if self.most.of_y or not self.is_fixed:
            y = self.y.anomalies(trains)[0] * trains[:, None]
            y_gram = y @ y.T
        whole = _Sample(design, trains, x_gram, y_gram, self.most)
        inner = []
        if self.keeps_inner or not self.is_fixed:
            inner = [
                _Sample(design, rows, x_gram, y_gram, self.most)
                for rows in _inner_trains(trains, self.n_inner_folds)
            ]
        counts = self.most if self.is_fixed else _best_counts(inner, trains, self.rule)

        to_variates, canonical_r = whole.to_variates(counts)
        fit = whole.fit(counts)
        loadings = None
        if with_loadings:
            loadings = x_factors[:, None] * (x.T @ (whole.x_dual[:, : counts.of_x] @ to_variates))
            # These differ only by the fixed columns, and can be made at any new row.
            fit = fit._replace(variates=(self.x.block.values @ loadings).T)
        return FoldModes(
            whole=fit,
            inner=[sample.fit(counts) for sample in inner] if self.keeps_inner else [],
            at_target=fit.variates[:, tests],
            loadings=loadings,
            of_noise=whole.x_scores.T / design.root_weights,
            counts=counts,
            canonical_r=canonical_r,
        )


class _Sample:
    """Both fields' modes on some rows, once the fixed columns are fitted to those rows."""

    def __init__(
        self, design: Design, trains: Booleans, x_gram: Floats, y_gram: Floats, most: ModeCounts
    ) -> None:
        self.trains = trains
        self._root_weights = design.root_weights
        self._most = most
        fixed = (design.columns * design.root_weights).T
        self._to_anomalies = np.eye(len(trains))
        self._to_anomalies[:, trains] -= fixed @ np.linalg.pinv(fixed[trains])
        self._y_gram = y_gram
        x_gram = self._of_anomalies(x_gram)
        modes = self._modes(x_gram, most.of_x)
        per_square = np.divide(1, modes.squares, out=0 * modes.squares, where=modes.squares > 0)
        # Both are (row, mode). The scores have unit length on the training rows.
        self.x_scores = x_gram @ (modes.vectors * per_square)
        self.x_dual = self._to_anomalies.T @ (modes.vectors * per_square)

    @cached_property
    def y_gram(self) -> Floats:
        return self._of_anomalies(self._y_gram)

    @cached_property
    def y_modes(self) -> Modes:
        return self._modes(self.y_gram, self._most.of_y)

    def to_variates(self, counts: ModeCounts) -> tuple[Floats, Floats]:
        """Give the map (mode of x, variate), and the canonical correlations."""
        if not counts.of_y:
            return np.eye(counts.of_x), np.empty(0)
        cross = self.x_scores[:, : counts.of_x].T @ self.y_modes.vectors[:, : counts.of_y]
        left, correlations, _ = np.linalg.svd(cross, full_matrices=False)
        # Past the rank of either field, a pair is arbitrary.
        kept = slice(counts.canonical)
        return left[:, kept] * (correlations[kept] > _FLAT), correlations[kept]

    def fit(self, counts: ModeCounts) -> ModalFit:
        scores = self.x_scores[:, : counts.of_x] @ self.to_variates(counts)[0]
        y_modes = np.empty((0, len(self.trains)))
        if counts.of_y:
            y_modes = self.y_modes.vectors[:, : counts.of_y].T
        return ModalFit(self.trains, scores.T / self._root_weights, y_modes)

    def errors(self, held: Booleans) -> Floats:
        """Give the squared error at the `held` rows. Each count has an axis, from one up."""
        return np.asarray(self.y_gram.diagonal()[held].sum() - self._gains(held))

    def _gains(self, held: Booleans) -> Floats:
        at_held = self.x_scores[held]
        if not self._most.of_y:
            scores = self.x_scores * self.trains[:, None]
            with_y = self.y_gram @ scores
            crossed = (at_held.T @ at_held) * (scores.T @ with_y)
            squares = crossed.cumsum(axis=0).cumsum(axis=1).diagonal()
            return np.asarray(2 * (at_held * with_y[held]).sum(axis=0).cumsum() - squares)

        vectors, squares = self.y_modes
        cross = self.x_scores.T @ vectors
        of_x, of_y = (np.tri(size) for size in cross.shape)
        left, correlations, right = np.linalg.svd(
            cross * of_x[:, None, :, None] * of_y[None, :, None, :], full_matrices=False
        )
        # (count of x, count of y, held row, canonical mode)
        variates = at_held @ (left * correlations[..., None, :])
        with_y = self.y_gram[held] @ vectors @ right.swapaxes(-1, -2)
        of_pairs = (right * squares) @ right.swapaxes(-1, -2)
        crossed = (variates.swapaxes(-1, -2) @ variates) * of_pairs
        added = crossed.cumsum(axis=-1).cumsum(axis=-2).diagonal(axis1=-2, axis2=-1)
        return np.asarray(2 * (variates * with_y).sum(axis=-2).cumsum(axis=-1) - added)

    def _of_anomalies(self, gram: Floats) -> Floats:
        return np.asarray(self._to_anomalies @ gram @ self._to_anomalies.T)

    def _modes(self, gram: Floats, count: int) -> Modes:
        """Give `count` modes of the training rows, with zeros at the others and past the rank."""
        found = leading_modes(gram[np.ix_(self.trains, self.trains)], count)
        n_found = len(found.squares)
        vectors = np.zeros((len(gram), count))
        vectors[self.trains, :n_found] = found.vectors
        return Modes(vectors, np.pad(found.squares, (0, count - n_found)))


def _inner_trains(trains: Booleans, n_folds: int) -> Iterator[Booleans]:
    """Leave out each run of the training rows in turn."""
    fold_of_row = runs_of(trains, n_folds)
    for fold in np.unique(fold_of_row[trains]):
        yield trains & (fold_of_row != fold)


def _best_counts(inner: list[_Sample], trains: Booleans, rule: str) -> ModeCounts:
    """Take the counts that leave the least standardised error over the field.

    The rule "1se" takes the first that come within a standard error of that.
    """
    by_fold = [sample.errors(trains & ~sample.trains) for sample in inner]
    errors = np.mean(by_fold, axis=0)
    best = np.unravel_index(errors.argmin(), errors.shape)
    # Of counts that differ by rounding alone, the first are the fewest.
    allowed = _FLAT * errors[best]
    if rule == "1se":
        allowed += np.std(by_fold, axis=0, ddof=1)[best] / np.sqrt(len(by_fold))
    places = np.unravel_index(np.argmax(errors <= errors[best] + abs(allowed)), errors.shape)
    return ModeCounts(*(int(place) + 1 for place in places))
