"""Selection against brute force, R, glmnet and scikit-learn."""

import functools
import itertools
import json

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.model_selection import KFold
from sklearn.utils.estimator_checks import parametrize_with_checks

import climreg as cr
from climreg.sklearn import SelectionRegressor
from samples import REFERENCE, red_noise
from serial_reference import selection_inflation

R = json.loads((REFERENCE / "selection.json").read_text())
HALD = pd.DataFrame(
    {
        "x1": [7, 1, 11, 11, 7, 11, 3, 1, 2, 21, 1, 11, 10],
        "x2": [26, 29, 56, 31, 52, 55, 71, 31, 54, 47, 40, 66, 68],
        "x3": [6, 15, 8, 8, 6, 9, 17, 22, 18, 4, 23, 9, 8],
        "x4": [60, 52, 20, 47, 33, 22, 6, 44, 22, 26, 34, 12, 12],
    }
)
HEAT = [78.5, 74.3, 104.3, 87.6, 95.9, 109.2, 102.7, 72.5, 93.1, 115.9, 83.8, 113.3, 109.4]


def problem(seed, n, p, rho=0.6):
    rng = np.random.default_rng(seed)
    root = np.linalg.cholesky(rho ** np.abs(np.subtract.outer(np.arange(p), np.arange(p))))
    x = rng.normal(size=(n, p)) @ root.T
    y = x @ (rng.normal(size=p) * (rng.random(p) < min(0.4, 8 / p))) * 0.5 + rng.normal(size=n)
    return y + 3, x * rng.uniform(0.1, 50, p) + rng.normal(size=p)


def residuals(y, x):
    design = np.column_stack([np.ones(len(y)), x])
    return y - design @ np.linalg.lstsq(design, y, rcond=1e-10)[0]


@functools.cache
def rows_of_folds(n, folds):
    return np.array([np.isin(np.arange(n), test) for _, test in KFold(folds).split(range(n))])


def held_out(y, x, folds):
    """Fit again without each fold, all folds in one call."""
    design = np.column_stack([np.ones(len(y)), x])
    tests = rows_of_folds(len(y), folds)
    orthonormal, triangle = np.linalg.qr(design * ~tests[..., None])
    coef = np.linalg.solve(triangle, orthonormal.swapaxes(1, 2) @ (y * ~tests)[..., None])
    return np.sum(np.square(y - (design @ coef)[..., 0]), where=tests)


def textbook(criterion, y, x, members, weights=None):
    """Lower is better."""
    n, chosen = len(y), x[:, list(members)]
    k = 1 + (len(members) if weights is None else weights[list(members)].sum())
    if criterion == "press":
        return held_out(y, chosen, n)
    if criterion == "cv":
        return held_out(y, chosen, 5) / n
    rss = np.sum(residuals(y, chosen) ** 2)
    if criterion == "cp":
        free = n - 1 - np.linalg.matrix_rank(x - x.mean(axis=0), tol=1e-8)
        return rss / (np.sum(residuals(y, x) ** 2) / free) - n + 2 * k
    return {
        "bic": lambda: n * np.log(rss / n) + np.log(n) * k,
        "aic": lambda: n * np.log(rss / n) + 2 * k,
        "aicc": lambda: n * np.log(rss / n) + 2 * (k + 1) * n / (n - k - 2),
        "adj_r2": lambda: rss / (n - k) / y.var(ddof=1) - 1,
    }[criterion]()


def independent_subsets(x, most=None):
    p, unit = x.shape[1], (x - x.mean(axis=0)) / (x.std(axis=0) + 1e-300)
    for size in range((p if most is None else most) + 1):
        for members in itertools.combinations(range(p), size):
            if not size or np.linalg.matrix_rank(unit[:, members], tol=1e-7) == size:
                yield members


@pytest.mark.parametrize("collinear", [False, True])
@pytest.mark.parametrize("p", [5, 10])
@pytest.mark.parametrize("criterion", ["bic", "aic", "aicc", "cp", "adj_r2", "press", "cv"])
def test_the_best_subset_is_that_of_brute_force(criterion, p, collinear):
    for seed in range(3):
        y, x = problem(seed, 24, p)
        if collinear:
            x[:, 3], x[:, -1] = x[:, 0] - 2 * x[:, 1], 3 * x[:, 2] if seed else 7.0
        choice = cr.select(y, x, criterion=criterion)
        best = min(textbook(criterion, y, x, each) for each in independent_subsets(x))
        members = np.flatnonzero(choice.selected[1:])
        assert textbook(criterion, y, x, members) == pytest.approx(best, rel=1e-9)
        assert float(choice.score) == pytest.approx(-best if criterion == "adj_r2" else best)
        fitted = choice.coef[0].item() + x @ choice.coef[1:].values
        np.testing.assert_allclose(y - fitted, residuals(y, x[:, members]), atol=1e-9)


@pytest.mark.parametrize(("n", "p", "most"), [(40, 11, None), (40, 12, 4), (9, 12, 3), (30, 70, 2)])
@pytest.mark.parametrize("collinear", [False, True])
def test_the_best_few_of_each_size_are_those_of_brute_force(n, p, most, collinear):
    y, x = problem(p, n, p, rho=0.9)
    if collinear:
        x[:, 4], x[:, 9] = x[:, 1] + x[:, 2], x[:, 8]
    path = cr.select(y, x, max_terms=most).path(3)
    by_size = itertools.groupby(independent_subsets(x, most), len)
    for size, subsets in by_size:
        best = sorted(textbook("bic", y, x, each) for each in subsets)[:3]
        np.testing.assert_allclose(path["score"].sel(size=size).dropna("rank"), best, rtol=1e-8)


@pytest.mark.parametrize("most", [None, 4])
@pytest.mark.parametrize("criterion", ["press", "cv"])
def test_held_out_errors_rank_the_subsets_of_each_size_as_brute_force_does(criterion, most):
    y, x = problem(11, 36, 7, rho=0.9)
    x[4, 2] += 30 * x[:, 2].std()  # a row of great leverage
    phase = np.random.default_rng(0).permutation(np.arange(36) % 3)
    table = pd.DataFrame(x).add_prefix("v").assign(phase=np.array(list("abc"))[phase])
    full = np.column_stack([x, phase[:, None] == [1, 2]])
    known = np.arange(36) % 11 != 7
    scores = pd.DataFrame(
        (len(each + levels), textbook(criterion, y[known], full[known], (6, *each, *levels)))
        for each in independent_subsets(x[:, :6])
        for levels in [(), (7, 8)]
        if most is None or len(each + levels) < most
    )

    choice = cr.select(
        np.where(known, y, np.nan), table, criterion=criterion, keep="v6", max_terms=most
    )

    assert float(choice.score) == pytest.approx(scores[1].min(), rel=1e-9)
    found = choice.path(3)["score"].values
    for size, of_size in scores.groupby(0)[1]:
        best = of_size.nsmallest(3)
        np.testing.assert_allclose(found[size, : len(best)], best, rtol=1e-9)


@pytest.mark.parametrize(
    "options", [{}, {"criterion": "aic", "max_terms": 3}, {"time": True}], ids=str
)
def test_cells_that_are_searched_side_by_side_get_the_subsets_of_their_own_trees(options):
    _, x = problem(5, 40, 11)
    rng = np.random.default_rng(5)
    signals = x / x.std(axis=0) @ (rng.normal(size=(11, 140)) * (rng.random((11, 140)) < 0.3))
    y = signals + np.cumsum(rng.normal(size=(40, 140)), axis=0) * np.geomspace(1e-9, 1, 140)

    together = cr.select(y, x, **options).dataset

    few = [cr.select(part, x, **options).dataset for part in np.split(y, 7, axis=1)]
    np.testing.assert_array_equal(together["selected"], np.hstack([c["selected"] for c in few]))
    np.testing.assert_allclose(together["coef"], np.hstack([c["coef"] for c in few]), atol=1e-9)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("criterion", ["bic", "aic"])
def test_serial_criteria_equal_brute_force_with_the_reference_inflation(seed, criterion):
    y, x = problem(seed, 60, 10)
    y, x[:, ::2] = (
        y + 5 * red_noise(np.random.default_rng(seed + 9), 0.8, 60),
        np.cumsum(x[:, ::2] - x[:, ::2].mean(axis=0), axis=0),
    )
    weights = selection_inflation(y, x)
    best = min(textbook(criterion, y, x, each, weights) for each in independent_subsets(x))
    assert weights.max() > 2
    assert float(cr.select(y, x, criterion=criterion, time=True).score) == pytest.approx(
        best, rel=1e-6
    )


@pytest.mark.parametrize("p", [3, 9])
@pytest.mark.parametrize("seed", range(4))
def test_a_category_moves_whole_and_kept_terms_stay(seed, p):
    y, x = problem(seed, 45, p + 1)
    phase = np.random.default_rng(seed).permutation(np.arange(45) % 4)
    y += 0.3 * seed * (phase == 2)
    table = pd.DataFrame(x).add_prefix("v").assign(phase=np.array(list("abcd"))[phase])
    full = np.column_stack([x, phase[:, None] == [1, 2, 3]])
    allowed = [
        (p, *each, *levels)
        for each in independent_subsets(x[:, :p])
        for levels in [(), (p + 1, p + 2, p + 3)]
        if 1 + len(each) + len(levels) <= p
    ]
    choice = cr.select(y, table, keep=f"v{p}", criterion="aic", max_terms=p)
    assert float(choice.score) == pytest.approx(
        min(textbook("aic", y, full, each) for each in allowed)
    )


def test_a_model_may_have_no_intercept():
    y, x = problem(2, 40, 6)
    scores = {
        each: 40 * np.log(np.mean((y - x[:, each] @ np.linalg.lstsq(x[:, each], y)[0]) ** 2))
        + np.log(40) * len(each)
        for each in independent_subsets(x)
    }
    choice, scale = cr.select(y, x, intercept=False), np.sqrt(np.mean(x**2, axis=0))
    lasso = linear_model.Lasso(0.1, fit_intercept=False, tol=1e-13).fit(x / scale, y)

    assert tuple(np.flatnonzero(choice.selected)) == min(scores, key=scores.get)
    assert float(choice.score) == pytest.approx(min(scores.values()))
    assert (
        cr.select(y, x, intercept=False, time=True, method="lasso")
        .predict()["upper"]
        .notnull()
        .all()
    )
    assert cr.select(y, x, intercept=False, time=True).predict()["upper"].notnull().all()
    np.testing.assert_allclose(
        cr.select(y, x, intercept=False, method="lasso", penalty=0.1).coef,
        lasso.coef_ / scale,
        atol=1e-9,
    )


def test_hald_cement():
    choice = cr.select(HEAT, HALD)
    np.testing.assert_allclose(choice.coef, [52.577, 1.468, 0.662, 0, 0], atol=5e-4)
    # Draper and Smith's worked example: x4 enters first, and leaves once x1 and x2 are in.
    steps = cr.select(HEAT, HALD, method="stepwise", f_enter=4, f_leave=4).path()["selected"]
    members = [list(steps["term"].values[row]) for row in steps.values]
    assert members == [[], ["x4"], ["x1", "x4"], ["x1", "x2", "x4"], ["x1", "x2"]]


@pytest.mark.parametrize("criterion", ["aic", "bic"])
@pytest.mark.parametrize("method", ["forward", "backward", "stepwise"])
@pytest.mark.parametrize("name", R["sets"])
def test_steps_equal_those_of_r(name, method, criterion):
    table, expected = pd.DataFrame(R["sets"][name]), R["steps"][name][method][criterion]
    choice = cr.select(table.pop(name), table, method=method, criterion=criterion)
    assert {term.split("[")[0] for term in choice.chosen} == set(expected["terms"])
    np.testing.assert_allclose(choice.path()["score"], expected["scores"], rtol=1e-9)
    np.testing.assert_allclose(choice.predict()["mean"], expected["fitted"], rtol=1e-9)


@pytest.mark.parametrize("method", ["lasso", "elastic-net", "ridge"])
def test_penalised_fits_equal_glmnet(method):
    given = R["glmnet"]
    for penalty, expected in zip(given["penalties"], given[method], strict=True):
        choice = cr.select(given["y"], pd.DataFrame(given["x"]), method=method, penalty=penalty)
        np.testing.assert_allclose(choice.coef, expected, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize(
    ("method", "l1", "n", "p"),
    [
        *(
            (*penalty, *shape)
            for penalty in [("lasso", 1), ("elastic-net", 0.5), ("ridge", 0)]
            for shape in [(60, 12), (25, 90), (40, 900)]
        ),
        ("lasso", 1, 150, 420),  # too many rows to do without a working set
    ],
)
@pytest.mark.parametrize("rho", [0.5, 0.99])
def test_whole_paths_meet_their_optimality_conditions(method, l1, n, p, rho):
    y, x = problem(p, n, p, rho)
    x[:, 5], x[:, 7] = x[:, 0], x[:, 1] + x[:, 2]
    path = cr.select(y, x, method=method).path()
    unit, penalty = (x - x.mean(axis=0)) / x.std(axis=0), path["penalty"].values[:, None]
    coef = path["coef"].values * x.std(axis=0)
    ridge = penalty * (1 - l1) / (y.std() if method == "elastic-net" else 1)  # as in glmnet
    gradient = (y - y.mean() - coef @ unit.T) @ unit / n - ridge * coef
    slack = np.where(
        coef == 0, np.abs(gradient) - penalty * l1, np.abs(gradient - penalty * l1 * np.sign(coef))
    )
    assert slack.max() < 1e-8
    assert coef[-1].any()


@pytest.mark.parametrize(("method", "l1"), [("lasso", 1), ("elastic-net", 0.5), ("ridge", 0)])
@pytest.mark.parametrize("weighted", [False, True])
def test_validation_equals_a_scikit_learn_loop_that_rescales_in_each_fold(method, l1, weighted):
    y, x = problem(3, 53, 8)
    weights = np.random.default_rng(0).uniform(0.5, 3, 53) if weighted else np.ones(53)
    penalties = np.geomspace(1, 0.01, 12)

    def fitted(rows, penalty):
        scale = np.sqrt(np.cov(x[rows].T, aweights=weights[rows], ddof=0).diagonal())
        model = linear_model.ElasticNet(penalty, l1_ratio=l1, tol=1e-13, max_iter=10**5)
        model = model if l1 else linear_model.Ridge(penalty * weights[rows].sum())
        return model.fit(x[rows] / scale, y[rows], weights[rows]).predict(x / scale)

    errors = np.array(
        [
            [
                np.average((y - fitted(train, each))[test] ** 2, weights=weights[test])
                for each in penalties
            ]
            for train, test in KFold(5).split(y)
        ]
    )
    score, stderr = errors.mean(axis=0), errors.std(axis=0, ddof=1) / 5**0.5
    best = penalties[np.argmax(score <= (score + stderr * bool(l1))[score.argmin()])]
    choice = cr.select(y, x, method=method, criterion="cv", penalty=penalties, weights=weights)
    np.testing.assert_allclose(choice.path()["score"], score, rtol=1e-7)
    assert float(choice.penalty) == best
    np.testing.assert_allclose(choice.predict()["mean"], fitted(slice(None), best), rtol=1e-7)


@pytest.mark.parametrize("rule", ["1se", "min"])
def test_a_map_of_wide_lassos_chooses_as_whole_paths_from_scikit_learn_would(rule):
    _, x = problem(4, 24, 130)
    signal = x[:, 0] / x[:, 0].std()
    y = np.random.default_rng(4).normal(size=(24, 8)) + np.outer(signal, [0, 0, 0, 0, 0, 1, 2, 9])

    def fitted(values, rows, penalties):
        unit = (x - x[rows].mean(axis=0)) / x[rows].std(axis=0)
        mean = values[rows].mean()
        knots, _, coef = linear_model.lars_path(unit[rows], values[rows] - mean, method="lasso")
        return mean + np.array([np.interp(-penalties, -knots, row) for row in unit @ coef]).T

    choice = cr.select(y, x, method="lasso", rule=rule)

    n_empty = 0
    for cell, values in enumerate(y.T):
        greatest = np.abs(values @ (x - x.mean(axis=0)) / x.std(axis=0)).max() / 24
        penalties = greatest * np.geomspace(1, 0.01, 100)
        errors = np.array(
            [
                np.mean((values - fitted(values, ~tests, penalties))[:, tests] ** 2, axis=1)
                for tests in rows_of_folds(24, 5)
            ]
        )
        score = errors.mean(axis=0)
        allowance = errors.std(axis=0, ddof=1) / 5**0.5 * (rule == "1se")
        step = np.argmax(score <= (score + allowance)[score.argmin()])
        n_empty += step == 0
        coef = choice.coef.values[:, cell]
        assert float(choice.penalty[cell]) == pytest.approx(penalties[step])
        assert float(choice.score[cell]) == pytest.approx(score[step])
        expected = fitted(values, slice(None), penalties)[step]
        np.testing.assert_allclose(coef[0] + x @ coef[1:], expected, atol=1e-7)
    assert 0 < n_empty < 8


def test_generalised_cross_validation_follows_its_definition():
    y, x = problem(1, 30, 6)
    choice, unit = cr.select(y, x, method="ridge"), (x - x.mean(axis=0)) / x.std(axis=0)
    hat = (
        unit @ np.linalg.solve(unit.T @ unit + 30 * float(choice.penalty) * np.eye(6), unit.T)
        + 1 / 30
    )
    assert float(choice.score) == pytest.approx(
        np.mean((y - hat @ y) ** 2) / (1 - np.trace(hat) / 30) ** 2
    )
    assert float(choice.score) == choice.path()["score"].min()


@parametrize_with_checks(
    [SelectionRegressor(), SelectionRegressor("lasso"), SelectionRegressor("ridge")]
)
def test_the_regressor_follows_scikit_learn(estimator, check):
    check(estimator)
