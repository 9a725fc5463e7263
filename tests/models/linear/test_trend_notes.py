"""What a result says of shared trends, bends and random walks; and families of tests."""

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import climreg as cr
from samples import red_noise, yearly

RISE = np.linspace(0, 4, 80)


def says(result, words):
    return any(words in note for note in result.notes)


@pytest.mark.parametrize("call", [cr.regress, cr.correlate])
def test_a_shared_trend_is_named_with_the_p_beyond_it(rng, call, tmp_path):
    y = yearly(rng.normal(size=80) + RISE, name="tas")
    x = {"co2": rng.normal(size=80) + RISE, "flat": rng.normal(size=80)}

    found, beyond = call(y, x), call(y, x, trend=True).pvalue.values[-2]

    assert_allclose(found.pvalue_detrended[-2:], [beyond, np.nan])
    assert says(found, f"with co2: p is {float(found.pvalue[-2]):.2g}, and {beyond:.2g} beyond")
    found.save(tmp_path / "saved.nc")
    assert cr.load(tmp_path / "saved.nc").notes == found.notes
    for quiet in (call(y, x, trend=True), call(y - RISE, x), call(y, x, errors="classical")):
        assert np.isnan(quiet.dataset.get("pvalue_detrended", np.nan)).all()
        assert not says(quiet, "shares a trend")


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("call", [cr.regress, cr.correlate])
def test_a_map_has_the_p_beyond_the_trend_in_the_cells_that_share_it(rng, call, lazy):
    y = xr.DataArray(
        rng.normal(size=(80, 4)) + RISE[:, None] * [1, 0, 1, 0],
        {"year": range(1940, 2020)},
        ["year", "cell"],
    )
    x = yearly(rng.normal(size=80) + RISE, 1940, "co2")

    found = call(y.chunk(cell=2) if lazy else y, x).compute()

    beyond = call(y, x, trend=True).pvalue.values.reshape(-1, 4)[-1]
    assert_allclose(
        found.pvalue_detrended.values.reshape(-1, 4)[-1], beyond * [1, np.nan, 1, np.nan]
    )
    assert says(found, "co2 in 2 cells")


@pytest.mark.parametrize(
    ("kind", "words"), [("walk", "like a random walk"), ("bend", "plainly bent")]
)
def test_walks_and_bends_are_named_and_plain_noise_is_not(rng, kind, words):
    shocks = rng.normal(size=(100, 40))
    odd = shocks.cumsum(axis=0) if kind == "walk" else shocks + np.linspace(0, 4, 100)[:, None] ** 2
    plain = red_noise(rng, 0.4, 100, 40) + np.linspace(0, 3, 100)[:, None]

    assert sum(says(cr.trend(yearly(each)), words) for each in odd.T) >= 34
    assert sum(says(cr.trend(yearly(each)), words) for each in plain.T) <= 1
    assert says(cr.trend(odd), "of the cells")
    assert not says(cr.trend(plain), words)


def stacked(rng, dim, placed):
    """One member that warms a little in every cell, and nineteen that do not."""
    values = rng.normal(size=(50, 20, 5, 6))
    values[:, 0] += np.linspace(0, 1.3, 50)[:, None, None]
    coords = {"lat": np.arange(5.0), "lon": np.arange(6.0)} if placed else {}
    return xr.DataArray(values, {"year": range(1970, 2020)} | coords, ["year", dim, "lat", "lon"])


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(("dim", "placed"), [("member", False), ("season", False), ("plev", True)])
def test_each_map_is_a_family_of_its_own(rng, dim, placed, lazy):
    y = stacked(rng, dim, placed)
    fit = cr.trend(y.chunk({dim: 7}) if lazy else y)
    pvalue = fit.pvalue[1].values

    for over, shape in [(None, (20, 30)), ([dim, "lat", "lon"], (1, 600)), ("lon", (100, 6))]:
        expected = stats.false_discovery_control(pvalue.reshape(shape), axis=1) <= 0.05
        assert_array_equal(fit.significant(over=over).values.reshape(shape), expected)
    assert_array_equal(fit.significant()[0], cr.trend(y[:, 0]).significant())
    assert fit.significant()[0].sum() > fit.significant(over=y.dims[1:])[0].sum()


def test_lags_stay_in_their_maps_family_and_a_wrong_dimension_is_refused(rng):
    y = stacked(rng, "model", placed=True)[:, :3]
    found = cr.correlate(y, y[:, 0].mean(["lat", "lon"]).rename("index"), lags=[0, 1])

    assert_array_equal(found.significant(), found.significant(over=["lag", "lat", "lon"]))
    with pytest.raises(cr.ClimregError, match="over= names 'run'"):
        found.significant(over="run")
