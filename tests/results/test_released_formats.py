"""Results that a released version saved open whole. The files are never rewritten."""

import numpy as np
import pytest
import xarray as xr

import climreg as cr
from samples import REFERENCE, months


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
LONG = xr.DataArray(scattered(2, 300, 3), {"time": months(300)}, ["part", "time", "cell"], "tas")
LONG_Y = LONG[0].rolling(time=3, min_periods=1).mean().where(LONG[1] > [0, 0.1, 0.6])
LONG_MADE = {
    "long_trend": lambda: cr.trend(LONG_Y),
    "long_index": lambda: cr.regress(LONG_Y, {"a": LONG[1, :, 0]}),
}
# What rests on the default test, which format 1 had in an earlier form.
TESTED = ["stderr", "tvalue", "df", "pvalue", "z_stderr", "score", "fvalue", "lower", "upper"]
TESTED += ["mean_lower", "mean_upper", "reset", "reset_pvalue", "breusch_pagan_pvalue"]
ADDED_SINCE = ["pvalue_detrended", "spearman", "two_afc", "generalised_roc", "crps"]
USES = {
    "fit": [lambda fit: fit.predict(X), lambda fit: fit.anova(), lambda fit: fit.residuals(Y)],
    "correlation": [lambda corr: corr.conf_int(), lambda corr: corr.best_lag().dataset],
    "diagnostics": [],
    "selection": [lambda choice: choice.path(2), lambda choice: choice.predict(X)],
    "pool": [lambda choice: choice.on_pool(), lambda choice: choice.predict(POOL)],
    "hindcast": [lambda verified: verified.forecast(X)],
}


def as_dataset(found):
    return found.to_dataset() if isinstance(found, xr.DataArray) else found


@pytest.mark.parametrize("name", MADE)
def test_format_1_opens_and_gives_the_estimates_that_a_fresh_result_does(name):
    loaded, fresh = cr.load(REFERENCE / "format1" / f"{name}.nc"), MADE[name]()

    for use in [lambda result: result.dataset, *USES[name]]:
        ours, theirs = as_dataset(use(loaded)), as_dataset(use(fresh))
        theirs = theirs.drop_vars(ADDED_SINCE, errors="ignore")
        tested = [each for each in (*TESTED, "conf_int") if each in theirs]
        xr.testing.assert_allclose(ours.drop_vars(tested), theirs.drop_vars(tested))
        xr.testing.assert_equal(ours[tested].isnull(), theirs[tested].isnull())


@pytest.mark.parametrize("name", ["fit", *LONG_MADE])
def test_format_1_keeps_its_saved_tests(name):
    path = REFERENCE / "format1" / f"{name}.nc"
    loaded = cr.load(path)

    with xr.open_dataset(path) as saved:
        for statistic in ("stderr", "df", "pvalue"):
            expected = [saved[f"{term}_{statistic}"] for term in loaded.terms]
            np.testing.assert_array_equal(loaded.dataset[statistic], expected)


@pytest.mark.parametrize("name", ["fit", *LONG_MADE])
def test_format_1_s_spectrum_serves_new_tests_and_is_saved_again(name, tmp_path):
    loaded, fresh = cr.load(REFERENCE / "format1" / f"{name}.nc"), (MADE | LONG_MADE)[name]()
    loaded.save(tmp_path / "again.nc")

    for use in (lambda fit: fit.test().fvalue ** 0.5, lambda fit: fit.sigma2_interval()):
        # Its bands were wider, and it had no variance by month.
        xr.testing.assert_allclose(use(loaded), use(fresh), rtol=0.15)
        xr.testing.assert_equal(use(loaded), use(cr.load(tmp_path / "again.nc")))


FORMAT_2 = {
    **LONG_MADE,
    "fit": MADE["fit"],
    "control": lambda: cr.trend(Y[:, 0, 0], noise=LONG[0, :, 0]),
    "pools": lambda: cr.select(Y[:, 1, 1], pool={"a": POOL, "b": POOL**2}, method="lasso"),
}


@pytest.mark.parametrize("name", FORMAT_2)
def test_format_2_opens_and_gives_what_a_fresh_result_does(name):
    loaded, fresh = cr.load(REFERENCE / "format2" / f"{name}.nc"), FORMAT_2[name]()

    xr.testing.assert_allclose(loaded.dataset, fresh.dataset)
    xr.testing.assert_allclose(loaded.predict(), fresh.predict())


YEARLY = xr.DataArray(scattered(50, 3), {"year": 1950 + np.arange(50)}, ["year", "cell"], "tas")
INDEX = {"a": LONG[1, :, 0]}
LATER_KINDS = {
    "best_bend": lambda: cr.trend(YEARLY, breaks="best"),
    "best_lags": lambda: cr.regress(LONG_Y, INDEX, lags={"a": range(3)}, best_lags=True),
    "running": lambda: cr.trend(YEARLY, window=30),
    "groups": lambda: cr.trend(LONG[0], group=["DJF", "JJA"]),
    "comparison": lambda: cr.trend(YEARLY).compare(cr.trend(YEARLY**2)),
    "ensemble": lambda: cr.trend(YEARLY).ensemble("cell", observed=0.01),
    "counts": lambda: cr.trend((5 * YEARLY).round(), family="poisson"),
    "quantile": lambda: cr.trend(YEARLY, quantile=0.7),
    "cca": lambda: cr.hindcast(YEARLY, pool=YEARLY**2, method="cca", replicates=0),
    "eof": lambda: cr.eof(YEARLY, modes=2),
    "verification": lambda: cr.verify(YEARLY, YEARLY**2),
    "attribution": lambda: cr.trend(-np.log(YEARLY + 0.01), family="gev").attribute(2),
}


@pytest.mark.parametrize("name", LATER_KINDS)
def test_format_2_opens_for_every_kind(name):
    loaded, fresh = cr.load(REFERENCE / "format2" / f"{name}.nc"), LATER_KINDS[name]()

    assert type(loaded) is type(fresh)
    xr.testing.assert_allclose(loaded.dataset, fresh.dataset, rtol=1e-4)
    if isinstance(fresh, cr.Fit):
        xr.testing.assert_allclose(loaded.predict(), fresh.predict())
