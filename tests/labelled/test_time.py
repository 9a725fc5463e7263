"""Time axes, trends' units and the annual cycle."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import climreg as cr
from samples import monthly, red_noise, yearly

MID_MONTHS = 1990 + (np.arange(120) + 0.5) / 12


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("1990-01", periods=120, freq="MS"),
        pd.date_range("1990-01", periods=120, freq="ME", tz="Asia/Tokyo"),
        pd.period_range("1990-01", periods=120, freq="M"),
        pd.Index(MID_MONTHS.round(3), name="time"),
        pd.Index((MID_MONTHS - 1 / 24).round(2), name="Year"),
        pd.Index(pd.period_range("1990-01", periods=120, freq="M").astype(str), name="date"),
        pd.Index([100 * year + m for year in range(1990, 2000) for m in range(1, 13)], name="date"),
        pd.MultiIndex.from_product([range(1990, 2000), range(1, 13)], names=["year", "month"]),
    ],
    ids=["start", "end", "period", "decimal", "rounded", "text", "digits", "two levels"],
)
def test_t1_a_trend_is_per_decade_however_the_months_are_written(index):
    y = pd.Series(0.02 * MID_MONTHS, index)
    y.attrs["units"] = "K"

    fit = cr.trend(y)

    assert_allclose(fit["trend"], 0.2, rtol=1e-10)
    assert fit["trend"].attrs["units"] == "K decade-1"
    assert fit.dataset.attrs["trend_origin"] == pytest.approx(1995)
    assert_allclose(fit["intercept"], 0.02 * 1995)


@pytest.mark.parametrize(
    ("calendar", "days"), [("360_day", 360), ("noleap", 365), ("all_leap", 366)]
)
def test_t2_a_year_is_the_calendars_own(calendar, days):
    time = xr.date_range("2000", periods=5 * days, calendar=calendar, use_cftime=True)
    y = xr.DataArray(np.arange(5 * days) / days, {"time": time})

    assert_allclose(cr.trend(y, per="year")["trend"], 1, rtol=1e-10)


@pytest.mark.parametrize(
    ("calendar", "start", "step", "days"),
    [
        ("360_day", "2000", "D", 1),
        ("360_day", "2000", "MS", 30),
        ("360_day", "2000", "YS", 360),
        ("noleap", "2000", "5D", 5),
        ("all_leap", "2001", "6h", 0.25),
        ("standard", "2000", "D", 1),
        ("standard", "2001", "D", 1),
    ],
)
def test_a_day_is_the_calendars_own(calendar, start, step, days, tmp_path):
    time = xr.date_range(start, periods=120, freq=step, calendar=calendar)
    y = xr.DataArray(days * np.arange(120.0), {"time": time})

    fit = cr.trend(y[:100], per="day", cycle=False)
    fit.save(tmp_path / "fit.nc")

    assert_allclose(fit["trend"], 1, rtol=1e-9)
    assert_allclose(cr.load(tmp_path / "fit.nc").predict(time[100:])["mean"], y[100:])


def test_leap_years_do_not_bend_a_slope_per_day():
    y = pd.Series(np.arange(3650.0), pd.date_range("2000", periods=3650))

    assert_allclose(cr.trend(y, per="day", cycle=False)["trend"], 1, rtol=1e-10)


@pytest.mark.parametrize("cftime", [False, True])
def test_daily_time_is_the_elapsed_fraction_of_the_year(cftime):
    dates = pd.date_range("1899-01-01", "1905-12-31")
    years = dates.year + (dates.day_of_year - 1) / (365 + dates.is_leap_year)
    y = xr.DataArray(years, {"time": xr.date_range("1899", "1905-12-31", use_cftime=cftime)})

    fit = cr.trend(y, per="year", cycle=False)

    assert_allclose(fit["trend"], 1, rtol=1e-12)
    assert fit.status == cr.Status.EXACT_FIT


def test_t6_absent_years_keep_their_true_times():
    assert_allclose(cr.trend(yearly(np.arange(40) / 10).iloc[::2])["trend"], 1)


def test_t6_shuffled_rows_are_sorted(rng):
    y = yearly(red_noise(rng, 0.7, 50))

    shuffled = cr.trend(y.sample(frac=1, random_state=0))

    xr.testing.assert_identical(shuffled.dataset, cr.trend(y).dataset)
    assert shuffled.residuals()["year"].values.tolist() == y.index.tolist()


def test_t6_repeated_times_are_refused_by_name(rng):
    y = monthly(rng.normal(size=30))

    with pytest.raises(cr.ClimregError, match="more than one row for 1990-04"):
        cr.trend(y.isel(time=[*range(30), 3]))


def test_monthly_records_joined_with_an_overlap_are_refused(rng):
    first, second = monthly(rng.normal(size=30)), monthly(rng.normal(size=30), "1992-06")
    second["time"] = second.time + np.timedelta64(14, "D")

    with pytest.raises(cr.ClimregError, match="more than one row for 1992-06"):
        cr.trend(xr.concat([first, second], "time"))


def test_rows_declared_independent_may_repeat_a_time():
    y = pd.Series([1.0, 3, 2, 4, 3, 5], pd.Index([2000, 2000, 2010, 2010, 2020, 2020], name="year"))

    fit = cr.trend(y, time=False)

    assert_allclose(fit["trend"], 1)
    assert fit.dataset.attrs["errors"] == "classical"


@pytest.mark.parametrize("step", ["MS", "D", "6h"])
def test_t8_a_pure_annual_cycle_has_no_trend(step):
    time = pd.date_range("2001-01-01", "2010-12-31", freq=step)
    elapsed = (time.day_of_year - 1 + time.hour / 24) / (365 + time.is_leap_year)
    y = pd.Series(
        10 * np.sin(2 * np.pi * ((time.month - 0.5) / 12 if step == "MS" else elapsed)), time
    )

    assert abs(cr.trend(y)["trend"]) < 1e-9
    assert cr.trend(y, cycle=False)["trend"] < -1.5
    assert "Cycle:" in cr.trend(y).summary()


def test_the_intercept_of_one_seasons_days_is_that_seasons_mean(rng):
    time = pd.date_range("1990", "2009-12-31")
    y = pd.Series(
        10 - 8 * np.cos(2 * np.pi * time.day_of_year / 365) + rng.normal(size=len(time)), time
    )
    summer = y[time.month.isin([6, 7, 8])]

    assert_allclose(cr.trend(summer)["intercept"], summer.mean(), atol=0.05)


def test_a_record_of_one_year_says_that_its_cycle_is_left_in(rng):
    assert "too short to fit the annual cycle" in cr.trend(monthly(rng.normal(size=12))).notes[0]


def test_a_trend_without_dates_is_per_step_and_says_so():
    fit = cr.trend(np.arange(30) * 2.0)

    assert_allclose(fit["trend"], 2)
    assert fit["trend"].attrs["units"] == "step-1"
    assert fit.notes == ["y has no dates, so its trend is per step."]


@pytest.mark.parametrize(
    ("period", "expected"),
    [
        ((1992, 1995), "1992-01 to 1995-12"),
        ("1992-06:1995-02", "1992-06 to 1995-02"),
        ("1992-1995", "1992-01 to 1995-12"),
        (":1993", "1990-01 to 1993-12"),
        (slice("1996", None), "1996-01 to 1999-12"),
    ],
)
def test_a_period_includes_both_ends(rng, period, expected):
    fit = cr.trend(monthly(rng.normal(size=120)), period=period)

    assert fit.dataset.attrs["period"] == expected


@pytest.mark.parametrize(
    ("make", "errors"),
    [
        (lambda y: y, "classical"),
        (pd.Series, "classical"),
        (yearly, "serial"),
        (monthly, "serial"),
        (lambda y: xr.DataArray(y, dims="time"), "serial"),
        (lambda y: xr.DataArray(y, dims="member"), "classical"),
        (lambda y: pd.DataFrame({"Year": 1950 + np.arange(len(y)), "a": y}), "serial"),
    ],
)
def test_the_default_test_is_serial_on_a_time_axis(rng, make, errors):
    fit = cr.regress(make(rng.normal(size=48)), rng.normal(size=48))

    assert fit.dataset.attrs["errors"] == errors
    assert f"{errors}, because" in fit.summary()


@pytest.mark.parametrize("step", ["h", "6h", "12h"])
@pytest.mark.parametrize("days", [20, 730])
def test_a_shared_daily_cycle_is_no_relation(rng, step, days):
    time = pd.date_range(
        "2000-01-01 03:00", pd.Timestamp("2000") + pd.Timedelta(days=days), freq=step
    )
    y, x = (
        pd.Series(5 * np.sin(np.pi * time.hour / 12) + rng.normal(size=len(time)), time)
        for _ in "yx"
    )

    fit = cr.regress(y, x)

    assert abs(fit.tvalue[1]) < 3
    assert fit.status == 0
    assert "the daily cycle" in fit.summary()


def test_years_are_a_time_axis_without_a_name_or_as_a_predictor(rng):
    table = pd.DataFrame({"year": np.arange(1961, 2021), "t": rng.normal(size=60)})
    unnamed = table["t"].set_axis(table["year"].to_numpy())

    for fit in (cr.regress(unnamed, unnamed**2), cr.regress(table["t"], table["year"])):
        assert (fit.dataset.attrs["errors"], len(fit.terms)) == ("serial", 2)
