"""Poisson, binomial and gamma regression, beside statsmodels and SciPy."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import xarray as xr
from scipy import special, stats

import climreg as cr
from climreg.core.scored.counts import Counts
from samples import monthly, red_noise, yearly

DECADES = (np.arange(60) - 29.5) / 10
DESIGN = sm.add_constant(DECADES)


@pytest.fixture
def storms(rng):
    return yearly(rng.negative_binomial(3, 3 / (3 + np.exp(1 + 0.2 * DECADES))), name="storms")


def test_off_a_time_axis_errors_allow_for_overdispersion(storms):
    fit = cr.regress(storms.to_numpy(), {"x": DECADES}, family="poisson")

    theirs = sm.GLM(storms.to_numpy(), DESIGN, sm.families.Poisson()).fit(scale="X2", use_t=True)
    np.testing.assert_allclose(fit.stderr, theirs.bse, rtol=1e-5)
    np.testing.assert_allclose(fit.pvalue, theirs.pvalues, rtol=1e-3)


def test_gaps_and_a_predictor_field_equal_each_cell_alone(rng):
    x = rng.normal(size=(60, 4))
    y = np.where(rng.random(x.shape) < 0.1, np.nan, rng.poisson(np.exp(1 + 0.5 * x)))
    fields = [xr.DataArray(each, {"year": 1950 + np.arange(60)}, ["year", "c"]) for each in (y, x)]

    fit = cr.regress(fields[0], {"x": fields[1]}, family="poisson", errors="classical")

    for cell in range(4):
        design = sm.add_constant(x[:, cell])
        theirs = sm.GLM(y[:, cell], design, sm.families.Poisson(), missing="drop").fit(tol=1e-12)
        np.testing.assert_allclose(fit.coef[:, cell], theirs.params, rtol=1e-6)
        np.testing.assert_allclose(fit.stderr[:, cell], theirs.bse, rtol=1e-5)


def test_trials_may_differ_by_year(rng):
    trials = rng.integers(5, 40, 60)
    wet = rng.binomial(trials, special.expit(0.3 * DECADES))

    fit = cr.trend(yearly(wet), family="binomial", trials=yearly(trials), errors="classical")

    theirs = sm.GLM(np.column_stack([wet, trials - wet]), DESIGN, sm.families.Binomial()).fit()
    np.testing.assert_allclose(fit.stderr, theirs.bse, rtol=1e-5)
    np.testing.assert_allclose(fit.effects()["effect"], np.exp(theirs.params[1]))
    np.testing.assert_allclose(fit.fitted(), trials * theirs.fittedvalues)


def test_an_effect_is_in_percent_a_decade(storms):
    fit = cr.trend(storms, family="poisson")

    percent = 100 * np.expm1(sm.GLM(storms, DESIGN, sm.families.Poisson()).fit().params.iloc[1])
    np.testing.assert_allclose(fit.effects()["effect"], percent)
    assert f"{percent:+.3g}% per decade" in " ".join(fit.summary().split())


def test_months_without_events_leave_the_slope_as_it_is(rng):
    is_summer = np.isin(np.arange(360) % 12, [5, 6, 7])
    y = monthly(rng.poisson(3, 360) * is_summer)

    fit = cr.trend(y, family="poisson", errors="classical")

    design = np.column_stack([np.arange(360)[is_summer] / 120, np.tile(np.eye(3), (30, 1))])
    theirs = sm.GLM(y.values[is_summer], design, sm.families.Poisson()).fit()
    np.testing.assert_allclose(fit["trend"], theirs.params[0], rtol=1e-6)


@pytest.mark.parametrize(("family", "most"), [("poisson", np.inf), ("binomial", 30)])
def test_predictions_stay_in_range(storms, family, most):
    fit = cr.trend(storms, family=family, trials=30 if family == "binomial" else None)

    found = fit.predict(at=[1800, 1980, 2200])[["lower", "mean_lower", "mean_upper", "upper"]]

    assert (found.to_dataarray() >= 0).all()
    assert (found.to_dataarray() <= most).all()
    np.testing.assert_array_equal(found["upper"], found["upper"].round())


def test_the_laws_of_counts_are_scipys():
    values = np.arange(25.0)
    for ours, law in [
        (lambda *moments: Counts(*moments), stats.poisson(4.2)),
        (lambda *moments: Counts(*moments), stats.nbinom(2.5, 0.3)),
        (lambda *moments: Counts(*moments, 20), stats.binom(20, 0.3)),
        (lambda *moments: Counts(*moments, 20), stats.betabinom(20, 2, 5)),
    ]:
        counts = ours(law.mean(), law.var())
        np.testing.assert_allclose(counts.cdf(values), law.cdf(values), rtol=1e-9)
        np.testing.assert_array_equal(counts.quantile([0.025, 0.975]), law.ppf([0.025, 0.975]))


def test_quantile_residuals_are_normal_under_the_right_law_alone(rng):
    counts = yearly(rng.poisson(np.exp(np.linspace(-1, 1, 2000))), start=0)
    bursts = yearly(12.0 * (rng.random(2000) < 0.2), start=0)

    right, wrong = (cr.trend(y, family="poisson").quantile_residuals() for y in (counts, bursts))

    assert stats.kstest(right, "norm").pvalue > 0.01 > stats.kstest(wrong, "norm").pvalue


def test_bad_cells_are_flagged_and_blank(rng):
    cells = {
        cr.Status.CONSTANT: np.zeros(60),
        cr.Status.SEPARATED: 1.0 * (DECADES > 1),
        cr.Status.OUT_OF_RANGE: np.arange(60.0) % 3,
        cr.Status.TOO_FEW_VALUES: np.where(DECADES > 2.8, [0, 1] * 30, np.nan),
    }
    table = pd.DataFrame({flag.name: yearly(values) for flag, values in cells.items()})

    fit = cr.trend(table, family="binomial")

    assert all(status & flag for status, flag in zip(fit.status.values, cells, strict=True))
    assert fit.dataset[["coef", "stderr", "pvalue", "deviance"]].to_dataarray().isnull().all()
    assert fit.predict()["mean"].isnull().all()


@pytest.mark.parametrize(
    ("law", "options"),
    [
        (stats.nbinom(2, 0.3), {"family": "poisson"}),
        (stats.bernoulli(0.4), {"family": "binomial"}),
        (stats.gamma(2), {"family": "gamma"}),
        (stats.norm(), {"quantile": 0.9}),
        (stats.genextreme(0.1), {"family": "gev"}),
    ],
    ids=lambda each: str(each) if isinstance(each, dict) else "",
)
def test_the_default_test_holds_its_size_in_red_noise(rng, law, options):
    values = law.ppf(special.ndtr(red_noise(rng, 0.6, 120, 3000)))
    y = xr.DataArray(values, {"year": 1900 + np.arange(120)}, ["year", "cell"])

    default, textbook = (cr.trend(y, errors=name, **options) for name in ("auto", "classical"))

    assert 0.025 < (default.pvalue.sel(term="trend") <= 0.05).mean() < 0.08
    assert (textbook.pvalue.sel(term="trend") <= 0.05).mean() > 0.12


@pytest.mark.parametrize(("mean", "family"), [(0.3, "binomial"), (1.5, "poisson")])
def test_least_squares_names_the_family_that_fits(rng, mean, family):
    y = rng.poisson(mean, 60).clip(0, 1 if family == "binomial" else None)

    assert any(family in note for note in cr.trend(yearly(y)).notes)
    assert not any("family" in note for note in cr.trend(yearly(y + 100)).notes)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"family": "poison"}, "poisson"),
        ({"family": "poisson", "link": "logit"}, "link"),
        ({"family": "poisson", "quantile": 0.5}, "quantile"),
        ({"trials": 3}, "binomial"),
        ({"family": "gamma", "window": 20}, "least squares"),
        ({"family": "poisson", "errors": "hac"}, "least squares"),
        ({"quantile": 90}, "quantile"),
    ],
    ids=str,
)
def test_options_that_do_not_go_together_are_refused(storms, options, said):
    with pytest.raises(cr.OptionError, match=said):
        cr.trend(storms, **options)


@pytest.mark.parametrize("family", ["poisson", "binomial"])
def test_one_event_makes_no_trend(family):
    assert cr.trend(yearly([0] * 38 + [1, 0]), family=family).pvalue[1] > 0.2


def test_a_maps_odds_ratios_are_averaged_geometrically(rng):
    values = 1.0 * (rng.logistic(size=(60, 30)) < DECADES[:, None] * rng.uniform(0, 1, 30))
    y = xr.DataArray(values, {"year": 1950 + np.arange(60)}, ["year", "cell"])

    fit = cr.trend(y, family="binomial")

    assert f"averages {stats.gmean(fit.effects()['effect'][0]):.3g} " in " ".join(
        fit.summary().split()
    )
