"""The note on predictors that share a trend with y, where the model has none."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from climreg.errors import listing
from climreg.results.settings import Settings
from climreg.show import text

DETRENDED = "pvalue_detrended"
DETRENDED_MEANING = "p-value beyond a trend that is shared with the predictand"
REMEDY = "To fit the trend, pass trend=True (--trend)."
_MOST_DETAILED = 3


def shares_a_trend(dataset: xr.Dataset) -> bool:
    """Tell whether any test of a result was repeated beyond a shared trend."""
    return DETRENDED in dataset and not np.isnan(dataset.variables[DETRENDED].data).all()


def along(dataset: xr.Dataset, dim: str) -> dict[str, xr.Dataset]:
    """Split a result by its terms or its predictors."""
    names = dataset[dim].to_numpy()
    return {str(name): dataset.isel({dim: place}) for place, name in enumerate(names)}


def notes(tests: Mapping[str, xr.Dataset], settings: Settings) -> list[str]:
    """Say which of the named predictors share a trend with y, and what is left beyond it."""
    sharing = {name: table for name, table in tests.items() if shares_a_trend(table)}
    opening = f"{settings.predictand} shares a trend, which the model lacks, with"
    if len(sharing) > _MOST_DETAILED:
        return [f"{opening} {listing(sharing)}. {DETRENDED} is the p beyond it. {REMEDY}"]
    return [
        f"{opening} {name}{_beyond_trend(table, settings.alpha)} {REMEDY}"
        for name, table in sharing.items()
    ]


def _beyond_trend(table: xr.Dataset, alpha: float) -> str:
    """End the sentence on one predictor, with its p-values as they are and beyond the trend."""
    pvalue = table["pvalue"].to_numpy()
    beyond = table[DETRENDED].to_numpy()
    if not beyond.ndim:
        return f": p is {float(pvalue):.2g}, and {float(beyond):.2g} beyond the trend."
    shares = ~np.isnan(beyond)
    tests = text.counted(int(shares.sum()), "test" if "lag" in table.dims else "cell")
    n_significant = np.count_nonzero(pvalue[shares] <= alpha)
    n_beyond = np.count_nonzero(beyond <= alpha)
    return (
        f" in {tests}. Of those, {n_significant:,} have p <= {alpha:g}, and {n_beyond:,} beyond "
        f"the trend ({DETRENDED})."
    )
