"""Deferred arrays behave as xarray's own files do, and `is_stored` knows which are unread."""

import numpy as np
import pytest
import xarray as xr

from climreg.blocks import memory
from climreg.blocks.stored import Deferred, is_stored


@pytest.fixture
def on_file():
    return np.arange(12.0).reshape(3, 4)


@pytest.fixture
def reads():
    return []


@pytest.fixture
def deferred(on_file, reads):
    def read(key):
        reads.append(key)
        return on_file[key]

    return xr.Variable(("time", "cell"), Deferred(on_file.shape, on_file.dtype, read).as_data())


def test_values_are_read_when_first_used_and_only_then(deferred, on_file, reads):
    assert is_stored(deferred[1:])
    assert reads == []

    assert deferred[1].values.tolist() == on_file[1].tolist()
    assert is_stored(deferred)

    assert deferred.values.tolist() == deferred.values.tolist() == on_file.tolist()
    assert len(reads) == 2
    assert not is_stored(deferred)


def test_assignment_spares_the_file(deferred, on_file):
    deferred[0, 0] = -1

    assert deferred.values[0, :2].tolist() == [-1, 1]
    assert on_file[0, 0] == 0


def test_a_file_that_xarray_opened_is_stored_until_it_is_loaded_or_chunked(on_file, tmp_path):
    xr.DataArray(on_file, name="tas").to_netcdf(tmp_path / "tas.nc")

    with xr.open_dataarray(tmp_path / "tas.nc") as opened:
        assert is_stored(opened.variable)
        assert not is_stored(opened.chunk().variable)
        assert not is_stored(opened.load().variable)


def test_memory_is_recycled_only_once_no_view_of_it_is_left():
    with memory.recycling():
        first = memory.recycling.empty((1000, 1000), np.float32)
        address = first.ctypes.data
        view = first[5].T[::2]
        del first

        second = memory.recycling.empty((1000, 1000), np.float32)
        assert not np.shares_memory(view, second)
        del view
        assert memory.recycling.empty((900, 1000), np.int32).ctypes.data == address
