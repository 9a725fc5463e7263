"""Cost, limits, and answers that a method cannot give. Rows F6, F7, F9, F10 and G1 to G5."""

import sys
import tracemalloc

import joblib
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import xarray as xr
from numpy.testing import assert_allclose
from statsmodels.tsa.stattools import ccf

import climreg as cr
from climreg.blocks import threads
from samples import monthly, red_noise, yearly


def test_f6_the_elastic_net_chooses_the_same_terms_in_any_units_of_y(rng):
    x = rng.normal(size=(60, 8))
    y = x[:, 0] + x[:, 1] + rng.normal(size=60)

    plain, *scaled = (cr.select(k * y, x, method="elastic-net") for k in (1, 100, 10_000))

    assert {"x1", "x2"} <= set(plain.chosen)
    for choice, factor in zip(scaled, (100, 10_000), strict=True):
        assert_allclose(choice.coef, factor * plain.coef, rtol=1e-7)


def test_f7_sens_slope_of_mostly_dry_days_is_flagged_with_no_estimate(rng):
    days = pd.date_range("1991", "2000-12-31")
    rain = np.where(rng.random(len(days)) < 0.7, 0, rng.gamma(1, np.linspace(5, 15, len(days))))
    table = pd.DataFrame({"rain": rain, "t": rng.normal(size=len(days))}, days)

    fit = cr.trend(table, method="sen")

    assert fit.status.values.tolist() == [cr.Status.MOSTLY_TIED, 0]
    assert fit["trend"].isnull().values.tolist() == [True, False]
    assert fit.pvalue.sel(term="trend").isnull().values.tolist() == [True, False]
    assert "least squares, or seasonal totals" in fit.summary().replace("\n      ", " ")


def test_f9_equal_terciles_are_flagged_and_masked_and_the_shares_stated(rng, command):
    rain = np.zeros(50)
    rain[[7, 21, 40]] = 3, 12, 5
    x = yearly(rng.normal(size=51), name="x")
    yearly(rain, name="rain").to_csv("rain.csv")
    x.to_csv("x.csv")

    done = command(
        "hindcast", "rain.csv", "-x", "x.csv", "--forecast", "2000", "-o", "h.nc", "--report",
        "h.html",
    )  # fmt: skip

    check, said = cr.load("h.nc"), " ".join(done.stdout.split())
    assert check.status == cr.Status.MOSTLY_TIED
    assert check.probability.isnull().all()
    assert check.forecast(x[-1:])["probability"].isnull().all()
    assert "94% of the values are below normal, 0% near it and 6% above" in said
    assert "a third" not in said


def test_f10_advice_holds_for_anomalies(rng):
    x = np.linspace(-1, 1, 200)
    y = monthly(np.exp(2 * x) * rng.standard_t(3, 200))

    verdicts = cr.regress(y, x, cycle=False).diagnostics().verdicts

    for check in ("constant variance", "normality"):
        assert "If y is an amount, never negative" in verdicts[check]
    assert "hac" not in " ".join(verdicts.values())


def test_f10_the_equivalents_in_statsmodels_are_as_the_manual_qualifies_them(rng):
    x, noise = red_noise(rng, 0.6, 80, 2).T
    y, design = x + noise, sm.add_constant(x)

    hac = cr.regress(y, x, errors="hac", bandwidth=3)
    theirs = sm.OLS(y, design).fit(cov_type="HAC", cov_kwds={"maxlags": 3})
    assert_allclose(hac.stderr, theirs.bse)
    lasso = cr.select(y, x, method="lasso", penalty=0.1)
    unit = sm.add_constant((x - x.mean()) / x.std())
    theirs = sm.OLS(y, unit).fit_regularized(alpha=np.array([0, 0.1]))
    assert_allclose(lasso.coef[1] * x.std(), theirs.params[1], rtol=1e-5)
    by_lag = cr.correlate(y, x, lags=[0, 5], time=True).r
    assert_allclose(by_lag, [ccf(y, x)[0], np.corrcoef(y[5:], x[:-5])[0, 1]])
    assert abs(by_lag[1] - ccf(y, x)[5]) > 1e-4
    gls, theirs = cr.regress(y, x, errors="gls"), sm.GLSAR(y, design, 1).iterative_fit(50)
    assert 1e-6 < abs(gls.coef[1] - theirs.params[1]) < 0.1


def test_g1_the_work_for_each_column_does_not_grow_with_their_number(command, rng):
    def n_calls(n_columns):
        names = [f"s{k}" for k in range(n_columns)]
        table = pd.DataFrame(rng.normal(size=(30, n_columns)), columns=names)
        table.set_axis(pd.RangeIndex(1950, 1980, name="year")).to_csv("t.csv")
        calls = []
        sys.setprofile(lambda *_: calls.append(None))
        try:
            done = command("trend", "t.csv", "--each")
        finally:
            sys.setprofile(None)
        assert f"{n_columns} fitted" in done.stdout
        return len(calls)

    _, few, many = map(n_calls, (30, 100, 400))

    assert many < 4.4 * few


def test_g2_predicting_many_rows_takes_little_more_memory_than_their_fit(rng):
    y = pd.Series(rng.normal(size=60_000), pd.date_range("1990", periods=60_000, freq="h"))
    cr.trend(y[:1000]).predict()

    tracemalloc.start()
    fit = cr.trend(y)
    for_fit = tracemalloc.get_traced_memory()[1]
    predicted = fit.predict()
    for_both = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert for_both < 2 * for_fit
    assert_allclose(predicted["upper"][-3:], fit.predict(y.index[-3:])["upper"])


@pytest.mark.parametrize(
    "words",
    [
        ["regress", "t.csv", "-f", "y ~ " + ":".join(f"poly(x{k}, 20)" for k in range(5))],
        ["regress", "t.csv", "-f", "y ~ .*.*.*."],
        ["regress", "t.csv", "-f", "y ~ (. + x1)**3"],
        ["regress", "t.csv", "-f", "y ~ C(x1):C(x2):C(x3):C(x4)"],
        ["correlate", "t.csv:y", "-x", "x1", "--lags", "-100000000:100000000"],
        ["hindcast", "t.csv:y", "-x", "x1", "--folds", "1000000000"],
        ["select", "t.csv:y", "-x", "x1", "--method", "lasso", "--folds", "1000000000"],
    ],
)
def test_g3_a_request_without_end_is_refused_at_once(command, rng, words):
    table = pd.DataFrame(rng.normal(size=(80, 61)), columns=["y", *(f"x{k}" for k in range(60))])
    table.set_axis(pd.RangeIndex(1930, 2010, name="year")).to_csv("t.csv")

    done = command(*words)

    assert done.exit_code == 2
    assert "the limit" in done.stderr or "is more than the" in done.stderr


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({}, 6),
        ({"OMP_NUM_THREADS": "2,1"}, 2),
        ({"SLURM_CPUS_PER_TASK": "3", "OMP_NUM_THREADS": "16"}, 3),
        ({"OMP_NUM_THREADS": "many"}, 6),
        ({"OMP_NUM_THREADS": "1", "CLIMREG_THREADS": "8"}, 8),
    ],
)
def test_g4_limits_on_threads_are_respected(monkeypatch, environment, expected):
    for name in ("OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK", "CLIMREG_THREADS"):
        monkeypatch.setenv(name, environment.get(name, ""))
    # joblib is what reads the affinity and a cgroup's quota.
    monkeypatch.setattr(joblib, "cpu_count", lambda: 6)
    monkeypatch.setattr(threads, "_allowed_cores", threads._allowed_cores.__wrapped__)

    assert threads.thread_count() == expected


def test_g5_long_doubles_are_fitted(field):
    xr.testing.assert_allclose(
        cr.trend(field.astype(np.longdouble)).dataset, cr.trend(field).dataset
    )
