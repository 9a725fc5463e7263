"""Inputs on which other tools give wrong numbers."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats

import climreg as cr
from climreg import Status
from samples import monthly, yearly


@pytest.mark.parametrize("layout", ["time first", "time last", "chunked"])
def test_n1_single_precision_far_from_zero_gives_the_double_answer(rng, layout):
    x = rng.normal(size=14600).astype("f4")
    values = (101325 + 5 * x[:, None] + 10 * rng.normal(size=(14600, 3))).astype("f4")
    y = xr.DataArray(values, dims=("sample", "cell"))
    y = {"time first": y, "time last": y.T.copy(data=values.T.copy()), "chunked": y.chunk(1000)}[
        layout
    ]

    fit = cr.regress(y, x, dim="sample")

    expected = [stats.pearsonr(x.astype(float), each.astype(float))[0] for each in values.T]
    assert_allclose(np.sqrt(fit.r2), expected, rtol=1e-11)


def test_n2_rank_does_not_depend_on_scale(rng):
    nanoseconds = pd.date_range("2000", periods=200, unit="ns").astype("int64").to_numpy()
    x = {"big": 500 * rng.normal(size=200), "small": 1e-5 * rng.normal(size=200), "ns": nanoseconds}
    y = 0.01 * x["big"] + 3e4 * x["small"] + 1e-16 * (nanoseconds - nanoseconds[0])

    fit = cr.regress(y + 1e-7 * rng.normal(size=200), x)

    assert fit.status == 0
    assert_allclose(fit.coef[1:], [0.01, 3e4, 1e-16], rtol=1e-6)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("errors", ["classical", "serial"])
def test_n3_an_exact_fit_has_r2_of_one_and_no_p(rng, dtype, errors):
    x = rng.normal(size=30).astype(dtype)

    fit = cr.regress(3 * x + 1, x, errors=errors)

    assert fit.r2 == 1
    assert fit.status == Status.EXACT_FIT
    assert_allclose(fit.coef, [1, 3], rtol=1e-6)
    assert fit.pvalue.isnull().all()


@pytest.mark.parametrize("errors", ["classical", "serial"])
def test_n4_a_constant_cell_has_slope_zero_and_no_p(errors):
    fit = cr.trend(yearly(np.full(30, 0.1)), errors=errors)

    assert fit.coef.values.tolist() == [0.1, 0]
    assert fit.status == Status.CONSTANT
    assert fit.pvalue.isnull().all()
    assert fit.r2.isnull()


def test_n5_cells_with_too_few_values_are_blank_and_the_map_goes_on(rng):
    y = rng.normal(size=(30, 5))
    for count in range(4):
        y[count:, count] = np.nan

    fit = cr.trend(y, errors="classical")

    assert fit.status.values.tolist() == [Status.EMPTY, *[Status.TOO_FEW_VALUES] * 2, 0, 0]
    assert fit.nobs.values.tolist() == [0, 1, 2, 3, 30]
    for name in ("coef", "stderr", "df", "pvalue", "r2", "sigma2", "aic"):
        assert (fit.dataset[name].isnull() == (fit.status != 0)).all()


def test_min_count_blanks_short_cells(rng):
    y = rng.normal(size=(30, 2))
    y[24:, 0] = np.nan

    assert cr.trend(y, min_count=25).status.values.tolist() == [Status.TOO_FEW_VALUES, 0]
    assert cr.trend(y, min_count=24).status.values.tolist() == [0, 0]


@pytest.mark.parametrize("errors", ["classical", "serial"])
def test_n6_a_predictor_constant_on_one_cells_rows_is_blank_there(rng, errors):
    x = {"step": np.where(np.arange(60) < 30, 0.3, rng.normal(size=60)), "z": rng.normal(size=60)}
    y = rng.normal(size=(60, 2))
    y[30:, 0] = np.nan

    fit = cr.regress(y, x, errors=errors)

    assert fit.status.values.tolist() == [Status.RANK_DEFICIENT, 0]
    assert fit.pvalue.isnull().values.tolist() == [[False, False], [True, False], [False, False]]
    assert np.isnan(fit.coef[1, 0])
    without = cr.regress(y[:30, 0], {"z": x["z"][:30]}, errors=errors)
    assert_allclose(fit.pvalue[[0, 2], 0], without.pvalue)
    assert "step does not vary on the rows used, so it is left out in 1 cell" in fit.notes[0]


def test_n7_a_cell_uses_its_own_rows_in_every_statistic(rng):
    y = rng.normal(size=(30, 2))
    y[20:, 0] = np.nan

    fit = cr.trend(y, errors="classical").dataset.isel(dim_1=0, term=1)

    reference = stats.linregress(np.arange(20), y[:20, 0])
    found = [fit.coef, fit.stderr, fit.pvalue, fit.df, fit.nobs]
    assert_allclose(found, [reference.slope, reference.stderr, reference.pvalue, 18, 20])


def test_n8_an_infinity_spoils_only_its_own_cell(rng):
    y = rng.normal(size=(30, 3))
    clean = cr.trend(y)
    y[4, 1] = np.inf

    fit = cr.trend(y)

    assert fit.status.values.tolist() == [0, Status.NOT_FINITE, 0]
    assert fit.coef[:, 1].isnull().all()
    assert_allclose(fit.pvalue[:, [0, 2]], clean.pvalue[:, [0, 2]], rtol=1e-12)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_n9_a_dependency_is_named_and_its_term_has_no_p(rng, dtype):
    a, b = rng.normal(10, 1, (2, 50)).astype(dtype)
    y = rng.normal(size=50)

    fit = cr.regress(y, {"a": a, "b": b, "c": a + b})

    assert fit.status == Status.RANK_DEFICIENT
    assert "c = a + b" in fit.summary()
    reference = sm.OLS(y, sm.add_constant(np.column_stack([a, b]).astype(float))).fit()
    assert_allclose(fit.pvalue, [*reference.pvalues, np.nan], rtol=1e-9)


def test_an_ill_conditioned_design_keeps_its_full_rank(shared):
    y, x = np.loadtxt(shared / "nist/Filip.dat", skiprows=60).T

    fit = cr.regress(y, x[:, None] ** np.arange(1, 11))

    assert fit.status == 0
    assert_allclose(fit.coef[0], -1467.48961422980, rtol=1e-6)


def test_n10_more_predictors_than_rows_are_refused(rng):
    with pytest.raises(cr.ClimregError, match=r"10 rows cannot determine 21 terms.*select"):
        cr.regress(rng.normal(size=10), rng.normal(size=(10, 20)))


def test_m3_a_result_inherits_no_packing_or_units(rng, tmp_path):
    x = rng.normal(size=60)
    packing = {"dtype": "i2", "scale_factor": 0.002, "add_offset": 280.0, "_FillValue": -32767}
    y = monthly(280 - 1.5 * x + 0.01 * rng.normal(size=60), name="t", units="K")
    y.expand_dims(station=[1], axis=1).to_netcdf(tmp_path / "y.nc", encoding={"t": packing})

    with xr.open_dataarray(tmp_path / "y.nc") as packed:
        cr.regress(packed, {"x": monthly(x, units="hPa")}).save(tmp_path / "fit.nc")

    with xr.open_dataset(tmp_path / "fit.nc") as saved:
        assert_allclose(saved["x"], -1.5, atol=0.01)
        assert "scale_factor" not in saved["x"].encoding
        units = [saved[name].attrs["units"] for name in ("x", "r2", "x_pvalue", "sigma2")]
        assert units == ["K hPa-1", "1", "1", "K2"]


def test_s7_the_false_discovery_rate_counts_only_cells_with_a_test(rng):
    y = rng.normal(size=(40, 300)) + np.arange(40)[:, None] * np.linspace(0, 0.06, 300)
    y[:, ::3] = np.nan
    fit = cr.trend(y)
    pvalue = fit.pvalue.sel(term="trend").values
    sea = ~np.isnan(pvalue)

    marks, pointwise = fit.significant("trend"), fit.significant("trend", method="pointwise")

    assert (marks[sea] == (stats.false_discovery_control(pvalue[sea]) <= 0.05)).all()
    assert (pointwise == (pvalue <= 0.05)).all()
    assert not marks[~sea].any()
    assert 0 < marks.sum() < pointwise.sum()
