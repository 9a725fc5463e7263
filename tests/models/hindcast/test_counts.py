"""Hindcasts of counts and events, beside statsmodels in each fold."""

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn import metrics

import climreg as cr
from samples import yearly


def by_folds(y, x, family):
    design = sm.add_constant(x)
    predicted = []
    for year in range(len(y)):
        training = np.abs(np.arange(len(y)) - year) > 2
        fit = sm.GLM(y[training], design[training], family).fit(tol=1e-12)
        predicted.append(fit.predict(design[[year]])[0])
    return np.array(predicted)


def test_the_probability_of_an_event_is_forecast_and_verified(rng):
    x = rng.normal(size=60)
    y = 1.0 * (x + rng.logistic(size=60) > 0.5)

    found = cr.hindcast(yearly(y), {"x": yearly(x)}, family="binomial", replicates=99)

    expected = by_folds(y, x, sm.families.Binomial())
    np.testing.assert_allclose(found.predicted, expected, rtol=1e-6)
    np.testing.assert_allclose(found.brier, metrics.brier_score_loss(y, expected), rtol=1e-6)
    np.testing.assert_allclose(found.roc_area, metrics.roc_auc_score(y, expected), rtol=1e-6)
    assert 0 < found.forecast({"x": 8.0})["predicted"].item() < 1
    for kind in ("series", "reliability", "roc"):
        assert cr.plot(found, kind).axes[0].has_data()


def test_counts_are_forecast_within_their_range(rng):
    x = rng.normal(size=80)
    y = rng.poisson(np.exp(1.5 + 0.5 * x)).astype(float)

    found = cr.hindcast(yearly(y), {"x": yearly(x)}, family="poisson", replicates=0)

    np.testing.assert_allclose(found.predicted, by_folds(y, x, sm.families.Poisson()), rtol=1e-6)
    assert found.lower.min() >= 0
    assert found.coverage > 0.9
    assert found.rpss > 0.1


def test_a_fold_without_events_gives_no_certainty(rng):
    y = yearly(1.0 * (np.arange(40) == 20))

    found = cr.hindcast(y, {"x": yearly(rng.normal(size=40))}, family="binomial", replicates=0)

    assert ((found.predicted > 0) & (found.predicted < 1)).all()


def test_what_is_no_count_is_refused(rng):
    with pytest.raises(cr.ClimregError, match="whole numbers"):
        cr.hindcast(yearly(rng.normal(size=40)), trend=True, family="poisson")
