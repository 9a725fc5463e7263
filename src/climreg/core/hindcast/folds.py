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
    """Give the folds of rows that lie in these `years`, which are in order.

    Distances are in true years, so an absent year counts towards a window or a gap. Forward
    validation starts once `first` of the years lie behind.
    """
    distinct = np.unique(years)
    if scheme == "window":
        runs = [(year, year) for year in distinct]
        gap = leave_out // 2
    elif scheme == "blocks":
        starts = np.unique(years - (years - years[0]) % leave_out)
        runs = [(start, start + leave_out - 1) for start in starts]
    else:
        runs = [(year, year) for year in distinct[first:] if year - gap > distinct[first - 1]]
    return [
        Fold(
            np.flatnonzero((years >= start) & (years <= end)),
            (years < start - gap) | (years > end + gap) & (scheme != "forward"),
        )
        for start, end in runs
    ]


def without_echoes(folds: list[Fold], steps: Integers, lags: list[int]) -> list[Fold]:
    """Also withhold each row that has a tested value of y as its predictor, at one of `lags`."""
    if not lags:
        return folds
    return [
        Fold(tests, trains & ~np.isin(steps, np.add.outer(steps[tests], lags)))
        for tests, trains in folds
    ]
