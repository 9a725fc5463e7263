"""Data that only look like a code, an age or a calendar year, and headers that mislead."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal

import climreg as cr
from climreg.cli.main import main
from samples import monthly, months, yearly


def written(tmp_path, text, name="table.csv"):
    (tmp_path / name).write_text(text if isinstance(text, str) else text.to_csv())
    return tmp_path / name


def table(name, values, index="year"):
    return pd.Series(values, pd.RangeIndex(1900, 1900 + len(values), name=index), name=name)


@pytest.mark.parametrize(
    ("level", "spread", "value", "is_code"),
    [(120, 6, 0, False), (98, 1, 15, False), (288, 8, 0, True), (1013, 8, 0, True)],
)
def test_a_repeated_value_is_real_where_it_can_be(rng, level, spread, value, is_code):
    values = np.round(rng.normal(level, spread, 45))
    values = np.minimum(values, 100) if value else values
    values[[35, 39, 42, 44]] = value

    assert cr.trend(yearly(values)).nobs == 45 - 4 * is_code


def test_a_scale_may_start_at_minus_one(tmp_path, rng):
    classes = rng.choice(np.arange(-1, 5), 100, p=[0.5, 0.2, 0.1, 0.1, 0.05, 0.05])

    assert_array_equal(cr.read(written(tmp_path, table("drought", classes))), classes)


@pytest.mark.parametrize(("code", "count"), [(-888, 3), (-2, 20)])
def test_any_negative_code_among_amounts_is_missing(tmp_path, rng, code, count):
    values = np.round(rng.gamma(1, 30, 120), 1) if code < -99 else rng.poisson(20, 120)
    values[-count:] = code

    found = cr.read(written(tmp_path, table("amount", values)))

    assert_array_equal(found.isnull(), values == code)


def test_a_distance_in_a_legend_is_no_code(tmp_path, rng):
    rain = table("rain", np.append(np.round(rng.uniform(0, 8, 30), 1), 100))
    text = "# rain = total at a gauge 100 m from the mast\n" + rain.to_csv()

    assert_allclose(cr.read(written(tmp_path, text)), rain)


@pytest.mark.parametrize(
    ("name", "first"),
    [("year_ma", 1900), ("Year (BC)", -1928), ("years BCE", -1928), ("Year (AD/BC)", 1900)],
)
def test_years_run_forward(tmp_path, name, first):
    found = cr.read(written(tmp_path, table("temp", np.arange(30) / 10, name)))

    assert found[found.dims[0]].values[0] == first


def test_ages_may_have_a_mark_for_thousands(tmp_path):
    rows = "".join(f'"1,{10 * row:03d}",{row}.25\n' for row in range(20))

    found = cr.read(written(tmp_path, "Year (BP),temp\n" + rows))

    assert_array_equal(found["year"], np.arange(760, 951, 10))


@pytest.mark.parametrize("name", ["water_year", "year"])
def test_months_of_water_years_are_refused(tmp_path, name):
    dates = pd.date_range("1990-10", periods=48, freq="MS")
    rows = pd.DataFrame({name: dates.year + (dates.month > 9), "month": dates.month, "q": 1.5})

    with pytest.raises(cr.ClimregError, match="do not start in January"):
        cr.read(written(tmp_path, rows.to_csv(index=False)))


def test_days_from_a_local_midnight_keep_their_month(tmp_path):
    dates, units = months(24), {"units": "days since 1979-01-01 00:00:00 +10:00"}
    days = (dates - pd.Timestamp("1979-01-01")).days.values
    xr.Dataset({"v": ("time", np.ones(24))}, {"time": ("time", days, units)}).to_netcdf(
        tmp_path / "zone.nc"
    )

    assert_array_equal(cr.read(tmp_path / "zone.nc")["time"], dates)


def test_networks_with_no_time_in_common_have_no_mean(rng):
    values = np.linspace(270, 300, 20) + rng.normal(0, 0.1, (48, 20))
    values[:24, :10] = values[24:, 10:] = np.nan
    places = {axis: ("station", np.arange(20.0)) for axis in ("lat", "lon")}

    with pytest.raises(cr.ClimregError, match="no time in common"):
        cr.area_mean(xr.DataArray(values, {"time": months(48), **places}, ["time", "station"]))


def test_anomalies_of_a_record_that_turns_daily_keep_its_trend():
    dates = pd.date_range("2000", "2007-12", freq="MS").append(pd.date_range("2008", "2011-12-31"))
    years = dates.year + (dates.day_of_year - 1) / (365 + dates.is_leap_year)
    y = pd.Series(0.1 * years + 5 * np.cos(2 * np.pi * years), dates)

    assert_allclose(cr.trend(cr.anomalies(y), cycle=False)["trend"], 1, atol=0.01)


@pytest.mark.parametrize(
    ("name", "values"), [("experiment", ("historical", "ssp245")), ("lat", (51.76, 51.7603))]
)
def test_a_record_may_change_its_experiment_or_its_rounding(tmp_path, rng, name, values):
    y = xr.DataArray(monthly(rng.normal(size=48)), name="tas")
    for part, value in enumerate(values):
        y[24 * part : 24 * part + 24].assign_coords({name: value}).to_netcdf(
            tmp_path / f"{part}.nc"
        )

    assert_allclose(cr.read(tmp_path / "?.nc"), y)


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("# Site: Amherst, MA, US\nyear,a,b\n", ["a", "b"]),
        ("year,a,b\nlat,50.1,51.2\nlon,3.2,4.1\n", ["a", "b"]),
        (",Oslo,Oslo\n,tmax,tmin\nyear,,\n", ["Oslo tmax", "Oslo tmin"]),
    ],
)
def test_names_are_found_among_other_lines(tmp_path, header, names):
    rows = "".join(f"{1950 + row},{row}.5,{row}.25\n" for row in range(30))

    assert list(cr.read_dataset(written(tmp_path, header + rows))) == names


def test_days_down_and_years_across_are_one_series(tmp_path, rng):
    days = pd.RangeIndex(1, 366, name="day")
    values = pd.DataFrame(rng.normal(size=(365, 3)).round(2), days, [2001, 2002, 2003])

    assert_allclose(cr.read(written(tmp_path, values)), values.to_numpy().T.ravel())


def test_an_element_may_be_named_time(tmp_path):
    rows = "".join(f"{1950 + k},{name},{k}.5\n" for k in range(20) for name in ("year", "temp"))

    assert len(cr.read_dataset(written(tmp_path, "year,variable,value\n" + rows))) == 2


def test_a_table_of_times_alone_is_refused(tmp_path):
    with pytest.raises(cr.ClimregError, match="times and no values"):
        cr.read_dataset(written(tmp_path, "Year (BP)\n1000\n1010\n1020\n1030\n"))


def test_a_sheet_added_to_a_result_is_spared(tmp_path, rng):
    fit = cr.trend(yearly(rng.normal(size=30)))
    fit.save(tmp_path / "result.xlsx")
    book = openpyxl.load_workbook(tmp_path / "result.xlsx")
    book.create_sheet("mine")
    book.save(tmp_path / "result.xlsx")

    with pytest.raises(cr.ClimregError, match="overwrite=True"):
        fit.save(tmp_path / "result.xlsx")


def test_a_command_replaces_its_own_extra_files_and_reads_a_variable_from_a_pipe(tmp_path, rng):
    text = pd.concat([table(name, rng.normal(size=30)) for name in ("a", "b")], axis=1).to_csv()
    words = ["regress", f"{written(tmp_path, text)}:a", "-x", "b", "--importance"]

    runs = [CliRunner().invoke(main, [*words, "-o", str(tmp_path / "fit.nc")]) for _ in range(2)]
    runs.append(CliRunner().invoke(main, ["trend", "-:b", "--per", "year"], input=text))

    assert [each.exit_code for each in runs] == [0, 0, 0]
    assert "Trend of b" in runs[-1].output
