"""The covariance of a fit's estimates under the noise of a control run, or of an ensemble."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.fft

from climreg.core.arrays import Booleans, Bytes, Floats, Integers
from climreg.core.cells import Cells
from climreg.core.design import Design
from climreg.core.least_squares import Factor
from climreg.core.markers import without_markers

# Overlapping segments give half as many df again as separate ones would.
_OVERLAP_GAIN = 1.5
_LEAST_PRESENT = 0.9


@dataclass(frozen=True)
class Control:
    """Unforced variability on y's cells.

    Attributes
    ----------
    runs
        One run with its mean cycle taken out, or the members of an ensemble as they are.
    steps : (row,)
        The time of each row, in y's time steps, from zero.
    seasons : (row,) or None
    """

    runs: Sequence[Cells]
    steps: Integers
    seasons: Bytes | None

    @property
    def n_values(self) -> int:
        """The size of one cell's noise."""
        return len(self.runs) * (int(self.steps.max()) + 1)

    def covariance(self, design: Design, factor: Factor, cells: Integers) -> tuple[Floats, Floats]:
        """Give the mean of (U'z)(U'z)' over the segments z, and its df, for a batch's cells.

        Both have one cell where all share a design and their noise. The df is zero where no
        segment is as long as the record, or none varies.
        """
        filters = _on_steps(design, factor)
        if not any(np.ptp(run.cell_offsets[cells]) for run in self.runs):
            cells = cells[:1]
        noise, span = self._noise(cells), filters.shape[-1]
        present = ~np.isnan(noise)
        noise[~present] = 0
        wanted = np.zeros((1, 1, span))
        wanted[..., design.steps - design.steps.min()] = 1 / design.n_rows
        share = _sliding_products(wanted, present.astype(np.float64))[:, 0]
        in_season = self._in_season(design, share.shape[-1])
        used = (share > _LEAST_PRESENT - 1e-9) & in_season
        used &= present[..., span - 1 :] & present[..., : len(in_season)]
        weights = used / np.maximum(share, _LEAST_PRESENT) / used.sum(axis=(1, 2), keepdims=True)
        loadings = _sliding_products(filters, noise) * np.sqrt(weights)[:, None]
        loadings = loadings.reshape(*loadings.shape[:2], -1)
        covariance = loadings @ loadings.swapaxes(1, 2)
        n_segments = used.sum(axis=-1) / in_season.mean()
        df = (np.maximum(1, _OVERLAP_GAIN * (n_segments - 1) / span) * used.any(axis=-1)).sum(-1)
        df = df * (np.einsum("caa->c", covariance) > 0)
        if len(self.runs) > 1:
            return covariance, df * (1 - 1 / np.maximum(1, used.any(axis=-1).sum(axis=-1)))
        # The run has lost its own mean, and with it a part of its segments' means.
        lost = (weights * _running_means(noise, span) ** 2).sum(axis=(1, 2))
        lost *= span / np.maximum(n_segments[:, 0] - 1, span)
        level = filters.sum(axis=-1)
        return covariance + lost[:, None, None] * level[..., None] * level[:, None], df

    def _noise(self, cells: Integers) -> Floats:
        """Give (cell, run, step), with NaN in the gaps."""
        noise = np.full((len(cells), len(self.runs), int(self.steps.max()) + 1), np.nan)
        for place, run in enumerate(self.runs):
            values = run.gather(cells)
            noise[:, place, self.steps] = without_markers(values)[0] if run.screen else values
        noise[np.isinf(noise)] = np.nan
        if len(self.runs) > 1:
            count = np.count_nonzero(~np.isnan(noise), axis=1, keepdims=True)
            noise -= np.nansum(noise, axis=1, keepdims=True) / count
            noise *= np.sqrt(count / np.where(count > 1, count - 1, np.nan))
        return noise

    def _in_season(self, design: Design, n_segments: int) -> Booleans:
        """Tell which segments start in the record's own first month."""
        starts = np.ones(int(self.steps.max()) + 1, np.bool_)
        if self.seasons is not None and design.seasons is not None:
            starts[:] = False
            starts[self.steps] = self.seasons == design.seasons[0]
        return starts[:n_segments]


def _on_steps(design: Design, factor: Factor) -> Floats:
    """Give the weights that U'y puts on y, as (design, column, step), with zero in the gaps."""
    count, steps = factor.counts[0], design.steps - design.steps.min()
    weights = factor.unpadded_basis * factor.root_weights[:, None, :count]
    places = np.broadcast_to(steps[factor.batch.rows[:, None, :count]], weights.shape)
    filters = np.zeros((*weights.shape[:2], steps.max() + 1))
    np.put_along_axis(filters, places, weights, axis=-1)
    return filters


def _running_means(values: Floats, span: int) -> Floats:
    sums = np.cumsum(np.pad(values, [(0, 0), (0, 0), (1, 0)]), axis=-1, dtype=np.float64)
    return np.asarray((sums[..., span:] - sums[..., :-span]) / span)


def _sliding_products(filters: Floats, noise: Floats) -> Floats:
    """Apply filters to each segment of (cell, run, step), giving (cell, column, run, start)."""
    size = scipy.fft.next_fast_len(noise.shape[-1], real=True)
    products = (
        scipy.fft.rfft(filters, size).conj()[:, :, None] * scipy.fft.rfft(noise, size)[:, None]
    )
    n_segments = noise.shape[-1] - filters.shape[-1] + 1
    return np.asarray(scipy.fft.irfft(products, size)[..., :n_segments])
