"""Predictor fields on another grid, against NumPy's interpolation."""

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import climreg as cr

YEARS = np.arange(1981, 2011)


@pytest.fixture
def coarse(rng):
    coords = {"year": YEARS, "latitude": [20.0, 10.0, 0.0], "longitude": np.arange(0.0, 360, 30)}
    return xr.DataArray(rng.normal(size=(30, 3, 12)), coords, name="model")


def linear(field, lat, lon):
    along_lon = np.apply_along_axis(
        lambda row: np.interp(lon, field.longitude, row, period=360), 2, field.values
    )
    return np.array([np.interp(lat, field.latitude[::-1], row[::-1]) for row in along_lon])


@pytest.fixture
def fine(coarse):
    coords = {"year": YEARS, "lat": [2.0, 13.0], "lon": [-40.0, -10.0, 5.0, 170.0]}
    cells = [[linear(coarse, lat, lon) for lon in coords["lon"]] for lat in coords["lat"]]
    return xr.DataArray(1 + 2 * np.moveaxis(cells, -1, 0), coords, name="rain")


@pytest.mark.parametrize("lazy", [False, True])
def test_linear_wraps_around_and_is_remembered(coarse, fine, tmp_path, lazy):
    x = coarse.chunk(longitude=5) if lazy else coarse

    fit = cr.regress(fine, x, regrid="linear")
    fit.save(tmp_path / "fit.nc")

    assert fit.lazy == lazy
    assert_allclose(fit["model"], 2)
    assert_allclose(cr.load(tmp_path / "fit.nc").predict(x[:2])["mean"], fine[:2])
    assert_allclose(cr.correlate(fine, x, regrid="linear").r, 1)
    assert_allclose(cr.select(fine, x, regrid="linear").predict(x[:2])["mean"], fine[:2])


@pytest.mark.parametrize("curvilinear", [False, True])
def test_stations_take_the_nearest_cell_and_none_from_outside(coarse, curvilinear):
    places = {"lat": ("station", [1.0, 18.0, 70.0]), "lon": ("station", [-5.0, 64.0, 0.0])}
    values = coarse.values[:, [2, 0, 0], [0, 2, 0]]
    y = xr.DataArray(values, {"year": YEARS, **places}, ("year", "station"))
    if curvilinear:
        lat, lon = (each.values for each in xr.broadcast(coarse.latitude, coarse.longitude))
        coords = {"year": YEARS, "lat": (("j", "i"), lat), "lon": (("j", "i"), lon)}
        coarse = xr.DataArray(coarse.values, coords, ("year", "j", "i"), name="model")

    fit = cr.regress(y, coarse, regrid="nearest")

    assert_allclose(fit["model"], [1, 1, np.nan])
    assert "does not reach 1 of" in " ".join(fit.notes)


def test_one_station_and_a_region_across_the_date_line(coarse):
    y = xr.DataArray(linear(coarse, 4, 170), {"year": YEARS, "lat": 4.0, "lon": 170.0}, "year")
    region = coarse.sel(longitude=[150, 180, 210]).assign_coords(longitude=[150, -180, -150])

    assert_allclose(cr.regress(y, region, regrid="linear")["model"], 1)


def test_a_marker_is_not_interpolated(coarse, fine):
    coarse[3, 1, 0] = -999

    assert_allclose(cr.regress(fine, coarse, regrid="linear")["model"], 2)


def test_refusals_name_the_option(coarse, fine, command):
    with pytest.raises(cr.GridsDifferError, match="regrid='linear'"):
        cr.regress(fine, coarse)
    with pytest.raises(cr.OptionError, match="regrid='cubic'"):
        cr.regress(fine, coarse, regrid="cubic")
    with pytest.raises(cr.ClimregError, match="No cell of y lies within"):
        cr.regress(fine.assign_coords(lat=[60, 70]), coarse, regrid="linear")
    fine.to_netcdf("y.nc")
    coarse.to_netcdf("x.nc")
    for verb in ("regress", "correlate", "select"):
        assert command(verb, "y.nc", "-x", "x.nc", "--regrid", "linear").exit_code == 0
