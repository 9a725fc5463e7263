"""Fitting only the candidates that are best correlated with y on the training rows."""

from dataclasses import replace

import numpy as np

from climreg.core.arrays import AnyArray, Booleans, Floats, Integers, in_turn
from climreg.core.cells import Cells
from climreg.core.coverage import Batch
from climreg.core.design import Design
from climreg.core.least_squares import Factor
from climreg.core.refit import Block, Fitter
from climreg.core.selection.reduced import Reduced, leading
from climreg.core.sweep import Workspace, sweep


def shortlisted(fit: Fitter, *, n_fixed: int, length: int) -> Fitter:
    """Make `fit` see only the first `n_fixed` columns, and each cell's best `length` others."""

    def fit_shortlist(block: Block, trains: Booleans) -> dict[str, AnyArray]:
        picks = _best_correlated(block, trains, n_fixed, length)
        fitted = dict(fit(block.with_design(_design_of_picks(block.design, picks)), trains))
        coef = np.zeros((len(block.design.columns), block.n_cells))
        np.put_along_axis(coef, picks, fitted["coef"], axis=0)
        fitted["coef"] = coef
        fitted.pop("rank", None)  # that of a shortlist says nothing of the whole design
        return fitted

    return fit_shortlist


def _best_correlated(block: Block, trains: Booleans, n_fixed: int, length: int) -> Integers:
    """Give the columns (place, cell) to go on: the fixed ones, then those of best partial r."""
    design = block.design
    coverage = block.coverage(trains)
    picks = np.repeat(np.arange(n_fixed + length)[:, None], block.n_cells, axis=1)

    def pick(batch: Batch, factor: Factor, reduced: Reduced) -> None:
        series = (batch.take(block.cells) * factor.root_weights)[:, : reduced.n_rows]
        strength = np.abs(reduced.products(series))
        best = np.argpartition(-strength, length - 1, axis=1)[:, :length]
        picks[n_fixed:, batch.cells] = n_fixed + np.sort(best, axis=1).T

    sweep(
        leading(design, n_fixed),
        coverage,
        np.flatnonzero(coverage.count),
        lambda factor: Reduced.of(design, factor),
        pick,
        workspace=Workspace(
            equal_counts=True, per_cell=2 * len(design.columns), per_design=2 * design.columns.size
        ),
        schedule=in_turn,
    )
    return picks


def _design_of_picks(design: Design, picks: Integers) -> Design:
    """Give each cell the shared columns that it picked, as fields that copy nothing."""
    flat: Floats = np.ascontiguousarray(design.columns).reshape(-1).view()
    flat.flags.writeable = False
    rows = np.arange(design.n_rows)
    differing = np.flatnonzero(np.ptp(picks, axis=1)).tolist()
    return replace(
        design,
        columns=design.columns[picks[:, 0]],
        precision=design.precision[picks].max(axis=1),
        fields={place: Cells(flat, rows, picks[place] * design.n_rows) for place in differing},
    )
