"""The extremes and the counts of seasons, beside pandas."""

import numpy as np
import pandas as pd
import pytest

import climreg as cr


@pytest.fixture
def days(rng):
    dates = pd.date_range("1990", "1999-12-31", name="time")
    return pd.Series(rng.normal(25, 4, len(dates)).round(1), dates, name="tasmax")


@pytest.mark.parametrize("how", ["max", "min"])
def test_a_winter_has_its_extreme(days, how):
    winters = days.resample("QS-DEC").agg(how)[4:-1:4]

    np.testing.assert_array_equal(cr.seasons(days, "DJF", how=how).dropna("year"), winters)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize("side", ["above", "below"])
def test_a_value_that_only_reaches_the_threshold_is_not_counted(days, side, precision):
    found = cr.seasons(days.astype(precision), "annual", how="count", **{side: 25.1})

    passes = days > 25.1 if side == "above" else days < 25.1
    np.testing.assert_array_equal(found, passes.resample("YS").sum())


def test_a_percentile_is_of_that_season_in_the_base_period(days):
    summer = days[days.index.month.isin([6, 7, 8])]

    found = cr.seasons(days, "JJA", how="count", above="90%", base=(1990, 1994))

    passes = summer > summer[:"1994"].quantile(0.9)
    np.testing.assert_array_equal(found, passes.resample("YS").sum())


def test_a_gap_blanks_its_year_unless_allowed(days):
    days["1993-07-01":"1993-07-20"] = np.nan
    days["1995-03-01":"1995-03-02"] = np.nan

    strict, lenient = (
        cr.seasons(days, "annual", how="max", min_valid=share) for share in (None, 0.9)
    )
    count = cr.seasons(days, "annual", how="count", above=0, min_valid=0.9)

    assert strict.sel(year=1993).isnull()
    assert strict.sel(year=1995) == days["1995"].max()
    assert lenient.sel(year=1993) == days["1993"].max()
    assert count.sel(year=1993) == 365


@pytest.mark.parametrize(
    "options", [{"how": "count"}, {"above": 3}, {"how": "count", "above": "hot"}], ids=str
)
def test_a_count_needs_one_threshold(days, options):
    with pytest.raises(cr.OptionError, match="above"):
        cr.seasons(days, "annual", **options)
