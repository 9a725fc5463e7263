"""A design's place among the frequencies and the months, and the power of its residuals there.

See "For each design" in "The serial test" of docs/methods.md.

Arrays have a leading axis of designs, of length one where the cells share theirs. Cells are held
as (design, cells of that design, ...), so that one matrix product serves both cases.
"""

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from climreg.core import lanes
from climreg.core.arrays import AnyArray, Bytes, Floats, Integers
from climreg.core.compile import kernel
from climreg.core.design import Design
from climreg.core.lanes import WIDTH
from climreg.core.least_squares import Factor
from climreg.core.linalg import diagonal
from climreg.core.serial import bands
from climreg.core.serial.cosines import cosines_in_place

# Where a band has fewer degrees of freedom left than this, they are only rounding.
_FILLED_BAND_DF = 1e-6
# For more columns than this, a matrix product in each band is faster than a sum for each pair.
_FEW_COLUMNS = 6


class Power(NamedTuple):
    """What a fit keeps of each cell's residuals.

    Attributes
    ----------
    bands : (cell, band)
        Each band's share of the sum of squares.
    seasons : (cell, month) or None
        Each month's share of it.
    lag1 : (cell,)
        The autocorrelation at lag 1.
    """

    bands: Floats
    seasons: Floats | None
    lag1: Floats

    @classmethod
    def kept(cls, state: Mapping[str, AnyArray], cells: Integers, spectrum: "Spectrum") -> Self:
        """Take some cells' power from a fit's state, which has cells along the last axis."""
        band_shares = state["band_power"][: len(spectrum.edges) - 1, cells]
        season_shares = None
        if spectrum.seasons is not None:
            season_shares = state["season_power"][:, cells].T
        return cls(np.ascontiguousarray(band_shares.T), season_shares, state["lag1"][cells])


class Spectrum:
    """The orthonormal basis U of some designs, in the bands of the serial test.

    Parameters
    ----------
    basis : (design, column, row)
        Zero for an aliased column and in any padding, with the gaps closed up.
    counts : (design,) or (1,)
        The numbers of rows, which differ only in long records under a `smooth` design.
    seasons : (design or 1, row) or None
        Each row's month.
    smooth
        Whether the design is a model in time alone, which rests on the lowest frequencies.

    Attributes
    ----------
    n_low, n_low_bands
        The numbers of frequencies, and of bands, that the noise models describe.
    low, high
        The slices of the bands that the noise models describe, and of the others.
    edges : (band + 1,)
    in_blocks
        Whether the low frequencies come from block sums, and one band holds all the others.
    cosines : (design, column, frequency)
        The transform of the basis. With `in_blocks`, it has the low frequencies only.
    grams : (design, band, column, column)
        H: the Gram matrix of the cosines in each band.
    widths, leverage, residual_df : (design, band)
        The number of frequencies in each band, how many of them the design takes up (the trace of
        H), and what is left (F).
    """

    def __init__(
        self, basis: Floats, counts: Integers, seasons: Bytes | None = None, *, smooth: bool = False
    ) -> None:
        self.basis = basis
        self.counts = counts
        self.seasons = seasons
        self.smooth = smooth

        n_rows = int(counts[0])
        self.n_low = bands.n_low(n_rows)
        self.n_low_bands = len(bands.low_edges(self.n_low)) - 1
        self.low = slice(self.n_low_bands)
        self.high = slice(self.n_low_bands, None)
        self.edges = bands.band_edges(n_rows, smooth=smooth)
        self.in_blocks = smooth and n_rows >= bands.N_BLOCKS

        self.cosines = self._transformed_basis()
        self.grams = self._band_grams()
        self.widths = np.tile(np.diff(self.edges), (len(basis), 1))
        if self.in_blocks:
            self.widths[:, -1] = counts - self.n_low
        self.leverage = np.einsum("dbcc->db", self.grams)
        self.residual_df = band_residual_df(self.widths, self.leverage)

    @classmethod
    def of(cls, design: Design, factor: Factor) -> Self:
        """Take the basis that a design has on the rows of a batch."""
        seasons = design.seasons_at(factor.batch.rows)
        return cls(factor.basis, factor.counts, seasons, smooth=design.is_smooth)

    @classmethod
    def plain(cls, basis: Floats) -> Self:
        """Take a basis with no padding and no seasons."""
        return cls(basis, np.array([basis.shape[-1]]))

    def by_design(self, values: Floats) -> Floats:
        """Turn (cell, ...) into (design, cell, ...)."""
        return values.reshape(len(self.basis), -1, *values.shape[1:])

    def transform(self, series: Floats) -> Floats:
        """Give the cosine coefficients of padded series (series, row), which may be overwritten."""
        if self.in_blocks:
            return bands.low_cosines(series, self.counts, self._block_scales)
        return cosines_in_place(series, self.edges[-1])

    def power(self, residuals: Floats) -> Power:
        """Measure residuals (cell, row), which may be overwritten."""
        if self.in_blocks:
            measures = bands.measure(residuals, self.seasons, self.counts)
            band_shares = bands.low_shares(measures, self._block_scales)
        else:
            measures = bands.measure(residuals, self.seasons, counts=None)
            band_shares = bands.band_sums(self.transform(residuals), self.edges)
            band_shares /= measures.sum_of_squares[:, None]
        season_shares = None if self.seasons is None else measures.season_shares
        return Power(band_shares, season_shares, measures.lag1)

    @cached_property
    def inverse_df(self) -> Floats:
        """1 / F as (design, 1, band). It is zero in a band that the design fills."""
        return inverse_band_df(self.residual_df)[:, None]

    def high_levels(self, power: Power) -> Floats:
        """Give S / F, the power of one frequency, in each high band, as (design, cell, band)."""
        high_power = self.by_design(power.bands)[..., self.high]
        return np.asarray(high_power * self.inverse_df[..., self.high])

    def evenness(self, power: Power) -> Floats:
        """Give the share of a high band's df that its sum of squares has, as (design, cell, 1).

        A narrow band is flat, and has them all. One band that holds all the high frequencies is
        far from flat, and is taken as AR(1).
        """
        lag1 = self.by_design(power.lag1)[..., None]
        if not self.in_blocks:
            return np.ones_like(lag1)
        return np.asarray((1 - lag1**2) / (1 + lag1**2))

    def season_sums(self, series: Floats) -> Floats:
        """Sum the squares of (series, row) in each month, as (series, month)."""
        assert self.seasons is not None
        return bands.season_sums(series, np.ascontiguousarray(self.seasons[:, : series.shape[1]]))

    def season_variances(self, power: Power) -> Floats:
        """Give each month's residual variance over that of all, as (design, cell, month)."""
        assert power.seasons is not None
        return relative_season_variances(self.by_design(power.seasons), self._season_counts)

    def season_df(self) -> Floats:
        """Give the share of the residual df on which each of `season_variances` rests."""
        counts = self._season_counts
        return np.where(counts >= bands.LEAST_IN_SEASON, counts / self.counts[:, None, None], 1)

    def season_shares(self, contrasts: Floats) -> Floats | None:
        """Give each month's part of contrasts of the basis, or None if there are no months.

        The contrasts are (design, contrast, column), and the result is (design, contrast, month).
        """
        if self.seasons is None:
            return None
        n_designs, n_contrasts, n_columns = contrasts.shape
        if n_contrasts > n_columns:
            return quadratic_forms(contrasts, self._season_grams)
        series = (contrasts @ self.basis).reshape(-1, self.basis.shape[-1])
        return self.season_sums(series).reshape(n_designs, n_contrasts, -1)

    @cached_property
    def last_column_power(self) -> Power:
        """The power of each design's last basis vector. In a correlation, that is x."""
        return self.power(self.basis[:, -1].copy())

    def joint_persistence(self, power: Power) -> Floats:
        """Give the mean of each cell's `persistence` and the last basis vector's, as (cell,)."""
        return (self._persistence(power) + self._last_column_persistence) / 2

    def _persistence(self, power: Power) -> Floats:
        squared_shares = np.square(self.by_design(power.bands))
        if self.in_blocks:
            squared_shares[..., -1:] /= self.evenness(power)
        return persistence(squared_shares, self.widths).ravel()

    @cached_property
    def _last_column_persistence(self) -> Floats:
        return self._persistence(self.last_column_power)

    @cached_property
    def _block_scales(self) -> Floats:
        return bands.block_scales(self.counts)

    @cached_property
    def _season_counts(self) -> Floats:
        """The number of rows in each month, as (design or 1, 1, month)."""
        assert self.seasons is not None
        unpadded = np.arange(self.seasons.shape[1]) < self.counts[:, None]
        return self.season_sums(unpadded.astype(np.float64))[:, None]

    @cached_property
    def _season_grams(self) -> Floats:
        """The Gram matrix of the basis on each month's rows, as (design, month, column, column)."""
        assert self.seasons is not None
        seasons = np.ascontiguousarray(self.seasons[:, : self.basis.shape[-1]])
        return _grams(
            self.basis, lambda series, others: bands.season_products(series, others, seasons)
        )

    def _transformed_basis(self) -> Floats:
        n_designs, n_columns, n_rows = self.basis.shape
        # The exact transform overwrites its input. Block sums leave it as it is.
        vectors = np.ascontiguousarray(self.basis) if self.in_blocks else self.basis.copy()
        return self.transform(vectors.reshape(-1, n_rows)).reshape(n_designs, n_columns, -1)

    def _band_grams(self) -> Floats:
        n_designs, n_columns, _ = self.basis.shape
        if n_columns <= _FEW_COLUMNS:
            grams = _grams(self.cosines, partial(bands.band_products, edges=self.edges))
        else:
            grams = np.empty((n_designs, len(self.edges) - 1, n_columns, n_columns))
            for band, (start, stop) in enumerate(pairwise(self.edges)):
                cosines = self.cosines[:, :, start:stop]
                np.matmul(cosines, cosines.swapaxes(1, 2), out=grams[:, band])
        if self.in_blocks:
            # The high band has no cosines, but all the bands together make the identity. A basis
            # vector has a length of one, or of zero if its column is aliased.
            identity = diagonal(np.vecdot(self.basis, self.basis) > 0.5)
            grams[:, -1] = identity - grams[:, :-1].sum(axis=1)
        return grams


def _grams(vectors: Floats, products: Callable[[Floats, Floats], Floats]) -> Floats:
    """Give the Gram matrices (design, part, column, column) of `vectors` (design, column, row).

    `products` sums series (series, row) times others (pattern, row) in each part of the rows.
    """
    n_designs, n_columns, n_rows = vectors.shape
    series = np.ascontiguousarray(vectors).reshape(-1, n_rows)
    by_column = []
    for column in range(n_columns):
        sums = products(series, np.ascontiguousarray(vectors[:, column]))
        by_column.append(sums.reshape(n_designs, n_columns, -1).swapaxes(1, 2))
    return np.ascontiguousarray(np.stack(by_column, axis=-1))


def band_residual_df(widths: Integers, leverage: Floats) -> Floats:
    """Give F, the residual df of bands (..., band). It is zero in a band that the design fills."""
    left = widths - leverage
    return np.where(left > _FILLED_BAND_DF, left, 0)


def inverse_band_df(residual_df: Floats) -> Floats:
    """Give 1 / F, or zero in a band that the design fills."""
    return np.asarray(1 / np.where(residual_df > 0, residual_df, np.inf))


def persistence(squared_shares: Floats, widths: Integers) -> Floats:
    """Estimate the sum of a series' squared autocorrelations over all lags, which is at least 1.

    This is K under "Correlation" in docs/methods.md.

    Parameters
    ----------
    squared_shares : (..., series, band)
        The square of each band's share of the power.
    widths : (..., band)
        The number of frequencies in each band.

    Returns
    -------
    (..., series)
    """
    n_rows = widths.sum(axis=-1, keepdims=True)
    # K is n times the sum over frequencies of the squared level. A band of k frequencies holds a
    # chi-square, whose square has the mean k (k + 2) times the squared level.
    weights = 1 / (widths + 2)
    return np.asarray(np.maximum(1, n_rows * (squared_shares @ weights[..., None])[..., 0]))


def relative_season_variances(shares: Floats, counts: Floats) -> Floats:
    """Give each month's variance over that of all months, or 1 for a month with too few values.

    `shares` (..., month) are the months' shares of the sum of squares, and `counts` (..., month)
    their numbers of values.
    """
    n_rows = counts.sum(axis=-1, keepdims=True)
    too_few = counts < bands.LEAST_IN_SEASON
    scale = n_rows / np.where(too_few, np.inf, counts)
    return np.asarray(shares * scale + np.where(too_few, 1.0, 0.0))


def quadratic_forms(vectors: Floats, grams: Floats) -> Floats:
    """Give v'Gv as (design, vector, gram).

    `vectors` is (design, vector, column), and `grams` is (design, gram, column, column).
    """
    forms = np.empty((len(vectors), grams.shape[1], vectors.shape[1]))
    # A read-only array would make numba compile the kernel again.
    by_column = np.array(vectors.swapaxes(1, 2), order="C")
    _quadratic_forms(by_column, np.ascontiguousarray(grams), forms)
    return forms.swapaxes(1, 2)


@kernel("(f8[:, :, ::1], f8[:, :, :, ::1], f8[:, :, ::1])")
def _quadratic_forms(vectors: Floats, grams: Floats, forms: Floats) -> None:
    """Fill in `forms` (design, gram, vector), from `vectors` (design, column, vector)."""
    n_designs, n_columns, n_vectors = vectors.shape
    held = np.empty((n_columns, WIDTH))
    for design in range(n_designs):
        for start in range(0, n_vectors, WIDTH):
            for column in range(n_columns):
                lanes.store(held, (column, 0), lanes.load_within(vectors, (design, column, start)))
            for gram in range(grams.shape[1]):
                form = lanes.full(0.0)
                for column in range(n_columns):
                    # The matrix is symmetric, so each element below its diagonal counts twice.
                    below = lanes.full(0.0)
                    for other in range(column):
                        below += lanes.load(held, (other, 0)) * grams[design, gram, column, other]
                    value = lanes.load(held, (column, 0))
                    form += value * (below + below + value * grams[design, gram, column, column])
                lanes.store_within(forms, (design, gram, start), form)
