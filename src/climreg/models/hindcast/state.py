"""A hindcast's data and plan, and running the core on them: to verify, and to forecast."""

import dataclasses
import functools
import json
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr

from climreg.blocks.source import Source
from climreg.core.arrays import AnyArray, Floats, Integers
from climreg.core.hindcast.forecast import Questions
from climreg.core.hindcast.plan import Plan
from climreg.core.hindcast.predictor import ALL_ROWS, Target
from climreg.core.hindcast.run import coef_cells, forecast_cells, hindcast_cells
from climreg.core.selection.options import SelectionOptions
from climreg.design.saving import USED_ROW
from climreg.models.hindcast.modes.compression import (
    compressed,
    is_far_out,
    rotation_of,
    with_small_gaps_filled,
)
from climreg.models.hindcast.modes.shared import for_new_rows, modes_from_arrays, modes_to_arrays
from climreg.models.selection.candidates import Candidates
from climreg.models.selection.new_rows import NewDesign
from climreg.results.kernel import Arrays, Watch, Work

# The ten doubles that are given for each row of a cell.
_BYTES_A_ROW = 80


class _NewRows(NamedTuple):
    """The `columns` (column, row), those whose values follow y as series, and each row's traits."""

    columns: Floats
    field_columns: list[int]
    weights: Floats
    seasons: Integers
    questions: Questions


@dataclass(frozen=True, kw_only=True)
class HindcastState(Candidates):
    """Y, the candidates, and the `plan` by which a model is learned from them."""

    plan: Plan

    @property
    def compresses(self) -> bool:
        """Whether the pools enter through their principal components."""
        return self.plan.settings is not None and not self.plan.settings.scaled

    @property
    def reported_terms(self) -> list[str]:
        """The terms that a result lists. The cells of a compressed pool are not among them."""
        return self.matrix.spec.names if self.compresses else self.names

    def run_hindcast(self) -> dict[str, Any]:
        """Predict each year from others, in every cell. See `hindcast_cells`."""
        candidates, plan = self._for_core
        return candidates.run(
            functools.partial(_validate_cells, plan, self._n_reported),
            bytes_a_cell=_BYTES_A_ROW * len(plan.seasons),
            watch=Watch("Validating"),
        )

    def forecast(
        self,
        design: NewDesign,
        weights: Floats,
        seasons: Integers,
        level: float,
        questions: Questions,
    ) -> dict[str, Any]:
        """Predict new rows from all years, in every cell. See `forecast_cells`."""
        candidates, plan = self._for_core
        columns = design.columns
        n_own = len(self.matrix.columns)
        is_far = np.zeros(len(weights), np.bool_)
        if self.compresses:
            of_pools = with_small_gaps_filled(self, columns[n_own:])
            is_far = is_far_out(self, of_pools)
            columns = np.vstack([columns[:n_own], of_pools])
        if plan.modes:
            plan = for_new_rows(plan, columns)
            columns = columns[: len(candidates.kernel_matrix().columns)]
        elif self.compresses:
            columns = np.vstack([columns[:n_own], self._rotation.T @ columns[n_own:]])
        rows = _NewRows(columns, list(design.fields), weights, seasons, questions)
        values = candidates.run(
            functools.partial(_forecast_cells, replace(plan, level=level), rows, self._n_reported),
            fields=list(design.fields.values()),
            bytes_a_cell=_BYTES_A_ROW * len(seasons),
            watch=Watch("Forecasting"),
        )
        values["extrapolated"] = values["extrapolated"] | is_far.reshape(-1, *[1] * self.grid.ndim)
        return values

    def pool_coef(self) -> AnyArray:
        """Give the coefficients (kept cell of each pool in turn, ...) from all years."""
        candidates, plan = (self, self.plan) if self.plan.modes else self._for_core
        values = candidates.run(functools.partial(_fit_cells, plan), watch=Watch("Fitting"))
        coef = np.asarray(values["coef"][len(self.matrix.columns) :])
        if self.compresses and not plan.modes:
            return np.tensordot(self._rotation, coef, 1)
        return coef

    def to_arrays(self, dataset: xr.Dataset) -> xr.Dataset:
        """Give the design, the pools and the plan. Its folds are not needed again."""
        header = dataclasses.asdict(replace(self.plan, folds=[], modes={}))
        del header["modes"]
        arrays = super().to_arrays(dataset).assign(seasons=(USED_ROW, header.pop("seasons")))
        if self.plan.modes:
            arrays = arrays.assign(modes_to_arrays(self.plan.modes[ALL_ROWS]).data_vars)
        return arrays.assign_attrs(hindcast=json.dumps(header))

    @classmethod
    def from_arrays(cls, arrays: xr.Dataset, dataset: xr.Dataset) -> Self:
        """Undo `to_arrays`. Y is the dataset's `observed`."""
        header = json.loads(arrays.attrs["hindcast"])
        if header["settings"] is not None:
            header["settings"] = SelectionOptions.from_dict(header["settings"])
        return cls.extending(
            Candidates.from_arrays(arrays, dataset),
            y=Source(dataset["observed"].variable),
            plan=Plan(
                **header, seasons=arrays["seasons"].to_numpy(), modes=modes_from_arrays(arrays)
            ),
        )

    @property
    def _n_reported(self) -> int:
        return self.matrix.spec.cycle.size + len(self.reported_terms)

    @functools.cached_property
    def _rotation(self) -> Floats:
        return rotation_of(self)

    @functools.cached_property
    def _for_core(self) -> tuple[Candidates, Plan]:
        """The candidates and the plan, with the pools compressed if they are to be."""
        if not self.compresses:
            return self, self.plan
        if self.plan.modes:
            return replace(self, pools=()), self.plan
        return compressed(self, self.plan, self._rotation)


def _validate_cells(plan: Plan, n_reported: int, work: Work) -> Arrays:
    return hindcast_cells(work.y, work.design, plan, work.schedule, work.progress, n_reported)


def _forecast_cells(plan: Plan, rows: _NewRows, n_reported: int, work: Work) -> Arrays:
    new_design = replace(
        work.design,
        columns=rows.columns,
        fields=dict(zip(rows.field_columns, work.series[1:], strict=True)),
        root_weights=np.sqrt(rows.weights),
        steps=np.arange(len(rows.weights)),
    )
    target = Target(new_design, rows.seasons)
    return forecast_cells(
        work.y,
        work.design,
        plan,
        target,
        work.schedule,
        work.progress,
        n_reported=n_reported,
        questions=rows.questions,
    )


def _fit_cells(plan: Plan, work: Work) -> Arrays:
    return coef_cells(work.y, work.design, plan, work.schedule, work.progress)
