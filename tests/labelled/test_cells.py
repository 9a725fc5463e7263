"""A cell's identity, place, area and bounds. Rows C1 to C10, F2, F3, F5 and F8 of the faults."""

import shutil
import subprocess

import cf_units
import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import climreg as cr
from samples import months

NAMES = np.array(["Oslo", "Bergen", "Tromsø", "Bodø", "Vardø"])
needs_cdo = pytest.mark.skipif(not shutil.which("cdo"), reason="CDO is not installed")


def cdo(*words):
    done = subprocess.run(["cdo", "-s", *map(str, words)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def stations(rng):
    """Five stations of very different means, with no index."""
    values = 20 * np.arange(5) + rng.normal(size=(120, 5))
    coords = {
        "time": months(120),
        "name": ("station", NAMES),
        "lat": ("station", [59.9, 60.4, 69.6, 67.3, 70.4]),
        "lon": ("station", [10.7, 5.3, 18.9, 14.4, 31.1]),
        "wmo": ("station", [1492, 1317, 1026, 1152, 1098], {"cf_role": "timeseries_id"}),
    }
    return xr.DataArray(values, coords, ("time", "station"), "tas", {"units": "K"})


KEPT = [["name", "lat", "lon"], ["name"], ["wmo"], ["lat", "lon"]]


@pytest.mark.parametrize("kept", KEPT, ids=" ".join)
@pytest.mark.parametrize("seed", range(3))
def test_c1_shuffling_stations_never_changes_a_result(stations, tmp_path, kept, seed):
    y = stations.drop_vars({"name", "lat", "lon", "wmo"} - set(kept))
    shuffled = y.isel(station=np.random.default_rng(seed).permutation(5))
    y[:60].to_netcdf(tmp_path / "part1.nc")
    shuffled[60:].to_netcdf(tmp_path / "part2.nc")

    assert_allclose(cr.correlate(y, shuffled.rename("x")).r, 1)
    numbered = [each.assign_coords(station=np.arange(5)) for each in (y, shuffled.rename("x"))]
    assert_allclose(cr.regress(*numbered)["x"], 1)
    assert_allclose(cr.trend(cr.read(tmp_path / "part*.nc")).coef, cr.trend(y).coef)


def test_stations_that_contradict_each_other_are_never_paired_by_position(stations):
    other = stations.assign_coords(name=("station", [*NAMES[:4], "Alta"])).rename("x")

    with pytest.raises(cr.ClimregError, match="has no name Vardø"):
        cr.regress(stations.drop_vars("wmo"), other)
    moved = stations.drop_vars(["name", "wmo"])
    with pytest.raises(cr.ClimregError, match="no one station at"):
        cr.regress(moved, moved.assign_coords(lat=moved["lat"] + 1).rename("x"))


def test_a_station_that_one_file_lacks_has_gaps_there(stations, tmp_path):
    y = stations.drop_vars("wmo")
    y[:60, :3].to_netcdf(tmp_path / "part1.nc")
    y[60:, :0:-1].to_netcdf(tmp_path / "part2.nc")

    joined = cr.read(tmp_path / "part*.nc").sel(station=NAMES)

    assert joined.count("time").values.tolist() == [60, 120, 120, 60, 60]
    assert_allclose(joined.fillna(y.variable), y)
    assert_allclose(joined["lat"], y["lat"])


@pytest.mark.parametrize("column", ["station", "name", "Ort"])
def test_c2_two_tables_of_stations_pair_by_name(command, rng, column):
    heights = pd.Series(rng.uniform(0, 2000, 30).round(), [f"S{k}" for k in range(30)])
    heights.rename_axis(column).rename("elev").to_csv("elev.csv")
    (15 - 0.0065 * heights).sample(frac=1, random_state=0).rename_axis(column).to_csv(
        "t.csv", header=["t"]
    )

    command("regress", "t.csv", "-x", "elev.csv", "-o", "fit.nc")

    assert_allclose(cr.load("fit.nc")["elev"], -0.0065)


def with_auxiliary_time(part):
    return part.rename(time="t").assign_coords(time=("t", part["time"].values)).drop_vars("t")


def as_mpas(part):
    stamps = np.array(part.indexes["time"].strftime("%Y-%m-%d_%H:%M:%S"), "S64")
    return part.drop_vars("time").rename(time="Time").to_dataset().assign(xtime=("Time", stamps))


FORMS = {
    "plain": lambda part, _: part,
    "c3 auxiliary": lambda part, _: with_auxiliary_time(part),
    "c3 variable": lambda part, _: with_auxiliary_time(part).reset_coords("time"),
    "c3 mpas": lambda part, _: as_mpas(part),
    "c6 rounding": lambda part, k: part.assign_coords(lat=part["lat"] + 2e-14 * k),
    "flipped": lambda part, k: part.isel(lat=slice(None, None, (-1) ** k)),
    "turned": lambda part, k: part.transpose(*part.dims[:: (-1) ** k]),
    "spelled": lambda part, k: part.assign_attrs(units=["K", "kelvin"][k % 2]),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(2))
def test_splitting_a_record_into_files_never_changes_a_result(field, tmp_path, form, seed):
    rng = np.random.default_rng(seed)
    cuts = [0, *np.sort(rng.choice(np.arange(1, 120), 4, replace=False)), 120]
    for k, name in enumerate(rng.permutation(5)):
        FORMS[form](field[cuts[k] : cuts[k + 1]], k).to_netcdf(tmp_path / f"part{name}.nc")

    joined = cr.trend(cr.read(tmp_path / "part*.nc"))

    xr.testing.assert_allclose(joined.dataset.transpose(..., "lat", "lon"), cr.trend(field).dataset)


def test_c4_each_file_of_one_time_is_decoded_by_its_own_units(tmp_path):
    for k, date in enumerate(pd.date_range("1991-07", periods=20, freq="12MS")):
        epoch = ["1900-01-01", "1990-01-01"][k >= 10]
        part = xr.DataArray(0.02 * k * np.ones(2), {"time": date, "lon": [0, 1]}, "lon", "t")
        part.to_netcdf(tmp_path / f"t{k}.nc", encoding={"time": {"units": f"days since {epoch}"}})

    assert_allclose(cr.trend(cr.read(tmp_path / "t*.nc"))["trend"], 0.2)


def test_c5_files_of_different_levels_are_refused(field, tmp_path):
    field[:60].assign_coords(plev=850.0).to_netcdf(tmp_path / "t1.nc")
    field[60:].assign_coords(plev=500.0).to_netcdf(tmp_path / "t2.nc")

    with pytest.raises(cr.ClimregError, match=r"plev is 850.0 in t1.nc and 500.0 in t2.nc"):
        cr.read(tmp_path / "t*.nc")


def test_files_with_no_time_are_not_taken_for_the_first(field, tmp_path):
    for k in range(2):
        field.isel(time=k, drop=True).to_netcdf(tmp_path / f"t{k}.nc")

    with pytest.raises(cr.ClimregError, match="no time to join them along"):
        cr.read(tmp_path / "t*.nc")


def test_c6_files_either_side_of_1583_are_joined(tmp_path):
    for start in (1540, 1590):
        time = xr.date_range(f"{start}-07", periods=50, freq="12MS", use_cftime=True)
        part = xr.DataArray(0.1 * (start + np.arange(50)), {"time": time}, name="t")
        part.to_netcdf(tmp_path / f"t{start}.nc")

    fit = cr.trend(cr.read(tmp_path / "t*.nc"))

    assert (fit.dataset.attrs["period"], float(fit["trend"])) == ("1540 to 1639", pytest.approx(1))


def test_c6_files_that_overlap_are_named(field, tmp_path):
    for name, rows in {"a": slice(40), "b": slice(40, 81), "c": slice(80, None)}.items():
        field[rows].to_netcdf(tmp_path / f"{name}.nc")

    with pytest.raises(cr.ClimregError, match=r"b.nc and c.nc both hold tas for 1996-09\."):
        cr.read(tmp_path / "*.nc")


@pytest.mark.parametrize("layout", ["contiguous", "indexed", "padded"])
def test_c7_ragged_stations_each_get_a_cell_and_a_name(stations, tmp_path, layout):
    y = stations.where(xr.DataArray(np.arange(120), dims="time") >= 10 * stations["lon"] // 6)
    days = (y["time"] - y["time"][0]).dt.days.broadcast_like(y).T.values
    known, since = y.T.notnull().values, {"units": "days since 1990-01-01"}
    dataset = xr.Dataset({"tas": ("obs", y.T.values[known]), "time": ("obs", days[known], since)})
    if layout == "contiguous":
        dataset["count"] = ("station", known.sum(axis=1), {"sample_dimension": "obs"})
    elif layout == "indexed":
        dataset["which"] = ("obs", np.nonzero(known)[0], {"instance_dimension": "station"})
        dataset = dataset.sortby("time")
    else:
        dims = ("station", "obs")
        times = (dims, np.where(known, days, np.nan), since)
        dataset = xr.Dataset({"tas": (dims, y.T.values), "time": times})
    dataset["name"] = ("station", np.char.encode(NAMES), {"cf_role": "timeseries_id"})
    dataset.assign_attrs(featureType="timeSeries").to_netcdf(
        tmp_path / "s.nc", format="NETCDF3_64BIT"
    )

    fit = cr.trend(cr.read(tmp_path / "s.nc"))

    assert fit.status["station"].values.tolist() == NAMES.tolist()
    assert_allclose(fit["trend"], cr.trend(y)["trend"])


def test_c8_radians_are_cropped_as_degrees(rng):
    north, east = np.arcsin(rng.uniform(-1, 1, 2000)), rng.uniform(-np.pi, np.pi, 2000)
    radians = {"units": "radian"}
    coords = {"clat": ("cell", north, radians), "clon": ("cell", east, radians)}
    y = xr.DataArray(np.ones((3, 2000)), coords, ("time", "cell"))

    box = cr.crop(y, lat=(-5, 5), lon=(0, 90))

    inside = (np.abs(np.degrees(north)) <= 5) & (east >= 0) & (east <= np.pi / 2)
    assert_allclose(box["clat"], north[inside])


def test_c8_a_rotated_grid_is_cropped_by_its_true_places(tmp_path):
    pyproj = pytest.importorskip("pyproj")

    pole = {
        "grid_mapping_name": "rotated_latitude_longitude",
        "grid_north_pole_latitude": 39.25,
        "grid_north_pole_longitude": -162.0,
    }
    coords = {
        "time": months(3),
        "lat": ("lat", np.arange(-20.0, 21), {"standard_name": "grid_latitude"}),
        "lon": ("lon", np.arange(-25.0, 16), {"standard_name": "grid_longitude"}),
    }
    y = xr.DataArray(np.ones((3, 41, 41)), coords, name="t", attrs={"grid_mapping": "pole"})
    y.to_dataset().assign(pole=((), 0, pole)).to_netcdf(tmp_path / "t.nc")
    to_true = pyproj.Transformer.from_crs(pyproj.CRS.from_cf(pole), 4326, always_xy=True)
    east, north = to_true.transform(*np.meshgrid(y["lon"], y["lat"]))

    for data in (cr.read(tmp_path / "t.nc"), y.assign_coords(pole=((), 0, pole))):
        box = cr.crop(data, lat=(45.1, 55.1), lon=(0.1, 20.1))
        inside = (abs(north - 50.1) <= 5) & (abs(east - 10.1) <= 10)
        assert int(box[0].count()) == inside.sum()
    with pytest.raises(cr.ClimregError, match="true latitudes"):
        cr.crop(y, lat=(45, 55))


def test_c9_declared_areas_are_the_weights(rng, tmp_path):
    values, areas = rng.normal(size=(4, 50)), rng.uniform(1, 9, 50)
    dataset = xr.Dataset(
        {
            "t": (("time", "cell"), values, {"cell_measures": "area: size"}),
            "size": ("cell", areas),
            "latCell": ("cell", rng.uniform(-1, 1, 50)),
            "lonCell": ("cell", rng.uniform(0, 6, 50)),
        },
        {"time": months(4)},
    )
    dataset.to_netcdf(tmp_path / "t.nc")

    for data in (cr.read(tmp_path / "t.nc"), dataset.set_coords("size")["t"]):
        assert_allclose(cr.area_mean(data), values @ areas / areas.sum())


def test_c9_bounds_give_the_areas_however_the_cells_are_picked(rng, tmp_path):
    edges = np.array([-90.0, -80, -10, 0, 5, 60, 90])
    values, areas = rng.normal(size=(4, 6, 3)), np.diff(np.sin(np.radians(edges)))
    lat = ("lat", edges[:-1] + 2, {"bounds": "lat_bnds"})
    dataset = xr.Dataset(
        {
            "t": (("time", "lat", "lon"), values),
            "lat_bnds": (("lat", "two"), np.stack([edges[:-1], edges[1:]], axis=1)),
        },
        {"time": months(4), "lat": lat, "lon": [0, 120, 240]},
    )
    dataset.to_netcdf(tmp_path / "t.nc")
    y, zonal = cr.read(tmp_path / "t.nc"), values.mean(axis=2)

    for data in (y, y[:, ::-1] + 0, y.mean("lon"), dataset):
        assert_allclose(cr.area_mean(data), np.average(zonal, 1, areas))
    north = cr.area_mean(cr.crop(y.mean("lon"), lat=(0, 90)))
    assert_allclose(north, np.average(zonal[:, 3:], 1, areas[3:]))


def test_c9_a_reduced_gaussian_grid_is_weighted_by_its_circles():
    nodes, weights = np.polynomial.legendre.leggauss(32)
    counts = 20 + 4 * np.minimum(np.arange(32), np.arange(32)[::-1])
    north = np.repeat(np.degrees(np.arcsin(nodes)), counts)
    east = np.concatenate([np.arange(count) * 360 / count for count in counts])
    coords = {"latitude": ("values", north), "longitude": ("values", east)}
    y = xr.DataArray(300 - 50 * np.repeat(nodes, counts)[None] ** 2, coords, ("time", "values"))

    assert_allclose(cr.area_mean(y), (300 - 50 * nodes**2) @ weights / 2, atol=0.02)


def test_c10_the_experiments_of_era5_are_merged(field, tmp_path):
    final = field.where(field["time"] < field["time"][-3])
    both = xr.concat([field.where(final.isnull()), final], pd.Index([5, 1], name="expver"))
    both.transpose("time", ...).to_netcdf(tmp_path / "t.nc")

    xr.testing.assert_allclose(cr.read(tmp_path / "t.nc"), field)


def test_c10_a_variable_of_a_group_is_named_by_its_path(command, field):
    field[:, :2].rename("p").to_netcdf("t.nc", group="Other")
    field.rename("p").to_netcdf("t.nc", group="Grid", mode="a")
    field.rename("p").to_netcdf("one.nc", group="Grid")

    command("trend", "t.nc:Grid/p", "-o", "fit.nc")

    xr.testing.assert_allclose(cr.load("fit.nc").dataset, cr.trend(field).dataset)
    xr.testing.assert_allclose(cr.read("t.nc", "Other/p"), field[:, :2])
    xr.testing.assert_allclose(cr.read("one.nc"), field)
    assert "Grid/p" in command("trend", "t.nc").stderr
    assert command("inspect", "t.nc").exit_code == 0


@pytest.mark.parametrize("units", ["K", "deg C", "mm/day", "gpm", "mb", "psu", "0.1 mm", ""])
@pytest.mark.parametrize("per", ["decade", "century", "millennium", "year"])
def test_f2_a_file_has_units_that_udunits_reads(field, tmp_path, units, per):
    fit = cr.trend(field.assign_attrs(units=units), per=per)

    fit.save(tmp_path / "fit.nc")

    with netCDF4.Dataset(tmp_path / "fit.nc") as file:
        declared = {
            name: each.units for name, each in file.variables.items() if "units" in each.ncattrs()
        }
    assert all(cf_units.Unit(each).is_udunits() for each in declared.values())
    if units == "K":
        years = {"decade": 10, "century": 100, "millennium": 1000, "year": 1}[per]
        assert_allclose(cf_units.Unit(declared["trend"]).convert(1.0, "K year-1"), 1 / years)
    xr.testing.assert_identical(cr.load(tmp_path / "fit.nc").dataset, fit.dataset)


@pytest.fixture
def curvilinear(rng, tmp_path):
    """A sheared grid of very uneven cells, with corners and the long form of grid_mapping."""
    rows, columns = np.meshgrid(np.linspace(0, 1, 9) ** 2, np.linspace(0, 1, 11), indexing="ij")
    corners = {"lat": 70 * rows + 8 * columns, "lon": 150 + 60 * columns**2 + 10 * rows}
    dataset = xr.Dataset(coords={"time": months(36)})
    for (name, values), units in zip(corners.items(), ("north", "east"), strict=True):
        around = np.stack([values[:-1, :-1], values[:-1, 1:], values[1:, 1:], values[1:, :-1]], -1)
        attrs = {"units": f"degrees_{units}", "bounds": f"{name}_corners"}
        dataset.coords[name] = (("y", "x"), around.mean(axis=-1), attrs)
        dataset[f"{name}_corners"] = (("y", "x", "nv"), around)
    warming = np.arange(36)[:, None, None] / 120 * dataset["lat"].values
    attrs = {"units": "K", "grid_mapping": "crs: lat lon"}
    dataset["t"] = (("time", "y", "x"), warming + rng.normal(size=warming.shape), attrs)
    dataset["crs"] = ((), 0, {"grid_mapping_name": "latitude_longitude"})
    dataset.to_netcdf(tmp_path / "t.nc")
    return dataset


@pytest.mark.parametrize("region", [[], ["--region", "0:90,150:200"]])
def test_f3_a_result_keeps_the_corners_and_the_mapping(command, curvilinear, region):
    command("trend", "t.nc", *region, "-o", "fit.nc")
    cr.load("fit.nc").save("again.nc")

    with xr.open_dataset("again.nc") as saved:
        kept = curvilinear["lat_corners"][:, : saved.sizes["x"]]
        assert_allclose(saved[saved["lat"].attrs["bounds"]], kept)
        assert saved["trend"].attrs["grid_mapping"] == "crs: lat lon"
        assert saved["crs"].attrs["grid_mapping_name"] == "latitude_longitude"


@needs_cdo
def test_f3_cdo_treats_a_result_as_it_does_the_grid_of_its_input(command, curvilinear):
    command("trend", "t.nc", "-o", "fit.nc")
    slopes = cr.load("fit.nc")["trend"]
    curvilinear.drop_dims("time").assign(trend=slopes.variable).to_netcdf("by_hand.nc")

    for operator in ("-fldmean", "-remapcon,r36x18"):
        ours, theirs = (
            cdo("outputf,%.8g", operator, "-selname,trend", name)
            for name in ("fit.nc", "by_hand.nc")
        )
        assert_allclose(np.array(ours.split(), float), np.array(theirs.split(), float))
    means = np.array(cdo("outputf,%.10g", "-fldmean", "t.nc").split(), float)
    assert_allclose(cr.area_mean(cr.read("t.nc")), means, atol=1e-6)


@pytest.mark.parametrize("chunks", [None, {"lon": 3}])
@pytest.mark.parametrize("slope", [0, 0.3])
def test_f5_changing_coverage_makes_no_trend_of_its_own(field, rng, chunks, slope):
    cycle = np.sin(np.pi * np.arange(120) / 6)[:, None, None] * rng.uniform(0, 20, (4, 6))
    values = rng.uniform(250, 300, (4, 6)) + cycle + slope * np.arange(120)[:, None, None] / 120
    whole = field.copy(data=values)
    started = np.arange(120)[:, None, None] >= rng.integers(0, 80, (4, 6)) * (np.arange(6) > 0)
    y = whole.where(started)

    mean = cr.area_mean(y.chunk(chunks) if chunks else y)

    assert_allclose(mean, cr.area_mean(whole), rtol=1e-9)
    assert any("each cell's offset" in note for note in cr.trend(mean).compute().notes)


def test_f5_anomalies_and_fixed_masks_are_averaged_as_they_are(field):
    weights = np.cos(np.radians(field["lat"]))
    departures = (field - field.mean("time")).rename("t")
    winter_ice = (
        (field + field["lat"] / 9).fillna(280).where((field["lat"] < 0) | (field["time.month"] > 3))
    )

    for data in (departures, winter_ice):
        assert_allclose(cr.area_mean(data), data.weighted(weights).mean(("lat", "lon")))


@pytest.fixture
def ragged(rng):
    """Fifty years: complete cells, then a short, steep record, a late start and a thin one."""
    values = rng.normal(size=(50, 2, 4))
    values[:, 1, 1] += 10 * np.arange(50)
    values[9:, 1, 1] = values[:6, 1, 2] = values[10:30, 1, 3] = np.nan
    coords = {"year": 1950 + np.arange(50), "lat": [-10, 10], "lon": [0, 10, 20, 30]}
    return xr.DataArray(values, coords, name="t")


def test_f8_cells_with_little_of_the_period_are_fitted_but_left_off_the_map(ragged):
    fit = cr.trend(ragged, errors="classical")
    partial = fit.status & cr.Status.PARTIAL_RECORD > 0

    assert partial.values.tolist() == [[False] * 4, [False, True, True, True]]
    assert fit["trend"][1, 1] == pytest.approx(100, rel=0.1)
    assert not fit.significant().any()
    assert f"{float(fit['trend'].where(~partial).mean()):.4g}" in fit.summary()
    assert "3 cells" in fit.notes[-1]
    drawn = [each for ax in cr.plot(fit).axes[:1] for each in (*ax.images, *ax.collections)]
    assert np.nanmax(np.ma.filled(drawn[0].get_array(), np.nan)) < 1


def test_f8_the_rule_is_for_grids_and_can_be_set(ragged, rng, tmp_path):
    def n_partial(result):
        return int((result.status & cr.Status.PARTIAL_RECORD > 0).sum())

    x = pd.Series(rng.normal(size=50), ragged.indexes["year"], name="x")
    for verb in (cr.regress, cr.correlate, cr.select, cr.hindcast):
        result = verb(ragged[:, :, 2:], x)
        result.save(tmp_path / "result.nc")
        assert n_partial(result) == n_partial(cr.load(tmp_path / "result.nc")) == 2
    assert n_partial(cr.correlate(ragged, x, lags=[0, 1], errors="classical")) == 6
    assert [n_partial(cr.trend(ragged, coverage=each)) for each in (0, 0.5)] == [0, 2]
    assert n_partial(cr.trend(ragged[:, 1].drop_vars(["lat", "lon"]))) == 0
    assert cr.trend(ragged, errors="classical", coverage=0).significant()[1, 1]
