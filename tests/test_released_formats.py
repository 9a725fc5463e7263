"""Results that a released version saved open whole. The files are never rewritten."""

from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import climreg as cr
from samples import months

FOLDER = Path(__file__).parent / "reference" / "format1"


def scattered(*shape):
    """Noise that no change of NumPy's generators can alter."""
    return (np.arange(1, np.prod(shape) + 1) ** 3 % 1009 / 1009).reshape(shape)


COORDS = {"time": months(60), "lat": [0.0, 30.0], "lon": [0.0, 10.0, 20.0]}
POOL = xr.DataArray(scattered(2, 60, 2, 3)[1], COORDS, name="sst", attrs={"units": "K"})
X = {"a": POOL[:, 0, 0].drop_vars(["lat", "lon"]), "local": POOL**2}
Y = (X["a"] + POOL.copy(data=scattered(60, 2, 3)).where(POOL > 0.05)).rename("tas")
MADE = {
    "fit": lambda: cr.regress(Y, X, trend=True),
    "correlation": lambda: cr.correlate(Y, X["a"], lags=[0, 1]),
    "diagnostics": lambda: cr.trend(Y).diagnostics(),
    "selection": lambda: cr.select(Y, X),
    "pool": lambda: cr.select(Y[:, 1, 1], pool=POOL, method="lasso"),
    "hindcast": lambda: cr.hindcast(Y, X, validation="blocks", leave_out=1, gap=0, replicates=0),
}
USES = {
    "fit": [lambda fit: fit.predict(X), lambda fit: fit.anova(), lambda fit: fit.residuals(Y)],
    "correlation": [lambda corr: corr.conf_int(), lambda corr: corr.best_lag().dataset],
    "diagnostics": [],
    "selection": [lambda choice: choice.path(2), lambda choice: choice.predict(X)],
    "pool": [lambda choice: choice.on_pool(), lambda choice: choice.predict(POOL)],
    "hindcast": [lambda verified: verified.forecast(X)],
}


@pytest.mark.parametrize("name", MADE)
def test_format_1_opens_and_gives_what_a_fresh_result_does(name):
    loaded, fresh = cr.load(FOLDER / f"{name}.nc"), MADE[name]()

    for use in [lambda result: result.dataset, *USES[name]]:
        xr.testing.assert_allclose(use(loaded), use(fresh))
