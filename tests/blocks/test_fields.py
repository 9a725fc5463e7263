"""A cell gives one answer, however its field is laid out, split or scheduled."""

import tracemalloc

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import climreg as cr
from samples import months


def test_a_cell_gives_the_same_answer_alone_and_in_a_field(field):
    together = cr.trend(field).dataset

    for lat, lon in np.ndindex(field.shape[1:]):
        alone = cr.trend(field[:, lat, lon]).dataset.drop_vars("pvalue_classical")
        xr.testing.assert_allclose(together.isel(lat=lat, lon=lon), alone, rtol=1e-9)


@pytest.mark.parametrize(
    "arrange",
    [
        lambda y: y.transpose("lon", "time", "lat"),
        lambda y: y.copy(data=np.asfortranarray(y)),
        lambda y: y[::-1, ::-1].copy()[::-1, ::-1],
        lambda y: y.copy(data=np.repeat(y.values, 2, axis=2)[..., ::2]),
        lambda y: y.chunk(time=7, lat=3),
        lambda y: y.chunk(lon=1),
    ],
    ids=["time in the middle", "fortran", "reversed", "strided", "chunked in time", "in space"],
)
def test_layout_does_not_matter(field, arrange, rng):
    own = field.copy(data=rng.normal(size=field.shape))

    fit = cr.regress(arrange(field), {"own": arrange(own)}, trend=True).compute()

    expected = cr.regress(field, {"own": own}, trend=True).dataset
    xr.testing.assert_allclose(fit.dataset.transpose("term", "lat", "lon"), expected, rtol=1e-9)


def test_the_number_of_threads_does_not_matter(rng, monkeypatch):
    y = rng.normal(size=(40, 20_000))
    y[:, :3000][rng.random((40, 3000)) < 0.1] = np.nan
    results = []
    for threads in "15":
        monkeypatch.setenv("CLIMREG_THREADS", threads)
        results.append(cr.trend(y).dataset)

    xr.testing.assert_allclose(*results, rtol=1e-12)


def test_dask_input_stays_lazy(field):
    def refuse(*_, **__):
        raise AssertionError("computed early")

    with dask.config.set(scheduler=refuse):
        fit = cr.trend(field.chunk(lat=2))
        lazy = [fit.coef, fit.conf_int(), fit.significant(), fit.fitted(), fit.residuals()]
        assert "Lazy Fit" in repr(fit)

    eager = cr.trend(field)
    expected = [
        eager.coef,
        eager.conf_int(),
        eager.significant(),
        eager.fitted(),
        eager.residuals(),
    ]
    for found, wanted in zip(lazy, expected, strict=True):
        xr.testing.assert_allclose(found.compute(), wanted)
    assert fit.summary() == eager.summary()


def test_a_predictor_field_is_shared_by_the_members(field, rng):
    own = field.copy(data=rng.normal(size=field.shape))
    members = xr.concat([field, 2 * field], "member")

    fit = cr.regress(members, {"own": own})

    assert fit.coef.dims == ("term", "member", "lat", "lon")
    assert_allclose(fit.coef[:, 1], 2 * cr.regress(field, {"own": own}).coef, rtol=1e-9)


def test_inputs_are_neither_changed_nor_copied(rng, monkeypatch):
    monkeypatch.setenv("CLIMREG_THREADS", "2")
    values = rng.standard_normal((600, 200, 250), dtype="f4")
    values.flags.writeable = False
    y = xr.DataArray(values, {"time": months(600)}, ("time", "lat", "lon"))[:, ::-1]
    cr.trend(y[:, 0, 0])

    tracemalloc.start()
    cr.trend(y, period="1991:", errors="classical", cycle=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < values.nbytes / 4


def test_a_table_has_one_cell_for_each_column(rng):
    table = pd.DataFrame(rng.normal(size=(48, 2)), months(48), ["Oslo", "Bergen"])

    fit = cr.trend(table)

    assert_allclose(fit["trend"].sel(cell="Bergen"), cr.trend(table["Bergen"])["trend"])
    assert "Bergen" in fit.summary()


def test_a_masked_array_has_gaps_where_it_is_masked(rng):
    y = np.ma.masked_greater(rng.normal(size=50), 1)

    xr.testing.assert_identical(cr.trend(y).dataset, cr.trend(y.filled(np.nan)).dataset)


@pytest.mark.parametrize("curvilinear", [False, True])
def test_the_significant_share_is_of_area(rng, curvilinear):
    lat, lon = np.arange(-89.0, 90, 2), np.arange(0.0, 20, 2)
    values = rng.normal(size=(50, 90, 10)) + np.arange(50)[:, None, None] * (abs(lat) > 30)[:, None]
    coords = {"year": 1950 + np.arange(50), "lat": lat, "lon": lon}
    y = xr.DataArray(values, coords)
    if curvilinear:
        flat = dict(zip(["lat", "lon"], np.meshgrid(lat, lon, indexing="ij"), strict=True))
        y = xr.DataArray(
            values, coords | {k: (("j", "i"), v) for k, v in flat.items()}, ("year", "j", "i")
        )

    row = next(
        line for line in cr.trend(y, alpha=1e-4).summary().splitlines() if line.startswith("trend")
    )

    # Two thirds of the cells, but half of the sphere, lie poleward of 30 degrees.
    assert row.split()[-2] == "50.0%"


def test_slopes_on_ragged_gaps_equal_those_of_the_files_maker(shared):
    path = shared / "fields/HadEX2_GSL.nc"

    slopes = cr.trend(cr.read(path, "GSL"), per="year")["trend"]

    assert slopes.count() == 1373
    assert_allclose(slopes, xr.load_dataset(path)["trend"], rtol=0, atol=1e-10)
