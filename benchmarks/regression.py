"""Races for trends and multiple regression."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xarray as xr
import xskillscore
from scipy.special import stdtr

import climreg as cr
from timing import Race

MONTHS = pd.date_range("1979-01", periods=540, freq="MS", name="time")
DECADES = xr.DataArray((np.arange(540) - 269.5) / 120, {"time": MONTHS})


def field(gaps: float = 0.0) -> xr.DataArray:
    """Make 540 months x 360 x 720 of float32 noise, with 30% of the cells masked at random."""
    rng = np.random.default_rng(0)
    values = rng.standard_normal((540, 360, 720), dtype=np.float32)
    values[:, rng.random((360, 720)) < 0.3] = np.nan
    for step in values if gaps else ():
        step[rng.random(step.shape) < gaps] = np.nan
    grid = {"lat": np.arange(-89.75, 90, 0.5), "lon": np.arange(0.25, 360, 0.5)}
    return xr.DataArray(values, {"time": MONTHS} | grid, name="tas", attrs={"units": "K"})


def tuned_by_hand(values: np.ndarray, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Do the classical test with no spare pass or copy. The first step is taken for the mask."""
    valid = ~np.isnan(values[0])
    y = np.compress(valid.ravel(), values.reshape(len(values), -1), axis=1).astype(np.float64)
    inverse = np.linalg.pinv(design)
    beta = inverse @ y
    y -= design @ beta
    return _on_map(valid, inverse, beta, np.einsum("tc,tc->c", y, y))


def _on_map(
    valid: np.ndarray, inverse: np.ndarray, beta: np.ndarray, rss: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    df = inverse.shape[1] - len(inverse)
    stderr = np.sqrt(np.outer((inverse**2).sum(axis=1), rss / df))
    coef, pvalue = np.full((2, len(beta), *valid.shape), np.nan)
    coef[:, valid], pvalue[:, valid] = beta, 2 * stdtr(df, -np.abs(beta / stderr))
    return coef, pvalue


def _tested(fit: cr.Fit) -> tuple[np.ndarray, np.ndarray]:
    return fit.coef.values, fit.pvalue.values


def maps() -> Iterator[Race]:
    y = field()
    indices = np.random.default_rng(1).normal(size=(540, 4))
    line = np.column_stack([np.ones(540), DECADES])
    options = {"cycle": False, "errors": "classical"}
    size = {"input_bytes": y.nbytes}
    for job, x, design in [
        ("trend map", None, line),
        ("6 terms", indices, np.hstack([line, indices])),
    ]:
        yield Race(
            f"{job}, classical",
            "NumPy, tuned",
            lambda x=x: _tested(cr.regress(y, x, trend=True, **options)),
            partial(tuned_by_hand, y.values, design),
            **size,
        )

    def effective() -> list[xr.DataArray]:
        xskillscore.pearson_r_eff_p_value(DECADES, y, dim="time")
        return [xskillscore.linslope(DECADES, y, dim="time")]

    # The tests differ, so only the slopes can agree; the peer sums in single precision.
    yield Race(
        "trend map, default test",
        "xskillscore",
        lambda: [cr.trend(y, cycle=False)["trend"]],
        effective,
        atol=1e-6,
        **size,
    )
    yield Race(
        "trend map, default test",
        "NumPy, tuned, classical",
        lambda: [cr.trend(y, cycle=False).coef],
        lambda: tuned_by_hand(y.values, line)[:1],
        **size,
    )
    yield Race(
        "6 terms, default test",
        "NumPy, tuned, classical",
        lambda: [cr.regress(y, indices, trend=True, cycle=False).coef],
        lambda: tuned_by_hand(y.values, np.hstack([line, indices]))[:1],
        **size,
    )
    months = np.equal.outer(MONTHS.month, np.arange(1, 13))
    yield Race(
        "trend map and annual cycle, default test",
        "NumPy, tuned, classical",
        lambda: [cr.trend(y)["trend"]],
        lambda: [tuned_by_hand(y.values, np.column_stack([months, DECADES]))[0][-1]],
        **size,
    )


def gappy_maps() -> Iterator[Race]:
    y = field(gaps=0.1)

    def skipping() -> list[xr.DataArray]:
        tests = (xskillscore.linslope, xskillscore.pearson_r_p_value)
        return [test(DECADES, y, dim="time", skipna=True) for test in tests]

    yield Race(
        "10% gaps, classical",
        "xskillscore",
        lambda: [each[1] for each in _tested(cr.trend(y, cycle=False, errors="classical"))],
        skipping,
        atol=1e-5,
        input_bytes=y.nbytes,
    )
    yield Race(
        "10% gaps, default test",
        "xskillscore, classical",
        lambda: [cr.trend(y, cycle=False)["trend"]],
        lambda: skipping()[:1],
        atol=1e-5,
        input_bytes=y.nbytes,
    )


def tables() -> Iterator[Race]:
    rng = np.random.default_rng(2)
    x, y = pd.DataFrame(rng.normal(size=(1_000_000, 20))), rng.normal(size=1_000_000)

    def tested(result: sm.regression.linear_model.RegressionResults) -> list[pd.Series]:
        return [result.params, result.pvalues]

    yield Race(
        "table of 1,000,000 x 20",
        "statsmodels",
        lambda: _tested(cr.regress(y, x)),
        lambda: tested(sm.OLS(y, sm.add_constant(x)).fit()),
    )
    small = pd.DataFrame(rng.normal(size=(100, 6)), columns=list("yabcde"))
    yield Race(
        "table of 100 x 5",
        "statsmodels formula",
        lambda: _tested(cr.regress(small["y"], small[list("abcde")])),
        lambda: tested(smf.ols("y ~ a + b + c + d + e", small).fit()),
    )
