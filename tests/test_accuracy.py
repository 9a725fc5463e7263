"""Digits on ill-conditioned designs."""

import re
from fractions import Fraction

import numpy as np
import pytest

import climreg as cr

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
