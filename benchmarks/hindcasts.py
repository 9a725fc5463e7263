"""Races for hindcasts: 10,000 cells, 40 years, 12 candidates, and a 5-year window withheld."""

import time
from collections.abc import Iterator

import numpy as np
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_predict

import climreg as cr
from selection import in_r, problem
from timing import Race, Timed

YEARS, CELLS = 40, 10_000
# A peer that loops over cells is timed on these, and its time is scaled to them all.
SAMPLE = 250
FOLDS = [(np.flatnonzero(abs(np.arange(YEARS) - year) > 2), [year]) for year in range(YEARS)]
POINTS = {"intervals": False, "replicates": 0}
STAGES = {
    "point predictions": POINTS,
    "with intervals, probabilities and their scores": {"replicates": 0},
    "and p-values: the default": {},
}


def races() -> Iterator[Race]:
    y, x = problem(YEARS, 12, CELLS, 0.4 * (np.arange(12) % 4 == 0))

    def ours(cells: int = CELLS, **options: object):
        return lambda: [cr.hindcast(y, x, **options).predicted.values[:, :cells].T.ravel()]

    def together() -> list[np.ndarray]:
        return [cross_val_predict(LinearRegression(), x, y, cv=FOLDS).T.ravel()]

    def one_by_one() -> Timed:
        start = time.perf_counter()
        found = [cross_val_predict(LinearRegression(), x, each, cv=FOLDS) for each in y.T[:SAMPLE]]
        return Timed((time.perf_counter() - start) * CELLS / SAMPLE, [np.ravel(found)])

    job = "least squares, point predictions"
    yield Race(job, "cross_val_predict, cell by cell", ours(SAMPLE, **POINTS), one_by_one, 200)
    for stage, options in STAGES.items():
        peer, target = "cross_val_predict, multi-output, points", 2 * (options is POINTS)
        yield Race(f"least squares, {stage}", peer, ours(**options), together, target)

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
                50 * (options is POINTS),
            )
