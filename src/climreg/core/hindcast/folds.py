"""Which rows are predicted together, and from which others."""

from typing import NamedTuple

import numpy as np

from climreg.core.arrays import Booleans, Integers

SCHEMES = ("window", "blocks", "forward")


class Fold(NamedTuple):
    """The rows to predict, and a mask of those to learn from."""

    tests: Integers
    trains: Booleans


def make_folds(years: Integers, scheme: str, leave_out: int, gap: int, first: int) -> list[Fold]:
    """Give the folds of rows that lie in these `years` (row,), which are in order.

    Distances are in true years, so an absent year counts towards a window or a gap.

    Parameters
    ----------
    scheme
        "window" predicts each year without the `leave_out` years that are centred on it. "blocks"
        predicts `leave_out` years at a time, without `gap` more on either side. "forward" predicts
        each year from those that lie more than `gap` before it.
    first
        Forward validation starts once it has this many of the years to learn from.
    """

    def fold(start: int, end: int, margin: int) -> Fold:
        trains = years < start - margin
        if scheme != "forward":
            trains |= years > end + margin
        return Fold(np.flatnonzero((years >= start) & (years <= end)), trains)

    distinct = np.unique(years)
    if scheme == "window":
        return [fold(year, year, leave_out // 2) for year in distinct]
    if scheme == "blocks":
        starts = np.unique(years - (years - years[0]) % leave_out)
        return [fold(start, start + leave_out - 1, gap) for start in starts]
    return [fold(year, year, gap) for year in distinct[first:] if year - gap > distinct[first - 1]]


def without_echoes(folds: list[Fold], steps: Integers, lags: list[int]) -> list[Fold]:
    """Also withhold each row that has a tested value of y as its predictor, at one of `lags`.

    `steps` (row,) holds the time of each row, in the time steps that `lags` count.
    """
    if not lags:
        return folds
    return [
        Fold(tests, trains & ~np.isin(steps, np.add.outer(steps[tests], lags)))
        for tests, trains in folds
    ]
