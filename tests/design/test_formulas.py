"""Formulas give the keyword options' design, and never run."""

import builtins

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import xarray as xr
from numpy.testing import assert_allclose

import climreg as cr
from samples import months


@pytest.fixture
def table(rng):
    table = pd.DataFrame(rng.uniform(1, 5, (72, 4)), months(72), ["y", "a", "b", "Niño 3.4"])
    return table.assign(
        phase=rng.choice(["cold", "neutral", "warm"], 72), code=rng.choice([2, 10], 72)
    )


@pytest.mark.parametrize(
    ("formula", "columns", "options"),
    [
        ("y ~ a + b", ["a", "b"], {}),
        ("y ~ 0 + a", ["a"], {"intercept": False}),
        ("y ~ a + trend + lag(b, 2)", ["a", "b"], {"trend": True, "lags": {"b": 2}}),
        ("y ~ lag(a, 1) + lag(a, -2)", ["a"], {"lags": {"a": [1, -2]}}),
        ("y ~ `Niño 3.4` + phase", ["Niño 3.4", "phase"], {}),
        ("y ~ . - code - Q('Niño 3.4')", ["a", "b", "phase"], {}),
    ],
)
def test_a_formula_gives_the_design_of_the_options(table, formula, columns, options):
    found = cr.regress(formula, table)

    xr.testing.assert_identical(
        found.dataset, cr.regress(table["y"], table[columns], **options).dataset
    )


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("a * phase", "a * phase"),
        ("a:phase", "a:phase"),
        ("0 + phase + a", "0 + phase + a"),
        ("phase * C(code)", "phase * C(code)"),
        ("phase / a", "phase / a"),
        ("(a + b + code)**2", "(a + b + code)**2"),
        ("poly(log(a), 2) + sqrt(b):a", "np.log(a) + I(np.log(a)**2) + np.sqrt(b):a"),
    ],
)
def test_terms_equal_those_of_statsmodels(table, ours, theirs):
    reference = smf.ols(f"y ~ {theirs}", table).fit()

    fit = cr.regress(f"y ~ {ours}", table, time=False)

    assert_allclose(np.sort(fit.tvalue), np.sort(reference.tvalues), rtol=1e-8)
    assert_allclose(fit.predict(table[:5])["mean"], reference.predict(table[:5]))


def test_a_formula_works_on_fields_and_is_saved_as_data(field, rng, tmp_path):
    data = xr.Dataset({"tas": field, "wind": field.copy(data=rng.gamma(2, size=field.shape))})
    data["soi"] = ("time", rng.normal(size=120))
    by_hand = {
        "log": np.log(data["wind"]),
        "soi": data["soi"],
        "both": np.log(data["wind"]) * data["soi"],
    }

    cr.regress("sqrt(tas) ~ log(wind) * soi", data).save(tmp_path / "fit.nc")

    loaded, expected = cr.load(tmp_path / "fit.nc"), cr.regress(np.sqrt(field), by_hand)
    assert loaded.terms == ["intercept", "log(wind)", "soi", "log(wind):soi"]
    assert_allclose(loaded.pvalue, expected.pvalue)
    assert_allclose(loaded.predict(data)["mean"], expected.predict(by_hand)["mean"])
    assert_allclose(loaded.residuals(field), expected.residuals(), atol=1e-12)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ a + open('ran', 'w')",
        "open('ran', 'w') ~ a",
        "log(open('ran', 'w')) ~ a",
        "y ~ {open('ran', 'w')}",
        "y ~ poly(a, open('ran', 'w'))",
        "y ~ lag(a, open('ran', 'w'))",
        "y ~ C(a, open('ran', 'w'))",
        "y ~ a.__class__",
        "y ~ np.exp(a)",
        "y ~ I(a * 2)",
        "y ~ a | b",
        "y ~ 2:a",
        "y + a ~ b",
    ],
)
def test_anything_outside_the_vocabulary_is_refused_without_running(
    table, formula, tmp_path, monkeypatch
):
    cr.regress("y ~ log(a)", table)
    monkeypatch.chdir(tmp_path)
    evaluated = []

    with monkeypatch.context() as patch:
        patch.setattr(builtins, "eval", lambda *args: evaluated.append(args))
        with pytest.raises(cr.ClimregError, match=r"vocabulary|data lack"):
            cr.regress(formula, table)

    assert not evaluated
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ a^2", r"Write poly\(x, 2\)"),
        ("y ~ soi", "names 'soi', which the data lack. They have y, a, b"),
        ("y ~ a +", "cannot be read"),
        ("y = a", "is not a formula"),
        ("y ~ log(phase)", "holds text"),
        ("y ~ log(log(log(a)))", "where log or log or log is not defined"),
        ("y ~ (a + b + code)**40", "third power"),
        ("y ~ " + "*".join("ab" * 10), "may cross"),
    ],
)
def test_a_mistake_is_named(table, formula, message):
    with pytest.raises(cr.ClimregError, match=message):
        cr.regress(formula, table)


def test_months_as_a_category_replace_the_cycle(table):
    fit = cr.regress("y ~ 0 + C(month)", table, weights="a")

    by_month = table.assign(y=table["y"] * table["a"]).groupby(table.index.month)[["y", "a"]].sum()
    assert_allclose(fit.coef, by_month["y"] / by_month["a"])
