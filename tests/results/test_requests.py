"""A bad request names its cause."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import climreg as cr
from samples import monthly, yearly

Y, X = np.random.default_rng(0).normal(size=(2, 40))
GRID = xr.DataArray(np.ones((40, 3)), dims=("member", "lat"))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cr.trend(Y, errors="robust"), "errors='robust' is not known"),
        (lambda: cr.trend(Y, per="week"), "per='week'"),
        (lambda: cr.trend(Y, alpha=5), "alpha=5 is not between 0 and 1"),
        (lambda: cr.trend(Y).conf_int(95), "level=95"),
        (lambda: cr.trend(Y, min_count=1), "min_count=1"),
        (
            lambda: cr.trend(Y).significant("slope"),
            "no term 'slope'. Its terms are intercept, trend",
        ),
        (lambda: cr.trend(yearly(Y), cycle=True), "these rows are yearly"),
        (lambda: cr.trend(yearly(Y), period=(2050, 2060)), "runs from 1950 to 1989"),
        (lambda: cr.trend(yearly(Y), period="recent"), "period 'recent' is not understood"),
        (lambda: cr.trend(yearly(Y), period="1980:1970"), "ends before it starts"),
        (lambda: cr.trend(GRID), "no time axis among its dimensions"),
        (lambda: cr.trend(GRID, dim="t"), "dim='t' is not a dimension"),
        (lambda: cr.trend("data.nc"), "climreg.read opens a file"),
        (lambda: cr.trend([]), "y is empty"),
        (lambda: cr.trend(Y + 1j), "complex128"),
        (lambda: cr.trend(xr.Dataset({"a": monthly(Y), "b": monthly(Y)})), "Pick one"),
        (lambda: cr.trend(pd.Series([1, "***", 3])), r"'\*\*\*' in row 2"),
        (lambda: cr.regress(Y, {"x": ["***", *X[1:]]}), r"'\*\*\*' in row 1"),
        (lambda: cr.regress(Y, X[:30]), "y has 40 rows and x1 has 30"),
        (lambda: cr.regress(Y, np.append(X[1:], np.inf)), "x1 is inf at row 40"),
        (lambda: cr.regress(Y, X * np.nan), "None of y's 40 rows has every predictor"),
        (lambda: cr.regress(Y, X, weights=X - 9), "weight in row 1"),
        (lambda: cr.regress(Y, X, lags={"mei": 1}), "'mei', which is not a predictor"),
        (lambda: cr.regress(Y, X, lags={"x1": 1.5}), "not a whole number"),
        (lambda: cr.regress(Y, X, lags=3), "names no predictor"),
        (lambda: cr.regress(Y, {"trend": X}, trend=True), "already has a term 'trend'"),
        (lambda: cr.regress(Y, intercept=False), "no terms"),
        (lambda: cr.regress(Y, X, time=False, errors="serial"), "declares the rows independent"),
    ],
)
def test_the_message_names_the_cause(call, message):
    with pytest.raises(cr.ClimregError, match=message):
        call()


def test_a_predictor_that_reaches_no_new_row_is_named_without_y(rng):
    y, soi = (yearly(rng.normal(size=30)) for _ in range(2))
    fit = cr.regress(y, {"soi": soi}, lags={"soi": 1})

    with pytest.raises(cr.ClimregError, match=r"^soi at lag 1 predicts none .* x's own times"):
        fit.predict({"soi": soi[-1:]})
    with pytest.raises(cr.ClimregError, match=r"^soi at lag 1 predicts none .* 1950 to 1979"):
        fit.predict({"soi": soi}, at=2050)
