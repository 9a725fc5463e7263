"""Which cells count in a map, what each weighs, and a map summed up in a few numbers."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import xarray as xr

from climreg.core.arrays import AnyArray, Floats
from climreg.core.significance import median
from climreg.core.status import UNFITTED, Status
from climreg.labelled.grid.areas import cell_areas
from climreg.show import text


class Weights(NamedTuple):
    """Each cell's weight in a summary, and whether those are areas or all alike."""

    values: Floats
    by_area: bool

    @property
    def whole(self) -> str:
        """What a share of the weights is a share of."""
        return "area" if self.by_area else "cells"


def cell_weights(field: xr.DataArray) -> Weights:
    """Weigh the cells of a map by their areas, where they have any."""
    areas = cell_areas(field)
    if areas is None:
        return Weights(np.ones(field.shape), by_area=False)
    return Weights(areas.variable.set_dims(field.sizes).values, by_area=True)


def fitted_weights(status: xr.DataArray) -> Weights:
    """Give `cell_weights`, with zero where a cell has no fit or does not count."""
    weights = cell_weights(status)
    counts = _is_fitted(status.variable) & _counts(status.variable)
    return weights._replace(values=weights.values * counts.to_numpy())


def on_the_map(values: xr.DataArray, status: xr.DataArray) -> xr.DataArray:
    """Blank the cells that have too little of the period to count, unless no cell has enough."""
    counts = _counts(status.variable)
    if counts.chunks is None and counts.all():
        return values
    blanked = values.variable.where(counts).transpose(*values.dims)
    return values.copy(deep=False, data=blanked.data)


def coverage_note(
    status: xr.DataArray, cell_flags: AnyArray, least_coverage: float | None
) -> list[str]:
    """Say how many cells `on_the_map` leaves out, if any have too little of the period."""
    n_short = int(np.count_nonzero(cell_flags & Status.PARTIAL_RECORD))
    if not n_short:
        return []
    short = f"under {least_coverage:.0%} of the time steps, or none in the first or last tenth"
    if _counts(status.variable).all():
        return [f"Every cell has {short}, so the map is of parts of the period."]
    return [
        "The map, its means and its false discovery rate leave out "
        f"{text.counted(n_short, 'cell')} with {short}. To count them, choose a period that they "
        "cover, or lower coverage= (--coverage)."
    ]


@dataclass(frozen=True)
class MapDigest:
    """The map of one statistic and its test, in a few numbers.

    Attributes
    ----------
    whole
        "area" if the mean and the shares are weighted by area, and else "cells".
    low, high
        The 5th and the 95th percentile of the cells.
    share_significant, share_pointwise
        Of what was tested, the share that passes the false discovery rate, and that passes alpha
        cell by cell.
    """

    whole: str
    sizes: Mapping[Hashable, int]
    mean: float
    low: float
    high: float
    median_df: float
    share_significant: float
    share_pointwise: float

    @classmethod
    def of(cls, table: xr.Dataset, name: str, marks: xr.DataArray, alpha: float) -> "MapDigest":
        """Sum up the variable `name` of a table that has `pvalue` and `status`."""
        values = on_the_map(table[name], table["status"]).to_numpy()
        pvalue = on_the_map(table["pvalue"], table["status"]).to_numpy()
        weighting = cell_weights(table[name])
        weights = weighting.values
        known = ~np.isnan(values)
        low = high = np.nan
        if known.any():
            low, high = np.percentile(values[known], [5, 95])
        tested = weights.sum(where=~np.isnan(pvalue))
        with np.errstate(invalid="ignore"):
            return cls(
                whole=weighting.whole,
                sizes=table[name].sizes,
                mean=np.dot(values[known], weights[known]) / weights.sum(where=known),
                low=low,
                high=high,
                median_df=median(table["df"].to_numpy()) if "df" in table else np.nan,
                share_significant=weights.sum(where=marks.to_numpy()) / tested,
                share_pointwise=weights.sum(where=pvalue <= alpha) / tested,
            )


def _is_fitted(status: xr.Variable) -> xr.Variable:
    fitted: xr.Variable = status & UNFITTED.value == 0
    return fitted


def _counts(status: xr.Variable) -> xr.Variable:
    """Tell which cells count in a map. All do if no fitted cell spans the period."""
    spans_period = status & Status.PARTIAL_RECORD.value == 0
    counts: xr.Variable = spans_period | ~(spans_period & _is_fitted(status)).any()
    return counts
