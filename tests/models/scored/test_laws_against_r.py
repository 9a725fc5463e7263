"""The classical fits of the AHCCD stations equal R's, from scripts/make_law_reference.R."""

import json

import numpy as np
import pytest
from scipy import stats

import climreg as cr
from samples import REFERENCE

OF_R = json.loads((REFERENCE / "laws.json").read_text("utf-8"))


@pytest.fixture
def daily(shared):
    return cr.read_dataset(shared / "daily/ahccd_1950-2013.nc").sel(location=list(OF_R))


def from_r(model, name):
    """Give a statistic with the stations along its last axis."""
    return np.array([station[model][name] for station in OF_R.values()]).T


def classical(y, **options):
    return cr.trend(y, errors="classical", **options)


def assert_equals_r(fit, model, *more, rtol=2e-6):
    for name in ("coef", "stderr", *more):
        np.testing.assert_allclose(fit.dataset[name], from_r(model, name), rtol=rtol, err_msg=name)


@pytest.mark.parametrize("model", [name for name in OF_R["Amos"] if name[:3] in "poi bin gam"])
def test_counts_and_amounts_equal_glm(daily, model):
    family, link = model.split()
    y = cr.seasons(daily["tasmax"], "annual", how="count", above=25, min_valid=1)
    if family == "gamma":
        y = cr.seasons(daily["pr"], "annual", how="sum")

    fit = classical(y, family=family, link=link, trials=365 if family == "binomial" else None)

    assert_equals_r(fit, model, "deviance")


def test_events_equal_glm(daily):
    hottest = cr.seasons(daily["tasmax"], "annual", how="max", min_valid=1)

    fit = classical((hottest > 29.05).where(hottest.notnull()), family="binomial")

    assert_equals_r(fit, "event", "deviance")


@pytest.mark.parametrize("quantile", [0.5, 0.75])
def test_quantiles_equal_rq(daily, quantile):
    fit = classical(cr.seasons(daily["tasmax"], "annual"), quantile=quantile)

    assert_equals_r(fit, f"quantile {quantile}", "objective", rtol=1e-4)


def test_a_quantile_of_tied_days_reaches_the_objective_of_rq(daily):
    fit = classical(daily["tasmax"], quantile=0.9, cycle=False)

    expected = [station["daily_objective"] for station in OF_R.values()]
    np.testing.assert_allclose(fit.objective, expected, rtol=1e-9)


@pytest.mark.parametrize("variable", ["tasmax", "pr"])
def test_extremes_equal_fgev(daily, variable):
    found = classical(
        cr.seasons(daily[variable], "annual", how="max", min_valid=1), family="gev"
    ).dataset

    model = f"gev {variable}"
    estimates = np.vstack([found["coef"], found["scale"], found["shape"]])
    errors = np.vstack([found["stderr"], found["scale_stderr"], found["shape_stderr"]])
    np.testing.assert_allclose(estimates, from_r(model, "estimate"), rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(errors, from_r(model, "stderr"), rtol=1e-3)
    np.testing.assert_allclose(found["loglik"], from_r(model, "loglik"), rtol=1e-7)


def test_one_command_reports_how_much_likelier_the_hottest_day_is(shared, command, tmp_path):
    done = command(
        "regress",
        f"{shared}/daily/ahccd_1950-2013.nc:tasmax",
        f"-xgmst={shared}/tables/GLB.Ts+dSST.csv",
        "--season=annual:max",
        "--family=gev",
        "--attribute=record",
        "--now=gmst=0.7",
        "--then=gmst=0",
        "--report=heat.html",
        "--output=heat.nc",
    )

    assert done.exit_code == 0, done.output
    page = (tmp_path / "heat.html").read_text("utf-8")
    found = cr.load(tmp_path / "heat.nc").dataset.sel(location="Vancouver")
    locations = found["coef"].to_numpy() @ [[1, 1], [0.7, 0]]
    now, then = stats.genextreme.sf(34.4, -found["shape"].item(), locations, found["scale"].item())
    assert f"Vancouver: The highest value in the fit, 34.4 degC, is {now / then:.3g} times" in page
    assert "Kugluktuk: The highest value in the fit, 34.9 degC" in page
    assert "The level that is passed once in each period" in page


def test_daily_events_are_fitted_though_winters_have_none(daily):
    heat = daily["tasmax"]
    hot = (heat > 25).where(heat.notnull())

    fit = cr.trend(hot, family="binomial", errors="classical")

    by_year = cr.seasons(heat, "annual", how="count", above=25, min_valid=0.5)
    assert not fit.status.any()
    np.testing.assert_allclose(
        fit["trend"], classical(by_year, family="poisson")["trend"], atol=0.07
    )
    assert fit.predict(at=["2010-01-15"])["mean"].max() < 1e-3
