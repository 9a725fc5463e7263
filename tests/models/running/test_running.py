"""Every window equals the fit of its own period."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats

import climreg as cr
from samples import monthly, red_noise, yearly


def record(rng, times):
    """A whole cell far from zero; one with gaps; a constant; an exact line; land; a huge step."""
    n = len(times)
    values = 1e5 + red_noise(rng, 0.4, n, 6)
    values[rng.random(n) < 0.1, 1] = np.nan
    values[:, 2] = 3
    values[:, 3] = np.arange(n)
    values[:, 4] = np.nan
    values[n // 2 :, 5] += 1e6
    return xr.DataArray(values, {times.name: times}, [times.name, "cell"], "y")


TIMES = {
    "yearly": pd.RangeIndex(1950, 1980, name="year"),
    "absent years": pd.RangeIndex(1950, 1980, name="year").delete([3, 17]),
    "monthly": pd.date_range("1949-06", "1966-03", freq="MS", name="time"),
    "daily": pd.date_range("1950", "1963-12-31", name="time"),
}


@pytest.mark.parametrize(
    "options", [{}, {"errors": "classical"}, {"errors": "classical", "cycle": False}], ids=str
)
@pytest.mark.parametrize("step", TIMES)
def test_each_window_equals_its_own_fit(rng, step, options):
    y = record(rng, TIMES[step])

    running = cr.trend(y, window=12, **options)

    assert running.dataset["start"][0] == 1950
    for start in running.dataset["start"].values[::2]:
        alone = cr.trend(y, period=(start, start + 11), **options).dataset.sel(term=["trend"])
        window = running.dataset.sel(start=start)
        for name in ("coef", "stderr", "tvalue", "df", "pvalue", "nobs"):
            cells = [0, 1, 2, 4, 5]
            assert_allclose(
                window[name][..., cells], alone[name][..., cells], rtol=1e-6, atol=1e-12
            )
        assert (window["status"] & ~cr.Status.PARTIAL_RECORD.value == alone["status"]).all()
    assert start + 11 <= y.indexes[y.dims[0]][-1:].map(lambda time: getattr(time, "year", time))[0]


def test_a_running_regression_equals_its_own_fits(rng):
    y = record(rng, TIMES["yearly"])[:, :2]
    x = {
        "a": yearly(rng.normal(size=31), start=1949),
        "local": y.copy(data=rng.normal(size=y.shape)),
    }
    options = {"trend": True, "lags": {"a": 1}, "weights": yearly(rng.uniform(1, 2, 30))}

    running = cr.regress(y, x, window=20, **options)

    for start in (1950, 1960):
        alone = cr.regress(y, x, period=(start, start + 19), **options)
        assert_allclose(running.pvalue.sel(start=start), alone.pvalue[1:], rtol=1e-6)


@pytest.mark.parametrize("errors", ["auto", "classical"])
def test_the_triangle_has_every_start_and_length(rng, errors):
    y = yearly(rng.normal(size=30))

    triangle = cr.trend(y, window="all", errors=errors)

    assert triangle["trend"].sizes == {"window": 21, "start": 21}
    assert triangle["trend"].count() == 21 * 22 / 2
    for length in (10, 17, 30):
        one = cr.trend(y, window=length, errors=errors).pvalue
        assert_allclose(triangle.pvalue.sel(window=length).dropna("start"), one)
    assert "no values" not in triangle.summary()
    assert cr.plot(triangle).axes[0].get_ylabel() == "length in years"


def test_a_window_that_lacks_much_of_its_period_is_flagged_and_not_drawn(rng):
    y = yearly(rng.normal(size=60)).drop(range(1970, 1980))

    running = cr.trend(y, window=20)

    is_partial = (running.status & cr.Status.PARTIAL_RECORD.value).astype(bool)
    assert (is_partial == (running.nobs < 14)).all()
    assert (np.isnan(cr.plot(running).axes[0].lines[0].get_ydata()) == is_partial).all()


def test_part_years_start_no_window(rng):
    running = cr.trend(monthly(rng.normal(size=150), start="1990-07"), window=10)

    assert running.dataset["start"].values.tolist() == [1991, 1992, 1993]
    assert "1990 is not whole, so no window has it." in running.notes


def test_an_undated_record_counts_steps(rng):
    y = rng.normal(size=50)

    assert_allclose(cr.trend(y, window=20)["trend"][7], cr.trend(y[7:27])["trend"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 31}, "longer than the 30 whole years"),
        ({"window": 10**30}, "longer than"),
        ({"window": 1}, "2 or more"),
        ({"window": 7.5}, "whole number"),
        ({"window": []}, "whole number"),
        ({"window": "some"}, "not known"),
        ({"window": 10, "breaks": [1960]}, "something else in each window"),
        ({"window": 10, "method": "sen"}, "least squares"),
    ],
)
def test_bad_windows_are_refused(rng, options, message):
    with pytest.raises(cr.ClimregError, match=message):
        cr.trend(yearly(rng.normal(size=30)), **options)


@pytest.mark.parametrize("window", [4, 15, [10, 99]])
def test_the_p_values_of_a_large_map_equal_scipys(rng, window):
    slopes = np.geomspace(0.001, 30, 1000) * np.arange(120)[:, None]
    y = pd.DataFrame(slopes + rng.normal(size=(120, 1000)), pd.RangeIndex(1900, 2020, name="year"))

    running = cr.trend(y, window=window, errors="classical")

    assert_allclose(running.pvalue, 2 * stats.t.sf(abs(running.tvalue), running.df), rtol=1e-9)
