"""Finding the modes that all of y's cells share in each fold, and keeping those of all years."""

import functools
from dataclasses import replace

import numpy as np
import xarray as xr

from climreg.blocks.threads import over_threads
from climreg.core.arrays import Floats
from climreg.core.hindcast.plan import Plan
from climreg.core.hindcast.predictor import ALL_ROWS
from climreg.core.hindcast.run import observed_cells
from climreg.core.hindcast.shared_modes import Field, FoldModes, ModalFit, ModeCounts, ModeFinder
from climreg.core.refit import Block
from climreg.design.saving import USED_ROW
from climreg.errors import ClimregError
from climreg.models.hindcast.modes.compression import root_weights_of
from climreg.models.selection.candidates import Candidates
from climreg.results.area import cell_weights
from climreg.results.kernel import Arrays, Work

_FIT, _VARIATE, _Y_MODE = "climreg_fit", "climreg_variate", "climreg_y_mode"


def with_modes(candidates: Candidates, plan: Plan, most: ModeCounts, grid: xr.DataArray) -> Plan:
    """Give a plan its `modes`. They join all cells of y, which lies on `grid`, so y is read now."""
    search = plan.settings
    assert search is not None
    matrix = candidates.matrix
    # A predictor field has its own coefficient in each cell, and no part in the modes.
    shared = [place for place in range(plan.n_fixed) if place not in matrix.fields]
    design = matrix.shared_design()
    fixed = replace(design, columns=design.columns[shared], precision=design.precision[shared])
    own = replace(candidates, pools=()).run(functools.partial(_observe, plan))["observed"]
    observed = np.asarray(own).reshape(matrix.n_rows, -1)
    has_values = ~np.isnan(observed).all(axis=0)
    if not has_values.any():
        raise ClimregError("No cell of y has enough values for its modes. Check the period.")
    areas = cell_weights(grid).values.ravel()[has_values]

    columns = candidates.kernel_matrix().columns[plan.n_fixed :]
    is_standardised = search.scaled or most.of_y > 0
    root_areas = np.ones(len(columns))
    if not search.scaled:
        root_areas = root_weights_of(candidates.pools, standardised=is_standardised)
    finder = ModeFinder(
        x=Field(Block.of(columns.T, fixed), root_areas, is_standardised),
        y=Field(Block.of(observed[:, has_values], fixed), np.sqrt(areas), is_standardised=True),
        most=most,
        is_fixed=search.criterion != "cv",
        n_inner_folds=search.folds,
        keeps_inner=plan.has_probabilities,
        rule=search.rule,
    )
    modes = {}

    def find(place: int) -> None:
        if place == ALL_ROWS:
            every_row = np.ones(matrix.n_rows, np.bool_)
            modes[place] = finder.of_fold(every_row, np.arange(0), with_loadings=True)
        else:
            fold = plan.folds[place]
            modes[place] = finder.of_fold(fold.trains, fold.tests, with_loadings=search.scaled)

    over_threads(find, range(ALL_ROWS, len(plan.folds)))
    return replace(plan, modes=modes)


def for_new_rows(plan: Plan, columns: Floats) -> Plan:
    """Make the variates of new rows the target, from all the design's `columns` (column, row)."""
    modes = plan.modes[ALL_ROWS]
    assert modes.loadings is not None
    at_target = modes.loadings.T @ columns[plan.n_fixed :]
    return replace(plan, modes={ALL_ROWS: modes._replace(at_target=at_target)})


def modes_to_arrays(modes: FoldModes) -> xr.Dataset:
    """Give what a forecast needs of the modes of all years. The first fit is that of all rows."""
    fits = [modes.whole, *modes.inner]
    arrays = xr.Dataset(
        {
            "mode_rows": ((_FIT, USED_ROW), np.array([fit.trains for fit in fits], np.int8)),
            "variates": ((_FIT, _VARIATE, USED_ROW), np.array([fit.variates for fit in fits])),
            "loadings": (("climreg_candidate", _VARIATE), modes.loadings),
            "mode_counts": ("climreg_count", np.array(modes.counts, np.int32)),
        }
    )
    if modes.counts.of_y:
        arrays["y_modes"] = ((_FIT, _Y_MODE, USED_ROW), np.array([fit.y_modes for fit in fits]))
        arrays["canonical_r"] = (_VARIATE, modes.canonical_r)
    return arrays


def modes_from_arrays(arrays: xr.Dataset) -> dict[int, FoldModes]:
    """Undo `modes_to_arrays`, as a plan's `modes`."""
    if "variates" not in arrays:
        return {}
    variates = arrays["variates"].to_numpy()
    is_canonical = "y_modes" in arrays
    y_modes = arrays["y_modes"].to_numpy() if is_canonical else variates[:, :0]
    whole, *inner = map(ModalFit, arrays["mode_rows"].to_numpy() == 1, variates, y_modes)
    modes = FoldModes(
        whole=whole,
        inner=inner,
        at_target=whole.variates[:, :0],
        loadings=arrays["loadings"].to_numpy(),
        of_noise=whole.variates,
        counts=ModeCounts(*arrays["mode_counts"].to_numpy().tolist()),
        canonical_r=arrays["canonical_r"].to_numpy() if is_canonical else np.empty(0),
    )
    return {ALL_ROWS: modes}


def _observe(plan: Plan, work: Work) -> Arrays:
    return {"observed": observed_cells(work.y, work.design, plan, work.schedule)}
