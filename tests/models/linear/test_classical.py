"""Classical results against statsmodels, cell by cell."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xarray as xr
from numpy.testing import assert_allclose
from scipy import special

import climreg as cr
from climreg.core.student import t_pvalue
from samples import monthly, months


def assert_equals_statsmodels(cell, interval, reference):
    pairs = {
        "coef": reference.params,
        "stderr": reference.bse,
        "tvalue": reference.tvalues,
        "pvalue": reference.pvalues,
        "df": reference.df_resid,
        "nobs": reference.nobs,
        "r2": reference.rsquared,
        "r2_adj": reference.rsquared_adj,
        "sigma2": reference.scale,
        "sigma2_ml": reference.ssr / reference.nobs,
        "loglik": reference.llf,
        "aic": reference.aic,
        "bic": reference.bic,
    }
    for name, expected in pairs.items():
        assert_allclose(cell[name], expected, rtol=1e-9, atol=1e-12, err_msg=name)
    assert_allclose(interval, reference.conf_int(0.1), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("seed", range(60))
def test_every_cell_equals_statsmodels(seed):
    rng = np.random.default_rng(seed)
    n, n_shared = rng.choice([25, 33, 64, 101, 2100]), rng.integers(1, 5)
    shape = [(), (5,), (3, 4), (2, 2, 3)][rng.integers(4)]
    dims = ("sample", *"abc"[: len(shape)])
    dtype = rng.choice(["f8", "f4", "i2", ">f8"])
    values = (20 * rng.normal(size=(n, *shape)) + 50).astype(dtype)
    if values.dtype.kind == "f":
        values[rng.random(values.shape) < rng.choice([0, 0.15])] = np.nan
        values[rng.random(n) < rng.choice([0, 0.1])] = np.nan
    x = {f"x{k}": xr.DataArray(rng.normal(3, 2, n), dims="sample") for k in range(n_shared)}
    x["x0"][rng.random(n) < rng.choice([0, 0.1])] = np.nan
    if shape and rng.random() < 0.5:
        own = rng.normal(size=values.shape).astype(rng.choice(["f4", "f8"]))
        own[rng.random(own.shape) < 0.05] = np.nan
        x["own"] = xr.DataArray(own, dims=dims).transpose(*rng.permutation(dims))
    weights = rng.choice([0, 0.3, 1, 5], n, p=[0.1, 0.3, 0.3, 0.3]) if seed % 2 else None
    intercept = bool(seed % 3)
    y = xr.DataArray(values, dims=dims)
    stored = y.transpose(*rng.permutation(dims))
    stored = stored.copy(data=np.ascontiguousarray(stored))

    fit = cr.regress(stored, x, dim="sample", weights=weights, intercept=intercept)

    interval, fitted, residuals = fit.conf_int(0.9), fit.fitted(), fit.residuals()
    for index in np.ndindex(shape):
        cell = dict(zip(dims[1:], index, strict=True))
        columns = [each.isel(cell, missing_dims="ignore") for each in x.values()]
        design = np.column_stack([np.ones(n)] * intercept + columns)
        series, weight = (
            y.isel(cell).values.astype(float),
            np.ones(n) if weights is None else weights,
        )
        rows = ~np.isnan(series + design.sum(axis=1)) & (weight > 0)
        reference = sm.WLS(series[rows], design[rows], weight[rows]).fit()
        assert_equals_statsmodels(fit.dataset.isel(cell), interval.isel(cell), reference)
        assert_allclose(fitted.isel(cell)[rows], reference.fittedvalues, rtol=1e-9, atol=1e-9)
        assert_allclose(residuals.isel(cell)[rows], reference.resid, atol=1e-9)
        assert residuals.isel(cell)[~rows].isnull().all()


def test_the_cycle_is_a_mean_for_each_month_and_r2_is_measured_against_it(rng):
    y = monthly(10 * np.sin(np.arange(100) * np.pi / 6) + rng.normal(size=100) + 5)
    y[rng.random(100) < 0.1] = np.nan
    table = pd.DataFrame({"y": y, "month": y.time.dt.month, "t": (np.arange(100) - 49.5) / 120})
    reference = smf.ols("y ~ C(month, Sum) + t", table).fit()
    base = smf.ols("y ~ C(month)", table).fit()

    fit = cr.trend(y, errors="classical")

    assert fit.terms == ["intercept", "trend"]
    assert_allclose(fit.coef, reference.params[["Intercept", "t"]], rtol=1e-10)
    assert_allclose(fit.stderr, reference.bse[["Intercept", "t"]], rtol=1e-10)
    assert_allclose(fit.df, reference.df_resid)
    assert_allclose(fit.aic, reference.aic)
    assert_allclose(fit.r2, 1 - reference.ssr / base.ssr)
    assert_allclose(fit.r2_adj, 1 - reference.scale / base.scale)
    assert_allclose(fit.fitted().dropna("time"), reference.fittedvalues)


def test_a_cell_that_lacks_some_months_is_fitted_on_those_it_has(rng):
    y = monthly(rng.normal(size=96) + np.arange(96) % 12)
    summer = y.where(y.time.dt.month.isin([6, 7, 8]))

    masked, dropped = cr.trend(summer), cr.trend(summer.dropna("time"))

    assert masked.status == 0
    later = (dropped.dataset.attrs["trend_origin"] - masked.dataset.attrs["trend_origin"]) / 10
    assert_allclose(masked["intercept"] + later * masked["trend"], dropped["intercept"])
    assert_allclose(masked["trend"], dropped["trend"], rtol=1e-10)
    assert_allclose(masked.pvalue[1], dropped.pvalue[1], rtol=1e-8)


def test_without_an_intercept_the_cycle_has_a_mean_of_zero(rng):
    x = rng.normal(size=60)
    y = monthly(2 * x + np.cos(np.arange(60) * np.pi / 6))

    fit = cr.regress(y, {"x": x}, intercept=False)

    assert fit.terms == ["x"]
    assert_allclose(fit.fitted(), y, atol=1e-12)


def test_categories_are_coded_against_their_first_level(rng):
    table = pd.DataFrame(
        {"y": rng.normal(size=40), "phase": rng.choice(["warm", "cold", "no"], 40)}
    )

    fit = cr.regress(table["y"], table[["phase"]])

    assert fit.terms == ["intercept", "phase[no]", "phase[warm]"]
    assert_allclose(fit.pvalue, smf.ols("y ~ phase", table).fit().pvalues)


def test_a_large_field_agrees_with_numpy_in_every_batch(rng):
    values = rng.normal(size=(48, 40_000))
    values[:7, 10_000:20_000] = np.nan
    design = np.column_stack([np.ones(48), (np.arange(48) - 23.5) / 120])

    fit = cr.trend(xr.DataArray(values, {"time": months(48)}, ("time", "cell")), cycle=False)

    expected = np.linalg.pinv(design) @ values
    expected[:, 10_000:20_000] = np.linalg.pinv(design[7:]) @ values[7:, 10_000:20_000]
    assert_allclose(fit.coef, expected, atol=1e-12)


def test_the_tail_of_t_equals_scipys(rng):
    tvalue, df = 10 ** rng.uniform(-6, 3, 100_000), 10 ** rng.uniform(0, 7, 100_000)

    assert_allclose(t_pvalue(tvalue, df), 2 * special.stdtr(df, -tvalue), rtol=1e-11, atol=1e-290)
    edge = t_pvalue(np.array([0, np.inf, np.nan, 1]), np.array([5, 5, 5, np.nan]))
    assert_allclose(edge, [1, 0, np.nan, np.nan])
