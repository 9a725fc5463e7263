"""Races for preparing a field: anomalies, seasons, means and filters."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr
from scipy import signal

import climreg as cr
from timing import Race, different_jobs

GRID = {"lat": np.arange(-89.5, 90), "lon": np.arange(0.5, 360)}


def field(times: pd.DatetimeIndex, step: int = 1) -> xr.DataArray:
    """Make float32 noise on a grid of `step` degrees."""
    coords = {"time": times} | {name: values[::step] for name, values in GRID.items()}
    shape = [len(values) for values in coords.values()]
    values = np.random.default_rng(0).standard_normal(shape, np.float32)
    return xr.DataArray(values, coords, name="tas", attrs={"units": "K"})


def races() -> Iterator[Race]:
    y = field(pd.date_range("1981", periods=480, freq="MS"))
    job = "480 months x 64,800"

    def less_each_month() -> list[np.ndarray]:
        by_month = y.values.reshape(-1, 12, *y.shape[1:])
        return [(by_month - by_month.mean(axis=0)).reshape(y.shape)]

    yield Race(
        f"anomalies, {job}", "NumPy, tuned", lambda: [cr.anomalies(y)], less_each_month, atol=1e-5
    )
    yield Race(
        f"annual means, {job}",
        "xarray's `coarsen`",
        lambda: [cr.seasons(y, "annual", weighted=False)],
        lambda: [y.coarsen(time=12).mean()],
        atol=1e-5,
    )
    yield Race(
        f"area mean, {job}",
        "xarray's `weighted`",
        lambda: [cr.area_mean(y)],
        lambda: [y.weighted(np.cos(np.radians(y["lat"]))).mean(("lat", "lon"))],
        atol=1e-6,
    )
    yield Race(
        f"detrending, {job}",
        "`scipy.signal.detrend`",
        lambda: cr.detrend(y),
        lambda: signal.detrend(y.values, axis=0),
        check=different_jobs,
    )
    butterworth = signal.butter(2, 1 / 120, fs=1, output="sos")
    yield Race(
        f"ten-year low-pass filter, {job}",
        "`scipy.signal.sosfiltfilt`",
        lambda: cr.lowpass(y, years=10),
        lambda: signal.sosfiltfilt(butterworth, y.values, axis=0),
        check=different_jobs,
    )
    daily = field(pd.date_range("1981", "2010-12-31"), step=5)
    yield Race(
        "annual maxima, 10,957 days x 2,592",
        "xarray's `resample`",
        lambda: [cr.seasons(daily, "annual", how="max")],
        lambda: [daily.resample(time="YS").max()],
    )
