"""Notes on a computed fit: terms that were left out, and residuals that make its test doubtful."""

import numpy as np

from climreg.core.arrays import Booleans
from climreg.core.linear.aliasing import aliasing_weights
from climreg.core.serial import shapes
from climreg.core.serial.sandwich import DF_FLOOR
from climreg.core.status import UNFITTED, Status
from climreg.design.spec import TREND
from climreg.models.regression.cells import FittedCells
from climreg.show import text

# The residuals of a larger map are judged by an even sample of its cells.
_MOST_JUDGED = 4096
# Noise alone bends or wanders in some cells of any map, so a note needs these shares of them.
_LEAST_BENT = 0.15
_LEAST_WANDERING = 0.5
_BENT = (
    "The record is plainly bent{where}, so one slope sums it up poorly, and the test takes the "
    "bend for slow noise. Fit a shorter period (period=, --period), or a bend (breaks='best', "
    "--breaks best)."
)
_WANDERING = (
    "The residuals look like a random walk{where}, and p may then be much too small. Fit the "
    "changes from step to step, or take the noise from a control run (noise=, --noise)."
)


def on_aliased_terms(fit: FittedCells) -> list[str]:
    """Name each term that repeats others, and how, in the first cell where it does."""
    status = fit.dataset.variables["status"]
    flags = status.to_numpy()
    if not (flags & Status.RANK_DEFICIENT).any():
        return []
    is_deficient = (flags & UNFITTED == 0) & (flags & Status.RANK_DEFICIENT != 0)
    aliased = np.isnan(fit.dataset["coef"].to_numpy()) & is_deficient
    notes = []
    for term, cells in enumerate(aliased):
        if not cells.any():
            continue
        name = fit.spec.names[term]
        extent = f" in {text.counted(int(cells.sum()), 'cell')}" if status.ndim else ""
        formula = _dependency(fit, aliased, term)
        if formula:
            notes.append(
                f"{name} = {formula}, so it is left out{extent}; the other terms carry its effect."
            )
        else:
            notes.append(f"{name} does not vary on the rows used, so it is left out{extent}.")
    return notes


def on_serial_test(fit: FittedCells) -> list[str]:
    """Say where the serial test is at its limits."""
    if fit.settings.errors != "serial":
        return []
    return _on_df_floor(fit) + _on_shape(fit)


def _dependency(fit: FittedCells, aliased: Booleans, term: int) -> str:
    """Write a term as a sum of the others, or give "" if it is constant.

    `aliased` (term, ...) tells where each term was left out.
    """
    spec = fit.spec
    n_cycle = spec.cycle.size
    grid = fit.state.grid
    first = int(np.argmax(aliased[term]))
    cell = np.unravel_index(first, grid.shape)
    design = fit.state.design_at(dict(zip(grid.dims, map(int, cell), strict=True)))
    design = design[:, ~np.isnan(design).any(axis=0)]
    kept = np.concatenate(
        [np.ones(n_cycle, np.bool_), ~aliased.reshape(len(aliased), -1)[:, first]]
    )
    weights = aliasing_weights(design, kept, n_cycle + term, centred=spec.intercept)
    if not weights:
        return ""

    addends = [
        f"{weight:.4g} * {spec.names[column - n_cycle]}".removeprefix("1 * ")
        for column, weight in weights.items()
        if column >= n_cycle
    ]
    if any(column < n_cycle for column in weights):
        addends.append("the annual cycle")
    formula = " + ".join(addends).replace("+ -", "- ")
    return f"{formula}, up to a constant" if spec.intercept else formula


def _on_df_floor(fit: FittedCells) -> list[str]:
    if fit.state.grid.ndim:
        return []
    return [
        f"The df of {term.name} is at its floor of 3: the record says little about slow noise, and "
        "that p-value may be too small."
        for term, df in zip(fit.spec.terms, fit.dataset.variables["df"].to_numpy(), strict=True)
        if term.parts and round(df, 1) == DF_FLOOR
    ]


def _on_shape(fit: FittedCells) -> list[str]:
    """Say where the residuals bend or wander."""
    cells = fit.state.cells.variables
    if "band_power" not in cells:
        return []
    status = fit.dataset.variables["status"].to_numpy().ravel()
    tested = np.flatnonzero(status & ~Status.RANK_DEFICIENT.value == 0)
    judged = tested[:: len(tested) // _MOST_JUDGED + 1]
    if not len(judged):
        return []
    counts = fit.dataset.variables["nobs"].to_numpy().ravel()[judged]

    def note(template: str, share: float, least: float) -> list[str]:
        if share < least:
            return []
        where = f" in {share:.0%} of the cells" if fit.state.grid.ndim else ""
        return [template.format(where=where)]

    notes = []
    terms_of_time = [term.name for term in fit.spec.terms if term.is_timed and term.parts]
    if terms_of_time == [TREND]:
        band_power = cells["band_power"].to_numpy().reshape(-1, len(status))[:, judged]
        notes += note(_BENT, shapes.are_bent(band_power, counts).mean(), _LEAST_BENT)
    lag1 = cells["lag1"].to_numpy().ravel()[judged]
    notes += note(_WANDERING, shapes.like_random_walks(lag1, counts).mean(), _LEAST_WANDERING)
    return notes
