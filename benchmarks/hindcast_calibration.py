"""Print how often hindcasts find skill in noise, and how well their intervals cover.

Usage: python benchmarks/hindcast_calibration.py [CELLS]
"""

import sys
from collections.abc import Callable

import numpy as np
import pandas as pd

import climreg as cr
from calibration import autoregression, markdown
from search_calibration import noise as red_noise

YEARS = 40
REDRAWS = 10
SCORES = ("r", "rpss", "roc_area", "coverage")
Draw = Callable[[np.random.Generator, int], tuple[np.ndarray, object]]


def noise(y_lag1: float, x_lag1: float, n_candidates: int, signal: float = 0) -> Draw:
    def draw(rng: np.random.Generator, cells: int) -> tuple[np.ndarray, np.ndarray]:
        x = autoregression(rng, x_lag1, YEARS, n_candidates)
        return autoregression(rng, y_lag1, YEARS, cells) + signal * x[:, :1].sum(
            1, keepdims=True
        ), x

    return draw


def rainfall(signal: float, n_candidates: int) -> Draw:
    """Gamma amounts of shape 1.5, whose mean grows with the first predictor."""

    def draw(rng: np.random.Generator, cells: int) -> tuple[np.ndarray, np.ndarray]:
        x = rng.standard_normal((YEARS, n_candidates))
        return rng.gamma(1.5, size=(YEARS, cells)) * np.exp(signal * x[:, :1]), x

    return draw


def with_gaps(rng: np.random.Generator, cells: int) -> tuple[np.ndarray, np.ndarray]:
    y, x = noise(0.6, 0.8, 3)(rng, cells)
    return np.where(rng.random(y.shape) < 0.2, np.nan, y), x


def own_predictor(rng: np.random.Generator, cells: int) -> tuple[np.ndarray, dict]:
    return autoregression(rng, 0.6, YEARS, cells), {"x": autoregression(rng, 0.8, YEARS, cells)}


BEST_FIVE = {"method": "forward", "criterion": "aic", "max_terms": 5}
RED = noise(0.6, 0.8, 10)
NULLS = {
    "white, best 5 of 200 by forward selection": (noise(0, 0, 200), BEST_FIVE),
    "white, shortlist of 5 of 200": (noise(0, 0, 200), {"shortlist": 5}),
    "AR 0.6, 10 AR 0.8 candidates, ols": (RED, {}),
    "the same, subset": (RED, {"method": "subset"}),
    "the same, lasso": (RED, {"method": "lasso"}),
    "the same, pcr": (RED, {"method": "pcr"}),
    "the same, ols, blocks": (RED, {"validation": "blocks"}),
    "the same, ols, forward": (RED, {"validation": "forward"}),
    "the same, ols, one year left out": (RED, {"leave_out": 1}),
    "AR 0.6, a trend alone": (noise(0.6, 0, 0), {"trend": True}),
    "AR 0.6, 3 predictors, 20% gaps": (with_gaps, {}),
    "AR 0.6, an AR 0.8 predictor field": (own_predictor, {}),
    "gamma, 10 candidates, subset": (rainfall(0, 10), {"method": "subset"}),
}
SIGNALS = {
    "white, best 5 of 200 by forward selection": (noise(0, 0, 200, 1), BEST_FIVE),
    "white, 1 predictor, ols": (noise(0, 0, 1, 1), {}),
    "white, 10 candidates, ols": (noise(0, 0, 10, 1), {}),
    "the same, subset": (noise(0, 0, 10, 1), {"method": "subset"}),
    "the same, lasso": (noise(0, 0, 10, 1), {"method": "lasso"}),
    "the same, pcr": (noise(0, 0, 10, 1), {"method": "pcr"}),
    "AR 0.6, 10 AR 0.8 candidates, ols": (noise(0.6, 0.8, 10, 1), {}),
    "the same with subset": (noise(0.6, 0.8, 10, 1), {"method": "subset"}),
    "gamma, 1 predictor": (rainfall(0.6, 1), {}),
    "gamma, transform none": (rainfall(0.6, 1), {"transform": "none"}),
    "gamma, transform log": (rainfall(0.6, 1), {"transform": "log"}),
}


def outcome(draw: Draw, options: dict, cells: int, redraws: int = REDRAWS) -> pd.Series:
    """Average over cells, and over fresh draws of the predictors and of the null."""
    rng, rows = np.random.default_rng(2031), []
    for seed in range(redraws):
        y, x = draw(rng, cells // redraws)
        x = x if np.size(x) else None
        check = cr.hindcast(y, x, time=True, level=0.9, seed=seed, **options)
        means = check.dataset[[name for name in SCORES if name in check.dataset]].mean()
        rows.append(
            {name: float(each) for name, each in means.items()}
            | {"significant, %": 100 * float((check.pvalue <= 0.05).mean())}
        )
    table = pd.DataFrame(rows).mean()
    if "coverage" in table:
        table["90% intervals cover, %"] = 100 * table.pop("coverage")
    return table


def of_modes(options: dict, lag1: float, signal: float) -> pd.Series:
    """Average over 100 pairs of fields of 60 cells, each made of three patterns and local noise."""
    rng = np.random.default_rng(0)

    def red(count: int) -> np.ndarray:
        return red_noise(rng, lag1, YEARS, count).to_numpy()

    rows = []
    for seed in range(100):
        of_x = red(3)
        of_y = signal * of_x + np.sqrt(1 - signal**2) * red(3)
        y, x = (series @ rng.normal(size=(3, 60)) + red(60) for series in (of_y, of_x))
        check = cr.hindcast(y, pool=x, time=True, level=0.9, seed=seed, replicates=99, **options)
        means = {name: float(check[name].mean()) for name in ("r", "rpss")}
        shares = {"significant, %": check.pvalue <= 0.05, "90% intervals cover, %": check.coverage}
        rows.append(means | {name: 100 * float(each.mean()) for name, each in shares.items()})
    return pd.DataFrame(rows).mean()


def modes_table() -> pd.DataFrame:
    methods = {
        "pcr": {"method": "pcr"},
        "cca": {"method": "cca"},
        "cca, modes (5, 4, 4)": {"method": "cca", "components": (5, 4, 4)},
    }
    cases = {"white noise": (0, 0), "AR 0.6 noise": (0.6, 0), "patterns at r = 0.7": (0, 0.7)}
    rows = {
        f"{name}: {method}": of_modes(options, *case)
        for name, case in cases.items()
        for method, options in methods.items()
    }
    return pd.DataFrame(rows).T


def show(table: pd.DataFrame, title: str) -> None:
    digits = {name: 1 if "%" in name else 2 for name in table}
    print(markdown(table.round(digits).rename_axis(title), 2))


if __name__ == "__main__":
    cells = int(sys.argv[1]) if len(sys.argv) > 1 else 4000
    for title, cases in {"no signal": NULLS, "a real signal": SIGNALS}.items():
        table = pd.DataFrame({name: outcome(*case, cells) for name, case in cases.items()}).T
        show(table, title)
    show(modes_table(), "fields")
