"""A hindcast's data and plan, and running the core on them."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import xarray as xr

from climreg.api.candidates import Candidates
from climreg.api.result import cell_weights
from climreg.blocks.source import Source
from climreg.core.arrays import AnyArray, Floats, Integers, Scheduler
from climreg.core.cells import Cells
from climreg.core.design import Design
from climreg.core.hindcast.plan import Plan
from climreg.core.hindcast.predictor import Target
from climreg.core.hindcast.validation import coef_cells, forecast_cells, hindcast_cells
from climreg.core.progress import Progress
from climreg.core.selection.options import SelectionOptions
from climreg.design.pool import Pool, pools_from_dataset, pools_to_dataset
from climreg.design.state import FitState
from climreg.labelled.metadata import described

CATEGORY_COORDS = {"category": ["below", "normal", "above"], "tercile": ["lower", "upper"]}
# The ten doubles that are issued for each row and cell.
_BYTES_A_ROW = 80
Variables = dict[str, tuple[tuple[str, ...], Any, dict[str, Any]]]


def issued_variables(found: Mapping[str, Any], dim: str, attrs: Mapping[Any, Any]) -> Variables:
    """Describe what a hindcast and a forecast both give along `dim`."""
    units, share = attrs["predictand_units"], f"{100 * attrs['level']:g}%"
    descriptions = {
        "predicted": ((), described(f"predicted {attrs['predictand']}", units)),
        "lower": ((), described(f"lower {share} bound", units)),
        "upper": ((), described(f"upper {share} bound", units)),
        "probability": (("category",), described("probability of the tercile category")),
        "climatology": ((), described("mean of the years learned from", units)),
        "threshold": (("tercile",), described("tercile of the years learned from", units)),
        "extrapolated": ((), described("a predictor in use is outside its range")),
    }
    return {
        name: ((dim, *more), found[name], own)
        for name, (more, own) in descriptions.items()
        if name in found
    }


@dataclass(frozen=True)
class Forecaster:
    """Y, the candidates and the plan."""

    candidates: Candidates
    plan: Plan

    @property
    def compresses(self) -> bool:
        """Whether a pool enters through its principal components."""
        return self.plan.settings is not None and not self.plan.settings.scaled

    @property
    def terms(self) -> list[str]:
        """The terms that a result lists: not the cells of a compressed pool."""
        return self.candidates.model.spec.names if self.compresses else self.candidates.names

    def validate(self) -> dict[str, Any]:
        """Run `hindcast_cells`."""
        candidates, plan = self._working
        n_reported = self._n_reported

        def job(
            y: Cells, design: Design, _: object, schedule: Scheduler, progress: Progress
        ) -> Mapping[str, AnyArray]:
            return hindcast_cells(y, design, plan, schedule, progress, n_reported)

        return candidates.run(job, "Validating", made=_BYTES_A_ROW * len(plan.seasons))

    def forecast(
        self,
        columns: Floats,
        fields: Mapping[int, Source],
        weights: Floats,
        seasons: Integers,
        level: float,
    ) -> dict[str, Any]:
        """Run `forecast_cells` on the design at new rows."""
        (candidates, plan), places, n_reported = self._working, list(fields), self._n_reported
        if self.compresses:
            n_own = len(candidates.model.columns)
            columns = np.vstack([columns[:n_own], self._rotation.T @ columns[n_own:]])

        def job(
            y: Cells, design: Design, new: Sequence[Cells], schedule: Scheduler, progress: Progress
        ) -> Mapping[str, AnyArray]:
            own = dict(zip(places, new, strict=True))
            rows = replace(
                design,
                columns=columns,
                fields=own,
                root_weights=np.sqrt(weights),
                steps=np.arange(len(weights)),
            )
            return forecast_cells(
                y,
                design,
                replace(plan, level=level),
                Target(rows, seasons),
                schedule,
                progress,
                n_reported,
            )

        return candidates.run(
            job, "Forecasting", more=list(fields.values()), made=_BYTES_A_ROW * len(seasons)
        )

    def pool_coef(self) -> AnyArray:
        """Give the coefficients (kept cell of each pool in turn, ...) from all years."""
        candidates, plan = self._working

        def job(
            y: Cells, design: Design, _: object, schedule: Scheduler, progress: Progress
        ) -> Mapping[str, AnyArray]:
            return coef_cells(y, design, plan, schedule, progress)

        coef = np.asarray(candidates.run(job, "Fitting")["coef"][len(candidates.model.columns) :])
        return np.tensordot(self._rotation, coef, 1) if self.compresses else coef

    def to_dataset(self) -> xr.Dataset:
        """Give all but y and the design. The folds are not needed again."""
        header = dataclasses.asdict(replace(self.plan, folds=[]))
        state = xr.Dataset({"seasons": ("climreg_used_row", header.pop("seasons"))})
        state.attrs["hindcast"] = json.dumps(header)
        return xr.merge(
            [state, pools_to_dataset(self.candidates.pools)], combine_attrs="no_conflicts"
        )

    @classmethod
    def from_dataset(cls, state: xr.Dataset, fit_state: FitState, observed: xr.DataArray) -> Self:
        """Undo `to_dataset`."""
        header = json.loads(state.attrs["hindcast"])
        header["settings"] = header["settings"] and SelectionOptions.from_dict(header["settings"])
        candidates = Candidates(
            Source(observed.variable), fit_state.matrix, pools_from_dataset(state)
        )
        return cls(candidates, Plan(**header, seasons=state["seasons"].to_numpy()))

    @property
    def _n_reported(self) -> int:
        return self.candidates.model.spec.cycle.size + len(self.terms)

    @cached_property
    def _rotation(self) -> Floats:
        """A map from the pools' cells to at most one column for each row.

        It weighs by area and then only rotates, which changes no fold's components. Several pools
        may differ in units, so each is first brought to the same total variance.
        """
        pools = self.candidates.pools
        roots = np.concatenate([_root_weights(pool, equal=len(pools) > 1) for pool in pools])[
            :, None
        ]
        return np.asarray(roots * np.linalg.qr(roots * self._pool_columns)[0])

    @property
    def _pool_columns(self) -> Floats:
        return self.candidates.columns()[len(self.candidates.model.columns) :]

    @cached_property
    def _working(self) -> tuple[Candidates, Plan]:
        pools, settings = self.candidates.pools, self.plan.settings
        if not (self.compresses and pools and settings):
            return self.candidates, self.plan
        columns = self._rotation.T @ self._pool_columns
        precision = max(pool.precision for pool in pools)
        rotated = replace(pools[0], columns=columns, precision=precision)
        settings = replace(settings, starts=tuple(range(len(columns) + 1)))
        return replace(self.candidates, pools=(rotated,)), replace(self.plan, settings=settings)


def _root_weights(pool: Pool, *, equal: bool) -> Floats:
    """Give the root of each cell's relative area; with `equal`, for a total variance of one."""
    areas = cell_weights(pool.kept)[0][pool.kept.to_numpy()]
    total = areas @ pool.columns.var(axis=1) if equal else areas.mean()
    return np.asarray(np.sqrt(areas / (total or 1)))
