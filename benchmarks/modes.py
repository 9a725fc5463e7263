"""EOFs beside xeofs, where that is installed."""

import importlib.util
import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

import climreg as cr
from timing import Race

SHAPE = (540, 180, 360)
N_MODES = 10


def field() -> xr.DataArray:
    """Make 45 years of monthly anomalies on a one-degree grid: ten modes, and noise."""
    rng = np.random.default_rng(0)
    n_times, n_lats, n_lons = SHAPE
    scores = rng.normal(size=(n_times, N_MODES)) * 0.8 ** np.arange(N_MODES)
    values = np.tensordot(scores, rng.normal(size=(N_MODES, n_lats, n_lons)), 1)
    values += rng.normal(size=SHAPE)
    coords = {
        "time": pd.date_range("1980", periods=n_times, freq="MS"),
        "lat": np.arange(n_lats) - 89.5,
        "lon": np.arange(n_lons) + 0.5,
    }
    return xr.DataArray(values.astype(np.float32), coords, name="sst")


def races() -> Iterator[Race]:
    """Find ten EOFs, weighted by area. Neither takes an annual cycle out."""
    if importlib.util.find_spec("xeofs") is None:
        print("xeofs is not installed, so the EOFs are skipped.", file=sys.stderr)
        return
    import xeofs

    sst = field()

    def ours() -> list[np.ndarray]:
        modes = cr.eof(sst, modes=N_MODES, cycle=False)
        return [modes.explained.values, abs(modes.scores.values)]

    def theirs() -> list[np.ndarray]:
        model = xeofs.single.EOF(n_modes=N_MODES, use_coslat=True, random_state=0).fit(sst, "time")
        scores = model.scores().transpose("time", "mode")
        standardised = scores / scores.std("time", ddof=1)
        return [model.explained_variance_ratio().values, abs(standardised.values)]

    job = "Ten EOFs of 540 x 180 x 360"
    yield Race(job, "xeofs", ours, theirs, target=5, rtol=1e-4, atol=1e-5, input_bytes=sst.nbytes)
