"""Races for variable selection. Those against R run where it has the peer installed."""

import itertools
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from sklearn.linear_model import LassoCV

import climreg as cr
from timing import Race, Timed, different_jobs


def problem(
    n: int, p: int, cells: int, coef: np.ndarray, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Give y (row, cell) with noise of sd 1, and predictors correlated 0.5^|i-j|."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, p))
    for k in range(1, p):
        x[:, k] = 0.5 * x[:, k - 1] + 0.75**0.5 * x[:, k]
    return (x @ coef)[:, None] + rng.normal(size=(n, cells)), x


def in_r(package: str, timed: str, answer: str, **arrays: np.ndarray) -> Callable[[], Timed] | None:
    """Give a run of `fit <- timed` that R times itself, or None where it lacks the package."""
    probe = ["Rscript", "-e", f"library({package})"]
    if (
        not shutil.which("Rscript")
        or subprocess.run(probe, capture_output=True, check=False).returncode
    ):
        return None
    reads = [
        f"{name} <- matrix(readBin('{name}', 'double', {each.size}), {len(each)})"
        for name, each in arrays.items()
    ]
    script = f"""
        library({package}); {"; ".join(reads)}; times <- c()
        while (length(times) < 2 && sum(times) < 10 || sum(times) < 3)
          times <- c(times, system.time(fit <- {timed})[["elapsed"]])
        writeBin(as.double(c(min(times), {answer})), "out")"""

    def run() -> Timed:
        with tempfile.TemporaryDirectory() as folder:
            for name, each in arrays.items():
                each.T.tofile(Path(folder, name))
            subprocess.run(["Rscript", "-e", script], cwd=folder, capture_output=True, check=True)
            out = np.fromfile(Path(folder, "out"))
        return Timed(out[0], [out[1:]])

    return run


def _at_cells() -> Iterator[Race]:
    y, x = problem(70, 12, 10_240, 0.4 * (np.arange(12) % 4 == 0))
    leaps = in_r(
        "leaps",
        "apply(y, 2, function(v) { s <- summary(regsubsets(x, v, nvmax = 12)); "
        "s$which[which.min(s$bic), -1] & min(s$bic) < log(70) })",
        "t(fit)", x=x, y=y,
    )  # fmt: skip
    if leaps:
        job, peer = "best subset at 10,240 cells, n = 70, 12 candidates", "leaps in a loop"
        yield Race(job, peer, lambda: [cr.select(y, x).selected[1:].values.ravel()], leaps)
        yield Race(
            "the same, default criterion", f"{peer}, classical",
            lambda: [cr.select(y, x, time=True).selected], leaps, check=different_jobs,
        )  # fmt: skip


def _lasso_at_cells() -> Race:
    y, x = problem(120, 20, 2000, 0.4 * (np.arange(20) % 4 == 0))
    unit = (x - x.mean(axis=0)) / x.std(axis=0)

    def loop() -> Timed:
        start = time.perf_counter()
        coef = np.array([LassoCV(cv=5).fit(unit, each).coef_ for each in y.T]).T
        return Timed(time.perf_counter() - start, [coef])

    def same_models(ours: list, theirs: list) -> None:
        # LassoCV scales once and not in each fold, so it may settle on a neighbouring penalty.
        assert np.median(np.abs(ours[0] - theirs[0]).max(axis=0)) < 0.01

    return Race(
        "lasso, 5 folds, 100 penalties, at 2,000 cells, n = 120, 20 candidates",
        "LassoCV in a loop",
        lambda: [cr.select(y, unit, method="lasso", rule="min").coef[1:].values],
        loop,
        check=same_models,
    )


def _large_searches() -> Iterator[Race]:
    for p in (40, 50, 60):
        y, x = problem(500, p, 1, 0.15 * (np.arange(p) % 4 == 0))
        total = np.sum((y - y.mean()) ** 2)
        if p == 40:
            job, call, answer = "best subset of every size", "lmSubsets(x, y)", "deviance(fit)"

            def ours(y=y, x=x, total=total):
                return [total * (1 - cr.select(y[:, 0], x).path()["r2"].values[1:, 0])]
        else:
            job, call, answer = "best subset by BIC", "lmSelect(x, y)", "unlist(fit$subset[1, -1])"

            def ours(y=y, x=x):
                return [cr.select(y[:, 0], x).selected[1:].values]

        if theirs := in_r("lmSubsets", call, answer, x=x, y=y):
            yield Race(f"{job}, n = 500, {p} candidates", "lmSubsets", ours, theirs)


def _wide_lasso() -> Iterator[Race]:
    y, x = problem(500, 5000, 1, 0.5 * (np.arange(5000) % 250 == 0))
    y, scale = y[:, 0], x.std(axis=0)
    centred = x - x.mean(axis=0)
    penalties = np.geomspace(1, 0.01, 100) * np.abs(y @ centred / scale).max() / 500

    def no_worse(ours: list, theirs: list) -> None:
        mine, other = (
            np.mean((y - y.mean() - coef @ centred.T) ** 2, axis=1) / 2
            + penalties * (np.abs(coef) @ scale)
            for coef in (ours[0], theirs[0].reshape(100, -1))
        )
        assert (mine <= other * (1 + 1e-12)).all()

    if theirs := in_r(
        "glmnet", "glmnet(x, y, lambda = l)", "as.matrix(fit$beta)", x=x, y=y, l=penalties
    ):
        yield Race(
            "lasso path, 500 x 5,000, 100 penalties down to 1%",
            "glmnet",
            lambda: [cr.select(y, x, method="lasso", penalty=penalties[-1]).path()["coef"].values],
            theirs,
            check=no_worse,
        )


def _every_subset(y: np.ndarray, x: np.ndarray, n_folds: int) -> np.ndarray:
    """Give each cell's least sum of squared held-out errors, trying every subset in NumPy.

    Neither leaps nor scikit-learn searches by these criteria. Subsets of one size are fitted
    together, and serve all the cells. Held-out errors come from the fit on all rows.
    """
    n, p = x.shape
    folds = np.array_split(np.arange(n), n_folds)
    least = np.full(y.shape[1], np.inf)
    for size in range(p + 1):
        subsets = itertools.combinations(range(p), size)
        while batch := list(itertools.islice(subsets, max(1, 2000 // y.shape[1]))):
            columns = x.T[np.array(batch, int)].swapaxes(1, 2)
            basis = np.linalg.qr(np.insert(columns, 0, 1, axis=2)).Q
            squares = _held_out_squares(basis, y - basis @ (basis.swapaxes(1, 2) @ y), folds)
            least = np.minimum(least, squares.min(axis=0))
    return least


def _held_out_squares(basis: np.ndarray, residuals: np.ndarray, folds: list) -> np.ndarray:
    """Give (subset, cell), from orthonormal `basis` (subset, row, term) and `residuals`."""
    if len(folds) == basis.shape[1]:
        weights = (1 - np.vecdot(basis, basis)) ** -2
        return (weights[:, None] @ np.square(residuals, out=residuals))[:, 0]
    total = 0
    for fold in folds:
        rows = slice(fold[0], fold[-1] + 1)
        spare = np.eye(len(fold)) - basis[:, rows] @ basis[:, rows].swapaxes(1, 2)
        errors = np.linalg.inv(spare) @ residuals[:, rows]
        total += np.einsum("src,src->sc", errors, errors)
    return total


def _by_held_out_error(criterion: str, job: str, y: np.ndarray, x: np.ndarray) -> Race:
    """Race on y (row, cell). Cells with gaps of their own are timed on a sample, and scaled up."""
    has_gaps = np.isnan(y).any()
    n_tried = min(y.shape[1], 10) if has_gaps else y.shape[1]

    def brute_force() -> Timed:
        start = time.perf_counter()
        scores = []
        for cells in np.array_split(y[:, :n_tried], n_tried if has_gaps else 1, axis=1):
            known = ~np.isnan(cells[:, 0])
            n = known.sum()
            if criterion == "press":
                scores.append(_every_subset(cells[known], x[known], n))
            else:
                scores.append(_every_subset(cells[known], x[known], 5) / n)
        return Timed((time.perf_counter() - start) * y.shape[1] / n_tried, [np.hstack(scores)])

    return Race(
        f"best subset by {criterion}, {job}",
        "every subset, in NumPy",
        lambda: [cr.select(y, x, criterion=criterion).score.values[:n_tried]],
        brute_force,
    )


def criteria() -> Iterator[Race]:
    field, x = problem(70, 12, 10_240, 0.4 * (np.arange(12) % 4 == 0))
    series, many = problem(70, 18, 1, 0.4 * (np.arange(18) % 4 == 0))
    gaps = np.random.default_rng(1).random(field.shape) < 0.05
    jobs = {
        "10,240 cells, n = 70, 12 candidates": (field, x),
        "the same with 5% random gaps": (np.where(gaps, np.nan, field), x),
        "one series, n = 70, 18 candidates": (series, many),
    }
    for criterion in ("press", "cv"):
        for job, data in jobs.items():
            yield _by_held_out_error(criterion, job, *data)


def searches() -> Iterator[Race]:
    yield from _at_cells()
    yield from _large_searches()


def lassos() -> Iterator[Race]:
    yield from _wide_lasso()
    yield _lasso_at_cells()
