"""Codes that are no measurements, and real values that look like them. Rows C13, C14, D1 to D4."""

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import climreg as cr
from samples import monthly, months, yearly

DAYS = pd.date_range("2001", periods=1095, name="date")


def table_of(tmp_path, values, name="value", above=""):
    text = pd.Series(values, DAYS[: len(values)], name=name).to_csv()
    (tmp_path / "table.csv").write_text(above + text)
    return cr.read(tmp_path / "table.csv")


@pytest.mark.parametrize("code", [-1000, -777.7, 0, 5000, 12345.5, -1e10, 1e15])
@pytest.mark.parametrize("count", [2, 30, 100])
def test_d1_any_value_that_repeats_far_from_the_others_is_missing(field, rng, code, count):
    rows = rng.choice(120, count, replace=False)
    coded, clean = field.copy(), field.copy()
    coded[rows, 3, 2], clean[rows, 3, 2] = code, np.nan

    for use in (cr.area_mean, cr.anomalies, lambda y: cr.trend(y).coef):
        assert_allclose(use(coded), use(clean))
    assert_allclose(*(cr.seasons(each, "JJA", min_valid=0.3) for each in (coded, clean)))
    assert_allclose(cr.regress(field[:, 2, 2], coded[:, 3, 2]).nobs, 120 - count)
    assert f"{count} values far outside" in cr.trend(coded).notes[0]


def test_d1_a_cell_that_is_always_or_nearly_always_ice_holds_no_data(field):
    coded, clean = field - 280, field - 280
    coded[:, 2, 0], clean[:, 2, 0] = -1000, np.nan
    coded[:, 2, 1], clean[:, 2, 1] = -1000, np.nan
    coded[::12, 2, 1] = clean[::12, 2, 1] = -1.8

    assert_allclose(cr.area_mean(coded), cr.area_mean(clean))


def test_several_codes_are_found_in_a_table(rng, tmp_path):
    values = rng.integers(0, 15, 500).astype(float)
    coded = np.select([values == 12, values == 13, values == 14], [-555, 777, 778], values)

    assert_allclose(table_of(tmp_path, coded), np.where(values < 12, values, np.nan))


REAL = {
    "dry days": lambda rng: np.where(rng.random(600) < 0.9, 0, rng.gamma(0.5, 20, 600)).round(1),
    "a desert's two storms": lambda rng: np.r_[np.zeros(590), 0.1, 0.3, 1, 2, 3, 5, 8, 9, 51, 51],
    "open water": lambda rng: np.where(rng.random(600) < 0.2, 0, rng.uniform(97, 100, 600)),
    "full ice": lambda rng: np.where(rng.random(600) < 0.2, 100, rng.uniform(0, 3, 600)),
    "ice as a share": lambda rng: np.where(rng.random(600) < 0.2, 1, rng.uniform(0, 0.02, 600)),
    "a phase": lambda rng: rng.integers(-1, 2, 600),
    "a dummy": lambda rng: 1000 * (rng.random(600) < 0.1),
    "whole degrees": lambda rng: np.r_[np.maximum(rng.normal(14, 5, 598).round(), 0), -1, -1],
    "a whole growing season": lambda rng: np.where(
        rng.random(600) < 0.5, 365, rng.integers(200, 230, 600)
    ),
    "the freezing point": lambda rng: np.maximum(rng.normal(-2, 1, 600), -1.8),
}


@pytest.mark.parametrize("name", REAL)
def test_real_values_stay(rng, tmp_path, name):
    values = REAL[name](rng)

    assert_allclose(table_of(tmp_path, values), values)
    assert int(cr.trend(values).nobs) == len(values)


@pytest.mark.parametrize("unsigned", [False, True])
def test_d1_flag_values_are_missing_without_a_valid_range(rng, tmp_path, unsigned):
    stored = rng.integers(0, 255, (120, 2)).astype(np.uint8)
    flags = np.arange(251, 255, dtype=np.uint8)
    attrs = {"scale_factor": 0.004, "flag_values": flags, "units": "1"}
    if unsigned:
        attrs |= {"_Unsigned": "true", "flag_values": flags.view(np.int8)}
    data = (("time", "cell"), stored.view(np.int8) if unsigned else stored, attrs)
    xr.Dataset({"ice": data}, {"time": months(120)}).to_netcdf(tmp_path / "ice.nc")
    expected = np.where(stored > 250, np.nan, 0.004 * stored)

    assert_allclose(cr.read(tmp_path / "ice.nc"), expected)
    with xr.open_dataarray(tmp_path / "ice.nc") as by_xarray:
        assert_allclose(cr.trend(by_xarray).nobs, np.isfinite(expected).sum(axis=0))


def test_the_flags_of_a_category_are_its_values(rng, tmp_path):
    phase = monthly(rng.integers(-1, 2, 60), name="phase", flag_values=[-1, 0, 1])
    phase.to_netcdf(tmp_path / "phase.nc")

    assert_allclose(cr.read(tmp_path / "phase.nc"), phase)


@pytest.mark.parametrize(("mean", "code", "count"), [(80, -1, 9), (3, -1, 200), (10, -9, 3)])
def test_d2_the_only_negative_value_among_counts_is_missing(rng, tmp_path, mean, code, count):
    values = rng.poisson(rng.gamma(4, mean / 4, 1000)).astype(float)
    values[:count] = code

    assert_allclose(table_of(tmp_path, values.astype(int)), np.where(values < 0, np.nan, values))


def test_d2_codes_that_the_header_explains_are_honoured(rng, tmp_path):
    snow, rain = rng.integers(0, 15, 300), rng.integers(-1, 40, 300)
    snow[[5, 80, 81]] = 997, 998, 999
    legend = "SX = snow depth in cm; 997 and 998 are patchy cover, 999 drifts\n\n"

    assert_allclose(table_of(tmp_path, snow, "SX", legend), np.where(snow > 900, np.nan, snow))
    for legend in ("RH : rain in 0.1 mm (-1 for <0.05 mm)\n\n", "# RH = rain; -1 means a trace\n"):
        assert_allclose(table_of(tmp_path, rain, "RH", legend), np.maximum(rain, 0))


@pytest.mark.parametrize("kind", ["i2", "u2", "i4", "u4", "i8", "f4"])
def test_d3_values_that_were_never_written_are_missing(tmp_path, kind):
    with netCDF4.Dataset(tmp_path / "t.nc", "w") as file:
        file.createDimension("time", 20)
        variable = file.createVariable("t", kind, "time")
        variable.scale_factor, variable.add_offset = 0.001, -21.75
        variable[:15] = np.arange(15)
        expected = variable[:].filled(np.nan)

    assert np.isnan(expected).sum() == 5
    assert_allclose(cr.read(tmp_path / "t.nc"), expected)


def test_d4_a_trace_of_rain_is_zero(tmp_path):
    cells = ["T", "0.0", "5.2", "Tr", "1.4", "trace", "T"]

    assert_allclose(table_of(tmp_path, cells), [0, 0, 5.2, 0, 1.4, 0, 0])
    assert cr.read(tmp_path / "table.csv", missing=["T", "Tr", "trace"]).count() == 3


def test_c12_units_are_compared_by_their_meaning(rng):
    def predicted(fitted, new):
        x = monthly(rng.normal(size=40), name="x", units=fitted)
        return cr.regress(2 * x.rename("y"), x).predict(x.assign_attrs(units=new))["mean"] / x

    for pair in [("m", "meters"), ("W m-2", "W/m^2"), ("hPa", "mb"), ("degC", "deg C")]:
        assert_allclose(predicted(*pair), 2)
    for pair in [("mW m-2", "MW m-2"), ("K", "degC"), ("mm", "Mm")]:
        with pytest.raises(cr.ClimregError, match="Convert it"):
            predicted(*pair)


def test_c13_a_direction_that_passes_north_is_refused_as_an_angle():
    veering = (340.0 + np.arange(40)) % 360
    y = xr.DataArray(yearly(veering), attrs={"standard_name": "wind_from_direction"})

    for use in (cr.trend, cr.anomalies, lambda x: cr.regress(yearly(veering), x)):
        with pytest.raises(cr.ClimregError, match="an angle"):
            use(y)
    assert_allclose(cr.trend(y[:20])["trend"], 10)


@pytest.mark.parametrize(
    ("attrs", "amount", "units"),
    [
        ({"units": "mm/day"}, 122, "mm"),
        ({"units": "mm d-1"}, 122, "mm"),
        ({"units": "kg m-2 s-1"}, 122 * 86400, "kg m-2"),
        ({"units": "kg/m2/s"}, 122 * 86400, "kg/m2"),
        ({"units": "kg m**-2 s**-1"}, 122 * 86400, "kg m**-2"),
        ({"units": "mm/hr"}, 122 * 24, "mm"),
        ({"units": "mm/month"}, 4, "mm"),
        ({"units": "W m-2"}, 122 * 86400, "J m-2"),
        ({"units": "m", "GRIB_stepType": "avgad"}, 122, "m"),
        ({"units": "mm"}, 4, "mm"),
    ],
)
def test_c14_the_sum_of_a_rate_is_an_amount(attrs, amount, units):
    total = cr.seasons(monthly(np.ones(36), **attrs), "JJAS", how="sum")

    assert_allclose(total, amount)
    assert total.attrs["units"] == units


def test_c14_in_the_calendars_own_days():
    time = xr.date_range("2000", periods=24, freq="MS", calendar="360_day")
    rate = xr.DataArray(np.ones(24), {"time": time}, attrs={"units": "mm/day"})

    assert_allclose(cr.seasons(rate, "annual", how="sum"), 360)


def test_f4_lazy_input_gives_the_notes_of_the_eager_path(field):
    field[:3, 2, 2] = -999
    index = field[:, 3, 3].drop_vars(["lat", "lon"]).rename("x")
    uses = [
        lambda y: cr.correlate(y, index),
        lambda y: cr.trend(cr.area_mean(y)),
        lambda y: cr.trend(cr.seasons(cr.anomalies(y), "JFM")),
        lambda y: cr.regress(index, cr.area_mean(y)),
        lambda y: cr.regress("log(tas) ~ x", xr.Dataset({"tas": y, "x": index})),
    ]

    for use in uses:
        eager = use(field)
        assert any("3 values far outside" in note for note in eager.notes)
        assert use(field.chunk(lon=2)).compute().notes == eager.notes
    late = cr.seasons(field.chunk(lon=2), "JFM").compute()
    assert cr.trend(late).notes == cr.trend(cr.seasons(field, "JFM")).notes
