"""The covariance of a fit's estimates under the noise of a control run, or of an ensemble.

A *segment* is a stretch of a run that is as long as the record. The fit is applied to every
segment, and the spread of the results is that of the estimates. See "Noise from a control run" in
docs/methods.md.
"""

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
# A segment needs this share of the record's times. Shares come from an FFT, and so are rounded.
_LEAST_PRESENT = 0.9
_ROUNDING = 1e-9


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
        The calendar month of each row.
    """

    runs: Sequence[Cells]
    steps: Integers
    seasons: Bytes | None

    @property
    def n_steps(self) -> int:
        """The length of a run, with its gaps."""
        return int(self.steps.max()) + 1

    @property
    def n_values(self) -> int:
        """The size of one cell's noise."""
        return len(self.runs) * self.n_steps

    def covariance(self, design: Design, factor: Factor, cells: Integers) -> tuple[Floats, Floats]:
        """Give the mean of (U'z)(U'z)' over the segments z, and its df, for a batch's cells.

        Returns
        -------
        covariance : (cell, column, column)
        df : (cell,)
            Zero where no segment is as long as the record, or none varies. Both results have just
            one cell where all share a design and their noise.
        """
        filters = _filters(design, factor)
        record_length = filters.shape[-1]
        cells_share_noise = not any(np.ptp(run.cell_offsets[cells]) for run in self.runs)
        noise = self._noise(cells[:1] if cells_share_noise else cells)
        present = ~np.isnan(noise)
        noise[~present] = 0

        # These arrays are (cell, run, start of the segment).
        share_present = _share_present(design, present)
        in_season = self._starts_in_season(design)[: share_present.shape[-1]]
        has_both_ends = present[..., : len(in_season)] & present[..., record_length - 1 :]
        usable = in_season & has_both_ends & (share_present > _LEAST_PRESENT - _ROUNDING)
        # A segment with gaps has less variance, in proportion, and its weight makes up for that.
        weights = np.where(usable, 1 / np.maximum(share_present, _LEAST_PRESENT), 0)
        weights /= usable.sum(axis=(1, 2), keepdims=True)

        loadings = _sliding_products(filters, noise) * np.sqrt(weights)[:, None]
        loadings = loadings.reshape(*loadings.shape[:2], -1)
        covariance = loadings @ loadings.swapaxes(1, 2)

        # These are (cell, run). The steps to spare are those by which a run outlasts the record.
        has_segments = usable.any(axis=-1)
        spare_steps = usable.sum(axis=-1) / in_season.mean() - 1
        run_df = np.maximum(1, _OVERLAP_GAIN * spare_steps / record_length)
        varies = np.trace(covariance, axis1=1, axis2=2) > 0
        df = np.where(varies, np.where(has_segments, run_df, 0).sum(axis=-1), 0)

        if len(self.runs) > 1:
            # The members have lost their mean, and with it one member's degrees of freedom.
            n_members = np.maximum(1, has_segments.sum(axis=-1))
            return covariance, df * (1 - 1 / n_members)
        # The run has lost its own mean, and with it a part of its segments' means.
        variance_of_means = (weights * _running_means(noise, record_length) ** 2).sum(axis=(1, 2))
        share_lost = record_length / np.maximum(spare_steps[:, 0], record_length)
        variance_lost = (variance_of_means * share_lost)[:, None, None]
        constant_loadings = filters.sum(axis=-1)
        restored = variance_lost * constant_loadings[..., None] * constant_loadings[:, None]
        return covariance + restored, df

    def _noise(self, cells: Integers) -> Floats:
        """Give the noise as (cell, run, step), with NaN in the gaps."""
        noise = np.full((len(cells), len(self.runs), self.n_steps), np.nan)
        for place, run in enumerate(self.runs):
            values = run.gather(cells)
            if run.screen:
                values, _ = without_markers(values)
            noise[:, place, self.steps] = values
        noise[np.isinf(noise)] = np.nan
        if len(self.runs) > 1:
            # The ensemble's mean is the forced part. Taking it out also shrinks the noise.
            n_members = np.count_nonzero(~np.isnan(noise), axis=1, keepdims=True)
            noise -= np.nansum(noise, axis=1, keepdims=True) / n_members
            noise *= np.sqrt(n_members / np.where(n_members > 1, n_members - 1, np.nan))
        return noise

    def _starts_in_season(self, design: Design) -> Booleans:
        """Tell which steps of a run fall in the record's own first month."""
        if self.seasons is None or design.seasons is None:
            return np.ones(self.n_steps, np.bool_)
        in_season = np.zeros(self.n_steps, np.bool_)
        in_season[self.steps] = self.seasons == design.seasons[0]
        return in_season


def _filters(design: Design, factor: Factor) -> Floats:
    """Give the weights that U'y puts on y, as (design, column, step), with zero in the gaps."""
    n_rows = factor.counts[0]
    steps = design.steps - design.steps.min()
    weights = factor.unpadded_basis * factor.root_weights[:, None, :n_rows]
    places = np.broadcast_to(steps[factor.batch.rows[:, None, :n_rows]], weights.shape)
    filters = np.zeros((*weights.shape[:2], steps.max() + 1))
    np.put_along_axis(filters, places, weights, axis=-1)
    return filters


def _share_present(design: Design, present: Booleans) -> Floats:
    """Give the share of the record's times at which each segment (cell, run, start) has values."""
    steps = design.steps - design.steps.min()
    averaging = np.zeros((1, 1, steps.max() + 1))
    averaging[..., steps] = 1 / design.n_rows
    return _sliding_products(averaging, present.astype(np.float64))[:, 0]


def _running_means(noise: Floats, length: int) -> Floats:
    """Give the mean of each segment of the noise (cell, run, step), as (cell, run, start)."""
    sums = np.cumsum(np.pad(noise, [(0, 0), (0, 0), (1, 0)]), axis=-1, dtype=np.float64)
    return np.asarray((sums[..., length:] - sums[..., :-length]) / length)


def _sliding_products(filters: Floats, noise: Floats) -> Floats:
    """Apply filters (design, column, step) to each segment of the noise (cell, run, step).

    The result is (cell, column, run, start).
    """
    size = scipy.fft.next_fast_len(noise.shape[-1], real=True)
    cross_spectra = (
        scipy.fft.rfft(filters, size).conj()[:, :, None] * scipy.fft.rfft(noise, size)[:, None]
    )
    n_segments = noise.shape[-1] - filters.shape[-1] + 1
    return np.asarray(scipy.fft.irfft(cross_spectra, size)[..., :n_segments])
