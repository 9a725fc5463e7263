"""The protocol between a hindcast and its model."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import climreg as cr
from climreg.core.hindcast import run, skill_test
from climreg.core.hindcast.predictor import FitSummary, Predictive
from climreg.core.hindcast.student_t import StudentT
from climreg.core.hindcast.terciles import categories_of, sample_terciles

YEARS = pd.date_range("1960", periods=60, freq="YS")
PROBABILITIES = np.array([0.1, 0.3, 0.5, 0.7, 0.99])


class Normal(NamedTuple):
    centre: np.ndarray
    spread: np.ndarray

    def cdf(self, values):
        return stats.norm.cdf(values, self.centre[:, None], self.spread)

    def quantile(self, probabilities):
        by_cell = probabilities.reshape(len(probabilities), -1)
        return stats.norm.ppf(by_cell, self.centre[:, None], self.spread)


class Unchanged:
    from_data = to_data = staticmethod(np.asarray)


class Analogues:
    """The mean of the five years with the nearest predictor: no coefficients, and no t."""

    summary = FitSummary()

    def __init__(self, training):
        rows = training.rows[:, 0]
        self.x = training.block.design.columns[-1, rows]
        self.y = training.block.values[rows]

    def mean(self, target):
        distance = np.abs(target.design.columns[-1, :, None] - self.x)
        return self.y[distance.argsort(axis=1)[:, :5]].mean(axis=1)

    linear_predictor = mean

    def distributions(self, target):
        model = Normal(self.mean(target), np.full(self.y.shape[1], 0.3))
        climatology = Normal(np.zeros_like(model.centre) + self.y.mean(axis=0), self.y.std(axis=0))
        return {0: Predictive(Unchanged(), model, climatology)}


def test_a_model_with_no_coefficients_and_another_distribution_is_validated(rng, monkeypatch):
    for module in (run, skill_test):
        monkeypatch.setattr(module, "learner_for", lambda plan, progress: Analogues)
    x = pd.DataFrame({"x": rng.uniform(-2, 2, size=60)}, YEARS)
    y = x["x"] ** 2 + 0.2 * rng.normal(size=60)

    check = cr.hindcast(y, x, replicates=39).dataset

    assert check["r"] > 0.9
    assert check["rpss"] > 0.5
    assert check["pvalue"] == 1 / 40
    assert_allclose(check["upper"] - check["predicted"], 0.3 * stats.norm.ppf(0.975))
    assert check["coef"].isnull().all()


@pytest.mark.parametrize("transform", ["auto", "none", "sqrt", "log"])
def test_a_forecast_gives_any_quantile_and_its_probability(rng, transform):
    x = pd.DataFrame({"x": rng.normal(size=60)}, YEARS)
    rain = np.exp(0.2 * x["x"] + 0.4 * rng.normal(size=60))
    check = cr.hindcast(rain, x, transform=transform, replicates=0)

    def forecast(**questions):
        return check.forecast({"x": 0.5}, 0.999, **questions).squeeze()

    quantiles = forecast(quantiles=PROBABILITIES)["quantile"]
    assert_allclose(1 - forecast(thresholds=quantiles)["exceedance"], PROBABILITIES)
    assert_allclose(forecast(quantiles=0.9995)["quantile"], forecast()["upper"])
    below_zero = 1 - forecast(thresholds=-0.01)["exceedance"]
    assert below_zero > 0 if transform == "none" else below_zero == 0


@pytest.mark.parametrize("n_cells", [3, 2000])
def test_students_t_equals_scipys(rng, n_cells):
    centre = rng.normal(size=(2, n_cells))
    spread = rng.uniform(1, 2, n_cells)
    df = rng.integers(2, 50, n_cells).astype(float)
    root_weights = np.array([1.0, 2.0])
    expected = stats.t.ppf(
        PROBABILITIES[:, None], df, centre[:, None], spread / root_weights[:, None, None]
    )
    by_cell = np.repeat(PROBABILITIES[:, None], n_cells, axis=1)

    distribution = StudentT(centre, spread, df, root_weights)

    assert_allclose(distribution.quantile(PROBABILITIES), expected, atol=1e-8)
    assert_allclose(distribution.quantile(by_cell), expected, atol=1e-8)
    assert_allclose(distribution.cdf(expected), [by_cell, by_cell], atol=1e-9)


def test_a_value_on_a_tercile_belongs_to_the_category_below():
    sample = np.array([0.0, 0, 0, 0, 2, 3, 4])[:, None]

    thresholds, shares = sample_terciles(sample)

    assert_allclose(thresholds[:, 0], [0, 2])
    assert_allclose(shares[:, 0], [4 / 7, 2 / 3])
    categories = categories_of(sample, thresholds[None]).argmax(axis=1)
    assert categories[:, 0].tolist() == [0, 0, 0, 0, 1, 2, 2]
