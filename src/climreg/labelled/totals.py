"""Means over cells at each time, in one pass that also looks for missing markers."""

import functools
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from climreg.blocks.reduce import sum_over_cells
from climreg.core.arrays import AnyArray, Floats
from climreg.core.averages import sums
from climreg.core.markers import may_hold_markers
from climreg.labelled.derived import from_series
from climreg.labelled.notes import Notes
from climreg.labelled.samples import Samples


class Totals(NamedTuple):
    """What one pass over a field finds.

    Attributes
    ----------
    means, counts : (row, ...)
        The weighted mean, and the number, of the cells that have a value. They are Dask arrays if
        the field is one.
    extremes : (4, ..., cell)
        As in `sums.blank_extremes`. Each level or member has its own series, and so its own
        extremes. A lazy field has not been read, and its axis of cells is empty.
    """

    means: Any
    counts: Any
    extremes: Floats

    @property
    def may_have_gaps(self) -> bool:
        """Whether some cell has only some of the rows that others have. A lazy field may."""
        if not isinstance(self.counts, np.ndarray):
            return True
        low, high, _, _ = self.extremes
        n_cells_with_values = (low <= high).sum(axis=-1)
        return bool(((self.counts > 0) & (self.counts < n_cells_with_values)).any())


def screened_totals(
    samples: Samples, weights: xr.Variable, notes: Notes
) -> tuple[xr.Variable, Totals]:
    """Give the values without their markers, and their totals over the dimensions of `weights`."""
    values = samples.array.variable.to_base_variable()
    if samples.declares_markers:
        return values, _totals(values, weights)
    # Screening needs whole series, and makes a new field. The extremes mostly show that there is
    # nothing to screen, but those of a lazy field cannot be known yet.
    if values.chunks is None:
        totals = _totals(values, weights)
        if not _suggest_markers(totals.extremes):
            return values, totals
    n_rows = len(values)
    dtype = np.result_type(values.dtype, np.float32)
    screened = from_series(samples, np.arange(n_rows), np.asarray, n_rows, dtype, notes)
    return screened, _totals(screened, weights)


def _totals(values: xr.Variable, weights: xr.Variable) -> Totals:
    layers = [values.sizes[dim] for dim in values.dims[1:] if dim not in weights.dims]
    if values.chunks is None:
        # Such a field comes in slabs that hold all its cells, so each slab can update these.
        extremes = sums.blank_extremes((*layers, weights.size), values.dtype)
        sum_part = functools.partial(sums.weighted_sums, extremes=extremes)
    else:
        extremes = sums.blank_extremes((*layers, 0), values.dtype)
        sum_part = functools.partial(sums.weighted_sums, extremes=None)
    row_sums = sum_over_cells(sum_part, values, weights, n_sums=sums.N_SUMS, title="Averaging")
    weight = row_sums[..., sums.WEIGHT]
    return Totals(
        means=row_sums[..., sums.WEIGHTED_TOTAL] / np.where(weight > 0, weight, np.nan),
        counts=row_sums[..., sums.COUNT].astype(np.int64),
        extremes=extremes.astype(np.float64, copy=False),
    )


def _suggest_markers(extremes: AnyArray) -> bool:
    """Tell whether some cell's extreme looks like a marker, which only its series can confirm."""
    low, high, next_low, next_high = extremes
    with np.errstate(invalid="ignore"):
        inner_range = np.maximum(next_high - next_low, 0)
    return bool(may_hold_markers(low, high, inner_range).any())
