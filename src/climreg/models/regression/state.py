"""What a fit keeps of each cell, so that its methods need no y, even after it is loaded."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import xarray as xr

from climreg.core.arrays import Floats
from climreg.core.searched.candidates import Candidates
from climreg.design.columns import Columns
from climreg.design.migration import upgraded_power
from climreg.design.saving import USED_ROW, source_from_array
from climreg.results.state import CYCLE_COLUMN, State

_ROW_BYTE = "climreg_row_byte"
# The leading dimension of each array that a kernel may give for every cell. The prefix keeps them
# apart from y's own. docs/saved-results.md says what each holds.
_CELL_ARRAYS = {
    "cycle_coef": (CYCLE_COLUMN,),
    "present": (_ROW_BYTE,),
    "band_power": ("climreg_band",),
    "season_power": ("climreg_season",),
    "lag1": (),
    "covariance": ("climreg_column_pair",),
    "skew": ("climreg_term",),
    "coef_covariance": ("climreg_column_pair",),
    "score_variance": (),
    "used_dispersion": (),
    "log_scale_coef": ("climreg_column",),
    "climates": ("climreg_climate_column",),
    "choices": ("climreg_searched_column",),
}


@dataclass(frozen=True, kw_only=True)
class FitState(State):
    """A state whose `cells` tell each cell's rows, its cycle, and what its errors are like.

    `candidates` are those of the columns, by position, that each cell chose for itself.
    """

    always_saves_y: ClassVar[bool] = False
    candidates: Mapping[int, Candidates] = field(default_factory=dict)

    @classmethod
    def after_run(cls, state: State, values: Mapping[str, Any]) -> Self:
        """Keep those of a kernel's arrays that are not statistics."""
        cells = {
            name: ((*dims, *state.grid.dims), values[name])
            for name, dims in _CELL_ARRAYS.items()
            if name in values
        }
        return cls.extending(state, cells=xr.Dataset(cells))

    def present(self) -> xr.Variable:
        """Tell, as (used row, ...), which rows each cell has. They are kept as a bit each."""
        byte, bit = np.divmod(np.arange(self.matrix.n_rows), 8)
        packed = self.cells["present"].variable.isel({_ROW_BYTE: xr.Variable(self.dim, byte)})
        return packed & xr.Variable(self.dim, (1 << bit).astype(np.uint8)) != 0

    def design_at(self, cell: Mapping[Hashable, int]) -> Floats:
        """Give one cell's design as (column, used row), with NaN at the rows that it lacks."""
        own = self.isel(cell)
        columns = self.matrix.at_cell(cell)
        for place, (position, column) in enumerate(self.candidates.items()):
            choice = own.cells["choices"].to_numpy()[[place]]
            (columns[position],) = column.columns(np.nan_to_num(choice))
        return np.where(own.present().to_numpy(), columns, np.nan)

    def candidates_at(self, new: Columns, values: Floats) -> Mapping[int, Candidates]:
        """Give the `candidates` at new rows, where the design has the `values` (column, row)."""
        return {}

    def to_arrays(self, dataset: xr.Dataset) -> xr.Dataset:
        """Give the state as arrays, leaving out the rows of cells that all have every one."""
        arrays = super().to_arrays(dataset)
        nobs = dataset["nobs"]
        if ((nobs == 0) | (nobs == self.matrix.n_rows)).all():
            arrays = arrays.drop_vars("present", errors="ignore")
        # One series costs little, and its report needs it.
        if self.y is not None and (self.always_saves_y or not self.grid.ndim):
            y = self.y.picked().where(self.present())
            arrays["y"] = ((USED_ROW, *y.dims[1:]), y.data)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: xr.Dataset, dataset: xr.Dataset) -> Self:
        """Undo `to_arrays`, and bring format 1 up to date."""
        state = super().from_arrays(arrays, dataset)
        grid = state.grid
        every_row = np.broadcast_to(np.uint8(0xFF), (-(-state.matrix.n_rows // 8), *grid.shape))
        cells = state.cells.assign(present=xr.Variable((_ROW_BYTE, *grid.dims), every_row))
        cells = cells.assign(
            {name: arrays[name].variable for name in _CELL_ARRAYS if name in arrays}
        )
        if arrays.attrs["format"] == 1 and "band_power" in cells:
            old_power = cells["band_power"].variable
            upgraded = upgraded_power(old_power, dataset["nobs"].variable, state.matrix)
            cells = cells.drop_vars("band_power").assign(upgraded)
        if "y" in arrays:
            state = replace(state, y=source_from_array(arrays["y"], state.dim))
        return cls.extending(state, cells=cells)
