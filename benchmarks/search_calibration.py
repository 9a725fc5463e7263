"""How often the tests that follow a search reject a true null, and how well their intervals cover.

Usage: python benchmarks/search_calibration.py [bends|jumps|lags|several ...]
"""

import itertools
import sys
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import signal, stats

import climreg as cr

SERIES = 10_000
LENGTHS = (55, 140)
LAG1 = (0, 0.3, 0.6)
FIRST_YEAR = 1880


def noise(rng: np.random.Generator, lag1: float, n: int, count: int) -> pd.DataFrame:
    """Give yearly AR(1) series of unit variance."""
    shocks = rng.standard_normal((n, count))
    shocks[1:] *= np.sqrt(1 - lag1**2)
    years = pd.RangeIndex(FIRST_YEAR, FIRST_YEAR + n, name="year")
    return pd.DataFrame(signal.lfilter([1], [1, -lag1], shocks, axis=0), years)


def row(*cells: object) -> None:
    print(
        "| "
        + " | ".join(f"{100 * c:.1f}" if isinstance(c, np.floating) else str(c) for c in cells)
        + " |"
    )


def header(*titles: str) -> None:
    print()
    row(*titles)
    row(*["---"] * len(titles))


def breaks(shape: Callable[[np.ndarray], np.ndarray], jump: object) -> None:
    """Put a break at 30%, 50% or 80% of the record, of 2, 4 or 8 of its true standard errors."""
    header("n", "AR", "size", "classical", "size of trend", "power, 4 se", "least cover", "most")
    rng = np.random.default_rng(0)
    for n, lag1 in itertools.product(LENGTHS, LAG1):
        y = noise(rng, lag1, n, SERIES)
        null = cr.trend(y, breaks="best", jump=jump)
        classical = cr.trend(y, breaks="best", jump=jump, errors="classical")
        steps = np.arange(n)
        correlation = lag1 ** np.abs(steps - steps[:, None])
        covers = []
        powers = []
        for share, size in itertools.product((0.3, 0.5, 0.8), (2, 4, 8)):
            place = round(share * n)
            column = shape(steps - place)
            weights = np.linalg.pinv(np.column_stack([steps**0, steps, column]))[-1]
            effect = size * np.sqrt(weights @ correlation @ weights) * column
            fit = cr.trend(y.iloc[:, : SERIES // 4].add(effect, axis=0), breaks="best", jump=jump)
            time = FIRST_YEAR + place
            covers.append(((fit.break_lower <= time) & (time <= fit.break_upper)).values.mean())
            if size == 4:
                powers.append((fit.break_pvalue <= 0.05).values.mean())
        sizes = [null.break_pvalue, classical.break_pvalue, null.pvalue.sel(term="trend")]
        rejected = [(pvalue <= 0.05).values.mean() for pvalue in sizes]
        row(n, lag1, *rejected, np.mean(powers), np.min(covers), np.max(covers))


def lags() -> None:
    """Search 25 lags of an unrelated index, beside a trend."""
    header("n", "AR of y", "AR of x", "size", "as if the lag were known", "size of trend")
    rng = np.random.default_rng(1)
    for n, lag1, x_lag1 in itertools.product((55, 140, 384), (0, 0.6), (0, 0.6, 0.95)):
        rejected = []
        for _ in range(40):
            x = noise(rng, x_lag1, n + 24, 1)[0]
            y = noise(rng, lag1, n + 24, SERIES // 40).iloc[24:]
            fit = cr.regress(y, {"x": x}, trend=True, lags={"x": range(25)}, best_lags=True)
            test = fit.dataset.sel(term="x")
            as_if_known = 2 * stats.t.sf(abs(test["tvalue"]), test["df"])
            pvalues = [test["pvalue"], as_if_known, fit.pvalue.sel(term="trend")]
            rejected.append(np.mean(np.array(pvalues) <= 0.05, axis=1))
        row(n, lag1, x_lag1, *np.mean(rejected, axis=0))


def several(count: int = 300) -> None:
    """Count the bends that are found in a straight line, and in one with two plain bends."""
    header("n", "AR", "any bend in a line", "just two of two")
    rng = np.random.default_rng(2)
    for n, lag1 in itertools.product(LENGTHS, (0, 0.6)):
        y = noise(rng, lag1, n, count)
        zigzag = np.interp(np.arange(n), [0, n / 3, 2 * n / 3, n], [0, 6, 0, 6])
        found = [
            np.array([cr.trend(y[cell] + line, breaks="auto").break_time.size for cell in y])
            for line in (0, zigzag)
        ]
        row(n, lag1, np.mean(found[0] > 0), np.mean(found[1] == 2))


TABLES = {
    "bends": lambda: breaks(lambda since: np.maximum(since, 0), jump=False),
    "jumps": lambda: [breaks(lambda since: 1.0 * (since >= 0), jump) for jump in (True, "only")],
    "lags": lags,
    "several": several,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or TABLES:
        TABLES[name]()
