"""Where data come from, and what may be written over. Rows A2, C11, C15, E1, E3, E8 and F1."""

import bz2
import functools
import gzip
import http.server
import json
import lzma
import os
import subprocess
import sys
import threading
import zipfile
from pathlib import Path

import netCDF4
import numpy as np
import openpyxl
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import climreg as cr
from samples import months, yearly

posix = pytest.mark.skipif(os.name != "posix", reason="needs pipes and /dev")
CLIMREG = [sys.executable, "-m", "climreg"]


def run(*words, **options):
    return subprocess.run([*CLIMREG, *map(str, words)], capture_output=True, **options)


@pytest.fixture
def table(rng, tmp_path):
    """Well over the 4 KB that a first look at a pipe would take."""
    frame = pd.DataFrame(rng.normal(size=(600, 2)), months(600), ["δ18O", "x"])
    frame.to_csv(tmp_path / "t.csv")
    return frame


def test_a1_the_program_leaves_other_libraries_as_they_are(table, tmp_path):
    script = """import sys, climreg.cli.main
try: climreg.cli.main.start()
except SystemExit: import dask.base, xarray"""

    done = subprocess.run([sys.executable, "-c", script, "inspect", tmp_path / "t.csv"])

    assert done.returncode == 0


def test_a2_a_pattern_is_not_expanded_on_windows(field, tmp_path):
    field[:60].to_netcdf(tmp_path / "tas_1.nc")
    field[60:].to_netcdf(tmp_path / "tas_2.nc")
    script = """import types, os, click.core, climreg.cli.main
click.core.os = types.SimpleNamespace(**vars(os) | {"name": "nt"})
climreg.cli.main.start()"""

    done = subprocess.run(
        [sys.executable, "-c", script, "inspect", "tas_*.nc"], cwd=tmp_path, capture_output=True
    )

    assert b"120 steps" in done.stdout


def test_a2_a_name_that_the_output_cannot_encode_is_escaped(table, tmp_path):
    done = run("inspect", tmp_path / "t.csv", env=os.environ | {"PYTHONIOENCODING": "cp1252"})

    assert (done.returncode, rb"\u03b418O" in done.stdout) == (0, True)


@posix
def test_g5_a_full_standard_output_is_an_error_with_no_traceback(table, tmp_path):
    if not Path("/dev/full").exists():
        pytest.skip("there is no /dev/full")
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [*CLIMREG, "inspect", tmp_path / "t.csv"], stdout=full, stderr=subprocess.PIPE
        )

    assert done.returncode == 1
    assert done.stderr.decode().splitlines() == [
        "Error: The output could not be written (No space left on device). Free some space, or "
        "send it elsewhere."
    ]


@posix
@pytest.mark.parametrize("name", ["-", "/dev/stdin"])
def test_e1_standard_input_is_read_whole(table, tmp_path, name):
    words = ["regress", "-x", "x", "--missing", "x=-5", "--json", "--", f"{name}:δ18O"]

    done = run(*words, input=(tmp_path / "t.csv").read_bytes())

    slope = json.loads(done.stdout)["terms"]["x"]["coef"]
    assert_allclose(slope, cr.regress(table["δ18O"], table["x"])["x"])


@posix
def test_e1_a_pipe_may_hold_netcdf(field, tmp_path):
    field.to_netcdf(tmp_path / "t.nc")
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(
        target=(tmp_path / "pipe").write_bytes, args=[(tmp_path / "t.nc").read_bytes()]
    )

    writer.start()

    xr.testing.assert_allclose(cr.read(tmp_path / "pipe"), field)
    writer.join()


@pytest.mark.parametrize("form", ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"])
@pytest.mark.parametrize("n_times", [50, None], ids=["fixed", "records"])
def test_e3_a_netcdf_3_file_that_is_cut_short_is_refused(tmp_path, form, n_times):
    path = tmp_path / "t.nc"
    with netCDF4.Dataset(path, "w", format=form) as file:
        file.history = "long " * 300
        file.createDimension("time", n_times)
        file.createDimension("cell", 3)
        file.createVariable("time", "i2", "time")[:] = 1950 + np.arange(50)
        file.createVariable("t", "f4", ("time", "cell"))[:] = np.ones((50, 3))
    whole = path.read_bytes()

    assert cr.read(path).sum() == 150
    for lost in (1, 100):
        (tmp_path / f"{lost}.nc").write_bytes(whole[:-lost])
        with pytest.raises(cr.ClimregError, match=f"lacks the last {lost} bytes"):
            cr.read(tmp_path / f"{lost}.nc")


@pytest.mark.parametrize("module", [gzip, bz2, lzma], ids=["gz", "bz2", "xz"])
def test_e8_compressed_netcdf_is_read(field, tmp_path, module):
    field.to_netcdf(tmp_path / "t.nc")
    (tmp_path / "t.nc.z").write_bytes(module.compress((tmp_path / "t.nc").read_bytes()))

    xr.testing.assert_allclose(cr.read(tmp_path / "t.nc.z"), field)


def test_e8_the_files_of_a_zip_are_read_together(field, command):
    field.to_netcdf("instant.nc")
    later = field["time"] + np.timedelta64(6, "h")
    field.rename("tp").assign_coords(time=later).to_netcdf("accum.nc")
    with zipfile.ZipFile("download.zip", "w") as archive:
        archive.write("instant.nc")
        archive.write("accum.nc")
        archive.writestr("README.txt", "Terms of use")

    command("regress", "download.zip:tp", "-x", "tas", "-o", "fit.nc")

    assert_allclose(cr.load("fit.nc")["tas"].fillna(1), 1)
    xr.testing.assert_allclose(cr.read("download.zip", "tas"), field)


def test_e8_grib_is_read_through_cfgrib(tmp_path):
    eccodes = pytest.importorskip("eccodes")
    with (tmp_path / "t.grib").open("wb") as file:
        for year in range(1990, 2010):
            message = eccodes.codes_grib_new_from_samples("regular_ll_sfc_grib2")
            eccodes.codes_set(message, "dataDate", 10_000 * year + 701)
            size = eccodes.codes_get_size(message, "values")
            eccodes.codes_set(message, "bitsPerValue", 24)
            eccodes.codes_set_values(message, 0.02 * year + np.linspace(250, 260, size))
            eccodes.codes_write(message, file)
            eccodes.codes_release(message)

    fit = cr.trend(cr.read(tmp_path / "t.grib"))
    fit.save(tmp_path / "fit.nc")

    assert_allclose(fit["trend"], 0.2, rtol=1e-4)
    assert {each.name for each in tmp_path.iterdir()} == {"t.grib", "fit.nc"}


@pytest.mark.parametrize(
    ("module", "name", "extra"),
    [("cfgrib", "t.grib", "grib"), ("fsspec", "http://127.0.0.1:9/t.nc", "remote")],
)
def test_e8_a_missing_extra_is_named(command, monkeypatch, module, name, extra):
    monkeypatch.setitem(sys.modules, module, None)
    Path("t.grib").write_bytes(b"GRIB....")

    assert f"pip install '.[{extra}]'" in " ".join(command("inspect", name).stderr.split())


@pytest.fixture
def server(tmp_path):
    """Serve the test's folder on loopback, and give its address."""
    pytest.importorskip("aiohttp")

    class Quiet(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    handler = functools.partial(Quiet, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_e8_an_address_is_read_and_its_token_is_not_saved(field, table, command, server):
    field.to_netcdf("t.nc")
    field.to_zarr("t.zarr", zarr_format=2)
    expected = cr.regress(field, table["x"])

    command("regress", f"{server}/t.nc?token=SECRET:tas", "-x", f"x={server}/t.csv:x", "-o", "f.nc")
    absent = command("trend", f"{server}/absent.nc?token=SECRET")

    assert_allclose(cr.load("f.nc").coef, expected.coef)
    assert b"SECRET" not in Path("f.nc").read_bytes()
    assert (absent.exit_code, "cannot be fetched" in absent.stderr) == (1, True)
    assert "SECRET" not in absent.stderr
    xr.testing.assert_allclose(cr.read(f"{server}/t.zarr"), field)


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "nc"])
def test_f1_a_file_of_the_users_is_replaced_only_by_force(field, command, suffix):
    mine = Path(f"mine.{suffix}")
    writers = {"csv": pd.Series.to_csv, "xlsx": pd.Series.to_excel}
    writers.get(suffix, lambda _, path: field.to_netcdf(path))(yearly([1.0, 2, 4], name="t"), mine)
    field.to_netcdf("t.nc")
    before = mine.read_bytes()

    assert "--force" in command("trend", "t.nc", "-o", mine).stderr
    with pytest.raises(cr.ClimregError, match="overwrite=True"):
        cr.trend(field * 1.8).save(mine)
    assert mine.read_bytes() == before
    assert command("trend", "t.nc", "-o", mine, "--force", "--anova").exit_code == 0
    assert mine.read_bytes() != before
    assert command("trend", "t.nc", "-o", mine, "--anova").exit_code == 0
    assert command("correlate", "t.nc", "-x", "tas", "-o", mine).exit_code == 0
    assert command("trend", "t.nc", "-o", "t.nc", "--force").exit_code == 2


def test_f1_a_result_that_was_edited_in_a_spreadsheet_is_the_users(field, tmp_path):
    cr.trend(field).save(tmp_path / "fit.xlsx")
    book = openpyxl.load_workbook(tmp_path / "fit.xlsx")
    book.properties.lastModifiedBy = "someone"
    book.save(tmp_path / "fit.xlsx")

    with pytest.raises(cr.ClimregError, match="did not write"):
        cr.trend(field).save(tmp_path / "fit.xlsx")


def test_c11_a_polars_table_is_matched_by_name(rng):
    polars = pytest.importorskip("polars")
    x = polars.DataFrame({"a": rng.normal(size=30), "b": rng.normal(size=30)})
    y = (x["a"] - 3 * x["b"]).alias("y")

    for fit in (cr.regress(y, x), cr.regress("y ~ a + b", x.with_columns(y).lazy())):
        assert fit.terms == ["intercept", "a", "b"]
        assert_allclose(fit.predict(x.select("b", "a"))["mean"], y)


@pytest.fixture
def two_pools(rng):
    """Two fields on different grids, of which y follows one cell each; the second leads it."""
    years = 1950 + np.arange(60)
    sst = xr.DataArray(
        rng.normal(size=(60, 2, 3)), {"year": years, "lat": [0, 5], "lon": [0, 5, 10]}
    )
    slp = xr.DataArray(
        1e3 * rng.normal(size=(60, 2, 2)), {"year": years, "lat": [40, 60], "lon": [0, 20]}
    )
    y = 2 * sst[:, 1, 2].values + 1e-3 * slp[:, 0, 1].shift(year=1).values
    return yearly(y + rng.normal(0, 0.05, 60), name="y"), {"sst": sst, "slp": slp}


def test_c15_every_pool_is_used(two_pools, command):
    y, pools = two_pools
    y.to_csv("y.csv")
    for name, pool in pools.items():
        pool.rename("v").to_netcdf(f"{name}.nc")
    both = ["--pool", "sst=sst.nc", "--pool", "slp=slp.nc"]

    command("select", "y.csv", *both, "--lag", "slp=1", "-o", "s.nc", "--report", "s.html")
    command("predict", "s.nc", *both[2:], *both[:2], "--at", "1951:2009", "-o", "p.nc")

    choice = cr.load("s.nc")
    assert {"sst[lat=5, lon=10]", "slp[lat=40, lon=20]"} <= set(choice.chosen)
    assert_allclose(choice.on_pool(pool="slp")[0, 1], 1e-3, rtol=0.02)
    assert_allclose(xr.load_dataset("p.nc")["mean"], y[1:], atol=0.2)
    assert "absent.nc" in command("select", "y.csv", "--pool", "a=absent.nc", *both).stderr
    assert command("trend", "y.csv", "--period", "1960:", "--period", "1970:").exit_code == 2


def test_c15_components_of_several_pools_do_not_depend_on_their_units(two_pools, tmp_path):
    y, pools = two_pools
    options = {"method": "pcr", "lags": {"slp": 1}, "replicates": 0}

    check = cr.hindcast(y, pool=pools, components=4, **options)
    rescaled = cr.hindcast(y, pool=pools | {"slp": pools["slp"] / 100}, components=4, **options)
    cr.hindcast(y, pool=pools, components=10, **options).save(tmp_path / "h.nc")

    assert_allclose(rescaled.predicted, check.predicted)
    whole = cr.load(tmp_path / "h.nc")
    assert_allclose(whole.on_pool(pool="sst")[1, 2], 2, rtol=0.02)
    assert_allclose(whole.forecast(pool=pools, at=[2009])["predicted"], y[2009], atol=0.2)
