"""Finding the cells in which least squares was asked of counts, and leaves their range."""

from collections.abc import Mapping

import numpy as np

from climreg.core.arrays import AnyArray, spans
from climreg.core.cells import Cells
from climreg.core.coverage import unpack_rows
from climreg.core.design import Design
from climreg.core.refit import predicted_at

# Where a map has both, the higher number speaks for it.
NEITHER, ZEROS_AND_ONES, WHOLE_NUMBERS = range(3)
_NORMAL_95 = 1.96
# A record whose interval reaches zero lies within this many deviations of it, beyond its cycle.
_FARTHEST = 15
_BATCH_VALUES = 200_000


def count_kinds(y: Cells, design: Design, fit: Mapping[str, AnyArray]) -> AnyArray:
    """Tell (cell,) what y holds, where the 95% interval of a new value leaves its range."""
    kinds = np.zeros(y.n_cells, np.int8)
    # One value clears nearly every cell of a field that holds no counts.
    middle = y.flat[y.row_offsets[y.n_rows // 2] + y.cell_offsets]
    suspects = np.flatnonzero(~(middle > np.floor(middle)) & ~(middle < 0) & (fit["sigma2"] > 0))
    if not len(suspects):
        return kinds
    with np.errstate(all="ignore"):
        deviation = np.sqrt(fit["sigma2"][suspects] / (1 - fit["r2"][suspects]))
    cycle = np.abs(fit["cycle_coef"][:, suspects]).sum(axis=0)
    suspects = suspects[~(middle[suspects] > _FARTHEST * deviation + 2 * cycle)]
    for span in spans(len(suspects), max(1, _BATCH_VALUES // y.n_rows)):
        cells = suspects[span]
        present = unpack_rows(fit["present"][:, cells], y.n_rows)
        values = np.where(present, y.gather(cells).T, 0)
        is_whole = ((values == np.floor(values)) & (values >= 0)).all(axis=0)
        coef = np.nan_to_num(np.vstack([fit["cycle_coef"][:, cells], fit["coef"][:, cells]]))
        with np.errstate(invalid="ignore"):
            fitted = predicted_at(coef, design.at_cells(cells))
        reach = _NORMAL_95 * np.sqrt(fit["sigma2"][cells])
        is_binary = values.max(axis=0) == 1
        leaves = ((fitted < reach) | is_binary & (fitted > 1 - reach)).any(axis=0, where=present)
        kinds[cells] = np.where(is_binary, ZEROS_AND_ONES, WHOLE_NUMBERS) * (is_whole & leaves)
    return kinds
