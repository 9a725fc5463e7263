"""Print the false-positive rate and the power of each test, on simulated noise.

Usage: python benchmarks/calibration.py [REPLICATES]
"""

import sys
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from scipy import linalg, signal

import climreg as cr

LENGTHS = (30, 60, 120, 480)
DESIGNS = ("trend", "white index", "AR 0.8 index", "trend + 3")
# Each noise is (autoregressive, moving-average) coefficients; "frac" is fractional, d = 0.2.
NOISES = {
    "white": ((), ()),
    "AR -0.3": ((-0.3,), ()),
    "AR 0.3": ((0.3,), ()),
    "AR 0.6": ((0.6,), ()),
    "AR 0.8": ((0.8,), ()),
    "ARMA": ((0.85,), (-0.45,)),
    "ENSO": ((1.2, -0.35), ()),
    "frac": ((), ()),
    "skewed": ((0.5,), ()),
}
TESTS = ("serial", "classical", "neff", "hac", "hc3", "gls")
REDRAWS = 20
BURN_IN = 200
# The effect, in true standard deviations of its estimate, that a perfect test finds in 80%.
EFFECT = 2.8


def autoregression(rng: np.random.Generator, lag1: float, *shape: int) -> np.ndarray:
    """Draw stationary AR(1) series of unit variance along the first axis."""
    shocks = rng.standard_normal(shape)
    shocks[1:] *= np.sqrt(1 - lag1**2)
    return signal.lfilter([1], [1, -lag1], shocks, axis=0)


def mixing_matrix(noise: str, n: int) -> np.ndarray:
    """Give the matrix that turns independent shocks into `n` values of the noise."""
    if noise == "frac":
        lag = np.arange(1, n)
        correlation = np.concatenate([[1], np.cumprod((lag - 0.8) / (lag - 0.2))])
        return linalg.cholesky(linalg.toeplitz(correlation), lower=True)
    ar, ma = NOISES[noise]
    return signal.lfilter([1, *ma], [1, *np.negative(ar)], np.eye(n + BURN_IN), axis=0)[BURN_IN:]


def predictors(rng: np.random.Generator, design: str, n: int) -> np.ndarray:
    """Draw a design's predictors. The first is the one tested."""
    lags = {"trend": [], "white index": [0], "AR 0.8 index": [0.8], "trend + 3": [0, 0.5, 0.8]}
    line = [np.arange(n) / n] if design.startswith("trend") else []
    return np.column_stack(line + [autoregression(rng, lag1, n) for lag1 in lags[design]])


def rates(replicates: int, tests: tuple[str, ...] = TESTS, *, power: bool = True) -> pd.DataFrame:
    """Give the percentage of rejections at 5% in each of the 144 cases."""
    rows = list(_trials(np.random.default_rng(2027), replicates // REDRAWS, tests, power))
    table = pd.DataFrame(rows, columns=["measure", "test", "design", "n", "noise", "rate"])
    return table.groupby(list(table.columns[:-1]), sort=False).mean().reset_index()


def _trials(
    rng: np.random.Generator, size: int, tests: tuple[str, ...], power: bool
) -> Iterator[tuple]:
    for n, noise in product(LENGTHS, NOISES):
        mixing = mixing_matrix(noise, n)
        for design, _ in product(DESIGNS, range(REDRAWS)):
            x, shape = predictors(rng, design, n), (mixing.shape[1], size)
            shocks = rng.exponential(size=shape) if noise == "skewed" else rng.normal(size=shape)
            samples = {"size": mixing @ shocks}
            if power:
                estimator = np.linalg.pinv(np.column_stack([np.ones(n), x]))[1]
                effect = EFFECT * np.linalg.norm(estimator @ mixing)
                samples["power"] = samples["size"] + effect * x[:, :1]
            for (measure, y), test in product(samples.items(), tests):
                pvalue = cr.regress(y, x, errors=test).pvalue.values[1]
                yield measure, test, design, n, noise, 100 * np.mean(pvalue <= 0.05)


def other_procedures(replicates: int, lengths: tuple[int, ...] = (60, 120, 480)) -> pd.DataFrame:
    """Give the size of the other tests, and the coverage of the intervals, under AR(1) noise."""
    rng, size = np.random.default_rng(2028), replicates // REDRAWS
    cases = [(n, lag1) for n, lag1 in product(lengths, (0, 0.3, 0.6, 0.8)) for _ in range(REDRAWS)]
    rows = [{"n": n, "AR": lag1} | _procedures(rng, n, lag1, size) for n, lag1 in cases]
    return 100 * pd.DataFrame(rows).groupby(["n", "AR"]).mean()


def _procedures(rng: np.random.Generator, n: int, lag1: float, size: int) -> dict[str, float]:
    years = pd.Index(1500 + np.arange(n + 24), name="year")
    noise = pd.DataFrame(autoregression(rng, lag1, n + 1, size), years[12:-11])
    y, following = noise[:-1], noise.iloc[-1].to_numpy()
    x = pd.DataFrame({a: autoregression(rng, a, n + 24) for a in (0, 0.5, 0.8)}, years)
    scan, line = cr.correlate(y, x[0.8], lags=range(-12, 13)), cr.trend(y)
    # A true correlation belongs to the processes, so each replicate needs an x of its own.
    own = pd.DataFrame(autoregression(rng, 0.8, n, size), y.index)
    r = cr.correlate(0.6 * own + 0.8 * y, {"x": own}).conf_int().values
    ahead, variance = line.predict(noise.index[-1:]), line.sigma2_interval().values
    outcomes = {
        "joint F": cr.regress(y, x, trend=True).test().pvalue <= 0.05,
        "Pearson": scan.pvalue.sel(lag=0) <= 0.05,
        "Spearman": cr.correlate(y, x[0.8], method="spearman").pvalue <= 0.05,
        "Sen": cr.trend(y, method="sen").pvalue[1] <= 0.05,
        "best lag": scan.best_lag().pvalue <= 0.05,
        "best lag, plain p": scan.pvalue.min("lag") <= 0.05,
        "covers r": (r[0] < 0.6) & (r[1] > 0.6),
        "covers new y": (ahead["lower"] < following) & (ahead["upper"] > following),
        "covers variance": (variance[0] < 1) & (variance[1] > 1),
    }
    return {name: float(np.mean(each)) for name, each in outcomes.items()}


def selection(replicates: int) -> pd.DataFrame:
    """Give the false picks among 10 AR 0.8 candidates at n = 120, and the power at 0.6 noise sd."""
    rng, rows = np.random.default_rng(2030), []
    ways = {
        "subset": {"time": True},
        "subset, classical": {},
        "stepwise": {"time": True, "method": "stepwise"},
        "lasso": {"time": True, "method": "lasso"},
    }
    for lag1, _ in product((0, 0.6), range(10 * REDRAWS)):
        noise = autoregression(rng, lag1, 120, max(1, replicates // REDRAWS // 10))
        x = autoregression(rng, 0.8, 120, 10)
        for name, options in ways.items():
            null, real = (
                cr.select(noise + b * x[:, :1], x, **options).selected.values for b in (0, 0.6)
            )
            rates = {
                "false picks on noise": null[1:].sum(axis=0).mean(),
                "beside a true predictor": real[2:].sum(axis=0).mean(),
                "which is found, %": 100 * real[1].mean(),
            }
            rows.append({"AR": lag1, "method": name} | rates)
    return pd.DataFrame(rows).groupby(["AR", "method"], sort=False).mean()


def overview(table: pd.DataFrame) -> pd.DataFrame:
    """Sum up each test over the cases."""
    size = table[table["measure"] == "size"].groupby("test", sort=False)["rate"]
    summary = size.agg(["min", "median", "max"]).add_prefix("size, ")
    summary["cases in 3-7%"] = size.agg(lambda rate: rate.between(3, 7).sum())
    summary["cases over 7.5%"] = size.agg(lambda rate: (rate > 7.5).sum())
    summary["mean power"] = table[table["measure"] == "power"].groupby("test")["rate"].mean()
    return summary


def markdown(table: pd.DataFrame, digits: int = 1) -> str:
    """Write a table for the docs."""
    table = table.round(digits).reset_index()
    lines = [table.columns, ["---"] * table.shape[1], *table.astype(str).to_numpy()]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines) + "\n"


def main(replicates: int) -> None:
    table = rates(replicates)
    print(f"All 144 cases, {replicates:,} replicates each, in percent\n")
    print(markdown(overview(table)))
    print("The default test in each case: size (power)\n")
    cases = table[table["test"] == "serial"].pivot_table(
        "rate", ["design", "n"], ["measure", "noise"], sort=False
    )
    print(markdown(cases["size"].map("{:.1f}".format) + cases["power"].map(" ({:.0f})".format)))
    print("The other procedures, with default settings\n")
    print(markdown(other_procedures(replicates)))
    print("Selection\n")
    print(markdown(selection(replicates), 2))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000)
