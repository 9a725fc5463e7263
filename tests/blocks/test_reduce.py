"""Sums across cells are the same however a field is stored."""

import dask
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import climreg as cr
from climreg.blocks.reduce import sum_over_cells
from climreg.blocks.stored import is_stored
from samples import months

STORAGES = {
    "in memory": None,
    "a file": None,
    "chunks of time": {"time": 7},
    "chunks of cells": {"lat": (1, 19), "lon": 13},
    "chunks along all": {"time": 25, "member": 1, "lat": 11, "lon": 16},
}


@pytest.fixture
def ensemble(rng, monkeypatch):
    """A field of several slabs, whose members lie between its two dimensions of cells."""
    monkeypatch.setenv("CLIMREG_MEMORY", "1MB")
    coords = {
        "time": months(60),
        "lat": np.linspace(-76, 76, 20),
        "member": [1, 2],
        "lon": np.arange(0.0, 360, 12),
    }
    return xr.DataArray(rng.normal(size=(60, 20, 2, 30)), coords, name="tas")


@pytest.fixture(params=STORAGES)
def store(request, tmp_path):
    def stored(field):
        if request.param == "a file":
            field.to_netcdf(tmp_path / "tas.nc")
            return cr.read(tmp_path / "tas.nc")
        chunks = STORAGES[request.param]
        return field.chunk(chunks) if chunks else field

    return stored


def project(values, patterns, schedule):
    return values @ patterns.T


def refuse_to_compute(*_, **__):
    raise AssertionError("computed too early")


def test_projections_on_patterns_equal_xarray_s(rng, ensemble, store):
    patterns = xr.DataArray(rng.normal(size=(30, 3, 20)), dims=("lon", "mode", "lat"))
    field = store(ensemble).variable
    was_stored = is_stored(field)

    with dask.config.set(scheduler=refuse_to_compute):
        scores = sum_over_cells(project, field, patterns.variable, n_sums=3, title="Projecting")

    expected = xr.dot(ensemble, patterns).transpose("time", "member", "mode")
    assert scores.shape == expected.shape
    assert_allclose(scores, expected, atol=1e-12)
    assert dask.is_dask_collection(scores) == (field.chunks is not None)
    assert is_stored(field) == was_stored


def test_a_field_projected_on_its_own_rows_gives_its_gram_matrix(ensemble, store):
    member = ensemble.isel(member=[0])
    field = store(member).isel(member=0).variable
    rows = store(member.copy()) if field.chunks else member
    patterns = rows.isel(member=0).rename(time="other_time").variable

    gram = sum_over_cells(project, field, patterns, n_sums=60, title="Multiplying")

    flat = member.values.reshape(60, -1)
    assert_allclose(gram, flat @ flat.T, atol=1e-11)


def test_each_value_is_in_one_part_and_no_part_is_the_whole(ensemble, store):
    part_sizes = []

    def count(values, weights, schedule):
        part_sizes.append(values.size)
        return np.full((*values.shape[:-1], 1), len(weights))

    weights = xr.Variable(("lat", "lon"), np.ones((20, 30)))
    counts = sum_over_cells(count, store(ensemble).variable, weights, n_sums=1, title="Counting")

    assert (np.asarray(counts) == 600).all()
    assert sum(part_sizes) == ensemble.size
    assert len(part_sizes) > 1


def test_area_means_skip_gaps_and_keep_members_apart(rng, ensemble, store):
    gappy = ensemble.where(rng.random(ensemble.shape) > 0.1)
    gappy[5, :, 0] = np.nan

    means = cr.area_mean(store(gappy))

    expected = gappy.weighted(np.cos(np.radians(gappy.lat))).mean(["lat", "lon"])
    assert_allclose(means, expected, atol=1e-12)
    assert means.isnull().sum() == 1
