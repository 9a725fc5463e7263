"""Rows are paired by period, and cells by position on the globe."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import climreg as cr
from samples import monthly, yearly


def assert_paired(fit, nobs):
    """Each test makes y twice its predictor, which is exact only if they are paired rightly."""
    assert_allclose(fit.coef[-1].where(fit.nobs > 0, 2), 2)
    assert fit.nobs.max() == nobs


@pytest.mark.parametrize(
    "restamp",
    [
        lambda x: x.assign_coords(time=x.time + np.timedelta64(14, "D")),
        lambda x: x.to_series().to_period("M"),
        lambda x: x.resample(time="ME").mean(),
        lambda x: x.convert_calendar("360_day", align_on="date"),
        lambda x: x.to_series().set_axis(pd.Index(1990 + np.arange(60) / 12, name="time")),
        lambda x: x.to_dataframe("x").reset_index(),
    ],
)
def test_t4_months_pair_whatever_their_stamps_and_calendars(rng, restamp):
    x = monthly(rng.normal(size=60))

    assert_paired(cr.regress(2 * x[6:], restamp(x)), 54)


def test_t4_days_pair_by_date_across_calendars(rng):
    x = xr.DataArray(rng.normal(size=1096), {"time": pd.date_range("2000", periods=1096)})
    model = (2 * x).convert_calendar("noleap")

    assert_paired(cr.regress(model, x.assign_coords(time=x.time + np.timedelta64(12, "h"))), 1095)
    assert_paired(
        cr.regress((2 * x.shift(time=3)).convert_calendar("noleap"), {"x": x}, lags={"x": 3}), 1092
    )


def test_t4_no_overlap_is_an_error(rng):
    with pytest.raises(cr.ClimregError, match="y runs from 1950 to 1979 and x1 from 1990 to 2019"):
        cr.regress(yearly(rng.normal(size=30)), yearly(rng.normal(size=30), 1990))


@pytest.mark.parametrize(
    "form",
    [
        lambda each: each,
        lambda each: each.to_xarray(),
        lambda each: each.reset_index(),
        lambda each: each.rename_axis(None),
    ],
)
def test_t5_offset_series_pair_by_date_and_the_loss_is_reported(rng, form):
    x = yearly(rng.normal(size=45), name="x")

    fit = cr.regress(form(2 * x.iloc[:40]), form(x.iloc[5:]))

    assert_paired(fit, 35)
    assert fit.notes == ["5 of y's 40 rows are left out: 5 lack x."]
    assert fit.residuals().isnull().values.ravel().tolist() == [True] * 5 + [False] * 35


def test_annual_series_pair_by_year(rng):
    values = rng.normal(size=30)
    july = pd.Series(values, pd.date_range("1950-07", periods=30, freq="12MS"))

    assert_paired(cr.regress(yearly(2 * values), july), 30)


def test_shuffled_and_filtered_tables_pair_by_their_index(rng):
    table = pd.DataFrame({"year": np.arange(1950, 1990), "x": rng.normal(size=40)})
    part = table.iloc[5:].sample(frac=1, random_state=0)

    assert_paired(cr.regress(2 * table["x"], part[["x"]]), 35)
    dated = cr.regress(2 * part["x"], part, trend=True)
    assert_paired(dated, 35)
    assert dated.dataset.attrs["period"] == "1955 to 1989"


def test_differing_frequencies_are_refused_with_the_remedy(rng):
    with pytest.raises(cr.ClimregError, match=r"y is yearly and x1 is monthly.*seasons"):
        cr.regress(yearly(rng.normal(size=30), 1990), monthly(rng.normal(size=360)))
    with pytest.raises(cr.ClimregError, match=r"y is monthly and x1 is daily.*resample"):
        cr.regress(monthly(rng.normal(size=30)), pd.Series(1.0, pd.date_range("1990", "1993")))


@pytest.mark.parametrize("lag", [2, -1])
def test_t9_a_lag_counts_years_not_rows(rng, lag):
    x = yearly(rng.normal(size=40), name="x")
    absent = [1960, 1961, 1962, 1975]

    fit = cr.regress((2 * x.shift(lag)).drop(absent), x.drop(absent), lags={"x": lag})

    expected = (x.shift(lag).drop(absent) * x.mask(x.index.isin(absent)).shift(lag)).count()
    assert_paired(fit, expected)


def test_a_lag_reaches_outside_the_period(rng):
    x = monthly(rng.normal(size=120), name="x")

    assert_paired(cr.regress(2 * x.shift(time=4), x, lags={"x": 4}, period=(1992, 1996)), 60)
    assert_paired(cr.regress(2 * x.shift(time=4), {"x": x.values}, lags={"x": 4}), 116)
    assert cr.regress(x, x, lags={"x": [1, 2]}).terms == ["intercept", "lag(x, 1)", "lag(x, 2)"]


@pytest.mark.parametrize(
    "regrid",
    [
        lambda x: x.assign_coords(lon=(x.lon + 180) % 360 - 180).sortby("lon"),
        lambda x: x.assign_coords(lat=x.lat.astype("f4"), lon=x.lon.astype("f4")),
        lambda x: x.assign_coords(lat=x.lat.round(2)),
        lambda x: x[:, ::-1].T,
        lambda x: x.rename(lon="longitude", lat="Latitude", time="valid_time"),
        lambda x: x.rename(lon="X").assign_coords(
            X=lambda x: x.X.assign_attrs(units="degrees_east")
        ),
    ],
    ids=["g1 longitudes", "g1 float32", "g1 rounded", "g1 reversed", "g2 names", "g2 units"],
)
def test_g1_g2_one_grid_in_two_conventions_is_matched(field, regrid):
    x = field.assign_coords(lat=field.lat + 0.1234)

    fit = cr.regress(2 * x, regrid(x))

    assert fit.coef.shape == (2, 4, 6)
    assert_paired(fit, 120)
    assert (fit.nobs == x.count("time")).all()


def test_a_regional_predictand_finds_its_cells_in_a_global_predictor(field):
    assert_paired(cr.regress(2 * cr.crop(field, lat=(0, 50), lon=(-70, 70)), field), 120)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda y: (y, y.assign_coords(lon=y.lon + 30)), "has no lon 0.0"),
        (lambda y: (y, y[:, 1:]), "has no lat -45"),
        (lambda y: (y[..., ::2], y), "finer in lon"),
        (lambda y: (y[:, 1, 1], y), "has the dimension 'lat'"),
    ],
)
def test_g1_grids_that_differ_are_refused(field, change, message):
    with pytest.raises(cr.ClimregError, match=message):
        cr.regress(*change(field))


def test_curvilinear_grids_are_compared_by_their_coordinates(field):
    lat, lon = np.meshgrid(field.lat, field.lon, indexing="ij")

    def curved(dims, lon):
        coords = {"time": field.time, "nav_lat": (dims, lat), "nav_lon": (dims, lon)}
        return xr.DataArray(field.values, coords, ("time", *dims))

    assert_paired(cr.regress(2 * curved(("j", "i"), lon), curved(("y", "x"), lon - 360)), 120)
    with pytest.raises(cr.ClimregError, match="longitudes differ"):
        cr.regress(curved(("j", "i"), lon), curved(("j", "i"), lon + 5))


def test_the_error_of_different_grids_can_cross_to_another_process(field):
    with pytest.raises(cr.GridsDifferError, match="not on y's grid") as raised:
        cr.regress(field, {"x": field.assign_coords(lat=field.lat + 7)})

    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)
