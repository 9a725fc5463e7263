"""Notes on what a trend, or the lack of one in the model, does to a test."""

import numpy as np
import xarray as xr

from climreg.core.arrays import Booleans
from climreg.errors import listing
from climreg.labelled.metadata import DETRENDED
from climreg.show import text

# Noise alone bends or wanders in some cells of any map.
_LEAST_BENT, _LEAST_WANDERING = 0.15, 0.5
_FIT_IT = "To fit the trend, pass trend=True (--trend)."


def shared_trend(dataset: xr.Dataset) -> list[str]:
    """Say which predictors share a trend with y, and what is left of them beyond it."""
    if DETRENDED not in dataset or np.isnan(dataset.variables[DETRENDED].data).all():
        return []
    dim = next((each for each in ("term", "predictor") if each in dataset.dims), None)
    if dim is None:
        parts = {dataset.attrs["predictor"]: dataset}
    else:
        parts = {name: dataset.isel({dim: k}) for k, name in enumerate(dataset[dim].to_numpy())}
    shared = {str(name): each for name, each in parts.items() if each[DETRENDED].notnull().any()}
    if "other" in dataset.dims:
        return [f"Some pairs share a trend. {DETRENDED} is their p beyond it. {_FIT_IT}"]
    start = f"{dataset.attrs['predictand']} shares a trend, which the model lacks, with"
    if len(shared) > 3:
        return [f"{start} {listing(shared)}. {DETRENDED} is the p beyond it. {_FIT_IT}"]
    return [f"{start} {name}{_beyond(each)} {_FIT_IT}" for name, each in shared.items()]


def bent(found: Booleans, *, is_series: bool) -> list[str]:
    """Say that a line is a poor summary, if so."""
    note = (
        "The record is plainly bent{}, so one slope sums it up poorly, and the test takes the bend "
        "for slow noise. Fit a shorter period (period=, --period), or a curve: poly(trend, 2)."
    )
    return _where(note, found, _LEAST_BENT, is_series)


def wandering(found: Booleans, *, is_series: bool) -> list[str]:
    """Say that the noise may not be stationary, if so."""
    note = (
        "The residuals look like a random walk{}, and p may then be much too small. Fit the "
        "changes from step to step, or take the noise from a control run (noise=, --noise)."
    )
    return _where(note, found, _LEAST_WANDERING, is_series)


def _where(note: str, found: Booleans, least: float, is_series: bool) -> list[str]:
    if not found.size or found.mean() < least:
        return []
    return [note.format("" if is_series else f" in {found.mean():.0%} of the cells")]


def _beyond(table: xr.Dataset) -> str:
    own, beyond = table["pvalue"].to_numpy(), table[DETRENDED].to_numpy()
    if not beyond.ndim:
        return f": p is {float(own):.2g}, and {float(beyond):.2g} beyond the trend."
    shared, alpha = ~np.isnan(beyond), table.attrs["alpha"]
    tests = text.counted(int(shared.sum()), "test" if "lag" in table.dims else "cell")
    return (
        f" in {tests}. Of those, {np.count_nonzero(own[shared] <= alpha):,} have p <= {alpha:g}, "
        f"and {np.count_nonzero(beyond <= alpha):,} beyond the trend ({DETRENDED})."
    )
