"""Given breaks, ratios, contributions and the like, against R and against arithmetic."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import xarray as xr
from numpy.testing import assert_allclose

import climreg as cr
from samples import REFERENCE, monthly, red_noise, yearly

R = json.loads((REFERENCE / "changes.json").read_text("utf-8"))
NILE = yearly(np.array(R["flow"], float), start=R["year"][0], name="flow")


@pytest.mark.parametrize(
    ("name", "options", "terms"),
    [
        ("bend", {"breaks": [1913]}, ["change"]),
        ("two_bends", {"breaks": [1940, 1900]}, ["change[1900]", "change[1940]"]),
        ("bend_and_jump", {"breaks": 1899, "jump": True}, ["change", "jump"]),
        ("jump", {"breaks": ["1899"], "jump": "only"}, ["jump"]),
    ],
)
def test_given_breaks_equal_r(name, options, terms):
    fit = cr.trend(NILE, errors="classical", **options)

    assert fit.terms == ["intercept", "trend", *terms]
    for statistic, values in R[name].items():
        assert_allclose(fit.dataset[statistic], values, rtol=1e-9)


def test_the_segments_equal_r():
    segments = cr.trend(NILE, breaks=[1913], errors="classical").segments()

    for statistic, values in R["later_slope"].items():
        assert_allclose(segments[statistic], values[1:], rtol=1e-9)


@pytest.mark.parametrize(
    ("name", "options"), [("best_jump", {"jump": "only"}), ("best_break", {"jump": True})]
)
def test_the_best_break_is_that_of_strucchange(name, options):
    fit = cr.regress(NILE, breaks="best", errors="classical", **options)
    without = cr.regress(NILE, trend="trend" in fit.terms, errors="classical")

    assert fit.break_time == R[name]["first_year"]
    assert_allclose(100 * (without.sigma2_ml - fit.sigma2_ml) / fit.sigma2, R[name]["f"])


def test_a_date_is_the_first_row_of_a_jump_and_a_prediction_follows_the_breaks(rng):
    y = monthly(rng.normal(size=240) / 100 + 3 * (np.arange(240) >= 65))

    fit = cr.trend(y, breaks=["1995-06"], jump=True)

    assert_allclose(fit["jump"], 3, atol=0.02)
    assert_allclose(fit.predict(at=["1995-05", "1995-06", "2012-01"])["mean"], [0, 3, 3], atol=0.03)
    assert "1995-06, as given" in fit.summary()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"breaks": [1700]}, "does not lie inside"),
        ({"breaks": [1970]}, "does not lie inside"),
        ({"breaks": "worst"}, "is not a time"),
        ({"breaks": True}, "is not a time"),
        ({"breaks": [np.nan]}, "is not a time"),
        ({"breaks": []}, "from 1 to"),
        ({"jump": True}, "needs the time"),
        ({"breaks": [1900], "method": "sen"}, "breaks"),
    ],
)
def test_bad_breaks_are_refused(options, message):
    with pytest.raises(cr.ClimregError, match=message):
        cr.trend(NILE, **options)


def test_ratios_equal_r():
    stopping = cr.regress("dist ~ speed", pd.DataFrame(R["cars"]))

    assert_allclose(stopping.ratio("intercept", "speed").to_dataarray(), R["ratio"], rtol=1e-8)
    halved = stopping.ratio("-intercept / 2", "speed").to_dataarray()
    assert_allclose(halved, -np.array(R["ratio"])[[0, 2, 1]] / 2, rtol=1e-8)
    crossing = cr.trend(NILE, errors="classical").crossing(700)
    assert_allclose(crossing.to_dataarray(), R["crossing"], rtol=1e-9)


def test_a_number_over_a_slope_inverts_the_slopes_interval_under_the_default_test(rng):
    fit = cr.trend(yearly(red_noise(rng, 0.5, 80) + np.arange(80) / 10))

    found = fit.ratio(3.7, "trend")

    assert_allclose([found["upper"], found["lower"]], 3.7 / fit.conf_int()[1], rtol=1e-9)


def test_a_ratio_has_no_bounds_where_its_denominator_could_be_zero(rng):
    found = cr.trend(yearly(5 + rng.normal(size=50))).ratio("intercept", "trend")

    assert (float(found["lower"]), float(found["upper"])) == (-np.inf, np.inf)


def test_a_ratio_covers_in_red_noise(rng):
    x = yearly(np.linspace(0, 5, 150) + red_noise(rng, 0.5, 150) / 4)
    flux = pd.DataFrame(7.4 - 1.2 * x.to_numpy()[:, None] + red_noise(rng, 0.5, 150, 2000), x.index)

    found = cr.regress(flux, {"tas": x}).ratio("-intercept", "tas")

    assert 0.93 < ((found["lower"] < 7.4 / 1.2) & (found["upper"] > 7.4 / 1.2)).mean() < 0.985


def test_a_crossing_follows_the_last_segment():
    fit = cr.trend(NILE, breaks=[1899], jump=True)
    height = float(fit.predict(at=[2050])["mean"][0])

    assert_allclose(fit.crossing(height)["time"], 2050)


@pytest.fixture
def driven(field, rng):
    x = {"nino": monthly(rng.normal(size=120)), "sun": monthly(1360 + rng.normal(size=120))}
    y = (field + x["nino"] + x["sun"]).rename("tas").assign_attrs(units="K")
    return y, x, cr.regress(y, x, trend=True)


def test_contributions_sum_to_the_fit_and_are_each_a_coefficient_times_an_anomaly(driven):
    y, x, fit = driven

    parts = fit.contributions()

    assert list(parts["term"]) == ["intercept", "cycle", "trend", "nino", "sun"]
    assert_allclose(parts.sum("term", skipna=False), fit.fitted(), rtol=1e-12)
    sun = x["sun"].where(y.notnull())
    assert_allclose(parts.sel(term="sun"), (sun - sun.mean("time")) * fit["sun"], atol=1e-10)


def test_the_adjusted_series_keeps_its_mean_and_trend_and_loses_the_predictors(driven, tmp_path):
    y, x, fit = driven

    adjusted = fit.adjusted()
    again = cr.regress(adjusted, x, trend=True)

    assert_allclose(adjusted.mean("time"), y.mean("time"))
    assert_allclose(again["trend"], fit["trend"])
    assert abs(again.coef.sel(term=["nino", "sun"])).max() < 1e-10
    assert_allclose(fit.adjusted("nino"), y - fit.contributions().sel(term="nino"))
    fit.save(tmp_path / "fit.nc")
    xr.testing.assert_allclose(cr.load(tmp_path / "fit.nc").adjusted(y=y), adjusted)
    with pytest.raises(cr.OptionError, match="no term 'enso'"):
        fit.adjusted(["enso"])


def test_a_slope_for_one_standard_deviation_uses_each_cells_rows(field, rng):
    x = monthly(5 * rng.normal(size=120))
    fit = cr.regress(field, {"x": x}, cycle=False)

    found = fit.per_sd().sel(term="x")

    assert_allclose(found["coef"], fit["x"] * x.where(field.notnull()).std("time", ddof=1))
    assert found["coef"].attrs["units"] == "K"
    assert cr.plot(fit, variable="per_sd", coastlines=False).axes[0].has_data()


@pytest.mark.parametrize("levels", [["cold", "neutral", "warm"], [-1, 0, 1]])
def test_a_reference_level_equals_statsmodels(rng, levels):
    table = pd.DataFrame({"rain": rng.normal(size=60), "phase": rng.choice(levels, 60)})
    theirs = smf.ols(f"rain ~ C(phase, Treatment({levels[1]!r}))", table).fit()

    for data in [("rain ~ phase", table), (table["rain"], table[["phase"]])]:
        fit = cr.regress(*data, reference={"phase": levels[1]})
        assert fit.slopes == [f"phase[{levels[0]}]", f"phase[{levels[2]}]"]
        assert_allclose(fit.coef, theirs.params)
        assert_allclose(fit.predict(table)["mean"], theirs.fittedvalues)
    with pytest.raises(cr.ClimregError, match="is never 'hot'"):
        cr.regress("rain ~ phase", table, reference={"phase": "hot"})


def test_a_scatter_in_time_shows_y_less_the_other_terms(driven):
    _, x, fit = driven
    cell = {"lat": 45, "lon": 60}

    points = cr.plot(fit, "scatter", term="nino", sel=cell).axes[0].collections[0].get_offsets()

    assert_allclose(points[:, 0], x["nino"])
    assert_allclose(points[:, 1], fit.adjusted(["cycle", "trend", "sun"]).sel(cell))


def test_a_level_that_the_last_segment_passed_before_it_began_has_no_crossing(rng):
    steps = np.arange(60)
    fit = cr.trend(yearly(np.maximum(steps - 30, 0) + rng.normal(size=60) / 10), breaks=[1980])

    assert fit.crossing(-10).to_dataarray().isnull().all()
    assert fit.crossing(10).to_dataarray().notnull().all()


def test_a_cell_with_no_values_on_one_side_of_a_given_break_is_blank(rng):
    table = pd.DataFrame({name: yearly(rng.normal(size=60)) for name in ("whole", "late", "early")})
    table.loc[:1985, "late"] = np.nan
    table.loc[1975:, "early"] = np.nan

    fit = cr.trend(table, breaks=[1980])

    assert fit["trend"].notnull().values.tolist() == [True, False, False]


def test_removing_the_trend_removes_its_bends(rng):
    fit = cr.trend(yearly(np.abs(np.arange(60.0) - 30) + rng.normal(size=60)), breaks=[1980])

    assert_allclose(np.diff(fit.adjusted("trend") - fit.residuals()), 0, atol=1e-9)
