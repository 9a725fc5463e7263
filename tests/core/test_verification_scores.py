"""Scores of order and of ensembles, against SciPy and their definitions."""

import itertools

import numpy as np
import pytest
from scipy import stats

from climreg.core.verification import crps_of_members, generalised_roc, order_scores


@pytest.mark.parametrize("n_rows", [9, 41, 64, 30_000])
def test_scores_of_order_equal_scipys_with_ties_and_gaps(n_rows):
    rng = np.random.default_rng(0)
    observed = rng.normal(size=(n_rows, 5)).round(1)
    predicted = (observed + rng.normal(size=observed.shape)).round(1)
    observed[rng.random(observed.shape) < 0.1] = np.nan
    predicted[rng.random(observed.shape) < 0.1] = np.nan

    rho = order_scores(observed, predicted).spearman
    share = order_scores(observed, predicted).two_afc

    for cell in range(5):
        known = ~np.isnan(observed + predicted)[:, cell]
        pair = observed[known, cell], predicted[known, cell]
        assert rho[cell] == pytest.approx(stats.spearmanr(*pair).statistic)
        assert share[cell] == pytest.approx((1 + stats.somersd(*pair).statistic) / 2)


def test_undefined_scores_are_blank_and_a_constant_forecast_guesses():
    rising = np.arange(5.0)
    observed = np.column_stack([np.full(5, np.nan), np.ones(5), rising])
    predicted = np.column_stack([rising, rising, np.ones(5)])

    assert np.isnan(order_scores(observed, predicted).spearman).all()
    np.testing.assert_equal(order_scores(observed, predicted).two_afc, [np.nan, np.nan, 0.5])


def test_generalised_roc_equals_the_count_over_pairs():
    rng = np.random.default_rng(1)
    category = rng.integers(3, size=(50, 4)).astype(float)
    category[:3, 0] = np.nan
    fifths = rng.multinomial(5, [1 / 3] * 3, size=(50, 4)).transpose(0, 2, 1)

    score = generalised_roc(category, fifths / 5)

    for cell in range(4):
        marks = []
        for low, high in itertools.permutations(range(50), 2):
            if category[low, cell] < category[high, cell]:
                joint = np.outer(fifths[low, :, cell], fifths[high, :, cell])
                marks.append((1 + np.sign(np.triu(joint, 1).sum() - np.tril(joint, -1).sum())) / 2)
        assert score[cell] == pytest.approx(np.mean(marks))


def test_crps_equals_its_definition_with_missing_members():
    rng = np.random.default_rng(2)
    observed = rng.normal(size=(20, 3))
    members = rng.normal(size=(20, 6, 3))
    members[rng.random(members.shape) < 0.2] = np.nan
    observed[0] = np.nan
    members[1] = np.nan

    score = crps_of_members(observed, members)

    error = np.nanmean(np.abs(members[2:] - observed[2:, None]), axis=1)
    spread = np.nanmean(np.abs(members[2:, None] - members[2:, :, None]), axis=(1, 2))
    np.testing.assert_allclose(score, (error - spread / 2).mean(axis=0))


def test_values_that_differ_by_rounding_alone_are_tied(rng):
    observed = rng.integers(8, size=(60, 5)) / 10
    predicted = rng.integers(8, size=(60, 5)) / 10
    rounding = 1e-14 * rng.normal(size=(2, 60, 5))

    found = order_scores(observed + rounding[0], predicted + rounding[1])

    np.testing.assert_array_equal(found, order_scores(observed, predicted))
