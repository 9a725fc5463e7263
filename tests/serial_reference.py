"""The serial test with dense matrices, from its equations. It shares no code with climreg."""

import functools
from itertools import product

import numpy as np
from scipy import linalg, stats


def noise_models(n):
    """Give each model's prior weight and autocorrelations."""
    lag, richer = np.arange(n), min(1, n / 120)

    def ar2(a, s):
        r = [1, a]
        while len(r) < n:
            r.append(a * (1 - s) * r[-1] + s * r[-2])
        return np.array(r)

    arma = product(np.tanh(np.arange(2, 13) / 4), 1 / (1 + np.exp(-np.arange(-2, 7) / 2)))
    second = product(np.tanh(np.arange(-2, 11) / 4), [-0.2, -0.4, -0.6, -0.8])
    families = {
        0.05: [(1, 1.0 * (lag == 0))],
        0.40: [((1 - a * a) ** 0.75, a**lag) for a in np.tanh(np.arange(-12, 37) / 8)],
        0.15 * richer: [
            ((1 - a * a) ** 0.5 * h**6 * (1 - h) ** 2, np.where(lag, h * a**lag, 1))
            for a, h in arma
        ],
        0.38 * richer: [((1 - a * a) * (1 - s * s), ar2(a, s)) for a, s in second],
        0.02 * richer: [
            (1, np.cumprod([1, *((lag[1:] - 1 + d) / (lag[1:] - d))]))
            for d in np.arange(2, 10) / 20
        ],
    }
    assert len(families) == 5
    return [
        (mass * weight / sum(w for w, _ in models), r)
        for mass, models in families.items()
        for weight, r in models
    ]


@functools.cache
def spectra(n):
    cosine = np.sqrt(2 / n) * np.cos(np.pi * np.outer(np.arange(n), np.arange(n) + 0.5) / n)
    cosine[0] /= np.sqrt(2)
    prior, correlations = zip(*noise_models(n), strict=True)
    table = [((cosine @ linalg.toeplitz(r)) * cosine).sum(axis=1) for r in correlations]
    return cosine, np.array(prior), np.array(table)


def weigh(y, design):
    """Give each model's weight and misfit, and the df that they rest on."""
    n = len(y)
    cosine, prior, lam = spectra(n)
    edges = [0]
    while edges[-1] < n:
        edges.append(min(n, edges[-1] + max(1, min(edges[-1] // 2, int(np.ceil(n / 8))))))
    band = np.searchsorted(edges, np.arange(n), side="right") - 1
    member = np.equal.outer(band, np.unique(band)).astype(float)
    smooth = (lam @ member / member.sum(axis=0))[:, band]

    estimator = np.linalg.pinv(design)
    maker = cosine @ (np.eye(n) - design @ estimator) @ cosine.T
    free = np.diag(maker) @ member
    used = free > 1e-6
    expected = (smooth @ maker**2 @ member)[:, used]
    capped = np.minimum(free[used], 12)
    power = ((maker @ cosine @ y) ** 2 @ member)[used]

    total = capped.sum()
    misfit = (capped * power / expected).sum(axis=1)
    log_weight = np.log(prior) - np.log(expected) @ capped / 2 - total / 2 * np.log(misfit)
    weight = np.exp(log_weight - log_weight.max())
    return weight / weight.sum(), misfit, total


def selection_inflation(y, x):
    """Give each candidate's kappa."""
    cosine, _, lam = spectra(len(y))
    power = (cosine @ (x - x.mean(axis=0))) ** 2
    weight = weigh(y, np.column_stack([np.ones(len(y)), x]))[0]
    return np.maximum(1, weight / lam[:, 1:].mean(axis=1) @ lam @ (power / power.sum(axis=0)))


def joint_test(y, design, contrasts):
    """Give L b, its covariance, F, df and p for the hypothesis L b = 0."""
    (cosine, _, lam), (weight, misfit, total) = spectra(len(y)), weigh(y, design)
    rows = np.atleast_2d(contrasts) @ np.linalg.pinv(design)
    loading, estimate, q = rows @ cosine.T, rows @ y, len(rows)
    each = np.linalg.inv(np.einsum("g,aj,gj,bj->gab", misfit, loading, lam, loading))
    mean = np.tensordot(weight, each, 1)
    relative = np.linalg.solve(mean, each)
    dispersion = np.einsum("g,gab,gba", weight, relative, relative) / q
    df = max(3, 2 / ((1 + 2 / total) * dispersion - 1))
    fvalue = (total + 2) * estimate @ mean @ estimate / q
    return estimate, np.linalg.inv((total + 2) * mean), fvalue, df, stats.f.sf(fvalue, q, df)
