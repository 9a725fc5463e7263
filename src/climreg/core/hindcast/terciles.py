"""The tercile categories: below, near and above normal. See "Hindcasts" in docs/methods.md.

The whole rule is here:

- `_quantiles` defines the two thresholds, and `sample_terciles` finds where values tie at one;
- `season_terciles` says which values they are taken from, and when there are no categories;
- `at_or_below` says on which side of a threshold a value falls, and `categories_of` in which
  category;
- `Calibrated` and `category_probabilities` give a forecast's chance of each.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Booleans, Floats, Integers
from climreg.core.hindcast.baselines import climatology_design
from climreg.core.hindcast.predictor import Predictive, Target, Training
from climreg.core.refit import predicted_at

# The places along an axis of categories, and along one of terciles.
BELOW, NORMAL, ABOVE = range(3)
LOWER, UPPER = range(2)
N_CATEGORIES = 3
N_TERCILES = 2
# The share of a sample that lies at or below each tercile, unless values tie there.
THIRDS = np.array([1 / 3, 2 / 3])
# Where all values lie on one side of a tercile, this share is left on the other, so that the
# quantile is finite.
_LEAST_SHARE = 1e-12
# Probabilities are rounded, so that those which differ by rounding alone tie in a ROC curve.
_DECIMALS = 10
# The shift at a tercile fades out over so many of climatology's spreads beyond it.
_FADING = 1.5


class Terciles(NamedTuple):
    """The terciles of one season.

    Attributes
    ----------
    thresholds : (row, tercile, cell)
        In y's units, at each of the season's rows in a target.
    shares : (tercile, cell)
        The share of the training values at or below each, which is climatology's forecast.
    coincide : (cell,)
        Whether the two are equal. Such a cell gets no probabilities: where two years in three are
        dry, "below normal" would be all of them, and "normal" none.
    of_all_years : (row, tercile, cell)
        The thresholds as they would be with no base period.
    """

    thresholds: Floats
    shares: Floats
    coincide: Booleans
    of_all_years: Floats


def at_or_below(values: Floats, thresholds: Floats) -> Booleans:
    """Tell which values are on the lower side of a threshold. One that equals it is."""
    return values <= thresholds


def categories_of(observed: Floats, thresholds: Floats) -> Booleans:
    """Mark the category of each `observed` (row, ...), as (row, category, ...).

    `thresholds` is (row, tercile, ...). A value that is NaN, or has no thresholds, is marked as
    normal, so callers must leave it out.
    """
    upper = thresholds[:, UPPER]
    below = at_or_below(observed, thresholds[:, LOWER])
    above = ~(at_or_below(observed, upper) | np.isnan(observed) | np.isnan(upper))
    return np.stack([below, ~below & ~above, above], axis=1)


def sample_terciles(sample: Floats) -> tuple[Floats, Floats]:
    """Give the terciles of `sample` (row, cell), and the share of its values at or below each.

    Both are (tercile, cell). Terciles are linear quantiles of the values that are not NaN. The
    shares are THIRDS, unless values tie at a tercile, as dry seasons do at zero.
    """
    ordered, count = _sorted_by_cell(sample)
    thresholds = _quantiles(ordered, count)
    shares = np.repeat(THIRDS[:, None], len(count), axis=1)
    has_repeats = (ordered[:, 1:] == ordered[:, :-1]).any(axis=1)
    cells = np.flatnonzero(has_repeats)
    if len(cells):
        values = ordered[cells]
        edges = thresholds[:, cells, None]
        tied = (values == edges).sum(axis=-1) > 1
        n_below = at_or_below(values, edges).sum(axis=-1)
        shares[:, cells] = np.where(tied, n_below / count[cells], shares[:, cells])
    return thresholds, shares


def _quantiles(ordered: Floats, count: Integers) -> Floats:
    """Give the linear terciles (tercile, cell) of the first `count` of `ordered` (cell, rank)."""
    # A tercile lies at the rank (count - 1) / 3, or twice that. Integers keep this exact.
    rank, thirds_beyond = np.divmod((count - 1) * np.array([[1], [2]]), 3)
    cell_starts = np.arange(len(ordered)) * ordered.shape[1]
    low = ordered.take(cell_starts + rank)
    high = ordered.take(cell_starts + np.minimum(rank + 1, count - 1))
    return np.asarray(low + (high - low) * (thirds_beyond / 3))


def season_terciles(
    training: Training, target: Target, base_rows: Sequence[int] | None
) -> dict[int, Terciles]:
    """Give the terciles of each season of a target, from its training rows in any base period."""
    of_all = _of_training_rows(training, target)
    if base_rows is None:
        return of_all
    in_base = np.isin(np.arange(len(training.rows)), base_rows)
    base = Training(
        training.block, training.transformed, training.rows & in_base[:, None], training.seasons
    )
    return {
        season: terciles._replace(of_all_years=of_all[season].thresholds)
        for season, terciles in _of_training_rows(base, target).items()
    }


def _of_training_rows(training: Training, target: Target) -> dict[int, Terciles]:
    block = training.block
    # Under a smooth annual cycle the days of one month differ in their mean, which terciles follow.
    anomalies = None
    target_cycle = np.zeros((target.design.n_rows, 1))
    if block.design.n_cycle and not block.design.indicators:
        coef = training.climatology_coef
        anomalies = block.values - predicted_at(coef, climatology_design(block.design))
        target_cycle = predicted_at(coef, climatology_design(target.design))

    terciles = {}
    for season in np.unique(target.seasons).tolist():
        thresholds, shares = sample_terciles(training.observed(season))
        # This is judged on the values themselves, since taking the cycle out parts those that tie.
        coincide = thresholds[LOWER] == thresholds[UPPER]
        if anomalies is not None:
            thresholds, shares = sample_terciles(training.sample(anomalies, season))
        thresholds = thresholds + target_cycle[target.seasons == season, None]
        terciles[season] = Terciles(
            thresholds=thresholds,
            of_all_years=thresholds,
            shares=shares,
            coincide=coincide & (training.in_season(season).sum(axis=0) > 1),
        )
    return terciles


class Calibrated:
    """A model's distribution, shifted so that it makes no skill of the terciles' sampling error.

    A sample's terciles are not those of the distribution fitted to it, and the gap between them
    moves with the years withheld. That alone would score as skill. So each threshold gives way to
    the quantile of climatology's distribution, as far as the model explains nothing: with no
    signal, the probabilities are just climatology's shares. Other values move in step with them.
    """

    def __init__(self, predictive: Predictive, terciles: Terciles) -> None:
        self._predictive = predictive
        self._terciles = terciles
        scale, model, climatology = predictive
        self._on_scale = scale.from_data(terciles.thresholds)
        self._shifted = self._on_scale
        if climatology is None:
            return
        fitted = climatology.quantile(THIRDS)
        tied = terciles.shares != THIRDS[:, None]
        if tied.any():
            shares = np.where(tied, terciles.shares.clip(_LEAST_SHARE, 1 - _LEAST_SHARE), np.nan)
            fitted = np.where(tied, climatology.quantile(shares), fitted)
        self._fitted = fitted
        if terciles.of_all_years is not terciles.thresholds:
            fitted = fitted + self._on_scale - scale.from_data(terciles.of_all_years)
        explained = np.maximum(1 - (model.spread / climatology.spread) ** 2, 0)
        self._shifted = fitted + explained * (self._on_scale - fitted)
        # A short base period can take the two past each other.
        lower, upper = self._shifted.swapaxes(0, 1)
        np.copyto(upper, lower, where=upper < lower)

    def at_terciles(self) -> Floats:
        """Give the probability (row, tercile, cell) of a value at or below each tercile."""
        model = self._predictive.model
        probabilities = model.cdf(self._shifted).round(_DECIMALS)
        # A smooth cycle can take a tercile below zero, where a y that has a root or a log never is.
        unreachable = (self._terciles.thresholds <= 0) & ~np.isfinite(self._on_scale)
        if unreachable.any():
            has_forecast = ~np.isnan(model.cdf(self._fitted))
            probabilities[unreachable & has_forecast] = 0
        return np.where(self._terciles.coincide, np.nan, probabilities)

    def cdf(self, values: Floats) -> Floats:
        """Give the probability (row, value, cell) at or below each of `values` (value,)."""
        scale, model, _ = self._predictive
        n_rows, _, n_cells = self._on_scale.shape
        values = np.broadcast_to(values[:, None], (n_rows, len(values), n_cells))
        least = scale.to_data(np.full(values.shape, -np.inf))
        moved = self._moved(scale.from_data(values), self._on_scale, self._shifted)
        return model.cdf(np.where(values < least, -np.inf, moved))

    def quantile(self, shares: Floats) -> Floats:
        """Give the quantiles (row, share, cell), in y's units."""
        scale, model, _ = self._predictive
        return scale.to_data(self._moved(model.quantile(shares), self._shifted, self._on_scale))

    def _moved(self, values: Floats, old: Floats, new: Floats) -> Floats:
        """Move `values` (row, value, cell) by straight pieces that take `old` terciles to `new`."""
        climatology = self._predictive.climatology
        if climatology is None:
            return values
        is_known = np.isfinite(old + new).all(axis=1, keepdims=True) & ~self._terciles.coincide
        shift = np.where(is_known, new - old, 0)
        fading = np.fmax(_FADING * climatology.spread, 2 * np.abs(shift).max(axis=1, keepdims=True))
        start = self._on_scale[:, :1] - fading
        end = self._on_scale[:, 1:] + fading
        lower, upper = old[:, :1], old[:, 1:]

        def ramp(first: Floats, last: Floats, height: Floats) -> Floats:
            # There are many values for each cell, so they are worked on in place.
            share = values - first
            share /= last - first
            share[np.isnan(share)] = 0
            np.clip(share, 0, 1, out=share)
            share *= height
            return share

        at_lower, at_upper = shift[:, :1], shift[:, 1:]
        moved = ramp(start, lower, at_lower)
        moved += values
        moved += ramp(lower, upper, at_upper - at_lower)
        moved -= ramp(upper, end, at_upper)
        return moved


def category_probabilities(cumulative: Floats) -> Floats:
    """Turn `Calibrated.at_terciles` into those of the categories: (row, category, cell)."""
    lower = cumulative[:, LOWER]
    upper = cumulative[:, UPPER]
    return np.stack([lower, upper - lower, 1 - upper], axis=1)


def _sorted_by_cell(sample: Floats) -> tuple[Floats, Integers]:
    """Give the sorted values (cell, rank), with NaN last, and their counts or else 1."""
    n_rows, n_cells = sample.shape
    if not n_rows:
        return np.full((n_cells, 1), np.nan), np.ones(n_cells, np.int64)
    ordered = np.array(sample.T, order="C")
    ordered.sort(axis=1)
    count = np.full(n_cells, n_rows)
    with_gaps = np.flatnonzero(np.isnan(ordered[:, -1]))
    if len(with_gaps):
        count[with_gaps] = np.maximum((~np.isnan(ordered[with_gaps])).sum(axis=1), 1)
    return ordered, count
