"""Means over cells at each time, in one pass over slabs of time."""

from contextlib import closing
from typing import NamedTuple

import numpy as np
import xarray as xr

from climreg.blocks import stream
from climreg.blocks.threads import over_threads
from climreg.blocks.watch import Meter
from climreg.core import averages
from climreg.core.arrays import Floats, Integers
from climreg.core.markers import may_hold_markers
from climreg.labelled.derived import from_series
from climreg.labelled.notes import Notes
from climreg.labelled.samples import Samples


class Totals(NamedTuple):
    """What one pass finds.

    Attributes
    ----------
    means, counts : (row, ...)
        Of the cells that have a value.
    extremes : (4, ..., cell)
        As in `averages.blank_extremes`.
    """

    means: Floats
    counts: Integers
    extremes: Floats

    @property
    def has_gaps(self) -> bool:
        """Whether some cell has only some of the rows that others have."""
        low, high, _, _ = self.extremes
        return bool(((self.counts > 0) & (self.counts < (low <= high).sum(axis=-1))).any())

    @property
    def may_hold_markers(self) -> bool:
        """Whether a value looks like a marker, which only its whole series can tell."""
        low, high, next_low, next_high = self.extremes
        with np.errstate(invalid="ignore"):
            inner_range = np.maximum(next_high - next_low, 0)
        return bool(may_hold_markers(low, high, inner_range).any())


def screened_totals(
    samples: Samples, weights: xr.Variable, notes: Notes
) -> tuple[xr.Variable, Totals | None]:
    """Give the values without their markers and, unless they are lazy, their weighted totals."""
    values = samples.array.variable.to_base_variable()
    totals = None if values.chunks else _totals(values, weights)
    if samples.declares_markers or (totals and not totals.may_hold_markers):
        return values, totals
    dtype = np.result_type(values.dtype, np.float32)
    values = from_series(samples, np.arange(len(values)), np.asarray, len(values), dtype, notes)
    return values, totals and _totals(values, weights)


def _totals(values: xr.Variable, weights: xr.Variable) -> Totals:
    axes = values.get_axis_num(weights.dims)
    flat = weights.values.ravel().astype(np.float64)
    shape = [size for dim, size in values.sizes.items() if dim not in weights.dims]
    # Each level or member has its own series, and so its own extremes.
    extremes = [averages.blank_extremes(len(flat), values.dtype) for _ in np.ndindex(*shape[1:])]
    means = np.empty((len(values), len(extremes)))
    counts = np.empty(means.shape, np.int64)
    with (
        Meter("Averaging", values.nbytes) as meter,
        closing(stream.ahead(stream.slabs(values, np.arange(len(values))))) as slabs,
    ):
        for first, slab in slabs:
            cells = np.moveaxis(slab, axes, range(-len(axes), 0))
            rows = slice(first, first + len(slab))
            for place, index in enumerate(np.ndindex(*shape[1:])):
                own = cells[(slice(None), *index)].reshape(len(slab), -1)
                found = averages.weighted_means(own, flat, extremes[place], over_threads)
                means[rows, place], counts[rows, place] = found
            meter.add(slab.nbytes)
    by_kind = np.stack(extremes, axis=1).astype(np.float64).reshape(4, *shape[1:], -1)
    return Totals(means.reshape(shape), counts.reshape(shape), by_kind)
