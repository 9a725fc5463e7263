"""NetCDF and Zarr as models and archives write them."""

import netCDF4
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import climreg as cr
from samples import monthly

NAN = np.nan


@pytest.fixture
def netcdf(tmp_path):
    """Write values as they are, which xarray would not always do."""

    def write(values, time=None, time_attrs=None, bounds=None, form="NETCDF4", **attrs):
        values, path = np.asarray(values), tmp_path / "file.nc"
        with netCDF4.Dataset(path, "w", format=form) as file:
            file.createDimension("time", len(values))
            axis = file.createVariable("time", "f8", "time")
            axis[:] = 1950 + np.arange(len(values)) if time is None else time
            axis.setncatts(time_attrs or {})
            if bounds is not None:
                file.createDimension("edge", 2)
                file.createVariable("edges", "f8", ("time", "edge"))[:] = bounds
                axis.bounds = "edges"
            data = file.createVariable(
                "v", values.dtype, "time", fill_value=attrs.pop("fill", None)
            )
            data[:] = values
            data.setncatts(attrs)
        return path

    return write


@pytest.mark.parametrize(
    ("time", "attrs", "period"),
    [
        (np.arange(36), {"units": "months since 1958-1-1 00:00:00"}, "1958-01 to 1960-12"),
        (
            np.arange(36) + 0.5,
            {"units": "months since 1960-01", "calendar": "360"},
            "1960-01 to 1962-12",
        ),
        (np.arange(3), {"units": "years since 1850-7-1"}, "1850 to 1852"),
        (np.arange(36) / 12 + 1958, {"units": "years since 0000-01-01"}, "1958-01 to 1960-12"),
        (
            np.arange(36) * 30 + 15,
            {"units": "days since 1-1-1", "calendar": "360"},
            "0001-01 to 0003-12",
        ),
        (
            np.arange(3) * 365,
            {"units": "Days since 2300-01-01", "calendar": "NO_LEAP"},
            "2300 to 2302",
        ),
        (
            np.arange(3) * 366,
            {"units": "days since 2000-01-01", "calendar": "366_days"},
            "2000 to 2002",
        ),
        (
            [17067072, 17067816, 17068512],
            {"units": "hours since 1-1-1 00:00:0.0"},
            "1948-01 to 1948-03",
        ),
        ([19500115.5, 19500215.5, 19500315.5], {"units": "day as %Y%m%d.%f"}, "1950-01 to 1950-03"),
        ([1948, 1949, 1950], {}, "1948 to 1950"),
        ([1, 2, 3], {"units": "years"}, "1 to 3"),
    ],
)
@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_t3_loose_time_axes_are_read(netcdf, time, attrs, period, form):
    years = np.arange(len(time)) / (12 if "-" in period else 1)

    fit = cr.trend(cr.read(netcdf(years, time, attrs, form=form)), per="year")

    assert fit.dataset.attrs["period"] == period
    assert_allclose(fit["trend"], 1)


def test_t4_a_month_stamped_at_its_end_is_placed_by_its_bounds(netcdf, rng):
    edges = np.cumsum([0, *[31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31] * 3])
    values, attrs = rng.normal(size=36), {"units": "days since 1990-01-01", "calendar": "noleap"}
    path = netcdf(values, edges[1:], attrs, np.column_stack([edges[:-1], edges[1:]]))

    for x in (cr.read(path), xr.load_dataset(path)):
        fit = cr.regress(monthly(2 * values), x)
        assert fit.nobs == 36
        assert_allclose(fit["v"], 2)
    assert "names time bounds" in cr.trend(xr.load_dataset(path)["v"]).notes[0]


@pytest.mark.parametrize(
    ("values", "attrs", "expected"),
    [
        ([1.0, -5, -7], {"fill": -5.0, "missing_value": -7.0}, [1, NAN, NAN]),
        ([1.0, -7.5, 2], {"missing_value": "-7.5"}, [1, NAN, 2]),
        (np.float32([1, 0.1, 2]), {"missing_value": np.float64(0.1)}, [1, NAN, 2]),
        ([1.0, -7, -8], {"missing_value": [-7.0, -8.0]}, [1, NAN, NAN]),
        ([1.0, -1, 11], {"valid_range": [0.0, 10.0]}, [1, NAN, NAN]),
        ([1.0, -1, 11], {"valid_max": 10.0}, [1, -1, NAN]),
        (
            np.int16([2, 50, -3]),
            {"scale_factor": 0.5, "add_offset": 9.0, "fill": -3, "valid_range": np.int16([-9, 9])},
            [10, NAN, NAN],
        ),
        (
            np.int16([2, 500, 0]),
            {"scale_factor": 0.5, "add_offset": 280.0, "valid_range": np.float32([150, 400])},
            [281, NAN, 280],
        ),
        (np.int8([1, -2, -1]), {"_Unsigned": "true", "fill": -1}, [1, 254, NAN]),
    ],
)
@pytest.mark.filterwarnings("ignore:WARNING. (missing_value|valid_range) cannot be safely cast")
def test_m2_every_declared_marker_is_honoured(netcdf, values, attrs, expected):
    assert_array_equal(cr.read(netcdf(values, **attrs)), expected)


@pytest.mark.parametrize("marker", [-999, -99.99, 1e20, 9.97e36])
@pytest.mark.parametrize("chunked", [False, True])
def test_m1_an_undeclared_marker_in_a_field_is_never_data(field, marker, chunked):
    clean = field.astype("f4")
    clean[5, 3, 2] = NAN
    marked = clean.fillna(marker)
    marked = marked.chunk(time=50) if chunked else marked

    fit = cr.trend(marked).compute()

    xr.testing.assert_allclose(fit.dataset, cr.trend(clean).dataset)
    assert f"{int(clean.isnull().sum())} values" in fit.notes[0]
    for prepare in (lambda y: cr.seasons(y, "JJA"), cr.anomalies, cr.area_mean):
        xr.testing.assert_allclose(prepare(marked).compute(), prepare(clean))
    for x, other in [(marked, clean), (marked[:, 3, 2], clean[:, 3, 2])]:
        found, expected = (cr.regress(field**2, {"x": each}).coef for each in (x, other))
        xr.testing.assert_allclose(found.compute(), expected)
    assert cr.trend(marked, screen=False).nobs.min() == 120


def test_files_are_joined_in_time_order(field, tmp_path):
    for name, part in zip("cab", (field[:40], field[40:80], field[80:]), strict=True):
        part.to_netcdf(tmp_path / f"{name}.nc")

    xr.testing.assert_equal(cr.read(tmp_path / "*.nc"), field)
    assert cr.read(tmp_path / "*.nc", chunks={}).chunks


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda part: part.assign_attrs(units="degC"), "in 'degC' in b.nc"),
        (lambda part: part.assign_coords(lat=part.lat + 1), "cannot be joined"),
        (lambda part: part.convert_calendar("noleap"), "cannot be joined"),
    ],
)
def test_files_that_differ_are_not_joined(field, tmp_path, change, message):
    field[:60].to_netcdf(tmp_path / "a.nc")
    change(field[60:]).to_netcdf(tmp_path / "b.nc")

    with pytest.raises(cr.ClimregError, match=message):
        cr.read(tmp_path / "?.nc")


@pytest.mark.parametrize("version", [2, 3])
def test_zarr_stores_are_read(field, tmp_path, version):
    packing = {"tas": {"dtype": "i2", "scale_factor": 0.01, "add_offset": 280, "_FillValue": -9}}
    field.to_zarr(tmp_path / "a.zarr", zarr_format=version, consolidated=False, encoding=packing)

    with xr.open_zarr(tmp_path / "a.zarr", consolidated=False) as expected:
        xr.testing.assert_allclose(cr.read(tmp_path / "a.zarr"), expected["tas"].compute())


@pytest.mark.parametrize("form", ["NETCDF4", "NETCDF3_CLASSIC"])
def test_a_file_cut_short_is_refused(field, tmp_path, form):
    field.to_netcdf(tmp_path / "a.nc", format=form)
    whole = (tmp_path / "a.nc").read_bytes()
    (tmp_path / "a.nc").write_bytes(whole[: len(whole) * 3 // 4])

    with pytest.raises(cr.ClimregError, match="cut short"):
        cr.read(tmp_path / "a.nc")


def test_an_unknown_calendar_is_named_and_can_be_overruled(netcdf):
    path = netcdf([1.0, 2], [0, 360], {"units": "days since 2000-01-01", "calendar": "mars"})

    with pytest.raises(cr.ClimregError, match="calendar 'mars'"):
        cr.read(path)
    assert cr.read(path, calendar="360_day").time.dt.year.values.tolist() == [2000, 2001]


def test_wrf_times_and_times_in_digits_are_read(netcdf, tmp_path):
    stamps = np.array(["2000-01-01_00:00:00", "2000-01-01_06:00:00"], "S19")
    xr.Dataset({"Times": ("Time", stamps), "T2": ("Time", [1.0, 2])}).to_netcdf(tmp_path / "wrf.nc")

    assert cr.read(tmp_path / "wrf.nc")["Time"].dt.hour.values.tolist() == [0, 6]
    digits = cr.read(netcdf([1.0, 2, 4], [199911, 199912, 200001], {"units": "YYYYMM"}))
    assert cr.trend(digits).dataset.attrs["period"] == "1999-11 to 2000-01"


def test_what_is_read_can_be_changed_without_changing_the_file(netcdf):
    path = netcdf([1.0, 2, 3], fill=-5.0)
    data = cr.read(path)

    data[0] = 7
    data.values[1] = 8

    assert_array_equal(data, [7, 8, 3])
    assert_array_equal(cr.read(path), [1, 2, 3])
