"""A correlation's test, whatever the order of its arguments, and its interval."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import fft

import climreg as cr
from samples import monthly, months, red_noise, yearly


def cells(values, name):
    return xr.DataArray(values, {"time": months(len(values))}, ["time", "cell"], name)


@pytest.mark.parametrize(
    "options", [{}, {"method": "spearman"}, {"trend": True}, {"errors": "hac"}, {"errors": "neff"}]
)
@pytest.mark.parametrize("kinds", ["series series", "field series", "field field"])
def test_the_order_does_not_matter(rng, kinds, options):
    a, b = cells(red_noise(rng, 0.9, 150, 4), "a"), cells(red_noise(rng, 0.2, 150, 4), "b")
    a[5:9] = b[77, :] = np.nan
    a, b = (
        each if kind == "field" else each[:, 0]
        for each, kind in zip((a, b), kinds.split(), strict=True)
    )

    forth = cr.correlate(a, b, lags=[-1, 0, 2], cycle=False, **options)
    back = cr.correlate(b, a, lags=[1, 0, -2], cycle=False, **options)

    for name in ("r", "pvalue", "df", "z_stderr", "nobs"):
        assert_allclose(forth[name], back[name][::-1], rtol=1e-8)


def test_a_field_is_the_predictand_of_an_index_and_two_fields_are_their_series(rng):
    a, b = cells(red_noise(rng, 0.6, 150, 3), "a"), cells(red_noise(rng, 0.6, 150, 3), "b")

    assert_allclose(cr.correlate(b[:, 0], a).pvalue, cr.regress(a, b[:, 0]).pvalue[1])
    assert_allclose(cr.correlate(a, b).pvalue[2], cr.correlate(a[:, 2], b[:, 2]).pvalue)
    assert_allclose(cr.correlate(a).pvalue[0, 1], cr.correlate(a[:, 0], {"b": a[:, 1]}).pvalue)


@pytest.mark.parametrize("slope", [0.3, 0.5, 0.7])
def test_p_is_that_of_turning_each_band_at_random(rng, slope):
    x = red_noise(rng, 0.6, 60)
    y = slope * x + red_noise(rng, 0.6, 60)
    ours, theirs = (
        fft.dct((each - each.mean()) / each.std() / 60**0.5, norm="ortho") for each in (y, x)
    )
    edges, null = [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 18, 22, 27, 33, 41, 51, 60], 0
    for a, b in pairwise(edges):
        turned = rng.normal(size=(400_000, b - a))
        size = np.linalg.norm(ours[a:b]) * np.linalg.norm(theirs[a:b])
        null += size * turned[:, 0] / np.linalg.norm(turned, axis=1)

    found = cr.correlate(yearly(y), yearly(x, name="x")).pvalue

    assert_allclose(found, np.mean(np.abs(null) >= abs(ours @ theirs)), rtol=0.2)


@pytest.mark.parametrize("n", [30, 120])
@pytest.mark.parametrize(("lag1", "rise"), [(0, 0), (0.8, 0), (0.95, 0), (0.5, 3)])
def test_two_fields_hold_their_level(rng, n, lag1, rise):
    a, b = (red_noise(rng, lag1, n, 5000) + np.linspace(0, rise, n)[:, None] for _ in range(2))

    assert 0.035 < (cr.correlate(a, {"b": b}, time=True).pvalue <= 0.05).mean() < 0.07


def test_two_records_of_one_warming_are_significant(rng):
    common = red_noise(rng, 0.5, 100) + np.linspace(0, 10, 100)
    a, b = (yearly(common + rng.normal(0, 0.3, 100), name=name) for name in "ab")

    assert cr.correlate(a, b).pvalue < 1e-10


@pytest.mark.parametrize("errors", ["serial", "classical", "neff"])
@pytest.mark.parametrize("own_field", [False, True])
@pytest.mark.parametrize("level", [0.8, 0.95, 0.99])
def test_the_interval_excludes_zero_exactly_where_p_is_small(rng, errors, own_field, level):
    x = red_noise(rng, 0.8, 40, 3000) if own_field else red_noise(rng, 0.8, 40, 1)
    y = red_noise(rng, 0.6, 40, 3000) + np.linspace(-1, 1, 3000) * x

    found = cr.correlate(y, {"x": x if own_field else x[:, 0]}, errors=errors)

    lower, upper = found.conf_int(level).values
    tested = found.pvalue.notnull().values
    assert_array_equal(((lower > 0) | (upper < 0))[tested], found.pvalue[tested] <= 1 - level)
    assert ((lower <= found.r) & (found.r <= upper))[tested].all()


@pytest.mark.parametrize("gaps", [0, 0.05])
def test_lags_that_share_a_spectrum_are_close_to_each_lag_alone(rng, gaps):
    index = monthly(red_noise(rng, 0.8, 400), name="index")
    y = pd.DataFrame(
        red_noise(rng, 0.5, 360, 40) + 0.2 * index.values[20:380, None], months(400)[20:380]
    )
    y = y.mask(rng.random(y.shape) < gaps)

    # An index that reaches every row at every lag leaves nothing to approximate.
    for x, rtol in [(index, 1e-8), (index[20:380], 0.15)]:
        scan = cr.correlate(y, x, lags=[-5, 0, 3])
        for lag in (-5, 0, 3):
            alone = cr.correlate(y, x, lags=lag)
            assert_allclose(scan.r.sel(lag=lag), alone.r)
            ratio = scan.z_stderr.sel(lag=lag) / alone.z_stderr
            assert_allclose(ratio, 1, rtol=rtol if lag else 1e-8)
            assert abs(ratio.median() - 1) < 0.02
        assert_allclose(scan.pvalue.sel(lag=0), cr.correlate(y, x).pvalue)
