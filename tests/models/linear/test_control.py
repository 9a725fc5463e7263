"""Errors from a control run or an ensemble, against loops over their segments."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats

import climreg as cr
from samples import monthly, red_noise, yearly


def slopes(run, n):
    return np.array(
        [np.polyfit(np.arange(n) / 10, run[k : k + n], 1)[0] for k in range(len(run) - n + 1)]
    )


def ensemble(values, dim="member"):
    return xr.DataArray(values, {"year": 1950 + np.arange(len(values))}, ["year", dim])


def test_the_variance_is_the_mean_square_of_the_segments_trends(rng):
    y, control = red_noise(rng, 0.7, 30), red_noise(rng, 0.7, 200) + 288

    fit = cr.trend(yearly(y), noise=yearly(control, 1000))

    stderr, df = np.sqrt(np.mean(slopes(control, 30) ** 2)), 1.5 * (200 / 30 - 1)
    pvalue = 2 * stats.t.sf(abs(slopes(y, 30)[0]) / stderr, df)
    assert_allclose([fit.stderr[1], fit.df[1], fit.pvalue[1]], [stderr, df, pvalue])
    assert "control run of 200 steps" in fit.summary()


@pytest.mark.parametrize("lazy", [False, True])
def test_each_cell_takes_its_own_control_and_its_own_gaps(rng, lazy):
    y, control = rng.normal(size=(20, 3)), red_noise(rng, 0.5, 90, 3) * [1, 5, 9]
    y[[3, 11], 1] = control[70:, 2] = np.nan
    own, noise = (ensemble(each, "cell").assign_coords(cell=list("abc")) for each in (y, control))
    noise = noise.isel(cell=[2, 0, 1])

    fit = cr.trend(own, noise=noise.chunk(cell=2) if lazy else noise).compute()

    for cell, rows in enumerate(~np.isnan(y.T)):
        run = control[~np.isnan(control[:, cell]), cell]
        windows = np.lib.stride_tricks.sliding_window_view(run, 20)
        found = np.polyfit(np.flatnonzero(rows) / 10, windows[:, rows].T, 1)[0]
        assert_allclose(fit.stderr[1, cell], np.sqrt(np.mean(found**2)))


def test_members_lose_their_mean(rng):
    members = red_noise(rng, 0.5, 40, 8) + np.linspace(0, 20, 40)[:, None] ** 2
    spread = np.polyfit(np.arange(40) / 10, members, 1)[0].std(ddof=1)

    one = cr.trend(yearly(rng.normal(size=40)), noise=ensemble(members))
    each = cr.trend(ensemble(members), noise=ensemble(members))

    assert_allclose([one.stderr[1], *each.stderr[1]], spread)
    assert_allclose(one.df, 7)


def test_monthly_segments_start_in_the_records_month_and_have_no_cycle(rng):
    control = rng.normal(size=1200) * np.tile([1] * 6 + [9] * 6, 100)
    x = rng.normal(size=120) * np.tile([1] * 3 + [0] * 6 + [1] * 3, 10)
    by_month = control.reshape(-1, 12)
    anomalies = (by_month - by_month.mean(axis=0)).ravel()

    fit = cr.regress(
        monthly(rng.normal(size=120), "1990-04"),
        x,
        cycle=False,
        noise=monthly(control + np.tile(np.arange(12), 100), "1700-01"),
    )

    found = [np.polyfit(x, anomalies[k : k + 120], 1)[0] for k in range(3, 1081, 12)]
    assert_allclose(fit.stderr[1], np.sqrt(np.mean(np.square(found))))


def test_a_saved_fit_keeps_its_noise_for_every_method(rng, tmp_path):
    y, x = yearly(rng.normal(size=40)), {"a": rng.normal(size=40)}
    fit = cr.regress(y, x, trend=True, noise=red_noise(rng, 0.8, 400))
    fit.save(tmp_path / "fit.nc")

    loaded = cr.load(tmp_path / "fit.nc")

    assert_allclose(loaded.test("a").pvalue, fit.pvalue[2])
    xr.testing.assert_allclose(loaded.predict(), fit.predict())
    assert loaded.diagnostics(y).verdicts
    cr.report(loaded, tmp_path / "fit.html")
    assert "unforced variability" in (tmp_path / "fit.html").read_text()


def test_a_cell_with_too_short_a_control_gets_no_p(rng):
    control = rng.normal(size=(100, 2))
    control[15:, 1] = np.nan

    fit = cr.trend(rng.normal(size=(20, 2)), noise=control)

    assert fit.status.values.tolist() == [0, cr.Status.TOO_SHORT_TO_TEST]
    assert fit.pvalue[1].notnull().values.tolist() == [True, False]
    assert fit.coef.notnull().all()


def test_an_ensemble_with_no_segment_from_the_right_month_is_flagged(rng):
    members = [monthly(rng.normal(size=120), start="1990-03") for _ in range(5)]

    fit = cr.trend(monthly(rng.normal(size=120)), noise=xr.concat(members, "member"))

    assert fit.status == cr.Status.TOO_SHORT_TO_TEST
    assert fit.pvalue.isnull().all()
    assert "There is no test" in str(fit)


@pytest.mark.parametrize(
    ("noise", "options", "message"),
    [
        (yearly(np.arange(300.0)), {}, "y is monthly and noise= is yearly"),
        (monthly(np.arange(30.0)), {}, "has 30 time steps and the record spans 60"),
        (monthly(np.arange(60.0)), {}, "has 60 time steps and the record spans 60"),
        (monthly(np.arange(300.0), units="mm"), {}, "in mm and y in K"),
        (monthly(np.arange(300.0)), {"errors": "hac"}, "Drop errors="),
        (monthly(np.arange(300.0)).expand_dims(a=2, b=2), {}, "at most one more"),
    ],
)
def test_unsuitable_noise_is_refused(rng, noise, options, message):
    with pytest.raises(cr.ClimregError, match=message):
        cr.trend(monthly(rng.normal(size=60), units="K"), noise=noise, **options)


def test_the_command_takes_a_run_or_a_table_of_members(rng, command):
    y, runs = (
        yearly(rng.normal(size=30), name="tas"),
        pd.DataFrame(rng.normal(size=(90, 4)), columns=list("abcd")),
    )
    runs.index = pd.RangeIndex(1800, 1890, name="year")
    y.to_csv("y.csv")
    runs.to_csv("runs.csv")

    for source, noise in [("runs.csv:a", runs["a"]), ("runs.csv", runs)]:
        assert command("trend", "y.csv", "--noise", source, "-o", "fit.nc").exit_code == 0
        assert_allclose(cr.load("fit.nc").stderr, cr.trend(y, noise=noise).stderr)

    runs.to_csv("undated.csv", index=False)
    assert "taken to be yearly" in command("trend", "y.csv", "--noise", "undated.csv").output


def test_a_control_of_another_season_is_refused(rng):
    y, control = monthly(rng.normal(size=360)), monthly(rng.normal(size=2400), "1700-01")

    with pytest.raises(cr.ClimregError, match="noise= is a JJA mean and y a DJF mean"):
        cr.trend(cr.seasons(y, "DJF"), noise=cr.seasons(control, "JJA"))


def test_a_control_needs_only_the_records_months(rng):
    y, control = monthly(rng.normal(size=360)), monthly(rng.normal(size=2400), "1700-01")
    summers = [each.isel(time=each["time.season"] == "JJA") for each in (y, control)]

    assert_allclose(*(cr.trend(summers[0], noise=each).stderr[1] for each in (summers[1], control)))


def test_a_weak_or_constant_control_is_named(rng):
    y, control = yearly(rng.normal(size=30)), yearly(rng.normal(size=300), 1000)

    fits = [cr.trend(y, noise=scale * control) for scale in (1, 0.01, 0)]

    assert ["far weaker" in each.summary() for each in fits] == [False, True, False]
    assert "There is no test" in fits[2].summary()
    assert_allclose(fits[2].coef, fits[0].coef)
