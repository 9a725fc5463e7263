"""`verify`, against SciPy, scikit-learn and the definitions."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from sklearn import metrics

import climreg as cr
from samples import monthly, red_noise, yearly

CATEGORIES = ["below", "normal", "above"]


@pytest.fixture
def observed(rng):
    return yearly(rng.normal(size=60), name="rain").to_xarray()


@pytest.fixture
def members(rng, observed):
    """Forecasts of the last forty years, in another order."""
    noise = xr.DataArray(rng.normal(size=(7, 60)), dims=("member", "year"))
    return (noise + 0.6 * observed + 0.2).isel(year=slice(None, 19, -1))


def test_scores_of_values_equal_scipys(observed, members):
    forecast = members.mean("member")
    happened = observed.sel(year=forecast.year)

    scores = cr.verify(observed, forecast, errors="classical")

    pearson = stats.pearsonr(happened, forecast, alternative="greater")
    expected = {
        "r": pearson.statistic,
        "pvalue": pearson.pvalue,
        "spearman": stats.spearmanr(happened, forecast).statistic,
        "two_afc": (1 + stats.somersd(happened, forecast).statistic) / 2,
        "rmse": metrics.root_mean_squared_error(happened, forecast),
        "bias": float((forecast - happened).mean()),
        "msss": metrics.r2_score(happened, forecast),
        "nobs": 40,
    }
    assert {name: scores[name].item() for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("form", ["members", "shares", "percent", "table"])
def test_tercile_scores_use_a_base_that_has_no_forecasts(observed, members, form):
    lower, upper = np.quantile(observed[:30], [1 / 3, 2 / 3])
    happened = observed.sel(year=members.year)
    below = (members <= lower).mean("member")
    above = (members > upper).mean("member")
    shares = xr.concat([below, 1 - below - above, above], pd.Index(CATEGORIES, name="category"))
    forecast = {
        "members": members,
        "shares": shares[::-1],
        "percent": (100 * shares).assign_attrs(units="%"),
        "table": shares.T.to_pandas(),
    }[form]

    scores = cr.verify(observed, forecast, base=(1950, 1979))

    rps = ((below - (happened <= lower)) ** 2 + (above - (happened > upper)) ** 2).mean()
    chance = ((1 / 3 - (happened <= lower)) ** 2 + (1 / 3 - (happened > upper)) ** 2).mean()
    assert float(scores.rps) == pytest.approx(float(rps))
    assert float(scores.rpss) == pytest.approx(float(1 - rps / chance))
    area = metrics.roc_auc_score(happened > upper, above)
    assert float(scores.roc_area_above) == pytest.approx(area)
    assert "has skill" in scores.summary()


def test_a_hindcast_verifies_as_it_verified_itself(observed, members):
    check = cr.hindcast(observed, members.mean("member").rename("model"), replicates=0)

    scores = cr.verify(observed, check.predicted)

    for name in ("r", "rmse"):
        assert float(scores[name]) == pytest.approx(float(check[name]))


def test_the_annual_cycle_is_no_skill(rng):
    cycle = 10 * np.cos(np.arange(240) * np.pi / 6)
    observed, forecast = (monthly(cycle + rng.normal(size=240)) for _ in range(2))

    scores = cr.verify(observed, forecast)

    assert scores.r > 0.95
    assert scores.msss < 0
    assert "No skill is shown" in scores.summary()


def test_a_few_forecasts_are_scored_against_the_cycle_of_a_long_base(rng):
    observed = monthly(10 * np.cos(np.arange(252) * np.pi / 6) + rng.normal(size=252))
    forecast = observed[240:] + rng.normal(size=12)
    normals = observed.values[:240].reshape(20, 12).mean(axis=0)

    year = cr.verify(observed, forecast, base="1990:2009")
    month = cr.verify(observed, forecast[3:4], base="1990:2009")

    r = stats.pearsonr(observed.values[240:] - normals, forecast.values - normals).statistic
    assert float(year.r_anomaly) == pytest.approx(r)
    np.testing.assert_allclose(month.climatology, normals[3:4])
    with pytest.raises(cr.ClimregError, match="too short"):
        cr.verify(observed, observed, base="1990:1990")


@pytest.mark.parametrize("every", [1, 5])
def test_red_noise_is_rarely_called_skilful(rng, every):
    days = pd.date_range("2000", periods=1500)
    observed, forecast = (
        xr.DataArray(red_noise(rng, 0.95, 1500, 600), {"time": days}, ("time", "site"))
        for _ in range(2)
    )

    scores = cr.verify(observed, forecast[::every])

    assert 0.02 < (scores.pvalue <= 0.05).mean() < 0.08


def test_there_is_one_verdict(observed):
    perfect = cr.verify(observed, observed).summary()
    biased = cr.verify(observed, observed + 5).summary()
    reversed_ = cr.verify(observed, -observed).summary()
    constant = cr.verify(observed, 0 * observed).summary()

    assert "has skill" in perfect
    assert "Calibrate it" in biased
    assert "No skill is shown" in reversed_
    assert "could not be tested" in constant
    assert "has skill" not in biased + reversed_ + constant


def test_one_series_verifies_several_forecasts(observed, members):
    scores = cr.verify(observed, members.rename(member="model"))

    xr.testing.assert_allclose(scores.r, xr.corr(observed, members, "year").rename(member="model"))


def test_members_on_another_grid_are_interpolated(field):
    members = xr.concat([field + 1, field + 2], "member").fillna(280)
    between = field.isel(lat=[1, 2], lon=[2, 3]).assign_coords(lon=[130.0, 190.0])

    scores = cr.verify(between, members, regrid="linear")

    expected = cr.verify(between, members.interp(lat=between.lat, lon=between.lon))
    xr.testing.assert_allclose(scores.crps, expected.crps)


def test_a_dry_cell_has_no_terciles_but_keeps_its_other_scores(observed, members):
    scores = cr.verify(observed.clip(min=1), members)

    assert scores.status == cr.Status.MOSTLY_TIED
    assert np.isnan(scores.rpss)
    assert np.isfinite(scores.crps)


def test_bad_requests_are_explained(observed):
    thirds = xr.ones_like(observed).expand_dims(category=CATEGORIES) / 3

    with pytest.raises(cr.ClimregError, match="Divide percentages"):
        cr.verify(observed, 100 * thirds)
    with pytest.raises(cr.ClimregError, match="Give three"):
        cr.verify(observed, thirds[:2])
    with pytest.raises(cr.ClimregError, match="Convert one"):
        cr.verify(observed.assign_attrs(units="mm"), observed.assign_attrs(units="m"))
    with pytest.raises(cr.NoCommonTimeError):
        cr.verify(observed[:20], observed[30:])
    with pytest.raises(cr.OptionError, match="no group"):
        cr.verify(observed, observed, group="season")


@pytest.mark.parametrize(("lead", "r"), [(0.5, 0.978), (7.5, 0.902), (14.5, 0.792), (21.5, 0.620)])
def test_the_gmao_forecasts_of_the_mjo(shared, lead, r):
    folder = shared / "forecasts"
    observed = cr.read(folder / "RMM1.observed.interannual.1974-06.2017-07.nc", "rmm1")
    runs = cr.read(folder / "GMAO-GEOS-V2p1.RMM1.nc")

    scores = cr.verify(observed, cr.valid(runs, lead=lead, members=True))

    assert float(scores.r) == pytest.approx(r, abs=5e-4)
    assert lead != 14.5 or float(scores.crps) == pytest.approx(0.565, abs=5e-4)
