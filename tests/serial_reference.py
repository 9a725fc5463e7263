"""The serial test with dense matrices, from its equations. It shares no code with climreg."""

import functools
from itertools import pairwise, product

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

    arma = product(1 / (1 + np.exp(-np.arange(-2, 7) / 2)), np.tanh(np.arange(2, 13) / 4))
    second = product([-0.2, -0.4, -0.6, -0.8], np.tanh(np.arange(-2, 11) / 4))
    families = {
        0.05: [(1, 1.0 * (lag == 0))],
        0.40: [((1 - a * a) ** 0.75, a**lag) for a in np.tanh(np.arange(-12, 37) / 8)],
        0.15 * richer: [
            ((1 - a * a) ** 0.5 * h**6 * (1 - h) ** 2, np.where(lag, h * a**lag, 1))
            for h, a in arma
        ],
        0.38 * richer: [((1 - a * a) * (1 - s * s), ar2(a, s)) for s, a in second],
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


def cosines(n):
    matrix = np.sqrt(2 / n) * np.cos(np.pi * np.outer(np.arange(n), np.arange(n) + 0.5) / n)
    matrix[0] /= np.sqrt(2)
    return matrix


@functools.cache
def spectra(n):
    """Give the priors, which sum to one, and the spectra (model, frequency)."""
    cosine = cosines(n)
    prior, correlations = zip(*noise_models(n), strict=True)
    table = [((cosine @ linalg.toeplitz(r)) * cosine).sum(axis=1) for r in correlations]
    return np.array(prior) / sum(prior), np.array(table)


def block_cosines(n):
    """Give the 96 lowest cosines of 192 equal blocks, each scaled for white noise."""
    edges = np.arange(193) * n / 192
    ends = np.clip(edges[:, None] - np.arange(n), 0, 1)
    cut = np.mean(edges[1:] % 1 * (1 - edges[1:] % 1))
    gain = n / 192 - 2 * cut * (1 - np.cos(np.pi * np.arange(96) / 192))
    return cosines(192)[:96] @ np.diff(ends, axis=0) / np.sqrt(gain)[:, None]


class Test:
    """The weighed models of one series. `degree` is the design's in time, if a drift is allowed."""

    __test__ = False

    def __init__(self, y, design, *, degree=None, smooth=False):
        n = len(y)
        q = n if n < 112 else 96
        edges = [0]
        while edges[-1] < q:
            edges.append(min(q, edges[-1] + max(1, min(edges[-1] // 2, int(np.ceil(q / 8))))))
        low, blocks = slice(len(edges) - 1), smooth and n >= 192
        while edges[-1] < n:
            after = edges[-1] + edges[-1] // 4
            edges.append(after if n - after >= 16 and not blocks else n)
        # Each band as a projection. The one high band of the blocks is all that they leave.
        transform = block_cosines(n) if blocks else cosines(n)
        bands = [transform[a:b].T @ transform[a:b] for a, b in pairwise(edges)]
        if blocks:
            bands[-1] = np.eye(n) - sum(bands[:-1])
        self.estimator = np.linalg.pinv(design)
        hat = design @ self.estimator
        self.residuals = y - hat @ y
        widths, leverage = np.diff(edges), np.array([np.sum(each * hat) for each in bands])
        free = np.where(widths - leverage > 1e-6, widths - leverage, 0)
        power = np.maximum([self.residuals @ each @ self.residuals for each in bands], 0)
        self.high = list(zip(bands, power / np.maximum(free, 1e-6), free, strict=True))[low.stop :]
        self.low_level = power[low].sum() / free[low].sum()

        prior, self.lam = spectra(q)
        level = np.array(
            [self.lam[:, a:b].mean(axis=1) for a, b in pairwise(edges[: low.stop + 1])]
        )
        level = np.vstack([level, *[level[-1]] * len(self.high)])
        fitted = [hat @ each for each in bands]
        overlap = np.array([[np.sum(a * b.T) for b in fitted] for a in fitted])
        expected = (level * (widths - 2 * leverage)[:, None] + overlap @ level)[low].T
        self.cosine, self.size, self.drift = transform[:q], np.zeros(len(prior)), np.zeros((n, 1))
        if degree is not None:
            powers = np.linalg.qr(np.vander(np.linspace(-1, 1, n), degree + 5, increasing=True)).Q
            self.drift = powers * np.sqrt([0.01] * (degree + 1) + [1, 0.03, 0.03**2, 0.03**3])
            left = [np.sum((each @ (self.drift - hat @ self.drift)) ** 2) for each in bands[low]]
            base = np.tile(np.r_[0, 10:50:3, 104:149:9, 149:201:7], 6)
            size = np.repeat(5 * 8.0 ** np.arange(6), len(base) // 6) * self.lam[base, 1]
            expected = np.vstack([expected, expected[base] + np.outer(size, left)])
            prior = np.r_[prior, 0.15 * prior[base] / prior[base].sum()]
            self.lam, self.size = np.vstack([self.lam, self.lam[base]]), np.r_[self.size, size]

        used = [b for b in range(low.stop) if free[b]]
        for place, b in enumerate(used):
            ahead = max(power[c] / free[c] for c in used[place:])
            if free[:b].sum() >= 5 and ahead < 0.01 * power[:b].sum() / free[:b].sum():
                used = used[:place]
                break
        capped, expected = np.minimum(free[used], 12), expected[:, used]
        unit = 2 if capped.sum() > 80 else 1
        self.total = unit * np.floor(capped.sum() / unit + 0.4)
        capped *= self.total / capped.sum()
        self.misfit = (capped * power[used] / expected).sum(axis=1)
        log_weight = (
            np.log(prior) - np.log(expected) @ capped / 2 - self.total / 2 * np.log(self.misfit)
        )
        self.weight = np.exp(log_weight - log_weight.max())
        self.weight /= self.weight.sum()

    def covariance(self, rows):
        """Give the covariance of the weights (q, row) on y, and its df."""
        loading, along, q = rows @ self.cosine.T, rows @ self.drift, len(rows)
        each = np.einsum("aj,gj,bj->gab", loading, self.lam, loading)
        each += 1e-6 * sum(rows @ band @ rows.T for band, *_ in self.high)
        each = np.linalg.inv(
            self.misfit[:, None, None] * (each + self.size[:, None, None] * (along @ along.T))
        )
        mean = np.tensordot(self.weight, each, 1)
        relative = np.linalg.solve(mean, each)
        dispersion = np.einsum("g,gab,gba", self.weight, relative, relative) / q
        parts = [
            (
                np.linalg.inv((self.total + 2) * mean),
                max(3, 2 / ((1 + 2 / self.total) * dispersion - 1)),
            )
        ]
        parts += [(rows @ band @ rows.T * level, free) for band, level, free in self.high]
        whole = sum(part for part, _ in parts)
        shares = [(np.linalg.solve(whole, part), df) for part, df in parts]
        return whole, q / sum(np.trace(share @ share) / df for share, df in shares)

    def by_season(self, months):
        """Give each row the variance of its month's residuals over that of all."""
        squares = self.residuals**2
        means = {month: squares[months == month] for month in set(months)}
        return np.array(
            [means[m].mean() / squares.mean() if len(means[m]) >= 5 else 1 for m in months]
        )


def selection_inflation(y, x):
    """Give each candidate's kappa."""
    test = Test(y, np.column_stack([np.ones(len(y)), x]))
    unit = (x - x.mean(axis=0)) / (x.std(axis=0) * np.sqrt(len(y)))
    low = test.weight / test.lam[:, 1:].mean(axis=1) @ test.lam @ (test.cosine @ unit) ** 2
    high = sum(level * np.sum(unit * (band @ unit), axis=0) for band, level, _ in test.high)
    variance = test.residuals @ test.residuals / (len(y) - x.shape[1] - 1)
    return np.maximum(1, (test.low_level * low + high) / variance)


def joint_test(y, design, contrasts, months=None, **options):
    """Give L b, its covariance, F, df and p for the hypothesis L b = 0."""
    test = Test(y, design, **options)
    rows = np.atleast_2d(contrasts) @ test.estimator
    (covariance, df), estimate, q = test.covariance(rows), rows @ y, len(rows)
    if months is not None:
        covariance *= test.by_season(months) @ np.mean(np.linalg.qr(rows.T).Q ** 2, axis=1)
    fvalue = estimate @ np.linalg.solve(covariance, estimate) / q
    return estimate, covariance, fvalue, df, stats.f.sf(fvalue, q, df)
