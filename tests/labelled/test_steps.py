"""The step of a time axis, and all that follows from it. Rows B1 to B11 of the known faults."""

import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import climreg as cr
from samples import monthly, months, yearly

DAYS = pd.date_range("2001-01-01", "2010-12-31", name="time")
COMPOSITES = {
    "dekads": (DAYS[DAYS.day.isin([1, 11, 21])], 36),
    "dekads by their middle": (DAYS[DAYS.day.isin([5, 15, 25])], 36),
    "dekads by their end": (DAYS[DAYS.day.isin([10, 20]) | DAYS.is_month_end], 36),
    "half-months": (DAYS[DAYS.day.isin([1, 16])], 24),
    "half-months from the 15th": (DAYS[DAYS.day.isin([1, 15])], 24),
    "six pentads a month": (DAYS[DAYS.day.isin([1, 6, 11, 16, 21, 26])], 72),
    "pentads": (DAYS[~((DAYS.month == 2) & (DAYS.day == 29))][2::5], 73),
    "pentads by their end": (DAYS[~((DAYS.month == 2) & (DAYS.day == 29))][4::5], 73),
    "8-day": (DAYS[DAYS.day_of_year % 8 == 1], 46),
    "16-day": (DAYS[DAYS.day_of_year % 16 == 1], 23),
    "16-day from the 9th": (DAYS[DAYS.day_of_year % 16 == 9], 23),
    "52 weeks": (DAYS[(DAYS.day_of_year % 7 == 1) & (DAYS.day_of_year < 360)], 52),
}


def years_of(dates):
    return np.asarray(dates.year + (dates.day_of_year - 1) / (365 + dates.is_leap_year))


def grid_file(path, time, attrs, dim="time"):
    """Thirty years of months that warm by 0.2 a decade, under a cycle."""
    values = 0.02 * np.arange(360) / 12 + 10 * np.sin(np.pi * np.arange(360) / 6)
    data = xr.DataArray(values[:, None] * np.ones(2), {dim: (dim, time, attrs)}, (dim, "lon"))
    data.rename("t").to_netcdf(path)
    return path


@pytest.mark.parametrize("name", COMPOSITES)
def test_b1_composites_have_a_fixed_number_of_steps_a_year(rng, name):
    dates, count = COMPOSITES[name]
    x = pd.Series(rng.normal(size=len(dates)), dates, name="x")

    for lag in (1, 8):
        fit = cr.regress(x.shift(lag).rename("y") + 1, x, lags={"x": lag}, cycle=False)

        assert fit.dataset.attrs["time_step"] == f"{count} steps a year"
        assert (int(fit.nobs), float(fit["x"])) == (10 * count - lag, pytest.approx(1))
    assert cr.seasons(x, "JJA").sizes["year"] == 10
    assert_allclose(cr.seasons(x, "annual"), x.to_numpy().reshape(10, -1).mean(axis=1))
    by_year = x.to_numpy().reshape(10, -1)
    assert_allclose(cr.anomalies(x), (by_year - by_year.mean(axis=0)).ravel(), atol=1e-12)


def test_composites_pair_however_they_are_stamped_and_keep_their_step_when_saved(rng, tmp_path):
    x = pd.Series(rng.normal(size=360), COMPOSITES["dekads by their end"][0], name="x")
    y = pd.Series(2 * x.shift(1).to_numpy(), COMPOSITES["dekads"][0])

    fit = cr.regress(y.drop(y.index[100:140]), x, lags={"x": 1})
    fit.save(tmp_path / "fit.nc")

    assert_allclose(fit["x"], 2)
    ahead = cr.load(tmp_path / "fit.nc").predict(x[-3:], at=["2011-01-01"])
    assert_allclose(ahead["mean"], 2 * x.iloc[-1])


def test_the_sum_of_a_rate_over_composites_counts_their_days():
    rain = pd.Series(2.0, COMPOSITES["dekads"][0])
    rain.attrs["units"] = "mm/day"

    assert_allclose(cr.seasons(rain, "JFM", how="sum")[2:4], [2 * 90, 2 * 91])


@pytest.mark.parametrize("seed", range(3))
def test_b2_anomalies_of_uneven_samples_keep_their_trend(seed):
    weekly = DAYS[::7].union(DAYS[[1000]])
    scattered = DAYS[np.sort(np.random.default_rng(seed).choice(len(DAYS), 300, replace=False))]

    def warming(dates):
        return pd.Series(0.1 * years_of(dates) + 5 * np.sin(2 * np.pi * years_of(dates)), dates)

    assert cr.trend(warming(weekly)).dataset.attrs["time_step"] == "7-daily"
    assert cr.trend(warming(scattered)).dataset.attrs["time_step"] == "irregular"
    assert_allclose(cr.trend(cr.anomalies(warming(weekly)), cycle=False)["trend"], 1, atol=0.02)
    for samples in (warming(scattered), warming(scattered).reindex(DAYS)):
        assert_allclose(cr.trend(cr.anomalies(samples), cycle=False)["trend"], 1, rtol=1e-8)


def test_irregular_samples_take_a_daily_predictor_and_have_no_lag_of_their_own(rng):
    x = pd.Series(rng.normal(size=len(DAYS)), DAYS, name="x")
    y = (3 * x.shift(2)).iloc[np.sort(rng.choice(np.arange(2, len(DAYS)), 200, replace=False))]

    assert_allclose(cr.regress(y.rename("y"), x, lags={"x": 2})["x"], 3)
    with pytest.raises(cr.ClimregError, match="irregular times"):
        cr.regress(x.rename("y"), y, lags={"x": 1})


def test_b3_a_record_that_reports_more_often_keeps_its_early_seasons():
    early = pd.date_range("1971", "1974-06-30 21:00", freq="3h")
    dates = early.union(pd.date_range("1974-07", "1976-12-31 23:00", freq="h"))
    y = pd.Series(1.0 * (dates.month > 6), dates)

    annual = cr.seasons(y, "annual")

    assert annual["year"].values.tolist() == list(range(1971, 1977))
    assert_allclose(annual.sel(year=1974), 184 / 365)
    assert cr.seasons(y.drop(dates[[1000, -1000]]), "annual").sizes["year"] == 4


def test_an_extra_report_does_not_change_an_hourly_step(rng):
    hours = pd.date_range("2001", periods=500, freq="h")
    x = pd.Series(rng.normal(size=500), hours, name="x")
    y = pd.concat([x.shift(1), pd.Series([5.0], [hours[99] + pd.Timedelta(minutes=23)])])

    fit = cr.regress(y.rename("y"), x, lags={"x": 1})

    assert (fit.dataset.attrs["time_step"], int(fit.nobs)) == ("hourly", 499)
    assert_allclose(fit["x"], 1)


def test_b4_decadal_means_are_not_paired_with_single_years(rng):
    annual = yearly(rng.normal(size=200), 1800, "x")
    decadal = annual.groupby(annual.index // 10 * 10).mean().rename("y")

    with pytest.raises(cr.ClimregError, match="y is 10-yearly and x is yearly"):
        cr.regress(decadal, annual)
    assert int(cr.regress(decadal, decadal.rename("x") ** 2, lags={"x": 1}).nobs) == 19


def test_bounds_overrule_the_spacing(rng, tmp_path):
    starts = pd.date_range("1900", periods=12, freq="10YS")
    edges = np.stack([starts, starts + pd.DateOffset(years=1)], axis=1)
    x = yearly(rng.normal(size=120), 1900, "x")
    dataset = xr.Dataset(
        {"y": ("time", 2 * x[::10]), "edges": (("time", "two"), edges)},
        {"time": ("time", starts, {"bounds": "edges"})},
    )
    dataset.to_netcdf(tmp_path / "y.nc", encoding={"time": {"units": "days since 1900-01-01"}})

    assert_allclose(cr.regress(cr.read(tmp_path / "y.nc"), x)["x"], 2)


@pytest.mark.parametrize("first_month", [1, 10])
def test_b4_one_peak_a_year_is_yearly_with_no_cycle(rng, first_month):
    starts = pd.DatetimeIndex([f"{year}-{first_month}-01" for year in range(1980, 2010)])
    dates = starts + pd.to_timedelta(rng.integers(0, 365, 30), "D")
    y = pd.Series(rng.gamma(3, size=30), dates)

    fit = cr.trend(y)

    assert (fit.dataset.attrs["time_step"], "cycle" in fit.dataset.attrs) == ("yearly", False)
    assert_allclose(fit["trend"], 10 * np.polyfit(years_of(dates), y, 1)[0])
    by_water_year = yearly(y.to_numpy(), 1980 + (first_month > 1), "x")
    assert_allclose(cr.regress(y, by_water_year)["x"], 1)


AGES = {
    "years BP": 1, "Year (BP)": 1, "age_calBP": 1, "Age (yr b2k)": 1, "cal yr BP": 1,
    "Time (ka)": 1e3, "Age [kyr]": 1e3, "age_ka_BP": 1e3, "Age (Ma)": 1e6,
}  # fmt: skip


@pytest.mark.parametrize("name", AGES)
def test_b5_time_runs_forward_in_a_table_of_ages(rng, tmp_path, name):
    ages = np.cumsum(rng.uniform(20, 200, 60)).round()
    table = pd.DataFrame({name: ages / AGES[name], "temp": -0.001 * ages})
    table.to_csv(tmp_path / "core.csv", index=False)

    for y in (cr.read(tmp_path / "core.csv"), table, table.set_index(name)["temp"]):
        assert_allclose(cr.trend(y)["trend"], 0.01)
        assert_allclose(cr.trend(y, per="millennium")["trend"], 1)


@pytest.mark.parametrize(
    ("dim", "attrs", "scale"),
    [
        ("time", {"units": "years BP"}, 1),
        ("age", {"units": "ka"}, 1e-3),
        ("time", {"units": "years", "long_name": "years before 1950"}, 1),
        ("time", {"units": "ka BP"}, -1e-3),  # as TraCE writes the past
    ],
)
def test_b5_and_in_a_grid(tmp_path, dim, attrs, scale):
    ages = np.arange(100.0, 5100, 100)
    coords = {dim: (dim, scale * ages, attrs)}
    y = xr.DataArray(-0.001 * ages[:, None] * np.ones(2), coords, (dim, "site"), "t")
    y.to_netcdf(tmp_path / "core.nc")

    for data in (y, cr.read(tmp_path / "core.nc")):
        fit = cr.trend(data, per="millennium", period=(-2000, 1950))
        assert_allclose(fit["trend"], 1)
        assert fit.dataset.attrs["period"] == "-1950 to 1850"


def test_a_legend_says_that_a_column_is_an_age(tmp_path):
    rows = "".join(f"{k:4d} {50.5 * k:9.1f} {-0.0505 * k:9.4f}\n" for k in range(1, 40))
    text = f"Column 2: age scale (years before year 1950)\n\n Bag       Age      Temp\n{rows}"
    (tmp_path / "core.txt").write_text(text)

    assert_allclose(cr.trend(cr.read(tmp_path / "core.txt", "Temp"))["trend"], 0.01, rtol=1e-3)


@pytest.mark.parametrize("zone", ["Europe/Oslo", "Asia/Tokyo", "America/Denver"])
def test_b6_text_with_an_offset_keeps_its_local_date(rng, zone):
    x = monthly(rng.normal(size=120), name="x").to_series()
    stamps = x.index.tz_localize(zone).astype(str)

    for index in (stamps, pd.Index([pd.Timestamp(each) for each in stamps], dtype=object)):
        assert_allclose(cr.regress(pd.Series(2 * x.to_numpy(), index), x)["x"], 2)


FIRSTS = months(360, "1981-01")
ELAPSED = np.asarray((FIRSTS - FIRSTS[0]).days, float)
AXES = {
    "digits": (FIRSTS.strftime("%Y%m%d").astype(int), {"units": "1"}, "date"),
    "julian": (FIRSTS.to_julian_date(), {"units": "day", "long_name": "time in julian days"}),
    "modified julian": (ELAPSED + 44605, {"units": "d", "long_name": "Modified Julian Day"}),
    "long name": (np.arange(360), {"units": "Month", "long_name": "Months since January 1981"}),
    "time_origin": (24 * ELAPSED, {"units": "hours", "time_origin": "01-JAN-1981 00:00:00"}),
    "month's name": (984 + np.arange(360), {"units": "months since jan 1899"}),
    "matlab": (ELAPSED + 723_547, {"units": "days since 0000-00-00"}),
    "weeks": (ELAPSED / 7, {"units": "weeks since 1981-01-01"}),
    "b8 packed": (ELAPSED - 4298, {"units": "days since 19921008"}),
    "b8 bare hour": (24 * (ELAPSED - 4298) - 12, {"units": "hours since 1992-10-08 12"}),
    "b8 year last": (ELAPSED + 11323, {"units": "days since 01-01-1950"}),
    "zone": (24 * ELAPSED - 6, {"units": "hours since 1981-01-01 00:00:00 -6:00"}),
    "iso": (ELAPSED, {"units": "days since 1981-01-01T00:00:00Z"}),
}


@pytest.mark.parametrize("name", AXES)
def test_b7_b8_an_axis_is_read_however_it_is_declared(tmp_path, name):
    y = cr.read(grid_file(tmp_path / "t.nc", *AXES[name]))

    assert y.indexes[y.dims[0]].tolist() == FIRSTS.tolist()
    assert_allclose(cr.trend(y)["trend"], 0.2)


@pytest.mark.parametrize("units", ["days", "days since the start", "days since 02-03-1981"])
def test_b7_an_axis_that_cannot_be_read_names_the_option_that_helps(command, tmp_path, units):
    grid_file(tmp_path / "t.nc", ELAPSED, {"units": units})

    refused = command("trend", "t.nc")
    command("trend", "t.nc", "--time-units", "days since 1981-01-01", "-o", "fit.nc")

    assert (refused.exit_code, "--time-units" in refused.stderr) == (1, True)
    assert_allclose(cr.load("fit.nc")["trend"], 0.2)


def test_a_table_counts_its_time_in_the_units_given(tmp_path):
    pd.DataFrame({"t": ELAPSED, "v": 1.5}).to_csv(tmp_path / "t.csv", index=False)

    y = cr.read(tmp_path / "t.csv", time_units="days since 1981-01-01")

    assert y.indexes["time"].tolist() == FIRSTS.tolist()


@pytest.mark.parametrize("absent", [DAYS.day_of_year == 366, DAYS.strftime("%m%d") == "0229"])
def test_b9_leap_years_of_365_days_are_complete(rng, absent):
    y = pd.Series(rng.normal(size=3650), DAYS[~absent])

    assert_allclose(cr.seasons(y, "annual"), y.groupby(y.index.year).mean())


@pytest.mark.parametrize("as_gaps", [False, True])
def test_b9_lost_seasons_are_counted_and_a_tolerance_keeps_them(rng, as_gaps):
    y = pd.Series(rng.gamma(1, size=len(DAYS)), DAYS, name="rain").drop(DAYS[[400, 900, 2000]])
    y = y.reindex(DAYS) if as_gaps else y
    means = y.groupby(y.index.year).mean()

    strict = cr.trend(cr.seasons(y, "annual"))

    assert int(strict.nobs) == 7
    assert any("3 " in note and "min_valid" in note for note in strict.notes)
    assert_allclose(cr.seasons(y, "annual", min_valid=0.9), means)
    days = DAYS.year.value_counts().sort_index()
    assert_allclose(cr.seasons(y, "annual", how="sum", min_valid=0.9), means * days)


def test_weighted_seasons_count_the_days_of_each_month(rng, command):
    y = monthly(rng.normal(size=240), name="t")
    by_day = y.to_series().reindex(pd.date_range("1990", "2009-12-31"), method="ffill")
    y.to_netcdf("t.nc")

    command("trend", "t.nc", "--season", "DJF", "--weighted", "-o", "fit.nc")

    assert_allclose(cr.seasons(y, "DJF", weighted=True), cr.seasons(by_day, "DJF"))
    assert_allclose(cr.load("fit.nc")["trend"], cr.trend(cr.seasons(by_day, "DJF"))["trend"])


def test_b10_two_scenes_on_one_day_are_fitted_with_the_cycle():
    dates = DAYS[::32].append(DAYS[[64]])
    y = pd.Series(0.005 * years_of(dates) + np.sin(2 * np.pi * years_of(dates)), dates)

    for fit in (cr.trend(y), cr.trend(y, errors="gls"), cr.trend(y, time=False, cycle=True)):
        assert (int(fit.nobs), float(fit["trend"])) == (len(y), pytest.approx(0.05))
    with pytest.raises(cr.ClimregError, match=r"more than one row.*cycle=True"):
        cr.trend(pd.concat([y, y + 1]))


@pytest.mark.parametrize(("n_months", "n_candidates"), [(120, 110), (96, 85)])
def test_b11_candidates_do_not_crowd_the_cycle_out(rng, n_months, n_candidates):
    cycle = 5 * np.sin(np.pi * np.arange(n_months) / 6)[:, None]
    names = ["y", *(f"x{k}" for k in range(n_candidates))]
    values = cycle + rng.normal(size=(n_months, len(names)))
    table = pd.DataFrame(values, months(n_months), names)

    options = {"method": "pcr", "components": 2, "replicates": 99, "intervals": False}
    for arguments in [("y ~ .", table), (table["y"], table.drop(columns="y"))]:
        check = cr.hindcast(*arguments, **options)
        assert check.msss < 0
        assert check.pvalue > 0.05
        assert cr.select(*arguments, method="lasso").chosen == []


def test_g5_month_names_in_an_index_are_read():
    text = "year,month,t\n" + "".join(f"{d.year},{d:%b},{k / 120}\n" for k, d in enumerate(FIRSTS))
    table = pd.read_csv(io.StringIO(text))

    assert_allclose(cr.trend(table.set_index(["year", "month"])["t"])["trend"], 1)
