"""Quantile regression, beside a linear programme."""

import numpy as np
import pytest
from scipy import optimize

import climreg as cr
from samples import monthly, yearly


def least_objective(y, design, quantile):
    """Solve the dual programme, whose optimum is the same."""
    bounds = (quantile - 1, quantile)
    return -optimize.linprog(-y, A_eq=design.T, b_eq=0 * design[0], bounds=bounds).fun


@pytest.mark.parametrize("n", [25, 300, 4000])
@pytest.mark.parametrize("quantile", [0.2, 0.5, 0.83])
@pytest.mark.parametrize("digits", [0, 9], ids=["tied", "distinct"])
def test_the_solution_is_exact(rng, n, quantile, digits):
    x = rng.standard_t(3, (n, 2))
    y = (x @ [5, -3] + 20 * (1 + np.abs(x[:, 0])) * rng.standard_t(2, n)).round(digits)

    fit = cr.regress(y, x, quantile=quantile, screen=False)

    design = np.column_stack([np.ones(n), x])
    residuals = y - design @ fit.coef.to_numpy()
    reached = residuals @ (quantile - (residuals < 0))
    np.testing.assert_allclose([reached, fit.objective], least_objective(y, design, quantile))


def test_the_cycle_is_fitted_with_it_despite_gaps(rng):
    y = 10 * np.cos(np.arange(480) * np.pi / 6) + rng.normal(size=480)
    known = rng.random(480) > 0.1

    fit = cr.trend(monthly(np.where(known, y, np.nan)), quantile=0.9)

    design = np.column_stack([np.arange(480), np.tile(np.eye(12), (40, 1))])
    np.testing.assert_allclose(fit.objective, least_objective(y[known], design[known], 0.9))


def test_a_list_adds_a_dimension(rng):
    y = yearly(rng.normal(size=80))

    fits = cr.trend(y, quantile=[0.25, 0.75])

    assert fits["trend"].dims == ("quantile",)
    assert fits["trend"].sel(quantile=0.75) == cr.trend(y, quantile=0.75)["trend"]


def test_a_quantile_among_dry_days_or_past_the_sample_is_flagged(rng):
    rain = yearly(rng.exponential(size=200) * (rng.random(200) < 0.2))

    dry = cr.trend(rain, quantile=0.5)
    beyond = cr.trend(rain[:40], quantile=0.99)

    assert dry.status & cr.Status.MOSTLY_TIED
    assert beyond.status & cr.Status.TOO_FEW_VALUES
    assert dry.coef.isnull().all()
    assert beyond.coef.isnull().all()
