"""A design's place among the frequencies and the months, and the power of its residuals there.

Arrays have a leading axis of designs, of length one where the cells share theirs. Cells are held
as (design, cells of that design, ...), so that one matrix product serves both cases.
"""

from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Bytes, Floats, Integers
from climreg.core.design import Design
from climreg.core.least_squares import Factor
from climreg.core.linalg import diagonal
from climreg.core.serial import bands
from climreg.core.serial.cosines import cosines_in_place

_EMPTY_BAND_DF = 1e-6


class Power(NamedTuple):
    """What a fit keeps of each cell's residuals.

    Attributes
    ----------
    bands : (cell, band)
    seasons : (cell, month) or None
        Both are shares of the sum of squares.
    lag1 : (cell,)
        The autocorrelation.
    """

    bands: Floats
    seasons: Floats | None
    lag1: Floats

    @classmethod
    def kept(cls, state: Mapping[str, AnyArray], cells: Integers, spectrum: "Spectrum") -> Self:
        """Take that of some cells from a fit's state, which has cells along the last axis."""
        shares = state["band_power"][: len(spectrum.edges) - 1, cells]
        seasons = None if spectrum.seasons is None else state["season_power"][:, cells].T
        return cls(np.ascontiguousarray(shares.T), seasons, state["lag1"][cells])


class Spectrum:
    """An orthonormal basis in the bands of the serial test.

    Parameters
    ----------
    basis : (design, column, row)
        Zero for an aliased column and in any padding, with the gaps closed up.
    counts : (design,) or (1,)
        The numbers of rows, which differ only in long records under a `smooth` design.
    seasons : (design or 1, row) or None

    Attributes
    ----------
    cosines : (design, column, frequency)
        Under a smooth design, the low frequencies only.
    grams : (design, band, column, column)
    widths, leverage, free : (design, band)
    """

    def __init__(
        self, basis: Floats, counts: Integers, seasons: Bytes | None = None, *, smooth: bool = False
    ) -> None:
        self.basis, self.counts, self.seasons, self.smooth = basis, counts, seasons, smooth
        n = int(counts[0])
        self.n_low = bands.n_low(n)
        self.n_low_bands = len(bands.low_edges(self.n_low)) - 1
        self.edges = bands.band_edges(n, smooth=smooth)
        self.in_blocks = smooth and n >= bands.N_BLOCKS
        self._scales = bands.block_scales(counts) if self.in_blocks else np.empty(0)
        rows = np.array(basis, order="C", copy=None if self.in_blocks else True)
        self.cosines = self.transform(rows.reshape(-1, rows.shape[-1])).reshape(*rows.shape[:2], -1)
        self.grams = np.empty((len(basis), len(self.edges) - 1, basis.shape[1], basis.shape[1]))
        for band, (start, stop) in enumerate(pairwise(self.edges)):
            part = self.cosines[:, :, start:stop]
            np.matmul(part, part.swapaxes(1, 2), out=self.grams[:, band])
        self.widths = np.tile(np.diff(self.edges), (len(basis), 1))
        if self.in_blocks:
            self.grams[:, -1] = diagonal(np.vecdot(basis, basis) > 0.5) - self.grams[:, :-1].sum(
                axis=1
            )
            self.widths[:, -1] = counts - self.n_low
        self.leverage = np.einsum("dbcc->db", self.grams)
        self.free = free_df(self.widths, self.leverage)

    @classmethod
    def of(cls, design: Design, factor: Factor) -> Self:
        """Take the basis that a design has on the rows of a batch."""
        seasons = design.seasons_at(factor.batch.rows)
        return cls(factor.basis, factor.counts, seasons, smooth=design.is_smooth)

    @classmethod
    def plain(cls, basis: Floats) -> Self:
        """Take a basis with no padding and no seasons."""
        return cls(basis, np.array([basis.shape[-1]]))

    def transform(self, series: Floats) -> Floats:
        """Give the cosine coefficients of (series, row), which may be overwritten and padded."""
        if self.in_blocks:
            return bands.low_cosines(series, self.counts, self._scales)
        return cosines_in_place(series, self.edges[-1])

    def power(self, residuals: Floats) -> Power:
        """Measure residuals (cell, row), which may be overwritten."""
        counts = self.counts if self.in_blocks else None
        total, lag1, seasons, folded = bands.measure(residuals, self.seasons, counts)
        if self.in_blocks:
            shares = bands.low_shares(folded, self._scales, total)
        else:
            shares = bands.band_sums(self.transform(residuals), self.edges)
            shares /= total[:, None]
        return Power(shares, None if self.seasons is None else seasons, lag1)

    def season_sums(self, series: Floats) -> Floats:
        """Sum the squares of (series, row) in each month."""
        assert self.seasons is not None
        return bands.season_sums(series, np.ascontiguousarray(self.seasons[:, : series.shape[1]]))

    def by_design(self, values: Floats) -> Floats:
        """Turn (cell, ...) into (design, cell, ...)."""
        return values.reshape(len(self.basis), -1, *values.shape[1:])

    def high_levels(self, power: Power) -> Floats:
        """Give the power of one frequency in each high band, as (design, cell, band)."""
        high = slice(self.n_low_bands, None)
        return np.asarray(self.by_design(power.bands)[..., high] * self.inverse_free[..., high])

    @cached_property
    def inverse_free(self) -> Floats:
        """One over each band's df, as (design, 1, band); or zero where it has none."""
        return np.asarray(1 / np.where(self.free > 0, self.free, np.inf)[:, None])

    @cached_property
    def season_counts(self) -> Floats:
        """The number of rows in each month, as (design or 1, 1, month)."""
        assert self.seasons is not None
        has = np.arange(self.seasons.shape[1]) < self.counts[:, None]
        return self.season_sums(has.astype(np.float64))[:, None]

    def season_variances(self, power: Power) -> Floats:
        """Give each month's residual variance over that of all, as (design, cell, month)."""
        assert power.seasons is not None
        scale, pooled = self._season_scales
        return np.asarray(self.by_design(power.seasons) * scale + pooled)

    @cached_property
    def _season_scales(self) -> tuple[Floats, Booleans]:
        counts = self.season_counts
        pooled = counts < bands.LEAST_IN_SEASON
        return self.counts[:, None, None] / np.where(pooled, np.inf, counts), pooled

    def season_df(self) -> Floats:
        """Give the share of the residual df on which each of `season_variances` rests."""
        counts = self.season_counts
        return np.where(counts >= bands.LEAST_IN_SEASON, counts / self.counts[:, None, None], 1)

    def season_shares(self, rows: Floats) -> Floats | None:
        """Give each month's part of contrasts (design, contrast, column) of the basis."""
        if self.seasons is None:
            return None
        if rows.shape[1] > rows.shape[2]:
            return quadratic_forms(rows, self._season_grams)
        series = (rows @ self.basis).reshape(-1, self.basis.shape[-1])
        return self.season_sums(series).reshape(*rows.shape[:2], -1)

    @cached_property
    def _season_grams(self) -> Floats:
        assert self.seasons is not None
        months = (self.seasons[:, None] == month for month in range(bands.N_SEASONS))
        return np.stack([(self.basis * each) @ self.basis.swapaxes(1, 2) for each in months], 1)

    def evenness(self, power: Power) -> Floats:
        """Give the share of a high band's df that its sum of squares has, as (design, cell, 1).

        One band that holds all the high frequencies is far from flat, and is taken as AR(1).
        """
        square = self.by_design(power.lag1)[..., None] ** 2 * self.in_blocks
        return np.asarray((1 - square) / (1 + square))

    def persistence(self, power: Power) -> Floats:
        """Estimate the sum of a series' squared autocorrelations, over all lags, as (cell,)."""
        squares, weights = np.square(self.by_design(power.bands)), 1 / (self.widths + 2)
        if self.in_blocks:
            squares[..., -1:] /= self.evenness(power)
        return np.asarray(
            np.maximum(1, self.counts[:, None] * (squares @ weights[..., None])[..., 0]).ravel()
        )

    @cached_property
    def last_power(self) -> Power:
        """The power of each design's last basis vector."""
        return self.power(self.basis[:, -1].copy())

    def joint_persistence(self, power: Power) -> Floats:
        """Give the mean of each cell's persistence and that of the last basis vector."""
        return (self.persistence(power) + self._last_persistence) / 2

    @cached_property
    def _last_persistence(self) -> Floats:
        return self.persistence(self.last_power)


def free_df(widths: Integers, leverage: Floats) -> Floats:
    """Give the residual df of bands, which is zero for one that the design fills."""
    return np.where(widths - leverage > _EMPTY_BAND_DF, widths - leverage, 0)


def quadratic_forms(rows: Floats, grams: Floats) -> Floats:
    """Give r'Gr as (design, row, gram), from (design, row, column) and (design, gram, ...)."""
    if grams.shape[1] > rows.shape[2]:  # the rows' outer products then take less room
        products = (rows[..., None] * rows[:, :, None]).reshape(*rows.shape[:2], -1)
        return products @ grams.reshape(*grams.shape[:2], -1).swapaxes(1, 2)
    return np.asarray(np.vecdot(rows[:, None] @ grams, rows[:, None]).swapaxes(1, 2))
