"""The Theil-Sen trend."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats

import climreg as cr
from climreg.core.sen import slopes
from climreg.core.sen.groups import Groups
from samples import monthly, red_noise, yearly


@pytest.mark.parametrize("listed", [True, False])
def test_each_cell_equals_scipy(rng, monkeypatch, listed):
    monkeypatch.setattr(slopes, "MOST_LISTED", slopes.MOST_LISTED * listed)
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


LONG = {
    "noise": lambda rng, n: rng.normal(size=n),
    "a steep fall": lambda rng, n: 1e6 - np.arange(n) + rng.normal(size=n),
    "wild outliers": lambda rng, n: rng.standard_cauchy(n) ** 3,
    "rounded": lambda rng, n: np.round(rng.normal(size=n) + np.arange(n) / n),
    "mostly dry": lambda rng, n: np.maximum(0, rng.normal(size=n) + np.arange(n) / n - 0.4),
    "a line": lambda _, n: 0.1 * np.arange(n),
    "stairs": lambda _, n: np.arange(n) // 7 * 1.0,
    "constant": lambda _, n: np.full(n, 3.3),
}


@pytest.mark.parametrize("n_groups", [1, 3])
@pytest.mark.parametrize("shape", LONG)
def test_counted_slopes_are_those_of_the_sorted_list(rng, monkeypatch, shape, n_groups):
    times = np.sort(rng.choice(1500, 1300, replace=False))
    values, groups = LONG[shape](rng, 1500)[times], times % n_groups
    first, second = np.nonzero(np.triu(groups[:, None] == groups, 1))
    listed = np.sort((values[second] - values[first]) / (times[second] - times[first]))
    edges = np.searchsorted(listed, [-1e-99, 1e-99])[:, None] + [-1, 0]
    places = np.r_[0, len(listed) - 1, rng.integers(len(listed), size=30), edges.ravel()]
    places = places.clip(0, len(listed) - 1)

    in_groups = Groups.of(times[None] * 1.0, groups[None], n_groups)
    counted = slopes.Slopes(times[None] * 1.0, values[None], in_groups)

    assert counted.n_pairs[0] == len(listed)
    # The slopes are searched for, and then listed from a bracket that is far from most of them.
    for most_listed in (0, len(listed)):
        monkeypatch.setattr(slopes, "MOST_LISTED", most_listed)
        found, score = counted.order_statistics(places[None], np.array([[1e-3, 2e-3]]))
        np.testing.assert_allclose(found[0], listed[places], rtol=1e-12)
        assert score[0] == np.sign(listed).sum()


def test_months_that_are_always_dry_leave_no_median_slope(rng):
    wet = np.tile(np.arange(12) >= 5, 40)
    rain = wet * (rng.gamma(9, 10, 480) + np.linspace(0, 200, 480))
    rain = pd.Series(
        np.where(np.tile(np.arange(12) == 5, 40), 7.0, rain),
        pd.date_range("1980", periods=480, freq="MS"),
    )

    fit = cr.trend(rain, method="sen")

    assert fit.status & cr.Status.MOSTLY_TIED
    assert fit["trend"].isnull()


def test_it_lacks_what_only_least_squares_has_and_says_so(rng):
    fit = cr.trend(rng.normal(size=30), method="sen")

    assert isinstance(fit, cr.Fit)
    assert not hasattr(fit, "anova")
    with pytest.raises(cr.OptionError, match=r"has no anova\. Fit it by least squares"):
        fit.anova()
    with pytest.raises(cr.OptionError, match="Use 'fit', 'contributions', 'coefficients'"):
        cr.plot(fit, "ellipse")


@pytest.mark.parametrize("n_rows", [50, 1400], ids=["compared", "sorted"])
def test_ranks_and_medians_within_groups_equal_scipys(rng, n_rows):
    values = rng.normal(size=(3, n_rows)).round(1)
    labels = 2 * rng.integers(2, size=n_rows)

    ranking = Groups.of(np.arange(1.0 * n_rows)[None], labels[None], n_groups=3).rank(values)

    assert np.isnan(ranking.medians[:, 1]).all()
    for group in (0, 2):
        members = values[:, labels == group]
        ranks = stats.rankdata(members, axis=1) / (members.shape[1] + 1)
        assert_allclose(ranking.ranks[:, labels == group], ranks, rtol=1e-15)
        assert_allclose(ranking.medians[:, group], np.median(members, axis=1), rtol=1e-15)
