"""Races for hindcasts of 40 years, with a 5-year window withheld: of a map, and of one series."""

import itertools
import time
import warnings
from collections.abc import Callable, Iterator

import numpy as np
from scipy.ndimage import gaussian_filter
from sklearn.linear_model import LinearRegression, lars_path
from sklearn.model_selection import KFold, cross_val_predict

import climreg as cr
from selection import in_r, problem
from timing import Race, Timed

YEARS, CELLS = 40, 10_000
# A peer that loops over cells is timed on these, and its time is scaled to them all.
SAMPLE = 250
FOLDS = [(np.flatnonzero(abs(np.arange(YEARS) - year) > 2), [year]) for year in range(YEARS)]
POINTS = {"intervals": False, "replicates": 0}
REPLICATES = 999
STAGES = {
    "point predictions": POINTS,
    "with intervals, scores and p-values: the default": {},
}


def races() -> Iterator[Race]:
    y, x = problem(YEARS, 12, CELLS, 0.4 * (np.arange(12) % 4 == 0))

    def ours(cells: int = CELLS, **options: object):
        return lambda: [cr.hindcast(y, x, **options).predicted.values[:, :cells].T.ravel()]

    def together() -> list[np.ndarray]:
        return [cross_val_predict(LinearRegression(), x, y, cv=FOLDS).T.ravel()]

    for stage, options in STAGES.items():
        peer = "cross_val_predict, multi-output, points"
        yield Race(f"least squares, {stage}", peer, ours(**options), together)

    leaps = in_r(
        "leaps",
        "apply(y, 2, function(v) sapply(1:40, function(t) { k <- abs(1:40 - t) > 2; "
        "f <- regsubsets(x[k, ], v[k], nvmax = 12); s <- summary(f); b <- which.min(s$bic); "
        "if (s$bic[b] >= log(sum(k))) mean(v[k]) else "
        "sum(coef(f, b) * c(1, x[t, s$which[b, -1]])) }))",
        "fit", x=x, y=y[:, :SAMPLE],
    )  # fmt: skip
    if leaps:
        seconds, answer = leaps()
        for stage, options in STAGES.items():
            yield Race(
                f"best subset by BIC, {stage}",
                "leaps in the same loop, points",
                ours(SAMPLE, method="subset", **options),
                lambda: Timed(seconds * CELLS / SAMPLE, answer),
            )


# A peer learns from x and y (row, series), and gives its prediction (series,) at a new row of x.
Peer = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]


def _lasso_by_lars(x: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Choose by five folds and the one-standard-error rule. LARS beats descent on so few rows."""

    def predict(rows: np.ndarray, series: np.ndarray, penalties: np.ndarray, at: np.ndarray):
        mean = x[rows].mean(axis=0)
        scale = x[rows].std(axis=0)
        level = series[rows].mean()
        knots, _, coef = lars_path(
            (x[rows] - mean) / scale, series[rows] - level, method="lasso", alpha_min=penalties[-1]
        )
        at_knots = (at - mean) / scale @ coef
        return level + np.array([np.interp(-penalties, -knots, row) for row in at_knots])

    def predict_one(series: np.ndarray) -> float:
        greatest = np.abs(series @ (x - x.mean(axis=0)) / x.std(axis=0)).max() / len(x)
        penalties = greatest * np.geomspace(1, 0.01, 100)
        errors = [
            np.mean((predict(train, series, penalties, x[test]) - series[test, None]) ** 2, axis=0)
            for train, test in KFold(5).split(x)
        ]
        score = np.mean(errors, axis=0)
        good_enough = (score + np.std(errors, axis=0, ddof=1) / 5**0.5)[score.argmin()]
        step = np.argmax(score <= good_enough)
        return predict(np.arange(len(x)), series, penalties[: step + 1], new[None])[0, -1]

    with warnings.catch_warnings(action="ignore"):
        return np.array([predict_one(series) for series in y.T])


def _all_subsets(x: np.ndarray, y: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the BIC and the prediction (subset, series). A subset's number has a bit a member."""
    n, p = x.shape
    centred = x - x.mean(axis=0)
    gram = centred.T @ centred
    cov = centred.T @ y
    rss = np.tile(n * y.var(axis=0), (2**p, 1))
    predicted = np.tile(y.mean(axis=0), (2**p, 1))
    for size in range(1, p + 1):
        members = np.array(list(itertools.combinations(range(p), size)))
        coef = np.linalg.inv(gram[members[..., None], members[:, None]]) @ cov[members]
        numbers = (1 << members).sum(axis=1)
        rss[numbers] -= np.einsum("smr,smr->sr", coef, cov[members])
        predicted[numbers] += ((new - x.mean(axis=0))[members][:, None] @ coef)[:, 0]
    return n * np.log(rss) + np.log(n) * np.bitwise_count(np.arange(2**p))[:, None], predicted


def _best_subset(x: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    bic, predicted = _all_subsets(x, y, new)
    return predicted[bic.argmin(axis=0), np.arange(y.shape[1])]


def _stepwise(x: np.ndarray, y: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Make the best single move by BIC in all series at once, by sweeping their cross-products."""
    n, p = x.shape
    series = np.arange(y.shape[1])
    both = np.concatenate([np.broadcast_to(x.T, (len(series), p, n)), y.T[:, None]], axis=1)
    both -= both.mean(axis=2, keepdims=True)
    swept = both @ both.swapaxes(1, 2)
    inside = np.zeros((len(series), p), bool)
    while len(series):
        now = swept[series]
        ratios = 1 - now[:, :p, p] ** 2 / (now.diagonal(0, 1, 2)[:, :p] * now[:, p, p, None])
        changes = n * np.log(ratios) + np.where(inside[series], -1, 1) * np.log(n)
        helps = changes.min(axis=1) < 0
        series = series[helps]
        moving = changes.argmin(axis=1)[helps]
        column = swept[series, moving]
        pivot = swept[series, moving, moving][:, None]
        swept[series] -= column[:, :, None] * (column / pivot)[:, None]
        swept[series, moving] = swept[series, :, moving] = column / np.abs(pivot)
        swept[series, moving, moving] = -1 / pivot[:, 0]
        inside[series, moving] ^= True
    return y.mean(axis=0) + (swept[:, :p, p] * inside) @ (new - x.mean(axis=0))


def _skill_test(
    job: str, peer: str, predict: Peer, y: np.ndarray, x: np.ndarray, n_timed: int, **options: str
) -> Race:
    """Race a hindcast with its p-value. The peer's time on `n_timed` series is scaled to all."""

    def loop() -> Timed:
        noise = np.random.default_rng(0).standard_normal((YEARS, n_timed - 1))
        series = np.column_stack([y, noise])
        start = time.perf_counter()
        found = [predict(x[train], series[train], x[year])[0] for train, (year,) in FOLDS]
        return Timed((time.perf_counter() - start) * (1 + REPLICATES) / n_timed, [found])

    def ours() -> list[np.ndarray]:
        check = cr.hindcast(y, x, replicates=REPLICATES, **options)
        assert check.pvalue < 0.05, "With no skill, most of the replicates are not run."
        return [check.predicted.values]

    return Race(f"p-value of one series, {job}", f"{peer}, points", ours, loop)


def hindcast_tests() -> Iterator[Race]:
    rng = np.random.default_rng(0)
    smooth = gaussian_filter(rng.normal(size=(YEARS, 15, 30)), (0, 1.5, 1.5))
    pool = smooth / smooth.std() + 0.3 * rng.normal(size=smooth.shape)
    rain = pool[:, 6:9, 10:14].mean(axis=(1, 2)) + 0.3 * rng.normal(size=YEARS)
    job = "lasso on a pool of 450 cells"
    cells = pool.reshape(YEARS, -1)
    yield _skill_test(job, "lars_path in a loop", _lasso_by_lars, rain, cells, 5, method="lasso")

    y, x = problem(YEARS, 12, 1, 0.8 * (np.arange(12) % 4 == 0))
    peers = {
        "subset": ("every subset, in NumPy", _best_subset),
        "stepwise": ("sweeps in NumPy", _stepwise),
    }
    for method, (peer, predict) in peers.items():
        job = f"{method} by BIC among 12 indices"
        yield _skill_test(job, peer, predict, y[:, 0], x, 1 + REPLICATES, method=method)
