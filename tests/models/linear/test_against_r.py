"""Classical results against values that scripts/make_r_reference.R stored."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest

import climreg as cr
from samples import REFERENCE

R = json.loads((REFERENCE / "r.json").read_text())
AIR, NEW = pd.DataFrame(R["data"]).drop(columns=["Month", "day"]), pd.DataFrame(R["new"])
PLAIN = "Ozone ~ Wind + Temp + Solar.R"
MODELS = {
    "plain": partial(cr.regress, PLAIN, AIR),
    "weighted": partial(cr.regress, PLAIN, AIR, weights=AIR["Day"]),
    "rich": partial(cr.regress, "log(Ozone) ~ poly(Wind, 2) + sqrt(Solar.R) + Temp * spell", AIR),
}
FIT = MODELS["plain"]


def same(found, expected, rtol=1e-8):
    np.testing.assert_allclose(np.asarray(found, float), np.asarray(expected, float), rtol=rtol)


def same_variables(found, expected, rtol=1e-8):
    for name, values in expected.items():
        same(found[name], values, rtol)


@pytest.mark.parametrize("model", MODELS)
def test_lm_and_anova(model):
    fit, expected = MODELS[model](), R[model]

    same_variables(fit, expected["coefficients"])
    same([fit.r2, fit.r2_adj, fit.loglik], [*expected["r2"], expected["loglik"]])
    same(fit.test().fvalue, expected["overall_f"])
    for kind in ("sequential", "marginal"):
        table = fit.anova(kind=kind)
        same_variables(table.drop_sel(source=["regression", "total"]), expected[kind])
        same(table.sum_sq[-3] / table.sum_sq[-1], expected["r2"][0])
        same(table.fvalue[-3], expected["overall_f"])


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("errors", ["hc3", "hac"])
def test_sandwich(model, errors):
    same_variables(MODELS[model](errors=errors), R[model][errors])


@pytest.mark.parametrize("model", MODELS)
def test_influence(model):
    checks = MODELS[model]().diagnostics()

    for name in ("leverage", "studentised", "cooks_distance"):
        same(checks[name].dropna("sample"), R[model][name])


@pytest.mark.parametrize(
    "hypothesis",
    [
        ["Wind + 2 * Temp = 0.5, Solar.R = 0.05"],
        [["Wind = 0.5 - Temp * 2", "20 * `Solar.R` - 1"]],
        [[[0, 1, 2, 0], [0, 0, 0, 1]], [0.5, 0.05]],
        [(np.array([[0, 1, 2, 0], [0, 0, 0, 1], [0, 1, 2, 1]]), [0.5, 0.05, 0.55])],
    ],
    ids=["text", "rearranged", "matrix", "redundant"],
)
def test_linear_hypothesis(hypothesis):
    same_variables(FIT().test(*hypothesis), R["hypothesis"])
    same_variables(FIT(errors="hc3").test(*hypothesis), R["hypothesis_hc3"])


def test_nested_fits():
    smaller = cr.regress("Ozone ~ Wind", AIR.dropna())

    same_variables(FIT().anova(smaller), R["nested"])
    same_variables(smaller.anova(FIT()), R["nested"])
    with pytest.raises(cr.ClimregError, match="not made on the same values"):
        FIT().anova(cr.regress("Ozone ~ Wind", AIR))


def test_confidence_ellipse():
    region, outline = FIT().region(["Wind", "Temp"], 0.9), np.array(R["ellipse"])
    centre = region.centre.values

    # car starts its outline elsewhere, so compare the quadratic form on each.
    for points in (outline, region.outline().values.T):
        offsets = points - centre
        same(
            np.sum(offsets @ np.linalg.inv(region.covariance.values) * offsets, 1),
            float(region.radius) ** 2,
        )
    for point in outline:
        assert region.contains(centre + (1 - 1e-6) * (point - centre))
        assert not region.contains(centre + (1 + 1e-6) * (point - centre))


def test_intervals_and_standardised_coefficients():
    same(FIT().conf_int(method="bonferroni"), R["bonferroni"])
    same(FIT().standardised(), R["standardised"])


def test_predict():
    found, weighted = FIT().predict(NEW, 0.9), MODELS["weighted"]().predict(NEW, weights=10)

    same(found[["mean", "mean_lower", "mean_upper"]].to_dataframe(), R["mean"])
    same(found[["mean", "lower", "upper"]].to_dataframe(), R["observation"])
    same(weighted[["mean", "lower", "upper"]].to_dataframe(), R["weighted_observation"])
    assert found["extrapolated"].values.tolist() == [False, True]


def test_diagnostics():
    checks = FIT().diagnostics()

    for name in ("durbin_watson", "ljung_box", "breusch_pagan", "reset", "outlier"):
        same([checks[name], checks[f"{name}_pvalue"]], R[name])
    same_variables(checks, {name: R[name] for name in ("vif", "condition_number")})


def test_gls_with_gaps():
    fit, expected = FIT(errors="gls"), dict(R["gls"])

    same(fit.test(["Wind", "Temp"]).fvalue, expected.pop("joint"), 1e-5)
    same_variables(fit, expected, 1e-5)


def test_cor_test():
    pearson, spearman = (
        cr.correlate(AIR["Ozone"], AIR["Solar.R"], method=each) for each in ("pearson", "spearman")
    )
    sen = cr.trend(AIR["Wind"], method="sen", errors="classical")

    same([pearson.r, pearson.pvalue, *pearson.conf_int()], R["pearson"])
    same([spearman.r, spearman.pvalue], R["spearman"])
    same([sen.tvalue[1], sen.pvalue[1]], R["kendall"])
