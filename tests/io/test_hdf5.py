"""Chunks that are read from where they lie equal those that the netCDF library reads."""

import pickle

import netCDF4
import numpy as np
import pytest
import xarray as xr

import climreg as cr
from climreg.blocks import memory
from climreg.io import hdf5
from climreg.io.opening import open_groups

SHAPE = (25, 2, 30, 41)
DIMS = ("time", "level", "lat", "lon")
PACKED = {"zlib": True, "shuffle": True}
LAYOUTS = {
    "plain maps": {"chunksizes": (1, 1, 30, 41)},
    "several plain maps": {"chunksizes": (7, 2, 30, 41)},
    "plain tiles": {"chunksizes": (4, 1, 16, 20)},
    "shuffled maps": {"chunksizes": (1, 1, 30, 41), **PACKED},
    "shuffled tiles": {"chunksizes": (4, 2, 16, 20), **PACKED},
    "not shuffled": {"chunksizes": (1, 2, 30, 41), "zlib": True, "shuffle": False},
}
KEYS = [
    np.s_[:, :, :, :],
    np.s_[3:22, 1:, 5:19, :],
    np.s_[24:, :1, 17:18, 19:22],
    np.s_[5, 1, 7, 9],
    np.s_[2:2, :, :, :],
]


@pytest.fixture(autouse=True)
def small_files_are_large(monkeypatch):
    monkeypatch.setattr(hdf5, "_LEAST_VARIABLE_BYTES", 0)
    monkeypatch.setattr(hdf5, "_LEAST_READ_BYTES", 500)


@pytest.fixture
def no_library(monkeypatch):
    """Fail if the field's values go through the netCDF library."""
    wrapper = xr.backends.netCDF4_.NetCDF4ArrayWrapper
    read = wrapper.__getitem__

    def checked(self, key):
        assert len(self.shape) < 3
        return read(self, key)

    monkeypatch.setattr(wrapper, "__getitem__", checked)


def write(path, dtype="f4", *, group="", n_written=SHAPE[0], seed=0, **layout):
    values = (100 * np.random.default_rng(seed).normal(size=SHAPE)).astype(dtype)
    with netCDF4.Dataset(path, "w") as file:
        for dim, size in zip(DIMS, SHAPE, strict=True):
            file.createDimension(dim, size)
        file.createVariable("time", "f8", "time").units = "months since 1980-01-01"
        file["time"][:] = np.arange(SHAPE[0])
        owner = file.createGroup(group) if group else file
        endian = "big" if values.dtype.byteorder == ">" else "native"
        variable = owner.createVariable("tas", dtype, DIMS, endian=endian, **layout)
        variable[:n_written] = values[:n_written]
    return values


@pytest.mark.parametrize("dtype", ["f4", ">f4", "f8", "i2", "i1"])
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.usefixtures("no_library")
def test_any_run_of_values_is_what_was_written(tmp_path, layout, dtype):
    values = write(tmp_path / "a.nc", dtype, **LAYOUTS[layout] | {"fill_value": False})

    with open_groups(tmp_path / "a.nc")[""] as raw:
        for key in KEYS:
            np.testing.assert_array_equal(raw["tas"].variable[key].to_numpy(), values[key])


@pytest.mark.parametrize(
    "layout",
    [
        {"fletcher32": True, **PACKED},
        {"fletcher32": True},
        {"n_written": 20, "fill_value": -999},
        {"n_written": 20, "fill_value": -999, **PACKED},
    ],
)
def test_the_library_reads_other_filters_and_unwritten_chunks(tmp_path, layout):
    values = write(tmp_path / "a.nc", chunksizes=(1, 1, 30, 41), **layout)
    values[layout.get("n_written", SHAPE[0]) :] = np.nan

    np.testing.assert_array_equal(cr.read(tmp_path / "a.nc"), values)


def test_strides_lists_groups_and_pickles(tmp_path):
    values = write(tmp_path / "a.nc", group="model", **LAYOUTS["shuffled tiles"])

    field = pickle.loads(pickle.dumps(cr.read(tmp_path / "a.nc")))

    np.testing.assert_array_equal(field[::3, :, [1, 2, 9], ::-1], values[::3, :, [1, 2, 9], ::-1])
    np.testing.assert_array_equal(field, values)


def test_a_replaced_file_is_not_read_by_the_index_of_the_old_one(tmp_path):
    values = write(tmp_path / "a.nc", **LAYOUTS["shuffled maps"])
    field = cr.read(tmp_path / "a.nc")
    field[0].load()
    write(tmp_path / "b.nc", seed=1, **LAYOUTS["plain tiles"])
    (tmp_path / "b.nc").replace(tmp_path / "a.nc")

    np.testing.assert_array_equal(field, values)


def test_a_damaged_chunk_is_named_as_such(tmp_path):
    path = tmp_path / "a.nc"
    write(path, **LAYOUTS["shuffled maps"])
    content = bytearray(path.read_bytes())
    middle = len(content) // 2
    content[middle : middle + 50] = bytes(50)
    path.write_bytes(content)

    with pytest.raises(cr.ClimregError, match="damaged"):
        cr.read(path).load()


@pytest.mark.parametrize("layout", ["plain maps", "shuffled maps"])
@pytest.mark.usefixtures("no_library")
def test_a_streamed_trend_is_that_in_memory(tmp_path, monkeypatch, layout):
    monkeypatch.setattr(memory, "most_block_bytes", lambda: 30_000)
    monkeypatch.setattr(memory, "most_tile_bytes", lambda: 60_000)
    if layout == "plain maps":
        monkeypatch.setattr(memory, "check_scratch", lambda _: pytest.fail("scratch was used"))
    write(tmp_path / "a.nc", **LAYOUTS[layout])

    streamed = cr.trend(cr.read(tmp_path / "a.nc"))

    in_memory = cr.trend(cr.read(tmp_path / "a.nc").load())
    xr.testing.assert_allclose(streamed.dataset, in_memory.dataset, rtol=1e-10)
