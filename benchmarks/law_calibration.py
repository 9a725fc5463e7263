"""How well the tests and intervals for counts, quantiles and extremes keep their word.

Usage: python benchmarks/law_calibration.py [sizes|daily|levels|likelihoods ...]
"""

import itertools
import sys
import warnings

import numpy as np
import pandas as pd
import xarray as xr
from scipy import optimize, special, stats

import climreg as cr
from search_calibration import LAG1, SERIES, header, noise, row
from selection import in_r

LENGTHS = (60, 120)


def gev(latent: np.ndarray, shape: float) -> np.ndarray:
    return stats.genextreme.ppf(special.ndtr(latent), -shape)


def counts(latent: np.ndarray, law: stats.rv_discrete) -> np.ndarray:
    return np.searchsorted(law.cdf(np.arange(500)), special.ndtr(latent)).astype(float)


# What each makes of a latent Gaussian series, and how that is fitted.
LAWS = {
    "Poisson, mean 0.5": (lambda z: counts(z, stats.poisson(0.5)), {"family": "poisson"}),
    "Poisson, mean 5": (lambda z: counts(z, stats.poisson(5)), {"family": "poisson"}),
    "counts, 3.5 times overdispersed": (
        lambda z: counts(z, stats.nbinom(2, 2 / 7)),
        {"family": "poisson"},
    ),
    "events, chance 0.5": (lambda z: 1.0 * (z > 0), {"family": "binomial"}),
    "events, chance 0.2": (lambda z: 1.0 * (z > special.ndtri(0.8)), {"family": "binomial"}),
    "binomial, 30 trials": (
        lambda z: counts(z, stats.binom(30, 0.2)),
        {"family": "binomial", "trials": 30},
    ),
    "gamma, shape 2": (lambda z: special.gammaincinv(2, special.ndtr(z)), {"family": "gamma"}),
    "median": (lambda z: z, {"quantile": 0.5}),
    "0.9 quantile": (lambda z: z, {"quantile": 0.9}),
    "0.9 quantile, skewed": (lambda z: gev(z, 0.01), {"quantile": 0.9}),
    "GEV, shape -0.3": (lambda z: gev(z, -0.3), {"family": "gev"}),
    "GEV, shape -0.1": (lambda z: gev(z, -0.1), {"family": "gev"}),
    "GEV, shape 0.2": (lambda z: gev(z, 0.2), {"family": "gev"}),
    "GEV, varying scale": (lambda z: gev(z, -0.1), {"family": "gev", "scale": "varying"}),
    "GEV, in proportion": (
        lambda z: 30 + 8 * gev(z, 0.1),
        {"family": "gev", "scale": "proportional"},
    ),
}


def rejected(fit: cr.Fit) -> np.floating:
    pvalue = fit.pvalue.sel(term="trend").to_numpy()
    return np.mean(pvalue[~np.isnan(pvalue)] <= 0.05)


def sizes() -> None:
    cases = list(itertools.product(LENGTHS, LAG1))
    header("law", *(f"n = {n}, AR {lag1}" for n, lag1 in cases), "classical, last")
    rng = np.random.default_rng(0)
    for name, (transform, options) in LAWS.items():
        found = []
        for n, lag1 in cases:
            y = noise(rng, lag1, n, SERIES)
            y = pd.DataFrame(transform(y.to_numpy()), y.index)
            found.append(rejected(cr.trend(y, **options)))
        row(name, *found, rejected(cr.trend(y, errors="classical", **options)))


def daily() -> None:
    """Test the 0.9 quantile of 30 years whose mean and spread follow the seasons."""
    header("daily AR", "size", "classical")
    rng = np.random.default_rng(0)
    days = pd.date_range("1981", "2010-12-31")
    winter = np.cos(2 * np.pi * days.day_of_year.to_numpy() / 365.25)[:, None]
    for lag1 in (0, 0.3, 0.6, 0.8):
        latent = noise(rng, lag1, len(days), 2000).to_numpy()
        y = pd.DataFrame(10 - 12 * winter + (4 + winter) * latent, days)
        fits = [cr.trend(y, quantile=0.9, errors=errors) for errors in ("auto", "classical")]
        row(lag1, *map(rejected, fits))


def levels() -> None:
    """Cover the 50-year level of the last of 60 years, whose location rises by one scale."""
    header("shape", *(f"AR {lag1}" for lag1 in LAG1))
    rng = np.random.default_rng(0)
    for shape in (-0.3, -0.1, 0.1, 0.3):
        truth = 1 + stats.genextreme.isf(1 / 50, -shape)
        covers = []
        for lag1 in LAG1:
            y = noise(rng, lag1, 60, 4000)
            y = pd.DataFrame(gev(y.to_numpy(), shape) + np.linspace(0, 1, 60)[:, None], y.index)
            found = cr.trend(y, family="gev").return_level(50).to_dataframe()
            found = found.dropna(subset="return_level")
            covers.append(((found["lower"] <= truth) & (truth <= found["upper"])).mean())
        row(shape, *covers)


def likelihoods() -> None:
    """Set the maxima of 10,000 records of 30 to 100 years beside those of R and SciPy."""
    header("n", "records", "flagged, %", "worst against R", "worst against SciPy")
    rng = np.random.default_rng(0)
    for n in range(30, 101, 10):
        shapes = rng.uniform(-0.4, 0.4, SERIES // 8)
        y = stats.genextreme.rvs(-shapes, 30, 2, (n, len(shapes)), random_state=rng)
        x = (np.arange(n) - (n - 1) / 2)[:, None] / 10
        y += 0.2 * x
        records = xr.DataArray(y, {"year": 1900 + np.arange(n)}, ["year", "cell"])
        ours = cr.trend(records, family="gev").dataset["loglik"].to_numpy()
        of_cell = "-fgev(v, nsloc = x[, 1], std.err = FALSE)$deviance / 2"
        peer = in_r("evd", f"apply(y, 2, function(v) {of_cell})", "fit", x=x, y=y)
        of_r = peer().result[0] if peer else np.nan
        of_scipy = np.array([_by_scipy(values, x[:, 0]) for values in y.T])
        worst = [f"{np.nanmin(ours - theirs):.2g}" for theirs in (of_r, of_scipy)]
        row(n, len(shapes), np.isnan(ours).mean(), *worst)


def _by_scipy(y: np.ndarray, x: np.ndarray) -> float:
    """SciPy's own fit has no predictors, so it starts a search of SciPy's likelihood."""
    slope = np.polyfit(x, y, 1)[0]
    start = stats.genextreme.fit(y - slope * x, 0.1, loc=y.mean(), scale=y.std())

    def loss(parameters: np.ndarray) -> float:
        return stats.genextreme.nnlf(parameters[:3], y - parameters[3] * x)

    return -optimize.minimize(loss, [*start, slope], method="Nelder-Mead").fun


if __name__ == "__main__":
    warnings.simplefilter("ignore", RuntimeWarning)
    parts = {part.__name__: part for part in (sizes, daily, levels, likelihoods)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen]()
