"""Extreme-value fits, return levels and attribution, beside searches of SciPy's likelihood."""

import numpy as np
import pytest
import xarray as xr
from scipy import optimize, stats

import climreg as cr
from samples import monthly, yearly

WARMTH = np.linspace(0, 1, 70)
X = {"gmst": yearly(WARMTH)}


def maxima(shape, seed=0):
    return 30 + 2 * WARMTH + stats.genextreme.rvs(-shape, 0, 1.5, 70, random_state=seed)


def fitted(y, **options):
    return cr.regress(yearly(y), X, family="gev", errors="classical", **options)


def law(parameters, warmth, scale="constant"):
    """Give SciPy's law for an intercept, a slope, a log scale, a shape and any scale's slope."""
    intercept, slope, log_scale, shape, *more = parameters
    location = intercept + slope * warmth
    if scale == "proportional":
        return stats.genextreme(-shape, np.exp(location), np.exp(log_scale + slope * warmth))
    return stats.genextreme(-shape, location, np.exp(log_scale + sum(more) * warmth))


def parameters_of(fit):
    found = fit.dataset
    return np.array([*found["coef"].values, np.log(found["scale"]), found["shape"]])


def profile_bounds(fit, y, quantity):
    """Search for the least and the most of a quantity within the likelihood's 95% region."""
    floor = float(fit.dataset["loglik"]) - stats.chi2.ppf(0.95, 1) / 2
    inside = optimize.NonlinearConstraint(lambda at: law(at, WARMTH).logpdf(y).sum(), floor, np.inf)
    settings = {"initial_tr_radius": 0.05, "final_tr_radius": 1e-5}

    def least(sign):
        with np.errstate(all="ignore"):
            return optimize.minimize(
                lambda at: sign * quantity(at),
                parameters_of(fit),
                method="COBYQA",
                constraints=inside,
                options=settings,
            ).fun

    return least(1), -least(-1)


@pytest.mark.parametrize(
    ("scale", "start"),
    [
        ("constant", [30, 2, 0.4, 0.1]),
        ("varying", [30, 2, 0.4, 0.1, 0]),
        ("proportional", [3.4, 0.06, 0.4, 0.1]),
    ],
)
def test_each_scale_reaches_the_maximum(scale, start):
    y = maxima(0.1)

    fit = fitted(y, scale=scale)

    with np.errstate(invalid="ignore"):
        theirs = optimize.minimize(lambda at: -law(at, WARMTH, scale).logpdf(y).sum(), start)
    np.testing.assert_allclose(fit.dataset["loglik"], -theirs.fun, rtol=1e-8)
    np.testing.assert_allclose(fit.coef, theirs.x[:2], atol=1e-3)
    level = fit.return_level(50, {"gmst": 0.7})["return_level"]
    np.testing.assert_allclose(level, law(theirs.x, 0.7, scale).isf(1 / 50), rtol=1e-4)


@pytest.mark.parametrize("shape", [-0.2, 0.15])
def test_a_level_has_the_profile_interval(shape):
    y = maxima(shape)
    fit = fitted(y)

    found = fit.return_level(50, {"gmst": 1.2}).squeeze()

    expected = profile_bounds(fit, y, lambda at: law(at, 1.2).isf(1 / 50))
    np.testing.assert_allclose([found["lower"], found["upper"]], expected, rtol=1e-4)


def test_a_period_undoes_a_level_and_its_bounds():
    fit = fitted(maxima(0.1))
    level = fit.return_level(50)

    at_level, at_lower = (
        fit.return_period(float(level[each])) for each in ("return_level", "lower")
    )

    np.testing.assert_allclose([at_level["return_period"], at_lower["upper"]], 50, rtol=2e-3)


def test_an_attribution_has_the_profile_intervals():
    y = maxima(0.05)
    fit = fitted(y)

    found = fit.attribute(34, now={"gmst": 1.2}, then={"gmst": 0}).dataset

    quantities = {
        "probability_ratio": lambda at: np.log(law(at, 1.2).sf(34) / law(at, 0).sf(34)),
        "intensity_change": lambda at: 34 - law(at, 0).isf(law(at, 1.2).sf(34)),
    }
    for name, quantity in quantities.items():
        ours = np.array([found[name + suffix] for suffix in ("", "_lower", "_upper")])
        expected = [quantity(parameters_of(fit)), *profile_bounds(fit, y, quantity)]
        np.testing.assert_allclose(np.log(ours) if "ratio" in name else ours, expected, atol=2e-3)


def test_an_event_beyond_the_earlier_bound_is_infinitely_likelier_in_words():
    fit = fitted(maxima(-0.35) + 2 * WARMTH)
    bound_then = law(parameters_of(fit), 0).support()[1]

    found = fit.attribute(bound_then + 0.2, now={"gmst": 1}, then={"gmst": 0})

    assert found.probability_ratio == np.inf
    assert 1 < found.probability_ratio_lower < np.inf
    assert "ratio is infinite" in " ".join(found.summary().split())


def test_minima_mirror_maxima():
    y = maxima(-0.1)

    high = fitted(y).return_level(20)
    low = fitted(-y, tail="lower").return_level(20)

    for ours, mirrored in [("return_level",) * 2, ("lower", "upper"), ("upper", "lower")]:
        np.testing.assert_allclose(low[ours], -high[mirrored], rtol=1e-6)


def test_a_loaded_field_still_gives_intervals(tmp_path):
    values = np.column_stack([maxima(0.1, seed) for seed in range(3)])
    y = xr.DataArray(values, {"year": 1950 + np.arange(70)}, ["year", "cell"])
    fit = cr.regress(y, X, family="gev")

    fit.save(tmp_path / "fit.nc")

    loaded = cr.load(tmp_path / "fit.nc")
    xr.testing.assert_allclose(loaded.return_level([10, 100]), fit.return_level([10, 100]))


def test_intervals_of_a_level_cover(rng):
    values = stats.genextreme.rvs(0.1, size=(60, 1500), random_state=rng)
    y = xr.DataArray(values, {"year": 1950 + np.arange(60)}, ["year", "cell"])

    found = cr.trend(y, family="gev").return_level(50)

    truth = stats.genextreme.isf(1 / 50, 0.1)
    assert 0.9 < ((found["lower"] < truth) & (truth < found["upper"])).mean() < 0.99


def test_a_short_record_and_one_with_no_maximum_are_flagged():
    short = cr.trend(yearly(maxima(0.1)[:12]), family="gev")
    capped = cr.trend(yearly(np.minimum(maxima(0.1), 31)), family="gev")

    assert short.status & cr.Status.TOO_FEW_VALUES
    assert capped.status & cr.Status.NOT_CONVERGED
    assert capped.coef.isnull().all()
    assert capped.return_level(50).to_dataarray().isnull().all()


def test_months_are_refused_and_a_climate_beyond_the_fitted_ones_is_marked():
    with pytest.raises(cr.ClimregError, match="annual"):
        cr.trend(monthly(maxima(0.1)), family="gev")

    settings = fitted(maxima(0.1)).attribute(33, now={"gmst": 1.5}, then={"gmst": 0.5}).settings

    assert (settings.now, settings.then) == ("gmst = 1.5 (extrapolated)", "gmst = 0.5")
