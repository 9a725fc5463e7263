"""What a forecast is measured against: the mean and the terciles of a base period."""

from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Booleans, Floats, Integers
from climreg.core.design import Design
from climreg.core.hindcast.predictor import Target, Training
from climreg.core.hindcast.terciles import N_TERCILES, season_terciles
from climreg.core.refit import Block, predicted_at

LEAST_FOR_TERCILES = 3


class Base(NamedTuple):
    """The rows of the base period, and the verified rows as its climatology sees them.

    Attributes
    ----------
    design, seasons
        The mean or the mean cycle at the base's rows, and the season of each.
    target
        The same columns, and the seasons, at the verified rows.
    """

    design: Design
    seasons: Integers
    target: Target


class Reference:
    """The climatology of some cells, from their `values` (row, cell) in the base period."""

    def __init__(self, values: Floats, base: Base) -> None:
        block = Block.of(values, base.design)
        self._training = Training(block, block, block.present, base.seasons)
        self._target = base.target

    def mean(self) -> Floats:
        """Give climatology's forecast (row, cell) at the verified rows."""
        return predicted_at(self._training.climatology_coef, self._target.design)

    def terciles(self) -> tuple[Floats, Floats, Booleans]:
        """Give the terciles at the verified rows, by the rule of hindcasts.

        Returns
        -------
        thresholds, shares : (row, tercile, cell)
            The terciles, which are NaN where they coincide, and climatology's chance of a value at
            or below each.
        coincide : (cell,)
            Whether they do so in any season.
        """
        seasons = self._target.seasons
        n_cells = self._training.block.n_cells
        thresholds = np.empty((len(seasons), N_TERCILES, n_cells))
        shares = np.empty(thresholds.shape)
        coincide = np.zeros(n_cells, np.bool_)
        by_season = season_terciles(self._training, self._target, base_rows=None)
        for season, terciles in by_season.items():
            is_short = self._training.in_season(season).sum(axis=0) < LEAST_FOR_TERCILES
            is_blank = terciles.coincide | is_short
            thresholds[seasons == season] = np.where(is_blank, np.nan, terciles.thresholds)
            shares[seasons == season] = terciles.shares
            coincide |= terciles.coincide
        return thresholds, shares, coincide
