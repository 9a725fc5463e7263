"""Files larger than memory, Dask, and clusters give the in-memory result."""

import collections
import gc
import os
import signal
import tempfile
import time
import tracemalloc

import dask
import distributed
import netCDF4
import numpy as np
import pytest
import xarray as xr

import climreg as cr
from climreg.io.unpack import Unpacked
from samples import monthly, months

SHAPE = (144, 40, 60)
LAYOUTS = {
    "a time step to a chunk": {"zlib": True, "chunksizes": (1, 40, 60)},
    "chunked both ways": {"zlib": True, "chunksizes": (25, 30, 35)},
    "whole series": {"zlib": True, "chunksizes": (144, 7, 9)},
    "contiguous": {},
}
INDEX = monthly(np.random.default_rng(1).normal(size=SHAPE[0]), name="index")
QUICK = {"validation": "blocks", "leave_out": 4, "gap": 0, "replicates": 19}


@pytest.fixture(scope="module")
def large():
    """1.4 MB, which is over the least memory that can be set."""
    rng = np.random.default_rng(0)
    values = (280 + rng.normal(size=SHAPE)).astype(np.float32)
    values[:, :3] = np.nan
    # Most of it is land, which leaves some cells in every block and saves time.
    is_land = np.add.outer(np.arange(40), np.arange(60)) % 6 > 0
    is_land[[20, 33]] = False
    values[:, is_land] = np.nan
    values[rng.integers(144, size=9), 20, 30:39] = np.nan
    values[7, 33, 50] = -999
    coords = {"time": months(144), "lat": np.linspace(-78, 78, 40), "lon": np.arange(0.0, 360, 6)}
    return xr.DataArray(values, coords, name="tas", attrs={"units": "K"})


@pytest.fixture
def little_memory(monkeypatch, tmp_path):
    monkeypatch.setenv("CLIMREG_MEMORY", "1MB")
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))


def written(data, path, layout):
    data.to_netcdf(path, encoding={"tas": LAYOUTS[layout]})
    return cr.read(path)


def each_way_of_reading(y):
    """Give results that read whole series, a field beside them, some cells, and slabs of time."""
    return [
        cr.regress(y, INDEX, trend=True, period=("1990-03", "2001")).dataset,
        cr.correlate(y, y.isel(lat=slice(None, None, -1)), lags=[1, 2], errors="classical").dataset,
        cr.anomalies(y).transpose("time", ...),
        cr.area_mean(y),
        cr.area_mean(cr.crop(y, lat=(-20, 20), lon=(-30, 30))),
    ]


def everything(y):
    """Give what each function makes of a field."""
    fit = cr.regress(y, INDEX, trend=True, period=("1990-03", "2001"))
    return [
        *each_way_of_reading(y),
        fit.anova(),
        fit.fitted(),
        fit.residuals(),
        fit.predict(),
        fit.predict(INDEX[:2]),
        fit.diagnostics().dataset,
        cr.regress("log(y) ~ lag(y, 1):index", {"y": y, "index": INDEX}).dataset,
        cr.select(y, {"index": INDEX, "own": y}, lags={"own": 1}).dataset,
        cr.select(y, INDEX, method="lasso", penalty=0.1).predict(INDEX[:2]),
        cr.hindcast(y, INDEX, **QUICK).dataset,
        cr.trend(cr.seasons(y, "DJF"), method="sen").dataset,
    ]


@pytest.fixture(scope="module")
def expected(large):
    return everything(large)


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        xr.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("layout", [*LAYOUTS, "time last", "zarr", "several files"])
def test_a_file_larger_than_memory_gives_the_in_memory_result(
    large, expected, little_memory, tmp_path, layout
):
    if layout == "time last":
        large.transpose("lat", "lon", "time").to_netcdf(tmp_path / "tas.nc")
        y = cr.read(tmp_path / "tas.nc")
    elif layout == "zarr":
        large.chunk(time=1).to_zarr(tmp_path / "tas.zarr", zarr_format=2)
        y = cr.read(tmp_path / "tas.zarr")
    elif layout == "several files":
        for name, part in {"b": large[:50], "a": large[50:]}.items():
            written(part, tmp_path / f"{name}.nc", "a time step to a chunk")
        y = cr.read(tmp_path / "*.nc")
    else:
        y = written(large, tmp_path / "tas.nc", layout)

    # The layout changes how blocks are read, and not what is done with them.
    found = everything(y) if layout == "chunked both ways" else each_way_of_reading(y)

    assert_same(found, expected[: len(found)])
    assert not y.variable._in_memory
    assert "1 value far outside" in found[0].attrs["notes"]


def test_a_lazy_note_does_not_read_the_field_again(large):
    reads = []

    def counting(chunk):
        reads.append(chunk.shape)
        return chunk

    y = large.chunk(lat=20)
    y = y.copy(data=y.data.map_blocks(counting, meta=y.data._meta))

    corr = cr.correlate(y, INDEX).compute()

    assert any("1 value far outside" in note for note in corr.notes)
    assert reads == [(144, 20, 60)] * 2


@pytest.mark.parametrize("chunks", [None, {}], ids=["streamed", "dask"])
@pytest.mark.parametrize("layout", list(LAYOUTS)[:3])
def test_each_stored_chunk_is_unpacked_once(
    large, little_memory, tmp_path, monkeypatch, layout, chunks
):
    written(large, tmp_path / "tas.nc", layout)
    touched, read = collections.Counter(), Unpacked.read

    def counting(self, key):
        if self.shape == SHAPE and all(isinstance(each, slice) for each in key):
            along = zip(SHAPE, key, LAYOUTS[layout]["chunksizes"], strict=True)
            places = [np.unique(np.arange(size)[each] // chunk) for size, each, chunk in along]
            touched.update(zip(*(each.ravel() for each in np.meshgrid(*places)), strict=True))
        return read(self, key)

    monkeypatch.setattr(Unpacked, "read", counting)
    fit = cr.trend(cr.read(tmp_path / "tas.nc", chunks=chunks)).compute()

    assert set(touched.values()) == {1}
    xr.testing.assert_allclose(fit.dataset, cr.trend(large).dataset)
    del fit
    gc.collect()
    assert list((tmp_path / "scratch").iterdir()) == []


@pytest.mark.parametrize("chunks", [None, {}], ids=["streamed", "dask"])
def test_memory_stays_far_below_the_size_of_the_file(little_memory, monkeypatch, tmp_path, chunks):
    monkeypatch.setenv("CLIMREG_MEMORY", "20MB")
    with netCDF4.Dataset(tmp_path / "tas.nc", "w") as file:
        dims = [
            file.createDimension(*each).name
            for each in {"time": 2000, "lat": 100, "lon": 200}.items()
        ]
        tas = file.createVariable("tas", "f4", dims, chunksizes=(10, 100, 200))
        for first in range(0, 2000, 100):
            tas[first : first + 100] = np.random.default_rng(first).random(
                (100, 100, 200), np.float32
            )
    y = cr.read(tmp_path / "tas.nc", chunks=chunks)
    cr.trend(y[:, :2, :2]).compute()

    tracemalloc.start()
    with dask.config.set(num_workers=2):
        monkeypatch.setenv("CLIMREG_THREADS", "2")
        fit = cr.trend(y).compute()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < y.nbytes / 3
    assert fit.nobs.min() == 2000


def test_results_along_time_take_no_memory_of_their_size(little_memory, large, tmp_path):
    fit = cr.trend(written(large, tmp_path / "tas.nc", "contiguous"))
    fit.save(tmp_path / "fit.nc")
    loaded, small = cr.load(tmp_path / "fit.nc"), large[:, 3:6].copy()

    for make in [
        fit.fitted,
        fit.residuals,
        fit.predict,
        loaded.predict,
        lambda: cr.hindcast(small, INDEX, **QUICK).dataset,
    ]:
        make()
        tracemalloc.start()
        made = make()
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()

        assert held < made.nbytes / 4


def test_a_result_that_went_to_disk_saves_whole(large, little_memory, tmp_path):
    y = written(large, tmp_path / "tas.nc", "contiguous")

    for name, make in {"fit": cr.trend, "choice": lambda y: cr.select(y, INDEX)}.items():
        make(y).save(tmp_path / f"{name}.nc")

        loaded = cr.load(tmp_path / f"{name}.nc")
        xr.testing.assert_allclose(loaded.predict(INDEX[:3]), make(large).predict(INDEX[:3]))


def test_too_little_scratch_space_is_refused_at_once(large, little_memory, tmp_path, monkeypatch):
    y = written(large, tmp_path / "tas.nc", "a time step to a chunk")
    monkeypatch.setattr("shutil.disk_usage", lambda _: collections.namedtuple("Usage", "free")(10))

    with pytest.raises(cr.ClimregError, match="Set TMPDIR"):
        cr.trend(y)


@pytest.mark.parametrize("chunks", [None, {}], ids=["streamed", "dask"])
def test_a_mistyped_scratch_folder_is_refused(large, little_memory, tmp_path, monkeypatch, chunks):
    written(large, tmp_path / "tas.nc", "a time step to a chunk")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))

    with pytest.raises(cr.ClimregError, match="absent, which is not a folder"):
        cr.trend(cr.read(tmp_path / "tas.nc", chunks=chunks))


@pytest.mark.parametrize(
    "chunks", [{"time": 1}, {"time": (100, 1, 43), "lat": (1, 39)}, {"lat": 13, "lon": 25}], ids=str
)
def test_every_function_is_lazy_under_any_chunking(large, expected, monkeypatch, chunks):
    monkeypatch.setenv("CLIMREG_MEMORY", "2500KB")

    def refuse(*_, **__):
        raise AssertionError("computed too early")

    with dask.config.set(scheduler=refuse):
        found = everything(large.chunk(chunks))

    assert_same([each.compute() for each in found], expected)


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": "CRITICAL"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


@pytest.mark.xdist_group("cluster")
def test_every_function_runs_on_the_active_client(large, expected, cluster, tmp_path):
    written(large, tmp_path / "tas.nc", "chunked both ways")

    with distributed.Client(cluster), distributed.get_task_stream() as done:
        found = [each.compute() for each in everything(cr.read(tmp_path / "tas.nc", chunks={}))]

    assert_same(found, expected)
    assert len({task["worker"] for task in done.data}) == 2


@pytest.mark.xdist_group("cluster")
def test_a_worker_that_is_killed_midway_changes_nothing(large, cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("CLIMREG_MEMORY", "1MB")

    def fatal_once(chunk, block_id=None):
        time.sleep(0.02)
        if block_id == (9, 0, 0) and not (tmp_path / "killed").exists():
            (tmp_path / "killed").write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    y = large.chunk(time=8)
    with distributed.Client(cluster) as client:
        before = set(client.run(os.getpid).values())
        fit = cr.trend(y.copy(data=y.data.map_blocks(fatal_once, meta=y.data._meta))).compute()

    assert int((tmp_path / "killed").read_text()) in before
    xr.testing.assert_allclose(fit.dataset, cr.trend(large).dataset)


@pytest.mark.xdist_group("cluster")
def test_the_command_gives_one_answer_however_it_runs(large, cluster, command):
    written(large, "tas.nc", "a time step to a chunk")
    ways = [[], ["--memory", "1MB"], ["--scheduler", cluster.scheduler_address], ["--workers", 1]]

    done = [command("trend", "tas.nc", "--diagnostics", "--anova", *way) for way in ways]

    assert [each.exit_code for each in done] == [0] * len(ways)
    assert {each.stdout for each in done} == {done[0].stdout}
    assert "500MB or 4GB" in command("trend", "tas.nc", "--memory", "lots").stderr
