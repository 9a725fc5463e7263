"""Any probability and quantile, base periods, masks, and combinations."""

import numpy as np
import pytest
import xarray as xr
from scipy import integrate, stats

import climreg as cr
from samples import yearly

YEARS = 1950 + np.arange(50)


@pytest.fixture
def x(rng):
    return {name: yearly(rng.normal(size=50)) for name in ("a", "b")}


@pytest.fixture(params=["symmetric", "skewed"])
def y(request, x, rng):
    latent = x["a"] + x["b"] + rng.normal(size=50)
    return (latent if request.param == "symmetric" else np.exp(latent / 2)).rename("rain")


@pytest.mark.parametrize("base", [None, (1961, 1990)], ids=str)
def test_exceedances_and_quantiles_agree_with_the_terciles_and_each_other(y, x, base):
    check = cr.hindcast(y, {"a": x["a"]}, base=base, replicates=0)
    plain = check.forecast({"a": 0.4}).squeeze()
    shares = np.arange(1, 50) / 50

    found = check.forecast({"a": 0.4}, thresholds=plain["threshold"], quantiles=shares).squeeze()

    np.testing.assert_allclose(
        plain["threshold"], y.loc[slice(*base or [None])].quantile([1 / 3, 2 / 3])
    )
    np.testing.assert_allclose(1 - found["exceedance"], plain["probability"].cumsum()[:2])
    is_positive = (found["quantile"] != 0).to_numpy()
    back = check.forecast({"a": 0.4}, thresholds=found["quantile"][is_positive]).squeeze()
    np.testing.assert_allclose(1 - back["exceedance"], shares[is_positive], atol=1e-8)


def test_the_crps_is_the_integral_over_each_folds_distribution(x, rng):
    y = x["a"] + rng.normal(size=50)
    check = cr.hindcast(y, {"a": x["a"]}, validation="blocks", leave_out=25, gap=0, replicates=0)
    values = np.linspace(-12, 12, 4001)

    scores = []
    for tests in (YEARS[:25], YEARS[25:]):
        fold = cr.hindcast(y.drop(tests), {"a": x["a"]}, replicates=0)
        above = fold.forecast({"a": x["a"]}, at=list(tests), thresholds=values)["exceedance"]
        happened = y[tests].to_numpy()[:, None] > values
        scores.append(integrate.trapezoid((above - happened) ** 2, values))

    np.testing.assert_allclose(check.crps, np.mean(scores), rtol=0.005)
    np.testing.assert_allclose(check.spearman, stats.spearmanr(y, check.predicted)[0])


def test_dry_cells_and_those_of_little_skill_can_be_withheld(x, rng):
    cells = [100 + 10 * x["a"], 5 + x["a"], 100 + 0 * x["a"]]
    y = xr.DataArray(np.array(cells).T + rng.normal(size=(50, 3)), {"year": YEARS}, ["year", "c"])
    check = cr.hindcast(y, {"a": x["a"]}, replicates=0)

    def issued(**masks):
        return check.forecast({"a": 1.0}, **masks)["probability"][0, 0].notnull().values.tolist()

    assert issued() == [True, True, True]
    assert issued(dry=10) == [True, False, True]
    assert issued(min_skill=0.2) == [True, True, False]
    assert check.forecast({"a": 1.0})["has_skill"][:2].all()


def test_a_combination_is_the_mean_and_is_verified_afresh(y, x, tmp_path):
    members = {name: cr.hindcast(y, {name: x[name]}, replicates=99) for name in x}

    both = cr.combine(members)

    first, second = members.values()
    mean = (first.predicted + second.predicted) / 2
    probability = (first.probability + second.probability) / 2
    xr.testing.assert_allclose(both.probability, probability)
    np.testing.assert_allclose(both.r, np.corrcoef(y, mean)[0, 1])
    reference = ((y - first.climatology) ** 2).mean()
    np.testing.assert_allclose(both.msss, 1 - ((y - mean) ** 2).mean() / reference)
    happened = first.observed.to_numpy()[:, None] <= first.threshold.to_numpy()
    rps = ((probability.to_numpy().cumsum(axis=1)[:, :2] - happened) ** 2).sum()
    np.testing.assert_allclose(both.rpss, 1 - rps / (([1 / 3, 2 / 3] - happened) ** 2).sum())
    assert both.pvalue < 0.01
    both.save(tmp_path / "both.nc")
    assert cr.load(tmp_path / "both.nc").summary() == both.summary()

    each = [member.forecast({name: 1.0}) for name, member in members.items()]
    forecast = cr.combine(each, hindcast=both)
    xr.testing.assert_allclose(forecast["probability"], sum(f["probability"] for f in each) / 2)
    page = cr.report(both, tmp_path / "both.html", forecast=forecast).read_text("utf-8")
    assert "equal-weight mean of the models of a and b" in page


def test_hindcasts_of_other_years_or_folds_are_not_combined(y, x):
    check = cr.hindcast(y, x, replicates=0)

    for options, said in [({"period": "1960:"}, "period="), ({"leave_out": 3}, "leave_out")]:
        with pytest.raises(cr.ClimregError, match=said):
            cr.combine([check, cr.hindcast(y, x, replicates=0, **options)])
