"""Joint inference, prediction and diagnostics: under serial errors, on fields, after loading."""

from itertools import permutations

import dask
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.stats.stattools import jarque_bera

import climreg as cr
import serial_reference
from samples import monthly, months, red_noise, yearly

ERRORS = ["serial", "classical", "neff", "hac", "hc3", "gls"]


@pytest.fixture
def table(rng):
    x = red_noise(rng, 0.5, 60, 3) @ [[1, 0.5, 0], [0, 1, 0.4], [0, 0, 1]]
    table = pd.DataFrame(x, yearly(x[:, 0]).index, list("abc"))
    return table.assign(y=x @ [0.5, 0.3, 0] + red_noise(rng, 0.6, 60))


def test_the_joint_check_values():
    t = np.arange(24.0)

    test = cr.regress(np.sin(t**2) + np.sin(t / 2) + t / 20, t, errors="serial").test(np.eye(2))

    assert_allclose([test.fvalue, test.df, test.pvalue], [3.07743, 3.79481, 0.160587], rtol=3e-6)


def test_serial_joint_tests_and_predictions_equal_the_reference(table):
    fit, design = cr.regress("y ~ a + b + c", table), sm.add_constant(table[list("abc")]).values
    contrasts = np.array([[0, 1, -1, 0], [0, 0, 2, 1]])

    test, region, new = (
        fit.test(contrasts),
        fit.region(["a", "b"]),
        fit.predict({"a": 1, "b": 2, "c": 3}),
    )

    def reference(contrasts):
        return serial_reference.joint_test(table["y"].values, design, contrasts, degree=0)

    assert_allclose([test.fvalue, test.df, test.pvalue], reference(contrasts)[2:], rtol=1e-8)
    assert_allclose(region.covariance, reference(np.eye(4)[1:3])[1], rtol=1e-8)
    (mean,), ((variance,),), _, df, _ = reference([1, 1, 2, 3])
    whole = float(fit.sigma2) + variance
    new_df = whole**2 / (float(fit.sigma2) ** 2 / 56 + variance**2 / df)
    assert_allclose(new["mean_upper"], mean + stats.t.ppf(0.975, df) * variance**0.5, rtol=1e-8)
    assert_allclose(new["upper"], mean + stats.t.ppf(0.975, new_df) * whole**0.5, rtol=1e-8)


@pytest.mark.parametrize("errors", ERRORS)
def test_the_f_of_one_term_is_its_t_squared(field, rng, errors):
    fit = cr.regress(field, {"x": rng.normal(size=120)}, trend=True, errors=errors)

    table = fit.anova().sel(source=["trend", "x"])

    assert_allclose(table.fvalue, fit.tvalue[1:] ** 2, rtol=1e-8)
    assert_allclose(table.pvalue, fit.pvalue[1:], rtol=1e-8)


def everything(fit, y, x):
    yield fit.test("trend = 2 * own")
    yield fit.anova(kind="sequential")
    yield fit.region().outline(5)
    yield fit.region().contains([0.5, 0])
    yield fit.predict({name: each[-30:] for name, each in x.items()})
    yield fit.predict()
    yield fit.diagnostics(y, per_row=True).dataset
    yield fit.compare_errors(y)
    if fit.dataset.attrs["errors"] in ("serial", "classical", "neff"):
        yield from (fit.r2_shares(), fit.standardised(), fit.sigma2_interval())


@pytest.mark.parametrize("errors", ERRORS)
@pytest.mark.parametrize("own_field", [False, True])
def test_every_method_gives_a_cell_the_same_alone_in_a_field_and_after_loading(
    field, rng, tmp_path, errors, own_field
):
    own = field.copy(data=rng.normal(size=field.shape))
    x = {"own": own if own_field else own.isel(lat=0, lon=0, drop=True)}
    fit = cr.regress(field, x, trend=True, errors=errors)
    fit.save(tmp_path / "fit.nc")

    together = list(everything(fit, field, x))

    for found, expected in zip(
        everything(cr.load(tmp_path / "fit.nc"), field, x), together, strict=True
    ):
        xr.testing.assert_allclose(found, expected, rtol=1e-10)
    for cell in ({"lat": 1, "lon": 2}, {"lat": 3, "lon": 0}):
        y, at_cell = field.isel(cell), {"own": x["own"].isel(cell, missing_dims="ignore")}
        alone = everything(cr.regress(y, at_cell, trend=True, errors=errors), y, at_cell)
        for found, expected in zip(alone, together, strict=True):
            xr.testing.assert_allclose(found, expected.isel(cell), rtol=1e-5, atol=1e-7)


def test_every_method_keeps_dask_input_lazy(field, rng):
    def refuse(*_, **__):
        raise AssertionError("computed early")

    x = {"own": field.copy(data=rng.normal(size=field.shape))}
    with dask.config.set(scheduler=refuse):
        lazy = list(everything(cr.regress(field.chunk(lat=3), x, trend=True), None, x))

    for found, expected in zip(
        lazy, everything(cr.regress(field, x, trend=True), None, x), strict=True
    ):
        xr.testing.assert_allclose(found.compute(), expected, rtol=1e-8)


@pytest.mark.parametrize("errors", ERRORS)
def test_bad_cells_spoil_no_method(rng, errors):
    x = {"own": monthly(rng.normal(size=48))}
    y = xr.DataArray(rng.normal(size=(48, 7)), {"time": months(48)}, ("time", "cell"))
    y[:, 0], y[2:, 1], y[8:, 2], y[:, 3], y[:, 4], y[5, 5] = (
        np.nan,
        np.nan,
        np.nan,
        0.1,
        2 * x["own"],
        np.inf,
    )

    found = everything(cr.regress(y, x, trend=True, errors=errors, cycle=False), None, x)

    alone = everything(cr.regress(y[:, 6], x, trend=True, errors=errors, cycle=False), None, x)
    for whole, expected in zip(found, alone, strict=True):
        xr.testing.assert_allclose(whole.isel(cell=6), expected, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("errors", ["serial", "classical"])
def test_an_aliased_term_drops_out_of_joint_tests(table, errors):
    fit = cr.regress("y ~ a + b + d", table.assign(d=table["a"] + table["b"]), errors=errors)

    xr.testing.assert_allclose(fit.test(), cr.regress("y ~ a + b", table, errors=errors).test())
    assert fit.test("a = d").pvalue.isnull()
    assert fit.anova().pvalue.sel(source="d").isnull()


def test_santers_test(table):
    ordinary = sm.OLS(table["y"], sm.add_constant(table["a"])).fit()
    lag1 = sm.tsa.acf(ordinary.resid, nlags=1)[1]
    df = 60 * (1 - lag1) / (1 + lag1) - 2

    fit = cr.regress("y ~ a", table, errors="neff")

    assert_allclose(fit.df, df)
    assert_allclose(fit.stderr, ordinary.bse * np.sqrt(58 / df))


def test_the_likelihood_of_gls_is_that_of_its_estimates(table):
    fit = cr.regress("y ~ a", table, errors="gls")

    correlation = float(fit.rho) ** np.abs(np.subtract.outer(range(60), range(60)))
    reference = sm.GLS(table["y"], sm.add_constant(table["a"]), correlation).fit()
    assert_allclose(
        [*fit.coef, fit.loglik, fit.aic], [*reference.params, reference.llf, reference.aic + 2]
    )
    assert_allclose(fit.r2, 1 - np.sum(reference.resid**2) / (60 * table["y"].var(ddof=0)))


def test_one_table_sets_the_methods_side_by_side(table):
    side_by_side = cr.regress("y ~ a", table).compare_errors()

    for errors in ERRORS:
        assert_allclose(
            side_by_side.pvalue.sel(errors=errors), cr.regress("y ~ a", table, errors=errors).pvalue
        )


def test_scheffe_and_variance_intervals(table):
    fit = cr.regress("y ~ a + b + c", table, errors="classical")

    upper = fit.conf_int(method="scheffe", terms=["a", "b"]).sel(bound="upper")

    assert_allclose(upper, (fit.coef + fit.stderr * np.sqrt(2 * stats.f.ppf(0.95, 2, 56)))[1:3])
    assert_allclose(upper, fit.region(["a", "b"]).outline(20_001).max("point"), rtol=1e-6)
    assert_allclose(
        fit.sigma2_interval(0.9), 56 * float(fit.sigma2) / stats.chi2.ppf([0.95, 0.05], 56)
    )


def test_shares_of_r2(table):
    fit, shapley = cr.regress("y ~ a + b + c", table), dict.fromkeys("abc", 0.0)
    for order in permutations("abc"):
        r2 = [
            sm.OLS(table["y"], sm.add_constant(table[list(order[:k])])).fit().rsquared
            for k in range(4)
        ]
        for name, gain in zip(order, np.diff(r2), strict=True):
            shapley[name] += gain / 6

    assert_allclose(fit.r2_shares(), list(shapley.values()))
    assert_allclose(fit.r2_shares("product"), fit.standardised() * table.corr()["y"].values[:3])


def test_p1_predictors_are_matched_by_name_with_one_output_for_each_row(table, rng):
    table = table.assign(phase=rng.choice(["cold", "warm"], 60)).reset_index(drop=True)
    fit, new = cr.regress("y ~ a + b * phase", table), table.iloc[[7, 3, 3, 5]].copy()
    expected = fit.fitted()[[7, 3, 3, 5]].values
    new.iloc[2, 0], expected[2] = np.nan, np.nan

    assert_allclose(fit.predict(new[["phase", "c", "b", "a"]])["mean"], expected)
    for one in (new.iloc[:1], new.iloc[0], new.iloc[0].to_dict()):
        assert_allclose(fit.predict(one)["mean"], expected[:1])
    with pytest.raises(cr.ClimregError, match=r"'neutral' in a new row.*cold, warm"):
        fit.predict(new.assign(phase="neutral"))
    with pytest.raises(cr.ClimregError, match="needs b"):
        fit.predict(new.drop(columns="b"))


def test_a_forecast_continues_the_trend_the_cycle_and_the_lag(rng):
    x = monthly(rng.normal(size=123), name="x")
    truth = 0.01 * np.arange(123) + np.arange(123) % 12 + 2 * x.shift(time=3)
    fit = cr.regress(truth[:120], x[:120], trend=True, lags={"x": 3})

    ahead = fit.predict(x[:120], at=months(123)[120:])

    assert_allclose(ahead["mean"], truth[120:])
    assert ahead["extrapolated"].all()
    assert_allclose(fit.predict(x[:120], at="2000-02")["mean"], truth[121])
    assert_allclose(cr.trend(yearly(np.arange(30.0))).predict([1960, 2050])["mean"], [10, 100])
    with pytest.raises(cr.ClimregError, match="needs the time of each new row"):
        fit.predict({"x": [1.0]})
    with pytest.raises(cr.ClimregError, match="fit is monthly and the new rows are yearly"):
        fit.predict(x, at=[2000, 2001])


def test_extrapolation_is_flagged_even_within_each_predictors_range(rng):
    a = rng.normal(size=80)
    fit = cr.regress(rng.normal(size=80), {"a": a, "b": a + 0.1 * rng.normal(size=80)})

    assert fit.predict({"a": [1, 1], "b": [1, -1]})["extrapolated"].values.tolist() == [False, True]
    assert not fit.predict()["extrapolated"].any()


def test_a_cell_predicts_no_month_that_it_never_had(rng):
    y = monthly(rng.normal(size=96))

    found = cr.trend(y.where(y.time.dt.month != 2)).predict(months(3, "2001-01"))

    assert found["mean"].isnull().values.tolist() == [False, True, False]


FAULTS = {
    "independence": lambda x, noise, rng: x + red_noise(rng, 0.7, 240),
    "constant variance": lambda x, noise, rng: x + noise * np.exp(x / 2),
    "normality": lambda x, noise, rng: x + rng.exponential(size=240),
    "linearity": lambda x, noise, rng: x + x**2 + noise,
    "annual cycle": lambda x, noise, rng: x + 2 * np.sin(np.arange(240) * np.pi / 6) + noise,
    "outliers": lambda x, noise, rng: x + noise + 8 * (np.arange(240) == 30),
}


@pytest.mark.parametrize("errors", ["serial", "classical"])
@pytest.mark.parametrize("check", FAULTS)
def test_each_check_finds_its_fault(rng, check, errors):
    x, noise = rng.normal(size=(2, 240))

    checks = cr.regress(
        monthly(FAULTS[check](x, noise, rng)), x, cycle=False, errors=errors
    ).diagnostics()

    assert checks.failed.sel(check=check)
    assert not checks.verdicts[check].startswith(("No", "The residuals look"))
    assert max(map(len, checks.summary().splitlines())) <= 100


def test_collinearity_leverage_and_influence_are_named(rng):
    a, y = rng.normal(size=(2, 50))
    a[9], y[9] = 30, 40

    checks = cr.regress(yearly(y), {"a": a, "b": a + 0.1 * rng.normal(size=50)}).diagnostics()

    assert checks.failed.sel(check=["collinearity", "leverage", "influence"]).all()
    assert "at 1959" in checks.summary()


def test_jarque_bera_equals_statsmodels(table):
    fit = cr.regress("y ~ a", table, errors="classical")

    checks = fit.diagnostics()

    assert_allclose(
        [checks.jarque_bera, checks.jarque_bera_pvalue], jarque_bera(fit.residuals().values)[:2]
    )


def test_red_noise_alone_fails_no_other_check_much_beyond_chance(rng):
    y = xr.DataArray(red_noise(rng, 0.8, 240, 1500), {"time": months(240)}, ("time", "cell"))

    failed = cr.trend(y, cycle=False).diagnostics().failed.mean("cell")

    assert failed.sel(check="independence") == 1
    assert (failed.drop_sel(check="independence") < 0.09).all()


@pytest.mark.parametrize("errors", ["serial", "gls"])
def test_another_y_is_refused(table, errors):
    fit = cr.regress("y ~ a", table, errors=errors)

    xr.testing.assert_allclose(fit.diagnostics(table).dataset, fit.diagnostics().dataset)
    for method in (fit.diagnostics, fit.compare_errors):
        with pytest.raises(cr.ClimregError, match="not the one that was fitted"):
            method(table["b"])


def test_a_predictor_prepared_otherwise_is_refused(rng):
    x = monthly(rng.normal(size=480), name="x")
    fit = cr.regress(yearly(rng.normal(size=39), 1991), cr.seasons(x, "DJF"))

    assert_allclose(fit.predict(cr.seasons(x, "DJF"))["mean"], fit.fitted())
    with pytest.raises(cr.ClimregError, match=r"as: DJF mean. Here it is: JJA mean"):
        fit.predict(cr.seasons(x, "JJA"))


@pytest.mark.parametrize(
    ("constraints", "message"),
    [
        ("z", "no term 'z'"),
        ("a * b = 0", "not a linear equation"),
        ("a = b = c", "not a linear equation"),
        ("a +", "not a linear equation"),
        ("a = 1, a = 2", "contradict"),
        ("a = a", "say nothing"),
        ([1, 2], "a column for each term"),
        ("a = 1e999", "finite numbers"),
        ({"a": "one"}, "not all numbers"),
    ],
)
def test_a_bad_hypothesis_is_refused(table, constraints, message):
    with pytest.raises(cr.ClimregError, match=message):
        cr.regress("y ~ a + b + c", table).test(constraints)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_hypothesis_about_a_value_that_is_not_finite_is_refused(table, value):
    with pytest.raises(cr.ClimregError, match="finite numbers"):
        cr.regress("y ~ a + b + c", table).test("a", value=value)


def test_the_checks_of_a_series_print_without_the_values_of_each_row(rng):
    checks = cr.trend(rng.normal(size=40)).diagnostics(per_row=False)

    assert "leverage" not in checks.dataset
    assert f"largest {float(checks.max_leverage):.3g})" in checks.summary()
