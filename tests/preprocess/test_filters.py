"""`detrend` and `lowpass`."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import signal
from scipy.interpolate import make_smoothing_spline

import climreg as cr
from samples import monthly, red_noise, yearly


def test_detrend_equals_scipy_but_keeps_the_mean(rng):
    y = 288 + np.arange(50) / 7 + rng.normal(size=50)

    assert_allclose(cr.detrend(yearly(y)), signal.detrend(y) + y.mean())
    assert_allclose(cr.detrend(y), signal.detrend(y) + y.mean())


def test_detrend_leaves_no_trend_and_keeps_gaps_means_and_the_cycle(field):
    y = (field + 9 * np.cos(field["time"].dt.month * np.pi / 6))[:-5].transpose(
        "lon", "time", "lat"
    )

    detrended = cr.detrend(y)

    assert detrended.dims == y.dims
    assert (detrended.isnull() == y.isnull()).all()
    assert abs(cr.trend(detrended)["trend"]).max() < 1e-10
    assert_allclose(detrended.mean("time"), y.mean("time"))
    assert detrended.std("time").min() > 6
    xr.testing.assert_allclose(cr.detrend(y.chunk(lat=1)).compute(), detrended)


@pytest.mark.parametrize("gaps", [0, 0.15])
def test_lowpass_is_scipys_smoothing_spline(rng, gaps):
    y = yearly(288 + red_noise(rng, 0.5, 120)).mask(rng.random(120) < gaps)
    known = y.dropna()
    density = (len(known) - 1) / np.ptp(known.index)

    spline = make_smoothing_spline(
        known.index.to_numpy(float), known, lam=density * (20 / 2 / np.pi) ** 4
    )

    smooth = cr.lowpass(y, years=20).to_series()
    assert_allclose(smooth.dropna(), spline(known.index), atol=2e-3)


@pytest.mark.parametrize("step", ["YS", "MS", "D"])
@pytest.mark.parametrize(("period", "kept"), [(5, 1 / 17), (10, 0.5), (20, 16 / 17)])
def test_lowpass_has_one_response_at_every_time_step(step, period, kept):
    times = pd.date_range("1900", "1999-12-31", freq=step)
    wave = np.cos(2 * np.pi * np.arange(len(times)) * 100 / len(times) / period)
    middle = slice(3 * len(times) // 10, 7 * len(times) // 10)

    smooth = cr.lowpass(pd.Series(wave, times), years=10).to_numpy()

    assert_allclose(smooth[middle], kept * wave[middle], atol=0.005)


def test_lowpass_gives_the_line_under_a_cycle_right_to_the_ends():
    steps = np.arange(235)
    y = monthly(steps / 100 + 10 * np.sin(steps * np.pi / 6))
    y[50:57] = np.nan

    assert_allclose(cr.lowpass(y), (y * 0 + steps / 100), atol=1e-6)


@pytest.mark.parametrize(
    ("years", "message"), [(2, "no wave as fast"), (-1, "above zero"), ("ten", "above zero")]
)
def test_a_bad_period_is_refused(rng, years, message):
    with pytest.raises(cr.ClimregError, match=message):
        cr.lowpass(yearly(rng.normal(size=30)), years=years)


@pytest.mark.parametrize("verb", ["detrend", "lowpass"])
def test_the_command_writes_what_can_be_read_again(field, command, verb):
    field.to_netcdf("tas.nc")
    table = field[:, 2].assign_coords(lon=list("abcdef")).to_pandas()
    table.to_csv("stations.csv")

    for _ in range(2):
        assert command(verb, "tas.nc", "-o", "out.nc").exit_code == 0
        assert command(verb, "stations.csv", "--each", "-o", "out.csv").exit_code == 0

    assert_allclose(cr.read("out.nc"), getattr(cr, verb)(field))
    assert_allclose(cr.read("out.csv", "c"), getattr(cr, verb)(table["c"]))
    assert "input" in command(verb, "tas.nc", "-o", "tas.nc").output
