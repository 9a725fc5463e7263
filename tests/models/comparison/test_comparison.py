"""Comparing two fits."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats

import climreg as cr
from samples import monthly, red_noise, yearly

TESTED = ["coef", "stderr", "df", "pvalue"]


def assert_is_the_fit(compared, fit):
    for name in TESTED:
        assert_allclose(compared.dataset[name], fit.dataset[name].sel(term=fit.slopes), rtol=1e-7)


def test_records_of_the_same_times_are_compared_by_their_difference(field, rng):
    other = (field + rng.normal(size=field.shape) / 5).where(rng.random(field.shape) > 0.05)[
        12:, ::-1
    ]
    x = {"nino": monthly(rng.normal(size=120))}

    compared = cr.regress(field, x, trend=True).compare(cr.regress(other, x, trend=True))

    assert_is_the_fit(compared, cr.regress(field[12:] - other.sortby("lat"), x, trend=True))
    assert_allclose(compared.second, cr.regress(other.sortby("lat"), x, trend=True).coef[1:])
    assert "compared on the 108 that they share" in compared.notes[0]


def test_a_yearly_table_and_a_yearly_grid_line_up(rng):
    table = yearly(rng.normal(size=40), name="station")
    times = xr.date_range("1950-07-01", periods=40, freq="12MS", calendar="360_day")
    grid = xr.DataArray(
        rng.normal(size=(40, 2, 3)), {"time": times, "lat": [0, 5], "lon": [0, 5, 10]}
    )

    compared = cr.trend(table).compare(cr.trend(grid))

    assert_is_the_fit(compared, cr.trend(table.to_numpy()[:, None, None] - grid))
    assert_allclose(compared.first, float(cr.trend(table)["trend"]))
    assert_allclose(cr.trend(grid).compare(cr.trend(table)).difference, -compared.difference)


def test_other_periods_are_separate_samples(rng):
    y = yearly(red_noise(rng, 0.3, 90))
    early, late = cr.trend(y, period=(1950, 1998)), cr.trend(y, period=(1998, 2039))

    compared = late.compare(early)

    variances = np.array([late.stderr[1], early.stderr[1]]) ** 2
    df = variances.sum() ** 2 / (variances**2 / [late.df[1], early.df[1]]).sum()
    tvalue = (late["trend"] - early["trend"]) / np.sqrt(variances.sum())
    assert_allclose(compared.pvalue, 2 * stats.t.sf(abs(tvalue), df))
    assert "separate samples" in compared.summary()


def test_two_means_are_compared_as_welch_does(rng):
    one, other = rng.normal(size=20), rng.normal(1, 3, size=30)

    compared = cr.regress(one).compare(cr.regress(other))

    assert_allclose(compared.pvalue, stats.ttest_ind(one, other, equal_var=False).pvalue)


def test_the_comparison_holds_its_size_where_the_records_share_their_weather(rng):
    weather = 3 * red_noise(rng, 0.5, 60, 4000)
    one, other = (
        pd.DataFrame(weather + red_noise(rng, 0.5, 60, 4000), yearly(weather[:, 0]).index)
        for _ in "ab"
    )

    assert 0.03 < (cr.trend(one).compare(cr.trend(other)).pvalue <= 0.05).mean() < 0.07


def test_fits_on_other_values_of_a_predictor_are_not_paired(rng):
    fits = [
        cr.regress(yearly(rng.normal(size=40)), {"nino": yearly(rng.normal(size=40))}) for _ in "ab"
    ]

    assert not fits[0].compare(fits[1]).settings.paired
    with pytest.raises(cr.ClimregError, match="no one model fits"):
        fits[0].compare(fits[1], paired=True)


def test_what_cannot_be_compared_is_refused(rng, field):
    y = xr.DataArray(yearly(rng.normal(size=60)), attrs={"units": "K"})
    fit = cr.trend(y)
    refused = [
        (cr.trend(y, period="1980:"), "same values"),
        (cr.trend((2 * y).assign_attrs(units="mm")), "in terms of K"),
        (cr.trend(2 * y, per="year"), "in terms of decade"),
        (cr.trend(y, breaks=1980), "Fit the same model"),
        (cr.trend(field), "monthly"),
        (0.2, "takes another fit"),
    ]

    for other, message in refused:
        with pytest.raises(cr.ClimregError, match=message):
            fit.compare(other)
    assert fit.compare(cr.trend((y * y).assign_attrs(units="degC"))).settings.paired


def test_the_command_compares_periods_and_records(rng, command):
    table = pd.DataFrame({name: yearly(rng.normal(size=60)) for name in ("land", "sea")})
    table.to_csv("both.csv")

    command("trend", "both.csv:land", "--compare", "sea", "-o", "records.nc")
    command("trend", "both.csv:land", "--period=1980:", "--versus=:1979", "-o", "periods.nc")

    assert_is_the_fit(cr.load("records.nc"), cr.trend(table["land"] - table["sea"]))
    slopes = [cr.trend(table["land"], period=period)["trend"] for period in ("1980:", ":1979")]
    assert_allclose(cr.load("periods.nc")["trend"], slopes[0] - slopes[1])


@pytest.mark.parametrize(
    ("first", "second"),
    [({"breaks": [1970]}, {"breaks": [1990]}), ({"quantile": 0.5}, {"quantile": 0.8})],
    ids=str,
)
def test_fits_of_different_things_are_refused(rng, first, second):
    fits = [cr.trend(yearly(rng.normal(size=60)), **options) for options in (first, second)]

    with pytest.raises(cr.ClimregError):
        fits[0].compare(fits[1])
