"""Races for the other models of the errors, and for what follows a fit.

statsmodels and SciPy take one series at a time. They fit a sample of the cells, and their time is
scaled up.
"""

import time
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import statsmodels.api as sm
import xarray as xr
import xskillscore
from scipy import stats
from statsmodels.stats import diagnostic, stattools

import climreg as cr
from default_test import months, noise
from timing import Race, Timed, different_jobs

ROWS = 480
CELLS = 20_000
CELLS_IN_LOOP = 200
JOB = f"{ROWS} months x {CELLS:,}"
PLAIN = {"cycle": False, "errors": "classical"}


def looped(of_cell: Callable[[np.ndarray], float], y: xr.DataArray) -> Callable[[], Timed]:
    """Time a function of one series on some cells, and scale that up."""
    sample = y.values[:, :CELLS_IN_LOOP].T.astype(np.float64)

    def run() -> Timed:
        times = []
        for _ in range(2):
            start = time.perf_counter()
            results = [of_cell(series) for series in sample]
            times.append(time.perf_counter() - start)
        return Timed(min(times) * y.sizes["cell"] / CELLS_IN_LOOP, results)

    return run


def agrees(rtol: float = 1e-6, atol: float = 0) -> Callable[[xr.DataArray, list[float]], None]:
    def check(ours: xr.DataArray, theirs: list[float]) -> None:
        np.testing.assert_allclose(ours[:CELLS_IN_LOOP], theirs, rtol=rtol, atol=atol)

    return check


def races() -> Iterator[Race]:
    y = noise(months(ROWS), CELLS)
    x = pd.DataFrame(np.random.default_rng(1).normal(size=(ROWS, 3)), months(ROWS), list("abc"))
    yield from _error_models(y, x)
    yield from _after_a_fit(y, x)
    yield from _correlations(y, x)
    yield from _comparisons(y)
    yield _best_lags(y, x)


def _error_models(y: xr.DataArray, x: pd.DataFrame) -> Iterator[Race]:
    design = sm.add_constant(x.to_numpy())
    peers = {
        "hac": lambda v: sm.OLS(v, design).fit(cov_type="HAC", cov_kwds={"maxlags": 5}).bse[-1],
        "hc3": lambda v: sm.OLS(v, design).fit(cov_type="HC3").bse[-1],
        "gls": lambda v: sm.GLSAR(v, design, 1).iterative_fit().bse[-1],
    }
    for errors, peer in peers.items():
        yield Race(
            f'`errors="{errors}"`, {JOB}',
            "statsmodels in a loop",
            lambda errors=errors: cr.regress(y, x, cycle=False, errors=errors).stderr[-1],
            looped(peer, y),
            # GLSAR drops the first row, and iterates where climreg maximises a likelihood.
            check=agrees(0.03 if errors == "gls" else 1e-6),
        )


def _after_a_fit(y: xr.DataArray, x: pd.DataFrame) -> Iterator[Race]:
    """Both sides' times include the fit."""
    design = sm.add_constant(x.to_numpy())

    def joint_test(series: np.ndarray) -> float:
        return sm.OLS(series, design).fit().f_test(np.eye(4)[1:3]).pvalue

    yield Race(
        f"a fit and a joint test, {JOB}",
        "statsmodels in a loop",
        lambda: cr.regress(y, x, **PLAIN).test(["a = 0", "b = 0"])["pvalue"],
        looped(joint_test, y),
        check=agrees(),
    )

    def predicted(series: np.ndarray) -> float:
        prediction = sm.OLS(series, design).fit().get_prediction(design[-12:])
        return prediction.conf_int(obs=True)[-1, 1]

    yield Race(
        f"a fit and 12 predictions with intervals, {JOB}",
        "statsmodels in a loop",
        lambda: cr.regress(y, x, **PLAIN).predict(x[-12:])["upper"][-1],
        looped(predicted, y),
        check=agrees(),
    )

    def checked(series: np.ndarray) -> float:
        residuals = sm.OLS(series, design).fit().resid
        diagnostic.het_breuschpagan(residuals, design)
        stattools.jarque_bera(residuals)
        diagnostic.acorr_ljungbox(residuals, [12])
        return stattools.durbin_watson(residuals)

    yield Race(
        f"a fit and its diagnostics, {JOB}",
        "statsmodels in a loop, four tests",
        lambda: cr.regress(y, x, **PLAIN).diagnostics().dataset["durbin_watson"],
        looped(checked, y),
        check=agrees(),
    )


def _correlations(y: xr.DataArray, x: pd.DataFrame) -> Iterator[Race]:
    index = xr.DataArray(x["a"].to_numpy(), y["time"].coords)

    def spearman() -> list[np.ndarray]:
        ranks = stats.rankdata(y.values, axis=0)
        return [stats.pearsonr(ranks, stats.rankdata(index)[:, None], axis=0).pvalue]

    yield Race(
        f"Spearman's r with p, {JOB}",
        "SciPy, ranks along an axis",
        lambda: [cr.correlate(y, index, method="spearman", **PLAIN).pvalue],
        spearman,
        rtol=1e-3,
        atol=1e-5,
    )

    def partial() -> list[np.ndarray]:
        basis = np.linalg.qr(sm.add_constant(x[["b", "c", "a"]].to_numpy())).Q
        values = y.values.astype(np.float64)
        loadings = basis.T @ values
        left = np.einsum("tc,tc->c", values, values) - np.square(loadings[:3]).sum(axis=0)
        return [np.abs(loadings[3]) / np.sqrt(left)]

    yield Race(
        f"partial r with p, {JOB}",
        "NumPy, tuned, no p",
        lambda: [abs(cr.correlate(y, index, given=x[["b", "c"]], **PLAIN).r)],
        partial,
    )
    other = noise(months(ROWS), CELLS, seed=1) + y

    def scores() -> list[xr.DataArray]:
        xskillscore.pearson_r_eff_p_value(y, other, dim="time")
        xskillscore.mae(y, other, dim="time")
        xskillscore.me(y, other, dim="time")
        return [score(y, other, dim="time") for score in (xskillscore.pearson_r, xskillscore.rmse)]

    def verified() -> list[xr.DataArray]:
        dataset = cr.verify(y, other, cycle=False).dataset
        return [dataset["r"], dataset["rmse"]]

    yield Race(f"`verify`, {JOB}", "xskillscore, five scores", verified, scores, rtol=1e-5)


def _comparisons(y: xr.DataArray) -> Iterator[Race]:
    other = noise(months(ROWS), CELLS, seed=1)
    decades = xr.DataArray(np.arange(ROWS) / 120, y["time"].coords)

    def of_difference() -> xr.DataArray:
        difference = y - other
        xskillscore.pearson_r_eff_p_value(decades, difference, dim="time")
        return xskillscore.linslope(decades, difference, dim="time")

    yield Race(
        f"two trend maps and their comparison, {JOB}",
        "xskillscore, on the difference alone",
        lambda: cr.trend(y, cycle=False).compare(cr.trend(other, cycle=False)),
        of_difference,
        check=different_jobs,
    )
    runs = y.coarsen(cell=20).construct(cell=("cell", "member"))

    def of_members() -> list[xr.DataArray]:
        slopes = xskillscore.linslope(decades, runs, dim="time")
        slopes.std("member")
        return [slopes.mean("member")]

    yield Race(
        f"an ensemble's trends, 20 runs of {ROWS} months x {CELLS // 20:,}",
        "xskillscore, no test",
        lambda: [cr.trend(runs, cycle=False).ensemble("member").dataset["mean"].sel(term="trend")],
        of_members,
        atol=1e-6,
    )


def _best_lags(y: xr.DataArray, x: pd.DataFrame) -> Race:
    lags = range(13)
    rows = np.arange(max(lags), ROWS)

    def every_pair() -> np.ndarray:
        values = y.values[rows].astype(np.float64)
        values -= values.mean(axis=0)
        lagged = np.column_stack([x[name].to_numpy()[rows - lag] for name in "ab" for lag in lags])
        lagged -= lagged.mean(axis=0)
        gram = lagged.T @ lagged
        products = lagged.T @ values
        explained = []
        for pair in ([first, len(lags) + second] for first in lags for second in lags):
            coef = np.linalg.inv(gram[np.ix_(pair, pair)]) @ products[pair]
            explained.append((coef * products[pair]).sum(axis=0))
        return np.argmax(explained, axis=0) // len(lags)

    def searched() -> xr.DataArray:
        fit = cr.regress(y, x[["a", "b"]], lags={"a": lags, "b": lags}, best_lags=True, cycle=False)
        return fit.lags.sel(term="a")

    return Race(
        f"the best of 13 x 13 lags, with p, {JOB}",
        "NumPy, tuned, no p",
        lambda: [searched()],
        lambda: [every_pair()],
    )
