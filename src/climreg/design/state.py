"""What a fit keeps besides its statistics, so that every method works after it is loaded."""

import json
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import cftime
import numpy as np
import pandas as pd
import xarray as xr

from climreg.blocks.source import Source
from climreg.blocks.split import materialised, over_cells
from climreg.core.arrays import AnyArray, Booleans, Floats, Scheduler
from climreg.core.cells import Cells
from climreg.core.linear.fitted import Fitted
from climreg.design.matrix import DesignMatrix
from climreg.design.migration import upgraded_power
from climreg.design.spec import DesignSpec
from climreg.labelled.metadata import labelled_result
from climreg.labelled.notes import computed, marker_note
from climreg.labelled.samples import Samples
from climreg.labelled.time.rows import Rows, rows_of_index

# The leading dimension of each array that the core gives for every cell. The prefix keeps
# them apart from y's own.
CELL_STATE = {
    "cycle_coef": ("climreg_cycle_column",),
    "present": ("climreg_row_byte",),
    "band_power": ("climreg_band",),
    "season_power": ("climreg_season",),
    "lag1": (),
    "covariance": ("climreg_column_pair",),
    "skew": ("climreg_term",),
    "n_markers": (),
}
_KEPT_STATISTICS = ("coef", "df", "sigma2", "nobs", "status", "rho")
_EPOCH = "microseconds since 1970-01-01"


@dataclass(frozen=True)
class FitState:
    """The design, and for each cell those of `CELL_STATE` that its model of the errors needs.

    `in_memory` tells that y was held whole, so that there is room for results of its size.
    """

    matrix: DesignMatrix
    dim: Hashable
    cells: xr.Dataset
    in_memory: bool = False

    def compute_with(self, dataset: xr.Dataset) -> tuple[xr.Dataset, Self]:
        """Compute the statistics and the state in one pass over the data."""
        # One Dataset, since dask.compute can lose a variable that another is made from.
        own = {f"climreg_{name}": each for name, each in self.cells.variables.items()}
        both = computed(dataset.assign(own))
        cells = xr.Dataset({name: both.variables[f"climreg_{name}"] for name in self.cells})
        return both.drop_vars(own), replace(self, cells=cells)

    def isel(self, cells: Mapping[Hashable, int | slice]) -> Self:
        """Keep some cells."""
        return replace(self, matrix=self.matrix.isel(cells), cells=self.cells.isel(cells))

    def with_marker_note(self, dataset: xr.Dataset) -> xr.Dataset:
        """Add to a result's notes how many markers its cells held, once that is known."""
        counts = self.cells.variables["n_markers"]
        if counts.chunks is None:
            name = dataset.attrs["predictand"] + " and its fields" * bool(self.matrix.fields)
            note = marker_note(name, int(counts.to_numpy().sum()))
            dataset.attrs["notes"] = "\n".join([*dataset.attrs["notes"].splitlines(), *note])
        return dataset

    def like(self, dataset: xr.Dataset) -> Samples:
        """Give a stand-in for y that has its rows and its grid, and no values."""
        matrix, grid = self.matrix, dataset["status"]
        rows = Rows(len(matrix.used)) if matrix.labels is None else rows_of_index(matrix.labels)
        empty = np.broadcast_to(np.nan, (rows.size, *grid.shape))
        attrs = {"units": dataset.attrs["predictand_units"]} | {
            k: v for k, v in grid.attrs.items() if k == "grid_mapping"
        }
        return Samples(
            dataset.attrs["predictand"],
            xr.DataArray(empty, grid.coords, (self.dim, *grid.dims), attrs=attrs),
            rows,
        )

    def on_grid(
        self, dataset: xr.Dataset, variables: Mapping[str, Any], coords: Mapping[str, Any]
    ) -> xr.Dataset:
        """Label what `revisit` gave, as `labelled_result` does."""
        settings = {str(key): value for key, value in dataset.attrs.items() if key != "notes"}
        return labelled_result(self.like(dataset), variables, coords, settings)

    def revisit(
        self,
        dataset: xr.Dataset,
        job: Callable[[Fitted, Sequence[Cells], Scheduler], Mapping[str, AnyArray]],
        sources: Sequence[Source] = (),
        n_values: int = 0,
    ) -> dict[str, Any]:
        """Run a job of the core on the fitted cells, and on the cells of further `sources`.

        `n_values` is the size of a cell's results, where it may be large.
        """
        design_of, n_fields = self.matrix.designer(), len(self.matrix.fields)
        # A Theil-Sen trend keeps no covariance, and its sigma2 of NaN leaves every interval blank.
        errors = "classical" if "method" in dataset.attrs else dataset.attrs["errors"]

        def compute(
            cells: Sequence[Cells], kept: Mapping[str, AnyArray], schedule: Scheduler
        ) -> Mapping[str, AnyArray]:
            return job(
                Fitted(design_of(cells[:n_fields]), errors, kept), cells[n_fields:], schedule
            )

        kept = {name: dataset.variables[name] for name in _KEPT_STATISTICS if name in dataset}
        kept |= {str(name): each for name, each in self.cells.variables.items()}
        sources = [*self.matrix.fields.values(), *sources]
        return over_cells(
            compute, sources, dataset["status"].sizes, kept, self.bytes_made(n_values)
        )

    def along_rows(self, dataset: xr.Dataset, y: Source | None = None) -> xr.Variable:
        """Give X b, or `y` less that, as (row, ...). Rows and gaps that were not used are NaN."""
        used = self.matrix.used

        def job(fitted: Fitted, cells: Sequence[Cells], schedule: Scheduler) -> dict[str, AnyArray]:
            return {"values": fitted.along_rows(used, *cells, schedule=schedule)}

        found = self.revisit(dataset, job, [y] if y else [], len(used))
        return xr.Variable((self.dim, *dataset["status"].dims), found["values"])

    def bytes_made(self, n_values: int) -> int:
        """Give `over_cells` its `made`, for results of so many doubles a cell."""
        return 0 if self.in_memory else 8 * n_values

    def present(self) -> xr.Variable:
        """Tell, as (row, ...), which of the rows used each cell has."""
        rows = np.arange(self.matrix.columns.shape[1])
        packed = self.cells["present"].variable.isel(
            climreg_row_byte=xr.Variable(self.dim, rows // 8)
        )
        return packed & xr.Variable(self.dim, (1 << rows % 8).astype(np.uint8)) != 0

    def design_at(self, cell: Mapping[Hashable, int]) -> Floats:
        """Give one cell's design, as (column, row), at the rows that it has."""
        columns = self.matrix.columns.copy()
        for place, source in self.matrix.fields.items():
            columns[place] = source.at_cell(cell)
        has: Booleans = replace(self, cells=self.cells.isel(cell)).present().to_numpy()
        return columns[:, has]

    def to_dataset(self, dataset: xr.Dataset) -> xr.Dataset:
        """Give the state as arrays, leaving out those that say nothing."""
        matrix, nobs = self.matrix, dataset["nobs"]
        state = self.cells.drop_vars("n_markers", errors="ignore")
        if ((nobs == 0) | (nobs == matrix.columns.shape[1])).all():
            state = state.drop_vars("present", errors="ignore")
        if not matrix.spec.cycle.size:
            state = state.drop_vars("cycle_coef", errors="ignore")
        state = state.assign(
            columns=(("climreg_column", "climreg_used_row"), matrix.columns),
            precision=("climreg_column", matrix.precision),
            weights=("climreg_used_row", matrix.weights),
            steps=("climreg_used_row", matrix.steps),
            used=("climreg_row", matrix.used.astype(np.int8)),
        )
        header = {"dim": str(self.dim), "recipe": matrix.spec.to_dict()}
        if matrix.labels is not None:
            labels, header["labels"] = _encode_labels(matrix.labels)
            state["labels"] = ("climreg_row", labels)
        if matrix.seasons is not None:
            state["months"] = ("climreg_used_row", matrix.seasons.astype(np.int8))
        for place, source in matrix.fields.items():
            field = materialised(source)
            state[f"field_{place}"] = (("climreg_used_row", *field.dims[1:]), field.data)
        return state.assign_attrs(model=json.dumps(header))

    @classmethod
    def from_dataset(cls, state: xr.Dataset, dataset: xr.Dataset) -> Self:
        """Undo `to_dataset`."""
        header, grid = json.loads(state.attrs["model"]), dataset["status"]
        dim, columns = header["dim"], state["columns"].to_numpy()
        fields = {
            int(str(name).removeprefix("field_")): Source(
                each.rename(climreg_used_row=dim).variable
            )
            for name, each in state.data_vars.items()
            if str(name).startswith("field_")
        }
        labels = None
        if "labels" in state:
            labels = _decode_labels(state["labels"].to_numpy(), header["labels"]).rename(dim)
        matrix = DesignMatrix(
            DesignSpec.from_dict(header["recipe"]),
            labels,
            state["used"].to_numpy().astype(np.bool_),
            np.ascontiguousarray(columns, np.float64),
            dict(sorted(fields.items())),
            state["precision"].to_numpy(),
            state["weights"].to_numpy(),
            state["steps"].to_numpy(),
            seasons=state["months"].to_numpy().astype(np.uint8) if "months" in state else None,
        )
        cells = {name: state[name].variable for name in CELL_STATE if name in state}
        blanks: dict[str, AnyArray] = {
            "present": np.broadcast_to(np.uint8(0xFF), (-(-columns.shape[1] // 8), *grid.shape)),
            "cycle_coef": np.empty((0, *grid.shape)),
        }
        for name, blank in blanks.items():
            cells.setdefault(name, xr.Variable((*CELL_STATE[name], *grid.dims), blank))
        if state.attrs["format"] == 1 and "band_power" in cells:
            cells |= upgraded_power(cells["band_power"], dataset["nobs"].variable, matrix)
        return cls(matrix, dim, xr.Dataset(cells))


def _encode_labels(labels: pd.Index) -> tuple[AnyArray, str]:
    """Give numbers or text, and their kind. With CF units, CDO would date the whole result."""
    if isinstance(labels, xr.CFTimeIndex):
        return cftime.date2num(labels.to_numpy(), _EPOCH).astype(np.int64), labels.calendar
    if labels.dtype.kind in "Mm":
        return labels.to_numpy().view(np.int64), str(labels.dtype)
    plain = labels.to_numpy() if labels.dtype.kind in "iuf" else np.array(labels.map(str), str)
    return plain, "plain"


def _decode_labels(values: AnyArray, kind: str) -> pd.Index:
    if kind == "plain" or "64[" in kind:
        return pd.Index(values if kind == "plain" else values.astype(kind))
    return xr.CFTimeIndex(cftime.num2date(values, _EPOCH, kind))
