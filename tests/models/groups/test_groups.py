"""Every group equals its own separate result, for every verb."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import climreg as cr
from samples import monthly, months, red_noise, yearly

N = 360


@pytest.fixture
def x(rng):
    return {name: monthly(red_noise(rng, 0.6, N), name=name) for name in ("nino", "nao")}


@pytest.fixture
def y(rng, x):
    noise = xr.DataArray(rng.normal(size=(N, 3)), {"time": months(N), "station": ["a", "b", "c"]})
    noise[40, 1] = np.nan
    return (noise + x["nino"].shift(time=2).fillna(0)).rename("tas").assign_attrs(units="K")


def of_season(data, season):
    return {name: cr.seasons(values, season) for name, values in data.items()}


@pytest.mark.parametrize("group", ["season", "month", ["JJAS", "Oct-Mar"]], ids=str)
@pytest.mark.parametrize("verb", ["regress", "correlate", "select", "hindcast"])
def test_each_group_equals_its_own_result_and_saves_whole(y, x, verb, group, tmp_path):
    verb = getattr(cr, verb)
    options = {"replicates": 0} if verb is cr.hindcast else {}

    grouped = verb(y, x, group=group, **options)
    grouped.save(tmp_path / "groups.nc")
    loaded = cr.load(tmp_path / "groups.nc")

    dim = "month" if group == "month" else "season"
    assert loaded.summary() == grouped.summary()
    for label in list(grouped.groups)[::3]:
        alone = verb(cr.seasons(y, label), of_season(x, label), **options)
        for own in (grouped.groups[label], loaded.groups[label]):
            xr.testing.assert_allclose(own.dataset, alone.dataset)
            assert own.summary() == alone.summary()
        assert_allclose(grouped.status.sel({dim: label}), alone.status)


def test_the_methods_of_a_fit_gain_the_dimension(y, x):
    grouped = cr.regress(y, x, trend=True, group="season")
    alone = cr.regress(cr.seasons(y, "DJF"), of_season(x, "DJF"), trend=True)

    assert grouped.coef.dims == ("term", "season", "station")
    assert grouped.terms == alone.terms
    for use in [
        lambda fit: fit["nino"],
        lambda fit: fit.conf_int(0.9),
        lambda fit: fit.anova()["pvalue"],
        lambda fit: fit.significant("nino"),
        lambda fit: fit.diagnostics().status,
    ]:
        assert_allclose(use(grouped).sel(season="DJF"), use(alone))
    residuals = grouped.residuals().sel(season="DJF")
    assert_allclose(residuals.sel(year=slice(1991, None)), alone.residuals())
    assert residuals.sel(year=1990).isnull().all()
    predicted = grouped.predict(x)["mean"].sel(season="DJF", year=2000)
    assert_allclose(predicted, alone.predict(of_season(x, "DJF"))["mean"].sel(year=2000))
    assert grouped.isel({"season": 0}).summary() == alone.summary()
    assert len(grouped.to_frame()) == 4 * 4 * 3


@pytest.mark.parametrize(("group", "label"), [("season", "DJF"), ("month", 1)])
def test_a_lag_counts_months(y, x, group, label):
    shifted = {"nino": cr.seasons(x["nino"].shift(time=2)[2:], label)}
    alone = cr.regress(cr.seasons(y, label), shifted, trend=True)

    by_option = cr.regress(y, {"nino": x["nino"]}, trend=True, lags={"nino": 2}, group=group)
    by_formula = cr.regress("tas ~ trend + lag(nino, 2)", x | {"tas": y}, group=group)
    scan = cr.correlate(y, x["nino"], lags=range(5), group=group, trend=True)

    for fit in (by_option, by_formula):
        assert_allclose(fit.pvalue.sel({group: label}), alone.pvalue, rtol=1e-6)
    assert "nino by 2 months" in by_option.summary()
    assert_allclose(
        scan.pvalue.sel({group: label, "lag": 2}), alone.pvalue.sel(term="nino"), rtol=1e-6
    )
    predicted = by_option.predict(x, at=[2000])["mean"].sel({group: label})
    assert_allclose(predicted, alone.predict(shifted, at=[2000])["mean"])


def test_a_yearly_predictor_serves_every_group_and_a_bare_one_goes_by_position(y, x, rng):
    co2 = yearly(rng.normal(size=30), start=1990)
    series = y[:, 0].to_series()

    grouped = cr.regress(series, {"co2": co2, "nino": x["nino"].to_numpy()}, group="season")

    alone = cr.regress(
        cr.seasons(series, "MAM"), {"co2": co2, "nino": cr.seasons(x["nino"], "MAM")}
    )
    assert_allclose(grouped.coef.sel(season="MAM"), alone.coef)


def test_daily_data_take_min_valid(rng):
    days = pd.Series(rng.normal(size=5000), pd.date_range("2000", periods=5000)).mask(
        rng.random(5000) < 0.02
    )

    grouped = cr.trend(days, group="month", min_valid=0.8)

    assert_allclose(
        grouped["trend"].sel(month=2), cr.trend(cr.seasons(days, "Feb", min_valid=0.8))["trend"]
    )


@pytest.mark.parametrize(
    "options", [{"window": 15}, {"breaks": "best"}, {"method": "sen"}], ids=str
)
def test_groups_wrap_the_other_kinds_of_trend(y, options, tmp_path):
    grouped = cr.trend(y[:, 0], group="season", **options)
    grouped.save(tmp_path / "groups.nc")

    alone = cr.trend(cr.seasons(y[:, 0], "JJA"), **options)
    assert cr.load(tmp_path / "groups.nc").groups["JJA"].summary() == alone.summary()
    assert cr.report(grouped, tmp_path / "groups.html").exists()


def test_groups_are_compared_group_by_group(y):
    compared = cr.trend(y[:, 0], group="season").compare(cr.trend(y[:, 2], group="season"))

    assert_allclose(compared.pvalue[0], cr.trend(y[:, 0] - y[:, 2], group="season").pvalue[1])


def test_the_maps_share_one_scale(field):
    grouped = cr.trend(field.fillna(280) * field["time"].dt.month, group="season")

    maps = [ax for ax in cr.plot(grouped, coastlines=False).axes if ax.images]

    assert [ax.get_title(loc="left") for ax in maps] == ["(a) DJF", "(b) MAM", "(c) JJA", "(d) SON"]
    assert len({tuple(ax.images[0].norm.boundaries) for ax in maps}) == 1


def test_several_seasons_make_a_dimension(y):
    both = cr.seasons(y, ["DJF", "JJA"], how="sum")

    assert both.dims == ("year", "season", "station")
    xr.testing.assert_equal(both.sel(season="JJA", drop=True), cr.seasons(y, "JJA", how="sum"))
    assert both.sel(season="DJF", year=1990).isnull().all()
    assert "DJF, JJA sum" in cr.trend(both).summary()


@pytest.mark.parametrize(
    "words",
    [
        ["trend", "--anova", "--min-valid=0.6"],
        ["regress", "-xx.nc:nino", "--lag=nino=0:4", "--best-lags", "--adjusted=adjusted.csv"],
        ["correlate", "-xx.nc:nino", "--lags=0:4", "--best-lag"],
        ["select", "-xx.nc:nino", "-xx.nc:nao", "--path"],
        ["hindcast", "-xx.nc:nino", "--lag=nino=3", "--replicates=0"],
    ],
    ids=lambda words: words[0],
)
def test_every_command_takes_groups(y, x, command, words):
    y[:, 0].to_netcdf("y.nc")
    xr.Dataset(x).to_netcdf("x.nc")

    done = command(
        words[0],
        "y.nc",
        *words[1:],
        "--group=DJF,JJA",
        "-o",
        "out.nc",
        "--report=r.html",
        "--plot=p.png",
    )

    assert done.exit_code == 0, done.output
    assert list(cr.load("out.nc").groups) == ["DJF", "JJA"]


def test_the_command_predicts_from_groups(y, command):
    cr.trend(y[:, 0], group="season").save("fit.nc")

    assert "SON     2050" in command("predict", "fit.nc", "--at", "2050").output


def test_bad_groups_are_refused(y):
    with pytest.raises(cr.OptionError, match="is not known"):
        cr.trend(y, group="week")
    with pytest.raises(cr.ClimregError, match="less than a year apart"):
        cr.trend(cr.seasons(y, "annual"), group="season")
    with pytest.raises(cr.ClimregError, match="no complete JJA season"):
        cr.trend(y[y["time"].dt.month != 7], group="season")
