"""Races for counts, quantiles and extremes. R fits a sample of the cells, and gives no test."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

import climreg as cr
from changes import CELLS
from selection import in_r
from timing import Race, Timed

YEARS = pd.date_range("1950", periods=70, freq="YS")


def _field(values: np.ndarray, times: pd.DatetimeIndex) -> xr.DataArray:
    return xr.DataArray(values, {"time": times}, ["time", "cell"], name="y")


def _loop(package: str, of_cell: str, y: xr.DataArray, n_cells: int) -> Callable[[], Timed] | None:
    """Time R on some cells, where `v` is a cell and `x` the design, and scale that up."""
    n_rows = len(y)
    x = np.column_stack([np.ones(n_rows), (np.arange(n_rows) - (n_rows - 1) / 2) / 10])
    cells = y.values[:, :n_cells].astype(np.float64)
    sample = in_r(package, f"apply(y, 2, function(v) {of_cell})", "fit", x=x, y=cells)
    if sample is None:
        return None

    def in_a_loop() -> Timed:
        seconds, (result,) = sample()
        return Timed(seconds * y.sizes["cell"] / n_cells, result)

    return in_a_loop


def _agrees(rtol: float) -> Callable[[xr.DataArray, np.ndarray], None]:
    return lambda ours, theirs: np.testing.assert_allclose(ours[: len(theirs)], theirs, rtol=rtol)


def races() -> Iterator[Race]:
    rng = np.random.default_rng(0)
    shape = (len(YEARS), CELLS)
    maxima = _field(stats.genextreme.rvs(0.1, 30, 2, shape, random_state=rng), YEARS)
    fgev = _loop("evd", "-fgev(v, nsloc = x[, 2], std.err = FALSE)$deviance / 2", maxima, 500)
    if fgev:
        yield Race(
            f"GEV trend, 70 years x {CELLS:,}",
            "`evd::fgev` in a loop",
            lambda: cr.trend(maxima, family="gev").dataset["loglik"],
            fgev,
            check=_agrees(1e-4),
        )
    for family, values in [
        ("poisson", rng.poisson(3, shape)),
        ("binomial", rng.random(shape) < 0.3),
    ]:
        yield from _generalised(family, _field(values.astype(np.float32), YEARS))
    yield from _quantiles(rng, pd.date_range("1980", periods=540, freq="MS"), CELLS, 2000)
    yield from _quantiles(rng, pd.date_range("1980", periods=14_610), 2000, 100)


def _generalised(family: str, y: xr.DataArray) -> Iterator[Race]:
    peer = _loop("stats", f"glm.fit(x, v, family = {family}())$deviance", y, 2000)
    for errors in ["serial", "classical"] if peer else []:
        yield Race(
            f"{family} trend, 70 years x {CELLS:,}, {errors}",
            "`glm.fit` in a loop",
            lambda errors=errors: cr.trend(y, family=family, errors=errors).dataset["deviance"],
            peer,
            check=_agrees(1e-6),
        )


def _quantiles(
    rng: np.random.Generator, times: pd.DatetimeIndex, n_cells: int, n_in_r: int
) -> Iterator[Race]:
    y = _field(rng.standard_normal((len(times), n_cells), np.float32), times)
    objective = (
        "{{ r <- v - x %*% rq.fit(x, v, 0.9, method = '{}')$coefficients; "
        "sum(r * (0.9 - (r < 0))) }}"
    )
    peers = [_loop("quantreg", objective.format(name), y, n_in_r) for name in ("br", "fn", "pfn")]
    if all(peers):
        yield Race(
            f"0.9 quantile trend, {len(times):,} steps x {n_cells:,}",
            "the fastest method of `rq.fit`",
            lambda: cr.trend(y, quantile=0.9, cycle=False).dataset["objective"],
            lambda: min((peer() for peer in peers), key=lambda timed: timed.seconds),
            check=_agrees(1e-4),
        )
