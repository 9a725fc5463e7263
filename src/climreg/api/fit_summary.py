"""The figures and notes that go into a fit's summary."""

import numpy as np
import xarray as xr

from climreg.api.result import map_digest
from climreg.core.linear.aliasing import combination
from climreg.core.serial import shapes
from climreg.core.serial.sandwich import DF_FLOOR
from climreg.core.significance import median
from climreg.core.status import UNFITTED, Status
from climreg.design.spec import TREND
from climreg.design.state import FitState
from climreg.show import fit_text, trend_notes
from climreg.show.text import Text, counted

_MOST_JUDGED = 4096
_LEAST_NOISE = 0.1


def summarise(
    table: xr.Dataset, marks: list[xr.DataArray], flags: dict[str, int], notes: list[str]
) -> Text:
    """Write the summary of a fit's statistics, intervals and significant cells."""
    if not table["status"].ndim:
        return fit_text.series(table, flags, notes)
    fitted = table["status"].to_numpy() & UNFITTED == 0
    digests = [map_digest(table.isel(term=k), "coef", marks[k]) for k in range(len(marks))]
    counts = table["nobs"].to_numpy()[fitted]
    overall = {
        "fitted": int(fitted.sum()),
        "nobs": (int(counts.min()), int(counts.max())) if counts.size else (0, 0),
        "median_r2": median(table["r2"].to_numpy()),
    }
    return fit_text.field(table, digests, overall, flags, notes)


def with_cell_notes(dataset: xr.Dataset, state: FitState) -> xr.Dataset:
    """Add the notes that can only be written once the cells have been fitted."""
    dataset = state.with_marker_note(dataset)
    variables = dataset.variables
    notes: list[str] = []
    if (variables["status"].to_numpy() & Status.RANK_DEFICIENT).any():
        notes += _aliasing_notes(dataset, state)
    if (variables["status"].to_numpy() & Status.MOSTLY_TIED).any():
        notes.append(
            "Where half of the values are the same, as dry days are, the median slope says nothing "
            "of the trend, and none is given. Use least squares, or seasonal totals (--season)."
        )
    if "method" in dataset.attrs and (variables["stderr"].to_numpy() == 0).any():
        notes.append(
            "Where most pairs of values tie, the median slope and its interval collapse to one "
            "number, whatever the rank test finds. Least squares measures such a trend better."
        )
    if dataset.attrs["errors"] == "serial" and not variables["status"].ndim:
        for term, df in zip(state.matrix.spec.terms, variables["df"].to_numpy(), strict=True):
            if round(df, 1) == DF_FLOOR and term.parts:
                notes.append(
                    f"The df of {term.name} is at its floor of 3: the record says little about "
                    "slow noise, and that p-value may be too small."
                )
    if dataset.attrs["errors"] == "serial" and "band_power" in state.cells:
        notes += _shape_notes(dataset, state)
    if dataset.attrs["errors"] == "control":
        notes += _control_notes(dataset, state)
    dataset.attrs["notes"] = "\n".join([*dataset.attrs["notes"].splitlines(), *notes])
    return dataset


def _control_notes(dataset: xr.Dataset, state: FitState) -> list[str]:
    status, notes = dataset.variables["status"].to_numpy(), []
    if count := int(np.count_nonzero(status & Status.TOO_SHORT_TO_TEST)):
        where = f" in {counted(count, 'cell')}" * bool(status.ndim)
        notes.append(
            f"There is no test{where}: noise= has no stretch as long as the record, with finite "
            "values that vary. An ensemble needs two members there."
        )
    # The last column's variance over the classical one, in the units that the fit keeps it in.
    per_df = state.cells.variables["covariance"].to_numpy()[-1] * dataset["nobs"].to_numpy()
    if median(per_df / dataset["df"].to_numpy()[-1]) < _LEAST_NOISE:
        notes.append(
            "noise= is far weaker than the record's own residuals, so p is too small. Check its "
            "units, and that it is neither smoothed nor a mean of many runs."
        )
    return notes


def _shape_notes(dataset: xr.Dataset, state: FitState) -> list[str]:
    """Say where the residuals wander or bend, judging a large map by a sample of its cells."""
    status, cells = dataset.variables["status"].to_numpy().ravel(), state.cells.variables
    tested = np.flatnonzero(status & ~Status.RANK_DEFICIENT.value == 0)
    tested = tested[:: len(tested) // _MOST_JUDGED + 1]
    power = cells["band_power"].to_numpy().reshape(-1, len(status))[:, tested]
    count = dataset.variables["nobs"].to_numpy().ravel()[tested]
    timed = [term.name for term in state.matrix.spec.terms if term.is_timed and term.parts]
    walks = shapes.like_random_walks(cells["lag1"].to_numpy().ravel()[tested], count)
    bent = shapes.bent(power, count) & (timed == [TREND])
    is_series = not dataset.variables["status"].ndim
    return trend_notes.bent(bent, is_series=is_series) + trend_notes.wandering(
        walks, is_series=is_series
    )


def _aliasing_notes(dataset: xr.Dataset, state: FitState) -> list[str]:
    status, spec = dataset["status"], state.matrix.spec
    n_cycle, notes = spec.cycle.size, []
    aliased = np.isnan(dataset["coef"].to_numpy()) & (status.to_numpy() & UNFITTED == 0)
    for place, (name, where) in enumerate(zip(spec.names, aliased, strict=True)):
        if not where.any():
            continue
        cell = np.unravel_index(np.argmax(where), status.shape)
        design = state.design_at(dict(zip(status.dims, map(int, cell), strict=True)))
        kept = np.concatenate([np.ones(n_cycle, np.bool_), ~aliased[(slice(None), *cell)]])
        weights = combination(design, kept, n_cycle + place, centred=spec.intercept)
        parts = [f"{w:.4g} * {spec.names[k - n_cycle]}" for k, w in weights.items() if k >= n_cycle]
        parts += ["the annual cycle"] * any(k < n_cycle for k in weights)
        cause = f"{name} does not vary on the rows used"
        if parts:
            formula = " + ".join(part.removeprefix("1 * ") for part in parts).replace("+ -", "- ")
            cause = f"{name} = {formula}{', up to a constant' * spec.intercept}"
        count = int(where.sum())
        extent = f" in {count:,} cell{'s' * (count > 1)}" if status.ndim else ""
        carried = "; the other terms carry its effect" if parts else ""
        notes.append(f"{cause}, so it is left out{extent}{carried}.")
    return notes
