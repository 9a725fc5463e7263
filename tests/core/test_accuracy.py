"""Digits on ill-conditioned designs."""

import re
from fractions import Fraction

import numpy as np
import pytest
import scipy.fft
import scipy.stats
import statsmodels.api as sm

import climreg as cr
from climreg.core.serial.cosines import cosine_transform
from climreg.core.significance import t_critical

POLYNOMIALS = {"Norris": 1, "Pontius": 2, "Filip": 10} | {f"Wampler{k}": 5 for k in range(1, 6)}
FORMULAS = {name: f"y ~ poly(x1, {degree})" for name, degree in POLYNOMIALS.items()}
FORMULAS |= {"NoInt1": "y ~ 0 + x1", "NoInt2": "y ~ x1 - 1", "Longley": "y ~ ."}


def right_digits(found, expected):
    return -np.log10(np.maximum(np.abs(np.asarray(found) / expected - 1), 1e-16)).max()


@pytest.mark.parametrize("name", FORMULAS)
def test_nist_certified_values(shared, name):
    lines = (shared / f"nist/{name}.dat").read_text().splitlines()
    certified = [float(match[1]) for line in lines if (match := re.match(r"\s*B\d+\s+(\S+)", line))]
    y, *x = np.loadtxt(lines[60:], ndmin=2).T

    fit = cr.regress(FORMULAS[name], {"y": y} | {f"x{k}": each for k, each in enumerate(x, 1)})

    digits = right_digits(fit.coef, certified)
    print(f"{name}: {digits:.1f} digits")
    assert digits >= (7 if name == "Filip" else 11)


def exact_solution(design, y, weights):
    """Solve the normal equations in rational arithmetic."""
    table = np.vectorize(Fraction, [object])(np.column_stack([design, y]))
    system = table[:, :-1].T @ (table * np.vectorize(Fraction, [object])(weights)[:, None])
    for pivot in range(len(system)):
        row = system[pivot] / system[pivot, pivot]
        system = system - np.outer(system[:, pivot], row)
        system[pivot] = row
    return system[:, -1].astype(float)


@pytest.mark.parametrize("own_field", [False, True])
def test_refinement_reaches_cells_with_gaps_weights_and_fields(rng, own_field):
    design = np.arange(10.0, 50)[:, None] ** np.arange(8)
    y = (design.sum(axis=1)[:, None] + 1e9 * rng.normal(size=(40, 3))).round()
    y[rng.random(y.shape) < [0, 0.1, 0.1]] = np.nan
    x = {f"x{k}": design[:, k] for k in range(1, 8)}
    x["x3"] = np.repeat(design[:, 3:4], 3, axis=1) if own_field else x["x3"]
    weights = rng.choice([1.0, 4.0], 40)

    fit = cr.regress(y, x, weights=weights)

    for cell in range(3):
        rows = ~np.isnan(y[:, cell])
        assert (
            right_digits(
                fit.coef[:, cell], exact_solution(design[rows], y[rows, cell], weights[rows])
            )
            > 13
        )


@pytest.mark.parametrize("n", [149, 298, 541, 540])
def test_series_that_share_a_transform_do_not_harm_each_other(rng, n):
    series = rng.normal(size=(7, n)) * [[1], [1e-90], [1e90], [0], [1], [np.nan], [1]]

    expected = scipy.fft.dct(series, norm="ortho")

    scale = np.fmax(np.abs(series).max(axis=1, keepdims=True), 1e-300)
    np.testing.assert_allclose(cosine_transform(series) / scale, expected / scale, atol=1e-14)


@pytest.mark.parametrize("level", [1 / 3, 0.9, 0.95, 0.999, 1 - 1e-6])
def test_critical_values_of_a_map_are_scipys(rng, level):
    df = np.append(np.exp(rng.uniform(0, 12, 5000)), [3, np.nan, np.inf])

    np.testing.assert_allclose(t_critical(df, level), scipy.stats.t.isf((1 - level) / 2, df), 1e-11)


def test_a_design_too_tall_for_the_cache_is_solved_as_well(rng):
    x = rng.normal(size=(80_000, 1)) + rng.normal(size=(80_000, 14)) * np.geomspace(1, 1e-4, 14)
    x[:, 9] = x[:, 2] - x[:, 7]
    y, kept = x.sum(axis=1) + rng.normal(size=len(x)), np.arange(15) != 10

    fit = cr.regress(y, x)

    expected = sm.OLS(y, sm.add_constant(x)[:, kept]).fit(method="qr")
    assert fit.coef[10].isnull()
    np.testing.assert_allclose(fit.coef[kept], expected.params, 1e-8)
    np.testing.assert_allclose(fit.stderr[kept], expected.bse, 1e-6)
