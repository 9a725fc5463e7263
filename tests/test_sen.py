"""The Theil-Sen trend."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats

import climreg as cr
from climreg.core import sen
from samples import monthly, red_noise, yearly


@pytest.mark.parametrize("listed", [True, False])
def test_each_cell_equals_scipy(rng, monkeypatch, listed):
    monkeypatch.setattr(sen, "_MOST_LISTED", sen._MOST_LISTED * listed)
    y = (rng.standard_t(2, (41, 6)) + np.arange(41)[:, None] * [0, 0, 0.1, 0.1, -1, 0]).round(0)
    y[:, 2:][rng.random((41, 4)) < 0.15] = np.nan

    fit = cr.trend(y, method="sen", errors="classical")

    for cell in range(6):
        rows = np.flatnonzero(~np.isnan(y[:, cell]))
        expected = stats.theilslopes(y[rows, cell], rows - 20, method="joint")
        assert_allclose([*fit.coef[::-1, cell], *fit.conf_int()[1, :, cell]], expected, atol=1e-12)


def test_with_a_cycle_only_values_of_one_month_are_paired(rng):
    y = monthly(rng.normal(size=100) + 10 * (np.arange(100) % 12))
    later, earlier = np.tril_indices(100, -1)
    same = (later - earlier) % 12 == 0
    slopes = (y.values[later] - y.values[earlier])[same] / (later - earlier)[same] * 120
    variance = sum(n * (n - 1) * (2 * n + 5) / 18 for n in [9] * 4 + [8] * 8)

    fit = cr.trend(y, method="sen", errors="classical")

    score = np.sign(slopes).sum()
    assert_allclose(fit["trend"], np.median(slopes))
    assert_allclose(fit.tvalue[1], (score - np.sign(score)) / variance**0.5)
    assert_allclose(fit.residuals().groupby("time.month").median(), 0, atol=1e-12)


def test_a_daily_cycle_is_taken_out_first(rng):
    days = pd.date_range("2001", "2009-12-31")
    years = np.arange(len(days)) / 365.25

    fit = cr.trend(
        pd.Series(
            10 * np.sin(2 * np.pi * years) + years / 10 + rng.normal(0, 0.1, len(days)), days
        ),
        method="sen",
    )

    assert_allclose(fit["trend"], 1, atol=0.03)


def test_an_outlier_hardly_matters_and_a_perfect_rise_is_significant(rng):
    y = yearly(red_noise(rng, 0.3, 60) + np.arange(60) / 20)
    spoiled = y.mask(y.index == 1951, 500.0)

    assert_allclose(
        cr.trend(spoiled, method="sen")["trend"], cr.trend(y, method="sen")["trend"], rtol=0.1
    )
    assert cr.trend(spoiled, method="sen").pvalue[1] < 0.05 < cr.trend(spoiled).pvalue[1]
    assert cr.trend(yearly(np.arange(40.0) ** 2), method="sen").pvalue[1] < 0.01


def test_a_cell_is_the_same_alone_lazily_and_after_loading(field, tmp_path):
    fit = cr.trend(field, method="sen")

    fit.save(tmp_path / "sen.nc")

    alone = cr.trend(field[:, 1, 1], method="sen").dataset.drop_vars("pvalue_classical")
    xr.testing.assert_allclose(fit.dataset.isel(lat=1, lon=1), alone)
    xr.testing.assert_allclose(
        cr.trend(field.chunk(lat=1), method="sen").compute().dataset, fit.dataset
    )
    xr.testing.assert_identical(cr.load(tmp_path / "sen.nc").conf_int(), fit.conf_int())
    assert fit.summary().startswith("Theil-Sen trend of tas")
    assert_allclose(fit.predict()["mean"][:, 3], fit.fitted()[:, 3])
    with pytest.raises(cr.ClimregError, match="no anova"):
        fit.anova()
