"""Correlation against SciPy and pandas."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats

import climreg as cr
from samples import monthly, red_noise, yearly

PLAIN = {"cycle": False, "errors": "classical"}


@pytest.fixture
def index(rng):
    values = red_noise(rng, 0.7, 120).round(1)
    values[[20, 21, 70]] = np.nan
    return monthly(values, name="index")


@pytest.mark.parametrize("method", ["pearson", "spearman"])
@pytest.mark.parametrize("kind", ["series", "field", "field as x"])
def test_each_cell_and_lag_equals_scipy(field, index, rng, method, kind):
    y, x = (
        field.round(1),
        field.copy(data=rng.normal(size=field.shape)) if kind == "field" else index,
    )
    y, x = (x, y) if kind == "field as x" else (y, x)

    found = cr.correlate(y, x, method=method, lags=[-2, 0, 5], **PLAIN).dataset

    assert found["r"][:, 0, 0].isnull().all()
    for lag in (-2, 0, 5):
        for cell in ({"lat": 1, "lon": 1}, {"lat": 3, "lon": 4}):
            pair = [each.isel(cell, missing_dims="ignore") for each in (y, x.shift(time=lag))]
            pair = pd.DataFrame(np.transpose(pair)).dropna()
            expected = getattr(stats, f"{method}r")(pair[0], pair[1])
            here = found.sel(lag=lag).isel(cell)
            assert_allclose([here.r, here.pvalue, here.nobs], [*expected, len(pair)], rtol=1e-9)


@pytest.mark.parametrize("errors", ["serial", "classical", "neff"])
def test_a_correlation_is_tested_as_the_regression_of_y_on_x(field, index, rng, errors):
    held, options = (
        {"z": rng.normal(size=120)},
        {"trend": True, "errors": errors, "weights": rng.random(120)},
    )

    scan = cr.correlate(field, index, lags=range(-1, 3), given=held, **options)

    for lag in range(-1, 3):
        fit = cr.regress(field, held | {"index": index}, lags={"index": lag}, **options)
        assert_allclose(scan.pvalue.sel(lag=lag), fit.pvalue[-1], rtol=1e-8)
        one = cr.correlate(field, index, lags=lag, given=held, **options).dataset
        xr.testing.assert_allclose(scan.dataset.sel(lag=lag, drop=True), one, rtol=1e-8)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_a_partial_correlation_follows_from_the_plain_ones(rng, method):
    table = pd.DataFrame(rng.normal(size=(50, 3)) @ np.triu(np.ones((3, 3))), columns=list("zxy"))
    r = table.corr(method)

    found = cr.correlate(table["y"], table["x"], given=table["z"], method=method)

    assert_allclose(found.r, (r.y.x - r.y.z * r.x.z) / np.sqrt((1 - r.y.z**2) * (1 - r.x.z**2)))
    assert found.df == 47


def test_a_shared_annual_cycle_is_no_correlation(rng):
    y, x = (monthly(5 * np.sin(np.arange(240) * np.pi / 6) + rng.normal(size=240)) for _ in "yx")

    assert_allclose(cr.correlate(y, x).r, xr.corr(cr.anomalies(y), cr.anomalies(x)))
    assert cr.correlate(y, x, cycle=False).r > 0.9


@pytest.mark.parametrize("lags", [None, [0, 1]])
def test_degenerate_cells_are_flagged(rng, lags):
    x = rng.normal(size=30)
    y = np.column_stack([3 * x + 1, np.full(30, 0.1), np.where(np.arange(30) < 2, x, np.nan), -x])

    found = cr.correlate(y, x, lags=lags, errors="classical").dataset.isel(
        lag=0, missing_dims="ignore"
    )

    np.testing.assert_array_equal(found["r"], [1, np.nan, np.nan, -1])
    assert found["pvalue"].isnull().all()
    assert found["status"].values.tolist() == [16, 8, 2, 16]


def test_fishers_z_for_a_null_and_for_a_difference(rng):
    y, x, z = np.triu(np.ones((3, 3))) @ rng.normal(size=(3, 60))
    first, second, later = cr.correlate(y, x), cr.correlate(y, z), cr.correlate(y[20:], z[20:])
    z1, z2, z3 = (np.arctanh(float(each.r)) for each in (first, second, later))
    between, mean = np.corrcoef(x, z)[0, 1], float(first.r + second.r) / 2
    # Steiger (1980), equations 10 and 14.
    psi = between * (1 - 2 * mean**2) - mean**2 * (1 - 2 * mean**2 - between**2) / 2

    assert_allclose(first.test(0.5).pvalue, 2 * stats.norm.sf(abs(z1 - np.arctanh(0.5)) * 57**0.5))
    assert_allclose(
        first.compare(later).pvalue, 2 * stats.norm.sf(abs(z1 - z3) / (1 / 57 + 1 / 37) ** 0.5)
    )
    expected = (z1 - z2) * (57 / (2 - 2 * psi / (1 - mean**2) ** 2)) ** 0.5
    assert_allclose(first.compare(second, between=between).zvalue, expected)


def test_s6_the_best_lag_allows_for_the_search(rng):
    x = yearly(rng.normal(size=140), 1940)
    noise = xr.DataArray(
        rng.normal(size=(100, 3000)), {"year": 1960 + np.arange(100)}, ("year", "cell")
    )

    scan = cr.correlate(noise, x, lags=range(-12, 13), errors="classical")

    assert (scan.pvalue.min("lag") <= 0.05).mean() > 0.5
    assert 0.035 < (scan.best_lag().pvalue <= 0.05).mean() < 0.065
    real = cr.correlate(noise[:, 0] - x.shift(4).to_xarray(), x, lags=range(-12, 13)).best_lag()
    assert (real.lag, real.r < -0.5, real.pvalue < 1e-6) == (4, True, True)
    with pytest.raises(cr.ClimregError, match="chosen from the data"):
        real.conf_int()


def test_a_table_of_pairs_takes_the_larger_p_and_gives_the_minimum_useful_r(rng):
    table = pd.DataFrame(
        red_noise(rng, 0.6, 60, 3) @ np.tril(np.ones((3, 3))),
        yearly(np.ones(60)).index,
        list("yab"),
    )
    table.iloc[:5, 1] = np.nan

    pairs = cr.correlate(table)

    r = table.corr()
    assert_allclose(pairs.r, r)
    either = [float(cr.correlate(table[p], table[q]).pvalue) for p, q in ("yb", "by")]
    assert_allclose([pairs.pvalue[0, 2], pairs.pvalue[2, 0]], max(either))
    assert either[0] != either[1]
    assert_allclose(pairs.minimum_useful("y", "a").threshold, r.y.a * r.a.b)
    assert "r1y x r12" in pairs.summary()
    xr.testing.assert_allclose(cr.correlate(table.to_xarray()).dataset, pairs.dataset)


@pytest.mark.parametrize(
    "make",
    [
        lambda y, x: cr.correlate(y, x),
        lambda y, x: cr.correlate(y, {"a": x, "b": x**2}, lags=[0, 1]),
        lambda y, x: cr.correlate(y, x, lags=range(3)).best_lag(),
        lambda y, x: cr.correlate(y[:, 2, 2], {"a": x, "b": x**2}, lags=[0, 1]),
        lambda y, x: cr.correlate(xr.Dataset({"a": y, "b": y**2, "c": x})),
        lambda y, x: cr.trend(y).diagnostics(),
    ],
)
def test_results_are_the_same_lazily_and_after_loading(field, index, tmp_path, make):
    result = make(field, index)

    result.save(tmp_path / "r.nc")
    result.save(tmp_path / "r.csv")

    loaded, lazy = cr.load(tmp_path / "r.nc"), make(field.chunk(lon=4), index)
    xr.testing.assert_identical(loaded.dataset, result.dataset)
    assert loaded.summary() == result.summary()
    assert lazy.lazy
    xr.testing.assert_allclose(lazy.compute().dataset, result.dataset)
    assert json.dumps(result.to_dict(), allow_nan=False)


def test_the_monsoon_against_nino34_in_one_command(shared, command):
    rain, nino = (
        shared / "tables" / name
        for name in ("rainfall_area-wt_India_1901-2015.csv", "nino34.long.data")
    )

    done = command("correlate", rain, "-x", nino, "--season", "JJAS", "--json")

    assert json.loads(done.stdout)["r"] == pytest.approx(-0.526, abs=5e-4)


def test_spearman_ranks_the_anomalies(field):
    y = field + 10 * np.sin(field.time.dt.month)

    found = cr.correlate(y, cr.anomalies(y), method="spearman")

    assert_allclose(found.r.values.ravel()[1:], 1)


def test_overlapping_samples_are_not_compared_as_independent(field, index):
    whole, late = (cr.correlate(field, index, period=each) for each in (None, "1995:"))

    with pytest.raises(cr.ClimregError, match="not independent"):
        whole.compare(late)
