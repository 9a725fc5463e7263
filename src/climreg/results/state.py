"""What a result keeps besides its statistics, so that its methods can go back to the data."""

import json
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
import xarray as xr

from climreg.blocks.source import Source
from climreg.design import saving
from climreg.design.matrix import DesignMatrix
from climreg.design.spec import Part
from climreg.labelled.samples import Samples
from climreg.labelled.time.rows import Rows, rows_of_index
from climreg.results.kernel import Kernel, Watch, run_kernel
from climreg.results.settings import Settings
from climreg.results.statistics import Statistic, on_grid_of

Positions = Mapping[Hashable, int | slice]
# The prefix keeps this dimension apart from y's own.
CYCLE_COLUMN = "climreg_cycle_column"


@dataclass(frozen=True, kw_only=True)
class State:
    """The design matrix and y. A family extends it with whatever else it needs.

    Attributes
    ----------
    dim
        The dimension of y's rows.
    grid
        An empty map of y's cells.
    y
        Y at the rows used, not copied. A loaded result may lack it.
    cells
        Arrays on the grid that are no statistics, such as each cell's annual cycle.
    in_memory
        That y was held whole, so that there is room for results of its size.
    """

    matrix: DesignMatrix
    dim: Hashable
    grid: xr.Variable
    y: Source | None = None
    cells: xr.Dataset = field(default_factory=xr.Dataset)
    in_memory: bool = False

    @classmethod
    def extending(cls, state: "State", **more: Any) -> Self:
        """Add a family's own parts to the shared ones."""
        shared = {part.name: getattr(state, part.name) for part in fields(state)}
        return cls(**shared | more)

    @property
    def predictand(self) -> Source:
        """Y, in a state that is sure to hold it."""
        assert self.y is not None
        return self.y

    @property
    def parts(self) -> list[Part]:
        """The variables of the terms, each at its lag."""
        return [part for term in self.matrix.spec.terms for part in term.parts]

    def kernel_matrix(self) -> DesignMatrix:
        """Give the design matrix that kernels receive."""
        return self.matrix

    def run(
        self,
        kernel: Kernel,
        *,
        fields: Sequence[Source] = (),
        bytes_a_cell: int = 0,
        watch: Watch | None = None,
    ) -> dict[str, Any]:
        """Run a kernel on the cells of y, and of any further `fields`. See `run_kernel`."""
        return run_kernel(
            kernel,
            self.kernel_matrix(),
            [self.predictand, *fields],
            self.grid.sizes,
            bytes_a_cell=bytes_a_cell,
            watch=watch,
        )

    def revisit(
        self,
        kernel: Kernel,
        kept: Mapping[str, xr.Variable],
        *,
        fields: Sequence[Source] = (),
        values_a_cell: int = 0,
    ) -> dict[str, Any]:
        """Run a kernel on earlier results, and on any `fields`, without reading y.

        The kernel gets `cells` besides what is `kept`. `values_a_cell` counts the numbers that it
        gives for a cell, where they may be many.
        """
        kept = dict(kept) | {str(name): array for name, array in self.cells.variables.items()}
        bytes_a_cell = 0 if self.in_memory else 8 * values_a_cell
        return run_kernel(
            kernel,
            self.kernel_matrix(),
            fields,
            self.grid.sizes,
            kept=kept,
            bytes_a_cell=bytes_a_cell,
        )

    def isel(self, cells: Positions) -> Self:
        """Keep some cells."""
        return replace(
            self,
            matrix=self.matrix.isel(cells),
            grid=self.grid.isel(cells),
            y=None if self.y is None else self.y.isel(cells),
            cells=self.cells.isel(cells, missing_dims="ignore"),
        )

    def stand_in(self, dataset: xr.Dataset) -> Samples:
        """Give a variable that has y's name, rows and grid, and no values."""
        settings = Settings.from_attrs(dataset.attrs)
        status = dataset["status"]
        if self.matrix.labels is None:
            rows = Rows(len(self.matrix.used))
        else:
            rows = rows_of_index(self.matrix.labels)
        attrs = {"units": settings.predictand_units}
        if "grid_mapping" in status.attrs:
            attrs["grid_mapping"] = status.attrs["grid_mapping"]
        empty = np.broadcast_to(np.nan, (rows.size, *status.shape))
        array = xr.DataArray(empty, status.coords, (self.dim, *status.dims), attrs=attrs)
        return Samples(settings.predictand, array, rows)

    def label(
        self,
        dataset: xr.Dataset,
        values: Mapping[str, Any],
        statistics: Mapping[str, Statistic],
        coords: Mapping[str, Any],
    ) -> xr.Dataset:
        """Label what a later kernel gave, with the grid and the settings of a result's dataset."""
        attrs = {str(key): value for key, value in dataset.attrs.items() if key != "notes"}
        return on_grid_of(self.stand_in(dataset), values, statistics, coords, attrs)

    def to_arrays(self, dataset: xr.Dataset) -> xr.Dataset:
        """Give the state as arrays, to be saved beside a result's dataset. Y is not among them."""
        cells = self.cells
        if not self.matrix.spec.cycle.size:
            cells = cells.drop_vars("cycle_coef", errors="ignore")
        arrays, header = saving.matrix_to_arrays(self.matrix)
        header = {"dim": str(self.dim)} | header
        return cells.assign(arrays).assign_attrs(model=json.dumps(header))

    @classmethod
    def from_arrays(cls, arrays: xr.Dataset, dataset: xr.Dataset) -> "State":
        """Undo `to_arrays`."""
        header = json.loads(arrays.attrs["model"])
        status = dataset["status"].variable
        if "cycle_coef" in arrays:
            cycle_coef = arrays["cycle_coef"].variable
        else:
            cycle_coef = xr.Variable((CYCLE_COLUMN, *status.dims), np.empty((0, *status.shape)))
        return State(
            matrix=saving.matrix_from_arrays(arrays, header, header["dim"]),
            dim=header["dim"],
            grid=status,
            cells=xr.Dataset({"cycle_coef": cycle_coef}),
        )
