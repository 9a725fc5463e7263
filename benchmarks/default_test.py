"""Races for the default test, on records as ragged and as long as observations are."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr
import xskillscore

import climreg as cr
from regression import tuned_by_hand
from timing import Race, different_jobs


def noise(dates: pd.DatetimeIndex, n_cells: int, seed: int = 0) -> xr.DataArray:
    """Make float32 noise of (time, cell)."""
    values = np.random.default_rng(seed).standard_normal((len(dates), n_cells), dtype=np.float32)
    return xr.DataArray(values, {"time": dates}, ["time", "cell"], "tas")


def ragged(whole: xr.DataArray, gaps: float) -> xr.DataArray:
    """Start each cell at a random time in the first half, and blank a share of its values."""
    rng, (n_rows, n_cells) = np.random.default_rng(3), whole.shape
    started = np.arange(n_rows)[:, None] >= rng.integers(0, n_rows // 2, n_cells)
    return whole.where(started & (rng.random(whole.shape) >= gaps))


def months(n: int) -> pd.DatetimeIndex:
    return pd.date_range("1850-01", periods=n, freq="MS")


def races() -> Iterator[Race]:
    for n in (540, 541):
        yield from _correlations(n)
    # The map of 540 months is among the races of regression.py.
    yield _trend_map(541)
    for n in (2076, 2081):
        whole = noise(months(n), 2592)
        yield _gaps(f"{n:,} months x 2,592, late starts, 10% gaps", ragged(whole, 0.1), whole)
    for n in (16436, 16447):
        yield _stations(ragged(noise(pd.date_range("1980", periods=n), 500), 0.03))


def _trend_map(n: int) -> Race:
    y = noise(months(n), 180_000)
    line = np.column_stack([np.ones(n), (np.arange(n) - (n - 1) / 2) / 120])
    return Race(
        f"trend map, {n} months",
        "NumPy, tuned, classical",
        lambda: [cr.trend(y, cycle=False).coef],
        lambda: tuned_by_hand(y.values, line)[:1],
    )


def _correlations(n: int) -> Iterator[Race]:
    y, x = noise(months(n), 60_000), noise(months(n), 60_000, seed=1)

    def effective() -> list[xr.DataArray]:
        xskillscore.pearson_r_eff_p_value(y, x, dim="time")
        return [xskillscore.pearson_r(y, x, dim="time")]

    yield Race(
        f"two fields of {n} x 60,000",
        "xskillscore",
        lambda: [cr.correlate(y, x, cycle=False).r],
        effective,
        atol=1e-6,
    )
    yield Race(
        f"25 lags, {n} months",
        "climreg, one lag",
        lambda: [cr.correlate(y, x[:, 0], lags=range(-12, 13)).r[12]],
        lambda: [cr.correlate(y, x[:, 0]).r],
    )


def _gaps(job: str, y: xr.DataArray, whole: xr.DataArray) -> Race:
    ours, theirs = (lambda data=data: cr.trend(data) for data in (y, whole))
    return Race(job, "climreg, no gaps", ours, theirs, check=different_jobs)


def _stations(y: xr.DataArray) -> Race:
    return Race(
        f"{len(y):,} days x 500, late starts, 3% gaps",
        "climreg, classical",
        lambda: [cr.trend(y).coef],
        lambda: [cr.trend(y, errors="classical").coef],
    )
