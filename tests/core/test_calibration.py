"""False-positive rates and coverage, by simulation."""

import pytest
from scipy import signal

import calibration
import climreg as cr
import real_nulls
from samples import red_noise


def test_size_is_3_to_7_percent_in_at_least_124_of_the_144_cases():
    sizes = calibration.rates(8000, ("serial",), power=False)["rate"]

    assert len(sizes) == 144
    assert sizes.between(3, 7).sum() >= 124


def test_the_other_procedures_hold_their_levels_under_red_noise():
    table = calibration.other_procedures(10_000, lengths=(60, 120))

    assert table[["joint F", "Pearson", "Spearman", "Sen"]].stack().between(3, 7.5).all()
    assert (table["best lag"] <= 8).all()
    assert table[["covers r", "covers new y"]].stack().between(92, 98).all()


def test_real_noise_is_rejected_as_often_as_it_should_be(shared):
    sizes = {name: size for name, size, _ in real_nulls.real_trends(shared) if "global" not in name}

    assert len(sizes) >= 4
    assert all(3 < size < 7.5 for size in sizes.values()), sizes


def test_monsoon_rain_is_covered_in_every_month(shared):
    covered = real_nulls.monthly_coverage(shared)
    august = real_nulls.india(shared).to_numpy()[7::12]

    assert covered.drop(8).between(90, 98).all()
    # All Augusts but one lie within two standard deviations, so no 95% interval misses more.
    assert covered[8] == pytest.approx(
        100 * (abs(signal.detrend(august)) < 2 * august.std()).mean()
    )


@pytest.mark.parametrize("n", [20, 30, 70])
def test_a_control_run_calibrates_the_trend_of_a_global_mean(shared, n):
    assert 2.5 < real_nulls.with_control(shared, n)[0] < 7


def test_slow_noise_under_daily_weather_is_not_taken_for_a_trend(rng):
    noise = red_noise(rng, 0.7, 18262, 600) + 0.2 * red_noise(rng, 0.997, 18262, 600)

    assert (cr.trend(noise).pvalue[1] <= 0.05).mean() < 0.07


@pytest.mark.parametrize("first", [1880, 1970])
@pytest.mark.parametrize("name", real_nulls.GLOBAL_MEANS)
def test_monthly_and_annual_values_give_one_standard_error(shared, name, first):
    from_months, from_years = real_nulls.standard_errors(shared, name, first)

    assert 0.8 < from_months / from_years < 1.25
