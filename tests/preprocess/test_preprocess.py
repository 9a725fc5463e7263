"""Seasons, anomalies, regions and area means, from the library and the command."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import climreg as cr
from samples import monthly, months, yearly


def test_t7_winters_are_complete_and_labelled_by_their_last_month():
    values = np.arange(60.0)
    values[25] = np.nan

    winters = cr.seasons(monthly(values).drop_isel(time=36), "DJF")

    assert winters["year"].values.tolist() == [1991, 1992, 1994]
    assert_array_equal(winters, [12, np.nan, 48])


@pytest.mark.parametrize(
    ("season", "first"),
    [
        ("JJAS", 30),
        ("Jun-Sep", 30),
        ("6-9", 30),
        ([6, 7, 8, 9], 30),
        ("july", 7),
        (7, 7),
        ("annual", 78),
        ("ndjfm", 65),
        ("Oct-Sep", 186),
    ],
)
def test_a_season_is_any_run_of_months(season, first):
    assert cr.seasons(monthly(np.arange(1.0, 37)), season, how="sum")[0] == first


@pytest.mark.parametrize("season", ["J", "DFJ", "winter", [1, 3], 13, ""])
def test_other_seasons_are_refused(season):
    with pytest.raises(cr.ClimregError, match="not one run of months"):
        cr.seasons(monthly(np.ones(36)), season)


@pytest.mark.parametrize(("calendar", "days"), [("standard", [91, 90]), ("360_day", [90, 90])])
def test_a_season_of_daily_values_needs_every_day(calendar, days):
    time = xr.date_range("1999-06-01", "2002-02-27", calendar=calendar)

    assert_array_equal(
        cr.seasons(xr.DataArray(np.ones(len(time)), {"time": time}), "DJF", how="sum"), days
    )


def test_seasons_of_a_field_equal_xarrays(field):
    expected = field.rolling(time=3).mean()[7::12]

    assert_allclose(cr.seasons(field, "JJA"), expected)
    assert_allclose(cr.seasons(field.to_dataset().chunk(time=7), "JJA")["tas"], expected)


def test_anomalies_equal_xarrays(field):
    climate = field.sel(time=slice("1991", "1995")).groupby("time.month").mean()

    found = cr.anomalies(field.T, base=(1991, 1995))

    xr.testing.assert_allclose(found.T, (field.groupby("time.month") - climate).drop_vars("month"))
    assert_allclose(cr.anomalies(yearly([1.0, 2, 6]), base=(1950, 1951)), [-0.5, 0.5, 4.5])


def test_a_base_period_must_meet_the_record(field):
    assert (
        "covers only 1990-01 to 1995-12"
        in cr.trend(cr.anomalies(field, base=(1961, 1995))).notes[0]
    )
    with pytest.raises(cr.ClimregError, match="outside the base period"):
        cr.anomalies(field, base=(1951, 1980))


def test_an_area_mean_is_weighted_by_the_cosine_or_by_a_given_area(field, rng):
    area = field.count("time").copy(data=rng.random((4, 6)))

    xr.testing.assert_allclose(
        cr.area_mean(field), field.weighted(np.cos(np.radians(field.lat))).mean(["lat", "lon"])
    )
    assert_allclose(
        cr.area_mean(field.assign_coords(areacella=area)), field.weighted(area).mean(["lat", "lon"])
    )


@pytest.mark.parametrize(
    ("lon", "expected"),
    [
        ((-70, 70), [-60, 0, 60]),
        ((290, 70), [-60, 0, 60]),
        ((120, -120), [120, 180, 240]),
        ((-180, 180), [0, 60, 120, 180, 240, 300]),
    ],
)
def test_a_region_runs_eastward_across_any_meridian(field, lon, expected):
    part = cr.crop(field, lat=(45, 0), lon=lon)

    assert part["lon"].values.tolist() == expected
    assert_array_equal(part, field.sel(lat=[15, 45], lon=np.mod(expected, 360)))


def test_the_command_gives_each_source_its_season_region_and_offset(field, command, rng):
    field.to_netcdf("sst.nc")
    rain = monthly(rng.gamma(2, size=120), name="rain")
    rain.to_series().to_csv("rain.csv")
    options = "--season JJAS:sum --season box=OND-1 --region box=0:50N,70W:70E --area-mean-of box"

    done = command("regress", "rain.csv", "-x", "box=sst.nc", "--json", *options.split())

    box = field.sel(lat=[15, 45], lon=[0, 60, 300])
    autumn = box.weighted(np.cos(np.radians(box.lat))).mean(["lat", "lon"]).rolling(time=3).mean()
    slope = np.polyfit(autumn[11:-1:12], rain.rolling(time=4).sum()[20::12], 1)[0]
    assert json.loads(done.stdout)["terms"]["box"]["coef"] == pytest.approx(slope)


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("--season soi=DJF", 2, "'soi', which is not a predictor"),
        ("--season DJF", 1, "needs data finer than yearly"),
        ("--area-mean", 1, "needs latitudes and longitudes"),
        ("--missing 1 --time nothing", 2, "no column"),
    ],
)
def test_an_option_that_does_nothing_is_refused(command, rng, options, status, message):
    yearly(rng.normal(size=30), name="t").to_csv("t.csv")

    done = command("trend", "t.csv", *options.split())

    assert done.exit_code == status
    assert message in done.stderr


def test_inspect_shows_what_was_understood(command, tmp_path):
    table = pd.DataFrame({"date": ["2000-01", "2000-02", "2000-04"], "t (degC)": [1.5, -999, 2.5]})
    (tmp_path / "t.csv").write_text("Made by hand\n" + table.to_csv(index=False))

    shown, found = (
        command("inspect", "t.csv").stdout,
        json.loads(command("inspect", "t.csv", "--json").stdout),
    )

    for fact in [
        "2000-01 to 2000-04, monthly, 3 steps, 1 break",
        "degC",
        "-999 in t",
        "1 line skipped",
    ]:
        assert fact in shown
    assert [found["variables"]["t (degC)"][key] for key in ("valid", "missing", "mean")] == [
        2,
        1,
        2,
    ]


def test_inspect_shows_a_file_that_has_only_coordinates(field, command):
    field.coords.to_dataset().to_netcdf("grid.nc")

    done = command("inspect", "grid.nc")

    assert done.exit_code == 0
    assert "1990-01 to 1999-12, monthly, 120 steps" in done.stdout


def test_a_winter_stamped_in_december_is_not_paired_with_the_wrong_one(rng):
    x = monthly(rng.normal(size=240))
    winters = x.resample(time="QS-DEC").mean()[::4]

    with pytest.raises(cr.ClimregError, match="y is stamped in Dec"):
        cr.regress(winters, cr.seasons(x, "DJF"))
    with pytest.raises(cr.ClimregError, match="may be seasons already"):
        cr.seasons(x.resample(time="QS-DEC").mean(), "Dec")


def test_changing_coverage_makes_no_trend(command, rng):
    values = np.array([[0.0, 0], [30, 30]]) + rng.normal(0, 0.01, (40, 2, 2))
    values[:20, 1, 1] = np.nan
    grid = {"year": 1950 + np.arange(40), "lat": [-10, 10], "lon": [0, 10]}
    xr.DataArray(values, grid, name="t").to_netcdf("t.nc")

    plain, mended = (
        command("trend", "t.nc", "--area-mean", "--json", *more) for more in ([], ["--anomalies"])
    )

    assert "each cell's" in plain.stderr
    assert abs(json.loads(plain.stdout)["terms"]["trend"]["coef"]) < 0.01
    assert abs(json.loads(mended.stdout)["terms"]["trend"]["coef"]) < 0.01


def test_the_area_mean_of_a_map_is_a_number(field):
    assert_allclose(cr.area_mean(field.isel(time=0, drop=True)), cr.area_mean(field)[0])


@pytest.mark.parametrize("box", [{"lon": (np.nan, 100)}, {"lat": (0, np.nan)}])
def test_an_edge_that_is_no_number_is_refused(field, box):
    with pytest.raises(cr.OptionError, match="not two edges"):
        cr.crop(field, **box)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
@pytest.mark.parametrize("layout", ["time first", "time last", "flipped", "with a marker"])
@pytest.mark.parametrize("gaps", [False, True])
def test_means_and_extremes_are_xarrays_however_the_field_is_stored(rng, dtype, layout, gaps):
    values = rng.normal(280, 9, (48, 3, 5)).astype(dtype)
    clean = xr.DataArray(values, {"time": months(48)}, ["time", "lat", "lon"], "tas")
    if gaps:
        clean = clean.where(rng.random(clean.shape) > 0.05)
        clean[:, 0, 0] = np.nan
    y = clean.copy()
    if layout == "time last":
        y = y.transpose(..., "time").copy(data=np.moveaxis(y.values, 0, -1).copy())
    if layout == "flipped":
        y = y[:, ::-1].copy(data=y.values[:, ::-1].copy())[:, ::-1]
    clean = clean.astype(float)
    if layout == "with a marker":
        y[7, 1, 2] = -999
        clean[7, 1, 2] = np.nan

    by_year = clean.groupby("time.year")
    by_month = clean.groupby("time.month")
    for how in ("mean", "max", "min"):
        ours = cr.seasons(y, "annual", how=how, min_valid=0.5).transpose("year", ...)
        np.testing.assert_allclose(ours, getattr(by_year, how)(), rtol=1e-12)
    ours = cr.anomalies(y).transpose("time", ...)
    np.testing.assert_allclose(ours, by_month - by_month.mean(), rtol=1e-6, atol=1e-9)
