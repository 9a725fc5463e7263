"""EOFs and canonical correlation beside xeofs, where that is installed."""

import importlib.util
import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
import xarray as xr

import climreg as cr
from timing import Race, Timed, best_time, different_jobs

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
    yield Race(job, "xeofs", ours, theirs, rtol=1e-4, atol=1e-5, input_bytes=sst.nbytes)
    yield from _canonical()


def _canonical() -> Iterator[Race]:
    """Hindcast 41 years of 990 cells from 990, with a window of five years withheld."""
    import xeofs

    rng = np.random.default_rng(0)
    coords = {"year": 1980 + np.arange(41), "lat": np.arange(5.0, 38), "lon": np.arange(68.0, 98)}
    shared = rng.normal(size=(41, 5)) * 0.7 ** np.arange(5)

    def driven() -> xr.DataArray:
        scores = shared + rng.normal(size=shared.shape) / 4
        values = np.tensordot(scores, rng.normal(size=(5, 33, 30)), 1)
        return xr.DataArray(values + rng.normal(size=values.shape) / 2, coords)

    y = driven()
    x = driven()

    def in_a_loop() -> list[xr.DataArray]:
        predicted = []
        for year in coords["year"]:
            trains = {"year": abs(coords["year"] - year) > 2}
            model = xeofs.cross.CCA(4, standardize=True, use_coslat=True, n_pca_modes=[5, 4])
            model.fit(x[trains], y[trains], "year")
            predicted.append(model.inverse_transform(Y=model.predict(x.sel(year=[year]))))
        return [xr.concat(predicted, "year").transpose(*y.dims)]

    peer = Timed(*best_time(in_a_loop))
    points = {"components": (5, 4, 4), "intervals": False, "replicates": 0}
    jobs = {
        "CCA with fixed modes, point predictions": {"method": "cca", **points},
        "CCA, the whole default": {"method": "cca"},
        "PCR, the whole default": {"method": "pcr"},
    }
    for job, options in jobs.items():
        yield Race(
            f"{job}, 41 years x 990 x 990",
            "xeofs in the same loop, points",
            lambda options=options: [cr.hindcast(y, pool=x, **options).predicted],
            lambda: peer,
            atol=1e-3,
            check=None if "components" in options else different_jobs,
        )
