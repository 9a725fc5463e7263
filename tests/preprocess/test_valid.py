"""Forecasts dated by their target. Each made-up forecast is perfect, so its target is known."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import climreg as cr

RMM_MODEL = "forecasts/GMAO-GEOS-V2p1.RMM1.nc"
RMM_OBSERVED = "forecasts/RMM1.observed.interannual.1974-06.2017-07.nc"


@pytest.fixture
def truth(rng):
    times = pd.date_range("1990-01", periods=12 * 32, freq="MS")
    return xr.DataArray(rng.normal(size=len(times)), {"time": times}, name="observed")


@pytest.fixture
def gcm(truth):
    n_starts = 12 * 30
    perfect = truth.values[np.arange(n_starts)[:, np.newaxis] + np.arange(6)]
    coords = {
        "S": truth.time.values[:n_starts],
        "L": ("L", np.arange(6) + 0.5, {"units": "months"}),
        "M": [1, 2],
    }
    return xr.DataArray(perfect[..., np.newaxis] + [-1, 1], coords, ("S", "L", "M"), name="gcm")


def in_convention(gcm, convention):
    """Give the data, and the label of the lead of two months."""
    months = np.arange(6)
    if convention == "climpred":
        renamed = gcm.rename(S="init", L="lead", M="member")
        return renamed.assign_coords(lead=("lead", months, {"units": "months"})), 2
    if convention == "copernicus":
        renamed = gcm.rename(S="forecast_reference_time", L="forecastMonth", M="number")
        return renamed.assign_coords(forecastMonth=months + 1), 3
    if convention == "cf":
        renamed = gcm.rename(S="time", L="a", M="b")
        renamed["time"].attrs["standard_name"] = "forecast_reference_time"
        renamed["a"].attrs["standard_name"] = "forecast_period"
        renamed["b"].attrs["standard_name"] = "realization"
        return renamed, 2.5
    if convention == "undecoded":
        attrs = {"units": "months since 1960-01-01", "calendar": "360"}
        return gcm.assign_coords(S=("S", 360 + np.arange(gcm.sizes["S"]), attrs)), 2.5
    return (gcm.chunk(S=100) if convention == "dask" else gcm), 2.5


@pytest.mark.parametrize("convention", ["iri", "dask", "climpred", "copernicus", "cf", "undecoded"])
def test_a_perfect_forecast_equals_what_was_observed(gcm, truth, convention):
    data, lead = in_convention(gcm, convention)

    monthly = cr.valid(data, lead=lead)
    winters = cr.valid(data, season="DJF", start="Nov")

    assert (winters.chunks is not None) == (convention == "dask")
    assert_allclose(monthly, truth.sel(time=monthly.time), atol=1e-12)
    centred = truth.rolling(time=3, center=True).mean()
    assert_allclose(winters, centred.sel(time=[f"{year}-01" for year in range(1991, 2021)]))
    assert_array_equal(winters.year, range(1991, 2021))
    assert_array_equal(winters.issued.dt.year, winters.year - 1)
    assert winters.attrs["season_months"] == [12, 1, 2]
    with pytest.raises(cr.ClimregError, match=r"climreg\.valid.*--lead"):
        cr.correlate(truth, data)


def test_members_sums_and_runs_of_leads(gcm, truth):
    sums = cr.valid(gcm, season="DJF", lead=1, members=True, how="sum")
    run = cr.valid(gcm, lead=(1.5, 3.5))

    assert sums.dims == ("year", "member")
    assert_allclose(sums[0], truth[11:14].sum().item() + np.array([-3, 3]))
    assert_allclose(run, truth.rolling(time=3, center=True).mean().sel(time=run.time))


def test_one_start_or_one_lead_that_was_selected_is_still_dated_by_its_target(gcm, truth):
    assert_allclose(cr.valid(gcm.isel(S=10), season="Jan"), truth[12])
    assert_allclose(cr.valid(gcm.isel(L=2)), truth[2:362], atol=1e-12)
    for by_start in (gcm.isel(L=2, M=0), gcm.mean(["L", "M"])):
        with pytest.raises(cr.ClimregError, match="by their start"):
            cr.trend(by_start)


@pytest.mark.parametrize(("units", "days"), [("days", 2), ("weeks", 14), ("hours", 2 / 24)])
@pytest.mark.parametrize("calendar", ["standard", "noleap"])
def test_leads_of_fixed_length(units, days, calendar):
    starts = xr.date_range("2001-01-01", periods=3, freq="7D", calendar=calendar)
    coords = {"init": starts, "lead": ("lead", [1, 2], {"units": units})}

    dated = cr.valid(xr.DataArray(np.ones((3, 2)), coords, ("init", "lead")), lead=2)

    assert_array_equal(dated.time, starts + pd.Timedelta(days=days).round("s").to_pytimedelta())


def test_leads_in_years():
    coords = {"init": [1960, 1961], "lead": ("lead", [1, 2], {"units": "years"})}

    dated = cr.valid(xr.DataArray([[1, 2], [3, 4]], coords, ("init", "lead")), lead=2)

    assert dated.to_series().to_dict() == {1962: 2, 1963: 4}


def test_a_season_is_made_of_daily_leads(rng):
    starts = pd.to_datetime(["2001-05-01", "2002-05-01"])
    coords = {"init": starts, "lead": pd.to_timedelta(np.arange(100), "D")}
    daily = xr.DataArray(rng.normal(size=(2, 100)), coords)

    assert_allclose(cr.valid(daily, season="Jun-Jul"), daily[:, 31:92].mean("lead"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Choose with lead="),
        ({"lead": 2}, "no lead 2.*0.5, 1.5"),
        ({"lead": "far"}, "not a number"),
        ({"season": "DJF"}, "start="),
        ({"season": "DJF", "start": "Jun"}, "do not cover DJF"),
        ({"season": "DJF", "start": "Nov", "lead": 3}, "no start in Sep"),
    ],
)
def test_a_bad_request_names_its_remedy(gcm, options, message):
    with pytest.raises(cr.ClimregError, match=message):
        cr.valid(gcm, **options)


@pytest.mark.parametrize(("lead", "r"), [(0.5, 0.978), (7.5, 0.902), (14.5, 0.792), (21.5, 0.620)])
def test_gmao_verifies_against_the_observed_index(shared, lead, r):
    observed = cr.read(shared / RMM_OBSERVED, "rmm1")

    found = cr.correlate(observed, cr.valid(cr.read(shared / RMM_MODEL), lead=lead), cycle=False)

    assert float(found.r) == pytest.approx(r, abs=5e-4)
    assert "145 rows without a time" in " ".join(found.notes)


def test_dated_forecasts_keep_their_step_and_time_of_issue_in_a_file(shared, tmp_path):
    dated = cr.valid(cr.read(shared / RMM_MODEL), lead=14.5)
    dated.to_netcdf(tmp_path / "dated.nc")

    again = cr.read(tmp_path / "dated.nc")

    assert_array_equal(again.issued, dated.issued)
    found = cr.correlate(cr.read(shared / RMM_OBSERVED, "rmm1"), again)
    assert float(found.r) == pytest.approx(0.792, abs=5e-4)


def test_rows_without_a_time_are_dropped_from_what_xarray_opened(shared):
    fit = cr.trend(xr.load_dataset(shared / RMM_OBSERVED)["rmm1"])

    assert "145 rows without a time" in " ".join(fit.notes)


def test_the_command_dates_any_source_and_states_the_lead(gcm, truth, rng, command):
    gcm.to_netcdf("gcm.nc")
    (truth + 0.1 * rng.normal(size=truth.size)).to_netcdf("y.nc")
    pair = ["y.nc", "-x", "gcm.nc"]

    seasonal = command("hindcast", *pair, "--season", "DJF", "--start", "Nov", "--replicates", 0)
    monthly = command("correlate", *pair, "--lead", "gcm=2.5", "-o", "r.nc")
    undated = command("correlate", *pair)
    unused = command("trend", "y.nc", "--lead", 1)

    assert "issued in Nov, 1 month before the start of DJF" in " ".join(seasonal.output.split())
    assert "not known when a forecast is due" not in " ".join(seasonal.output.split())
    assert monthly.exit_code == 0
    assert cr.load("r.nc").r > 0.98
    assert undated.exit_code
    assert "--lead" in undated.output
    assert unused.exit_code
    assert "no source has them" in unused.output
