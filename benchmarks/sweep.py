"""Time every feature on inputs that it was not tuned to, through the library and the command.

Usage: python benchmarks/sweep.py [FEATURE ...]. A cost is the time for each value and term, as a
multiple of the same feature's on a monthly field with one predictor.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import climreg as cr
from files import CLIMREG
from timing import best_time

# A monthly field of one degree.
VALUES = 540 * 180 * 360


@dataclass(frozen=True)
class Input:
    rows: int = 540
    step: str = "MS"
    size: float = 1
    dtype: type = np.float32
    time_last: bool = False
    predictors: int = 1
    cycle: bool = False
    gaps: str = ""
    own_predictor: bool = False

    def make(self, share: float) -> tuple[xr.DataArray, dict[str, xr.DataArray]]:
        """Give y and x, with a `share` of the usual number of values."""
        rng = np.random.default_rng(3)
        cells = max(1, int(VALUES * share * self.size / self.rows))
        time = {"time": pd.date_range("1979-01", periods=self.rows, freq=self.step)}
        values = rng.standard_normal((self.rows, cells), self.dtype)
        values[:, 1:][:, rng.random(cells - 1) < 0.3] = np.nan
        if self.gaps == "random":
            values[rng.random(values.shape, np.float32) < 0.1] = np.nan
        elif self.gaps == "late starts":
            values[np.arange(self.rows)[:, None] < rng.integers(self.rows // 2, size=cells)] = (
                np.nan
            )
        y = xr.DataArray(values, time, ("time", "cell"), "y")
        x = {
            f"x{k}": xr.DataArray(rng.normal(size=self.rows), time) for k in range(self.predictors)
        }
        if self.own_predictor:
            x["x0"] = y.copy(data=rng.standard_normal(y.shape, self.dtype))
        return (y.T.copy(data=values.T.copy()) if self.time_last else y), x

    @property
    def cycle_terms(self) -> int:
        return self.cycle * (11 if self.step == "MS" else 8)


USUAL = Input()
INPUTS = {
    "30 years": Input(30, "YS"),
    "14,610 days": Input(14_610, "D"),
    "541 months, a prime": Input(541),
    "time last": Input(time_last=True),
    "float64": Input(dtype=np.float64),
    "20 predictors": Input(predictors=20),
    "cycle, monthly": Input(cycle=True),
    "cycle, daily": Input(14_610, "D", cycle=True),
    "10% random gaps": Input(gaps="random", size=0.2),
    "late starts": Input(gaps="late starts", size=0.2),
    "a predictor field": Input(own_predictor=True, size=0.2),
    "a hundredth the size": Input(size=0.01),
    "four times the size": Input(size=4),
}


def fitted(job: Callable[[cr.Fit, dict], object]) -> Callable[..., Callable[[], object]]:
    def prepare(y: xr.DataArray, x: dict, **options: bool) -> Callable[[], object]:
        fit = cr.regress(y, x, **options)
        return lambda: job(fit, x)

    return prepare


def called(function: Callable, **own: object) -> Callable[..., Callable[[], object]]:
    return lambda y, x, **options: lambda: function(y, x, **own, **options)


def without_x(function: Callable, **own: object) -> Callable[..., Callable[[], object]]:
    return lambda y, _, **options: lambda: function(y, **own, **options)


def of_counts(y: xr.DataArray, x: dict, **options: bool) -> Callable[[], object]:
    counts = abs(3 * y).round()
    return lambda: cr.regress(counts, x, family="poisson", **options)


def verified(y: xr.DataArray, _: dict, **options: bool) -> Callable[[], object]:
    forecast = y.roll(time=1)
    return lambda: cr.verify(y, forecast, **options)


# Each feature's share of the usual size, the call, and the words of the command.
FEATURES = {
    "classical": (1, called(cr.regress, errors="classical"), "regress --errors classical"),
    "default": (0.5, called(cr.regress), "regress"),
    "gls": (0.1, called(cr.regress, errors="gls"), "regress --errors gls"),
    "hac": (0.1, called(cr.regress, errors="hac"), "regress --errors hac"),
    "Sen": (0.01, without_x(cr.trend, method="sen"), "trend --method sen"),
    "break": (0.02, without_x(cr.trend, breaks="best"), "trend --breaks best"),
    "Poisson": (0.05, of_counts, ""),
    "quantile": (0.02, called(cr.regress, quantile=0.9), "regress --quantile 0.9"),
    "EOF": (0.05, without_x(cr.eof, modes=3), ""),
    "verify": (0.02, verified, ""),
    "anova": (0.2, fitted(lambda fit, _: fit.anova()), "regress --anova"),
    "predict": (0.2, fitted(lambda fit, x: fit.predict({k: v[-3:] for k, v in x.items()})), ""),
    "diagnostics": (0.02, fitted(lambda fit, _: fit.diagnostics()), "regress --diagnostics"),
    "correlate": (0.2, called(cr.correlate), "correlate"),
    "Spearman": (0.05, called(cr.correlate, method="spearman"), "correlate --method spearman"),
    "subset": (0.1, called(cr.select), "select"),
    "lasso": (0.03, called(cr.select, method="lasso"), "select --method lasso"),
    "hindcast": (0.01, called(cr.hindcast, replicates=99), "hindcast --replicates 99"),
    "anomalies": (0.5, lambda y, _, **options: lambda: cr.anomalies(y), "trend --anomalies"),
}


def cost(feature: str, case: Input) -> float:
    """Give the seconds for each value and term, or NaN if the feature refuses such an input."""
    share, prepare, _ = FEATURES[feature]
    y, x = case.make(share)
    run = prepare(y, x, cycle=case.cycle)
    uses_x = feature not in ("Sen", "break", "EOF", "verify", "anomalies")
    terms = 1 + (case.predictors if uses_x else 1) + case.cycle_terms * (feature != "anomalies")
    try:
        return best_time(run, 0.1)[0] / y.size / terms
    except cr.ClimregError:
        return np.nan


def through_the_command(feature: str, case: Input) -> tuple[float, float]:
    """Give the seconds of the whole process, and those of the same work in the library."""
    share, prepare, words = FEATURES[feature]
    (y, x), (verb, *options) = case.make(share), words.split()
    with tempfile.TemporaryDirectory() as folder:
        xr.Dataset({"y": y, **x}).to_netcdf(Path(folder, "data.nc"))
        line = [CLIMREG, verb, "data.nc:y", *["-x", "x0"] * (verb != "trend"), *options]
        line += ["--no-cycle", "-o", "out.nc"]
        whole = best_time(
            lambda: subprocess.run(line, cwd=folder, capture_output=True, check=True), 0
        )
    return whole[0], best_time(prepare(y, x, cycle=False), 0)[0]


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def as_text(ratio: float) -> str:
    """Write a multiple, in bold if it is above 3."""
    if np.isnan(ratio):
        return ""
    digits = f"{ratio:.0f}" if ratio >= 10 else f"{ratio:.1f}"
    return f"**{digits}**" if ratio > 3 else digits


def main(features: list[str]) -> None:
    row("feature", "ns", *INPUTS)
    row(*["---"] * (2 + len(INPUTS)))
    for feature in features:
        usual = cost(feature, USUAL)
        ratios = [as_text(cost(feature, case) / usual) for case in INPUTS.values()]
        row(feature, f"{1e9 * usual:.3g}", *ratios)
    print()
    row("command", "values", "whole process", "the feature alone, in the library")
    row(*["---"] * 4)
    for feature in features:
        share, _, words = FEATURES[feature]
        if words:
            seconds = [f"{each:.2f} s" for each in through_the_command(feature, USUAL)]
            row(f"`{words}`", f"{VALUES * share / 1e6:.2g} million", *seconds)


if __name__ == "__main__":
    main(sys.argv[1:] or list(FEATURES))
